// The data on which a LatentGP is measured, and the measures.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <map>
#include <numbers>
#include <numeric>
#include <vector>

#include "gpstack/gpstack.hpp"

namespace gpstack::test {

using FloatLatentGP = LatentGP<RBF, ConstantMean, Gaussian, float>;

/// Ten columns, each a sine wave across the same two standard normal causes, with noise of deviation 0.05.
inline Matrix two_cause_rows(Index rows, std::uint64_t seed = 0) {
  detail::Random random(seed);
  Matrix y(rows, 10);
  for (Index i = 0; i < rows; ++i) {
    const double a = random.normal();
    const double b = random.normal();
    for (Index j = 0; j < y.cols(); ++j) {
      const double angle = std::numbers::pi * static_cast<double>(j) / 5;
      y(i, j) = std::sin(a * std::cos(angle) + b * std::sin(angle) + static_cast<double>(j)) + 0.05 * random.normal();
    }
  }
  return y;
}

/// Each value is missing with this chance.
inline Matrix with_gaps(Matrix y, double chance, std::uint64_t seed = 0) {
  detail::Random random(detail::key_of(seed, 1));
  for (Index i = 0; i < y.size(); ++i) {
    if (random.uniform() < chance) y(i) = std::numeric_limits<double>::quiet_NaN();
  }
  return y;
}

/// Over the missing values.
struct FillScores {
  double rmse{};
  double rmse_of_column_means{};
  /// The share within 1.96 predicted deviations.
  double coverage{};

  static FillScores of(const Prediction& filled, const Matrix& gappy, const Matrix& truth) {
    const Vector means = Scales::of(gappy).centre;
    FillScores sums;
    double count = 0;
    for (Index i = 0; i < truth.size(); ++i) {
      if (!std::isnan(gappy(i))) continue;
      const double error = filled.mean(i) - truth(i);
      sums.rmse += error * error;
      sums.rmse_of_column_means += std::pow(means(i / truth.rows()) - truth(i), 2);
      sums.coverage += static_cast<double>(std::abs(error) < 1.96 * std::sqrt(filled.variance(i)));
      ++count;
    }
    return {std::sqrt(sums.rmse / count), std::sqrt(sums.rmse_of_column_means / count), sums.coverage / count};
  }
};

/// Rows whose nearest other row has another label.
inline Index neighbour_errors(const Matrix& places, const Vector& labels) {
  Index errors = 0;
  for (Index i = 0; i < places.rows(); ++i) {
    Vector squares = (places.rowwise() - places.row(i)).rowwise().squaredNorm();
    squares(i) = std::numeric_limits<double>::infinity();
    Index nearest = 0;
    squares.minCoeff(&nearest);
    errors += static_cast<Index>(labels(nearest) != labels(i));
  }
  return errors;
}

/// The `count` columns with the highest scores.
inline Matrix best_columns(const Matrix& places, const Vector& scores, Index count) {
  std::vector<Index> order(detail::to_size(scores.size()));
  std::iota(order.begin(), order.end(), Index{0});
  std::ranges::sort(order, [&](Index a, Index b) { return scores(a) > scores(b); });
  Matrix chosen(places.rows(), count);
  for (Index d = 0; d < count; ++d) chosen.col(d) = places.col(order[detail::to_size(d)]);
  return chosen;
}

/// Dimensions about which a row says more than a tenth of a nat.
inline Index dimensions_in_use(const Vector& relevance) { return (relevance.array() > 0.1).count(); }

struct LabelledRows {
  Matrix y{};
  Vector labels{};

  /// The label is in the last column.
  static LabelledRows of(const Matrix& table) { return {table.leftCols(table.cols() - 1), table.rightCols(1)}; }

  /// The first 50 each of 0, 1 and 6, with pixels from 0 to 1.
  static LabelledRows three_digits(const Matrix& table) {
    std::map<double, Index> wanted{{0, 50}, {1, 50}, {6, 50}};
    std::vector<Index> rows;
    for (Index i = 0; i < table.rows(); ++i) {
      if (wanted[table(i, table.cols() - 1)]-- > 0) rows.push_back(i);
    }
    LabelledRows chosen = of(detail::rows_of(table, rows));
    chosen.y /= 16;
    return chosen;
  }
};

/// As in Titsias & Lawrence (2010): ten latent dimensions, and one scale and one noise for all columns.
inline FloatLatentGP fitted_map(const Matrix& y, Index depth, Index inducing, const FitOptions& options) {
  FloatLatentGP map{{}, {}, {}, {.latent = 10, .depth = depth, .inducing = inducing, .common_unit = true}};
  map.fit(y, options);
  return map;
}

}  // namespace gpstack::test
