// The Kalman filter and smoother over one tile of rows, as a block Cholesky factorisation of C = K + noise.
//
// The filter passes forward the message [D; mᵀ]. The earlier rows give the state the mean m, with a column for each
// target, and they explain D of its unit covariance. With the tile's prior K, U, V, A and its residuals r,
//
//   L Lᵀ = K + noise − U D Uᵀ       W = L⁻¹ (Vᵀ − U D Aᵀ)       z = L⁻¹ (r − U m)
//   D′ = A D Aᵀ + Wᵀ W              m′ = A m + Wᵀ z
//
// The smoother passes back the message [Λ; λᵀ], which sums up the later rows: they move the mean of anything whose
// covariance with the state is g by gᵀ λ, and lower its variance by gᵀ Λ g (Bryson and Frazier's form, which inverts no
// covariance of states). With E = L⁻ᵀ W and H = E Λ′,
//
//   α = L⁻ᵀ z − E λ′                M = (L Lᵀ)⁻¹ + H Eᵀ, the tile's block of C⁻¹
//   R = M U − H A                   Q = Λ′ A − Hᵀ U
//   Λ = Aᵀ Q + Uᵀ R                 λ = Aᵀ λ′ + Uᵀ α
#pragma once

#include "gpstack/inference/series/tile_prior.hpp"
#include "gpstack/linalg/cholesky.hpp"

namespace gpstack::detail {

/// It lives in scratch memory, and moves from tile to tile. What it holds is of the last tile that it conditioned on.
class TileFilter {
 public:
  TileFilter(const StateSpace& space, const Timeline& line, Index columns, Scratch& scratch)
      : prior(space, line, scratch),
        space_(space),
        d_(space.states),
        c_(columns),
        seen_(scratch.matrix<double>(d_ + c_, prior.capacity)),
        factor_(scratch.matrix<double>(prior.capacity, prior.capacity)),
        gains_(scratch.matrix<double>(d_ + c_ + prior.capacity, prior.capacity)),
        moved_(scratch.matrix<double>(d_ + c_, d_)),
        floors_(scratch.matrix<double>(prior.capacity, 1).data) {}

  /// Finds L, W and z, and L⁻¹ too if the smoother is to follow. It is false if C is not positive definite.
  [[nodiscard]] bool condition(Index tile, View<const double> message, const double* noise,
                               View<const double> residuals, bool with_inverse) {
    prior.move_to(tile);
    const Index n = prior.rows;
    const View<double> l = factor();
    const View<double> seen = seen_.col_range(0, n);
    multiply<double>(seen, message, prior.u(), {.transposed = true});
    l.assign(prior.k());
    for (Index i = 0; i < n; ++i) floors_[i] = pivot_share * (l(i, i) += noise[i]);
    multiply<double>(l, prior.u(), explained(), {.scale = -1, .accumulate = true, .result = Shape::lower});
    if (!cholesky<double>(l, floors_)) return false;

    const View<double> gains = gains_.block(0, 0, d_ + c_ + (with_inverse ? n : 0), n);
    gains.row_range(0, d_).assign(prior.v());
    space_.transition_times(gains, prior.a(), seen, {.scale = -1, .accumulate = true});
    for (Index i = 0; i < n; ++i) {
      for (Index c = 0; c < c_; ++c) gains(d_ + c, i) = residuals(i, c) - seen(d_ + c, i);
    }
    if (with_inverse) set_identity(gains.row_range(d_ + c_, n));
    solve_rows<double>(gains, l);
    return true;
  }

  /// Finds the filter's message at the end of the tile, from that at its start.
  void advance(View<const double> before, View<double> message) const {
    space_.times_transition(moved_, before, prior.a(), {.transposed = true});
    space_.transition_times(message, prior.a(), moved_);
    message.row_range(d_, c_).assign(moved_.row_range(d_, c_));
    multiply<double>(message, gains(), gains().row_range(0, d_),
                     {.accumulate = true, .transposed = true, .result = Shape::lower});
    mirror_lower(message.row_range(0, d_));
  }

  /// L
  View<double> factor() const { return factor_.block(0, 0, prior.rows, prior.rows); }
  /// D Uᵀ
  View<const double> explained() const { return seen_.block(0, 0, d_, prior.rows); }
  /// [W, z]ᵀ
  View<const double> gains() const { return gains_.block(0, 0, d_ + c_, prior.rows); }
  /// The variance of row i that the earlier rows leave, as a share of its prior variance with the noise.
  double share_left(Index i) const { return factor_(i, i) * factor_(i, i) * pivot_share / floors_[i]; }

  TilePrior prior;

 protected:
  /// A pivot below this share of its diagonal entry is rounding error.
  static constexpr double pivot_share = 2e-14;

  const StateSpace& space_;
  Index d_;
  Index c_;
  View<double> seen_;
  View<double> factor_;
  /// Below [W, z]ᵀ it has room for L⁻ᵀ.
  View<double> gains_;
  View<double> moved_;
  double* floors_;
};

class TileSmoother : public TileFilter {
 public:
  TileSmoother(const StateSpace& space, const Timeline& line, Index columns, Scratch& scratch)
      : TileFilter(space, line, columns, scratch),
        solved_(scratch.matrix<double>(prior.capacity, d_ + c_ + prior.capacity)),
        h_(scratch.matrix<double>(prior.capacity, d_ + c_)),
        h_transposed_(scratch.matrix<double>(d_, prior.capacity)),
        r_(scratch.matrix<double>(prior.capacity, d_ + c_)),
        q_(scratch.matrix<double>(d_ + c_, d_)),
        a_transposed_(scratch.matrix<double>(d_, d_)),
        later_(scratch.matrix<double>(d_, c_)),
        later_mixed_(scratch.matrix<double>(d_, c_)) {}

