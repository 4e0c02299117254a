// The verbs of a regression.
#pragma once

#include <algorithm>
#include <memory>
#include <utility>

#include "gpstack/inference/evidence/fit.hpp"

namespace gpstack::detail {

template <class U>
BasicRegression<U>::BasicRegression(const AnyKernel& kernel, const Head& head,
                                    const std::shared_ptr<const Solver>& solver)
    : BasicRegression(RegressionSpec(kernel, head, solver)) {}

template <class U>
BasicRegression<U> BasicRegression<U>::on_rows(RegressionSpec spec, std::shared_ptr<const Data> data,
                                               std::unique_ptr<Solver> factorised) {
  spec.check_size(data->rows(), false);
  Solution solution{std::move(factorised)};
  Workers workers;
  if (solution.solver) {
    solve_gaussian(spec.head, *data, solution, workers.scratch());
  } else {
    solve(spec, *data, solution, workers);
  }
  return BasicRegression(std::make_shared<RegressionPosterior>(std::make_shared<RegressionSpec>(std::move(spec)),
                                                               std::move(data), std::move(solution)));
}

template <class U>
void BasicRegression<U>::edit(FunctionRef<void(Spec&)> change) {
  RegressionSpec next = *spec_;
  change(next);
  ParameterList(next).check();
  if (posterior_) next.initialize(*posterior_->data);
  *this = posterior_ ? on_rows(std::move(next), posterior_->data) : BasicRegression(std::move(next));
}

template <class U>
FitReport BasicRegression<U>::fit(Data rows, const FitOptions& options) {
  const ThreadCount thread_count(options.threads);
  check_options(options, rows.rows());
  spec_->solver->check_size(rows.rows(), 0, true, 0);
  const std::uint64_t key = fit_key(rows.key(), options);
  const bool resuming = paused_ && paused_->journal.key == key;
  EvidenceMethod method(resuming ? paused_->fit : EvidenceFit{spec_}, std::make_shared<const Data>(std::move(rows)),
                        options);
  method.journal = resuming ? paused_->journal : Journal{key};
  FitReport report = drive(method, resuming, options);
  *this = *method.fitted;
  return report;
}

template <class U>
FitReport BasicRegression<U>::condition(Data rows) {
  const Stopwatch stopwatch;
  spec_->solver->check_size(rows.rows(), 0, false, 0);
  RegressionSpec spec = *spec_;
  spec.adapt_to(rows, !spec.learned);
  // If the user gave or fixed every variance, those values hold for every target column, so the output scales are 1.
  const ParameterList parameters(spec);
  const bool all_given = std::all_of(parameters.begin(), parameters.end(), [](const Named& entry) {
    return entry.role.about != Role::About::outputs || entry.parameter->is_given() || !entry.learned();
  });
  Parameter& scale = spec.head.output_scale;
  if (all_given && !spec.learned && !scale.is_given()) {
    view(scale.mutable_value()).fill(1);
    spec.initialize(rows);
  }
  const BasicRegression next = on_rows(std::move(spec), std::make_shared<const Data>(std::move(rows)));
  FitReport report{.converged = true, .objective = next.posterior_->solution.evidence + log_prior_of(next.spec())};
  check_arithmetic(*next.posterior_, 1e-3, report);
  report.seconds = stopwatch.seconds();
  *this = next;
  return report;
}

template <class U>
void BasicRegression<U>::add(Data added) {
  if (!posterior_) return void(condition(std::move(added)));
  const Head& head = spec_->head;
  check_inputs(view(added.x), head.inputs());
  head.check_targets(added.y);
  const Data& old = *posterior_->data;
  Data rows{stacked(old.x, added.x), stacked(old.y, added.y)};
  if (old.known_noise.size() + added.known_noise.size() > 0) {
    const auto noise_of = [](const Data& data) -> Matrix {
      return data.known_noise.size() > 0 ? data.known_noise : Matrix::Zero(data.rows(), data.y.cols());
    };
    rows.known_noise = stacked(noise_of(old), noise_of(added));
  }
  if (rows.known_noise.cols() > 1) fail("add: known noise needs a single target column; use one model for each column");
  spec_->check_size(rows.rows(), true);
  const Solver& solver = *posterior_->solution.solver;
  auto updated =
      head.likelihood->traits().gaussian ? solver.with_rows(spec_->kernel, rows.x, noise_of_rows(head, rows)) : nullptr;
  *this = on_rows(*spec_, std::make_shared<const Data>(std::move(rows)), std::move(updated));
}

template <class U>
void BasicRegression<U>::remove(Index row) {
  const Data& old = *solved("remove").data;
  if (row < 0 || row >= old.rows()) fail("remove: row ", row, " does not exist; the model has ", old.rows(), " rows");
  const auto without = [row](const Matrix& all) {
    if (all.size() == 0) return all;
    return stacked(copy_of(view(all).row_range(0, row)), copy_of(view(all).row_range(row + 1, all.rows() - row - 1)));
  };
  Data rows{without(old.x), without(old.y), without(old.known_noise)};
  spec_->check_size(rows.rows(), true);
  const Solver& solver = *posterior_->solution.solver;
  auto updated = spec_->head.likelihood->traits().gaussian ? solver.without_row(spec_->kernel, rows.x, row) : nullptr;
  *this = on_rows(*spec_, std::make_shared<const Data>(std::move(rows)), std::move(updated));
}

template <class U>
ObjectiveValue BasicRegression<U>::objective() const {
  const Solution& solution = solved("objective").solution;
  spec_->check_size(posterior_->data->rows(), true);
  Workers workers;
  return objective_value(*spec_, solution.evidence,
                         evidence_gradient(*spec_, *posterior_->data, solution, *solution.solver->inverse(), workers));
}

template <class U>
Matrix BasicRegression<U>::covariance(const Matrix& x, Index latent) const {
  const Head& head = solved("covariance_f").head;
  check_inputs(view(x), head.inputs());
  if (latent < 0 || latent >= head.latents()) {
    fail("covariance_f: output ", latent, " does not exist; the outputs are 0 to ", head.latents() - 1);
  }
  Matrix result = posterior_->solution.solver->covariance(spec_->kernel, x);
  for (Index i = 0; i < result.size(); ++i) result(i) *= head.output_scale(latent) * head.output_scale(latent);
  return result;
}

template <class U>
Prediction BasicRegression<U>::leave_one_out() const {
  const Data& data = *solved("leave_one_out").data;
  const Head& head = spec_->head;
  spec_->check_size(data.rows(), true);
  Marginals f = latents_left_out(*posterior_);
  Prediction result{std::move(f.mean), f.variance, f.variance, f.variance};
  for (Index i = 0; i < data.y.size(); ++i) {
    const double scale = head.output_scale(i / data.rows()) / head.output_scale(0);
    result.aleatoric(i) = head.likelihood->noise()() * scale * scale + data.noise_at(i % data.rows(), i / data.rows());
    result.variance(i) += result.aleatoric(i);
  }
  return result;
}

}  // namespace gpstack::detail
