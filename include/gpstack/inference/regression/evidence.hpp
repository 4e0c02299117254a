// The evidence of a regression and its gradient, under any likelihood that a solver can serve.
//
// With C = K + noise, weights α and D target columns, the derivative of the evidence by K is ½ (P Qᵀ − D C⁻¹). Under
// Gaussian noise, and with sites, P = Q = α. Under the Laplace approximation the noise is W⁻¹ and the mode moves with K
// (Rasmussen & Williams 2006, section 5.5.1), so
//
//   P = [α, u]     Q = [α + u, α]     u = C⁻¹ W⁻¹ s     sᵢ = ½ Var(fᵢ) ∂³ log p(yᵢ | fᵢ) / ∂fᵢ³
//
// where Var(fᵢ) = vᵢ / (1 + vᵢ Wᵢ) is the posterior variance, and vᵢ the variance that the other rows leave.
#pragma once

#include "gpstack/inference/regression/laplace.hpp"
#include "gpstack/inference/regression/sites.hpp"

namespace gpstack::detail {

/// Computes the factor, the weights and the evidence at the spec's parameters, in the solution's memory if it has any.
inline void solve(const RegressionSpec& spec, const Data& data, Solution& solution, Workers& workers,
                  bool gradient_follows = false) {
  if (!solution.solver) solution.solver = spec.solver->blank();
  solution.observations = Observations(spec, data);
  solution.solver->expect_gradient({gradient_follows ? spec.gradient_size : 0, solution.observations.modelled});
  solution.solver->take_inputs(spec.kernel, solution.observations.inputs(data), workers);
  if (spec.uses_laplace()) return Laplace(spec, data, solution, workers).find_mode();
  if (!spec.head.likelihood->traits().has_gaussian_noise()) return Sites(spec, data, solution, workers).settle();
  solution.solver->factorise(spec.kernel, noise_of_rows(spec.head, data, solution.observations), workers);
  solve_gaussian(spec.head, data, solution, workers);
}

/// The noise that the solution's solver was factorised with. Under the Laplace approximation it is 1 / W.
inline Vector noise_in(const Head& head, const Data& data, const Solution& solution) {
  if (head.likelihood->traits().has_gaussian_noise()) return noise_of_rows(head, data, solution.observations);
  if (solution.mode.size() == 0) return solution.sites.noise;
  Vector noise(data.rows());
  for (Index i = 0; i < noise.size(); ++i)
    noise(i) = 1 / curvature_weight(head.likelihood->curvature(data.y(i), solution.mode(i)));
  return noise;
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
  Matrix p = laplace ? Matrix(n, 2) : solution.weights;
  Matrix q = laplace ? Matrix(n, 2) : solution.weights;
  if (laplace) {
    const Vector noise = noise_in(head, data, solution);
    const Matrix left = inverse.left_out(Matrix(n, 0), noise, workers).variance;
    for (Index i = 0; i < n; ++i) {
      const double variance = left(i) / (1 + left(i) / noise(i));
      p(i, 1) = 0.5 * variance * head.likelihood->curvature(data.y(i), solution.mode(i)).third * noise(i);
    }
    solution.solver->solve(view(p).col_range(1, 1));
    for (Index i = 0; i < n; ++i) {
      p(i, 0) = q(i, 1) = solution.weights(i);
      q(i, 0) = p(i, 0) + p(i, 1);
    }
  }
  auto [gradient, trace] =
      inverse.pull_back(spec.kernel, seen.inputs(data), p, q, {spec.gradient_size, seen.modelled}, workers);
  const Gradient into{gradient.data()};
  const LikelihoodTraits traits = head.likelihood->traits();

  // The first columns of Q are the adjoint of the mean, in the units of the kernel. That of a warped target is its
  // opposite.
  Matrix level_adjoint = Matrix::Zero(data.rows(), data.y.cols());
  const View<const double> row_weights = solution.solver->row_weights();
  seen.each([&](Index e, Index at, Index column) {
    const double slope = level_adjoint(at) = q(e) / head.output_scale(column);
    if (!traits.warped) return;
    const double count = row_weights.rows > 0 ? row_weights(seen.row(e), 0) : 1;
    head.likelihood->warp_backward(data.y(at), column, {-slope, count}, into, workers.scratch());
  });
  head.mean->add_backward(view(data.x), view(level_adjoint), {}, into, workers.scratch());

  if (!traits.has_gaussian_noise()) {
    if (!laplace) view(gradient).add(view(solution.sites.gradient));
  } else if (seen.stacked) {
    const Vector noise = noise_in(head, data, solution);
    const Matrix left = inverse.left_out(Matrix(n, 0), noise, workers).variance;
    for (Index e = 0; e < n; ++e)
      into(head.likelihood->noise(), seen.column(e)) +=
          0.5 * (q(e) * q(e) - 1 / (left(e) + noise(e))) / std::pow(head.output_scale(seen.column(e)), 2);
  } else {
    into(head.likelihood->noise()) += trace / std::pow(head.output_scale(0), 2);
  }
  return std::move(gradient);
}

}  // namespace gpstack::detail
