// A regression's error bars, stretched to fit held-out rows. One factor on all its variances leaves its mean as it is.
#pragma once

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "gpstack/inference/evidence/regression.hpp"

namespace gpstack::detail {

/// The factor on the deviations, given each error in deviations. Their root mean square has the highest likelihood, but
/// heavy tails would widen every interval for a few rows. So it is kept where the 95% intervals cover 94% to 96%.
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

/// Returns a model with no rows. `below` has P(Y ≤ y) for the held-out targets y, which are NaN where not measured.
inline Regression rescaled(RegressionSpec spec, const Matrix& below, const Matrix& y) {
  for (Index d = 0; d < y.cols(); ++d) {
    std::vector<double> errors;
    for (Index i = 0; i < y.rows(); ++i) {
      if (!std::isnan(y(i, d))) errors.push_back(normal_quantile(std::clamp(below(i, d), 1e-12, 1 - 1e-12)));
    }
    const double stretch = stretch_for(std::move(errors));
    for (const Named& entry : ParameterList(spec.columns.empty() ? spec : spec.columns[to_size(d)])) {
      if (entry.role.about == Role::About::outputs && entry.learned())
        entry.parameter->mutable_value() *= stretch * stretch;
    }
  }
  return Regression(std::move(spec));
}

}  // namespace gpstack::detail
