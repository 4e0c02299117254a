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
  return log_expected_concave([](double f) { return log_logistic(f); }, 1, 0.8, mean, variance, scratch);
}

}  // namespace gpstack::detail
