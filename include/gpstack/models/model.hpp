// The verbs that every model answers.
#pragma once

#include <memory>
#include <ostream>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "gpstack/likelihoods/any_likelihood.hpp"
#include "gpstack/models/parameter_access.hpp"
#include "gpstack/models/predict.hpp"

namespace gpstack {
namespace detail {

/// The way in to a model's state, for what is built on models: scores, snapshots and files.
struct Access {
  template <class M>
  static const std::shared_ptr<const ModelState>& state(const M& model) {
    return model.state_;
  }
  template <class M>
  static void replace(M& model, std::shared_ptr<const ModelState> state) {
    model.state_ = std::move(state);
  }
};

template <Mean M, Likelihood L>
Head head_of(M mean, L likelihood) {
  return {erase_mean(std::move(mean)), erase_likelihood(std::move(likelihood))};
}

template <Likelihood L, Dense X, Targets Y>
Data data_for(const X& x, const Y& y) {
  static_assert(!std::same_as<Y, Observed> || traits_of<L>.takes_known_noise,
                "gpstack: known noise (Observed) needs a likelihood with Gaussian noise: Gaussian or Heteroscedastic");
  return checked_data(x, y);
}

}  // namespace detail

/// The base of `ExactGP`, `DeepGP` and `LatentGP`. X has a row for each point.
///
/// Any number of threads may call const members at once. A call that throws leaves the model as it was. A copy is cheap
/// and independent: it shares what is fitted until either changes.
template <Likelihood L>
class Model {
 public:
  using LikelihoodType = L;

  /// The mean and variance of y.
  template <Dense X>
  Prediction predict(const X& x) const {
    return detail::predict(ready("predict"), detail::to_matrix(x));
  }
  /// The mean and variance of the latent functions f.
  template <Dense X>
  Marginals predict_f(const X& x) const {
    return detail::predict_latents(ready("predict_f"), detail::to_matrix(x), std::nullopt);
  }
  /// The part of f that one term of the (last layer's) kernel explains. The terms' means and m(x) add up to f's.
  template <Dense X>
  Marginals predict_term(const X& x, Index term) const {
    return detail::predict_latents(ready("predict_term"), detail::to_matrix(x), term);
  }
  /// log p(y | x), for each row and target column.
  template <Dense X, Targets Y>
  Matrix log_density(const X& x, const Y& y) const {
    return detail::log_density(ready("log_density"), detail::data_for<L>(x, y));
  }

  /// The central interval that holds y with this probability.
  template <Dense X>
  Interval interval(const X& x, double level = 0.95) const {
    return detail::interval(with_cdf("interval"), detail::to_matrix(x), level);
  }
  template <Dense X>
  Matrix quantile(const X& x, double probability) const {
    return detail::quantile(with_cdf("quantile"), detail::to_matrix(x), probability);
  }
  /// P(Y ≤ y | x)
  template <Dense X, Targets Y>
  Matrix cdf(const X& x, const Y& y) const {
    return detail::cdf(with_cdf("cdf"), detail::data_for<L>(x, y));
  }

  /// Joint draws of f at the rows of X, each rows × latents.
  template <Dense X>
  std::vector<Matrix> sample_f(const X& x, const SampleOptions& options = {}) const {
    std::vector<Matrix> functions;
    for (auto& layers : detail::sample_layers(ready("sample_f"), detail::to_matrix(x), options)) {
      functions.push_back(std::move(layers.back()));
    }
    return functions;
  }

  std::vector<std::string> parameter_names() const { return detail::parameter_names(*state_); }
  /// In the units of the data; empty while it is unset.
  Matrix get(std::string_view name) const { return detail::inspect(*state_).at(name).parameter->value(); }
  /// Predictions follow at once. The value may come with rules, as in `set(name, fixed(0.1))`.
  void set(std::string_view name, const Parameter& value) {
    change([&](const detail::ParameterList& all) { detail::assign(all.at(name), value); });
  }
  /// Later fits keep the parameter's current value.
  void fix(std::string_view name) { set(name, fixed(get(name))); }
  void unfix(std::string_view name) {
    change([&](const detail::ParameterList& all) { all.at(name).parameter->rules().fixed = false; });
  }

  /// For an optimiser of one's own: the learned parameters as one vector without units, and the box that `fit` keeps
  /// it in. `objective` gives the gradient in the same coordinates.
  Vector coordinates() const { return detail::Coordinates(detail::inspect(ready("coordinates"))).get(); }
  Interval coordinate_bounds() const {
    const detail::Coordinates all(detail::inspect(ready("coordinate_bounds")));
    return {all.lower(), all.upper()};
  }
  void set_coordinates(const Vector& point) {
    ready("set_coordinates");
    auto next = detail::changed(*state_, [&](const detail::ParameterList& parameters) {
      const detail::Coordinates all(parameters);
      if (point.size() != all.size()) detail::fail("set_coordinates: ", point.size(), " values; give ", all.size());
      all.set(point);
    });
    next->learned = true;
    state_ = std::move(next);
  }

  /// Whether it can predict.
  bool is_ready() const { return state_->ready; }
  /// Columns of X, of y, and of a prediction; 0 until the model is ready.
  Index inputs() const { return state_->head.inputs(); }
  Index targets() const { return state_->head.targets(); }
  Index outputs() const { return state_->head.outputs(); }

  friend std::ostream& operator<<(std::ostream& out, const Model& model) {
    return out << detail::table_of(*model.state_);
  }

 protected:
  explicit Model(std::shared_ptr<const detail::ModelState> state) : state_(std::move(state)) {}
  // No moves, so that no model is ever without a state.
  Model(const Model&) = default;
  Model& operator=(const Model&) = default;
  ~Model() = default;

  const detail::ModelState& ready(std::string_view verb) const {
    state_->require_ready(verb);
    return *state_;
  }

 private:
  friend struct detail::Access;

  const detail::ModelState& with_cdf(std::string_view verb) const {
    static_assert(detail::traits_of<L>.has_cdf,
                  "gpstack: interval, quantile and cdf need a likelihood with a distribution function; for a "
                  "classifier, predict(X).mean holds the probabilities");
    return ready(verb);
  }
  void change(detail::FunctionRef<void(const detail::ParameterList&)> edit) { state_ = detail::changed(*state_, edit); }

  std::shared_ptr<const detail::ModelState> state_;
};

/// `ExactGP`, `DeepGP` or `LatentGP`.
template <class M>
concept IsModel = std::derived_from<M, Model<typename M::LikelihoodType>>;

}  // namespace gpstack
