// The rational quadratic kernel: a mixture of RBFs over all lengthscales.
#pragma once

#include <string>

#include "gpstack/kernels/stationary.hpp"

namespace gpstack {
namespace detail {

/// With u = r² / 2α, φ = exp(−α log(1 + u)).
template <class V>
struct RationalTerms {
  using T = typename V::T;
  V u;
  /// 1 / (1 + u)
  V inverse;
  V logarithm;
  V value;

  GPSTACK_INLINE RationalTerms(const V& r2, T alpha) : u(min(r2 * (T{0.5} / alpha), T(1e30))) {
    const V base = u + T{1};
    inverse = T{1} / base;
    // The second term restores the digits of u that the sum lost, which a large α would magnify.
    logarithm = fma(u - (base - T{1}), inverse, log(base));
    value = exp(logarithm * -alpha);
  }
};

}  // namespace detail

/// k = variance · (1 + r² / 2α)^−α, with r² = Σ ((a_d − b_d) / lengthscale_d)².
struct RationalQuadratic {
  /// One for all columns, or one for each. Unset, it is one for each.
  Parameter lengthscale{};
  Parameter variance{};
  Parameter alpha{};
  /// The centre of the inputs. It is taken from the data, and only affects rounding.
  Parameter origin{};

  void visit(const Visitor& visitor) {
    visitor("variance", variance, role::variance);
    visitor("lengthscale", lengthscale, role::length);
    visitor("alpha", alpha, {.sign = Role::Sign::positive, .lowest = 1e-4, .highest = 1e6});
    visitor("origin", origin, role::origin);
  }
  static KernelTraits traits() {
    return {
        .stationary = true, .derivatives = KernelTraits::smooth, .process = KernelTraits::Process::rational_quadratic};
  }
  static std::string describe() { return "rational_quadratic"; }
  void initialize(const KernelStart& start) {
    detail::ScaledInputs::initialize(lengthscale, origin, start);
    start.start_variance(variance);
    check_shape(alpha, start.name("alpha"), 1);
    alpha.start_at(1);
    alpha.measure_in(1);
  }
  Index feature_count() const { return origin.size(); }

  template <Precision T>
  void features(View<const double> x, View<T> f, Scratch&) const {
    detail::ScaledInputs{lengthscale, origin}.forward(x, f);
  }
  template <Precision T>
  void tile(Pair<T> pair, View<T> k, Scratch&) const {
    detail::squared_distances(pair.a, pair.b, k);
    const auto shape = static_cast<T>(alpha());
    const auto scale = static_cast<T>(variance());
    detail::vectorised<T>(k.rows, [k, shape, scale]<class S>(S strip) GPSTACK_INLINE {
      for (Index j = 0; j < k.cols; ++j) {
        strip.store(k.col(j), detail::RationalTerms<detail::ValueOf<S>>(strip.load(k.col(j)), shape).value * scale);
      }
    });
  }
  template <Precision T>
  void diagonal(View<const T>, View<T> k, Scratch&) const {
    k.fill(static_cast<T>(variance()));
  }

  template <Precision T>
  void features_backward(View<const double>, View<const T> f, View<const T> df, View<double> dx, Gradient gradient,
                         Scratch&) const {
    detail::ScaledInputs{lengthscale, origin}.backward(f, df, dx, gradient);
  }
  /// ∂φ/∂r² = −φ / 2(1 + u), and ∂φ/∂α = φ (u / (1 + u) − log(1 + u)).
  template <Precision T>
  void tile_backward(Pair<T> pair, View<const T> dk, PairAdjoint<T> adjoint, Gradient gradient,
                     Scratch& scratch) const {
    const View<T> w = scratch.matrix<T>(dk.rows, dk.cols);
    detail::squared_distances(pair.a, pair.b, w);
    const auto shape = static_cast<T>(alpha());
    const auto scale = static_cast<T>(variance());
    double by_variance = 0;
    double by_alpha = 0;
    detail::vectorised<T>(w.rows, [w, dk, shape, scale, &by_variance, &by_alpha]<class S>(S strip) GPSTACK_INLINE {
      detail::ValueOf<S> pulls = T{0};
      detail::ValueOf<S> bends = T{0};
      for (Index j = 0; j < w.cols; ++j) {
        const detail::RationalTerms<detail::ValueOf<S>> terms(strip.load(w.col(j)), shape);
        const auto pull = strip.load(dk.col(j)) * terms.value;
        pulls = pulls + pull;
        bends = fma(pull, terms.u * terms.inverse - terms.logarithm, bends);
        strip.store(w.col(j), pull * terms.inverse * -scale);
      }
      by_variance += double{sum(pulls)};
      by_alpha += double{sum(bends)};
    });
    gradient(variance) += by_variance;
    gradient(alpha) += by_alpha * variance();
    detail::squared_distances_backward<T>(pair.a, pair.b, w, adjoint.a, adjoint.b);
  }
  template <Precision T>
  void diagonal_backward(View<const T>, View<const T> dk, View<T>, Gradient gradient, Scratch&) const {
    gradient(variance) += dk.sum();
  }
};

}  // namespace gpstack
