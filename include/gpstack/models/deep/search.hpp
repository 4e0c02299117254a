// A deep GP's start, where the usual lengthscales would hide the signal.
//
// Hidden layers start as their skips, so at first the model is its last layer alone, on inputs that are known. That is
// a regression, and the search for exact GPs applies to a sample of its rows.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>
#include <vector>

#include "gpstack/models/deep/state.hpp"
#include "gpstack/models/diagnosis/refits.hpp"

namespace gpstack::detail {

/// In spreads of the inputs, and at most 1.
inline double shortest_length(const Vector& point, const SearchSpace& space) {
  double shortest = 1;
  for (const Component& component : space.components) {
    if (component.periodic) continue;
    for (const Axis& axis : component.lengths) shortest = std::min(shortest, std::exp(point(axis.index)));
  }
  return shortest;
}

/// About how many inducing points it takes to cover the standardised rows: one for each cell that holds any, in a grid
/// of two lengthscales a side.
inline Index points_to_cover(const Matrix& x, const Vector& point, const SearchSpace& space) {
  constexpr double range = 3.5;
  Index most = 1;
  for (const Component& component : space.components) {
    std::vector<std::uint64_t> cells(unsign(x.rows()));
    for (const Axis& axis : component.lengths) {
      const double side = 2 * std::exp(point(axis.index));
      if (!axis.column || component.periodic || side > range) continue;
      for (Index i = 0; i < x.rows(); ++i) {
        cells[unsign(i)] =
            key_of(cells[unsign(i)], std::bit_cast<std::uint64_t>(std::floor(x(i, *axis.column) / side)));
      }
    }
    std::sort(cells.begin(), cells.end());
    most = std::max<Index>(most, std::unique(cells.begin(), cells.end()) - cells.begin());
  }
  return most;
}

/// The usual start stands unless the evidence clearly favours other cycles, or short lengthscales that the inducing
/// points can cover. Detail that they cannot cover would cost the trend as well, and is left for the warnings.
template <Precision T>
std::optional<Vector> better_start(const ExactState<T>& regression, const SearchSpace& space, Index inducing,
                                   Index steps) {
  constexpr double short_length = 0.25;
  const Survey found = survey(regression, space, steps);
  const bool has_cycles = std::any_of(space.components.begin(), space.components.end(),
                                      [](const Component& component) { return !component.cycles.empty(); });
  const Matrix x = standardised(regression.data->x, regression.head.input_scales.get());
  const auto suits = [&](const Vector& point) {
    return (has_cycles || shortest_length(point, space) < short_length) && points_to_cover(x, point, space) <= inducing;
  };
  if (found.fine && suits(found.fine->point)) return found.fine->point;
  for (const Candidate& peak : found.broad) {
    if (peak.value > found.unclimbed + 2 * clear_gain && suits(peak.point)) return peak.point;
  }
  return {};
}

/// The state holds the usual start, and `last` is what its last layer was started from.
template <Precision T>
void search_for_start(DeepState<T>& state, const KernelStart& last, const Data& rows, std::optional<Index> fit_steps) {
  LayerParts& layer = state.layers.back();
  if (fit_steps == 0 || state.embedding || layer.q_mean.is_given() || layer.q_root.is_given()) return;
  const Data all{last.inputs, surrogate_targets(state.head, rows.y)};
  // Copies of rows would pass for fine detail without noise.
  const auto regression = surrogate<T>(layer.kernel, last.scales, all.subset(distinct_rows(all)));
  SearchSpace space(ParameterList(*regression), last.columns());
  // Clean data leads an exact GP up a ridge of huge variances and long lengthscales, where Adam cannot work.
  space.largest_variance = 1;
  if (space.components.empty() || regression->data->rows() < 4) return;
  const std::optional<Vector> point = better_start(*regression, space, layer.size(), climb_steps(fit_steps));
  if (!point) return;
  adopt(*regression, off_the_plateau(*point, space), layer.kernel);

  // A hidden layer moves the rows by about its deviation, which must not scramble them at the short lengthscale.
  const double shortest = shortest_length(*point, space);
  for (LayerParts& hidden : state.layers) {
    if (!hidden.has_skip()) continue;
    for (const Named& entry : parameters_of(hidden.kernel)) {
      const bool open = entry.learned() && !entry.parameter->is_given() && !entry.parameter->rules().bounded();
      if (open && entry.role.about == Role::About::outputs) entry.parameter->mutable_value() *= shortest * shortest;
    }
  }
}

}  // namespace gpstack::detail
