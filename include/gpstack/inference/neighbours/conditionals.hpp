// The distribution of a row's residual given those of its neighbours, for one row in each lane.
//
// Let N be the neighbours, with C_NN = L Lᵀ, and let l = L⁻¹ C_Ni and z = L⁻¹ r_N. Then rᵢ has the mean lᵀ z and the
// variance d = Cᵢᵢ − lᵀ l, and its standardised error is e = (rᵢ − lᵀ z) / √d. Over the neighbours and then the row,
//
//   u = (−L⁻ᵀ l, 1) / √d          v = (L⁻ᵀ z e, 0) + ½ (e² − 1) u
//
// The log density −½ e² − ½ log d has the slope −e u in the residuals, and the adjoint ½ (u vᵀ + v uᵀ) of the
// covariance. That has rank two, so the gradient costs less than the value. With several targets, v sums over them.
#pragma once

#include <algorithm>
#include <cmath>

#include "gpstack/inference/neighbours/lane_kernel.hpp"
#include "gpstack/inference/neighbours/lists.hpp"

namespace gpstack::detail {

/// The regression that the conditionals are taken from. Each matrix has a column for each position.
struct RowsByPosition {
  const LaneKernel& kernel;
  const Matrix& inputs;
  const Matrix& noise;
  const Matrix& residuals;
  /// It is added to the noise.
  double jitter{};
};

/// It lives in scratch memory. Its *slots* are the neighbours, and last the row. Where a lane has fewer neighbours than
/// there are slots, or no row at all, the spare slots hold standard normals that are independent of all else.
class Conditionals {
 public:
  /// `rows` has at most one of the lists for each lane.
  Conditionals(const RowsByPosition& of, const NeighbourLists& lists, Range rows, Index lanes, Scratch& scratch)
      : of_(of), lanes_(lanes), targets_(of.residuals.rows()) {
    for (Index n = rows.first; n < rows.end(); ++n) last_ = std::max(last_, std::ssize(lists.of(n)));
    last_ += last_ % 2;
    const Index values = (last_ + 1) * lanes;
    positions_ = scratch.array<std::int32_t>(values);
    std::ranges::fill(positions_, -1);
    weights_ = scratch.array<double>(lanes).data();
    for (Index lane = 0; lane < rows.count; ++lane) {
      for (Index slot = 0; const std::int32_t at : lists.of(rows.first + lane))
        positions_[to_size(slot++ * lanes + lane)] = at;
      positions_[to_size(last_ * lanes + lane)] = lists.row(rows.first + lane).position;
      weights_[lane] = lists.row(rows.first + lane).weight;
    }

    c_ = {nullptr, lanes, last_ + 1, last_ + 1 + targets_};
    c_.data = scratch.matrix<double>(c_.start_of(c_.rows), 1).data;
    const View<double> points = scratch.matrix<double>(values, of.inputs.rows());
    for (Index d = 0; d < points.cols; ++d) gather(view(of.inputs), d, of.inputs(d, position(last_, 0)), points.col(d));
    for (Index t = 0; t < targets_; ++t) gather(view(of.residuals), t, 0, c_.row(c_.size + t));
    trace_ = of.kernel.fill(points, c_, scratch);
    diagonal_ = scratch.matrix<double>(values, 1).data;
    add_noise();
    factorise_lanes(c_, last_);
    results_ = scratch.matrix<double>((2 + targets_) * lanes, 1).data;
    condition();
  }

  /// The variance of the row's g, which leaves out its own noise and jitter.
  double latent_variance(Index lane) const { return results_[lane]; }
  double variance(Index lane) const { return latent_variance(lane) + own_noise(lane); }
  double mean(Index lane, Index target) const { return results_[(2 + target) * lanes_ + lane]; }
  /// The largest ratio of a neighbour's variance to its pivot, by which rounding is magnified. NaN means no factor.
  double growth(Index lane) const {
    return std::isfinite(latent_variance(lane)) ? results_[lanes_ + lane] : std::nan("");
  }
  /// The same ratio for the row itself.
  double own_growth(Index lane) const { return diagonal_[last_ * lanes_ + lane] / std::max(variance(lane), 0.0); }

  /// Entry slot · lanes + lane is a position, or −1.
  std::span<const std::int32_t> positions() const { return positions_; }

  /// Computes u, v and the errors e. Of the targets, `modelled` count, and the others have no residuals.
  void find_slopes(Index modelled, Scratch& scratch) {
    const View<double> vectors = scratch.matrix<double>(c_.size * lanes_, 2);
    u_ = vectors.col(0);
    v_ = vectors.col(1);
    errors_ = scratch.matrix<double>((1 + targets_) * lanes_, 1).data;
    double* const variances = errors_ + targets_ * lanes_;
    for (Index lane = 0; lane < lanes_; ++lane) variances[lane] = variance(lane);
    dispatch<double>([*this, modelled, variances]<class Isa>(Isa) GPSTACK_INLINE {
      using Value = Pack<Isa, 1>;
      const Lanes<Isa> u{u_};
      const Lanes<Isa> v{v_};
      const Value inverse = Value(1.0) / sqrt(Lanes<Isa>{variances}[0]);
      for (Index k = 0; k <= last_; ++k) {
        u.set(k, k < last_ ? Value(0.0) - Lanes<Isa>{c_.row(last_)}[k] * inverse : inverse);
        v.set(k, 0.0);
      }
      Value excess = -static_cast<double>(modelled);
      for (Index t = 0; t < targets_; ++t) {
        const Lanes<Isa> z{c_.row(c_.size + t)};
        const Value e = (z[last_] - Lanes<Isa>{results_}[2 + t]) * inverse;
        Lanes<Isa>{errors_}.set(t, e);
        excess = fma(e, e, excess);
        for (Index k = 0; k < last_; ++k) v.set(k, fma(z[k], e, v[k]));
      }
      solve_lanes_transposed(c_, last_, u, v);
      for (Index k = 0; k <= last_; ++k) v.set(k, fma(u[k], excess * 0.5, v[k]) * Lanes<Isa>{weights_}[0]);
    });
  }

