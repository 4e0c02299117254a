// A Cholesky factor with a row more or a row less, in O(n²). The original is left as it is.
#pragma once

#include <cmath>
#include <optional>
#include <vector>

#include "gpstack/linalg/factor.hpp"

namespace gpstack::detail {

/// The factor of [A Cᵀ; C D], given the new rows [C D]. Empty if a new pivot is lost in rounding.
template <Precision T>
std::optional<Factor<T>> with_rows(const Factor<T>& old, View<T> added) {
  const Index n = old.size();
  const View<T> cross = added.col_range(0, n);
  const View<T> corner = added.col_range(n, added.rows);
  std::vector<T> floors(to_size(added.rows));
  for (Index i = 0; i < added.rows; ++i) floors[to_size(i)] = pivot_tolerance<T>(added.cols) * corner(i, i);
  old.solve_rows(cross);
  multiply<T>(corner, cross, cross, {.scale = -1, .accumulate = true, .transposed = true});
  if (!cholesky(corner, floors.data())) return std::nullopt;

  Factor<T> factor(added.cols);
  for (Index p = 0; p < factor.count(); ++p) {
    const View<T> panel = factor.panel(p);
    panel.col_range(factor.rows(p).first, panel.rows).fill(0);
    if (p < old.count()) panel.block(0, 0, old.rows(p).count, old.rows(p).end()).assign(old.panel(p));
  }
  for (Index i = 0; i < added.rows; ++i) {
    for (Index j = 0; j <= n + i; ++j) factor(n + i, j) = added(i, j);
  }
  return factor;
}

/// The factor of A without row and column `removed`. The column that goes is folded into those after it by Givens
/// rotations, which only ever lengthen a pivot and so cannot fail.
template <Precision T>
Factor<T> without_row(const Factor<T>& old, Index removed) {
  Factor<T> factor(old.size() - 1);
  std::vector<T> cosines(to_size(factor.size()));
  std::vector<T> sines(to_size(factor.size()));
  for (Index p = 0; p < factor.count(); ++p) {
    const Range rows = factor.rows(p);
    const View<T> panel = factor.panel(p);
    // Rows from `kept` on move up by one, and the last of them comes from the next panel.
    const Index kept = std::clamp(removed - rows.first, Index{0}, rows.count);
    const View<const T> from = old.panel(p);
    const auto copy_column = [&](Index j, T* to) {
      if (j >= from.cols) {
        std::fill_n(to, rows.count, T{0});
      } else {
        std::copy_n(from.col(j), kept, to);
        if (kept < rows.count) std::copy_n(from.col(j) + kept + 1, rows.count - kept - 1, to + kept);
      }
      if (kept < rows.count) to[rows.count - 1] = old(rows.end(), j);
    };
    for (Index j = 0; j < panel.cols; ++j) copy_column(j < removed ? j : j + 1, panel.col(j));
    if (kept == rows.count) continue;

    T spare[tile_size<T>];
    copy_column(removed, spare);
    const auto rotate = [&](Index first_row, Index first, Index end) {
      vectorised<T>(rows.count - first_row, [=, &spare, &cosines, &sines](auto strip) GPSTACK_INLINE {
        auto x = strip.load(spare + first_row);
        for (Index j = first; j < end; ++j) {
          const auto column = strip.load(panel.col(j) + first_row);
          strip.store(panel.col(j) + first_row, fma(column, cosines[to_size(j)], x * sines[to_size(j)]));
          x = fma(column, -sines[to_size(j)], x * cosines[to_size(j)]);
        }
        strip.store(spare + first_row, x);
      });
    };
    rotate(0, removed, rows.first);
    for (Index i = kept; i < rows.count; ++i) {
      const Index j = rows.first + i;
      const T length = std::hypot(panel(i, j), spare[i]);
      cosines[to_size(j)] = panel(i, j) / length;
      sines[to_size(j)] = spare[i] / length;
      rotate(i, j, j + 1);
    }
  }
  return factor;
}

}  // namespace gpstack::detail
