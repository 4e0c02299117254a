// How one trial did on one fold's held-out rows, and how two trials compare.
#pragma once

#include <algorithm>
#include <cmath>
#include <map>
#include <vector>

#include "gpstack/automatic/folds.hpp"
#include "gpstack/inference/common/marginals.hpp"

namespace gpstack::detail {

struct Verdict {
  /// Each row's mean log density over its measured targets.
  Vector scores{};
  /// Under Gaussian noise: the predicted means, and the errors in predicted deviations, which are NaN where a target
  /// was not measured.
  Matrix means{};
  Matrix errors{};
};

/// A density above 1 at a whole number stands for a probability above 1, which a model earns by piling its mass on
/// ties. So whole targets score at most 0. One row costs at most 50 nats more than a constant would, so that a single
/// wild miss does not decide everything.
inline Verdict judge(const Posterior& posterior, const Data& test, const Table& table) {
  Verdict verdict{Vector::Zero(test.rows()), Matrix::Zero(test.rows(), test.y.cols())};
  verdict.errors = verdict.means;
  Matrix densities = verdict.means;
  const LikelihoodInterface& likelihood = *posterior.head.likelihood;
  for_each_target(posterior, test.x, posterior.draws, [&](Index row, Index d, Mixture mixture, Scratch& scratch) {
    const double y = test.y(row, d);
    if (std::isnan(y)) {
      verdict.means(row, d) = verdict.errors(row, d) = y;
      return;
    }
    mixture.first.known_noise = test.noise_at(row, d);
    const double density = likelihood.log_density(y, mixture, scratch);
    const double least = -50 - std::log(table.target_scales.spread(d));
    densities(row, d) = density > least ? std::min(density, table.whole_targets ? 0 : HUGE_VAL) : least;
    if (likelihood.traits().warped)
      verdict.errors(row, d) = normal_quantile(std::clamp(likelihood.cdf(y, mixture, scratch), 1e-15, 1 - 1e-15));
    if (!likelihood.traits().gaussian) return;
    Moments<double> moments;
    likelihood.moments(mixture, {&moments, 1}, scratch);
    verdict.means(row, d) = moments.mean;
    verdict.errors(row, d) = (y - moments.mean) / std::sqrt(moments.epistemic + moments.aleatoric);
  });
  for (Index i = 0; i < test.rows(); ++i) {
    const double measured = static_cast<double>(observed_count(view(transposed(view(test.y).row_range(i, 1)))));
    verdict.scores(i) = view(densities).row_range(i, 1).sum() / measured;
  }
  return verdict;
}

/// The mean gain in log density of one trial over another, on the folds that both have.
struct Lead {
  double mean{};
  double standard_error{};
  Index rows{};
  /// A few forecasts cannot show how much forecasts differ, so each is taken to vary by 0.2 nats a row. This is that
  /// part of the standard error.
  double luck{};

  static Lead of(const std::vector<Verdict>& one, const std::vector<Verdict>& other, const std::vector<Fold>& folds) {
    struct Gap {
      double gain{};
      double rows{};
    };
    std::map<std::pair<std::size_t, Index>, Gap> gaps;
    Lead lead;
    double squared_tails = 0;
    for (std::size_t f = 0; f < std::min(one.size(), other.size()); ++f) {
      squared_tails += product_of(folds[f].tail, folds[f].tail);
      for (Index i = 0; i < one[f].scores.size(); ++i, ++lead.rows) {
        Gap& gap = gaps[{f, folds[f].gap[to_size(i)]}];
        gap.gain += one[f].scores(i) - other[f].scores(i);
        gap.rows += 1;
        lead.mean += one[f].scores(i) - other[f].scores(i);
      }
    }
    const auto rows = static_cast<double>(std::max<Index>(lead.rows, 1));
    lead.mean /= rows;
    double squares = 0;
    for (const auto& [name, gap] : gaps) squares += std::pow(gap.gain - gap.rows * lead.mean, 2);
    lead.luck = 0.2 * std::sqrt(squared_tails) / rows;
    lead.standard_error = std::hypot(std::sqrt(squares) / rows, lead.luck);
    return lead;
  }

  /// What a model must gain over a simpler one, or the two are level. It is capped, since one badly missed row raises
  /// the standard error as much as the mean.
  double margin() const { return 0.01 + luck + std::min(0.5 * standard_error, 0.02 + 3 / static_cast<double>(rows)); }
};

}  // namespace gpstack::detail
