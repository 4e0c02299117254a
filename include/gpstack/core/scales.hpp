// The centre and spread of each column, from which every starting value and unit follows.
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>

#include "gpstack/core/types.hpp"

namespace gpstack {

struct Scales {
  Vector centre{};
  /// The standard deviation. Never zero: a constant column takes its own magnitude, or else 1.
  Vector spread{};

  static Scales standard(Index columns) { return {Vector::Zero(columns), Vector::Ones(columns)}; }

  /// NaN marks a missing value, which is left out.
  static Scales of(const Matrix& data) {
    Scales scales = standard(data.cols());
    for (Index j = 0; j < data.cols(); ++j) {
      // Welford's recurrence, which is exact for a constant column.
      double count = 0;
      double mean = 0;
      double squares = 0;
      for (Index i = 0; i < data.rows(); ++i) {
        if (std::isnan(data(i, j))) continue;
        const double step = data(i, j) - mean;
        mean += step / ++count;
        squares += step * (data(i, j) - mean);
      }
      const double deviation = count > 0 ? std::sqrt(squares / count) : 0;
      const bool varies = deviation > 2 * std::numeric_limits<double>::epsilon() * std::abs(mean);
      scales.centre(j) = mean;
      scales.spread(j) = varies ? deviation : std::abs(mean);
      if (scales.spread(j) == 0) scales.spread(j) = 1;
    }
    return scales;
  }

  Index size() const { return centre.size(); }

  /// Whether values learned at these scales are a poor start at the other's.
  bool differs_from(const Scales& other) const {
    constexpr double factor = 3;
    if (size() != other.size()) return true;
    for (Index j = 0; j < size(); ++j) {
      const double least = std::min(spread(j), other.spread(j));
      if (std::max({spread(j), other.spread(j), std::abs(centre(j) - other.centre(j))}) > factor * least) return true;
    }
    return false;
  }
};

}  // namespace gpstack
