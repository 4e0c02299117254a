// The doubly stochastic ELBO and its gradient (Salimbeni & Deisenroth 2017).
//
//   ELBO = Σ over rows of E log p(y | f) − Σ over layers of KL(q ‖ prior)
//
// A batch estimates the first sum, with one path through the hidden layers for each row. Latent inputs are drawn from
// their q too, and add a KL term for each row.
//
// The gradient takes two phases. First each block of rows goes forward and back through all layers on one thread, and
// stores each layer's adjoints (pass.hpp). Then each sum over the rows is one task (layer_sums.hpp).
// So no large gradient is kept twice, and no sum's order depends on the number of threads.
#pragma once

#include <cmath>
#include <vector>

#include "gpstack/inference/variational/layer_sums.hpp"
#include "gpstack/inference/variational/mean_first.hpp"

namespace gpstack::detail {

template <Precision T>
class Elbo final : public ElboEstimator {
 public:
  Elbo(const LayeredSpec& spec, const MeanFields& mean_fields) : spec_(spec) {
    for (const bool mean_field : mean_fields) factors_.emplace_back(mean_field);
    for (std::size_t l = 0; l < factors_.size(); ++l) {
      const LayerSums<T>& sums = sums_.emplace_back(spec.layers[l], factors_[l]);
      tasks_.insert(tasks_.begin(), {l, 0});  // the long ones first
      for (Index part = 1; part < sums.tasks(); ++part) tasks_.push_back({l, part});
    }
  }

  double value(const IndexedRows& batch, const EstimateOptions& estimate) override {
    double total = run(batch, estimate, nullptr);
    for (const LayerParts& layer : spec_.layers) {
      for (Index w = 0; w < layer.width() && estimate.with_kl; ++w) total -= kl_of_output(layer, w);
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
  /// A batch is worked through in rounds of so many rows, each of both phases, which bounds the memory.
  static constexpr Index round = 1024;
  static constexpr Index block = LayerSums<T>::block;

  /// A task of the second phase.
  struct Task {
    std::size_t layer{};
    Index part{};
  };

  /// Returns the data term. With a gradient it also runs the second phase, which subtracts the layers' KL terms.
  double run(const IndexedRows& batch, const EstimateOptions& estimate, double* gradient) {
    update_factors(spec_.layers, factors_, workers_);
    const Index rows = batch.data.rows();
    const Index blocks = divide_up(std::min(rows, round), block);
    copies_.resize(spec_.shared_gradient_size, blocks + std::ssize(sums_)).fill(0);
    for (std::size_t l = 0; l < sums_.size() && gradient != nullptr; ++l) sums_[l].allocate(blocks, rows > round);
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
      workers_.run(values_.size(), product_of(held.count + LayerSums<T>::chunk, operations),
                   [&](Index t, Scratch& scratch) {
                     const Task task = tasks_[to_size(t)];
                     const Gradient shared{copies_.view().col(blocks + static_cast<Index>(task.layer))};
                     values_(t) = sums_[task.layer].run(task.part, {held.count, index == 0, held.end() == rows},
                                                        {{gradient}, shared, estimate.with_kl}, scratch);
                   });
      for (const double value : values_) total += value;
    }
    return total;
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
      return sums_[to_size(layer)].store(trace, block_index, rows.first < round, scratch);
    });
    if (spec_.embedding) spec_.embedding->draw_backward(ids, input_normals, dx, estimate.weight, {gradient});
    return estimate.weight * sum;
  }

  const LayeredSpec& spec_;
  std::vector<LayerFactor<T>> factors_;
  std::vector<LayerSums<T>> sums_;
  std::vector<Task> tasks_;
  /// Private copies of the gradient's shared part: a column for each block, and then one for each layer.
  Buffer<double> copies_;
  Vector values_;
  Workers workers_;
};

}  // namespace gpstack::detail
