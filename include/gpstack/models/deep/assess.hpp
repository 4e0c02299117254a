// How good a deep GP is on given rows: its ELBO, its predictive density, and whether it has learned anything.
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

/// In nats a target value, over some of the rows: how much better the model predicts each from its own input than from
/// those of other rows. A constant gains nothing, under any likelihood.
template <Precision T>
double gain_over_a_constant(const DeepState<T>& state, const IndexedRows& sample) {
  constexpr Index most = 1024;
  std::vector<Index> rows(unsign(std::min(sample.data.rows(), most)));
  for (Index i = 0; i < std::ssize(rows); ++i) rows[unsign(i)] = permuted(i, sample.data.rows(), 0);
  Data data = IndexedRows::some_of(sample.data, rows).data;
  for (Index& row : rows) row = sample.ids[unsign(row)];
  if (state.embedding) data.x = rows_of(state.embedding->mean.value(), rows);
  const Head& head = state.head;
  Marginals f = latents_through_means(state, data.x);
  Marginals pooled{Matrix(1, head.latents()), Matrix(1, head.latents())};
  for (Index l = 0; l < head.latents(); ++l) {
    pool(view(f.mean).col_range(l, 1), view(f.variance).col_range(l, 1), pooled.mean(l), pooled.variance(l));
  }

  Scratch scratch;
  double gain = 0;
  for (Index i = 0; i < data.y.size(); ++i) {
    const Index column = i / data.rows();
    const auto density = [&](Marginals& of, Index row) {
      const Scratch::Frame frame(scratch);
      const Beliefs beliefs{view(of.mean), view(of.variance)};
      const Belief belief = head.belief(beliefs, row, column, data.noise_at(i % data.rows(), column));
      return head.likelihood->log_density(data.y(i), {belief}, scratch);
    };
    if (!std::isnan(data.y(i))) gain += density(f, i % data.rows()) - density(pooled, 0);
  }
  return gain / static_cast<double>(data.y.size());
}

template <Precision T>
void diagnose(const DeepState<T>& state, const Summary& rows, Index undone, FitReport& report) {
  for (std::size_t l = 0; l < state.layers.size(); ++l) {
    const LayerParts& layer = state.layers[l];
    report.jitter = std::max(report.jitter, layer.jitter());
    if (layer.size() < layer.options.inducing.value_or(0) && !layer.inducing.is_given()) {
      report.warnings.push_back(text("layer ", l, ": the ", layer.options.inducing.value_or(0),
                                     " inducing points are capped at ", layer.size(), ", the number of distinct rows"));
    }
  }
  if (undone > 0) {
    report.warnings.push_back(text(undone, " step(s) gave numbers that were not finite, and were undone and retried ",
                                   "smaller; if the fit is poor, lower the rate"));
  }
  if (report.steps > 0 && !(gain_over_a_constant(state, rows.sample) > 0.01)) {
    report.warnings.emplace_back(
        "the fit is no better than a constant: the inputs may say nothing about the targets, or it needs more steps, "
        "more inducing points or a shorter starting lengthscale");
  }
}

}  // namespace gpstack::detail
