// Predictions from C = L Lᵀ and the weights α:
//
//   mean = k(x, X) α          variance = k(x, x) − |L⁻¹ k(X, x)|²
#pragma once

#include <utility>
#include <vector>

#include "gpstack/core/limits.hpp"
#include "gpstack/inference/common/draws.hpp"
#include "gpstack/inference/common/path.hpp"
#include "gpstack/inference/regression/slopes.hpp"
#include "gpstack/inference/regression/solver.hpp"

namespace gpstack::detail {

/// The half of the Cholesky solver that reads the factor. `CholeskySolver` is the half that makes it.
template <Precision T>
class CholeskyPredictions : public Solver {
 public:
  Index block_rows() const override { return tile_size<T>; }
  double operations_per_row(const AnyKernel& kernel) const override {
    return product_of(factor_.size(), static_cast<double>(factor_.size()) + entry_operations(kernel)) + 1000;
  }

  void marginals(const Term& term, View<const double> x, MarginalViews out, Scratch& scratch) const override {
    const Scratch::Frame frame(scratch);
    const View<const T> known = features_.view().col_range(term.features.first, term.features.count);
    const View<const T> weights = weights_.view();
    const View<T> f = features_of<T>(term.kernel(), x, scratch);
    const View<T> k = scratch.matrix<T>(x.rows, known.rows);
    const View<T> mean = scratch.zeros<T>(x.rows, weights.cols);
    const View<T> column{k.data, known.rows, 1, known.rows};
    if (x.rows == 1) {  // a lone row is a column too, and vectorises that way
      fill_cross<T>(term.kernel(), known, f, column, scratch);
      add_transposed_product<T>(mean.data, weights, k.data, 1);
    } else {
      fill_cross<T>(term.kernel(), f, known, k, scratch);
      multiply<T>(mean, k, weights);
    }
    out.mean.assign(mean);
    if (!out.variance) return;

    const View<T> variance = diagonal_of<T>(term.kernel(), f, scratch);
    factor_.solve_rows(k);
    if (x.rows == 1) {
      add_transposed_product<T>(variance.data, column, k.data, -1);
    } else {
      add_row_dots<T>(variance.data, k, k, -1);
    }
    for (Index l = 0; l < out.variance.cols; ++l) {
      for (Index i = 0; i < x.rows; ++i) out.variance(i, l) = std::max(double{variance(i, 0)}, 0.0);
    }
  }

  void differentiate(const AnyKernel& kernel, View<const double> x, Index gradient_size, Scratch& scratch,
                     UseMarginals use) const override {
    differentiate_prediction<T>(kernel, features_.view(), weights_.view(), factor_, x, gradient_size, scratch, use);
  }

  /// Several columns of weights share one forward pass. For one, the backward pass alone is quicker.
  void differentiate_mean(const AnyKernel& kernel, View<const double> x, Index gradient_size, Scratch& scratch,
                          UseMarginals use) const override {
    const Scratch::Frame frame(scratch);
    const View<const T> weights = weights_.view();
    const Pair<T> pair{features_.view(), features_of<T>(kernel, x, scratch)};
    KeptTile<T> kept;
    if (weights.cols > 1 && weights.rows > 0) {
      kept = {scratch.matrix<T>(weights.rows, 1), scratch.matrix<T>(weights.rows, 1)};
      kernel.tile<T>(pair, kept.values, scratch, kept);
    }
    use(MarginalViews::zeros(1, weights.cols, scratch), [&](MarginalViews adjoint, View<double> dx) {
      for (Index l = 0; l < weights.cols; ++l) {
        if (adjoint.mean(0, l) == 0) continue;
        const Scratch::Frame inner(scratch);
        const View<double> own = scratch.zeros<double>(1, dx.cols);
        pull_to_point<T>(kernel, pair, x, weights.col_range(l, 1), kept, own, gradient_size, scratch);
        for (Index d = 0; d < dx.cols; ++d) dx(0, d) += adjoint.mean(0, l) * own(0, d);
      }
    });
  }

