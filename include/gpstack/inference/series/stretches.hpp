// A long series with a small state, cut into stretches that are filtered side by side, in lanes and on threads.
//
// Each stretch is first filtered as if nothing came before it, along with the covariances U of its rows with the state
// before it. That gives its message D₀, m₀ at its end, Λ₀ = Uᵀ C₀⁻¹ U, λ₀ = Uᵀ C₀⁻¹ r, and the covariance Φ that its
// rows leave between its two ends. Earlier rows with the message D, m take U D Uᵀ from C₀, so by Woodbury's identity,
// with X = (I − D Λ₀)⁻¹ and b = λ₀ − Λ₀ m,
//
//   D′ = D₀ + Φ X D Φᵀ                     m′ = m₀ + Φ (m − X D b)
//   Λ = Λ₀ X + (Φ X)ᵀ Λ′ Φ X               λ = Xᵀ b + (Φ X)ᵀ λ′
//
// These give the true messages at every cut, from which the stretches are independent. The cuts depend on the series
// alone, so the result does not depend on the number of threads.
//
// Most filters forget: Φ falls geometrically. Once it has vanished, the first pass over a stretch is the true filter,
// so only the tiles before that point, the stretch's *head*, are filtered twice.
#pragma once

#include <algorithm>
#include <atomic>
#include <cmath>
#include <optional>
#include <utility>
#include <vector>

#include "gpstack/core/threads.hpp"
#include "gpstack/inference/series/lane_filter.hpp"

namespace gpstack::detail {

/// Replaces b by A⁻¹ b, by Gauss-Jordan elimination with partial pivoting, and returns the smallest pivot's size.
inline double solve_square(Matrix a, Matrix& b) {
  double least = HUGE_VAL;
  for (Index k = 0; k < a.rows(); ++k) {
    Index pivot = k;
    for (Index i = k; i < a.rows(); ++i) pivot = std::abs(a(i, k)) > std::abs(a(pivot, k)) ? i : pivot;
    const double divisor = a(pivot, k);
    least = std::min(least, std::abs(divisor));
    std::swap(a(k, k), a(pivot, k));
    const auto eliminate = [&](double* column) {
      std::swap(column[k], column[pivot]);
      const double factor = column[k] / divisor;
      for (Index i = 0; i < a.rows(); ++i) column[i] -= a(i, k) * factor;
      column[k] = factor;
    };
    for (Index j = k + 1; j < a.cols(); ++j) eliminate(view(a).col(j));
    for (Index j = 0; j < b.cols(); ++j) eliminate(view(b).col(j));
  }
  return least;
}

class Stretches {
 public:
  /// Larger states, and many columns, make products that are worth a tile's overhead.
  static bool suit(const SeriesReadings& series) {
    return series.space->stationary && series.states() > 0 && series.states() <= StateSpace::small_state &&
           series.columns() <= 4 && series.line->tiles() >= stretch_lanes;
  }

  explicit Stretches(const SeriesReadings& series)
      : series_(series),
        d_(series.states()),
        c_(series.columns()),
        tiles_(series.line->tiles()),
        groups_(tiles_ < 64 ? 1 : 2 * std::clamp<Index>(tiles_ / 2048, 1, 16)),
        length_(divide_up(tiles_, groups_ * stretch_lanes)) {}

  Index length() const { return length_; }