  /// Finds α and M from the smoother's message after the tile. The tile must be conditioned on, with the inverse.
  void look_back(View<const double> message) const {
    const Index n = prior.rows;
    const View<double> solved = solved_.block(0, 0, n, d_ + c_ + n);
    const View<double> e = solved.col_range(0, d_);
    const View<double> h = h_.row_range(0, n);
    multiply<double>(solved, gains_.block(d_ + c_, 0, n, n), gains_.block(0, 0, d_ + c_ + n, n),
                     {.transposed = true, .left = Shape::upper});
    multiply<double>(h, e, message, {.transposed = true});
    multiply<double>(inverse(), h.col_range(0, d_), e, {.accumulate = true, .transposed = true});
    for (Index c = d_; c < d_ + c_; ++c) {
      for (Index i = 0; i < n; ++i) r_(i, c) = solved(i, c) - h(i, c);
    }
  }
  /// α
  View<double> weights() const { return r_.block(0, d_, prior.rows, c_); }
  /// M
  View<double> inverse() const { return solved_.block(0, d_ + c_, prior.rows, prior.rows); }

  /// After `look_back`, moves that message to the start of the tile.
  void retreat(View<double> message) const {
    const Index n = prior.rows;
    const View<double> h = h_.block(0, 0, n, d_);
    const View<double> r = r_.row_range(0, n);
    const View<double> q = q_;
    multiply<double>(r.col_range(0, d_), inverse(), prior.u());
    space_.times_transition(r, h, prior.a(), {.scale = -1, .accumulate = true});
    h_transposed_.col_range(0, n).assign_transposed(h);
    space_.times_transition(q, message, prior.a());
    multiply<double>(q.row_range(0, d_), h_transposed_.col_range(0, n), prior.u(), {.scale = -1, .accumulate = true});
    later_.assign_transposed(message.row_range(d_, c_));

    for (const auto& [first, count] : space_.panels)
      a_transposed_.block(first, first, count, count).assign_transposed(prior.a().block(first, first, count, count));
    space_.transition_times(message, a_transposed_, q);
    message.row_range(d_, c_).assign(q.row_range(d_, c_));
    seen_.col_range(0, n).assign_transposed(r);
    multiply<double>(message, seen_.col_range(0, n), prior.u(), {.accumulate = true});
    // That gave Aᵀ Q + Rᵀ U, whose symmetric part is Λ.
    symmetrise(message.row_range(0, d_));
  }

  /// After `retreat`, adds the tile's share of ½ (α J αᵀ − targets · C⁻¹) to the adjoint of its prior, and returns the
  /// trace. J mixes the columns. The messages are those at the start of the tile. With μ = m − D λ and p = α J,
  ///
  ///   K̄ = ½ (p αᵀ − targets · M)      Ū = p μᵀ + targets · R D
  ///   V̄ = λ′ pᵀ + targets · Hᵀ        Ā = λ′ J μᵀ + targets · Q D
  ///
  /// It overwrites α with p.
  double add_adjoint(const TileBlocks& adjoint, View<const double> filtered, View<const double> smoothed,
                     View<const double> mixing, double targets) const {
    const Index n = prior.rows;
    const View<double> alpha = h_.block(0, d_, n, c_);
    const View<double> p = weights();
    alpha.assign(p);
    if (mixing.cols > 0) {
      multiply<double>(p, alpha, mixing);
      multiply<double>(later_mixed_, later_, mixing);
    }
    const View<const double> later_mixed = mixing.cols > 0 ? later_mixed_ : later_;
    moved_.assign(filtered);
    multiply<double>(moved_.row_range(d_, c_), smoothed.row_range(d_, c_), filtered.row_range(0, d_),
                     {.scale = -1, .accumulate = true});
    for (Index j = 0; j < d_ && targets != 1; ++j) {
      for (Index i = 0; i < d_; ++i) moved_(i, j) *= targets;
    }
    multiply<double>(adjoint.u(), r_.row_range(0, n), moved_, {.accumulate = true});
    for (const auto& [first, count] : space_.panels) {
      const View<double> panel = adjoint.a().block(first, first, count, count);
      multiply<double>(panel, q_.row_range(first, count), moved_.block(0, first, d_, count), {.accumulate = true});
      multiply<double>(panel, later_mixed.row_range(first, count), moved_.block(d_, first, c_, count),
                       {.accumulate = true});
    }
    multiply<double>(adjoint.v(), later_, p, {.accumulate = true, .transposed = true});
    add_scaled<double>(adjoint.v(), h_transposed_.col_range(0, n), targets);

    // An entry below the diagonal counts twice.
    const View<double> own = inverse();
    multiply<double>(own, p, alpha,
                     {.scale = -1 / targets, .accumulate = true, .transposed = true, .result = Shape::lower});
    double trace = 0;
    for (Index i = 0; i < n; ++i) trace -= targets * (own(i, i) /= 2);
    add_scaled<double>(adjoint.k(), own, -targets);
    return trace;
  }

 private:
  /// [E, L⁻ᵀ z, M]
  View<double> solved_;
  /// [H, E λ′]
  View<double> h_;
  View<double> h_transposed_;
  /// [R, α]
  View<double> r_;
  /// [Q; λ′ᵀ A]
  View<double> q_;
  View<double> a_transposed_;
  /// λ′ and λ′ J
  View<double> later_;
  View<double> later_mixed_;
};

}  // namespace gpstack::detail
