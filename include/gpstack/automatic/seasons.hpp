// The periods with which a series repeats.
#pragma once

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "gpstack/kernels/spectrum.hpp"

namespace gpstack::detail {

struct Season {
  double period{};
  /// Whether it is a whole number of the series' steps, as a day or a week is. It is then taken as known.
  bool is_whole{};
};

/// A season shows in the spectrum as clear peaks at the multiples of its frequency. This takes those peaks from the
/// highest down. One that no season explains yet gives a new season, which is a multiple of the last if that fits, as a
/// week is of a day. A season must repeat three times.
class SeasonFinder {
 public:
  explicit SeasonFinder(Series series) : series_(std::move(series)) {
    if (std::ssize(series_) > most_spectral_steps) series_.erase(series_.begin(), series_.end() - most_spectral_steps);
    if (series_.size() < 12) return;
    span_ = series_.back().first - series_.front().first;
    Series ranked;
    rank_peaks(series_, 2.5 / span_, ranked);
    std::ranges::sort(ranked);
    // Clear peaks have a negative rank, whose size is about their power.
    for (const auto& [rank, frequency] : ranked) {
      if (rank < 1e-3 * ranked.front().first && rank < 0 && peaks_.size() < 24) peaks_.push_back(frequency);
    }
  }

  std::vector<Season> find() const {
    std::vector<Season> seasons;
    for (const double peak : peaks_) {
      const auto explains = [&](const Season& season) { return is_harmonic(peak, season.period); };
      if (seasons.size() == 3 || std::ranges::any_of(seasons, explains)) continue;
      Season found = rounded_to_steps(1 / peak);
      for (double times = 12; !seasons.empty() && times >= 2; --times) {
        const double longer = times * seasons.back().period;
        if (3 * longer <= span_ && is_harmonic(peak, longer)) found = {longer, seasons.back().is_whole};
      }
      // Half a day or a third is part of the day's shape.
      if (!seasons.empty() && is_harmonic(1 / seasons.back().period, found.period) &&
          found.period < 3.5 * seasons.back().period)
        seasons.pop_back();
      seasons.push_back(found);
    }
    return seasons;
  }

 private:
  /// In cycles over the span, two frequencies that differ by less are the same.
  static constexpr double resolution = 0.25;

  bool is_harmonic(double frequency, double period) const {
    const double multiple = std::max(std::round(frequency * period), 1.0);
    return std::abs(frequency - multiple / period) * span_ < resolution;
  }

  /// The step is the mean of those that are near the median, since months differ in length and rows may be missing.
  Season rounded_to_steps(double period) const {
    std::vector<double> steps;
    for (std::size_t i = 1; i < series_.size(); ++i) steps.push_back(series_[i].first - series_[i - 1].first);
    std::ranges::sort(steps);
    const double median = steps[steps.size() / 2];
    std::erase_if(steps, [&](double step) { return std::abs(step / median - 1) > 0.15; });
    const double step = View<const double>{steps.data(), std::ssize(steps), 1, 0}.mean();
    const double whole = std::max(std::round(period / step), 2.0) * step;
    // A long period is near some whole number of steps by chance.
    const bool is_whole =
        2 * steps.size() > series_.size() && std::abs(1 / whole - 1 / period) * span_ < resolution / 2;
    return {is_whole ? whole : period, is_whole && step * span_ > resolution * period * period};
  }

  Series series_;
  double span_{};
  std::vector<double> peaks_;
};

}  // namespace gpstack::detail
