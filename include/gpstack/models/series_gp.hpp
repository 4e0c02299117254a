// The exact Gaussian process on one input, for time series of any length.
#pragma once

#include <utility>

#include "gpstack/inference/series/solver.hpp"
#include "gpstack/models/regression_model.hpp"

#ifndef GPSTACK_COMPILED
#include "gpstack/inference/series/kalman.hpp"
#endif

namespace gpstack {

/// f ~ GP(mean, kernel) and y ~ likelihood(f), where the kernel reads one input, the time. It gives what `ExactGP`
/// gives, by a Kalman filter and smoother, in linear time and memory.
///
/// The kernel reads column 0, or the one that `on` selects, and the mean reads all. The kernel is made of the Matérn
/// family, `Oscillator`, `Periodic`, `Constant`, `White` and `Linear`, by sums and products. Under `Gaussian`, `add` of
/// a later reading takes constant time, and so does a forecast after it. Any other query then costs a pass over the
/// rows, until `smooth` is called.
template <Kernel K, Mean M, Likelihood L>
class SeriesGP : public RegressionModel<K, L> {
  static_assert(detail::traits_of<L>.suits_a_solver(),
                "gpstack: SeriesGP takes Gaussian, WarpedGaussian, StudentT, Bernoulli or Poisson; for this "
                "likelihood use DeepGP with {.depth = 1}, a sparse variational GP");

 public:
  explicit SeriesGP(const K& kernel, M mean = {}, L likelihood = {}, const SeriesOptions& options = {})
      : RegressionModel<K, L>(kernel, detail::head_of(std::move(mean), std::move(likelihood)), detail::series_solver(),
                              {.outputs = options.outputs}) {}
  explicit SeriesGP()
    requires detail::DefaultParts<K, M, L>
      : SeriesGP(K{}) {}

  /// Takes one pass over the rows, after which queries of the past are as cheap as they were before `add`.
  void smooth() {
    detail::Regression& held = detail::Access::held(*this);
    held = held.settled();
  }
};

}  // namespace gpstack
