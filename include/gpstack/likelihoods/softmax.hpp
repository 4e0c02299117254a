// The likelihood of any number of classes.
#pragma once

#include <algorithm>
#include <cmath>
#include <span>
#include <string>

#include "gpstack/core/random.hpp"
#include "gpstack/likelihoods/logits.hpp"
#include "gpstack/likelihoods/targets.hpp"

namespace gpstack {

/// P(y = k | f) = exp(fₖ) / Σ exp(fⱼ), for labels 0 to C − 1, with a latent and a predicted output for each class.
struct Softmax {
  /// C. At 0 it follows from the largest label.
  Index classes{};
  /// Set by `initialize`: the standard normal draws of every prediction, with a row for each class.
  Matrix draws{};

  static constexpr bool classifier = true;
  static constexpr Index most_classes = 1000;

  static std::string describe() { return "softmax"; }
  bool accepts(double y) const { return detail::is_count(y) && y < static_cast<double>(label_limit()); }
  std::string expects() const {
    return detail::text("whole-number labels from 0 to ", label_limit() - 1,
                        label_limit() == most_classes ? " at most, numbered without gaps" : "");
  }

  LatentLayout initialize(const LikelihoodStart& start) {
    const Index saved = start.saved_latents;
    if (classes != 0 && saved != 0 && classes != saved) {
      detail::fail("likelihood.classes is ", classes, ", but the saved model has ", saved, "; leave it unset");
    }
    const Index stated = classes != 0 ? classes : saved;
    if (stated != 0 && (stated < 2 || stated > most_classes)) {
      detail::fail("likelihood.classes is ", stated, "; it must be from 2 to ", most_classes,
                   ", or 0 to follow the labels");
    }
    detail::check_targets(Softmax{.classes = stated}, view(start.targets), 0);
    Index count = stated != 0 ? stated : std::max<Index>(draws.rows(), 2);
    for (Index i = 0; i < start.targets.size(); ++i) {
      if (!std::isnan(start.targets(i))) count = std::max(count, static_cast<Index>(start.targets(i)) + 1);
    }
    if (count != draws.rows()) {
      const Matrix normals = detail::balanced_normals(prediction_draws, count, 0);
      draws = detail::transposed(view(normals));
    }
    return {
        .latents = count, .located = count, .outputs = count, .scales = Scales::standard(count * start.scales.size())};
  }

  /// The derivatives are exact for the draws of the key. The log of a mean is biased by few draws, so it takes more.
  double term(Objective objective, double y, const detail::RowMarginal& marginal, double weight,
              detail::MarginalAdjoint adjoint, Gradient, Scratch& scratch) const {
    const bool elbo = objective == Objective::elbo;
    const auto label = static_cast<Index>(y);
    const Scratch::Frame frame(scratch);
    const View<double> z = scratch.matrix<double>(draws.rows(), elbo ? 4 : 16);
    const auto count = static_cast<double>(z.cols);
    detail::draw_in_fours(z, marginal.key);
    detail::Logits logits(draws.rows(), scratch);
    logits.take(marginal);
    // The predictive objective weighs each draw by its probability, relative to the largest so far.
    double top = -detail::unbounded;
    double total = 0;
    for (Index j = 0; j < z.cols; ++j) {
      logits.draw(z.col(j));
      const double log_probability = logits.log_probability(label);
      if (!elbo && log_probability > top) {
        const double shrink = std::exp(top - log_probability);
        logits.scale_adjoints(shrink);
        total *= shrink;
        top = log_probability;
      }
      const double share = elbo ? 1 : std::exp(log_probability - top);
      total += elbo ? log_probability : share;
      logits.backward(label, share);
    }
    logits.scale_adjoints(weight / (elbo ? count : total));
    logits.flush(adjoint);
    return elbo ? total / count : top + std::log(total / count);
  }

  void mixture_moments(const detail::Mixture& mixture, std::span<Moments<double>> out, Scratch& scratch) const {
    std::ranges::fill(out, Moments<double>{});
    double count = 0;
    for_draws(mixture, scratch, [&](const detail::Logits& logits, Index, bool) {
      const double share = 1 / ++count;
      for (Index k = 0; k < draws.rows(); ++k) {
        Moments<double>& y = out[detail::to_size(k)];
        const double p = logits.probability(k);
        const double step = p - y.mean;
        y.mean += share * step;
        y.epistemic += step * (p - y.mean);
        y.aleatoric += p * (1 - p);
      }
    });
    for (Moments<double>& y : out) y = {y.mean, y.epistemic / count, y.aleatoric / count};
  }

  /// The variance of a class's indicator is p (1 − p), so both weights act through its probability p.
  void mixture_moments_backward(const detail::Mixture& mixture, Index output, double mean_weight,
                                double variance_weight, detail::MarginalAdjoint first, Scratch& scratch) const {
    const double p = std::exp(mixture_log_density(static_cast<double>(output), mixture, scratch));
    const double weight = (mean_weight + variance_weight * (1 - 2 * p)) / draws_in(mixture);
    for_draws(mixture, scratch, [&](detail::Logits& logits, Index c, bool last) {
      logits.backward(output, weight * logits.probability(output));
      if (last) logits.flush({first.mean + c, first.variance + c});
    });
  }

  double mixture_log_density(double y, const detail::Mixture& mixture, Scratch& scratch) const {
    if (!accepts(y)) return std::isnan(y) ? y : -detail::unbounded;
    detail::LogSum<> sum;
    for_draws(mixture, scratch, [&](const detail::Logits& logits, Index, bool) {
      sum.add(logits.log_probability(static_cast<Index>(y)));
    });
    return sum.value() - std::log(draws_in(mixture));
  }

 private:
  static constexpr Index prediction_draws = 1024;

  Index label_limit() const {
    if (draws.rows() > 0) return draws.rows();
    return classes >= 2 && classes <= most_classes ? classes : most_classes;
  }

  /// The components share out the fixed draws in antithetic pairs, so that many cost little more than one.
  static Index draws_each(const detail::Mixture& mixture) {
    return 2 * detail::divide_up(prediction_draws / 2, mixture.components);
  }
  static double draws_in(const detail::Mixture& mixture) {
    return static_cast<double>(draws_each(mixture) * mixture.components);
  }

  /// Calls visit(logits, component, whether this is the component's last draw).
  template <std::invocable<detail::Logits&, Index, bool> Visit>
  void for_draws(const detail::Mixture& mixture, Scratch& scratch, const Visit& visit) const {
    const Scratch::Frame frame(scratch);
    detail::Logits logits(draws.rows(), scratch);
    const Index each = draws_each(mixture);
    for (Index c = 0; c < mixture.components; ++c) {
      logits.take(mixture[c]);
      for (Index j = 0; j < each; ++j) {
        logits.draw(view(draws).col((c * each + j) % prediction_draws));
        visit(logits, c, j + 1 == each);
      }
    }
  }
};

}  // namespace gpstack
