// The data and the models that several timed workloads share.
#pragma once

#include <cmath>
#include <cstdint>

#include "gpstack/gpstack.hpp"

struct Simulated {
  gpstack::Matrix x{};
  gpstack::Vector y{};
};

/// The inputs are standard normal, and y = sin Σx + noise.
inline Simulated simulate(gpstack::Index rows, gpstack::Index columns) {
  gpstack::detail::Random random(0);
  Simulated data{gpstack::Matrix(rows, columns), gpstack::Vector(rows)};
  for (double& x : data.x.reshaped()) x = random.normal();
  for (gpstack::Index i = 0; i < rows; ++i) data.y(i) = std::sin(data.x.row(i).sum()) + 0.1 * random.normal();
  return data;
}

/// The inputs are uniform on the unit square, and y = sin(20 x₀) cos(20 x₁) + noise.
inline Simulated simulate_field(gpstack::Index rows, std::uint64_t seed = 0) {
  gpstack::detail::Random random(seed);
  Simulated data{gpstack::Matrix(rows, 2), gpstack::Vector(rows)};
  for (double& x : data.x.reshaped()) x = random.uniform();
  for (gpstack::Index i = 0; i < rows; ++i)
    data.y(i) = std::sin(20 * data.x(i, 0)) * std::cos(20 * data.x(i, 1)) + 0.1 * random.normal();
  return data;
}

/// The times are 0.5 to 1.5 apart, and y = sin(t / 4) + noise.
inline Simulated simulate_series(gpstack::Index rows, std::uint64_t seed = 0) {
  gpstack::detail::Random random(seed);
  Simulated data{gpstack::Matrix(rows, 1), gpstack::Vector(rows)};
  double time = 0;
  for (gpstack::Index i = 0; i < rows; ++i) {
    data.x(i) = time += 0.5 + random.uniform();
    data.y(i) = std::sin(time / 4) + 0.1 * random.normal();
  }
  return data;
}

/// A trend and two resonances, which make six states, conditioned on the data.
inline auto three_term_series(const Simulated& data) {
  using namespace gpstack;
  SeriesGP gp{Matern32{.lengthscale = 50.0, .variance = 1.0} + Oscillator{25.0, 10.0, 1.0} + Oscillator{7.0, 3.0, 1.0},
              ZeroMean{}, Gaussian{0.01}};
  gp.condition(data.x, data.y);
  return gp;
}
