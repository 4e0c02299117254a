// The Kalman filter and smoother of a small state, a row at a time, on eight stretches of a series at once.
//
// Each number here is eight, one for each stretch, so that the arithmetic fills vector registers. The messages are
// those of tile_filter.hpp. With a row's transition A and the amplitudes h that make the function from the state,
//
//   g = h − A D Aᵀ h         s = hᵀ g + noise         k = g / s         e = r − hᵀ A m
//   D′ = A D Aᵀ + g kᵀ       m′ = A m + k e
//
//   α = e / s − kᵀ λ′        M = 1 / s + kᵀ Λ′ k      v = M h − Λ′ k
//   Λ⁻ = Λ′ − Λ′ k hᵀ + h vᵀ      λ⁻ = λ′ + h α       Λ = Aᵀ Λ⁻ A       λ = Aᵀ λ⁻
//
// With μ = m − D λ, and J as in `SmootherRequest`, the adjoints are
//
//   Ā = λ⁻ J μᵀ + targets · Λ⁻ A D       h̄ = (λ⁻ + A μ) J α − targets · (I − A D Aᵀ) v
#pragma once

#include <span>

#include "gpstack/inference/series/messages.hpp"
#include "gpstack/inference/series/readings.hpp"

namespace gpstack::detail {

/// A matrix whose entries are eight numbers each.
struct LaneView {
  double* data{};
  Index down{stretch_lanes};
  Index across{};

  static LaneView zeros(Index rows, Index cols, Scratch& scratch) {
    return {scratch.zeros<double>(stretch_lanes, rows * cols).data, stretch_lanes, stretch_lanes * rows};
  }
  double* operator()(Index i, Index j = 0) const { return data + i * down + j * across; }
  LaneView from(Index i, Index j = 0) const { return {(*this)(i, j), down, across}; }
  LaneView transposed() const { return {data, across, down}; }

  void put(Index lane, View<const double> matrix) const {
    for (Index j = 0; j < matrix.cols; ++j) {
      for (Index i = 0; i < matrix.rows; ++i) (*this)(i, j)[lane] = matrix(i, j);
    }
  }
  void get(Index lane, View<double> matrix) const {
    for (Index j = 0; j < matrix.cols; ++j) {
      for (Index i = 0; i < matrix.rows; ++i) matrix(i, j) = (*this)(i, j)[lane];
    }
  }
};

/// It lives in scratch memory, and takes one tile of each stretch at a time. Every summand must be stationary.
class LaneFilter {
 public:
  /// The filter's sums are taken only if no way back follows. A gradient needs a trace of each step.
  enum Purpose : std::uint8_t { for_sums, for_smoothing, for_gradient };

  /// The messages have so many columns of means. Those beyond the series' own read zeros.
  LaneFilter(const SeriesReadings& series, Index columns, Purpose purpose, Scratch& scratch)
      : space_(*series.space),
        d_(series.states()),
        c_(columns),
        rows_(series.line->tile_rows()),
        takes_sums_(purpose == for_sums),
        keeps_trace_(purpose == for_gradient),
        blocks_(scratch.array<Block>(std::ssize(space_.summands))) {
    const auto zeros = [&](Index rows, Index cols) { return LaneView::zeros(rows, cols, scratch); };
    steps = zeros(rows_, 1);
    noise = zeros(rows_, 1);
    present = zeros(rows_, 1);
    residuals = zeros(rows_, c_);
    weights = zeros(rows_, c_);
    diagonal = zeros(rows_, 1);
    gram = zeros(c_, c_);
    sums = zeros(3, 1);
    std::fill_n(sums(least_share), stretch_lanes, 1.0);
    moved_ = zeros(keeps_trace_ ? d_ + c_ : 0, d_ * rows_);
    means_ = zeros(keeps_trace_ ? c_ : 0, d_ * rows_);
    gains_ = zeros(d_ + c_ + 1, rows_);
    work_ = zeros(d_ + c_, 3 + 2 * c_);
    by_amplitude_ = zeros(std::ssize(blocks_), 1);
    Index count = 0;
    for (const Summand& summand : space_.summands) {
      prior_variance_ += summand.weight;
      if (summand.size == 0) white_ += summand.weight;
      if (summand.size == 0) continue;
      blocks_[to_size(count++)] = {
          &summand, summand.first, summand.size, summand.amplitude(1), {}, zeros(rows_, summand.size * summand.size)};
    }
    blocks_ = blocks_.first(to_size(count));
  }

