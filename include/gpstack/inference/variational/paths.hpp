// Functions drawn through layers. With U = L⁻ᵀ, a draw v from q, a prior draw p and a draw ε of the jitter, a layer is
//
//   h ↦ skip(h) + p(h) + k(h, Z) U (v − Uᵀ (p(Z) + ε))
#pragma once

#include <memory>
#include <utility>
#include <vector>

#include "gpstack/inference/common/path.hpp"
#include "gpstack/inference/common/prior_draw.hpp"
#include "gpstack/inference/variational/pass.hpp"

namespace gpstack::detail {

class LayeredPaths {
 public:
  /// It takes each layer's U.
  LayeredPaths(std::shared_ptr<const LayeredSpec> spec, const std::vector<View<const double>>& whiteners)
      : spec_(std::move(spec)) {
    Scratch scratch;
    for (const LayerParts& layer : spec_->layers) {
      const View<const double> z = view(layer.inducing.value());
      NormalForm form = form_for_draws(layer.kernel, z.cols);
      const double unit = jitter_unit<double>(layer.kernel, features_of<double>(layer.kernel, z, scratch), scratch);
      const double noise = layer.jitter() * unit + form.white_variance();
      sources_.push_back({std::move(form), whiteners[sources_.size()], noise,
                          std::make_shared<KernelBasis>(layer.kernel, z, spec_->shared_gradient_size)});
    }
  }

  std::shared_ptr<const Path> draw(std::uint64_t key, const SampleOptions& options) const {
    Random random(key);
    Scratch scratch;
    const auto path = std::make_shared<Drawn>();
    path->spec = spec_;
    for (const Source& source : sources_) {
      const LayerParts& layer = spec_->layers[path->layers.size()];
      const View<const double> z = view(layer.inducing.value());
      const double spread = layer.hidden && !options.prior ? spec_->spread_of_paths() : 1;
      DrawnLayer& own = path->layers.emplace_back(
          DrawnLayer{{copy_of(view(transposed(z.row_range(0, 1)))), layer.width()}, source.basis});
      own.prior.add(source.form, scaled_identity(layer.width(), spread), options.frequencies, random);
      if (options.prior) continue;

      Matrix observed = own.prior(z, scratch);
      Matrix v = layer.q_mean.value();
      Vector normals(z.rows);
      for (Index w = 0; w < layer.width(); ++w) {
        for (Index i = 0; i < z.rows; ++i) {
          observed(i, w) += spread * std::sqrt(source.noise) * random.normal();
          normals(i) = random.normal();
        }
        add_product<double>(view(v).col(w), layer.root(w), normals.data(), 1, spread);
        add_transposed_product<double>(view(v).col(w), source.whitener, view(observed).col(w), -1);
      }
      own.weights = Matrix(z.rows, layer.width());
      multiply<double>(view(own.weights), source.whitener, view(v), {.left = Shape::upper});
    }
    return path;
  }

 private:
  struct Source {
    NormalForm form;
    View<const double> whitener;
    double noise;
    std::shared_ptr<const KernelBasis> basis;
  };
  struct DrawnLayer {
    PriorDraw prior;
    std::shared_ptr<const KernelBasis> basis;
    Matrix weights{};
  };

  struct Drawn final : Path {
    void evaluate(View<const double> x, View<double> value, View<double> jacobian, Scratch& scratch) const override {
      const Scratch::Frame frame(scratch);
      View<const double> h = x;
      View<double> so_far;
      for (std::size_t l = 0; l < layers.size(); ++l) {
        const LayerParts& parts = spec->layers[l];
        const View<double> next = scratch.zeros<double>(1, parts.width());
        const View<double> own = jacobian ? scratch.zeros<double>(next.cols, h.cols) : jacobian;
        if (parts.has_skip()) add_skip(parts, h, next, scratch);
        if (parts.has_skip()) own.assign_transposed(view(parts.skip.value()));
        layers[l].prior.add_at(h, next, own, scratch);
        layers[l].basis->add_at(h, view(layers[l].weights), next, own, scratch);
        h = next;
        if (!jacobian) continue;
        const View<double> before = std::exchange(so_far, l == 0 ? own : scratch.matrix<double>(own.rows, x.cols));
        if (l > 0) multiply<double>(so_far, own, before);
      }
      value.assign(h);
      jacobian.assign(so_far);
      path_to_latents(*spec, x, value, jacobian, scratch);
    }

    std::shared_ptr<const LayeredSpec> spec;
    std::vector<DrawnLayer> layers;
  };

  std::shared_ptr<const LayeredSpec> spec_;
  std::vector<Source> sources_;
};

}  // namespace gpstack::detail
