// A natural-gradient step for one Gaussian q = N(m, R Rᵀ), from the ordinary gradients dm and dR.
//
// A step of size γ moves q's inverse covariance a share γ of the way to the one that the batch suggests:
//
//   Q = I − γ sym(Rᵀ dR)          Σ = R Q⁻¹ Rᵀ          m ← m + γ Σ dm
//
// where sym mirrors the lower half and Σ is the new covariance. Under Gaussian noise and fixed inputs, a full batch and
// γ = 1 give the best q at once.
#pragma once

#include "gpstack/core/scratch.hpp"
#include "gpstack/linalg/cholesky.hpp"

namespace gpstack::detail {

/// Halves the step until every Cholesky pivot of Q is above `least_pivot`, which limits how far the covariance can
/// grow. After 30 halvings it leaves q as it was. Only the lower half of dR is read.
inline void natural_step(View<double> mean, View<double> root, View<const double> dmean, View<const double> droot,
                         double size, double least_pivot, Scratch& scratch) {
  const Index m = root.rows;
  const View<double> work = scratch.zeros<double>(m, m);
  const View<double> pull = scratch.zeros<double>(m, m);
  const View<double> q = scratch.zeros<double>(m, m);
  const View<double> floors = scratch.matrix<double>(m, 1);
  floors.fill(least_pivot);
  work.assign_transposed(root);
  for (Index j = 0; j < m; ++j) q.block(j, j, m - j, 1).assign(droot.block(j, j, m - j, 1));
  multiply<double>(pull, work, q, {.left = Shape::upper, .right = Shape::lower, .result = Shape::lower});

  // Q = V Vᵀ with V upper triangular keeps R V⁻ᵀ lower triangular. It is the Cholesky factor with the order reversed.
  for (int halvings = 0;; ++halvings, size /= 2) {
    if (halvings == 30) return;
    for (Index j = 0; j < m; ++j) {
      for (Index i = j; i < m; ++i) q(i, j) = -size * pull(m - 1 - j, m - 1 - i);
      q(j, j) += 1;
    }
    if (cholesky(q, floors.data)) break;
  }
  const auto reverse = [m](View<double> to, View<const double> from) {
    for (Index j = 0; j < m; ++j) std::reverse_copy(from.col(m - 1 - j), from.col(m - 1 - j) + m, to.col(j));
  };
  reverse(work, root);
  solve_rows<double>(work, q, Shape::upper);
  reverse(root, work);

  const View<double> whitened = scratch.zeros<double>(m, 1);
  add_transposed_product<double>(whitened.data, root, dmean.data, 1);
  add_product<double>(mean.data, root, whitened.data, 1, size);
}

}  // namespace gpstack::detail
