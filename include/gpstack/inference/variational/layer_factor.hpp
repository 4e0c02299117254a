// What a layer computes from its parameters alone, once for all rows, and the backward pass of that.
#pragma once

#include "gpstack/inference/common/covariance.hpp"
#include "gpstack/inference/variational/layer.hpp"

namespace gpstack::detail {

/// A double matrix as an operand in precision T: itself, or a narrowed copy.
template <Precision T>
class Narrowed {
 public:
  void update(View<const double> from) {
    if constexpr (!std::is_same_v<T, double>) narrow(copy_.resize(from.rows, from.cols), from);
  }
  View<const T> of(View<const double> original) const {
    if constexpr (std::is_same_v<T, double>) {
      return original;
    } else {
      return copy_.view();
    }
  }

 private:
  Buffer<T> copy_;
};

/// Holds U = L⁻ᵀ, where k(Z) + jitter = L Lᵀ, with Z's features and q in precision T. The M × M work is in double
/// whatever T is, since float could not resolve the jitter.
template <Precision T>
class LayerFactor {
 public:
  /// With `mean_field`, only the diagonals of the R_w are read. That saves a factor of the width in every pass.
  explicit LayerFactor(bool mean_field = false) : mean_field_(mean_field) {}

  /// Makes room for the layer's full covariances, and returns how many there are. The updates may then run at once.
  Index prepare(const LayerParts& layer) {
    if (mean_field_) return 0;
    covariances_.resize(layer.size(), layer.size() * layer.width());
    if constexpr (!std::is_same_v<T, double>) q_root_.resize(layer.size(), layer.size() * layer.width());
    return layer.width();
  }

  /// Computes S_w = R_w R_wᵀ.
  void update_covariance(const LayerParts& layer, Index output) {
    const Index m = layer.size();
    if constexpr (!std::is_same_v<T, double>) narrow(q_root_.view().col_range(output * m, m), layer.root(output));
    const View<T> covariance = covariances_.view().col_range(output * m, m);
    multiply<T>(covariance, q_root(layer, output), q_root(layer, output),
                {.transposed = true, .left = Shape::lower, .right = Shape::upper, .result = Shape::lower});
    mirror_lower(covariance);
  }

  /// Computes all but the S_w.
  void update(const LayerParts& layer, Scratch& scratch) {
    const Index m = layer.size();
    const View<double> features = wide_features_.resize(m, layer.kernel.feature_count());
    layer.kernel.features(view(layer.inducing.value()), features, scratch);
    if constexpr (!std::is_same_v<T, double>) {
      layer.kernel.features(view(layer.inducing.value()), features_.resize(m, features.cols), scratch);
    }
    const View<double> k = scratch.zeros<double>(m, m);
    const View<double> floors = scratch.zeros<double>(m, 1);
    fill_lower<double>(layer.kernel, features, k, scratch);
    const double jitter = layer.jitter() * jitter_unit<double>(layer.kernel, features, scratch);
    for (Index i = 0; i < m; ++i) floors(i, 0) = pivot_tolerance<double>(m) * (k(i, i) += jitter);
    if (!cholesky(k, floors.data)) {
      fail<NumericalError>("the kernel ", layer.kernel.describe(), " is not finite or not positive definite on a ",
                           "layer's inducing points; check its formula and parameters, or raise the layer's jitter");
    }
    set_identity(wide_whitener_.resize(m, m));
    solve_rows<double>(wide_whitener_.view(), k, Shape::upper);
    whitener_.update(wide_whitener_.view());
    q_mean_.update(view(layer.q_mean.value()));
    if (!mean_field_) return;
    const View<T> variances = q_variances_.resize(m, layer.width());
    for (Index w = 0; w < layer.width(); ++w) {
      const View<const double> root = layer.root(w);
      for (Index i = 0; i < m; ++i) variances(i, w) = static_cast<T>(root(i, i) * root(i, i));
    }
  }

  bool is_mean_field() const { return mean_field_; }

