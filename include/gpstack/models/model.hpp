// The verbs that every model answers.
#pragma once

#include <ostream>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "gpstack/inference/common/fit_options.hpp"
#include "gpstack/inference/common/inference.hpp"
#include "gpstack/inference/common/parameter_access.hpp"
#include "gpstack/likelihoods/any_likelihood.hpp"
#include "gpstack/models/function_draw.hpp"
#include "gpstack/predict/scores.hpp"

namespace gpstack {
namespace detail {

/// A likelihood, or the stand-in for one that is chosen at run time.
template <class L>
concept LikelihoodOrAny = std::same_as<L, AnyLikelihood> || Likelihood<L>;

}  // namespace detail

template <detail::LikelihoodOrAny L>
class Model;

namespace detail {

/// The way in to what a model holds, for what is built on models: scores, snapshots, files and MPI.
struct Access {
  /// Returns the model's inference in its own type: a `Regression`, a `Variational` or an `AnyInference`.
  template <class M>
  static auto& held(M& model) {
    return model.held_;
  }
  template <class M>
  static const Inference& inference(const M& model) {
    return static_cast<const Model<typename M::LikelihoodType>&>(model).inference();
  }
};

/// The traits that a `static_assert` may assume. A likelihood chosen at run time passes, and is checked on use.
template <LikelihoodOrAny L>
constexpr LikelihoodTraits possible_traits() {
  if constexpr (std::same_as<L, AnyLikelihood>) {
    return {.has_cdf = true, .takes_known_noise = true};
  } else {
    return traits_of<L>;
  }
}

template <Mean M, Likelihood L>
Head head_of(M mean, L likelihood) {
  return {erase_mean(std::move(mean)), erase_likelihood(std::move(likelihood))};
}

/// A model can be made with no arguments if its parts can.
template <class... Parts>
concept DefaultParts = (requires { Parts{}; } && ...);

template <LikelihoodOrAny L, Targets Y>
void check_takes(const Head& head) {
  static_assert(!std::same_as<Y, Observed> || possible_traits<L>().takes_known_noise,
                "gpstack: known noise (Observed) needs a likelihood with Gaussian noise: Gaussian or Heteroscedastic");
  if (std::same_as<Y, Observed> && !head.likelihood->traits().takes_known_noise) {
    fail("known noise (Observed) needs a likelihood with Gaussian noise, but this one is ",
         head.likelihood->describe());
  }
}

template <LikelihoodOrAny L, Dense X, Targets Y>
Data data_for(const Head& head, const X& x, const Y& y) {
  check_takes<L, Y>(head);
  return checked_data(x, y, head.takes_gaps, head.takes_missing_inputs);
}

/// The same for the verbs that give a regression its rows, which alone may have slopes.
template <LikelihoodOrAny L, Dense X, Targets Y>
Data rows_for(const Head& head, const X& x, const Y& y) {
  if constexpr (std::same_as<Y, WithGradients>) {
    static_assert(possible_traits<L>().takes_known_noise, "gpstack: WithGradients needs the Gaussian likelihood");
    Data rows =
        y.known_noise.size() > 0 ? data_for<L>(head, x, Observed{y.y, y.known_noise}) : data_for<L>(head, x, y.y);
    rows.slopes = Matrix(y.slopes);
    rows.check_slopes();
    return rows;
  } else {
    return data_for<L>(head, x, y);
  }
}

/// A deep fit makes no copy of an X that is a `Matrix` already.
template <LikelihoodOrAny L, class Layered, Dense X, Targets Y>
FitReport fit_in_place(Layered& model, const X& x, const Y& y, const FitOptions& options) {
  static_assert(std::same_as<L, AnyLikelihood> || !std::same_as<Y, WithGradients>,
                "gpstack: WithGradients needs an ExactGP");
  check_takes<L, Y>(model.spec().head);
  const Matrix& inputs = to_matrix(x);
  const Data targets = checked_targets(inputs, y, model.spec().head.takes_gaps);
  return model.fit(RowsView{inputs, targets.y, targets.known_noise}, options);
}

}  // namespace detail

/// The base of every model. X has a row for each point.
///
/// Any number of threads may call const members at once. A call that throws leaves the model as it was. A copy is cheap
/// and independent: it shares what is fitted until either changes.
template <detail::LikelihoodOrAny L>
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
  /// The posterior covariance of one latent function between all rows of X.
  template <Dense X>
  Matrix covariance_f(const X& x, Index latent = 0) const {
    return detail::latent_covariance(ready("covariance_f"), detail::to_matrix(x), latent);
  }
  /// The part of f that one term of the (last layer's) kernel explains, counting the terms of a sum from 0. The terms'
  /// means and the mean function add up to the mean of f.
  template <Dense X>
  Marginals predict_term(const X& x, Index term) const {
    return detail::predict_latents(ready("predict_term"), detail::to_matrix(x), term);
  }
  /// log p(y | x), for each row and target column.
  template <Dense X, Targets Y>
  Matrix log_density(const X& x, const Y& y) const {
    const detail::Posterior& posterior = ready("log_density");
    return detail::log_density(posterior, detail::data_for<L>(posterior.head, x, y), posterior.draws);
  }

