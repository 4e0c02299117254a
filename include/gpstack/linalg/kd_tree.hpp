// Exact nearest neighbours, by a k-d tree whose leaves are scanned with vector instructions.
//
// Every row has a *rank*, which puts the rows in a random order, and a search may be limited to low ranks. Of two rows
// at one distance, the one of lower rank is the nearer. So every search has one answer, whatever the tree's shape.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <limits>
#include <span>
#include <utility>
#include <vector>

#include "gpstack/core/random.hpp"
#include "gpstack/core/threads.hpp"
#include "gpstack/simd/pack.hpp"

namespace gpstack::detail {

/// Ranks are below this, so there can be no more rows.
inline constexpr std::int32_t rank_limit = 1 << 30;

/// It does not depend on the number of rows, so rows keep their order when others are appended.
inline std::int32_t rank_of_row(Index row) { return static_cast<std::int32_t>(permuted(row, rank_limit, 0)); }

struct Neighbour {
  double squared_distance{};
  std::int32_t rank{};
  /// See `KdTree::row_at`.
  std::int32_t position{};

  bool operator<(const Neighbour& other) const {
    return squared_distance < other.squared_distance ||
           (squared_distance == other.squared_distance && rank < other.rank);
  }
};

/// One question to the tree, and its answer.
struct NeighbourSearch {
  /// From `KdTree::point_of`.
  const double* point{};
  /// It has room for as many as are wanted. The first `found` are the answer, nearest first.
  std::span<Neighbour> nearest{};
  /// Only rows of a lower rank count, and never the one whose rank is `except`.
  std::int32_t below_rank{rank_limit};
  std::int32_t except{-1};
  std::size_t found{};

  std::span<Neighbour> answer() const { return nearest.first(found); }
  /// A row must be nearer than this to enter the answer.
  Neighbour bound() const { return found < nearest.size() ? Neighbour{HUGE_VAL, rank_limit} : nearest.back(); }

  void insert(Neighbour row) {
    if (found < nearest.size()) ++found;
    std::size_t at = found - 1;
    Neighbour* const list = nearest.data();
    // Ties are left to a loop of their own, so that the long one has a single comparison.
    for (; at > 0 && row.squared_distance < list[at - 1].squared_distance; --at) list[at] = list[at - 1];
    for (; at > 0 && row < list[at - 1]; --at) list[at] = list[at - 1];
    list[at] = row;
  }
};

/// A coordinate of the tree is a weighted sum of columns.
using TreeAxis = std::vector<std::pair<Index, double>>;

/// An axis for each column whose weight is not zero.
inline std::vector<TreeAxis> along_columns(const Vector& weights) {
  std::vector<TreeAxis> axes;
  for (Index d = 0; d < weights.size(); ++d) {
    if (weights(d) > 0) axes.push_back({{d, weights(d)}});
  }
  return axes;
}

/// The distance is the Euclidean one along its axes. The tree stores the rows leaf after leaf, so rows that are close
/// in space are close in memory. A row's place in that order is its *position*.
class KdTree {
 public:
  KdTree(View<const double> x, std::vector<TreeAxis> axes, Workers& workers)
      : axes_(std::move(axes)), centre_(Vector::Zero(x.cols)) {
    // Centring keeps the digits of timestamps. The median of three rows is not moved by one stray.
    for (Index d = 0; d < x.cols && x.rows > 0; ++d) {
      const auto [low, high] = std::minmax(x(0, d), x(x.rows - 1, d));
      centre_(d) = std::clamp(x(x.rows / 2, d), low, high);
    }
    // In many columns few leaves can be ruled out, and long ones are scanned faster.
    const Index leaf_rows = std::clamp<Index>(16 * width(), 48, most_leaf_rows);
    Index leaves = 1;
    while (leaves * leaf_rows < x.rows) leaves *= 2;
    nodes_.resize(to_size(2 * leaves));
    nodes_[1].rows = {0, x.rows};
    entries_.resize(to_size(x.rows));
    for (Index i = 0; i < x.rows; ++i) entries_[to_size(i)] = {static_cast<std::int32_t>(i), rank_of_row(i)};
    for (Index first = 1; first < leaves; first *= 2)
      workers.run(first, product_of(x.rows, 100), [&](Index n, Scratch& scratch) { split(first + n, x, scratch); });

    points_.resize(x.rows, std::max<Index>(width(), 1));
    boxes_.resize(2 * width(), 2 * leaves);
    workers.run(leaves, product_of(x.rows, 100), [&](Index n, Scratch&) { fill_leaf(leaves + n, x); });
    for (Index node = leaves - 1; node > 0; --node) join_children(node);
  }