  /// Keeps the filter's message before each tile and after the last, and the smoother's after each stretch. It gives
  /// up, and returns nothing, if rounding is too near for the filter in tiles to be sure of the same result.
  std::optional<FilterSums> filter(Messages& filtered, Messages& smoothed, Workers& workers) const {
    std::vector<Summary> summaries(to_size(groups_ * stretch_lanes));
    std::vector<FilterSums> parts(to_size(groups_));
    std::vector<Index> heads(to_size(groups_));
    each_group(workers, [&](Index group, Scratch& scratch) {
      LaneFilter lanes(series_, c_ + d_, LaneFilter::for_sums, scratch);
      const LaneView message = LaneView::zeros(2 * d_ + c_, d_, scratch);
      const Index head = heads[to_size(group)] = filter_head(group, lanes, message, scratch);
      // The rest moves only D and m. What is left of Φ no longer matters.
      if (head < length_) parts[to_size(group)] = advance(group, {head, length_ - head}, message, filtered, scratch);
      for (Index lane = 0; lane < stretch_lanes; ++lane)
        summaries[to_size(group * stretch_lanes + lane)] = summary_of(lane, message, lanes.gram);
    });
    if (!join(summaries, filtered, smoothed)) return {};
    each_group(workers, [&](Index group, Scratch& scratch) {
      const LaneView message = LaneView::zeros(d_ + c_, d_, scratch);
      each_tile(group, 0, [&](Index lane, Index k) { message.put(lane, filtered[k]); });
      parts[to_size(group)].add(advance(group, {0, heads[to_size(group)]}, message, filtered, scratch));
    });
    FilterSums all;
    for (const FilterSums& part : parts) all.add(part);
    if (!(all.least_share > doubt) || !std::isfinite(all.quadratic_form)) return {};
    return all;
  }

  /// Smooths from the messages after the stretches, and keeps those after the other tiles unless `kept` is null.
  InverseCovariance::Adjoints smooth(const Messages& filtered, const Messages& smoothed, Messages* kept,
                                     const SmootherRequest& request, Workers& workers) const {
    Matrix gradients = Matrix::Zero(request.shape.size, groups_);
    Vector traces = Vector::Zero(groups_);
    each_group(workers, [&](Index group, Scratch& scratch) {
      LaneFilter lanes(series_, c_, request.shape.size > 0 ? LaneFilter::for_gradient : LaneFilter::for_smoothing,
                       scratch);
      const LaneView ahead = LaneView::zeros(d_ + c_, d_, scratch);
      const LaneView behind = LaneView::zeros(d_ + c_, d_, scratch);
      each_tile(group, length_ - 1, [&](Index lane, Index k) { behind.put(lane, smoothed[k]); });
      for (Index n = length_ - 1; n >= 0; --n) {
        const Scratch::Frame frame(scratch);
        each_tile(group, n, [&](Index lane, Index k) {
          ahead.put(lane, filtered[k]);
          if (kept != nullptr) behind.get(lane, (*kept)[k]);
        });
        read(lanes, group, n);
        prefetch_rows(group, n - 1);
        lanes.advance(ahead, scratch);
        each_tile(group, n - 1, [&](Index, Index k) { prefetch_entries(filtered[k].data, (d_ + c_) * d_); });
        lanes.retreat(behind, request, view(gradients).col(group));
        write(lanes, group, n, request);
      }
      if (request.shape.size > 0) traces(group) = lanes.finish(view(gradients).col(group));
    });
    InverseCovariance::Adjoints result{Vector::Zero(request.shape.size), view(traces).sum()};
    for (Index group = 0; group < groups_; ++group) view(result.gradient).add(view(gradients).col_range(group, 1));
    return result;
  }

 private:
  /// A share of a variance below this has too few digits left.
  static constexpr double doubt = 1e-11;
  /// A correlation below this is a billionth of the rounding error in a message.
  static constexpr double forgotten = 1e-25;

  struct Summary {
    /// [D₀; m₀ᵀ; −Φᵀ]
    Matrix message{};
    /// Its last rows are [λ₀, Λ₀].
    Matrix gram{};
  };

  void each_group(Workers& workers, Workers::Task task) const {
    workers.run(groups_, product_of(series_.noise.size(), 20, d_ + 4, d_ + 4), task);
  }
  /// Calls `use` with each lane and the number of tile n of its stretch, unless it has no such tile.
  template <class Use>
  void each_tile(Index group, Index n, const Use& use) const {
    if (n < 0 || n >= length_) return;
    for (Index lane = 0, k = group * stretch_lanes * length_ + n; lane < stretch_lanes && k < tiles_; k += length_)
      use(lane++, k);
  }

