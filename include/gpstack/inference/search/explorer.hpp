// The peaks (local maxima) of the evidence on one set of rows. Many points are scanned by value alone, and
// short runs of L-BFGS, called climbs, start from the best few.
#pragma once

#include <algorithm>
#include <atomic>
#include <cmath>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "gpstack/inference/search/stand_ins.hpp"
#include "gpstack/inference/search/tuner.hpp"
#include "gpstack/optimize/lbfgs.hpp"

namespace gpstack::detail {

class Explorer {
 public:
  /// The problem holds the usual start. No climb takes more than `steps`.
  Explorer(std::shared_ptr<const Problem> problem, const SearchSpace& space, Index steps)
      : problem_(std::move(problem)), space_(space), steps_(steps) {
    objective_.use(problem_);
    box_.usual = objective_.coordinates().get();
    box_.lower = objective_.coordinates().lower();
    box_.upper = objective_.coordinates().upper();
    for (const Index i : space.variances)
      box_.upper(i) = std::min(box_.upper(i), std::max(space.largest_variance, box_.usual(i)));
    // On a grid, a resonance of under two steps is an alias of a slower one, and wrong between the rows.
    for (const Component& component : space.components) {
      for (const Axis& axis : component.lengths) {
        if (!component.resonant || !axis.column) continue;
        const View<const double> times = view(problem_->data->x).col_range(*axis.column, 1);
        const double step = grid_step(sorted_series(times, times));
        if (step > 0)
          box_.lower(axis.index) = std::clamp(objective_.coordinates()[axis.index].of(2 * step), box_.lower(axis.index),
                                              box_.upper(axis.index));
      }
    }
  }

  const Vector& usual_start() const { return box_.usual; }
  /// Best first.
  const std::vector<Candidate>& peaks() const { return peaks_; }
  /// Returns the posterior at the point. It takes the solution, so the explorer can evaluate nothing afterwards.
  std::shared_ptr<const RegressionPosterior> model_at(const Vector& point) { return objective_.finish(point); }

  /// Keeps periods and frequencies as they are in `point`, for rows that span too few cycles to judge them.
  void hold_cycles(const Vector& point) {
    for (const Component& component : space_.components) {
      for (const Axis& axis : component.cycles) box_.lower(axis.index) = box_.upper(axis.index) = point(axis.index);
    }
    cycles_ = false;
  }

  /// Follows the gradient until it has nearly arrived, has no hope of the lead, or has joined an earlier climb.
  Candidate climb(const Vector& from) { return record(trail_from(from, objective_)); }

  /// Scans around the usual start, and then around each better peak that is found. Something must have been climbed.
  void explore(const Data& all_rows, int most_rounds = 3) {
    const Proposals proposals(space_, objective_.coordinates(), problem_->spec.head.input_scales.get(), *problem_->data,
                              all_rows);
    Vector start = box_.usual;
    for (const Index i : space_.mean) start(i) = peaks_.front().point(i);
    follow(proposals.around_start(start, residuals(), cycles_), 3);
    for (int round = 0; round < most_rounds && steps_ > 0; ++round) {
      const Candidate best = peaks_.front();
      follow(proposals.around_peak(best.point, residuals(), cycles_), 2);
      if (!(peaks_.front().value > best.value + 1)) break;
    }
    for (Candidate& peak : peaks_) {
      if (cycles_)
        peak = {box_.allowed(proposals.without_aliases(peak.start)), proposals.without_aliases(peak.point), peak.value};
    }
  }

  /// These return the point with its best noise and overall variance, and with the latter alone.
  Candidate tuned(const Vector& point) { return tuner(objective_, hints_).tuned(point); }
  Candidate rescaled(const Vector& point) { return tuner(objective_, hints_).rescaled(point); }

 private:
  /// The start of a climb, and then the end of each step.
  using Trail = std::vector<Candidate>;

  /// In nats: values that differ by less are level.
  static constexpr double level = 0.05;

  /// The weights of the best peak, which are its residuals divided by its noise.
  Vector residuals() {
    Vector weights = Vector::Zero(problem_->data->rows());
    if (std::isfinite(objective_.evaluate(peaks_.front().point, Use::posterior))) {
      view(weights).assign(view(objective_.solution().weights).col_range(0, 1));
    }
    return weights;
  }

  /// Whether a climb takes another step after these. Any peak that is found later can only end it sooner.
  bool goes_on(std::span<const Candidate> trail) const {
    if (std::ssize(trail) > steps_ || is_known(trail.back(), 0.15)) return false;
    if (trail.size() < 4) return true;
    const double recent_gain = trail.back().value - trail[trail.size() - 4].value;
    const bool hopeless = !peaks_.empty() && trail.back().value + 6 * recent_gain < peaks_.front().value;
    return recent_gain > level && !hopeless;
  }

  Trail trail_from(const Vector& from, EvidenceObjective& own) {
    const Vector start = box_.allowed(from);
    if (steps_ == 0) return {{start, start, own.evaluate(start)}};
    EvidenceObjective& objective = problem_->spec.solver->is_exact() ? own : held_objective_;
    objective.use(held_at(problem_, start));
    const auto function = [&](const Vector& point, Vector& slopes) { return objective.evaluate(point, slopes); };
    Lbfgs lbfgs(function, start, box_.lower, box_.upper);
    if (lbfgs.status() == Lbfgs::Status::failed) return {{start, start}};
    Trail trail{{start, start, lbfgs.value()}};
    while (lbfgs.status() == Lbfgs::Status::moving && goes_on(trail)) {
      lbfgs.set_strides(objective.coordinates().strides());
      lbfgs.step(function);
      trail.push_back({start, lbfgs.point(), lbfgs.value()});
    }
    return trail;
  }