  /// The kernel's features of the inducing inputs Z.
  View<const T> features() const {
    if constexpr (std::is_same_v<T, double>) {
      return wide_features_.view();
    } else {
      return features_.view();
    }
  }
  /// U = L⁻ᵀ, upper triangular.
  View<const T> whitener() const { return whitener_.of(wide_whitener_.view()); }
  View<const double> wide_whitener() const { return wide_whitener_.view(); }
  View<const T> q_mean(const LayerParts& layer) const { return q_mean_.of(view(layer.q_mean.value())); }
  /// The squared diagonals of the R_w, as columns. Only a mean field has them.
  View<const T> q_variances() const { return q_variances_.view(); }
  /// These are R_w, and the S_w side by side. A mean field has neither.
  View<const T> q_root(const LayerParts& layer, Index output) const {
    if constexpr (std::is_same_v<T, double>) {
      return layer.root(output);
    } else {
      return q_root_.view().col_range(output * layer.size(), layer.size());
    }
  }
  View<const T> q_covariances() const { return covariances_.view(); }

  /// The backward pass through the Cholesky factor (Murray 2016). `a_da` has the upper half of Aᵀ dA, where A = k(h, Z)
  /// U. The adjoint of k(Z) is −U Φ Uᵀ, where Φ is that half with its diagonal halved. It goes back through the kernel,
  /// together with the rows' adjoint `df` of Z's features, is added to `shared`, and overwrites dz.
  void backward(const LayerParts& layer, View<const T> a_da, View<double> df, Gradient shared, View<double> dz,
                Scratch& scratch) const {
    const Index m = layer.size();
    const View<double> dk = scratch.zeros<double>(m, m);
    const View<double> half = scratch.matrix<double>(m, m);
    for (Index j = 0; j < m; ++j) {
      dk.block(0, j, j + 1, 1).assign(a_da.block(0, j, j + 1, 1));
      dk(j, j) /= 2;
    }
    const View<const double> u = wide_whitener_.view();
    multiply<double>(half, u, dk, {.left = Shape::upper, .right = Shape::upper});
    multiply<double>(dk, half, u, {.scale = -1, .transposed = true, .left = Shape::upper, .right = Shape::lower});
    double trace = 0;
    for (Index j = 0; j < m; ++j) {
      trace += dk(j, j);
      for (Index i = j + 1; i < m; ++i) dk(i, j) += dk(j, i);
    }
    for (Index j = 0; j < m; ++j) dk(j, j) += trace * layer.jitter() / static_cast<double>(m);
    fill_lower_backward<double>(layer.kernel, wide_features_.view(), dk, df, shared, scratch);
    dz.fill(0);
    layer.kernel.features_backward<double>(view(layer.inducing.value()), wide_features_.view(), df, dz, shared,
                                           scratch);
    for (const Index d : layer.category_columns) dz.col_range(d, 1).fill(0);
  }

 private:
  bool mean_field_;
  Buffer<T> q_variances_;
  Buffer<double> wide_features_;
  Buffer<double> wide_whitener_;
  Buffer<T> features_;
  Narrowed<T> whitener_;
  Narrowed<T> q_mean_;
  Buffer<T> q_root_;
  Buffer<T> covariances_;
};

template <Precision T>
void update_factors(const std::vector<LayerParts>& layers, std::vector<LayerFactor<T>>& into, Workers& workers) {
  const Scratch::Frame frame(workers.scratch());
  // The tasks are each layer's factor, and then the covariances of layer l from task firsts[l] on.
  const std::span<Index> firsts = workers.scratch().array<Index>(std::ssize(layers));
  Index tasks = std::ssize(layers);
  double operations = 0;
  for (std::size_t l = 0; l < layers.size(); ++l) {
    const Index covariances = into[l].prepare(layers[l]);
    firsts[l] = std::exchange(tasks, tasks + covariances);
    operations += product_of(2 + covariances, layers[l].size(), layers[l].size(), layers[l].size());
  }
  workers.run(tasks, operations, [&](Index task, Scratch& scratch) {
    if (task < std::ssize(layers)) return into[to_size(task)].update(layers[to_size(task)], scratch);
    std::size_t l = layers.size() - 1;
    while (firsts[l] > task) --l;
    into[l].update_covariance(layers[l], task - firsts[l]);
  });
}

}  // namespace gpstack::detail
