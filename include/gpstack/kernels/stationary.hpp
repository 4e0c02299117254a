// Kernels of the scaled distance. They share this one implementation, and differ by a profile of r².
#pragma once

#include <string>

#include "gpstack/core/autodiff.hpp"
#include "gpstack/kernels/settings.hpp"
#include "gpstack/linalg/distances.hpp"

namespace gpstack {
namespace detail {

/// The features (x − origin) / lengthscale. Centring in double keeps a timestamp's digits, also for a float model.
struct ScaledInputs {
  const Parameter& lengthscale;
  const Parameter& origin;

  static void initialize(Parameter& lengthscale, Parameter& origin, const KernelStart& start) {
    check_count(lengthscale, start.name("lengthscale"), start.columns(), "input column");
    lengthscale.start_at(start.scales.spread * (start.lengthscale * duplicate_factor(start.twin)));
    lengthscale.measure_in(start.scales.spread);
    origin.mutable_value() = Matrix(start.scales.centre);
  }

  template <Precision T>
  void forward(View<const double> x, View<T> f) const {
    for (Index d = 0; d < x.cols; ++d) {
      const double centre = origin(d);
      const double inverse = 1 / lengthscale(d);
      for (Index i = 0; i < x.rows; ++i) f(i, d) = static_cast<T>((x(i, d) - centre) * inverse);
    }
  }

  template <Precision T>
  void backward(View<const T> f, View<const T> df, View<double> dx, Gradient gradient) const {
    for (Index d = 0; d < f.cols; ++d) {
      const double inverse = 1 / lengthscale(d);
      double stretch = 0;
      for (Index i = 0; i < f.rows; ++i) stretch += double{df(i, d)} * double{f(i, d)};
      gradient(lengthscale, d) -= stretch * inverse;
      if (!dx) continue;
      for (Index i = 0; i < f.rows; ++i) dx(i, d) += double{df(i, d)} * inverse;
    }
  }
};

/// A profile that gives its value and its slope in r² for a whole pack at once.
template <class P>
concept VectorProfile = requires(const P& profile, const Pack<Portable<double>, 1>& r2) {
  profile.value(r2);
  profile.slope(r2, /*value*/ r2);
};

/// Replaces r² by scale · φ or, given dk, by scale · dk · φ′, and then returns Σ dk · φ. One loop serves both passes,
/// because its exponential is slow to compile.
template <VectorProfile P, Precision T>
double apply_profile(const P& profile, double scale, View<T> w, ConstView<T> dk) {
  double total = 0;
  vectorised<T>(w.rows, [profile, w, dk, factor = static_cast<T>(scale), &total]<class S>(S strip) GPSTACK_INLINE {
    ValueOf<S> weighted = T{0};
    for (Index j = 0; j < w.cols; ++j) {
      const auto r2 = strip.load(w.col(j));
      auto result = profile.value(r2);
      if (dk) {
        const auto pull = strip.load(dk.col(j));
        weighted = fma(pull, result, weighted);
        result = pull * profile.slope(r2, result);
      }
      strip.store(w.col(j), result * factor);
    }
    total += double{sum(weighted)};
  });
  return total;
}

/// k = variance · φ(r²) over a tile.
template <class P, Precision T>
void profile_tile(const P& profile, double variance, Pair<T> pair, View<T> k) {
  squared_distances(pair.a, pair.b, k);
  if constexpr (VectorProfile<P>) {
    apply_profile(profile, variance, k, {});
  } else {
    for (Index j = 0; j < k.cols; ++j) {
      for (Index i = 0; i < k.rows; ++i) k(i, j) = static_cast<T>(variance * profile(double{k(i, j)}));
    }
  }
}

/// Its backward pass, which returns the derivative with respect to the variance. Recomputing the distances is cheaper
/// than keeping them.
template <class P, Precision T>
double profile_tile_backward(const P& profile, double variance, Pair<T> pair, View<const T> dk, PairAdjoint<T> adjoint,
                             Scratch& scratch) {
  const View<T> w = scratch.matrix<T>(dk.rows, dk.cols);
  squared_distances(pair.a, pair.b, w);
  double total = 0;
  if constexpr (VectorProfile<P>) {
    total = apply_profile(profile, 2 * variance, w, dk);
  } else {
    for (Index j = 0; j < w.cols; ++j) {
      for (Index i = 0; i < w.rows; ++i) {
        const Dual phi = profile(Dual{double{w(i, j)}, {1}});
        total += double{dk(i, j)} * phi.value;
        w(i, j) = w(i, j) > 0 ? static_cast<T>(2 * variance * double{dk(i, j)} * phi.link.slope) : T{0};
      }
    }
  }
  squared_distances_backward<T>(pair.a, pair.b, w, adjoint.a, adjoint.b);
  return total;
}

}  // namespace detail

/// φ(r²), as a function template: it is differentiated automatically. It may have a static `name`, for model files.
template <class P>
concept Profile = std::copy_constructible<P> && (detail::VectorProfile<P> || requires(const P& profile) {
                    { profile(1.0) } -> std::convertible_to<double>;
                    { profile(detail::Dual{}) } -> std::convertible_to<detail::Dual>;
                  });

/// k(a, b) = variance · φ(r²), with r² = Σ ((a_d − b_d) / lengthscale_d)².
template <Profile P>
struct Stationary {
  /// One for all columns, or one for each. Unset, it is one for each.
  Parameter lengthscale{};
  Parameter variance{};
  P profile{};
  /// The centre of the inputs. It is taken from the data, and only affects rounding.
  Parameter origin{};

