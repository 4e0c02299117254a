// The spec of a model with layers.
#pragma once

#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "gpstack/core/threads.hpp"
#include "gpstack/inference/common/spec.hpp"
#include "gpstack/inference/variational/defaults.hpp"
#include "gpstack/inference/variational/embedding.hpp"
#include "gpstack/inference/variational/layer.hpp"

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

/// What a model whose depth is chosen must keep of its `DeepOptions`, since one layer alone has no width.
struct DepthChoice {
  std::optional<Index> width{};
};

class LayerArithmetic;
using SharedArithmetic = std::shared_ptr<const LayerArithmetic>;

/// The variational distributions q are parameters like any others, so this is all that a posterior is made from.
class LayeredSpec final : public Spec {
 public:
  LayeredSpec(std::vector<LayerParts> stack, Head parts, SharedArithmetic precision)
      : Spec(std::move(parts)), layers(std::move(stack)), arithmetic(std::move(precision)) {
    if (layers.empty()) fail("DeepGP: there are no layers; give at least one");
    for (std::size_t l = 0; l < layers.size(); ++l) check_layer_options(layers[l].options, l);
  }
  LayeredSpec(const AnyKernel& kernel, const DeepOptions& options, Head parts, SharedArithmetic precision)
      : LayeredSpec(alike_layers(kernel, options), std::move(parts), std::move(precision)) {
    shared_kernel = kernel;
    head.takes_gaps = options.missing_targets;
    if (options.choose_depth) depth_choice = {options.width};
  }

  void visit(const Visitor& visitor) override {
    if (embedding) embedding->visit(visitor.enter("latent"));
    for (std::size_t l = 0; l < layers.size(); ++l) layers[l].visit(visitor.enter("layers").enter(l));
    head.visit(visitor);
    visitor("path_spread", path_spread, {.sign = Role::Sign::positive, .constant = true, .hidden = true});
  }

  Structure structure() const override {
    Structure parts{{"model", embedding ? "latent" : "deep"}};
    for (std::size_t l = 0; l < layers.size(); ++l) {
      parts.emplace_back(text("layers.", l, ".kernel"), layers[l].kernel.describe());
    }
    parts.emplace_back("mean", head.mean->describe());
    parts.emplace_back("likelihood", head.likelihood->describe());
    return parts;
  }

  /// The number of outputs of all hidden layers together. A path needs one normal draw for each.
  Index hidden_width() const {
    Index width = 0;
    for (const LayerParts& layer : layers) width += layer.hidden ? layer.width() : 0;
    return width;
  }

  double spread_of_paths() const { return path_spread.is_set() ? path_spread() : 1; }

  /// Whether anything is drawn on the way from a row to the last layer.
  bool has_random_paths() const { return layers.size() > 1 || embedding; }
  /// Roughly what one path costs.
  double operations_per_path() const {
    double operations = 1000;
    for (const LayerParts& layer : layers) {
      operations += product_of(layer.size(), product_of(layer.size(), layer.hidden ? 1 : layer.width() + 1) +
                                                 product_of(4, layer.width()) + entry_operations(layer.kernel));
    }
    return operations;
  }

  std::vector<LayerParts> layers;
  /// Makes this spec's posterior and its ELBO, in the model's precision.
  SharedArithmetic arithmetic;
  /// The kernel that all layers were made from, if there was one. A file may then choose the depth.
  std::optional<AnyKernel> shared_kernel;
  /// It is set if a fit chooses the depth.
  std::optional<DepthChoice> depth_choice;
  /// It is set if the inputs are latent.
  std::optional<Embedding> embedding;
  /// A factor on the hidden layers' deviations in predictions and draws, but not in the ELBO. Unset, it is 1.
  Parameter path_spread{};
  Index draw_count{defaults::draws};
  /// How many rows the starting values were taken from.
  Index started_on_rows{};
  /// A factor on the work of a fit to few rows that sets its own steps. It is not saved.
  double effort{1};
};

}  // namespace gpstack::detail
