// A regression solved at given parameters, and that solution under Gaussian noise.
#pragma once

#include <cassert>
#include <cmath>
#include <memory>

#include "gpstack/core/special.hpp"
#include "gpstack/inference/regression/spec.hpp"

namespace gpstack::detail {

struct Solution {
  /// It holds the factor of C = K + noise, and the weights.
  std::unique_ptr<Solver> solver{};
  /// α = C⁻¹ r, with a column for each target, where r = (y − m) / output_scale. For Laplace, y is the pseudo-targets.
  Matrix weights{};
  double evidence{};
  /// Under Gaussian noise, the evidence's quadratic term rᵀ C⁻¹ r, summed over the target columns.
  double quadratic_form{};
  /// Under the Laplace approximation, the most probable f.
  Vector mode{};
};

inline Matrix prior_mean(const Head& head, const Data& data, Scratch& scratch) {
  Matrix level = Matrix::Zero(data.rows(), data.y.cols());
  head.mean->add(view(data.x), view(level), scratch);
  return level;
}

/// The Gaussian noise of each row, in the units of the kernel.
inline Vector noise_of_rows(const Head& head, const Data& data) {
  const double shared = head.likelihood->noise()();
  const double unit = head.output_scale(0) * head.output_scale(0);
  Vector noise(data.rows());
  for (Index i = 0; i < noise.size(); ++i) noise(i) = (shared + data.noise_at(i, 0)) / unit;
  return noise;
}

/// Computes the weights and the evidence under Gaussian noise, from a solver that is factorised. Target column d is
/// m_d + s_d (g + noise), with output scale s_d, so all columns share one C. With r_d = (y_d − m_d) / s_d,
///
///   evidence = Σ_d −½ r_dᵀ C⁻¹ r_d − ½ log |C| − (n/2) log 2π − n log s_d
inline void solve_gaussian(const Head& head, const Data& data, Solution& out, Scratch& scratch) {
  assert(head.likelihood->traits().gaussian);
  const auto rows = static_cast<double>(data.rows());
  const double shared = out.solver->half_log_determinant() + rows * log_root_two_pi;
  Matrix& residuals = out.weights = prior_mean(head, data, scratch);
  out.evidence = 0;
  for (Index d = 0; d < residuals.cols(); ++d) {
    const double scale = head.output_scale(d);
    for (Index i = 0; i < residuals.rows(); ++i) residuals(i, d) = (data.y(i, d) - residuals(i, d)) / scale;
    out.evidence -= shared + rows * std::log(scale);
  }
  out.quadratic_form = out.solver->solve_weights(residuals);
  out.evidence -= 0.5 * out.quadratic_form;
  if (!std::isfinite(out.evidence)) {
    fail<NumericalError>("the log marginal likelihood is not finite; check the mean and the parameters' values");
  }
}

}  // namespace gpstack::detail
