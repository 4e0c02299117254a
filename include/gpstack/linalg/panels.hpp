// Half of a large square matrix, stored as panels of rows.
#pragma once

#include <vector>

#include "gpstack/core/scratch.hpp"
#include "gpstack/linalg/product.hpp"

namespace gpstack::detail {

/// The side of a tile: a whole number of registers and of blocks' widths, and an odd number of cache lines.
template <Precision T>
inline constexpr Index tile_size = std::is_same_v<T, double> ? 120 : 240;

/// Panel p holds the rows of tile p, from column 0 to the diagonal tile if the half is the lower, and from the diagonal
/// tile to the end if it is the upper. A panel's tiles follow each other in memory, so products need no packing.
template <Precision T, Shape Half>
class Panels {
 public:
  Panels() = default;
  /// Uninitialised.
  explicit Panels(Index size) : size_(size) {
    Index total = 0;
    for (Index p = 0; p < count(); ++p) {
      starts_.push_back(total);
      total += padded<T>(rows(p).count) * width(p);
      total = divide_up(total, cache_line) * cache_line;
    }
    memory_ = allocate<T>(total);
  }

  static double bytes(Index size) {
    return 0.5 * static_cast<double>(size) * static_cast<double>(size + tile_size<T>) * sizeof(T);
  }

  Index size() const { return size_; }
  Index count() const { return divide_up(size_, tile_size<T>); }
  Range rows(Index p) const { return Range::piece(p, tile_size<T>, size_); }

  View<T> panel(Index p) {
    return {memory_.get() + starts_[to_size(p)], rows(p).count, width(p), padded<T>(rows(p).count)};
  }
  View<const T> panel(Index p) const { return const_cast<Panels&>(*this).panel(p); }

 private:
  Index width(Index p) const { return Half == Shape::lower ? rows(p).end() : size_ - rows(p).first; }

  Index size_{};
  std::vector<Index> starts_;
  AlignedArray<T> memory_;
};

/// A tile on or below the diagonal.
struct TileIndex {
  Index row{};
  Index col{};

  static Index total(Index panels) { return panels * (panels + 1) / 2; }
  static TileIndex by_columns(Index index, Index panels) {
    Index col = 0;
    for (; index >= panels - col; ++col) index -= panels - col;
    return {col + index, col};
  }
  static TileIndex by_rows(Index index) {
    Index row = 0;
    for (; index > row; ++row) index -= row + 1;
    return {row, index};
  }
};

}  // namespace gpstack::detail
