// Simulated data and comparisons for the tests of model files.
#pragma once

#include <cmath>
#include <sstream>
#include <string>

#include "gpstack/gpstack.hpp"
#include "gpstack/io.hpp"
#include "gpstack/models/latent_gp.hpp"
#include "gpstack/runtime.hpp"
#include "support/catch.hpp"

namespace gpstack::test::files {

using detail::Archive;

struct Sample {
  Matrix x{};
  Matrix y{};

  /// Whole numbers below `classes`.
  Matrix labels(int classes) const {
    return y.col(0).unaryExpr([&](double v) { return std::fmod(std::floor(std::abs(v)), classes); });
  }
};

inline Sample simulate(Index rows, Index inputs = 2, Index targets = 1, std::uint64_t seed = 0) {
  detail::Random random(seed);
  Sample sample{Matrix(rows, inputs), Matrix(rows, targets)};
  for (Index i = 0; i < rows; ++i) {
    for (Index d = 0; d < inputs; ++d) sample.x(i, d) = 1 + random.normal() * static_cast<double>(d + 1);
    for (Index t = 0; t < targets; ++t) {
      const double signal = std::sin(sample.x(i, t % inputs)) + 0.2 * sample.x(i, inputs - 1);
      sample.y(i, t) = 3 + static_cast<double>(t + 1) * (signal + 0.1 * random.normal());
    }
  }
  return sample;
}

template <IsModel M>
std::string saved(const M& model, const Metadata& metadata = {}) {
  std::ostringstream out;
  save(model, out, metadata);
  return out.str();
}

template <IsModel M>
M loaded(M model, const std::string& bytes) {
  std::istringstream in(bytes);
  load(model, in);
  return model;
}

inline bool same_bits(const Matrix& a, const Matrix& b) {
  return a.rows() == b.rows() && a.cols() == b.cols() && std::equal(a.data(), a.data() + a.size(), b.data());
}

inline double largest_gap(const Matrix& a, const Matrix& b) {
  REQUIRE(a.rows() == b.rows());
  REQUIRE(a.cols() == b.cols());
  return (a - b).cwiseAbs().maxCoeff<Eigen::PropagateNaN>();
}

/// Stops a fit once it has done `step` steps.
inline FitOptions until(Index step, FitOptions options) {
  options.progress = [step](const Progress& now) { return now.step != step; };
  return options;
}

}  // namespace gpstack::test::files
