// Squared distances between two sets of rows, and their backward pass.
#pragma once

#include "gpstack/simd/pack.hpp"

namespace gpstack::detail {

/// r2(i, j) = |aᵢ − bⱼ|². It subtracts first, because |a|² + |b|² − 2 a·b cancels for close points.
template <Precision T>
void squared_distances(ConstView<T> a, ConstView<T> b, View<T> r2) {
  vectorised<T>(a.rows, [=]<class S>(S strip) GPSTACK_INLINE {
    constexpr Index group = 3;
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

/// Given w = 2 ∂/∂r2: daᵢ += Σⱼ wᵢⱼ (aᵢ − bⱼ), and dbⱼ −= Σᵢ wᵢⱼ (aᵢ − bⱼ).
template <Precision T>
void squared_distances_backward(ConstView<T> a, ConstView<T> b, ConstView<T> w, View<T> da, View<T> db) {
  dispatch<T>([=]<class Isa>(Isa isa) GPSTACK_INLINE {
    constexpr Index group = 4;
    for (Index j = 0; j < b.rows; j += group) {
      const Index count = std::min(group, b.rows - j);
      for (Index d = 0; d < a.cols; ++d) {
        Pack<Isa, 1> on_b[group];
        unrolled<group>([&](Index n) GPSTACK_INLINE { on_b[n] = T{0}; });
        for_each_strip(isa, a.rows, [&](auto strip) GPSTACK_INLINE {
          const auto column = strip.load(a.col(d));
          auto on_a = strip.load(da.col(d));
          unrolled<group>([&](Index n) GPSTACK_INLINE {
            if (n >= count) return;
            const auto pull = strip.load(w.col(j + n)) * (column - b(j + n, d));
            on_a = on_a + pull;
            on_b[n] = on_b[n] + pull.folded();
          });
          strip.store(da.col(d), on_a);
        });
        unrolled<group>([&](Index n) GPSTACK_INLINE {
          if (n < count) db(j + n, d) -= sum(on_b[n]);
        });
      }
    }
  });
}

}  // namespace gpstack::detail
