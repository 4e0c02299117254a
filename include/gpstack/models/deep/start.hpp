// A deep GP's starting values: inducing points from the data, carried through skips that begin as the identity.
#pragma once

#include <algorithm>
#include <cmath>
#include <string>
#include <utility>
#include <vector>

#include "gpstack/core/limits.hpp"
#include "gpstack/linalg/kmeans.hpp"
#include "gpstack/linalg/principal.hpp"
#include "gpstack/models/deep/defaults.hpp"
#include "gpstack/models/deep/pass.hpp"

namespace gpstack::detail {

inline void check_layer_options(const LayerOptions& options, std::size_t layer) {
  const auto check = [&](const std::optional<Index>& value, std::string_view name) {
    if (value.value_or(1) < 1) fail("layer ", layer, ": ", name, " is ", value.value_or(1), "; give 1 or more");
  };
  check(options.width, "width");
  check(options.inducing, "inducing");
}

/// One kernel for all layers: what it says of inputs holds for the first, and what it says of outputs for the last.
inline std::vector<LayerParts> alike_layers(const AnyKernel& kernel, const DeepOptions& options) {
  constexpr Index deepest = 100;
  if (options.depth < 1 || options.depth > deepest) fail("depth is ", options.depth, "; give 1 to ", deepest);
  std::vector<LayerParts> layers;
  for (Index l = 0; l < options.depth; ++l) {
    const bool hidden = l + 1 < options.depth;
    AnyKernel own = l == 0 ? kernel : kernel.for_hidden_inputs();
    for (const Named& entry : parameters_of(own)) {
      if (entry.role.about == Role::About::inputs && l > 0) *entry.parameter = {};
      if (entry.role.about == Role::About::outputs && hidden) *entry.parameter = {};
    }
    layers.emplace_back(
        std::move(own),
        LayerOptions{hidden ? options.width : std::nullopt, options.inducing, options.skip, options.jitter}, hidden);
  }
  return layers;
}

/// Starts what is unset in one layer, and checks what is set.
class LayerStart {
 public:
  /// `start` has rows of the layer's inputs: a sample of the data if `total_rows` is not 0, and otherwise none, in
  /// which case the layer must be complete. `width` is the last layer's.
  LayerStart(LayerParts& layer, std::string path, KernelStart start, Index total_rows, Index width)
      : layer_(layer), path_(std::move(path)), start_(std::move(start)), total_rows_(total_rows), width_(width) {
    if (!layer.hidden && layer.options.width.value_or(width) != width) {
      fail(path_, "width is ", layer.options.width.value_or(0), ", but the targets and the likelihood need ", width,
           "; leave the last layer's width unset");
    }
    if (layer.hidden) width_ = layer.options.width.value_or(defaults::hidden_width(start_.columns()));
    if (layer.hidden && layer.q_mean.is_set()) width_ = layer.width();
  }

  /// Returns the rows of the next layer's inputs.
  Matrix run() {
    const Matrix standard = standardised(start_.inputs, start_.scales);
    check_shape(layer_.jitter, path_ + "jitter", 1);
    place_inducing(standard);
    const Matrix projection = layer_.hidden && total_rows_ > 0 ? projection_of(standard) : Matrix();
    if (layer_.has_skip()) start_skip(projection);
    start_.path = path_ + "kernel.";
    start_.lengthscale = defaults::lengthscale(start_.columns());
    if (total_rows_ == 0) start_.inputs = layer_.inducing.value();
    layer_.kernel.initialize(start_);
    find_category_columns();
    start_q(projection);

    if (!layer_.hidden || total_rows_ == 0) return Matrix::Zero(0, width_);
    if (!layer_.has_skip()) return times(standard, projection);
    Matrix next = Matrix::Zero(standard.rows(), width_);
    Scratch scratch;
    add_skip(layer_, view(start_.inputs), view(next), scratch);
    return next;
  }

 private:
  /// The identity, padded to widen, or principal components to narrow.
  Matrix projection_of(const Matrix& standard) const {
    if (width_ < standard.cols()) return principal_directions(standard, width_);
    Matrix identity(standard.cols(), width_);
    set_identity(view(identity));
    return identity;
  }

  /// A count that was capped grows when the data has.
  void place_inducing(const Matrix& standard) {
    Parameter& z = layer_.inducing;
    const Index wanted = std::min(layer_.options.inducing.value_or(defaults::inducing), standard.rows());
    const Index size = std::max(wanted, layer_.size());
    // Values, gradient, Adam's moments and a copy to fall back on.
    check_memory(product_of(64, size, size + start_.columns(), width_ + 1),
                 text("a layer of width ", width_, " with ", size, " inducing points"), "use fewer of either");
    check_shape(z, path_ + "inducing", layer_.size(), start_.columns());
    if (!z.is_set()) {
      if (total_rows_ == 0) fail(path_, "inducing has no value; it must have a row for each inducing point");
      z.start_at(rows_of(start_.inputs, representative_rows(standard, wanted, start_.seed)));
    } else if (!z.is_given() && !layer_.q_mean.is_given() && !layer_.q_root.is_given() && grows(wanted, standard)) {
      const Matrix taken = standardised(z.value(), start_.scales);
      grow(rows_of(start_.inputs, spread_rows(standard, wanted - layer_.size(), taken, start_.seed)));
    }
    z.measure_in(transposed(view(start_.scales.spread)), transposed(view(start_.scales.centre)));
  }

