// The likelihood of noise that varies with the input.
#pragma once

#include <algorithm>
#include <cmath>
#include <string>

#include "gpstack/likelihoods/gaussian_mixture.hpp"
#include "gpstack/likelihoods/logistic.hpp"
#include "gpstack/likelihoods/targets.hpp"

namespace gpstack {

/// y ~ N(f, variance · exp(g) + known noise), for two latents f and g. The model's mean is added to f alone.
struct Heteroscedastic {
  /// The noise where g = 0. One for all target columns, or one for each.
  Parameter variance{};

  static constexpr bool takes_known_noise = true;
  static constexpr bool noise_latent = true;

  void visit(const Visitor& visitor) {
    visitor("variance", variance, {.sign = Role::Sign::positive, .about = Role::About::outputs, .lowest = 1e-10});
  }
  static std::string describe() { return "heteroscedastic"; }

  LatentLayout initialize(const LikelihoodStart& start) {
    detail::start_noise(variance, "likelihood.variance", start);
    const Index columns = start.scales.size();
    Scales scales = Scales::standard(2 * columns);
    scales.centre.head(columns) = start.scales.centre;
    scales.spread.head(columns) = start.scales.spread;
    return {.latents = 2, .scales = scales};
  }

  /// −½ E log V − ½ E (y − f)² · E 1/V, for the noise V. With known noise k, V = k / σ(log k − log variance − g).
  template <Differentiable S>
  S expected_log_density(double y, const Site<S>& at) const {
    using std::exp;
    using std::log;
    const S residual = y - at.mean();
    const S level = log(at(variance)) + at.mean(1);
    S mean_log = level;
    S log_precision = 0.5 * at.variance(1) - level;
    if (at.known_noise() > 0) {
      const double known = std::log(at.known_noise());
      mean_log = known - detail::expected_log_logistic(known - level, at.variance(1));
      log_precision = detail::log_expected_logistic(known - level, at.variance(1), at.scratch()) - known;
    }
    return -0.5 * (mean_log + (residual * residual + at.variance()) * exp(log_precision)) - detail::log_root_two_pi;
  }

  /// f is integrated exactly, which leaves g = its mean + τ z.
  template <Differentiable S>
  S log_expected_density(double y, const Site<S>& at) const {
    using detail::slope_in;
    using detail::value_of;
    using std::log;
    const S residual = y - at.mean();
    const S rest = at.variance() + at.known_noise();
    const S level = log(at(variance)) + at.mean(1);
    const double r = value_of(residual);
    const double tau = std::sqrt(value_of(at.variance(1)));
    const auto noise_at = [&](double z) { return std::exp(std::min(value_of(level) + tau * z, 700.0)); };
    const auto density = [&](double noise) { return detail::normal_log_density(r, value_of(rest) + noise); };
    detail::LogSum<4> sum;
    const auto add = [&](double noise, double log_weight) {
      const double precision = 1 / (value_of(rest) + noise);
      const double misfit = r * r * precision;
      const double share = noise * precision;
      const double first = 0.5 * share * (misfit - 1);
      const double second = (1 - share) * first - 0.5 * share * share * misfit;
      sum.add(log_weight, {-r * precision, 0.5 * precision * (misfit - 1), first, 0.5 * (second + first * first)});
    };

    // An outlier moves the integrand's peak up, by no more than any of these.
    const double misfit = r * r / (value_of(rest) + noise_at(0));
    const double explained = tau > 0 ? std::max(std::log(r * r) - value_of(level), 0.0) / tau : 0;
    const double shift = std::min({0.5 * tau * misfit, std::sqrt(misfit), explained});
    const double step = step_for(tau, shift);
    const double first = -reach - 0.5 * tau;
    const double nodes = (shift + reach - first) / step;
    double value = 0;
    if (nodes < 300) {
      for (int i = 0; i <= static_cast<int>(nodes) + 1; ++i) {
        const double z = first + step * i;
        const double noise = noise_at(z);
        add(noise, density(noise) - 0.5 * z * z);
      }
      value = sum.value() + std::log(step) - detail::log_root_two_pi;
    } else {
      const auto along = [&](double z) { return density(noise_at(z)); };
      const auto add_share = [&](double z, double share) { add(noise_at(z), std::log(share)); };
      const detail::FunctionRef<void(double, double)> visit(add_share);
      value = detail::log_expectation(along, explained, &visit, at.scratch());
    }
    return value + slope_in(residual, sum.mean(0)) + slope_in(rest, sum.mean(1)) + slope_in(level, sum.mean(2)) +
           slope_in(at.variance(1), sum.mean(3));
  }

  template <Differentiable S>
  Moments<S> expected_moments(const Site<S>& at) const {
    using std::exp;
    return {at.mean(), at.variance(), at(variance) * exp(at.mean(1) + 0.5 * at.variance(1)) + at.known_noise()};
  }

  detail::GaussianMixture gaussians(const detail::Mixture& mixture, Scratch& scratch) const {
    double widest = 0;
    for (Index c = 0; c < mixture.components; ++c)
      widest = std::max(widest, Site<double>(mixture[c], scratch).variance(1));
    const double step = std::max(step_for(std::sqrt(widest), 0), 0.02);
    const auto half = widest > 0 ? static_cast<Index>(reach / step) : 0;
    const std::span parts = scratch.array<detail::WeightedGaussian>((2 * half + 1) * mixture.components);
    auto part = parts.begin();
    for (Index j = -half; j <= half; ++j) {
      const double z = step * static_cast<double>(j);
      const double weight = detail::normal_pdf(z);
      for (Index c = 0; c < mixture.components; ++c) {
        const Site<double> at(mixture[c], scratch);
        const double noise = at(variance) * std::exp(std::min(at.mean(1) + std::sqrt(at.variance(1)) * z, 300.0));
        *part++ = {weight, at.mean(), std::sqrt(at.variance() + noise + at.known_noise())};
      }
    }
    return detail::GaussianMixture(parts);
  }

 private:
  static constexpr double reach = 6.5;
  /// It resolves the marginal of g, the density's dependence on g, and a peak that has moved by `shift`.
  static double step_for(double tau, double shift) { return 0.8 / std::sqrt(1 + tau * (shift + 3.5 * tau)); }
};

}  // namespace gpstack
