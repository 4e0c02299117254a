// log E p(y | f) for a log density that is concave in f, on nodes about the one peak of the integrand.
#pragma once

#include <algorithm>
#include <cmath>

#include "gpstack/likelihoods/adaptive.hpp"
#include "gpstack/likelihoods/site.hpp"

namespace gpstack::detail {

template <class F>
concept CurvatureOfLatent = std::is_invocable_r_v<Curvature, F, double>;

/// The z at which l(mean + deviation · z) − z² / 2 peaks: Newton's method, in a bracket.
template <CurvatureOfLatent F>
double concave_peak(const F& l, double mean, double deviation, double z) {
  double low = -unbounded;
  double high = unbounded;
  double longest = 2 / deviation;
  for (int iteration = 0; iteration < 1000; ++iteration) {
    const Curvature at = l(mean + deviation * z);
    const double slope = deviation * at.first - z;
    const double precision = 1 - deviation * deviation * at.second;
    const double step = std::isinf(slope) ? slope : slope / precision;
    if (!(step * slope > 1e-2)) break;
    (slope > 0 ? low : high) = z;
    z += std::clamp(step, -longest, longest);
    if (!(low < z && z < high)) z = 0.5 * (low + high);
    longest *= 2;
  }
  return z;
}

/// log E exp l(f) for f ~ N(mean, variance). l is high near `guess`, and steps of `longest_step` in f resolve it.
template <Differentiable S, CurvatureOfLatent F>
S log_expected_concave(const F& l, double guess, double longest_step, const S& mean, const S& variance,
                       Scratch& scratch) {
  const double m = value_of(mean);
  const double v = value_of(variance);
  const double deviation = std::sqrt(v);
  const double pull = -l(guess).second;
  const double peak = concave_peak(l, m, deviation, deviation * pull * (guess - m) / (1 + v * pull));
  const double sharpness = -v * l(m + deviation * peak).second;
  // The derivatives are means under the integrand: of l′ and l″ + l′², or, where those would cancel, of z and z² − 1.
  const bool by_position = sharpness > 1 || deviation > 5;
  LogSum<2> sum;
  const auto add = [&](double z, const Curvature& at, double log_weight) {
    sum.add(log_weight,
            {by_position ? z / deviation : at.first, by_position ? (z * z - 1) / v : at.second + at.first * at.first});
  };
  double value = 0;
  if (deviation > 50) {
    const auto along = [&](double z) { return l(m + deviation * z).value; };
    const auto add_share = [&](double z, double share) { add(z, {}, std::log(share)); };
    const FunctionRef<void(double, double)> visit(add_share);
    value = log_expectation(along, peak, &visit, scratch);
  } else {
    const double step = 1 / std::sqrt(1.3 * (1 + sharpness) + v / (longest_step * longest_step));
    for (const int direction : {1, -1}) {
      for (int i = direction > 0 ? 0 : -1; std::abs(i) < 2000; i += direction) {
        const double z = peak + step * i;
        const Curvature at = l(m + deviation * z);
        if (sum.outweighs(at.value - 0.5 * z * z)) break;
        add(z, at, at.value - 0.5 * z * z);
      }
    }
    value = sum.value() == -unbounded ? sum.value() : sum.value() + std::log(step) - log_root_two_pi;
  }
  return (std::isnan(m + v) ? m + v : value) + slope_in(mean, sum.mean(0)) + slope_in(variance, 0.5 * sum.mean(1));
}

}  // namespace gpstack::detail
