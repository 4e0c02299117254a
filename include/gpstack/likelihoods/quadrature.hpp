// Trapezoid rules for expectations. On a smooth integrand that dies away, their error falls exponentially.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <concepts>
#include <limits>

#include "gpstack/core/autodiff.hpp"

namespace gpstack::detail {

inline constexpr double unbounded = std::numeric_limits<double>::infinity();
/// A node this far below the largest, on a log scale, is dropped.
inline constexpr double negligible_log = 23;

struct Node {
  double z{};
  double weight{};
};

/// log Σ exp(term), one term at a time, with the means of a few values under the weights exp(term).
template <std::size_t Count = 0>
class LogSum {
 public:
  void add(double term, const std::array<double, Count>& values = {}) {
    if (term == -unbounded) return;
    if (term > top_) {
      const double shrink = std::exp(top_ - term);
      total_ *= shrink;
      for (double& sum : sums_) sum *= shrink;
      top_ = term;
    }
    const double weight = term == top_ ? 1 : std::exp(term - top_);
    total_ += weight;
    for (std::size_t i = 0; i != Count; ++i) sums_[i] += weight * values[i];
  }
  double value() const { return top_ + std::log(total_); }
  double mean(std::size_t i) const { return sums_[i] / total_; }
  bool outweighs(double term) const { return !(term > top_ - negligible_log); }

 private:
  double top_{-unbounded};
  double total_{};
  std::array<double, Count> sums_{};
};

/// For z ~ N(0, 1), in steps of 0.7. Its first three moments are exact.
inline const std::array<Node, 19>& normal_rule() {
  static const std::array<Node, 19> rule = [] {
    std::array<Node, 19> nodes{};
    double total = 0;
    double squares = 0;
    double steps = -9;
    for (Node& node : nodes) {
      node.z = 0.7 * steps++;
      node.weight = std::exp(-0.5 * node.z * node.z);
      total += node.weight;
      squares += node.weight * node.z * node.z;
    }
    for (Node& node : nodes) node = {node.z * std::sqrt(total / squares), node.weight / total};
    return nodes;
  }();
  return rule;
}

/// Calls visit(x, weight) for x ~ N(mean, deviation²), to integrate a function that bends within `width` of x = 0 (its
/// singularities are at ±i width). Under a wide marginal the nodes are x = deviation · asinh(grade · sinh u) for even
/// steps of u, which closes in on the bend geometrically.
template <std::invocable<double, double> Visit>
void for_graded_nodes(double mean, double deviation, double width, const Visit& visit) {
  constexpr double reach = 6.3;
  constexpr double step = 0.5;
  const double ratio = std::max(width / deviation, 1e-12);
  const double centre = mean / deviation;
  if (!(ratio < 2.5 && std::abs(centre) < reach + 1)) {
    for (const Node& node : normal_rule()) visit(mean + deviation * node.z, node.weight);
    return;
  }
  // Below sin(ratio), the grade keeps the singularities π / 2 from the real line of u. At 1 the steps are even.
  const double grade = ratio > 1.6 ? 1 : 0.6 * std::min(ratio, 1.0);
  const double growth = std::exp(step);
  const double first = std::floor(std::asinh(std::sinh(centre - reach) / grade) / step);
  for (double e = std::exp(first * step), t = -unbounded; t < centre + reach; e *= growth) {
    const double sine = 0.5 * grade * (e - 1 / e);
    const double root = std::sqrt(1 + sine * sine);
    t = std::copysign(std::log(std::abs(sine) + root), sine);
    const double density = std::exp(-0.5 * (t - centre) * (t - centre) - log_root_two_pi);
    visit(deviation * t, step * density * 0.5 * grade * (e + 1 / e) / root);
  }
}

/// log Γ(a) less Stirling's (a − ½) log a − a + log √(2π), free of the cancellation between them.
template <Differentiable S>
S stirling_error(const S& a) {
  using std::log;
  if (a < 12) return log_gamma(a) - (a - 0.5) * log(a) + a - log_root_two_pi;
  const S u = 1 / (a * a);
  return (1. / 12 - u * (1. / 360 - u * (1. / 1260 - u / 1680))) / a;
}

/// Nodes u = j · step for u = log λ, where λ has a gamma distribution with mean 1. Its density is proportional to
/// exp(−shape (eᵘ − 1 − u)).
struct LogGammaRule {
  double shape{};
  double step{};

  /// Both ends follow from bounds on eᵘ − 1 − u.
  Index first() const { return -steps_to(std::min(depth() + std::min(std::sqrt(2 * depth()), 1.0), 600.0)); }
  Index last() const { return steps_to(std::log1p(depth() + std::sqrt(2 * depth()))); }
  Index size() const { return last() - first() + 1; }

  /// Calls visit(u, weight). The weights are not normalised.
  template <std::invocable<double, double> Visit>
  void for_nodes(const Visit& visit) const {
    for (Index j = first(), end = last(); j <= end; ++j) {
      const double u = static_cast<double>(j) * step;
      visit(u, std::exp(-shape * (std::expm1(u) - u)));
    }
  }

 private:
  double depth() const { return negligible_log / shape; }
  Index steps_to(double distance) const { return static_cast<Index>(distance / step); }
};

}  // namespace gpstack::detail
