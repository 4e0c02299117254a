// The solver that factorises the whole covariance: C = L Lᵀ.
#pragma once

#include <algorithm>
#include <memory>
#include <optional>
#include <utility>

#include "gpstack/inference/exact/condition_number.hpp"
#include "gpstack/inference/exact/inverse.hpp"
#include "gpstack/inference/exact/predictions.hpp"
#include "gpstack/inference/exact/solver.hpp"
#include "gpstack/linalg/factor_updates.hpp"

namespace gpstack::detail {

template <Precision T>
class CholeskySolver final : public CholeskyPredictions<T> {
 public:
  std::unique_ptr<Solver> blank() const override { return std::make_unique<CholeskySolver>(); }
  std::string_view name() const override { return "exact"; }
  std::string_view title() const override { return "an exact GP"; }
  Solver::Method method() const override { return Solver::Method::dense; }
  std::string_view precision() const override { return precision_name<T>; }

  /// The inverse is a second triangle, and its groups of tiles each keep an adjoint of the features.
  void check_size(Index rows, Index features, bool with_inverse, double other_bytes) const override {
    const double own =
        (with_inverse ? 2 : 1) * Factor<T>::bytes(rows) + product_of(with_inverse ? 5 : 1, rows, features, sizeof(T));
    const bool triangle_dominates = own + other_bytes < 4 * Factor<T>::bytes(rows);
    check_memory(own + other_bytes, text("an exact GP on ", rows, " rows"),
                 triangle_dominates ? "use SeriesGP, NeighbourGP, or DeepGP, which at depth 1 is a sparse GP"
                                    : "use a kernel with fewer features and parameters");
  }

  double bytes(Index rows, Index features) const override {
    return Factor<T>::bytes(rows) + product_of(rows, features, sizeof(T));
  }

  void take_inputs(const AnyKernel& kernel, const Matrix& x, Workers& workers) override {
    const View<T> features = features_.resize(x.rows(), kernel.feature_count());
    const double operations = product_of(features.rows, features.cols, 20);
    workers.run(divide_up(features.rows, tile_size<T>), operations, [&](Index block, Scratch& scratch) {
      const auto [first, count] = Range::piece(block, tile_size<T>, features.rows);
      kernel.features(view(x).row_range(first, count), features.row_range(first, count), scratch);
    });
    jitter_.unit = jitter_unit<T>(kernel, features, workers.scratch());
  }

  void factorise(const AnyKernel& kernel, const Vector& noise, Workers& workers) override {
    assert(noise.size() == features_.view().rows);
    const Index n = noise.size();
    kept_ = {};
    if (expects_gradient_ && n <= most_kept_rows) {
      const View<T> both = room_.resize(n, 2 * n);
      kept_ = {both.col_range(0, n), both.col_range(n, n)};
    }
    jitter_.share = factorise_covariance<T>(kernel, features_.view(), {}, noise, jitter_.unit, factor_, workers, kept_);
  }
  void expect_gradient(const GradientShape& shape) override { expects_gradient_ = shape.size > 0; }

  /// rᵀ α = |L⁻¹ r|², which cannot come out negative.
  double solve_weights(Matrix& residuals, Workers&) override {
    assert(residuals.rows() == factor_.size());
    const View<T> weights = weights_.resize(residuals.rows(), residuals.cols());
    weights.assign(view(residuals));
    double quadratic_form = 0;
    for (Index d = 0; d < weights.cols; ++d) {
      factor_.solve(weights.col(d));
      for (Index i = 0; i < weights.rows; ++i) quadratic_form += double{weights(i, d)} * double{weights(i, d)};
      factor_.solve_transposed(weights.col(d));
    }
    view(residuals).assign(weights);
    return quadratic_form;
  }

  void drop_workspace() override {
    kept_ = {};
    room_ = {};
  }

  double half_log_determinant() const override { return factor_.half_log_determinant(); }
  std::unique_ptr<InverseCovariance> inverse() const override {
    return std::make_unique<CholeskyInverse<T>>(features_, factor_, jitter_, kept_);
  }
  Jitter jitter() const override { return jitter_; }
  double condition_number() const override { return estimate_condition_number(factor_); }

  /// Appending a row to the factor costs O(n²), so beyond a quarter more rows a fresh factor is left to the caller.
  std::unique_ptr<Solver> with_rows(const AnyKernel& kernel, const Matrix& x, const Vector& noise) const override {
    const Index old = factor_.size();
    const Index added = x.rows() - old;
    if (added > std::max<Index>(old / 4, 1)) return {};
    return derived(kernel, x, jitter_, [&](View<const T> features) {
      Scratch scratch;
      const View<T> k = scratch.matrix<T>(added, x.rows());
      fill_cross<T>(kernel, features.row_range(old, added), features, k, scratch);
      const View<T> diagonal = diagonal_of<T>(kernel, features.row_range(old, added), scratch);
      for (Index i = 0; i < added; ++i)
        k(i, old + i) = diagonal(i, 0) + static_cast<T>(noise(old + i) + jitter_.share * jitter_.unit);
      return detail::with_rows(factor_, k);
    });
  }
  std::unique_ptr<Solver> without_row(const AnyKernel& kernel, const Matrix& x, Index row) const override {
    return derived(kernel, x, jitter_, [&](View<const T>) { return detail::without_row(factor_, row); });
  }
  std::unique_ptr<Solver> with_factor(const AnyKernel& kernel, const Matrix& x,
                                      const SavedFactor& saved) const override {
    return derived(kernel, x, saved.jitter, [&](View<const T>) {
      Factor<T> factor(x.rows());
      for (Index p = 0; p < factor.count(); ++p) factor.tile(p, p).fill(0);
      for (Index i = 0, next = 0; i < factor.size(); ++i) {
        for (Index j = 0; j <= i; ++j) factor(i, j) = static_cast<T>(saved.lower(next++));
      }
      return factor;
    });
  }
  std::optional<SavedFactor> saved_factor() const override {
    if (!by_shortcut_) return {};
    Matrix lower(factor_.size() * (factor_.size() + 1) / 2, 1);
    for (Index i = 0, next = 0; i < factor_.size(); ++i) {
      for (Index j = 0; j <= i; ++j) lower(next++) = double{factor_(i, j)};
    }
    return SavedFactor{std::move(lower), jitter_};
  }

 private:
  using CholeskyPredictions<T>::features_;
  using CholeskyPredictions<T>::factor_;
  using CholeskyPredictions<T>::weights_;

  /// A solver for x, with the factor that `make` derives from their features, if it can.
  static std::unique_ptr<Solver> derived(const AnyKernel& kernel, const Matrix& x, Jitter jitter,
                                         FunctionRef<std::optional<Factor<T>>(View<const T>)> make) {
    auto next = std::make_unique<CholeskySolver>();
    Workers workers;
    next->take_inputs(kernel, x, workers);
    std::optional<Factor<T>> factor = make(next->features_.view());
    if (!factor) return {};
    next->factor_ = std::move(*factor);
    next->jitter_ = jitter;
    next->by_shortcut_ = true;
    return next;
  }

  /// On few rows the kernel costs as much as the factorisation, and its tiles can stay in cache until the gradient.
  static constexpr Index most_kept_rows = 320;
  bool expects_gradient_{};
  Buffer<T> room_;
  KeptTile<T> kept_;

  Jitter jitter_;
  bool by_shortcut_{};
};

template <Precision T>
std::shared_ptr<const Solver> cholesky_solver() {
  return std::make_shared<CholeskySolver<T>>();
}

}  // namespace gpstack::detail
