// Whether a deep fit can be trusted, judged on the sample of its rows.
#pragma once

#include <algorithm>

#include "gpstack/models/deep/state.hpp"
#include "gpstack/models/diagnosis/refits.hpp"

namespace gpstack::detail {

/// The checks for observed inputs. A `LatentGP` chooses its own, so which rows are neighbours says nothing.
template <Precision T>
void check_regression(const DeepState<T>& state, const Data& data, const Marginals& f, FitReport& report) {
  const Head& head = state.head;
  const Matrix residuals = residuals_of(head, data, f);
  AnyKernel kernel = state.layers.front().kernel;
  if (!check_repeated_rows<T>(head, kernel, data, report)) {
    Head parts = head;
    const Index parameters = learned_count(ParameterList(kernel)) + learned_count(ParameterList(parts));
    check_enough_rows(head, data, parameters, {}, report);
  }
  check_strays(head, data, report);
  const Index unresolved = check_residuals(
      head, data, residuals,
      text("use more than ", state.layers.back().size(), " inducing points, more steps, or an ExactGP on fewer rows"),
      report);
  if (unresolved > 0 && unresolved < head.targets()) {
    warn(report, Warning::unlike_targets, "the last layer's kernel leaves detail unfitted in ", unresolved, " of the ",
         head.targets(), " columns of y, and suits the others; fit one model for each column");
  }
}

template <Precision T>
void diagnose_fit(DeepState<T>& state, const Summary& rows, Index undone, FitReport& report) {
  for (std::size_t l = 0; l < state.layers.size(); ++l) {
    const LayerParts& layer = state.layers[l];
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
  if (report.steps == 0) return;
  check_bounds(ParameterList(state), report);
  const Data& data = rows.sample.data;
  Marginals f =
      latents_through_means(state, state.embedding ? rows_of(state.embedding->mean.value(), rows.sample.ids) : data.x);
  // The rows are not left out, so the inducing values have been fitted to them too.
  const double freedoms = 10 + 0.2 * static_cast<double>(state.layers.back().size() * std::ssize(state.layers));
  check_against_a_constant(state.head, data, f, freedoms,
                           "it needs more steps, more inducing points or a shorter starting lengthscale", report);
  if (!state.embedding) check_regression(state, data, f, report);
}

}  // namespace gpstack::detail
