// Problems that are cheaper or smoother than a given one, and have the same coordinates.
#pragma once

#include <memory>
#include <utility>
#include <vector>

#include "gpstack/inference/regression/spec.hpp"
#include "gpstack/linalg/neighbours.hpp"
#include "gpstack/linalg/patchwork.hpp"
#include "gpstack/linalg/principal.hpp"
#include "gpstack/optimize/coordinates.hpp"

namespace gpstack::detail {

/// The same parts with the same units, on some of the rows.
inline std::shared_ptr<Problem> on_subset(const Problem& problem, const std::vector<Index>& rows) {
  return std::make_shared<Problem>(Problem{problem.spec, std::make_shared<const Data>(problem.data->subset(rows))});
}

/// A solver that is not dense takes any number of rows. The search works on about so many of them, and the first stage
/// of a fit and the checks after it on so many.
inline constexpr Index searched_rows = 1200;
inline constexpr Index first_stage_rows = 8000;

inline bool is_worth_thinning(const Problem& problem, Index rows) {
  return !problem.spec.solver->is_dense() && problem.data->rows() > 2 * rows;
}

/// The problem on a `patchwork` of about so many rows, if that is worth it.
inline std::shared_ptr<const Problem> thinned(std::shared_ptr<const Problem> problem, Index rows) {
  const Data& data = *problem->data;
  if (!is_worth_thinning(*problem, rows)) return problem;
  // A series has cycles, which only a long stretch shows.
  if (const auto column = problem->spec.solver->time_column(problem->spec.kernel))
    return on_subset(*problem, patchwork(copy_of(view(data.x).col_range(*column, 1)), rows, rows / 4));
  return on_subset(*problem, patchwork(standardised(data.x, problem->spec.head.input_scales.get()), rows));
}

/// The problem with all its values, and the slopes of only so many random rows as give about `most`.
inline std::shared_ptr<const Problem> with_few_slopes(std::shared_ptr<const Problem> problem, Index most) {
  if (problem->data->slope_count() <= most) return problem;
  Data data = *problem->data;
  for (Index n = 0; n < data.rows(); ++n) {
    const View<double> row = view(data.slopes).row_range(permuted(n, data.rows(), 0), 1);
    if (most <= 0) row.fill(std::nan(""));
    for (Index d = 0; d < row.cols; ++d) most -= std::isnan(row(0, d)) ? 0 : 1;
  }
  return std::make_shared<Problem>(Problem{problem->spec, std::make_shared<const Data>(std::move(data))});
}

/// The problem on the latest rows along one column.
inline std::shared_ptr<const Problem> latest(std::shared_ptr<const Problem> problem, Index column, Index most) {
  if (problem->data->rows() <= most) return problem;
  const std::vector<Index> rows = sorted_rows(view(problem->data->x).col_range(column, 1));
  return on_subset(*problem, {rows.end() - most, rows.end()});
}

inline AnyKernel kernel_at(RegressionSpec spec, const Vector& point) {
  if (point.size() > 0) Coordinates(ParameterList(spec)).set(point);
  return std::move(spec.kernel);
}

/// The problem with its solver's approximation held as it is at `point`, so that its evidence is smooth. An empty point
/// stands for the problem's own values. For `sampled`, see `Solver::held_at`.
inline std::shared_ptr<const Problem> held_at(std::shared_ptr<const Problem> problem, const Vector& point = {},
                                              bool sampled = false) {
  if (problem->spec.solver->is_exact()) return problem;
  const auto held = std::make_shared<Problem>(*problem);
  held->spec.solver = problem->spec.solver->held_at(kernel_at(problem->spec, point), problem->data->x, sampled);
  return held;
}

}  // namespace gpstack::detail
