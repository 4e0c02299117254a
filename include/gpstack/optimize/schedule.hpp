// The step size over a stochastic fit, and the rule that ends it.
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

#include "gpstack/core/types.hpp"

namespace gpstack::detail {

/// The rate is held while that pays, and then falls along a cosine, which averages the noise of the batches away.
struct Schedule {
  /// Steps done.
  Index step{};
  /// The last step, and the step at which the decay begins. A plateau brings both forward, by at most a half.
  Index end{};
  Index decay_from{};
  /// The gain in the objective, from one window of steps to the next, below which it has levelled off; 0 for never.
  double least_gain{};
  bool levelled{};
  /// A factor on the rate. Each step that is undone halves it, and 200 sound steps double it again, up to 1.
  double caution{1};

  double window_sum{};
  double last_window{-std::numeric_limits<double>::infinity()};

  static Schedule of_length(Index steps, double least_gain = 0) {
    return {.end = steps, .decay_from = steps / 3, .least_gain = least_gain};
  }

  bool done() const { return step >= end; }

  /// The share of the full rate for the next step.
  double factor() const {
    constexpr double floor = 0.01;
    if (step < decay_from) return caution;
    const double progress = static_cast<double>(step - decay_from) / static_cast<double>(end - decay_from);
    return caution * (floor + (1 - floor) * 0.5 * (1 + std::cos(std::numbers::pi * progress)));
  }

  /// Counts a step, with the objective that it saw.
  void advance(double objective) {
    const Index window = std::max<Index>(1, decay_from / 6);
    caution = std::min(1.0, caution * std::exp2(1.0 / 200));
    window_sum += objective;
    if (++step % window != 0) return;
    const double mean = window_sum / static_cast<double>(window);
    window_sum = 0;
    // A large fall is no plateau: it is noise, which a longer schedule averages better.
    const bool level = std::abs(mean - last_window) < least_gain;
    last_window = mean;
    if (level && step < decay_from && 2 * step >= decay_from) {
      decay_from = step;
      end = 3 * step;
      levelled = true;
    }
  }
};

}  // namespace gpstack::detail
