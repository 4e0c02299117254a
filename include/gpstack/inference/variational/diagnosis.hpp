// Whether a fit with layers can be trusted, judged on the sample of its rows.
#pragma once

#include <algorithm>

#include "gpstack/inference/common/parameter_access.hpp"
#include "gpstack/inference/diagnosis/refits.hpp"
#include "gpstack/inference/exact/solver.hpp"
#include "gpstack/inference/variational/arithmetic.hpp"

namespace gpstack::detail {

/// Reports the jitter, and gives the warnings that apply whether or not a step was taken.
inline void check_layers(const LayeredSpec& spec, Index undone, FitReport& report) {
  for (std::size_t l = 0; l < spec.layers.size(); ++l) {
    const LayerParts& layer = spec.layers[l];
    report.jitter = std::max(report.jitter, layer.jitter());
    if (layer.size() < layer.options.inducing.value_or(0) && !layer.inducing.is_given()) {
      warn(report, Warning::inducing_capped, "layer ", l, ": the ", layer.options.inducing.value_or(0),
           " inducing points are capped at ", layer.size(), ", the number of distinct rows");
    }
  }
  if (undone > 0) {
    warn(report, Warning::steps_undone, undone, " step(s) gave numbers that were not finite, and were undone and ",
         "retried smaller; if the fit is poor, lower the rate");
  }
}

/// The checks for any inputs, observed or latent. `f` has the marginals at the rows.
inline void check_learning(const LayeredSpec& spec, const Data& data, Marginals& f, FitReport& report) {
  check_bounds(inspect(spec), report);
  // The rows are not left out, so q has been fitted to them too, and its size adds to the degrees of freedom.
  const double freedoms = 10 + 0.2 * static_cast<double>(spec.layers.back().size() * std::ssize(spec.layers));
  check_against_a_constant(spec.head, data, f, freedoms,
                           "it needs more steps, more inducing points or a shorter starting lengthscale", report);
}

/// The checks for observed inputs. A `LatentGP` chooses its own, so which rows are neighbours says nothing.
inline void check_regression(const LayeredSpec& spec, const Data& data, Marginals& f, FitReport& report) {
  const Head& head = spec.head;
  const Matrix residuals = residuals_of(head, data, f);
  const RegressionSpec first_layer(spec.layers.front().kernel, head, cholesky_solver<double>());
  if (data.has_gaps() || !check_repeated_rows(first_layer, data, report))
    check_enough_rows(head, data, learned_count(inspect(first_layer)), {}, report);
  if (!data.has_gaps()) check_strays(head, data, report);
  check_stray_residuals(head, data, f, residuals, report);
  const Index unresolved = check_residuals(
      head, data, residuals,
      text("use more than ", spec.layers.back().size(), " inducing points, more steps, or an ExactGP on fewer rows"),
      report);
  if (unresolved > 0 && unresolved < head.targets()) {
    warn(report, Warning::unlike_targets, "the last layer's kernel leaves detail unfitted in ", unresolved, " of the ",
         head.targets(), " columns of y, and suits the others; fit one model for each column");
  }
}

}  // namespace gpstack::detail
