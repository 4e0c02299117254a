// The logistic function σ(f) = 1 / (1 + exp(−f)) under a Gaussian marginal.
#pragma once

#include <algorithm>
#include <cmath>
#include <numbers>

#include "gpstack/likelihoods/log_concave.hpp"

namespace gpstack::detail {

inline double logistic(double f) { return 1 / (1 + std::exp(-f)); }

/// log σ(f) and its derivatives.
inline Curvature log_logistic(double f) {
  const double e = std::exp(-std::abs(f));
  const double larger = 1 / (1 + e);
  const double complement = f > 0 ? e * larger : larger;
  const double slope = e * larger * larger;
  const double log_larger = e < 1e-8 ? -e : std::log(larger);
  return {std::min(f, 0.0) + log_larger, complement, -slope, slope * (1 - 2 * complement)};
}

/// E log σ(f)
template <Differentiable S>
S expected_log_logistic(const S& mean, const S& variance) {
  Curvature sums;
  for_graded_nodes(value_of(mean), std::sqrt(value_of(variance)), std::numbers::pi, [&](double f, double weight) {
    const Curvature at = log_logistic(f);
    sums.value += weight * at.value;
    sums.first += weight * at.first;
    sums.second += weight * at.second;
  });
  return sums.value + slope_in(mean, sums.first) + slope_in(variance, 0.5 * sums.second);
}

/// log E σ(f), to full relative accuracy however small E σ(f) is.
template <Differentiable S>
S log_expected_logistic(const S& mean, const S& variance, Scratch& scratch) {
  using std::erfc, std::exp, std::log, std::sqrt;
  // E σ(f) = P(f + ε > 0) for a logistic ε. Under a wide marginal that sum is nearly Gaussian, and two terms of
  // Edgeworth's series leave about 10⁻⁸ of it. The cumulants of ε are κ₂ₖ = (2k)! ζ(2k) / k.
  if (value_of(variance) > 400 &&
      value_of(mean) > -std::min(0.1 * value_of(variance), 20 * std::sqrt(value_of(variance)))) {
    const S total = variance + std::numbers::pi * std::numbers::pi / 3;
    const S z = mean / sqrt(total);
    const S square = z * z;
    if (value_of(square) < 1e6) {
      const S series =
          z * (0.5411616168555691 * (square - 3) + 0.3391143539948164 * (square * (square - 10) + 15) / total) /
          (total * total);
      return log(0.5 * erfc(-z / std::numbers::sqrt2) - exp(-0.5 * square - log_root_two_pi) * series);
    }
  }
  return log_expected_concave([](double f) { return log_logistic(f); }, 1, 0.8, mean, variance, scratch);
}

}  // namespace gpstack::detail
