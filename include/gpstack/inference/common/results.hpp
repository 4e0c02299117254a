// What models return. Matrices have a row for each point and a column for each output, in the units of the data.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>

#include "gpstack/core/types.hpp"

namespace gpstack {

/// The predictive moments of an observation y. For a classifier the mean is each class's probability.
struct Prediction {
  Matrix mean{};
  /// epistemic + aleatoric
  Matrix variance{};
  /// Var E[y | f]: what the model does not know, which more data would shrink.
  Matrix epistemic{};
  /// E Var[y | f]: the noise.
  Matrix aleatoric{};
};

/// The mean and variance of each latent value, without the covariances between them.
struct Marginals {
  Matrix mean{};
  Matrix variance{};
};

struct Interval {
  Matrix lower{};
  Matrix upper{};
};

/// The objective that `fit` maximises, at the current parameters.
struct ObjectiveValue {
  double value{};
  /// With respect to `coordinates()`.
  Vector gradient{};
  /// With respect to each parameter's value, by name.
  std::map<std::string, Matrix, std::less<>> derivatives{};
};

struct SampleOptions {
  Index count{1};
  std::uint64_t seed{};
  /// Draws from the prior, with the current parameters.
  bool prior{};
  /// For `sample_functions`: the random waves that stand for each term of the kernel. Any number gives the right mean
  /// and covariance. More make a draw closer to Gaussian, and slower.
  Index frequencies{1024};
};

}  // namespace gpstack
