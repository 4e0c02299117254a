// Scales that ignore strays: the few outliers that lie far beyond the bulk of a column.
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>
#include <vector>

#include "gpstack/core/scales.hpp"

namespace gpstack::detail {

/// The range beyond which a value is a stray: `widths` times the width of the bulk, on either side of it. The bulk is
/// all but the outer 2% at each end, and at least one row. With few rows, or a bulk of one value, nothing is a stray.
inline std::pair<double, double> stray_fences(View<const double> column, double widths = 5) {
  std::vector<double> values(column.data, column.data + column.rows);
  const Index outer = std::max<Index>(column.rows / 50, 1);
  if (column.rows < 6) return {-HUGE_VAL, HUGE_VAL};
  const auto of_rank = [&](Index rank) {
    std::nth_element(values.begin(), values.begin() + rank, values.end());
    return values[to_size(rank)];
  };
  const double low = of_rank(outer);
  const double high = of_rank(column.rows - 1 - outer);
  if (low == high) return {-HUGE_VAL, HUGE_VAL};
  return {low - widths * (high - low), high + widths * (high - low)};
}

/// `scales` are of all rows, and `sample` holds some or all of them. A column keeps its scales to the bit unless strays
/// have tripled its spread, and then takes those of its other rows.
inline Scales without_strays(Scales scales, const Matrix& sample) {
  for (Index d = 0; d < sample.cols(); ++d) {
    Matrix column = copy_of(view(sample).col_range(d, 1));
    const auto [low, high] = stray_fences(view(column));
    if (std::isinf(low)) continue;
    for (Index i = 0; i < column.size(); ++i) {
      if (column(i) < low || column(i) > high) column(i) = std::numeric_limits<double>::quiet_NaN();
    }
    const Scales bulk = Scales::of(column);
    if (3 * bulk.spread(0) >= scales.spread(d)) continue;
    scales.centre(d) = bulk.centre(0);
    scales.spread(d) = bulk.spread(0);
  }
  return scales;
}

}  // namespace gpstack::detail
