// A weighted mixture of Gaussians, any of which may have no variance.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <numbers>
#include <span>
#include <utility>
#include <vector>

#include "gpstack/likelihoods/distribution.hpp"
#include "gpstack/likelihoods/interface.hpp"

namespace gpstack::detail {

/// log N(residual; 0, variance)
inline double normal_log_density(double residual, double variance) {
  if (variance <= 0) return residual == 0 ? unbounded : -unbounded;
  return -0.5 * (residual * residual / variance + std::log(variance)) - log_root_two_pi;
}

/// E |x| for x ~ N(mean, deviation²).
inline double mean_absolute(double mean, double deviation) {
  if (std::abs(mean) >= 8 * deviation) return std::abs(mean);
  const double z = mean / deviation;
  return mean * std::erf(z / std::numbers::sqrt2) + 2 * deviation * normal_pdf(z);
}

struct WeightedGaussian {
  double weight{};
  double mean{};
  double deviation{};
};

class GaussianMixture {
 public:
  /// Scales the weights to add up to 1.
  explicit GaussianMixture(std::span<WeightedGaussian> parts) : parts_(parts), origin_(parts.front().mean) {
    double total = 0;
    for (const WeightedGaussian& part : parts) total += part.weight;
    for (WeightedGaussian& part : parts) part.weight /= total;
  }

  double cdf(double y) const { return cdf_from_origin(y - origin_); }

  double quantile(double probability) const {
    if (parts_.size() == 1 && probability > 0 && probability < 1) {
      return origin_ + parts_.front().deviation * normal_quantile(probability);
    }
    const auto F = [&](double t) { return cdf_from_origin(t); };
    const Distribution shifted = outline(F);
    return shifted.width == 0 ? origin_ : origin_ + quantile_of(shifted, probability);
  }

  double crps(double y) const {
    if (parts_.size() <= 4096) return crps_of_all(y);
    std::vector<WeightedGaussian> fewer = merged();
    return GaussianMixture(fewer).crps_of_all(y);
  }

 private:
  static constexpr int most_harmonics = 1024;

  /// Parts whose deviations are within 15%, and whose means are within half of that deviation, become one with the
  /// same first two moments. That moves the CRPS by about a thousandth at most.
  std::vector<WeightedGaussian> merged() const {
    constexpr double step = 0.14;
    struct Sums {
      double weight{};
      double first{};
      double second{};
      double origin{};
    };
    std::map<std::pair<double, double>, Sums> cells;
    for (const WeightedGaussian& part : parts_) {
      const double level = std::floor(std::log(part.deviation) / step);
      const double place =
          part.deviation > 0 ? std::floor((part.mean - origin_) * 2 / std::exp(level * step)) : part.mean;
      Sums& sums = cells.try_emplace({level, place}, Sums{.origin = part.mean}).first->second;
      const double offset = part.mean - sums.origin;
      sums.weight += part.weight;
      sums.first += part.weight * offset;
      sums.second += part.weight * (offset * offset + part.deviation * part.deviation);
    }
    std::vector<WeightedGaussian> fewer;
    for (const auto& [cell, sums] : cells) {
      if (!(sums.weight > 0)) continue;
      const double offset = sums.first / sums.weight;
      fewer.push_back({sums.weight, sums.origin + offset, std::sqrt(sums.second / sums.weight - offset * offset)});
    }
    return fewer;
  }

  /// E |x − y| − ½ E |x − x′|, by the cheapest of three routes.
  double crps_of_all(double y) const {
    double low = unbounded;
    double high = -unbounded;
    double narrowest = unbounded;
    for (const WeightedGaussian& part : parts_) {
      low = std::min(low, part.mean - origin_ - 5 * part.deviation);
      high = std::max(high, part.mean - origin_ + 5 * part.deviation);
      narrowest = std::min(narrowest, part.deviation);
    }
    const auto count = static_cast<double>(parts_.size());
    const double harmonics = 0.9 * (high - low) / narrowest;
    const bool by_series = harmonics < std::min(4 * count, double{most_harmonics});
    if (!by_series && count > 512 && narrowest > 0) {
      const auto F = [&](double t) { return cdf_from_origin(t); };
      return crps_of(outline(F), y - origin_);
    }
    double distance = 0;
    for (const WeightedGaussian& part : parts_) distance += part.weight * mean_absolute(part.mean - y, part.deviation);
    return std::max(distance - 0.5 * (by_series ? gap_by_series(high - low) : gap_by_pairs()), 0.0);
  }

