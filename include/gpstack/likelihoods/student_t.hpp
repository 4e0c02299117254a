// The likelihood of data with outliers.
#pragma once

#include <algorithm>
#include <cmath>
#include <numbers>
#include <string>
#include <vector>

#include "gpstack/likelihoods/gaussian_mixture.hpp"
#include "gpstack/likelihoods/targets.hpp"

namespace gpstack {
namespace detail {

/// The standard deviation that the median absolute deviation implies, where there are rows enough to tell.
inline double robust_spread(const LikelihoodStart& start, Index column) {
  std::vector<double> values = sorted_targets(start.targets, column);
  const double plain = start.scales.spread(column);
  if (values.size() < 5) return plain;
  const auto median = [&] { return 0.5 * (values[(values.size() - 1) / 2] + values[values.size() / 2]); };
  const double centre = median();
  for (double& value : values) value = std::abs(value - centre);
  std::ranges::sort(values);
  const double robust = 1.4826 * median();
  return robust > 0 ? std::clamp(robust, 1e-6 * plain, plain) : plain;
}

}  // namespace detail

/// y = f + scale · t, where t has Student's distribution. That is y ~ N(f, scale² / λ) with λ ~ Gamma(ν / 2, ν / 2), so
/// predictions integrate over λ, which stays accurate however narrow the likelihood is against the marginal.
struct StudentT {
  /// Each is one for all target columns, or one for each.
  Parameter scale{};
  /// Learned between 2.1 and 1000 unless it has bounds. At 2 or less the aleatoric variance is infinite, and at 1 or
  /// less the predicted mean is the centre of symmetry.
  Parameter degrees{};

  static constexpr bool scale_mixture = true;

  void visit(const Visitor& visitor) {
    visitor("scale", scale, {.sign = Role::Sign::positive, .about = Role::About::outputs});
    visitor("degrees", degrees, {.sign = Role::Sign::positive, .lowest = 2.1, .highest = 1e3});
  }
  static std::string describe() { return "student_t"; }

  LatentLayout initialize(const LikelihoodStart& start) {
    const Index columns = start.scales.size();
    Vector guess = start.scales.spread;
    for (Index j = 0; j < columns && !scale.is_set(); ++j) guess(j) = detail::robust_spread(start, j);
    detail::start_by_column(scale, "likelihood.scale", std::sqrt(start.noise_share) * guess, start.scales.spread);
    detail::start_by_column(degrees, "likelihood.degrees", Vector::Constant(columns, 4), Vector::Ones(columns));
    return {.scales = start.scales};
  }

  /// With x = (f − y) / width and width = scale √ν, the log density is a constant less (ν + 1) / 2 · log(1 + x²).
  template <Differentiable S>
  S expected_log_density(double y, const Site<S>& at) const {
    using detail::log_gamma;
    using detail::slope_in;
    using std::log;
    using std::sqrt;
    const S nu = at(degrees);
    const S width = at(scale) * sqrt(nu);
    const S mean = (at.mean() - y) / width;
    const S variance = at.variance() / (width * width);
    const double m = detail::value_of(mean);
    const double v = detail::value_of(variance);
    Curvature sums;
    detail::for_graded_nodes(m, std::sqrt(v), 1, [&](double x, double weight) {
      const double inverse = 1 / (1 + x * x);
      sums.value += weight * (x * x < 1e-4 ? std::log1p(x * x) : std::log(1 + x * x));
      sums.first += weight * 2 * x * inverse;
      // Under a wide marginal the second derivative cancels, and Stein's identity gives its mean from the first.
      sums.second += weight * 2 * inverse * (v > 1 ? x * (x - m) / v : (1 - x * x) * inverse);
    });
    const S misfit = sums.value + slope_in(mean, sums.first) + slope_in(variance, 0.5 * sums.second);
    const S power = 0.5 * (nu + 1);
    return log_gamma(power) - log_gamma(0.5 * nu) - log(width / std::numbers::inv_sqrtpi) - power * misfit;
  }

  template <Differentiable S>
  S log_expected_density(double y, const Site<S>& at) const {
    using detail::slope_in;
    using detail::value_of;
    using std::log;
    const S shape = 0.5 * at(degrees);
    const S noise = at(scale) * at(scale);
    const S residual = y - at.mean();
    const S variance = at.variance();
    const double a = value_of(shape);
    const double r = value_of(residual);
    const detail::LogGammaRule rule = precisions(a);
    // An outlier moves the integrand's mass to small λ, but no further than this.
    const double lowest_peak = a / (a + 0.5 * r * r / value_of(noise));
    const double shrink = std::exp(-rule.step);
    detail::LogSum<4> sum;
    double u = rule.step * static_cast<double>(rule.last() + 1);
    for (double lambda = std::exp(u); lambda > 1e-300; lambda *= shrink) {
      const double spread = value_of(noise) / lambda;
      const double precision = 1 / (value_of(variance) + spread);
      const double misfit = r * r * precision;
      const double term = 0.5 * (std::log(precision) - misfit) - a * (lambda - 1 - u);
      if (!(lambda > lowest_peak) && sum.outweighs(term)) break;
      const double slope = 0.5 * precision * (misfit - 1);
      sum.add(term, {-r * precision, slope, slope / lambda, 1 + u - lambda});
      u -= rule.step;
    }
    const S normaliser = 0.5 * log(shape) - detail::stirling_error(shape);
    return sum.value() + std::log(rule.step) - 2 * detail::log_root_two_pi + normaliser +
           slope_in(residual, sum.mean(0)) + slope_in(variance, sum.mean(1)) + slope_in(noise, sum.mean(2)) +
           slope_in(shape, sum.mean(3));
  }

  template <Differentiable S>
  Moments<S> expected_moments(const Site<S>& at) const {
    const S nu = at(degrees);
    return {at.mean(), at.variance(), nu > 2 ? at(scale) * at(scale) * nu / (nu - 2) : S(detail::unbounded)};
  }

  detail::GaussianMixture gaussians(const detail::Mixture& mixture, Scratch& scratch) const {
    const Index column = mixture.first.column;
    const detail::LogGammaRule rule = precisions(0.5 * degrees(column));
    const std::span parts = scratch.array<detail::WeightedGaussian>(rule.size() * mixture.components);
    auto part = parts.begin();
    rule.for_nodes([&](double u, double weight) {
      const double noise = scale(column) * scale(column) * std::exp(-u);
      for (Index c = 0; c < mixture.components; ++c) {
        *part++ = {weight, *mixture[c].mean, std::sqrt(*mixture[c].variance + noise)};
      }
    });
    return detail::GaussianMixture(parts);
  }

 private:
  static detail::LogGammaRule precisions(double shape) { return {shape, 0.75 / std::sqrt(shape + 2)}; }
};

}  // namespace gpstack
