// The slopes of an exact GP's prediction at one point.
#pragma once

#include <algorithm>

#include "gpstack/inference/common/covariance.hpp"
#include "gpstack/inference/common/posterior.hpp"

namespace gpstack::detail {

/// Does what `Posterior::differentiate` does, from the features of the known rows, their weights α, and a factor that
/// multiplies a column by L⁻¹ or L⁻ᵀ. The adjoint of k(X, x) is α dmean − 2 C⁻¹ k(X, x) dvariance.
template <Precision T, class Lower>
void differentiate_prediction(const AnyKernel& kernel, ConstView<T> known, ConstView<T> weights, const Lower& factor,
                              View<const double> x, Index gradient_size, Scratch& scratch, UseMarginals use) {
  const Scratch::Frame frame(scratch);
  const View<T> f = features_of<T>(kernel, x, scratch);
  const View<T> k = scratch.matrix<T>(known.rows, 1);
  const View<T> mean = scratch.zeros<T>(1, weights.cols);
  const View<T> variance = diagonal_of<T>(kernel, f, scratch);
  fill_cross<T>(kernel, known, f, k, scratch);
  add_transposed_product<T>(mean.data, weights, k.data, 1);
  factor.solve(k.data);
  add_transposed_product<T>(variance.data, k, k.data, -1);
  factor.solve_transposed(k.data);

  const MarginalViews result = MarginalViews::zeros(1, weights.cols, scratch);
  result.mean.assign(mean);
  result.variance.fill(std::max(double{variance(0, 0)}, 0.0));
  use(result, [&](MarginalViews adjoint, View<double> dx) {
    const Scratch::Frame inner(scratch);
    const Gradient unused{scratch.array<double>(gradient_size).data()};
    const View<T> dk = scratch.zeros<T>(known.rows, 1);
    const View<T> dvariance = scratch.zeros<T>(1, 1);
    for (Index l = 0; l < weights.cols; ++l) {
      add_scaled<T>(dk, weights.col_range(l, 1), static_cast<T>(adjoint.mean(0, l)));
      dvariance(0, 0) += static_cast<T>(adjoint.variance(0, l));
    }
    add_scaled<T>(dk, k, -2 * dvariance(0, 0));
    const View<T> df = scratch.zeros<T>(1, f.cols);
    const View<T> dknown = scratch.zeros<T>(tile_size<T>, f.cols);
    for (Index p = 0; p < divide_up(known.rows, tile_size<T>); ++p) {
      const auto [first, count] = Range::piece(p, tile_size<T>, known.rows);
      kernel.tile_backward<T>({known.row_range(first, count), f}, dk.row_range(first, count),
                              {dknown.row_range(0, count), df}, unused, scratch);
    }
    kernel.diagonal_backward<T>(f, dvariance, df, unused, scratch);
    kernel.features_backward<T>(x, f, df, dx, unused, scratch);
  });
}

}  // namespace gpstack::detail
