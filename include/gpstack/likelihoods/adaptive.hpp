// Adaptive integration against a standard normal, for integrands of which nothing is known.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <optional>
#include <span>

#include "gpstack/core/function_ref.hpp"
#include "gpstack/core/scratch.hpp"
#include "gpstack/likelihoods/quadrature.hpp"

namespace gpstack::detail {

using Curve = FunctionRef<double(double)>;

/// The Clenshaw-Curtis rule on [0, 1]. It has nodes at both ends, so a step or a peak there is never missed.
template <std::size_t Intervals>
const std::array<Node, Intervals + 1>& clenshaw_curtis() {
  static const auto rule = [] {
    constexpr auto n = static_cast<double>(Intervals);
    std::array<Node, Intervals + 1> nodes{};
    for (std::size_t i = 0; i <= Intervals; ++i) {
      const double angle = std::numbers::pi * static_cast<double>(i) / n;
      double sum = 1;
      for (std::size_t j = 2; j <= Intervals; j += 2) {
        const auto k = static_cast<double>(j);
        sum -= (j == Intervals ? 1 : 2) * std::cos(k * angle) / (k * k - 1);
      }
      nodes[i] = {0.5 - 0.5 * std::cos(angle), (i % Intervals == 0 ? 0.5 : 1) * sum / n};
    }
    return nodes;
  }();
  return rule;
}

/// ∫ g for g ≥ 0, from the first break to the last. It halves the worst panel until the 9-point and 17-point rules
/// agree. Its panels live in the caller's frame.
class AdaptiveRule {
 public:
  AdaptiveRule(Curve g, std::span<const double> breaks, Scratch& scratch) {
    constexpr Index most_panels = 160;
    constexpr double tolerance = 1e-7;
    const std::span<Panel> room = scratch.array<Panel>(most_panels);
    std::size_t count = 0;
    for (; count + 1 < breaks.size(); ++count) room[count] = measure(g, breaks[count], breaks[count + 1]);
    while (true) {
      panels_ = room.first(count);
      double error = 0;
      total_ = 0;
      for (const Panel& panel : panels_) {
        total_ += panel.value;
        error += panel.error;
      }
      if (!(error > tolerance * total_) || count == room.size()) return;
      Panel& worst = *std::ranges::max_element(panels_, {}, &Panel::error);
      const double middle = 0.5 * (worst.from + worst.to);
      room[count++] = measure(g, middle, worst.to);
      worst = measure(g, worst.from, middle);
    }
  }

  double total() const { return total_; }

  /// Calls visit(z, weight), to integrate another function on the same nodes.
  template <std::invocable<double, double> Visit>
  void for_nodes(const Visit& visit) const {
    for (const Panel& panel : panels_) {
      const double width = panel.to - panel.from;
      for (const Node& node : clenshaw_curtis<16>()) visit(panel.from + width * node.z, width * node.weight);
    }
  }

 private:
  struct Panel {
    double from{};
    double to{};
    double value{};
    double error{};
  };

  static Panel measure(Curve g, double from, double to) {
    const auto& fine = clenshaw_curtis<16>();
    const auto& coarse = clenshaw_curtis<8>();
    double value = 0;
    double rough = 0;
    for (std::size_t i = 0; i < fine.size(); ++i) {
      const double height = (to - from) * g(from + (to - from) * fine[i].z);
      value += fine[i].weight * height;
      if (i % 2 == 0) rough += coarse[i / 2].weight * height;
    }
    return {from, to, value, std::abs(value - rough)};
  }

