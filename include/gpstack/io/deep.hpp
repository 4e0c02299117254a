// A model with layers in a file: its parameters, each layer's options, and a stopped fit if there is one.
#pragma once

#include <algorithm>
#include <array>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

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
    for (const auto& [skip, name] : skip_names) {
      if (skip == options.skip) out.put("skip", name);
    }
  }
}

inline Skip read_skip(const SectionReader& in) {
  if (!in.has("options.skip")) return in.has("skip") ? Skip::fixed : Skip::none;
  const std::string found = in.string("options.skip");
  for (const auto& [skip, name] : skip_names) {
    if (name == found) return skip;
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
inline void begin_reading_layers(ModelState& state, std::vector<LayerParts>& layers, Index draws,
                                 const SectionReader& in) {
  const Index targets = in.has("targets.centre") ? read_values(in, "targets.centre").size() : 1;
  begin_reading(state, in, Scales::of(read_values(in, "layers.0.inducing")), Scales::standard(targets));
  Index inputs = state.head.inputs();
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
  check_memory(product_of(draws, state.hidden_width(), 8), text("a prediction with ", draws, " draws"), "use fewer");
}

/// The best state takes the model's place when the fit ends, so it must suit the same data.
inline void check_alike(const ModelState& state, const ModelState& best, const SectionReader& in) {
  const auto outline = [](const ModelState& of) {
    const ParameterList parameters = inspect(of);
    const auto is_latent = [](const Named& entry) { return entry.name == "latent.mean"; };
    const auto latent = std::find_if(parameters.begin(), parameters.end(), is_latent);
    return std::array{of.head.inputs(), of.head.targets(), of.head.latents(),
                      latent == parameters.end() ? 0 : latent->parameter->size()};
  };
  if (state.structure() == best.structure() && outline(state) == outline(best)) return;
  in.refuse("model", "starts a state of other layers, inputs or targets than the model's own");
}

template <Precision T>
void write_stack(const DeepState<T>& state, const SectionWriter& out) {
  write_model(state, out);
  write_layer_options(state.layers, out);
  out.put("draws", state.draw_count);
  out.put("started_on_rows", state.started_on_rows);
}

template <Precision T>
std::shared_ptr<DeepState<T>> read_stack(const DeepState<T>& receiver, const SectionReader& in) {
  check_part(in, "model", receiver.structure().front().second);
  auto state = std::make_shared<DeepState<T>>(read_layers(receiver.layers, receiver.shared_kernel, in), receiver.head);
  state->shared_kernel = receiver.shared_kernel;
  state->embedding = receiver.embedding;
  check_structure(*state, in);
  state->draw_count = in.has("draws") ? in.count("draws", 1, most_draws) : 128;  // the format's default, for good
  if (in.has("started_on_rows")) state->started_on_rows = in.count("started_on_rows");
  begin_reading_layers(*state, state->layers, state->draw_count, in);
  state->initialize();
  finish_reading(*state, in, [&] { state->initialize(); });
  state->factorise();
  return state;
}

template <Precision T>
void write_state(const DeepState<T>& state, const SectionWriter& out) {
  write_stack(state, out);
  out.put("precision", precision_name<T>);
  if (!state.stopped) return;
  const Training& training = *state.stopped;
  write_training(training, state, out.enter("checkpoint"));
  if (training.best) write_stack(static_cast<const DeepState<T>&>(*training.best), out.enter("checkpoint.best"));
}

/// Of `receiver`, only the types of the parts are used.
template <Precision T>
std::shared_ptr<DeepState<T>> read_state(const DeepState<T>& receiver, const SectionReader& in) {
  std::shared_ptr<DeepState<T>> state = read_stack(receiver, in);
  if (!in.has("checkpoint.key")) return state;
  auto training = std::make_shared<Training>(read_training(*state, in.enter("checkpoint")));
  if (in.flag("checkpoint.has_best")) {
    training->best = read_stack(receiver, in.enter("checkpoint.best"));
    check_alike(*state, *training->best, in.enter("checkpoint.best"));
  }
  state->stopped = std::move(training);
  return state;
}

}  // namespace gpstack::detail
