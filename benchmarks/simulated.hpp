// The data of the timed workloads: standard normal inputs, and y = sin Σx + noise.
#pragma once

#include <cmath>

#include "gpstack/core/random.hpp"

struct Simulated {
  gpstack::Matrix x{};
  gpstack::Vector y{};
};

inline Simulated simulate(gpstack::Index rows, gpstack::Index columns) {
  gpstack::detail::Random random(0);
  Simulated data{gpstack::Matrix(rows, columns), gpstack::Vector(rows)};
  for (double& x : data.x.reshaped()) x = random.normal();
  for (gpstack::Index i = 0; i < rows; ++i) data.y(i) = std::sin(data.x.row(i).sum()) + 0.1 * random.normal();
  return data;
}
