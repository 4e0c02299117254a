// The Cholesky factor of a matrix that fits in cache, and solves with it. One thread, no allocation.
#pragma once

#include <cmath>
#include <limits>

#include "gpstack/linalg/elementwise.hpp"
#include "gpstack/linalg/product.hpp"

namespace gpstack::detail {

/// X ← X L⁻ᵀ: each row becomes L⁻¹ times itself. Substitution is backward stable; multiplying by an inverse is not.
/// `l` may be just the last rows of L, and the columns of X before those are then taken as solved. With
/// `from_zero`, the others are taken as zero, and are not read.
template <Precision T>
void solve_rows(View<T> x, ConstView<T> l, Shape shape = Shape::full, bool from_zero = false) {
  assert(x.cols == l.cols && shape != Shape::lower);
  if (x.rows == 0 || l.rows == 0) return;
  run_product<T>({x.col_range(x.cols - l.rows, l.rows),
                  x,
                  l.data,
                  l.stride,
                  1,
                  {.scale = -1, .accumulate = !from_zero, .left = shape, .result = shape},
                  true});
}

/// Replaces the lower half of A by L, with A = L Lᵀ, and the rest by zeros. False if pivot i is not above floors[i], or
/// is not finite.
template <Precision T>
[[nodiscard]] bool cholesky(View<T> a, const T* floors) {
  constexpr Index step = 12;
  const Index n = a.rows;
  for (Index j = 0; j < n; j += step) {
    const Index width = std::min(step, n - j);
    const View<T> corner = a.block(j, j, width, width);
    multiply<T>(corner, a.block(j, 0, width, j), a.block(j, 0, width, j),
                {.scale = -1, .accumulate = true, .transposed = true, .result = Shape::lower});
    // The corner is first made L D Lᵀ with D left in its columns, so that no pivot waits for a square root.
    for (Index k = 0; k < width; ++k) {
      if (!(corner(k, k) > floors[j + k]) || std::isinf(corner(k, k))) return false;
      for (Index c = k + 1; c < width; ++c) {
        const T multiplier = corner(c, k) / corner(k, k);
        for (Index i = c; i < width; ++i) corner(i, c) -= corner(i, k) * multiplier;
      }
    }
    for (Index k = 0; k < width; ++k) {
      const T inverse = 1 / (corner(k, k) = std::sqrt(corner(k, k)));
      for (Index i = k + 1; i < width; ++i) corner(i, k) *= inverse;
    }
    solve_rows<T>(a.block(j + width, 0, n - j - width, j + width), a.block(j, 0, width, j + width));
  }
  zero_above_diagonal(a);
  return true;
}

/// A pivot below this share of its diagonal entry is rounding error, and so is all that follows from it.
template <Precision T>
T pivot_tolerance(Index size) {
  return 4 * std::sqrt(static_cast<T>(size)) * std::numeric_limits<T>::epsilon();
}

/// x ← L⁻¹ x. Each entry waits for the one before it, so groups of them are solved in registers.
template <Precision T>
void solve_vector(T* x, ConstView<T> l) {
  constexpr Index step = 8;
  Index j = 0;
  for (; j + step <= l.rows; j += step) {
    T group[step];
    unrolled<step>([&](Index k) GPSTACK_INLINE {
      T value = x[j + k];
      for (Index i = 0; i < k; ++i) value -= l(j + k, j + i) * group[i];
      x[j + k] = group[k] = value * (1 / l(j + k, j + k));
    });
    add_product<T>(x + j + step, l.block(j + step, j, l.rows - j - step, step), x + j, 1, -1);
  }
  for (; j < l.rows; ++j) {
    x[j] /= l(j, j);
    for (Index i = j + 1; i < l.rows; ++i) x[i] -= l(i, j) * x[j];
  }
}

/// x ← L⁻ᵀ x
template <Precision T>
void solve_vector_transposed(T* x, ConstView<T> l) {
  constexpr Index step = 8;
  for (Index j = (l.rows - 1) / step * step; j >= 0; j -= step) {
    const Index end = std::min(j + step, l.rows);
    add_transposed_product<T>(x + j, l.block(end, j, l.rows - end, end - j), x + end, -1);
    for (Index k = end - 1; k >= j; --k) {
      const T value = x[k] *= 1 / l(k, k);
      for (Index i = j; i < k; ++i) x[i] -= l(k, i) * value;
    }
  }
}

}  // namespace gpstack::detail
