// Puts the oscillators of a series where its spectrum needs them.
//
// A model that fits leaves innovations z of flat spectrum. Where their power over a band of N frequencies is R times
// what it should be, an oscillator there would gain about N (R − 1 − log R) nats. The model's own spectrum in that band
// is the ratio of the powers of z and of the weights α, which gives the variance that it needs.
#pragma once

#include <algorithm>
#include <cmath>
#include <memory>
#include <numeric>
#include <vector>

#include "gpstack/inference/search/explorer.hpp"

namespace gpstack::detail {

struct Band {
  double gain{};
  double period{};
  double quality{};
  double variance{};
};

/// Returns the best band of each width, best first. The inputs are the times.
inline std::vector<Band> missed_bands(View<const double> times, View<const double> innovations,
                                      View<const double> weights) {
  const Series series = sorted_series(times, innovations);
  if (series.size() < 16) return {};
  const double span = series.back().first - series.front().first;
  const auto cumulative_power = [&](View<const double> values) {
    Series impulses;
    for (Index i = 0; i < times.rows; ++i) {
      const double at = (times(i, 0) - series.front().first) / span;
      if (at >= 0 && at <= 1) impulses.emplace_back(values(i, 0), at);
    }
    std::vector<double> power = power_spectrum(series, impulses);
    std::partial_sum(power.begin(), power.end(), power.begin());
    return power;
  };
  const std::vector<double> of_innovations = cumulative_power(innovations);
  const std::vector<double> of_weights = cumulative_power(weights);
  const auto rows = static_cast<double>(times.rows);
  std::vector<Band> bands;
  for (const double quality : {1.5, 4.0, 12.0, 40.0, 200.0, 2000.0}) {
    Band best;
    for (std::size_t low = bins_per_cycle, width = 0;; low += width / 4) {
      width = std::max<std::size_t>(static_cast<std::size_t>(static_cast<double>(low) / quality), bins_per_cycle);
      if (low + width >= of_weights.size()) break;
      const double power = of_innovations[low + width] - of_innovations[low];
      const double ratio = power / product_of(rows, width);
      const double cycles = static_cast<double>(width) / bins_per_cycle;
      const double gain = cycles * (ratio - 1 - std::log(ratio));
      if (!(ratio > 1 && gain > best.gain)) continue;
      const double centre = (static_cast<double>(low) + 0.5 * static_cast<double>(width + 1)) / bins_per_cycle;
      const double level = power / (of_weights[low + width] - of_weights[low]);
      best = {gain, span / centre, 2 * centre / cycles, 2 * cycles / rows * level * (ratio - 1)};
    }
    if (best.gain > 0) bands.push_back(best);
  }
  std::ranges::sort(bands, std::greater(), &Band::gain);
  return bands;
}

/// Moves the oscillator that is least missed to the band that is most missed, and climbs, for as long as that pays.
/// The problem has Gaussian noise and a filter for its solver.
class ResonanceSearch {
 public:
  ResonanceSearch(const std::shared_ptr<const Problem>& problem, Index column, const SearchSpace& space, Index steps)
      : times_(view(problem->data->x).col_range(column, 1)), explorer_(problem, space, std::min<Index>(steps, 10)) {
    objective_.use(problem);
    for (const Component& component : space.components) {
      if (component.is_free_resonance()) free_.push_back(&component);
    }
  }

  /// It returns the start itself if no move pays.
  Vector improve(const Vector& start) {
    Candidate best = explorer_.climb(start);
    const double unmoved = best.value;
    for (std::size_t round = 0, failures = 0;
         round < 2 * free_.size() && failures < std::min<std::size_t>(free_.size(), 2); ++round) {
      const Component& moved = *by_loss(best.point)[failures];
      const Candidate moved_to = in_best_band(moved, silenced(best.point, moved));
      const Candidate peak = std::isfinite(moved_to.value) ? explorer_.climb(moved_to.point) : moved_to;
      failures = peak.value > best.value + 2 ? 0 : failures + 1;
      if (failures == 0) best = peak;
    }
    return best.value > unmoved ? best.point : start;
  }

 private:
  Vector silenced(Vector point, const Component& component) const {
    const Index variance = component.variance.value_or(0);
    point(variance) = objective_.coordinates()[variance].lower;
    return point;
  }

  /// The oscillators, from the one whose removal costs least.
  std::vector<const Component*> by_loss(const Vector& point) {
    std::vector<std::pair<double, const Component*>> ranked;
    ranked.reserve(free_.size());
    for (const Component* component : free_)
      ranked.emplace_back(-objective_.evaluate(silenced(point, *component)), component);
    std::ranges::sort(ranked);
    std::vector<const Component*> order;
    order.reserve(ranked.size());
    for (const auto& entry : ranked) order.push_back(entry.second);
    return order;
  }

  Candidate in_best_band(const Component& component, const Vector& without) {
    Candidate best;
    if (!std::isfinite(objective_.evaluate(without, Use::posterior))) return best;
    const Solution& solution = objective_.solution();
    const Matrix innovations = solution.solver->innovations();
    for (const Band& band : missed_bands(times_, view(innovations), view(solution.weights))) {
      Vector point = without;
      const auto set = [&](std::optional<Index> index, double value) {
        if (!index) return;
        const Coordinate& coordinate = objective_.coordinates()[*index];
        point(*index) = std::clamp(coordinate.of(value), coordinate.lower, coordinate.upper);
      };
      set(component.lengths.front().index, band.period);
      set(component.quality, band.quality);
      set(component.variance, band.variance);
      const double value = objective_.evaluate(point);
      if (value > best.value) best = {point, point, value};
    }
    return best;
  }

  View<const double> times_;
  Explorer explorer_;
  EvidenceObjective objective_;
  std::vector<const Component*> free_;
};

}  // namespace gpstack::detail
