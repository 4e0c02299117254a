// The innermost loop of products and triangular solves: a block of the result that is summed in registers.
#pragma once

#include "gpstack/simd/pack.hpp"

namespace gpstack::detail {

/// Memory that is wanted soon. Each term of a sum fetches a little more of it.
struct Lookahead {
  const char* next{};
  /// In bytes.
  Index pace{};
};

/// A few columns of C, with the same columns of B, where B(k, n) = b[k b_down + offsets[n]].
template <class Isa, int Width>
struct BlockColumns {
  using T = typename Isa::Scalar;

  View<T> c;
  View<const T> a;
  const T* b;
  Index b_down;
  /// Past C's last column, that of B is repeated and its sums are dropped.
  Index offsets[to_size(Width)];
  T scale;
  bool overwrite;
  /// Unless it is null, the columns are then divided by this upper triangle of B, whose diagonal has these inverses.
  const T* triangle;
  T inverses[to_size(Width)];

  /// Adds scale · Σ A(i, k) B(k, n) over these terms k, for these rows i, which take at most `Height` registers.
  template <int Height>
  GPSTACK_INLINE void add(Range rows, Range terms, Lookahead& ahead) const {
    if constexpr (Height > 1) {
      if (rows.count <= (Height - 1) * Index{Isa::lanes}) return add<Height - 1>(rows, terms, ahead);
    }
    using Value = Pack<Isa, Height>;
    const OverlappingStrip<Isa, Height> strip{rows.count};
    Value sums[to_size(Width)];
    unrolled<Width>([&](Index n) GPSTACK_INLINE { sums[n] = T{0}; });
    const T* left = a.col(terms.first) + rows.first;
    const T* right = b + terms.first * b_down;
    const char* wanted = ahead.next;
    for (Index k = terms.count; k > 0; --k, left += a.stride, right += b_down, wanted += ahead.pace) {
      keep_in_register(left);
      keep_in_register(right);
      prefetch(wanted);
      const Value column = strip.load(left);
      unrolled<Width>([&](Index n) GPSTACK_INLINE { sums[n] = fma(column, right[offsets[n]], sums[n]); });
    }
    ahead.next = wanted;

    unrolled<Width>([&](Index n) GPSTACK_INLINE {
      if (n >= c.cols) return;
      T* const out = c.col(n) + rows.first;
      sums[n] = overwrite ? sums[n] * scale : fma(sums[n], scale, strip.load(out));
      if (triangle != nullptr) {
        unrolled<Width - 1>([&](Index k) GPSTACK_INLINE {
          if (k < n) sums[n] = fma(sums[k], -triangle[k * b_down + offsets[n]], sums[n]);
        });
        sums[n] = sums[n] * inverses[n];
      }
      strip.store(out, sums[n]);
    });
  }
};

}  // namespace gpstack::detail
