// The doubly stochastic ELBO and its gradient (Salimbeni & Deisenroth 2017).
//
// First each block of rows goes forward and back through all layers on one thread, and leaves its A and its adjoints.
// Then each M × M sum over the rows is one task. So no large gradient is kept twice, and no sum's order depends on the
// number of threads.
#pragma once

#include <cmath>
#include <vector>

#include "gpstack/models/deep/state.hpp"

namespace gpstack::detail {

/// KL(q ‖ N(0, I)) = ½ (|m|² + |R|² − M) − Σ log |Rᵢᵢ|, for one output. Its gradient is subtracted from dR, if given.
inline double kl_of_output(const LayerParts& layer, Index output, View<double> droot) {
  const Index m = layer.size();
  const View<const double> root = view(layer.q_root.value()).col_range(output * m, m);
  double squares = 0;
  vectorised<double>(m, [root, droot, &squares]<class S>(S strip) GPSTACK_INLINE {
    ValueOf<S> total = 0.0;
    for (Index j = 0; j < std::min(root.cols, strip.first + S::rows); ++j) {
      const auto column = strip.load(root.col(j));
      total = fma(column, column, total);
      if (droot) strip.store(droot.col(j), strip.load(droot.col(j)) - column);
    }
    squares += sum(total);
  });
  double logs = 0;
  for (Index i = 0; i < m; ++i) {
    squares += layer.q_mean.value()(i, output) * layer.q_mean.value()(i, output);
    logs += std::log(std::abs(root(i, i)));
    if (droot) droot(i, i) += 1 / root(i, i);
  }
  return 0.5 * (squares - static_cast<double>(m)) - logs;
}

struct Estimate {
  /// How many rows each of the batch's stands for.
  double weight{1};
  /// Of the draws.
  std::uint64_t key{};
  Objective objective{Objective::elbo};
  bool with_kl{true};
};

/// Follows the values in a state whose shapes stay the same, and keeps its memory from one step to the next.
template <Precision T>
class Elbo {
 public:
  explicit Elbo(const DeepState<T>& state) : state_(state), sums_(state.layers.size()) {}

  double value(const IndexedRows& batch, const Estimate& estimate) {
    double total = run(batch, estimate, nullptr);
    for (const LayerParts& layer : state_.layers) {
      for (Index w = 0; w < layer.width() && estimate.with_kl; ++w) total -= kl_of_output(layer, w, {});
    }
    return total;
  }

  /// The gradient is with respect to values. Its entries above the diagonal of a q_root mean nothing.
  double value_and_gradient(const IndexedRows& batch, const Estimate& estimate, Vector& gradient) {
    if (gradient.size() != state_.gradient_size) set_zero(gradient, state_.gradient_size);
    if (state_.embedding) {
      Gradient{gradient.data()}.matrix(state_.embedding->mean).fill(0);
      Gradient{gradient.data()}.matrix(state_.embedding->variance).fill(0);
    }
    const double total = run(batch, estimate, gradient.data());
    const View<double> shared = view(gradient).row_range(0, state_.shared_gradient_size);
    shared.fill(0);
    for (Index copy = 0; copy < copies_.view().cols; ++copy)
      add_scaled<double>(shared, copies_.view().col_range(copy, 1));
    return total;
  }

  Workers& workers() { return workers_; }

 private:
  /// Rows that a thread carries at once, rows in one product of the second phase, and rows held between the phases.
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
    /// Aᵀ 2 dvariance_w A for each output, then Aᵀ dA, side by side.
    Buffer<T> squares{};
    Buffer<T> a_dmean{};
  };

  /// `part` is an output, or the width for all the rest of the layer.
  struct Task {
    Index layer{};
    Index part{};
  };

