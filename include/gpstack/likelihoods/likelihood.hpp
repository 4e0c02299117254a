// What a likelihood is.
#pragma once

#include <concepts>

#include "gpstack/likelihoods/site.hpp"

namespace gpstack {

/// E[y | f] and Var[y | f].
template <Differentiable S>
struct Conditional {
  S mean{};
  S variance{};
};

namespace detail {

/// A formula takes the site as a last argument only if it needs it.
template <class L, class S>
concept HasDensity = requires(const L& l, const S& f) { l.log_density(0.0, f); } ||
                     requires(const L& l, const S& f, const Site<S>& at) { l.log_density(0.0, f, at); };
template <class L, class S>
concept HasMoments = requires(const L& l, const S& f) { l.moments(f); } ||
                     requires(const L& l, const S& f, const Site<S>& at) { l.moments(f, at); };
template <class L>
concept HasCdf =
    requires(const L& l) { l.cdf(0.0, 0.0); } || requires(const L& l, const Site<double>& at) { l.cdf(0.0, 0.0, at); };

// Closed forms over one marginal, which replace the quadrature.

template <class L>
concept HasExpectedLogDensity = requires(const L& l, const Site<Taped>& at) { l.expected_log_density(0.0, at); };
template <class L>
concept HasLogExpectedDensity = requires(const L& l, const Site<double>& at) { l.log_expected_density(0.0, at); };
template <class L>
concept HasExpectedMoments = requires(const L& l, const Site<double>& at) { l.expected_moments(at); };
template <class L>
concept HasExpectedCdf = requires(const L& l, const Site<double>& at) { l.expected_cdf(0.0, at); };

// The library's own likelihoods may also take over whole members of `LikelihoodInterface`.

template <class L>
concept HasTerm = requires { &L::term; };
template <class L>
concept HasMixtureMoments = requires { &L::mixture_moments; };
template <class L>
concept HasMixtureDensity = requires { &L::mixture_log_density; };
template <class L>
concept HasMixtureCdf = requires { &L::mixture_cdf; };
template <class L>
concept HasMixtureQuantile = requires { &L::mixture_quantile; };
/// The predictive distribution is a mixture of Gaussians.
template <class L>
concept HasGaussians = requires { &L::gaussians; };

}  // namespace detail

/// p(y | f), as formulas templated on a `Differentiable S`:
///
///     S log_density(double y, const S& f) const;
///     Conditional<S> moments(const S& f) const;
///     double cdf(double y, double f) const;  // only for intervals
///
/// One with parameters names them in `visit`, and reads them through a last argument `const Site<S>&`.
/// docs/likelihoods.md lists the optional members, and the closed forms that may stand in for these formulas.
template <class L>
concept Likelihood =
    std::copy_constructible<L> &&
    (detail::HasTerm<L> || detail::HasDensity<L, detail::Taped> ||
     (detail::HasExpectedLogDensity<L> && detail::HasLogExpectedDensity<L>)) &&
    (detail::HasMixtureMoments<L> || detail::HasExpectedMoments<L> || detail::HasMoments<L, detail::Taped>);

namespace detail {

template <class L>
concept HasGaussianNoise = requires(const L& likelihood) {
  { likelihood.gaussian_noise() } -> std::same_as<const Parameter&>;
};
template <class L>
concept HasCurvature = requires(const L& likelihood) { likelihood.curvature(0.0, 0.0); };
template <class L>
concept Classifies = requires { requires L::classifier; };
template <class L>
concept TakesKnownNoise = requires { requires L::takes_known_noise; };
/// Its targets are whole numbers from zero.
template <class L>
concept Counts = requires { requires L::counts; };
template <class L>
concept HasWarp = requires { &L::warped_noise; };
template <class L>
concept IsScaleMixture = requires { requires L::scale_mixture; };
template <class L>
concept HasNoiseLatent = requires { requires L::noise_latent; };

template <Likelihood L>
inline constexpr LikelihoodTraits traits_of{
    .gaussian = HasGaussianNoise<L>,
    .laplace = HasCurvature<L>,
    .classifier = Classifies<L>,
    .has_cdf = HasCdf<L> || HasExpectedCdf<L> || HasMixtureCdf<L> || HasGaussians<L>,
    .takes_known_noise = TakesKnownNoise<L>,
    .counts = Counts<L>,
    .warped = HasWarp<L>,
    .scale_mixture = IsScaleMixture<L>,
    .noise_latent = HasNoiseLatent<L>};

template <Likelihood L, Differentiable S>
S log_density_given(const L& likelihood, double y, const S& f, const Site<S>& at) {
  if constexpr (requires { likelihood.log_density(y, f, at); }) {
    return likelihood.log_density(y, f, at);
  } else {
    return likelihood.log_density(y, f);
  }
}

template <Likelihood L, Differentiable S>
Conditional<S> moments_given(const L& likelihood, const S& f, const Site<S>& at) {
  if constexpr (requires { likelihood.moments(f, at); }) {
    const auto [mean, variance] = likelihood.moments(f, at);
    return {mean, variance};
  } else {
    const auto [mean, variance] = likelihood.moments(f);
    return {mean, variance};
  }
}

template <Likelihood L>
double cdf_given(const L& likelihood, double y, double f, const Site<double>& at) {
  if constexpr (requires { likelihood.cdf(y, f, at); }) {
    return likelihood.cdf(y, f, at);
  } else {
    return likelihood.cdf(y, f);
  }
}

}  // namespace detail
}  // namespace gpstack
