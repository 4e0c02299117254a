// A likelihood's expectations under one marginal: its closed form if it has one, and otherwise by quadrature.
#pragma once

#include <array>
#include <cmath>

#include "gpstack/core/special.hpp"
#include "gpstack/likelihoods/adaptive.hpp"
#include "gpstack/likelihoods/likelihood.hpp"

namespace gpstack::detail {

template <Differentiable S>
S latent_at(const Site<S>& at, double z) {
  using std::sqrt;
  return at.mean() + sqrt(at.variance()) * z;
}

/// E log p(y | f)
template <Likelihood L>
Taped expected_log_density(const L& likelihood, double y, const Site<Taped>& at) {
  if constexpr (HasExpectedLogDensity<L>) {
    return likelihood.expected_log_density(y, at);
  } else {
    const Taped mean = at.mean();
    const Taped deviation = sqrt(at.variance());
    Taped sum = 0;
    for (const Node& node : normal_rule()) {
      sum += node.weight * log_density_given(likelihood, y, mean + deviation * node.z, at);
    }
    return sum;
  }
}

/// log E p(y | f), from the formula for p. `visit` is as for `log_expectation`.
template <Likelihood L>
double integrate_density(const L& likelihood, double y, const RowMarginal& marginal,
                         const FunctionRef<void(double, double)>* visit, Scratch& scratch) {
  const Site<double> at(marginal, scratch);
  const double deviation = std::sqrt(at.variance());
  const auto l = [&](double z) { return log_density_given(likelihood, y, at.mean() + deviation * z, at); };
  if (deviation > 0) return log_expectation(l, (y - at.mean()) / deviation, visit, scratch);
  if (visit != nullptr) (*visit)(0, 1);
  return l(0);
}

template <Likelihood L>
double log_expected_density(const L& likelihood, double y, const RowMarginal& marginal, Scratch& scratch) {
  if constexpr (HasLogExpectedDensity<L>) {
    return likelihood.log_expected_density(y, Site<double>(marginal, scratch));
  } else {
    return integrate_density(likelihood, y, marginal, nullptr, scratch);
  }
}

/// The same, adding `weight` times its derivatives. One node at a time is on the tape, so that its length is bounded.
template <Likelihood L>
double predictive_term(const L& likelihood, double y, const RowMarginal& marginal, double weight,
                       MarginalAdjoint adjoint, Gradient gradient, Scratch& scratch) {
  if constexpr (HasLogExpectedDensity<L>) {
    const auto formula = [&](const Site<Taped>& at) { return likelihood.log_expected_density(y, at); };
    return differentiate(formula, marginal, weight, adjoint, gradient, scratch);
  } else {
    const auto add_node = [&](double z, double share) {
      const auto formula = [&](const Site<Taped>& at) {
        return log_density_given(likelihood, y, latent_at(at, z), at);
      };
      differentiate(formula, marginal, weight * share, adjoint, gradient, scratch);
    };
    const FunctionRef<void(double, double)> visit(add_node);
    return integrate_density(likelihood, y, marginal, &visit, scratch);
  }
}

/// Calls visit(z, weight) on nodes that resolve both moments. They reach far, since an exponential link moves the mass.
template <Likelihood L, std::invocable<double, double> Visit>
void for_moment_nodes(const L& likelihood, const Site<double>& at, Scratch& scratch, const Visit& visit) {
  const auto given = [&](double z) { return moments_given(likelihood, latent_at(at, z), at); };
  const double centre = given(0).mean;
  // Each part is measured against its own typical size, so that the smaller is resolved too.
  const double shift_unit = std::pow(given(1).mean - centre, 2) + std::pow(given(-1).mean - centre, 2);
  const double noise_unit = given(1).variance + given(-1).variance;
  const auto relative = [](double x, double unit) { return std::isinf(unit) ? 0 : unit > 0 ? x / unit : x; };
  const auto size = [&](double z) {
    const Conditional<double> y = given(z);
    return normal_pdf(z) * (1 + relative(std::pow(y.mean - centre, 2), shift_unit) + relative(y.variance, noise_unit));
  };
  const Scratch::Frame frame(scratch);
  const AdaptiveRule rule(size, std::array{-20.0, -7.0, -3.0, 0.0, 3.0, 7.0, 20.0}, scratch);
  rule.for_nodes([&](double z, double weight) {
    if (weight > 0) visit(z, weight * normal_pdf(z));
  });
}

/// Nodes would be lost in the rounding of f, and every link is straight at this scale.
inline bool is_pointlike(const RowMarginal& marginal) {
  return std::sqrt(*marginal.variance) <= 1e-7 * std::abs(*marginal.mean);
}

template <Likelihood L>
double link_slope(const L& likelihood, const RowMarginal& marginal, Scratch& scratch) {
  return moments_given(likelihood, Dual{*marginal.mean, {1}}, Site<Dual>(marginal, scratch)).mean.link.slope;
}

template <Likelihood L>
Moments<double> expected_moments(const L& likelihood, const RowMarginal& marginal, Scratch& scratch) {
  const Site<double> at(marginal, scratch);
  if constexpr (HasExpectedMoments<L>) {
    return likelihood.expected_moments(at);
  } else {
    const Conditional<double> centre = moments_given(likelihood, at.mean(), at);
    if (is_pointlike(marginal)) {
      return {centre.mean, std::pow(link_slope(likelihood, marginal, scratch), 2) * at.variance(), centre.variance};
    }
    Moments<double> sums;
    for_moment_nodes(likelihood, at, scratch, [&](double z, double weight) {
      const Conditional<double> y = moments_given(likelihood, latent_at(at, z), at);
      sums.mean += weight * (y.mean - centre.mean);
      sums.epistemic += weight * std::pow(y.mean - centre.mean, 2);
      sums.aleatoric += weight * y.variance;
    });
    return {centre.mean + sums.mean, std::max(sums.epistemic - sums.mean * sums.mean, 0.0), sums.aleatoric};
  }
}

/// mean_weight · E y + variance_weight · E (y − centre)²
struct MomentWeights {
  double mean_weight{};
  double variance_weight{};
  double centre{};