  Index size() const { return std::ssize(entries_); }
  Index row_at(Index position) const { return entries_[to_size(position)].row; }
  std::int32_t rank_at(Index position) const { return entries_[to_size(position)].rank; }

  bool coincide(Index position, Index other) const {
    for (Index axis = 0; axis < width(); ++axis) {
      if (points_(position, axis) != points_(other, axis)) return false;
    }
    return true;
  }

  /// Returns a row of x in the tree's coordinates.
  const double* point_of(View<const double> x, Index row, Scratch& scratch) const {
    const std::span<double> point = scratch.array<double>(width());
    for (Index c = 0; c < width(); ++c) point[to_size(c)] = coordinate(x, row, c);
    return point.data();
  }
  /// The same for one of its own rows.
  const double* point_of(Index position, Scratch& scratch) const {
    const std::span<double> point = scratch.array<double>(width());
    for (Index c = 0; c < width(); ++c) point[to_size(c)] = points_(position, c);
    return point.data();
  }

  /// Answers the searches in one walk. If their points are close, they share each leaf while it is in the cache.
  void find(std::span<NeighbourSearch> searches, Scratch& scratch) const {
    const Scratch::Frame frame(scratch);
    const std::span<NeighbourSearch*> open = scratch.array<NeighbourSearch*>(std::ssize(searches));
    std::size_t count = 0;
    for (NeighbourSearch& search : searches) {
      if (!search.nearest.empty()) open[count++] = &search;
    }
    visit(1, open.first(count));
  }

 private:
  /// A byte numbers the rows of a leaf.
  static constexpr Index most_leaf_rows = 256;

  struct Entry {
    std::int32_t row{};
    std::int32_t rank{};
  };
  /// The children of node n are 2n and 2n + 1, and the root is node 1.
  struct Node {
    Range rows{};
    std::int32_t least_rank{rank_limit};
    /// The first child's rows are at most `cut` in this coordinate, and the second's at least that.
    Index axis{};
    double cut{};
  };

  Index width() const { return std::ssize(axes_); }
  /// Rounds to 28 bits, so that the equal distances of a grid are ties in any units.
  static double coarse(double squares) {
    constexpr std::uint64_t step = 1U << 24U;
    return std::bit_cast<double>((std::bit_cast<std::uint64_t>(squares) + step / 2) & ~(step - 1));
  }
  bool is_leaf(Index node) const { return 2 * node >= std::ssize(nodes_); }
  double coordinate(View<const double> x, Index row, Index axis) const {
    double sum = 0;
    for (const auto& [column, weight] : axes_[to_size(axis)]) sum += weight * (x(row, column) - centre_(column));
    return sum;
  }
  std::span<Entry> entries_of(const Node& node) {
    return {entries_.data() + node.rows.first, to_size(node.rows.count)};
  }

  /// Halves the node's rows along the coordinate in which a sample of them is spread most widely.
  void split(Index number, View<const double> x, Scratch& scratch) {
    Node& node = nodes_[to_size(number)];
    const std::span<Entry> own = entries_of(node);
    const Index half = node.rows.count / 2;
    nodes_[to_size(2 * number)].rows = {node.rows.first, half};
    nodes_[to_size(2 * number + 1)].rows = {node.rows.first + half, node.rows.count - half};
    if (width() == 0) return;
    const std::size_t step = own.size() / 64 + 1;
    double widest = 0;
    for (Index axis = 0; axis < width(); ++axis) {
      double spread = 0;
      for (std::size_t n = 0; n < own.size() / 2; n += step)
        spread += std::abs(coordinate(x, own[n].row, axis) - coordinate(x, own[n + own.size() / 2].row, axis));
      if (spread > widest) node.axis = axis;
      widest = std::max(widest, spread);
    }
    if (is_halved(own, node.axis, x)) return void(node.cut = coordinate(x, own[to_size(half)].row, node.axis));
    // Here the coordinate stands in for the distance, and the row for the position.
    const std::span<Neighbour> keys = scratch.array<Neighbour>(node.rows.count);
    for (std::size_t n = 0; n < own.size(); ++n)
      keys[n] = {coordinate(x, own[n].row, node.axis), own[n].rank, own[n].row};
    std::nth_element(keys.begin(), keys.begin() + half, keys.end());
    node.cut = keys[to_size(half)].squared_distance;
    for (std::size_t n = 0; n < own.size(); ++n) own[n] = {keys[n].position, keys[n].rank};
  }

  /// Whether the rows are in order along their only axis, as a series' mostly are, with no tie across the middle.
  bool is_halved(std::span<const Entry> own, Index axis, View<const double> x) const {
    if (width() > 1) return false;
    double last = -HUGE_VAL;
    for (std::size_t n = 0; n < own.size(); ++n) {
      const double next = coordinate(x, own[n].row, axis);
      if (next < last || (n == own.size() / 2 && next == last)) return false;
      last = next;
    }
    return true;
  }

