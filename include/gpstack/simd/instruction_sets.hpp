// The instruction sets, and the choice among them at run time. All processor-specific vector code is in this file.
//
// A hot loop is written once, over `Pack`s, and `dispatch` inlines it into one function for each instruction set.
// Registers pass by reference, because passing them by value is an ABI that a plain build does not have.
#pragma once

#include <atomic>
#include <cmath>
#include <cstdint>
#include <cstring>

#include "gpstack/simd/portable.hpp"

#ifdef GPSTACK_WIDE_VECTORS
#define GPSTACK_AVX2 __attribute__((target("avx2,fma")))
#define GPSTACK_AVX512 __attribute__((target("avx512f,avx512dq,avx2,fma")))
#include <immintrin.h>
#elif defined(GPSTACK_VECTORS) && defined(__aarch64__)
#include <arm_neon.h>
#endif

namespace gpstack::detail {

#ifdef GPSTACK_VECTORS
template <Precision T, int Bytes>
struct Vectors {
  using Scalar = T;
  using Register [[gnu::vector_size(Bytes)]] = T;
  using Integers [[gnu::vector_size(Bytes)]] = Bits<T>;
  static constexpr int lanes = Bytes / int{sizeof(T)};
  static constexpr bool is_double = std::is_same_v<T, double>;

  GPSTACK_INLINE static void load(Register& out, const T* from) { std::memcpy(&out, from, sizeof out); }
  GPSTACK_INLINE static void store(T* to, const Register& x) { std::memcpy(to, &x, sizeof x); }
  template <class Change>
  GPSTACK_INLINE static void change_bits(Register& x, const Change& change) {
    auto bits = __builtin_bit_cast(Integers, x);
    change(bits);
    x = __builtin_bit_cast(Register, bits);
  }
};

/// 16 bytes, which needs no flag: SSE2 on x86-64 and NEON on AArch64.
template <Precision T>
struct Baseline : Vectors<T, 16> {
  using Register = typename Vectors<T, 16>::Register;
  using Vectors<T, 16>::lanes;

#ifdef __aarch64__
  static constexpr int height = 4;
  /// 24 sums, 6 entries of A and one of B take 31 of the 32 registers.
  static constexpr BlockShape block{6, 4};
  static void add_product(Register& sum, const Register& a, const Register& b) {
    if constexpr (Baseline::is_double) {
      sum = vfmaq_f64(sum, a, b);
    } else {
      sum = vfmaq_f32(sum, a, b);
    }
  }
#else
  static constexpr int height = 2;
  static constexpr BlockShape block{2, 4};
  static void add_product(Register& sum, const Register& a, const Register& b) { sum += a * b; }
#endif
  static void broadcast(Register& out, T x) { out = x - Register{}; }
  static void max(Register& x, const Register& floor) { x = floor > x ? floor : x; }
  static void sqrt(Register& x) {
    for (int i = 0; i < lanes; ++i) x[i] = std::sqrt(x[i]);
  }
  static T sum(const Register& x) {
    if constexpr (Baseline::is_double) {
      return x[0] + x[1];
    } else {
      return (x[0] + x[2]) + (x[1] + x[3]);
    }
  }
  static void load_first(Register& out, const T* from, int count) {
    GPSTACK_UNROLL
    for (int i = 0; i < lanes; ++i) out[i] = i < count ? from[i] : T{0};
  }
  static void store_first(T* to, const Register& x, int count) {
    GPSTACK_UNROLL
    for (int i = 0; i < lanes; ++i) {
      if (i < count) to[i] = x[i];
    }
  }
};

template <Precision T, class Loop>
GPSTACK_FLATTEN void run_with_baseline(const Loop& loop) {
  loop(Baseline<T>{});
}
#endif

#ifdef GPSTACK_WIDE_VECTORS
// The intrinsic for T: GPSTACK_X86(_mm256_max, a, b) is _mm256_max_pd(a, b) or _mm256_max_ps(a, b).
#define GPSTACK_X86(statement, ...)          \
  if constexpr (std::is_same_v<T, double>) { \
    statement##_pd(__VA_ARGS__);             \
  } else                                     \
    statement##_ps(__VA_ARGS__)

template <Precision T>
struct Avx2 : Vectors<T, 32> {
  using Register = typename Vectors<T, 32>::Register;
  static constexpr int height = 2;
  /// It is narrow, and so reaches little into the zeros of a triangle.
  static constexpr BlockShape block{3, 4};

