// An estimate of how much a Cholesky solve magnifies rounding.
#pragma once

#include <algorithm>
#include <cmath>

#include "gpstack/inference/common/draws.hpp"

namespace gpstack::detail {

/// Estimates λmax / λmin of K + noise with its diagonal scaled to 1, which is what governs the accuracy of a Cholesky
/// solve. Two rounds of power iteration on the matrix and on its inverse give the order of magnitude in O(n²).
template <Precision T>
double estimate_condition_number(const Factor<T>& factor) {
  const Index n = factor.size();
  if (n == 0) return 1;
  Scratch scratch;
  const View<T> root = scratch.zeros<T>(n, 2);  // of the diagonal, and its inverse
  for (Index p = 0; p < factor.count(); ++p) {
    add_row_dots<T>(root.data + factor.rows(p).first, factor.panel(p), factor.panel(p));
  }
  for (Index i = 0; i < n; ++i) root(i, 1) = 1 / (root(i, 0) = std::sqrt(root(i, 0)));

  // Estimates the largest eigenvalue of D B D by power iteration from x, where D is diagonal and `apply` is x ← B x.
  const auto growth = [&](View<T> x, const T* diagonal, FunctionRef<void()> apply) {
    const auto normalise = [x] {
      double squares = 0;
      for (Index i = 0; i < x.rows; ++i) squares += double{x(i, 0)} * double{x(i, 0)};
      for (Index i = 0; i < x.rows; ++i) x(i, 0) /= static_cast<T>(std::sqrt(squares));
      return std::sqrt(squares);
    };
    double length = normalise();
    for (int round = 0; round < 2; ++round) {
      scale_rows<T>(x, x, diagonal);
      apply();
      scale_rows<T>(x, x, diagonal);
      length = normalise();
    }
    return length;
  };
  const View<T> x = scratch.matrix<T>(n, 1);
  fill_normal(x, 0);
  const double of_inverse = growth(x, root.col(0), [&] { factor.solve_columns(x); });
  x.fill(1);
  const double of_matrix = growth(x, root.col(1), [&] {
    const View<T> inner = scratch.zeros<T>(n, 1);
    for (Index p = 0; p < factor.count(); ++p) {
      add_transposed_product<T>(inner.data, factor.panel(p), x.data + factor.rows(p).first, 1);
    }
    x.fill(0);
    for (Index p = 0; p < factor.count(); ++p) {
      add_product<T>(x.data + factor.rows(p).first, factor.panel(p), inner.data, 1, 1);
    }
  });
  return std::max(1.0, of_matrix * of_inverse);
}

}  // namespace gpstack::detail
