// The free motion of a damped harmonic oscillator, x″ + 2ζ x′ + x = 0, at any damping ζ ≥ 0.
#pragma once

#include <cmath>
#include <numbers>

#include "gpstack/simd/pack.hpp"

namespace gpstack::detail {

/// With η² = 1 − ζ², every motion is a combination of exp(−ζs) cos ηs and exp(−ζs) sin(ηs) / η. Both are smooth in η²,
/// so they carry on through critical damping, where η² changes sign and they turn hyperbolic.
class DampedWave {
 public:
  template <class V>
  struct Motion {
    V cosine;
    V sine;
    /// (s · cosine − sine) / η². The derivatives by ζ are made of it.
    V bend;
  };

  explicit DampedWave(double damping)
      : damping_(damping), squared_((1 - damping) * (1 + damping)), root_(std::sqrt(std::abs(squared_))) {}

  /// The motion after a time s ≥ 0, in radians of the undamped cycle.
  template <class V>
  GPSTACK_INLINE Motion<V> operator()(const V& s) const {
    using T = typename V::T;
    const auto scaled = [](const V& x, double factor) GPSTACK_INLINE { return x * static_cast<T>(factor); };
    Motion<V> at;
    const V decay = exp(scaled(s, squared_ < -near_critical ? -1 / (damping_ + root_) : -damping_));
    if (std::abs(squared_) <= near_critical) {
      // These are series in −η² s². Term k is below 0.012ᵏ once it has decayed.
      const V t = min(s, T{300});
      const V u = scaled(t * t, -squared_);
      at.cosine = at.sine = at.bend = T{1};
      for (int k = 9; k > 0; --k) {
        at.cosine = fma(scaled(u, 1.0 / (2 * k * (2 * k - 1))), at.cosine, T{1});
        at.sine = fma(scaled(u, 1.0 / (2 * k * (2 * k + 1))), at.sine, T{1});
        at.bend = fma(scaled(u, 1.0 / (2 * k * (2 * k + 3))), at.bend, T{1});
      }
      return {decay * at.cosine, decay * t * at.sine, scaled(decay * t * t * t * at.bend, -1.0 / 3)};
    }
    if (squared_ > 0) {
      cos_sin_pi(scaled(s, root_ / std::numbers::pi), at.cosine, at.sine);
      at.cosine = at.cosine * decay;
      at.sine = scaled(at.sine * decay, 1 / root_);
    } else {
      const V fast = exp(scaled(s, -damping_ - root_));
      at.cosine = scaled(decay + fast, 0.5);
      at.sine = scaled(decay - fast, 0.5 / root_);
    }
    at.bend = scaled(min(s, T{1e15F}) * at.cosine - at.sine, 1 / squared_);
    return at;
  }

 private:
  /// Closer to critical damping than this η², the closed forms lose more than two digits.
  static constexpr double near_critical = 0.01;

  double damping_;
  double squared_;
  double root_;
};

}  // namespace gpstack::detail
