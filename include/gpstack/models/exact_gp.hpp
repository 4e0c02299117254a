// The exact Gaussian process.
#pragma once

#include <utility>

#include "gpstack/inference/exact/solver.hpp"
#include "gpstack/models/regression_model.hpp"

#ifndef GPSTACK_COMPILED
#include "gpstack/inference/exact/cholesky.hpp"
#endif

namespace gpstack {

/// f ~ GP(mean, kernel) and y ~ likelihood(f), solved by Cholesky: O(n³) time and O(n²) memory, so for up to some
/// thousands of rows. Classes, counts and heavy tails are approximated. T is the precision of the inner
/// arithmetic; data and results are double. Under Gaussian noise, `add` and `remove` take O(n²) a row.
template <Kernel K, Mean M, Likelihood L, Precision T = double>
class ExactGP : public RegressionModel<K, L> {
  static_assert(detail::traits_of<L>.suits_a_solver(),
                "gpstack: ExactGP takes Gaussian, WarpedGaussian, StudentT, Bernoulli or Poisson; for this "
                "likelihood use DeepGP with {.depth = 1}, a sparse variational GP");

 public:
  explicit ExactGP(const K& kernel, M mean = {}, L likelihood = {}, const ExactOptions& options = {})
      : RegressionModel<K, L>(kernel, detail::head_of(std::move(mean), std::move(likelihood)),
                              detail::cholesky_solver<T>(), options) {}
  explicit ExactGP()
    requires detail::DefaultParts<K, M, L>
      : ExactGP(K{}) {}
};

}  // namespace gpstack
