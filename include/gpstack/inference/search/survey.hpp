// The peaks of the evidence on any number of rows, for the price of a few hundred. A random sample shows the trend, and
// a compact patch shows the fine detail that the sample is too sparse for.
#pragma once

#include <memory>
#include <vector>

#include "gpstack/inference/common/marginals.hpp"
#include "gpstack/inference/search/explorer.hpp"
#include "gpstack/inference/search/stand_ins.hpp"

namespace gpstack::detail {

/// Up to this many rows are searched whole. Of more, a sample and a patch have `probe_rows` each.
inline constexpr Index most_whole_rows = 320;
inline constexpr Index probe_rows = 256;

/// The most steps of one climb. A fit of a few steps gets a search that is as brief.
inline Index climb_steps(std::optional<Index> fit_steps) { return std::min<Index>(fit_steps.value_or(1000) / 8, 40); }

/// Whether the sample alone decides the search. An approximate solver can afford a `patchwork`, which is sample and
/// patch in one.
inline bool is_searched_once(const Problem& problem) {
  return problem.data->rows() <= most_whole_rows || !problem.spec.solver->is_dense();
}

/// All the rows if they are few, and otherwise a sample.
inline std::shared_ptr<const Problem> broad_sample(const Problem& problem) {
  if (is_searched_once(problem)) return thinned(std::make_shared<Problem>(problem), searched_rows);
  return on_subset(problem, random_rows(problem.data->rows(), probe_rows));
}

/// What `survey` finds. The sample is the random one, and the patch is a set of neighbouring rows.
struct Survey {
  /// Where the usual start leads.
  Candidate usual{};
  /// The value at the usual lengthscales, with the noise and the variance that suit them.
  double unclimbed{};
  /// The best peaks on the sample, best first. Their values compare with that of `usual`.
  std::vector<Candidate> broad{};
  /// A peak on the patch that is clearly higher there than the one that the best broad peak leads to.
  std::optional<Candidate> fine{};
};

/// A gain in the evidence, in nats, that is unlikely to be chance.
inline constexpr double clear_gain = 2;

/// Whether a sample is enough to choose the lengthscales. With many of them its evidence has many peaks, which differ
/// by chance by about a nat for each lengthscale, and on all rows the usual start leads higher than any of them.
inline bool sample_settles(const SearchSpace& space) { return space.length_count() <= 4; }
/// The gain, in nats, by which a peak on a sample must lead in order to be believed.
inline double chance_gain(const SearchSpace& space) {
  return clear_gain + (sample_settles(space) ? 0 : static_cast<double>(space.length_count()));
}

/// Caps each lengthscale at `idle_length`. A column that looked irrelevant on a sample may matter on all rows, and at a
/// far longer lengthscale the gradient is too flat to tell.
inline Vector off_the_plateau(Vector point, const SearchSpace& space) {
  for (const Component& component : space.components) {
    for (const Axis& axis : component.lengths)
      point(axis.index) = std::min(point(axis.index), space.idle_length(point));
  }
  return point;
}

/// The rows around the place where the model's errors agree most. None if a patch would show no more than the sample.
inline std::vector<Index> patch_for(const Posterior& model, const Data& data) {
  Matrix residuals = data.y;
  add_scaled<double>(view(residuals), view(predict_latents(model, data.x, std::nullopt).mean), -1);
  const Matrix x = standardised(data.x, model.head.input_scales.get());
  Agreement clearest;
  for (const Agreement& found : clearest_agreements(x, residuals)) {
    if (found.score > clearest.score) clearest = found;
  }
  if (clearest.score < (x.cols() > 2 ? 4 : 1.5)) return {};
  const View<const double> inputs = clearest.column ? view(x).col_range(*clearest.column, 1) : view(x);
  Vector distances(x.rows());
  squared_distances<double>(inputs, inputs.row_range(clearest.row, 1), view(distances));
  std::vector<Index> rows = sorted_rows(view(distances));
  rows.resize(probe_rows);
  return rows;
}

/// Searches the sample, and then the patch if there is one. The problem must have Gaussian noise and the usual start.
inline Survey survey(const Problem& problem, const SearchSpace& space, Index steps) {
  const Data& data = *problem.data;
  Explorer broad(broad_sample(problem), space, steps);
  Survey found{broad.climb(broad.usual_start()), broad.tuned(broad.usual_start()).value};
  broad.explore(data);
  found.broad = broad.peaks();
  const Candidate& best = found.broad.front();
  if (is_searched_once(problem) || space.components.empty() || !std::isfinite(best.value)) return found;

  const std::vector<Index> patch = patch_for(*broad.model_at(best.point), data);
  if (patch.empty()) return found;
  Explorer fine(on_subset(problem, patch), space, steps);
  fine.hold_cycles(best.point);
  const double before = fine.rescaled(best.point).value;
  fine.climb(best.point);
  fine.explore(data, sample_settles(space) ? 3 : 0);
  if (fine.peaks().front().value > before + chance_gain(space)) found.fine = fine.peaks().front();
  return found;
}

}  // namespace gpstack::detail
