// Adam for a matrix, in the principal axes of its gradients (SOAP; Vyas et al. 2024).
//
// Adam scales each entry by itself, and so crawls along a valley that lies askew. Here the gradient G is first turned
// to Uᵀ G V, where U and V hold the eigenvectors of running sums of G Gᵀ and Gᵀ G. Adam's step is taken there, and
// turned back.
#pragma once

#include <cmath>

#include "gpstack/linalg/elementwise.hpp"
#include "gpstack/linalg/product.hpp"
#include "gpstack/optimize/adam.hpp"

namespace gpstack::detail {

/// The principal axes of one side of a matrix's gradients. Both members are empty for a side that is not turned.
struct GradientAxes {
  /// The running sum of G Gᵀ, of which only the lower half is kept up.
  Matrix scatter{};
  /// Orthonormal, with an axis in each column.
  Matrix axes{};

  static GradientAxes of_size(Index size) {
    // A longer side would cost more to turn than its gradient costs to compute.
    constexpr Index longest = 512;
    if (size == 1 || size > longest) return {};
    return {Matrix::Zero(size, size), Matrix::Identity(size, size)};
  }

  /// Adds G Gᵀ to the scatter, and replaces G by axesᵀ G.
  void turn(View<double> g, Scratch& scratch) {
    if (axes.size() == 0) return;
    multiply<double>(view(scatter), g, g, {.accumulate = true, .transposed = true, .result = Shape::lower});
    apply_transposed(view(axes), g, scratch);
  }

  /// Replaces G by axes G.
  void turn_back(View<double> g, Scratch& scratch) const {
    if (axes.size() == 0) return;
    const Scratch::Frame frame(scratch);
    const View<double> product = scratch.matrix<double>(g.rows, g.cols);
    multiply<double>(product, view(axes), g);
    g.assign(product);
  }

  /// Brings the axes nearer to the scatter's eigenvectors by one round of orthogonal iteration, and halves the scatter.
  /// Adam's moments follow into the new axes, the second as if the old ones were uncorrelated.
  void renew(View<double> first, View<double> second, Scratch& scratch) {
    const Index size = axes.rows();
    if (size == 0) return;
    const Scratch::Frame frame(scratch);
    mirror_lower(view(scatter));
    double trace = 0;
    for (Index i = 0; i < size; ++i) trace += scatter(i, i);
    if (!(trace > 0 && std::isfinite(trace))) return view(scatter).fill(0);
    // The ridge keeps the axes where they are in directions that no gradient has taken.
    const View<double> next = scratch.matrix<double>(size, size);
    multiply<double>(next, view(scatter), view(axes), {.scale = 1 / trace});
    add_scaled<double>(next, view(axes), 1e-7);
    orthonormalise(next, scratch);
    const View<double> change = scratch.matrix<double>(size, size);
    change.assign(next);
    apply_transposed(view(axes), change, scratch);
    apply_transposed(change, first, scratch);
    multiply_entries<double>(change, change, change);
    apply_transposed(change, second, scratch);
    view(axes).assign(next);
    add_scaled<double>(view(scatter), view(scatter), -0.5);
  }

 private:
  /// Replaces G by Aᵀ G.
  static void apply_transposed(View<const double> a, View<double> g, Scratch& scratch) {
    const Scratch::Frame frame(scratch);
    const View<double> flipped = scratch.matrix<double>(g.cols, g.rows);
    const View<double> product = scratch.matrix<double>(g.cols, g.rows);
    flipped.assign_transposed(g);
    multiply<double>(product, flipped, a);
    g.assign_transposed(product);
  }

  /// Gram–Schmidt, twice for each column, since once loses orthogonality where the columns are nearly dependent.
  static void orthonormalise(View<double> a, Scratch& scratch) {
    const View<double> overlaps = scratch.matrix<double>(a.cols, 1);
    for (Index j = 0; j < a.cols; ++j) {
      for (int round = 0; round < 2; ++round) {
        overlaps.fill(0);
        add_transposed_product<double>(overlaps.data, a.col_range(0, j), a.col(j), 1);
        add_product<double>(a.col(j), a.col_range(0, j), overlaps.data, 1, -1);
      }
      const double length = std::sqrt(dot(a.col_range(j, 1), a.col_range(j, 1)));
      for (Index i = 0; i < a.rows; ++i) a(i, j) /= length;
    }
  }
};

/// What SOAP remembers of one matrix, beside Adam's moments.
struct Soap {
  GradientAxes left{};
  GradientAxes right{};

  static Soap of_shape(Index rows, Index cols) { return {GradientAxes::of_size(rows), GradientAxes::of_size(cols)}; }

  /// Replaces the gradient G by the step. The moments have G's shape without padding, and are in the turned axes.
  void step(View<double> g, const AdamStep& adam, View<double> first, View<double> second, Scratch& scratch) {
    const auto across = [&](View<double> matrix) {
      const View<double> flipped = scratch.matrix<double>(matrix.cols, matrix.rows);
      flipped.assign_transposed(matrix);
      return flipped;
    };
    left.turn(g, scratch);
    const View<double> flipped = across(g);
    right.turn(flipped, scratch);
    for (Index j = 0; j < g.cols; ++j) {
      for (Index i = 0; i < g.rows; ++i) flipped(j, i) = adam.move(flipped(j, i), first(i, j), second(i, j));
    }
    right.turn_back(flipped, scratch);
    g.assign_transposed(flipped);
    left.turn_back(g, scratch);

    // The axes settle within the first steps, and then drift slowly.
    if (adam.count() % (adam.count() < 200 ? 10 : 100) != 0) return;
    left.renew(first, second, scratch);
    const View<double> first_across = across(first);
    const View<double> second_across = across(second);
    right.renew(first_across, second_across, scratch);
    first.assign_transposed(first_across);
    second.assign_transposed(second_across);
  }
};

}  // namespace gpstack::detail
