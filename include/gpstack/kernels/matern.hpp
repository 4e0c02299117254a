// The Matérn kernels, for functions with up to three derivatives.
#pragma once

#include <array>
#include <limits>
#include <string_view>

#include "gpstack/kernels/stationary.hpp"

namespace gpstack {
namespace detail {

/// With ν = Order / 2 and s = √(2ν r²), φ = p(s) exp(−s) for a polynomial p.
template <int Order>
struct MaternProfile {
  static constexpr std::string_view name = std::array{"matern12", "matern32", "matern52", "matern72"}[Order / 2];
  static constexpr double order = Order / 2.0;
  static constexpr int derivatives = Order / 2;

  template <class V>
  GPSTACK_INLINE V value(const V& r2) const {
    const V s = distance(r2);
    return polynomial(s) * exp(s * -1.0F);
  }

  /// dφ/dr² = (p′ − p) exp(−s) ν / s. At r = 0 any finite value serves, as it multiplies a difference of zero.
  /// The compiler shares the exponential with `value`.
  template <class V>
  GPSTACK_INLINE V slope(const V& r2, const V& value) const {
    using T = typename V::T;
    const V s = distance(r2);
    if constexpr (Order == 1) {
      constexpr T least = std::numeric_limits<T>::epsilon() * std::numeric_limits<T>::epsilon();
      return value * T{-0.5} / max(s, least);
    } else if constexpr (Order == 3) {
      return exp(s * -1.0F) * T{-1.5};
    } else if constexpr (Order == 5) {
      return exp(s * -1.0F) * (s + T{1}) * (T{-5} / 6);
    } else {
      return exp(s * -1.0F) * fma(s + T{3}, s, T{3}) * (T{-7} / 30);
    }
  }

 private:
  /// Capped where φ is long since zero, so that an infinite distance does not give ∞ · 0.
  template <class V>
  GPSTACK_INLINE static V distance(const V& r2) {
    return sqrt(min(r2, 1e6F) * float{Order});
  }
  template <class V>
  GPSTACK_INLINE static V polynomial(const V& s) {
    using T = typename V::T;
    if constexpr (Order == 1) {
      return T{1};
    } else if constexpr (Order == 3) {
      return s + T{1};
    } else if constexpr (Order == 5) {
      return fma(fma(s, T{1} / 3, T{1}), s, T{1});
    } else {
      return fma(fma(fma(s, T{1} / 15, T{2} / 5), s, T{1}), s, T{1});
    }
  }
};

}  // namespace detail

/// k = variance · exp(−r)
using Matern12 = Stationary<detail::MaternProfile<1>>;
/// k = variance · (1 + √3 r) exp(−√3 r)
using Matern32 = Stationary<detail::MaternProfile<3>>;
/// k = variance · (1 + √5 r + 5 r² / 3) exp(−√5 r)
using Matern52 = Stationary<detail::MaternProfile<5>>;
/// k = variance · (1 + √7 r + 14 r² / 5 + 7√7 r³ / 15) exp(−√7 r)
using Matern72 = Stationary<detail::MaternProfile<7>>;

}  // namespace gpstack