  std::span<Panel> panels_;
  double total_{};
};

struct Peak {
  double z{};
  double height{};
};

/// A local maximum of a log density, to within 0.01 in height: doubling steps uphill, then golden sections.
inline Peak climb(Curve h, double start) {
  const auto at = [&](double z) {
    const double height = h(z);
    return Peak{z, std::isnan(height) ? -unbounded : height};
  };
  Peak behind = at(start - 1);
  Peak best = at(start);
  Peak ahead = at(start + 1);
  if (behind.height > ahead.height) std::swap(behind, ahead);
  for (int i = 0; i < 100 && ahead.height > best.height; ++i) {
    behind = best;
    best = ahead;
    ahead = at(best.z + 2 * (best.z - behind.z));
  }
  for (int i = 0; i < 100 && best.height - std::min(behind.height, ahead.height) > 0.01; ++i) {
    if (std::abs(behind.z - best.z) > std::abs(ahead.z - best.z)) std::swap(behind, ahead);
    const Peak trial = at(best.z + 0.382 * (ahead.z - best.z));
    if (trial.height > best.height) {
      behind = best;
      best = trial;
    } else {
      ahead = trial;
    }
  }
  return best;
}

/// A shortcut for `log_expectation` where l is gentle: two interleaved rules of even steps agree, both ends are
/// negligible, and no spike at the hint has slipped between the nodes.
inline std::optional<double> log_expectation_if_gentle(Curve l, double hint,
                                                       const FunctionRef<void(double, double)>* visit) {
  constexpr double step = 0.35;
  std::array<double, 45> heights{};
  const auto z_of = [](std::size_t i) { return step * (static_cast<double>(i) - 22); };
  for (std::size_t i = 0; i < heights.size(); ++i) heights[i] = l(z_of(i)) - 0.5 * z_of(i) * z_of(i);
  const double top = *std::ranges::max_element(heights);
  const double at_hint = l(hint) - 0.5 * hint * hint;
  if (std::abs(hint) < z_of(43)) {
    const auto i = static_cast<std::size_t>(hint / step + 22);
    if (at_hint > std::max(heights[i], heights[i + 1]) + 0.1) return std::nullopt;
  } else if (at_hint > top - negligible_log) {
    return std::nullopt;
  }
  std::array<double, 2> sums{};
  for (std::size_t i = 0; i < heights.size(); ++i) sums[i % 2] += heights[i] = std::exp(heights[i] - top);
  if (!(std::abs(sums[0] - sums[1]) + heights.front() + heights.back() < 1e-8 * sums[0])) return std::nullopt;
  for (std::size_t i = 0; i < heights.size() && visit != nullptr; i += 2) {
    if (heights[i] > 1e-16) (*visit)(z_of(i), heights[i] / sums[0]);
  }
  return top + std::log(step * (sums[0] + sums[1])) - log_root_two_pi;
}

/// log E exp(l(z)) for z ~ N(0, 1). The integrand may peak near the marginal, near the top of l (which `hint` may be
/// close to), or at both. Unless it is empty, `visit` gets each node that counts and its share of the integral.
inline double log_expectation(Curve l, double hint, const FunctionRef<void(double, double)>* visit, Scratch& scratch) {
  if (const std::optional<double> quick = log_expectation_if_gentle(l, hint, visit)) return *quick;
  const Scratch::Frame frame(scratch);
  const auto h = [&](double z) { return l(z) - 0.5 * z * z; };
  const double top_of_l = climb(l, std::isfinite(hint) && l(hint) > l(0) ? hint : 0).z;
  std::array peaks{climb(h, 0), climb(h, top_of_l)};
  if (peaks[0].height < peaks[1].height) std::swap(peaks[0], peaks[1]);
  const double top = peaks[0].height;
  if (!std::isfinite(top)) return top;
  if (peaks[1].height < top - 3 * negligible_log) peaks[1] = peaks[0];
  const double left = std::min(peaks[0].z, peaks[1].z);
  const double right = std::max(peaks[0].z, peaks[1].z);
  const std::array breaks{left - 9, left - 3, left, right, right + 3, right + 9};
  const auto g = [&](double z) { return std::exp(h(z) - top); };
  const AdaptiveRule rule(g, breaks, scratch);
  if (visit != nullptr) {
    rule.for_nodes([&](double z, double weight) {
      const double share = weight * g(z) / rule.total();
      if (share > 1e-16) (*visit)(z, share);
    });
  }
  return top + std::log(rule.total()) - log_root_two_pi;
}

}  // namespace gpstack::detail
