// Quantiles and the continuous ranked probability score, from a distribution function alone.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>

#include "gpstack/core/special.hpp"
#include "gpstack/likelihoods/adaptive.hpp"

namespace gpstack::detail {

struct Distribution {
  Curve cdf;
  /// Roughly where it lies and how wide it is. They only steer the searches.
  double centre{};
  double width{};
  /// It lives on 0, 1, 2, ...
  bool counts{};
};

/// The least t with F(t) ≥ probability. Secant steps on Φ⁻¹(F), which is nearly straight, inside a bracket that is
/// halved whenever they stall.
inline double quantile_of(const Distribution& distribution, double probability) {
  const bool counts = distribution.counts;
  if (std::isnan(probability + distribution.centre)) return probability + distribution.centre;
  if (probability <= 0) return counts ? 0 : -unbounded;
  if (probability >= 1) return unbounded;
  const double goal = normal_quantile(probability);
  double low = counts ? -1 : -unbounded;
  double high = unbounded;
  double stride = distribution.width;
  double t = distribution.centre + goal * distribution.width;
  double last_t = 0;
  double last_miss = unbounded;
  for (int iteration = 0; iteration < 300; ++iteration) {
    if (counts) t = std::max(std::min(std::floor(t), high - 1), low + 1);
    const double F = distribution.cdf(t);
    if (std::isnan(F)) return F;
    (F >= probability ? high : low) = t;
    const double miss = F < 1e-300 ? -unbounded : F >= 1 ? unbounded : normal_quantile(F) - goal;
    if (!counts && std::abs(miss) < 1e-10) return t;
    if (counts && high - low <= 1) return high;

    double next = t - miss * (iteration == 0 ? distribution.width : (t - last_t) / (miss - last_miss));
    const bool stalled = !(std::abs(miss) < 0.7 * std::abs(last_miss)) || (iteration > 0 && std::isinf(last_miss));
    if (stalled || !(low < next && next < high)) {
      const bool bracketed = std::isfinite(high - low);
      next = bracketed ? low + 0.5 * (high - low) : t + (F >= probability ? -stride : stride);
      if (counts && bracketed && high > 4 * (low + 2)) next = std::sqrt(low + 2) * std::sqrt(high);
      if (!bracketed) stride *= 4;
      if (bracketed && !(low < next && next < high)) return high;
    }
    last_t = t;
    last_miss = miss;
    t = next;
  }
  return high;
}

/// The trapezoid sum of g at spacing `finest` (at 0, the integral) over the 16 steps from `from`. Sums at five coarse
/// spacings are extrapolated to it, as in Romberg's method, and the range is halved until that is accurate.
inline double romberg(Curve g, double from, double step, const std::array<double, 17>& heights, double finest,
                      double tolerance, int depth = 0) {
  std::array<double, 5> sums{};
  std::array<double, 5> squares{};
  for (std::size_t level = 0; level < sums.size(); ++level) {
    const std::size_t skip = std::size_t{1} << level;
    const double spacing = std::abs(step) * static_cast<double>(skip);
    sums[level] = 0.5 * spacing * (heights.front() + heights.back());
    for (std::size_t i = skip; i < 16; i += skip) sums[level] += spacing * heights[i];
    squares[level] = (spacing / step) * (spacing / step) - (finest / step) * (finest / step);
  }
  if (std::abs(step) <= finest) return sums[0];
  double rough = 0;
  for (std::size_t order = 1; order < sums.size(); ++order) {
    if (order == 3) rough = sums[0];
    for (std::size_t i = 0; i + order < sums.size(); ++i) {
      sums[i] += (sums[i] - sums[i + 1]) * squares[i] / (squares[i + order] - squares[i]);
    }
  }
  // A step that is lost in the rounding of t cannot be halved with any gain.
  if (!(std::abs(sums[0] - rough) > tolerance) || depth == 40 || std::abs(step) < 1e-14 * std::abs(from)) {
    return sums[0];
  }
  double total = 0;
  for (std::size_t half = 0; half < 2; ++half) {
    const double start = from + 8 * step * static_cast<double>(half);
    std::array<double, 17> finer{};
    for (std::size_t i = 0; i < finer.size(); ++i) {
      finer[i] = i % 2 == 0 ? heights[8 * half + i / 2] : g(start + 0.5 * step * static_cast<double>(i));
    }
    total += romberg(g, start, 0.5 * step, finer, finest, tolerance, depth + 1);
  }
  return total;
}

/// ∫ g, or Σ g over whole numbers, from `from` onward in the direction of `step`, for a g that falls to zero.
inline double tail_total(Curve g, double from, double step, bool counts) {
  constexpr double tolerance = 3e-7;
  const double width = 4 * std::abs(step);
  std::array<double, 17> heights{};
  heights.back() = g(from);
  double total = counts ? 0.5 * heights.back() : 0;
  for (int block = 0; block < 200; ++block) {
    heights.front() = heights.back();
    for (std::size_t i = 1; i < heights.size(); ++i) {
      heights[i] = heights[i - 1] * std::abs(step) < 1e-14 * total ? 0 : g(from + step * static_cast<double>(i));
    }
    total += romberg(g, from, step, heights, counts ? 1 : 0, tolerance * std::max(0.2 * width, 1e-3 * total));
    if (!(16 * std::abs(step) * heights.back() > 0.1 * tolerance * total)) return total;
    from += 16 * step;
    step *= 2;
  }
  return unbounded;
}

/// ∫ (F(t) − [t ≥ y])² dt
inline double crps_of(const Distribution& distribution, double y) {
  const auto below = [&](double t) { return distribution.counts && t < 0 ? 0 : std::pow(distribution.cdf(t), 2); };
  const auto above = [&](double t) { return std::pow(1 - distribution.cdf(t), 2); };
  // The moments overstate the width of a heavy tail; the quartiles do not.
  const double width = quantile_of(distribution, 0.75) - quantile_of(distribution, 0.25);
  if (distribution.counts) {
    const double step = std::exp2(std::floor(std::log2(std::max(width / 4, 1.0))));
    return tail_total(below, y - 1, -step, true) + tail_total(above, y, step, true);
  }
  const double step = (width > 0 ? width : distribution.width) / 4;
  return tail_total(below, y, -step, false) + tail_total(above, y, step, false);
}

}  // namespace gpstack::detail
