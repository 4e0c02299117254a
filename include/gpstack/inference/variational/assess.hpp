// How good a deep GP is on given rows: its ELBO, and the gradient of that.
#pragma once

#include "gpstack/inference/common/fit_options.hpp"
#include "gpstack/inference/common/parameter_access.hpp"
#include "gpstack/inference/variational/arithmetic.hpp"
#include "gpstack/linalg/cholesky.hpp"
#include "gpstack/linalg/elementwise.hpp"

namespace gpstack::detail {

/// Averages the ELBO's estimate over independent draws, and its gradient too unless `gradient` is null.
inline double mean_elbo(const LayeredSpec& spec, const IndexedRows& batch, const ElboOptions& options,
                        Vector* gradient) {
  const Index rows = std::max<Index>(batch.data.rows(), 1);
  const Index total = options.total_rows.value_or(rows);
  if (options.draws.value_or(1) < 1) fail("elbo: draws is ", options.draws.value_or(1), "; give 1 or more");
  if (total < rows) fail("elbo: total_rows is ", total, ", but the batch alone has ", rows);
  const bool sampled = spec.has_random_paths() || spec.head.layout.outputs > 1;
  const Index draws = sampled ? options.draws.value_or(std::clamp<Index>(16384 / rows, 1, 256)) : 1;
  const auto elbo =
      spec.arithmetic->estimator(spec, gradient != nullptr ? MeanFields(spec.layers.size()) : diagonal_layers(spec));
  Vector one;
  double sum = 0;
  if (gradient != nullptr) set_zero(*gradient, spec.gradient_size);
  for (Index draw = 0; draw < draws; ++draw) {
    const EstimateOptions estimate{static_cast<double>(total) / static_cast<double>(rows),
                                   key_of(options.seed, draw, 1), options.objective};
    sum += gradient != nullptr ? elbo->value_and_gradient(batch, estimate, one) : elbo->value(batch, estimate);
    if (gradient != nullptr) add_scaled<double>(view(*gradient), view(one), 1 / static_cast<double>(draws));
  }
  return sum / static_cast<double>(draws);
}

/// What a fit reports: an estimate from the sample of its rows.
inline double final_objective(const LayeredSpec& spec, const Summary& rows, const FitOptions& options) {
  const Index draws = std::clamp<Index>(4096 / rows.sample.data.rows(), 1, 16);
  return mean_elbo(spec, rows.sample, {draws, options.seed, rows.rows, options.objective}, nullptr) +
         log_prior_of(spec);
}

inline ObjectiveValue deep_objective(const LayeredSpec& spec, const IndexedRows& batch, const ElboOptions& options) {
  Vector gradient;
  const double value = mean_elbo(spec, batch, options, &gradient);
  for (const LayerParts& layer : spec.layers) {
    for (Index j = 0; j < layer.q_root.value().cols(); j += layer.size()) {
      zero_above_diagonal(Gradient{gradient.data()}.matrix(layer.q_root).col_range(j, layer.size()));
    }
  }
  return objective_value(spec, value, std::move(gradient));
}

}  // namespace gpstack::detail
