// The evidence of a regression and its gradient, under any likelihood that a solver can serve.
//
// With C = K + noise, weights α and D target columns, the derivative of the evidence by K is ½ (P Qᵀ − D C⁻¹). Under
// Gaussian noise P = Q = α. Under the Laplace approximation the noise is W⁻¹ and the mode moves with K (Rasmussen &
// Williams 2006, section 5.5.1), so
//
//   P = [α, u]     Q = [α + u, α]     u = C⁻¹ W⁻¹ s     sᵢ = ½ Var(fᵢ) ∂³ log p(yᵢ | fᵢ) / ∂fᵢ³
//
// where Var(fᵢ) = (1 − (C⁻¹)ᵢᵢ / Wᵢ) / Wᵢ is the posterior variance.
#pragma once

#include "gpstack/inference/regression/laplace.hpp"

namespace gpstack::detail {

/// Computes the factor, the weights and the evidence at the spec's parameters, in the solution's memory if it has any.
inline void solve(const RegressionSpec& spec, const Data& data, Solution& solution, Workers& workers) {
  if (!solution.solver) solution.solver = spec.solver->blank();
  solution.solver->take_inputs(spec.kernel, data.x, workers);
  if (!spec.head.likelihood->traits().gaussian) return Laplace(spec, data, solution, workers).find_mode();
  solution.solver->factorise(spec.kernel, noise_of_rows(spec.head, data), workers);
  solve_gaussian(spec.head, data, solution, workers.scratch());
}

/// Returns the flat gradient by the parameters' values, without priors. `inverse` must come from the solution's solver.
inline Vector evidence_gradient(const RegressionSpec& spec, const Data& data, const Solution& solution,
                                InverseCovariance& inverse, Workers& workers) {
  const Head& head = spec.head;
  const Index n = data.rows();
  if (n == 0) return Vector::Zero(spec.gradient_size);
  inverse.update(workers);
  const bool gaussian = head.likelihood->traits().gaussian;
  Matrix p = gaussian ? solution.weights : Matrix(n, 2);
  Matrix q = gaussian ? solution.weights : Matrix(n, 2);
  if (!gaussian) {
    const Vector diagonal = inverse.diagonal();
    for (Index i = 0; i < n; ++i) {
      const Curvature at = head.likelihood->curvature(data.y(i), solution.mode(i));
      const double noise = 1 / curvature_weight(at);
      p(i, 1) = 0.5 * noise * (1 - noise * diagonal(i)) * at.third * noise;
    }
    solution.solver->solve(view(p).col_range(1, 1));
    for (Index i = 0; i < n; ++i) {
      p(i, 0) = q(i, 1) = solution.weights(i);
      q(i, 0) = p(i, 0) + p(i, 1);
    }
  }
  auto [gradient, trace] = inverse.pull_back(spec.kernel, data.x, p, q, data.y.cols(), spec.gradient_size, workers);

  // The first columns of Q are the adjoint of the mean, in the units of the kernel.
  const View<double> level_adjoint = view(q).col_range(0, data.y.cols());
  for (Index i = 0; i < data.y.size(); ++i) q(i) /= head.output_scale(i / n);
  head.mean->add_backward(view(data.x), level_adjoint, {}, {gradient.data()}, workers.scratch());
  if (gaussian) Gradient{gradient.data()}(head.likelihood->noise()) += trace / std::pow(head.output_scale(0), 2);
  return std::move(gradient);
}

}  // namespace gpstack::detail
