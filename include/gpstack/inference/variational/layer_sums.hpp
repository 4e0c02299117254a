// The gradient of one layer's q and inducing points, from sums over the rows of a batch.
//
// With A = k(h, Z) L⁻ᵀ, S_w = R_w R_wᵀ and G_w = Aᵀ diag(2 dvariance_w) A,
//
//   dm = Aᵀ dmean          dR_w = G_w R_w          Aᵀ dA = dm mᵀ + Σ_w G_w (S_w − I)
//
// The last gives the adjoint of k(Z). Its right side is the cheaper for one output, and its left for several. A mean
// field needs only the diagonals of the G_w, which one product gives for all outputs.
#pragma once

#include <algorithm>

#include "gpstack/inference/variational/divergence.hpp"
#include "gpstack/inference/variational/pass.hpp"

namespace gpstack::detail {

/// A batch comes in rounds of blocks of rows. Once a round's blocks are stored, its tasks may run at once.
template <Precision T>
class LayerSums {
 public:
  /// The rows that go through the layers together, and those that one product sums over.
  static constexpr Index block = 256 / Index{sizeof(T)};
  static constexpr Index chunk = 128;

  struct Round {
    Index rows{};
    bool is_first{};
    bool is_last{};
  };
  /// Where the last round leaves its results. `shared` is the layer's own copy of the gradient's shared part.
  struct Results {
    Gradient gradient;
    Gradient shared;
    bool with_kl{};
  };

  LayerSums(const LayerParts& layer, const LayerFactor<T>& factor) : layer_(layer), factor_(factor) {}

  /// Task 0 is the longest. Each other one is the dR of an output.
  Index tasks() const { return factor_.is_mean_field() || has_one_root() ? 1 : 1 + layer_.width(); }

  void allocate(Index blocks, bool several_rounds) {
    const Index m = layer_.size();
    blocks_ = blocks;
    a_transposed_.resize(m, blocks * block);
    if (!has_one_root()) da_.resize(chunk, m * divide_up(blocks * block, chunk));
    dmean_.resize(blocks * block, layer_.width());
    dvariance_.resize(blocks * block, layer_.width());
    dfeatures_.resize(m, blocks * layer_.kernel.feature_count());
    if (several_rounds) squares_.resize(m, m * tasks());
    if (factor_.is_mean_field()) diagonals_.resize(m, layer_.width());
    dq_mean_.resize(m, layer_.width());
  }

  /// Keeps the A of a block, whose index counts within its round, and says where its adjoints go.
  LayerAdjoints<T> store(const LayerTrace<T>& trace, Index index, bool first_round, Scratch& scratch) {
    const Index first = index * block;
    const auto [_, rows, m, stride] = trace.a;
    a_transposed_.view().col_range(first, rows).assign_transposed(trace.a);
    const View<T> dfeatures = dfeatures_.view().col_range(index * trace.features.cols, trace.features.cols);
    if (first_round) dfeatures.fill(0);
    return {has_one_root() ? scratch.matrix<T>(rows, m) : da_.view().block(first % chunk, first / chunk * m, rows, m),
            dmean_.view().row_range(first, rows), dvariance_.view().row_range(first, rows), dfeatures};
  }

  /// Adds a round to the task's sums. After the last it writes its part of the gradient, and returns its part of −KL.
  double run(Index task, Round round, const Results& results, Scratch& scratch) {
    const Index m = layer_.size();
    const View<T> square =
        round.is_first && round.is_last ? scratch.matrix<T>(m, m) : squares_.view().col_range(task * m, m);
    sum_over_rows(task, square, round, scratch);
    if (!round.is_last) return 0;
    if (task > 0 || has_one_root()) mirror_upper(square);
    if (task > 0) return finish_root(task - 1, square, results, scratch);
    if (!has_one_root()) {
      finish_inducing(square, results, scratch);
      return factor_.is_mean_field() ? finish_mean_field(results) : 0;
    }
    const View<T> a_da = scratch.matrix<T>(m, m);
    multiply<T>(a_da, square, factor_.q_covariances(), {.result = Shape::upper});
    const View<const T> mean = factor_.q_mean(layer_);
    const View<const T> dmean = dq_mean_.view();
    for (Index j = 0; j < m; ++j) {
      for (Index i = 0; i <= j; ++i) a_da(i, j) += dmean(i, 0) * mean(j, 0) - square(i, j);
    }
    finish_inducing(a_da, results, scratch);
    return finish_root(0, square, results, scratch);
  }

