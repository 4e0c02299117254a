// Whether a regression can be trusted: its arithmetic, and after a fit, how each row is predicted from the others.
#pragma once

#include <cmath>
#include <limits>

#include "gpstack/inference/common/parameter_access.hpp"
#include "gpstack/inference/diagnosis/refits.hpp"

namespace gpstack::detail {

/// Warns if jitter has moved the fit, or if a solve's relative error, about ε · condition number, is above `doubt`.
inline void check_arithmetic(const RegressionPosterior& posterior, double doubt, FitReport& report) {
  const Solution& solution = posterior.solution;
  const Jitter jitter = solution.solver->jitter();
  const bool is_double = solution.solver->is_double();
  report.jitter = jitter.share;
  report.condition_number = solution.solver->condition_number();

  // Jitter acts as noise, so the mean misses row i by jitter · αᵢ.
  const View<const double> weights = view(solution.weights);
  Index worst = 0;
  double miss = 0;
  for (Index d = 0; d < weights.cols; ++d) {
    for (Index i = 0; i < weights.rows; ++i) {
      const double here = jitter.share * jitter.unit * std::abs(weights(i, d));
      if (here > miss) worst = i;
      miss = std::max(miss, here);
    }
  }
  if (miss > 1e-3 * posterior.head.layout.scales.spread(0)) {
    warn(report, Warning::noise_too_small, "the noise is too small for this data: rows with the same or nearly the ",
         "same input have different targets, so jitter stands in for noise and row ", worst, " is missed by ",
         rounded(miss, 3), "; let the noise be learned");
  }
  const double epsilon =
      is_double ? std::numeric_limits<double>::epsilon() : double{std::numeric_limits<float>::epsilon()};
  if (report.condition_number * epsilon > doubt) {
    warn(report, Warning::ill_conditioned, "K + noise has a condition number of about ",
         rounded(report.condition_number, 2),
         ", so the evidence and the smallest variances may keep fewer than three digits; ",
         is_double ? "bound the noise from below" : "use double");
  }
}

/// The leave-one-out marginals of f at each training row. With C = K + noise,
///
///   variance vᵢ = 1 / (C⁻¹)ᵢᵢ − noiseᵢ          mean = posterior mean − vᵢ αᵢ
///
/// Under Gaussian noise that mean is yᵢ − αᵢ / (C⁻¹)ᵢᵢ. Under the Laplace approximation the noise is 1 / W, and the
/// posterior mean is the mode.
inline Marginals latents_left_out(const RegressionPosterior& posterior) {
  const Data& data = *posterior.data;
  const Head& head = posterior.head;
  const Solution& solution = posterior.solution;
  Workers workers;
  const std::unique_ptr<InverseCovariance> inverse = solution.solver->inverse();
  inverse->update(workers);
  const Vector diagonal = inverse->diagonal();
  const bool gaussian = head.likelihood->traits().gaussian;
  Marginals f{data.y, data.y};
  for (Index i = 0; i < data.rows(); ++i) {
    const double noise = gaussian
                             ? (head.likelihood->noise()() + data.noise_at(i, 0)) / std::pow(head.output_scale(0), 2)
                             : 1 / curvature_weight(head.likelihood->curvature(data.y(i), solution.mode(i)));
    double variance = std::max(1 / diagonal(i) - noise, 0.0);
    if (!gaussian)
      variance = std::min(variance, solution.solver->jitter().unit);  // It is all rounding where W is tiny.
    for (Index d = 0; d < data.y.cols(); ++d) {
      const double scale = head.output_scale(d);
      const double weight = solution.weights(i, d);
      f.mean(i, d) = gaussian ? data.y(i, d) - scale * weight / diagonal(i) : solution.mode(i) - variance * weight;
      f.variance(i, d) = scale * scale * variance;
    }
  }
  return f;
}

inline void diagnose_fit(const RegressionPosterior& posterior, const FitOptions& options, FitReport& report) {
  const Data& data = *posterior.data;
  const Head& head = posterior.head;
  const ParameterList parameters = inspect(*posterior.spec);
  Marginals f = latents_left_out(posterior);
  const Matrix residuals = residuals_of(head, data, f);
  const ErrorSize error = ErrorSize::of(head, residuals);
  // Noise-free data always ends ill conditioned, and small leave-one-out errors show that no harm was done. Otherwise a
  // relative error of 5% in a solve is worth a warning.
  check_arithmetic(posterior, error.typical < 0.05 ? HUGE_VAL : 0.05, report);
  if (options.steps == 0) return;
  check_bounds(parameters, report);
  if (!check_repeated_rows(*posterior.parts, data, report)) {
    check_enough_rows(head, data, learned_count(parameters), error, report);
  }
  check_strays(head, data, report);
  // A row that is left out has still shaped the parameters and the choice of start, so some gain is due to chance.
  check_against_a_constant(head, data, f, 10,
                           "the rows may be too few or too far apart to show it; try more rows or another kernel",
                           report);
  check_residuals(head, data, residuals, "add a term with a shorter lengthscale, or free what is fixed", report);
  check_targets_are_alike(*posterior.parts, data, report);
}

}  // namespace gpstack::detail
