// Matrix products that skip the zeros of triangular operands. Nearly all of a fit's time is spent here.
#pragma once

#include <cstdint>

#include "gpstack/core/scratch.hpp"
#include "gpstack/simd/pack.hpp"

namespace gpstack::detail {

enum class Shape : std::uint8_t { full, lower, upper };

/// C = scale · A B, or C += scale · A B. A triangular operand must hold real zeros in its other half.
struct ProductForm {
  double scale{1};
  bool accumulate{};
  /// B is passed as its transpose.
  bool transposed{};
  Shape left{Shape::full};
  /// The shape of B itself, not of what is passed.
  Shape right{Shape::full};
  /// The half of C that is wanted. The other half may hold anything afterwards.
  Shape result{Shape::full};
};

/// The columns of C that are kept in registers at once.
inline constexpr Index product_width = 6;

template <Precision T>
struct ProductLoop {
  View<T> c;
  View<const T> a;
  /// B(k, j) = b[k b_down + j b_across]
  const T* b;
  Index b_down;
  Index b_across;
  ProductForm how;

  /// One strip of A over this many columns stays in the first-level cache while B streams past it.
  static constexpr Index chunk = 128;

  template <class Isa>
  GPSTACK_INLINE void run() const {
    constexpr Index lanes = Isa::lanes;
    constexpr Index height = Isa::height * lanes;
    const Index depth = a.cols;
    const Index step = divide_up(depth, divide_up(depth, chunk));
    for (Index k0 = 0; k0 < depth; k0 += step) {
      for (Index i0 = 0; i0 < c.rows; i0 += height) {
        const Index bottom = std::min(i0 + height, c.rows);
        const Index columns = how.result == Shape::lower ? std::min(bottom, c.cols) : c.cols;
        for (Index j = how.result == Shape::upper ? i0 : 0; j < columns; j += product_width) {
          const Index i = how.result == Shape::lower ? std::max(i0, j / lanes * lanes) : i0;
          const Index i1 = how.result == Shape::upper ? std::min(bottom, j + product_width) : bottom;
          const Index begin = std::max(how.left == Shape::upper ? i : 0, how.right == Shape::lower ? j : 0);
          const Index end = std::min({how.left == Shape::lower ? i1 : depth,
                                      how.right == Shape::upper ? j + product_width : depth, k0 + step, depth});
          const Index first = std::max(begin, k0);
          const bool overwrite = !how.accumulate && k0 == 0;
          if (first < end || overwrite) tile_of_height<Isa, Isa::height>(i, i1 - i, j, first, end, overwrite);
        }
      }
    }
  }

  template <class Isa, int Count>
  GPSTACK_INLINE void tile_of_height(Index i, Index rows, Index j, Index first, Index end, bool overwrite) const {
    constexpr Index above = (Count - 1) * Index{Isa::lanes};
    if constexpr (Count == Isa::height) {
      if (rows == above + Isa::lanes) return tile(Strip<Isa, Count, false>{i}, j, first, end, overwrite);
    }
    if constexpr (Count > 1) {
      if (rows <= above) return tile_of_height<Isa, Count - 1>(i, rows, j, first, end, overwrite);
    }
    tile(Strip<Isa, Count, true>{i, static_cast<int>(rows - above)}, j, first, end, overwrite);
  }

