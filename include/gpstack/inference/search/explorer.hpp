// The peaks (local maxima) of the evidence on one set of rows. Many points are scanned by value alone, and
// short runs of L-BFGS, called climbs, start from the best few.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <memory>
#include <utility>
#include <vector>

#include "gpstack/inference/regression/objective.hpp"
#include "gpstack/inference/search/proposals.hpp"
#include "gpstack/inference/search/stand_ins.hpp"
#include "gpstack/optimize/lbfgs.hpp"

namespace gpstack::detail {

/// Where a climb began, and the point and value that it reached. The two points are the same until it is climbed.
struct Candidate {
  Vector start{};
  Vector point{};
  double value{-std::numeric_limits<double>::infinity()};
};

inline void sort_best_first(std::vector<Candidate>& peaks) {
  std::stable_sort(peaks.begin(), peaks.end(),
                   [](const Candidate& a, const Candidate& b) { return a.value > b.value; });
}

class Explorer {
 public:
  /// The problem holds the usual start. No climb takes more than `steps`.
  Explorer(std::shared_ptr<const Problem> problem, const SearchSpace& space, Index steps)
      : problem_(std::move(problem)), space_(space), steps_(steps) {
    objective_.use(problem_);
    usual_ = objective_.coordinates().get();
    lower_ = objective_.coordinates().lower();
    upper_ = objective_.coordinates().upper();
    for (const Index i : space.variances) upper_(i) = std::min(upper_(i), std::max(space.largest_variance, usual_(i)));
    // On a grid, a resonance of under two steps is an alias of a slower one, and wrong between the rows.
    for (const Component& component : space.components) {
      for (const Axis& axis : component.lengths) {
        if (!component.resonant || !axis.column) continue;
        const View<const double> times = view(problem_->data->x).col_range(*axis.column, 1);
        const double step = grid_step(sorted_series(times, times));
        if (step > 0)
          lower_(axis.index) =
              std::clamp(objective_.coordinates()[axis.index].of(2 * step), lower_(axis.index), upper_(axis.index));
      }
    }
  }

  const Vector& usual_start() const { return usual_; }
  /// Best first.
  const std::vector<Candidate>& peaks() const { return peaks_; }
  /// Returns the posterior at the point. It takes the solution, so the explorer can evaluate nothing afterwards.
  std::shared_ptr<const RegressionPosterior> model_at(const Vector& point) { return objective_.finish(point); }

  /// Keeps periods and frequencies as they are in `point`, for rows that span too few cycles to judge them.
  void hold_cycles(const Vector& point) {
    for (const Component& component : space_.components) {
      for (const Axis& axis : component.cycles) lower_(axis.index) = upper_(axis.index) = point(axis.index);
    }
    cycles_ = false;
  }

  /// Follows the gradient until it has nearly arrived, has no hope of the lead, or has joined an earlier climb.
  Candidate climb(const Vector& from) {
    const Vector start = allowed(from);
    Candidate peak{start, start};
    if (steps_ == 0) {
      peak.value = objective_.evaluate(start);
    } else {
      EvidenceObjective& objective = problem_->spec.solver->is_exact() ? objective_ : held_objective_;
      objective.use(held_at(problem_, start));
      const auto function = [&](const Vector& point, Vector& slopes) { return objective.evaluate(point, slopes); };
      Lbfgs lbfgs(function, start, lower_, upper_);
      std::vector<double> values{lbfgs.value()};
      while (std::ssize(values) <= steps_ && lbfgs.status() == Lbfgs::Status::moving && is_worth_a_step(values) &&
             !is_known({start, lbfgs.point(), lbfgs.value()}, 0.15)) {
        lbfgs.set_strides(objective.coordinates().strides());
        lbfgs.step(function);
        values.push_back(lbfgs.value());
      }
      if (lbfgs.status() != Lbfgs::Status::failed) peak = {start, lbfgs.point(), lbfgs.value()};
    }
    // Of two climbs to one peak the earlier stands, so that rounding does not choose between their starts.
    const bool tie = !peaks_.empty() && std::abs(peak.value - peaks_.front().value) < level;
    peaks_.insert(peaks_.end(), peak);
    if (!tie) sort_best_first(peaks_);
    return peak;
  }

  /// Scans around the usual start, and then around each better peak that is found. Something must have been climbed.
  void explore(const Data& all_rows, int most_rounds = 3) {
    const Proposals proposals(space_, objective_.coordinates(), problem_->spec.head.input_scales.get(), *problem_->data,
                              all_rows);
    Vector start = usual_;
    for (const Index i : space_.mean) start(i) = peaks_.front().point(i);
    follow(proposals.around_start(start, residuals(), cycles_), 3);
    for (int round = 0; round < most_rounds && steps_ > 0; ++round) {
      const Candidate best = peaks_.front();
      follow(proposals.around_peak(best.point, residuals(), cycles_), 2);
      if (!(peaks_.front().value > best.value + 1)) break;
    }
    for (Candidate& peak : peaks_) {
      if (cycles_)
        peak = {allowed(proposals.without_aliases(peak.start)), proposals.without_aliases(peak.point), peak.value};
    }
  }

