// Which rows a trial learns from, and which it is judged on.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "gpstack/automatic/table.hpp"
#include "gpstack/linalg/neighbours.hpp"
#include "gpstack/linalg/principal.hpp"

namespace gpstack::detail {

struct Fold {
  /// A model that cannot afford them all takes the first: those of a series come latest first, and others at random.
  Rows train{};
  Rows test{};
  /// For each test row, the gap that it lies in. The errors in a gap go together, so it counts as one piece of
  /// evidence.
  Rows gap{};
  /// How many of the test rows are forecast.
  Index tail{};
};

/// Rows with the same inputs are held out together, or a model that memorises would win. That cannot be done where most
/// rows repeat another's inputs, as in a designed experiment; new rows will then repeat them too.
class Splitter {
 public:
  /// `features` has no unknown cells, and `time` is one of its columns.
  Splitter(const Table& table, const Matrix& features, std::optional<Index> time, std::uint64_t seed)
      : x_(features), y_(table.rows.y), time_(time), is_map_(table.is_map), seed_(seed) {
    const Rows alike = first_alike({&table.rows.x});
    const bool together = time || 3 * std::ssize(firsts_of(alike)) >= rows();
    Vector keys(rows());
    for (Index i = 0; i < rows(); ++i) {
      unit_.push_back(together ? alike[to_size(i)] : i);
      keys(i) = time ? -x_(i, *time) : Random(key_of(seed, unit_.back())).uniform();
    }
    order_ = sorted_rows(view(keys));
  }

  /// All rows, in the order of a fold's `train`.
  const Rows& order() const { return order_; }

  /// There are none if the rows are too few.
  std::vector<Fold> folds() const {
    std::vector<Fold> all;
    for (Index f = 0; f < count && rows() >= 8; ++f) {
      Rows gaps(to_size(rows()), kept);
      if (time_) {
        cut_series(f, gaps);
      } else {
        cut_at_random(f, gaps);
        if (is_map_ && rows() >= 400) cut_map(f, gaps);
      }
      keep_each_target(gaps);
      Fold fold = fold_of(gaps, time_ ? 0 : f * rows() / count);
      if (fold.train.size() >= 4 && !fold.test.empty()) all.push_back(std::move(fold));
    }
    return all;
  }

 private:
  static constexpr Index count = 5;
  // A row's entry in `gaps` is one of these, or the number of its gap. A unit goes where its first row does.
  static constexpr Index kept = -1;
  static constexpr Index unused = -2;

  Index rows() const { return x_.rows(); }

  Fold fold_of(const Rows& gaps, Index first) const {
    Fold fold;
    for (Index n = 0; n < rows(); ++n) {
      const Index row = order_[to_size((first + n) % rows())];
      const Index gap = gaps[to_size(unit_[to_size(row)])];
      if (gap == kept) fold.train.push_back(row);
      if (gap < 0) continue;
      fold.test.push_back(row);
      fold.gap.push_back(gap);
      fold.tail += time_ && gap == rows() ? 1 : 0;
    }
    return fold;
  }

  /// A target that is seldom measured must have some values to learn from, so its earliest are not held out.
  void keep_each_target(Rows& gaps) const {
    for (Index d = 0; d < y_.cols() && y_.cols() > 1; ++d) {
      Rows measured = order_;
      std::erase_if(measured, [&](Index row) { return std::isnan(y_(row, d)); });
      const auto gap_of = [&](Index row) -> Index& { return gaps[to_size(unit_[to_size(row)])]; };
      if (std::ranges::count(measured, kept, gap_of) >= 4) continue;
      for (const Index row : std::span(measured).last(std::min<std::size_t>(measured.size(), 4))) gap_of(row) = kept;
    }
  }

  /// A fifth of few rows, and a smaller share of many.
  void cut_at_random(Index f, Rows& gaps) const {
    const Index first = f * rows() / count;
    const Index size = std::min((f + 1) * rows() / count - first, std::clamp<Index>(rows() / 8, 500, 3000));
    for (Index n = first; n < first + size; ++n) gaps[to_size(order_[to_size(n)])] = order_[to_size(n)];
  }

  /// Eight round gaps of up to a hundredth of the rows, of which one is at the map's edge.
  void cut_map(Index f, Rows& gaps) const {
    const Matrix z = standardised(copy_of(view(x_).col_range(0, 2)), Scales::of(x_));
    Random random(key_of(seed_, f, 1));
    for (Index gap = 0; gap < 8; ++gap) {
      const double* const column = &z(0, f % 2);
      const auto [least, most] = std::minmax_element(column, column + rows());
      const Index centre = gap > 0 ? random.below(rows()) : (f < 2 ? least : most) - column;
      Vector distances(rows());
      squared_distances<double>(view(z), view(z).row_range(centre, 1), view(distances));
      const Rows nearest = sorted_rows(view(distances));
      for (Index n = 0; n < std::min<Index>(rows() / 100, 600); ++n) gaps[to_size(nearest[to_size(n)])] = rows() + gap;
    }
  }

  /// Fold f forecasts the f-th tail from the end, with nothing that comes after it. It also fills as many rows again
  /// from the stretch before that: lone rows, and short gaps.
  void cut_series(Index f, Rows& gaps) const {
    const Index tail = std::clamp<Index>(rows() / 12, 1, 500);
    const Index origin = (f + 1) * tail;
    for (Index n = 0; n < origin; ++n) gaps[to_size(order_[to_size(n)])] = n < f * tail ? unused : rows();
    const Index stretch = std::min<Index>(rows() - origin, 2500);
    const Index longest = std::max<Index>(stretch / 100, 1);
    Random random(key_of(seed_, f, 2));
    for (Index cut = 0, number = 0; cut < std::max(tail, std::min<Index>(stretch / 5, 50)); ++number) {
      const Index length = number % longest == 0 ? 1 + random.below(2 * longest - 1) : 1;
      const Index first = origin + random.below(stretch);
      for (Index n = first; n < std::min(first + length, rows()); ++n) gaps[to_size(order_[to_size(n)])] = first;
      cut += length;
    }
  }

  const Matrix& x_;
  const Matrix& y_;
  std::optional<Index> time_;
  bool is_map_;
  std::uint64_t seed_;
  Rows unit_;
  Rows order_;
};

}  // namespace gpstack::detail
