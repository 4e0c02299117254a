// The posterior of a model with layers, in one precision.
#pragma once

#include <memory>
#include <vector>

#include "gpstack/core/limits.hpp"
#include "gpstack/inference/common/blend.hpp"
#include "gpstack/inference/common/draws.hpp"
#include "gpstack/inference/variational/elbo.hpp"
#include "gpstack/inference/variational/paths.hpp"

namespace gpstack::detail {

template <Precision T>
class FactorisedLayers final : public LayeredPosterior {
 public:
  explicit FactorisedLayers(const std::shared_ptr<const LayeredSpec>& of) : LayeredPosterior(of) {
    for (const LayerParts& layer : of->layers) factors_.emplace_back(layer.is_mean_field());
    Workers workers;
    update_factors(of->layers, factors_, workers);
  }

  void propagate(View<const double> x, Index paths, Normals normals, Wanted wanted, std::optional<Index> term,
                 Scratch& scratch, UseMarginals use) const override {
    const Scratch::Frame frame(scratch);
    Pass<T> pass(parts->layers, factors_, scratch);
    use(pass.forward(x, paths, normals, wanted, term), [&](MarginalViews adjoint, View<double> dx) {
      assert(wanted == Wanted::gradient);
      const Scratch::Frame inner(scratch);
      pass.backward(adjoint, dx, parts->unused_gradient(scratch), [&](Index, const LayerTrace<T>& trace) {
        const View<double> out = trace.out.mean;
        return LayerAdjoints<T>{scratch.matrix<T>(out.rows, trace.a.cols), scratch.matrix<T>(out.rows, out.cols),
                                scratch.matrix<T>(out.rows, out.cols),
                                scratch.zeros<T>(trace.a.cols, trace.features.cols)};
      });
    });
  }

  /// A layer's joint draw is skip(h) + A (m + R ε) + r, with r ~ N(0, k(h) − A Aᵀ). The prior has m = 0 and R = I.
  std::vector<std::vector<Matrix>> sample(const Matrix& x, const SampleOptions& options) const override {
    check_memory(product_of(8, x.rows(), x.rows()), text(options.count, " joint draws at ", x.rows(), " points"),
                 "use fewer points");
    std::vector<std::vector<Matrix>> result(to_size(options.count));
    const std::vector<LayerParts>& layers = parts->layers;
    Workers workers;
    Scratch scratch;
    for (std::size_t l = 0; l < layers.size(); ++l) {
      const LayerParts& layer = layers[l];
      const LayerFactor<T>& factor = factors_[l];
      const Index width = layer.width();
      const double spread = layer.hidden && !options.prior ? parts->spread_of_paths() : 1;
      // All draws share the first layer's inputs, and so its factorisation.
      const Index together = l == 0 ? options.count : 1;
      for (Index first = 0; first < options.count; first += together) {
        const Scratch::Frame frame(scratch);
        const Matrix h = l == 0 ? x : result[to_size(first)].back();
        const LayerTrace<T> trace = whiten(layer, factor, Term(layer.kernel, {}), view(h), scratch);
        const Matrix residuals = draw_residuals<T>(layer.kernel, trace.features, trace.a, together * width,
                                                   key_of(options.seed, l, first), workers);
        const View<double> normals = scratch.matrix<double>(layer.size(), width);
        const View<double> v = scratch.matrix<double>(layer.size(), width);
        const View<T> narrowed = scratch.matrix<T>(layer.size(), width);
        const View<T> explained = scratch.matrix<T>(h.rows(), width);
        for (Index s = first; s < first + together; ++s) {
          const Scratch::Frame inner(scratch);
          fill_normal(normals, key_of(options.seed, l, s, 1));
          v.assign(options.prior ? View<const double>(normals) : view(layer.q_mean.value()));
          for (Index w = 0; w < width && !options.prior; ++w) {
            add_product<double>(v.col(w), layer.root(w), normals.col(w), 1, spread);
          }
          narrowed.assign(v);
          multiply<T>(explained, trace.a, narrowed);
          Matrix& values =
              result[to_size(s)].emplace_back(copy_of(view(residuals).col_range((s - first) * width, width)));
          values *= spread;
          view(values).add(explained);
          if (layer.has_skip()) add_skip(layer, view(h), view(values), scratch);
        }
      }
    }
    return result;
  }

