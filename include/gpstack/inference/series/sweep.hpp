// A recursion along a series, run on several threads.
//
// A filter soon forgets where it began. So a series is cut into stretches, and each starts a little early, from no
// knowledge. If the belief that it has reached by its first tile is the one that the stretch before it ends with, its
// work stands. Otherwise it is done again from the true belief. The stretches depend on the series alone, and so the
// result does not depend on the number of threads.
#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <vector>

#include "gpstack/core/function_ref.hpp"
#include "gpstack/core/threads.hpp"

namespace gpstack::detail {

class Sweep {
 public:
  /// Moves a belief through some tiles, numbered in the order of the sweep, and is false if it fails. It keeps what it
  /// finds under the number of the stretch, which a run-up does not have.
  using Run = FunctionRef<bool(Range tiles, View<double> belief, std::optional<Index> stretch, Scratch&)>;

  Sweep(Index tiles, double tile_operations)
      : tiles_(tiles),
        stretches_(std::max<Index>(2 * std::min<Index>(tiles / 512, 8), tiles < 128 ? 1 : 2)),
        tile_operations_(tile_operations) {}

  Index stretches() const { return stretches_; }
  Range stretch(Index s) const {
    const Index first = tiles_ * s / stretches_;
    return {first, tiles_ * (s + 1) / stretches_ - first};
  }
  /// Calls `task` with the number of each stretch, on all threads.
  void each(Range chosen, Workers& workers, FunctionRef<void(Index, Scratch&)> task) const {
    workers.run(chosen.count, product_of(chosen.count, stretch(0).count, tile_operations_),
                [&](Index n, Scratch& scratch) { task(chosen.first + n, scratch); });
  }

  /// Moves the belief through all tiles. The first two stretches show whether the rest are worth starting early.
  [[nodiscard]] bool run(Matrix& belief, Workers& workers, Run through) const {
    std::vector<Attempt> attempts(to_size(stretches_));
    const auto attempt = [&](Index s, Scratch& scratch) {
      Attempt& own = attempts[to_size(s)];
      const Index run_up = s > 0 ? std::min<Index>(stretch(s).count / 8, 512) : 0;
      own.end = s > 0 ? Matrix::Zero(belief.rows(), belief.cols()) : belief;
      if (s > 0 && !through({stretch(s).first - run_up, run_up}, view(own.end), {}, scratch)) return;
      own.start = own.end;
      own.succeeded = through(stretch(s), view(own.end), s, scratch);
    };
    each({0, std::min<Index>(stretches_, 2)}, workers, attempt);
    for (Index s = 0; s < stretches_; ++s) {
      const Attempt& own = attempts[to_size(s)];
      if (own.succeeded && (s == 0 || agree(own.start, belief))) {
        belief = own.end;
        if (s == 1) each({2, stretches_ - 2}, workers, attempt);
      } else if (s == 0 || !through(stretch(s), view(belief), s, workers.scratch())) {
        return false;
      }
    }
    return true;
  }

 private:
  struct Attempt {
    Matrix start{};
    Matrix end{};
    bool succeeded{};
  };

  /// Each row is compared on its own scale.
  static bool agree(const Matrix& a, const Matrix& b) {
    for (Index i = 0; i < a.rows(); ++i) {
      double size = 0;
      double error = 0;
      for (Index j = 0; j < a.cols(); ++j) {
        size += std::abs(b(i, j));
        error += std::abs(a(i, j) - b(i, j));
      }
      if (!(error <= 1e-11 * size)) return false;
    }
    return true;
  }

  Index tiles_;
  Index stretches_;
  double tile_operations_;
};

}  // namespace gpstack::detail
