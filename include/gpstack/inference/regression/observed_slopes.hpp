// What observed slopes add to a regression under Gaussian noise. Each is one more row of the solver, in the units of
// `SlopeKernel`: its residual is (slope − ∂m/∂x_d) · spread_d / output_scale.
#pragma once

#include <cmath>
#include <vector>

#include "gpstack/inference/regression/observations.hpp"
#include "gpstack/linalg/cholesky.hpp"

namespace gpstack::detail {

inline double slope_factor(const Head& head, Index input) {
  return head.input_scales.spread(input) / head.output_scale(0);
}

/// Writes the slopes' residuals, and returns the sum of the logarithms of their factors.
inline double write_slope_residuals(const RegressionSpec& spec, const Data& data, const Observations& seen,
                                    Matrix& residuals, Scratch& scratch) {
  if (data.slopes.size() == 0) return 0;
  Matrix level = Matrix::Zero(data.rows(), data.x.cols());
  Vector unused = Vector::Zero(spec.gradient_size);
  spec.head.mean->add_backward(view(data.x), view(Matrix(Matrix::Ones(data.rows(), 1))), view(level), {unused.data()},
                               scratch);
  double log_factors = 0;
  seen.each_slope([&](Index e, Index row, Index d) {
    residuals(e) = (data.slopes(row, d) - level(row, d)) * slope_factor(spec.head, d);
    log_factors += std::log(slope_factor(spec.head, d));
  });
  return log_factors;
}

/// Adds the gradient of the evidence by the mean's parameters, through its slopes. A mean has no mixed derivatives, so
/// these are central differences, which are exact for one that is quadratic in x.
inline void pull_slopes_to_mean(const Head& head, const Data& data, const Observations& seen, const Matrix& weights,
                                Gradient gradient, Scratch& scratch) {
  const Index count = seen.rows - data.rows();
  Matrix x(2 * count, data.x.cols());
  Matrix adjoint(2 * count, 1);
  seen.each_slope([&](Index e, Index row, Index d) {
    const Index at = 2 * (e - data.rows());
    for (const Index side : {0, 1}) {
      view(x).row_range(at + side, 1).assign(view(data.x).row_range(row, 1));
      x(at + side, d) += (side == 0 ? 1e-4 : -1e-4) * head.input_scales.spread(d);
    }
    adjoint(at) = weights(e) * slope_factor(head, d) / (x(at, d) - x(at + 1, d));
    adjoint(at + 1) = -adjoint(at);
  });
  head.mean->add_backward(view(x), view(adjoint), {}, gradient, scratch);
}

/// What the other rows say of each row's g, when its slopes are left out with its value. With B the block of C⁻¹ for
/// those, the mean is r − B⁻¹ α and the variance B⁻¹ − noise, of which the value's entries are returned.
inline Marginals rows_left_out(const Solver& solver, const Observations& seen, const Matrix& residuals,
                               const Matrix& weights, const Vector& noise, Index rows, Workers& workers) {
  std::vector<std::vector<Index>> blocks(to_size(rows));
  seen.each_slope([&](Index e, Index row, Index) { blocks[to_size(row)].push_back(e); });
  Marginals others{Matrix(rows, 1), Matrix(rows, 1)};
  workers.run(rows, product_of(seen.rows, seen.rows, seen.rows), [&](Index row, Scratch& scratch) {
    // The value comes last, so the last pivot of B's factor is all that its marginal needs.
    std::vector<Index>& own = blocks[to_size(row)];
    own.push_back(row);
    const Index size = std::ssize(own);
    const View<double> units = scratch.zeros<double>(size, seen.rows);
    const View<double> block = scratch.matrix<double>(size, size);
    const View<double> pull = scratch.matrix<double>(size, 1);
    for (Index i = 0; i < size; ++i) {
      units(i, own[to_size(i)]) = 1;
      pull(i, 0) = weights(own[to_size(i)]);
    }
    solver.whiten(units, scratch);
    multiply<double>(block, units, units, {.transposed = true});
    if (!cholesky(block, scratch.zeros<double>(size, 1).data))
      fail<NumericalError>("row ", row, " cannot be left out, as K + noise is singular; bound the noise from below");
    solve_vector<double>(pull.data, block);
    const double pivot = block(size - 1, size - 1);
    others.mean(row) = residuals(row) - pull(size - 1, 0) / pivot;
    others.variance(row) = 1 / (pivot * pivot) - noise(row);
  });
  return others;
}

}  // namespace gpstack::detail
