// The periodic kernel, for functions that repeat exactly.
#pragma once

#include <cmath>
#include <string>

#include "gpstack/core/special.hpp"
#include "gpstack/kernels/rbf.hpp"
#include "gpstack/kernels/spectrum.hpp"

namespace gpstack {

/// k = variance · exp(−2 Σ sin²(π (a_d − b_d) / period_d) / lengthscale_d²)
///
/// This is an RBF of the features (cos θ, sin θ) / lengthscale, with θ = 2π (x − origin) / period.
struct Periodic {
  /// One for all columns, or one for each. Unset, each column's starts from the spectrum of the targets.
  Parameter period{};
  /// Likewise one or one for each. It has no unit.
  Parameter lengthscale{};
  Parameter variance{};
  /// The centre of the inputs. It is taken from the data, and only affects rounding.
  Parameter origin{};

  void visit(const Visitor& visitor) {
    visitor("variance", variance, role::variance);
    visitor("lengthscale", lengthscale, role::length);
    visitor("period", period, role::period);
    visitor("origin", origin, role::origin);
  }
  static KernelTraits traits() {
    return {.stationary = true, .derivatives = KernelTraits::smooth, .process = KernelTraits::Process::periodic};
  }
  static std::string describe() { return "periodic"; }
  void initialize(const KernelStart& start) {
    const Index columns = start.columns();
    check_count(period, start.name("period"), columns, "input column");
    check_count(lengthscale, start.name("lengthscale"), columns, "input column");
    start.start_variance(variance);
    // Identical terms of a sum differ by their periods, unless those are chosen for them.
    const double factor = period.is_given() ? std::sqrt(detail::duplicate_factor(start.twin)) : 1;
    lengthscale.start_at(Matrix::Constant(columns, 1, factor * std::sqrt(static_cast<double>(columns))));
    lengthscale.measure_in(1);
    detail::start_period(period, start);
    origin.mutable_value() = Matrix(start.scales.centre);
  }
  Index feature_count() const { return 2 * origin.size(); }

  template <Precision T>
  void features(View<const double> x, View<T> f, Scratch&) const {
    for (Index d = 0; d < x.cols; ++d) {
      const double inverse = 1 / lengthscale(d);
      for (Index i = 0; i < x.rows; ++i) {
        const double turns = (x(i, d) - origin(d)) / period(d);
        const double angle = detail::two_pi * (turns - std::rint(turns));
        f(i, 2 * d) = static_cast<T>(std::cos(angle) * inverse);
        f(i, 2 * d + 1) = static_cast<T>(std::sin(angle) * inverse);
      }
    }
  }
  template <Precision T>
  void tile(Pair<T> pair, View<T> k, Scratch&) const {
    detail::profile_tile(detail::RbfProfile{}, variance(), pair, k);
  }
  template <Precision T>
  void diagonal(View<const T>, View<T> k, Scratch&) const {
    k.fill(static_cast<T>(variance()));
  }

  template <Precision T>
  void features_backward(View<const double> x, View<const T> f, View<const T> df, View<double> dx, Gradient gradient,
                         Scratch&) const {
    for (Index d = 0; d < x.cols; ++d) {
      const double rate = detail::two_pi / period(d);
      double stretch = 0;
      double winding = 0;
      for (Index i = 0; i < x.rows; ++i) {
        const double cosine{f(i, 2 * d)};
        const double sine{f(i, 2 * d + 1)};
        const double by_cosine{df(i, 2 * d)};
        const double by_sine{df(i, 2 * d + 1)};
        const double by_input = (by_sine * cosine - by_cosine * sine) * rate;
        stretch += by_cosine * cosine + by_sine * sine;
        winding += by_input * (x(i, d) - origin(d));
        if (dx) dx(i, d) += by_input;
      }
      gradient(lengthscale, d) -= stretch / lengthscale(d);
      gradient(period, d) -= winding / period(d);
    }
  }
  template <Precision T>
  void tile_backward(Pair<T> pair, View<const T> dk, PairAdjoint<T> adjoint, Gradient gradient,
                     Scratch& scratch) const {
    gradient(variance) += detail::profile_tile_backward(detail::RbfProfile{}, variance(), pair, dk, adjoint, scratch);
  }
  template <Precision T>
  void diagonal_backward(View<const T>, View<const T> dk, View<T>, Gradient gradient, Scratch&) const {
    gradient(variance) += dk.sum();
  }
};

}  // namespace gpstack
