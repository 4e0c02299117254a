// The Gaussian likelihood.
#pragma once

#include <cmath>
#include <string>

#include "gpstack/likelihoods/gaussian_mixture.hpp"
#include "gpstack/likelihoods/targets.hpp"

namespace gpstack {

/// y ~ N(f, variance + known noise)
struct Gaussian {
  /// One for all target columns, or one for each. It may be fixed at zero.
  Parameter variance{};
  /// Set by `initialize` where columns share their noise, or one is constant: column d then has variance ·
  /// column_factors(d).
  Vector column_factors{};

  static constexpr bool takes_known_noise = true;

  void visit(const Visitor& visitor) { visitor("variance", variance, role::noise); }
  static std::string describe() { return "gaussian"; }
  const Parameter& gaussian_noise() const { return variance; }

  LatentLayout initialize(const LikelihoodStart& start) {
    if (!start.shared_noise) {
      detail::start_noise(variance, "likelihood.variance", start);
      column_factors = Vector(start.noise_factors);
      return {.scales = start.scales};
    }
    if (variance.size() > 1) {
      detail::fail("likelihood.variance has ", variance.size(), " values, but this model has one noise for all ",
                   "target columns; give one value, in the units of column 0, or fit one model for each column");
    }
    const double unit = start.scales.spread(0) * start.scales.spread(0);
    variance.start_at(start.noise_share * unit);
    variance.measure_in(unit);
    column_factors = start.scales.spread.cwiseAbs2() / unit;
    for (Index d = 0; d < start.noise_factors.size(); ++d) column_factors(d) *= start.noise_factors(d);
    return {.scales = start.scales};
  }

  double term(Objective objective, double y, const detail::RowMarginal& marginal, double weight,
              detail::MarginalAdjoint adjoint, Gradient gradient, Scratch& scratch) const {
    // The marginal's variance adds to the squared residual in the ELBO, and to the noise in the predictive density.
    const bool elbo = objective == Objective::elbo;
    const double residual = y - *marginal.mean;
    const double total = noise(Site<double>(marginal, scratch)) + (elbo ? 0 : *marginal.variance);
    if (total == 0) {
      detail::fail("likelihood.variance is 0, where this model's objective is not finite; give a value above zero");
    }
    const double precision = 1 / total;
    const double misfit = (residual * residual + (elbo ? *marginal.variance : 0)) * precision;
    const double noise_slope = 0.5 * weight * precision * (misfit - 1);
    *adjoint.mean += weight * precision * residual;
    *adjoint.variance += elbo ? -0.5 * weight * precision : noise_slope;
    gradient(variance, marginal.column) += factor(marginal.column) * noise_slope;
    return -0.5 * (misfit + std::log(total)) - detail::log_root_two_pi;
  }

  double log_expected_density(double y, const Site<double>& at) const {
    return detail::normal_log_density(y - at.mean(), at.variance() + noise(at));
  }

  template <Differentiable S>
  Moments<S> expected_moments(const Site<S>& at) const {
    return {at.mean(), at.variance(), noise(at)};
  }

  detail::GaussianMixture gaussians(const detail::Mixture& mixture, Scratch& scratch) const {
    return detail::plus_noise(mixture, noise(Site<double>(mixture.first, scratch)), scratch);
  }

 private:
  double factor(Index column) const { return column < column_factors.size() ? column_factors(column) : 1; }
  template <Differentiable S>
  S noise(const Site<S>& at) const {
    return factor(at.column()) * at(variance) + at.known_noise();
  }
};

}  // namespace gpstack
