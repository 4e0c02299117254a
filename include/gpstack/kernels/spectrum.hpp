// The frequencies at which targets repeat along one input column: the starting points of periodic kernels.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <complex>
#include <numbers>
#include <utility>
#include <vector>

#include "gpstack/core/special.hpp"
#include "gpstack/core/strays.hpp"
#include "gpstack/kernels/kernel.hpp"

namespace gpstack::detail {

using Series = std::vector<std::pair<double, double>>;

/// (x, y) in order of x, with the targets of a repeated x averaged. A stray x is left out, as it would set the span.
inline Series sorted_series(View<const double> inputs, View<const double> targets) {
  Series points;
  if (targets.rows != inputs.rows || !inputs.all_finite()) return points;
  const auto [low, high] = stray_fences(inputs);
  for (Index i = 0; i < targets.rows; ++i) {
    const double x = inputs(i, 0);
    if (x >= low && x <= high && std::isfinite(targets(i, 0))) points.emplace_back(x, targets(i, 0));
  }
  std::sort(points.begin(), points.end());
  Series merged;
  double repeats = 0;
  for (const auto& [x, y] : points) {
    if (merged.empty() || merged.back().first != x) {
      merged.emplace_back(x, y);
      repeats = 1;
    } else {
      merged.back().second += (y - merged.back().second) / ++repeats;
    }
  }
  return merged;
}

/// In place, for a length that is a power of two.
inline void fourier_transform(std::vector<std::complex<double>>& z) {
  const std::size_t n = z.size();
  for (std::size_t i = 1, reversed = 0; i < n; ++i) {
    std::size_t bit = n / 2;
    for (; (reversed & bit) != 0; bit /= 2) reversed ^= bit;
    reversed ^= bit;
    if (i < reversed) std::swap(z[i], z[reversed]);
  }
  std::vector<std::complex<double>> phases(n / 2, 1);
  for (std::size_t half = 1; half < n; half *= 2) {
    const std::complex<double> turn = std::polar(1.0, -std::numbers::pi / static_cast<double>(half));
    for (std::size_t i = 1; i < half; ++i) phases[i] = phases[i - 1] * turn;
    for (std::size_t first = 0; first < n; first += 2 * half) {
      // The parts are multiplied by hand, which spares the checks for infinities.
      for (std::size_t i = first; i < first + half; ++i) {
        const double re = z[i + half].real() * phases[i - first].real() - z[i + half].imag() * phases[i - first].imag();
        const double im = z[i + half].real() * phases[i - first].imag() + z[i + half].imag() * phases[i - first].real();
        z[i + half] = {z[i].real() - re, z[i].imag() - im};
        z[i] = {z[i].real() + re, z[i].imag() + im};
      }
    }
  }
}

/// Entries of a spectrum for each cycle over the span of the data.
inline constexpr Index bins_per_cycle = 4;
/// A spectrum stops at the Nyquist frequency of so many steps over the span.
inline constexpr Index most_spectral_steps = 65536;

/// |Σ weight · exp(−iωx)|², up to the Nyquist frequency of the series' median spacing. Each impulse
/// is a weight, and its position in the series' span from 0 to 1.
inline std::vector<double> power_spectrum(const Series& series, const Series& impulses) {
  const double span = series.back().first - series.front().first;
  std::vector<double> gaps;
  for (std::size_t i = 1; i < series.size(); ++i) gaps.push_back(series[i].first - series[i - 1].first);
  const auto median = gaps.begin() + std::ssize(gaps) / 2;
  std::nth_element(gaps.begin(), median, gaps.end());
  const double most_steps = std::min(8 * static_cast<double>(series.size()), double{most_spectral_steps});
  const auto steps = static_cast<std::size_t>(std::round(std::min(span / *median, most_steps)));

  const std::size_t cells = std::bit_ceil(4 * steps);
  std::vector<std::complex<double>> grid(cells * bins_per_cycle);
  for (const auto& [weight, at] : impulses) {
    const double position = at * static_cast<double>(cells);
    const auto cell = static_cast<std::size_t>(position);
    const double beyond = position - static_cast<double>(cell);
    grid[cell] += weight * (1 - beyond);
    grid[cell + 1] += weight * beyond;
  }
  fourier_transform(grid);
  std::vector<double> power(steps * bins_per_cycle / 2);
  for (std::size_t k = 0; k < power.size(); ++k) power[k] = std::norm(grid[k]);
  return power;
}

/// |∫ exp(−iωx) dy|². Steps in y are not divided by steps in x, which would magnify the noise of close points. Their
/// linear trend is removed, and a Hann window tapers them.
inline std::vector<double> difference_spectrum(const Series& series) {
  const double span = series.back().first - series.front().first;
  const double rise = series.back().second - series.front().second;
  Series steps;
  for (std::size_t i = 1; i < series.size(); ++i) {
    const double width = (series[i].first - series[i - 1].first) / span;
    const double at = (series[i - 1].first - series.front().first) / span + width / 2;
    steps.emplace_back((series[i].second - series[i - 1].second - rise * width) * (1 - std::cos(two_pi * at)), at);
  }
  return power_spectrum(series, steps);
}

/// In cycles over the span: the top of the parabola through the amplitudes around bin k.
inline double cycles_at_peak(const std::vector<double>& power, Index k) {
  const double left = std::sqrt(power[to_size(k - 1)] / power[to_size(k)]);
  const double right = std::sqrt(power[to_size(k + 1)] / power[to_size(k)]);
  const double bend = 2 - left - right;
  return (static_cast<double>(k) + (bend > 0 ? (right - left) / (2 * bend) : 0)) / bins_per_cycle;
}

/// Adds the rank and the frequency of each peak above `lowest`, and returns the highest frequency that it looked at.
/// Differencing suppresses a trend but magnifies fast noise, so peaks that stand clear of their neighbourhood rank
/// first. Among those, power / frequency puts a fundamental before its harmonics.
inline double rank_peaks(const Series& series, double lowest, Series& ranked) {
  const double span = series.back().first - series.front().first;
  const std::vector<double> power = difference_spectrum(series);
  const Index bins = std::ssize(power);
  const auto around = [&](Index k, Index reach) {
    return std::pair{power.begin() + std::max<Index>(k - reach, 0), power.begin() + std::min(k + reach + 1, bins)};
  };
  // Noise has exponentially distributed power, whose largest value is about log(bins) / log 2 medians.
  const double clear = (std::log(static_cast<double>(bins)) + 3) / std::numbers::ln2;
  double rounding = 0;
  for (const auto& point : series) rounding += 1e-24 * point.second * point.second;

  std::vector<double> neighbours;
  for (Index k = 3 * bins_per_cycle / 2; k + 1 < bins; ++k) {
    const double height = power[to_size(k)];
    const auto [near_first, near_last] = around(k, 2 * bins_per_cycle);
    if (!(height > rounding) || std::max_element(near_first, near_last) != power.begin() + k) continue;
    const auto [first, last] = around(k, std::clamp(k / 2, 6 * bins_per_cycle, 64 * bins_per_cycle));
    neighbours.assign(first, last);
    const auto median = neighbours.begin() + std::ssize(neighbours) / 2;
    std::nth_element(neighbours.begin(), median, neighbours.end());
    const double cycles = cycles_at_peak(power, k);
    if (cycles / span > lowest)
      ranked.emplace_back(height > clear * *median ? -height / cycles / span : *median / height, cycles / span);
  }
  return static_cast<double>(bins) / bins_per_cycle / span;
}

/// The frequencies of the peaks, best first; none without targets. A long series shows its fast ones in its last rows.
inline std::vector<double> spectral_peaks(const KernelStart& start, Index column) {
  if (start.inputs.rows() == 0) return {};
  const Series series = sorted_series(view(start.inputs).col_range(column, 1), view(start.targets));
  if (series.size() < 6 || !std::isfinite(series.back().first - series.front().first)) return {};
  Series ranked;
  const double highest = rank_peaks(series, 0, ranked);
  if (std::ssize(series) > most_spectral_steps)
    rank_peaks({series.end() - most_spectral_steps, series.end()}, highest, ranked);
  std::sort(ranked.begin(), ranked.end());
  std::vector<double> frequencies;
  for (const auto& peak : ranked) frequencies.push_back(peak.second);
  return frequencies;
}

/// Peak number `rank`. Past the last, periods of one, a half, a third ... of `spread` stand in.
inline double frequency_of_rank(const std::vector<double>& peaks, Index rank, double spread) {
  return rank < std::ssize(peaks) ? peaks[to_size(rank)] : static_cast<double>(rank + 1) / spread;
}

/// Starts each column's period at a peak of its spectrum. Identical terms of a sum take the peaks in turn.
inline void start_period(Parameter& period, const KernelStart& start) {
  period.measure_in(start.scales.spread);
  if (period.is_set()) return;
  Matrix guess(start.columns(), 1);
  for (Index d = 0; d < start.columns(); ++d)
    guess(d) = 1 / frequency_of_rank(spectral_peaks(start, d), start.twin, start.scales.spread(d));
  period.start_at(guess);
}

}  // namespace gpstack::detail