  GPSTACK_AVX2 static void broadcast(Register& out, T x) { GPSTACK_X86(out = _mm256_set1, x); }
  GPSTACK_AVX2 static void add_product(Register& sum, const Register& a, const Register& b) {
    GPSTACK_X86(sum = _mm256_fmadd, a, b, sum);
  }
  GPSTACK_AVX2 static void max(Register& x, const Register& floor) { GPSTACK_X86(x = _mm256_max, floor, x); }
  GPSTACK_AVX2 static void sqrt(Register& x) { GPSTACK_X86(x = _mm256_sqrt, x); }
  GPSTACK_AVX2 static T sum(const Register& x) {
    typename Baseline<T>::Register halves[2];
    std::memcpy(halves, &x, sizeof x);
    return Baseline<T>::sum(halves[0] + halves[1]);
  }
  GPSTACK_AVX2 static void load_first(Register& out, const T* from, int count) {
    GPSTACK_X86(out = _mm256_maskload, from, mask(count));
  }
  /// A masked store takes many times as long on AMD's processors.
  GPSTACK_AVX2 static void store_first(T* to, const Register& x, int count) {
    if (count == Avx2::lanes) return Avx2::store(to, x);
    GPSTACK_X86(_mm256_maskstore, to, mask(count), x);
  }

 private:
  GPSTACK_AVX2 static __m256i mask(int count) {
    return _mm256_cmpgt_epi32(_mm256_set1_epi32(count * int{sizeof(T) / 4}), _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
  }
};

template <Precision T>
struct Avx512 : Vectors<T, 64> {
  using Register = typename Vectors<T, 64>::Register;
  static constexpr int height = 4;
  static constexpr BlockShape block{4, 6};

  GPSTACK_AVX512 static void broadcast(Register& out, T x) { GPSTACK_X86(out = _mm512_set1, x); }
  GPSTACK_AVX512 static void add_product(Register& sum, const Register& a, const Register& b) {
    GPSTACK_X86(sum = _mm512_fmadd, a, b, sum);
  }
  // The forms with a full mask compile to the plain instruction, and spare a false warning in GCC 12.
  GPSTACK_AVX512 static void max(Register& x, const Register& floor) {
    GPSTACK_X86(x = _mm512_maskz_max, mask(Avx512::lanes), floor, x);
  }
  GPSTACK_AVX512 static void sqrt(Register& x) { GPSTACK_X86(x = _mm512_maskz_sqrt, mask(Avx512::lanes), x); }
  GPSTACK_AVX512 static T sum(const Register& x) {
    typename Avx2<T>::Register halves[2];
    std::memcpy(halves, &x, sizeof x);
    return Avx2<T>::sum(halves[0] + halves[1]);
  }
  GPSTACK_AVX512 static void load_first(Register& out, const T* from, int count) {
    GPSTACK_X86(out = _mm512_maskz_loadu, mask(count), from);
  }
  GPSTACK_AVX512 static void store_first(T* to, const Register& x, int count) {
    GPSTACK_X86(_mm512_mask_storeu, to, mask(count), x);
  }

 private:
  static auto mask(int count) {
    return static_cast<std::conditional_t<Avx512::is_double, __mmask8, __mmask16>>((1U << count) - 1);
  }
};
#undef GPSTACK_X86

template <Precision T, class Loop>
GPSTACK_AVX2 GPSTACK_FLATTEN void run_with_avx2(const Loop& loop) {
  GPSTACK_UNALIGN_MOVES
  loop(Avx2<T>{});
}

template <Precision T, class Loop>
GPSTACK_AVX512 GPSTACK_FLATTEN void run_with_avx512(const Loop& loop) {
  GPSTACK_UNALIGN_MOVES
  loop(Avx512<T>{});
}
#endif

enum class InstructionSet : std::uint8_t { portable, baseline, avx2, avx512 };

inline InstructionSet best_instruction_set() {
#ifdef GPSTACK_WIDE_VECTORS
  __builtin_cpu_init();
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) return InstructionSet::baseline;
  const bool wide = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq");
  return wide ? InstructionSet::avx512 : InstructionSet::avx2;
#elif defined(GPSTACK_VECTORS)
  return InstructionSet::baseline;
#else
  return InstructionSet::portable;
#endif
}

/// The set in use. Tests and benchmarks lower it to reach the other paths.
inline std::atomic<InstructionSet>& instruction_set() {
  static std::atomic<InstructionSet> chosen{best_instruction_set()};
  return chosen;
}

/// Calls `loop`, a GPSTACK_INLINE lambda, with the instruction set in use.
template <Precision T, class Loop>
void dispatch(const Loop& loop) {
  switch (instruction_set().load(std::memory_order_relaxed)) {
#ifdef GPSTACK_WIDE_VECTORS
    case InstructionSet::avx512:
      return run_with_avx512<T>(loop);
    case InstructionSet::avx2:
      return run_with_avx2<T>(loop);
#endif
#ifdef GPSTACK_VECTORS
#ifdef GPSTACK_WITH_PORTABLE  // for the tests: others need not compile a path that they never take
    case InstructionSet::portable:
      return run_with_portable<T>(loop);
#endif
    default:
      return run_with_baseline<T>(loop);
#else
    default:
      return run_with_portable<T>(loop);
#endif
  }
}

}  // namespace gpstack::detail
