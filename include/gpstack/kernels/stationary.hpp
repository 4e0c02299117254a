// Kernels of the scaled distance. They share this one implementation, and differ by a profile of r².
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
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

/// k = variance · φ(r²) over a tile. The slopes that it keeps are φ′(r²).
template <class P, Precision T>
void profile_tile(const P& profile, double variance, Pair<T> pair, View<T> k, KeptTile<T> kept = {}) {
  squared_distances(pair.a, pair.b, k);
  if constexpr (VectorProfile<P>) {
    vectorised<T>(k.rows, [profile, k, kept, factor = static_cast<T>(variance)](auto strip) GPSTACK_INLINE {
      for (Index j = 0; j < k.cols; ++j) {
        const auto r2 = strip.load(k.col(j));
        const auto value = profile.value(r2);
        if (kept) {
          strip.store(kept.slopes.col(j), profile.slope(r2, value));
          strip.store(kept.values.col(j), value * factor);
        }
        strip.store(k.col(j), value * factor);
      }
    });
  } else {
    for (Index j = 0; j < k.cols; ++j) {
      for (Index i = 0; i < k.rows; ++i) {
        const double r2 = double{k(i, j)};
        k(i, j) = static_cast<T>(variance * profile(r2));
        if (!kept) continue;
        const Dual phi = profile(Dual{r2, {1}});
        kept.values(i, j) = k(i, j);
        kept.slopes(i, j) = r2 > 0 ? static_cast<T>(phi.link.slope) : T{0};
      }
    }
  }
}

/// Writes w = scale · dk · slopes, entry by entry, and returns Σ dk · values.
template <Precision T>
double pull_back_profile(KeptTile<T> kept, ConstView<T> dk, T scale, View<T> w) {
  double total = 0;
  vectorised<T>(w.rows, [=, &total]<class S>(S strip) GPSTACK_INLINE {
    ValueOf<S> weighted = T{0};
    for (Index j = 0; j < w.cols; ++j) {
      const auto pull = strip.load(dk.col(j));
      weighted = weighted + pull * strip.load(kept.values.col(j));
      strip.store(w.col(j), pull * strip.load(kept.slopes.col(j)) * scale);
    }
    total += double{sum(weighted)};
  });
  return total;
}

/// The backward pass of `profile_tile`, which returns the derivative with respect to the variance. What was not kept it
/// computes again, to the same bits, in bands that stay in the first-level cache.
template <class P, Precision T>
double profile_tile_backward(const P& profile, double variance, Pair<T> pair, View<const T> dk, PairAdjoint<T> adjoint,
                             Scratch& scratch, KeptTile<T> kept = {}) {
  const Index band = std::max<Index>(8, 8192 / Index{sizeof(T)} / std::max<Index>(dk.rows, 1) / 4 * 4);
  const KeptTile<T> room{scratch.matrix<T>(dk.rows, std::min(band, dk.cols)),
                         scratch.matrix<T>(dk.rows, std::min(band, dk.cols))};
  // A tile that a tiny variance has scaled no longer tells φ.
  const double scale = variance > std::sqrt(double{std::numeric_limits<T>::min()}) ? variance : 1;
  const bool again = !kept || scale != variance;
  double total = 0;
  for (Index j = 0; j < dk.cols; j += band) {
    const Index count = std::min(band, dk.cols - j);
    const Pair<T> some{pair.a, pair.b.row_range(j, count)};
    const KeptTile<T> own = again ? room.block(0, 0, dk.rows, count) : kept.block(0, j, dk.rows, count);
    const View<T> w = room.slopes.col_range(0, count);
    if (again) profile_tile(profile, scale, some, own.values, own);
    total += pull_back_profile<T>(own, dk.col_range(j, count), static_cast<T>(2 * variance), w);
    squared_distances_backward<T>(some.a, some.b, w, adjoint.a, adjoint.b.row_range(j, count));
  }
  return total / scale;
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
  void tile(Pair<T> pair, View<T> k, Scratch&, detail::KeptTile<T> kept = {}) const {
    detail::profile_tile(profile, variance(), pair, k, kept);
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
  void tile_backward(Pair<T> pair, View<const T> dk, PairAdjoint<T> adjoint, Gradient gradient, Scratch& scratch,
                     detail::KeptTile<T> kept = {}) const {
    gradient(variance) += detail::profile_tile_backward(profile, variance(), pair, dk, adjoint, scratch, kept);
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