  /// Moves the filter's message through the tile, and adds to the sums. The transitions stay in the scratch.
  void advance(LaneView message, Scratch& scratch) {
    for (Block& block : blocks_) {
      block.transitions =
          Transitions(block.summand->factors, lags(), keeps_trace_ ? Process::by_damping : Process::value, scratch);
      block.table = in_lanes(block.transitions.table());
    }
    dispatch<double>([&]<class Isa>(Isa) GPSTACK_INLINE {
      for (Index j = 0; j < rows_; ++j) Step<Isa>{*this, j}.forward(message);
    });
  }

  /// After `advance`, moves the smoother's message back through the tile, and adds to the gradient if one is asked for.
  void retreat(LaneView message, const SmootherRequest& request, double* gradient) const {
    dispatch<double>([&]<class Isa>(Isa) GPSTACK_INLINE {
      for (Index j = rows_ - 1; j >= 0; --j) Step<Isa>{*this, j}.backward(message, request);
    });
    if (request.shape.size == 0) return;
    for (const Block& block : blocks_) {
      block.transitions.each_tangent([&](const Link& link, View<const double> tangents) {
        for (Index e = 0; e < tangents.cols; ++e)
          add_transposed_product<double>(gradient + link.slot, tangents.col_range(e, 1), block.adjoint(0, e),
                                         link.slope);
      });
    }
  }

  /// Adds what all tiles have gathered for the summands' weights, and returns the trace of the adjoint of C.
  double finish(double* gradient) const {
    const auto total = [](const double* lanes) { return View<const double>{lanes, stretch_lanes, 1, 0}.sum(); };
    for (Index n = 0; const Block& block : blocks_)
      block.summand->add_gradient(total(by_amplitude_(n++)) * block.amplitude / 2, gradient);
    for (const Summand& summand : space_.summands) {
      if (summand.size == 0) summand.add_gradient(total(sums(trace)) * summand.weight, gradient);
    }
    return total(sums(trace));
  }

  /// The tile's rows. One that is not present, past the end of the series, has a step of 0 and is ignored.
  LaneView steps, noise, present, residuals;
  /// α and M
  LaneView weights, diagonal;
  /// The lower half of Σ e eᵀ / s, and these other sums.
  LaneView gram, sums;
  enum Sum : std::uint8_t { log_determinant, least_share, trace };

 private:
  /// A summand that has a state, with its transitions and their adjoints, a row for each step.
  struct Block {
    const Summand* summand{};
    Index first{};
    Index size{};
    double amplitude{};
    LaneView table{};
    LaneView adjoint{};
    Transitions transitions{};
  };

  View<const double> lags() const { return {steps.data, rows_ * stretch_lanes, 1, rows_ * stretch_lanes}; }
  static LaneView in_lanes(View<double> table) { return {table.data, stretch_lanes, table.stride}; }

  /// The arithmetic of row j.
  template <class Isa>
  struct Step {
    using All = Strip<Isa, stretch_lanes / Isa::lanes, false>;
    using V = ValueOf<All>;

    const LaneFilter& f;
    Index j;
    Index d{f.d_};
    Index c{f.c_};
    /// [D Aᵀ; mᵀ Aᵀ], mᵀ and [k; e / s; 1 / s], which the way forward keeps for the way back.
    LaneView moved{f.moved_.from(0, j* d)};
    LaneView means{f.means_.from(0, j* d)};
    LaneView gains{f.gains_.from(0, j)};

