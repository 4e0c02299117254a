// Whether the errors of neighbouring rows agree. Noise gives errors that do not, so agreement is signal left unfitted.
#pragma once

#include <cmath>
#include <optional>
#include <vector>

#include "gpstack/linalg/neighbours.hpp"

namespace gpstack::detail {

/// Over pairs of rows (i, j), with residuals r centred at zero.
struct Agreement {
  /// Σ rᵢ rⱼ / √Σ (rᵢ rⱼ)², which is about standard normal for independent errors of any sizes.
  double score{};
  double correlation{};
  /// The mean of rᵢ rⱼ: the variance that neighbours share.
  double covariance{};
  /// A row of the pair that agrees most.
  Index row{};
  /// The one column along which the pairs are neighbours. Unset, they are neighbours in all columns.
  std::optional<Index> column{};
};

/// The pairs come closest first. Detail finer than their usual distance shows only in the closest, so the result is the
/// clearest among all of them, the closest quarter and the closest sixteenth.
inline Agreement agreement_of(const std::vector<NeighbourPair>& pairs, View<const double> residuals) {
  const double centre = residuals.mean();
  // Fourth powers of the residuals themselves could overflow.
  double unit = 0;
  for (Index i = 0; i < residuals.rows; ++i) unit = std::max(unit, std::abs(residuals(i, 0) - centre));
  Agreement best;
  for (const std::size_t fraction : {1U, 4U, 16U}) {
    const std::size_t count = pairs.size() / fraction;
    if (unit == 0 || count == 0 || (fraction > 1 && count < 50)) break;
    double products = 0;
    double squared_products = 0;
    double squares = 0;
    double largest = 0;
    Index row = 0;
    for (std::size_t n = 0; n < count; ++n) {
      const double a = (residuals(pairs[n].first, 0) - centre) / unit;
      const double b = (residuals(pairs[n].second, 0) - centre) / unit;
      products += a * b;
      squared_products += a * b * a * b;
      squares += (a * a + b * b) / 2;
      if (a * b > largest) row = pairs[n].first;
      largest = std::max(largest, a * b);
    }
    const double score = products / std::sqrt(squared_products);
    if (score > best.score)
      best = {score, products / squares, unit * unit * products / static_cast<double>(count), row};
  }
  return best;
}

/// For each column of residuals, the clearest agreement among nearest neighbours, or among neighbours along any one
/// input column, which idle columns cannot hide. The inputs are standardised.
inline std::vector<Agreement> clearest_agreements(const Matrix& x, const Matrix& residuals) {
  std::vector<Agreement> clearest(to_size(residuals.cols()));
  const auto consider = [&](const std::vector<NeighbourPair>& pairs, std::optional<Index> column) {
    for (Index t = 0; t < residuals.cols(); ++t) {
      Agreement found = agreement_of(pairs, view(residuals).col_range(t, 1));
      found.column = column;
      if (found.score > clearest[to_size(t)].score) clearest[to_size(t)] = found;
    }
  };
  for (Index d = 0; d < x.cols(); ++d) consider(pairs_along(x, d), d);
  if (x.cols() > 1) consider(nearest_pairs(x, 2048), {});
  return clearest;
}

}  // namespace gpstack::detail
