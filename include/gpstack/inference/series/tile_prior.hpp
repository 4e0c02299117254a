// The prior of one tile of rows, given the state before it, and its backward pass.
//
// Let f be the function at the tile's rows, x the state before the tile and x′ the state at its last row. Then
//
//   K = cov(f, f)     U = cov(f, x)     V = cov(x′, f)     A = cov(x′, x)
//
// and, since a state has unit covariance, E[f | x] = U x and E[x′ | x] = A x. Every entry is a product of the
// transitions A_j between neighbouring rows. So one recursion finds them all: it propagates each row of [K, U; V, A]
// back through the steps by R ← R A_j, and reads column j of it from the first entry of R on the way.
#pragma once

#include <algorithm>

#include "gpstack/inference/series/state_space.hpp"
#include "gpstack/inference/series/timeline.hpp"

namespace gpstack::detail {

/// [K, U; V, A] or its adjoint, in scratch memory. Spare rows of zeros let the recursion use whole registers.
struct TileBlocks {
  TileBlocks(Index most_rows, Index state_count, Scratch& scratch)
      : all(scratch.zeros<double>(most_rows + state_count + 7, most_rows + state_count)),
        capacity(most_rows),
        states(state_count) {}

  /// Only its lower half counts.
  View<double> k() const { return all.block(0, 0, rows, rows); }
  View<double> u() const { return all.block(0, capacity, rows, states); }
  View<double> v() const { return all.block(capacity, 0, states, rows); }
  View<double> a() const { return all.block(capacity, capacity, states, states); }
  void clear() const { std::fill_n(all.data, all.stride * all.cols, 0.0); }

  View<double> all;
  Index capacity;
  Index states;
  Index rows{};
};

/// The recursion for one summand. Without `tangents` it adds the summand to the blocks. With them, which are the
/// derivatives of the steps' transitions in some direction, the blocks are an adjoint, and it finds the slopes.
struct Recursion {
  struct Slopes {
    double along_tangents{};
    double by_log_weight{};
  };

  const TileBlocks& blocks;
  const Summand& summand;
  View<const double> identity;
  const double* amplitudes;
  View<const double> steps;
  View<const double> tangents{};

  /// Most summands have two states, which then stay in registers.
  template <bool Backward>
  Slopes run() const {
    Slopes slopes;
    dispatch<double>([&]<class Isa>(Isa) GPSTACK_INLINE {
      const Index of_rows = divide_up(blocks.rows, Isa::lanes);
      for (Index n = 0; n < of_rows + divide_up(summand.size, Isa::lanes); ++n) {
        const Strip<Isa, 1, false> strip{(n < of_rows ? n : n - of_rows) * Isa::lanes};
        if (summand.size == 2) {
          propagate<2, Backward>(strip, n < of_rows, slopes);
        } else {
          propagate<StateSpace::largest_summand, Backward>(strip, n < of_rows, slopes);
        }
      }
    });
    return slopes;
  }

 private:
  /// Propagates one register of rows: of [K, U] if `of_rows`, and otherwise of [V, A].
  template <Index Room, bool Backward, class S>
  GPSTACK_INLINE void propagate(S strip, bool of_rows, Slopes& slopes) const {
    using V = ValueOf<S>;
    const Index size = Room == 2 ? 2 : summand.size;
    const View<double> out{blocks.all.data + (of_rows ? 0 : blocks.capacity + summand.first), 0, 0, blocks.all.stride};
    const View<const double> unit = identity;
    const View<const double> a = steps;
    const View<const double> da = tangents;
    const double* const amplitude = amplitudes;
    V r[Room];
    V dr[Room];
    V along = 0.0;
    V inner = 0.0;
    V outer = 0.0;
    r[0] = dr[0] = 0.0;
    for (Index b = 0; b < size; ++b) {
      r[b] = of_rows ? V(0.0) : strip.load(unit.col(b));
      dr[b] = 0.0;
    }
    for (Index j = (of_rows ? std::min(strip.first + S::lanes, blocks.rows) : blocks.rows) - 1; j >= 0; --j) {
      if (of_rows) r[0] = fma(strip.load(unit.col(j)), amplitude[j], r[0]);
      if constexpr (Backward) {
        const V pull = strip.load(out.col(j)) * amplitude[j];
        inner = fma(pull, r[0], inner);
        along = fma(pull, dr[0], along);
      } else {
        strip.store(out.col(j), fma(r[0], amplitude[j], strip.load(out.col(j))));
      }
      V next[Room];
      V next_dr[Room];
      for (Index b = 0; b < size; ++b) {
        next[b] = r[0] * a(j, b * size);
        for (Index c = 1; c < size; ++c) next[b] = fma(r[c], a(j, c + b * size), next[b]);
        if constexpr (Backward) {
          next_dr[b] = r[0] * da(j, b * size);
          for (Index c = 1; c < size; ++c) next_dr[b] = fma(r[c], da(j, c + b * size), next_dr[b]);
          for (Index c = 0; c < size; ++c) next_dr[b] = fma(dr[c], a(j, c + b * size), next_dr[b]);
        }
      }
      for (Index b = 0; b < size; ++b) {
        r[b] = next[b];
        if constexpr (Backward) dr[b] = next_dr[b];
      }
    }
    for (Index b = 0; b < size; ++b) {
      double* const column = out.col(blocks.capacity + summand.first + b);
      if constexpr (Backward) {
        outer = fma(strip.load(column), r[b], outer);
        along = fma(strip.load(column), dr[b], along);
      } else {
        strip.add(column, r[b]);
      }
    }
    if constexpr (Backward) {
      // K goes as the weight, U and V as its root, and A not at all.
      slopes.by_log_weight += sum(of_rows ? fma(outer, 0.5, inner) : inner * 0.5);
      slopes.along_tangents += sum(along);
    }
  }
};

/// It lives in scratch memory, and moves from tile to tile.
class TilePrior : public TileBlocks {
 public:
  TilePrior(const StateSpace& space, const Timeline& line, Scratch& scratch)
      : TileBlocks(line.tile_rows(), space.states, scratch),
        space_(space),
        line_(line),
        scratch_(scratch),
        steps_(scratch.matrix<double>(capacity, 1)),
        amplitudes_(scratch.matrix<double>(capacity, 1).data) {
    Index size = capacity;
    for (const Summand& summand : space.summands) size = std::max(size, divide_up(summand.size, 8) * 8);
    identity_ = scratch.matrix<double>(size, size);
    set_identity(identity_);
  }

