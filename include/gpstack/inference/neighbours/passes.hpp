// Passes over the conditionals of all rows, on all threads. No factor is kept, since it is cheaper to compute it again.
#pragma once

#include <algorithm>
#include <atomic>
#include <cmath>
#include <optional>
#include <vector>

#include "gpstack/inference/neighbours/conditionals.hpp"
#include "gpstack/inference/regression/solver.hpp"

namespace gpstack::detail {

inline constexpr Index conditionals_in_a_task = 64;

inline double operations_for(const RowsByPosition& rows, const NeighbourLists& lists, Index count) {
  const Index size = lists.width() + 1;
  return product_of(count, size, size, size / 3 + 40 + 3 * rows.inputs.rows());
}

/// Vecchia's log density of the residuals, which is the sum of the conditionals', and its derivatives.
struct VecchiaSums {
  double quadratic_form{};
  double half_log_determinant{};
  /// The most that any factorisation magnifies rounding.
  double growth{1};
  /// The gradient is empty unless it was asked for.
  InverseCovariance::Adjoints adjoints{};

  void add(const VecchiaSums& part) {
    quadratic_form += part.quadratic_form;
    half_log_determinant += part.half_log_determinant;
    growth = std::isnan(part.growth) ? part.growth : std::max(growth, part.growth);
    adjoints.trace += part.adjoints.trace;
    view(adjoints.gradient).add(view(part.adjoints.gradient));
  }
};

/// What one task finds. Its shares of the weights fall on rows of other tasks, so it lists them, to be added in order.
struct VecchiaTask {
  VecchiaSums sums{};
  std::vector<std::int32_t> positions{};
  /// A column for each target.
  Buffer<double> shares{};

  void run(const RowsByPosition& rows, const NeighbourLists& lists, Range own, const GradientShape& wanted,
           bool with_weights, Scratch& scratch) {
    const Index lanes = lane_count();
    const Index targets = rows.residuals.rows();
    sums = {.adjoints = {Vector::Zero(wanted.size)}};
    positions.clear();
    if (with_weights) shares.resize(conditionals_in_a_task * (lists.width() + 2), targets);
    for (Index first = own.first; first < own.end(); first += lanes) {
      const Scratch::Frame frame(scratch);
      const Index count = std::min(lanes, own.end() - first);
      Conditionals batch(rows, lists, {first, count}, lanes, scratch);
      batch.find_slopes(wanted.targets, scratch);
      for (Index lane = 0; lane < count; ++lane) {
        const double weight = lists.row(first + lane).weight;
        for (Index t = 0; t < targets; ++t) sums.quadratic_form += weight * batch.error(lane, t) * batch.error(lane, t);
        sums.half_log_determinant += 0.5 * weight * std::log(batch.variance(lane));
        const double growth = std::max(batch.growth(lane), batch.own_growth(lane));
        if (!(growth <= sums.growth) && !std::isnan(sums.growth)) sums.growth = growth;
      }
      if (with_weights) {
        for (Index t = 0; t < targets; ++t) batch.write_shares(t, shares.view().col(t) + positions.size());
        positions.insert(positions.end(), batch.positions().begin(), batch.positions().end());
      }
      if (wanted.size > 0) sums.adjoints.trace += batch.pull_back({sums.adjoints.gradient.data()}, scratch);
    }
  }

  void add_shares(Matrix& weights) const {
    for (Index t = 0; t < weights.rows(); ++t) {
      for (Index n = 0; n < std::ssize(positions); ++n) {
        if (const Index at = positions[to_size(n)]; at >= 0) weights(t, at) += shares.view()(n, t);
      }
    }
  }
};

/// Returns nothing if some covariance is singular to rounding. Unless `weights` is null, it is set to α by position.
inline std::optional<VecchiaSums> sum_conditionals(const RowsByPosition& rows, const NeighbourLists& lists,
                                                   const GradientShape& wanted, Matrix* weights, Workers& workers) {
  const Index count = lists.size();
  const Index tasks = divide_up(count, conditionals_in_a_task);
  // The tasks run in waves, so that their results take a few megabytes at any time.
  const Index task_values = wanted.size + conditionals_in_a_task * (lists.width() + 2) * (rows.residuals.rows() + 1);
  std::vector<VecchiaTask> wave(to_size(std::min(tasks, std::max<Index>((1 << 19) / task_values, 4 * threads()))));
  VecchiaSums total{.adjoints = {Vector::Zero(wanted.size)}};
  if (weights != nullptr) set_zero(*weights, rows.residuals.rows(), rows.residuals.cols());
  for (Index first = 0; first < tasks; first += std::ssize(wave)) {
    const Index size = std::min(std::ssize(wave), tasks - first);
    workers.run(size, operations_for(rows, lists, size * conditionals_in_a_task), [&](Index n, Scratch& scratch) {
      const Range own = Range::piece(first + n, conditionals_in_a_task, count);
      wave[to_size(n)].run(rows, lists, own, wanted, weights != nullptr, scratch);
    });
    for (const VecchiaTask& task : std::span(wave).first(to_size(size))) {
      total.add(task.sums);
      if (weights != nullptr) task.add_shares(*weights);
    }
    if (!(total.growth * pivot_tolerance<double>(lists.width() + 1) < 1)) return {};
  }
  return total;
}

/// Returns each row's marginals given its list, by position, or nothing if some covariance is singular to rounding.
inline std::optional<Marginals> marginals_given(const RowsByPosition& rows, const NeighbourLists& lists,
                                                Workers& workers) {
  const Index count = rows.inputs.cols();
  const Index lanes = lane_count();
  Marginals result{Matrix(rows.residuals.rows(), count), Matrix(1, count)};
  std::atomic<bool> singular{false};
  workers.run(divide_up(count, conditionals_in_a_task), operations_for(rows, lists, count),
              [&](Index task, Scratch& scratch) {
                const Range own = Range::piece(task, conditionals_in_a_task, count);
                for (Index first = own.first; first < own.end() && !singular; first += lanes) {
                  const Scratch::Frame frame(scratch);
                  const Range some{first, std::min(lanes, own.end() - first)};
                  const Conditionals batch(rows, lists, some, lanes, scratch);
                  for (Index lane = 0; lane < some.count; ++lane) {
                    if (!(batch.growth(lane) * pivot_tolerance<double>(lists.width() + 1) < 1)) singular = true;
                    for (Index t = 0; t < result.mean.rows(); ++t) result.mean(t, first + lane) = batch.mean(lane, t);
                    result.variance(first + lane) = batch.latent_variance(lane) + rows.jitter;
                  }
                }
              });
  return singular ? std::nullopt : std::optional(std::move(result));
}

}  // namespace gpstack::detail
