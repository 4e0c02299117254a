// An exact GP in a file: its parameters, its data, and its factor if that could not be computed again to the last bit.
#pragma once

#include <memory>
#include <utility>

#include "gpstack/io/parameters.hpp"
#include "gpstack/models/exact/state.hpp"

namespace gpstack::detail {

inline void write_data(const Data& data, const SectionWriter& out) {
  out.put("x", data.x);
  out.put("y", data.y);
  if (data.known_noise.size() > 0) out.put("known_noise", data.known_noise);
}

inline std::shared_ptr<const Data> read_data(const SectionReader& in) {
  Data data{.x = in.finite("x"), .y = in.finite("y")};
  in.check_shape("y", data.y, data.x.rows(), data.y.cols());
  if (in.has("known_noise")) data.known_noise = in.finite("known_noise", data.y.rows(), data.y.cols());
  data.check();
  return std::make_shared<const Data>(std::move(data));
}

/// Where row i of a lower triangle starts, when its rows follow each other.
constexpr Index packed_row(Index i) { return i * (i + 1) / 2; }

struct SavedFactor {
  Matrix lower{};
  double jitter{};
  double jitter_unit{};
};

inline SavedFactor read_factor(const SectionReader& in, Index rows) {
  SavedFactor saved{in.finite("lower", packed_row(rows)), in.finite("jitter", 1)(0), in.finite("jitter_unit", 1)(0)};
  for (Index i = 0; i < rows; ++i) {
    const double pivot = saved.lower(packed_row(i) + i);
    if (pivot <= 0) in.refuse("lower", "has ", pivot, " on the diagonal of row ", i, ", which must be above zero");
  }
  if (saved.jitter < 0) in.refuse("jitter", "is negative");
  if (saved.jitter_unit < 0) in.refuse("jitter_unit", "is negative");
  return saved;
}

template <Precision T>
void write_state(const ExactState<T>& state, const SectionWriter& out) {
  write_model(state, out);
  out.put("precision", precision_name<T>);
  out.put("learned_on", state.learned_on);
  write_data(*state.data, out.enter("data"));
  const Solution<T>& solution = *state.solution;
  if (!solution.updated) return;
  Matrix lower(packed_row(solution.factor.size()), 1);
  for (Index i = 0; i < solution.factor.size(); ++i) {
    for (Index j = 0; j <= i; ++j) lower(packed_row(i) + j) = double{solution.factor(i, j)};
  }
  out.put("factor.lower", lower);
  out.put("factor.jitter", solution.jitter);
  out.put("factor.jitter_unit", solution.jitter_unit);
}

/// Repeats what `add` and `remove` do once they have the factor.
template <Precision T>
void adopt_factor(ExactState<T>& state, const SavedFactor& saved) {
  check_exact_memory<T>(state.data->rows(), 1);
  auto solution = std::make_shared<Solution<T>>();
  Factor<T>& factor = solution->factor = Factor<T>(state.data->rows());
  for (Index p = 0; p < factor.count(); ++p) factor.tile(p, p).fill(0);
  for (Index i = 0; i < factor.size(); ++i) {
    for (Index j = 0; j <= i; ++j) factor(i, j) = static_cast<T>(saved.lower(packed_row(i) + j));
  }
  solution->jitter = saved.jitter;
  solution->jitter_unit = saved.jitter_unit;
  solution->updated = true;
  Workers workers;
  Solver<T> solver(state.kernel, state.head, *state.data, *solution, workers);
  solver.compute_features();
  solver.weigh_targets();
  state.solution = std::move(solution);
}

/// Of `receiver`, only the types of the parts are used.
template <Precision T>
std::shared_ptr<ExactState<T>> read_state(const ExactState<T>& receiver, const SectionReader& in) {
  check_structure(receiver, in);
  auto state = std::make_shared<ExactState<T>>(receiver.kernel, receiver.head);
  const std::shared_ptr<const Data> data = read_data(in.enter("data"));
  check_exact_memory<T>(data->rows(), 1);
  begin_reading(*state, in, Scales::of(data->x), Scales::of(data->y));
  state->take(data, false);
  finish_reading(*state, in, [&] { state->initialize(); });
  if (in.has("learned_on")) state->learned_on = in.key("learned_on");

  if (in.has("factor.lower") && state->head.likelihood->traits().gaussian) {
    const SavedFactor saved = read_factor(in.enter("factor"), data->rows());
    // In another precision the bits differ anyway, and a fresh factor is the more accurate.
    if (in.string("precision") == precision_name<T>) adopt_factor(*state, saved);
  }
  if (!state->solution) state->refresh();
  return state;
}

}  // namespace gpstack::detail
