// Outliers that are told from their neighbours, with no model: the Hampel filter, in any number of columns.
#pragma once

#include <algorithm>
#include <cmath>
#include <span>
#include <vector>

#include "gpstack/linalg/distances.hpp"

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

/// Returns the rows that are no outliers, in order. A row's miss is its distance from the median target of its nearest
/// rows. The inputs are standardised. The search is exhaustive, so it costs a pass over x for each row.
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

}  // namespace gpstack::detail
