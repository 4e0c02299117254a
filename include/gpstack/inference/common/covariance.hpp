// A kernel over many rows: their features, and the Cholesky factor of their covariance.
//
// A kernel works in two stages. It maps each row to features, such as x / lengthscale, and then computes tiles of k
// from pairs of those. Here `f`, `a` and `b` are features, never function values.
#pragma once

#include <cmath>

#include "gpstack/inference/common/spec.hpp"
#include "gpstack/kernels/any_kernel.hpp"
#include "gpstack/linalg/factor.hpp"

namespace gpstack::detail {

template <Precision T>
View<T> features_of(const AnyKernel& kernel, View<const double> x, Scratch& scratch) {
  const View<T> features = scratch.matrix<T>(x.rows, kernel.feature_count());
  kernel.features(x, features, scratch);
  return features;
}

template <Precision T>
View<T> diagonal_of(const AnyKernel& kernel, ConstView<T> features, Scratch& scratch) {
  const View<T> diagonal = scratch.matrix<T>(features.rows, 1);
  kernel.diagonal<T>(features, diagonal, scratch);
  return diagonal;
}

/// k(A, B) for any number of rows, a tile at a time.
template <Precision T>
void fill_cross(const AnyKernel& kernel, ConstView<T> a, ConstView<T> b, View<T> k, Scratch& scratch) {
  const Index height = std::max(tile_size<T>, tile_size<T> * tile_size<T> / std::max<Index>(b.rows, 1) / 64 * 64);
  for (Index i = 0; i < a.rows; i += height) {
    for (Index j = 0; j < b.rows; j += tile_size<T>) {
      const Index rows = std::min(height, a.rows - i);
      const Index cols = std::min(tile_size<T>, b.rows - j);
      kernel.tile<T>({a.row_range(i, rows), b.row_range(j, cols)}, k.block(i, j, rows, cols), scratch);
    }
  }
}

template <Precision T>
inline constexpr Index usual_band = 128 / Index{sizeof(T)};

/// Calls `piece(first, rows, columns)` with bands of columns that cover the lower half of a square. Each begins on the
/// diagonal, at row and column `first`.
template <class Piece>
void for_lower_half(Index size, Index band, const Piece& piece) {
  for (Index j = 0; j < size; j += band) piece(j, size - j, std::min(band, size - j));
}

/// The lower half of k(X). Its diagonal comes from the kernel's `diagonal`, so it includes any white-noise term.
template <Precision T>
void fill_lower(const AnyKernel& kernel, ConstView<T> f, View<T> k, Scratch& scratch, Index band = usual_band<T>,
                KeptTile<T> kept = {}) {
  const Scratch::Frame frame(scratch);
  for_lower_half(f.rows, band, [&](Index j, Index rows, Index cols) {
    kernel.tile<T>({f.row_range(j, rows), f.row_range(j, cols)}, k.block(j, j, rows, cols), scratch,
                   kept.block(j, j, rows, cols));
  });
  const View<T> diagonal = diagonal_of<T>(kernel, f, scratch);
  for (Index i = 0; i < f.rows; ++i) k(i, i) = diagonal(i, 0);
}

/// The backward pass of `fill_lower`: it adds to df and the gradient, and overwrites dk, the lower half's adjoint.
template <Precision T>
void fill_lower_backward(const AnyKernel& kernel, View<const T> f, View<T> dk, View<T> df, Gradient gradient,
                         Scratch& scratch, Index band = usual_band<T>, KeptTile<T> kept = {}) {
  const Scratch::Frame frame(scratch);
  const View<T> diagonal = scratch.matrix<T>(f.rows, 1);
  for (Index i = 0; i < f.rows; ++i) diagonal(i, 0) = std::exchange(dk(i, i), T{0});
  kernel.diagonal_backward<T>(f, diagonal, df, gradient, scratch);
  for_lower_half(f.rows, band, [&](Index j, Index rows, Index cols) {
    zero_above_diagonal(dk.block(j, j, cols, cols));
    kernel.tile_backward<T>({f.row_range(j, rows), f.row_range(j, cols)}, dk.block(j, j, rows, cols),
                            {df.row_range(j, rows), df.row_range(j, cols)}, gradient, scratch,
                            kept.block(j, j, rows, cols));
  });
}

/// A tile of k(X) − V Vᵀ, or its lower half if it is on the diagonal. V may have no columns. `kept` is for all of k(X).
template <Precision T>
void fill_tile(const AnyKernel& kernel, ConstView<T> f, ConstView<T> v, Range rows, Range columns, View<T> tile,
               Scratch& scratch, KeptTile<T> kept = {}) {
  const auto of = [](View<const T> m, Range some) { return m.row_range(some.first, some.count); };
  const KeptTile<T> own = kept.block(rows.first, columns.first, rows.count, columns.count);
  if (rows.first == columns.first) {
    zero_above_diagonal(tile);
    fill_lower<T>(kernel, of(f, rows), tile, scratch, usual_band<T>, own);
  } else {
    kernel.tile<T>({of(f, rows), of(f, columns)}, tile, scratch, own);
  }
  if (v.cols > 0) multiply<T>(tile, of(v, rows), of(v, columns), {.scale = -1, .accumulate = true, .transposed = true});
}

/// The mean of k(x, x), which jitter is a share of. 1 where the kernel is zero at every row.
template <Precision T>
double jitter_unit(const AnyKernel& kernel, ConstView<T> features, Scratch& scratch) {
  const Scratch::Frame frame(scratch);
  const View<T> diagonal = diagonal_of<T>(kernel, features, scratch);
  double sum = 0;
  for (Index i = 0; i < features.rows; ++i) sum += double{diagonal(i, 0)};
  return sum == 0 ? 1 : sum / static_cast<double>(features.rows);
}

/// Returns the least jitter, as a share of `unit`, with which `factorises` succeeds. It tries `first`, and then powers
/// of ten up to 0.01, beginning far enough above rounding that solves keep some digits.
template <Precision T>
double least_jitter(const AnyKernel& kernel, double unit, double first, FunctionRef<bool(double)> factorises) {
  constexpr double least = std::is_same_v<T, double> ? 1e-10 : 1e-5;
  double jitter = first;
  while (jitter < 0.05 && std::isfinite(unit)) {
    if (factorises(jitter)) return jitter;
    jitter = std::max(10 * jitter, least);
  }
  fail<NumericalError>("the kernel ", kernel.describe(),
                       " gives a matrix that is not finite or not positive definite, even with jitter; check its "
                       "formula and parameters",
                       std::is_same_v<T, float> ? ", or use double" : "");
}

/// Factorises k(X) − V Vᵀ + diag(noise) + jitter · unit · I, and returns the jitter.
template <Precision T>
double factorise_covariance(const AnyKernel& kernel, ConstView<T> f, ConstView<T> v, const Vector& noise, double unit,
                            Factor<T>& factor, Workers& workers, KeptTile<T> kept = {}) {
  if (factor.size() != f.rows) factor = Factor<T>(f.rows);
  return least_jitter<T>(kernel, unit, 0, [&](double jitter) {
    const auto fill = [&](Range rows, Range columns, View<T> tile, Scratch& scratch) {
      fill_tile<T>(kernel, f, v, rows, columns, tile, scratch, kept);
      for (Index i = 0; rows.first == columns.first && i < rows.count; ++i)
        tile(i, i) += static_cast<T>(noise(rows.first + i) + jitter * unit);
    };
    return factor.factorise(fill, entry_operations(kernel) + 2 * static_cast<double>(v.cols), workers);
  });
}

}  // namespace gpstack::detail
