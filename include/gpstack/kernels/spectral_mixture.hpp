// The spectral mixture kernel (Wilson and Adams 2013), whose spectrum is a mixture of Gaussians.
#pragma once

#include <cmath>
#include <string>
#include <string_view>
#include <vector>

#include "gpstack/core/special.hpp"
#include "gpstack/kernels/features.hpp"
#include "gpstack/kernels/rbf.hpp"
#include "gpstack/kernels/spectrum.hpp"

namespace gpstack {

/// k = Σ_q variance_q exp(−½ Σ_d (τ_d / lengthscale_qd)²) cos(2π Σ_d frequency_qd τ_d), with τ = a − b.
///
/// A component's features are the scaled inputs and then the wave √variance (cos θ, sin θ). Its tile is the RBF of the
/// former times the dot product of the latter.
struct SpectralMixture {
  static constexpr detail::Setting component_counts{"components", 1, 256};

  Index components{3};
  /// Components × columns, in cycles per unit of the column. Unset, it starts from the spectrum of the targets.
  Parameter frequency{};
  /// Components × columns, or one for all.
  Parameter lengthscale{};
  /// One for each component, or one for all.
  Parameter variance{};
  /// The centre of the inputs. It is taken from the data, and only affects rounding.
  Parameter origin{};

  void visit(const Visitor& visitor) {
    visitor("variance", variance, role::variance);
    visitor("lengthscale", lengthscale, role::length);
    visitor("frequency", frequency, role::frequency);
    visitor("origin", origin, role::origin);
  }
  static KernelTraits traits() {
    return {
        .stationary = true, .derivatives = KernelTraits::smooth, .process = KernelTraits::Process::spectral_mixture};
  }
  std::vector<detail::SettingValue> settings() { return {{component_counts, &components}}; }
  std::string describe() const { return detail::text("spectral_mixture(components=", components, ')'); }
  void initialize(const KernelStart& start) {
    component_counts.check(components, start);
    const Index columns = start.columns();
    check_table(frequency, start.name("frequency"), columns);
    check_table(lengthscale, start.name("lengthscale"), columns);
    check_count(variance, start.name("variance"), components, "component");
    detail::start_variances(variance, Vector::Constant(components, static_cast<double>(components)), start);
    // Several variances also weigh the components against each other, so they are never redundant as a whole.
    variance.hold(components == 1 && !start.carries_variance && !variance.is_given());

    const double factor = frequency.is_given() ? detail::duplicate_factor(start.twin) : 1;
    Matrix spreads(components, columns);
    for (Index d = 0; d < columns; ++d) view(spreads).col_range(d, 1).fill(start.scales.spread(d));
    lengthscale.start_at(spreads * (start.lengthscale * factor));
    lengthscale.measure_in(spreads);
    if (!frequency.is_set()) frequency.start_at(starting_frequencies(start));
    for (Index i = 0; i < spreads.size(); ++i) spreads(i) = 1 / (detail::two_pi * spreads(i));
    frequency.measure_in(spreads);
    origin.mutable_value() = Matrix(start.scales.centre);
  }
  Index feature_count() const { return components * width(); }

  template <Precision T>
  void features(View<const double> x, View<T> f, Scratch&) const {
    for (Index q = 0; q < components; ++q) {
      const View<T> own = f.col_range(q * width(), width());
      const double amplitude = std::sqrt(variance(q));
      for (Index i = 0; i < x.rows; ++i) {
        double turns = 0;
        for (Index d = 0; d < x.cols; ++d) {
          const double centred = x(i, d) - origin(d);
          own(i, d) = static_cast<T>(centred / lengthscale(q + d * components));
          turns += centred * frequency(q + d * components);
        }
        const double angle = detail::two_pi * (turns - std::rint(turns));
        own(i, x.cols) = static_cast<T>(amplitude * std::cos(angle));
        own(i, x.cols + 1) = static_cast<T>(amplitude * std::sin(angle));
      }
    }
  }
  template <Precision T>
  void tile(Pair<T> pair, View<T> k, Scratch& scratch) const {
    const View<T> envelope = scratch.matrix<T>(k.rows, k.cols);
    k.fill(0);
    for (Index q = 0; q < components; ++q) {
      detail::profile_tile(detail::RbfProfile{}, 1, inputs_of(pair, q), envelope);
      detail::vectorised<T>(k.rows, [k, envelope, wave = wave_of(pair, q)](auto strip) GPSTACK_INLINE {
        const auto cosine = strip.load(wave.a.col(0));
        const auto sine = strip.load(wave.a.col(1));
        for (Index j = 0; j < k.cols; ++j) {
          strip.add(k.col(j), strip.load(envelope.col(j)) * fma(cosine, wave.b(j, 0), sine * wave.b(j, 1)));
        }
      });
    }
  }
  template <Precision T>
  void diagonal(View<const T>, View<T> k, Scratch&) const {
    double total = 0;
    for (Index q = 0; q < components; ++q) total += variance(q);
    k.fill(static_cast<T>(total));
  }