  // These follow `find_slopes`.
  double error(Index lane, Index target) const { return errors_[target * lanes_ + lane]; }
  /// Writes e u, which these conditionals add to the weights α, in the order of `positions`.
  void write_shares(Index target, double* out) const {
    for (Index n = 0; n < c_.size * lanes_; n += lanes_) {
      for (Index lane = 0; lane < lanes_; ++lane) out[n + lane] = u_[n + lane] * error(lane, target) * weights_[lane];
    }
  }
  /// Adds to the kernel's gradient, and returns the trace of the adjoint. It overwrites the factor.
  double pull_back(Gradient gradient, Scratch& scratch) const {
    double trace = 0;
    dispatch<double>([*this, &trace]<class Isa>(Isa) GPSTACK_INLINE {
      const Lanes<Isa> u{u_};
      const Lanes<Isa> v{v_};
      Pack<Isa, 1> total = 0.0;
      for (Index i = 0; i < c_.size; ++i) {
        const Lanes<Isa> row{c_.row(i)};
        const auto u_i = u[i];
        const auto v_i = v[i];
        for (Index j = 0; j < i; ++j) row.set(j, fma(u_i, v[j], v_i * u[j]));
        row.set(i, u_i * v_i);
        total = fma(u_i, v_i, total);
      }
      trace = sum(total);
    });
    of_.kernel.backward(trace_, c_, gradient, scratch);
    return trace;
  }

 private:
  Index position(Index slot, Index lane) const { return positions_[to_size(slot * lanes_ + lane)]; }
  double own_noise(Index lane) const {
    return position(last_, lane) < 0 ? 0 : of_.noise(position(last_, lane)) + of_.jitter;
  }

  /// Writes one row of `values` at each slot's position, and `spare` where there is none.
  void gather(View<const double> values, Index row, double spare, double* out) const {
    for (const Index at : positions_) *out++ = at < 0 ? spare : values(row, at);
  }

  /// The row's own noise stays out of the matrix: it may be so large that the variance of g would be lost in it.
  void add_noise() {
    for (Index slot = 0; slot <= last_; ++slot) {
      double* const entries = &c_(slot, slot, 0);
      for (Index lane = 0; lane < lanes_; ++lane) {
        const Index at = position(slot, lane);
        double& entry = entries[lane];
        if (at < 0) make_spare(slot, lane);
        const double noisy = diagonal_[slot * lanes_ + lane] = at < 0 ? 1 : entry + (of_.noise(at) + of_.jitter);
        if (slot < last_) entry = noisy;
      }
    }
  }

  void make_spare(Index slot, Index lane) {
    for (Index other = 0; other <= last_; ++other)
      c_(std::max(slot, other), std::min(slot, other), lane) = other == slot ? 1 : 0;
  }

  void condition() {
    dispatch<double>([*this]<class Isa>(Isa) GPSTACK_INLINE {
      const Lanes<Isa> out{results_};
      const Lanes<Isa> l{c_.row(last_)};
      Pack<Isa, 1> explained = 0.0;
      Pack<Isa, 1> growth = 1.0;
      for (Index k = 0; k < last_; ++k) {
        const auto inverse = Lanes<Isa>{c_.row(k)}[k];
        growth = max(growth, Lanes<Isa>{diagonal_}[k] * inverse * inverse);
        explained = fma(l[k], l[k], explained);
      }
      out.set(0, l[last_] - explained);
      out.set(1, growth);
      for (Index t = 0; t < targets_; ++t) {
        const Lanes<Isa> z{c_.row(c_.size + t)};
        Pack<Isa, 1> mean = 0.0;
        for (Index k = 0; k < last_; ++k) mean = fma(l[k], z[k], mean);
        out.set(2 + t, mean);
      }
    });
  }

  const RowsByPosition& of_;
  Index lanes_;
  Index targets_;
  /// The row's slot, which is also the number of the others.
  Index last_{};
  std::span<std::int32_t> positions_;
  /// Each lane's row counts so many times in the slopes. It is 0 where there is no row.
  double* weights_{};
  /// The covariance, with a row below it for each target's residuals.
  LaneMatrix c_;
  LaneKernel::Trace trace_;
  double* diagonal_{};
  /// The latent variance, the growth and each target's mean.
  double* results_{};
  double* u_{};
  double* v_{};
  double* errors_{};
};

}  // namespace gpstack::detail
