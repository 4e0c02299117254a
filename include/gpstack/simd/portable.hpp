// Registers for a compiler without GCC's vector types, such as MSVC. They are Eigen's packets, so their width is fixed
// when the program is built: 16 bytes by default, and 32 under /arch:AVX2.
#pragma once

#include <cstring>

#include "gpstack/simd/compiler.hpp"

namespace gpstack::detail {

template <Precision T>
struct Portable {
  using Scalar = T;
  using Packet = typename Eigen::internal::packet_traits<T>::type;
  static constexpr int lanes = Eigen::internal::packet_traits<T>::size;
  /// Registers in a strip of rows.
  static constexpr int height = 2;
  static constexpr BlockShape block = sizeof(Packet) > 16 ? BlockShape{3, 4} : BlockShape{2, 4};

  struct Register {
    Packet packet;

    GPSTACK_INLINE friend Register operator+(const Register& a, const Register& b) {
      return {Eigen::internal::padd(a.packet, b.packet)};
    }
    GPSTACK_INLINE friend Register operator-(const Register& a, const Register& b) {
      return {Eigen::internal::psub(a.packet, b.packet)};
    }
    GPSTACK_INLINE friend Register operator*(const Register& a, const Register& b) {
      return {Eigen::internal::pmul(a.packet, b.packet)};
    }
    GPSTACK_INLINE friend Register operator/(const Register& a, const Register& b) {
      return {Eigen::internal::pdiv(a.packet, b.packet)};
    }
  };

  GPSTACK_INLINE static void broadcast(Register& out, T x) { out.packet = Eigen::internal::pset1<Packet>(x); }
  GPSTACK_INLINE static void add_product(Register& sum, const Register& a, const Register& b) {
    sum.packet = Eigen::internal::pmadd(a.packet, b.packet, sum.packet);
  }
  GPSTACK_INLINE static void max(Register& x, const Register& floor) {
    x.packet = Eigen::internal::pmax(x.packet, floor.packet);
  }
  GPSTACK_INLINE static void sqrt(Register& x) { x.packet = Eigen::internal::psqrt(x.packet); }
  GPSTACK_INLINE static T sum(const Register& x) { return Eigen::internal::predux(x.packet); }

  GPSTACK_INLINE static void load(Register& out, const T* from) { out.packet = Eigen::internal::ploadu<Packet>(from); }
  GPSTACK_INLINE static void store(T* to, const Register& x) { Eigen::internal::pstoreu(to, x.packet); }
  GPSTACK_INLINE static void load_first(Register& out, const T* from, int count) {
    if (count == lanes) return load(out, from);
    T values[to_size(lanes)];
    for (int i = 0; i < lanes; ++i) values[i] = i < count ? from[i] : T{0};
    load(out, values);
  }
  GPSTACK_INLINE static void store_first(T* to, const Register& x, int count) {
    if (count == lanes) return store(to, x);
    T values[to_size(lanes)];
    store(values, x);
    for (int i = 0; i < lanes; ++i) {
      if (i < count) to[i] = values[i];
    }
  }

  /// Eigen has no packets of 64-bit integers on every processor, so this is a loop for the compiler to vectorise.
  template <class Change>
  GPSTACK_INLINE static void change_bits(Register& x, const Change& change) {
    Bits<T> bits[to_size(lanes)];
    std::memcpy(bits, &x, sizeof x);
    for (Bits<T>& of_lane : bits) change(of_lane);
    std::memcpy(&x, bits, sizeof x);
  }
};

template <Precision T, class Loop>
GPSTACK_FLATTEN void run_with_portable(const Loop& loop) {
  loop(Portable<T>{});
}

}  // namespace gpstack::detail