  void visit(const Visitor& visitor) {
    visitor("variance", variance, role::variance);
    visitor("lengthscale", lengthscale, role::length);
    visitor("origin", origin, role::origin);
  }
  static KernelTraits traits() {
    if constexpr (requires { KernelTraits{true, P::derivatives, P::order}; }) return {true, P::derivatives, P::order};
    return {.stationary = true};
  }
  std::string describe() const {
    if constexpr (requires { P::name; }) {
      return std::string(P::name);
    } else {
      return "stationary";
    }
  }
  void initialize(const KernelStart& start) {
    detail::ScaledInputs::initialize(lengthscale, origin, start);
    start.start_variance(variance);
  }
  Index feature_count() const { return origin.size(); }

  template <Precision T>
  void features(View<const double> x, View<T> f, Scratch&) const {
    detail::ScaledInputs{lengthscale, origin}.forward(x, f);
  }
  template <Precision T>
  void tile(Pair<T> pair, View<T> k, Scratch&) const {
    detail::profile_tile(profile, variance(), pair, k);
  }
  template <Precision T>
  void diagonal(View<const T>, View<T> k, Scratch&) const {
    k.fill(static_cast<T>(variance() * peak()));
  }

  template <Precision T>
  void features_backward(View<const double>, View<const T> f, View<const T> df, View<double> dx, Gradient gradient,
                         Scratch&) const {
    detail::ScaledInputs{lengthscale, origin}.backward(f, df, dx, gradient);
  }
  template <Precision T>
  void tile_backward(Pair<T> pair, View<const T> dk, PairAdjoint<T> adjoint, Gradient gradient,
                     Scratch& scratch) const {
    gradient(variance) += detail::profile_tile_backward(profile, variance(), pair, dk, adjoint, scratch);
  }
  template <Precision T>
  void diagonal_backward(View<const T>, View<const T> dk, View<T>, Gradient gradient, Scratch&) const {
    gradient(variance) += peak() * dk.sum();
  }

 private:
  /// φ(0)
  double peak() const {
    if constexpr (detail::VectorProfile<P>) {
      return 1;
    } else {
      return profile(0.0);
    }
  }
};

}  // namespace gpstack
