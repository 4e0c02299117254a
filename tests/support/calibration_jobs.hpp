// Simulated jobs on which error bars are hard to get right, for the tests and for benchmarks/calibration.
#pragma once

#include <cmath>
#include <cstdint>
#include <limits>
#include <numbers>

#include "gpstack/tools.hpp"

namespace gpstack::test::calibration {

struct Job {
  Matrix x{};
  Matrix y{};
  Matrix test_x{};
  Matrix test_y{};
  /// The target column that matters.
  Index scored{};
};

inline constexpr double missing = std::numeric_limits<double>::quiet_NaN();

/// Inputs are uniform in the unit cube. `target` maps a row of them, and random numbers, to a row of y.
template <class Target>
Job simulate(Index rows, Index inputs, Index targets, std::uint64_t seed, const Target& target) {
  constexpr Index tests = 400;
  tools::Random random(tools::key_of(seed, rows, inputs));
  Matrix x(rows + tests, inputs);
  Matrix y(x.rows(), targets);
  for (Index i = 0; i < x.rows(); ++i) {
    Vector point(inputs);
    for (Index d = 0; d < inputs; ++d) x(i, d) = point(d) = random.uniform();
    for (Index t = 0; t < targets; ++t) y(i, t) = target(point, t, random);
  }
  return {x.topRows(rows), y.topRows(rows), x.bottomRows(tests), y.bottomRows(tests)};
}

/// Up to five inputs matter, less and less, and the first two interact. The seed shifts the waves.
inline double smooth(const Vector& x, std::uint64_t seed) {
  tools::Random random(seed);
  double sum = x(0) * x(x.size() > 1 ? 1 : 0);
  for (Index d = 0; d < std::min<Index>(x.size(), 5); ++d) {
    sum += std::sin(4 * x(d) + 2 * std::numbers::pi * random.uniform()) / static_cast<double>(d + 1);
  }
  return sum;
}

inline Job gaussian_job(Index rows, Index inputs, std::uint64_t seed, double noise = 0.1) {
  return simulate(rows, inputs, 1, seed, [=](const Vector& x, Index, tools::Random& random) {
    return smooth(x, seed) + noise * random.normal();
  });
}

/// log y is the Gaussian job.
inline Job prices_job(Index rows, std::uint64_t seed) {
  return simulate(rows, 2, 1, seed, [=](const Vector& x, Index, tools::Random& random) {
    return std::exp(1.5 * smooth(x, seed) + 0.4 * random.normal());
  });
}

/// About four targets in ten are zero.
inline Job rainfall_job(Index rows, std::uint64_t seed) {
  return simulate(rows, 2, 1, seed, [](const Vector& x, Index, tools::Random& random) {
    return std::pow(std::max(0.2 + std::sin(6 * x(0)) * (1 + x(1)) + 0.4 * random.normal(), 0.0), 1.5);
  });
}

/// Two classes with a gap of 0.3 between them.
inline Job separable_job(Index rows, std::uint64_t seed) {
  Job job = simulate(rows, 2, 1, seed, [](const Vector& x, Index, tools::Random&) { return x(0) > 0.5 ? 1.0 : 0.0; });
  job.x.col(0) += 0.3 * job.y;
  job.test_x.col(0) += 0.3 * job.test_y;
  return job;
}

inline Job counts_job(Index rows, std::uint64_t seed) {
  return simulate(rows, 2, 1, seed, [=](const Vector& x, Index, tools::Random& random) {
    double count = 0;
    for (double left = std::exp(2.5 + smooth(x, seed)); (left += std::log(random.uniform())) > 0;) ++count;
    return count;
  });
}

/// A smooth, quiet output around 1000, and an unrelated wiggly, noisy one around 0.
inline Job unlike_job(Index rows, std::uint64_t seed) {
  return simulate(rows, 1, 2, seed, [=](const Vector& x, Index t, tools::Random& random) {
    return t == 0 ? 1000 + 50 * smooth(x, seed) + 0.2 * random.normal() : std::sin(25 * x(0)) + 0.2 * random.normal();
  });
}

/// The second output follows the first but for a slope, and is measured in the first `costly` rows alone.
inline Job related_job(Index rows, Index costly, std::uint64_t seed) {
  Job job = simulate(rows, 2, 2, seed, [=](const Vector& x, Index t, tools::Random& random) {
    return t == 0 ? smooth(x, seed) + 0.05 * random.normal()
                  : 1000 + 50 * smooth(x, seed) + 10 * x(1) + 2 * random.normal();
  });
  job.y.col(1).tail(rows - costly).setConstant(missing);
  job.scored = 1;
  return job;
}

/// Forrester, Sóbester & Keane (2007): 11 cheap runs, and costly ones at 0, 0.4, 0.6 and 1.
inline Job forrester_job() {
  const auto both = [](const Matrix& x) {
    Matrix y(x.rows(), 2);
    for (Index i = 0; i < x.rows(); ++i) {
      y(i, 1) = std::pow(6 * x(i) - 2, 2) * std::sin(12 * x(i) - 4);
      y(i, 0) = 0.5 * y(i, 1) + 10 * (x(i) - 0.5) - 5;
    }
    return y;
  };
  Job job{.x = Vector::LinSpaced(11, 0, 1), .test_x = Vector::LinSpaced(101, 0, 1)};
  job.y = both(job.x);
  job.test_y = both(job.test_x);
  for (const Index row : {1, 2, 3, 5, 7, 8, 9}) job.y(row, 1) = missing;
  return job;
}

}  // namespace gpstack::test::calibration