  /// The lanes read dozens of arrays in short pieces, which is more than a processor foresees by itself.
  static void prefetch_entries(const double* first, Index count) {
    for (Index i = 0; i < count; i += cache_line / Index{sizeof(double)}) prefetch(first + i);
    prefetch(first + count - 1);
    // GCC drops the calls of a function that does nothing but prefetch. The fence compiles to no instruction.
    std::atomic_signal_fence(std::memory_order_seq_cst);
  }
  void prefetch_rows(Index group, Index n) const {
    each_tile(group, n, [&](Index, Index k) {
      const auto [first, rows] = series_.line->rows(k);
      // The first step needs the time before the tile.
      const Index before = std::min<Index>(first, 1);
      prefetch_entries(series_.line->times().data() + first - before, rows + before);
      prefetch_entries(series_.noise.data() + first, rows);
      for (Index c = 0; c < c_; ++c) prefetch_entries(view(series_.residuals).col(c) + first, rows);
    });
  }

  void read(const LaneFilter& lanes, Index group, Index n) const {
    const Timeline& line = *series_.line;
    const Index count = line.tile_rows() * stretch_lanes;
    std::fill_n(lanes.steps.data, count, 0.0);
    std::fill_n(lanes.present.data, count, 0.0);
    std::fill_n(lanes.noise.data, count, series_.space->summands.front().weight);
    each_tile(group, n, [&](Index lane, Index k) {
      const auto [first, rows] = line.rows(k);
      for (Index i = 0; i < rows; ++i) {
        lanes.steps(i)[lane] = line.step_to(first + i);
        lanes.noise(i)[lane] = series_.noise(first + i);
        lanes.present(i)[lane] = 1;
      }
      lanes.residuals.put(lane, view(series_.residuals).row_range(first, rows));
    });
  }
  void write(const LaneFilter& lanes, Index group, Index n, const SmootherRequest& request) const {
    each_tile(group, n, [&](Index lane, Index k) {
      const auto [first, rows] = series_.line->rows(k);
      for (Index i = 0; i < rows; ++i) {
        const Index row = request.row_at(first + i);
        for (Index c = 0; c < request.weights.cols; ++c) request.weights(row, c) = lanes.weights(i, c)[lane];
        if (request.diagonal) request.diagonal(row, 0) = lanes.diagonal(i)[lane];
      }
    });
  }

  /// Filters as if nothing came before, and returns the number of tiles after which Φ has vanished, or else of all.
  /// Columns of zeros whose means start at −I have the innovations of U.
  Index filter_head(Index group, LaneFilter& lanes, LaneView message, Scratch& scratch) const {
    const LaneView phi = message.from(d_ + c_);
    for (Index i = 0; i < d_; ++i) std::fill_n(phi(i, i), stretch_lanes, -1.0);
    Index n = 0;
    for (bool remembers = true; remembers;) {
      const Scratch::Frame frame(scratch);
      read(lanes, group, n++);
      prefetch_rows(group, n);
      lanes.advance(message, scratch);
      remembers = false;
      each_tile(group, n, [&](Index lane, Index) {
        for (Index e = 0; e < d_ * d_ && !remembers; ++e)
          remembers = !(std::abs(phi(e % d_, e / d_)[lane]) < forgotten);
      });
    }
    return n;
  }
  Summary summary_of(Index lane, LaneView message, LaneView gram) const {
    Summary own{Matrix(2 * d_ + c_, d_), Matrix(c_ + d_, c_ + d_)};
    message.get(lane, view(own.message));
    gram.get(lane, view(own.gram));
    mirror_lower(view(own.gram));
    return own;
  }

