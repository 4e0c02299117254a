// The deep Gaussian process.
#pragma once

#include <memory>
#include <utility>
#include <vector>

#include "gpstack/models/deep/source.hpp"
#include "gpstack/models/layered_model.hpp"

namespace gpstack {

/// A stack of sparse variational GPs, each of which feeds the next; the mean, of the original x, is added to the last.
/// It is trained on minibatches, so a step's cost does not grow with the data. T is the precision of the inner
/// arithmetic; data and results are double.
template <Kernel K, Mean M, Likelihood L, Precision T = double>
class DeepGP : public LayeredModel<L, T> {
 public:
  using State = detail::DeepState<T>;

  /// The kernel's settings for inputs (columns, lengthscales, periods) are the first layer's, and its variance is the
  /// last layer's.
  explicit DeepGP(const K& kernel = {}, M mean = {}, L likelihood = {}, const DeepOptions& options = {})
      : LayeredModel<L, T>(
            std::make_shared<State>(kernel, options, detail::head_of(std::move(mean), std::move(likelihood)))) {}

  template <std::convertible_to<K> Each>
  DeepGP(const std::vector<Layer<Each>>& layers, M mean, L likelihood)
      : LayeredModel<L, T>(
            std::make_shared<State>(parts_of(layers), detail::head_of(std::move(mean), std::move(likelihood)))) {}

  /// Learns all parameters by Adam and natural gradients on the ELBO. With `{.steps = 0}` it only starts them.
  template <Dense X, Targets Y>
  FitReport fit(const X& x, const Y& y, const FitOptions& options = {}) {
    detail::RowsInMemory rows(detail::data_for<L>(x, y));
    return detail::fit_on(*this, rows, options);
  }

  /// The same, with rows that come a batch at a time.
  template <BatchSource S>
  FitReport fit(S&& source, const FitOptions& options = {}) {
    detail::RowsFromSource rows(source);
    return detail::fit_on(*this, rows, options);
  }

  /// The evidence lower bound.
  template <Dense X, Targets Y>
  double elbo(const X& x, const Y& y, const ElboOptions& options = {}) const {
    return detail::mean_elbo(this->ready_state("elbo"), batch_of(x, y), options, nullptr);
  }
  /// The ELBO plus the log of any priors, and its gradient. For a given seed it is a smooth function.
  template <Dense X, Targets Y>
  ObjectiveValue objective(const X& x, const Y& y, const ElboOptions& options = {}) const {
    return detail::deep_objective(this->ready_state("objective"), batch_of(x, y), options);
  }

 private:
  template <class Each>
  static std::vector<detail::LayerParts> parts_of(const std::vector<Layer<Each>>& layers) {
    std::vector<detail::LayerParts> parts;
    parts.reserve(layers.size());
    for (const Layer<Each>& layer : layers) parts.emplace_back(layer.kernel, layer.options, &layer != &layers.back());
    return parts;
  }

  template <Dense X, Targets Y>
  detail::IndexedRows batch_of(const X& x, const Y& y) const {
    detail::Data data = detail::data_for<L>(x, y);
    const detail::Head& head = this->ready("elbo or objective").head;
    detail::check_inputs(view(data.x), head.inputs());
    head.check_targets(data.y);
    return detail::IndexedRows::all_of(std::move(data));
  }
};

template <Kernel K, Mean M, Likelihood L>
DeepGP(std::vector<Layer<K>>, M, L) -> DeepGP<K, M, L>;

}  // namespace gpstack
