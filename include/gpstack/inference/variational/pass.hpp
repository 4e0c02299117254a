// A block of rows taken through all layers, forward and back, while it is in cache.
//
// For a layer's inputs h, a row for each point, let U = L⁻ᵀ with k(Z) + jitter = L Lᵀ, and A = k(h, Z) U. Then
//
//   mean = skip(h) + A m          variance_w = k(h, h) − |A|² + |A R_w|², with the norms taken along each row
//
// and the next layer's input is mean + √variance · ε, with ε standard normal. A name such as dA is the adjoint of A.
#pragma once

#include <cmath>
#include <optional>
#include <span>
#include <vector>

#include "gpstack/inference/variational/arithmetic.hpp"
#include "gpstack/inference/variational/layer_factor.hpp"

namespace gpstack::detail {

/// What a layer's forward pass leaves for its backward pass. A row is a point.
template <Precision T>
struct LayerTrace {
  View<const double> input{};
  View<double> centred_input{};
  View<T> features{};
  /// What the kernel keeps of k(h, Z) for its backward pass.
  KeptTile<T> kept{};
  /// A = k(h, Z) U
  View<T> a{};
  /// The A S_w side by side, where S_w = R_w R_wᵀ. A mean field has no need of them.
  View<T> a_covariances{};
  MarginalViews out{};
  /// The standard normals that the next layer's input was drawn with.
  View<double> normals{};
};

/// Where a layer's backward pass leaves the adjoints that the gradients of Z and q are made from.
template <Precision T>
struct LayerAdjoints {
  View<T> a{};
  View<T> mean{};
  /// Twice the adjoint of the variance.
  View<T> variance{};
  /// The adjoint of Z's features. It is added to, while the others are overwritten.
  View<T> inducing_features{};
};

/// Begins a layer's trace with the features of h and A = k(h, Z) U.
template <Precision T>
LayerTrace<T> whiten(const LayerParts& layer, const LayerFactor<T>& factor, const Term& term, View<const double> h,
                     Scratch& scratch, bool keep = false) {
  LayerTrace<T> trace{.input = h, .features = features_of<T>(term.kernel(), h, scratch)};
  trace.a = scratch.matrix<T>(h.rows, layer.size());
  const View<T> k = scratch.matrix<T>(h.rows, layer.size());
  if (keep) trace.kept = {k, scratch.matrix<T>(h.rows, layer.size())};
  term.kernel().tile<T>({trace.features, factor.features().col_range(term.features.first, term.features.count)}, k,
                        scratch, trace.kept);
  multiply<T>(trace.a, k, factor.whitener(), {.right = Shape::upper});
  return trace;
}

/// Adds skip(h) to the mean, and returns h less the skip's origin.
inline View<double> add_skip(const LayerParts& layer, View<const double> h, View<double> mean, Scratch& scratch) {
  const View<double> centred = scratch.matrix<double>(h.rows, h.cols);
  for (Index d = 0; d < h.cols; ++d) {
    const double origin = layer.skip_origin(d);
    for (Index i = 0; i < h.rows; ++i) centred(i, d) = h(i, d) - origin;
  }
  multiply<double>(mean, centred, view(layer.skip.value()), {.accumulate = true});
  return centred;
}

/// One forward pass, and any number of backward passes from it. Its results last as long as the caller's scratch frame.
template <Precision T>
class Pass {
 public:
  using AdjointsOf = FunctionRef<LayerAdjoints<T>(Index layer, const LayerTrace<T>&)>;

  Pass(const std::vector<LayerParts>& layers, const std::vector<LayerFactor<T>>& factors, Scratch& scratch)
      : layers_(layers),
        factors_(factors),
        scratch_(scratch),
        traces_(scratch.array<LayerTrace<T>>(std::ssize(layers))) {}

