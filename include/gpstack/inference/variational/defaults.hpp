// The sizes, starting values and step sizes of a deep fit, where the user has set none. They depend on the size of the
// data and of the model, and never on the clock. docs/deep.md lists those that a user can set.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>

#include "gpstack/core/types.hpp"

namespace gpstack::detail::defaults {

/// From this many rows on, a fit can spare some to calibrate on, and can afford to weigh all alike for the mean.
inline constexpr Index many_rows = 4000;
/// Beyond this many inputs, such as pixels, a GP on the inputs is dear and learns little that the skip cannot. So the
/// first layer is mostly a wide skip, and the layers after it get the inducing points.
inline constexpr Index many_columns = 128;

/// A stack whose depth is chosen is narrow, since depth buys more than width does for the same work.
inline Index hidden_width(Index inputs, bool depth_is_chosen) {
  return inputs > many_columns ? 80 : std::min<Index>(inputs, depth_is_chosen ? 12 : 30);
}
inline Index inducing(Index rows, Index inputs, bool first_of_several) {
  if (rows < many_rows) return 100;
  return inputs <= many_columns ? 128 : (first_of_several ? 8 : 320);
}
/// A skip has no prior, so on few rows a large one would learn them by heart.
inline bool can_learn_skip(Index rows, Index weights) { return rows >= std::min(many_rows, 10 * weights); }

/// The starting lengthscale, in spreads of a column. Distances grow with the root of the number of columns.
inline double lengthscale(Index columns) { return 0.7 * std::sqrt(static_cast<double>(columns)); }
/// The starting variance of a GP that is added to a skip. A larger one would drown the inputs in its own noise.
inline constexpr double hidden_variance = 0.01;
/// A hidden layer's q starts with R = hidden_root · I, so it is nearly certain.
inline constexpr double hidden_root = 1e-3;
/// The starting noise, as a share of the targets' variance.
inline constexpr double noise_share = 0.05;

inline constexpr Index batch = 256;
inline Index most_steps(Index rows) {
  return static_cast<Index>(std::clamp(80 * std::sqrt(static_cast<double>(rows)), 4500.0, 16000.0));
}
/// The steps that a budget of work allows on few rows.
inline Index affordable_steps(Index rows, double operations_per_step) {
  const double thousands = std::max(static_cast<double>(rows) / 1000, 1.0);
  const double steps = 2e10 * thousands * thousands / operations_per_step;
  return static_cast<Index>(std::clamp(steps, 1000.0, static_cast<double>(most_steps(rows))));
}
/// A long schedule gets as far with smaller steps, and ends with less noise. One layer has less far to go.
inline double rate(Index steps, Index rows, bool deep) {
  const double full = deep || rows < many_rows ? 0.02 : 0.01;
  return full / std::sqrt(std::clamp(static_cast<double>(steps) / 4500, 1.0, 4.0));
}
/// The last layer's q must keep up with the hidden layers under it.
inline double natural_rate(bool deep) { return deep ? 0.2 : 0.1; }
/// The steps of a mean field's `q_mean`, in multiples of the rate. The bound favours a small kernel variance, under
/// which the whitened mean must grow large.
inline constexpr double mean_field_stride = 3;
/// The same for a skip. A step of all its weights should move an output no more than that of a single weight would.
inline double skip_stride(Index inputs) {
  return (inputs > many_columns ? 0.3 : 1) / std::sqrt(static_cast<double>(inputs));
}
/// The change in the objective between windows of steps, in nats, below which it has levelled off. It is about half the
/// standard error of a sum over the rows.
inline double least_gain(Index rows) { return 0.5 * std::sqrt(static_cast<double>(rows)); }
inline constexpr Index validation_interval = 250;

/// Each is tried if the one before it is the best so far.
inline constexpr std::array<Index, 4> trial_depths{1, 2, 4, 6};
/// A trial takes one in this many of a fit's steps, but no fewer than `least_trial_steps` unless the user has set them.
inline constexpr Index trial_share = 8;
inline constexpr Index least_trial_steps = 500;

/// The limits of a shallow start.
inline constexpr Index most_shallow_rows = 2000;
inline constexpr Index most_shallow_inducing = 1024;
/// With more inputs than this, a layer that is grown without its variance learns the noise by heart.
inline constexpr Index widest_grown = 4;
/// The hidden lengthscale of a sharp start, as a share of the usual one.
inline constexpr double sharp_length = 0.3;
/// A grown start is near its peak already, so its steps are fewer and shorter by this factor.
inline constexpr Index grown_share = 4;

/// The share of a step's inputs that dropout hides, among columns that have this correlation with the one before.
inline constexpr double dropout = 0.2;
inline constexpr double least_correlation = 0.5;
inline constexpr double kl_weight_under_dropout = 0.2;

/// A fit of fewer steps is too rough to be worth calibrating.
inline constexpr Index least_calibrated_steps = 1000;
/// Of the summary's sample, at most half is held out.
inline Index held_out_rows(Index rows, Index sampled) { return std::min({rows / 16, sampled / 2, Index{2048}}); }

/// Paths through the hidden layers in a prediction.
inline constexpr Index draws = 128;

}  // namespace gpstack::detail::defaults