  double run(const IndexedRows& batch, const Estimate& estimate, double* gradient) {
    state_.update_factors(factors_, workers_);
    const Index rows = batch.data.rows();
    const Index slots = divide_up(std::min(rows, round), block);
    allocate(slots, gradient != nullptr);
    const double operations = state_.operations_per_row({});
    double total = 0;
    for (Index index = 0; index < std::max<Index>(1, divide_up(rows, round)); ++index) {
      const Range held = Range::piece(index, round, rows);
      set_zero(values_, divide_up(held.count, block));
      workers_.run(values_.size(), product_of(2, held.count, operations), [&](Index slot, Scratch& scratch) {
        const Range own = Range::piece(slot, block, held.count);
        values_(slot) = carry(batch, {held.first + own.first, own.count}, slot, estimate, gradient, scratch);
      });
      for (const double value : values_) total += value;
      if (gradient == nullptr) continue;
      set_zero(values_, std::ssize(tasks_));
      workers_.run(values_.size(), product_of(held.count + chunk, operations), [&](Index t, Scratch& scratch) {
        const Task task = tasks_[unsign(t)];
        sum_over_rows(task, held.count, index > 0, scratch);
        if (held.end() == rows) values_(t) = finish(task, slots, estimate.with_kl, {gradient}, scratch);
      });
      for (const double value : values_) total += value;
    }
    return total;
  }

  void allocate(Index slots, bool for_gradient) {
    copies_.resize(state_.shared_gradient_size, slots + std::ssize(sums_)).fill(0);
    tasks_.clear();
    for (Index l = 0; l < std::ssize(sums_) && for_gradient; ++l) {
      const LayerParts& layer = state_.layers[unsign(l)];
      const Index m = layer.size();
      Sums& sums = sums_[unsign(l)];
      sums.a_transposed.resize(m, slots * block);
      sums.da.resize(chunk, m * divide_up(slots * block, chunk));
      sums.dmean.resize(slots * block, layer.width());
      sums.dvariance.resize(slots * block, layer.width());
      sums.dfeatures.resize(m, slots * layer.kernel.feature_count());
      sums.squares.resize(m, m * (layer.width() + 1));
      sums.a_dmean.resize(m, layer.width());
      tasks_.insert(tasks_.begin(), {l, layer.width()});  // the long ones first
      for (Index w = 0; w < layer.width(); ++w) tasks_.push_back({l, w});
    }
  }

  /// One block's share of the data term.
  double carry(const IndexedRows& batch, Range rows, Index slot, const Estimate& estimate, double* gradient,
               Scratch& scratch) {
    const Head& head = state_.head;
    const std::span<const Index> ids(batch.ids.data() + rows.first, unsign(rows.count));
    const auto normals = [&](Index layer, View<double> out) {
      const std::uint64_t key = key_of(estimate.key, layer);
      for (Index i = 0; i < out.rows; ++i) {
        Random random(key + golden_step * static_cast<std::uint64_t>(ids[unsign(i)]));
        for (Index w = 0; w < out.cols; ++w) out(i, w) = random.normal();
      }
    };
    double sum = 0;
    View<const double> x = view(batch.data.x).row_range(rows.first, rows.count);
    View<double> input_normals;
    View<double> dx;
    if (state_.embedding) {
      const View<double> drawn = scratch.matrix<double>(rows.count, head.inputs());
      dx = scratch.zeros<double>(rows.count, head.inputs());
      input_normals = scratch.matrix<double>(rows.count, head.inputs());
      normals(-1, input_normals);
      sum -= state_.embedding->draw(ids, input_normals, drawn);
      x = drawn;
    }

    Pass<T> pass(state_.layers, factors_, scratch);
    const Beliefs beliefs = pass.forward(x, 1, normals, gradient != nullptr ? Wanted::gradient : Wanted::variance);
    head.to_latents(x, beliefs, scratch);
    const Beliefs adjoint = Beliefs::zeros(rows.count, head.latents(), scratch);
    const Gradient shared{copies_.view().col(slot)};
    for (Index d = 0; d < head.targets(); ++d) {
      for (Index i = 0; i < rows.count; ++i) {
        const double y = batch.data.y(rows.first + i, d);
        if (std::isnan(y)) continue;
        Belief belief = head.belief(beliefs, i, d, batch.data.noise_at(rows.first + i, d));
        belief.key = key_of(estimate.key + static_cast<std::uint64_t>(d), ids[unsign(i)]);
        sum += head.likelihood->term(estimate.objective, y, belief, estimate.weight,
                                     {&adjoint.mean(i, d), &adjoint.variance(i, d)}, shared, scratch);
      }
    }
    if (gradient == nullptr) return estimate.weight * sum;

    head.to_latents_backward(x, adjoint, dx, shared, scratch);
    pass.backward(adjoint, dx, shared, [&](Index layer, const LayerTrace<T>& trace) {
      return store(layer, trace, slot, rows.first < round);
    });
    if (state_.embedding) state_.embedding->draw_backward(ids, input_normals, dx, estimate.weight, {gradient});
    return estimate.weight * sum;
  }

