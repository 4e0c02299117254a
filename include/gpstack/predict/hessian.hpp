// The second derivatives of a model's mean.
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "gpstack/inference/common/posterior.hpp"
#include "gpstack/kernels/lag_derivatives.hpp"
#include "gpstack/linalg/elementwise.hpp"

namespace gpstack::detail {

/// Returns the posterior's expansions if the Hessian of E y follows from theirs, and otherwise none.
inline std::vector<Expansion> expansions_for_hessian(const Posterior& posterior) {
  if (!posterior.head.likelihood->traits().gaussian) return {};
  std::vector<Expansion> all = posterior.expansions();
  for (const Expansion& expansion : all) {
    if (!expansion.form.is_stationary() || !expansion.spec->head.mean->is_affine()) return {};
  }
  return all;
}

/// Writes Σ βᵢ ∂²k(x, zᵢ)/∂x², averaged over the components.
inline void hessian_of_expansions(const std::vector<Expansion>& all, Index components, View<const double> x,
                                  Index latent, View<double> hessian, Scratch& scratch) {
  hessian.fill(0);
  const std::span<double> lag = scratch.array<double>(x.cols);
  for (const Expansion& expansion : all) {
    const Index own = latent - expansion.first_latent;
    if (own < 0 || own >= expansion.weights.cols()) continue;
    const double scale = expansion.spec->head.scale_of(own) / static_cast<double>(components);
    for (Index i = 0; i < expansion.centres.rows; ++i) {
      const Scratch::Frame frame(scratch);
      for (Index d = 0; d < x.cols; ++d) lag[to_size(d)] = x(0, d) - expansion.centres(i, d);
      const Jet<double> jet = lag_derivatives(expansion.form, lag, 2, scratch);
      add_scaled<double>(hessian, {&jet.second(0, 0), x.cols, x.cols, x.cols}, scale * expansion.weights(i, own));
    }
  }
}

/// Writes central differences of `gradient`, which fills one row at the present x. x is moved, and put back.
///
/// A `NeighbourGP`'s gradient jumps where its neighbours change. The two one-sided differences then disagree, and the
/// smaller is the one without the jump.
inline void hessian_by_differences(View<double> x, const Vector& steps, FunctionRef<void(View<double>)> gradient,
                                   View<double> hessian, Scratch& scratch) {
  const View<double> sides = scratch.matrix<double>(3, x.cols);
  gradient(sides.row_range(2, 1));
  hessian.fill(0);
  for (Index d = 0; d < x.cols; ++d) {
    if (steps(d) == 0) continue;
    const double centre = x(0, d);
    const double step = std::max(steps(d), 0x1p-50 * std::abs(centre));
    double sizes[2]{};
    for (const Index side : {0, 1}) {
      x(0, d) = centre + (side == 0 ? step : -step);
      gradient(sides.row_range(side, 1));
      for (Index p = 0; p < x.cols; ++p) {
        sides(side, p) = (sides(side, p) - sides(2, p)) / (x(0, d) - centre);
        sizes[side] += std::abs(sides(side, p)) * steps(p);
      }
    }
    x(0, d) = centre;
    const double forward = sizes[0] > 1.1 * sizes[1] ? 0 : (sizes[1] > 1.1 * sizes[0] ? 1 : 0.5);
    for (Index p = 0; p < x.cols; ++p) hessian(p, d) = forward * sides(0, p) + (1 - forward) * sides(1, p);
  }
  symmetrise(hessian);
}

}  // namespace gpstack::detail
