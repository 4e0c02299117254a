// The whole choice: races in stages, each against the leader of the last, and then the winner's fit to all rows.
#pragma once

#include <cmath>
#include <exception>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "gpstack/automatic/last_fit.hpp"
#include "gpstack/automatic/proposals.hpp"

namespace gpstack::detail {

class Contest {
 public:
  Contest(const Data& rows, const AutoOptions& automatic, const FitOptions& options)
      : options_(options),
        automatic_(automatic),
        given_rows_(rows.rows()),
        table_(rows, automatic),
        budget_(table_.rows.rows(), automatic.effort),
        race_(table_, budget_, options.seed, [this] { return tell_progress(); }),
        proposer_(table_, race_.features(false), race_.time_feature(), budget_) {}

  FitReport run(Encoded& model) {
    hold_trials();
    if (callback_error_) std::rethrow_exception(callback_error_);
    if (leader().verdicts.empty() && leader().failure) std::rethrow_exception(leader().failure);
    LastFit last(race_, leader_, budget_);
    Learned fitted = last.run();
    if (callback_error_) std::rethrow_exception(callback_error_);
    FitReport report = report_from(fitted.report);
    Choice choice = record(last.rows_taken(), fitted.model);
    model.adopt(race_.features(leader().design.straightened).encoding, std::move(fitted.model), std::move(choice));
    return report;
  }

 private:
  // The work of each stage, in fits.
  static constexpr double for_kernels = 8;
  static constexpr double for_trends = 4;
  static constexpr double for_variations = 6;
  static constexpr double for_combinations = 1.5;
  static constexpr double for_solvers = 4;

  const Entrant& leader() const { return race_.entrants[leader_]; }

  void hold_trials() {
    const std::vector<Proposal> kernels = proposer_.kernels();
    const Design& simplest = kernels.front().design;
    if (race_.folds.empty() || !table_.targets_vary) {
      race_.enter(simplest);
      return;
    }
    const double each = simplest.model == "exact" || simplest.model == "series" ? budget_.trial : budget_.large_trial;
    if (!challenge(kernels, each, for_kernels, false)) return;
    challenge(proposer_.trends(leader().design), each, for_trends);
    const Index folds = divide_up(Race::telling_rows, std::ssize(race_.folds.front().test));
    if (!race_.stopped && !leader().design.is_deep()) race_.run_folds({leader_}, to_size(folds), each);
    Symptoms symptoms = Symptoms::of(leader().verdicts, race_.folds, race_.features(false).rows.x);
    // Rare outliers may all lie among the rows that were learned from.
    for (const Learned& fit : leader().fits) symptoms.heavy_tails |= fit.report.warns(Warning::stray_targets);
    if (challenge(proposer_.variations(leader().design, symptoms), each, for_variations))
      challenge(proposer_.combinations(leader().design, symptoms), each, for_combinations);
    if (table_.rows.rows() > budget_.trial_rows && !race_.stopped) try_solvers(symptoms);
  }

  void try_solvers(const Symptoms& symptoms) {
    const std::size_t before = leader_;
    const std::string likelihood = leader().design.likelihood;
    // An exact leader has seen only some of the rows, so it must enter again as a finalist.
    const bool defends = leader().design.model != "exact";
    if (!defends && table_.classes == 0) leader_ = best_with_gaussian_noise();
    challenge(proposer_.solvers(leader().design, likelihood, symptoms), budget_.large_trial, for_solvers, defends);
    if (race_.stopped && race_.lead(leader_, before).mean < 0) leader_ = before;
    for (bool pays = true; pays && leader().design.is_deep() && leader().design.depth < 6;) {
      Design deeper = leader().design;
      deeper.depth = deeper.depth / 2 * 2 + 2;
      pays = challenge({{deeper}}, budget_.large_trial, 1);
    }
  }

