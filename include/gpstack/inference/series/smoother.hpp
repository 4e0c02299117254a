// The filter and the smoother over a whole series. They keep their beliefs between tiles, from which any tile can be
// worked out again, so memory is small and queries are local.
#pragma once

#include <algorithm>
#include <cmath>
#include <memory>
#include <utility>
#include <vector>

#include "gpstack/inference/regression/solver.hpp"
#include "gpstack/inference/series/sweep.hpp"
#include "gpstack/inference/series/tile_filter.hpp"

namespace gpstack::detail {

class Smoother {
 public:
  /// What the filter finds.
  struct Evidence {
    double quadratic_form{};
    double half_log_determinant{};
    /// The least share of a row's variance that the earlier rows leave.
    double least_share{1};
  };
  /// Asks for the gradient of the adjoint ½ (α J αᵀ − targets · C⁻¹), where J is the mixing. A size of 0 asks for none.
  struct Pull {
    GradientShape shape{};
    Matrix mixing{};
  };
  /// It is shown α and the block of C⁻¹ for some rows. It may be shown them again, and by several threads at once.
  using Visit = FunctionRef<void(Range rows, View<const double> weights, View<const double> inverse)>;

  static double bytes(Index rows, Index states, Index tile_rows, Index columns) {
    return product_of(8, rows, 3 + columns) + product_of(16, rows / tile_rows + 2, states, states + columns);
  }

  Index columns() const { return residuals.cols(); }
  /// The filter's belief before any row.
  Matrix ignorance() const { return Matrix::Zero(space->states + columns(), space->states); }
  /// The filter's belief before a tile, and the smoother's after it.
  View<const double> filtered(Index tile) const { return belief_in(view(filtered_), tile); }
  View<const double> smoothed(Index tile) const { return belief_in(view(smoothed_), tile); }

  /// Filters from a belief at the origin. It is empty if C is not positive definite.
  std::optional<Evidence> filter(Matrix belief, Workers& workers) {
    resize(filtered_, belief.size(), line->tiles() + 1);
    const Sweep sweep = plan();
    std::vector<Evidence> parts(to_size(sweep.stretches()));
    const bool done = sweep.run(belief, workers, [&](Range tiles, View<double> now, auto stretch, Scratch& scratch) {
      const Scratch::Frame frame(scratch);
      TileFilter filter(*space, *line, columns(), scratch);
      Evidence part;
      for (Index k = tiles.first; k < tiles.end(); ++k) {
        if (!condition(filter, k, now, false)) return false;
        if (stretch) belief_in(view(filtered_), k).assign(now);
        add_evidence(filter, part);
        filter.advance(now);
      }
      if (stretch) parts[to_size(*stretch)] = part;
      return true;
    });
    if (!done) return {};
    belief_in(view(filtered_), line->tiles()).assign(view(belief));
    Evidence all;
    for (const Evidence& part : parts) {
      all.quadratic_form += part.quadratic_form;
      all.half_log_determinant += part.half_log_determinant;
      all.least_share = std::min(all.least_share, part.least_share);
    }
    return all;
  }

  /// Smooths what was filtered.
  InverseCovariance::Adjoints smooth(const Pull& pull, Workers& workers, Visit visit) {
    resize(smoothed_, filtered_.rows(), filtered_.cols());
    belief_in(view(smoothed_), line->tiles()).fill(0);
    const Sweep sweep = plan();
    Parts parts(to_size(sweep.stretches()));
    Matrix belief = copy_of(smoothed(line->tiles()));
    [[maybe_unused]] const bool done =
        sweep.run(belief, workers, [&](Range tiles, View<double> now, auto stretch, Scratch& scratch) {
          if (stretch) {
            parts[to_size(*stretch)] = go_back(tiles, now, pull, visit, view(smoothed_), scratch);
          } else {
            go_back(tiles, now, {}, [](auto...) {}, {}, scratch);
          }
          return true;
        });
    return joined(parts);
  }

