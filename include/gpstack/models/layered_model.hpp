// The verbs that models with layers share.
#pragma once

#include <memory>
#include <utility>
#include <vector>

#include "gpstack/models/deep/fit.hpp"
#include "gpstack/models/model.hpp"

namespace gpstack {

/// The base of `DeepGP` and `LatentGP`.
template <Likelihood L, Precision T>
class LayeredModel : public Model<L> {
 public:
  using State = detail::DeepState<T>;

  Index depth() const { return std::ssize(state()->layers); }

  /// Σ KL(q ‖ prior) over the layers.
  double kl_divergence() const {
    double sum = 0;
    for (const detail::LayerParts& layer : ready_state("kl_divergence").layers) {
      for (Index w = 0; w < layer.width(); ++w) sum += detail::kl_of_output(layer, w, {});
    }
    return sum;
  }

  /// The draws of `sample_f` with the hidden layers' values: entry [draw][layer], of which the last is f.
  template <Dense X>
  std::vector<std::vector<Matrix>> sample_layers(const X& x, const SampleOptions& options = {}) const {
    return detail::sample_layers(this->ready("sample_layers"), detail::to_matrix(x), options);
  }

  /// A prediction is a mixture over this many paths through the hidden layers, 128 by default. They are the same for
  /// every row and call.
  Index draws() const { return state()->draw_count; }
  void set_draws(Index count) {
    auto next = std::make_shared<State>(*state());
    next->draws = detail::base_draws(count, next->hidden_width());
    next->draw_count = count;
    detail::Access::replace(*this, std::move(next));
  }

 protected:
  explicit LayeredModel(std::shared_ptr<const State> from) : Model<L>(std::move(from)) {}

  std::shared_ptr<const State> state() const {
    return std::static_pointer_cast<const State>(detail::Access::state(*this));
  }
  const State& ready_state(std::string_view verb) const { return static_cast<const State&>(this->ready(verb)); }
};

namespace detail {

/// The one way that rows reach a model with layers, wherever they come from.
template <Likelihood L, Precision T>
FitReport fit_on(LayeredModel<L, T>& model, TrainingRows& rows, const FitOptions& options) {
  FitReport report;
  const std::shared_ptr<const ModelState> before = Access::state(model);
  Access::replace(model, fit_deep(static_cast<const DeepState<T>&>(*before), rows, options, report));
  return report;
}

}  // namespace detail
}  // namespace gpstack