  double cdf_from_origin(double t) const {
    double sum = 0;
    for (const WeightedGaussian& part : parts_) {
      const double residual = t - (part.mean - origin_);
      sum += part.weight * (residual >= 9 * part.deviation ? 1 : normal_cdf(residual / part.deviation));
    }
    return std::min(sum, 1.0);
  }

  Distribution outline(Curve F) const {
    double centre = 0;
    for (const WeightedGaussian& part : parts_) centre += part.weight * (part.mean - origin_);
    double spread = 0;
    double deviation = 0;
    for (const WeightedGaussian& part : parts_) {
      spread += part.weight * std::pow(part.mean - origin_ - centre, 2);
      deviation += part.weight * part.deviation;
    }
    return {F, centre, std::sqrt(spread + deviation * deviation)};
  }

  double gap_by_pairs() const {
    double sum = 0;
    for (std::size_t i = 0; i < parts_.size(); ++i) {
      const WeightedGaussian& a = parts_[i];
      sum += a.weight * a.weight * a.deviation * std::numbers::inv_sqrtpi;
      for (const WeightedGaussian& b : parts_.first(i)) {
        const double deviation = std::sqrt(a.deviation * a.deviation + b.deviation * b.deviation);
        sum += a.weight * b.weight * mean_absolute(a.mean - b.mean, deviation);
      }
    }
    return 2 * sum;
  }

  /// Within ±range, |d| = range / 2 − (4 range / π²) Σ cos(kωd) / k² over odd k, with ω = π / range. The mean of each
  /// cosine is |φ(kω)|² for the characteristic function φ, whose terms follow from one another by products alone.
  double gap_by_series(double range) const {
    const double omega = std::numbers::pi / range;
    std::array<double, most_harmonics> real{};
    std::array<double, most_harmonics> imaginary{};
    std::size_t used = 0;
    for (const WeightedGaussian& part : parts_) {
      const double angle = omega * (part.mean - origin_);
      double cosine = std::cos(angle);
      double sine = std::sin(angle);
      const double turn_cosine = cosine * cosine - sine * sine;
      const double turn_sine = 2 * cosine * sine;
      const double exponent = -0.5 * std::pow(omega * part.deviation, 2);
      const double decay = std::exp(8 * exponent);
      double size = std::exp(exponent);
      double factor = 1;
      for (std::size_t j = 0; j < real.size() && size > 1e-7; used = std::max(used, ++j)) {
        real[j] += part.weight * size * cosine;
        imaginary[j] += part.weight * size * sine;
        const double turned = cosine * turn_cosine - sine * turn_sine;
        sine = sine * turn_cosine + cosine * turn_sine;
        cosine = turned;
        factor *= decay;
        size *= factor;
      }
    }
    double sum = 0;
    for (std::size_t j = 0; j < used; ++j) {
      const auto k = static_cast<double>(2 * j + 1);
      sum += (real[j] * real[j] + imaginary[j] * imaginary[j]) / (k * k);
    }
    return range * (0.5 - 4 * sum / (std::numbers::pi * std::numbers::pi));
  }

  std::span<const WeightedGaussian> parts_;
  /// Searches run in offsets from here, so that a large mean costs no digits.
  double origin_;
};

/// The distribution of f plus Gaussian noise of this variance. Its parts live in the caller's frame.
inline GaussianMixture plus_noise(const Mixture& mixture, double noise, Scratch& scratch) {
  const std::span parts = scratch.array<WeightedGaussian>(mixture.components);
  for (Index c = 0; c < mixture.components; ++c)
    parts[to_size(c)] = {1, *mixture[c].mean, std::sqrt(*mixture[c].variance + noise)};
  return GaussianMixture(parts);
}

}  // namespace gpstack::detail
