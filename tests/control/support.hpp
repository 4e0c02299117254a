// Kernels and differences that this folder's tests share.
#pragma once

#include <functional>
#include <vector>

#include "gpstack/gpstack.hpp"
#include "support/numeric.hpp"

namespace gpstack::test::control {
using namespace numeric;

/// Every kind of factor and of composition that has a stationary normal form, on two inputs, with all values given.
inline std::vector<AnyKernel> stationary_kernels() {
  const RBF rbf{{0.8, 1.7}, 1.3};
  const Matern52 matern{{1.1, 0.6}, 0.7};
  return {rbf,
          matern,
          Matern32{0.9, 1.1},
          Matern72{{0.9, 1.4}, 1.1},
          RationalQuadratic{{0.7, 1.2}, 0.9, 1.5},
          Periodic{{2.3, 3.1}, {1.2, 0.8}, 0.8},
          Oscillator{{2.5, 4.0}, {3.0, 0.3}, 1.2},
          on({0}, Oscillator{3.0, 0.5, 1.0}) * on({1}, RBF{1.0, 1.0}),
          SpectralMixture{2, table({{0.1, 0.3}, {0.25, -0.05}}), table({{1.0, 2.0}, {1.5, 0.9}}), {0.6, 0.5}},
          Sheared{matern, 0.6},
          (rbf + Constant{0.4}) * on({1}, Periodic{2.0, 1.5, 1.0}) + on({0}, Matern52{2.0, 0.5})};
}

/// Row r holds the central differences of entry r of f, at the one row x.
inline Matrix differences(const std::function<Matrix(const Matrix&)>& f, const Matrix& x, const Matrix& steps) {
  Matrix slopes(f(x).size(), x.cols());
  for (Index d = 0; d < x.cols(); ++d) {
    Matrix above = x;
    Matrix below = x;
    above(d) += steps(d);
    below(d) -= steps(d);
    const Matrix high = f(above);
    const Matrix low = f(below);
    for (Index r = 0; r < high.size(); ++r) slopes(r, d) = (high(r) - low(r)) / (above(d) - below(d));
  }
  return slopes;
}
inline Matrix differences(const std::function<Matrix(const Matrix&)>& f, const Matrix& x, double step = 1e-5) {
  return differences(f, x, affine(x, 0, step));
}

inline Matrix above(const Matrix& top, const Matrix& bottom) { return detail::stacked(top, bottom); }

/// The covariance of the columns.
inline Matrix covariance_of(Matrix draws) {
  for (Index j = 0; j < draws.cols(); ++j) draws.col(j).array() -= draws.col(j).mean();
  return affine(product(transposed(draws), draws), 1 / static_cast<double>(draws.rows()));
}

}  // namespace gpstack::test::control
