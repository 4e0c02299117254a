// The KL divergence of a layer's q from its whitened prior, N(0, I).
#pragma once

#include <cmath>

#include "gpstack/inference/variational/layer.hpp"
#include "gpstack/simd/pack.hpp"

namespace gpstack::detail {

/// KL(q ‖ N(0, I)) = ½ (|m|² + |R|² − M) − Σ log |Rᵢᵢ|, for one output. Its gradient by R, which is R − diag(1 / Rᵢᵢ),
/// is subtracted from `droot` unless that is empty.
inline double kl_of_output(const LayerParts& layer, Index output, View<double> droot) {
  const Index m = layer.size();
  const View<const double> root = layer.root(output);
  double squares = 0;
  vectorised<double>(m, [root, droot, &squares]<class S>(S strip) GPSTACK_INLINE {
    ValueOf<S> total = 0.0;
    for (Index j = 0; j < std::min(root.cols, strip.first + S::rows); ++j) {
      const auto column = strip.load(root.col(j));
      total = fma(column, column, total);
      if (droot) strip.store(droot.col(j), strip.load(droot.col(j)) - column);
    }
    squares += sum(total);
  });
  double logs = 0;
  for (Index i = 0; i < m; ++i) {
    squares += layer.q_mean.value()(i, output) * layer.q_mean.value()(i, output);
    logs += std::log(std::abs(root(i, i)));
    if (droot) droot(i, i) += 1 / root(i, i);
  }
  return 0.5 * (squares - static_cast<double>(m)) - logs;
}

/// The same for all outputs of a mean field, of whose `droot` only the diagonals are touched.
inline double kl_of_mean_field(const LayerParts& layer, View<double> droot) {
  const Index m = layer.size();
  double sum = 0;
  for (Index j = 0; j < m * layer.width(); ++j) {
    const double mean = layer.q_mean.value()(j);
    const double deviation = layer.q_root.value()(j % m, j);
    sum += 0.5 * (mean * mean + deviation * deviation - 1) - std::log(std::abs(deviation));
    if (droot) droot(j % m, j) += 1 / deviation - deviation;
  }
  return sum;
}

}  // namespace gpstack::detail
