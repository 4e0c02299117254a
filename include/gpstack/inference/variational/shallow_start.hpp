// The member of a deep GP's family in which the hidden layers are their skips alone, and the last layer has all the
// inducing points that it needs.
//
// On few rows with little noise, a hundred inducing points and noisy steps cannot match a plain GP, though the model
// contains one. Here the last layer is collapsed: its best q has a closed form, and with an inducing point on every row
// the bound is the evidence. So the kernel and the noise are those of the evidence's peak, inducing points are added
// where the others leave most unexplained, and q is set in one step.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <memory>
#include <vector>

#include "gpstack/inference/evidence/start.hpp"
#include "gpstack/inference/variational/search.hpp"
#include "gpstack/inference/variational/start.hpp"

namespace gpstack::detail {

/// Whether the user has said nothing of the layer's matrices: no value, and no rule.
inline bool has_free_matrices(const LayerParts& layer) {
  return std::ranges::all_of(std::array{&layer.inducing, &layer.q_mean, &layer.q_root, &layer.skip},
                             [](const Parameter* p) {
                               return !p->is_given() && !p->rules().fixed && !p->rules().positive &&
                                      !p->rules().bounded() && !p->rules().prior;
                             });
}

/// Whether the collapsed last layer has a closed form, and the user has left open all that a shallow start sets.
inline bool allows_shallow_start(const LayeredSpec& spec, const Summary& rows) {
  const Data& data = rows.sample.data;
  const Index inputs = data.x.cols();
  const LayerParts& last = spec.layers.back();
  if (!spec.head.likelihood->traits().gaussian || spec.embedding || rows.rows > defaults::most_shallow_rows ||
      rows.rows < 4 || data.has_gaps() || last.options.inducing)
    return false;
  // At the peak, several columns share one noise.
  const Parameter& noise = spec.head.likelihood->noise();
  if (data.y.cols() > 1 && (data.known_noise.size() > 0 || !noise.is_learned() || noise.rules().bounded()))
    return false;
  const auto suits = [&](const LayerParts& layer) {
    const bool passes_inputs =
        layer.has_skip() && layer.options.width.value_or(inputs) == inputs && inputs <= defaults::many_columns;
    return has_free_matrices(layer) && (!layer.hidden || passes_inputs);
  };
  // Values that are given for the hidden layers' outputs are in other units than the inputs'.
  const auto is_given_for_inputs = [](const Named& entry) {
    return entry.role.about == Role::About::inputs && entry.parameter->is_given();
  };
  return std::ranges::all_of(spec.layers, suits) &&
         (spec.layers.size() == 1 || std::ranges::none_of(parameters_of(last.kernel), is_given_for_inputs));
}

/// Whether the values are those of a shallow start, from which steps would be dear and could not wake a hidden layer.
inline bool is_shallow(const LayeredSpec& spec) {
  const LayerParts& first = spec.layers.front();
  const LayerParts& last = spec.layers.back();
  return first.hidden ? first.q_mean.value().isZero(0)
                      : !last.options.inducing &&
                            last.size() > defaults::inducing(spec.started_on_rows, spec.head.inputs(), false);
}

/// The regression of the last layer's kernel on the inputs, at the peak of its evidence.
struct EvidencePeak {
  RegressionSpec spec;
  double evidence{};
};

/// The jitter grows with the kernel's variance and acts as noise on the inducing values, so it must not exceed the
/// noise. A huge variance is held down for that, and then a tiny noise is raised.
inline EvidencePeak evidence_peak(const LayeredSpec& spec, const Data& data) {
  constexpr double ample_variance = 3;  // as a logarithm, in units of the targets' variance
  constexpr Index most_steps = 200;
  const LayerParts& last = spec.layers.back();
  auto problem = std::make_shared<Problem>(
      Problem{RegressionSpec(last.kernel, spec.head, cholesky_solver<double>()), std::make_shared<const Data>(data)});
  // The columns of y share one noise here, so a list of them has no place.
  for (const Named& entry : parameters_of(*problem->spec.head.likelihood)) {
    if (entry.parameter->size() > 1) *entry.parameter = {};
  }
  problem->spec.adapt_to(data, true);
  search_for_start(problem, std::nullopt);

  const ParameterList parameters(problem->spec);
  SearchSpace space(parameters, data.x.cols());
  space.given.clear();
  const Coordinates coordinates(parameters);
  Candidate peak = Explorer(problem, space, most_steps).climb(coordinates.get());
  if (space.noise && last.jitter() > 0) {
    const double log_jitter = std::log(last.jitter());
    space.largest_variance = std::max(peak.point(*space.noise) - log_jitter, ample_variance);
    if (std::ranges::any_of(space.variances, [&](Index i) { return peak.point(i) > space.largest_variance; })) {
      for (const Index i : space.variances) peak.point(i) = std::min(peak.point(i), space.largest_variance);
      coordinates.set(peak.point);
      peak = Explorer(problem, space, most_steps).climb(peak.point);
    }
    double& noise = peak.point(*space.noise);
    for (const Index i : space.variances) noise = std::max(noise, peak.point(i) + log_jitter);
  }
  coordinates.set(peak.point);
  return {problem->spec, peak.value};
}

/// What a shallow start scores against other runs. The jitter costs its bound up to half a nat for each target, and its
/// predictions next to nothing, so a deeper run must beat the evidence itself.
inline double shallow_score(double bound, const EvidencePeak& peak, const Data& data) {
  return std::clamp(peak.evidence, bound, bound + 0.5 * static_cast<double>(data.y.size()));
}

/// Gives each learned value of the targets the coordinate that it has among the sources, which are the same part's in
/// other units. A source with one value stands for a whole list.
inline void copy_coordinates(const std::vector<Named>& sources, const std::vector<Named>& targets) {
  for (std::size_t n = 0; n < targets.size(); ++n) {
    if (!targets[n].learned() || !sources[n].learned()) continue;
    std::vector<Coordinate> known;
    std::vector<Coordinate> open;
    append_coordinates(known, sources[n]);
    append_coordinates(open, targets[n]);
    for (std::size_t i = 0; i < open.size() && !known.empty(); ++i)
      open[i].set(known[std::min(i, known.size() - 1)].get());
  }
}

/// A pivoted Cholesky factorisation: each next row is the one whose variance is largest, given jittered values at those
/// before it (Burt et al. 2020). It ends when the mean variance that is left is under `enough`.
inline std::vector<Index> least_explained_rows(const LayerParts& layer, const Matrix& h, Index most, double enough) {
  const Index n = h.rows();
  Scratch scratch;
  const View<double> features = features_of<double>(layer.kernel, view(h), scratch);
  const View<double> left = diagonal_of<double>(layer.kernel, features, scratch);
  const double jitter = layer.jitter() * left.mean();
  const View<double> factor = scratch.matrix<double>(n, std::min(n, most));
  std::vector<Index> rows;
  std::vector<bool> taken(to_size(n));
  for (Index j = 0; j < factor.cols && (j == 0 || left.mean() > enough); ++j) {
    Index row = -1;
    for (Index i = 0; i < n; ++i) {
      // Variances that differ by rounding are a tie, which the earlier row wins: the units must not decide.
      if (!taken[to_size(i)] && (row < 0 || left(i, 0) > left(row, 0) * (1 + 1e-6))) row = i;
    }
    if (j > 0 && !(left(row, 0) > 0)) break;
    const Scratch::Frame frame(scratch);
    const View<double> column = factor.col_range(j, 1);
    layer.kernel.tile<double>({features, features.row_range(row, 1)}, column, scratch);
    add_product<double>(column.data, factor.col_range(0, j), &factor(row, 0), factor.stride, -1);
    const double pivot = std::sqrt(left(row, 0) + jitter);
    for (Index i = 0; i < n; ++i) {
      column(i, 0) /= pivot;
      left(i, 0) -= column(i, 0) * column(i, 0);
    }
    taken[to_size(row)] = true;
    rows.push_back(row);
  }
  return rows;
}

/// Puts a hidden layer's q at its prior, where it costs no KL, and makes its GP too small to move any row.
inline void switch_off(LayerParts& layer) {
  for (const Named& entry : parameters_of(layer.kernel)) {
    if (entry.role.about != Role::About::outputs || !entry.learned() || !entry.logarithmic()) continue;
    Matrix& value = entry.parameter->mutable_value();
    view(value).fill(std::clamp(entry.role.lowest, entry.parameter->rules().lower, entry.parameter->rules().upper));
  }
  for (Index j = 0; j < layer.q_root.value().cols(); ++j) layer.q_root.mutable_value()(j % layer.size(), j) = 1;
}

/// Starts the spec with hidden layers as wide as the inputs, and gives its head and its last kernel the values of the
/// peak. Returns the last layer's inputs, which are the standardised ones if there is a hidden layer.
inline Matrix take_from_peak(LayeredSpec& spec, const Summary& rows, std::uint64_t seed, const EvidencePeak& peak) {
  Matrix h = initialize(spec, rows, seed, rows.inputs.size()).inputs;
  copy_coordinates(parameters_of(peak.spec.kernel), parameters_of(spec.layers.back().kernel));
  copy_coordinates(parameters_of(peak.spec.head), parameters_of(spec.head));
  return h;
}

/// The targets less the mean function.
inline Matrix beyond_the_mean(const Head& head, const Data& data) {
  Scratch scratch;
  return data.y - prior_mean(head, data, scratch);
}

/// Each target's noise variance, in the units of the last layer's GP.
inline Matrix noise_of_layer(const Head& head, const Data& data) {
  Matrix noise(data.rows(), data.y.cols());
  for (Index i = 0; i < noise.size(); ++i) {
    const Index d = i / data.rows();
    noise(i) = (head.likelihood->noise()(d) + data.noise_at(i % data.rows(), d)) / std::pow(head.output_scale(d), 2);
  }
  return noise;
}

/// Gives the last layer up to `most` inducing points among its inputs h, and its best q. They are enough once they
/// leave unexplained this share of the noise, of which the bound loses half in each row.
inline void collapse_last_layer(LayeredSpec& spec, const Data& data, const Matrix& h, Index most, double share) {
  Data regression{h, beyond_the_mean(spec.head, data), noise_of_layer(spec.head, data)};
  for (Index i = 0; i < data.y.size(); ++i) regression.y(i) /= spec.head.output_scale(i / data.rows());
  LayerParts& last = spec.layers.back();
  last.inducing.mutable_value() =
      rows_of(h, least_explained_rows(last, h, most, share * view(regression.known_noise).mean()));
  collapse(last, regression);
  spec.lay_out();
}

/// The spec must be fresh, with its scales kept, and `allows_shallow_start`.
inline void start_shallow(LayeredSpec& spec, const Summary& rows, std::uint64_t seed, const EvidencePeak& peak) {
  const Matrix h = take_from_peak(spec, rows, seed, peak);
  for (LayerParts& layer : spec.layers) {
    if (layer.hidden) switch_off(layer);
  }
  collapse_last_layer(spec, rows.sample.data, h, defaults::most_shallow_inducing, 0.01);
}

}  // namespace gpstack::detail