  /// Returns the last layer's marginals. After the first layer each row branches into `paths` draws, and row
  /// i · paths + p of the result is path p of row i.
  MarginalViews forward(View<const double> x, Index paths, Normals normals, Wanted wanted,
                        std::optional<Index> term = {}) {
    View<const double> h = x;
    for (std::size_t l = 0; l + 1 < layers_.size(); ++l) {
      LayerTrace<T>& trace = traces_[l] = marginals(l, h, std::max(wanted, Wanted::variance), {});
      const Index copies = l == 0 ? paths : 1;
      const View<double> next = scratch_.matrix<double>(h.rows * copies, trace.out.mean.cols);
      trace.normals = scratch_.matrix<double>(next.rows, next.cols);
      normals(static_cast<Index>(l), trace.normals);
      for (Index w = 0; w < next.cols; ++w) {
        for (Index i = 0; i < h.rows; ++i) {
          const double mean = trace.out.mean(i, w);
          const double deviation = std::sqrt(trace.out.variance(i, w));
          for (Index r = i * copies; r < (i + 1) * copies; ++r) next(r, w) = mean + deviation * trace.normals(r, w);
        }
      }
      h = next;
    }
    traces_.back() = marginals(layers_.size() - 1, h, wanted, term);
    return traces_.back().out;
  }

  /// Pulls the last layer's adjoint back, adding to dx, unless it is empty, and to the gradient of the kernels and
  /// skips. Between layers h = mean + √variance · ε, so dmean = dh and dvariance = dh ε / (2 √variance), summed over a
  /// row's paths. The forward pass must have had `Wanted::gradient`.
  void backward(MarginalViews adjoint, View<double> dx, Gradient gradient, AdjointsOf adjoints_of) const {
    for (std::size_t l = layers_.size() - 1; l > 0; --l) {
      const View<double> dh = scratch_.zeros<double>(traces_[l].input.rows, traces_[l].input.cols);
      marginals_backward(l, adjoint, dh, gradient, adjoints_of);
      const LayerTrace<T>& below = traces_[l - 1];
      const Index copies = dh.rows / below.input.rows;
      adjoint = MarginalViews::zeros(below.input.rows, dh.cols, scratch_);
      for (Index w = 0; w < dh.cols; ++w) {
        for (Index i = 0; i < below.input.rows; ++i) {
          double of_deviation = 0;
          for (Index r = i * copies; r < (i + 1) * copies; ++r) {
            adjoint.mean(i, w) += dh(r, w);
            of_deviation += dh(r, w) * below.normals(r, w);
          }
          const double variance = below.out.variance(i, w);
          adjoint.variance(i, w) = variance > 0 ? of_deviation / (2 * std::sqrt(variance)) : 0;
        }
      }
    }
    marginals_backward(0, adjoint, dx, gradient, adjoints_of);
  }

 private:
  LayerTrace<T> marginals(std::size_t l, View<const double> h, Wanted wanted, std::optional<Index> index) const {
    const LayerParts& layer = layers_[l];
    const LayerFactor<T>& factor = factors_[l];
    const Index m = layer.size();
    const Term term(layer.kernel, index);
    LayerTrace<T> trace = whiten(layer, factor, term, h, scratch_, wanted == Wanted::gradient);
    const View<T> moment = scratch_.matrix<T>(h.rows, layer.width());
    trace.out.mean = scratch_.matrix<double>(h.rows, layer.width());
    multiply<T>(moment, trace.a, factor.q_mean(layer));
    trace.out.mean.assign(moment);
    if (layer.has_skip()) trace.centred_input = add_skip(layer, h, trace.out.mean, scratch_);
    if (wanted == Wanted::mean) return trace;

    const View<T> conditional = diagonal_of<T>(term.kernel(), trace.features, scratch_);
    add_row_dots<T>(conditional.data, trace.a, trace.a, -1);
    for (Index w = 0; w < layer.width(); ++w) {
      for (Index i = 0; i < h.rows; ++i) moment(i, w) = std::max(conditional(i, 0), T{0});
    }
    if (factor.is_mean_field()) {
      const Scratch::Frame frame(scratch_);
      const View<T> squares = scratch_.matrix<T>(h.rows, m);
      multiply_entries<T>(squares, trace.a, trace.a);
      multiply<T>(moment, squares, factor.q_variances(), {.accumulate = true});
    } else if (wanted == Wanted::gradient) {
      // One full product is quicker than a triangular one in each pass.
      trace.a_covariances = scratch_.matrix<T>(h.rows, m * layer.width());
      for (Index w = 0; w < layer.width(); ++w) {
        const View<T> own = trace.a_covariances.col_range(w * m, m);
        multiply<T>(own, trace.a, factor.q_covariances().col_range(w * m, m));
        add_row_dots<T>(moment.col(w), own, trace.a);
        for (Index i = 0; i < h.rows; ++i) moment(i, w) = std::max(moment(i, w), T{0});
      }
    } else {
      const View<T> a_root = scratch_.matrix<T>(h.rows, m);
      for (Index w = 0; w < layer.width(); ++w) {
        multiply<T>(a_root, trace.a, factor.q_root(layer, w), {.right = Shape::lower});
        add_row_dots<T>(moment.col(w), a_root, a_root);
      }
    }
    trace.out.variance = scratch_.matrix<double>(h.rows, layer.width());
    trace.out.variance.assign(moment);
    return trace;
  }

