// The verbs of a deep GP, whose inputs are observed.
#pragma once

#include <memory>
#include <utility>

#include "gpstack/inference/variational/elbo.hpp"
#include "gpstack/inference/variational/fit.hpp"
#include "gpstack/inference/variational/search.hpp"

namespace gpstack::detail {

class DeepMethod final : public VariationalMethod {
 public:
  using VariationalMethod::VariationalMethod;

 protected:
  void start(LayeredSpec& spec, const Summary& rows, std::uint64_t seed, bool afresh,
             const FitOptions& options) const override {
    const KernelStart last = initialize(spec, rows, seed);
    if (afresh) search_for_start(spec, last, rows.sample.data, options.steps);
  }
  void judge(const LayeredPosterior& posterior, const Summary& rows, FitReport& report) const override {
    Marginals f = latents_through_means(posterior, rows.sample.data.x);
    check_learning(*posterior.parts, rows.sample.data, f, report);
    check_regression(*posterior.parts, rows.sample.data, f, report);
  }
};

template <class U>
BasicVariational<U>::BasicVariational(const AnyKernel& kernel, const DeepOptions& options, const Head& head,
                                      const SharedArithmetic& arithmetic)
    : BasicVariational(LayeredSpec(kernel, options, head, arithmetic)) {}

template <class U>
BasicVariational<U>::BasicVariational(const std::vector<Layer<AnyKernel>>& layers, const Head& head,
                                      const SharedArithmetic& arithmetic) {
  std::vector<LayerParts> parts;
  parts.reserve(layers.size());
  for (const Layer<AnyKernel>& layer : layers)
    parts.emplace_back(layer.kernel, layer.options, &layer != &layers.back());
  spec_ = std::make_shared<LayeredSpec>(std::move(parts), head, arithmetic);
}

template <class U>
FitReport BasicVariational<U>::fit(const RowsView& rows, const FitOptions& options) {
  RowsInMemory source(rows);
  return fit(source, options);
}

template <class U>
FitReport BasicVariational<U>::fit(TrainingRows& rows, const FitOptions& options) {
  assert(!spec_->embedding);
  return DeepMethod(*spec_, rows, options).fit(*this);
}

template <class U>
void BasicVariational<U>::edit(FunctionRef<void(Spec&)> change) {
  LayeredSpec next = *spec_;
  change(next);
  ParameterList(next).check();
  if (posterior_) initialize(next);
  *this = posterior_ ? BasicVariational(std::make_shared<LayeredSpec>(std::move(next)), {})
                     : BasicVariational(std::move(next));
}

template <class U>
void BasicVariational<U>::set_draws(Index count) {
  base_draws(count, 0);  // This checks the count.
  LayeredSpec next = *spec_;
  next.draw_count = count;
  *this = posterior_ ? BasicVariational(std::make_shared<LayeredSpec>(std::move(next)), paused_)
                     : BasicVariational(std::move(next));
}

template <class U>
IndexedRows BasicVariational<U>::checked(Data rows) const {
  check_inputs(view(rows.x), spec_->head.inputs());
  spec_->head.check_targets(rows.y);
  return IndexedRows::all_of(std::move(rows));
}

template <class U>
double BasicVariational<U>::elbo(Data rows, const ElboOptions& options) const {
  ready("elbo");
  return mean_elbo(*spec_, checked(std::move(rows)), options, nullptr);
}

template <class U>
ObjectiveValue BasicVariational<U>::objective(Data rows, const ElboOptions& options) const {
  ready("objective");
  return deep_objective(*spec_, checked(std::move(rows)), options);
}

template <class U>
double BasicVariational<U>::kl_divergence() const {
  double sum = 0;
  for (const LayerParts& layer : solved("kl_divergence").parts->layers) {
    for (Index w = 0; w < layer.width(); ++w) sum += kl_of_output(layer, w);
  }
  return sum;
}

}  // namespace gpstack::detail
