// The verbs of a model whose inputs are latent.
#pragma once

#include <cmath>
#include <utility>

#include "gpstack/inference/latent/fit.hpp"
#include "gpstack/inference/latent/latent.hpp"

namespace gpstack::detail {

template <class U>
FitReport BasicLatent<U>::fit(Variational& model, const Matrix& y, const FitOptions& options) {
  const ScopedThreads thread_count(options.threads);
  const Embedding& known = *model.spec().embedding;
  const Index dimensions = known.dimensions;
  check_training_rows(y);
  if (options.validation) fail("fit: a LatentGP has no inputs to validate on; leave it unset, and compare elbo(Y)");
  check_memory(product_of(256, y.rows(), dimensions), text(y.rows(), " latent inputs in ", dimensions, " dimensions"),
               "use fewer of either");
  for (const auto& [name, given] : {std::pair{"latent.mean", &known.mean}, {"latent.variance", &known.variance}}) {
    if (given->is_given()) check_shape(*given, name, y.rows(), dimensions);
  }
  Scales scales = Scales::of(y);
  if (known.common_unit) {
    const Matrix centred = standardised(y, {scales.centre, Vector::Ones(y.cols())});
    const double spread = Scales::of(copy_of(entries(centred))).spread(0);
    scales.spread.setConstant(spread);
  }
  const Matrix start = known.mean.is_given() ? known.mean.given() : principal_inputs(y, scales, dimensions);
  LatentRows rows(y, start, scales);

  LayeredSpec spec = model.spec();
  const bool same_rows = belongs_to(known, y);
  if (spec.learned && !same_rows) {
    // The layers are worth keeping only if each new row starts where they would put it.
    spec.learned = !is_outgrown(spec, rows.summary()) && !needs_other_latents(spec, rows.summary());
    if (spec.learned) {
      spec.head.check_targets(y);
      Marginals inputs = best_known_inputs(model.solved("fit"), known, y);
      if (!known.mean.is_given()) spec.embedding->mean.mutable_value().swap(inputs.mean);
      if (!known.variance.is_given()) spec.embedding->variance.mutable_value().swap(inputs.variance);
    }
  }
  const FitOptions chosen = with_latent_defaults(options, y.rows(), spec.head.likelihood->traits().gaussian);
  return LatentMethod(std::move(spec), rows, chosen, start, key_of_rows(y)).fit(model, same_rows);
}

template <class U>
Marginals BasicLatent<U>::embed(const Variational& model, const Matrix& y, std::string_view verb) {
  const LayeredPosterior& posterior = model.solved(verb);
  check_finite(view(y), "Y", true);
  posterior.head.check_targets(y);
  return infer_inputs(posterior, *model.spec().embedding, y);
}

template <class U>
Prediction BasicLatent<U>::predict(const Variational& model, const Marginals& inputs) {
  return decode(model.solved("predict"), inputs);
}

template <class U>
Prediction BasicLatent<U>::impute(const Variational& model, const Matrix& y) {
  if (model.spec().head.outputs() != model.spec().head.targets())
    fail("impute: this likelihood predicts several values for each column; use predict(embed(Y))");
  Prediction filled = predict(model, embed(model, y, "impute"));
  for (Index i = 0; i < y.size(); ++i) {
    if (std::isnan(y(i))) continue;
    filled.mean(i) = y(i);
    filled.variance(i) = filled.epistemic(i) = filled.aleatoric(i) = 0;
  }
  return filled;
}

template <class U>
Marginals BasicLatent<U>::embedding(const Variational& model) {
  const Embedding& known = *model.solved("embedding").parts->embedding;
  return {known.mean.value(), known.variance.value()};
}

template <class U>
Vector BasicLatent<U>::relevance(const Variational& model) {
  model.ready("relevance");
  const auto [mean, variance] = embedding(model);
  Vector nats = Vector::Zero(mean.cols());
  for (Index i = 0; i < mean.size(); ++i)
    nats(i / mean.rows()) += Embedding::kl(mean(i), variance(i)) / static_cast<double>(mean.rows());
  return nats;
}

/// The bound draws each row's x from the embedding, so a batch needs only its shape.
inline IndexedRows without_inputs(const Matrix& y, const LayeredSpec& spec) {
  return IndexedRows::all_of({.x = Matrix::Zero(y.rows(), spec.head.inputs()), .y = y});
}

template <class U>
double BasicLatent<U>::elbo(const Variational& model, const Matrix& y, const ElboOptions& options) {
  LayeredSpec spec = *model.solved("elbo").parts;
  if (!belongs_to(*spec.embedding, y)) {
    const Marginals inputs = embed(model, y, "elbo");
    spec.embedding = {.mean = inputs.mean, .variance = inputs.variance};
  }
  return mean_elbo(spec, without_inputs(y, spec), options, nullptr);
}

template <class U>
ObjectiveValue BasicLatent<U>::objective(const Variational& model, const Matrix& y, const ElboOptions& options) {
  const LayeredSpec& spec = *model.solved("objective").parts;
  if (!belongs_to(*spec.embedding, y))
    fail("objective: Y is not the rows that the model was fitted on; give those, or use elbo(Y)");
  return deep_objective(spec, without_inputs(y, spec), options);
}

}  // namespace gpstack::detail