  template <Precision T>
  void features_backward(View<const double> x, View<const T> f, View<const T> df, View<double> dx, Gradient gradient,
                         Scratch&) const {
    for (Index q = 0; q < components; ++q) {
      const View<const T> own = f.col_range(q * width(), width());
      const View<const T> pull = df.col_range(q * width(), width());
      for (Index i = 0; i < x.rows; ++i) {
        const double cosine{own(i, x.cols)};
        const double sine{own(i, x.cols + 1)};
        const double by_cosine{pull(i, x.cols)};
        const double by_sine{pull(i, x.cols + 1)};
        const double by_turns = detail::two_pi * (by_sine * cosine - by_cosine * sine);
        gradient(variance, q) += (by_cosine * cosine + by_sine * sine) / (2 * variance(q));
        for (Index d = 0; d < x.cols; ++d) {
          const Index entry = q + d * components;
          const double by_input = double{pull(i, d)} / lengthscale(entry);
          gradient(lengthscale, entry) -= by_input * double{own(i, d)};
          gradient(frequency, entry) += by_turns * (x(i, d) - origin(d));
          if (dx) dx(i, d) += by_input + by_turns * frequency(entry);
        }
      }
    }
  }
  template <Precision T>
  void tile_backward(Pair<T> pair, View<const T> dk, PairAdjoint<T> adjoint, Gradient, Scratch& scratch) const {
    const View<T> by_wave = scratch.matrix<T>(dk.rows, dk.cols);
    const View<T> w = scratch.matrix<T>(dk.rows, dk.cols);
    for (Index q = 0; q < components; ++q) {
      const Pair<T> inputs = inputs_of(pair, q);
      const Pair<T> wave = wave_of(pair, q);
      detail::profile_tile(detail::RbfProfile{}, 1, inputs, by_wave);
      detail::multiply_entries<T>(by_wave, by_wave, dk);
      detail::dot_tile_backward(wave, by_wave, wave_of(adjoint, q));
      detail::multiply<T>(w, wave.a, wave.b, {.scale = -1, .transposed = true});
      detail::multiply_entries<T>(w, w, by_wave);
      const PairAdjoint<T> pulls = inputs_of(adjoint, q);
      detail::squared_distances_backward<T>(inputs.a, inputs.b, w, pulls.a, pulls.b);
    }
  }
  template <Precision T>
  void diagonal_backward(View<const T>, View<const T> dk, View<T>, Gradient gradient, Scratch&) const {
    const double total = dk.sum();
    for (Index q = 0; q < components; ++q) gradient(variance, q) += total;
  }

 private:
  Index width() const { return origin.size() + 2; }
  template <class P>
  P inputs_of(P pair, Index component) const {
    return detail::columns_of(pair, component * width(), origin.size());
  }
  template <class P>
  P wave_of(P pair, Index component) const {
    return detail::columns_of(pair, component * width() + origin.size(), 2);
  }

  void check_table(Parameter& parameter, std::string_view name, Index columns) const {
    Matrix& value = parameter.mutable_value();
    if (components == 1 && value.cols() == 1) value = detail::transposed(view(value));
    if (value.size() <= 1 || (value.rows() == components && value.cols() == columns)) return;
    detail::fail(name, " is ", value.rows(), " x ", value.cols(), "; it must be one number, or ", components, " x ",
                 columns, " (components x input columns)");
  }

  /// The components take the columns in turn, and each oscillates along its own.
  Matrix starting_frequencies(const KernelStart& start) const {
    const Index columns = start.columns();
    Matrix guess = Matrix::Zero(components, columns);
    for (Index d = 0; d < columns; ++d) {
      const std::vector<double> peaks = detail::spectral_peaks(start, d);
      for (Index q = 0; q < components; ++q) {
        const Index turn = start.twin * components + q;
        if (turn % columns == d) guess(q, d) = detail::frequency_of_rank(peaks, turn / columns, start.scales.spread(d));
      }
    }
    return guess;
  }
};

}  // namespace gpstack
