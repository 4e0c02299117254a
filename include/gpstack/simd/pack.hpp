// A few vector registers that act as one number, and the loop that walks down a column with them.
#pragma once

#include <bit>
#include <limits>
#include <numbers>
#include <utility>

#include "gpstack/simd/instruction_sets.hpp"

namespace gpstack::detail {

/// body(0), body(1) ... A loop would be unrolled too late for GCC to keep the arrays that it indexes in registers.
template <Index Count, class Body>
GPSTACK_INLINE inline void unrolled(const Body& body) {
  [&]<Index... N>(std::integer_sequence<Index, N...>)
      GPSTACK_INLINE { (body(N), ...); }(std::make_integer_sequence<Index, Count>{});
}

/// Several registers at once, so that the processor has independent work while each result is in flight. Folds over
/// their numbers compile in half the time that loops take.
template <class Isa, int Count, class = std::make_integer_sequence<int, Count>>
struct Pack;

template <class Isa, int Count, int... I>
struct Pack<Isa, Count, std::integer_sequence<int, I...>> {
  using T = typename Isa::Scalar;
  using Register = typename Isa::Register;
  Register registers[to_size(Count)];

  Pack() = default;
  GPSTACK_INLINE Pack(T x) {
    Register all;
    Isa::broadcast(all, x);
    ((registers[I] = all), ...);
  }
  // A copy constructor of its own keeps a pack out of the calling convention for vectors.
  GPSTACK_INLINE Pack(const Pack& other) : registers{other.registers[I]...} {}
  GPSTACK_INLINE Pack& operator=(const Pack& other) {  // NOLINT(bugprone-unhandled-self-assignment)
    ((registers[I] = other.registers[I]), ...);
    return *this;
  }
  ~Pack() = default;

  GPSTACK_INLINE friend Pack operator+(const Pack& a, const Pack& b) {
    return Pack(std::in_place, a.registers[I] + b.registers[I]...);
  }
  GPSTACK_INLINE friend Pack operator-(const Pack& a, const Pack& b) {
    return Pack(std::in_place, a.registers[I] - b.registers[I]...);
  }
  GPSTACK_INLINE friend Pack operator*(const Pack& a, const Pack& b) {
    return Pack(std::in_place, a.registers[I] * b.registers[I]...);
  }
  GPSTACK_INLINE friend Pack operator/(const Pack& a, const Pack& b) {
    return Pack(std::in_place, a.registers[I] / b.registers[I]...);
  }
  /// a b + c
  GPSTACK_INLINE friend Pack fma(const Pack& a, const Pack& b, const Pack& c) {
    Pack result = c;
    (Isa::add_product(result.registers[I], a.registers[I], b.registers[I]), ...);
    return result;
  }
  /// NaN in a stays NaN.
  GPSTACK_INLINE friend Pack max(const Pack& a, const Pack& floor) {
    Pack result = a;
    (Isa::max(result.registers[I], floor.registers[I]), ...);
    return result;
  }
  GPSTACK_INLINE friend Pack min(const Pack& a, const Pack& ceiling) { return T{0} - max(T{0} - a, T{0} - ceiling); }
  GPSTACK_INLINE friend Pack sqrt(const Pack& a) {
    Pack result = a;
    (Isa::sqrt(result.registers[I]), ...);
    return result;
  }
  /// Over all lanes.
  GPSTACK_INLINE friend T sum(const Pack& a) { return Isa::sum((... + a.registers[I])); }

  /// eˣ = 2ⁿ eʳ with |r| ≤ ln 2 / 2, good to two units in the last place. Results below `tiny` become zero, so that
  /// products of kernel values stay clear of subnormals. x must not be so large that the result overflows.
  GPSTACK_INLINE friend Pack exp(const Pack& x) {
    constexpr T tiny = is_double ? T(1e-100) : T(1e-18);
    Pack two_to_n;
    const Pack rest = x.reduced_expm1(two_to_n);
    return max(fma(rest + T{1}, two_to_n, -tiny), T{0});
  }
  /// eˣ − 1, which keeps its digits near 0.
  GPSTACK_INLINE friend Pack expm1(const Pack& x) {
    Pack two_to_n;
    const Pack rest = x.reduced_expm1(two_to_n);
    return fma(rest, two_to_n, two_to_n - T{1});
  }