  /// Goes over what was smoothed once more, and finds the same.
  InverseCovariance::Adjoints revisit(const Pull& pull, Workers& workers, Visit visit) const {
    const Sweep sweep = plan();
    Parts parts(to_size(sweep.stretches()));
    sweep.each({0, sweep.stretches()}, workers, [&](Index s, Scratch& scratch) {
      Matrix belief = copy_of(smoothed(std::max<Index>(line->tiles() - 1 - sweep.stretch(s).first, 0)));
      parts[to_size(s)] = go_back(sweep.stretch(s), view(belief), pull, visit, {}, scratch);
    });
    return joined(parts);
  }

  /// Conditions on a tile as `filter` did, which cannot fail.
  void replay(TileFilter& filter, Index tile, bool with_inverse = false) const {
    [[maybe_unused]] const bool done = condition(filter, tile, filtered(tile), with_inverse);
    assert(done);
  }

  double tile_operations() const {
    const Index rows = line->tile_rows();
    return product_of(4, rows, rows + space->states, rows + space->states + columns());
  }

  // The problem, with its rows in order of time.
  std::shared_ptr<const StateSpace> space;
  std::shared_ptr<const Timeline> line;
  Vector noise;
  Matrix residuals;

 private:
  using Parts = std::vector<InverseCovariance::Adjoints>;

  Sweep plan() const { return {line->tiles(), tile_operations()}; }

  template <class T>
  View<T> belief_in(View<T> all, Index tile) const {
    return {all.col(tile), space->states + columns(), space->states, space->states + columns()};
  }

  bool condition(TileFilter& filter, Index tile, View<const double> belief, bool with_inverse) const {
    const auto [first, count] = line->rows(tile);
    return filter.condition(tile, belief, noise.data() + first, view(residuals).row_range(first, count), with_inverse);
  }

  void add_evidence(const TileFilter& filter, Evidence& evidence) const {
    const View<const double> l = filter.factor();
    const View<const double> z = filter.gains().row_range(space->states, columns());
    // One logarithm serves as many pivots as can be multiplied in safety.
    double product = 1;
    for (Index i = 0; i < l.rows; ++i) {
      for (Index c = 0; c < z.rows; ++c) evidence.quadratic_form += z(c, i) * z(c, i);
      evidence.least_share = std::min(evidence.least_share, filter.share_left(i));
      product *= l(i, i);
      if (i + 1 == l.rows || product < 1e-100 || product > 1e100)
        evidence.half_log_determinant += std::log(std::exchange(product, 1));
    }
  }

  /// Moves the smoother's belief back through tiles that are numbered from the last, and records it in `kept`.
  InverseCovariance::Adjoints go_back(Range tiles, View<double> belief, const Pull& pull, Visit visit,
                                      View<double> kept, Scratch& scratch) const {
    const Scratch::Frame frame(scratch);
    TileSmoother smoother(*space, *line, columns(), scratch);
    TileBlocks adjoint(line->tile_rows(), space->states, scratch);
    InverseCovariance::Adjoints result{Vector::Zero(pull.shape.size)};
    for (Index n = tiles.first; n < tiles.end(); ++n) {
      const Index k = line->tiles() - 1 - n;
      if (kept) belief_in(kept, k).assign(belief);
      replay(smoother, k, true);
      smoother.look_back(belief);
      visit(line->rows(k), smoother.weights(), smoother.inverse());
      smoother.retreat(belief);
      if (pull.shape.size == 0) continue;
      adjoint.rows = smoother.prior.rows;
      result.trace += smoother.add_adjoint(adjoint, filtered(k), belief, view(pull.mixing),
                                           static_cast<double>(pull.shape.targets));
      // Tiles that share a prior share its backward pass.
      if (n + 1 < tiles.end() && smoother.prior.serves(k - 1)) continue;
      smoother.prior.backward(adjoint, result.gradient.data());
      adjoint.clear();
    }
    return result;
  }

  static InverseCovariance::Adjoints joined(Parts& parts) {
    for (std::size_t s = 1; s < parts.size(); ++s) {
      view(parts.front().gradient).add(view(parts[s].gradient));
      parts.front().trace += parts[s].trace;
    }
    return std::move(parts.front());
  }

  /// These have a column for each tile, and one for the forecasts.
  Matrix filtered_;
  Matrix smoothed_;
};

}  // namespace gpstack::detail