  void whiten(View<double> rows, Scratch& scratch) const override {
    const Scratch::Frame frame(scratch);
    const View<T> own = scratch.matrix<T>(rows.rows, rows.cols);
    own.assign(rows);
    factor_.solve_rows(own);
    rows.assign(own);
  }
  void whiten_transposed(View<double> columns, Scratch& scratch) const override {
    const Scratch::Frame frame(scratch);
    const View<T> own = scratch.matrix<T>(columns.rows, columns.cols);
    own.assign(columns);
    for (Index j = 0; j < own.cols; ++j) factor_.solve_transposed(own.col(j));
    columns.assign(own);
  }

  Matrix covariance(const AnyKernel& kernel, const Matrix& x) const override {
    Workers workers;
    const std::pair<Buffer<T>, Buffer<T>> both = whitened_cross(kernel, x, workers);
    const Index n = x.rows();
    const Index panels = divide_up(n, tile_size<T>);
    const double operations = product_of(0.5, n, n, entry_operations(kernel) + product_of(2, factor_.size()));
    Matrix result(n, n);
    workers.run(TileIndex::total(panels), operations, [&](Index task, Scratch& scratch) {
      const Range rows = Range::piece(TileIndex::by_rows(task).row, tile_size<T>, n);
      const Range columns = Range::piece(TileIndex::by_rows(task).col, tile_size<T>, n);
      const View<T> tile = scratch.matrix<T>(rows.count, columns.count);
      fill_tile<T>(kernel, both.first.view(), both.second.view(), rows, columns, tile, scratch);
      view(result).block(rows.first, columns.first, rows.count, columns.count).assign(tile);
    });
    mirror_lower(view(result));
    for (Index i = 0; i < x.rows(); ++i) result(i, i) = std::max(result(i, i), 0.0);
    return result;
  }

  std::vector<Matrix> sample(const AnyKernel& kernel, const Matrix& x, const SampleOptions& options) const override {
    Workers workers;
    const auto [features, whitened] = whitened_cross(kernel, x, workers);
    Matrix mean = Matrix::Zero(x.rows(), weights_.view().cols);
    for (Index first = 0; first < x.rows() && !options.prior; first += tile_size<T>) {
      const Index count = std::min(tile_size<T>, x.rows() - first);
      marginals(Term(kernel, {}), view(x).row_range(first, count), {view(mean).row_range(first, count)},
                workers.scratch());
    }
    const Matrix residuals =
        draw_residuals<T>(kernel, features.view(), options.prior ? View<const T>{} : whitened.view(),
                          options.count * mean.cols(), options.seed, workers);
    return around(mean, residuals);
  }

 protected:
  Buffer<T> features_;
  Factor<T> factor_;
  Buffer<T> weights_;

 private:
  /// Returns the features of x, and k(x, X) L⁻ᵀ.
  std::pair<Buffer<T>, Buffer<T>> whitened_cross(const AnyKernel& kernel, const Matrix& x, Workers& workers) const {
    check_memory(product_of(x.rows(), 2 * x.rows() + factor_.size() + kernel.feature_count(), 8),
                 text("a joint result at ", x.rows(), " points"),
                 "use fewer points; predict gives each point's own variance in bounded memory");
    Buffer<T> features(x.rows(), kernel.feature_count());
    Buffer<T> whitened(x.rows(), factor_.size());
    const double operations = product_of(x.rows(), operations_per_row(kernel));
    workers.run(divide_up(x.rows(), tile_size<T>), operations, [&](Index block, Scratch& scratch) {
      const auto [first, count] = Range::piece(block, tile_size<T>, x.rows());
      const View<T> f = features.view().row_range(first, count);
      const View<T> k = scratch.matrix<T>(count, factor_.size());
      kernel.features(view(x).row_range(first, count), f, scratch);
      fill_cross<T>(kernel, f, features_.view(), k, scratch);
      factor_.solve_rows(k);
      whitened.view().row_range(first, count).assign(k);
    });
    return {std::move(features), std::move(whitened)};
  }
};

}  // namespace gpstack::detail
