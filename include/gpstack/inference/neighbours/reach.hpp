// Whether the near rows are the informative ones, as a `NeighbourGP` assumes.
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "gpstack/inference/common/fit_options.hpp"
#include "gpstack/inference/neighbours/local.hpp"

namespace gpstack::detail {

/// Compares predictions from the nearest rows with those that also have the most correlated of all the others.
class Reach {
 public:
  Reach(const AnyKernel& kernel, const KnownRows& rows) : kernel_(kernel), rows_(rows) {
    constexpr Index most_features = 1 << 22;
    count_ = std::clamp<Index>(most_features / (kernel.feature_count() + 1), 1, std::min<Index>(rows.size(), 20000));
    const Matrix& inputs = rows.points.inputs;
    const View<double> x = scratch_.matrix<double>(count_, inputs.rows());
    for (Index n = 0; n < count_; ++n) x.row_range(n, 1).assign_transposed(view(inputs).col_range(candidate(n), 1));
    features_ = features_of<double>(kernel, x, scratch_);
    variances_ = diagonal_of<double>(kernel, features_, scratch_);
  }

  /// The share by which that narrows a typical error bar. It probes halfway between rows, which also finds the space
  /// between tight clusters.
  double narrowing() const {
    constexpr Index probes = 31;
    std::vector<double> ratios(probes);
    Workers().run(probes, product_of(probes, count_, entry_operations(kernel_)), [&](Index n, Scratch& scratch) {
      const Index from = n * rows_.size() / (probes + 3);
      const Index to = (n + 3) * rows_.size() / (probes + 3);
      Matrix x(1, rows_.points.inputs.rows());
      for (Index d = 0; d < x.cols(); ++d) {
        const double a = rows_.points.inputs(d, from);
        const double b = rows_.points.inputs(d, to);
        // Whole numbers may be categories.
        x(d) = a == std::floor(a) && b == std::floor(b) ? std::floor((a + b) / 2) : (a + b) / 2;
      }
      ratios[to_size(n)] = variance_ratio(x, std::clamp(rows_.readings.noise(from), 0.0, rows_.jitter.unit), scratch);
    });
    std::ranges::sort(ratios);
    return 1 - std::sqrt(ratios[probes / 2]);
  }

 private:
  std::int32_t candidate(Index n) const { return static_cast<std::int32_t>(n * rows_.size() / count_); }

  double variance_ratio(const Matrix& x, double noise, Scratch& scratch) const {
    const std::span<Neighbour> nearest = rows_.chosen_for(view(x), 0, scratch);
    const View<double> k = scratch.matrix<double>(count_, 1);
    fill_cross<double>(kernel_, features_, features_of<double>(kernel_, view(x), scratch), k, scratch);
    std::vector<Neighbour> both(nearest.begin(), nearest.end());
    // The most correlated rows may all say the same, so sparser samples have their turn too.
    for (const Index stride : {1, 8, 64}) {
      NeighbourSearch best{.nearest = scratch.array<Neighbour>(divide_up(rows_.count, 2))};
      for (Index n = 0; n < count_; n += stride) {
        const std::int32_t at = candidate(n);
        const Neighbour row{-k(n, 0) / (variances_(n, 0) + rows_.readings.noise(at)) * k(n, 0), at, at};
        if (row < best.bound() && std::ranges::count(both, at, &Neighbour::position) == 0) best.insert(row);
      }
      for (const Neighbour& row : best.answer()) both.push_back(row);
    }
    const auto variance = [&](std::span<const Neighbour> chosen) {
      // A deviation below 1% of the prior's is as good as exact.
      return LocalGP(kernel_, rows_, chosen, scratch).at(Term(kernel_, {}), view(x), scratch).variance + noise +
             1e-4 * rows_.jitter.unit;
    };
    const double ratio = variance(both) / variance(nearest);
    return std::isnan(ratio) ? 1 : ratio;
  }

  const AnyKernel& kernel_;
  const KnownRows& rows_;
  /// The candidates are so many rows, evenly spread over the tree. These are their features and their k(x, x).
  Index count_;
  Scratch scratch_;
  View<double> features_;
  View<double> variances_;
};

inline void check_reach(const AnyKernel& kernel, const KnownRows& rows, FitReport& report) {
  if (rows.count == rows.size()) return;
  const std::vector<Named> parameters = parameters_of(kernel);
  if (std::ranges::any_of(parameters, [](const Named& entry) { return entry.role.period || entry.role.frequency; })) {
    warn(report, Warning::distant_rows_matter, "the kernel ", kernel.describe(), " repeats, but a NeighbourGP sees ",
         "only the nearest rows, so it carries no cycle far into a gap or beyond the data; use ExactGP");
  } else if (const double narrowing = Reach(kernel, rows).narrowing(); narrowing > 0.1) {
    warn(report, Warning::distant_rows_matter, "rows beyond the ", rows.count,
         " that each prediction uses would narrow ", "the error bars by ", rounded(100 * narrowing, 2),
         "% or more; use more neighbours, or ExactGP or DeepGP");
  }
}

}  // namespace gpstack::detail
