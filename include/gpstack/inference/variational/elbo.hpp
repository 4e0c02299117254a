// The doubly stochastic ELBO and its gradient (Salimbeni & Deisenroth 2017).
//
//   ELBO = Σ over rows of E log p(y | f) − Σ over layers of KL(q ‖ prior)
//
// A batch estimates the first sum, with one path through the hidden layers for each row. Latent inputs are drawn from
// their q too, and add a KL term for each row.
//
// The gradient takes two phases. First each block of rows goes forward and back through all layers on one thread, and
// stores each layer's A = k(h, Z) L⁻ᵀ with the adjoints of A, the means and the variances (pass.hpp). Then each of
// these sums over the rows is one task:
//
//   dm = Aᵀ dmean          dR_w = Aᵀ diag(2 dvariance_w) A R_w          Aᵀ dA, which gives the adjoint of k(Z)
//
// A mean field needs only the diagonals of the dR_w, which one product gives for all outputs.
//
// So no large gradient is kept twice, and no sum's order depends on the number of threads.
#pragma once

#include <cmath>
#include <vector>

#include "gpstack/inference/variational/divergence.hpp"
#include "gpstack/inference/variational/mean_first.hpp"
#include "gpstack/inference/variational/pass.hpp"

namespace gpstack::detail {

template <Precision T>
class Elbo final : public ElboEstimator {
 public:
  Elbo(const LayeredSpec& spec, const MeanFields& mean_fields) : spec_(spec), sums_(spec.layers.size()) {
    for (const bool mean_field : mean_fields) factors_.emplace_back(mean_field);
  }

  double value(const IndexedRows& batch, const EstimateOptions& estimate) override {
    double total = run(batch, estimate, nullptr);
    for (const LayerParts& layer : spec_.layers) {
      for (Index w = 0; w < layer.width() && estimate.with_kl; ++w) total -= kl_of_output(layer, w, {});
    }
    return total;
  }

  double value_and_gradient(const IndexedRows& batch, const EstimateOptions& estimate, Vector& gradient) override {
    if (gradient.size() != spec_.gradient_size) set_zero(gradient, spec_.gradient_size);
    if (spec_.embedding) spec_.embedding->clear_gradient(batch.ids, {gradient.data()});
    const double total = run(batch, estimate, gradient.data());
    const View<double> shared = view(gradient).row_range(0, spec_.shared_gradient_size);
    shared.fill(0);
    for (Index copy = 0; copy < copies_.view().cols; ++copy)
      add_scaled<double>(shared, copies_.view().col_range(copy, 1));
    return total;
  }

  Workers& workers() override { return workers_; }

 private:
  /// A batch is worked through in rounds, each of both phases, which bounds the memory. The first phase cuts a round
  /// into blocks, and the second multiplies a chunk at a time. All three count rows. A block's index counts within its
  /// round.
  static constexpr Index block = 256 / Index{sizeof(T)};
  static constexpr Index chunk = 128;
  static constexpr Index round = 1024;

  /// One layer's stores for a round, and its sums over rounds.
  struct Sums {
    Buffer<T> a_transposed{};
    /// Each chunk's dA, side by side.
    Buffer<T> da{};
    Buffer<T> dmean{};
    Buffer<T> dvariance{};
    /// Each block's adjoint of Z's features, side by side.
    Buffer<T> dfeatures{};
    /// M × M sums, side by side: Aᵀ diag(2 dvariance_w) A for each output w, and then Aᵀ dA.
    Buffer<T> squares{};
    Buffer<T> a_dmean{};
    /// In a mean field, just the diagonals of the sums for each output, as columns.
    Buffer<T> diagonals{};
  };

  /// A task of the second phase. A `part` below the layer's width is that output's dR, and the one equal to the width
  /// is all the rest: dm, and the gradient through k(Z).
  struct Task {
    Index layer{};
    Index part{};
  };

  /// Returns the data term. With a gradient it also runs the second phase, which subtracts the layers' KL terms.
  double run(const IndexedRows& batch, const EstimateOptions& estimate, double* gradient) {
    update_factors(spec_.layers, factors_, workers_);
    const Index rows = batch.data.rows();
    const Index blocks = divide_up(std::min(rows, round), block);
    allocate(blocks, gradient != nullptr);
    const double operations = spec_.operations_per_path();
    double total = 0;
    for (Index index = 0; index < std::max<Index>(1, divide_up(rows, round)); ++index) {
      const Range held = Range::piece(index, round, rows);
      set_zero(values_, divide_up(held.count, block));
      workers_.run(values_.size(), product_of(2, held.count, operations), [&](Index block_index, Scratch& scratch) {
        const Range own = Range::piece(block_index, block, held.count);
        values_(block_index) =
            data_term(batch, {held.first + own.first, own.count}, block_index, estimate, gradient, scratch);
      });
      for (const double value : values_) total += value;
      if (gradient == nullptr) continue;
      set_zero(values_, std::ssize(tasks_));
      workers_.run(values_.size(), product_of(held.count + chunk, operations), [&](Index t, Scratch& scratch) {
        const Task task = tasks_[to_size(t)];
        sum_over_rows(task, held.count, index > 0, scratch);
        if (held.end() == rows) values_(t) = finish(task, blocks, estimate.with_kl, {gradient}, scratch);
      });
      for (const double value : values_) total += value;
    }
    return total;
  }

