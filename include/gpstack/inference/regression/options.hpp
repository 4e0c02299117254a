// The options of a model that has a solver.
#pragma once

#include <cstdint>

namespace gpstack {

/// How several target columns are related.
enum class Outputs : std::uint8_t {
  /// They have one kernel and one ratio of noise, and so cost little more than one column.
  shared,
  /// Each is a model of its own. NaN is a value that was not measured.
  separate,
  /// They share latent functions, and each keeps a part of its own. NaN is a value that was not measured.
  correlated,
};

/// How the posterior of classes and counts is approximated.
enum class Approximation : std::uint8_t {
  /// A Gaussian at the mode.
  laplace,
  /// Expectation propagation, which matches the moments. It is slower, and much better for classes that overlap little.
  ep,
};

struct ExactOptions {
  Outputs outputs{Outputs::shared};
  /// Correlated outputs always take `ep`.
  Approximation approximation{Approximation::laplace};
};

}  // namespace gpstack
