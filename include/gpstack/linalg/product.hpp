// Matrix products that skip the zeros of triangular operands. Nearly all of a fit's time is spent here.
#pragma once

#include <cstdint>
#include <utility>

#include "gpstack/core/scratch.hpp"
#include "gpstack/linalg/register_block.hpp"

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

/// Cuts a product into blocks. A few columns of B stay in the first-level cache while a band of A streams past them
/// from the second, and meanwhile the next chunk of both is fetched from further away.
template <Precision T>
struct ProductLoop {
  View<T> c;
  View<const T> a;
  /// B(k, j) = b[k b_down + j b_across]
  const T* b;
  Index b_down;
  Index b_across;
  ProductForm how;
  /// C is the last columns of A, and B ends in an upper triangle. Each column of C takes the terms before its own, and
  /// is then divided by B's diagonal.
  bool substitutes;

  /// The terms of the sum that are taken at once. The last chunk may be a third longer.
  static constexpr Index chunk = 96;

  template <class Isa>
  GPSTACK_INLINE void run() const {
    constexpr Index height = Index{Isa::block.height} * Isa::lanes;
    constexpr Index band = divide_up(1024 / Index{sizeof(T)}, height) * height;
    const auto chunk_at = [&](Index k)
                              GPSTACK_INLINE { return Range{k, 3 * (a.cols - k) <= 4 * chunk ? a.cols - k : chunk}; };
    const Index blocks = divide_up(c.rows, height) * divide_up(c.cols, Isa::block.width);
    for (Range terms = chunk_at(0); terms.count > 0; terms = chunk_at(terms.end())) {
      const Range next = chunk_at(terms.end());
      const Index steps = divide_up(blocks, 2) * terms.count;
      Lookahead ahead[]{look_ahead(a.data, a.rows, a.stride, next, steps), look_ahead(b, c.cols, b_down, next, steps)};
      for (Index i = 0; i < c.rows; i += band) {
        for (Index j = 0; j < c.cols; j += Isa::block.width)
          columns<Isa>({i, std::min(band, c.rows - i)}, j, terms, ahead);
      }
    }
  }

 private:
  /// Spreads the fetching of some columns over so many steps, if they lie close together. The hardware sees other
  /// patterns coming by itself.
  static Lookahead look_ahead(const T* data, Index rows, Index stride, Range columns, Index steps) {
    if (columns.count == 0 || stride < rows || stride > 2 * rows) return {reinterpret_cast<const char*>(data)};
    return {reinterpret_cast<const char*>(data + columns.first * stride),
            (columns.count - 1) * stride * Index{sizeof(T)} / steps};
  }

  /// One block's width of C from column j on, over those of the rows and terms that the triangles leave.
  template <class Isa>
  GPSTACK_INLINE void columns(Range rows, Index j, Range terms, Lookahead (&ahead)[2]) const {
    constexpr Index lanes = Isa::lanes;
    constexpr int height = Isa::block.height;
    constexpr int width = Isa::block.width;
    const Index diagonal = substitutes ? j + a.cols - c.cols : j;
    if (substitutes && diagonal < terms.first) return;

    BlockColumns<Isa, width> block;
    block.c = c.col_range(j, std::min<Index>(width, c.cols - j));
    block.a = a;
    block.b = b + j * b_across;
    block.b_down = b_down;
    block.scale = static_cast<T>(how.scale);
    block.overwrite = !how.accumulate && terms.first == 0;
    block.triangle = substitutes && diagonal < terms.end() ? block.b + diagonal * b_down : nullptr;
    unrolled<width>([&](Index n) GPSTACK_INLINE {
      const Index column = std::min(n, block.c.cols - 1);
      block.offsets[n] = column * b_across;
      block.inverses[n] = block.triangle != nullptr ? 1 / block.triangle[column * (b_down + b_across)] : 0;
    });

    const Index first = std::max(terms.first, how.right == Shape::lower ? j : 0);
    const Index end = std::min(terms.end(), substitutes ? diagonal : (how.right == Shape::upper ? j + width : a.cols));
    const Index bottom =
        std::min(rows.end(), how.result == Shape::upper ? divide_up(diagonal + width, lanes) * lanes : c.rows);
    for (Index i = std::max(rows.first, how.result == Shape::lower ? j / lanes * lanes : 0); i < bottom;) {
      // A block of one register would wait on its own sums, so none is left over at the end.
      const Index registers = height > 2 && divide_up(bottom - i, lanes) == height + 1 ? height - 1 : height;
      const Range own{i, std::min(registers * lanes, bottom - i)};
      const Index from = how.left == Shape::upper ? std::max(first, i) : first;
      const Index to = how.left == Shape::lower ? std::min(end, own.end()) : end;
      if (from < to || block.overwrite || block.triangle != nullptr)
        block.template add<height>(own, {std::min(from, to), to - from}, ahead[0]);
      std::swap(ahead[0], ahead[1]);
      i = own.end();
    }
  }
};

template <Precision T>
void run_product(const ProductLoop<T>& product) {
  if (product.c.rows == 0 || product.c.cols == 0) return;
  dispatch<T>([&product]<class Isa>(Isa) GPSTACK_INLINE { ProductLoop<T>(product).template run<Isa>(); });
}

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

/// On one thread, with no allocation. C must not overlap A or B.
template <Precision T>
void multiply(View<T> c, ConstView<T> a, ConstView<T> b, const ProductForm& how = {}) {
  const ProductLoop<T> product{c, a, b.data, how.transposed ? b.stride : 1, how.transposed ? 1 : b.stride, how, false};
  if (c.cols == 1 || a.cols == 0) {
    if (!how.accumulate) c.fill(0);
    if (c.cols == 1) add_product(c.data, a, b.data, product.b_down, static_cast<T>(how.scale));
    return;
  }
  run_product(product);
}

}  // namespace gpstack::detail
