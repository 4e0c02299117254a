// The holder through which models use a likelihood. It turns formulas into derivatives and mixtures.
#pragma once

#include <cmath>
#include <memory>
#include <span>
#include <string>
#include <utility>

#include "gpstack/likelihoods/expectations.hpp"
#include "gpstack/likelihoods/gaussian_mixture.hpp"
#include "gpstack/likelihoods/targets.hpp"

namespace gpstack::detail {

template <Likelihood L>
struct LikelihoodHolder final : LikelihoodInterface {
  explicit LikelihoodHolder(L from) : likelihood(std::move(from)) {}

  std::unique_ptr<LikelihoodInterface> clone() const override { return std::make_unique<LikelihoodHolder>(*this); }
  void visit([[maybe_unused]] const Visitor& visitor) override {
    if constexpr (Visitable<L>) likelihood.visit(visitor);
  }
  std::string describe() const override { return name_of(likelihood); }
  LikelihoodTraits traits() const override { return traits_of<L>; }

  void check(View<const double> targets, Index first_row) const override {
    // Once several columns have been learned, a few rows of them may look one-hot by chance.
    if (traits_of<L>.classifier && targets.cols != columns_ && is_one_hot(targets)) {
      fail("the targets look one-hot: from row ", first_row, " on, each row has a single 1 in its ", targets.cols,
           " columns; give one column of labels 0 to ", targets.cols - 1, targets.cols > 2 ? ", with Softmax" : "");
    }
    check_targets(likelihood, targets, first_row);
  }
  LatentLayout initialize(const LikelihoodStart& start) override {
    LatentLayout layout = start_likelihood(likelihood, start);
    columns_ = start.scales.size();
    return layout;
  }

  double term(Objective objective, double y, const RowMarginal& marginal, double weight, MarginalAdjoint adjoint,
              Gradient gradient, Scratch& scratch) const override {
    if constexpr (HasTerm<L>) {
      return likelihood.term(objective, y, marginal, weight, adjoint, gradient, scratch);
    } else if (objective == Objective::predictive) {
      return predictive_term(likelihood, y, marginal, weight, adjoint, gradient, scratch);
    } else {
      const auto formula = [&](const Site<Taped>& at) { return expected_log_density(likelihood, y, at); };
      return differentiate(formula, marginal, weight, adjoint, gradient, scratch);
    }
  }

  void moments(const Mixture& mixture, std::span<Moments<double>> out, Scratch& scratch) const override {
    if constexpr (HasMixtureMoments<L>) {
      likelihood.mixture_moments(mixture, out, scratch);
    } else {
      // Welford's recurrence, on offsets from the first mean.
      Moments<double> sums = expected_moments(likelihood, mixture.first, scratch);
      double shift = 0;
      for (Index c = 1; c < mixture.components; ++c) {
        const Moments<double> part = expected_moments(likelihood, mixture[c], scratch);
        const double step = part.mean - sums.mean - shift;
        shift += step / static_cast<double>(c + 1);
        sums.epistemic += part.epistemic + step * (part.mean - sums.mean - shift);
        sums.aleatoric += part.aleatoric;
      }
      const auto count = static_cast<double>(mixture.components);
      out[0] = {sums.mean + shift, sums.epistemic / count, sums.aleatoric / count};
    }
  }

  void moments_backward(const Mixture& mixture, [[maybe_unused]] Index output, double mean_weight,
                        double variance_weight, MarginalAdjoint first, Scratch& scratch) const override {
    if constexpr (HasMixtureMoments<L>) {
      likelihood.mixture_moments_backward(mixture, output, mean_weight, variance_weight, first, scratch);
    } else {
      const auto count = static_cast<double>(mixture.components);
      const MomentWeights weights{mean_weight / count, variance_weight / count, only_moments(mixture, scratch).mean};
      for (Index c = 0; c < mixture.components; ++c) {
        expected_moments_backward(likelihood, mixture[c], weights, {first.mean + c, first.variance + c}, scratch);
      }
    }
  }

  double log_density(double y, const Mixture& mixture, Scratch& scratch) const override {
    if constexpr (HasMixtureDensity<L>) {
      return likelihood.mixture_log_density(y, mixture, scratch);
    } else {
      if (std::isnan(y)) return y;
      LogSum<> sum;
      for (Index c = 0; c < mixture.components; ++c) sum.add(log_expected_density(likelihood, y, mixture[c], scratch));
      return sum.value() - std::log(static_cast<double>(mixture.components));
    }
  }