  /// How many of the layer's R_w are full, and so have a task of their own.
  Index full_roots(Index layer) const {
    return factors_[to_size(layer)].is_mean_field() ? 0 : spec_.layers[to_size(layer)].width();
  }

  void allocate(Index blocks, bool for_gradient) {
    copies_.resize(spec_.shared_gradient_size, blocks + std::ssize(sums_)).fill(0);
    tasks_.clear();
    for (Index l = 0; l < std::ssize(sums_) && for_gradient; ++l) {
      const LayerParts& layer = spec_.layers[to_size(l)];
      const Index m = layer.size();
      Sums& sums = sums_[to_size(l)];
      sums.a_transposed.resize(m, blocks * block);
      sums.da.resize(chunk, m * divide_up(blocks * block, chunk));
      sums.dmean.resize(blocks * block, layer.width());
      sums.dvariance.resize(blocks * block, layer.width());
      sums.dfeatures.resize(m, blocks * layer.kernel.feature_count());
      const Index roots = full_roots(l);
      sums.squares.resize(m, m * (roots + 1));
      sums.diagonals.resize(m, layer.width() - roots);
      sums.a_dmean.resize(m, layer.width());
      tasks_.insert(tasks_.begin(), {l, roots});  // the long ones first
      for (Index w = 0; w < roots; ++w) tasks_.push_back({l, w});
    }
  }

  /// Returns one block's share of the data term, after a forward and a backward pass.
  double data_term(const IndexedRows& batch, Range rows, Index block_index, const EstimateOptions& estimate,
                   double* gradient, Scratch& scratch) {
    const Head& head = spec_.head;
    const std::span<const Index> ids(batch.ids.data() + rows.first, to_size(rows.count));
    const auto normals = [&](Index layer, View<double> out) {
      const std::uint64_t key = key_of(estimate.key, layer);
      for (Index i = 0; i < out.rows; ++i) {
        Random random(key + golden_step * static_cast<std::uint64_t>(ids[to_size(i)]));
        for (Index w = 0; w < out.cols; ++w) out(i, w) = random.normal();
      }
    };
    double sum = 0;
    View<const double> x = view(batch.data.x).row_range(rows.first, rows.count);
    View<double> input_normals;
    View<double> dx;
    if (spec_.embedding) {
      const View<double> drawn = scratch.matrix<double>(rows.count, head.inputs());
      dx = scratch.zeros<double>(rows.count, head.inputs());
      input_normals = scratch.matrix<double>(rows.count, head.inputs());
      normals(-1, input_normals);
      sum -= spec_.embedding->draw(ids, input_normals, drawn);
      x = drawn;
    }

    Pass<T> pass(spec_.layers, factors_, scratch);
    const MarginalViews marginals =
        pass.forward(x, 1, normals, gradient != nullptr ? Wanted::gradient : Wanted::variance);
    head.to_latents(x, marginals, scratch);
    const MarginalViews adjoint = MarginalViews::zeros(rows.count, head.latents(), scratch);
    const Gradient shared{copies_.view().col(block_index)};
    for (Index d = 0; d < head.targets(); ++d) {
      for (Index i = 0; i < rows.count; ++i) {
        const double y = batch.data.y(rows.first + i, d);
        if (std::isnan(y) || head.is_idle(d)) continue;
        RowMarginal marginal = head.marginal(marginals, i, d, batch.data.noise_at(rows.first + i, d));
        marginal.key = key_of(estimate.key + static_cast<std::uint64_t>(d), ids[to_size(i)]);
        const MarginalAdjoint into{&adjoint.mean(i, d), &adjoint.variance(i, d)};
        sum += estimate.mean_first
                   ? mean_first_term(*head.likelihood, y, marginal, estimate.weight, into, shared, scratch)
                   : head.likelihood->term(estimate.objective, y, marginal, estimate.weight, into, shared, scratch);
      }
    }
    if (gradient == nullptr) return estimate.weight * sum;

    head.to_latents_backward(x, adjoint, dx, shared, scratch);
    pass.backward(adjoint, dx, shared, [&](Index layer, const LayerTrace<T>& trace) {
      return store(layer, trace, block_index, rows.first < round);
    });
    if (spec_.embedding) spec_.embedding->draw_backward(ids, input_normals, dx, estimate.weight, {gradient});
    return estimate.weight * sum;
  }