  /// dA = dmean mᵀ + Σ_w 2 dvariance_w (A S_w − A), and dk = dA Uᵀ.
  void marginals_backward(std::size_t l, MarginalViews adjoint, View<double> dh, Gradient gradient,
                          AdjointsOf adjoints_of) const {
    const Scratch::Frame frame(scratch_);
    const LayerParts& layer = layers_[l];
    const LayerFactor<T>& factor = factors_[l];
    const LayerTrace<T>& trace = traces_[l];
    const LayerAdjoints<T> d = adjoints_of(static_cast<Index>(l), trace);
    const Index rows = trace.a.rows;
    const Index m = layer.size();
    const View<T> dconditional = scratch_.zeros<T>(rows, 2);  // itself, and −2 times it
    d.mean.assign(adjoint.mean);
    for (Index w = 0; w < layer.width(); ++w) {
      for (Index i = 0; i < rows; ++i)
        dconditional(i, 1) -= d.variance(i, w) = static_cast<T>(2 * adjoint.variance(i, w));
    }
    for (Index i = 0; i < rows; ++i) dconditional(i, 0) = dconditional(i, 1) / -2;

    const View<T> work = scratch_.matrix<T>(rows, m);
    multiply<T>(d.a, d.mean, factor.q_mean(layer), {.transposed = true});
    add_scaled_rows<T>(d.a, trace.a, dconditional.col_range(1, 1));
    if (factor.is_mean_field()) {
      multiply<T>(work, d.variance, factor.q_variances(), {.transposed = true});
      add_entry_products<T>(d.a, work, trace.a);
    } else {
      add_scaled_rows<T>(d.a, trace.a_covariances, d.variance);
    }
    multiply<T>(work, d.a, factor.whitener(), {.transposed = true, .right = Shape::lower});

    const View<T> df = scratch_.zeros<T>(rows, trace.features.cols);
    layer.kernel.tile_backward<T>({trace.features, factor.features()}, work, {df, d.inducing_features}, gradient,
                                  scratch_, trace.kept);
    layer.kernel.diagonal_backward<T>(trace.features, dconditional.col_range(0, 1), df, gradient, scratch_);
    layer.kernel.features_backward<T>(trace.input, trace.features, df, dh, gradient, scratch_);
    if (!layer.has_skip()) return;
    if (dh) multiply<double>(dh, adjoint.mean, view(layer.skip.value()), {.accumulate = true, .transposed = true});
    if (!layer.learns_skip()) return;
    const View<double> across = scratch_.matrix<double>(trace.input.cols, rows);
    across.assign_transposed(trace.centred_input);
    multiply<double>(gradient.matrix(layer.skip), across, adjoint.mean, {.accumulate = true});
  }

  const std::vector<LayerParts>& layers_;
  const std::vector<LayerFactor<T>>& factors_;
  Scratch& scratch_;
  std::span<LayerTrace<T>> traces_;
};

}  // namespace gpstack::detail
