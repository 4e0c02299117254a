// Every choice that a deep fit makes when the user does not. They depend on the data's size and nothing else.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdlib>

#include "gpstack/core/types.hpp"

namespace gpstack::detail::defaults {

inline double knob(const char* name, double otherwise) {
  const char* value = std::getenv(name);
  return value != nullptr ? std::atof(value) : otherwise;
}

inline Index hidden_width(Index inputs) { return std::min<Index>(inputs, 30); }
inline Index inducing(Index /*rows*/) { return 100; }
/// In spreads of a column. Distances grow with the root of the number of columns.
inline double lengthscale(Index columns) { return knob("K_LEN", 0.7) * std::sqrt(static_cast<double>(columns)); }
inline double hidden_root() { return knob("K_ROOT", 1e-3); }
inline double hidden_variance() { return knob("K_HVAR", 1); }
inline double noise_share() { return knob("K_NOISE", 0.05); }

inline Index batch(Index /*rows*/) { return 256; }
inline const double rate = 0.02;
inline const double natural_rate = 0.1;
inline Index most_steps(Index /*rows*/) { return 6000; }
/// In nats a row, over a window of steps.
inline double least_gain() { return knob("K_GAIN", 0.002); }

/// Paths through the hidden layers in a prediction.
inline constexpr Index draws = 128;

}  // namespace gpstack::detail::defaults