  /// Whether it holds this tile's prior already.
  bool serves(Index tile) const { return pattern_ == pattern_of(tile); }

  void move_to(Index tile) {
    if (serves(tile)) return;
    pattern_ = pattern_of(tile);
    const Range own = line_.rows(pattern_);
    rows = steps_.rows = own.count;
    for (Index i = 0; i < rows; ++i) steps_(i, 0) = line_.step_to(own.first + i);
    clear();
    for (const Summand& summand : space_.summands) {
      const Scratch::Frame frame(scratch_);
      find_amplitudes(summand);
      if (summand.size == 0) {
        for (Index i = 0; i < rows; ++i) all(i, i) += amplitudes_[i] * amplitudes_[i];
        continue;
      }
      const Transitions transitions(summand.factors, steps_, Process::value, scratch_);
      Recursion{*this, summand, identity_, amplitudes_, transitions.table()}.run<false>();
    }
  }

  /// Adds to the flat gradient. An entry of the adjoint below K's diagonal stands for its mirror image too.
  void backward(const TileBlocks& adjoint, double* gradient) const {
    for (const Summand& summand : space_.summands) {
      const Scratch::Frame frame(scratch_);
      find_amplitudes(summand);
      summand.add_gradient(summand.size > 0 ? through_steps(summand, adjoint, gradient) : on_diagonal(adjoint),
                           gradient);
    }
  }

 private:
  Index pattern_of(Index tile) const { return space_.stationary && tile < line_.tiles() ? line_.pattern(tile) : tile; }

  void find_amplitudes(const Summand& summand) const {
    if (summand.degree == 0) return void(std::fill_n(amplitudes_, rows, summand.amplitude(1)));
    for (Index i = 0; i < rows; ++i) amplitudes_[i] = summand.amplitude(line_.times()(line_.rows(pattern_).first + i));
  }

  // These two return the derivative by the logarithm of the summand's weight.
  double on_diagonal(const TileBlocks& adjoint) const {
    double total = 0;
    for (Index i = 0; i < rows; ++i) total += adjoint.all(i, i) * amplitudes_[i] * amplitudes_[i];
    return total;
  }
  double through_steps(const Summand& summand, const TileBlocks& adjoint, double* gradient) const {
    const Transitions transitions(summand.factors, steps_, Process::by_damping, scratch_);
    const View<const double> steps = transitions.table();
    std::optional<double> by_log_weight;
    const auto follow = [&](const Link& link, View<const double> tangents) {
      const auto slopes = Recursion{adjoint, summand, identity_, amplitudes_, steps, tangents}.run<true>();
      gradient[link.slot] += slopes.along_tangents * link.slope;
      by_log_weight = slopes.by_log_weight;
    };
    transitions.each_tangent(follow);
    // A constant has no tangents.
    if (!by_log_weight) follow({}, steps);
    return by_log_weight.value_or(0);
  }

  const StateSpace& space_;
  const Timeline& line_;
  Scratch& scratch_;
  View<double> identity_;
  View<double> steps_;
  double* amplitudes_;
  Index pattern_{-1};
};

}  // namespace gpstack::detail
