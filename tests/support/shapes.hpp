// Simulated regressions on the unit cube: some that a plain GP suits, and some that jump or change their scale.
#pragma once

#include <cmath>
#include <cstdint>
#include <numbers>
#include <string_view>

#include "gpstack/gpstack.hpp"
#include "support/shared_data.hpp"

namespace gpstack::test::shapes {

using Point = Eigen::RowVectorXd;

inline double waves(const Point& x) {
  double sum = x(0) * x(x.size() - 1);
  for (Index d = 0; d < x.size(); ++d) sum += std::sin(4 * x(d) + static_cast<double>(d));
  return sum;
}
inline double ripples(const Point& x) { return std::sin(20 * x(0)) * std::cos(15 * x(1)); }
/// Friedman (1991), on five inputs or more.
inline double friedman(const Point& x) {
  return 10 * std::sin(std::numbers::pi * x(0) * x(1)) + 20 * std::pow(x(2) - 0.5, 2) + 10 * x(3) + 5 * x(4);
}
inline double step(const Point& x) { return x.mean() > 0.5 ? 1 : 0; }
inline double broken_wave(const Point& x) { return (x(0) > 0.4 ? 2 : 0) + 0.5 * waves(x); }
/// Donoho & Johnstone (1994).
inline double doppler(const Point& x) {
  return std::sqrt(x(0) * (1 - x(0))) * std::sin(2.1 * std::numbers::pi / (x(0) + 0.05));
}
inline double chirp(const Point& x) { return std::sin(60 * std::pow(x(0), 3)); }

struct Shape {
  std::string_view name;
  double (*function)(const Point&);
  Index rows;
  Index inputs;
  /// The noise's deviation, as a share of the function's.
  double noise;

  SharedSplit simulate(std::uint64_t seed, Index test_rows = 1000) const {
    detail::Random random(detail::key_of(seed, rows, inputs));
    Matrix x(rows + test_rows, inputs);
    Vector y(x.rows());
    for (Index i = 0; i < x.size(); ++i) x(i) = random.uniform();
    for (Index i = 0; i < y.size(); ++i) y(i) = function(x.row(i));
    const double deviation = noise * Scales::of(y).spread(0);
    for (double& target : y) target += deviation * random.normal();
    return {x.topRows(rows), y.head(rows), x.bottomRows(test_rows), y.tail(test_rows)};
  }
};

}  // namespace gpstack::test::shapes
