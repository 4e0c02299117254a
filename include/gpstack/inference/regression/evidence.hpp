// The evidence of a regression and its gradient, under any likelihood that a solver can serve.
//
// With C = K + noise, weights α and D target columns, the derivative of the evidence by K is ½ (α αᵀ − D C⁻¹), under
// Gaussian noise and with sites. Under the Laplace approximation the noise is W⁻¹ and the mode moves with K (Rasmussen
// & Williams 2006, section 5.5.1), which adds ½ (α uᵀ + u αᵀ), with
//
//   u = C⁻¹ W⁻¹ s     sᵢ = ½ Var(fᵢ) ∂³ log p(yᵢ | fᵢ) / ∂fᵢ³
//
// where Var(fᵢ) = vᵢ / (1 + vᵢ Wᵢ) is the posterior variance, and vᵢ the variance that the other rows leave.
#pragma once

#include "gpstack/inference/regression/laplace.hpp"
#include "gpstack/inference/regression/sites.hpp"

namespace gpstack::detail {

/// What a solution is for. Each use allows those before it.
enum class Use : std::uint8_t { evidence, posterior, gradient };

/// Computes the factor, the weights and the evidence at the spec's parameters, in the solution's memory if it has any.
inline void solve(const RegressionSpec& spec, const Data& data, Solution& solution, Workers& workers,
                  Use use = Use::posterior) {
  if (!solution.solver) solution.solver = spec.solver->blank();
  solution.observations = Observations(spec, data);
  // Other likelihoods solve many times, and need the weights each time.
  const bool at_once = spec.head.likelihood->traits().has_gaussian_noise();
  const bool gradient_follows = use == Use::gradient && (at_once || !spec.solver->is_exact());
  solution.solver->expect_gradient({gradient_follows ? spec.gradient_size : 0, solution.observations.modelled});
  solution.has_weights = !solution.solver->skip_weights(use == Use::evidence && at_once);
  solution.with_slopes.reset();
  if (data.slopes.size() > 0)
    solution.with_slopes.emplace(SlopeKernel(spec.kernel, spec.head.input_scales.get(), SlopeKernel::Pull::inputs));
  solution.solver->take_inputs(solution.kernel(spec), solution.observations.inputs(data), workers);
  if (spec.uses_laplace()) return Laplace(spec, data, solution, workers).find_mode();
  if (!spec.head.likelihood->traits().has_gaussian_noise()) return Sites(spec, data, solution, workers).settle();
  solution.solver->factorise(solution.kernel(spec), noise_of_rows(spec, data, solution.observations), workers);
  solve_gaussian(spec, data, solution, workers);
}

/// The noise that the solution's solver was factorised with. Under the Laplace approximation it is 1 / W.
inline Vector noise_in(const RegressionSpec& spec, const Data& data, const Solution& solution) {
  const Head& head = spec.head;
  if (head.likelihood->traits().has_gaussian_noise()) return noise_of_rows(spec, data, solution.observations);
  if (solution.mode.size() == 0) return solution.sites.noise;
  Vector noise(data.rows());
  for (Index i = 0; i < noise.size(); ++i)
    noise(i) = 1 / curvature_weight(head.likelihood->curvature(data.y(i), solution.mode(i)));
  return noise;
}

/// The residuals that the solver solved for. Under the Laplace approximation they are f − m + α / W.
inline Matrix solved_residuals(const RegressionSpec& spec, const Data& data, const Solution& solution,
                               Scratch& scratch) {
  Matrix residuals(solution.sites.residuals);
  if (spec.head.likelihood->traits().has_gaussian_noise())
    gaussian_residuals(spec, data, solution.observations, residuals, scratch);
  if (!spec.uses_laplace()) return residuals;
  const Vector noise = noise_in(spec, data, solution);
  residuals = prior_mean(spec.head, data, scratch);
  for (Index i = 0; i < noise.size(); ++i)
    residuals(i) = solution.mode(i) - residuals(i) + noise(i) * solution.weights(i);
  return residuals;
}

/// Returns the flat gradient by the parameters' values, without priors. `inverse` must come from the solution's solver.
inline Vector evidence_gradient(const RegressionSpec& spec, const Data& data, const Solution& solution,
                                InverseCovariance& inverse, Workers& workers) {
  const Head& head = spec.head;
  const Observations& seen = solution.observations;
  const Index n = seen.rows;
  if (n == 0) return Vector::Zero(spec.gradient_size);
  inverse.update(workers);
  const bool laplace = spec.uses_laplace();
  const Matrix& weights = solution.weights;
  Matrix shift(n, laplace ? 1 : 0);
  if (laplace) {
    const Vector noise = noise_in(spec, data, solution);
    const Matrix left = inverse.left_out(Matrix(n, 0), noise, workers).variance;
    for (Index i = 0; i < n; ++i) {
      const double variance = left(i) / (1 + left(i) / noise(i));
      shift(i) = 0.5 * variance * head.likelihood->curvature(data.y(i), solution.mode(i)).third * noise(i);
    }
  }
  std::optional<AnyKernel> with_slopes;
  if (solution.with_slopes)
    with_slopes.emplace(SlopeKernel(spec.kernel, head.input_scales.get(), SlopeKernel::Pull::parameters));
  auto [gradient, trace] = inverse.pull_back(with_slopes ? *with_slopes : spec.kernel, seen.inputs(data), weights,
                                             shift, {spec.gradient_size, seen.modelled}, workers);
  const Gradient into{gradient.data()};
  const LikelihoodTraits traits = head.likelihood->traits();

  // α + u is the adjoint of the mean, in the units of the kernel. That of a warped target is its opposite.
  Matrix level_adjoint = Matrix::Zero(data.rows(), data.y.cols());
  const View<const double> row_weights = solution.solver->row_weights();
  seen.each([&](Index e, Index at, Index column) {
    const double slope = level_adjoint(at) = (weights(e) + (laplace ? shift(e) : 0)) / head.output_scale(column);
    if (!traits.warped) return;
    const double count = row_weights.rows > 0 ? row_weights(seen.row(e), 0) : 1;
    head.likelihood->warp_backward(data.y(at), column, {-slope, count}, into, workers.scratch());
  });
  head.mean->add_backward(view(data.x), view(level_adjoint), {}, into, workers.scratch());

  if (!traits.has_gaussian_noise()) {
    if (!laplace) view(gradient).add(view(solution.sites.gradient));
  } else if (seen.stacked || with_slopes) {
    // The rows have different noises, and the derivative by each is ½ (αᵢ² − (C⁻¹)ᵢᵢ).
    const Matrix variances = inverse.left_out(Matrix(n, 0), Vector::Zero(n), workers).variance;
    const auto by_noise = [&](Index e) { return 0.5 * (weights(e) * weights(e) - 1 / variances(e)); };
    seen.each([&](Index e, Index, Index column) {
      into(head.likelihood->noise(), column) += by_noise(e) / std::pow(head.output_scale(column), 2);
    });
    seen.each_slope([&](Index e, Index, Index d) {
      into(spec.slope_variance, d) += by_noise(e) * std::pow(slope_factor(head, d), 2);
    });
    if (with_slopes) pull_slopes_to_mean(head, data, seen, weights, into, workers.scratch());
  } else {
    into(head.likelihood->noise()) += trace / std::pow(head.output_scale(0), 2);
  }
  return std::move(gradient);
}

}  // namespace gpstack::detail
