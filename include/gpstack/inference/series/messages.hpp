// The messages that a pass over a series keeps between tiles. tile_filter.hpp says what messages are.
#pragma once

#include <algorithm>

#include "gpstack/core/types.hpp"

namespace gpstack::detail {

/// So many stretches of a series are filtered side by side.
inline constexpr Index stretch_lanes = 8;

/// It has one for each tile, and one for the forecasts. Those of the tiles that are filtered side by side lie together,
/// so that a pass reads or writes one stream of memory.
class Messages {
 public:
  /// A stretch has `length` tiles. A length of 1 keeps them in order of time. The values are left undefined.
  void resize(Index rows, Index cols, Index tiles, Index length) {
    rows_ = rows;
    cols_ = cols;
    length_ = length;
    const Index group = length > 1 ? stretch_lanes * length : 1;
    detail::resize(values_, rows * cols * std::max(tiles + 1, divide_up(tiles, group) * group));
  }

  View<double> operator[](Index tile) { return {values_.data() + start_of(tile), rows_, cols_, rows_}; }
  View<const double> operator[](Index tile) const { return {values_.data() + start_of(tile), rows_, cols_, rows_}; }

 private:
  Index start_of(Index tile) const {
    const Index stretch = tile / length_;
    const Index lane = stretch % stretch_lanes;
    return rows_ * cols_ * ((stretch - lane) * length_ + tile % length_ * stretch_lanes + lane);
  }

  Vector values_;
  Index rows_{};
  Index cols_{};
  Index length_{1};
};

}  // namespace gpstack::detail
