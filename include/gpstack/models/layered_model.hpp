// The verbs that models with layers share.
#pragma once

#include <vector>

#include "gpstack/inference/variational/variational.hpp"
#include "gpstack/models/model.hpp"

#ifndef GPSTACK_COMPILED
#include "gpstack/inference/exact/cholesky.hpp"
#include "gpstack/inference/variational/posterior.hpp"
#include "gpstack/inference/variational/verbs.hpp"
#endif

namespace gpstack {

/// The base of `DeepGP` and `LatentGP`.
template <Likelihood L, Precision T>
class LayeredModel : public Model<L> {
 public:
  Index depth() const { return std::ssize(held_.spec().layers); }

  /// Σ KL(q ‖ prior) over the layers.
  double kl_divergence() const { return held_.kl_divergence(); }

  /// The draws of `sample_f` with the hidden layers' values: entry [draw][layer], of which the last is f.
  template <Dense X>
  std::vector<std::vector<Matrix>> sample_layers(const X& x, const SampleOptions& options = {}) const {
    return detail::sample_layers(this->ready("sample_layers"), detail::to_matrix(x), options);
  }

  /// A prediction is a mixture over this many paths through the hidden layers, 128 by default. They are the same for
  /// every row and call.
  Index draws() const { return held_.spec().draw_count; }
  void set_draws(Index count) { held_.set_draws(count); }

 protected:
  explicit LayeredModel(const detail::Variational& from) : held_(from) {}

  friend struct detail::Access;

  const detail::Inference& inference() const override { return held_; }
  detail::Inference& inference() override { return held_; }

  detail::Variational held_;
};

}  // namespace gpstack
