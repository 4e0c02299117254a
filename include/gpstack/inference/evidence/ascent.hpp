// One run of a fit: L-BFGS on the evidence, through the stand-ins that the solver asks for.
//
// With an exact solver there is one stage, unless a long series has sites. Otherwise, most steps look at only some of
// many rows, and the last few at all of them. Within a stage the approximation is held, and it is renewed when it has
// drifted. L-BFGS keeps what it knows of the curvature throughout.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "gpstack/inference/regression/objective.hpp"
#include "gpstack/inference/search/stand_ins.hpp"
#include "gpstack/optimize/lbfgs.hpp"

namespace gpstack::detail {

/// It is a value and holds no factorisation, so a paused fit can keep it.
class Ascent {
 public:
  /// Where it evaluates the evidence, and counts how often.
  struct Evaluator {
    EvidenceObjective& objective;
    Index& count;
  };

  /// It takes exactly `length` steps if that is set, and otherwise ends when it converges.
  Ascent(std::shared_ptr<const Problem> start, std::optional<Index> length, Evaluator evaluator)
      : start_(std::move(start)),
        length_(length),
        is_partial_(length.value_or(most_steps) >= 4 && is_worth_thinning(*start_, first_stage_rows) &&
                    (has_sites() || !start_->spec.solver->is_exact())),
        stage_(held(is_partial_ && has_sites() ? thinned(start_, first_stage_rows) : start_, {})),
        lbfgs_(first_lbfgs(evaluator)),
        values_{lbfgs_.value()} {
    renew(evaluator);
  }

  const std::shared_ptr<const Problem>& start() const { return start_; }
  const Vector& point() const { return lbfgs_.point(); }
  double value() const { return lbfgs_.value(); }
  Lbfgs::Status status() const {
    return lbfgs_.status() == Lbfgs::Status::moving && has_levelled() ? Lbfgs::Status::converged : lbfgs_.status();
  }
  bool is_done() const {
    return steps_ >= length_.value_or(most_steps) || (!length_ && status() != Lbfgs::Status::moving);
  }

  void step(Evaluator evaluator) {
    lbfgs_.step(function(evaluator));
    lbfgs_.set_strides(evaluator.objective.coordinates().strides());
    values_.push_back(lbfgs_.value());
    ++steps_;
    renew(evaluator);
  }

 private:
  static constexpr Index most_steps = 1000;

  bool has_sites() const { return !start_->spec.head.likelihood->traits().has_gaussian_noise(); }
  /// Every site needs those of its neighbours, so sites cannot be sampled, and their rows are thinned instead.
  std::shared_ptr<const Problem> held(const std::shared_ptr<const Problem>& rows, const Vector& point) const {
    return held_at(rows, point, is_partial_ && !has_sites());
  }

  /// The stage's objective. That of thinned rows is scaled up to stand for all of them.
  std::function<double(const Vector&, Vector&)> function(Evaluator evaluator) const {
    evaluator.objective.use(stage_);
    const double scale = static_cast<double>(start_->data->rows()) / static_cast<double>(stage_->data->rows());
    return [evaluator, scale](const Vector& point, Vector& slopes) {
      ++evaluator.count;
      const double value = evaluator.objective.evaluate(point, slopes);
      slopes *= scale;
      return scale * value;
    };
  }
  Lbfgs first_lbfgs(Evaluator evaluator) const {
    const auto evidence = function(evaluator);
    const Coordinates& all = evaluator.objective.coordinates();
    Lbfgs lbfgs(evidence, all.get(), all.lower(), all.upper());
    lbfgs.set_strides(all.strides());
    return lbfgs;
  }

  /// The evidence of many rows is not worth climbing to its last digits. With approximate sites its gradient is
  /// approximate too, and small gains could not be found.
  bool has_levelled() const {
    const auto gained_under = [&](double nats, std::size_t steps) {
      return values_.size() > steps && values_.back() - values_[values_.size() - 1 - steps] < nats;
    };
    const auto rows = static_cast<double>(start_->data->rows());
    if (start_->spec.solver->is_exact()) return is_worth_thinning(*start_, searched_rows) && gained_under(0.05, 4);
    if (has_sites()) return gained_under(2e-4 * rows, is_partial_ ? 3 : 2);
    // A mean or a long lengthscale rests on a few nats, however many rows there are. Only cheap steps can go that far.
    if (is_partial_) return gained_under(0.02, 4);
    return is_worth_thinning(*start_, first_stage_rows) && gained_under(5e-6 * rows, 2);
  }

  /// Goes on to all rows, or to a fresh approximation, if it is time to.
  void renew(Evaluator evaluator) {
    if (stage_ == start_ || lbfgs_.status() == Lbfgs::Status::failed) return;
    const bool ended = status() != Lbfgs::Status::moving;
    const bool widen = is_partial_ && (ended || 4 * (steps_ + 1) > 3 * length_.value_or(most_steps));
    if (!widen && (renewals_left_ == 0 || (!ended && values_.size() % 8 != 0))) return;
    if (!widen && !stage_->spec.solver->has_drifted(kernel_at(start_->spec, point()), stage_->data->x)) return;
    renewals_left_ = widen ? 2 : renewals_left_ - 1;
    is_partial_ = is_partial_ && !widen;
    stage_ = held(widen ? start_ : stage_, point());
    lbfgs_.switch_to(function(evaluator));
    values_ = {lbfgs_.value()};
  }

  std::shared_ptr<const Problem> start_;
  std::optional<Index> length_;
  /// Whether the stage looks at only some of the rows.
  bool is_partial_;
  std::shared_ptr<const Problem> stage_;
  Lbfgs lbfgs_;
  /// The objective since the stage or its approximation last changed.
  std::vector<double> values_;
  Index steps_{};
  /// Two approximations may each lead to the other, so their number is limited.
  int renewals_left_{8};
};

}  // namespace gpstack::detail
