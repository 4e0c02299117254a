// The verbs of a regression.
#pragma once

#include <algorithm>
#include <memory>
#include <utility>
#include <vector>

#include "gpstack/inference/common/blend.hpp"
#include "gpstack/inference/evidence/appended.hpp"
#include "gpstack/inference/evidence/groups.hpp"
#include "gpstack/inference/evidence/sampling.hpp"
#include "gpstack/inference/evidence/thinning.hpp"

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
std::shared_ptr<const Data> BasicRegression<U>::data(std::string_view verb) const {
  ready(verb);
  return added_ ? std::make_shared<const Data>(joined_rows(*data_, *added_)) : data_;
}

template <class U>
Index BasicRegression<U>::rows() const {
  return (data_ ? data_->rows() : 0) + (added_ ? added_->total : 0);
}

template <class U>
BasicRegression<U> BasicRegression<U>::settled() const {
  return added_ ? extended_to(std::make_shared<const Data>(joined_rows(*data_, *added_))) : *this;
}

/// Does what `on_rows` does, for some use.
inline Group::Member solved_for(Use use, RegressionSpec spec, std::shared_ptr<const Data> data,
                                std::unique_ptr<Solver> factorised = {}) {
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

template <class U>
Group::Member BasicRegression<U>::on_rows(RegressionSpec spec, std::shared_ptr<const Data> data,
                                          std::unique_ptr<Solver> factorised) {
  return solved_for(Use::posterior, std::move(spec), std::move(data), std::move(factorised));
}

/// Whether it is a series whose parts have nothing to learn from the rows. Each term of a kernel copies those that it
/// is initialised with, which takes a good share of a filter's time.
inline bool is_started_series(const RegressionSpec& spec) {
  const auto is_set = [](const Named& entry) { return entry.parameter->is_set(); };
  return spec.solver->method() == Solver::Method::filter && spec.head.likelihood->traits().gaussian &&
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
    // A user's own optimiser asks for the gradient next. A filter keeps no factor, so it would pass over the rows
    // again.
    const Use use = spec.solver->method() == Solver::Method::filter ? Use::gradient : Use::posterior;
    groups.push_back({solved_for(use, std::move(spec), part)});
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
void BasicRegression<U>::add(Data added) {
  if (!posterior_) return void(condition(std::move(added)));
  check_inputs(view(added.x), spec_->head.inputs());
  posterior_->head.check_targets(added.y);
  const auto list = std::make_shared<const AddedRows>(std::make_shared<const Data>(std::move(added)), added_);
  // For many rows at once a whole pass costs little more, and serves queries of the past.
  const bool few = spec_->solver->method() == Solver::Method::filter && 4 * list->rows->rows() <= rows();
  if (!few || !continue_with(list)) *this = extended_to(std::make_shared<const Data>(joined_rows(*data_, *list)));
}

template <class U>
bool BasicRegression<U>::continue_with(const std::shared_ptr<const AddedRows>& added) {
  BasicRegression next = *this;
  for (std::size_t g = 0; const auto& part : split_rows(*spec_, added->rows)) {
    Group& group = next.groups_[g++];
    const auto go_on = [&](Group::Member& member) { return part->rows() == 0 || continue_over(member, part); };
    if (!go_on(group.mode) || !std::all_of(group.samples.begin(), group.samples.end(), go_on)) return false;
  }
  next.added_ = added;
  next.paused_.reset();
  next.posterior_ = posterior_of(spec_, next.groups_);
  auto posterior = std::make_shared<ContinuedPosterior>(next.posterior_, next.groups_,
                                                        [next] { return next.settled().posterior(); });
  next.posterior_ = std::move(posterior);
  *this = std::move(next);
  return true;
}

template <class U>
BasicRegression<U> BasicRegression<U>::extended_to(const std::shared_ptr<const Data>& all) const {
  std::vector<Group> groups = groups_;
  for (std::size_t g = 0; const auto& part : split_rows(*spec_, all)) {
    Group& group = groups[g++];
    if (!added_ && part->rows() == group.mode->data->rows()) continue;
    group = on_other_rows(group, part, [&](const RegressionPosterior& old) {
      return old.solution.solver->with_rows(old.parts->kernel, part->x,
                                            noise_of_rows(*old.parts, *part, {*old.parts, *part}));
    });
  }
  return {*spec_, all, std::move(groups)};
}

/// Removing a row from a factor costs O(n²), so for several a fresh factor is made.
template <class U>
BasicRegression<U> BasicRegression<U>::without(const std::vector<Index>& dropped) const {
  const std::shared_ptr<const Data> all = data("remove");
  const auto is_dropped = [&](Index row) { return std::binary_search(dropped.begin(), dropped.end(), row); };
  std::vector<Index> kept = row_numbers(all->rows());
  std::erase_if(kept, is_dropped);
  const auto rows = std::make_shared<Data>(all->subset(kept));
  // Once the last slope has gone, the factor can be updated again.
  if (rows->slope_count() == 0) rows->slopes.resize(0, 0);
  std::vector<Group> groups = groups_;
  for (Index g = 0; const auto& part : split_rows(*spec_, rows)) {
    const std::vector<Index> own = rows_of_group(*spec_, *all, g);
    Group& group = groups[to_size(g++)];
    if (!added_ && part->rows() == group.mode->data->rows()) continue;
    group = on_other_rows(group, part, [&](const RegressionPosterior& old) -> std::unique_ptr<Solver> {
      if (std::ssize(own) != part->rows() + 1) return {};
      return old.solution.solver->without_row(old.parts->kernel, part->x,
                                              std::ranges::find_if(own, is_dropped) - own.begin());
    });
    group.inverse_diagonal = {};
  }
  return {*spec_, rows, std::move(groups)};
}

template <class U>
void BasicRegression<U>::remove(Index row) {
  ready("remove");
  if (row < 0 || row >= rows()) fail("remove: row ", row, " does not exist; the model has ", rows(), " rows");
  *this = without({row});
}

/// A few rows leave one at a time, by updates of the factor. Of many, a quarter leave before each fresh factor. Either
/// way a row costs O(n²).
template <class U>
std::vector<Index> BasicRegression<U>::thin(Index budget) {
  ready("thin");
  if (!spec_->solver->is_dense())
    fail("thin: ", spec_->solver->title(), " needs no budget of rows; use remove, or an ExactGP");
  if (budget < 0) fail("thin: the budget is ", budget, "; give 0 or more rows");
  std::vector<Index> numbers = row_numbers(rows());
  std::vector<Index> dropped;
  BasicRegression next = *this;
  while (next.rows() > budget) {
    const Index excess = next.rows() - budget;
    const bool by_updates =
        next.groups_.front().mode->parts->has_row_shortcuts(*next.data_) && 50 * excess < next.rows();
    const Index count = by_updates ? 1 : std::min(excess, divide_up(next.rows(), 4));
    std::vector<RowInformation> information;
    information.reserve(next.groups_.size());
    for (Index g = 0; const Group& group : next.groups_)
      information.emplace_back(group, rows_of_group(*spec_, *next.data_, g++), count);
    const std::vector<Index> chosen = least_informative(information, next.rows(), count);
    BasicRegression thinner = next.without(chosen);
    for (std::size_t g = 0; g < information.size(); ++g)
      thinner.groups_[g].inverse_diagonal = information[g].remainder();
    for (auto row = chosen.rbegin(); row != chosen.rend(); ++row) {
      dropped.push_back(numbers[to_size(*row)]);
      numbers.erase(numbers.begin() + *row);
    }
    next = std::move(thinner);
  }
  std::sort(dropped.begin(), dropped.end());
  *this = std::move(next);
  return dropped;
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

/// With draws it is their mixture, in which each has seen every row. It is NaN where y is.
template <class U>
Prediction BasicRegression<U>::leave_one_out() const {
  if (added_) return settled().leave_one_out();
  const Data& all = *data("leave_one_out");
  Prediction result{all.y, all.y, all.y, all.y};
  Scratch scratch;
  for (Index first = 0; const Group& group : groups_) {
    const std::vector<Group::Member> members = group.samples.empty() ? std::vector{group.mode} : group.samples;
    const Data& own = *group.mode->data;
    group.mode->parts->check_size(own, true, std::ssize(group.samples));
    // Each value of y has a column of these, with a row for each member.
    Matrix means(std::ssize(members), own.y.size());
    Matrix variances = means;
    Matrix noises = means;
    for (Index c = 0; c < means.rows(); ++c) {
      const Head& head = members[to_size(c)]->head;
      Marginals f = latents_left_out(*members[to_size(c)]);
      for (Index i = 0; i < own.y.size(); ++i) {
        const Index row = i % own.rows();
        const Index column = i / own.rows();
        Moments<double> y;
        head.likelihood->moments(
            {head.marginal({view(f.mean), view(f.variance)}, row, column, own.noise_at(row, column))}, {&y, 1},
            scratch);
        means(c, i) = y.mean;
        variances(c, i) = y.epistemic;
        noises(c, i) = y.aleatoric;
      }
    }
    for (Index i = 0, at = first * all.rows(); i < own.y.size(); ++i) {
      if (std::isnan(own.y(i))) continue;
      while (std::isnan(all.y(at))) ++at;
      pool(view(means).col_range(i, 1), view(variances).col_range(i, 1), result.mean(at), result.epistemic(at));
      result.aleatoric(at) = view(noises).col_range(i, 1).mean();
      result.variance(at) = result.epistemic(at) + result.aleatoric(at);
      ++at;
    }
    ++first;
  }
  return result;
}

}  // namespace gpstack::detail
