// Where correlated outputs start.
//
// Each output is first fitted alone, which is the model with no mixing. Then shared functions are added one at a time,
// each from the kernel of a well-measured output, for as long as the evidence gains clearly. A column of the mixing
// that is zero has no slope, so outputs that are unrelated stay as they would be alone.
#pragma once

#include <algorithm>
#include <memory>
#include <numeric>
#include <vector>

#include "gpstack/core/order.hpp"
#include "gpstack/inference/evidence/start.hpp"

namespace gpstack::detail {

class CorrelatedStart {
 public:
  CorrelatedStart(const Problem& usual, std::optional<Index> fit_steps) : usual_(usual), fit_steps_(fit_steps) {}

  RegressionSpec find() {
    RegressionSpec best = alone();
    if (usual_.spec.correlated()->mixing.is_given()) return best;
    std::vector<Index> anchors(columns_.size());
    std::iota(anchors.begin(), anchors.end(), 0);
    sort_stably(anchors, [&](Index a, Index b) { return worth(a) > worth(b); });
    double to_beat = climb(best);
    for (Index q = 0; q < usual_.spec.correlated()->rank(); ++q) {
      // Each weight of the mixing can gain about a nat by chance.
      to_beat += 2 + static_cast<double>(columns_.size());
      const RegressionSpec before = best;
      bool gained = false;
      for (const bool with_trend : {false, true}) {
        RegressionSpec trial = with_shared(before, q, anchors[to_size(q)], with_trend);
        const double value = climb(trial);
        if (!(value > to_beat)) continue;
        best = std::move(trial);
        to_beat = value;
        gained = true;
      }
      if (!gained) break;
    }
    return best;
  }

 private:
  /// One output's surrogate, fitted alone. It is null if that failed.
  using Column = std::shared_ptr<const RegressionPosterior>;

  Index worth(Index d) const {
    const View<const double> y = view(usual_.data->y).col_range(d, 1);
    return varies(y) ? observed_count(y) : 0;
  }

  /// Moves the spec uphill, and returns the objective that it reaches.
  double climb(RegressionSpec& spec) const {
    EvidenceObjective objective;
    objective.use(std::make_shared<Problem>(Problem{spec, usual_.data}));
    const auto function = [&](const Vector& point, Vector& slopes) { return objective.evaluate(point, slopes); };
    const Coordinates& all = objective.coordinates();
    Lbfgs lbfgs(function, all.get(), all.lower(), all.upper());
    const Index steps = climb_steps(fit_steps_) * (observed_count(entries(usual_.data->y)) > 1000 ? 1 : 3);
    for (Index step = 0; step < steps && lbfgs.status() == Lbfgs::Status::moving; ++step) lbfgs.step(function);
    if (lbfgs.status() == Lbfgs::Status::failed) return -HUGE_VAL;
    Coordinates(ParameterList(spec)).set(lbfgs.point());
    return lbfgs.value();
  }

  /// Multiplies the lengthscales or the variances that the user left open.
  static void scale(AnyKernel& kernel, Role::About about, double factor) {
    for (const Named& entry : parameters_of(kernel)) {
      if (is_open(entry) && entry.role.about == about && entry.logarithmic() && !entry.role.period)
        entry.parameter->mutable_value() *= factor;
    }
  }

