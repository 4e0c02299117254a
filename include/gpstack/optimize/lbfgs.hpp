// L-BFGS within a box, one step at a time. Its whole state is a value, so a stopped search can go on.
#pragma once

#include <array>
#include <cmath>
#include <cstdint>
#include <utility>
#include <vector>

#include "gpstack/core/function_ref.hpp"
#include "gpstack/core/types.hpp"

namespace gpstack::detail {

/// Maximises a function within a box. Tolerances are absolute, since a log probability only shifts when the units of
/// the data change, and its size says nothing of its accuracy.
class Lbfgs {
 public:
  /// Returns the value at a point, and sets the gradient. Where either is not finite, the line search steps back.
  using Function = FunctionRef<double(const Vector& point, Vector& gradient)>;
  /// `stalled` means that no step gains, even along the gradient, and `failed` that the start itself is not finite.
  enum class Status : std::uint8_t { moving, converged, stalled, failed };

  Lbfgs(Function function, Vector start, Vector lower, Vector upper)
      : lower_(std::move(lower)), upper_(std::move(upper)), here_{std::move(start)} {
    switch_to(function);
  }

  /// Goes on from the same point with another function, whose curvature is taken to be much the same.
  void switch_to(Function function) {
    // Where this function was flat the next may slope, and one such direction would take over every step. So each
    // gets a curvature of 1 more.
    for (Secant& s : history_) s.change = along(s.change, s.move, 1);
    here_ = evaluate(function, here_.point);
    status_ = !here_.finite() ? Status::failed : (is_flat() ? Status::converged : Status::moving);
    small_gains_ = 0;
    stuck_ = false;
  }

  /// Gives the length over which each coordinate is expected to matter. The estimate of the curvature starts from them.
  void set_strides(Vector strides) { strides_ = std::move(strides); }

  const Vector& point() const { return here_.point; }
  double value() const { return here_.value; }
  Status status() const { return status_; }

  /// Takes one line search. If that gains nothing it drops the history and tries the gradient, and if that fails too,
  /// later calls do nothing.
  void step(Function function) {
    if (stuck_ || status_ == Status::failed) return;
    const double before = here_.value;
    bool moved = search(function);
    if (!moved && !history_.empty()) {
      history_.clear();
      moved = search(function);
    }
    stuck_ = !moved;
    small_gains_ = here_.value - before < gain_tolerance ? small_gains_ + 1 : 0;
    if (is_flat() || (moved && small_gains_ >= patience)) {
      status_ = Status::converged;
    } else if (moved || status_ != Status::converged) {
      status_ = moved ? Status::moving : Status::stalled;
    }
  }

 private:
  static constexpr double gradient_tolerance = 1e-5;
  static constexpr double gain_tolerance = 1e-5;
  static constexpr int patience = 3;
  static constexpr std::size_t memory = 30;
  /// No coordinate moves further in a step: a leap lands on a plateau, where the gradient says nothing.
  static constexpr double longest_move = 2;

  struct Trial {
    Vector point{};
    double value{};
    Vector gradient{};
    bool finite() const { return std::isfinite(value) && view(gradient).all_finite(); }
  };
  struct Secant {
    Vector move{};
    /// The fall in the gradient.
    Vector change{};
  };

  static Trial evaluate(Function function, Vector point) {
    Trial trial{std::move(point)};
    trial.value = function(trial.point, trial.gradient);
    return trial;
  }

  /// Zeroes the components of a direction that push against a bound which the point is on.
  Vector inward(Vector direction) const {
    for (Index i = 0; i < direction.size(); ++i) {
      if (direction(i) < 0 ? here_.point(i) <= lower_(i) : here_.point(i) >= upper_(i)) direction(i) = 0;
    }
    return direction;
  }
  bool is_flat() const { return largest_entry(inward(here_.gradient)) < gradient_tolerance; }

