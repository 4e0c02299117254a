// What the other rows of a regression say of each row.
#pragma once

#include <algorithm>
#include <memory>

#include "gpstack/inference/regression/posterior.hpp"

namespace gpstack::detail {

/// The leave-one-out marginals of f at each training row. Under the Laplace approximation the pseudo-targets may be
/// huge, so there the mean is found as mode − variance · α.
inline Marginals latents_left_out(const RegressionPosterior& posterior) {
  const Data& data = *posterior.data;
  const Head& head = posterior.head;
  const Solution& solution = posterior.solution;
  const Observations& seen = solution.observations;
  const bool laplace = posterior.parts->uses_laplace();
  Workers workers;
  const Matrix residuals =
      laplace ? Matrix(seen.rows, 0) : solved_residuals(*posterior.parts, data, solution, workers.scratch());
  const Vector noise = noise_in(*posterior.parts, data, solution);
  Marginals g;
  if (solution.with_slopes) {
    g = rows_left_out(*solution.solver, seen, residuals, solution.weights, noise, data.rows(), workers);
  } else {
    const std::unique_ptr<InverseCovariance> inverse = solution.solver->inverse();
    inverse->update(workers);
    g = inverse->left_out(residuals, noise, workers);
  }
  // A value that was not measured keeps the prior's mean.
  Marginals f{prior_mean(head, data, workers.scratch()), Matrix::Zero(data.rows(), data.y.cols())};
  seen.each([&](Index e, Index at, Index column) {
    double variance = std::max(g.variance(e % seen.rows), 0.0);
    // It is all rounding where W is tiny.
    if (laplace) variance = std::min(variance, solution.solver->jitter().unit);
    const double scale = head.scale_of(column);
    f.mean(at) = laplace ? solution.mode(e) - variance * solution.weights(e) : f.mean(at) + scale * g.mean(e);
    f.variance(at) = scale * scale * variance;
  });
  return f;
}

}  // namespace gpstack::detail