  /// Moves the true message through some tiles of each stretch, and keeps it after each, except at a cut.
  FilterSums advance(Index group, Range tiles, LaneView message, Messages& filtered, Scratch& scratch) const {
    LaneFilter lanes(series_, c_, LaneFilter::for_sums, scratch);
    for (Index n = tiles.first; n < tiles.end(); ++n) {
      const Scratch::Frame frame(scratch);
      read(lanes, group, n);
      prefetch_rows(group, n + 1);
      lanes.advance(message, scratch);
      each_tile(group, n, [&](Index lane, Index k) {
        if (n + 1 < length_ || k + 1 == tiles_) message.get(lane, filtered[k + 1]);
      });
    }
    FilterSums sums;
    for (Index lane = 0; lane < stretch_lanes; ++lane) {
      sums.add({0, lanes.sums(LaneFilter::log_determinant)[lane] / 2, lanes.sums(LaneFilter::least_share)[lane]});
      for (Index c = 0; c < c_; ++c) sums.quadratic_form += lanes.gram(c, c)[lane];
    }
    return sums;
  }

  /// Finds the messages at the cuts, from the filter's at the first.
  bool join(const std::vector<Summary>& summaries, Messages& filtered, Messages& smoothed) const {
    const auto times = [](View<const double> a, View<const double> b, bool transposed = false) {
      Matrix product(a.rows, transposed ? b.rows : b.cols);
      multiply<double>(view(product), a, b, {.transposed = transposed});
      return product;
    };
    const Index count = divide_up(tiles_, length_);
    // For each stretch, [Λ₀ X; bᵀ X] and −Φ X.
    std::vector<std::pair<Matrix, Matrix>> back;
    for (Index s = 0; s < count; ++s) {
      const Summary& own = summaries[to_size(s)];
      const View<const double> before = filtered[s * length_];
      const View<const double> information = view(own.gram).block(c_, c_, d_, d_);
      const Matrix phi = transposed(view(own.message).row_range(d_ + c_, d_));
      // This is [I − D Λ₀; bᵀ].
      Matrix left = Matrix::Zero(d_ + c_, d_);
      set_identity(view(left).row_range(0, d_));
      view(left).row_range(d_, c_).assign(view(own.gram).block(0, c_, c_, d_));
      multiply<double>(view(left), before, information, {.scale = -1, .accumulate = true});
      // Solving with I − Λ₀ D for [Λ₀, b, −Φᵀ] gives the transposes of what is wanted.
      Matrix solved =
          transposed(view(stacked(stacked(copy_of(information), copy_of(view(left).row_range(d_, c_))), phi)));
      if (!(solve_square(transposed(view(left).row_range(0, d_)), solved) > doubt)) return false;
      const auto& [evidence, closed] = back.emplace_back(transposed(view(solved).col_range(0, d_ + c_)),
                                                         transposed(view(solved).col_range(d_ + c_, d_)));
      if (s + 1 == count) break;
      // This is [−Φ X D; (X D b − m)ᵀ], where X D = D Xᵀ.
      Matrix propagated =
          times(view(stacked(closed, copy_of(view(evidence).row_range(d_, c_)))), before.row_range(0, d_));
      add_scaled<double>(view(propagated).row_range(d_, c_), before.row_range(d_, c_), -1);
      const View<double> after = filtered[(s + 1) * length_];
      after.assign(view(times(view(propagated), view(phi), true)));
      after.add(view(own.message).row_range(0, d_ + c_));
      symmetrise(after.row_range(0, d_));
    }
    Matrix message = series_.first_message();
    for (Index s = count - 1; s >= 0; --s) {
      smoothed[std::min((s + 1) * length_, tiles_) - 1].assign(view(message));
      const auto& [evidence, closed] = back[to_size(s)];
      const Matrix moved = times(view(message), view(closed));
      message = evidence;
      multiply<double>(view(message).row_range(0, d_), view(transposed(view(closed))), view(moved).row_range(0, d_),
                       {.accumulate = true});
      add_scaled<double>(view(message).row_range(d_, c_), view(moved).row_range(d_, c_), -1);
      symmetrise(view(message).row_range(0, d_));
    }
    return true;
  }

  const SeriesReadings& series_;
  Index d_;
  Index c_;
  Index tiles_;
  /// A group is the stretches that share registers. Each stretch has `length_` tiles, until there are none left.
  Index groups_;
  Index length_;
};

}  // namespace gpstack::detail
