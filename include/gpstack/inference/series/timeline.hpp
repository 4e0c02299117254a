// Times in order, cut into tiles.
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>
#include <vector>

#include "gpstack/core/order.hpp"

namespace gpstack::detail {

/// The rows in order of time. Rows at one time keep their order.
inline std::vector<Index> order_of(View<const double> times) {
  std::vector<Index> rows = first_indices(times.rows);
  sort_stably(rows, [times](Index a, Index b) { return times(a, 0) < times(b, 0); });
  return rows;
}

/// The state before a tile is that at the last time of the tile before it, or at the origin. After the last tile comes
/// one with no rows, in which forecasts lie.
class Timeline {
 public:
  /// The times must be in order, and not before the origin.
  Timeline(Vector times, double origin, Index tile_rows)
      : times_(std::move(times)), origin_(origin), tile_rows_(tile_rows), patterns_(to_size(tiles())) {
    for (Index k = 1; k < tiles(); ++k) patterns_[to_size(k)] = repeats(k, pattern(k - 1)) ? pattern(k - 1) : k;
  }

  const Vector& times() const { return times_; }
  Index tile_rows() const { return tile_rows_; }
  Index tiles() const { return divide_up(times_.size(), tile_rows_); }
  Range rows(Index tile) const {
    return tile < tiles() ? Range::piece(tile, tile_rows_, times_.size()) : Range{times_.size(), 0};
  }
  double time_before(Index row) const { return row > 0 ? times_(row - 1) : origin_; }
  double step_to(Index row) const { return times_(row) - time_before(row); }

  /// The first of a run of tiles that have the same steps as this one. Evenly spaced times need few transitions.
  Index pattern(Index tile) const { return patterns_[to_size(tile)]; }
  /// The tile that holds the first row after this time.
  Index tile_at(double time) const {
    const Index row = std::upper_bound(times_.data(), times_.data() + times_.size(), time) - times_.data();
    return row < times_.size() ? row / tile_rows_ : tiles();
  }

 private:
  /// Steps count as the same if they differ by the rounding of their times, and by a negligible share.
  bool repeats(Index tile, Index earlier) const {
    const auto [first, count] = rows(tile);
    for (Index i = 0; i < count; ++i) {
      const double step = step_to(first + i);
      const double size = std::max(std::abs(times_(first + i)), std::abs(times_(0)));
      const double rounding = std::min(4 * std::numeric_limits<double>::epsilon() * size, 1e-9 * step);
      if (std::abs(step - step_to(rows(earlier).first + i)) > rounding) return false;
    }
    return count == tile_rows_;
  }

  Vector times_;
  double origin_;
  Index tile_rows_;
  std::vector<Index> patterns_;
};

}  // namespace gpstack::detail
