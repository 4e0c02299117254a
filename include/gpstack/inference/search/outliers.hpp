// Outliers that are told from their neighbours, with no model, in any number of columns.
#pragma once

#include <algorithm>
#include <cmath>
#include <span>
#include <vector>

#include "gpstack/core/strays.hpp"
#include "gpstack/inference/common/data.hpp"
#include "gpstack/linalg/distances.hpp"
#include "gpstack/linalg/principal.hpp"

namespace gpstack::detail {

/// The upper median. It reorders the values.
inline double median_of(std::span<double> values) {
  const auto middle = values.begin() + std::ssize(values) / 2;
  std::nth_element(values.begin(), middle, values.end());
  return *middle;
}

/// An error is an outlier's beyond seven times the median size, which is about five deviations of Gaussian noise.
inline double outlier_limit(View<const double> errors) {
  std::vector<double> sizes(to_size(errors.rows));
  for (Index i = 0; i < errors.rows; ++i) sizes[to_size(i)] = std::abs(errors(i, 0));
  const double median = median_of(sizes);
  return median > 0 ? 7 * median : HUGE_VAL;
}

/// The Hampel filter returns the rows that are no outliers, in order. A row's miss is its distance from the median
/// target of its nearest rows. The inputs are standardised. The search costs a pass over x for each row.
inline std::vector<Index> inliers(const Matrix& x, View<const double> y) {
  const Index count = std::min<Index>(7, x.rows() - 1);
  Vector misses(x.rows());
  std::vector<double> nearby(to_size(count));
  Vector squares(x.rows());
  for (Index i = 0; i < x.rows(); ++i) {
    squared_distances<double>(view(x), view(x).row_range(i, 1), view(squares));
    squares(i) = HUGE_VAL;
    for (double& target : nearby) {
      // Distances that differ by rounding are a tie, which the earlier row wins: the units must not decide.
      Index nearest = 0;
      for (Index j = 1; j < x.rows(); ++j) nearest = squares(j) < squares(nearest) * (1 - 1e-9) ? j : nearest;
      target = y(nearest, 0);
      squares(nearest) = HUGE_VAL;
    }
    misses(i) = std::abs(y(i, 0) - median_of(nearby));
  }
  const double limit = outlier_limit(view(misses));
  std::vector<Index> rows;
  for (Index i = 0; i < x.rows(); ++i) {
    if (misses(i) <= limit) rows.push_back(i);
  }
  return rows;
}

inline Index nearest_other_row(const Matrix& x, Index row) {
  Vector distances(x.rows());
  squared_distances<double>(view(x), view(x).row_range(row, 1), view(distances));
  distances(row) = HUGE_VAL;
  return std::min_element(distances.data(), distances.data() + x.rows()) - distances.data();
}

/// Returns the isolated outliers, in order: rows whose target is two widths beyond the bulk (see `stray_fences`), and
/// more than twice as far out as that of the nearest other row. The second test spares a narrow peak and a steep rise.
inline std::vector<Index> lone_strays(const Data& data, const Scales& inputs) {
  constexpr Index most_judged = 256;
  const Matrix x = standardised(data.x, inputs);
  std::vector<Index> rows;
  for (Index d = 0, judged = 0; d < data.y.cols(); ++d) {
    const auto [low, high] = stray_fences(view(data.y).col_range(d, 1), 2);
    const double centre = (low + high) / 2;
    for (Index i = 0; i < data.rows() && judged < most_judged; ++i) {
      if (data.y(i, d) >= low && data.y(i, d) <= high) continue;
      ++judged;
      if ((data.y(nearest_other_row(x, i), d) - centre) / (data.y(i, d) - centre) < 0.5) rows.push_back(i);
    }
  }
  std::sort(rows.begin(), rows.end());
  rows.erase(std::unique(rows.begin(), rows.end()), rows.end());
  return rows;
}

}  // namespace gpstack::detail
