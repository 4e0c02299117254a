// Fitting an exact GP: L-BFGS on the log marginal likelihood, from one start or several.
#pragma once

#include <limits>
#include <memory>
#include <optional>
#include <utility>

#include "gpstack/models/exact/diagnosis.hpp"
#include "gpstack/models/exact/start.hpp"
#include "gpstack/models/parameter_access.hpp"
#include "gpstack/optimize/lbfgs.hpp"

namespace gpstack::detail {

/// All that a stopped fit needs to go on. Its states hold no solution.
template <Precision T>
struct ExactSearch {
  struct Run {
    std::shared_ptr<const ExactState<T>> start{};
    Lbfgs lbfgs;
    Index steps{};
  };

  std::uint64_t key{};
  std::shared_ptr<const ExactState<T>> before{};
  /// Run 0 starts from the current values if `warm`, the next from the data if `fresh`, and the rest at random.
  bool warm{};
  bool fresh{};
  Index run{};
  std::optional<Run> current{};
  std::optional<Run> best{};
  FitReport report{};
};

template <Precision T>
std::shared_ptr<ExactState<T>> starting_state(const ExactSearch<T>& search, const std::shared_ptr<const Data>& data,
                                              const FitOptions& options) {
  auto start = std::make_shared<ExactState<T>>(*search.before);
  start->head.output_scale.restart();
  start->take(data, !search.warm || search.run > 0);
  const Index restart = search.run + 1 - Index{search.warm} - Index{search.fresh};
  if (restart == 0 && search.fresh) search_for_start(start, options.steps);
  if (restart <= 0) return start;
  // Every other restart first comes back to the data's own scales, in case a given start is hopeless.
  const Coordinates coordinates{ParameterList(*start)};
  Random random(key_of(options.seed, restart));
  for (Index i = 0; i < coordinates.size(); ++i) {
    const Coordinate& c = coordinates[i];
    const double noise = random.normal();
    const double u = c.logarithmic && restart % 2 == 1
                         ? c.of(c.unit * std::exp(std::clamp(std::log(*c.value / c.unit), -4.0, 0.0) + noise))
                         : c.get() + (c.logarithmic ? 1 : 0.1) * noise;
    c.set(std::clamp(u, c.lower, c.upper));
  }
  return start;
}

/// Values learned on other data may sit on a plateau. So a fit with no step count also tries a fresh start, and one
/// with a count spends it on whichever start has the higher evidence.
template <Precision T>
ExactSearch<T> plan_search(const ExactState<T>& state, const std::shared_ptr<const Data>& data,
                           const FitOptions& options, std::uint64_t key) {
  auto before = std::make_shared<ExactState<T>>(state);
  before->solution.reset();
  before->stopped.reset();
  const bool fits = state.learned && data->x.cols() == state.head.inputs() && data->y.cols() == state.head.targets();
  ExactSearch<T> search{key, std::move(before), fits, !fits || !options.steps || state.learned_on != data->key()};
  if (!options.steps || !search.warm || !search.fresh) return search;
  const auto evidence_of = [&](Index run) {
    ExactSearch<T> trial = search;
    trial.run = run;
    const std::shared_ptr<ExactState<T>> start = starting_state(trial, data, options);
    try {
      start->refresh();
    } catch (const NumericalError&) {
      return -std::numeric_limits<double>::infinity();
    }
    return start->solution->evidence;
  };
  search.fresh = *options.steps > 0 && evidence_of(1) > evidence_of(0);
  search.warm = !search.fresh;
  return search;
}

/// Carries the search on through its runs. False if the callback stopped it.
template <Precision T>
bool continue_search(ExactSearch<T>& search, ExactObjective<T>& objective, const std::shared_ptr<const Data>& data,
                     const FitOptions& options, const Stopwatch& stopwatch) {
  constexpr Index most_steps = 1000;
  const Index runs = Index{search.warm} + Index{search.fresh} + options.restarts;
  const auto function = [&](const Vector& point, Vector& slopes) {
    ++search.report.evaluations;
    return objective.evaluate(point, slopes);
  };
  for (; search.run < runs; ++search.run, search.current.reset()) {
    const auto start = search.current ? search.current->start : starting_state(search, data, options);
    objective.use(start);
    if (!search.current) {
      const Coordinates& all = objective.coordinates();
      search.current = {start, Lbfgs(function, all.get(), all.lower(), all.upper())};
    }
    Lbfgs& lbfgs = search.current->lbfgs;
    const Index limit = options.steps ? share_of_steps(*options.steps, search.run, runs) : most_steps;
    bool going = true;
    while (going && search.current->steps < limit && (options.steps || lbfgs.status() == Lbfgs::Status::moving)) {
      lbfgs.step(function);
      ++search.current->steps;
      search.report.history.push_back(lbfgs.value());
      const Progress now{++search.report.steps, options.steps.value_or(0), lbfgs.value(), stopwatch.seconds(),
                         search.report.evaluations};
      going = !options.progress || options.progress(now);
    }
    if (lbfgs.status() != Lbfgs::Status::failed && (!search.best || lbfgs.value() >= search.best->lbfgs.value())) {
      search.best = search.current;
    }
    if (!going) return false;
  }
  return true;
}

template <Precision T>
std::shared_ptr<ExactState<T>> fit_exact(const ExactState<T>& state, Data rows, const FitOptions& options,
                                         FitReport& report) {
  const Stopwatch stopwatch;
  check_options(options, rows.rows());
  check_exact_memory<T>(rows.rows(), 2);
  const auto data = std::make_shared<const Data>(std::move(rows));
  const std::uint64_t key = fit_key(data->key(), options);
  ExactSearch<T> search =
      state.stopped && state.stopped->key == key ? *state.stopped : plan_search(state, data, options, key);
  ExactObjective<T> objective;
  bool stopped = false;
  Team::lead(threads_for(Factor<T>::parallel_operations(data->rows())),
             [&] { stopped = !continue_search(search, objective, data, options, stopwatch); });
  if (!search.best) objective.give_up();

  const Lbfgs& best = search.best->lbfgs;
  objective.use(search.best->start);
  const std::shared_ptr<ExactState<T>> result = objective.finish(best.point());
  result->learned = true;
  result->learned_on = data->key();
  report = search.report;
  report.objective = best.value();
  report.converged = !stopped && best.status() != Lbfgs::Status::moving;
  report.stop = best.status() == Lbfgs::Status::stalled ? Stop::stalled : Stop::converged;
  if (!report.converged) report.stop = stopped ? Stop::callback : Stop::step_limit;
  if (stopped) result->stopped = std::make_shared<const ExactSearch<T>>(std::move(search));
  diagnose_fit(*result, options, report);
  if (options.validation || options.objective != Objective::elbo) {
    warn(report, Warning::ignored_option,
         "an exact fit ignores `validation` and `objective`; leave them unset, or use DeepGP");
  }
  report.seconds = stopwatch.seconds();
  return result;
}

template <Precision T>
std::shared_ptr<ExactState<T>> condition_exact(const ExactState<T>& state, Data rows, FitReport& report) {
  const Stopwatch stopwatch;
  check_exact_memory<T>(rows.rows(), 1);
  auto next = std::make_shared<ExactState<T>>(state);
  next->take(std::make_shared<const Data>(std::move(rows)), !state.learned);
  // Values that the user gave in full hold for every target column as they stand.
  const ParameterList parameters(*next);
  const bool all_given = std::all_of(parameters.begin(), parameters.end(), [](const Named& entry) {
    return entry.role.about != Role::About::outputs || entry.parameter->is_given() || !entry.learned();
  });
  Parameter& scale = next->head.output_scale;
  if (all_given && !state.learned && !scale.is_given()) scale.mutable_value().setOnes();
  next->refresh();
  report = {.converged = true, .objective = next->solution->evidence + log_prior_of(*next)};
  check_arithmetic(*next, 1e-3, report);
  report.seconds = stopwatch.seconds();
  return next;
}

template <Precision T>
ObjectiveValue exact_objective(const ExactState<T>& state) {
  check_exact_memory<T>(state.data->rows(), 1);
  Workers workers;
  return objective_value(
      state, state.solution->evidence,
      EvidenceGradient<T>()(state.kernel, state.head, *state.data, *state.solution, state.gradient_size, workers));
}

}  // namespace gpstack::detail
