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

  /// The posterior of one latent's slopes, rows × inputs, in the units of the data.
  template <Dense X>
  Marginals predict_gradient_f(const X& x, Index latent = 0) const {
    return detail::predict_slopes(this->ready("predict_gradient_f"), detail::to_matrix(x), latent);
  }

  /// Drops the rows that the others explain best, until at most `budget` are left, and keeps the parameters. Returns
  /// the numbers that those rows had, in order.
  std::vector<Index> thin(Index budget) {
    return detail::Access::held(static_cast<RegressionModel<K, L>&>(*this)).thin(budget);
  }
};

}  // namespace gpstack
