// The periodic kernel as a sum of cosines (Solin and Särkkä 2014).
//
// With z = 1 / lengthscale², exp(−2z sin²(θ / 2)) = exp(−z) (I₀(z) + 2 Σ I_j(z) cos jθ), for the modified Bessel
// functions I_j. The weights add up to 1, so those that are left out bound the error at every lag.
#pragma once

#include <vector>

#include "gpstack/core/types.hpp"

namespace gpstack::detail {

/// The share of a periodic kernel's variance that its harmonics may leave out. It takes about 7 / lengthscale of them.
inline constexpr double harmonic_tolerance = 1e-12;

struct Harmonic {
  double weight{};
  /// The derivative of the weight's logarithm by the lengthscale.
  double log_slope{};
};

/// Returns the harmonics from the constant one on. The ratios I_(j+1) / I_j come from their recurrence, run downwards.
inline std::vector<Harmonic> harmonics_of(double lengthscale) {
  const double z = 1 / (lengthscale * lengthscale);
  const auto count = static_cast<std::size_t>(30 + 12 / lengthscale);
  std::vector<double> ratios(count);
  for (std::size_t j = count - 1; j > 0; --j) ratios[j - 1] = z / (2 * static_cast<double>(j) + z * ratios[j]);
  std::vector<Harmonic> harmonics;
  double total = 0;
  double bessel = 1;
  for (std::size_t j = 0; j < count; bessel *= ratios[j++]) {
    harmonics.push_back({j > 0 ? 2 * bessel : 1, 2 * (z * (1 - ratios[j]) - static_cast<double>(j)) / lengthscale});
    total += harmonics.back().weight;
  }
  for (Harmonic& harmonic : harmonics) harmonic.weight /= total;
  for (double left_out = 0; (left_out += harmonics.back().weight) < harmonic_tolerance;) harmonics.pop_back();
  return harmonics;
}

}  // namespace gpstack::detail