  /// The bounds of a design are not the user's, so there is no warning about them.
  FitReport report_from(const FitReport& last) const {
    FitReport report = last;
    report.warnings.clear();
    report.warning_kinds.clear();
    for (std::size_t n = 0; n < last.warnings.size(); ++n) {
      if (last.warning_kinds[n] != Warning::at_bound) warn(report, last.warning_kinds[n], last.warnings[n]);
    }
    if (options_.steps || options_.batch || options_.rate || options_.natural_rate || options_.restarts > 0 ||
        options_.samples > 0 || options_.validation || options_.objective != Objective::elbo) {
      warn(report, Warning::ignored_option,
           "an AutoGP reads only `seed`, `progress` and `threads`; to scale its work, set `effort`");
    }
    if (race_.stopped) report.stop = Stop::callback;
    report.converged = report.converged && !race_.stopped;
    report.seconds = stopwatch_.seconds();
    return report;
  }

  /// Races the proposals for the work of about so many fits, against the leader if it `defends`. Returns whether one of
  /// them has won.
  bool challenge(const std::vector<Proposal>& proposals, double each, double fits, bool defends = true) {
    if (proposals.empty() || race_.stopped) return false;
    Race::Field field(defends ? 1 : 0, leader_);
    for (const auto& [design, follows_leader] : proposals)
      field.push_back(race_.enter(design, follows_leader ? std::optional(leader_) : std::nullopt));
    const std::optional<std::size_t> winner = race_.run(field, each, fits * each);
    if (!winner || (defends && winner == leader_)) return false;
    leader_ = *winner;
    return true;
  }

  /// Sites cost an exact model of many rows too much, so this stands in for a leader that has them.
  std::size_t best_with_gaussian_noise() const {
    if (leader().design.has_gaussian_noise()) return leader_;
    std::size_t best = 0;
    for (std::size_t e = 0; e < race_.entrants.size(); ++e) {
      const Design& design = race_.entrants[e].design;
      if (design.has_gaussian_noise() && race_.lead(e, best).mean > 0) best = e;
    }
    return best;
  }

  Choice record(Index rows_taken, const PlainInference& fitted) const {
    const Index rows = table_.rows.rows();
    Choice choice{leader().design.description(rows_taken < rows ? rows_taken : 0),
                  table_.notes,
                  {},
                  automatic_,
                  given_rows_ - rows_taken};
    if (race_.stopped)
      choice.notes.emplace_back("The fit was stopped, so this model has learned from only some of the rows.");
    const auto* const regression = std::get_if<Regression>(&fitted);
    if (const auto settings = regression != nullptr ? regression->groups("fit").front().samples.size() : 0)
      choice.notes.push_back(text("Predictions are averaged over ", settings, " settings of the parameters."));
    for (std::size_t e = 0; e < race_.entrants.size(); ++e) {
      const Entrant& entrant = race_.entrants[e];
      if (entrant.verdicts.empty() && !entrant.failure) continue;
      const Index taken = race_.learner(entrant.design).rows_taken(rows);
      const Lead lead = race_.lead(e, leader_);
      choice.trials.push_back({entrant.design.description(taken < rows ? taken : 0),
                               entrant.verdicts.empty() ? -HUGE_VAL : leader().score() + lead.mean, lead.standard_error,
                               entrant.rows_scored(), e == leader_});
    }
    return choice;
  }
  /// An error of the callback must not pass for a trial that failed, so it stops the fit and is thrown at the end.
  bool tell_progress() try {
    ++steps_;
    return !options_.progress || options_.progress({steps_, 0, leader().score(), stopwatch_.seconds(), steps_});
  } catch (...) {
    callback_error_ = std::current_exception();
    return false;
  }

  Stopwatch stopwatch_;
  const FitOptions& options_;
  AutoOptions automatic_;
  Index given_rows_;
  Table table_;
  Budget budget_;
  Race race_;
  Proposer proposer_;
  std::size_t leader_{};
  Index steps_{};
  std::exception_ptr callback_error_;
};

/// Replaces the model by the winner of the trials.
inline FitReport choose_model(Encoded& model, const Data& rows, const FitOptions& options) {
  const ScopedThreads thread_count(options.threads);
  check_options(options, rows.rows());
  return Contest(rows, model.choice().options, options).run(model);
}

}  // namespace gpstack::detail
