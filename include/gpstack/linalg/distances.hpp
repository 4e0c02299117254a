// Squared distances between two sets of rows, and their backward pass.
#pragma once

#include "gpstack/simd/pack.hpp"

namespace gpstack::detail {

/// r2(i, j) = |aᵢ − bⱼ|². It subtracts first, because |a|² + |b|² − 2 a·b cancels for close points.
template <Precision T>
void squared_distances(ConstView<T> a, ConstView<T> b, View<T> r2) {
  vectorised<T>(a.rows, [=]<class S>(S strip) GPSTACK_INLINE {
    constexpr Index group = 4;
    for (Index j = 0; j < b.rows; j += group) {
      const auto row = [&](Index n) GPSTACK_INLINE { return std::min(j + n, b.rows - 1); };
      ValueOf<S> sums[group];
      unrolled<group>([&](Index n) GPSTACK_INLINE { sums[n] = T{0}; });
      for (Index d = 0; d < a.cols; ++d) {
        const auto column = strip.load(a.col(d));
        unrolled<group>([&](Index n) GPSTACK_INLINE {
          const auto difference = column - b(row(n), d);
          sums[n] = fma(difference, difference, sums[n]);
        });
      }
      unrolled<group>([&](Index n) GPSTACK_INLINE { strip.store(r2.col(row(n)), sums[n]); });
    }
  });
}

/// The backward pass for `Count` rows of b, whose adjoints stay in registers.
template <class Isa, Index Count, Precision T>
GPSTACK_INLINE inline void pull_on_rows(ConstView<T> a, ConstView<T> b, ConstView<T> w, View<T> da, View<T> db) {
  using Value = Pack<Isa, 1>;
  for (Index d = 0; d < a.cols; ++d) {
    Value at_b[to_size(Count)];
    Value on_b[to_size(Count)];
    unrolled<Count>([&](Index n) GPSTACK_INLINE {
      at_b[n] = b(n, d);
      on_b[n] = T{0};
    });
    for_each_register(Isa{}, a.rows, [&](auto strip) GPSTACK_INLINE {
      const Value column = strip.load(a.col(d));
      Value on_a = strip.load(da.col(d));
      unrolled<Count>([&](Index n) GPSTACK_INLINE {
        const Value weight = strip.load(w.col(n));
        const Value difference = column - at_b[n];
        on_a = fma(weight, difference, on_a);
        on_b[n] = fma(weight, difference, on_b[n]);
      });
      strip.store(da.col(d), on_a);
    });
    unrolled<Count>([&](Index n) GPSTACK_INLINE { db(n, d) -= sum(on_b[n]); });
  }
}

/// Given w = 2 ∂/∂r2: daᵢ += Σⱼ wᵢⱼ (aᵢ − bⱼ), and dbⱼ −= Σᵢ wᵢⱼ (aᵢ − bⱼ).
template <Precision T>
void squared_distances_backward(ConstView<T> a, ConstView<T> b, ConstView<T> w, View<T> da, View<T> db) {
  dispatch<T>([=]<class Isa>(Isa) GPSTACK_INLINE {
    constexpr Index group = 4;
    Index j = 0;
    for (; j + group <= b.rows; j += group)
      pull_on_rows<Isa, group>(a, b.row_range(j, group), w.col_range(j, group), da, db.row_range(j, group));
    for (; j < b.rows; ++j) pull_on_rows<Isa, 1>(a, b.row_range(j, 1), w.col_range(j, 1), da, db.row_range(j, 1));
  });
}

}  // namespace gpstack::detail