  /// Keeps a block's A, and says where its adjoints go.
  LayerAdjoints<T> store(Index layer, const LayerTrace<T>& trace, Index slot, bool first_round) {
    Sums& sums = sums_[unsign(layer)];
    const Index first = slot * block;
    const auto [_, rows, m, stride] = trace.a;
    sums.a_transposed.view().col_range(first, rows).assign_transposed(trace.a);
    const View<T> dfeatures = sums.dfeatures.view().col_range(slot * trace.features.cols, trace.features.cols);
    if (first_round) dfeatures.fill(0);
    return {sums.da.view().block(first % chunk, first / chunk * m, rows, m), sums.dmean.view().row_range(first, rows),
            sums.dvariance.view().row_range(first, rows), dfeatures};
  }

  void sum_over_rows(Task task, Index rows, bool accumulate, Scratch& scratch) {
    Sums& sums = sums_[unsign(task.layer)];
    const Index m = sums.squares.view().rows;
    const View<T> square = sums.squares.view().col_range(task.part * m, m);
    const View<T> scaled = scratch.matrix<T>(m, chunk);
    for (Index c = 0; c < std::max<Index>(1, divide_up(rows, chunk)); ++c) {
      const auto [first, count] = Range::piece(c, chunk, rows);
      const View<const T> a = sums.a_transposed.view().col_range(first, count);
      const bool more = accumulate || c > 0;
      if (task.part < sums.dmean.view().cols) {
        scale_columns<T>(scaled, a, sums.dvariance.view().col(task.part) + first);
        multiply<T>(square, a, scaled, {.accumulate = more, .transposed = true, .result = Shape::upper});
      } else {
        multiply<T>(square, a, sums.da.view().block(0, c * m, count, m), {.accumulate = more, .result = Shape::upper});
        multiply<T>(sums.a_dmean.view(), a, sums.dmean.view().row_range(first, count), {.accumulate = more});
      }
    }
  }

  /// Writes the task's part of the gradient, and returns its part of −KL.
  double finish(Task task, Index slots, bool with_kl, Gradient gradient, Scratch& scratch) {
    const LayerParts& layer = state_.layers[unsign(task.layer)];
    const LayerFactor<T>& factor = factors_[unsign(task.layer)];
    Sums& sums = sums_[unsign(task.layer)];
    const Index m = layer.size();
    const View<T> square = sums.squares.view().col_range(task.part * m, m);
    if (task.part < layer.width()) {  // dR = (Aᵀ 2 dvariance A) R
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
    for (Index slot = 0; slot < slots; ++slot) {
      add_scaled<T>(from_rows, sums.dfeatures.view().col_range(slot * features, features));
    }
    const View<double> dfeatures = scratch.matrix<double>(m, features);
    dfeatures.assign(from_rows);
    factor.backward(layer, square, dfeatures, {copies_.view().col(slots + task.layer)}, gradient.matrix(layer.inducing),
                    scratch);
    return 0;
  }

  const DeepState<T>& state_;
  std::vector<LayerFactor<T>> factors_;
  std::vector<Sums> sums_;
  std::vector<Task> tasks_;
  /// The shared start of the gradient, a column for each block and each layer.
  Buffer<double> copies_;
  Vector values_;
  Workers workers_;
};

}  // namespace gpstack::detail
