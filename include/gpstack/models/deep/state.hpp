// The state of a deep GP: its layers, their factors, and a stopped fit if there is one.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "gpstack/models/deep/embedding.hpp"
#include "gpstack/models/deep/rows.hpp"
#include "gpstack/models/deep/start.hpp"
#include "gpstack/models/draws.hpp"
#include "gpstack/optimize/schedule.hpp"

namespace gpstack::detail {

/// All that a stopped fit needs, beside the parameters, to go on to the same bits.
struct Training {
  /// Of the data and the options.
  std::uint64_t key{};
  /// Which of the restarts this is.
  Index run{};
  Schedule schedule{};
  /// Adam's, laid out as the gradient.
  Vector first_moment{};
  Vector second_moment{};
  /// Over all runs.
  std::vector<double> history{};
  Index evaluations{};
  Index undone{};
  /// The best state so far, among finished runs or by validation, and its score.
  std::shared_ptr<const ModelState> best{};
  double best_score{};
};

template <Precision T>
class DeepState final : public ModelState {
 public:
  DeepState(std::vector<LayerParts> stack, Head parts);
  DeepState(const AnyKernel& kernel, const DeepOptions& options, Head parts);

  std::unique_ptr<ModelState> clone() const override;
  void visit(const Visitor& visitor) override;
  std::vector<std::pair<std::string, std::string>> structure() const override;
  void refresh() override;
  Index hidden_width() const override;
  Index block_rows(const Query& query) const override { return std::max<Index>(1, 256 / query.components()); }
  double operations_per_row(const Query& query) const override;
  Matrix typical_input() const override { return copy_of(view(layers.front().inducing.value()).row_range(0, 1)); }
  void believe(View<const double> x, const Query& query, Beliefs out, Scratch& scratch) const override;
  void differentiate(View<const double> x, const Query& query, Scratch& scratch,
                     FunctionRef<void(Beliefs, Pullback)> use) const override;
  std::vector<std::vector<Matrix>> sample(const Matrix& x, const SampleOptions& options) const override;

  /// Checks the parts against the kept scales and gives them their units. With rows, it also starts what is unset.
  /// Returns the last layer's inputs at those rows, with their scales.
  KernelStart initialize(const Summary& rows = {}, std::uint64_t seed = 0);
  /// Makes `factors` follow the parameters.
  void factorise();
  void update_factors(std::vector<LayerFactor<T>>& into, Workers& workers) const;

  std::vector<LayerParts> layers;
  /// The kernel that all layers were made from, if there was one. A file may then choose the depth.
  std::optional<AnyKernel> shared_kernel;
  /// In place of observed inputs.
  std::optional<Embedding> embedding;
  Index draw_count{defaults::draws};
  /// How many rows the starting values were taken from.
  Index started_on_rows{};
  std::shared_ptr<const std::vector<LayerFactor<T>>> factors;
  std::shared_ptr<const Training> stopped;

