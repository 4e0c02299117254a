// C⁻¹ from a Cholesky factor. It is never stored: each tile of the adjoint is formed, pulled back and dropped.
#pragma once

#include <vector>

#include "gpstack/inference/common/covariance.hpp"
#include "gpstack/inference/regression/solver.hpp"

namespace gpstack::detail {

template <Precision T>
class CholeskyInverse final : public InverseCovariance {
 public:
  CholeskyInverse(const Buffer<T>& features, const Factor<T>& factor, const Jitter& jitter, const KeptTile<T>& kept)
      : features_(features), factor_(factor), jitter_(jitter), kept_(kept) {}

  void update(Workers& workers) override {
    if (inverse_.size() != factor_.size()) inverse_ = InverseFactor<T>(factor_.size());
    inverse_.invert(factor_, workers);
  }

  Marginals left_out(const Matrix& residuals, const Vector& noise, Workers&) override {
    const Vector diagonal = inverse_.inverse_diagonal();
    const View<T> weights = left_.resize(residuals.rows(), residuals.cols());
    weights.assign(view(residuals));
    factor_.solve_columns(weights);
    Marginals others{residuals, Matrix(noise.size(), 1)};
    for (Index i = 0; i < noise.size(); ++i) {
      for (Index d = 0; d < weights.cols; ++d) others.mean(i, d) -= double{weights(i, d)} / diagonal(i);
      others.variance(i) = 1 / diagonal(i) - noise(i);
    }
    return others;
  }

  /// The weights' part of the adjoint is ½ P Qᵀ, with P = [α, u] and Q = [α + u, α].
  Adjoints pull_back(const AnyKernel& kernel, const Matrix& x, const Matrix& weights, Matrix& shift,
                     const GradientShape& shape, Workers& workers) override {
    const View<T> p = left_.resize(weights.rows(), weights.cols() + shift.cols());
    const View<T> q = right_.resize(p.rows, p.cols);
    const View<T> u = p.col_range(weights.cols(), shift.cols());
    p.col_range(0, weights.cols()).assign(view(weights));
    q.col_range(0, weights.cols()).assign(view(weights));
    q.col_range(weights.cols(), u.cols).assign(view(weights));
    u.assign(view(shift));
    factor_.solve_columns(u);
    view(shift).assign(u);
    q.col_range(0, u.cols).add(u);
    const double trace =
        pull_back_tiles(kernel, left_.view(), right_.view(), static_cast<double>(shape.targets), shape.size, workers);
    pull_back_features(kernel, x, trace * jitter_.share / static_cast<double>(x.rows()), workers);
    Vector gradient = Vector::Zero(shape.size);
    for (const Group& group : groups_) view(gradient).add(view(group.gradient));
    return {std::move(gradient), trace};
  }

 private:
  /// Tiles are dealt to a number of groups that depends only on the sizes, and the groups are summed in order. The
  /// later rows' tiles cost less, so the threads end close together.
  struct Group {
    Buffer<T> features_adjoint{};
    Vector gradient{};
    double trace{};
  };

  /// Forms each lower tile of the adjoint ½ (P Qᵀ − targets · C⁻¹), and pulls it back to the groups' gradients and
  /// adjoints of the features. Returns the adjoint's trace.
  double pull_back_tiles(const AnyKernel& kernel, View<const T> p, View<const T> q, double targets, Index size,
                         Workers& workers) {
    const View<const T> f = features_.view();
    const Index tiles = TileIndex::total(inverse_.count());
    const Index count = std::min(tiles, std::clamp<Index>(f.rows / (8 * f.cols + 1), 4, 64));
    groups_.resize(to_size(count));
    workers.run(count, factor_.parallel_operations(), [&](Index g, Scratch& scratch) {
      Group& group = groups_[to_size(g)];
      const View<T> df = group.features_adjoint.resize(f.rows, f.cols);
      df.fill(0);
      const std::span<double> own = scratch.array<double>(size);
      double trace = 0;
      for (Index index = g * tiles / count; index < (g + 1) * tiles / count; ++index) {
        const Scratch::Frame frame(scratch);
        const auto [row, col] = TileIndex::by_rows(index);
        const auto down = [rows = inverse_.rows(row)](auto m) { return m.row_range(rows.first, rows.count); };
        const auto across = [rows = inverse_.rows(col)](auto m) { return m.row_range(rows.first, rows.count); };
        // An entry below the diagonal stands for its mirror image too, so only the diagonal keeps the ½.
        const View<T> dk = scratch.matrix<T>(down(f).rows, across(f).rows);
        multiply<T>(dk, down(p), across(q), {.transposed = true});
        inverse_.add_inverse_tile(row, col, -targets, dk);
        const KeptTile<T> kept = kept_.block(inverse_.rows(row).first, inverse_.rows(col).first, dk.rows, dk.cols);
        if (row != col) {
          kernel.tile_backward<T>({down(f), across(f)}, dk, {down(df), across(df)}, {own.data()}, scratch, kept);
          continue;
        }
        for (Index i = 0; i < dk.rows; ++i) trace += double{dk(i, i) /= 2};
        fill_lower_backward<T>(kernel, down(f), dk, down(df), {own.data()}, scratch, usual_band<T>, kept);
      }
      group.gradient = copy_of({own.data(), size, 1, size});
      group.trace = trace;
    });
    double trace = 0;
    for (const Group& group : groups_) trace += group.trace;
    return trace;
  }

  /// Sums the groups' adjoints of the features, and pulls them back to the parameters. The jitter is a share of the
  /// mean of k(x, x), so each k(x, x) also gets `diagonal_adjoint` = trace · share / n.
  void pull_back_features(const AnyKernel& kernel, const Matrix& x, double diagonal_adjoint, Workers& workers) {
    const View<const T> features = features_.view();
    const Index count = std::ssize(groups_);
    workers.run(count, product_of(features.rows, features.cols, 20 + count), [&](Index g, Scratch& scratch) {
      const Gradient gradient{groups_[to_size(g)].gradient.data()};
      for (Index block = g; block < inverse_.count(); block += count) {
        const Scratch::Frame frame(scratch);
        const auto [first, rows] = inverse_.rows(block);
        const View<const T> f = features.row_range(first, rows);
        const View<T> df = scratch.zeros<T>(rows, f.cols);
        for (Group& group : groups_) add_scaled<T>(df, group.features_adjoint.view().row_range(first, rows));
        if (diagonal_adjoint != 0) {
          const View<T> dk = scratch.matrix<T>(rows, 1);
          dk.fill(static_cast<T>(diagonal_adjoint));
          kernel.diagonal_backward<T>(f, dk, df, gradient, scratch);
        }
        kernel.features_backward<T>(view(x).row_range(first, rows), f, df, {}, gradient, scratch);
      }
    });
  }

  const Buffer<T>& features_;
  const Factor<T>& factor_;
  const Jitter& jitter_;
  const KeptTile<T>& kept_;
  InverseFactor<T> inverse_;
  Buffer<T> left_;
  Buffer<T> right_;
  std::vector<Group> groups_;
};

}  // namespace gpstack::detail
