// Each row's nearest neighbour.
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

#include "gpstack/core/order.hpp"
#include "gpstack/core/random.hpp"
#include "gpstack/linalg/distances.hpp"

namespace gpstack::detail {

struct NeighbourPair {
  double distance{};
  Index first{};
  Index second{};

  auto operator<=>(const NeighbourPair&) const = default;
};

/// Pairs up to `most` of the rows with the nearest row that differs from them. The pairs come closest first, and each
/// comes once. The search is exhaustive, so it costs `most` passes over x.
inline std::vector<NeighbourPair> nearest_pairs(const Matrix& x, Index most) {
  constexpr Index block = 12;
  const Index queries = std::min(x.rows(), most);
  std::vector<NeighbourPair> pairs;
  Matrix points(block, x.cols());
  Matrix squares(x.rows(), block);
  for (Index first = 0; first < queries; first += block) {
    const Index count = std::min(block, queries - first);
    const auto row_of = [&](Index j) { return permuted(first + j, x.rows(), 0); };
    for (Index j = 0; j < count; ++j) view(points).row_range(j, 1).assign(view(x).row_range(row_of(j), 1));
    squared_distances<double>(view(x), view(points).row_range(0, count), view(squares).col_range(0, count));
    for (Index j = 0; j < count; ++j) {
      double least = std::numeric_limits<double>::infinity();
      Index nearest = -1;
      for (Index i = 0; i < x.rows(); ++i) {
        // Distances that differ by rounding are a tie, which the earlier row wins: the units must not decide.
        if (squares(i, j) >= least * (1 - 1e-9) || squares(i, j) == 0) continue;
        least = squares(i, j);
        nearest = i;
      }
      if (nearest >= 0) pairs.push_back({std::sqrt(least), std::min(row_of(j), nearest), std::max(row_of(j), nearest)});
    }
  }
  std::sort(pairs.begin(), pairs.end());
  pairs.erase(std::unique(pairs.begin(), pairs.end()), pairs.end());
  return pairs;
}

/// The rows in order of their keys. Rows with equal keys come in a random order.
inline std::vector<Index> sorted_rows(View<const double> keys) {
  std::vector<Index> rows(to_size(keys.rows));
  for (Index i = 0; i < keys.rows; ++i) rows[to_size(i)] = permuted(i, keys.rows, 0);
  sort_stably(rows, [keys](Index a, Index b) { return keys(a, 0) < keys(b, 0); });
  return rows;
}

/// Pairs each row with the next along one column, closest first. Rows that are equal in all columns make no pair.
inline std::vector<NeighbourPair> pairs_along(const Matrix& x, Index column) {
  const std::vector<Index> rows = sorted_rows(view(x).col_range(column, 1));
  std::vector<NeighbourPair> pairs;
  for (std::size_t i = 1; i < rows.size(); ++i) {
    const Index a = rows[i - 1];
    const Index b = rows[i];
    bool differ = false;
    for (Index d = 0; d < x.cols() && !differ; ++d) differ = x(a, d) != x(b, d);
    if (differ) pairs.push_back({x(b, column) - x(a, column), a, b});
  }
  std::sort(pairs.begin(), pairs.end());
  return pairs;
}

}  // namespace gpstack::detail
