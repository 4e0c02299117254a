// Rows that represent a data set: k-means, with each centre then moved to its nearest row.
#pragma once

#include <limits>
#include <vector>

#include "gpstack/core/random.hpp"
#include "gpstack/core/threads.hpp"
#include "gpstack/linalg/distances.hpp"

namespace gpstack::detail {

/// k-means++: each next row is drawn with a weight of its squared distance from those before it, `taken` included.
/// Fewer than `count` come back only if no other distinct rows are left.
inline std::vector<Index> spread_rows(const Matrix& x, Index count, const Matrix& taken, std::uint64_t key) {
  Vector nearest = Vector::Constant(x.rows(), 1e30);
  Vector distances(x.rows());
  const auto approach = [&](const Matrix& from, Index row) {
    squared_distances<double>(view(x), view(from).row_range(row, 1), view(distances));
    for (Index i = 0; i < x.rows(); ++i) nearest(i) = std::min(nearest(i), distances(i));
  };
  for (Index row = 0; row < taken.rows(); ++row) approach(taken, row);
  Random random(key);
  std::vector<Index> rows;
  while (std::ssize(rows) < count) {
    double left = random.uniform() * view(nearest).sum();
    if (!(left > 0)) break;
    Index row = 0;
    for (Index i = 0; i < x.rows() && left > 0; ++i) {
      if (nearest(i) > 0) row = i;
      left -= nearest(i);
    }
    rows.push_back(row);
    approach(x, row);
  }
  return rows;
}

/// Real rows, not averages, so that they are valid inputs for any kernel.
inline std::vector<Index> representative_rows(const Matrix& x, Index count, std::uint64_t key) {
  constexpr Index block = 128;
  // Distances that differ by less are a tie, which the earlier wins whatever the rounding: the units must not decide.
  constexpr double tie = 1 - 1e-9;
  std::vector<Index> rows = spread_rows(x, count, {}, key);
  if (std::ssize(rows) < count) return rows;
  Matrix centres = rows_of(x, rows);
  std::vector<Index> cluster(to_size(x.rows()));
  Vector distance(x.rows());
  Workers workers;
  for (int iteration = 0; iteration < 10; ++iteration) {
    if (iteration > 0) {
      Vector sizes = Vector::Zero(count);
      for (const Index c : cluster) sizes(c) += 1;
      for (Index d = 0; d < x.cols(); ++d) {
        for (const Index c : cluster) centres(c, d) = 0;
        for (Index i = 0; i < x.rows(); ++i) centres(cluster[to_size(i)], d) += x(i, d) / sizes(cluster[to_size(i)]);
      }
    }
    workers.run(divide_up(x.rows(), block), product_of(x.rows(), count, 3 * x.cols() + 20), [&](Index b, Scratch& s) {
      const auto [first, size] = Range::piece(b, block, x.rows());
      const View<double> r2 = s.matrix<double>(size, count);
      squared_distances<double>(view(x).row_range(first, size), view(centres), r2);
      vectorised<double>(size, [r2, out = &distance(first)](auto strip) GPSTACK_INLINE {
        auto least = strip.load(r2.col(0));
        for (Index c = 1; c < r2.cols; ++c) least = min(least, strip.load(r2.col(c)));
        strip.store(out, least);
      });
      for (Index i = 0; i < size; ++i) {
        Index best = 0;
        while (tie * r2(i, best) > distance(first + i)) ++best;
        cluster[to_size(first + i)] = best;
      }
    });
  }
  Vector least = Vector::Constant(count, std::numeric_limits<double>::infinity());
  for (Index i = 0; i < x.rows(); ++i) {
    const Index c = cluster[to_size(i)];
    if (!(distance(i) < tie * least(c))) continue;
    least(c) = distance(i);
    rows[to_size(c)] = i;
  }
  return rows;
}

}  // namespace gpstack::detail
