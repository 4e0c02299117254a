// What an exact fit maximises: the log marginal likelihood and the log priors, as a function of the coordinates.
#pragma once

#include <limits>
#include <memory>
#include <optional>
#include <utility>

#include "gpstack/models/exact/gradient.hpp"
#include "gpstack/models/exact/state.hpp"
#include "gpstack/optimize/coordinates.hpp"

namespace gpstack::detail {

/// It keeps its last solution, which is usually the one to keep. Where the arithmetic fails, the value is −∞.
template <Precision T>
class ExactObjective {
 public:
  /// Goes on with other parts or rows, in the same memory.
  void use(const std::shared_ptr<const ExactState<T>>& start) {
    if (std::exchange(start_, start) == start) return;
    state_ = std::make_shared<ExactState<T>>(*start);
    parameters_.emplace(*state_);
    coordinates_.emplace(*parameters_);
    solved_at_.reset();
  }
  const Coordinates& coordinates() const { return *coordinates_; }
  /// At the point that was last evaluated.
  const Solution<T>& solution() const { return solution_; }

  /// The value alone, for about a third of the work.
  double evaluate(const Vector& point) {
    if (!try_to_solve(point)) return -std::numeric_limits<double>::infinity();
    Vector unused = Vector::Zero(state_->gradient_size);
    return solution_.evidence + parameters_->log_prior({unused.data()});
  }

  double evaluate(const Vector& point, Vector& slopes) {
    if (!try_to_solve(point)) return -std::numeric_limits<double>::infinity();
    Vector gradient =
        gradient_(state_->kernel, state_->head, *state_->data, solution_, state_->gradient_size, workers_);
    const double value = solution_.evidence + parameters_->log_prior({gradient.data()});
    slopes = coordinates_->slopes(gradient);
    return value;
  }

  /// The model at that point, which takes the solution with it.
  std::shared_ptr<ExactState<T>> finish(const Vector& point) {
    gradient_ = {};
    solve(point);
    state_->solution = std::make_shared<Solution<T>>(std::exchange(solution_, {}));
    start_.reset();
    return state_;
  }

  [[noreturn]] void give_up() const {
    if (failure_) std::rethrow_exception(failure_);
    fail<NumericalError>("fit: the gradient is not finite at any start; check the parts' formulas and starting values");
  }

 private:
  void solve(const Vector& point) {
    if (solved_at_ && *solved_at_ == point) return;
    solved_at_.reset();
    coordinates_->set(point);
    Solver<T>(state_->kernel, state_->head, *state_->data, solution_, workers_).solve();
    solved_at_ = point;
  }
  bool try_to_solve(const Vector& point) {
    try {
      solve(point);
    } catch (const NumericalError&) {
      failure_ = std::current_exception();
    }
    return solved_at_.has_value();
  }

  std::shared_ptr<const ExactState<T>> start_;
  std::shared_ptr<ExactState<T>> state_;
  std::optional<ParameterList> parameters_;
  std::optional<Coordinates> coordinates_;
  std::optional<Vector> solved_at_;
  Solution<T> solution_;
  EvidenceGradient<T> gradient_;
  Workers workers_;
  std::exception_ptr failure_;
};

}  // namespace gpstack::detail
