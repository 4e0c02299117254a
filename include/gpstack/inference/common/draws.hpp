// Joint draws from a kernel over many rows.
#pragma once

#include <vector>

#include "gpstack/core/random.hpp"
#include "gpstack/inference/common/covariance.hpp"

namespace gpstack::detail {

/// Standard normal numbers; each column depends only on the key and its place.
template <Precision T>
void fill_normal(View<T> out, std::uint64_t key, Index first_column = 0) {
  for (Index j = 0; j < out.cols; ++j) {
    Random random(key_of(key, first_column + j));
    for (Index i = 0; i < out.rows; ++i) out(i, j) = static_cast<T>(random.normal());
  }
}

/// Independent draws, one to a column, from N(0, k(X) − V Vᵀ), where f holds the features of X. With V = k(X, Z) L⁻ᵀ,
/// that is the GP's covariance given its values at Z.
template <Precision T>
Matrix draw_residuals(const AnyKernel& kernel, ConstView<T> f, ConstView<T> v, Index count, std::uint64_t key,
                      Workers& workers) {
  Factor<T> factor;
  const double unit = jitter_unit<T>(kernel, f, workers.scratch());
  factorise_covariance<T>(kernel, f, v, Vector::Zero(f.rows), unit, factor, workers);
  Buffer<T> normals(f.rows, count);
  fill_normal(normals.view(), key);
  Matrix draws(f.rows, count);
  workers.run(factor.count(), product_of(f.rows, f.rows, count), [&](Index p, Scratch& scratch) {
    const View<T> rows = scratch.matrix<T>(factor.rows(p).count, count);
    multiply<T>(rows, factor.panel(p), normals.view().row_range(0, factor.rows(p).end()));
    view(draws).row_range(factor.rows(p).first, rows.rows).assign(rows);
  });
  return draws;
}

/// One matrix for each draw: the mean, plus as many columns of the deviations as it has.
inline std::vector<Matrix> around(const Matrix& mean, const Matrix& deviations) {
  std::vector<Matrix> draws(to_size(deviations.cols() / mean.cols()), mean);
  for (Index s = 0; Matrix & draw : draws) view(draw).add(view(deviations).col_range(s++ * mean.cols(), mean.cols()));
  return draws;
}

}  // namespace gpstack::detail
