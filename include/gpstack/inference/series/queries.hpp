// The posterior at new times. A query is one more row of the tile that it falls in, and has no reading.
//
// Let k, u and v be its prior covariances with the tile's rows, the state before them and the state at their end. In
// the terms of tile_filter.hpp,
//
//   w = L⁻¹ (k − U D u)             g = v − A D u − Wᵀ w
//   mean = uᵀ m + wᵀ z + gᵀ λ′      variance = prior − uᵀ D u − wᵀ w − gᵀ Λ′ g
//
// All of it is linear in (k, u, v), so the derivatives of those by the time give the slopes.
#pragma once

#include <algorithm>
#include <optional>
#include <span>
#include <utility>

#include "gpstack/inference/series/smoother.hpp"

namespace gpstack::detail {

/// Queries of one tile, one in each row, in scratch memory.
class TileQueries {
 public:
  /// Their covariances start at zero. The filter must be conditioned on the tile.
  TileQueries(const Smoother& series, const TileFilter& filter, Index tile, Index count, Scratch& scratch)
      : series_(series),
        filter_(filter),
        tile_(tile),
        scratch_(scratch),
        d_(series.space->states),
        n_(filter.prior.rows),
        left_(scratch.zeros<double>(count, n_ + 2 * d_)),
        right_(scratch.matrix<double>(count, n_ + 2 * d_)),
        prior_(scratch.zeros<double>(count, 1)),
        mean_(scratch.matrix<double>(count, series.columns())) {}

  // `explain` turns k into w, and v into g.
  View<double> k() const { return left_.col_range(0, n_); }
  View<double> u() const { return left_.col_range(n_, d_); }
  View<double> v() const { return left_.col_range(n_ + d_, d_); }

  /// Fills the rows from `first` on with the function, or one term of it, at these times. With `slopes`, as many rows
  /// after them get the derivatives.
  void set_times(Index first, std::span<const double> times, std::optional<Index> term = {},
                 bool slopes = false) const {
    const Scratch::Frame frame(scratch_);
    const Index count = std::ssize(times);
    const View<double> lags = scratch_.matrix<double>(count * (n_ + 1), 1);
    // Before the first row the filter knows nothing, so any lag to the state before it will do.
    for (Index q = 0; q < count; ++q) {
      for (Index i = -1; i < n_; ++i) lags(q * (n_ + 1) + i + 1, 0) = std::abs(times[to_size(q)] - time_of(i));
    }
    for (const Summand& summand : series_.space->summands) {
      if (term.value_or(summand.term) != summand.term) continue;
      const Scratch::Frame inner(scratch_);
      for (Index q = 0; q < count; ++q) {
        const double t = times[to_size(q)];
        prior_(first + q, 0) += summand.amplitude(t) * summand.amplitude(t);
        if (slopes) prior_(first + count + q, 0) += summand.amplitude(t) * summand.amplitude_slope(t);
      }
      if (summand.size == 0) continue;
      const Transitions transitions(summand.factors, lags, slopes ? Process::by_lag : Process::value, scratch_);
      const auto add_all = [&](Index row, View<const double> table, bool of_lag, bool of_amplitude) {
        for (Index q = 0; q < count; ++q) {
          const double t = times[to_size(q)];
          add(row + q, summand, t, table.row_range(q * (n_ + 1), n_ + 1),
              of_amplitude ? summand.amplitude_slope(t) : summand.amplitude(t), of_lag);
        }
      };
      const View<const double> table = transitions.table();
      add_all(first, table, false, false);
      if (!slopes) continue;
      add_all(first + count, table, false, true);
      for (std::size_t f = 0; f < summand.factors.size(); ++f)
        add_all(first + count, transitions.table(f, Process::by_lag), true, false);
    }
  }

  /// Conditions the queries on all rows of the series.
  void explain() const {
    const Scratch::Frame frame(scratch_);
    const Index c = series_.columns();
    const View<const double> filtered = series_.filtered(tile_);
    const View<const double> smoothed = series_.smoothed(tile_);
    const View<double> du = right_.col_range(n_, d_);
    const ProductForm less{.scale = -1, .accumulate = true, .transposed = true};
    const ProductForm more{.accumulate = true, .transposed = true};
    multiply<double>(k(), u(), filter_.explained(), {.scale = -1, .accumulate = true});
    solve_rows<double>(k(), filter_.factor());
    right_.col_range(0, n_).assign(k());
    multiply<double>(du, u(), filtered.row_range(0, d_));
    series_.space->times_transition(v(), du, filter_.prior.a(), less);
    multiply<double>(v(), k(), filter_.gains().row_range(0, d_), less);
    multiply<double>(right_.col_range(n_ + d_, d_), v(), smoothed.row_range(0, d_));
    multiply<double>(mean_, u(), filtered.row_range(d_, c), {.transposed = true});
    multiply<double>(mean_, k(), filter_.gains().row_range(d_, c), more);
    multiply<double>(mean_, v(), smoothed.row_range(d_, c), more);
  }

