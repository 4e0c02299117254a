// The start of an exact fit: the usual one, unless a search finds a clearly better basin.
#pragma once

#include <algorithm>
#include <memory>
#include <vector>

#include "gpstack/models/diagnosis/checks.hpp"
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

  const bool settled = sample_settles(space);
  const double chance = chance_gain(space);
  const Candidate& best = found.broad.front();
  const bool other_basin = best.value > found.usual.value + chance;
  if (!other_basin && !found.fine) {
    const bool saves_steps = settled && best.value > found.unclimbed + 0.15 * probe_rows;
    return saves_steps ? off_the_plateau(handed_over(best, space, fit_steps), space) : found.usual.start;
  }

  Explorer<T> race(state, space, race_steps(state->data->rows(), steps));
  const auto enter = [&](const Candidate& rival) {
    const Vector point = off_the_plateau(rival.point, space);
    const Candidate kept = race.rescaled(point);
    const Candidate tuned = race.tuned(point);
    return race.climb(kept.value > tuned.value ? kept.point : tuned.point).value;
  };
  const double of_best = enter(best);
  const double of_usual = other_basin ? enter(found.usual) : of_best;
  if (found.fine) enter(*found.fine);
  const double lead = (race.peaks().front().value - of_usual) * probe_rows / static_cast<double>(state->data->rows());
  return settled || lead > chance ? handed_over(race.peaks().front(), space, fit_steps) : found.usual.start;
}

/// A spike through a stray target has more evidence than the curve through the other rows, and predicts worse. So the
/// strays are left out of the search, and the start has the noise that it takes to explain them.
template <Precision T>
Vector start_despite_strays(const std::shared_ptr<ExactState<T>>& state, const SearchSpace& space,
                            std::optional<Index> fit_steps) {
  const Data& data = *state->data;
  const Scales targets = state->head.target_scales.get();
  const std::vector<Index> strays = lone_strays(data, state->head.input_scales.get());
  if (strays.empty() || !space.noise) return start_for_regression(state, space, fit_steps);
  std::vector<Index> others;
  for (Index i = 0; i < data.rows(); ++i) {
    if (!std::binary_search(strays.begin(), strays.end(), i)) others.push_back(i);
  }
  Vector start = start_for_regression(on_subset(*state, others), space, fit_steps);
  const Matrix misses = standardised(rows_of(data.y, strays), targets);
  const double noise = std::log(dot(entries(misses), entries(misses)) / static_cast<double>(data.y.size()));
  const double largest = Coordinates(ParameterList(*state))[*space.noise].upper;
  start(*space.noise) = std::min(std::max(start(*space.noise), noise), largest);
  return start;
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
      gaussian ? start_despite_strays(state, space, fit_steps) : start_for_laplace(state, space, fit_steps);
  Coordinates(parameters).set(start);
}

}  // namespace gpstack::detail
