// The likelihood of skewed or bounded targets (Snelson, Rasmussen & Ghahramani 2004).
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <string>
#include <vector>

#include "gpstack/likelihoods/gaussian_mixture.hpp"
#include "gpstack/likelihoods/targets.hpp"
#include "gpstack/likelihoods/warping_start.hpp"

namespace gpstack {

/// w(y) ~ N(f, variance), where w is a learned monotone warp that can be the identity or a logarithm; warping.hpp has
/// its formula. So p(y | f) = N(w(y); f, variance) w′(y), and all that is predicted of y is in its own units and
/// bounds.
///
/// A target may lie on a bound. The warp's domain reaches a little further, and what falls there is predicted as the
/// bound itself.
struct WarpedGaussian {
  /// Each is one number for all target columns, and is never learned. Unset, that side has no bound.
  Parameter lower{};
  Parameter upper{};
  /// These four are in the targets' units. Each is one for all target columns, or one for each.
  Parameter variance{};
  Parameter softness{};
  Parameter centre{};
  Parameter width{};
  /// Set by `initialize`: the five numbers of each column's `WarpFrame`.
  Parameter frames{};

  void visit(const Visitor& visitor) {
    constexpr Role kept{.constant = true, .hidden = true};
    visitor("lower", lower, kept);
    visitor("upper", upper, kept);
    visitor("variance", variance, role::noise);
    visitor("softness", softness, {.sign = Role::Sign::positive, .lowest = 1e-4, .highest = 1e6});
    visitor("centre", centre);
    visitor("width", width, {.sign = Role::Sign::positive, .lowest = 1e-4, .highest = 1e4});
    visitor("frames", frames, kept);
  }
  static std::string describe() { return "warped_gaussian"; }
  bool accepts(double y) const { return y >= least() && y <= most(); }
  std::string expects() const { return detail::text("values within its bounds [", least(), ", ", most(), ']'); }

  LatentLayout initialize(const LikelihoodStart& start) {
    const Index columns = start.scales.size();
    start_frames(start);
    Scales latent = Scales::standard(columns);
    Matrix guesses = Matrix::Ones(columns, 3);
    for (Index d = 0; d < columns; ++d) {
      const detail::WarpFrame own = frame(d);
      latent.centre(d) = (own.low_anchor + own.high_anchor) / 2;
      latent.spread(d) = (own.high_anchor - own.low_anchor) / 2;
      if (softness.is_set() && centre.is_set() && width.is_set()) continue;
      const detail::WarpShape shape = detail::most_gaussian_shape(detail::sorted_targets(start.targets, d), own);
      guesses(d, 0) = shape.softness;
      guesses(d, 1) = shape.centre;
      guesses(d, 2) = shape.width;
    }
    const auto guess = [&](Index j) -> Vector { return detail::copy_of(view(guesses).col_range(j, 1)); };
    detail::start_noise(variance, "likelihood.variance", {.scales = latent, .noise_share = start.noise_share});
    detail::start_by_column(softness, "likelihood.softness", guess(0), latent.spread);
    detail::start_by_column(centre, "likelihood.centre", guess(1), latent.spread);
    detail::start_by_column(width, "likelihood.width", guess(2), latent.spread);
    centre.measure_in(latent.spread, latent.centre);
    softness.hold(std::isinf(least()) && std::isinf(most()));
    return {.scales = latent};
  }

  const Parameter& warped_noise() const { return variance; }
  template <Differentiable S>
  detail::Warping<S> warping(const Site<S>& at) const {
    return {frame(at.column()), at(softness), at(centre), at(width)};
  }

  template <Differentiable S>
  S expected_log_density(double y, const Site<S>& at) const {
    const auto [z, log_slope] = warping(at)(y);
    const S noise = at(variance);
    return normal_log_density(z - at.mean(), noise) - 0.5 * at.variance() / noise + log_slope;
  }
  template <Differentiable S>
  S log_expected_density(double y, const Site<S>& at) const {
    const auto [z, log_slope] = warping(at)(y);
    return normal_log_density(z - at.mean(), at.variance() + at(variance)) + log_slope;
  }
  double expected_cdf(double y, const Site<double>& at) const {
    if (y < least() || y >= most()) return y < least() ? 0 : 1;
    return detail::normal_cdf((warping(at)(y).value - at.mean()) / std::sqrt(at.variance() + at(variance)));
  }
  double mixture_quantile(double probability, const detail::Mixture& mixture, Scratch& scratch) const {
    const Site<double> at(mixture.first, scratch);
    const double z = detail::plus_noise(mixture, at(variance), scratch).quantile(probability);
    return std::clamp(warping(at).inverse(z), least(), most());
  }

