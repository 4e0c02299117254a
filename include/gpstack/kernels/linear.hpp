// The linear kernel: Bayesian linear regression through the origin.
#pragma once

#include <cmath>
#include <string>

#include "gpstack/kernels/features.hpp"
#include "gpstack/kernels/settings.hpp"

namespace gpstack {

/// k = Σ variance_d a_d b_d
struct Linear {
  /// The prior variance of the slopes: one for all columns, or one for each. Unset, it is one for each.
  Parameter variance{};
  /// Set by `initialize`.
  Index columns{};

  void visit(const Visitor& visitor) { visitor("variance", variance, role::variance); }
  static KernelTraits traits() {
    return {.derivatives = KernelTraits::smooth, .process = KernelTraits::Process::linear};
  }
  static std::string describe() { return "linear"; }
  void initialize(const KernelStart& start) {
    columns = start.columns();
    check_count(variance, start.name("variance"), columns, "input column");
    const Vector typical = detail::dot_product_scales(start.scales);
    if (variance.size() == 1 || columns == 0)
      return start.start_variance(variance, columns > 0 ? view(typical).mean() : 1);
    detail::start_variances(variance, typical, start);
    variance.hold(!start.carries_variance && !variance.is_given());
  }
  Index feature_count() const { return columns; }

  template <Precision T>
  void features(View<const double> x, View<T> f, Scratch&) const {
    for (Index d = 0; d < x.cols; ++d) {
      const double root = std::sqrt(variance(d));
      for (Index i = 0; i < x.rows; ++i) f(i, d) = static_cast<T>(x(i, d) * root);
    }
  }
  template <Precision T>
  void tile(Pair<T> pair, View<T> k, Scratch&) const {
    detail::dot_tile(pair, k);
  }
  template <Precision T>
  void diagonal(View<const T> f, View<T> k, Scratch&) const {
    detail::dot_diagonal(f, k);
  }

  template <Precision T>
  void features_backward(View<const double> x, View<const T>, View<const T> df, View<double> dx, Gradient gradient,
                         Scratch&) const {
    for (Index d = 0; d < x.cols; ++d) {
      const double root = std::sqrt(variance(d));
      double by_root = 0;
      for (Index i = 0; i < x.rows; ++i) by_root += double{df(i, d)} * x(i, d);
      gradient(variance, d) += by_root / (2 * root);
      if (!dx) continue;
      for (Index i = 0; i < x.rows; ++i) dx(i, d) += double{df(i, d)} * root;
    }
  }
  template <Precision T>
  void tile_backward(Pair<T> pair, View<const T> dk, PairAdjoint<T> adjoint, Gradient, Scratch&) const {
    detail::dot_tile_backward(pair, dk, adjoint);
  }
  template <Precision T>
  void diagonal_backward(View<const T> f, View<const T> dk, View<T> df, Gradient, Scratch&) const {
    detail::dot_diagonal_backward(f, dk, df);
  }
};

}  // namespace gpstack
