// Fitting a deep GP: whether to resume, go on or start afresh, and the best of several runs.
#pragma once

#include <memory>
#include <utility>

#include "gpstack/models/deep/diagnosis.hpp"
#include "gpstack/models/deep/search.hpp"
#include "gpstack/models/deep/trainer.hpp"

namespace gpstack::detail {

/// Learned values are a poor start at other scales, or if they came from a small fraction of today's rows and too few
/// to trust or to place the inducing points.
template <Precision T>
bool is_outgrown(const DeepState<T>& state, const Summary& rows) {
  const Index wanted = std::max(defaults::inducing, state.layers.front().options.inducing.value_or(0));
  return state.head.input_scales.get().differs_from(without_strays(rows.inputs, rows.sample.data.x)) ||
         state.head.target_scales.get().differs_from(rows.targets) ||
         (state.started_on_rows > 0 && state.started_on_rows < wanted && rows.rows >= 2 * state.started_on_rows);
}

/// A class that the model has not seen needs another latent.
template <Precision T>
bool needs_other_latents(const DeepState<T>& state, const Summary& rows) {
  AnyLikelihood likelihood = state.head.likelihood;
  return likelihood->initialize({rows.sample.data.y, rows.targets}).latents != state.head.layout.latents;
}

/// A checkpoint comes from a file, so its key alone does not prove that the shapes agree.
template <Precision T>
bool can_resume(const DeepState<T>& state, std::uint64_t key, const Summary& rows, const FitOptions& options) {
  return state.stopped && state.stopped->key == key && state.stopped->run <= options.restarts &&
         state.head.inputs() == rows.inputs.size() && state.head.targets() == rows.targets.size() &&
         (!state.embedding || state.embedding->mean.value().rows() == rows.rows);
}

template <Precision T>
void begin_run(DeepState<T>& state, Training& training, const Summary& rows, const FitOptions& options) {
  const bool afresh =
      training.run > 0 || !state.learned || is_outgrown(state, rows) || needs_other_latents(state, rows);
  if (afresh) {
    ParameterList(state).restart();
    state.started_on_rows = rows.rows;
    state.head.input_scales.keep(without_strays(rows.inputs, rows.sample.data.x));
    state.head.target_scales.keep(rows.targets);
  }
  const KernelStart last = state.initialize(rows, key_of(options.seed, training.run));
  if (afresh) search_for_start(state, last, rows.sample.data, options.steps);
  training.first_moment = training.second_moment = Vector::Zero(state.gradient_size);
  training.schedule = options.steps
                          ? Schedule::of_length(share_of_steps(*options.steps, training.run, options.restarts + 1))
                          : Schedule::of_length(defaults::most_steps(rows.rows), defaults::least_gain(rows.rows));
}

template <Precision T>
std::shared_ptr<DeepState<T>> fit_deep(const DeepState<T>& before, TrainingRows& source, const FitOptions& options,
                                       FitReport& report) {
  const Stopwatch stopwatch;
  const Summary& rows = source.summary();
  check_options(options, rows.rows);
  auto state = std::make_shared<DeepState<T>>(before);
  state->stopped.reset();
  Training training{.key = fit_key(rows.key, options)};
  const bool resuming = can_resume(before, training.key, rows, options);
  if (resuming) training = *before.stopped;
  if (!before.ready) source.check(*state->head.likelihood);
  if (!resuming) begin_run(*state, training, rows, options);
  if (before.ready) source.check(*state->head.likelihood);  // which by now knows of any new class
  if (options.validation) {
    check_inputs(view(options.validation->data.x), state->head.inputs());
    state->head.check_targets(options.validation->data.y);
    if (options.validation->data.rows() == 0) fail("fit: the validation set has no rows; give some, or leave it unset");
  }

  while (true) {
    const auto [stopped, objective] = Trainer<T>(*state, training, source, options).run(stopwatch);
    const Schedule& schedule = training.schedule;
    state->learned = state->learned || schedule.step > 0;
    report = {.converged = !stopped && schedule.levelled,
              .stop = stopped ? Stop::callback : (schedule.levelled ? Stop::converged : Stop::step_limit),
              .objective = objective};
    if (stopped && !(schedule.done() && training.run == options.restarts)) {
      state->stopped = std::make_shared<const Training>(training);
      break;
    }
    if (!options.validation && options.restarts > 0 && (!training.best || report.objective > training.best_score)) {
      training.best = state->clone();
      training.best_score = report.objective;
    }
    if (training.run++ == options.restarts) break;
    begin_run(*state, training, rows, options);
  }
  if (training.best && !state->stopped) {
    state = std::make_shared<DeepState<T>>(static_cast<const DeepState<T>&>(*training.best));
    state->learned = true;
    report.objective = final_objective(*state, rows, options);
  }
  report.steps = std::ssize(training.history);
  report.evaluations = training.evaluations;
  report.history = std::move(training.history);
  diagnose_fit(*state, rows, training.undone, report);
  report.seconds = stopwatch.seconds();
  return state;
}

}  // namespace gpstack::detail
