// A kernel whose longest and shortest directions need not be those of the columns.
#pragma once

#include <string>
#include <vector>

#include "gpstack/kernels/any_kernel.hpp"
#include "gpstack/kernels/settings.hpp"

namespace gpstack {
namespace detail {

/// Calls `body(n, j, i)` for entry n of a shear, which adds column i to column j.
template <class Body>
void for_each_shear(Index columns, const Body& body) {
  for (Index j = 1, n = 0; j < columns; ++j) {
    for (Index i = 0; i < j; ++i) body(n++, j, i);
  }
}

inline View<double> sheared(View<const double> x, const Parameter& shear, const Parameter& origin, Scratch& scratch) {
  const View<double> z = scratch.matrix<double>(x.rows, x.cols);
  z.assign(x);
  for_each_shear(x.cols, [&](Index n, Index j, Index i) {
    const double slope = shear(n);
    const double centre = origin(i);
    for (Index row = 0; row < x.rows; ++row) z(row, j) += slope * (x(row, i) - centre);
  });
  return z;
}

/// Given the adjoint of z, it adds to the gradient, and to dx unless that is empty.
inline void shear_backward(View<const double> x, const Parameter& shear, const Parameter& origin, View<const double> dz,
                           View<double> dx, Gradient gradient) {
  if (dx) dx.add(dz);
  for_each_shear(x.cols, [&](Index n, Index j, Index i) {
    for (Index row = 0; row < x.rows; ++row) {
      gradient(shear, n) += dz(row, j) * (x(row, i) - origin(i));
      if (dx) dx(row, i) += dz(row, j) * shear(n);
    }
  });
}

}  // namespace detail

/// k(a, b) = kernel(z(a), z(b)), where zⱼ = xⱼ + Σ shearⱼᵢ (xᵢ − originᵢ) over the columns i before j.
///
/// With a lengthscale for each column under it, the contours of k are ellipses at any angle, which geostatistics calls
/// geometric anisotropy. Unlike a rotation, a shear does not depend on the columns' units. It adds no level to the
/// names of parameters.
struct Sheared {
  AnyKernel kernel;
  /// The entries (1, 0), (2, 0), (2, 1) and so on. Unset, they start at 0.
  Parameter shear{};
  /// The centre of the inputs, which is taken from the data.
  Parameter origin{};

  void visit(const Visitor& visitor) {
    visitor("shear", shear, role::weight);
    visitor("shear_origin", origin, role::origin);
    kernel.visit(visitor);
  }
  std::vector<AnyKernel> operands() const { return {kernel}; }
  KernelTraits traits() const {
    const KernelTraits inner = kernel.traits();
    return {inner.stationary, inner.derivatives, {}, KernelTraits::Form::shear};
  }
  std::string describe() const { return detail::text("sheared(", kernel.describe(), ')'); }
  void initialize(const KernelStart& start) {
    const Index columns = start.columns();
    if (columns < 2) detail::fail(describe(), " needs at least two input columns; on one, use ", kernel.describe());
    for (const detail::Named& entry : detail::parameters_of(kernel)) {
      if (entry.name == "shear") detail::fail(describe(), " is sheared twice; once gives every direction");
    }
    Matrix units(columns * (columns - 1) / 2, 1);
    detail::for_each_shear(
        columns, [&](Index n, Index j, Index i) { units(n) = start.scales.spread(j) / start.scales.spread(i); });
    check_shape(shear, start.name("shear"), units.rows());
    shear.start_at(Matrix::Zero(units.rows(), 1));
    shear.measure_in(units);
    origin.mutable_value() = Matrix(start.scales.centre);
    kernel.initialize(start);
  }
  Index feature_count() const { return kernel.feature_count(); }
  AnyKernel for_hidden_inputs() const { return kernel.for_hidden_inputs(); }

  template <Precision T>
  void features(View<const double> x, View<T> f, Scratch& scratch) const {
    kernel.features(detail::sheared(x, shear, origin, scratch), f, scratch);
  }
  template <Precision T>
  void tile(Pair<T> pair, View<T> k, Scratch& scratch) const {
    kernel.tile(pair, k, scratch);
  }
  template <Precision T>
  void diagonal(View<const T> f, View<T> k, Scratch& scratch) const {
    kernel.diagonal(f, k, scratch);
  }

  template <Precision T>
  void features_backward(View<const double> x, View<const T> f, View<const T> df, View<double> dx, Gradient gradient,
                         Scratch& scratch) const {
    const View<double> dz = scratch.zeros<double>(x.rows, x.cols);
    kernel.features_backward(detail::sheared(x, shear, origin, scratch), f, df, dz, gradient, scratch);
    detail::shear_backward(x, shear, origin, dz, dx, gradient);
  }
  template <Precision T>
  void tile_backward(Pair<T> pair, View<const T> dk, PairAdjoint<T> adjoint, Gradient gradient,
                     Scratch& scratch) const {
    kernel.tile_backward(pair, dk, adjoint, gradient, scratch);
  }
  template <Precision T>
  void diagonal_backward(View<const T> f, View<const T> dk, View<T> df, Gradient gradient, Scratch& scratch) const {
    kernel.diagonal_backward(f, dk, df, gradient, scratch);
  }
};

}  // namespace gpstack
