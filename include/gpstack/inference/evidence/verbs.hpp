// The verbs that make a regression, fit it and change its parameters. Including this file defines all the others too.
#pragma once

#include <algorithm>
#include <memory>
#include <utility>
#include <vector>

#include "gpstack/inference/common/blend.hpp"
#include "gpstack/inference/evidence/groups.hpp"
#include "gpstack/inference/evidence/leave_one_out.hpp"
#include "gpstack/inference/evidence/row_changes.hpp"
#include "gpstack/inference/evidence/sampling.hpp"

namespace gpstack::detail {

template <class U>
BasicRegression<U>::BasicRegression(const AnyKernel& kernel, const Head& head,
                                    const std::shared_ptr<const Solver>& solver, const ExactOptions& options)
    : spec_(std::make_shared<RegressionSpec>(kernel, head, solver, options)) {}

template <class U>
BasicRegression<U>::BasicRegression(const RegressionSpec& like, std::shared_ptr<const Data> rows,
                                    std::vector<Group> groups)
    : data_(std::move(rows)), groups_(std::move(groups)) {
  spec_ = like.options.outputs == Outputs::separate ? joined_spec(like, *data_, groups_) : groups_.front().mode->parts;
  posterior_ = posterior_of(spec_, groups_);
}

template <class U>
std::shared_ptr<const Posterior> BasicRegression<U>::posterior_of(const std::shared_ptr<const RegressionSpec>& spec,
                                                                  const std::vector<Group>& groups) {
  std::size_t components = 0;
  for (const Group& group : groups) components = std::max(components, group.samples.size());
  if (components == 0 && spec->columns.empty()) return groups.front().mode;
  BlendedPosterior::Members members;
  for (const Group& group : groups) {
    // A group without draws is its mode in every component.
    auto& own = members.emplace_back(std::max<std::size_t>(components, 1), group.mode);
    std::copy(group.samples.begin(), group.samples.end(), own.begin());
  }
  return std::make_shared<BlendedPosterior>(spec, std::move(members));
}

template <class U>
Group::Member BasicRegression<U>::on_rows(RegressionSpec spec, std::shared_ptr<const Data> data,
                                          std::unique_ptr<Solver> factorised, Use use) {
  spec.check_size(*data, false);
  Solution solution{.solver = std::move(factorised), .observations = {spec, *data}};
  Workers workers;
  if (solution.solver) {
    solve_gaussian(spec, *data, solution, workers);
  } else {
    solve(spec, *data, solution, workers, use);
  }
  return std::make_shared<RegressionPosterior>(std::make_shared<RegressionSpec>(std::move(spec)), std::move(data),
                                               std::move(solution));
}

/// Whether it is a series whose parts have nothing to learn from the rows. Each term of a kernel copies those that it
/// is initialised with, which takes a good share of a filter's time.
inline bool is_started_series(const RegressionSpec& spec) {
  const auto is_set = [](const Named& entry) { return entry.parameter->is_set(); };
  return spec.solver->is_filter() && spec.head.likelihood->traits().gaussian &&
         spec.head.likelihood->noise().is_set() && std::ranges::all_of(parameters_of(spec.kernel), is_set);
}

template <class U>
void BasicRegression<U>::edit(FunctionRef<void(Spec&)> change) {
  const auto next = std::make_shared<RegressionSpec>(*spec_);
  change(*next);
  ParameterList(*next).check();
  if (!posterior_) return void(spec_ = next);
  std::vector<Group> groups;
  const std::shared_ptr<const Data> all = data("set");
  for (const auto& part : split_rows(*spec_, all)) {
    RegressionSpec spec = next->columns.empty() ? *next : next->columns[groups.size()];
    spec.learned = spec.learned || next->learned;
    spec.head.check_targets(part->y);
    if (is_started_series(spec)) {
      spec.initialize(part->first_rows(256));
    } else {
      spec.initialize(*part);
    }
    // A user's own optimiser asks for the gradient next, which would cost a filter a second pass over the rows.
    const Use use = spec.solver->is_filter() ? Use::gradient : Use::posterior;
    groups.push_back({on_rows(std::move(spec), part, nullptr, use)});
  }
  *this = {*spec_, all, std::move(groups)};
}

template <class U>
FitReport BasicRegression<U>::fit(Data rows, const FitOptions& options) {
  const Stopwatch stopwatch;
  const ScopedThreads thread_count(options.threads);
  check_options(options, rows.rows());
  rows.check_each_column_is_observed();
  if (!rows.has_gaps()) spec_->solver->check_size(rows.rows(), 0, true, 0);
  const std::uint64_t key = key_of(fit_key(rows.key(), options), options.samples);
  PausedGroups state = paused_ && paused_->key == key ? *paused_ : PausedGroups{key, specs_for(spec_, rows)};
  const auto data = std::make_shared<const Data>(std::move(rows));
  const auto parts = split_rows(*spec_, data, options.samples);

  // The callback sees one fit, whose counts run on from group to group.
  std::vector<FitReport> reports = state.finished;
  FitReport earlier;
  bool stopped = false;
  FitOptions own = options;
  own.progress = [&](const Progress& now) {
    stopped = options.progress && !options.progress({earlier.steps + now.step, now.steps * std::ssize(parts),
                                                     earlier.objective + now.objective, stopwatch.seconds(),
                                                     earlier.evaluations + now.evaluations});
    return !stopped;
  };

  std::vector<Group> groups(groups_.begin(), groups_.begin() + std::ssize(state.finished));
  for (std::size_t g = groups.size(); g < parts.size(); ++g) {
    if (stopped) {
      groups.push_back({conditioned(*state.before[g], parts[g])});
      reports.push_back({.stop = Stop::callback, .objective = groups.back().mode->solution.evidence});
      continue;
    }
    earlier = joined_report(reports);
    EvidenceMethod method(state.current ? state.current->fit : EvidenceFit{state.before[g]}, parts[g], own);
    if (state.current) method.journal = state.current->journal;
    reports.push_back(drive(method, state.current != nullptr, own));
    groups.push_back({method.fitted});
    state.current = method.unfinished;
    if (state.current) continue;
    if (options.samples > 0) groups.back().samples = sample_parameters(*method.fitted, options, reports.back());
    state.finished.push_back(reports.back());
  }

  BasicRegression next(*spec_, data, std::move(groups));
  if (state.finished.size() < parts.size()) next.paused_ = std::make_shared<PausedGroups>(std::move(state));
  FitReport report = joined_report(reports);
  report.seconds = stopwatch.seconds();
  *this = std::move(next);
  return report;
}

template <class U>
FitReport BasicRegression<U>::condition(Data rows) {
  const Stopwatch stopwatch;
  const Specs specs = specs_for(spec_, rows);
  const auto data = std::make_shared<const Data>(std::move(rows));
  const auto parts = split_rows(*spec_, data);
  const bool same_columns = posterior_ && data->x.cols() == data_->x.cols() && data->y.cols() == data_->y.cols();
  std::vector<Group> groups(parts.size());
  std::vector<FitReport> reports;
  for (std::size_t g = 0; g < parts.size(); ++g) {
    const RegressionPosterior& mode = *(groups[g].mode = conditioned(*specs[g], parts[g]));
    reports.push_back({.converged = true, .objective = mode.solution.evidence + log_prior_of(*mode.spec)});
    check_arithmetic(mode, 1e-3, reports.back());
    if (!same_columns) continue;
    mode.parts->check_size(*parts[g], false, std::ssize(groups_[g].samples));
    for (const Group::Member& draw : groups_[g].samples)
      groups[g].samples.push_back(conditioned(*draw->parts, parts[g]));
  }
  FitReport report = joined_report(reports);
  *this = {*spec_, data, std::move(groups)};
  report.seconds = stopwatch.seconds();
  return report;
}

template <class U>
ObjectiveValue BasicRegression<U>::objective() const {
  if (added_) return settled().objective();
  ObjectiveValue all;
  Workers workers;
  for (Index g = 0; const Group& group : groups("objective")) {
    const RegressionPosterior& mode = *group.mode;
    mode.parts->check_size(*mode.data, true);
    ObjectiveValue own = objective_value(
        *mode.parts, mode.solution.evidence,
        evidence_gradient(*mode.parts, *mode.data, mode.solution, *mode.solution.solver->inverse(), workers));
    if (spec_->columns.empty()) return own;
    all.value += own.value;
    all.gradient = Vector(stacked(Matrix(all.gradient), Matrix(own.gradient)));
    for (auto& [name, derivative] : own.derivatives)
      all.derivatives[text("outputs.", g, '.', name)] = std::move(derivative);
    ++g;
  }
  return all;
}

}  // namespace gpstack::detail
