// The start of a regression's fit. It is the usual start, where each part takes its values from the scales of the data,
// unless a search finds a clearly better local maximum of the evidence. docs/starts.md has the outline.
#pragma once

#include <algorithm>
#include <memory>
#include <vector>

#include "gpstack/inference/search/outliers.hpp"
#include "gpstack/inference/search/resonances.hpp"
#include "gpstack/inference/search/surrogate.hpp"
#include "gpstack/inference/search/survey.hpp"

namespace gpstack::detail {

/// The steps of L-BFGS that each finalist of the search gets on all the rows. From 800 rows on, values alone decide.
inline Index race_steps(Index rows, Index steps) { return rows < 800 ? std::min<Index>(steps, 12) : 0; }

/// The point that the fit begins from: where the search's climb ended, as a rule. If the user has set the steps, or has
/// given values that the climb moved, it is where the climb began, so that the fit itself takes those steps.
inline Vector handed_over(const Candidate& peak, const SearchSpace& space, std::optional<Index> fit_steps) {
  return fit_steps || !space.given.empty() ? peak.start : peak.point;
}

/// Returns the starting coordinates under Gaussian noise. Few rows are searched whole. Of many, subsets are searched,
/// and the best peaks of those are compared on all the rows.
inline Vector start_for_regression(const std::shared_ptr<const Problem>& problem, const SearchSpace& space,
                                   std::optional<Index> fit_steps) {
  const Index steps = climb_steps(fit_steps);
  const Survey found = survey(*problem, space, steps);
  if (is_searched_once(*problem)) return handed_over(found.broad.front(), space, fit_steps);

  const bool settled = sample_settles(space);
  const double chance = chance_gain(space);
  const Candidate& best = found.broad.front();
  const bool other_basin = best.value > found.usual.value + chance;
  if (!other_basin && !found.fine) {
    const bool saves_steps = settled && best.value > found.unclimbed + 0.15 * probe_rows;
    return saves_steps ? off_the_plateau(handed_over(best, space, fit_steps), space) : found.usual.start;
  }

  Explorer race(problem, space, race_steps(problem->data->rows(), steps));
  const auto enter = [&](const Candidate& rival) {
    const Vector point = off_the_plateau(rival.point, space);
    const Candidate kept = race.rescaled(point);
    const Candidate tuned = race.tuned(point);
    return race.climb(kept.value > tuned.value ? kept.point : tuned.point).value;
  };
  const double of_best = enter(best);
  const double of_usual = other_basin ? enter(found.usual) : of_best;
  if (found.fine) enter(*found.fine);
  const double lead = (race.peaks().front().value - of_usual) * probe_rows / static_cast<double>(problem->data->rows());
  return settled || lead > chance ? handed_over(race.peaks().front(), space, fit_steps) : found.usual.start;
}

/// A spike through a stray target has more evidence than the curve through the other rows, and predicts worse. So the
/// strays are left out of the search, and the start has the noise that it takes to explain them.
inline Vector start_despite_strays(const std::shared_ptr<const Problem>& problem, const SearchSpace& space,
                                   std::optional<Index> fit_steps) {
  const Data& data = *problem->data;
  const Scales targets = problem->spec.head.target_scales.get();
  const std::vector<Index> strays = lone_strays(data, problem->spec.head.input_scales.get());
  if (strays.empty() || !space.noise) return start_for_regression(problem, space, fit_steps);
  std::vector<Index> others = first_indices(data.rows());
  std::erase_if(others, [&](Index row) { return std::ranges::binary_search(strays, row); });
  Vector start = start_for_regression(on_subset(*problem, others), space, fit_steps);
  const Matrix misses = standardised(rows_of(data.y, strays), targets);
  const double noise = std::log(dot(entries(misses), entries(misses)) / static_cast<double>(data.y.size()));
  const double largest = Coordinates(inspect(problem->spec))[*space.noise].upper;
  start(*space.noise) = std::min(std::max(start(*space.noise), noise), largest);
  return start;
}

/// Each evaluation under the Laplace approximation costs several regressions, so a surrogate is searched instead.
/// Outliers would hide the signal from its Gaussian noise, so under heavy tails a second one does without them.
inline Vector start_by_surrogate(const std::shared_ptr<const Problem>& problem, const SearchSpace& space,
                                 std::optional<Index> fit_steps) {
  const Index steps = climb_steps(fit_steps);
  const RegressionSpec& spec = problem->spec;
  const Data& data = *problem->data;
  // The Laplace approximation ranks the peaks as expectation propagation does, in a fraction of the time.
  const auto cheaper = std::make_shared<Problem>(*problem);
  cheaper->spec.options.approximation = Approximation::laplace;
  Explorer race(cheaper, space, race_steps(data.rows(), steps));
  race.climb(race.usual_start());

  const auto enter_peaks_of = [&](const Data& rows, Variances variances) {
    const auto stand_in = surrogate(spec.kernel, spec.head.input_scales.get(),
                                    {rows.x, surrogate_targets(spec.head, rows.y)}, spec.solver);
    const SearchSpace its_space(ParameterList(stand_in->spec), rows.x.cols());
    const Survey found = survey(*stand_in, its_space, steps);
    std::vector<Candidate> rivals{found.broad.front()};
    if (found.fine) rivals.push_back(*found.fine);
    for (const Candidate& rival : rivals) {
      RegressionSpec moved = spec;
      adopt(stand_in->spec, off_the_plateau(rival.point, its_space), moved.kernel, variances);
      race.climb(Coordinates(ParameterList(moved)).get());
    }
  };
  enter_peaks_of(data, Variances::relative);
  if (spec.head.likelihood->traits().scale_mixture) {
    Matrix x = standardised(data.x, spec.head.input_scales.get());
    if (const auto time = spec.solver->time_column(spec.kernel)) x = copy_of(view(x).col_range(*time, 1));
    const Data clean = data.subset(inliers(x, view(data.y)));
    if (clean.rows() < data.rows() && clean.rows() >= 4) enter_peaks_of(clean, Variances::absolute);
  }
  return handed_over(race.peaks().front(), space, fit_steps);
}

/// Moves the problem's parameters from the usual start to the best start that is found.
inline void search_for_start(const std::shared_ptr<Problem>& problem, std::optional<Index> fit_steps) {
  const ParameterList parameters(problem->spec);
  const SearchSpace space(parameters, problem->data->x.cols());
  if (fit_steps == 0 || space.is_empty() || problem->data->rows() < 4) return;
  const bool gaussian = problem->spec.head.likelihood->traits().gaussian;
  const auto searched = with_few_slopes(thinned(problem, searched_rows), 128);
  Vector start =
      gaussian ? start_despite_strays(searched, space, fit_steps) : start_by_surrogate(searched, space, fit_steps);
  const std::optional<Index> time = problem->spec.solver->time_column(problem->spec.kernel);
  if (time && gaussian && std::ranges::any_of(space.components, &Component::is_free_resonance))
    start = ResonanceSearch(latest(problem, *time, most_spectral_steps), *time, space, climb_steps(fit_steps))
                .improve(start);
  // A few slopes may hide their noise, and a climb cannot come back from a noise so small that it no longer matters.
  const Coordinates coordinates(parameters);
  for (const Index i : searched == problem ? std::vector<Index>{} : space.slope_noises)
    start(i) = std::min(std::max(start(i), std::log(1e-4)), coordinates[i].upper);
  coordinates.set(start);
}

}  // namespace gpstack::detail
