// The winner's fit to all rows.
#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include "gpstack/automatic/race.hpp"
#include "gpstack/automatic/rescale.hpp"

namespace gpstack::detail {

class LastFit {
 public:
  LastFit(Race& race, std::size_t winner, const Budget& budget)
      : race_(race),
        winner_(winner),
        budget_(budget),
        design_(as_finalist(entrant().design)),
        learner_(race.learner(design_)) {}

  /// If the fit is stopped, the result is the winner's first trial, on the rows that a trial can take.
  Learned run() {
    if (race_.stopped && !entrant().fits.empty()) return best_so_far();
    Learned fitted = is_small() && !entrant().fits.empty() ? from_folds() : in_one_go();
    if (race_.stopped && !entrant().fits.empty()) return best_so_far();
    return fitted;
  }

  /// How many rows the result holds.
  Index rows_taken() const { return (race_.stopped ? race_.learner(entrant().design) : learner_).rows_taken(rows()); }

 private:
  static Design as_finalist(Design design) {
    design.finalist = true;
    return design;
  }
  const Entrant& entrant() const { return race_.entrants[winner_]; }
  Index rows() const { return std::ssize(race_.all_rows); }
  bool is_small() const {
    return design_.model == "exact" &&
           rows() <= budget_.most_rows(entrant().design, race_.table().rows.y.cols()) * 2 / 3;
  }

  Learned learned(double work, const Regression* start) {
    Learned fit = learner_.learn(race_.all_rows, work, start, [&] { return race_.goes_on(); });
    if (!race_.stopped) calibrate(fit.model);
    if (!race_.stopped || entrant().fits.empty())
      fit.model = learner_.conditioned_on(race_.all_rows, std::move(fit.model));
    return fit;
  }

  Learned best_so_far() const {
    Learned fit = entrant().fits.front();
    fit.model = race_.learner(entrant().design).conditioned_on(race_.all_rows, std::move(fit.model));
    return fit;
  }

  Learned in_one_go() {
    const bool is_exact = design_.model == "exact" || design_.has_season();
    const bool goes_on =
        !entrant().fits.empty() && !design_.is_deep() && (is_exact || !learner_.affords(budget_.last_fit, rows()));
    // More rows soon stop changing an exact model's parameters, and it must still be conditioned on them all.
    const double work = is_exact ? std::min(budget_.last_fit, 4 * budget_.large_trial) : budget_.last_fit;
    return learned(work, goes_on ? &std::get<Regression>(entrant().fits.front().model) : nullptr);
  }

  /// Values that were learned on a small share of the rows may misjudge the errors once all are known. The last fold's
  /// rows come late in the order, so the learning has not seen them, and they can put that right.
  void calibrate(PlainInference& model) const {
    if (!can_stretch() || race_.folds.empty()) return;
    auto& regression = std::get<Regression>(model);
    if (2 * regression.rows() > rows_taken() || rows_taken() < 500) return;
    const Fold& fold = race_.folds.back();
    const PlainInference without = learner_.conditioned_on(fold.train, model);
    const Matrix errors = judge(*inference_of(without).posterior(), learner_.data(fold.test), race_.table()).errors;
    std::vector<double> stretches(to_size(errors.cols()));
    for (Index d = 0; double& stretch : stretches) stretch = stretch_for(sorted_values(view(errors).col_range(d++, 1)));
    regression = stretched(regression.spec(), stretches);
  }
  /// The errors of a series' forecasts say little of its noise.
  bool can_stretch() const {
    return design_.model == "exact" && design_.has_gaussian_noise() && !design_.correlated &&
           !race_.table().is_forecast && race_.features(false).known_noise.size() == 0;
  }

  Regression on_all_rows(Regression model) const {
    return std::get<Regression>(learner_.conditioned_on(race_.all_rows, std::move(model)));
  }

  /// The evidence of a sum has many peaks, and each fold has searched for them. So the fit goes on from the fold whose
  /// values suit all rows best. Where rows are few but too many to sample the parameters, the folds' values stand in
  /// for draws, as in bagging. One that has found a far lower peak is left out.
  Learned from_folds() {
    const bool averages = learner_.has_few_rows(rows(), 60);
    if (averages) race_.run_folds({winner_}, 3, budget_.trial);
    if (race_.stopped) return entrant().fits.front();
    std::vector<Regression> members;
    for (const Learned& fit : entrant().fits)
      members.push_back(on_all_rows(Regression(std::get<Regression>(fit.model).spec())));
    const auto best = std::ranges::max_element(members, {}, &Regression::log_marginal_likelihood);
    Learned fitted = learned(budget_.last_fit, &*best);
    auto& model = std::get<Regression>(fitted.model);
    if (race_.stopped || !model.groups("fit").front().samples.empty()) return fitted;

    const double least = model.log_marginal_likelihood() - 0.25 * static_cast<double>(model.data("fit")->y.size());
    std::erase_if(members,
                  [&](const Regression& member) { return !averages || member.log_marginal_likelihood() < least; });
    members.insert(members.begin(), model);
    members = with_heavy_tails(std::move(members));
    if (members.size() == 1) return fitted;
    std::vector<Group> groups = model.groups("fit");
    for (std::size_t g = 0; g < groups.size(); ++g) {
      for (const Regression& member : members) groups[g].samples.push_back(member.groups("fit")[g].mode);
    }
    model = Regression(model.spec(), model.data("fit"), std::move(groups));
    return fitted;
  }

  /// Some rows are missed by far more than their error bars, where no outlier is to blame and Student's t would not
  /// help. If the trials have met such rows, the members take turns to fill a ladder of widths.
  std::vector<Regression> with_heavy_tails(std::vector<Regression> members) const {
    if (!can_stretch()) return members;
    const Index targets = entrant().verdicts.front().errors.cols();
    Matrix errors(0, targets);
    for (const Verdict& verdict : entrant().verdicts) errors = stacked(errors, verdict.errors);
    // The errors are those of single models, and several add the spread of their means.
    const double narrower = members.size() > 1 ? 0.92 : 1;
    std::vector<Regression> ladder;
    for (const double stretch : ladder_for(sorted_values(entries(errors)))) {
      const RegressionSpec& spec = members[ladder.size() % members.size()].spec();
      ladder.push_back(on_all_rows(stretched(spec, std::vector(to_size(targets), narrower * stretch))));
    }
    return ladder.empty() ? members : ladder;
  }

  Race& race_;
  std::size_t winner_;
  const Budget& budget_;
  Design design_;
  Learner learner_;
};

}  // namespace gpstack::detail
