// A regression's error bars, stretched to fit held-out rows. One factor on all its variances leaves its mean as it is.
// Errors here are in predicted deviations, so they would be standard normal if the model were right.
#pragma once

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "gpstack/inference/evidence/regression.hpp"
#include "gpstack/likelihoods/quadrature.hpp"

namespace gpstack::detail {

/// Returns a model with no rows, whose deviations are so many times as large for each target.
inline Regression stretched(RegressionSpec spec, const std::vector<double>& stretches) {
  for (std::size_t d = 0; d < std::max<std::size_t>(spec.columns.size(), 1); ++d) {
    for (const Named& entry : ParameterList(spec.columns.empty() ? spec : spec.columns[d])) {
      if (entry.role.about == Role::About::outputs && entry.learned())
        entry.parameter->mutable_value() *= stretches[d] * stretches[d];
    }
  }
  return Regression(std::move(spec));
}

/// The errors' root mean square has the highest likelihood, but heavy tails would widen every interval for a few rows.
/// So it is kept where the 95% intervals cover 94% to 96%.
inline double stretch_for(std::vector<double> errors) {
  if (errors.size() < 100) return 1;
  double squares = 0;
  for (double& error : errors) {
    error = std::abs(error);
    squares += error * error;
  }
  std::ranges::sort(errors);
  const auto covering = [&](std::size_t percent) { return errors[errors.size() * percent / 100] / 1.96; };
  const double best = std::clamp(std::sqrt(squares / static_cast<double>(errors.size())), covering(94), covering(96));
  return std::clamp(best, 0.5, 4.0);
}

/// Heavy tails are an equal mixture of normals, of which most are narrow and one is wide. This returns the six
/// stretches s · wᵗ, with t = 0, 0, 0, ⅛, ⅓ and 1, that suit the errors best, or none unless they gain 3 nats on one
/// normal of any width.
inline std::vector<double> ladder_for(const std::vector<double>& errors) {
  std::vector<double> best;
  double highest = -HUGE_VAL;
  for (const double widest : {1.0, 2.0, 3.0, 4.0, 6.0}) {
    for (int rung = -6; rung <= 4; ++rung) {
      std::vector<double> ladder{0, 0, 0, 1.0 / 8, 1.0 / 3, 1};
      for (double& t : ladder) t = std::exp2(rung / 6.0) * std::pow(widest, t);
      double score = widest > 1 ? -3 : 0;
      for (const double error : errors) {
        LogSum<> density;
        for (const double stretch : ladder) density.add(-0.5 * std::pow(error / stretch, 2) - std::log(stretch));
        score += density.value();
      }
      if (score <= highest) continue;
      highest = score;
      best = widest > 1 ? ladder : std::vector<double>{};
    }
  }
  return best;
}

}  // namespace gpstack::detail
