// Rows that repeat a place are pooled for predictions, or the readings of one station would crowd out all others.
//
// Independent readings rᵢ of one value, with variances vᵢ, say exactly what one reading does that has the variance
// v = 1 / Σ (1 / vᵢ) and the value v Σ rᵢ / vᵢ.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <vector>

#include "gpstack/inference/neighbours/lists.hpp"
#include "gpstack/inference/neighbours/metric.hpp"

namespace gpstack::detail {

/// Points in a tree, and their inputs with a column for each position.
struct SearchedPoints {
  SearchedPoints(const Matrix& x, const Metric& metric, Workers& workers)
      : tree(view(x), metric.axes(), workers), inputs(by_position(view(x))) {}

  /// Returns a column for each position, with the values of that row.
  Matrix by_position(View<const double> rows) const {
    Matrix columns(rows.cols, rows.rows);
    for (Index at = 0; at < rows.rows; ++at) {
      for (Index d = 0; d < rows.cols; ++d) columns(d, at) = rows(tree.row_at(at), d);
    }
    return columns;
  }
  /// The inverse of `by_position`.
  void to_rows(const Matrix& columns, View<double> rows) const {
    for (Index at = 0; at < rows.rows; ++at) {
      for (Index d = 0; d < rows.cols; ++d) rows(tree.row_at(at), d) = columns(d, at);
    }
  }

  KdTree tree;
  Matrix inputs;
};

/// A noise, and a residual for each target, with a column for each position.
struct Readings {
  Matrix noise{};
  Matrix residuals{};
};

/// The distinct places among some rows.
struct Places {
  SearchedPoints points;
  /// For each position of the rows, that of its place.
  std::vector<std::int32_t> of_row;

  /// Returns nothing if no place is repeated. The nearest earlier row of a repeat is the first row at its place.
  static std::optional<Places> find(const Matrix& x, const Metric& metric, const KdTree& tree,
                                    const NeighbourLists& earlier, Workers& workers) {
    const auto first_at = [&](Index at) -> Index {
      return !earlier.of(at).empty() && tree.coincide(at, earlier.of(at).front()) ? earlier.of(at).front() : at;
    };
    std::vector<Index> firsts;
    for (Index at = 0; at < tree.size(); ++at) {
      if (first_at(at) == at) firsts.push_back(at);
    }
    if (std::ssize(firsts) == tree.size()) return {};
    std::vector<Index> rows = firsts;
    for (Index& row : rows) row = tree.row_at(row);
    Places places{{rows_of(x, rows), metric, workers}, std::vector<std::int32_t>(to_size(tree.size()))};
    for (std::int32_t place = 0; place < std::ssize(firsts); ++place)
      places.of_row[to_size(firsts[to_size(places.points.tree.row_at(place))])] = place;
    for (Index at = 0; at < tree.size(); ++at) places.of_row[to_size(at)] = places.of_row[to_size(first_at(at))];
    return places;
  }

  /// The jitter and a kernel's white terms are independent between readings too. A prediction adds them to the noise
  /// once, so they are taken out of the result.
  Readings pool(const AnyKernel& kernel, const Readings& rows, double jitter, double unit, Scratch& scratch) const {
    const Index count = points.tree.size();
    Vector white(count);
    for (Index place = 0; place < count; ++place) {
      const Scratch::Frame frame(scratch);
      const View<double> f =
          features_of<double>(kernel, {view(points.inputs).col(place), 1, points.inputs.rows(), 1}, scratch);
      double shared = 0;
      kernel.tile<double>({f, f}, {&shared, 1, 1, 1}, scratch);
      // The two are computed in different ways, so a difference of rounding is none.
      const double own = diagonal_of<double>(kernel, f, scratch)(0, 0);
      white(place) = jitter + (own - shared > 1e-13 * own ? own - shared : 0);
    }
    Readings pooled{Matrix::Zero(1, count), Matrix::Zero(rows.residuals.rows(), count)};
    for (Index at = 0; const Index place : of_row) {
      const double weight = 1 / std::max((rows.noise(at) + white(place)) / unit, 1e-100);
      pooled.noise(place) += weight;
      for (Index t = 0; t < rows.residuals.rows(); ++t) pooled.residuals(t, place) += weight * rows.residuals(t, at);
      ++at;
    }
    for (Index place = 0; place < count; ++place) {
      for (Index t = 0; t < rows.residuals.rows(); ++t) pooled.residuals(t, place) /= pooled.noise(place);
      pooled.noise(place) = unit / pooled.noise(place) - white(place);
    }
    return pooled;
  }
};

}  // namespace gpstack::detail
