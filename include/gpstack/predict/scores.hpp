// How well a posterior predicts rows that it has not seen.
#pragma once

#include <cmath>
#include <limits>
#include <ostream>

#include "gpstack/predict/predict.hpp"

namespace gpstack {

/// Each is a mean over the observed values, and NaN where the likelihood has no such score.
struct Scores {
  /// A classifier's compares its probabilities with 0 and 1.
  double rmse{};
  double log_likelihood{};
  /// The continuous ranked probability score, in the units of y; lower is better.
  double crps{};
  /// The share of targets inside their central interval.
  double coverage{};
  /// The share of labels that were the most probable.
  double accuracy{};

  friend std::ostream& operator<<(std::ostream& out, const Scores& scores) {
    const std::pair<const char*, double> lines[] = {{"rmse            ", scores.rmse},
                                                    {"log likelihood  ", scores.log_likelihood},
                                                    {"crps            ", scores.crps},
                                                    {"coverage        ", scores.coverage},
                                                    {"accuracy        ", scores.accuracy}};
    for (const auto& [name, value] : lines) {
      if (!std::isnan(value)) out << name << detail::rounded(value) << '\n';
    }
    return out;
  }
};

namespace detail {

/// The scores of one target value; `rmse` holds the squared error.
inline Scores score_target(const Head& head, double y, const Mixture& mixture, double level, Scratch& scratch) {
  constexpr double none = std::numeric_limits<double>::quiet_NaN();
  const LikelihoodInterface& likelihood = *head.likelihood;
  const std::span<Moments<double>> moments = scratch.array<Moments<double>>(head.layout.outputs);
  likelihood.moments(mixture, moments, scratch);
  Scores scores{0, likelihood.log_density(y, mixture, scratch), none, none, none};

  std::size_t likeliest = 0;
  for (std::size_t o = 0; o < moments.size(); ++o) {
    const double truth = moments.size() == 1 ? y : static_cast<double>(y == static_cast<double>(o));
    scores.rmse += std::pow(moments[o].mean - truth, 2) / static_cast<double>(moments.size());
    if (moments[o].mean > moments[likeliest].mean) likeliest = o;
  }
  if (moments.size() == 1) likeliest = moments[0].mean > 0.5 ? 1 : 0;
  if (likelihood.traits().classifier) scores.accuracy = static_cast<double>(y == static_cast<double>(likeliest));
  if (likelihood.traits().has_cdf) {
    scores.crps = likelihood.crps(y, mixture, scratch);
    // Just below y, so that a count on the interval's upper end is inside it.
    const double below = y == 0 ? -std::numeric_limits<double>::min() : std::nextafter(y, -largest_magnitude);
    scores.coverage = static_cast<double>(likelihood.cdf(y, mixture, scratch) >= (1 - level) / 2 &&
                                          likelihood.cdf(below, mixture, scratch) < (1 + level) / 2);
  }
  return scores;
}

template <class = void>
Scores evaluate(const Posterior& posterior, const Data& data, double level) {
  check_probability(level, "evaluate: the level");
  if (data.rows() == 0) fail("evaluate: X has no rows; give at least one");
  posterior.head.check_targets(data.y);
  check_result_memory(data.rows(), 5 * data.y.cols());
  Matrix each = Matrix::Zero(data.y.size(), 5);
  const auto observed = static_cast<double>(observed_count(entries(data.y)));
  if (observed == 0) fail("evaluate: y has no observed value; give at least one");
  for_each_target(posterior, data.x, posterior.draws, [&](Index row, Index column, Mixture mixture, Scratch& scratch) {
    if (std::isnan(data.y(row, column))) return;
    mixture.first.known_noise = data.noise_at(row, column);
    const Scores s = score_target(posterior.head, data.y(row, column), mixture, level, scratch);
    const double scores[] = {s.rmse, s.log_likelihood, s.crps, s.coverage, s.accuracy};
    for (Index j = 0; j < each.cols(); ++j) each(row + column * data.rows(), j) = scores[j];
  });
  const auto mean = [&](Index j) { return view(each).col_range(j, 1).sum() / observed; };
  return {std::sqrt(mean(0)), mean(1), mean(2), mean(3), mean(4)};
}

}  // namespace detail

}  // namespace gpstack
