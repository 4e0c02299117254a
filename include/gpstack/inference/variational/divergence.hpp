// The KL divergence of a layer's q from its whitened prior, N(0, I).
#pragma once

#include <cmath>

#include "gpstack/core/special.hpp"
#include "gpstack/inference/variational/layer.hpp"
#include "gpstack/simd/pack.hpp"

namespace gpstack::detail {

/// KL(q ‖ N(0, I)) = ½ (|m|² + |R|² − M) − Σ log |Rᵢᵢ|, for one output.
inline double kl_of_output(const LayerParts& layer, Index output) {
  const Index m = layer.size();
  const View<const double> root = layer.root(output);
  const View<const double> mean = view(layer.q_mean.value()).col_range(output, 1);
  double squares = dot(mean, mean);
  vectorised<double>(m, [root, &squares]<class S>(S strip) GPSTACK_INLINE {
    ValueOf<S> total = 0.0;
    for (Index j = 0; j < std::min(root.cols, strip.first + S::rows); ++j) {
      const auto column = strip.load(root.col(j));
      total = fma(column, column, total);
    }
    squares += sum(total);
  });
  LogOfProduct determinant;
  for (Index i = 0; i < m; ++i) determinant.multiply(std::abs(root(i, i)));
  return 0.5 * (squares - static_cast<double>(m)) - determinant.value();
}

/// The same for all outputs of a mean field. Its gradient, Rᵢᵢ − 1 / Rᵢᵢ, is subtracted from the diagonals of `droot`.
inline double kl_of_mean_field(const LayerParts& layer, View<double> droot) {
  const Index m = layer.size();
  double squares = 0;
  LogOfProduct determinant;
  for (Index w = 0; w < layer.width(); ++w) {
    for (Index i = 0; i < m; ++i) {
      const double mean = layer.q_mean.value()(i, w);
      const double deviation = layer.q_root.value()(i, w * m + i);
      squares += mean * mean + deviation * deviation - 1;
      determinant.multiply(std::abs(deviation));
      droot(i, w * m + i) += 1 / deviation - deviation;
    }
  }
  return 0.5 * squares - determinant.value();
}

}  // namespace gpstack::detail