    GPSTACK_INLINE static V load(const double* entry) { return All{}.load(entry); }
    GPSTACK_INLINE static void store(double* entry, const V& value) { All{}.store(entry, value); }
    GPSTACK_INLINE static V dot(LaneView a, LaneView b, Index count) {
      V total = 0.0;
      for (Index i = 0; i < count; ++i) total = fma(load(a(i)), load(b(i)), total);
      return total;
    }
    /// out = x + scale · u
    GPSTACK_INLINE static void add_column(LaneView out, LaneView x, LaneView u, const V& scale, Index count) {
      for (Index i = 0; i < count; ++i) store(out(i), fma(load(u(i)), scale, load(x(i))));
    }
    GPSTACK_INLINE static void copy(LaneView to, LaneView from, Index rows, Index cols) {
      for (Index b = 0; b < cols; ++b) {
        for (Index a = 0; a < rows; ++a) store(to(a, b), load(from(a, b)));
      }
    }
    GPSTACK_INLINE LaneView transition(const Block& block) const {
      return {block.table(j), block.table.across, block.table.across * block.size};
    }

    /// out = x B for the block of columns of one summand, plus u vᵀ if `Update`. out may be x.
    template <bool Update>
    GPSTACK_INLINE static void times_block(LaneView out, LaneView x, LaneView b, Index rows, Index size, LaneView u,
                                           LaneView v) {
      if (size == 2) {
        const V b00 = load(b(0, 0));
        const V b10 = load(b(1, 0));
        const V b01 = load(b(0, 1));
        const V b11 = load(b(1, 1));
        const V v0 = Update ? load(v(0)) : b00;
        const V v1 = Update ? load(v(1)) : b00;
        for (Index i = 0; i < rows; ++i) {
          const V x0 = load(x(i, 0));
          const V x1 = load(x(i, 1));
          const V first = fma(x1, b10, x0 * b00);
          const V second = fma(x1, b11, x0 * b01);
          const V own = Update ? load(u(i)) : x0;
          store(out(i, 0), Update ? fma(own, v0, first) : first);
          store(out(i, 1), Update ? fma(own, v1, second) : second);
        }
        return;
      }
      for (Index i = 0; i < rows; ++i) {
        V row[StateSpace::small_state];
        for (Index k = 0; k < size; ++k) row[k] = dot(x.transposed().from(0, i), b.from(0, k), size);
        for (Index k = 0; k < size; ++k) store(out(i, k), Update ? fma(load(u(i)), load(v(k)), row[k]) : row[k]);
      }
    }
    /// The same with B = Aᵀ, or A if `back`.
    template <bool Update = false>
    GPSTACK_INLINE void times_transition(LaneView out, LaneView x, Index rows, bool back, LaneView u = {},
                                         LaneView v = {}) const {
      for (const Block& block : f.blocks_) {
        times_block<Update>(out.from(0, block.first), x.from(0, block.first),
                            back ? transition(block) : transition(block).transposed(), rows, block.size, u,
                            Update ? v.from(block.first) : v);
      }
    }

    GPSTACK_INLINE void forward(LaneView message) const {
      const LaneView x = f.keeps_trace_ ? moved : message;
      if (f.keeps_trace_) copy(means, message.from(d), c, d);
      times_transition(x, message, d + c, false);

      // This column becomes [g; e].
      const LaneView g = f.work_;
      for (Index i = 0; i < d + c; ++i) {
        V total = i < d ? V(0.0) : load(f.residuals(j, i - d));
        for (const Block& block : f.blocks_) total = fma(load(x(i, block.first)), -block.amplitude, total);
        store(g(i), total);
      }
      times_transition(g.transposed(), g.transposed(), 1, false);
      V s = load(f.noise(j)) + f.white_;
      for (const Block& block : f.blocks_) {
        store(g(block.first), load(g(block.first)) + block.amplitude);
        s = fma(load(g(block.first)), block.amplitude, s);
      }
      const V is_present = load(f.present(j));
      const V precision = is_present / s;
      store(gains(d + c), precision);
      for (Index i = 0; i < d + c; ++i) store(gains(i), load(g(i)) * precision);

      times_transition<true>(message.transposed(), x.transposed(), d, false, gains, g);
      for (Index a = 0; a < c; ++a)
        add_column(message.transposed().from(0, d + a), x.transposed().from(0, d + a), gains, load(g(d + a)), d);
      if (!f.takes_sums_) return;
      store(f.sums(least_share), min(s / (load(f.noise(j)) + f.prior_variance_), load(f.sums(least_share))));
      store(f.sums(log_determinant), fma(log(s), is_present, load(f.sums(log_determinant))));
      for (Index a = 0; a < c; ++a)
        add_column(f.gram.from(a, a), f.gram.from(a, a), g.from(d + a), load(gains(d + a)), c - a);
    }