  /// These are sums over nodes of f and of the noise. Only the mean and the whole variance have derivatives, and for
  /// z ~ N(m, s²) Stein's identities give them: ∂ E g / ∂m = E[g ε] / s and ∂ E g / ∂s² = E[g (ε² − 1)] / 2s².
  template <Differentiable S>
  Moments<S> expected_moments(const Site<S>& at) const {
    using detail::slope_in;
    using detail::value_of;
    const detail::Warping<S> map = warping(at);
    const auto target = [&](double z) { return std::clamp(map.inverse(z), least(), most()); };
    const S mean = at.mean();
    const S spread = at.variance();
    const double m = value_of(mean);
    const double noise = variance(at.column());
    const double deviation = std::sqrt(value_of(spread) + noise);
    const double median = target(m);
    // Where the inverse grows as exp(g ε), the mass of its square lies near ε = 2g.
    double growth = 0;
    for (const double side : {-3 * deviation, 3 * deviation}) {
      const double ratio = (target(m + 2 * side) - median) / (2 * (target(m + side) - median));
      if (ratio > 1) growth = std::max(growth, std::min(std::log(ratio) / 3, 8.0));
    }
    const auto for_nodes = [&](double own_deviation, const auto& visit) {
      constexpr double step = 0.7;
      const int last = static_cast<int>((6.4 + (growth > 0 ? 2 * growth * own_deviation / deviation : 0)) / step);
      for (int i = -last; i <= last; ++i)
        visit(step * i * own_deviation, step * i, step * detail::normal_pdf(step * i));
    };

    Moments<double> sums;
    for_nodes(std::sqrt(value_of(spread)), [&](double offset, double, double weight) {
      const double given = target(m + offset);
      double shift = 0;
      double squares = 0;
      for_nodes(std::sqrt(noise), [&](double error, double, double share) {
        const double step = target(m + offset + error) - given;
        shift += share * step;
        squares += share * step * step;
      });
      sums.mean += weight * (given + shift - median);
      sums.epistemic += weight * std::pow(given + shift - median, 2);
      sums.aleatoric += weight * std::max(squares - shift * shift, 0.0);
    });
    Moments<S> result{median + sums.mean, std::max(sums.epistemic - sums.mean * sums.mean, 0.0), sums.aleatoric};
    if (std::same_as<S, double> || deviation == 0) return result;
    const auto slopes_of = [&](int power) {
      double by_mean = 0;
      double by_variance = 0;
      for_nodes(deviation, [&](double offset, double epsilon, double weight) {
        const double g = weight * std::pow(target(m + offset) - median - sums.mean, power) / deviation;
        by_mean += g * epsilon;
        by_variance += g * (epsilon * epsilon - 1) / (2 * deviation);
      });
      return slope_in(mean, by_mean) + slope_in(spread, by_variance);
    };
    return {result.mean + slopes_of(1), result.epistemic + slopes_of(2), result.aleatoric};
  }

 private:
  /// A parameter must be finite, so this stands for a bound that is absent.
  static constexpr double none = std::numeric_limits<double>::max();
  static double or_infinite(double bound) { return std::abs(bound) == none ? bound * detail::unbounded : bound; }

  double least() const { return or_infinite(lower.is_set() ? lower() : -none); }
  double most() const { return or_infinite(upper.is_set() ? upper() : none); }
  detail::WarpFrame frame(Index column) const {
    const Matrix& all = frames.value();
    return {or_infinite(all(0, column)), or_infinite(all(1, column)), all(2, column), all(3, column), all(4, column)};
  }

  template <Differentiable S>
  static S normal_log_density(const S& residual, const S& total) {
    using std::log;
    return -0.5 * (residual * residual / total + log(total)) - detail::log_root_two_pi;
  }

  void start_frames(const LikelihoodStart& start) {
    const Index columns = start.scales.size();
    check_shape(lower, "likelihood.lower", 1);
    check_shape(upper, "likelihood.upper", 1);
    check_shape(frames, "likelihood.frames", 5, columns);
    lower.start_at(-none);
    upper.start_at(none);
    if (!(least() < most()))
      detail::fail("likelihood.lower is ", least(), ", but must be below likelihood.upper, ", most());
    Matrix all(5, columns);
    for (Index d = 0; d < columns; ++d) {
      const std::vector<double> sorted = detail::sorted_targets(start.targets, d);
      detail::WarpFrame own =
          detail::frame_for(sorted, least(), most(), start.scales.centre(d), start.scales.spread(d));
      if (frames.is_set()) own = detail::carried_over(frame(d), own, least(), most(), sorted);
      const double numbers[] = {std::max(own.lower, -none), std::min(own.upper, none), own.low_anchor, own.high_anchor,
                                own.least_width};
      std::copy_n(numbers, 5, &all(0, d));
    }
    frames.mutable_value().swap(all);
  }
};

}  // namespace gpstack
