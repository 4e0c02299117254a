// An exact GP with rows more or fewer, and with each row left out in turn.
#pragma once

#include <memory>
#include <optional>
#include <utility>

#include "gpstack/linalg/factor_updates.hpp"
#include "gpstack/models/exact/state.hpp"

namespace gpstack::detail {

/// The state on other rows with the same parameters. `update` may derive the new factor from the old; where it cannot,
/// or the likelihood is not Gaussian, all is computed again.
template <Precision T>
std::shared_ptr<ExactState<T>> on_rows(const ExactState<T>& state, Data rows,
                                       FunctionRef<std::optional<Factor<T>>(const Solver<T>&, View<const T>)> update) {
  check_exact_memory<T>(rows.rows(), 2);
  auto next = std::make_shared<ExactState<T>>(state);
  next->data = std::make_shared<const Data>(std::move(rows));
  next->stopped.reset();
  auto solution = std::make_shared<Solution<T>>();
  Workers workers;
  Solver<T> solver(next->kernel, next->head, *next->data, *solution, workers);
  solver.compute_features();
  std::optional<Factor<T>> factor;
  if (state.head.likelihood->traits().gaussian) factor = update(solver, solution->features.view());
  if (factor) {
    solution->factor = std::move(*factor);
    solution->jitter = state.solution->jitter;
    solution->jitter_unit = state.solution->jitter_unit;
    solution->updated = true;
    solver.weigh_targets();
  } else {
    solver.solve();
  }
  next->solution = std::move(solution);
  return next;
}

template <Precision T>
std::shared_ptr<ExactState<T>> add_rows(const ExactState<T>& state, const Data& added) {
  check_inputs(view(added.x), state.head.inputs());
  state.head.check_targets(added.y);
  const Data& old = *state.data;
  const Index total = old.rows() + added.rows();
  Data rows{stacked(old.x, added.x), stacked(old.y, added.y)};
  if (old.known_noise.size() + added.known_noise.size() > 0) {
    const auto noise_of = [](const Data& data) -> Matrix {
      return data.known_noise.size() > 0 ? data.known_noise : Matrix::Zero(data.rows(), data.y.cols());
    };
    rows.known_noise = stacked(noise_of(old), noise_of(added));
  }
  if (rows.known_noise.cols() > 1) fail("add: known noise needs a single target column; use one model for each column");

  return on_rows<T>(state, std::move(rows), [&](const Solver<T>& solver, View<const T> features) {
    if (added.rows() > std::max(old.rows() / 4, Index{1})) return std::optional<Factor<T>>();  // no cheaper
    Scratch scratch;
    const View<T> k = scratch.matrix<T>(added.rows(), total);
    const View<const T> f = features.row_range(old.rows(), added.rows());
    fill_cross<T>(state.kernel, f, features, k, scratch);
    const View<T> diagonal = diagonal_of<T>(state.kernel, f, scratch);
    const Vector noise = solver.noise();
    const double jitter = state.solution->jitter * state.solution->jitter_unit;
    for (Index i = 0; i < k.rows; ++i)
      k(i, old.rows() + i) = diagonal(i, 0) + static_cast<T>(noise(old.rows() + i) + jitter);
    return with_rows(state.solution->factor, k);
  });
}

template <Precision T>
std::shared_ptr<ExactState<T>> remove_row(const ExactState<T>& state, Index row) {
  const Data& old = *state.data;
  if (row < 0 || row >= old.rows()) fail("remove: row ", row, " does not exist; the model has ", old.rows(), " rows");
  const auto without = [row](const Matrix& all) {
    if (all.size() == 0) return all;
    return stacked(copy_of(view(all).row_range(0, row)), copy_of(view(all).row_range(row + 1, all.rows() - row - 1)));
  };
  return on_rows<T>(state, {without(old.x), without(old.y), without(old.known_noise)},
                    [&](const Solver<T>&, View<const T>) { return without_row(state.solution->factor, row); });
}

/// With R = (K + noise)⁻¹, the other rows predict yᵢ − αᵢ / Rᵢᵢ with variance 1 / Rᵢᵢ.
template <Precision T>
Prediction leave_one_out(const ExactState<T>& state) {
  const Data& data = *state.data;
  check_exact_memory<T>(data.rows(), 1);
  Workers workers;
  InverseFactor<T> inverse(data.rows());
  inverse.invert(state.solution->factor, workers);
  const Vector diagonal = inverse.inverse_diagonal();
  Prediction result{data.y, data.y, data.y, data.y};
  for (Index d = 0; d < data.y.cols(); ++d) {
    const double scale = state.head.output_scale(d);
    const double noise = state.head.likelihood->noise()() * std::pow(scale / state.head.output_scale(0), 2);
    for (Index i = 0; i < data.rows(); ++i) {
      result.mean(i, d) -= scale * double{state.solution->weights.view()(i, d)} / diagonal(i);
      result.aleatoric(i, d) = noise + data.noise_at(i, d);
      result.epistemic(i, d) = std::max(scale * scale / diagonal(i) - result.aleatoric(i, d), 0.0);
    }
  }
  result.variance = result.epistemic + result.aleatoric;
  return result;
}

}  // namespace gpstack::detail