  /// For normal x > 0: x = 2ⁿ m with m within √2 of 1, and log m = 2 artanh((m − 1) / (m + 1)).
  GPSTACK_INLINE friend Pack log(const Pack& x) {
    const Pack biased = (x * std::numbers::sqrt2_v<T>).with_bits([](auto& bits) GPSTACK_INLINE {
      bits = (bits >> fraction_bits) | rounder_bits;
    });
    const Pack m = x * biased.with_bits([](auto& bits) GPSTACK_INLINE { bits = (twice_bias - bits) << fraction_bits; });
    const Pack s = (m - T{1}) / (m + T{1});
    return fma(biased - (rounder + bias), std::numbers::ln2_v<T>, s * (s * s).template log_series<0>());
  }

  /// Writes cos πu and sin πu, for u ≥ −2⁴⁹, or ≥ −2²⁰ in float. With n the whole number nearest u, they are (−1)ⁿ
  /// times those of π(u − n).
  GPSTACK_INLINE friend void cos_sin_pi(const Pack& u, Pack& cosine, Pack& sine) {
    const Pack clamped = min(u, rounder / 4);
    const Pack shifted = clamped + rounder;
    const Pack r = (clamped - (shifted - rounder)) * std::numbers::pi_v<T>;
    const Pack sign = shifted.with_bits([](auto& bits) GPSTACK_INLINE { bits = (bits << sign_bit) | one_bits; });
    const Pack square = r * r;
    cosine = square.template alternating_series<0>(1.0) * sign;
    sine = square.template alternating_series<1>(1.0) * (r * sign);
  }

 private:
  static constexpr bool is_double = std::is_same_v<T, double>;
  static constexpr int fraction_bits = std::numeric_limits<T>::digits - 1;
  static constexpr T bias = std::numeric_limits<T>::max_exponent - 1;
  /// Adding it rounds to an integer, which is left in the low bits.
  static constexpr T rounder = static_cast<T>(Bits<T>{3} << (fraction_bits - 1));
  static constexpr Bits<T> rounder_bits = std::bit_cast<Bits<T>>(rounder);
  static constexpr Bits<T> twice_bias = static_cast<Bits<T>>(2 * bias);
  static constexpr Bits<T> one_bits = std::bit_cast<Bits<T>>(T{1});
  static constexpr int sign_bit = 8 * sizeof(T) - 1;

  template <class... Registers>
  GPSTACK_INLINE explicit Pack(std::in_place_t, const Registers&... each) : registers{each...} {}

  template <class Change>
  GPSTACK_INLINE Pack with_bits(const Change& change) const {
    Pack result = *this;
    (Isa::change_bits(result.registers[I], change), ...);
    return result;
  }
  /// Writes 2ⁿ and returns eʳ − 1, where this is n ln 2 + r.
  GPSTACK_INLINE Pack reduced_expm1(Pack& two_to_n) const {
    constexpr T ln2_high = T(0.693145751953125);  // few enough bits that n times it is exact
    constexpr T ln2_low = T(1.4286068203094172321e-6);
    const Pack clamped = max(*this, is_double ? T{-240} : T{-45});
    const Pack shifted = fma(clamped, std::numbers::log2e_v<T>, rounder + bias);
    const Pack n = shifted - (rounder + bias);
    const Pack r = fma(n, -ln2_low, fma(n, -ln2_high, clamped));
    two_to_n = shifted.with_bits([](auto& bits) GPSTACK_INLINE { bits <<= fraction_bits; });
    // The even and the odd terms are summed apart, which halves the chain of products that wait for each other.
    const Pack square = r * r;
    return fma(fma(square.template exp_series<3>(1.0 / 6), r, square.template exp_series<2>(0.5)), square, r);
  }
  /// Σ uᵏ / (2k + K)! by Horner's rule.
  template <int K>
  GPSTACK_INLINE Pack exp_series(double coefficient) const {
    if constexpr (K >= (is_double ? 11 : 6)) {
      return static_cast<T>(coefficient);
    } else {
      return fma(exp_series<K + 2>(coefficient / ((K + 1) * (K + 2))), *this, static_cast<T>(coefficient));
    }
  }
  /// Σ (−u)ᵏ / (2k + K)!, likewise.
  template <int K>
  GPSTACK_INLINE Pack alternating_series(double coefficient) const {
    if constexpr (K >= (is_double ? 20 : 12)) {
      return static_cast<T>(coefficient);
    } else {
      return fma(alternating_series<K + 2>(-coefficient / ((K + 1) * (K + 2))), *this, static_cast<T>(coefficient));
    }
  }
  /// Σ 2 uᵏ / (2k + 1), likewise.
  template <int K>
  GPSTACK_INLINE Pack log_series() const {
    if constexpr (K == (is_double ? 9 : 4)) {
      return T{2} / (2 * K + 1);
    } else {
      return fma(log_series<K + 1>(), *this, T{2} / (2 * K + 1));
    }
  }
};

/// The rows of a column that one pack holds. If it is ragged, the lanes past the end read as zero and are not written.
template <class Isa, int Count, bool Ragged>
struct Strip {
  using T = typename Isa::Scalar;
  using Value = Pack<Isa, Count>;
  static constexpr Index lanes = Isa::lanes;
  static constexpr Index rows = Count * lanes;