  /// Keeps a block's A, and says where its adjoints go.
  LayerAdjoints<T> store(Index layer, const LayerTrace<T>& trace, Index block_index, bool first_round) {
    Sums& sums = sums_[to_size(layer)];
    const Index first = block_index * block;
    const auto [_, rows, m, stride] = trace.a;
    sums.a_transposed.view().col_range(first, rows).assign_transposed(trace.a);
    const View<T> dfeatures = sums.dfeatures.view().col_range(block_index * trace.features.cols, trace.features.cols);
    if (first_round) dfeatures.fill(0);
    return {sums.da.view().block(first % chunk, first / chunk * m, rows, m), sums.dmean.view().row_range(first, rows),
            sums.dvariance.view().row_range(first, rows), dfeatures};
  }

  /// Forms the task's sums over one round, on top of the earlier rounds' if `accumulate`. Only upper halves of the
  /// M × M sums are computed.
  void sum_over_rows(Task task, Index rows, bool accumulate, Scratch& scratch) {
    Sums& sums = sums_[to_size(task.layer)];
    const Index m = sums.squares.view().rows;
    const View<T> square = sums.squares.view().col_range(task.part * m, m);
    const View<T> scaled = scratch.matrix<T>(m, chunk);
    for (Index c = 0; c < std::max<Index>(1, divide_up(rows, chunk)); ++c) {
      const auto [first, count] = Range::piece(c, chunk, rows);
      const View<const T> a = sums.a_transposed.view().col_range(first, count);
      const bool more = accumulate || c > 0;
      if (task.part < full_roots(task.layer)) {
        scale_columns<T>(scaled, a, sums.dvariance.view().col(task.part) + first);
        multiply<T>(square, a, scaled, {.accumulate = more, .transposed = true, .result = Shape::upper});
      } else {
        multiply<T>(square, a, sums.da.view().block(0, c * m, count, m), {.accumulate = more, .result = Shape::upper});
        multiply<T>(sums.a_dmean.view(), a, sums.dmean.view().row_range(first, count), {.accumulate = more});
        if (task.part > 0) continue;
        const View<T> squared = scaled.col_range(0, count);
        multiply_entries<T>(squared, a, a);
        multiply<T>(sums.diagonals.view(), squared, sums.dvariance.view().row_range(first, count),
                    {.accumulate = more});
      }
    }
  }

  /// Writes the task's part of the gradient, and returns its part of −KL.
  double finish(Task task, Index blocks, bool with_kl, Gradient gradient, Scratch& scratch) {
    const LayerParts& layer = spec_.layers[to_size(task.layer)];
    const LayerFactor<T>& factor = factors_[to_size(task.layer)];
    Sums& sums = sums_[to_size(task.layer)];
    const Index m = layer.size();
    const View<T> square = sums.squares.view().col_range(task.part * m, m);
    if (task.part < full_roots(task.layer)) {  // dR = (Aᵀ 2 dvariance A) R
      const View<double> droot = gradient.matrix(layer.q_root).col_range(task.part * m, m);
      const View<T> product = scratch.zeros<T>(m, m);
      mirror_upper(square);
      multiply<T>(product, square, factor.q_root(layer, task.part), {.right = Shape::lower, .result = Shape::lower});
      for (Index j = 0; j < m; ++j) droot.block(j, j, m - j, 1).assign(product.block(j, j, m - j, 1));
      return with_kl ? -kl_of_output(layer, task.part, droot) : 0;
    }
    gradient.matrix(layer.q_mean).assign(sums.a_dmean.view());
    if (with_kl) add_scaled<double>(gradient.matrix(layer.q_mean), view(layer.q_mean.value()), -1);
    const Index features = layer.kernel.feature_count();
    const View<T> from_rows = scratch.zeros<T>(m, features);
    for (Index block_index = 0; block_index < blocks; ++block_index) {
      add_scaled<T>(from_rows, sums.dfeatures.view().col_range(block_index * features, features));
    }
    const View<double> dfeatures = scratch.matrix<double>(m, features);
    dfeatures.assign(from_rows);
    factor.backward(layer, square, dfeatures, {copies_.view().col(blocks + task.layer)},
                    gradient.matrix(layer.inducing), scratch);
    if (!factor.is_mean_field()) return 0;
    const View<double> droot = gradient.matrix(layer.q_root);
    for (Index j = 0; j < droot.cols; ++j)
      droot(j % m, j) = double{sums.diagonals.view()(j % m, j / m)} * layer.q_root.value()(j % m, j);
    return with_kl ? -kl_of_mean_field(layer, droot) : 0;
  }

  const LayeredSpec& spec_;
  std::vector<LayerFactor<T>> factors_;
  std::vector<Sums> sums_;
  std::vector<Task> tasks_;
  /// Private copies of the gradient's shared part: a column for each block, and then one for each layer.
  Buffer<double> copies_;
  Vector values_;
  Workers workers_;
};

}  // namespace gpstack::detail
