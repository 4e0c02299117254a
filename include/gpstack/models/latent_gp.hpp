// The deep Gaussian process without inputs.
#pragma once

#include <optional>
#include <utility>

#include "gpstack/inference/latent/latent.hpp"
#include "gpstack/models/layered_model.hpp"

#ifndef GPSTACK_COMPILED
#include "gpstack/inference/latent/verbs.hpp"
#endif

namespace gpstack {

struct LatentOptions {
  /// Dimensions of the latent inputs. A fit switches off those that it does not need, so err on the high side.
  Index latent{2};
  /// GP layers: 1 is the Bayesian GP-LVM.
  Index depth{1};
  /// Outputs of each hidden layer: min(latent, 30) if unset.
  std::optional<Index> width{};
  /// Inducing points in each layer, capped at the number of distinct rows.
  Index inducing{50};
  /// Whether all columns are in one unit, as pixels are. They then share one scale and one `Gaussian` noise, so a
  /// column that varies little counts for little.
  bool common_unit{};
  Skip skip{Skip::fixed};
  double jitter{1e-6};
};

namespace detail {

template <Precision T>
Variational latent_model(const AnyKernel& kernel, Head head, const LatentOptions& options) {
  constexpr Index most = 4096;
  if (options.latent < 1 || options.latent > most) fail("latent is ", options.latent, "; give 1 to ", most);
  if (options.width.value_or(1) < 1) fail("width is ", options.width.value_or(1), "; give 1 or more");
  // A learned skip could undo any scaling of the latent inputs, which their prior is there to fix.
  const Skip skip = options.skip == Skip::automatic ? Skip::fixed : options.skip;
  const DeepOptions layers{options.depth, options.width, options.inducing, skip, options.jitter};
  LayeredSpec empty(kernel, layers, std::move(head), layer_arithmetic<T>());
  empty.embedding = {.dimensions = options.latent, .common_unit = options.common_unit};
  return Variational(std::move(empty));
}

}  // namespace detail

/// Explains each row of Y by a latent input x, which has a standard normal prior and a Gaussian posterior q(x) of its
/// own (Titsias & Lawrence 2010; Damianou & Lawrence 2013). The ELBO is a `DeepGP`'s averaged over x ~ q, less each
/// row's KL(q ‖ prior). NaN in Y is a missing value. Wherever a verb of `Model` takes X, it takes latent inputs.
template <Kernel K, Mean M, Likelihood L, Precision T = double>
class LatentGP : public LayeredModel<L, T> {
 public:
  using Model<L>::predict;

  explicit LatentGP(const K& kernel, M mean = {}, L likelihood = {}, const LatentOptions& options = {})
      : LayeredModel<L, T>(
            detail::latent_model<T>(kernel, detail::head_of(std::move(mean), std::move(likelihood)), options)) {}
  explicit LatentGP()
    requires detail::DefaultParts<K, M, L>
      : LatentGP(K{}) {}

  /// Learns the latent inputs and the layers together. Given the same Y as the last fit, it goes on from the latent
  /// inputs that it has. By default the batch is 1,024 rows and the rate 0.05.
  template <Dense Y>
  FitReport fit(const Y& y, const FitOptions& options = {}) {
    return detail::Latent::fit(this->held_, detail::to_matrix(y), options);
  }

  /// The latent inputs of the training rows: rows × latent dimensions.
  Marginals embedding() const { return detail::Latent::embedding(this->held_); }

  /// Infers q(x) for each row of any Y, with the layers fixed. A row with nothing observed gets the prior, N(0, I).
  template <Dense Y>
  Marginals embed(const Y& y) const {
    return detail::Latent::embed(this->held_, detail::to_matrix(y), "embed");
  }

  /// Predicts y from Gaussian latent inputs, such as those of `embed`. Their uncertainty counts as epistemic.
  Prediction predict(const Marginals& inputs) const { return detail::Latent::predict(this->held_, inputs); }

  /// Y with each NaN predicted from the rest of its row. Observed values stay, with no variance.
  template <Dense Y>
  Prediction impute(const Y& y) const {
    return detail::Latent::impute(this->held_, detail::to_matrix(y));
  }

  /// For each latent dimension, what a training row says about it: the mean KL(q ‖ prior), in nats. It grows as the
  /// dimension's lengthscale shrinks and is near 0 for one that is switched off, under any kernel and at any depth.
  Vector relevance() const { return detail::Latent::relevance(this->held_); }

  /// The evidence lower bound. The training Y uses its learned latent inputs, and any other Y those from `embed`.
  template <Dense Y>
  double elbo(const Y& y, const ElboOptions& options = {}) const {
    return detail::Latent::elbo(this->held_, detail::to_matrix(y), options);
  }
  /// The ELBO of the training rows plus the log of any priors, and its gradient. For a given seed it is smooth.
  template <Dense Y>
  ObjectiveValue objective(const Y& y, const ElboOptions& options = {}) const {
    return detail::Latent::objective(this->held_, detail::to_matrix(y), options);
  }
};

}  // namespace gpstack