  /// A leaf is sorted by rank, so the rows that a search may take come first.
  void fill_leaf(Index number, View<const double> x) {
    Node& node = nodes_[to_size(number)];
    const std::span<Entry> own = entries_of(node);
    std::ranges::sort(own, {}, &Entry::rank);
    if (!own.empty()) node.least_rank = own.front().rank;
    for (Index axis = 0; axis < width(); ++axis) {
      double& low = boxes_(2 * axis, number) = HUGE_VAL;
      double& high = boxes_(2 * axis + 1, number) = -HUGE_VAL;
      for (Index at = node.rows.first; at < node.rows.end(); ++at) {
        points_(at, axis) = coordinate(x, row_at(at), axis);
        low = std::min(low, points_(at, axis));
        high = std::max(high, points_(at, axis));
      }
    }
  }

  void join_children(Index node) {
    nodes_[to_size(node)].least_rank =
        std::min(nodes_[to_size(2 * node)].least_rank, nodes_[to_size(2 * node + 1)].least_rank);
    for (Index low = 0; low < boxes_.rows(); low += 2) {
      boxes_(low, node) = std::min(boxes_(low, 2 * node), boxes_(low, 2 * node + 1));
      boxes_(low + 1, node) = std::max(boxes_(low + 1, 2 * node), boxes_(low + 1, 2 * node + 1));
    }
  }

  /// Whether the node's box may hold a row for the answer. The margin covers a scan that rounds in another way.
  bool may_improve(Index node, const NeighbourSearch& search) const {
    const std::int32_t least_rank = nodes_[to_size(node)].least_rank;
    if (least_rank >= search.below_rank) return false;
    const double* const box = view(boxes_).col(node);
    double squares = 0;
    for (Index axis = 0; axis < width(); ++axis) {
      const double gap = search.point[axis] - std::min(std::max(search.point[axis], box[2 * axis]), box[2 * axis + 1]);
      squares += gap * gap;
    }
    return Neighbour{coarse(squares * (1 - 1e-12)), least_rank} < search.bound();
  }

  void visit(Index number, std::span<NeighbourSearch*> searches) const {
    const auto end = std::partition(searches.begin(), searches.end(),
                                    [&](const NeighbourSearch* search) { return may_improve(number, *search); });
    const std::span<NeighbourSearch*> open(searches.begin(), end);
    if (open.empty()) return;
    const Node& node = nodes_[to_size(number)];
    if (is_leaf(number)) return scan(node.rows, open);
    const Index nearer = width() > 0 && open.front()->point[node.axis] > node.cut ? 1 : 0;
    visit(2 * number + nearer, open);
    visit(2 * number + 1 - nearer, open);
  }

  void scan(Range rows, std::span<NeighbourSearch*> searches) const {
    const View<const double> points = view(points_).block(rows.first, 0, rows.count, width());
    const Entry* const own = entries_.data() + rows.first;
    double squares[most_leaf_rows];
    std::uint8_t candidates[most_leaf_rows];
    for (NeighbourSearch* search : searches) {
      const Index count =
          search->below_rank == rank_limit
              ? rows.count
              : std::ranges::lower_bound(own, own + rows.count, search->below_rank, {}, &Entry::rank) - own;
      vectorised<double>(count, [points, point = search->point, out = +squares]<class S>(S strip) GPSTACK_INLINE {
        ValueOf<S> sum = 0.0;
        for (Index axis = 0; axis < points.cols; ++axis) {
          const auto difference = strip.load(points.col(axis)) - point[axis];
          sum = fma(difference, difference, sum);
        }
        strip.store(out, sum);
      });
      Neighbour bound = search->bound();
      // Which rows pass cannot be foreseen, so they are picked out with no branch. The margin covers `coarse`.
      const double limit = bound.squared_distance * (1 + 1e-8) + std::numeric_limits<double>::min();
      Index passed = 0;
      for (Index i = 0; i < count; ++i) {
        candidates[passed] = static_cast<std::uint8_t>(i);
        passed += squares[i] <= limit ? 1 : 0;
      }
      for (const Index i : std::span(candidates, to_size(passed))) {
        const Neighbour row{coarse(squares[i]), own[i].rank, static_cast<std::int32_t>(rows.first + i)};
        if (!(row < bound) || row.rank == search->except) continue;
        search->insert(row);
        bound = search->bound();
      }
    }
  }

  std::vector<TreeAxis> axes_;
  Vector centre_;
  std::vector<Entry> entries_;
  std::vector<Node> nodes_;
  Matrix points_;
  /// A column for each node, with the least and the greatest value of each coordinate.
  Matrix boxes_;
};

}  // namespace gpstack::detail
