// The forecasts that need no model: the last value, and the value one season earlier.
#pragma once

#include <cstddef>
#include <vector>

#include "support/series.hpp"

namespace gpstack::examples {

class NaiveForecaster {
 public:
  /// The rows may be in any order, and those with a NaN are left out. Rows within a step of time are averaged.
  NaiveForecaster(const Series& times, const Series& values);

  /// The lag, in steps, at which the series repeats itself best. It is 1 if there is none.
  [[nodiscard]] std::size_t season() const;

  struct Forecast {
    double mean{};
    double variance{};
  };
  /// For each later time, the latest value a whole number of lags before it. The variance is that of a random walk: the
  /// mean squared change over one lag, times that number. Both are NaN if the series is too short.
  [[nodiscard]] std::vector<Forecast> forecast(const Series& times, std::size_t lag) const;

 private:
  [[nodiscard]] double mean_squared_change(std::size_t lag) const;

  double last_{};
  double step_{};
  std::vector<double> past_;  // The values 0, 1, 2, … steps before the last time, with NaN for a gap.
};

}  // namespace gpstack::examples
