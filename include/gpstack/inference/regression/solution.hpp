// A regression solved at given parameters, and that solution under Gaussian noise.
#pragma once

#include <cassert>
#include <cmath>
#include <memory>
#include <optional>

#include "gpstack/core/special.hpp"
#include "gpstack/inference/regression/observed_slopes.hpp"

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
  Observations observations{};
  /// Under any other approximation, the sites; see sites.hpp.
  struct {
    Vector noise{};
    Vector residuals{};
    /// The evidence's derivatives by the likelihood's parameters, in a flat gradient.
    Vector gradient{};
    bool settled{true};
  } sites{};
  /// False if it serves for nothing but the evidence.
  bool has_weights{true};
  /// With observed slopes, the solver's kernel is this `SlopeKernel` of the spec's.
  std::optional<AnyKernel> with_slopes{};

  const AnyKernel& kernel(const RegressionSpec& spec) const { return with_slopes ? *with_slopes : spec.kernel; }
};

inline Matrix prior_mean(const Head& head, const Data& data, Scratch& scratch) {
  Matrix level = Matrix::Zero(data.rows(), data.y.cols());
  head.mean->add(view(data.x), view(level), scratch);
  return level;
}

/// The Gaussian noise of each row, in the units of the kernel.
inline Vector noise_of_rows(const RegressionSpec& spec, const Data& data, const Observations& seen) {
  const Head& head = spec.head;
  const Parameter& learned = head.likelihood->noise();
  Vector noise(seen.rows);
  seen.each_slope(
      [&](Index e, Index, Index d) { noise(e) = spec.slope_variance(d) * std::pow(slope_factor(head, d), 2); });
  for (Index e = 0; e < noise.size() && !seen.is_slope(e); ++e) {
    const Index d = seen.stacked ? seen.column(e) : 0;
    noise(e) = (learned(d) + (data.known_noise.size() > 0 ? data.known_noise(seen.at(e)) : 0)) /
               (head.output_scale(d) * head.output_scale(d));
  }
  return noise;
}

/// Writes the residuals r = (w(y) − m) / output_scale, where w is the warp if there is one. Returns Σ log dr/dy, to
/// which an idle column adds nothing.
inline double gaussian_residuals(const RegressionSpec& spec, const Data& data, const Observations& seen,
                                 Matrix& residuals, Scratch& scratch, View<const double> row_weights = {}) {
  const Head& head = spec.head;
  const bool warped = head.likelihood->traits().warped;
  const Matrix level = prior_mean(head, data, scratch);
  resize(residuals, seen.rows, seen.cols);
  double log_slopes = write_slope_residuals(spec, data, seen, residuals, scratch);
  seen.each([&](Index e, Index at, Index column) {
    WarpedTarget<double> target{data.y(at), 0};
    if (warped) target = head.likelihood->warp(target.value, column, scratch);
    residuals(e) = (target.value - level(at)) / head.output_scale(column);
    if (warped) log_slopes += target.log_slope * (row_weights.rows > 0 ? row_weights(seen.row(e), 0) : 1);
  });
  for (Index d = 0; d < data.y.cols(); ++d) {
    if (head.is_idle(d)) continue;
    log_slopes -= static_cast<double>(observed_count(view(data.y).col_range(d, 1))) * std::log(head.output_scale(d));
  }
  return log_slopes;
}

/// Adds the log density of the solved residuals to the evidence.
inline void add_gaussian_density(Solution& out) {
  const Observations& seen = out.observations;
  const double shared = out.solver->half_log_determinant() + static_cast<double>(seen.rows) * log_root_two_pi;
  out.evidence -= 0.5 * out.quadratic_form + static_cast<double>(seen.modelled) * shared;
  if (!std::isfinite(out.evidence)) {
    fail<NumericalError>("the log marginal likelihood is not finite; check the mean and the parameters' values");
  }
}

/// Computes the weights and the evidence under Gaussian noise, from a solver that is factorised. Target column d is
/// m_d + s_d (g + noise), with output scale s_d, so all columns share one C. With r_d = (y_d − m_d) / s_d,
///
///   evidence = Σ_d −½ r_dᵀ C⁻¹ r_d − ½ log |C| − (n/2) log 2π − n log s_d
///
/// Under a warp w, the targets are w(y), and the evidence gains Σ log w′(y).
inline void solve_gaussian(const RegressionSpec& spec, const Data& data, Solution& out, Workers& workers) {
  assert(spec.head.likelihood->traits().has_gaussian_noise());
  const Observations& seen = out.observations;
  out.evidence = gaussian_residuals(spec, data, seen, out.weights, workers.scratch(), out.solver->row_weights());
  out.quadratic_form = out.solver->solve_weights(out.weights, workers);
  add_gaussian_density(out);
}

}  // namespace gpstack::detail