 private:
  Beliefs forward(Pass<T>& pass, View<const double> x, const Query& query, Wanted wanted) const;
};

template <Precision T>
DeepState<T>::DeepState(std::vector<LayerParts> stack, Head parts)
    : ModelState(std::move(parts)), layers(std::move(stack)) {
  if (layers.empty()) fail("DeepGP: there are no layers; give at least one");
  for (std::size_t l = 0; l < layers.size(); ++l) check_layer_options(layers[l].options, l);
}

template <Precision T>
DeepState<T>::DeepState(const AnyKernel& kernel, const DeepOptions& options, Head parts)
    : DeepState(alike_layers(kernel, options), std::move(parts)) {
  shared_kernel = kernel;
}

template <Precision T>
std::unique_ptr<ModelState> DeepState<T>::clone() const {
  return std::make_unique<DeepState>(*this);
}

template <Precision T>
void DeepState<T>::visit(const Visitor& visitor) {
  if (embedding) embedding->visit(visitor.enter("latent"));
  for (std::size_t l = 0; l < layers.size(); ++l) layers[l].visit(visitor.enter("layers").enter(l));
  head.visit(visitor);
}

template <Precision T>
std::vector<std::pair<std::string, std::string>> DeepState<T>::structure() const {
  std::vector<std::pair<std::string, std::string>> parts{{"model", embedding ? "latent" : "deep"}};
  for (std::size_t l = 0; l < layers.size(); ++l) {
    parts.emplace_back(text("layers.", l, ".kernel"), layers[l].kernel.describe());
  }
  parts.emplace_back("mean", head.mean->describe());
  parts.emplace_back("likelihood", head.likelihood->describe());
  return parts;
}

template <Precision T>
KernelStart DeepState<T>::initialize(const Summary& rows, std::uint64_t seed) {
  ParameterList(*this).check();
  const Data& data = rows.sample.data;
  const Index known_latents = rows.rows == 0 ? layers.back().width() / std::max<Index>(head.targets(), 1) : 0;
  head.initialize({.targets = data.y, .noise_share = defaults::noise_share, .saved_latents = known_latents});
  if (embedding) {
    check_shape(embedding->mean, "latent.mean", embedding->mean.value().rows(), head.inputs());
    check_shape(embedding->variance, "latent.variance", embedding->mean.value().rows(), head.inputs());
  }
  Matrix h = rows.rows > 0 ? data.x : Matrix::Zero(0, head.inputs());
  KernelStart start;
  for (std::size_t l = 0; l < layers.size(); ++l) {
    start = layers[l].hidden ? KernelStart{} : head.kernel_start(data.x);
    start.scales = l == 0 ? head.input_scales.get() : Scales::standard(h.cols());
    start.inputs = std::move(h);
    start.seed = key_of(seed, l);
    if (l == 0 && rows.rows > 0 && view(data.y).all_finite()) start.targets = copy_of(view(data.y).col_range(0, 1));
    h = LayerStart(layers[l], text("layers.", l, '.'), start, rows.rows, head.latents()).run();
  }
  draws = base_draws(draw_count, hidden_width());
  lay_out();
  return start;
}

template <Precision T>
void DeepState<T>::update_factors(std::vector<LayerFactor<T>>& into, Workers& workers) const {
  into.resize(layers.size());
  double operations = 0;
  for (const LayerParts& layer : layers) operations += product_of(2, layer.size(), layer.size(), layer.size());
  workers.run(std::ssize(layers), operations,
              [&](Index l, Scratch& scratch) { into[unsign(l)].update(layers[unsign(l)], scratch); });
}

template <Precision T>
void DeepState<T>::factorise() {
  auto next = std::make_shared<std::vector<LayerFactor<T>>>();
  Workers workers;
  update_factors(*next, workers);
  factors = std::move(next);
  ready = true;
}

template <Precision T>
void DeepState<T>::refresh() {
  stopped.reset();
  initialize();
  factorise();
}

template <Precision T>
Index DeepState<T>::hidden_width() const {
  Index width = 0;
  for (const LayerParts& layer : layers) width += layer.hidden ? layer.width() : 0;
  return width;
}

template <Precision T>
double DeepState<T>::operations_per_row(const Query& query) const {
  double operations = 1000;
  for (const LayerParts& layer : layers) {
    operations +=
        product_of(layer.size(), product_of(layer.size(), layer.width() + 1) + entry_operations(layer.kernel));
  }
  return operations * (query.draws != nullptr ? static_cast<double>(query.components()) : 1);
}

template <Precision T>
Beliefs DeepState<T>::forward(Pass<T>& pass, View<const double> x, const Query& query, Wanted wanted) const {
  Index column = 0;
  const auto normals = [&](Index, View<double> out) {
    for (Index i = 0; i < x.rows; ++i) {
      out.row_range(i * query.components(), query.components()).assign(view(*query.draws).col_range(column, out.cols));
    }
    column += out.cols;
  };
  return pass.forward(x, query.components(), normals, wanted, query.term);
}

template <Precision T>
void DeepState<T>::believe(View<const double> x, const Query& query, Beliefs out, Scratch& scratch) const {
  const Scratch::Frame frame(scratch);
  Pass<T> pass(layers, *factors, scratch);
  const Beliefs beliefs = forward(pass, x, query, out.variance ? Wanted::variance : Wanted::mean);
  out.mean.assign(beliefs.mean);
  if (out.variance) out.variance.assign(beliefs.variance);
}

template <Precision T>
void DeepState<T>::differentiate(View<const double> x, const Query& query, Scratch& scratch,
                                 FunctionRef<void(Beliefs, Pullback)> use) const {
  const Scratch::Frame frame(scratch);
  Pass<T> pass(layers, *factors, scratch);
  use(forward(pass, x, query, Wanted::gradient), [&](Beliefs adjoint, View<double> dx) {
    const Scratch::Frame inner(scratch);
    const Gradient unused{scratch.array<double>(shared_gradient_size).data()};
    pass.backward(adjoint, dx, unused, [&](Index, const LayerTrace<T>& trace) {
      const View<double> out = trace.out.mean;
      return LayerAdjoints<T>{scratch.matrix<T>(out.rows, trace.a.cols), scratch.matrix<T>(out.rows, out.cols),
                              scratch.matrix<T>(out.rows, out.cols),
                              scratch.zeros<T>(trace.a.cols, trace.features.cols)};
    });
  });
}

// A layer's joint draw is A (m + R ε) plus a draw from N(0, k(h) − A Aᵀ). The prior is the same with m = 0 and R = I.
template <Precision T>
std::vector<std::vector<Matrix>> DeepState<T>::sample(const Matrix& x, const SampleOptions& options) const {
  std::vector<std::vector<Matrix>> result(unsign(options.count));
  Workers workers;
  Scratch scratch;
  for (std::size_t l = 0; l < layers.size(); ++l) {
    const LayerParts& layer = layers[l];
    const LayerFactor<T>& factor = (*factors)[l];
    const Index width = layer.width();
    // All draws share the first layer's inputs, and so its factorisation.
    const Index together = l == 0 ? options.count : 1;
    for (Index first = 0; first < options.count; first += together) {
      const Scratch::Frame frame(scratch);
      const Matrix h = l == 0 ? x : result[unsign(first)].back();
      const LayerTrace<T> trace = whiten(layer, factor, Term::of(layer.kernel, {}), view(h), scratch);
      const Matrix residuals = draw_residuals<T>(layer.kernel, trace.features, trace.a, together * width,
                                                 key_of(options.seed, l, first), workers);
      const View<T> normals = scratch.matrix<T>(layer.size(), width);
      const View<T> v = scratch.matrix<T>(layer.size(), width);
      const View<T> explained = scratch.matrix<T>(h.rows(), width);
      for (Index s = first; s < first + together; ++s) {
        const Scratch::Frame inner(scratch);
        fill_normal(normals, key_of(options.seed, l, s, 1));
        v.assign(options.prior ? View<const T>(normals) : factor.q_mean(layer));
        for (Index w = 0; w < width && !options.prior; ++w) {
          add_product<T>(v.col(w), factor.q_root(layer, w), normals.col(w), 1, 1);
        }
        multiply<T>(explained, trace.a, v);
        Matrix& values = result[unsign(s)].emplace_back(copy_of(view(residuals).col_range((s - first) * width, width)));
        view(values).add(explained);
        if (layer.has_skip()) add_skip(layer, view(h), view(values), scratch);
      }
    }
  }
  return result;
}

}  // namespace gpstack::detail
