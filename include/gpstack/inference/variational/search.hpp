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

#include "gpstack/inference/diagnosis/refits.hpp"
#include "gpstack/inference/exact/solver.hpp"
#include "gpstack/inference/variational/natural_gradient.hpp"
#include "gpstack/inference/variational/pass.hpp"
#include "gpstack/inference/variational/start.hpp"

namespace gpstack::detail {

/// The shortest lengthscale at the point, periodic kernels aside, in spreads of the inputs and at most 1.
inline double shortest_length(const Vector& point, const SearchSpace& space) {
  double shortest = 1;
  for (const Component& component : space.components) {
    if (component.periodic) continue;
    for (const Axis& axis : component.lengths) shortest = std::min(shortest, std::exp(point(axis.index)));
  }
  return shortest;
}

inline Vector lengthened(Vector point, const SearchSpace& space, double factor) {
  for (const Component& component : space.components) {
    for (const Axis& axis : component.lengths) point(axis.index) += component.periodic ? 0 : std::log(factor);
  }
  return point;
}

/// About how many inducing points it takes to cover the standardised rows: one for each cell that holds any, in a grid
/// of two lengthscales a side.
inline Index points_to_cover(const Matrix& x, const Vector& point, const SearchSpace& space) {
  constexpr double range = 3.5;
  Index most = 1;
  for (const Component& component : space.components) {
    std::vector<std::uint64_t> cells(to_size(x.rows()));
    for (const Axis& axis : component.lengths) {
      const double side = 2 * std::exp(point(axis.index));
      if (!axis.column || component.periodic || side > range) continue;
      for (Index i = 0; i < x.rows(); ++i) {
        cells[to_size(i)] =
            key_of(cells[to_size(i)], std::bit_cast<std::uint64_t>(std::floor(x(i, *axis.column) / side)));
      }
    }
    std::sort(cells.begin(), cells.end());
    most = std::max<Index>(most, std::unique(cells.begin(), cells.end()) - cells.begin());
  }
  return most;
}

/// The usual start stands unless the evidence clearly favours other cycles, or short lengthscales that the inducing
/// points can cover. A peak that they cannot cover is lengthened until they can, if it is still the better there.
/// Detail that is finer again would cost the trend as well, and is left for the warnings.
inline std::optional<Vector> better_start(const Problem& regression, const SearchSpace& space, Index inducing,
                                          Index steps) {
  constexpr double short_length = 0.25;
  const Survey found = survey(regression, space, steps);
  const bool has_cycles = std::any_of(space.components.begin(), space.components.end(),
                                      [](const Component& component) { return !component.cycles.empty(); });
  const Matrix x = standardised(regression.data->x, regression.spec.head.input_scales.get());
  const auto is_unusual = [&](const Vector& point) {
    return has_cycles || shortest_length(point, space) < short_length;
  };
  const auto is_covered = [&](const Vector& point) { return points_to_cover(x, point, space) <= inducing; };
  // With many lengthscales the usual start must also fail an exact GP, which it has not if that is left with no noise.
  const bool settled = sample_settles(space);
  if (!settled && space.noise && found.usual.point(*space.noise) < std::log(1e-3)) return {};
  const double to_beat = settled ? found.unclimbed + 2 * clear_gain : found.usual.value + chance_gain(space);
  if (found.fine && is_unusual(found.fine->point) && is_covered(found.fine->point)) return found.fine->point;

  Explorer sample(broad_sample(regression), space, 0);
  for (Candidate peak : found.broad) {
    const Vector summit = peak.point;
    while (!is_covered(peak.point)) peak.point = lengthened(peak.point, space, 1.25);
    if (peak.point != summit) peak = sample.tuned(peak.point);
    if (peak.value > to_beat && is_unusual(peak.point)) return peak.point;
  }
  return {};
}

/// Sets the first outputs' q to the posterior of a regression, which has the noise of each target. With
/// A = k(X, Z) L⁻ᵀ and the noise S, that is one natural-gradient step of size 1, with dm = Aᵀ S⁻¹ y and dR = −Aᵀ S⁻¹ A.
inline void collapse(LayerParts& layer, const Data& regression) {
  const Index size = layer.size();
  layer.q_mean.mutable_value() = Matrix(Matrix::Zero(size, layer.width()));
  layer.q_root.mutable_value() = identities(size, layer.width(), 1);
  Scratch scratch;
  LayerFactor<double> factor;
  factor.update(layer, scratch);
  for (Index w = 0; w < regression.y.cols(); ++w) {
    const Scratch::Frame frame(scratch);
    const View<double> dmean = scratch.zeros<double>(size, 1);
    const View<double> droot = scratch.zeros<double>(size, size);
    for (Index first = 0; first < regression.rows(); first += probe_rows) {
      const Scratch::Frame inner(scratch);
      const Index count = std::min(probe_rows, regression.rows() - first);
      const View<double> a =
          whiten(layer, factor, Term(layer.kernel, {}), view(regression.x).row_range(first, count), scratch).a;
      const View<double> weighted = scratch.matrix<double>(size, count);
      for (Index i = 0; i < count; ++i) {
        for (Index j = 0; j < size; ++j) weighted(j, i) = a(i, j) / regression.known_noise(first + i, w);
      }
      multiply<double>(droot, weighted, a, {.scale = -1, .accumulate = true, .result = Shape::lower});
      add_product<double>(dmean.data, weighted, &regression.y(first, w), 1, 1);
    }
    natural_step(view(layer.q_mean.mutable_value()).col_range(w, 1),
                 view(layer.q_root.mutable_value()).col_range(w * size, size), dmean, droot, 1, 0, scratch);
  }
}

/// From its prior, q would take a hundred steps to find the signal, and in that time the kernel would give it up. So it
/// starts as the posterior of the surrogate's targets, under the starting noise.
inline void start_q_from(const Data& surrogate, const Head& head, LayerParts& layer) {
  const double unit = head.layout.scales.spread(0);
  const Matrix standard = standardised(surrogate.y, Scales::of(surrogate.y));
  Data regression{surrogate.x, standard,
                  Matrix::Constant(standard.rows(), standard.cols(), defaults::noise_share * unit * unit)};
  const Index outputs = standard.cols() / head.targets();
  for (Index d = 0; d < standard.cols(); ++d) {
    const Index latent = d % outputs * head.targets() + d / outputs;
    for (Index i = 0; i < standard.rows(); ++i) regression.y(i, latent) = unit * standard(i, d);
  }
  collapse(layer, regression);
}

/// Multiplies the kernel's variances, or its lengths, where the user has left them to the start.
inline void scale_open(AnyKernel& kernel, Role::About about, double factor) {
  for (const Named& entry : parameters_of(kernel)) {
    if (entry.role.about == about && entry.logarithmic() && is_open(entry)) entry.parameter->mutable_value() *= factor;
  }
}

/// Replaces the usual start in the spec if the search finds a better one. `last` has the last layer's inputs at `rows`.
inline void search_for_start(LayeredSpec& spec, const KernelStart& last, const Data& rows,
                             std::optional<Index> fit_steps) {
  LayerParts& layer = spec.layers.back();
  if (fit_steps == 0 || layer.q_mean.is_given() || layer.q_root.is_given()) return;
  // With gaps, the search sees the column that has the fewest.
  Index fullest = 0;
  for (Index d = 1; d < rows.y.cols(); ++d) {
    if (observed_count(view(rows.y).col_range(d, 1)) > observed_count(view(rows.y).col_range(fullest, 1))) fullest = d;
  }
  Data all{last.inputs, rows.y};
  if (rows.has_gaps()) all = all.observed(fullest);
  all.y = surrogate_targets(spec.head, all.y, rows.has_gaps() ? fullest : 0);
  // Copies of rows would pass for fine detail without noise.
  const auto regression =
      surrogate(layer.kernel, last.scales, all.subset(distinct_rows(all)), cholesky_solver<double>());
  SearchSpace space(ParameterList(regression->spec), last.columns());
  // Clean data leads an exact GP up a ridge of huge variances and long lengthscales, where Adam cannot work.
  space.largest_variance = 1;
  if (space.components.empty() || regression->data->rows() < 4) return;
  const std::optional<Vector> point = better_start(*regression, space, layer.size(), climb_steps(fit_steps));
  if (!point) return;
  adopt(regression->spec, off_the_plateau(*point, space), layer.kernel);
  if ((!rows.has_gaps() || spec.head.targets() == 1) && layer.q_mean.is_learned() && layer.q_root.is_learned())
    start_q_from(all, spec.head, layer);

  // A hidden layer moves the rows by about its deviation. That should be enough to find a jump, and must not scramble
  // them at the short lengthscale.
  const double reach = 0.3 * shortest_length(*point, space);
  for (LayerParts& hidden : spec.layers) {
    if (hidden.has_skip()) scale_open(hidden.kernel, Role::About::outputs, reach * reach / defaults::hidden_variance);
  }
}

}  // namespace gpstack::detail
