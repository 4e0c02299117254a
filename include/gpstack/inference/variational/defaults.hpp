// Every choice that a deep fit makes when the user does not. They depend on the data's size and nothing else.
#pragma once

#include <algorithm>
#include <cmath>

#include "gpstack/core/types.hpp"

namespace gpstack::detail::defaults {

inline Index hidden_width(Index inputs) { return std::min<Index>(inputs, 30); }
inline constexpr Index inducing = 100;
/// The starting lengthscale, in spreads of a column. Distances grow with the root of the number of columns.
inline double lengthscale(Index columns) { return 0.7 * std::sqrt(static_cast<double>(columns)); }
/// A hidden layer's q starts with R = hidden_root · I, so it is nearly certain.
inline constexpr double hidden_root = 1e-3;
/// The starting noise, as a share of the targets' variance.
inline constexpr double noise_share = 0.05;

inline constexpr Index batch = 256;
inline Index most_steps(Index rows) {
  return static_cast<Index>(std::clamp(80 * std::sqrt(static_cast<double>(rows)), 4500.0, 16000.0));
}
/// A long schedule gets as far with smaller steps, and ends with less noise.
inline double rate(Index steps) { return 0.02 / std::sqrt(std::clamp(static_cast<double>(steps) / 4500, 1.0, 4.0)); }
inline constexpr double natural_rate = 0.1;
/// The change in the objective between windows of steps, in nats, below which it has levelled off. It is about half the
/// standard error of a sum over the rows.
inline double least_gain(Index rows) { return 0.5 * std::sqrt(static_cast<double>(rows)); }
inline constexpr Index validation_interval = 250;

/// Paths through the hidden layers in a prediction.
inline constexpr Index draws = 128;

}  // namespace gpstack::detail::defaults
