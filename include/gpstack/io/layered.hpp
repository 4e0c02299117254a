// A model with layers in a file: its parameters, each layer's options, and a stopped fit if there is one.
#pragma once

#include <array>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "gpstack/inference/variational/start.hpp"
#include "gpstack/io/checkpoint.hpp"
#include "gpstack/io/file_info.hpp"

namespace gpstack::detail {

inline constexpr std::array<std::pair<Skip, std::string_view>, 3> skip_names{
    {{Skip::fixed, "fixed"}, {Skip::learned, "learned"}, {Skip::none, "none"}}};

inline void write_layer_options(const std::vector<LayerParts>& layers, const SectionWriter& file) {
  for (std::size_t l = 0; l < layers.size(); ++l) {
    const SectionWriter out = file.enter(text("layers.", l, ".options"));
    const LayerOptions& options = layers[l].options;
    if (options.width) out.put("width", *options.width);
    if (options.inducing) out.put("inducing", *options.inducing);
    const Skip meant = options.skip != Skip::automatic ? options.skip
                       : layers[l].learns_skip()       ? Skip::learned
                                                       : Skip::fixed;
    for (const auto& [skip, name] : skip_names) {
      if (skip == meant) out.put("skip", name);
    }
    if (options.skip == Skip::automatic) out.optional().put("automatic_skip", true);
  }
}

inline Skip read_skip(const SectionReader& in) {
  if (!in.has("options.skip")) return in.has("skip") ? Skip::fixed : Skip::none;
  const std::string found = in.string("options.skip");
  const bool automatic = in.optional().has("options.automatic_skip") && in.optional().flag("options.automatic_skip");
  for (const auto& [skip, name] : skip_names) {
    if (name == found) return automatic && skip != Skip::none ? Skip::automatic : skip;
  }
  in.refuse("options.skip", "holds ", excerpt(found), ", but must be fixed, learned or none");
}

inline LayerOptions read_layer_options(const SectionReader& in) {
  const auto optional = [&](std::string_view name) {
    return in.has(name) ? std::optional(in.count(name, 1, std::numeric_limits<Index>::max())) : std::nullopt;
  };
  return {optional("options.width"), optional("options.inducing"), read_skip(in), in.finite("jitter", 1)(0)};
}

/// The file's layers, without values, around the receiving model's kernels.
inline std::vector<LayerParts> read_layers(const std::vector<LayerParts>& receiving,
                                           const std::optional<AnyKernel>& shared_kernel, const SectionReader& in) {
  const Index depth = std::ssize(layer_kernels(in));
  if (!shared_kernel && depth != std::ssize(receiving)) {
    fail<FileError>("the file does not match the model: its depth is ", depth, ", but the receiving one is a list of ",
                    receiving.size(), " layers; give as many layers, or one kernel for all");
  }
  std::vector<LayerParts> layers = shared_kernel ? alike_layers(*shared_kernel, {.depth = depth}) : receiving;
  for (std::size_t l = 0; l < layers.size(); ++l) {
    layers[l] = LayerParts(layers[l].kernel, read_layer_options(in.enter(text("layers.", l))), layers[l].hidden);
  }
  return layers;
}

/// Reads the values, and checks the shapes by which `initialize` would size other arrays.
inline void begin_reading_layers(LayeredSpec& spec, const SectionReader& in) {
  std::vector<LayerParts>& layers = spec.layers;
  const Index draws = spec.draw_count;
  const Index targets = in.has("targets.centre") ? read_values(in, "targets.centre").size() : 1;
  begin_reading(spec, in, Scales::of(read_values(in, "layers.0.inducing")), Scales::standard(targets));
  Index inputs = spec.head.inputs();
  for (std::size_t l = 0; l < layers.size(); ++l) {
    LayerParts& layer = layers[l];
    const SectionReader own = in.enter(text("layers.", l));
    own.check_shape("inducing", layer.inducing.value(), layer.size(), inputs);
    own.check_shape("q_mean", layer.q_mean.value(), layer.size(), layer.width());
    own.check_shape("q_root", layer.q_root.value(), layer.size(), layer.size() * layer.width());
    if (!layer.jitter.is_given()) own.refuse("jitter", "has no given value, which a new fit would start from");
    inputs = layer.width();
  }
  if (inputs % targets != 0) {
    in.refuse("targets.centre", "has ", targets, " values, which cannot share the last layer's ", inputs, " outputs");
  }
  check_memory(product_of(draws, spec.hidden_width(), 8), text("a prediction with ", draws, " draws"), "use fewer");
}

/// The best values take the model's place when the fit ends, so they must suit the same data.
inline void check_alike(const LayeredSpec& spec, const LayeredSpec& best, const SectionReader& in) {
  const auto outline = [](const LayeredSpec& of) {
    return std::array{of.head.inputs(), of.head.targets(), of.head.latents(),
                      of.embedding ? of.embedding->mean.size() : 0};
  };
  const bool alike = spec.structure() == best.structure() || (spec.depth_choice && best.depth_choice);
  if (alike && outline(spec) == outline(best)) return;
  in.refuse("model", "starts a state of other layers, inputs or targets than the model's own");
}

inline void write_layered_spec(const LayeredSpec& spec, const SectionWriter& out) {
  write_model(spec, out);
  write_layer_options(spec.layers, out);
  if (spec.head.takes_gaps) out.optional().put("missing_targets", true);
  if (spec.depth_choice) out.optional().put("choose_depth", true);
  if (spec.depth_choice && spec.depth_choice->width) out.optional().put("hidden_width", *spec.depth_choice->width);
  out.put("draws", spec.draw_count);
  out.put("started_on_rows", spec.started_on_rows);
  if (spec.embedding) out.optional().put("common_unit", spec.embedding->common_unit);
}

inline std::shared_ptr<LayeredSpec> read_layered_spec(const LayeredSpec& receiver, const SectionReader& in) {
  check_part(in, "model", receiver.structure().front().second);
  auto spec = std::make_shared<LayeredSpec>(read_layers(receiver.layers, receiver.shared_kernel, in), receiver.head,
                                            receiver.arithmetic);
  spec->shared_kernel = receiver.shared_kernel;
  spec->embedding = receiver.embedding;
  spec->head.takes_gaps = in.optional().has("missing_targets") && in.optional().flag("missing_targets");
  // Layers that each have a kernel of their own cannot be stacked anew.
  if (in.optional().has("choose_depth") && in.optional().flag("choose_depth") && spec->shared_kernel) {
    spec->depth_choice.emplace();
    if (in.optional().has("hidden_width")) spec->depth_choice->width = in.optional().count("hidden_width", 1);
  }
  check_structure(*spec, in);
  spec->draw_count = in.has("draws") ? in.count("draws", 1, most_draws) : 128;  // the format's default, for good
  if (in.has("started_on_rows")) spec->started_on_rows = in.count("started_on_rows");
  begin_reading_layers(*spec, in);
  initialize(*spec);
  finish_reading(*spec, in, [&] { initialize(*spec); });
  if (std::optional<Embedding>& embedding = spec->embedding) {
    embedding->dimensions = spec->head.inputs();
    if (in.optional().has("common_unit")) embedding->common_unit = in.optional().flag("common_unit");
  }
  return spec;
}

inline void write_inference(const Variational& model, const SectionWriter& out) {
  write_layered_spec(*model.solved("save").parts, out);
  out.put("precision", model.spec().arithmetic->precision());
  if (!model.paused()) return;
  write_training(*model.paused(), model.spec(), out.enter("checkpoint"));
  if (const auto& best = model.paused()->training.best) write_layered_spec(*best, out.enter("checkpoint.best"));
}

/// Of `receiver`, only the types of the parts and the precision are used.
inline Variational read_inference(const Variational& receiver, const SectionReader& in) {
  const std::shared_ptr<LayeredSpec> spec = read_layered_spec(receiver.spec(), in);
  if (!in.has("checkpoint.key")) return {spec, nullptr};
  auto paused = std::make_shared<PausedTraining>(read_training(*spec, in.enter("checkpoint")));
  if (paused->journal.best_score) {
    const std::shared_ptr<LayeredSpec> best = read_layered_spec(receiver.spec(), in.enter("checkpoint.best"));
    check_alike(*spec, *best, in.enter("checkpoint.best"));
    // What the user gave is the model's to say. A latent model's file may mark its best values' own starts as given.
    const ParameterList own(*spec);
    for (const Named& entry : ParameterList(*best)) {
      if (spec->embedding && !own.at(entry.name).parameter->is_given()) entry.parameter->given() = Matrix();
    }
    paused->training.best = best;
    // A fault in the best values is the file's, and must show now and not when the fit ends.
    spec->arithmetic->posterior(paused->training.best);
  }
  return {spec, std::move(paused)};
}

}  // namespace gpstack::detail
