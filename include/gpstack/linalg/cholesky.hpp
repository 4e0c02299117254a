// The Cholesky factor of a matrix that fits in cache, and solves with it. One thread, no allocation.
#pragma once

#include <cmath>
#include <limits>

#include "gpstack/linalg/elementwise.hpp"
#include "gpstack/linalg/product.hpp"

namespace gpstack::detail {

/// X ← X L⁻ᵀ by substitution, for L of at most `product_width` rows.
template <Precision T>
void substitute_rows(View<T> x, ConstView<T> l) {
  T inverses[product_width]{};
  for (Index j = 0; j < l.rows; ++j) inverses[j] = 1 / l(j, j);
  vectorised<T>(x.rows, [x, l, &inverses](auto strip) GPSTACK_INLINE {
    for (Index j = 0; j < x.cols; ++j) {
      auto column = strip.load(x.col(j));
      for (Index k = 0; k < j; ++k) column = fma(strip.load(x.col(k)), -l(j, k), column);
      strip.store(x.col(j), column * inverses[j]);
    }
  });
}

/// X ← X L⁻ᵀ: each row becomes L⁻¹ times itself. Substitution is backward stable; multiplying by an inverse is not.
template <Precision T>
void solve_rows(View<T> x, ConstView<T> l, Shape shape = Shape::full) {
  for (Index j = 0; j < l.rows; j += product_width) {
    const Index width = std::min(product_width, l.rows - j);
    const Index rows = shape == Shape::upper ? std::min(x.rows, j + width) : x.rows;
    multiply<T>(x.block(0, j, rows, width), x.block(0, 0, rows, j), l.block(j, 0, width, j),
                {.scale = -1, .accumulate = true, .transposed = true, .left = shape});
    substitute_rows<T>(x.block(0, j, rows, width), l.block(j, j, width, width));
  }
}

/// Replaces the lower half of A by L, with A = L Lᵀ, and the rest by zeros. False if pivot i is not above floors[i], or
/// is not finite.
template <Precision T>
[[nodiscard]] bool cholesky(View<T> a, const T* floors) {
  const Index n = a.rows;
  for (Index j = 0; j < n; j += product_width) {
    const Index width = std::min(product_width, n - j);
    multiply<T>(a.block(j, j, n - j, width), a.block(j, 0, n - j, j), a.block(j, 0, width, j),
                {.scale = -1, .accumulate = true, .transposed = true});
    const View<T> corner = a.block(j, j, width, width);
    for (Index k = 0; k < width; ++k) {
      if (!(corner(k, k) > floors[j + k]) || std::isinf(corner(k, k))) return false;
      corner(k, k) = std::sqrt(corner(k, k));
      for (Index i = k + 1; i < width; ++i) {
        corner(i, k) /= corner(k, k);
        for (Index c = k + 1; c <= i; ++c) corner(i, c) -= corner(i, k) * corner(c, k);
      }
    }
    substitute_rows<T>(a.block(j + width, j, n - j - width, width), corner);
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
