// The passes over a tile that go between products.
#pragma once

#include "gpstack/simd/pack.hpp"

namespace gpstack::detail {

/// outᵢ += scale · Σⱼ aᵢⱼ bᵢⱼ
template <Precision T>
void add_row_dots(T* out, ConstView<T> a, ConstView<T> b, T scale = 1) {
  vectorised<T>(a.rows, [=]<class S>(S strip) GPSTACK_INLINE {
    // Two sums take turns, since each product waits for the sum before it.
    ValueOf<S> total = T{0};
    ValueOf<S> other = T{0};
    Index j = 0;
    for (; j + 1 < a.cols; j += 2) {
      total = fma(strip.load(a.col(j)), strip.load(b.col(j)), total);
      other = fma(strip.load(a.col(j + 1)), strip.load(b.col(j + 1)), other);
    }
    if (j < a.cols) total = fma(strip.load(a.col(j)), strip.load(b.col(j)), total);
    strip.add(out, (total + other) * scale);
  });
}

/// outᵢⱼ = aᵢⱼ weightᵢ
template <Precision T>
void scale_rows(View<T> out, ConstView<T> a, const T* weights) {
  vectorised<T>(a.rows, [=](auto strip) GPSTACK_INLINE {
    const auto weight = strip.load(weights);
    for (Index j = 0; j < a.cols; ++j) strip.store(out.col(j), strip.load(a.col(j)) * weight);
  });
}

/// out += Σₙ diag(weightsₙ) Aₙ, for the columns of `weights` and as many matrices Aₙ, which lie side by side.
template <Precision T>
void add_scaled_rows(View<T> out, ConstView<T> a, ConstView<T> weights) {
  dispatch<T>([=](auto isa) GPSTACK_INLINE {
    for (Index j = 0; j < out.cols; ++j) {
      for_each_strip(isa, out.rows, [&](auto strip) GPSTACK_INLINE {
        auto total = strip.load(out.col(j));
        for (Index n = 0; n < weights.cols; ++n)
          total = fma(strip.load(a.col(n * out.cols + j)), strip.load(weights.col(n)), total);
        strip.store(out.col(j), total);
      });
    }
  });
}

/// outᵢⱼ = aᵢⱼ weightⱼ
template <Precision T>
void scale_columns(View<T> out, ConstView<T> a, const T* weights) {
  dispatch<T>([=](auto isa) GPSTACK_INLINE {
    for (Index j = 0; j < a.cols; ++j) {
      for_each_strip(isa, a.rows, [to = out.col(j), from = a.col(j), weight = weights[j]](auto strip) GPSTACK_INLINE {
        strip.store(to, strip.load(from) * weight);
      });
    }
  });
}

/// outᵢⱼ = aᵢⱼ bᵢⱼ
template <Precision T>
void multiply_entries(View<T> out, ConstView<T> a, ConstView<T> b) {
  vectorised<T>(a.rows, [=](auto strip) GPSTACK_INLINE {
    for (Index j = 0; j < a.cols; ++j) strip.store(out.col(j), strip.load(a.col(j)) * strip.load(b.col(j)));
  });
}

/// outᵢⱼ += aᵢⱼ bᵢⱼ
template <Precision T>
void add_entry_products(View<T> out, ConstView<T> a, ConstView<T> b) {
  vectorised<T>(a.rows, [=](auto strip) GPSTACK_INLINE {
    for (Index j = 0; j < a.cols; ++j)
      strip.store(out.col(j), fma(strip.load(a.col(j)), strip.load(b.col(j)), strip.load(out.col(j))));
  });
}

/// out += scale · a
template <Precision T>
void add_scaled(View<T> out, ConstView<T> a, T scale = 1) {
  vectorised<T>(a.rows, [=](auto strip) GPSTACK_INLINE {
    for (Index j = 0; j < a.cols; ++j)
      strip.store(out.col(j), fma(strip.load(a.col(j)), scale, strip.load(out.col(j))));
  });
}

/// Groups of a fixed size, which compilers vectorise at any level of optimisation.
template <Precision T>
void narrow(View<T> out, View<const double> a) {
  dispatch<T>([=](auto) GPSTACK_INLINE {
    constexpr Index group = 8;
    for (Index j = 0; j < a.cols; ++j) {
      Index i = 0;
      for (; i + group <= a.rows; i += group) {
        for (Index n = i; n < i + group; ++n) out(n, j) = static_cast<T>(a(n, j));
      }
      for (; i < a.rows; ++i) out(i, j) = static_cast<T>(a(i, j));
    }
  });
}

template <Precision T>
void zero_above_diagonal(View<T> a) {
  for (Index j = 1; j < a.cols; ++j) std::fill_n(a.col(j), std::min(j, a.rows), T{0});
}

template <Precision T>
void mirror_lower(View<T> a) {
  for (Index j = 1; j < a.cols; ++j) {
    for (Index i = 0; i < j; ++i) a(i, j) = a(j, i);
  }
}

template <Precision T>
void mirror_upper(View<T> a) {
  for (Index j = 0; j < a.cols; ++j) {
    for (Index i = j + 1; i < a.rows; ++i) a(i, j) = a(j, i);
  }
}

/// A ← (A + Aᵀ) / 2
template <Precision T>
void symmetrise(View<T> a) {
  for (Index j = 1; j < a.cols; ++j) {
    for (Index i = 0; i < j; ++i) a(i, j) = a(j, i) = (a(i, j) + a(j, i)) / 2;
  }
}

template <Precision T>
void set_identity(View<T> a) {
  for (Index j = 0; j < a.cols; ++j) std::fill_n(a.col(j), a.rows, T{0});  // a constant zero becomes memset
  for (Index i = 0; i < std::min(a.rows, a.cols); ++i) a(i, i) = 1;
}

}  // namespace gpstack::detail
