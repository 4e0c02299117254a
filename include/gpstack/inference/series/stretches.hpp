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
#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>
#include <vector>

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

  /// Keeps the filter's message before each tile and after the last, and the smoother's after each stretch. It gives
  /// up, and returns nothing, if rounding is too near for the filter in tiles to be sure of the same result.
  std::optional<FilterSums> filter(View<double> filtered, View<double> smoothed, Workers& workers) const {
    std::vector<Summary> summaries(to_size(groups_ * stretch_lanes));
    each_group(workers, [&](Index group, Scratch& scratch) { summarise(group, summaries, scratch); });
    if (!join(summaries, filtered, smoothed)) return {};
    std::vector<FilterSums> parts(to_size(groups_));
    each_group(workers,
               [&](Index group, Scratch& scratch) { parts[to_size(group)] = advance(group, filtered, scratch); });
    FilterSums all;
    for (const FilterSums& part : parts) all.add(part);
    if (!(all.least_share > doubt) || !std::isfinite(all.quadratic_form)) return {};
    return all;
  }

  /// Smooths from the messages after the stretches, and keeps those after the other tiles unless `kept` is empty.
  InverseCovariance::Adjoints smooth(View<const double> filtered, View<const double> smoothed, View<double> kept,
                                     const SmootherRequest& request, Workers& workers) const {
    Matrix gradients = Matrix::Zero(request.shape.size, groups_);
    Vector traces = Vector::Zero(groups_);
    each_group(workers, [&](Index group, Scratch& scratch) {
      LaneFilter lanes(series_, c_, request.shape.size > 0, scratch);
      const LaneView ahead = LaneView::zeros(d_ + c_, d_, scratch);
      const LaneView behind = LaneView::zeros(d_ + c_, d_, scratch);
      each_tile(group, length_ - 1, [&](Index lane, Index k) { behind.put(lane, series_.message_in(smoothed, k)); });
      for (Index n = length_ - 1; n >= 0; --n) {
        const Scratch::Frame frame(scratch);
        each_tile(group, n, [&](Index lane, Index k) {
          ahead.put(lane, series_.message_in(filtered, k));
          if (kept) behind.get(lane, series_.message_in(kept, k));
        });
        read(lanes, group, n);
        lanes.advance(ahead, scratch);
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

  struct Summary {
    /// [D₀; m₀ᵀ; −Φᵀ]
    Matrix message{};
    /// Its last rows are [λ₀, Λ₀].
    Matrix gram{};
  };

  void each_group(Workers& workers, Workers::Task task) const {
    workers.run(groups_, product_of(series_.noise.size(), 20, d_ + 4, d_ + 4), task);
  }
  /// Calls `use` with each lane and the number of tile n of its stretch, unless that is past the end.
  template <class Use>
  void each_tile(Index group, Index n, const Use& use) const {
    for (Index lane = 0, k = group * stretch_lanes * length_ + n; lane < stretch_lanes && k < tiles_; k += length_)
      use(lane++, k);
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

  /// Columns of zeros whose means start at −I have the innovations of U.
  void summarise(Index group, std::vector<Summary>& summaries, Scratch& scratch) const {
    LaneFilter lanes(series_, c_ + d_, false, scratch);
    const LaneView message = LaneView::zeros(2 * d_ + c_, d_, scratch);
    for (Index i = 0; i < d_; ++i) std::fill_n(message(d_ + c_ + i, i), stretch_lanes, -1.0);
    for (Index n = 0; n < length_; ++n) {
      const Scratch::Frame frame(scratch);
      read(lanes, group, n);
      lanes.advance(message, scratch);
    }
    for (Index lane = 0; lane < stretch_lanes; ++lane) {
      Summary& own = summaries[to_size(group * stretch_lanes + lane)];
      own = {Matrix(2 * d_ + c_, d_), Matrix(c_ + d_, c_ + d_)};
      message.get(lane, view(own.message));
      lanes.gram.get(lane, view(own.gram));
      mirror_lower(view(own.gram));
    }
  }

  FilterSums advance(Index group, View<double> filtered, Scratch& scratch) const {
    LaneFilter lanes(series_, c_, false, scratch);
    const LaneView message = LaneView::zeros(d_ + c_, d_, scratch);
    each_tile(group, 0, [&](Index lane, Index k) { message.put(lane, series_.message_in(filtered, k)); });
    for (Index n = 0; n < length_; ++n) {
      const Scratch::Frame frame(scratch);
      read(lanes, group, n);
      lanes.advance(message, scratch);
      each_tile(group, n, [&](Index lane, Index k) {
        if (n + 1 < length_ || k + 1 == tiles_) message.get(lane, series_.message_in(filtered, k + 1));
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
  bool join(const std::vector<Summary>& summaries, View<double> filtered, View<double> smoothed) const {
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
      const View<const double> before = series_.message_in(filtered, s * length_);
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
      const View<double> after = series_.message_in(filtered, (s + 1) * length_);
      after.assign(view(times(view(propagated), view(phi), true)));
      after.add(view(own.message).row_range(0, d_ + c_));
      symmetrise(after.row_range(0, d_));
    }
    Matrix message = series_.first_message();
    for (Index s = count - 1; s >= 0; --s) {
      series_.message_in(smoothed, std::min((s + 1) * length_, tiles_) - 1).assign(view(message));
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
