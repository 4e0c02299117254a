// What goes into a fit, and what comes out of it.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>
#include <ostream>
#include <string>
#include <vector>

#include "gpstack/inference/common/data.hpp"
#include "gpstack/inference/common/warnings.hpp"
#include "gpstack/likelihoods/interface.hpp"

namespace gpstack {

struct Progress {
  /// Steps done so far, from 1.
  Index step{};
  /// The steps planned, which a stopping rule may lower; 0 if there is no plan.
  Index steps{};
  /// In a deep fit this is one batch's estimate.
  double objective{};
  double seconds{};
  /// How often the objective and its gradient have been evaluated so far.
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

/// What is unset is chosen from the size of the data.
/// An `ExactGP`, `SeriesGP` or `NeighbourGP` reads `steps`, `restarts`, `seed`, `samples`, `progress` and `threads`.
struct FitOptions {
  /// The exact number of steps, over all restarts. Unset, the fit stops by itself.
  std::optional<Index> steps{};
  /// Rows in a step.
  std::optional<Index> batch{};
  /// Adam's largest step size.
  std::optional<double> rate{};
  /// The largest natural-gradient step for the last layer's q, at most 1. With 0, which is the default under the
  /// predictive objective, Adam learns that q instead.
  std::optional<double> natural_rate{};
  Objective objective{Objective::elbo};
  /// Further fits from other starting values. The best is kept.
  Index restarts{};
  std::uint64_t seed{};
  std::optional<Validation> validation{};
  ProgressCallback progress{};
  /// For this fit alone. With 0 it follows `set_threads`. The result is the same on any number.
  int threads{};
  /// The predictions of an `ExactGP`, `SeriesGP` or `NeighbourGP` average over this many draws from the parameters'
  /// posterior. With 0 they take the parameters as known.
  Index samples{};
};

struct ElboOptions {
  /// Independent passes through the hidden layers to average. Unset, about 16,000 rows' worth. Depth 1 is exact.
  std::optional<Index> draws{};
  std::uint64_t seed{};
  /// If the rows are a batch from a data set of this many rows, the result estimates the ELBO of the whole set.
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
  /// The callback returned false with steps still to do. The same call again resumes.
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
  /// The time that this call took.
  double seconds{};
  /// What was added to the diagonal to factorise, as a share of the prior variance.
  double jitter{};
  /// An estimate of the condition number of K + noise; 0 for a model with layers.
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

class Stopwatch {
 public:
  double seconds() const { return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count(); }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

}  // namespace detail
}  // namespace gpstack