  Taped operator()(const Taped& mean, const Taped& variance) const {
    return mean_weight * mean + variance_weight * (variance + (mean - centre) * (mean - centre));
  }
};

template <Likelihood L>
void expected_moments_backward(const L& likelihood, const RowMarginal& marginal, const MomentWeights& weights,
                               MarginalAdjoint adjoint, Scratch& scratch) {
  if constexpr (HasExpectedMoments<L>) {
    const auto formula = [&](const Site<Taped>& at) {
      const Moments<Taped> y = likelihood.expected_moments(at);
      return weights(y.mean, y.epistemic + y.aleatoric);
    };
    differentiate(formula, marginal, 1, adjoint, {}, scratch);
  } else {
    const auto add_node = [&](double z, double weight) {
      const auto formula = [&](const Site<Taped>& at) {
        const Conditional<Taped> y = moments_given(likelihood, latent_at(at, z), at);
        return weights(y.mean, y.variance);
      };
      differentiate(formula, marginal, weight, adjoint, {}, scratch);
    };
    if (is_pointlike(marginal)) {
      add_node(0, 1);
      *adjoint.variance += weights.variance_weight * std::pow(link_slope(likelihood, marginal, scratch), 2);
    } else {
      for_moment_nodes(likelihood, Site<double>(marginal, scratch), scratch, add_node);
    }
  }
}

/// E P(Y ≤ y | f)
template <Likelihood L>
double expected_cdf(const L& likelihood, double y, const RowMarginal& marginal, Scratch& scratch) {
  const Site<double> at(marginal, scratch);
  if constexpr (HasExpectedCdf<L>) {
    return likelihood.expected_cdf(y, at);
  } else {
    if (at.variance() == 0) return cdf_given(likelihood, y, at.mean(), at);
    const Scratch::Frame frame(scratch);
    const auto g = [&](double z) { return normal_pdf(z) * cdf_given(likelihood, y, latent_at(at, z), at); };
    return AdaptiveRule(g, std::array{-8.0, -3.0, 0.0, 3.0, 8.0}, scratch).total();
  }
}

}  // namespace gpstack::detail
