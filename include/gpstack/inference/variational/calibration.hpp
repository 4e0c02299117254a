// The variance of a deep fit, adjusted once its mean is fitted.
//
// The ELBO's best noise is the mean of (y − E f)² + Var f, and a prediction adds Var f to that again. Where the
// inducing points are too few to pin f down, Var f is as large as the errors, and the intervals cover nearly every row.
// So one factor on all the variances is chosen by the log density of held-out rows. It changes no layer's mean.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cmath>
#include <limits>
#include <memory>
#include <utility>
#include <vector>

#include "gpstack/inference/common/marginals.hpp"
#include "gpstack/inference/variational/arithmetic.hpp"
#include "gpstack/inference/variational/layer_factor.hpp"

namespace gpstack::detail {

/// Rows of the summary's sample that no step learns from. Every process and every resumed fit finds the same ones.
class HeldOutRows {
 public:
  HeldOutRows() = default;
  explicit HeldOutRows(const Summary& rows) {
    const Index sampled = std::min(rows.rows, Summary::most_sampled(rows.inputs.size()));
    const std::vector<Index> positions = permuted_rows(sampled, defaults::held_out_rows(rows.rows, sampled), 1);
    data_ = rows.sample.data.subset(positions);
    for (const Index position : positions) ids_.push_back(rows.sample.ids[to_size(position)]);
    std::ranges::sort(ids_);
  }

  const Data& data() const { return data_; }

  /// Marks their targets as missing, wherever the batch has them.
  void hide_in(IndexedRows& batch) const {
    for (Index i = 0; i < batch.data.rows() && !ids_.empty(); ++i) {
      if (std::ranges::binary_search(ids_, batch.ids[to_size(i)]))
        view(batch.data.y).row_range(i, 1).fill(std::numeric_limits<double>::quiet_NaN());
    }
  }

