// A series to be solved, and what a pass over it is asked for and finds.
#pragma once

#include <algorithm>
#include <memory>

#include "gpstack/inference/regression/solver.hpp"
#include "gpstack/inference/series/state_space.hpp"
#include "gpstack/inference/series/timeline.hpp"

namespace gpstack::detail {

/// Its rows are in order of time.
struct SeriesReadings {
  std::shared_ptr<const StateSpace> space{};
  std::shared_ptr<const Timeline> line{};
  Vector noise{};
  Matrix residuals{};

  Index states() const { return space->states; }
  Index columns() const { return residuals.cols(); }
  /// The filter's message before any row. tile_filter.hpp says what messages are.
  Matrix first_message() const { return Matrix::Zero(states() + columns(), states()); }
};

/// What the filter finds.
struct FilterSums {
  double quadratic_form{};
  double half_log_determinant{};
  /// The least share of a row's variance that the earlier rows leave.
  double least_share{1};

  void add(const FilterSums& other) {
    quadratic_form += other.quadratic_form;
    half_log_determinant += other.half_log_determinant;
    least_share = std::min(least_share, other.least_share);
  }
};

/// What the smoother is asked for. Whatever is empty is not wanted.
struct SmootherRequest {
  /// Where to write the weights α and the diagonal of C⁻¹.
  View<double> weights{};
  View<double> diagonal{};
  /// The row of those for each position in time, if they are not in order.
  const Index* order{};
  /// The gradient is that of the adjoint ½ (α J αᵀ − targets · C⁻¹), where J mixes the columns, or is I if empty.
  GradientShape shape{};
  Matrix mixing{};

  Index row_at(Index position) const { return order != nullptr ? order[position] : position; }
};

}  // namespace gpstack::detail