 private:
  bool has_one_root() const { return !factor_.is_mean_field() && layer_.width() == 1; }

  /// The square is the upper half of a G_w, or of Aᵀ dA.
  void sum_over_rows(Index task, View<T> square, Round round, Scratch& scratch) {
    const Index m = square.rows;
    const View<T> work = scratch.matrix<T>(m, chunk);
    for (Index c = 0; c < std::max<Index>(1, divide_up(round.rows, chunk)); ++c) {
      const auto [first, count] = Range::piece(c, chunk, round.rows);
      const View<const T> a = a_transposed_.view().col_range(first, count);
      const bool more = !round.is_first || c > 0;
      if (task > 0 || has_one_root()) {
        scale_columns<T>(work, a, dvariance_.view().col(std::max<Index>(task - 1, 0)) + first);
        multiply<T>(square, a, work, {.accumulate = more, .transposed = true, .result = Shape::upper});
      } else {
        multiply<T>(square, a, da_.view().block(0, c * m, count, m), {.accumulate = more, .result = Shape::upper});
      }
      if (task > 0) continue;
      multiply<T>(dq_mean_.view(), a, dmean_.view().row_range(first, count), {.accumulate = more});
      if (!factor_.is_mean_field()) continue;
      const View<T> squared = work.col_range(0, count);
      multiply_entries<T>(squared, a, a);
      multiply<T>(diagonals_.view(), squared, dvariance_.view().row_range(first, count), {.accumulate = more});
    }
  }

  /// dR = G R, to which −KL adds diag(1 / Rᵢᵢ) − R. It overwrites G.
  double finish_root(Index output, View<T> g, const Results& results, Scratch& scratch) const {
    const Index m = layer_.size();
    const View<double> droot = results.gradient.matrix(layer_.q_root).col_range(output * m, m);
    for (Index i = 0; i < m && results.with_kl; ++i) g(i, i) -= 1;
    const View<T> product = scratch.matrix<T>(m, m);
    multiply<T>(product, g, factor_.q_root(layer_, output), {.right = Shape::lower, .result = Shape::lower});
    for (Index j = 0; j < m; ++j) droot.block(j, j, m - j, 1).assign(product.block(j, j, m - j, 1));
    if (!results.with_kl) return 0;
    const View<const double> root = layer_.root(output);
    for (Index i = 0; i < m; ++i) droot(i, i) += 1 / root(i, i);
    return -kl_of_output(layer_, output);
  }

  double finish_mean_field(const Results& results) const {
    const Index m = layer_.size();
    const View<double> droot = results.gradient.matrix(layer_.q_root);
    for (Index w = 0; w < layer_.width(); ++w) {
      const View<const double> root = layer_.root(w);
      for (Index i = 0; i < m; ++i) droot(i, w * m + i) = double{diagonals_.view()(i, w)} * root(i, i);
    }
    return results.with_kl ? -kl_of_mean_field(layer_, droot) : 0;
  }

  /// Writes dm, and the gradient through k(Z) and Z's features.
  void finish_inducing(View<const T> a_da, const Results& results, Scratch& scratch) const {
    const View<double> dmean = results.gradient.matrix(layer_.q_mean);
    dmean.assign(dq_mean_.view());
    if (results.with_kl) add_scaled<double>(dmean, view(layer_.q_mean.value()), -1);
    const Index features = layer_.kernel.feature_count();
    const View<T> from_rows = scratch.zeros<T>(layer_.size(), features);
    for (Index index = 0; index < blocks_; ++index)
      add_scaled<T>(from_rows, dfeatures_.view().col_range(index * features, features));
    const View<double> dfeatures = scratch.matrix<double>(layer_.size(), features);
    dfeatures.assign(from_rows);
    factor_.backward(layer_, a_da, dfeatures, results.shared, results.gradient.matrix(layer_.inducing), scratch);
  }

  const LayerParts& layer_;
  const LayerFactor<T>& factor_;
  Index blocks_{};
  // These hold one round. Each chunk's dA lie side by side, and so do each block's adjoints of Z's features.
  Buffer<T> a_transposed_;
  Buffer<T> da_;
  Buffer<T> dmean_;
  Buffer<T> dvariance_;
  Buffer<T> dfeatures_;
  // These are sums over rounds: each task's square, dm, and the diagonals of a mean field's G_w as columns.
  Buffer<T> squares_;
  Buffer<T> dq_mean_;
  Buffer<T> diagonals_;
};

}  // namespace gpstack::detail