  double cdf(double y, const Mixture& mixture, Scratch& scratch) const override {
    if (std::isnan(y)) return y;
    if (traits_of<L>.has_cdf && std::isinf(y)) return y > 0 ? 1 : 0;
    if (Counts<L> && y < 0) return 0;
    if constexpr (HasMixtureCdf<L>) {
      return std::min(likelihood.mixture_cdf(Counts<L> ? std::floor(y) : y, mixture, scratch), 1.0);
    } else if constexpr (HasGaussians<L>) {
      double sum = 0;
      for (Index c = 0; c < mixture.components; ++c) {
        const Scratch::Frame one_component(scratch);
        sum += likelihood.gaussians(Mixture{mixture[c]}, scratch).cdf(y);
      }
      return sum / static_cast<double>(mixture.components);
    } else if constexpr (traits_of<L>.has_cdf) {
      double sum = 0;
      for (Index c = 0; c < mixture.components; ++c) {
        sum += expected_cdf(likelihood, Counts<L> ? std::floor(y) : y, mixture[c], scratch);
      }
      return std::min(sum / static_cast<double>(mixture.components), 1.0);
    } else {
      lacks("distribution function, which intervals and quantiles need");
    }
  }

  double quantile(double probability, const Mixture& mixture, Scratch& scratch) const override {
    const Scratch::Frame frame(scratch);
    if constexpr (HasMixtureQuantile<L>) {
      return likelihood.mixture_quantile(probability, mixture, scratch);
    } else if constexpr (HasGaussians<L>) {
      return likelihood.gaussians(mixture, scratch).quantile(probability);
    } else {
      const auto F = [&](double t) { return cdf(t, mixture, scratch); };
      return quantile_of(outline(F, mixture, scratch), probability);
    }
  }

  double crps(double y, const Mixture& mixture, Scratch& scratch) const override {
    const Scratch::Frame frame(scratch);
    if constexpr (HasGaussians<L>) {
      return likelihood.gaussians(mixture, scratch).crps(y);
    } else {
      const auto F = [&](double t) { return cdf(t, mixture, scratch); };
      return crps_of(outline(F, mixture, scratch), y);
    }
  }

  const Parameter& noise() const override {
    if constexpr (traits_of<L>.gaussian) {
      return likelihood.gaussian_noise();
    } else if constexpr (HasWarp<L>) {
      return likelihood.warped_noise();
    } else if constexpr (HasNoiseLatent<L>) {
      return likelihood.variance;
    } else {
      return LikelihoodInterface::noise();
    }
  }

  WarpedTarget<double> warp(double y, Index column, Scratch& scratch) const override {
    if constexpr (HasWarp<L>) return likelihood.warping(Site<double>({.column = column}, scratch))(y);
    return LikelihoodInterface::warp(y, column, scratch);
  }
  void warp_backward([[maybe_unused]] double y, [[maybe_unused]] Index column,
                     [[maybe_unused]] WarpedTarget<double> adjoint, [[maybe_unused]] Gradient gradient,
                     [[maybe_unused]] Scratch& scratch) const override {
    if constexpr (HasWarp<L>) {
      const auto formula = [&](const Site<Taped>& at) {
        const WarpedTarget<Taped> z = likelihood.warping(at)(y);
        return adjoint.value * z.value + adjoint.log_slope * z.log_slope;
      };
      differentiate(formula, {.column = column}, 1, {}, gradient, scratch);
    }
  }

  Curvature curvature(double y, double f) const override {
    if constexpr (traits_of<L>.laplace) {
      return likelihood.curvature(y, f);
    } else {
      return LikelihoodInterface::curvature(y, f);
    }
  }
  double latent_guess([[maybe_unused]] double y) const override {
    if constexpr (requires { likelihood.latent_guess(y); }) {
      return likelihood.latent_guess(y);
    } else {
      return 0;
    }
  }

  L likelihood;

 private:
  Moments<double> only_moments(const Mixture& mixture, Scratch& scratch) const {
    Moments<double> result;
    moments(mixture, {&result, 1}, scratch);
    return result;
  }

  Distribution outline(Curve F, const Mixture& mixture, Scratch& scratch) const {
    if (!traits_of<L>.has_cdf) lacks("distribution function, which intervals and quantiles need");
    const Moments<double> y = only_moments(mixture, scratch);
    // Without finite moments, the search grows from whatever scale there is.
    const double centre = std::isinf(y.mean) ? 0 : y.mean;
    double width = 1;
    for (const double candidate : {std::abs(centre), std::sqrt(y.epistemic), std::sqrt(y.epistemic + y.aleatoric)}) {
      if (std::isnormal(candidate)) width = candidate;
    }
    return {F, centre, width, Counts<L>};
  }

  Index columns_{};
};

template <Likelihood L>
AnyLikelihood erase_likelihood(L likelihood) {
  return AnyLikelihood(std::make_unique<LikelihoodHolder<L>>(std::move(likelihood)));
}

}  // namespace gpstack::detail