  /// The central interval that holds y with this probability.
  template <Dense X>
  Interval interval(const X& x, double level = 0.95) const {
    return detail::interval(with_cdf("interval"), detail::to_matrix(x), level, {});
  }
  /// Likewise for measurements that will have this known noise, a variance for each row and target column.
  template <Dense X, Dense V>
  Interval interval(const X& x, double level, const V& known_noise) const {
    return detail::interval(with_cdf("interval"), detail::to_matrix(x), level, detail::to_matrix(known_noise));
  }
  template <Dense X>
  Matrix quantile(const X& x, double probability) const {
    return detail::quantile(with_cdf("quantile"), detail::to_matrix(x), probability, {});
  }
  template <Dense X, Dense V>
  Matrix quantile(const X& x, double probability, const V& known_noise) const {
    return detail::quantile(with_cdf("quantile"), detail::to_matrix(x), probability, detail::to_matrix(known_noise));
  }
  /// P(Y ≤ y | x)
  template <Dense X, Targets Y>
  Matrix cdf(const X& x, const Y& y) const {
    const detail::Posterior& posterior = with_cdf("cdf");
    return detail::cdf(posterior, detail::data_for<L>(posterior.head, x, y));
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
  /// Whole functions f, each of which can be called anywhere.
  std::vector<FunctionDraw> sample_functions(const SampleOptions& options = {}) const {
    const detail::Posterior& posterior = ready("sample_functions");
    std::vector<FunctionDraw> functions;
    for (auto& path : detail::sample_paths(posterior, options)) functions.emplace_back(std::move(path), posterior);
    return functions;
  }

  std::vector<std::string> parameter_names() const { return detail::parameter_names(spec()); }
  /// In the units of the data; empty while it is unset.
  Matrix get(std::string_view name) const { return detail::inspect(spec()).at(name).parameter->value(); }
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
  Vector coordinates() const { return detail::Coordinates(detail::inspect(*ready("coordinates").spec)).get(); }
  Interval coordinate_bounds() const {
    const detail::Coordinates all(detail::inspect(*ready("coordinate_bounds").spec));
    return {all.lower(), all.upper()};
  }
  void set_coordinates(const Vector& point) {
    ready("set_coordinates");
    inference().edit([&](detail::Spec& next) {
      const detail::Coordinates all{detail::ParameterList(next)};
      if (point.size() != all.size()) detail::fail("set_coordinates: ", point.size(), " values; give ", all.size());
      all.set(point);
      next.learned = true;
    });
  }

  /// Whether it can predict.
  bool is_ready() const { return inference().posterior() != nullptr; }
  /// Columns of X, of y, and of a prediction; 0 until the model is ready.
  Index inputs() const { return inference().inputs(); }
  Index targets() const { return spec().head.targets(); }
  Index outputs() const { return spec().head.outputs(); }

  friend std::ostream& operator<<(std::ostream& out, const Model& model) {
    return out << detail::table_of(model.spec());
  }

  virtual ~Model() = default;

 protected:
  Model() = default;
  // There are no moves, so that no model is ever without a spec.
  Model(const Model&) = default;
  Model& operator=(const Model&) = default;

  /// Returns the inference that the derived class holds. Every member of this class works through it.
  virtual const detail::Inference& inference() const = 0;
  virtual detail::Inference& inference() = 0;

  const detail::Spec& spec() const { return inference().spec(); }
  const detail::Posterior& ready(std::string_view verb) const { return inference().ready(verb); }
  template <Dense X, Targets Y>
  detail::Data data_of(const X& x, const Y& y) const {
    return detail::data_for<L>(spec().head, x, y);
  }

 private:
  friend struct detail::Access;

  const detail::Posterior& with_cdf(std::string_view verb) const {
    static_assert(detail::possible_traits<L>().has_cdf,
                  "gpstack: interval, quantile and cdf need a likelihood with a distribution function; for a "
                  "classifier, predict(X).mean holds the probabilities");
    if (!spec().head.likelihood->traits().has_cdf) {
      detail::fail(verb, ": the ", spec().head.likelihood->describe(),
                   " likelihood has no distribution function; for a ",
                   "classifier, predict(X).mean holds the probabilities");
    }
    return ready(verb);
  }
  void change(detail::FunctionRef<void(const detail::ParameterList&)> edit) {
    inference().edit([&](detail::Spec& next) { edit(detail::ParameterList(next)); });
  }
};

/// Any class that derives from `Model`, such as `ExactGP`, `DeepGP` or `AnyModel`.
template <class M>
concept IsModel = std::derived_from<M, Model<typename M::LikelihoodType>>;

/// Scores the model's predictions of y. `level` is the probability of the central intervals whose coverage is counted.
template <IsModel M, Dense X, Targets Y>
Scores evaluate(const M& model, const X& x, const Y& y, double level = 0.95) {
  const detail::Posterior& posterior = detail::Access::inference(model).ready("evaluate");
  return detail::evaluate(posterior, detail::data_for<typename M::LikelihoodType>(posterior.head, x, y), level);
}

}  // namespace gpstack
