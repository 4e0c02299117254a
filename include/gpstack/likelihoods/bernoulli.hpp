// The likelihood of two classes.
#pragma once

#include <algorithm>
#include <cmath>
#include <numbers>
#include <string>

#include "gpstack/likelihoods/likelihood.hpp"
#include "gpstack/likelihoods/logistic.hpp"

namespace gpstack {

/// P(y = 1 | f) = σ(f) = 1 / (1 + exp(−f)), for labels 0 and 1.
struct Bernoulli {
  static constexpr bool classifier = true;

  static std::string describe() { return "bernoulli"; }
  static bool accepts(double y) { return y == 0 || y == 1; }
  static std::string expects() {
    return "labels 0 and 1 (for labels -1 and 1, pass (y + 1) / 2; for more, use Softmax)";
  }

  static LatentLayout initialize(const LikelihoodStart& start) {
    Scales scales = Scales::standard(start.scales.size());
    for (Index j = 0; j < scales.size(); ++j) {
      const double share = std::clamp(start.scales.centre(j), 0.01, 0.99);
      scales.centre(j) = std::log(share / (1 - share));
    }
    return {.scales = scales};
  }

  static Curvature curvature(double y, double f) {
    const Curvature at = detail::log_logistic(sign(y) * f);
    return {at.value, sign(y) * at.first, at.second, sign(y) * at.third};
  }
  static double latent_guess(double y) { return sign(y); }

  template <Differentiable S>
  static S expected_log_density(double y, const Site<S>& at) {
    return detail::expected_log_logistic(sign(y) * at.mean(), at.variance());
  }
  template <Differentiable S>
  static S log_expected_density(double y, const Site<S>& at) {
    return detail::log_expected_logistic(sign(y) * at.mean(), at.variance(), at.scratch());
  }

  template <Differentiable S>
  static Moments<S> expected_moments(const Site<S>& at) {
    using detail::slope_in;
    using detail::value_of;
    // The rarer label's probability keeps its digits. Its spread is summed about its value at the mean.
    const bool mirrored = at.mean() > 0;
    const S mean = mirrored ? -at.mean() : at.mean();
    const S variance = at.variance();
    const double centre = detail::logistic(value_of(mean));
    double shift = 0;
    double squares = 0;
    Curvature sums;
    const auto add = [&](double f, double weight) {
      const double p = detail::logistic(f);
      const double slope = p * (1 - p);
      shift += weight * (p - centre);
      squares += weight * (p - centre) * (p - centre);
      sums.first += weight * slope;
      sums.second += weight * slope * (1 - 2 * p);
      sums.third += weight * slope * (1 - 6 * slope);
    };
    detail::for_graded_nodes(value_of(mean), std::sqrt(value_of(variance)), std::numbers::pi, add);
    const S rare = centre + shift + slope_in(mean, sums.first) + slope_in(variance, 0.5 * sums.second);
    const S aleatoric = sums.first + slope_in(mean, sums.second) + slope_in(variance, 0.5 * sums.third);
    const S epistemic = std::max(squares - shift * shift, 0.0) + slope_in(rare * (1 - rare) - aleatoric, 1);
    return {mirrored ? 1 - rare : rare, epistemic, aleatoric};
  }

 private:
  static double sign(double y) { return 2 * y - 1; }
};

}  // namespace gpstack