  /// The two-loop recursion, over the coordinates that are free to move.
  Vector direction() const {
    Vector d = inward(here_.gradient);
    Vector free(d.size());
    for (Index i = 0; i < d.size(); ++i) free(i) = d(i) == here_.gradient(i) ? 1 : 0;
    const auto add = [&](const Vector& v, double weight) {
      for (Index i = 0; i < d.size(); ++i) d(i) += weight * free(i) * v(i);
    };
    struct Used {
      const Secant* secant;
      double curvature;
      double weight;
    };
    std::array<Used, memory> used{};
    std::size_t count = 0;
    for (auto secant = history_.rbegin(); secant != history_.rend(); ++secant) {
      const double curvature = curvature_of(*secant, free);
      if (!(curvature > 0)) continue;
      used[count] = {&*secant, curvature, dot(secant->move, d) / curvature};
      add(secant->change, -used[count++].weight);
    }
    d = stretched(std::move(d));
    if (count == 0) return stretched(d / std::max(1.0, length_of(d)));
    Vector change = stretched(used[0].secant->change);
    for (Index i = 0; i < d.size(); ++i) change(i) *= free(i);
    d = stretched(d * (used[0].curvature / dot(change, change)));
    while (count > 0) {
      const Used& pair = used[--count];
      add(pair.secant->move, pair.weight - dot(pair.secant->change, d) / pair.curvature);
    }
    return inward(std::move(d));
  }
  Vector stretched(Vector v) const {
    for (Index i = 0; i < strides_.size(); ++i) v(i) *= strides_(i);
    return v;
  }
  /// Returns sᵀy over the free coordinates, or 0 unless it is clearly positive, since such a pair would make the
  /// inverse Hessian's estimate indefinite.
  static double curvature_of(const Secant& s, const Vector& free) {
    double curvature = 0;
    double move = 0;
    double change = 0;
    for (Index i = 0; i < free.size(); ++i) {
      curvature += free(i) * s.move(i) * s.change(i);
      move += free(i) * s.move(i) * s.move(i);
      change += free(i) * s.change(i) * s.change(i);
    }
    return curvature > 1e-10 * std::sqrt(move) * std::sqrt(change) ? curvature : 0;
  }
  static double length_of(const Vector& v) { return std::sqrt(dot(v, v)); }
  static Vector along(Vector from, const Vector& direction, double length) {
    for (Index i = 0; i < from.size(); ++i) from(i) += length * direction(i);
    return from;
  }
  Vector inside(Vector point) const {
    for (Index i = 0; i < point.size(); ++i) point(i) = std::min(std::max(point(i), lower_(i)), upper_(i));
    return point;
  }

  /// Shortens the step until it gains enough, or lengthens it while the slope stays steep (the Wolfe conditions).
  bool search(Function function) {
    const Vector d = direction();
    const double slope = dot(here_.gradient, d);
    if (!(slope > 0)) return false;
    const double longest = longest_move / largest_entry(d);
    double length = std::min(1.0, longest);
    Trial best = here_;
    bool shortened = false;
    for (int attempt = 0; attempt < 12 && length * slope > 1e-13; ++attempt) {
      Trial trial = evaluate(function, inside(along(here_.point, d, length)));
      const Vector move = trial.point - here_.point;
      const double promised = dot(here_.gradient, move);
      if (trial.finite() && trial.value > best.value && trial.value - here_.value >= 1e-4 * promised) {
        best = std::move(trial);
        if (shortened || length >= longest || dot(best.gradient, move) < 0.9 * promised) break;
        length = std::min(4 * length, longest);
      } else if (best.value > here_.value) {
        break;
      } else {  // towards the top of the parabola through what is known
        const double top = 0.5 * promised / (promised - (trial.value - here_.value));
        length *= std::isfinite(top) ? std::clamp(top, 0.1, 0.5) : 0.1;
        shortened = true;
      }
    }
    if (!(best.value > here_.value)) return false;
    history_.push_back({best.point - here_.point, here_.gradient - best.gradient});
    if (history_.size() > memory) history_.erase(history_.begin());
    here_ = std::move(best);
    return true;
  }

  Vector lower_;
  Vector upper_;
  /// Empty stands for ones.
  Vector strides_;
  Trial here_;
  std::vector<Secant> history_;
  Status status_{};
  int small_gains_{};
  bool stuck_{};
};

}  // namespace gpstack::detail
