// Whether a regression can be trusted: its arithmetic, and after a fit, how each row is predicted from the others.
#pragma once

#include <cmath>
#include <limits>

#include "gpstack/inference/common/parameter_access.hpp"
#include "gpstack/inference/diagnosis/refits.hpp"
#include "gpstack/inference/regression/left_out.hpp"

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
  if (miss > 1e-3 * posterior.head.layout.scales.spread(0) && solution.sites.noise.size() == 0) {
    warn(report, Warning::noise_too_small, "the noise is too small for this data: rows with the same or nearly the ",
         "same input have different targets, so jitter stands in for noise and row ", solution.observations.row(worst),
         " is missed by ", rounded(miss, 3), "; let the noise be learned");
  }
  if (!solution.sites.settled) {
    warn(report, Warning::unsettled_sites,
         "the site approximation has not settled, so the evidence and the error bars are rough; bound the kernel's "
         "variance",
         is_double ? "" : ", use double", ", or use DeepGP with depth 1");
  }
  solution.solver->check_approximation(posterior.parts->kernel, report);
  const double epsilon =
      is_double ? std::numeric_limits<double>::epsilon() : double{std::numeric_limits<float>::epsilon()};
  if (report.condition_number * epsilon > doubt) {
    warn(report, Warning::ill_conditioned, "K + noise has a condition number of about ",
         rounded(report.condition_number, 2),
         ", so the evidence and the smallest variances may keep fewer than three digits; ",
         is_double ? "bound the noise from below" : "use double");
  }
}

/// Where classes barely overlap, the posterior is far from Gaussian, and its mode lies at the unsure edge of it. That
/// shows as left-out rows that are predicted much better by the mean of f alone than with its variance.
inline void check_sureness(const Head& head, const Data& data, Marginals f, FitReport& report) {
  Scratch scratch;
  const auto mean_log_density = [&] {
    double sum = 0;
    for (Index i = 0; i < data.rows(); ++i)
      sum += head.likelihood->log_density(data.y(i), {head.marginal({view(f.mean), view(f.variance)}, i, 0)}, scratch);
    return sum / static_cast<double>(data.rows());
  };
  const double with_doubt = mean_log_density();
  f.variance.setZero();
  if (!varies(view(data.y)) || mean_log_density() - with_doubt < 0.05) return;
  warn(report, Warning::unsure_classes,
       "the classes barely overlap, and the Laplace approximation is then much less sure of them than the data allows; "
       "give the model {.approximation = Approximation::ep}");
}

/// Slopes that disagree with the values, as those in another unit or order do, are explained away as noise. Values that
/// are all equal leave the distance over which f changes, and so its size, unknown.
inline void check_slopes_are_used(const RegressionSpec& spec, const Data& data, FitReport& report) {
  double noise = 0;
  double squares = 0;
  for (Index e = 0; e < data.slopes.size(); ++e) {
    if (std::isnan(data.slopes(e))) continue;
    const Index input = e / data.rows();
    noise += spec.slope_variance(input) * std::pow(spec.head.input_scales.spread(input), 2);
    squares += std::pow(data.slopes(e) * spec.head.input_scales.spread(input), 2);
  }
  if (squares == 0 || (noise < 0.8 * squares && varies(view(data.y)))) return;
  warn(report, Warning::no_better_than_constant,
       "the values do not bear the slopes out, so the model has learned little from those; check the slopes' units and "
       "order, or add rows between these");
}

/// The same model on few enough rows to predict each from the others.
inline std::shared_ptr<const RegressionPosterior> to_be_checked(std::shared_ptr<const RegressionPosterior> fitted) {
  const auto some = thinned(std::make_shared<Problem>(Problem{*fitted->parts, fitted->data}), first_stage_rows);
  if (some->data == fitted->data) return fitted;
  Solution solution;
  Workers workers;
  solve(some->spec, *some->data, solution, workers);
  return std::make_shared<RegressionPosterior>(fitted->parts, some->data, std::move(solution));
}

inline void diagnose_fit(const std::shared_ptr<const RegressionPosterior>& fitted, const FitOptions& options,
                         FitReport& report) {
  const RegressionPosterior& posterior = *fitted;
  const Head& head = posterior.head;
  const ParameterList parameters = inspect(*posterior.spec);
  const std::shared_ptr<const RegressionPosterior> checked = to_be_checked(fitted);
  const Data& data = *checked->data;
  Marginals f = latents_left_out(*checked);
  const Matrix residuals = residuals_of(head, data, f);
  const ErrorSize error = ErrorSize::of(head, data, residuals);
  // Noise-free data always ends ill conditioned, and small leave-one-out errors show that no harm was done. Otherwise a
  // relative error of 5% in a solve is worth a warning.
  check_arithmetic(posterior, error.typical < 0.05 ? HUGE_VAL : 0.05, report);
  if (options.steps == 0) return;
  check_bounds(parameters, report);
  const bool stacked = posterior.solution.observations.stacked;
  // Draws of the parameters put their doubt into the error bars.
  if ((stacked || !check_repeated_rows(*posterior.parts, *posterior.data, report)) && options.samples == 0) {
    check_enough_rows(head, *posterior.data, learned_count(parameters), error, report);
  }
  check_slopes_are_used(*posterior.parts, *posterior.data, report);
  if (!data.has_gaps()) check_strays(head, *posterior.data, report);
  check_stray_residuals(head, data, f, residuals, report);
  if (posterior.parts->uses_laplace() && head.likelihood->traits().classifier) check_sureness(head, data, f, report);
  // A row that is left out has still shaped the parameters and the choice of start, so some gain is due to chance.
  check_against_a_constant(head, data, f, 10,
                           "the rows may be too few or too far apart to show it; try more rows or another kernel",
                           report);
  check_residuals(head, data, residuals, "add a term with a shorter lengthscale, or free what is fixed", report);
  if (!stacked) check_targets_are_alike(*posterior.parts, data, report);
}

}  // namespace gpstack::detail
