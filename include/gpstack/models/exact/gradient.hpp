// The gradient of an exact GP's log marginal likelihood.
//
// With R = (K + noise)⁻¹ and D targets, the adjoint of K is ½ (P Qᵀ − D R). Under Gaussian noise P = Q = the weights α.
// Under Laplace the mode moves too, which adds u αᵀ + α uᵀ (Rasmussen & Williams 2006, section 5.5.1). Each tile of the
// adjoint is formed, pulled back through the kernel and dropped.
#pragma once

#include <vector>

#include "gpstack/models/exact/solution.hpp"

namespace gpstack::detail {

/// Keeps its memory from one evaluation to the next.
template <Precision T>
class EvidenceGradient {
 public:
  /// With respect to the parameters' values, in a flat gradient of `size` entries.
  Vector operator()(const AnyKernel& kernel, const Head& head, const Data& data, const Solution<T>& solution,
                    Index size, Workers& workers) {
    const Index n = data.rows();
    if (n == 0) return Vector::Zero(size);
    if (inverse_.size() != n) inverse_ = InverseFactor<T>(n);
    inverse_.invert(solution.factor, workers);

    Matrix level_adjoint(n, data.y.cols());
    const bool gaussian = head.likelihood->traits().gaussian;
    if (!gaussian) add_moving_mode(head, data, solution);
    const View<const T> p = gaussian ? solution.weights.view() : left_.view();
    const View<const T> q = gaussian ? solution.weights.view() : right_.view();
    for (Index d = 0; d < data.y.cols(); ++d) {
      for (Index i = 0; i < n; ++i) level_adjoint(i, d) = double{q(i, d)} / head.output_scale(d);
    }

    const double trace = pull_back_tiles(kernel, solution, p, q, static_cast<double>(data.y.cols()), size, workers);
    pull_back_features(kernel, data, solution, trace * solution.jitter / static_cast<double>(n), workers);
    Vector gradient = Vector::Zero(size);
    for (const Group& group : groups_) view(gradient).add(view(group.gradient));
    head.mean->add_backward(view(data.x), view(level_adjoint), {}, {gradient.data()}, workers.scratch());
    if (gaussian) Gradient{gradient.data()}(head.likelihood->noise()) += trace / std::pow(head.output_scale(0), 2);
    return gradient;
  }

 private:
  /// Tiles are dealt to a number of groups that depends only on the sizes, and the groups are summed in order.
  struct Group {
    Buffer<T> features_adjoint{};
    Vector gradient{};
    double trace{};
  };

  /// P = [α, u] and Q = [α + u, α], with u = R s / W and s = ½ Var(f) ∂³ log p.
  void add_moving_mode(const Head& head, const Data& data, const Solution<T>& solution) {
    const View<T> p = left_.resize(data.rows(), 2);
    const View<T> q = right_.resize(data.rows(), 2);
    const Vector diagonal = inverse_.inverse_diagonal();
    for (Index i = 0; i < p.rows; ++i) {
      const Curvature at = head.likelihood->curvature(data.y(i), solution.mode(i));
      const double noise = 1 / curvature_weight(at);
      p(i, 1) = static_cast<T>(0.5 * noise * (1 - noise * diagonal(i)) * at.third * noise);
    }
    solution.factor.solve_columns(p.col_range(1, 1));
    for (Index i = 0; i < p.rows; ++i) {
      p(i, 0) = q(i, 1) = solution.weights.view()(i, 0);
      q(i, 0) = p(i, 0) + p(i, 1);
    }
  }

  /// Returns the trace of the adjoint.
  double pull_back_tiles(const AnyKernel& kernel, const Solution<T>& solution, View<const T> p, View<const T> q,
                         double targets, Index size, Workers& workers) {
    const View<const T> f = solution.features.view();
    const Index panels = inverse_.count();
    const Index tiles = TileIndex::total(panels);
    const Index count = std::min(tiles, std::clamp<Index>(f.rows / (8 * f.cols + 1), 4, 64));
    groups_.resize(unsign(count));
    workers.run(count, solution.factor.parallel_operations(), [&](Index g, Scratch& scratch) {
      Group& group = groups_[unsign(g)];
      const View<T> df = group.features_adjoint.resize(f.rows, f.cols);
      df.fill(0);
      const std::span<double> own = scratch.array<double>(size);
      double trace = 0;
      for (Index index = g; index < tiles; index += count) {
        const Scratch::Frame frame(scratch);
        const auto [row, col] = TileIndex::at(index, panels);
        const auto down = [rows = inverse_.rows(row)](auto m) { return m.row_range(rows.first, rows.count); };
        const auto across = [rows = inverse_.rows(col)](auto m) { return m.row_range(rows.first, rows.count); };
        // An entry below the diagonal stands for its mirror image too, so only the diagonal keeps the ½.
        const View<T> dk = scratch.matrix<T>(down(f).rows, across(f).rows);
        multiply<T>(dk, down(p), across(q), {.transposed = true});
        inverse_.add_inverse_tile(row, col, -targets, dk);
        if (row != col) {
          kernel.tile_backward<T>({down(f), across(f)}, dk, {down(df), across(df)}, {own.data()}, scratch);
          continue;
        }
        for (Index i = 0; i < dk.rows; ++i) trace += double{dk(i, i) /= 2};
        fill_lower_backward<T>(kernel, down(f), dk, down(df), {own.data()}, scratch);
      }
      group.gradient = copy_of({own.data(), size, 1, size});
      group.trace = trace;
    });
    double trace = 0;
    for (const Group& group : groups_) trace += group.trace;
    return trace;
  }

  /// Once a row. The jitter is a share of the mean of k(x, x), which gives each of those an adjoint of its own.
  void pull_back_features(const AnyKernel& kernel, const Data& data, const Solution<T>& solution,
                          double diagonal_adjoint, Workers& workers) {
    const View<const T> features = solution.features.view();
    const Index count = std::ssize(groups_);
    workers.run(count, product_of(features.rows, features.cols, 20 + count), [&](Index g, Scratch& scratch) {
      const Gradient gradient{groups_[unsign(g)].gradient.data()};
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
        kernel.features_backward<T>(view(data.x).row_range(first, rows), f, df, {}, gradient, scratch);
      }
    });
  }

  InverseFactor<T> inverse_;
  Buffer<T> left_;
  Buffer<T> right_;
  std::vector<Group> groups_;
};

}  // namespace gpstack::detail
