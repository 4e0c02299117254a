// The arc-cosine kernels (Cho and Saul 2009): one infinitely wide layer of steps, ReLUs or squared ReLUs.
#pragma once

#include <cmath>
#include <limits>
#include <numbers>
#include <string>

#include "gpstack/kernels/features.hpp"
#include "gpstack/kernels/stationary.hpp"

namespace gpstack {
namespace detail {

/// Jₙ(θ) / π and its derivative in cos θ, from the squared distance of two unit vectors. That keeps small angles
/// accurate, which their dot product would not.
template <class V>
struct ArcTerms {
  using T = typename V::T;
  V value;
  V slope;

  GPSTACK_INLINE ArcTerms(const V& r2, Index order) {
    constexpr T inverse_pi = std::numbers::inv_pi_v<T>;
    const V half_sine = sqrt(r2) * T{0.5};
    const V half_cosine = sqrt(max(fma(r2, T{-0.25}, T{1}), T{0}));
    const V cosine = fma(r2, T{-0.5}, T{1});
    const V sine = half_sine * half_cosine * (2 * inverse_pi);
    const V rest = fma(arctangent(half_sine / (half_cosine + T{1})), -4 * inverse_pi, T{1});
    const V first = fma(rest, cosine, sine);
    if (order == 0) {
      // At θ = 0 any finite slope serves, as it multiplies a difference of zero.
      value = rest;
      slope = (inverse_pi * inverse_pi) / max(sine, std::numeric_limits<T>::epsilon());
    } else if (order == 1) {
      value = first;
      slope = rest;
    } else {
      value = fma(fma(first, T{2}, sine), cosine, rest);
      slope = first * T{4};
    }
  }

 private:
  /// For t in [0, 1]. Halving the angle twice brings it below 0.2, where the series is short.
  GPSTACK_INLINE static V arctangent(const V& t) {
    const V half = t / (sqrt(fma(t, t, T{1})) + T{1});
    const V quarter = half / (sqrt(fma(half, half, T{1})) + T{1});
    const V square = quarter * quarter * T{-1};
    V series = T{0};
    for (int n = std::is_same_v<T, double> ? 21 : 9; n > 0; n -= 2) series = fma(series, square, 4 / static_cast<T>(n));
    return series * quarter;
  }
};

}  // namespace detail

/// k = variance · (|u| |v|)ⁿ Jₙ(θ) / π, where θ is the angle between u = (1, (a − origin) / lengthscale) and v
/// likewise. J₀ = π − θ, J₁ = sin θ + (π − θ) cos θ, and J₂ = 3 sin θ cos θ + (π − θ)(1 + 2 cos² θ).
///
/// The features are u / |u|, and then |u|ⁿ.
struct ArcCosine {
  static constexpr detail::Setting orders{"order", 0, 2};

  Index order{1};
  /// One for all columns, or one for each. Unset, it is one for each.
  Parameter lengthscale{};
  Parameter variance{};
  /// Unset, it is the centre of the inputs. Never learned.
  Parameter origin{};
  /// Set by `initialize`.
  Index columns{};

  void visit(const Visitor& visitor) {
    visitor("variance", variance, role::variance);
    visitor("lengthscale", lengthscale, role::length);
    visitor("origin", origin, {.about = Role::About::inputs, .constant = true});
  }
  KernelTraits traits() const { return {.derivatives = static_cast<int>(order), .kinked = order == 0}; }
  std::vector<detail::SettingValue> settings() { return {{orders, &order}}; }
  std::string describe() const { return detail::text("arc_cosine(order=", order, ')'); }
  void initialize(const KernelStart& start) {
    orders.check(order, start);
    columns = start.columns();
    check_count(lengthscale, start.name("lengthscale"), columns, "input column");
    check_count(origin, start.name("origin"), columns, "input column");
    const double length = std::sqrt(static_cast<double>(columns) * detail::duplicate_factor(start.twin));
    lengthscale.start_at(start.scales.spread * length);
    lengthscale.measure_in(start.scales.spread);
    origin.start_at(start.scales.centre);
    start.start_variance(variance, peak() * std::pow(2.0, static_cast<double>(order)));
  }
  Index feature_count() const { return columns + 2; }

