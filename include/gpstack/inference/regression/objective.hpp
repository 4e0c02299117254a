// What a regression's fit maximises: the evidence and the log priors, as a function of the coordinates.
#pragma once

#include <exception>
#include <limits>
#include <memory>
#include <optional>
#include <utility>

#include "gpstack/inference/regression/evidence.hpp"
#include "gpstack/inference/regression/posterior.hpp"
#include "gpstack/optimize/coordinates.hpp"

namespace gpstack::detail {

/// The function that L-BFGS climbs; its value is −∞ where the arithmetic fails. It caches the solution at the last
/// point, so a gradient or a posterior there needs no second factorisation.
class EvidenceObjective {
 public:
  /// Switches to a copy of this problem's spec, and reuses the solver's memory if it can. It must come before any
  /// evaluation.
  void use(const std::shared_ptr<const Problem>& start) {
    if (std::exchange(start_, start) == start) return;
    if (spec_ && spec_->solver != start->spec.solver) {
      inverse_.reset();
      retired_ = std::exchange(solution_, {}).solver;
    }
    spec_ = std::make_shared<RegressionSpec>(start->spec);
    parameters_.emplace(*spec_);
    coordinates_.emplace(*parameters_);
    solved_at_.reset();
  }
  const Coordinates& coordinates() const { return *coordinates_; }
  /// The solution at the point that was last evaluated.
  const Solution& solution() const { return solution_; }

  /// The value alone, for about a third of the work.
  double evaluate(const Vector& point, Use use = Use::evidence) {
    if (!try_to_solve(point, use)) return -std::numeric_limits<double>::infinity();
    Vector unused = Vector::Zero(spec_->gradient_size);
    return solution_.evidence + parameters_->log_prior({unused.data()});
  }

  double evaluate(const Vector& point, Vector& slopes) {
    if (!try_to_solve(point, Use::gradient)) return -std::numeric_limits<double>::infinity();
    if (!inverse_) inverse_ = solution_.solver->inverse();
    Vector gradient = evidence_gradient(*spec_, *start_->data, solution_, *inverse_, workers_);
    const double value = solution_.evidence + parameters_->log_prior({gradient.data()});
    slopes = coordinates_->slopes(gradient);
    return value;
  }

  /// Returns the posterior at the point, with its spec marked as learned. The solution moves into it, so `use` must be
  /// called before any further evaluation.
  std::shared_ptr<const RegressionPosterior> finish(const Vector& point) {
    inverse_.reset();
    solve_at(point, Use::posterior);
    solution_.solver->drop_workspace();
    const std::shared_ptr<const Data> data = std::exchange(start_, {})->data;
    spec_->learned = true;
    spec_->learned_on = data->key();
    return std::make_shared<RegressionPosterior>(spec_, data, std::exchange(solution_, {}));
  }

  /// Throws the last numerical error, for a fit in which every start has failed.
  [[noreturn]] void give_up() const {
    if (failure_) std::rethrow_exception(failure_);
    fail<NumericalError>("fit: the gradient is not finite at any start; check the parts' formulas and starting values");
  }

 private:
  void solve_at(const Vector& point, Use use) {
    if (solved_at_ && *solved_at_ == point && (solution_.has_weights || use == Use::evidence)) return;
    solved_at_.reset();
    coordinates_->set_afresh(point);
    solve(*spec_, *start_->data, solution_, workers_, use);
    retired_.reset();
    solved_at_ = point;
  }
  bool try_to_solve(const Vector& point, Use use) {
    try {
      solve_at(point, use);
    } catch (const NumericalError&) {
      failure_ = std::current_exception();
    } catch (const LimitError&) {
      // A series' memory follows its parameters, so a step may go too far for that too.
      failure_ = std::current_exception();
    }
    return solved_at_.has_value();
  }

  std::shared_ptr<const Problem> start_;
  std::shared_ptr<RegressionSpec> spec_;
  std::optional<ParameterList> parameters_;
  std::optional<Coordinates> coordinates_;
  std::optional<Vector> solved_at_;
  Solution solution_;
  std::unique_ptr<InverseCovariance> inverse_;
  /// The last solver lives until the next has its inputs, since the two may share what they know of those.
  std::unique_ptr<Solver> retired_;
  Workers workers_;
  std::exception_ptr failure_;
};

}  // namespace gpstack::detail