  /// Adds the peak where the climb would have ended if it had known all the present ones. So climbs that ran side by
  /// side give what they would give one after another.
  Candidate record(const Trail& trail) {
    std::size_t length = 1;
    while (length < trail.size() && goes_on({trail.data(), length})) ++length;
    const Candidate& peak = trail[length - 1];
    // Of two climbs to one peak the earlier stands, so that rounding does not choose between their starts.
    const bool tie = !peaks_.empty() && std::abs(peak.value - peaks_.front().value) < level;
    peaks_.insert(peaks_.end(), peak);
    if (!tie) sort_best_first(peaks_);
    return peak;
  }

  /// Whether a peak that is no lower has the same cycles, and the same log lengthscales within `reach`.
  bool is_known(const Candidate& candidate, double reach) const {
    return std::any_of(peaks_.begin(), peaks_.end(), [&](const Candidate& peak) {
      return peak.value >= candidate.value && distance(peak.point, candidate.point) < reach;
    });
  }
  double distance(const Vector& a, const Vector& b) const {
    const double idle = space_.idle_length(a);
    double largest = space_.components.empty() ? HUGE_VAL : 0;
    for (const Component& component : space_.components) {
      for (const Axis& axis : component.cycles) largest = std::max(largest, std::abs(a(axis.index) - b(axis.index)));
      for (const Axis& axis : component.lengths) {
        largest = std::max(largest, std::abs(std::min(a(axis.index), idle) - std::min(b(axis.index), idle)));
      }
    }
    return largest;
  }

  /// Climbs from the `count` best points of the scans that are neither on a known peak, nor more than about a nat for
  /// each target value below the best peak.
  void follow(const std::vector<Scan>& scans, int count) {
    std::vector<Candidate> found = best_of(scans);
    if (scans.empty() && space_.noise) found.push_back(tuned(peaks_.front().start));
    sort_best_first(found);
    const double reach = 10 + static_cast<double>(problem_->data->y.size());
    const auto is_promising = [&](const Candidate& peak) {
      return peak.value > peaks_.front().value - reach && !is_known(peak, 0.5);
    };
    for (auto next = found.begin(); count > 0 && next != found.end();) {
      std::vector<Candidate> wave;
      for (; next != found.end() && std::ssize(wave) < std::min(count, abreast_); ++next) {
        if (is_promising(*next)) wave.push_back(*next);
      }
      std::vector<Trail> trails(wave.size());
      side_by_side(wave.size(),
                   [&](std::size_t n, EvidenceObjective& own) { trails[n] = trail_from(wave[n].point, own); });
      for (std::size_t n = 0; n < wave.size(); ++n) {
        if (!is_promising(wave[n])) continue;
        record(trails[n]);
        --count;
      }
    }
  }

  /// Returns the best points of each scan. All begin with the same hints, so their order does not matter.
  std::vector<Candidate> best_of(const std::vector<Scan>& scans) {
    std::vector<std::vector<Candidate>> of_scans(scans.size());
    std::vector<TuningHints> hints(scans.size(), hints_);
    side_by_side(scans.size(),
                 [&](std::size_t n, EvidenceObjective& own) { of_scans[n] = tuner(own, hints[n]).best_of(scans[n]); });
    std::vector<Candidate> found;
    for (std::size_t n = 0; n < scans.size(); ++n) {
      for (Candidate& peak : of_scans[n]) found.push_back(std::move(peak));
      hints_.scales_exactly = hints_.scales_exactly || hints[n].scales_exactly;
    }
    return found;
  }

  Tuner tuner(EvidenceObjective& objective, TuningHints& hints) const {
    return {objective, *problem_->data, box_, hints};
  }

  /// Runs the jobs, each with an objective that no other is using.
  void side_by_side(std::size_t jobs, FunctionRef<void(std::size_t, EvidenceObjective&)> job) {
    std::atomic<std::size_t> next{0};
    const auto work = [&](Index member, Scratch&) {
      for (std::size_t n = next++; n < jobs; n = next++) {
        EvidenceObjective& own = member == 0 ? objective_ : others_[to_size(member - 1)];
        own.use(problem_);
        job(n, own);
      }
    };
    const Index members = std::min<Index>(abreast_, static_cast<Index>(jobs));
    if (members <= 1) return work(0, workers_.scratch());
    workers_.run(members, HUGE_VAL, work);
  }

  /// How many scans or climbs run at once. Between these sizes they repay a thread, and one factorisation cannot use
  /// several well. Under Gaussian noise a dense solver's evidence does not depend on the points before, as it must not.
  static int abreast_on(const Problem& problem) {
    const Index rows = problem.data->y.rows();
    const bool suits = problem.spec.solver->is_dense() && problem.spec.head.likelihood->traits().has_gaussian_noise() &&
                       problem.spec.correlated() == nullptr && rows >= 24 && rows <= 320;
    return suits ? std::min({threads(), usable_cores(), 8}) : 1;
  }

  std::shared_ptr<const Problem> problem_;
  const SearchSpace& space_;
  Index steps_;
  int abreast_{abreast_on(*problem_)};
  EvidenceObjective objective_;
  std::vector<EvidenceObjective> others_ = std::vector<EvidenceObjective>(to_size(abreast_ - 1));
  /// A climb needs a smooth evidence, so with an approximate solver it has an objective of its own.
  EvidenceObjective held_objective_;
  Workers workers_;
  SearchBox box_{space_};
  TuningHints hints_;
  std::vector<Candidate> peaks_;
  bool cycles_{true};
};

}  // namespace gpstack::detail