  View<const double> mean() const { return mean_; }
  /// The posterior covariance of row a with row b, where b is a or the query that a is the slope of.
  double covariance(Index a, Index b) const {
    double explained = 0;
    for (Index j = 0; j < left_.cols; ++j) explained += left_(a, j) * right_(b, j);
    return prior_(a, 0) - explained;
  }
  /// Takes what the series explains from the covariances of some rows with all.
  void subtract_explained(View<double> covariances, Range rows) const {
    multiply<double>(covariances, left_.row_range(rows.first, rows.count), right_,
                     {.scale = -1, .accumulate = true, .transposed = true});
  }

 private:
  /// Row −1 is the state before the tile.
  double time_of(Index row) const { return series_.line->time_before(series_.line->rows(tile_).first + row + 1); }

  /// Adds one summand's covariances, from its transitions over the lags to the state before and to each row. A lag
  /// grows with the query's time if it is to an earlier row, and shrinks if it is to a later one.
  void add(Index row, const Summand& summand, double t, View<const double> table, double scale, bool of_lag) const {
    const double level = summand.amplitude(1);
    for (Index i = 0; i < n_; ++i) {
      const double sign = of_lag ? static_cast<double>(t > time_of(i)) - static_cast<double>(t < time_of(i)) : 1;
      k()(row, i) += sign * scale * table(i + 1, 0) * (summand.degree > 0 ? summand.amplitude(time_of(i)) : level);
    }
    for (Index s = 0; s < summand.size; ++s) {
      u()(row, summand.first + s) += scale * table(0, s * summand.size);
      v()(row, summand.first + s) += (of_lag ? -scale : scale) * table(n_, s);
    }
  }

  const Smoother& series_;
  const TileFilter& filter_;
  Index tile_;
  Scratch& scratch_;
  Index d_;
  Index n_;
  /// [w, u, g] and [w, D u, Λ′ g]
  View<double> left_;
  View<double> right_;
  View<double> prior_;
  View<double> mean_;
};

/// The rows of x in order of time, and those times.
struct SortedQueries {
  SortedQueries(View<const double> x, Index column, Scratch& scratch)
      : rows(scratch.array<Index>(x.rows)), times(scratch.array<double>(x.rows)) {
    for (Index i = 0; i < x.rows; ++i) rows[to_size(i)] = i;
    std::sort(rows.begin(), rows.end(),
              [&](Index a, Index b) { return std::pair{x(a, column), a} < std::pair{x(b, column), b}; });
    for (std::size_t n = 0; n < rows.size(); ++n) times[n] = x(rows[n], column);
  }

  /// Returns how many queries from `first` on lie in the tile, up to `most`.
  Index count_in(const Timeline& line, Index tile, Index first, Index most) const {
    const auto from = times.begin() + first;
    const auto to = from + std::min(most, std::ssize(times) - first);
    return (tile < line.tiles() ? std::lower_bound(from, to, line.time_before(line.rows(tile).end())) : to) - from;
  }

  std::span<Index> rows;
  std::span<double> times;
};

/// Writes the posterior of the function, or of one term, at the rows of x.
inline void series_marginals(const Smoother& series, std::optional<Index> term, View<const double> x, MarginalViews out,
                             Scratch& scratch) {
  const Scratch::Frame frame(scratch);
  const SortedQueries sorted(x, series.space->column(), scratch);
  TileFilter filter(*series.space, *series.line, series.columns(), scratch);
  for (Index first = 0, last_tile = -1; first < x.rows;) {
    const Scratch::Frame inner(scratch);
    const Index tile = series.line->tile_at(sorted.times[to_size(first)]);
    const Index count = sorted.count_in(*series.line, tile, first, 32);
    if (std::exchange(last_tile, tile) != tile) series.replay(filter, tile);
    const TileQueries queries(series, filter, tile, count, scratch);
    queries.set_times(0, sorted.times.subspan(to_size(first), to_size(count)), term);
    queries.explain();
    for (Index q = 0; q < count; ++q) {
      const Index row = sorted.rows[to_size(first++)];
      out.mean.row_range(row, 1).assign(queries.mean().row_range(q, 1));
      if (out.variance) out.variance.row_range(row, 1).fill(std::max(queries.covariance(q, q), 0.0));
    }
  }
}

/// The same at one row, with its pullback.
inline void series_slopes(const Smoother& series, View<const double> x, Scratch& scratch, UseMarginals use) {
  const Scratch::Frame frame(scratch);
  const Index column = series.space->column();
  const Index tile = series.line->tile_at(x(0, column));
  TileFilter filter(*series.space, *series.line, series.columns(), scratch);
  series.replay(filter, tile);
  const TileQueries queries(series, filter, tile, 2, scratch);
  queries.set_times(0, {&x(0, column), 1}, {}, true);
  queries.explain();
  const MarginalViews out = MarginalViews::zeros(1, series.columns(), scratch);
  out.mean.assign(queries.mean().row_range(0, 1));
  out.variance.fill(std::max(queries.covariance(0, 0), 0.0));
  use(out, [&](MarginalViews adjoint, View<double> dx) {
    dx(0, column) += 2 * adjoint.variance.sum() * queries.covariance(1, 0);
    for (Index c = 0; c < series.columns(); ++c) dx(0, column) += adjoint.mean(0, c) * queries.mean()(1, c);
  });
}

}  // namespace gpstack::detail