  RegressionSpec alone() {
    RegressionSpec spec = usual_.spec;
    CorrelatedKernel joint = *spec.correlated();
    if (!joint.mixing.is_given()) joint.mixing.mutable_value().setZero();
    for (Index d = 0; d < joint.outputs(); ++d) {
      Data rows = usual_.data->observed(d);
      rows.y = surrogate_targets(spec.head, rows.y, d);
      const auto problem =
          surrogate(usual_.spec.correlated()->base(), spec.head.input_scales.get(), std::move(rows), spec.solver);
      search_for_start(problem, fit_steps_);
      const SearchSpace space(ParameterList(problem->spec), problem->data->x.cols());
      Explorer explorer(problem, space, climb_steps(fit_steps_));
      const Candidate end = explorer.climb(explorer.usual_start());
      const Column& column = columns_.emplace_back(std::isfinite(end.value) ? explorer.model_at(end.point) : nullptr);
      if (!column) continue;
      adopt(problem->spec, end.point, joint.own(d));
      for (const Named& entry : ParameterList(spec.head)) {
        Parameter& noise = *entry.parameter;
        if (!spec.head.likelihood->traits().has_gaussian_noise() || &noise != &spec.head.likelihood->noise() ||
            noise.is_given() || !entry.learned())
          continue;
        noise.mutable_value()(d) =
            std::clamp(column->head.likelihood->noise()(), noise.rules().lower, noise.rules().upper);
      }
    }
    spec.kernel = joint;
    return spec;
  }

  /// The slope of output d on what the anchor's model predicts at its rows, with both standardised. A cheap simulator
  /// is often off by a trend, which hides the slope unless the inputs join the regression.
  double slope_on(Index anchor, Index d, bool with_trend) const {
    const Column& source = columns_[to_size(anchor)];
    const Column& target = columns_[to_size(d)];
    if (!source || !target || worth(d) == 0) return 0;
    const Data& rows = *target->data;
    const Matrix predicted = predict_latents(*source, rows.x, std::nullopt).mean;
    Matrix x = standardised(predicted, {Scales::of(predicted).centre, source->head.target_scales.get().spread});
    // Gram-Schmidt takes the inputs' directions out of the prediction, one after another.
    Matrix inputs = standardised(rows.x, Scales::of(rows.x));
    for (Index j = 0; with_trend && j < std::min(inputs.cols(), rows.rows() - 2); ++j) {
      const View<const double> along = view(inputs).col_range(j, 1);
      const auto remove_from = [&](View<double> column) {
        add_scaled<double>(column, along, -dot(along, column) / (dot(along, along) + 1e-9));
      };
      remove_from(view(x));
      for (Index later = j + 1; later < inputs.cols(); ++later) remove_from(view(inputs).col_range(later, 1));
    }
    const Matrix y = standardised(rows.y, target->head.target_scales.get());
    return dot(view(x), view(y)) / (dot(view(x), view(x)) + 0.01);
  }

  /// Shared function q takes over the anchor's own kernel. What an output then has left is likely to be smoother than
  /// it was, so with the first shared function the others' own kernels start again.
  RegressionSpec with_shared(RegressionSpec spec, Index q, Index anchor, bool with_trend) const {
    CorrelatedKernel joint = *spec.correlated();
    const std::vector<Named> source = parameters_of(joint.own(anchor));
    const std::vector<Named> target = parameters_of(joint.shared(q));
    for (std::size_t n = 0; n < source.size(); ++n) {
      Parameter& to = *target[n].parameter;
      const bool open = target[n].learned() && !to.is_given() && to.size() == source[n].parameter->size();
      for (Index i = 0; i < to.size() && open; ++i)
        to.mutable_value()(i) = std::clamp((*source[n].parameter)(i), to.rules().lower, to.rules().upper);
    }
    for (Index d = 0; d < joint.outputs(); ++d) {
      joint.mixing.mutable_value()(d, q) = d == anchor ? 1 : (q == 0 ? 1 : 0.2) * slope_on(anchor, d, with_trend);
      if (q == 0 && d != anchor && worth(d) > 0)
        joint.own(d) = usual_.spec.correlated()->terms[to_size(joint.rank() + d)];
      if (q == 0 && d != anchor && with_trend) scale(joint.own(d), Role::About::inputs, 5);
    }
    scale(joint.own(anchor), Role::About::outputs, 0.01);
    spec.kernel = joint;
    spec.lay_out();
    return spec;
  }

  const Problem& usual_;
  std::optional<Index> fit_steps_;
  std::vector<Column> columns_;
};

}  // namespace gpstack::detail
