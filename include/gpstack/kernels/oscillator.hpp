// The kernel of a damped harmonic oscillator that is driven by white noise (Foreman-Mackey et al. 2017).
#pragma once

#include <string>

#include "gpstack/core/special.hpp"
#include "gpstack/kernels/damped_wave.hpp"
#include "gpstack/kernels/features.hpp"
#include "gpstack/kernels/spectrum.hpp"
#include "gpstack/kernels/stationary.hpp"
#include "gpstack/linalg/elementwise.hpp"

namespace gpstack {

/// k = variance · Π_d exp(−ζs) (cos ηs + ζ sin(ηs) / η), with s = 2π |a_d − b_d| / period_d, ζ = 1 / (2 quality_d) and
/// η² = 1 − ζ².
///
/// It rings for about `quality` / π cycles. At a quality of ½ it is a Matérn 3/2, and below that it does not ring.
/// Several columns give a product, because the same function of the distance would not be positive definite.
struct Oscillator {
  /// The period without damping: one for all columns, or one for each. Unset, each column's starts from the spectrum of
  /// the targets.
  Parameter period{};
  /// Likewise one or one for each. It has no unit.
  Parameter quality{};
  Parameter variance{};
  /// The centre of the inputs. It is taken from the data, and only affects rounding.
  Parameter origin{};

  void visit(const Visitor& visitor) {
    visitor("variance", variance, role::variance);
    visitor("period", period, role::damped_period);
    visitor("quality", quality, role::quality);
    visitor("origin", origin, role::origin);
  }
  static KernelTraits traits() {
    return {.stationary = true, .derivatives = 1, .process = KernelTraits::Process::oscillator};
  }
  static std::string describe() { return "oscillator"; }
  void initialize(const KernelStart& start) {
    check_count(period, start.name("period"), start.columns(), "input column");
    check_count(quality, start.name("quality"), start.columns(), "input column");
    start.start_variance(variance);
    // Identical terms of a sum differ by their periods, unless those are chosen for them.
    const double factor = period.is_given() ? detail::duplicate_factor(start.twin) : 1;
    quality.start_at(Matrix::Constant(start.columns(), 1, 2 * factor));
    quality.measure_in(1);
    detail::start_period(period, start);
    origin.mutable_value() = Matrix(start.scales.centre);
  }
  Index feature_count() const { return origin.size(); }

  /// The features are the inputs in periods.
  template <Precision T>
  void features(View<const double> x, View<T> f, Scratch&) const {
    detail::ScaledInputs{period, origin}.forward(x, f);
  }
  template <Precision T>
  void tile(Pair<T> pair, View<T> k, Scratch& scratch) const {
    const View<T> factor = scratch.matrix<T>(k.rows, k.cols);
    k.fill(static_cast<T>(variance()));
    for (Index d = 0; d < pair.a.cols; ++d) {
      column_tile<T>(pair, d, factor, {}, {});
      detail::multiply_entries<T>(k, k, factor);
    }
  }
  template <Precision T>
  void diagonal(View<const T>, View<T> k, Scratch&) const {
    k.fill(static_cast<T>(variance()));
  }

  template <Precision T>
  void features_backward(View<const double>, View<const T> f, View<const T> df, View<double> dx, Gradient gradient,
                         Scratch&) const {
    detail::ScaledInputs{period, origin}.backward(f, df, dx, gradient);
  }
  /// A factor may be zero, so the product of the others comes from those after it and those before it.
  template <Precision T>
  void tile_backward(Pair<T> pair, View<const T> dk, PairAdjoint<T> adjoint, Gradient gradient,
                     Scratch& scratch) const {
    const Index columns = pair.a.cols;
    const auto like_tile = [&] { return scratch.matrix<T>(dk.rows, dk.cols); };
    const View<T> factor = like_tile();
    const std::span<View<T>> after = scratch.array<View<T>>(columns);
    for (Index d = columns - 1; d >= 0; --d) {
      const View<T> own = after[detail::to_size(d)] = like_tile();
      if (d == columns - 1) {
        own.fill(static_cast<T>(variance()));
      } else {
        column_tile<T>(pair, d + 1, factor, {}, {});
        detail::multiply_entries<T>(own, factor, after[detail::to_size(d + 1)]);
      }
    }
    const View<T> before = like_tile();
    const View<T> slope = like_tile();
    const View<T> bend = like_tile();
    before.assign(dk);
    for (Index d = 0; d < columns; ++d) {
      const View<T> pull = after[detail::to_size(d)];
      column_tile<T>(pair, d, factor, slope, bend);
      detail::multiply_entries<T>(pull, pull, before);
      detail::multiply_entries<T>(before, before, factor);
      detail::multiply_entries<T>(bend, bend, pull);
      gradient(quality, d) += detail::sum_of_entries<T>(bend) / (2 * quality(d) * quality(d));
      detail::multiply_entries<T>(slope, slope, pull);
      detail::squared_distances_backward<T>(pair.a.col_range(d, 1), pair.b.col_range(d, 1), slope,
                                            adjoint.a.col_range(d, 1), adjoint.b.col_range(d, 1));
    }
    gradient(variance) += detail::sum_of_entries<T>(before);
  }
  template <Precision T>
  void diagonal_backward(View<const T>, View<const T> dk, View<T>, Gradient gradient, Scratch&) const {
    gradient(variance) += dk.sum();
  }

 private:
  /// Writes the factor of one column. If they are wanted, it also writes that factor's derivative by the distance,
  /// divided by the distance, and the opposite of its derivative by ζ.
  template <Precision T>
  void column_tile(Pair<T> pair, Index d, View<T> factor, View<T> slope, View<T> bend) const {
    const double damping = 0.5 / quality(d);
    const detail::DampedWave wave(damping);
    detail::vectorised<T>(factor.rows, [=](auto strip) GPSTACK_INLINE {
      constexpr auto turn = static_cast<T>(detail::two_pi);
      const auto a = strip.load(pair.a.col(d));
      for (Index j = 0; j < factor.cols; ++j) {
        const auto difference = (a - pair.b(j, d)) * turn;
        const auto s = max(difference, T{0} - difference);
        const auto motion = wave(s);
        strip.store(factor.col(j), fma(motion.sine, static_cast<T>(damping), motion.cosine));
        if (!slope) continue;
        strip.store(slope.col(j), motion.sine * (-turn * turn) / max(s, std::numeric_limits<T>::min()));
        strip.store(bend.col(j), motion.bend);
      }
    });
  }
};

}  // namespace gpstack
