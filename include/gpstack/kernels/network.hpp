// A small residual network, as the map of a `Warp`. It keeps far inputs far from the data.
#pragma once

#include <algorithm>
#include <cmath>
#include <span>
#include <string>
#include <vector>

#include "gpstack/kernels/network_layer.hpp"
#include "gpstack/kernels/settings.hpp"

namespace gpstack {

/// Standardises the inputs to z, and passes them through one residual layer for each width.
///
/// A layer that does not narrow keeps every distance within a factor of 1 ± bound. One that narrows must send some
/// directions to nothing, whatever its weights. So if any does, (|z| − radius)² is added to every feature of a row
/// beyond the radius of the data. That outgrows the layers, which are at most linear, in every direction.
struct Network {
  static constexpr detail::Setting layer_widths{"widths", 1, 4096};
  static constexpr double usual_bound = 0.95;

  /// Of each layer. The last is the number of features.
  std::vector<Index> widths{};
  /// On the spectral norm of each residual branch.
  double bound{usual_bound};
  std::vector<detail::NetworkLayer> layers = std::vector<detail::NetworkLayer>(widths.size());
  /// Taken from the first data that the network sees, and never learned.
  Parameter centre{};
  Parameter spread{};
  Parameter radius{};

  void visit(const Visitor& visitor) {
    for (std::size_t n = 0; n < layers.size(); ++n) {
      visitor.enter(n)("weights", layers[n].weights, role::weight);
      visitor.enter(n)("bias", layers[n].bias, role::weight);
    }
    Role size = role::origin;
    size.sign = Role::Sign::positive;
    visitor("centre", centre, role::origin);
    visitor("spread", spread, size);
    visitor("radius", radius, size);
  }
  std::string describe() const {
    const std::string chosen = bound == usual_bound ? "" : detail::text(", bound=", bound);
    return detail::text("network(widths=", detail::list_text(widths), chosen, ')');
  }
  void initialize(const KernelStart& start) {
    check(start);
    centre.start_at(start.scales.centre);
    spread.start_at(start.scales.spread);
    if (!radius.is_set()) radius.start_at(radius_of(start));
    layers.resize(widths.size());
    for (std::size_t n = 0; n < layers.size(); ++n) {
      layers[n].initialize(n == 0 ? start.columns() : widths[n - 1], widths[n], bound, detail::text(start.path, n, '.'),
                           detail::key_of(start.seed, start.twin, n));
    }
  }
  Index feature_count() const { return widths.back(); }

  template <Precision T>
  void features(View<const double> x, View<T> f, Scratch& scratch) const {
    forward(x, f, scratch);
    if (!narrows()) return;
    const View<const double> norms = norms_of(x, scratch);
    for (Index i = 0; i < x.rows; ++i) {
      const double excess = std::min(norms(i, 0) - radius(), farthest);
      if (excess <= 0) continue;
      for (Index j = 0; j < f.cols; ++j) f(i, j) += static_cast<T>(excess * excess);
    }
  }

  template <Precision T>
  void features_backward(View<const double> x, View<const T>, View<const T> df, View<double> dx, Gradient gradient,
                         Scratch& scratch) const {
    const auto traces = forward(x, scratch.matrix<T>(df.rows, df.cols), scratch);
    View<const T> pull = df;
    for (std::size_t n = layers.size(); n-- > 0;) {
      pull = layers[n].backward(traces[n], pull, n > 0 || dx, bound, gradient, scratch);
    }
    if (!dx) return;
    for (Index d = 0; d < x.cols; ++d) {
      for (Index i = 0; i < x.rows; ++i) dx(i, d) += double{pull(i, d)} / spread(d);
    }
    if (!narrows()) return;
    const View<const double> norms = norms_of(x, scratch);
    for (Index i = 0; i < x.rows; ++i) {
      const double excess = norms(i, 0) - radius();
      if (excess <= 0 || excess >= farthest) continue;
      double total = 0;
      for (Index j = 0; j < df.cols; ++j) total += double{df(i, j)};
      for (Index d = 0; d < x.cols; ++d)
        dx(i, d) += 2 * excess * total * standardised(x, i, d) / (norms(i, 0) * spread(d));
    }
  }

 private:
  /// The excess stops growing here, so that its square stays within a float's range.
  static constexpr double farthest = 1e8;

  bool narrows() const {
    return std::any_of(layers.begin(), layers.end(), [](const auto& layer) { return layer.narrows(); });
  }
  double standardised(View<const double> x, Index i, Index d) const { return (x(i, d) - centre(d)) / spread(d); }

  View<const double> norms_of(View<const double> x, Scratch& scratch) const {
    const View<double> norms = scratch.zeros<double>(x.rows, 1);
    for (Index d = 0; d < x.cols; ++d) {
      for (Index i = 0; i < x.rows; ++i) norms(i, 0) += standardised(x, i, d) * standardised(x, i, d);
    }
    for (Index i = 0; i < x.rows; ++i) norms(i, 0) = std::sqrt(norms(i, 0));
    return norms;
  }

  /// The largest |z| in the data, and at least the typical one. With no rows, one that normal data rarely exceeds.
  double radius_of(const KernelStart& start) const {
    const double typical = std::sqrt(static_cast<double>(start.columns()));
    if (start.inputs.rows() == 0) return typical + 3;
    Scratch scratch;
    const View<const double> norms = norms_of(view(start.inputs), scratch);
    return std::max(typical, *std::max_element(norms.data, norms.data + norms.rows));
  }

  void check(const KernelStart& start) {
    if (widths.empty()) detail::fail(start.name("widths"), " is empty; give each layer's width, as in {32, 32, 2}");
    for (const Index width : widths) layer_widths.check(width, start);
    if (!(bound > 0 && std::isfinite(bound))) {
      detail::fail(start.name("bound"), " is ", bound, "; it must be a finite number above zero");
    }
    if (start.columns() == 0) detail::fail(start.name("0.weights"), ": a network needs at least one input column");
    check_count(centre, start.name("centre"), start.columns(), "input column");
    check_count(spread, start.name("spread"), start.columns(), "input column");
    check_shape(radius, start.name("radius"), 1);
  }

  template <Precision T>
  std::span<detail::NetworkLayer::Trace<T>> forward(View<const double> x, View<T> f, Scratch& scratch) const {
    const auto traces = scratch.array<detail::NetworkLayer::Trace<T>>(std::ssize(layers));
    View<T> h = scratch.matrix<T>(x.rows, x.cols);
    for (Index d = 0; d < x.cols; ++d) {
      for (Index i = 0; i < x.rows; ++i) h(i, d) = static_cast<T>(standardised(x, i, d));
    }
    for (std::size_t n = 0; n < layers.size(); ++n) {
      const View<T> next = n + 1 == layers.size() ? f : scratch.matrix<T>(x.rows, widths[n]);
      traces[n] = layers[n].forward<T>(h, next, bound, scratch);
      h = next;
    }
    return traces;
  }
};

}  // namespace gpstack