    GPSTACK_INLINE void backward(LaneView message, const SmootherRequest& request) const {
      // These columns are [−Λ′ k; α] and v.
      const LaneView update = f.work_;
      const LaneView v = f.work_.from(0, 1);
      for (Index i = 0; i < d + c; ++i)
        store(update(i), (i < d ? V(0.0) : load(gains(i))) - dot(message.transposed().from(0, i), gains, d));
      const V inverse = load(gains(d + c)) - dot(gains, update, d);
      store(f.diagonal(j), inverse);
      copy(f.weights.from(j).transposed(), update.from(d), c, 1);
      copy(v, update, d, 1);
      for (const Block& block : f.blocks_) store(v(block.first), fma(inverse, block.amplitude, load(v(block.first))));
      for (const Block& block : f.blocks_) {
        const LaneView column = message.from(0, block.first);
        const LaneView row = message.transposed().from(0, block.first);
        add_column(column, column, update, block.amplitude, d + c);
        add_column(row, row, v, block.amplitude, d);
      }
      if (request.shape.size > 0) adjoints(message, update.from(d), v, inverse, request);
      times_transition(message, message, d + c, true);
      times_transition(message.transposed(), message.transposed(), d, true);
    }

    /// The message is [Λ⁻; λ⁻ᵀ].
    GPSTACK_INLINE void adjoints(LaneView message, LaneView alpha, LaneView v, const V& inverse,
                                 const SmootherRequest& request) const {
      const auto targets = static_cast<double>(request.shape.targets);
      const LaneView rows = message.transposed();
      const LaneView ad = moved.transposed();
      // These have a row for each column of the targets: μᵀ, (λ⁻ J)ᵀ and then J α.
      const LaneView mu = f.work_.from(0, 3).transposed();
      const LaneView mixed = f.work_.from(0, 3 + c).transposed();
      const LaneView p = mixed.from(0, d);
      const auto mix = [&](LaneView to, LaneView from) GPSTACK_INLINE {
        if (request.mixing.size() == 0) return copy(to, from, c, 1);
        for (Index a = 0; a < c; ++a) {
          V total = 0.0;
          for (Index b = 0; b < c; ++b) total = fma(load(from(b)), request.mixing(a, b), total);
          store(to(a), total);
        }
      };
      mix(p, alpha);
      store(f.sums(trace), fma(dot(p, alpha, c) - inverse * targets, 0.5, load(f.sums(trace))));
      // h̄ = λ⁻ J α − targets · v + A u, with u = μ J α + targets · D Aᵀ v.
      const LaneView u = f.work_.from(0, 2);
      for (Index b = 0; b < d; ++b) {
        mix(mixed.from(0, b), message.from(d, b));
        for (Index a = 0; a < c; ++a) store(mu(a, b), load(means(a, b)) - dot(ad.from(0, b), rows.from(0, d + a), d));
        store(u(b), fma(dot(ad.from(0, b), v, d), targets, dot(mu.from(0, b), p, c)));
      }
      for (Index n = 0; const Block& block : f.blocks_) {
        const Index first = block.first;
        for (Index b = 0; b < block.size; ++b) {
          for (Index a = 0; a < block.size; ++a) {
            store(block.adjoint(j, a + b * block.size),
                  fma(dot(message.from(0, first + a), ad.from(0, first + b), d), targets,
                      dot(mixed.from(0, first + a), mu.from(0, first + b), c)));
          }
        }
        const V own = dot(message.from(d, first), p, c) - load(v(first)) * targets +
                      dot(transition(block).transposed(), u.from(first), block.size);
        store(f.by_amplitude_(n), load(f.by_amplitude_(n)) + own);
        ++n;
      }
    }
  };

  const StateSpace& space_;
  Index d_;
  Index c_;
  Index rows_;
  bool takes_sums_;
  bool keeps_trace_;
  std::span<Block> blocks_;
  double prior_variance_{};
  double white_{};
  LaneView moved_, means_, gains_, work_, by_amplitude_;
};

}  // namespace gpstack::detail