  template <Precision T>
  void features(View<const double> x, View<T> f, Scratch&) const {
    for (Index i = 0; i < x.rows; ++i) {
      const double norm = norm_of(x, i);
      for (Index d = 0; d < columns; ++d) f(i, d) = static_cast<T>(scaled(x, i, d) / norm);
      f(i, columns) = static_cast<T>(1 / norm);
      f(i, columns + 1) = static_cast<T>(order == 0 ? 1 : (order == 1 ? norm : norm * norm));
    }
  }
  template <Precision T>
  void tile(Pair<T> pair, View<T> k, Scratch&) const {
    const Pair<T> directions = detail::columns_of(pair, 0, columns + 1);
    const Pair<T> sizes = detail::columns_of(pair, columns + 1, 1);
    detail::squared_distances(directions.a, directions.b, k);
    const auto scale = static_cast<T>(variance());
    detail::vectorised<T>(k.rows, [k, sizes, scale, n = order]<class S>(S strip) GPSTACK_INLINE {
      const auto size = strip.load(sizes.a.data) * scale;
      for (Index j = 0; j < k.cols; ++j) {
        const detail::ArcTerms<detail::ValueOf<S>> terms(strip.load(k.col(j)), n);
        strip.store(k.col(j), terms.value * size * sizes.b(j, 0));
      }
    });
  }
  template <Precision T>
  void diagonal(View<const T> f, View<T> k, Scratch&) const {
    const auto scale = static_cast<T>(variance() * peak());
    for (Index i = 0; i < f.rows; ++i) k(i, 0) = scale * f(i, columns + 1) * f(i, columns + 1);
  }

  template <Precision T>
  void features_backward(View<const double> x, View<const T> f, View<const T> df, View<double> dx, Gradient gradient,
                         Scratch&) const {
    for (Index i = 0; i < x.rows; ++i) {
      const double norm = norm_of(x, i);
      double radial = static_cast<double>(order) * double{df(i, columns + 1)} * double{f(i, columns + 1)};
      for (Index d = 0; d <= columns; ++d) radial -= double{df(i, d)} * double{f(i, d)};
      for (Index d = 0; d < columns; ++d) {
        const double by_input = (double{df(i, d)} + radial * double{f(i, d)}) / (norm * lengthscale(d));
        gradient(lengthscale, d) -= by_input * scaled(x, i, d);
        if (dx) dx(i, d) += by_input;
      }
    }
  }
  template <Precision T>
  void tile_backward(Pair<T> pair, View<const T> dk, PairAdjoint<T> adjoint, Gradient gradient,
                     Scratch& scratch) const {
    const Pair<T> directions = detail::columns_of(pair, 0, columns + 1);
    const Pair<T> sizes = detail::columns_of(pair, columns + 1, 1);
    const View<T> w = scratch.matrix<T>(dk.rows, dk.cols);
    const View<T> by_sizes = scratch.matrix<T>(dk.rows, dk.cols);
    detail::squared_distances(directions.a, directions.b, w);
    const auto scale = static_cast<T>(variance());
    double& by_variance = gradient(variance);
    detail::vectorised<T>(w.rows, [=, n = order, &by_variance]<class S>(S strip) GPSTACK_INLINE {
      const auto size = strip.load(sizes.a.data);
      detail::ValueOf<S> total = T{0};
      for (Index j = 0; j < w.cols; ++j) {
        const detail::ArcTerms<detail::ValueOf<S>> terms(strip.load(w.col(j)), n);
        const auto pull = strip.load(dk.col(j));
        const auto weighted = pull * size * sizes.b(j, 0);
        total = fma(weighted, terms.value, total);
        strip.store(by_sizes.col(j), pull * terms.value * scale);
        strip.store(w.col(j), weighted * terms.slope * -scale);
      }
      by_variance += double{sum(total)};
    });
    detail::dot_tile_backward(sizes, by_sizes, detail::columns_of(adjoint, columns + 1, 1));
    const PairAdjoint<T> turns = detail::columns_of(adjoint, 0, columns + 1);
    detail::squared_distances_backward<T>(directions.a, directions.b, w, turns.a, turns.b);
  }
  template <Precision T>
  void diagonal_backward(View<const T> f, View<const T> dk, View<T> df, Gradient gradient, Scratch&) const {
    for (Index i = 0; i < f.rows; ++i) {
      const double pull = double{dk(i, 0)} * peak() * double{f(i, columns + 1)};
      gradient(variance) += pull * double{f(i, columns + 1)};
      df(i, columns + 1) += static_cast<T>(2 * variance() * pull);
    }
  }

 private:
  /// Jₙ(0) / π
  double peak() const { return order == 2 ? 3 : 1; }
  double scaled(View<const double> x, Index i, Index d) const { return (x(i, d) - origin(d)) / lengthscale(d); }
  double norm_of(View<const double> x, Index i) const {
    double squares = 1;
    for (Index d = 0; d < columns; ++d) squares += scaled(x, i, d) * scaled(x, i, d);
    return std::sqrt(squares);
  }
};

}  // namespace gpstack