  template <class Isa, int Count, bool Ragged>
  GPSTACK_INLINE void tile(Strip<Isa, Count, Ragged> strip, Index j, Index first, Index end, bool overwrite) const {
    using Value = Pack<Isa, Count>;
    const Index width = std::min(product_width, c.cols - j);
    Value sums[product_width];
    Index offsets[product_width];
    unrolled<product_width>([&](Index n) GPSTACK_INLINE {
      sums[n] = T{0};
      offsets[n] = std::min<Index>(n, width - 1) * b_across;  // past the last column it is repeated, and then dropped
    });
    const Strip<Isa, Count, Ragged> top{0, strip.last_lanes};
    const T* left = a.col(first) + strip.first;
    const T* right = b + first * b_down + j * b_across;
    const Index ahead = std::min(end - first, a.cols - end);
    const Index left_ahead = ahead * a.stride + j / product_width % Count * Isa::lanes;
    for (Index k = end - first; k > 0; --k, left += a.stride, right += b_down) {
      keep_in_register(left);
      keep_in_register(right);
      // A strip of several cache lines outruns the hardware's prefetcher, so tiles take turns at fetching the lines
      // of the next chunk. With narrower strips that only costs time.
      if constexpr (Isa::height * sizeof(typename Isa::Register) > cache_line) {
        prefetch(left + left_ahead);
        prefetch(right + ahead * b_down);
      }
      const Value column = top.load(left);
      unrolled<product_width>([&](Index n) GPSTACK_INLINE { sums[n] = fma(column, right[offsets[n]], sums[n]); });
    }
    const auto scale = static_cast<T>(how.scale);
    unrolled<product_width>([&](Index n) GPSTACK_INLINE {
      if (n >= width) return;
      T* const out = c.col(j + n);
      strip.store(out, fma(sums[n], scale, overwrite ? Value(0) : strip.load(out)));
    });
  }
};

/// y += scale · A x, reading A once, in the order that it lies in memory.
template <Precision T>
void add_product(T* y, ConstView<T> a, const T* x, Index x_step, T scale) {
  dispatch<T>([=](auto isa) GPSTACK_INLINE {
    constexpr Index group = 4;
    for (Index k = 0; k < a.cols; k += group) {
      T weights[group];
      const T* columns[group];
      unrolled<group>([&](Index n) GPSTACK_INLINE {
        weights[n] = k + n < a.cols ? scale * x[(k + n) * x_step] : T{0};
        columns[n] = a.col(std::min(k + n, a.cols - 1));
      });
      for_each_strip(isa, a.rows, [&](auto strip) GPSTACK_INLINE {
        auto total = strip.load(y);
        unrolled<group>([&](Index n) GPSTACK_INLINE { total = fma(strip.load(columns[n]), weights[n], total); });
        strip.store(y, total);
      });
    }
  });
}

/// y += scale · Aᵀ x
template <Precision T>
void add_transposed_product(T* y, ConstView<T> a, const T* x, T scale) {
  dispatch<T>([=]<class Isa>(Isa isa) GPSTACK_INLINE {
    for (Index j = 0; j < a.cols; ++j) {
      Pack<Isa, Isa::height> total = T{0};
      for_each_strip(isa, a.rows, [&]<class S>(S strip) GPSTACK_INLINE {
        const auto left = strip.load(a.col(j));
        const auto right = strip.load(x);
        GPSTACK_UNROLL
        for (Index i = 0; i < S::rows / S::lanes; ++i) {
          Isa::add_product(total.registers[i], left.registers[i], right.registers[i]);
        }
      });
      y[j] += scale * sum(total);
    }
  });
}

/// The fallback. Eigen would thread a large product by its own rules, so it is given one column at a time.
template <Precision T>
void multiply_with_eigen(const ProductLoop<T>& p) {
  using Column = Eigen::Matrix<T, Eigen::Dynamic, 1>;
  const Eigen::Map<const Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic>, 0, Eigen::OuterStride<>> a(
      p.a.data, p.a.rows, p.a.cols, Eigen::OuterStride<>(p.a.stride));
  if (!p.how.accumulate) p.c.fill(0);
  for (Index j = 0; j < p.c.cols; ++j) {
    const Eigen::Map<const Column, 0, Eigen::InnerStride<>> b(p.b + j * p.b_across, p.a.cols,
                                                              Eigen::InnerStride<>(p.b_down));
    Eigen::Map<Column>(p.c.col(j), p.c.rows).noalias() += static_cast<T>(p.how.scale) * (a * b);
  }
}

/// On one thread, with no allocation. C must not overlap A or B.
template <Precision T>
void multiply(View<T> c, ConstView<T> a, ConstView<T> b, const ProductForm& how = {}) {
  const ProductLoop<T> product{c, a, b.data, how.transposed ? b.stride : 1, how.transposed ? 1 : b.stride, how};
  if (c.cols == 1 || a.cols == 0 || c.rows == 0) {
    if (!how.accumulate) c.fill(0);
    if (c.cols == 1) add_product(c.data, a, b.data, product.b_down, static_cast<T>(how.scale));
    return;
  }
  dispatch<T>([&product]<class Isa>(Isa) GPSTACK_INLINE {
    if constexpr (Isa::lanes == 1) {
      multiply_with_eigen(product);
    } else {
      ProductLoop<T>(product).template run<Isa>();
    }
  });
}

}  // namespace gpstack::detail
