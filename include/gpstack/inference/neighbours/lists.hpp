// Which rows each row is conditioned on. Rows are named by their positions in the tree.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include "gpstack/linalg/kd_tree.hpp"

namespace gpstack::detail {

/// A row whose conditional is computed, and how many rows it stands for.
struct WeightedRow {
  std::int32_t position{};
  double weight{1};
};

inline std::vector<WeightedRow> all_rows(const KdTree& tree) {
  std::vector<WeightedRow> rows(to_size(tree.size()));
  for (std::int32_t at = 0; WeightedRow & row : rows) row.position = at++;
  return rows;
}

/// Some thousands of rows whose conditionals, with their weights, estimate the sum over all rows without bias. The
/// early ones are far apart, and alone tell of the mean and of long lengthscales, so the r-th has a chance of at least
/// 1000 / r.
inline std::vector<WeightedRow> sampled_rows(const KdTree& tree) {
  const auto size = static_cast<double>(tree.size());
  std::vector<WeightedRow> rows;
  double total = 0;
  double beyond_one = 0;
  for (std::int32_t at = 0; at < tree.size(); ++at) {
    const double place = size * (tree.rank_at(at) + 1) / rank_limit;
    const double chance = std::min(std::max(1000 / place, 4500 / size), 1.0);
    if (Random(key_of(tree.rank_at(at))).uniform() > chance) continue;
    rows.push_back({at, 1 / chance});
    total += 1 / chance;
    beyond_one += 1 / chance - 1;
  }
  // The weights must add up to the number of rows, or a change of the targets' unit would move the maximum.
  for (WeightedRow& row : rows) row.weight += row.weight > 1 ? (row.weight - 1) * (size - total) / beyond_one : 0;
  return rows;
}

/// Some rows, each with a list of positions.
class NeighbourLists {
 public:
  NeighbourLists(std::vector<WeightedRow> rows, Index width)
      : rows_(std::move(rows)), width_(width), entries_(to_size(size() * width), -1) {}

  Index size() const { return std::ssize(rows_); }
  /// The length of the longest list.
  Index width() const { return width_; }
  const WeightedRow& row(Index n) const { return rows_[to_size(n)]; }
  std::span<const std::int32_t> of(Index n) const {
    const std::int32_t* const first = entries_.data() + n * width_;
    if (width_ == 0 || first[width_ - 1] >= 0) return {first, to_size(width_)};
    return {first, std::find(first, first + width_, -1)};
  }
  void set(Index n, std::span<const Neighbour> found) {
    std::ranges::transform(found, entries_.begin() + n * width_, &Neighbour::position);
  }

 private:
  std::vector<WeightedRow> rows_;
  Index width_;
  std::vector<std::int32_t> entries_;
};

/// Which rows a row may have as its neighbours: those of a lower rank, or all but itself.
enum class Among : std::uint8_t { earlier, others };

/// Finds the `count` nearest for each row, or for a sample. Without a sample, list n is that of position n.
inline NeighbourLists nearest_rows(const KdTree& tree, Index count, Among among, Workers& workers,
                                   bool sampled = false) {
  constexpr Index together = 16;
  NeighbourLists lists(sampled ? sampled_rows(tree) : all_rows(tree),
                       std::min(std::max<Index>(tree.size() - 1, 0), count));
  workers.run(divide_up(lists.size(), together), product_of(lists.size(), 500, lists.width()),
              [&](Index task, Scratch& scratch) {
                const Range own = Range::piece(task, together, lists.size());
                const std::span<NeighbourSearch> searches = scratch.array<NeighbourSearch>(own.count);
                for (Index n = 0; n < own.count; ++n) {
                  const Index at = lists.row(own.first + n).position;
                  searches[to_size(n)] = {tree.point_of(at, scratch), scratch.array<Neighbour>(lists.width()),
                                          among == Among::earlier ? tree.rank_at(at) : rank_limit, tree.rank_at(at)};
                }
                tree.find(searches, scratch);
                for (Index n = own.first; const NeighbourSearch& search : searches) lists.set(n++, search.answer());
              });
  return lists;
}

}  // namespace gpstack::detail
