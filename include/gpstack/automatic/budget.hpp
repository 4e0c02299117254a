// The work that a design takes, and the work that is allowed.
//
// Work is counted in operations, of which one core does about 4 × 10¹⁰ a second. It is estimated from the sizes alone,
// so a budget gives the same model on every machine.
#pragma once

#include <algorithm>
#include <cmath>

#include "gpstack/automatic/design.hpp"
#include "gpstack/core/limits.hpp"
#include "gpstack/inference/variational/defaults.hpp"

namespace gpstack::detail {

/// The sizes of a table that work depends on, beside its rows.
struct Sizes {
  Index features{};
  Index targets{};
  Index classes{};

  Index hidden_width() const { return defaults::hidden_width(features, /*depth_is_chosen=*/true); }
};

// The evaluations that a regression usually takes: to search for a start, to fit with that search, to fit from a start
// that it is given, and to sample its parameters.
inline constexpr double search_evaluations = 30;
inline constexpr double cold_evaluations = search_evaluations + 70;
inline constexpr double warm_evaluations = 45;
inline constexpr double sampler_evaluations = 4000;

/// What an evaluation costs a solver, as a multiple of that under Gaussian noise. Sites take many factorisations.
inline double repeats_of(const Design& design) {
  if (design.has_gaussian_noise()) return 1;
  return design.likelihood == "poisson" ? 4 : 12;
}
/// The share of an evaluation that conditioning takes. Without sites, the gradient is most of the work.
inline double conditioning_share(const Design& design) { return design.has_gaussian_noise() ? 1.0 / 3 : 1.5; }

/// The work of one step of a model with layers. A layer's own matrices cost as much as M more rows of the batch.
inline double step_work(const Design& design, const Sizes& sizes, Index rows) {
  const Index latents =
      sizes.targets * (design.likelihood == "heteroscedastic" ? 2 : std::max<Index>(sizes.classes, 1));
  Index work = 0;
  for (Index l = 0; l < design.depth; ++l) {
    const bool hidden = l + 1 < design.depth;
    const Index size = std::min(defaults::inducing(rows, sizes.features, l == 0 && hidden), rows);
    const Index roots = hidden || (sizes.classes > 2 && rows >= defaults::many_rows) ? 0 : latents;
    const Index entry = 40 + 3 * (l == 0 ? sizes.features : sizes.hidden_width());
    work += (std::min(rows, defaults::batch) + size) * size *
            (size * (1 + roots) + 4 * (hidden ? sizes.hidden_width() : latents) + entry);
  }
  return 3 * static_cast<double>(work);
}

/// The work of one evaluation of a regression's evidence and its gradient. Most steps of a fit by neighbours look at a
/// sample of the rows.
inline double evaluation_work(const Design& design, const Sizes& sizes, Index rows) {
  const auto n = static_cast<double>(rows);
  const auto features = static_cast<double>(sizes.features);
  const auto targets = static_cast<double>(sizes.targets);
  const auto parts =
      static_cast<double>(std::ssize(design.terms) + std::ranges::count(design.terms, true, &KernelTerm::is_season));
  const double repeats = repeats_of(design) * targets;
  if (design.model == "series") return repeats * n * 2e3 * parts * parts;
  if (design.model == "neighbours") return repeats * (std::min(n, 16000.0) + n / 8) * parts * 1.2e4 * (8 + features);
  const double stacking = design.correlated ? targets * targets : 1;
  return repeats * stacking * n * n * (n + 16 * parts * (features + 10));
}

/// The most rows, of so many, on which one evaluation is within the work. It is at least a few for each feature.
inline Index rows_within(double work, const Design& design, const Sizes& sizes, Index rows) {
  const Index least = std::clamp<Index>(3 * sizes.features, 40, 300);
  while (rows > least && evaluation_work(design, sizes, rows) > work) rows -= 1 + rows / 32;
  return rows;
}

/// A small table gets seconds, and the work then grows with the cube of the rows until there are about 4,600.
struct Budget {
  Budget(Index rows, double effort)
      : growth(std::clamp(std::pow(static_cast<double>(rows) / 2000, 3), 1.0, 12.0)),
        trial(2e10 * effort * std::min(growth, 3.0)),
        large_trial(2e10 * effort * growth),
        last_fit(1e11 * effort * std::pow(growth, 1.3)),
        trial_rows(static_cast<Index>(3000 * std::cbrt(effort))) {}

  /// The work of one design's fit, in a race that gives each fit `work`. A `warm` one starts from its parent's values.
  double fair_work(double work, const Design& design, bool warm) const {
    // A variation that learned on more rows than its parent would win by that alone.
    if (warm && !design.finalist) work *= warm_evaluations / cold_evaluations;
    // Sites would otherwise leave a solver too few rows for a fair trial, and many layers too few steps.
    if (!design.is_deep() && work <= trial) work *= std::cbrt(repeats_of(design));
    if (design.depth > 2) work *= static_cast<double>(design.depth + 2) / 4;
    return work;
  }

  /// The most rows that an exact design is conditioned on. A finalist takes four times those of a trial.
  Index most_rows(const Design& design, Index targets) const {
    const double models = std::pow(static_cast<double>(targets), design.correlated ? 3 : 1);
    const double dearer = std::cbrt(models * repeats_of(design) * 3 * conditioning_share(design));
    // A factor takes 4 n² bytes, and a fit holds more than one.
    const double in_memory = std::sqrt(static_cast<double>(memory_limit()) / 12 /
                                       std::pow(static_cast<double>(targets), design.correlated ? 2 : 1));
    return static_cast<Index>(std::clamp(static_cast<double>(trial_rows) * (design.finalist ? 4 : 1) / dearer, 4.0,
                                         std::max(in_memory, 4.0)));
  }

  /// The factor by which the work has grown with the rows.
  double growth;
  /// The work of one fit: in a trial of a kernel or a likelihood, in a trial of a solver on many rows, and at the end.
  double trial;
  double large_trial;
  double last_fit;
  /// The rows that a trial of an exact design is conditioned on, for one target under Gaussian noise.
  Index trial_rows;
};

}  // namespace gpstack::detail
