// The Cholesky factor of a large matrix: made on all threads, then solved with and inverted.
#pragma once

#include <atomic>
#include <vector>

#include "gpstack/core/special.hpp"
#include "gpstack/core/threads.hpp"
#include "gpstack/linalg/cholesky.hpp"
#include "gpstack/linalg/panels.hpp"

namespace gpstack::detail {

/// L, with A = L Lᵀ.
template <Precision T>
class Factor : public Panels<T, Shape::lower> {
 public:
  using Panels<T, Shape::lower>::Panels;
  using Panels<T, Shape::lower>::count;
  using Panels<T, Shape::lower>::panel;
  using Panels<T, Shape::lower>::rows;
  using Panels<T, Shape::lower>::size;

  T& operator()(Index i, Index j) { return panel(i / tile_size<T>)(i % tile_size<T>, j); }
  T operator()(Index i, Index j) const { return panel(i / tile_size<T>)(i % tile_size<T>, j); }
  View<T> tile(Index p, Index q) { return panel(p).col_range(rows(q).first, rows(q).count); }
  View<const T> tile(Index p, Index q) const { return panel(p).col_range(rows(q).first, rows(q).count); }

  /// Writes the tile of A in these rows and columns. Of a tile on the diagonal, the lower half is enough.
  using Fill = FunctionRef<void(Range rows, Range columns, View<T> tile, Scratch&)>;

  /// False if a pivot is lost in rounding. Each tile is one task, which waits only for the tiles that it reads; those
  /// come earlier in the order, so they have been started, and no thread idles at a barrier.
  [[nodiscard]] bool factorise(Fill fill, double entry_operations, Workers& workers) {
    std::vector<std::atomic<Index>> finished(to_size(count()));
    std::atomic<bool> failed{false};
    const auto await = [&](Index p, Index tiles) {
      wait_until([&] { return finished[to_size(p)] >= tiles || failed; });
      return !failed;
    };
    const double operations =
        parallel_operations() * (1.0 / 3 + entry_operations / (2 * static_cast<double>(size()) + 1));
    workers.run(TileIndex::total(count()), operations, [&](Index task, Scratch& scratch) {
      const auto [p, q] = TileIndex::by_columns(task, count());
      const View<T> target = tile(p, q);
      if (failed) return;
      try {
        fill(rows(p), rows(q), target, scratch);
      } catch (...) {
        failed = true;  // Other tasks may be waiting for this tile.
        throw;
      }
      if (!await(p, q) || !await(q, q)) return;
      T floors[tile_size<T>];
      for (Index i = 0; p == q && i < target.rows; ++i) floors[i] = pivot_tolerance<T>(size()) * target(i, i);
      multiply<T>(target, panel(p).col_range(0, rows(q).first), panel(q).col_range(0, rows(q).first),
                  {.scale = -1, .accumulate = true, .transposed = true, .result = p == q ? Shape::lower : Shape::full});
      if (p == q && !cholesky(target, floors)) failed = true;
      if (p != q && await(q, q + 1)) detail::solve_rows<T>(target, tile(q, q));
      finished[to_size(p)] = q + 1;
    });
    return !failed;
  }

  /// ½ log |A|
  double half_log_determinant() const {
    LogOfProduct determinant;
    for (Index i = 0; i < size(); ++i) determinant.multiply(double{(*this)(i, i)});
    return determinant.value();
  }

  /// x ← L⁻¹ x
  void solve(T* x) const {
    for (Index p = 0; p < count(); ++p) {
      add_product<T>(x + rows(p).first, panel(p).col_range(0, rows(p).first), x, 1, -1);
      solve_vector<T>(x + rows(p).first, tile(p, p));
    }
  }

  /// x ← L⁻ᵀ x
  void solve_transposed(T* x) const {
    for (Index p = count() - 1; p >= 0; --p) {
      solve_vector_transposed<T>(x + rows(p).first, tile(p, p));
      add_transposed_product<T>(x, panel(p).col_range(0, rows(p).first), x + rows(p).first, -1);
    }
  }

  /// X ← A⁻¹ X
  void solve_columns(View<T> x) const {
    for (Index j = 0; j < x.cols; ++j) {
      solve(x.col(j));
      solve_transposed(x.col(j));
    }
  }

  /// X ← X L⁻ᵀ
  void solve_rows(View<T> x) const {
    if (x.stride == 1) return solve(x.data);
    for (Index p = 0; p < count(); ++p) detail::solve_rows<T>(x.col_range(0, rows(p).end()), panel(p));
  }

  /// n³, or nothing where there are too few tiles to share.
  static double parallel_operations(Index n) { return 2 * n < 3 * tile_size<T> ? 0 : product_of(n, n, n); }
  double parallel_operations() const { return parallel_operations(size()); }
};

/// U = L⁻ᵀ, from which any tile of A⁻¹ = U Uᵀ follows without A⁻¹ ever being stored.
template <Precision T>
class InverseFactor : public Panels<T, Shape::upper> {
 public:
  using Panels<T, Shape::upper>::Panels;
  using Panels<T, Shape::upper>::panel;
  using Panels<T, Shape::upper>::rows;

  void invert(const Factor<T>& factor, Workers& workers) {
    workers.run(factor.count(), factor.parallel_operations() / 3, [&](Index p, Scratch&) {
      const Index skipped = rows(p).first;
      set_identity(panel(p).col_range(0, rows(p).count));
      for (Index q = p; q < factor.count(); ++q) {
        const Index reach = rows(q).end() - skipped;
        solve_rows<T>(panel(p).col_range(0, reach), factor.panel(q).col_range(skipped, reach), Shape::upper, q > p);
      }
    });
  }

  /// Adds scale times tile (p, q) of A⁻¹, for p ≥ q. Of a diagonal tile, the lower half.
  void add_inverse_tile(Index p, Index q, double scale, View<T> out) const {
    const Shape shape = p == q ? Shape::lower : Shape::full;
    multiply<T>(out, panel(p), panel(q).col_range(rows(p).first - rows(q).first, panel(p).cols),
                {.scale = scale,
                 .accumulate = true,
                 .transposed = true,
                 .left = Shape::upper,
                 .right = shape,
                 .result = shape});
  }

  Vector inverse_diagonal() const {
    Vector diagonal(this->size());
    for (Index p = 0; p < this->count(); ++p) {
      T sums[tile_size<T>]{};
      add_row_dots<T>(sums, panel(p), panel(p));
      std::copy_n(sums, rows(p).count, diagonal.data() + rows(p).first);
    }
    return diagonal;
  }
};

}  // namespace gpstack::detail
