// Runs kernels the way a model does, and lists those that the generic suite covers.
#pragma once

#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

#include "gpstack/runtime.hpp"
#include "support/catch.hpp"

namespace gpstack::test {

inline Matrix normal_matrix(Index rows, Index cols, int seed = 0) {
  detail::Random random(detail::key_of(seed));
  Matrix values(rows, cols);
  for (Index i = 0; i < values.size(); ++i) values(i) = random.normal();
  return values;
}

/// Three real columns, and a fourth of indices 0 to 2.
inline Matrix kernel_inputs(Index rows, int seed = 0) {
  Matrix x = normal_matrix(rows, 4, seed);
  for (Index i = 0; i < rows; ++i) x(i, 3) = static_cast<double>(i % 3);
  return x;
}

inline AnyKernel started(AnyKernel kernel, const Matrix& x, const Vector& y = {}, double variance = 1) {
  kernel.initialize(
      {.inputs = x, .targets = y, .scales = Scales::of(x), .variance = variance, .variance_unit = variance});
  const detail::ParameterList parameters(kernel);
  parameters.check();
  parameters.assign_slots();
  return kernel;
}

inline Parameter& parameter_of(AnyKernel& kernel, const std::string& name) {
  return *detail::ParameterList(kernel).at(name).parameter;
}

template <Precision T>
View<T> features_of(const AnyKernel& kernel, const Matrix& x, Scratch& scratch) {
  const View<T> f = scratch.matrix<T>(x.rows(), kernel.feature_count());
  kernel.features(view(x), f, scratch);
  return f;
}

template <Precision T = double>
Matrix tile_of(const AnyKernel& kernel, const Matrix& a, const Matrix& b) {
  Scratch scratch;
  const View<T> k = scratch.matrix<T>(a.rows(), b.rows());
  k.fill(static_cast<T>(NAN));
  kernel.tile({features_of<T>(kernel, a, scratch), features_of<T>(kernel, b, scratch)}, k, scratch);
  Matrix result(a.rows(), b.rows());
  view(result).assign(k);
  return result;
}

/// k(X): the tile, with the diagonal written over it.
template <Precision T = double>
Matrix covariance_of(const AnyKernel& kernel, const Matrix& x) {
  Scratch scratch;
  const View<T> k = scratch.matrix<T>(x.rows(), 1);
  k.fill(static_cast<T>(NAN));
  kernel.diagonal(features_of<T>(kernel, x, scratch), k, scratch);
  Matrix result = tile_of<T>(kernel, x, x);
  for (Index i = 0; i < x.rows(); ++i) result(i, i) = double{k(i, 0)};
  return result;
}

/// The derivatives of a random weighting of tile and diagonal: by the parameters, and then by the inputs.
template <Precision T = double>
Matrix derivatives_of(AnyKernel kernel, const Matrix& x) {
  const Index slots = detail::ParameterList(kernel).assign_slots();
  Matrix all = Matrix::Zero(slots + x.size(), 1);
  Scratch scratch;
  const View<const T> f = features_of<T>(kernel, x, scratch);
  const View<T> df = scratch.zeros<T>(f.rows, f.cols);
  const View<T> dk = scratch.matrix<T>(f.rows, f.rows);
  const Matrix weights = normal_matrix(f.rows, f.rows, 9);
  dk.assign(view(weights));
  kernel.tile_backward(Pair<T>{f, f}, dk, {df, df}, {all.data()}, scratch);
  kernel.diagonal_backward(f, dk.col_range(0, 1), df, {all.data()}, scratch);
  kernel.features_backward(view(x), f, df, {all.data() + slots, x.rows(), x.cols(), x.rows()}, {all.data()}, scratch);
  return all;
}

/// In the Frobenius norm. NaN anywhere gives NaN, which passes no comparison.
inline double frobenius_gap(const Matrix& actual, const Matrix& expected) {
  REQUIRE(actual.size() == expected.size());
  return (actual - expected).norm() / (expected.norm() + 1e-300);
}

/// Whether k + slack · max diagonal · I has a Cholesky factor.
inline bool is_semidefinite(Matrix k, double slack) {
  const double jitter = slack * k.diagonal().maxCoeff();
  for (Index j = 0; j < k.rows(); ++j) {
    const double pivot = k(j, j) + jitter;
    if (!(pivot > 0)) return false;
    for (Index c = j + 1; c < k.rows(); ++c) {
      for (Index r = c; r < k.rows(); ++r) k(r, c) -= k(r, j) * k(c, j) / pivot;
    }
  }
  return true;
}

struct CauchyProfile {
  template <class T>
  T operator()(const T& r2) const {
    return 1.0 / (1.0 + r2);
  }
};

/// p(0) exp(−½ p(1) |a − b|)
inline AnyKernel written_kernel() {
  return FunctionKernel{[half = 0.5](const auto& a, const auto& b, const auto& p) {
                          using std::exp;
                          return p(0) * exp(-half * p(1) * (a - b).norm());
                        },
                        {positive(1.5), positive(0.8)}};
}

/// Kernels that start from the data, and are the same after each real column is rescaled and shifted.
inline std::vector<std::string> shiftable_expressions() {
  return {"rbf",
          "matern12",
          "matern32",
          "matern52",
          "matern72",
          "oscillator",
          "rational_quadratic",
          "periodic",
          "constant",
          "white",
          "spectral_mixture",
          "spectral_mixture(components=1)",
          "arc_cosine(order=0)",
          "arc_cosine(order=1)",
          "arc_cosine(order=2)",
          "on([3], coregion(rank=2))",
          "rbf + rbf + white",
          "on([2, 0], periodic * matern32) * on([3], coregion)",
          "(rbf + constant) * (matern52 + white) + rbf",
          "sheared(matern32 + rbf)",
          "warp(network(widths=[9, 9, 2]), rbf)",
          "warp(network(widths=[4, 7], bound=2), matern32 + linear)",
          "warp(network(widths=[3]), on([0, 1], warp(network(widths=[5, 1]), rbf)))"};
}

/// Those that may only be rescaled.
inline std::vector<std::string> uncentred_expressions() {
  return {"linear", "polynomial(degree=1)", "polynomial(degree=3)", "linear * rbf + polynomial", "sheared(linear)"};
}

inline std::vector<AnyKernel> built_in_kernels() {
  const std::vector<std::string> given{"rbf(lengthscale=2)",
                                       "linear(variance=0.4)",
                                       "polynomial(offset=0.3, lengthscale=2)",
                                       "rational_quadratic(alpha=3000)",
                                       "periodic(period=2.2, lengthscale=1.5)",
                                       "oscillator(period=2.2, quality=0.5)",
                                       "oscillator(period=2.2, quality=0.2)",
                                       "spectral_mixture(frequency=0.1, lengthscale=2, variance=0.5)",
                                       "on([3], coregion(size=4, variance=0.3))"};
  std::vector<AnyKernel> kernels;
  for (const auto& list : {shiftable_expressions(), uncentred_expressions(), given}) {
    for (const std::string& expression : list) kernels.push_back(parse_kernel(expression));
  }
  // A new kernel joins by itself, if it is not written out above.
  const auto add = [&](const AnyKernel& kernel) {
    const auto has_it = [&](const AnyKernel& other) {
      return other.describe().find(kernel.describe().substr(0, kernel.describe().find('('))) != std::string::npos;
    };
    if (std::ranges::none_of(kernels, has_it)) kernels.push_back(kernel);
  };
#define GPSTACK_ADD(K) add(K());
  GPSTACK_FOR_EACH_KERNEL(GPSTACK_ADD)
#undef GPSTACK_ADD
  return kernels;
}

inline std::vector<AnyKernel> every_kernel() {
  std::vector<AnyKernel> kernels = built_in_kernels();
  kernels.push_back(written_kernel());
  kernels.emplace_back(Stationary<CauchyProfile>{});
  kernels.emplace_back(on({1}, written_kernel()) * RBF{} + Stationary<CauchyProfile>{});
  return kernels;
}

}  // namespace gpstack::test
