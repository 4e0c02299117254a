// The flow of water through a borehole (Morris, Mitchell and Ylvisaker 1993), with its slopes.
#pragma once

#include <cmath>
#include <numbers>

#include "gpstack/core/autodiff.hpp"
#include "gpstack/core/random.hpp"

namespace gpstack::test {

/// Runs at uniform random points of the usual ranges.
struct Borehole {
  Borehole(Index runs, std::uint64_t seed) : x(runs, 8), y(runs, 1), slopes(runs, 8) {
    constexpr double low[]{0.05, 100, 63070, 990, 63.1, 700, 1120, 9855};
    constexpr double high[]{0.15, 50000, 115600, 1110, 116, 820, 1680, 12045};
    detail::Random random(seed);
    for (Index i = 0; i < runs; ++i) {
      for (Index d = 0; d < 8; ++d) x(i, d) = low[d] + (high[d] - low[d]) * random.uniform();
      for (Index d = 0; d < 8; ++d) {
        const auto at = [&](Index j) { return detail::Dual{x(i, j), {j == d ? 1.0 : 0.0}}; };
        const detail::Dual reach = log(at(1) / at(0));
        const detail::Dual flow = 2 * std::numbers::pi * at(2) * (at(3) - at(5)) /
                                  (reach * (1 + at(2) / at(4)) + 2 * at(6) * at(2) / (at(0) * at(0) * at(7)));
        y(i) = flow.value;
        slopes(i, d) = flow.link.slope;
      }
    }
  }

  Matrix x;
  Matrix y;
  Matrix slopes;
};

}  // namespace gpstack::test
