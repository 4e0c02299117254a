// Parts of a feature matrix, and the tiles of plain products between features.
#pragma once

#include "gpstack/kernels/kernel.hpp"
#include "gpstack/linalg/elementwise.hpp"
#include "gpstack/linalg/product.hpp"

namespace gpstack::detail {

/// Some of the columns of a `Pair` or a `PairAdjoint`.
template <class P>
P columns_of(P pair, Index first, Index count) {
  return {pair.a.col_range(first, count), pair.b.col_range(first, count)};
}

/// k = A Bᵀ
template <Precision T>
void dot_tile(Pair<T> pair, View<T> k) {
  multiply<T>(k, pair.a, pair.b, {.transposed = true});
}

/// dA += dk B, and dB += dkᵀ A.
template <Precision T>
void dot_tile_backward(Pair<T> pair, ConstView<T> dk, PairAdjoint<T> adjoint) {
  multiply<T>(adjoint.a, dk, pair.b, {.accumulate = true});
  vectorised<T>(dk.rows, [a = pair.a, dk, db = adjoint.b](auto strip) GPSTACK_INLINE {
    for (Index d = 0; d < a.cols; ++d) {
      const auto column = strip.load(a.col(d));
      for (Index j = 0; j < dk.cols; ++j) db(j, d) += sum(strip.load(dk.col(j)) * column);
    }
  });
}

/// kᵢ = |fᵢ|²
template <Precision T>
void dot_diagonal(View<const T> f, View<T> k) {
  k.fill(0);
  add_row_dots<T>(k.data, f, f);
}

template <Precision T>
void dot_diagonal_backward(View<const T> f, ConstView<T> dk, View<T> df) {
  for (Index d = 0; d < f.cols; ++d) {
    for (Index i = 0; i < f.rows; ++i) df(i, d) += 2 * dk(i, 0) * f(i, d);
  }
}

template <Precision T>
double sum_of_entries(View<const T> a) {
  double total = 0;
  vectorised<T>(a.rows, [a, &total]<class S>(S strip) GPSTACK_INLINE {
    ValueOf<S> sums = T{0};
    for (Index j = 0; j < a.cols; ++j) sums = sums + strip.load(a.col(j));
    total += double{sum(sums)};
  });
  return total;
}

}  // namespace gpstack::detail
