// The polynomial kernel: Bayesian regression on all products of the inputs up to a degree.
#pragma once

#include <cmath>
#include <string>

#include "gpstack/kernels/features.hpp"
#include "gpstack/kernels/stationary.hpp"

namespace gpstack {

/// k = variance · (offset + Σ a_d b_d / lengthscale_d²)^degree
struct Polynomial {
  static constexpr detail::Setting degrees{"degree", 1, 16};

  Index degree{2};
  /// One for all columns, or one for each. Unset, it is one for each.
  Parameter lengthscale{};
  Parameter variance{};
  /// Unset, it is held at 1: the other two parameters reach every kernel with an offset above zero.
  Parameter offset{};
  /// Zero in every column.
  Parameter origin{};

  void visit(const Visitor& visitor) {
    visitor("variance", variance, role::variance);
    visitor("lengthscale", lengthscale, role::length);
    visitor("offset", offset, {.sign = Role::Sign::non_negative});
    visitor("origin", origin, role::origin);
  }
  static KernelTraits traits() { return {.derivatives = KernelTraits::smooth}; }
  std::vector<detail::SettingValue> settings() { return {{degrees, &degree}}; }
  std::string describe() const { return detail::text("polynomial(degree=", degree, ')'); }
  void initialize(const KernelStart& start) {
    degrees.check(degree, start);
    check_count(lengthscale, start.name("lengthscale"), start.columns(), "input column");
    check_shape(offset, start.name("offset"), 1);
    Matrix unit = detail::dot_product_scales(start.scales);
    for (Index d = 0; d < unit.size(); ++d) unit(d) = std::sqrt(unit(d));
    lengthscale.start_at(unit * std::sqrt(detail::duplicate_factor(start.twin)));
    lengthscale.measure_in(unit);
    start.start_variance(variance, std::pow(2.0, static_cast<double>(degree)));
    offset.start_at(1);
    offset.measure_in(1);
    offset.hold(!offset.is_given());
    detail::set_zero(origin.mutable_value(), start.columns());
  }
  Index feature_count() const { return origin.size(); }

  template <Precision T>
  void features(View<const double> x, View<T> f, Scratch&) const {
    detail::ScaledInputs{lengthscale, origin}.forward(x, f);
  }
  template <Precision T>
  void tile(Pair<T> pair, View<T> k, Scratch&) const {
    detail::dot_tile(pair, k);
    raise(k);
  }
  template <Precision T>
  void diagonal(View<const T> f, View<T> k, Scratch&) const {
    detail::dot_diagonal(f, k);
    raise(k);
  }

  template <Precision T>
  void features_backward(View<const double>, View<const T> f, View<const T> df, View<double> dx, Gradient gradient,
                         Scratch&) const {
    detail::ScaledInputs{lengthscale, origin}.backward(f, df, dx, gradient);
  }
  template <Precision T>
  void tile_backward(Pair<T> pair, View<const T> dk, PairAdjoint<T> adjoint, Gradient gradient,
                     Scratch& scratch) const {
    const View<T> dots = scratch.matrix<T>(dk.rows, dk.cols);
    detail::dot_tile(pair, dots);
    raise_backward(dots, dk, gradient);
    detail::dot_tile_backward(pair, dots, adjoint);
  }
  template <Precision T>
  void diagonal_backward(View<const T> f, View<const T> dk, View<T> df, Gradient gradient, Scratch& scratch) const {
    const View<T> dots = scratch.matrix<T>(dk.rows, 1);
    detail::dot_diagonal(f, dots);
    raise_backward(dots, dk, gradient);
    detail::dot_diagonal_backward(f, dots, df);
  }

 private:
  /// Turns dot products into covariances.
  template <Precision T>
  void raise(View<T> k) const {
    const auto shift = static_cast<T>(offset());
    const auto scale = static_cast<T>(variance());
    detail::vectorised<T>(k.rows, [k, shift, scale, exponent = degree](auto strip) GPSTACK_INLINE {
      for (Index j = 0; j < k.cols; ++j) {
        const auto base = strip.load(k.col(j)) + shift;
        auto power = base * scale;
        for (Index n = 1; n < exponent; ++n) power = power * base;
        strip.store(k.col(j), power);
      }
    });
  }

  /// Turns dot products into their adjoints.
  template <Precision T>
  void raise_backward(View<T> dots, View<const T> dk, Gradient gradient) const {
    const auto shift = static_cast<T>(offset());
    const auto scale = static_cast<T>(variance() * static_cast<double>(degree));
    double& by_variance = gradient(variance);
    detail::vectorised<T>(dk.rows, [=, exponent = degree, &by_variance]<class S>(S strip) GPSTACK_INLINE {
      detail::ValueOf<S> total = T{0};
      for (Index j = 0; j < dk.cols; ++j) {
        const auto base = strip.load(dots.col(j)) + shift;
        auto pull = strip.load(dk.col(j));
        for (Index n = 1; n < exponent; ++n) pull = pull * base;
        total = fma(pull, base, total);
        strip.store(dots.col(j), pull * scale);
      }
      by_variance += double{sum(total)};
    });
    gradient(offset) += detail::sum_of_entries<T>(dots);
  }
};

}  // namespace gpstack
