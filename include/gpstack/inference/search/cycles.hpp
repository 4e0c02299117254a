// The frequencies that are worth trying along one input column.
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "gpstack/kernels/spectrum.hpp"
#include "gpstack/linalg/elementwise.hpp"

namespace gpstack::detail {

/// Takes away the parabola of least squares, by projecting out orthogonal polynomials. `positions` run from 0 to 1.
inline void remove_trend(const Vector& positions, Vector& y) {
  Matrix basis = Matrix::Constant(y.size(), 3, 1);
  const auto column = [&](Index j) { return view(basis).col_range(j, 1); };
  const auto project_out = [&](Index j, View<double> from) {
    add_scaled<double>(from, column(j), -dot(column(j), from) / dot(column(j), column(j)));
  };
  for (Index j = 0; j < basis.cols(); ++j) {
    for (Index i = 0; i < y.size() && j > 0; ++i) basis(i, j) = basis(i, j - 1) * positions(i);
    for (Index k = 0; k < j; ++k) project_out(k, column(j));
    project_out(j, view(y));
  }
}

/// The frequencies of the `count` highest peaks of the periodogram, once the trend is removed.
inline std::vector<double> periodogram_peaks(const Series& series, std::size_t count) {
  if (series.size() < 6) return {};
  const double span = series.back().first - series.front().first;
  Vector positions(std::ssize(series));
  Vector y(positions.size());
  for (Index i = 0; i < y.size(); ++i) {
    positions(i) = (series[to_size(i)].first - series.front().first) / span;
    y(i) = series[to_size(i)].second;
  }
  remove_trend(positions, y);
  Series impulses;
  for (Index i = 0; i < y.size(); ++i) impulses.emplace_back(y(i), positions(i));
  const std::vector<double> power = power_spectrum(series, impulses);
  Series ranked;
  for (Index k = bins_per_cycle; k + 1 < std::ssize(power); ++k) {
    const double height = power[to_size(k)];
    if (height > power[to_size(k - 1)] && height >= power[to_size(k + 1)]) {
      ranked.emplace_back(-height, cycles_at_peak(power, k) / span);
    }
  }
  std::sort(ranked.begin(), ranked.end());
  std::vector<double> frequencies;
  for (std::size_t n = 0; n < std::min(count, ranked.size()); ++n) frequencies.push_back(ranked[n].second);
  return frequencies;
}

/// Adds a frequency unless one within a twentieth of a cycle over the span is there already.
inline void add_frequency(std::vector<double>& frequencies, double frequency, double span) {
  const auto is_close = [&](double other) { return std::abs(other - frequency) * span < 0.05; };
  if (std::none_of(frequencies.begin(), frequencies.end(), is_close)) frequencies.push_back(frequency);
}

/// The step of the even grid that all values lie on, with or without gaps, or 0 if there is none.
inline double grid_step(const Series& series) {
  double step = HUGE_VAL;
  for (std::size_t i = 1; i < series.size(); ++i) step = std::min(step, series[i].first - series[i - 1].first);
  for (std::size_t i = 1; i < series.size(); ++i) {
    const double steps = (series[i].first - series[i - 1].first) / step;
    if (steps > 1e4 || std::abs(steps - std::round(steps)) > 1e-3) return 0;
  }
  return series.size() < 2 ? 0 : step;
}

/// On a grid, frequencies that differ by a multiple of 1 / step agree at every row. This is the slowest of them.
inline double lowest_alias(double frequency, double step) {
  return step > 0 ? frequency - std::round(frequency * step) / step : frequency;
}

}  // namespace gpstack::detail
