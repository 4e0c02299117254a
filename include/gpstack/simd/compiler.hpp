// What the vector loops ask of the compiler, and which of their paths it can build.
#pragma once

#include <cstdint>
#include <type_traits>

#include "gpstack/core/types.hpp"

// A loop is fast only if all that it calls is inlined. GCC's `flatten` does that to any depth, and Clang's to one.
#if defined(__clang__)
#define GPSTACK_INLINE __attribute__((always_inline))
#else
#define GPSTACK_INLINE
#endif

#if defined(__GNUC__) || defined(__clang__)
#define GPSTACK_FLATTEN __attribute__((flatten, noinline))
#elif __has_cpp_attribute(msvc::flatten)
#define GPSTACK_FLATTEN [[msvc::flatten]]
#else
#define GPSTACK_FLATTEN
#endif

#if defined(__GNUC__) && !defined(GPSTACK_PORTABLE)
#define GPSTACK_VECTORS
#define GPSTACK_UNROLL _Pragma("GCC unroll 16")
#ifdef __x86_64__
#define GPSTACK_WIDE_VECTORS
#endif
#else
#define GPSTACK_UNROLL
#endif

// GCC on Windows cannot align its stack for wide registers, yet spills them by moves that need it (its bug 54412).
// These assembler macros turn each aligned move into the unaligned one, which does the same at the same speed. They
// stand at the top of the file, and again in each loop, which link-time optimisation may assemble apart from it.
#if defined(GPSTACK_WIDE_VECTORS) && defined(_WIN32) && !defined(__clang__)
#define GPSTACK_RENAME(from, to) ".macro " #from " operands:vararg\n" #to " \\operands\n.endm\n"
#define GPSTACK_UNALIGN_MOVES                                                                                    \
  asm(".ifndef .Lgpstack_unaligned\n.set .Lgpstack_unaligned, 1\n" GPSTACK_RENAME(vmovapd, vmovupd)              \
          GPSTACK_RENAME(vmovaps, vmovups) GPSTACK_RENAME(vmovdqa, vmovdqu) GPSTACK_RENAME(vmovdqa32, vmovdqu32) \
              GPSTACK_RENAME(vmovdqa64, vmovdqu64) ".endif");
GPSTACK_UNALIGN_MOVES
#else
#define GPSTACK_UNALIGN_MOVES
#endif

namespace gpstack::detail {

template <Precision T>
using Bits = std::conditional_t<std::is_same_v<T, double>, std::uint64_t, std::uint32_t>;

/// The block of a product that stays in registers: so many registers down each of so many columns.
struct BlockShape {
  int height{};
  int width{};
};

/// Into the second-level cache.
GPSTACK_INLINE inline void prefetch([[maybe_unused]] const void* address) {
#ifdef GPSTACK_VECTORS
  __builtin_prefetch(address, 0, 2);
#else
  Eigen::internal::prefetch(static_cast<const char*>(address));
#endif
}

/// Stops the compiler from giving each address derived from this pointer a register of its own, and running out.
template <class T>
GPSTACK_INLINE inline void keep_in_register([[maybe_unused]] T*& pointer) {
#ifdef GPSTACK_VECTORS
  asm("" : "+r"(pointer));  // NOLINT(hicpp-no-assembler)
#endif
}

}  // namespace gpstack::detail
