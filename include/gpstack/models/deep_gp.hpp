// The deep Gaussian process.
#pragma once

#include <utility>
#include <vector>

#include "gpstack/inference/variational/source.hpp"
#include "gpstack/models/layered_model.hpp"

namespace gpstack {

/// A stack of sparse variational GPs, each of which feeds the next; the mean, of the original x, is added to the last.
/// It is trained on minibatches, so a step's cost does not grow with the data. T is the precision of the inner
/// arithmetic; data and results are double.
template <Kernel K, Mean M, Likelihood L, Precision T = double>
class DeepGP : public LayeredModel<L, T> {
 public:
  /// All layers get a copy of one kernel. Its settings for inputs (columns, lengthscales, periods) apply to the first
  /// layer, and its variance to the last.
  explicit DeepGP(const K& kernel, M mean = {}, L likelihood = {}, const DeepOptions& options = {})
      : LayeredModel<L, T>({kernel, options, detail::head_of(std::move(mean), std::move(likelihood)),
                            detail::layer_arithmetic<T>()}) {}
  explicit DeepGP()
    requires detail::DefaultParts<K, M, L>
      : DeepGP(K{}) {}

  /// Each layer has a kernel and options of its own, in order from the inputs to the targets.
  template <std::convertible_to<K> Each>
  DeepGP(const std::vector<Layer<Each>>& layers, M mean, L likelihood)
      : LayeredModel<L, T>(
            {erased(layers), detail::head_of(std::move(mean), std::move(likelihood)), detail::layer_arithmetic<T>()}) {}

  /// Learns all parameters by Adam and natural gradients on the ELBO. With `{.steps = 0}` it only starts them.
  template <Dense X, Targets Y>
  FitReport fit(const X& x, const Y& y, const FitOptions& options = {}) {
    return detail::fit_in_place<L>(this->held_, x, y, options);
  }

  /// The same, with rows that come a batch at a time.
  template <BatchSource S>
  FitReport fit(S&& source, const FitOptions& options = {}) {
    detail::RowsFromSource rows(source, this->spec().head.takes_gaps);
    return this->held_.fit(rows, options);
  }

  /// The evidence lower bound.
  template <Dense X, Targets Y>
  double elbo(const X& x, const Y& y, const ElboOptions& options = {}) const {
    return this->held_.elbo(this->data_of(x, y), options);
  }
  /// The ELBO plus the log of any priors, and its gradient. For a given seed it is a smooth function.
  template <Dense X, Targets Y>
  ObjectiveValue objective(const X& x, const Y& y, const ElboOptions& options = {}) const {
    return this->held_.objective(this->data_of(x, y), options);
  }

 private:
  template <class Each>
  static std::vector<Layer<AnyKernel>> erased(const std::vector<Layer<Each>>& layers) {
    std::vector<Layer<AnyKernel>> all;
    all.reserve(layers.size());
    for (const Layer<Each>& layer : layers) all.push_back({layer.kernel, layer.options});
    return all;
  }
};

template <Kernel K, Mean M, Likelihood L>
DeepGP(std::vector<Layer<K>>, M, L) -> DeepGP<K, M, L>;

}  // namespace gpstack
