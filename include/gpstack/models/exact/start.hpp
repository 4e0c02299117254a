// The start of an exact fit: the usual one, unless a search finds a clearly better basin.
#pragma once

#include <algorithm>
#include <memory>
#include <vector>

#include "gpstack/models/search/surrogate.hpp"
#include "gpstack/models/search/survey.hpp"

namespace gpstack::detail {

/// With many rows, candidates are compared by value alone.
inline Index race_steps(Index rows, Index steps) { return rows < 800 ? std::min<Index>(steps, 12) : 0; }

/// A climb that has moved a given value, or that would add to the user's count of steps, is left for the fit to repeat.
inline Vector handed_over(const Candidate& peak, const SearchSpace& space, std::optional<Index> fit_steps) {
  return fit_steps || !space.given.empty() ? peak.start : peak.point;
}

template <Precision T>
Vector start_for_regression(const std::shared_ptr<ExactState<T>>& state, const SearchSpace& space,
                            std::optional<Index> fit_steps) {
  const Index steps = climb_steps(fit_steps);
  const Survey found = survey(*state, space, steps);
  if (state->data->rows() <= most_whole_rows) return handed_over(found.broad.front(), space, fit_steps);

  // Where a sample gains little over the usual start, its peak is mostly chance, and all rows had better decide.
  const Candidate& best = found.broad.front();
  const bool plain = best.value < found.unclimbed + 0.15 * probe_rows && best.value < found.usual.value + clear_gain;
  if (!found.fine && plain) return found.usual.start;
  std::vector<Candidate> rivals{best};
  if (best.value > found.usual.value + clear_gain) rivals.push_back(found.usual);
  if (found.fine) rivals.push_back(*found.fine);
  if (rivals.size() == 1) return off_the_plateau(handed_over(best, space, fit_steps), space);

  Explorer<T> race(state, space, race_steps(state->data->rows(), steps));
  for (const Candidate& rival : rivals) {
    const Vector point = off_the_plateau(rival.point, space);
    const Candidate kept = race.rescaled(point);
    const Candidate tuned = race.tuned(point);
    race.climb(kept.value > tuned.value ? kept.point : tuned.point);
  }
  return handed_over(race.peaks().front(), space, fit_steps);
}

/// Each evaluation under the Laplace approximation costs several regressions, so a surrogate is searched instead.
template <Precision T>
Vector start_for_laplace(const std::shared_ptr<ExactState<T>>& state, const SearchSpace& space,
                         std::optional<Index> fit_steps) {
  const Index steps = climb_steps(fit_steps);
  const Data& data = *state->data;
  const auto stand_in =
      surrogate<T>(state->kernel, state->head.input_scales.get(), {data.x, surrogate_targets(state->head, data.y)});
  const SearchSpace its_space(ParameterList(*stand_in), data.x.cols());
  const Survey found = survey(*stand_in, its_space, steps);
  std::vector<Candidate> rivals{found.broad.front()};
  if (found.fine) rivals.push_back(*found.fine);

  Explorer<T> race(state, space, race_steps(data.rows(), steps));
  race.climb(race.usual_start());
  for (const Candidate& rival : rivals) {
    ExactState<T> moved = *state;
    adopt(*stand_in, off_the_plateau(rival.point, its_space), moved.kernel);
    race.climb(Coordinates(ParameterList(moved)).get());
  }
  return handed_over(race.peaks().front(), space, fit_steps);
}

/// The state holds the usual start, and is left at the best that is found.
template <Precision T>
void search_for_start(const std::shared_ptr<ExactState<T>>& state, std::optional<Index> fit_steps) {
  const ParameterList parameters(*state);
  const SearchSpace space(parameters, state->data->x.cols());
  if (fit_steps == 0 || space.is_empty() || state->data->rows() < 4) return;
  const bool gaussian = state->head.likelihood->traits().gaussian;
  const Vector start =
      gaussian ? start_for_regression(state, space, fit_steps) : start_for_laplace(state, space, fit_steps);
  Coordinates(parameters).set(start);
}

}  // namespace gpstack::detail