  bool grows(Index wanted, const Matrix& standard) const {
    return layer_.size() < wanted && layer_.size() < std::ssize(spread_rows(standard, wanted, {}, 0));
  }

  /// Appended points start at their prior, which in whitened terms leaves the layer's function as it was.
  void grow(const Matrix& added) {
    const Index old = layer_.size();
    const Index size = old + added.rows();
    layer_.inducing.mutable_value() = stacked(layer_.inducing.value(), added);
    layer_.q_mean.mutable_value() = stacked(layer_.q_mean.value(), Matrix::Zero(added.rows(), width_));
    Matrix root = identities(size, 1);
    for (Index w = 0; w < width_; ++w) {
      view(root).block(0, w * size, old, old).assign(view(layer_.q_root.value()).col_range(w * old, old));
    }
    layer_.q_root.mutable_value() = std::move(root);
  }

  /// One for each output, side by side.
  Matrix identities(Index size, double scale) const {
    Matrix all = Matrix::Zero(size, size * width_);
    for (Index j = 0; j < all.cols(); ++j) all(j % size, j) = scale;
    return all;
  }

  /// A kernel, also a user's own, shows that a column holds categories by refusing a value between two.
  void find_category_columns() {
    layer_.category_columns.clear();
    Matrix point = copy_of(view(layer_.inducing.value()).row_range(0, 1));
    Scratch scratch;
    features_of<double>(layer_.kernel, view(point), scratch);
    for (Index d = 0; d < point.cols(); ++d) {
      if (point(d) != std::round(point(d))) continue;
      const double whole = std::exchange(point(d), point(d) + 0.5);
      try {
        features_of<double>(layer_.kernel, view(point), scratch);
      } catch (const InputError&) {
        layer_.category_columns.push_back(d);
      }
      point(d) = whole;
    }
  }

  /// The first skip standardises, which gives the hidden layers their unit.
  void start_skip(Matrix projection) {
    Vector inverse = start_.scales.spread;
    for (Index d = 0; d < inverse.size(); ++d) inverse(d) = 1 / inverse(d);
    check_shape(layer_.skip, path_ + "skip", start_.columns(), width_);
    check_count(layer_.skip_origin, path_ + "skip_origin", start_.columns(), "input column");
    if (!layer_.skip.is_set() && total_rows_ == 0) fail(path_, "skip has no value; it must be inputs x width");
    if (layer_.skip.is_given() && layer_.skip_origin.is_set()) layer_.skip_origin.pin();
    layer_.skip_origin.start_at(layer_.skip.is_given() ? Vector::Zero(start_.columns()) : start_.scales.centre);
    scale_rows<double>(view(projection), view(projection), inverse.data());
    layer_.skip.start_at(projection);
    layer_.skip.measure_in(inverse);
  }

  /// A hidden layer starts nearly certain, and the last at its prior. With no skip, the GP itself starts as one.
  void start_q(const Matrix& projection) {
    const Index m = layer_.size();
    check_shape(layer_.q_mean, path_ + "q_mean", m, width_);
    check_shape(layer_.q_root, path_ + "q_root", m, m * width_);
    if (!layer_.q_root.is_set()) layer_.q_root.start_at(identities(m, layer_.hidden ? defaults::hidden_root : 1));
    if (layer_.q_mean.is_set()) return;
    layer_.q_mean.start_at(Matrix::Zero(m, width_));
    if (!layer_.hidden || layer_.has_skip() || total_rows_ == 0) return;
    Workers workers;
    Factor<double> factor;
    const View<double> f = features_of<double>(layer_.kernel, view(layer_.inducing.value()), workers.scratch());
    const double unit = jitter_unit<double>(layer_.kernel, f, workers.scratch());
    factorise_covariance<double>(layer_.kernel, f, {}, Vector::Constant(m, layer_.jitter() * unit), unit, factor,
                                 workers);
    Matrix& mean = layer_.q_mean.mutable_value() =
        times(standardised(layer_.inducing.value(), start_.scales), projection);
    for (Index w = 0; w < width_; ++w) factor.solve(&mean(0, w));
  }

  LayerParts& layer_;
  std::string path_;
  KernelStart start_;
  Index total_rows_;
  Index width_;
};

}  // namespace gpstack::detail
