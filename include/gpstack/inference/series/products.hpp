// The matrix products of a tile. Tiles follow one another, so a large state shares each product among the threads.
#pragma once

#include <algorithm>

#include "gpstack/inference/series/state_space.hpp"

namespace gpstack::detail {

struct TileProducts {
  const StateSpace& space;
  /// Without them the work stays on the calling thread, and allocates nothing.
  Workers* workers{};

  /// As `multiply`, for a B that is not triangular.
  void operator()(View<double> c, View<const double> a, View<const double> b, const ProductForm& how = {}) const {
    constexpr Index width = 8 * product_width;
    each(divide_up(c.cols, width), product_of(2, c.rows, c.cols, a.cols), [&](Index piece) {
      const auto [first, count] = Range::piece(piece, width, c.cols);
      const Index top = how.result == Shape::lower ? first : 0;
      multiply<double>(c.block(top, first, c.rows - top, count), a.row_range(top, c.rows - top),
                       how.transposed ? b.row_range(first, count) : b.col_range(first, count), how);
    });
  }

  // The transition A is block diagonal, and these take it a panel at a time.
  /// out = A x, or as `how` says.
  void transition_times(View<double> out, View<const double> a, View<const double> x,
                        const ProductForm& how = {}) const {
    each_panel(x.cols, [&](Index first, Index count) {
      multiply<double>(out.row_range(first, count), a.block(first, first, count, count), x.row_range(first, count),
                       how);
    });
  }
  /// out = x A, or as `how` says.
  void times_transition(View<double> out, View<const double> x, View<const double> a,
                        const ProductForm& how = {}) const {
    each_panel(x.rows, [&](Index first, Index count) {
      multiply<double>(out.col_range(first, count), x.col_range(first, count), a.block(first, first, count, count),
                       how);
    });
  }
  /// Calls `body` with the first state and the size of each panel, whose product has this other side.
  void each_panel(Index side, FunctionRef<void(Index, Index)> body) const {
    each(std::ssize(space.panels), product_of(2, space.states, StateSpace::small_state, side),
         [&](Index p) { body(space.panels[to_size(p)].first, space.panels[to_size(p)].count); });
  }

 private:
  void each(Index count, double operations, FunctionRef<void(Index)> task) const {
    if (workers != nullptr && count > 1) return workers->run(count, operations, [&](Index n, Scratch&) { task(n); });
    for (Index n = 0; n < count; ++n) task(n);
  }
};

}  // namespace gpstack::detail