 private:
  Data data_;
  std::vector<Index> ids_;
};

/// The mean over the observed targets of a function of each and its prediction, from fewer paths than usual.
inline double mean_over(const Data& rows, const std::shared_ptr<const LayeredSpec>& spec,
                        FunctionRef<double(double y, const Mixture&, Scratch&)> measure) {
  const auto of_target = [&](Index row, Index column, Mixture mixture, Scratch& scratch) {
    mixture.first.known_noise = rows.noise_at(row, column);
    return std::isnan(rows.y(row, column)) ? 0 : measure(rows.y(row, column), mixture, scratch);
  };
  const Matrix all =
      map_targets(*spec->arithmetic->posterior(spec), rows.x, base_draws(32, spec->hidden_width()), of_target);
  return view(all).sum() / static_cast<double>(std::max<Index>(observed_count(entries(rows.y)), 1));
}

/// The mean log density.
inline double predictive_score(const std::shared_ptr<const LayeredSpec>& spec, const Data& rows) {
  return mean_over(rows, spec, [&](double y, const Mixture& mixture, Scratch& scratch) {
    return spec->head.likelihood->log_density(y, mixture, scratch);
  });
}

/// Where the errors have heavy tails, the best density widens every interval for the sake of a few rows. So this is
/// the mean log density less a price for 95% intervals that cover over 96% or under 94%: 0.01 nats at 97%. It is far
/// steeper once the coverage is off by more than 1.5% and more than chance allows so many rows. Under a warp there is
/// no price, since the targets that lie on a bound are covered or not whatever the variance.
inline double calibration_score(const std::shared_ptr<const LayeredSpec>& spec, const Data& rows) {
  const LikelihoodInterface& likelihood = *spec->head.likelihood;
  if (likelihood.traits().warped || !likelihood.traits().has_cdf) return predictive_score(spec, rows);
  std::atomic<Index> covered{0};
  const double density = mean_over(rows, spec, [&](double y, const Mixture& mixture, Scratch& scratch) {
    if (std::abs(likelihood.cdf(y, mixture, scratch) - 0.5) <= 0.475) ++covered;
    return likelihood.log_density(y, mixture, scratch);
  });
  const auto observed = static_cast<double>(std::max<Index>(observed_count(entries(rows.y)), 1));
  const double coverage = static_cast<double>(covered.load()) / observed;
  const auto squared_beyond = [&](double band) { return std::pow(std::max(std::abs(coverage - 0.95) - band, 0.0), 2); };
  const double chance = 2 * std::sqrt(0.95 * 0.05 / static_cast<double>(std::max<Index>(rows.y.size(), 1)));
  return density - 100 * squared_beyond(0.01) - 3000 * squared_beyond(std::max(chance, 0.015));
}

inline bool is_unconstrained(const Parameter& parameter) {
  return parameter.is_learned() && !parameter.rules().bounded() && !parameter.rules().prior;
}

/// Whether the likelihood has a noise variance that the user has left to the fit.
inline bool can_calibrate(const Head& head) {
  const LikelihoodTraits traits = head.likelihood->traits();
  return (traits.has_gaussian_noise() || traits.noise_latent) && is_unconstrained(head.likelihood->noise());
}

/// Multiplies the layer's kernel by the factor and divides the whitened mean by its root, which scales the variance
/// alone. A layer stays as it is if the user has constrained it, or if its kernel does not scale with its variances.
inline void scale_variance(LayerParts& layer, double factor) {
  const auto prior_variance = [&](const AnyKernel& kernel) {
    Scratch scratch;
    return jitter_unit<double>(kernel, features_of<double>(kernel, view(layer.inducing.value()), scratch), scratch);
  };
  AnyKernel scaled = layer.kernel;
  for (const Named& entry : parameters_of(scaled)) {
    if (entry.role.about == Role::About::outputs && entry.learned() && is_unconstrained(*entry.parameter))
      entry.parameter->mutable_value() *= factor;
  }
  const bool in_proportion = std::abs(prior_variance(scaled) / prior_variance(layer.kernel) / factor - 1) < 1e-9;
  if (!in_proportion || !is_unconstrained(layer.q_mean)) return;
  layer.kernel = std::move(scaled);
  layer.q_mean.mutable_value() /= std::sqrt(factor);
}

inline std::shared_ptr<LayeredSpec> with_variances_scaled(const LayeredSpec& spec, double factor) {
  auto scaled = std::make_shared<LayeredSpec>(spec);
  for (LayerParts& layer : scaled->layers) scale_variance(layer, factor);
  for (const Named& entry : parameters_of(*scaled->head.likelihood)) {
    if (entry.parameter == &scaled->head.likelihood->noise()) entry.parameter->mutable_value() *= factor;
  }
  return scaled;
}

/// Walks the factor from 1 in steps of √2 while the score rises, and takes the top of the parabola through the last
/// three. It returns null unless the rows clearly prefer that factor to 1.
inline std::shared_ptr<const LayeredSpec> calibrated(const LayeredSpec& spec, const Data& rows) {
  constexpr int furthest = 6;
  constexpr double clear_nats = 2;
  const auto score = [&](double rung) {
    return calibration_score(with_variances_scaled(spec, std::exp2(rung / 2)), rows);
  };
  const double unscaled = score(0);
  std::array scores{0.0, unscaled, score(-1)};  // behind the present rung, on it, and ahead
  const int direction = scores[2] > unscaled ? -1 : 1;
  if (direction == 1) scores = {scores[2], unscaled, score(1)};
  int rung = 0;
  while (scores[2] > scores[1] && std::abs(rung) < furthest) {
    rung += direction;
    scores = {scores[1], scores[2], score(rung + direction)};
  }
  const auto [behind, here, ahead] = scores;
  const double bend = 2 * here - behind - ahead;
  const double offset = bend > 0 ? std::min((ahead - behind) / (2 * bend), 1.0) : 0;
  const double gain = here + 0.5 * bend * offset * offset - unscaled;
  if (!(gain * static_cast<double>(observed_count(entries(rows.y))) > clear_nats)) return {};
  return with_variances_scaled(spec, std::exp2((rung + direction * offset) / 2));
}

/// The rows rule out a jump on either side of a gap, and a Gaussian q keeps well inside it. A new row in the gap may
/// then be on the wrong side of every path, and cost hundreds of nats. So the paths are spread, up to threefold, for as
/// long as that costs the rows under half of the `lead`, in nats, that depth has gained. Paths that stray across the
/// jump from far away cost few nats, yet spoil the mean and the intervals, so the CRPS may rise by only 15%.
inline void spread_paths(LayeredSpec& spec, const Data& rows, double lead) {
  if (spec.layers.size() == 1 || !(lead > 0)) return;
  const auto scores = [&] {
    const auto spread = std::make_shared<const LayeredSpec>(spec);
    const auto crps = [&](double y, const Mixture& mixture, Scratch& scratch) {
      return spec.head.likelihood->crps(y, mixture, scratch);
    };
    return std::pair{predictive_score(spread, rows), mean_over(rows, spread, crps)};
  };
  const auto [plain_density, plain_crps] = scores();
  const double least_density = plain_density - 0.5 * lead / static_cast<double>(rows.y.size());
  for (const double factor : {3.0, 2.0, 1.5}) {
    spec.path_spread.mutable_value() = one_by_one(factor);
    if (const auto [density, crps] = scores(); density > least_density && crps < 1.15 * plain_crps) return;
  }
  spec.path_spread = {};
}

}  // namespace gpstack::detail
