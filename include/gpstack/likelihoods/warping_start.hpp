// Where a warp starts: its frame, and the shape that makes the targets look most Gaussian.
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "gpstack/likelihoods/warping.hpp"

namespace gpstack::detail {

/// How far the warp's domain reaches past a bound, given the targets' distances from it in order. If some are on the
/// bound, it is half of a small typical distance, which puts them just below the rest and not at minus infinity.
inline double margin_beyond(const std::vector<double>& distances, double spread) {
  const auto inside = std::upper_bound(distances.begin(), distances.end(), 0.0);
  const bool touched = inside != distances.begin();
  if (inside == distances.end()) return spread * (touched ? 0.5 : 1e-6);
  return touched ? 0.5 * inside[(distances.end() - inside) / 10] : 1e-3 * *inside;
}

/// The anchors are the targets' 16% and 84% quantiles, where those differ.
inline WarpFrame frame_for(const std::vector<double>& sorted, double lower, double upper, double centre,
                           double spread) {
  std::vector<double> from_lower(sorted.size());
  std::vector<double> from_upper(sorted.size());
  std::size_t most_tied = 0;
  for (std::size_t i = 0, first_equal = 0; i < sorted.size(); ++i) {
    from_lower[i] = sorted[i] - lower;
    from_upper[sorted.size() - 1 - i] = upper - sorted[i];
    if (sorted[i] != sorted[first_equal]) first_equal = i;
    most_tied = std::max(most_tied, i - first_equal);
  }
  WarpFrame frame{lower, upper};
  // A margin must survive the rounding of its bound.
  if (std::isfinite(lower)) frame.lower -= std::max(margin_beyond(from_lower, spread), 1e-14 * std::abs(lower));
  if (std::isfinite(upper)) frame.upper += std::max(margin_beyond(from_upper, spread), 1e-14 * std::abs(upper));
  const std::size_t outer = sorted.size() * 16 / 100;
  if (!sorted.empty() && sorted[outer] < sorted[sorted.size() - 1 - outer]) {
    frame.low_anchor = sorted[outer];
    frame.high_anchor = sorted[sorted.size() - 1 - outer];
  } else {
    centre = std::clamp(centre, lower, upper);
    frame.low_anchor = std::max(centre - spread, (centre + frame.lower) / 2);
    frame.high_anchor = std::min(centre + spread, (centre + frame.upper) / 2);
  }
  const double tied_share = static_cast<double>(most_tied) / static_cast<double>(sorted.size() + 1);
  frame.least_width = std::min(1.0, 4 * tied_share) * (frame.high_anchor - frame.low_anchor) / 2;
  return frame;
}

/// Learned values belong to their frame, so as much of it is kept as still holds. An end moves if its bound has, or if
/// a target has come to lie on a bound that was given no margin for that.
inline WarpFrame carried_over(WarpFrame old, const WarpFrame& fresh, double lower, double upper,
                              const std::vector<double>& sorted) {
  const auto holds = [](double margin, double wanted, double bound, bool touched) {
    return std::isinf(bound) ? std::isnan(margin) : std::isfinite(margin) && margin > (touched ? 0.1 * wanted : 0);
  };
  if (!holds(lower - old.lower, lower - fresh.lower, lower, !sorted.empty() && sorted.front() == lower))
    old.lower = fresh.lower;
  if (!holds(old.upper - upper, fresh.upper - upper, upper, !sorted.empty() && sorted.back() == upper))
    old.upper = fresh.upper;
  const bool sound = old.lower < old.low_anchor && old.low_anchor < old.high_anchor && old.high_anchor < old.upper;
  return sound && old.least_width >= 0 ? old : fresh;
}

struct WarpShape {
  double softness{};
  double centre{};
  double width{};
};

/// Maximises Σ log w′(y) − (n / 2) log Var w(y) on a grid, from up to about 256 of the targets. That ignores the
/// inputs, so it keeps a nearly straight warp unless another gains clearly.
inline WarpShape most_gaussian_shape(const std::vector<double>& sorted, const WarpFrame& frame) {
  const double middle = (frame.low_anchor + frame.high_anchor) / 2;
  const double unit = (frame.high_anchor - frame.low_anchor) / 2;
  WarpShape best{0.3 * unit, middle, 5 * unit};
  if (sorted.size() < 5) return best;
  const auto score = [&](const WarpShape& shape) {
    const Warping<double> warping(frame, shape.softness, shape.centre, shape.width);
    const std::size_t stride = sorted.size() / 256 + 1;
    double count = 0;
    double sum = 0;
    double squares = 0;
    double slopes = 0;
    for (std::size_t i = stride / 2; i < sorted.size(); i += stride) {
      const auto [z, log_slope] = warping(sorted[i]);
      ++count;
      sum += z - middle;
      squares += (z - middle) * (z - middle);
      slopes += log_slope;
    }
    return slopes - 0.5 * count * std::log(squares - sum * sum / count);
  };
  double to_beat = score(best) + 3;
  const auto consider = [&](const WarpShape& shape, double cost) {
    const double value = score(shape) - cost;
    if (!(value > to_beat)) return;
    best = shape;
    to_beat = value;
  };
  for (const double softness : {0.3, 3.0, 100.0}) {
    consider({softness * unit, middle, 10 * unit}, 0);
    for (const double centre : {middle, sorted.front(), sorted.back()}) {
      for (const double width : {1.0, 0.3, 0.1, 0.02}) consider({softness * unit, centre, width * unit}, 3);
    }
  }
  return best;
}

}  // namespace gpstack::detail
