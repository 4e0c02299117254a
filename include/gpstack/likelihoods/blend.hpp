// The likelihood of a model that is made of several, each with parameters of its own.
#pragma once

#include <algorithm>
#include <cmath>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "gpstack/likelihoods/distribution.hpp"
#include "gpstack/likelihoods/interface.hpp"

namespace gpstack::detail {

/// Checks one column of targets with a likelihood that knows of no others.
inline void check_column(const LikelihoodInterface& likelihood, View<const double> targets, Index column,
                         Index first_row = 0) {
  try {
    likelihood.check(targets.col_range(column, 1), first_row);
  } catch (const InputError& error) {
    fail("in column ", column, " of y, ", without_prefix(error.what()));
  }
}

/// Each component of a mixture goes through a likelihood of its own, which must have one latent and one output. A blend
/// only predicts: it has no parameters, and it borrows its members.
class BlendedLikelihood final : public LikelihoodInterface {
 public:
  /// Entry [g][c] serves component c, of all target columns if there is one group g, and otherwise of column g.
  explicit BlendedLikelihood(std::vector<std::vector<const LikelihoodInterface*>> members)
      : members_(std::move(members)) {}

  std::unique_ptr<LikelihoodInterface> clone() const override { return std::make_unique<BlendedLikelihood>(*this); }
  void visit(const Visitor&) override {}
  std::string describe() const override { return members_[0][0]->describe(); }
  LikelihoodTraits traits() const override { return members_[0][0]->traits(); }
  LatentLayout initialize(const LikelihoodStart& start) override { return {.scales = start.scales}; }
  double term(Objective, double, const RowMarginal&, double, MarginalAdjoint, Gradient, Scratch&) const override {
    lacks("objective once it is blended");
  }

  void check(View<const double> targets, Index first_row) const override {
    if (members_.size() == 1) return members_[0][0]->check(targets, first_row);
    for (Index d = 0; d < targets.cols; ++d) check_column(*members_[to_size(d)][0], targets, d, first_row);
  }

  void moments(const Mixture& mixture, std::span<Moments<double>> out, Scratch& scratch) const override {
    // Welford's recurrence.
    Moments<double> sums;
    for (Index c = 0; c < mixture.components; ++c) {
      const Moments<double> part = moments_of(mixture, c, scratch);
      const double step = part.mean - sums.mean;
      sums.mean += step / static_cast<double>(c + 1);
      sums.epistemic += part.epistemic + step * (part.mean - sums.mean);
      sums.aleatoric += part.aleatoric;
    }
    const auto count = static_cast<double>(mixture.components);
    out[0] = {sums.mean, sums.epistemic / count, sums.aleatoric / count};
  }

  /// The variance is the mean of Var_c + (mean_c − mean)², and the slopes of the overall mean in it add up to zero.
  void moments_backward(const Mixture& mixture, Index, double mean_weight, double variance_weight,
                        MarginalAdjoint first, Scratch& scratch) const override {
    Moments<double> all;
    moments(mixture, {&all, 1}, scratch);
    const auto count = static_cast<double>(mixture.components);
    for (Index c = 0; c < mixture.components; ++c) {
      const double of_mean = mean_weight + 2 * variance_weight * (moments_of(mixture, c, scratch).mean - all.mean);
      const auto [likelihood, own] = component(mixture, c);
      likelihood.moments_backward(own, 0, of_mean / count, variance_weight / count,
                                  {first.mean + c, first.variance + c}, scratch);
    }
  }

  double log_density(double y, const Mixture& mixture, Scratch& scratch) const override {
    if (std::isnan(y)) return y;
    LogSum<> sum;
    for (Index c = 0; c < mixture.components; ++c) {
      const auto [likelihood, own] = component(mixture, c);
      sum.add(likelihood.log_density(y, own, scratch));
    }
    return sum.value() - std::log(static_cast<double>(mixture.components));
  }

  double cdf(double y, const Mixture& mixture, Scratch& scratch) const override {
    double sum = 0;
    for (Index c = 0; c < mixture.components; ++c) {
      const auto [likelihood, own] = component(mixture, c);
      sum += likelihood.cdf(y, own, scratch);
    }
    return sum / static_cast<double>(mixture.components);
  }

  /// A mixture's quantile lies between those of its components.
  double quantile(double probability, const Mixture& mixture, Scratch& scratch) const override {
    const auto [low, high] = range_of_quantiles(probability, mixture, scratch);
    const auto F = [&](double t) { return cdf(t, mixture, scratch); };
    if (low == high || F(low) >= probability) return low;
    return std::clamp(quantile_of(outline(F, mixture, scratch), probability), low, high);
  }

  double crps(double y, const Mixture& mixture, Scratch& scratch) const override {
    const auto [likelihood, own] = component(mixture, 0);
    if (mixture.components == 1) return likelihood.crps(y, own, scratch);
    const auto F = [&](double t) { return cdf(t, mixture, scratch); };
    return crps_of(outline(F, mixture, scratch), y);
  }

 private:
  std::pair<const LikelihoodInterface&, Mixture> component(const Mixture& mixture, Index c) const {
    RowMarginal marginal = mixture[c];
    const Index group = members_.size() > 1 ? std::exchange(marginal.column, 0) : 0;
    return {*members_[to_size(group)][to_size(c)], {marginal}};
  }
  Moments<double> moments_of(const Mixture& mixture, Index c, Scratch& scratch) const {
    Moments<double> result;
    const auto [likelihood, own] = component(mixture, c);
    likelihood.moments(own, {&result, 1}, scratch);
    return result;
  }
  std::pair<double, double> range_of_quantiles(double probability, const Mixture& mixture, Scratch& scratch) const {
    std::pair range{unbounded, -unbounded};
    for (Index c = 0; c < mixture.components; ++c) {
      const auto [likelihood, own] = component(mixture, c);
      const double value = likelihood.quantile(probability, own, scratch);
      range = {std::min(range.first, value), std::max(range.second, value)};
    }
    return range;
  }
  /// The searches are steered by the first component.
  Distribution outline(Curve F, const Mixture& mixture, Scratch& scratch) const {
    const auto [likelihood, own] = component(mixture, 0);
    const double low = likelihood.quantile(0.16, own, scratch);
    const double high = likelihood.quantile(0.84, own, scratch);
    const double width = high > low ? (high - low) / 2 : std::sqrt(moments_of(mixture, 0, scratch).aleatoric);
    return {F, (low + high) / 2, std::isnormal(width) ? width : 1, traits().counts};
  }

  std::vector<std::vector<const LikelihoodInterface*>> members_;
};

}  // namespace gpstack::detail
