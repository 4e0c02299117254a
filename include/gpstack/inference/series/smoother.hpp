// The filter and the smoother over a whole series. They keep their messages between tiles, from which any tile can be
// worked out again, so memory is small and queries are local.
#pragma once

#include <cmath>
#include <optional>
#include <utility>

#include "gpstack/core/threads.hpp"
#include "gpstack/inference/series/stretches.hpp"
#include "gpstack/inference/series/tile_filter.hpp"

namespace gpstack::detail {

class Smoother : public SeriesReadings {
 public:
  Smoother() = default;
  explicit Smoother(SeriesReadings readings) : SeriesReadings(std::move(readings)) {}

  static double bytes(Index rows, Index states, Index columns) {
    return product_of(8, rows, 3 + columns) +
           product_of(16, rows / StateSpace::tile_rows_for(states) + 2, states, states + columns);
  }

  /// The filter's message before a tile, and the smoother's after it.
  View<const double> filtered(Index tile) const { return filtered_[tile]; }
  View<const double> smoothed(Index tile) const { return smoothed_[tile]; }

  /// Filters from a message at the origin. It returns nothing if C is not positive definite.
  std::optional<FilterSums> filter(const Matrix& start, Workers& workers) {
    const bool suit = Stretches::suit(*this);
    for (Messages* messages : {&filtered_, &smoothed_})
      messages->resize(start.rows(), start.cols(), line->tiles(), suit ? Stretches(*this).length() : 1);
    filtered_[0].assign(view(start));
    smoothed_[line->tiles()].fill(0);
    std::optional<FilterSums> sums;
    if (suit) sums = Stretches(*this).filter(filtered_, smoothed_, workers);
    in_stretches_ = sums.has_value();
    return in_stretches_ ? sums : advance(workers);
  }

  /// Smooths what was filtered.
  InverseCovariance::Adjoints smooth(const SmootherRequest& request, Workers& workers) {
    return go_back(request, &smoothed_, workers);
  }
  /// Goes over what was smoothed once more.
  InverseCovariance::Adjoints revisit(const SmootherRequest& request, Workers& workers) const {
    return go_back(request, nullptr, workers);
  }

  /// Conditions on a tile as `filter` did, which cannot fail.
  void replay(TileFilter& filter, Index tile, bool with_inverse = false) const {
    [[maybe_unused]] const bool done = condition(filter, tile, with_inverse);
    assert(done);
  }

 private:
  bool condition(TileFilter& filter, Index tile, bool with_inverse) const {
    const auto [first, count] = line->rows(tile);
    return filter.condition(tile, filtered(tile), noise.data() + first, view(residuals).row_range(first, count),
                            with_inverse);
  }

  std::optional<FilterSums> advance(Workers& workers) {
    const FlushSubnormals flush;
    const Scratch::Frame frame(workers.scratch());
    TileFilter filter(*space, *line, columns(), workers.scratch());
    FilterSums sums;
    for (Index k = 0; k < line->tiles(); ++k) {
      if (!condition(filter, k, false)) return {};
      const View<const double> z = filter.gains().row_range(states(), columns());
      for (Index i = 0; i < z.cols; ++i)
        sums.add({dot(z.col_range(i, 1), z.col_range(i, 1)), std::log(filter.factor()(i, i)), filter.share_left(i)});
      filter.advance(filtered(k), filtered_[k + 1]);
    }
    return sums;
  }

  /// Records the smoother's messages in `kept`, unless that is null.
  InverseCovariance::Adjoints go_back(const SmootherRequest& request, Messages* kept, Workers& workers) const {
    if (in_stretches_) return Stretches(*this).smooth(filtered_, smoothed_, kept, request, workers);
    InverseCovariance::Adjoints result{Vector::Zero(request.shape.size)};
    const FlushSubnormals flush;
    Scratch& scratch = workers.scratch();
    const Scratch::Frame frame(scratch);
    TileSmoother smoother(*space, *line, columns(), scratch);
    TileBlocks adjoint(line->tile_rows(), states(), scratch);
    const View<double> message = scratch.zeros<double>(states() + columns(), states());
    for (Index k = line->tiles() - 1; k >= 0; --k) {
      if (kept != nullptr) (*kept)[k].assign(message);
      replay(smoother, k, true);
      smoother.look_back(message);
      for (Index i = 0; i < smoother.prior.rows; ++i) {
        const Index row = request.row_at(line->rows(k).first + i);
        for (Index c = 0; c < request.weights.cols; ++c) request.weights(row, c) = smoother.weights()(i, c);
        if (request.diagonal) request.diagonal(row, 0) = smoother.inverse()(i, i);
      }
      smoother.retreat(message);
      if (request.shape.size == 0) continue;
      adjoint.rows = smoother.prior.rows;
      result.trace += smoother.add_adjoint(adjoint, filtered(k), message, view(request.mixing),
                                           static_cast<double>(request.shape.targets));
      // Tiles that share a prior share its backward pass.
      if (k > 0 && smoother.prior.serves(k - 1)) continue;
      smoother.prior.backward(adjoint, result.gradient.data());
      adjoint.clear();
    }
    return result;
  }

  Messages filtered_;
  Messages smoothed_;
  bool in_stretches_{};
};

}  // namespace gpstack::detail
