// What a regression does to each of its groups of target columns, and how their reports are joined.
#pragma once

#include <algorithm>
#include <memory>
#include <utility>
#include <vector>

#include "gpstack/inference/evidence/fit.hpp"
#include "gpstack/inference/evidence/regression.hpp"
#include "gpstack/likelihoods/blend.hpp"

namespace gpstack::detail {

using Specs = std::vector<std::shared_ptr<const RegressionSpec>>;

/// A stopped fit takes its groups in order.
struct PausedGroups {
  std::uint64_t key{};
  /// Each group's spec when the fit began.
  Specs before{};
  /// One for each group that is done.
  std::vector<FitReport> finished{};
  /// The next group's fit, unless it has not begun.
  std::shared_ptr<const PausedEvidenceFit> current{};
};

/// The spec from which each group starts on these rows. A separate output sees only its own rows, so its targets are
/// checked here, where a message can name the user's row.
inline Specs specs_for(const std::shared_ptr<const RegressionSpec>& whole, const Data& rows) {
  if (whole->options.outputs != Outputs::separate) return {whole};
  Specs specs;
  for (Index d = 0; d < rows.y.cols(); ++d) {
    specs.push_back(std::make_shared<RegressionSpec>(whole->for_column(d, rows.y.cols())));
    check_column(*specs.back()->head.likelihood, view(rows.y), d);
  }
  return specs;
}

/// The spec of separate outputs, which holds those of its groups.
inline std::shared_ptr<const RegressionSpec> joined_spec(const RegressionSpec& like, const Data& rows,
                                                         const std::vector<Group>& groups) {
  const RegressionSpec& first = *groups.front().mode->parts;
  auto whole = std::make_shared<RegressionSpec>(first.kernel, first.head, like.solver, like.options);
  whole->head.target_scales.keep(Scales::of(rows.y));
  for (const Group& group : groups) whole->columns.push_back(*group.mode->parts);
  return whole;
}

/// The model on these rows at its present values, or at their starts.
inline Group::Member conditioned(RegressionSpec spec, const std::shared_ptr<const Data>& rows) {
  spec.solver->check_size(rows->rows(), 0, false, 0);
  spec.adapt_to(*rows, !spec.learned);
  // If the user gave or fixed every variance, those values hold for every target column, so the output scales are 1.
  const ParameterList parameters(spec);
  const bool all_given = std::all_of(parameters.begin(), parameters.end(), [](const Named& entry) {
    return entry.role.about != Role::About::outputs || entry.parameter->is_given() || !entry.learned();
  });
  Parameter& scale = spec.head.output_scale;
  if (all_given && !spec.learned && !scale.is_given()) {
    view(scale.mutable_value()).fill(1);
    spec.head.idle = {};
    spec.initialize(*rows);
  }
  return Regression::on_rows(std::move(spec), rows);
}

/// Separate outputs are independent, so their objectives add up. Their histories follow each other.
inline FitReport joined_report(const std::vector<FitReport>& parts) {
  if (parts.size() == 1) return parts.front();
  FitReport all{.converged = true};
  for (std::size_t d = 0; d < parts.size(); ++d) {
    const FitReport& part = parts[d];
    all.converged = all.converged && part.converged;
    all.stop = std::max(all.stop, part.stop);
    for (const double value : part.history) all.history.push_back(all.objective + value);
    all.objective += part.objective;
    all.steps += part.steps;
    all.evaluations += part.evaluations;
    all.jitter = std::max(all.jitter, part.jitter);
    all.condition_number = std::max(all.condition_number, part.condition_number);
    for (std::size_t n = 0; n < part.warnings.size(); ++n)
      warn(all, part.warning_kinds[n], "column ", d, " of y: ", part.warnings[n]);
  }
  return all;
}

}  // namespace gpstack::detail