  Index first{};
  /// The lanes in use in the last register.
  int last_lanes{Isa::lanes};

  GPSTACK_INLINE Value load(const T* column) const {
    Value pack;
    unrolled<Count>([&](Index i) GPSTACK_INLINE {
      typename Isa::Register x{};
      if (Ragged && i == Count - 1) {
        Isa::load_first(x, column + first + i * lanes, last_lanes);
      } else {
        Isa::load(x, column + first + i * lanes);
      }
      pack.registers[i] = x;
    });
    return pack;
  }

  GPSTACK_INLINE void store(T* column, const Value& pack) const {
    unrolled<Count>([&](Index i) GPSTACK_INLINE {
      const typename Isa::Register x = pack.registers[i];
      if (Ragged && i == Count - 1) {
        Isa::store_first(column + first + i * lanes, x, last_lanes);
      } else {
        Isa::store(column + first + i * lanes, x);
      }
    });
  }

  GPSTACK_INLINE void add(T* column, const Value& pack) const { store(column, load(column) + pack); }
};

/// The first rows of a column, more than `Count` − 1 registers hold. The last register ends with the last row, and so
/// may repeat lanes of the one before. That needs no mask, but suits only work that treats each lane by itself.
template <class Isa, int Count>
struct OverlappingStrip {
  using T = typename Isa::Scalar;
  Index rows{};

  GPSTACK_INLINE Pack<Isa, Count> load(const T* column) const {
    Pack<Isa, Count> pack;
    unrolled<Count>([&](Index i) GPSTACK_INLINE {
      typename Isa::Register x{};
      Isa::load(x, column + start_of(i));
      pack.registers[i] = x;
    });
    return pack;
  }
  GPSTACK_INLINE void store(T* column, const Pack<Isa, Count>& pack) const {
    unrolled<Count>([&](Index i) GPSTACK_INLINE {
      const typename Isa::Register x = pack.registers[i];
      Isa::store(column + start_of(i), x);
    });
  }
  GPSTACK_INLINE Index start_of(Index i) const { return i + 1 < Count ? i * Isa::lanes : rows - Isa::lanes; }
};

/// A lone register has none to overlap.
template <class Isa>
struct OverlappingStrip<Isa, 1> : Strip<Isa, 1, true> {
  GPSTACK_INLINE explicit OverlappingStrip(Index count) : Strip<Isa, 1, true>{0, static_cast<int>(count)} {}
};

/// Calls `body` with each strip of the rows: tall ones while they fit, then one register at a time.
template <class Isa, class Body>
GPSTACK_INLINE inline void for_each_strip(Isa, Index rows, const Body& body) {
  constexpr Index lanes = Isa::lanes;
  Index first = 0;
  for (; first + Isa::height * lanes <= rows; first += Isa::height * lanes) body(Strip<Isa, Isa::height, false>{first});
  if constexpr (lanes > 1) {
    for (; first < rows; first += lanes) {
      body(Strip<Isa, 1, true>{first, static_cast<int>(std::min(lanes, rows - first))});
    }
  }
}

/// The same with strips of one register, for a body that has independent work enough.
template <class Isa, class Body>
GPSTACK_INLINE inline void for_each_register(Isa, Index rows, const Body& body) {
  Index first = 0;
  for (; first + Isa::lanes <= rows; first += Isa::lanes) body(Strip<Isa, 1, false>{first});
  if (first < rows) body(Strip<Isa, 1, true>{first, static_cast<int>(rows - first)});
}

/// Runs `body`, a GPSTACK_INLINE lambda that takes a strip, over the rows with the best instructions at hand. Let it
/// capture by value: a store through a pack may alias anything, so what it reaches by reference is read again.
template <Precision T, class Body>
void vectorised(Index rows, const Body& body) {
  dispatch<T>([rows, &body](auto isa) GPSTACK_INLINE { for_each_strip(isa, rows, Body(body)); });
}

/// The type of a strip's values.
template <class S>
using ValueOf = typename S::Value;

}  // namespace gpstack::detail
