// A kernel on learned features.
#pragma once

#include <algorithm>
#include <cmath>
#include <concepts>
#include <string>

#include "gpstack/kernels/any_kernel.hpp"
#include "gpstack/kernels/features.hpp"

namespace gpstack {

template <class M, class T>
concept FeatureMapIn = requires(const M& map, View<const double> x, View<double> dx, View<const T> in, View<T> out,
                                Gradient gradient, Scratch& scratch) {
  map.features(x, out, scratch);
  map.features_backward(x, /*features*/ in, /*their adjoint*/ in, dx, gradient, scratch);
};

/// The first half of a `Kernel`, under the same rules: it maps each row to features, which should be of order one.
template <class M>
concept FeatureMap = Visitable<M> && std::copy_constructible<M> && FeatureMapIn<M, double> && FeatureMapIn<M, float> &&
                     requires(M& map, const M& fixed, const KernelStart& start) {
                       map.initialize(start);
                       { fixed.describe() } -> std::convertible_to<std::string>;
                       { fixed.feature_count() } -> std::convertible_to<Index>;
                     };

/// k(a, b) = kernel(map(a), map(b)). Their parameters are under "map." and "kernel.".
///
/// The features are the kernel's, and then the map's, which the backward pass needs.
template <FeatureMap M, Kernel K>
struct Warp {
  M map;
  K kernel;

  void visit(const Visitor& visitor) {
    map.visit(visitor.enter("map"));
    kernel.visit(visitor.enter("kernel").on({}));
  }
  std::vector<AnyKernel> operands() const { return {AnyKernel(kernel)}; }
  static KernelTraits traits() { return {.form = KernelTraits::Form::warp}; }
  std::string describe() const { return detail::text("warp(", map.describe(), ", ", kernel.describe(), ')'); }
  void initialize(const KernelStart& start) {
    KernelStart inner = start;
    inner.path = start.name("map.");
    map.initialize(inner);

    inner.path = start.name("kernel.");
    inner.scales = Scales::standard(map.feature_count());
    map_sample(start, inner);
    // A long start is meant for many input columns. Here the size of the cloud of features takes its place.
    inner.lengthscale = std::min(start.lengthscale, 1.0) * radius_of(inner.inputs);
    kernel.initialize(inner);
  }
  Index feature_count() const { return kernel.feature_count() + map.feature_count(); }
  AnyKernel for_hidden_inputs() const { return AnyKernel(kernel).for_hidden_inputs(); }

  template <Precision T>
  void features(View<const double> x, View<T> f, Scratch& scratch) const {
    map.features(x, mapped(f), scratch);
    kernel.features(widened<T>(mapped(f), scratch), own(f), scratch);
  }
  template <Precision T>
  void tile(Pair<T> pair, View<T> k, Scratch& scratch) const {
    kernel.tile(Pair<T>{own(pair.a), own(pair.b)}, k, scratch);
  }
  template <Precision T>
  void diagonal(View<const T> f, View<T> k, Scratch& scratch) const {
    kernel.diagonal(own(f), k, scratch);
  }

  template <Precision T>
  void features_backward(View<const double> x, View<const T> f, View<const T> df, View<double> dx, Gradient gradient,
                         Scratch& scratch) const {
    const View<double> pull = scratch.zeros<double>(x.rows, map.feature_count());
    kernel.features_backward(widened<T>(mapped(f), scratch), own(f), own(df), pull, gradient, scratch);
    const View<T> narrowed = scratch.matrix<T>(pull.rows, pull.cols);
    narrowed.assign(pull);
    map.features_backward(x, mapped(f), View<const T>(narrowed), dx, gradient, scratch);
  }
  template <Precision T>
  void tile_backward(Pair<T> pair, View<const T> dk, PairAdjoint<T> adjoint, Gradient gradient,
                     Scratch& scratch) const {
    kernel.tile_backward(Pair<T>{own(pair.a), own(pair.b)}, dk, PairAdjoint<T>{own(adjoint.a), own(adjoint.b)},
                         gradient, scratch);
  }
  template <Precision T>
  void diagonal_backward(View<const T> f, View<const T> dk, View<T> df, Gradient gradient, Scratch& scratch) const {
    kernel.diagonal_backward(own(f), dk, own(df), gradient, scratch);
  }

 private:
  template <class T>
  View<T> own(View<T> f) const {
    return f.col_range(0, kernel.feature_count());
  }
  template <class T>
  View<T> mapped(View<T> f) const {
    return f.col_range(kernel.feature_count(), map.feature_count());
  }
  template <Precision T>
  static View<const double> widened(View<const T> h, Scratch& scratch) {
    const View<double> wide = scratch.matrix<double>(h.rows, h.cols);
    wide.assign(h);
    return wide;
  }

  /// Gives the inner kernel the features and targets of evenly spaced rows.
  void map_sample(const KernelStart& start, KernelStart& inner) const {
    const Index rows = std::min<Index>(start.inputs.rows(), 1024);
    const bool has_targets = start.targets.size() == start.inputs.rows();
    Matrix sample(rows, start.columns());
    detail::resize(inner.targets, has_targets ? rows : 0);
    for (Index i = 0; i < rows; ++i) {
      const Index row = i * start.inputs.rows() / rows;
      for (Index d = 0; d < sample.cols(); ++d) sample(i, d) = start.inputs(row, d);
      if (has_targets) inner.targets(i) = start.targets(row);
    }
    detail::resize(inner.inputs, rows, map.feature_count());
    Scratch scratch;
    if (rows > 0) map.features(View<const double>(view(sample)), view(inner.inputs), scratch);
  }

  /// The root mean squared distance from the centre; that of standard features if they do not vary.
  static double radius_of(const Matrix& h) {
    double squares = 0;
    for (Index d = 0; d < h.cols() && h.rows() > 0; ++d) {
      const double centre = view(h).col_range(d, 1).mean();
      for (Index i = 0; i < h.rows(); ++i) squares += (h(i, d) - centre) * (h(i, d) - centre);
    }
    const double radius = std::sqrt(squares / static_cast<double>(std::max<Index>(h.rows(), 1)));
    return radius > 1e-6 ? radius : std::sqrt(static_cast<double>(h.cols()));
  }
};

template <class M, class K>
Warp(M, K) -> Warp<M, K>;

}  // namespace gpstack