  /// Given the last layer's inputs h, the covariance is k(h, h) − A Aᵀ + (A R)(A R)ᵀ. With hidden layers it is averaged
  /// over joint draws of h, and then rescaled to the variances that `marginals` gives.
  Matrix covariance(const Matrix& x, Index latent) const override {
    const LayerParts& layer = parts->layers.back();
    const Index n = x.rows();
    const bool deep = parts->layers.size() > 1;
    check_memory(product_of(8, n, 4 * n + 3 * layer.size() + draws.rows() * (hidden_width() + head.latents())),
                 text("a joint result at ", n, " points"), "use fewer points");
    const auto paths = deep ? sample(x, {.count = draws.rows()}) : std::vector<std::vector<Matrix>>{};
    Matrix sum = Matrix::Zero(n, n);
    Matrix means(n, draws.rows());
    Scratch scratch;
    const View<T> root = scratch.matrix<T>(layer.size(), layer.size());
    root.assign(layer.root(latent));
    for (Index c = 0; c < means.cols() && n > 0; ++c) {
      const Scratch::Frame frame(scratch);
      const Matrix& h = deep ? paths[to_size(c)].end()[-2] : x;
      const LayerTrace<T> trace = whiten(layer, factors_.back(), Term(layer.kernel, {}), view(h), scratch);
      const View<T> k = scratch.matrix<T>(n, n);
      const View<T> a_root = scratch.matrix<T>(n, layer.size());
      const View<T> diagonal = diagonal_of<T>(layer.kernel, trace.features, scratch);
      layer.kernel.tile<T>({trace.features, trace.features}, k, scratch);
      for (Index i = 0; i < n; ++i) k(i, i) = diagonal(i, 0);
      multiply<T>(k, trace.a, trace.a, {.scale = -1, .accumulate = true, .transposed = true});
      multiply<T>(a_root, trace.a, root, {.right = Shape::lower});
      multiply<T>(k, a_root, a_root, {.accumulate = true, .transposed = true});
      view(sum).add(k);
      multiply<T>(diagonal, trace.a, factors_.back().q_mean(layer).col_range(latent, 1));
      view(means).col_range(c, 1).assign(diagonal);
    }
    Matrix result = mixture_covariance(std::move(sum), std::move(means));
    mirror_lower(view(result));
    if (!deep) return result;
    Matrix factors = predict_latents(*this, x, Query{&draws, {}}).variance;
    for (Index i = 0; i < n; ++i)
      factors(i) = result(i, i) > 0 ? std::sqrt(factors(i, latent) / result(i, i)) / head.scale_of(latent) : 0;
    for (Index i = 0; i < result.size(); ++i) result(i) *= factors(i % n) * factors(i / n);
    return result;
  }

  Regularity regularity() const override {
    Regularity all;
    for (const LayerParts& layer : parts->layers) all.add(layer.kernel);
    all.set_steps(*parts, step_share(std::is_same_v<T, double>));
    return all;
  }

 private:
  View<const double> whitener(std::size_t layer) const override { return factors_[layer].wide_whitener(); }
  PathMaker paths(const SampleOptions& options) const override {
    std::vector<View<const double>> whiteners;
    whiteners.reserve(factors_.size());
    for (const LayerFactor<T>& factor : factors_) whiteners.push_back(factor.wide_whitener());
    return [options, all = LayeredPaths(parts, whiteners)](std::uint64_t key, Index) { return all.draw(key, options); };
  }

  std::vector<LayerFactor<T>> factors_;
};

template <Precision T>
struct ArithmeticIn final : LayerArithmetic {
  std::string_view precision() const override { return precision_name<T>; }
  std::shared_ptr<const LayeredPosterior> posterior(std::shared_ptr<const LayeredSpec> spec) const override {
    return std::make_shared<FactorisedLayers<T>>(spec);
  }
  std::unique_ptr<ElboEstimator> estimator(const LayeredSpec& spec, const MeanFields& mean_fields) const override {
    return std::make_unique<Elbo<T>>(spec, mean_fields);
  }
};

template <Precision T>
std::shared_ptr<const LayerArithmetic> layer_arithmetic() {
  return std::make_shared<ArithmeticIn<T>>();
}

}  // namespace gpstack::detail
