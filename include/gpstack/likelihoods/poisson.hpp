// The likelihood of counts.
#pragma once

#include <algorithm>
#include <cmath>
#include <string>

#include "gpstack/core/special.hpp"
#include "gpstack/likelihoods/likelihood.hpp"
#include "gpstack/likelihoods/log_concave.hpp"

namespace gpstack {
namespace detail {

/// P(Y ≤ count) at the rate exp(f). Small counts are summed; the rest take three terms of Temme's uniform expansion of
/// the incomplete gamma function Q(count + 1, rate).
inline double poisson_cdf(double count, double f) {
  if (count < 40) {
    const double rate = std::exp(std::min(f, 7.0));
    double sum = 1;
    for (auto k = static_cast<int>(count); k > 0; --k) sum = 1 + sum * (rate / k);
    return sum * std::exp(-rate);
  }
  const double a = count + 1;
  const double log_ratio = std::min(f - std::log(a), 7.0);
  const double excess = std::expm1(log_ratio);
  const double eta = std::copysign(std::sqrt(2 * std::max(excess - log_ratio, 0.0)), log_ratio);
  double c0 = -1. / 3 + eta * (1. / 12 - eta * (2. / 135 - eta * (1. / 864 + eta / 2835)));
  double c1 = -1. / 540 - eta * (1. / 288 - eta / 378);
  double c2 = 25. / 6048 - eta * (139. / 51840);
  if (std::abs(eta) > 0.05) {
    const double p = 1 / excess;
    const double q = 1 / eta;
    c0 = p - q;
    c1 = q * q * q - p * (1. / 12 + p * (1 + p));
    c2 = p * (1. / 288 + p * (1. / 12 + p * (25. / 12 + p * (5 + 3 * p)))) - 3 * q * q * q * q * q;
  }
  const double root = std::sqrt(a);
  return normal_cdf(-eta * root) + normal_pdf(eta * root) * (c0 + (c1 + c2 / a) / a) / root;
}

/// log p(y | f) for one count, written about f = log y so that large counts cancel nothing.
class PoissonDensity {
 public:
  explicit PoissonDensity(double y)
      : y_(y), log_y_(y > 0 ? std::log(y) : 0), top_(y > 0 ? -0.5 * log_y_ - log_root_two_pi - stirling_error(y) : 0) {}

  Curvature operator()(double f) const {
    const double rate = std::max(y_, 1.0) * std::exp(f - log_y_);
    return {top_ + y_ * (f - log_y_) + (y_ - rate), y_ - rate, -rate, -rate};
  }

 private:
  double y_;
  double log_y_;
  double top_;
};

}  // namespace detail

/// y ~ Poisson(exp(f)), for counts 0, 1, 2, ...
struct Poisson {
  static constexpr bool counts = true;

  static std::string describe() { return "poisson"; }

  /// The latent's unit is the deviation at which exp(f) varies as much as the counts do.
  static LatentLayout initialize(const LikelihoodStart& start) {
    Scales scales = Scales::standard(start.scales.size());
    for (Index j = 0; j < scales.size(); ++j) {
      const double mean = start.scales.centre(j) > 0 ? start.scales.centre(j) : 0.5;
      scales.centre(j) = std::log(mean);
      scales.spread(j) = std::sqrt(std::log1p(std::pow(start.scales.spread(j) / mean, 2)));
    }
    return {.scales = scales};
  }

  static Curvature curvature(double y, double f) { return detail::PoissonDensity(y)(f); }
  static double latent_guess(double y) { return std::log(y + 0.5); }

  /// y m − exp(m + v / 2) − log y!
  template <Differentiable S>
  static S expected_log_density(double y, const Site<S>& at) {
    const S half_variance = 0.5 * at.variance();
    const S f = at.mean() + half_variance;
    const Curvature density = curvature(y, detail::value_of(f));
    return density.value + detail::slope_in(f, density.first) - y * half_variance;
  }
  template <Differentiable S>
  static S log_expected_density(double y, const Site<S>& at) {
    return detail::log_expected_concave(detail::PoissonDensity(y), latent_guess(y), 0.4, at.mean(), at.variance(),
                                        at.scratch());
  }

  template <Differentiable S>
  static Moments<S> expected_moments(const Site<S>& at) {
    using std::exp;
    using std::expm1;
    const S rate = exp(at.mean() + 0.5 * at.variance());
    return {rate, rate * rate * expm1(at.variance()), rate};
  }

  /// Y ≤ count exactly when f < log G, for G ~ Gamma(count + 1). Of f and log G, the nodes go on the narrower, against
  /// which the other's distribution function is smooth.
  static double mixture_cdf(double count, const detail::Mixture& mixture, Scratch& scratch) {
    const double width = 1 / std::sqrt(count + 4);
    const Scratch::Frame frame(scratch);
    const std::span room = scratch.array<Wide>(mixture.components);
    std::size_t wide = 0;
    double sum = 0;
    for (Index c = 0; c < mixture.components; ++c) {
      const double mean = *mixture[c].mean;
      const double deviation = std::sqrt(*mixture[c].variance);
      if (deviation > width) {
        room[wide++] = {mean - std::log(count + 1), 1 / deviation};
      } else if (deviation == 0) {
        sum += detail::poisson_cdf(count, mean);
      } else {
        for (const auto& [z, weight] : detail::normal_rule()) {
          sum += weight * detail::poisson_cdf(count, mean + deviation * z);
        }
      }
    }
    if (wide > 0) {
      double total = 0;
      double below = 0;
      detail::LogGammaRule{count + 1, 0.7 * width}.for_nodes([&](double u, double weight) {
        total += weight * static_cast<double>(wide);
        for (const Wide& f : room.first(wide)) {
          const double z = (u - f.mean) * f.inverse_deviation;
          if (z > -9) below += weight * (z > 9 ? 1 : detail::normal_cdf(z));
        }
      });
      sum += static_cast<double>(wide) * below / total;
    }
    return sum / static_cast<double>(mixture.components);
  }

 private:
  struct Wide {
    double mean{};
    double inverse_deviation{};
  };
};

}  // namespace gpstack
