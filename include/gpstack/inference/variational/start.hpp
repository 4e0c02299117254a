// A deep GP's starting values: inducing points from the data, passed through skips that begin as the identity.
#pragma once

#include <algorithm>
#include <cmath>
#include <string>
#include <utility>
#include <vector>

#include "gpstack/core/limits.hpp"
#include "gpstack/inference/variational/defaults.hpp"
#include "gpstack/inference/variational/pass.hpp"
#include "gpstack/inference/variational/rows.hpp"
#include "gpstack/inference/variational/spec.hpp"
#include "gpstack/linalg/kmeans.hpp"
#include "gpstack/linalg/principal.hpp"

namespace gpstack::detail {

/// A `q_root` of scale · I for each output, side by side.
inline Matrix identities(Index size, Index width, double scale) {
  Matrix all = Matrix::Zero(size, size * width);
  for (Index j = 0; j < all.cols(); ++j) all(j % size, j) = scale;
  return all;
}

/// The sizes of a layer whose options leave them open.
struct LayerSizes {
  Index width{};
  Index inducing{};
};

/// Starts what is unset in one layer, and checks what is set.
class LayerStart {
 public:
  /// `start.inputs` holds this layer's inputs at a sample of the data. If `total_rows` is 0 there is no data, as after
  /// `set` or `load`, and the layer must have its inducing points and skip already.
  LayerStart(LayerParts& layer, std::string path, KernelStart start, Index total_rows, LayerSizes usual)
      : layer_(layer),
        path_(std::move(path)),
        start_(std::move(start)),
        total_rows_(total_rows),
        width_(layer.options.width.value_or(usual.width)),
        inducing_(layer.options.inducing.value_or(usual.inducing)) {
    if (!layer.hidden && width_ != usual.width) {
      fail(path_, "width is ", width_, ", but the targets and the likelihood need ", usual.width,
           "; leave the last layer's width unset");
    }
    if (layer.hidden && layer.q_mean.is_set()) width_ = layer.width();
  }

  /// Starts the layer, and returns the next layer's inputs at the same rows.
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
    // Z's features, and their adjoint from each block of a batch.
    check_memory(product_of(8 * 40, layer_.size(), layer_.kernel.feature_count()),
                 text("the kernel of ", path_.substr(0, path_.size() - 1)),
                 "use fewer inducing points, or a kernel with fewer features");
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
  /// The identity, padded to widen, or principal components to narrow. Those are scaled to a mean variance of 1, which
  /// is the unit that the next layer starts in.
  Matrix projection_of(const Matrix& standard) const {
    if (width_ < standard.cols()) {
      Matrix directions = principal_directions(standard, width_);
      const Matrix scores = times(standard, directions);
      const double variance = dot(entries(scores), entries(scores)) / static_cast<double>(scores.size());
      if (variance > 1) directions /= std::sqrt(variance);
      return directions;
    }
    Matrix identity(standard.cols(), width_);
    set_identity(view(identity));
    return identity;
  }

  /// Starts Z at rows that k-means picks. A Z that was capped by a lack of distinct rows grows when there are more.
  void place_inducing(const Matrix& standard) {
    Parameter& z = layer_.inducing;
    const Index wanted = std::min(inducing_, standard.rows());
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
    Matrix root = identities(size, width_, 1);
    for (Index w = 0; w < width_; ++w) {
      view(root).block(0, w * size, old, old).assign(view(layer_.q_root.value()).col_range(w * old, old));
    }
    layer_.q_root.mutable_value() = std::move(root);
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

  /// A hidden layer's q starts nearly certain, and the last layer's at its prior. A hidden layer with no skip gets
  /// m = L⁻¹ (standardised Z · projection), so that its GP mean does at Z what a skip would have done.
  void start_q(const Matrix& projection) {
    const Index m = layer_.size();
    check_shape(layer_.q_mean, path_ + "q_mean", m, width_);
    check_shape(layer_.q_root, path_ + "q_root", m, m * width_);
    if (!layer_.q_root.is_set())
      layer_.q_root.start_at(identities(m, width_, layer_.hidden ? defaults::hidden_root : 1));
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
  Index inducing_;
};

/// Checks the parts against the kept scales and gives them their units. With rows, it also starts what is unset, and
/// `hidden_width` replaces the default. Returns the last layer's inputs at those rows, with their scales.
inline KernelStart initialize(LayeredSpec& spec, const Summary& rows = {}, std::uint64_t seed = 0,
                              std::optional<Index> hidden_width = {}) {
  ParameterList(spec).check();
  Head& head = spec.head;
  std::vector<LayerParts>& layers = spec.layers;
  const Data& data = rows.sample.data;
  const Index known_latents = rows.rows == 0 ? layers.back().width() / std::max<Index>(head.targets(), 1) : 0;
  head.initialize({.targets = data.y, .noise_share = defaults::noise_share, .saved_latents = known_latents});
  if (const auto& embedding = spec.embedding) {
    check_shape(embedding->mean, "latent.mean", embedding->mean.value().rows(), head.inputs());
    check_shape(embedding->variance, "latent.variance", embedding->mean.value().rows(), head.inputs());
  }
  Matrix h = rows.rows > 0 ? data.x : Matrix::Zero(0, head.inputs());
  KernelStart start;
  for (std::size_t l = 0; l < layers.size(); ++l) {
    LayerParts& layer = layers[l];
    start = layer.hidden ? KernelStart{} : head.kernel_start(data.x);
    start.scales = l == 0 ? head.input_scales.get() : Scales::standard(h.cols());
    if (layer.has_skip()) start.variance = defaults::hidden_variance;
    start.inputs = std::move(h);
    start.seed = key_of(seed, l);
    if (l == 0 && rows.rows > 0 && view(data.y).all_finite()) start.targets = copy_of(view(data.y).col_range(0, 1));
    const Index usual_width =
        hidden_width.value_or(defaults::hidden_width(start.columns(), spec.depth_choice.has_value()));
    const LayerSizes usual{layer.hidden ? usual_width : head.latents(),
                           defaults::inducing(rows.rows, head.inputs(), l == 0 && layer.hidden)};
    h = LayerStart(layer, text("layers.", l, '.'), start, rows.rows, usual).run();
    if (layer.options.skip == Skip::automatic)
      layer.skip.hold(layer.skip.is_given() || !defaults::can_learn_skip(spec.started_on_rows, layer.skip.size()));
  }
  check_shape(spec.path_spread, "path_spread", 1);
  spec.lay_out();
  return start;
}

}  // namespace gpstack::detail
