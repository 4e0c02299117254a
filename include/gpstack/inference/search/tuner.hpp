// Judges lengthscales and cycles by value alone, each with the noise and the overall variance that suit it.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <utility>
#include <vector>

#include "gpstack/core/order.hpp"
#include "gpstack/inference/regression/objective.hpp"
#include "gpstack/inference/search/proposals.hpp"

namespace gpstack::detail {

/// Where a climb began, and the point and value that it reached. The two points are the same until it is climbed.
struct Candidate {
  Vector start{};
  Vector point{};
  double value{-std::numeric_limits<double>::infinity()};
};

inline void sort_best_first(std::vector<Candidate>& peaks) {
  sort_stably(peaks, [](const Candidate& a, const Candidate& b) { return a.value > b.value; });
}

/// The points that a search may try.
struct SearchBox {
  const SearchSpace& space;
  Vector usual{};
  Vector lower{};
  Vector upper{};

  /// Clamps the point to the bounds, and puts back the values that the user gave.
  Vector allowed(Vector point) const {
    for (const Index i : space.given) point(i) = usual(i);
    for (Index i = 0; i < point.size(); ++i) point(i) = std::clamp(point(i), lower(i), upper(i));
    return point;
  }
};

/// What earlier points have shown, which spares later ones some evaluations.
struct TuningHints {
  /// Successive points are alike, so the walk over the ratios of noise begins where the last one ended.
  Index noise_rung{1};
  /// Whether the formula for the best overall variance has been seen to hold.
  bool scales_exactly{};
};

struct Tuner {
  EvidenceObjective& objective;
  const Data& data;
  const SearchBox& box;
  TuningHints& hints;

  /// Returns the point with the best of a few ratios of noise to signal, each `rescaled`. A smaller ratio must gain
  /// 0.05 nats for each target value, since a climb cannot come back from a noise so small that it no longer matters.
  Candidate tuned(const Vector& point) const {
    if (!box.space.has_noise()) return rescaled(point);
    constexpr std::array ratios{0.3, 0.02, 1e-3, 3e-5, 1e-7};
    const double price = 0.05 * static_cast<double>(data.y.size());
    Candidate best = rescaled(with_noise(point, ratios[to_size(hints.noise_rung)]));
    for (const Index direction : {1, -1}) {
      const Index from = hints.noise_rung;
      while (hints.noise_rung + direction >= 0 && hints.noise_rung + direction < std::ssize(ratios)) {
        Candidate next = rescaled(with_noise(point, ratios[to_size(hints.noise_rung + direction)]));
        if (!(next.value > best.value + price * static_cast<double>(direction))) break;
        best = std::move(next);
        hints.noise_rung += direction;
      }
      if (hints.noise_rung != from) break;
    }
    return best;
  }

  /// Returns the point with its best overall variance. Scaling all variances and the noise by c changes the evidence by
  /// q (1 − 1/c) / 2 − (n/2) log c, where q = rᵀ C⁻¹ r over n target values. So the best c is q / n. Priors or fixed
  /// variances break the formula, so it spares a second factorisation only once it has been seen to hold.
  Candidate rescaled(const Vector& from) const {
    const Vector point = box.allowed(from);
    Candidate plain{point, point, objective.evaluate(point)};
    const auto count =
        static_cast<double>((data.rows() + data.slope_count()) * objective.solution().observations.modelled);
    const double ratio = objective.solution().quadratic_form / count;
    if (!std::isfinite(plain.value) || !(ratio > 0) || box.space.variances.empty()) return plain;
    Vector moved = point;
    for (const Index i : box.space.variances) moved(i) += std::log(ratio);
    if (box.space.noise) moved(*box.space.noise) += std::log(ratio);
    for (const Index i : box.space.slope_noises) moved(i) += std::log(ratio);
    const double expected = plain.value + count * (ratio - 1 - std::log(ratio)) / 2;
    const Vector within = box.allowed(moved);
    if (hints.scales_exactly && within == moved) return {moved, moved, expected};
    const double value = objective.evaluate(within);
    hints.scales_exactly = hints.scales_exactly || (expected > plain.value + 1 && std::abs(value - expected) < 0.01);
    return value > plain.value ? Candidate{within, within, value} : plain;
  }

  /// Returns the local maxima along a ladder, or the best two points of any other scan.
  std::vector<Candidate> best_of(const Scan& scan) const {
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

 private:
  /// The noise at this ratio to the sum of the variances.
  Vector with_noise(Vector point, double ratio) const {
    double signal = box.space.variances.empty() ? 1 : 0;
    for (const Index i : box.space.variances) signal += std::exp(point(i));
    if (box.space.noise) point(*box.space.noise) = std::log(ratio * signal);
    for (const Index i : box.space.slope_noises) point(i) = std::log(ratio * signal);
    return point;
  }
};

}  // namespace gpstack::detail
