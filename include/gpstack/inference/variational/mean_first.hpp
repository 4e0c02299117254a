// A row's term when the noise has a latent of its own, with a gradient that does not give up the mean.
//
// The ELBO weighs each row's error by its precision. Where the mean is hard to learn the noise rises, those rows then
// count for little, and the mean stays poor there (Seitzer et al. 2022). So f learns as it would under constant noise,
// and the noise's latent g learns from the errors that are left (Stirn et al. 2023).
#pragma once

#include <array>

#include "gpstack/likelihoods/interface.hpp"

namespace gpstack::detail {

/// Returns the ELBO's term, as `LikelihoodInterface::term` does. The derivatives by f and by the likelihood's variance
/// are those of the term at g = 0, and those by g are a share of the ELBO's own. In full they would take the shared
/// layers over, and leave g so sure of a tiny noise that one surprise costs thousands of nats.
inline double mean_first_term(const LikelihoodInterface& likelihood, double y, const RowMarginal& marginal,
                              double weight, MarginalAdjoint adjoint, Gradient gradient, Scratch& scratch) {
  constexpr double noise_weight = 0.3;
  double& noise_slope = gradient(likelihood.noise(), marginal.column);
  const double before = noise_slope;
  const double value = likelihood.term(Objective::elbo, y, marginal, weight, adjoint, gradient, scratch);
  noise_slope = before;

  const std::array mean{*marginal.mean, 0.0};
  const std::array variance{*marginal.variance, 0.0};
  std::array<double, 2> dmean{};
  std::array<double, 2> dvariance{};
  likelihood.term(Objective::elbo, y, {mean.data(), variance.data(), 1, marginal.column, marginal.known_noise}, weight,
                  {dmean.data(), dvariance.data()}, gradient, scratch);
  *adjoint.mean = dmean[0];
  *adjoint.variance = dvariance[0];
  adjoint.mean[marginal.stride] *= noise_weight;
  adjoint.variance[marginal.stride] *= noise_weight;
  return value;
}

}  // namespace gpstack::detail
