// The one loop behind every fit: its runs, their steps, the callback, pausing and resuming, and the report.
#pragma once

#include <bit>
#include <cassert>
#include <cmath>
#include <cstdint>
#include <optional>
#include <vector>

#include "gpstack/core/function_ref.hpp"
#include "gpstack/core/interrupt.hpp"
#include "gpstack/inference/common/fit_options.hpp"

namespace gpstack::detail {

inline constexpr Index most_samples = 10000;

inline void check_options(const FitOptions& options, Index rows) {
  if (rows == 0) fail("fit: X has no rows; give at least one");
  if (options.steps.value_or(0) < 0) fail("fit: steps is ", options.steps.value_or(0), "; give 0 or more");
  if (options.batch.value_or(1) < 1) fail("fit: batch is ", options.batch.value_or(1), "; give 1 or more");
  if (options.restarts < 0) fail("fit: restarts is ", options.restarts, "; give 0 or more");
  if (options.samples < 0 || options.samples > most_samples)
    fail("fit: samples is ", options.samples, "; give 0 to ", most_samples);
  const double rate = options.rate.value_or(0);
  if (!(rate >= 0 && std::isfinite(rate))) fail("fit: rate is ", rate, "; give a finite number, 0 or more");
  const double natural = options.natural_rate.value_or(0);
  if (!(natural >= 0 && natural <= 1)) fail("fit: natural_rate is ", natural, "; give a number from 0 to 1");
}

/// Hashes the data and every option that affects the result. A paused fit resumes only in a call with the same key.
inline std::uint64_t fit_key(std::uint64_t data_key, const FitOptions& options) {
  const auto bits = [](std::optional<double> x) { return std::bit_cast<std::uint64_t>(x.value_or(-1)); };
  return key_of(data_key, options.steps.value_or(-1), options.batch.value_or(-1), bits(options.rate),
                bits(options.natural_rate), static_cast<int>(options.objective), options.restarts, options.seed,
                options.validation ? options.validation->data.key() : 0);
}

/// Divides the steps evenly among the runs, and returns the share of run `run`.
inline Index share_of_steps(Index steps, Index run, Index runs) { return steps / runs + (run < steps % runs ? 1 : 0); }

/// The driver's record of a fit. With the method's own memory, it is all that a paused fit needs to go on to the same
/// bits. A fit is one or more runs, each from a start of its own, of which the best is kept.
struct Journal {
  /// From `fit_key`.
  std::uint64_t key{};
  Index run{};
  /// The objective after each step, and the number of evaluations. Both go on across runs.
  std::vector<double> history{};
  Index evaluations{};
  /// The best score so far, the run that reached it, and how that run ended.
  std::optional<double> best_score{};
  Index best_run{-1};
  Stop best_stop{Stop::step_limit};

  /// Records a score of the present run, and returns whether it is the best. The caller then keeps what earned it.
  bool offer(double score) {
    if (std::isnan(score) || (best_score && score < *best_score)) return false;
    best_score = score;
    best_run = run;
    return true;
  }
};

/// How one kind of model is optimised. An object serves one call of `fit`, and changes no model until it has finished.
/// `drive` calls its members in this order, leaving out `begin_run` for a run that is resumed:
///
///   prepare;  for each run { begin_run;  step until run_is_done or a pause;  end_run };  finish
class Method {
 public:
  enum class Step : std::uint8_t { taken, undone, called_off };

  virtual ~Method() = default;

  /// Gets ready for a new fit, or for the paused run if `resuming`, and returns how many runs the fit has.
  virtual Index prepare(bool resuming) = 0;
  /// Starts run `journal.run`. It must take exactly `steps` if that is set, and otherwise stops by itself.
  virtual void begin_run(std::optional<Index> steps) = 0;
  /// Returns whether the present run has taken its last step.
  virtual bool run_is_done() const = 0;
  /// Tries one step, and counts its evaluations in the journal. If the step is `taken`, it sets `objective`. If it is
  /// `undone`, because its numbers were not finite, the driver tries again. If it is `called_off`, because an MPI rank
  /// has asked to stop, the fit pauses.
  virtual Step step(double& objective) = 0;
  /// How many steps the present run expects to add, if it has a plan.
  virtual std::optional<Index> steps_left() const { return {}; }
  /// Is called when the callback asks to stop. Returns true to pause now, or false if a later step will be called off
  /// instead, so that all MPI ranks pause at the same step.
  virtual bool may_stop() { return true; }
  /// Offers the run's score to the journal, and returns why the run ended. A paused run must remain able to resume.
  virtual Stop end_run(bool paused) = 0;
  /// Builds the fitted model, and gives the report its objective and its warnings.
  virtual void finish(bool paused, FitReport& report) = 0;

  Journal journal;
};

/// Steps to the end of the run. Returns false if it is asked to stop.
inline bool take_steps(Method& method, const FitOptions& options, const Stopwatch& stopwatch) {
  Journal& journal = method.journal;
  while (!method.run_is_done()) {
    throw_if_interrupted();
    double objective = 0;
    const Method::Step step = method.step(objective);
    if (step == Method::Step::called_off) return false;
    if (step == Method::Step::undone) continue;
    journal.history.push_back(objective);
    const Index done = std::ssize(journal.history);
    const std::optional<Index> left = method.steps_left();
    const Index planned = options.steps.value_or(left ? done + *left : 0);
    if (!options.progress || options.progress({done, planned, objective, stopwatch.seconds(), journal.evaluations}))
      continue;
    if (method.may_stop()) return false;
  }
  return true;
}

/// Runs a whole fit, or as much of it as the callback allows. If `resuming`, the method already holds the paused fit
/// and its journal.
inline FitReport drive(Method& method, bool resuming, const FitOptions& options) {
  const Stopwatch stopwatch;
  Journal& journal = method.journal;
  const Index runs = method.prepare(resuming);
  assert(journal.run < runs);
  bool paused = false;
  for (; journal.run < runs; ++journal.run, resuming = false) {
    if (!resuming)
      method.begin_run(options.steps ? std::optional(share_of_steps(*options.steps, journal.run, runs)) : std::nullopt);
    // A fit that is stopped at its very last step has nothing to resume.
    paused = !take_steps(method, options, stopwatch) && !(method.run_is_done() && journal.run + 1 == runs);
    const Stop stop = method.end_run(paused);
    if (journal.best_run == journal.run) journal.best_stop = stop;
    if (paused) break;
  }
  FitReport report{.stop = paused ? Stop::callback : journal.best_stop,
                   .steps = std::ssize(journal.history),
                   .evaluations = journal.evaluations,
                   .history = journal.history};
  report.converged = report.stop == Stop::converged || report.stop == Stop::stalled;
  method.finish(paused, report);
  report.seconds = stopwatch.seconds();
  return report;
}

/// Runs a warm start from learned values, and returns false if it throws an `InputError`. It does so if the new rows
/// have, say, a category that the learned values lack.
inline bool can_go_on(FunctionRef<void()> start) {
  try {
    start();
  } catch (const InputError&) {
    return false;
  }
  return true;
}

}  // namespace gpstack::detail
