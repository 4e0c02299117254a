// What goes into a fit, and what comes out of it.
#pragma once

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdint>
#include <functional>
#include <optional>
#include <ostream>
#include <string>
#include <vector>

#include "gpstack/likelihoods/interface.hpp"
#include "gpstack/models/data.hpp"
#include "gpstack/models/warnings.hpp"

namespace gpstack {

struct Progress {
  /// Steps done so far, from 1.
  Index step{};
  /// The steps planned, which a stopping rule may lower; 0 if there is no plan.
  Index steps{};
  /// A deep fit's is one batch's estimate.
  double objective{};
  double seconds{};
  /// Of the objective and its gradient, so far.
  Index evaluations{};
};

/// Called on the caller's thread after each step. Returning false stops the fit and keeps what it has learned.
using ProgressCallback = std::function<bool(const Progress&)>;

/// Rows that a deep fit is scored on as it goes. It ends in the state that scored best.
struct Validation {
  template <Dense X, Targets Y>
  Validation(const X& x, const Y& y) : data(detail::checked_data(x, y)) {}

  detail::Data data;
};

/// What is unset is chosen from the size of the data. An exact fit reads `steps`, `restarts`, `seed` and `progress`.
struct FitOptions {
  /// Exactly this many, over all restarts. Unset, the fit stops by itself.
  std::optional<Index> steps{};
  /// Rows in a step.
  std::optional<Index> batch{};
  /// Adam's largest step size.
  std::optional<double> rate{};
  /// The largest natural-gradient step for the last layer's q, at most 1. With 0, the default under the
  /// predictive objective, Adam learns that too.
  std::optional<double> natural_rate{};
  Objective objective{Objective::elbo};
  /// Further fits from other starting values. The best is kept.
  Index restarts{};
  std::uint64_t seed{};
  std::optional<Validation> validation{};
  ProgressCallback progress{};
};

struct ElboOptions {
  /// Independent passes through the hidden layers to average. Unset, about 16,000 rows' worth. Depth 1 is exact.
  std::optional<Index> draws{};
  std::uint64_t seed{};
  /// If the rows are a batch of this many, the result estimates the ELBO of them all.
  std::optional<Index> total_rows{};
  Objective objective{Objective::elbo};
};

enum class Stop : std::uint8_t {
  /// The objective has levelled off.
  converged,
  /// No step improves the objective at this precision.
  stalled,
  /// The steps that were asked for, or the most that a default fit takes, are done.
  step_limit,
  /// The callback returned false. The same call again resumes.
  callback,
};

struct FitReport {
  bool converged{};
  Stop stop{Stop::converged};
  /// The log marginal likelihood or the ELBO, plus the log of any priors.
  double objective{};
  /// Both count from the start of a fit that was stopped and resumed. Each evaluation includes the gradient.
  Index steps{};
  Index evaluations{};
  /// Of this call.
  double seconds{};
  /// What was added to the diagonal to factorise, as a share of the prior variance.
  double jitter{};
  /// An estimate for an exact GP's K + noise; 0 for a deep one.
  double condition_number{};
  /// The objective after each step.
  std::vector<double> history{};
  /// Reasons not to trust the fit, each with its remedy.
  std::vector<std::string> warnings{};
  /// The kind of each of those, in the same order.
  std::vector<Warning> warning_kinds{};

  bool warns(Warning kind) const { return std::ranges::find(warning_kinds, kind) != warning_kinds.end(); }

  std::string reason() const {
    switch (stop) {
      case Stop::converged:
        return "converged";
      case Stop::stalled:
        return "no step improves the objective at this precision";
      case Stop::step_limit:
        return "ran all its steps";
      default:
        return "stopped by the callback";
    }
  }

  friend std::ostream& operator<<(std::ostream& out, const FitReport& report) {
    out << detail::text(report.reason(), ": objective ", detail::rounded(report.objective, 7), " after ", report.steps,
                        " steps, ", detail::rounded(report.seconds, 3), " s\n");
    for (const std::string& warning : report.warnings) out << "warning: " << warning << '\n';
    return out;
  }
};

namespace detail {

template <Printable... Parts>
void warn(FitReport& report, Warning kind, const Parts&... message) {
  report.warnings.push_back(text(message...));
  report.warning_kinds.push_back(kind);
}

inline void check_options(const FitOptions& options, Index rows) {
  if (rows == 0) fail("fit: X has no rows; give at least one");
  if (options.steps.value_or(0) < 0) fail("fit: steps is ", options.steps.value_or(0), "; give 0 or more");
  if (options.batch.value_or(1) < 1) fail("fit: batch is ", options.batch.value_or(1), "; give 1 or more");
  if (options.restarts < 0) fail("fit: restarts is ", options.restarts, "; give 0 or more");
  const double rate = options.rate.value_or(0);
  if (!(rate >= 0 && std::isfinite(rate))) fail("fit: rate is ", rate, "; give a finite number, 0 or more");
  const double natural = options.natural_rate.value_or(0);
  if (!(natural >= 0 && natural <= 1)) fail("fit: natural_rate is ", natural, "; give a number from 0 to 1");
}

/// A stopped fit resumes if this is the same.
inline std::uint64_t fit_key(std::uint64_t data_key, const FitOptions& options) {
  const auto bits = [](std::optional<double> x) { return std::bit_cast<std::uint64_t>(x.value_or(-1)); };
  return key_of(data_key, options.steps.value_or(-1), options.batch.value_or(-1), bits(options.rate),
                bits(options.natural_rate), static_cast<int>(options.objective), options.restarts, options.seed,
                options.validation ? options.validation->data.key() : 0);
}

/// Run `run` of `runs` takes this many of the steps.
inline Index share_of_steps(Index steps, Index run, Index runs) { return steps / runs + (run < steps % runs ? 1 : 0); }

class Stopwatch {
 public:
  double seconds() const { return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count(); }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

}  // namespace detail
}  // namespace gpstack