  /// Returns the point with the best of a few ratios of noise to signal, each `rescaled`. A smaller ratio must gain
  /// 0.05 nats for each target value, since a climb cannot come back from a noise so small that it no longer matters.
  Candidate tuned(const Vector& point) {
    if (!space_.noise) return rescaled(point);
    constexpr std::array ratios{0.3, 0.02, 1e-3, 3e-5, 1e-7};
    const double price = 0.05 * static_cast<double>(problem_->data->y.size());
    // Successive points are alike, so the walk begins where the last one ended.
    Candidate best = rescaled(with_noise(point, ratios[to_size(noise_rung_)]));
    for (const Index direction : {1, -1}) {
      const Index from = noise_rung_;
      while (noise_rung_ + direction >= 0 && noise_rung_ + direction < std::ssize(ratios)) {
        Candidate next = rescaled(with_noise(point, ratios[to_size(noise_rung_ + direction)]));
        if (!(next.value > best.value + price * static_cast<double>(direction))) break;
        best = std::move(next);
        noise_rung_ += direction;
      }
      if (noise_rung_ != from) break;
    }
    return best;
  }

  /// Returns the point with its best overall variance. Scaling all variances and the noise by c changes the evidence by
  /// q (1 − 1/c) / 2 − (n/2) log c, where q = rᵀ C⁻¹ r over n target values. So the best c is q / n. Priors or fixed
  /// variances break the formula, so it spares a second factorisation only once it has been seen to hold.
  Candidate rescaled(const Vector& from) {
    const Vector point = allowed(from);
    Candidate plain{point, point, objective_.evaluate(point)};
    const auto count = static_cast<double>(problem_->data->rows() * objective_.solution().observations.modelled);
    const double ratio = objective_.solution().quadratic_form / count;
    if (!std::isfinite(plain.value) || !(ratio > 0) || space_.variances.empty()) return plain;
    Vector moved = point;
    for (const Index i : space_.variances) moved(i) += std::log(ratio);
    if (space_.noise) moved(*space_.noise) += std::log(ratio);
    const double expected = plain.value + count * (ratio - 1 - std::log(ratio)) / 2;
    const Vector within = allowed(moved);
    if (scales_exactly_ && within == moved) return {moved, moved, expected};
    const double value = objective_.evaluate(within);
    scales_exactly_ = scales_exactly_ || (expected > plain.value + 1 && std::abs(value - expected) < 0.01);
    return value > plain.value ? Candidate{within, within, value} : plain;
  }

 private:
  /// In nats: values that differ by less are level.
  static constexpr double level = 0.05;

  /// Clamps the point to the bounds, and puts back the values that the user gave.
  Vector allowed(Vector point) const {
    for (const Index i : space_.given) point(i) = usual_(i);
    for (Index i = 0; i < point.size(); ++i) point(i) = std::clamp(point(i), lower_(i), upper_(i));
    return point;
  }

  /// The noise at this ratio to the sum of the variances.
  Vector with_noise(Vector point, double ratio) const {
    double signal = space_.variances.empty() ? 1 : 0;
    for (const Index i : space_.variances) signal += std::exp(point(i));
    if (space_.noise) point(*space_.noise) = std::log(ratio * signal);
    return point;
  }

  /// The weights of the best peak, which are its residuals divided by its noise.
  Vector residuals() {
    Vector weights = Vector::Zero(problem_->data->rows());
    if (std::isfinite(objective_.evaluate(peaks_.front().point, Use::posterior))) {
      view(weights).assign(view(objective_.solution().weights).col_range(0, 1));
    }
    return weights;
  }

  bool is_worth_a_step(const std::vector<double>& values) const {
    if (values.size() < 4) return true;
    const double recent_gain = values.back() - values[values.size() - 4];
    const bool hopeless = !peaks_.empty() && values.back() + 6 * recent_gain < peaks_.front().value;
    return recent_gain > level && !hopeless;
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

  /// Returns the local maxima along a ladder, or the best two points of any other scan.
  std::vector<Candidate> best_of(const Scan& scan) {
    std::vector<Candidate> all;
    all.reserve(scan.points.size());
    for (const Vector& point : scan.points)
      all.push_back(scan.ladder ? tuned(point) : rescaled(with_noise(point, 0.05)));
    std::vector<Candidate> best;
    if (!scan.ladder) {
      sort_best_first(all);
      for (std::size_t n = 0; n < std::min<std::size_t>(all.size(), 2); ++n) best.push_back(tuned(all[n].point));
      return best;
    }
    for (std::size_t n = 0; n < all.size(); ++n) {
      const bool rises = n == 0 || all[n].value > all[n - 1].value;
      if (rises && (n + 1 == all.size() || all[n].value >= all[n + 1].value)) best.push_back(all[n]);
    }
    return best;
  }

  /// Climbs from the `count` best points of the scans that are neither on a known peak, nor more than about a nat for
  /// each target value below the best peak.
  void follow(const std::vector<Scan>& scans, int count) {
    std::vector<Candidate> found;
    for (const Scan& scan : scans) {
      for (Candidate& peak : best_of(scan)) found.push_back(std::move(peak));
    }
    if (scans.empty() && space_.noise) found.push_back(tuned(peaks_.front().start));
    sort_best_first(found);
    const double reach = 10 + static_cast<double>(problem_->data->y.size());
    for (const Candidate& peak : found) {
      if (count == 0 || !(peak.value > peaks_.front().value - reach) || is_known(peak, 0.5)) continue;
      climb(peak.point);
      --count;
    }
  }

  std::shared_ptr<const Problem> problem_;
  const SearchSpace& space_;
  Index steps_;
  EvidenceObjective objective_;
  /// A climb needs a smooth evidence, so with an approximate solver it has an objective of its own.
  EvidenceObjective held_objective_;
  Vector usual_;
  Vector lower_;
  Vector upper_;
  std::vector<Candidate> peaks_;
  Index noise_rung_{1};
  bool scales_exactly_{};
  bool cycles_{true};
};

}  // namespace gpstack::detail
