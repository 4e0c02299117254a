// One residual layer of a `Network`, with a bound on the norm of its weights.
#pragma once

#include <algorithm>
#include <cmath>
#include <string>

#include "gpstack/core/limits.hpp"
#include "gpstack/core/random.hpp"
#include "gpstack/kernels/features.hpp"

namespace gpstack::detail {

/// h ↦ skip + σ(κ u + bias) / κ, with u = h W̃ and σ(t) = t / √(1 + t²), whose slope is at most 1.
///
/// The skip is h, padded with zeros if the layer widens, and u if it narrows. W̃ = W (1 + s / c⁴)^−¼, where
/// s = |WᵀW|² is the sum of the fourth powers of the singular values of W. So the spectral norm of W̃ is below c,
/// with no iteration and no state. κ makes κ u of order one, so that σ bends however small c is.
struct NetworkLayer {
  /// Inputs × outputs.
  Parameter weights{};
  Parameter bias{};

  /// What a forward pass leaves for the backward one.
  template <Precision T>
  struct Trace {
    View<const T> input{};
    View<T> weights{};
    View<T> gram{};
    /// σ′
    View<T> slope{};
    double shrink{};
  };

  Index inputs() const { return weights.value().rows(); }
  Index outputs() const { return weights.value().cols(); }
  bool narrows() const { return outputs() < inputs(); }

  void initialize(Index from, Index to, double bound, const std::string& path, std::uint64_t key) {
    check_shape(weights, path + "weights", from, to);
    check_count(bias, path + "bias", to, "unit");
    const auto entries = static_cast<double>(from * to);
    check_memory(32 * (entries + static_cast<double>(to * to)), path + "weights", "use a narrower network");
    // With entries of this deviation, s is c⁴ on average.
    const double deviation =
        limit(from, to, bound) / fourth_root(std::max(entries, 1.0) * static_cast<double>(from + to + 1));
    start_normal(weights, from, to, deviation, key_of(key, 0));
    start_normal(bias, to, 1, 0.5, key_of(key, 1));
  }

  template <Precision T>
  Trace<T> forward(View<const T> h, View<T> out, double bound, Scratch& scratch) const {
    Trace<T> trace{h, scratch.matrix<T>(inputs(), outputs()), scratch.matrix<T>(outputs(), outputs()),
                   scratch.matrix<T>(h.rows, outputs())};
    trace.weights.assign(view(weights.value()));
    const View<T> transposed = scratch.matrix<T>(outputs(), inputs());
    transposed.assign_transposed(trace.weights);
    multiply<T>(trace.gram, transposed, trace.weights);
    const double s = inner_product<T>(trace.gram, trace.gram, scratch);
    trace.shrink = 1 / fourth_root(1 + s / std::pow(limit(inputs(), outputs(), bound), 4));

    multiply<T>(out, h, trace.weights, {.scale = trace.shrink});
    const View<T> shifts = scratch.matrix<T>(outputs(), 1);
    for (Index j = 0; j < outputs(); ++j) shifts(j, 0) = static_cast<T>(bias(j));
    const auto gain = static_cast<T>(sharpness());
    const T kept = narrows() ? 1 : 0;
    vectorised<T>(h.rows, [out, shifts, gain, kept, slope = trace.slope](auto strip) GPSTACK_INLINE {
      for (Index j = 0; j < out.cols; ++j) {
        const auto u = strip.load(out.col(j));
        const auto t = fma(u, gain, shifts(j, 0));
        const auto inverse = T{1} / sqrt(fma(t, t, T{1}));
        strip.store(slope.col(j), inverse * inverse * inverse);
        strip.store(out.col(j), fma(t * inverse, 1 / gain, u * kept));
      }
    });
    if (!narrows()) add_scaled<T>(out.col_range(0, inputs()), h);
    return trace;
  }

  /// Returns the adjoint of the layer's input, if that is wanted.
  template <Precision T>
  View<T> backward(const Trace<T>& trace, View<const T> pull, bool wants_input, double bound, Gradient gradient,
                   Scratch& scratch) const {
    const View<T> du = trace.slope;
    multiply_entries<T>(du, du, pull);
    const double gain = sharpness();
    for (Index j = 0; j < outputs(); ++j) gradient(bias, j) += sum_of_entries<T>(du.col_range(j, 1)) / gain;
    if (narrows()) add_scaled<T>(du, pull);

    // With D = hᵀ du the adjoint of W̃, that of W is shrink · D − ⟨D, W⟩ shrink⁵ W WᵀW / c⁴.
    const View<T> transposed = scratch.matrix<T>(inputs(), pull.rows);
    transposed.assign_transposed(trace.input);
    const View<T> dw = scratch.matrix<T>(inputs(), outputs());
    multiply<T>(dw, transposed, du, {.scale = trace.shrink});
    const double radial =
        inner_product<T>(dw, trace.weights, scratch) * std::pow(trace.shrink / limit(inputs(), outputs(), bound), 4);
    multiply<T>(dw, trace.weights, trace.gram, {.scale = -radial, .accumulate = true});
    gradient.matrix(weights).add(dw);

    if (!wants_input) return {};
    const View<T> dh = scratch.matrix<T>(pull.rows, inputs());
    multiply<T>(dh, du, trace.weights, {.scale = trace.shrink, .transposed = true});
    if (!narrows()) add_scaled<T>(dh, pull.col_range(0, inputs()));
    return dh;
  }

 private:
  static double fourth_root(double x) { return std::sqrt(std::sqrt(x)); }

  /// c. A layer that narrows carries the signal itself, and its bound admits orthonormal columns.
  static double limit(Index from, Index to, double bound) {
    return to < from ? fourth_root(static_cast<double>(to)) : bound;
  }
  /// κ
  double sharpness() const {
    if (narrows()) return 1;
    return std::sqrt(static_cast<double>(outputs())) / fourth_root(static_cast<double>(inputs()));
  }

  static void start_normal(Parameter& parameter, Index rows, Index cols, double deviation, std::uint64_t key) {
    parameter.measure_in(deviation);
    if (parameter.is_set()) return;
    Random random(key);
    Matrix guess(rows, cols);
    for (Index i = 0; i < guess.size(); ++i) guess(i) = deviation * random.normal();
    parameter.start_at(guess);
  }

  template <Precision T>
  static double inner_product(View<const T> a, View<const T> b, Scratch& scratch) {
    const View<T> rows = scratch.zeros<T>(a.rows, 1);
    add_row_dots<T>(rows.data, a, b);
    return sum_of_entries<T>(rows);
  }
};

}  // namespace gpstack::detail
