// How good a deep GP is on given rows: its ELBO, and the gradient of that.
#pragma once

#include <optional>

#include "gpstack/models/deep/elbo.hpp"
#include "gpstack/models/fit_options.hpp"
#include "gpstack/models/parameter_access.hpp"
#include "gpstack/models/predict.hpp"

namespace gpstack::detail {

/// The mean over the draws. The gradient's is taken too, if it is wanted.
template <Precision T>
double mean_elbo(const DeepState<T>& state, const IndexedRows& batch, const ElboOptions& options, Vector* gradient) {
  const Index rows = std::max<Index>(batch.data.rows(), 1);
  const Index total = options.total_rows.value_or(rows);
  if (options.draws.value_or(1) < 1) fail("elbo: draws is ", options.draws.value_or(1), "; give 1 or more");
  if (total < rows) fail("elbo: total_rows is ", total, ", but the batch alone has ", rows);
  const bool sampled = state.layers.size() > 1 || state.embedding || state.head.layout.outputs > 1;
  const Index draws = sampled ? options.draws.value_or(std::clamp<Index>(Summary::most_sampled / rows, 1, 256)) : 1;
  Elbo<T> elbo(state);
  Vector one;
  double sum = 0;
  if (gradient != nullptr) set_zero(*gradient, state.gradient_size);
  for (Index draw = 0; draw < draws; ++draw) {
    const Estimate estimate{static_cast<double>(total) / static_cast<double>(rows), key_of(options.seed, draw, 1),
                            options.objective};
    sum += gradient != nullptr ? elbo.value_and_gradient(batch, estimate, one) : elbo.value(batch, estimate);
    if (gradient != nullptr) *gradient += one / static_cast<double>(draws);
  }
  return sum / static_cast<double>(draws);
}

/// What a fit reports: an estimate from the sample of its rows.
template <Precision T>
double final_objective(const DeepState<T>& state, const Summary& rows, const FitOptions& options) {
  const Index draws = std::clamp<Index>(4096 / rows.sample.data.rows(), 1, 16);
  return mean_elbo(state, rows.sample, {draws, options.seed, rows.rows, options.objective}, nullptr) +
         log_prior_of(state);
}

template <Precision T>
ObjectiveValue deep_objective(const DeepState<T>& state, const IndexedRows& batch, const ElboOptions& options) {
  Vector gradient;
  const double value = mean_elbo(state, batch, options, &gradient);
  for (const LayerParts& layer : state.layers) {
    for (Index j = 0; j < layer.q_root.value().cols(); j += layer.size()) {
      zero_above_diagonal(Gradient{gradient.data()}.matrix(layer.q_root).col_range(j, layer.size()));
    }
  }
  return objective_value(state, value, std::move(gradient));
}

}  // namespace gpstack::detail
