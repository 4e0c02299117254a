// The library's options, from a dictionary with the names that the estimators use.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>

#include "gpstack/automatic.hpp"
#include "gpstack/runtime.hpp"
#include "gpstack/tools.hpp"

namespace gpstack::python {

namespace nb = nanobind;

/// An option that is absent or None keeps the library's default.
class Options {
 public:
  explicit Options(nb::dict given) : given_(std::move(given)) {}

  template <class T>
  void read(const char* name, T& value, std::string_view wanted = "a whole number") const {
    if (has(name) && !nb::try_cast(given_[name], value)) refuse(name, wanted);
  }
  /// The names are in the order of the enumerators.
  template <class Enum>
  void choose(const char* name, Enum& value, std::initializer_list<std::string_view> names) const {
    if (!has(name)) return;
    std::string listed;
    for (int position = 0; const std::string_view candidate : names) {
      value = static_cast<Enum>(position++);
      if (nb::str(nb::handle(given_[name])).c_str() == candidate) return;
      listed += tools::text(listed.empty() ? "'" : ", '", candidate, '\'');
    }
    refuse(name, "one of " + listed);
  }

 private:
  bool has(const char* name) const { return given_.contains(name) && !given_[name].is_none(); }
  [[noreturn]] void refuse(const char* name, std::string_view wanted) const {
    tools::fail(name, " is ", nb::repr(given_[name]).c_str(), "; give ", wanted);
  }

  nb::dict given_;
};

template <class Layers>
void read_layers(const Options& given, Layers& layers) {
  given.read("depth", layers.depth);
  given.read("width", layers.width);
  given.read("inducing", layers.inducing);
  given.choose("skip", layers.skip, {"fixed", "learned", "none", "auto"});
  given.read("jitter", layers.jitter, "a number");
}

inline ModelRecipe recipe_of(const Options& given) {
  ModelRecipe recipe;
  given.read("model", recipe.model, "the name of a model");
  given.read("kernel", recipe.kernel, "an expression as text, such as 'matern52 + linear'");
  given.read("mean", recipe.mean, "the name of a mean");
  given.read("likelihood", recipe.likelihood, "the name of a likelihood");
  given.read("classes", recipe.classes);

  given.choose("outputs", recipe.exact.outputs, {"shared", "separate", "correlated"});
  recipe.series.outputs = recipe.neighbours.outputs = recipe.exact.outputs;
  given.choose("approximation", recipe.exact.approximation, {"laplace", "ep"});
  given.read("neighbours", recipe.neighbours.neighbours);
  given.read("prediction_neighbours", recipe.neighbours.prediction_neighbours);

  read_layers(given, recipe.layers);
  given.read("choose_depth", recipe.layers.choose_depth, "True or False");
  given.read("missing_targets", recipe.layers.missing_targets, "True or False");
  read_layers(given, recipe.latent);
  given.read("n_components", recipe.latent.latent);
  given.read("common_unit", recipe.latent.common_unit, "True or False");
  return recipe;
}

inline AnyModel model_of(const Options& given) {
  bool is_float = false;
  given.choose("precision", is_float, {"double", "float"});
  AnyModel model = is_float ? make_model<float>(recipe_of(given)) : make_model<double>(recipe_of(given));
  Index draws = model.draws();
  given.read("draws", draws);
  model.set_draws(draws);
  return model;
}

inline AutoOptions auto_options_of(const Options& given) {
  AutoOptions options;
  given.choose("task", options.task, {"regression", "classification"});
  given.read("categorical", options.categorical, "a list of columns");
  given.read("effort", options.effort, "a number");
  given.read("time", options.time, "a column");
  return options;
}

inline FitOptions fit_options_of(const Options& given) {
  FitOptions options;
  given.read("steps", options.steps);
  given.read("batch", options.batch);
  given.read("rate", options.rate, "a number");
  given.read("natural_rate", options.natural_rate, "a number");
  given.choose("objective", options.objective, {"elbo", "predictive"});
  given.read("restarts", options.restarts);
  given.read("random_state", options.seed, "a whole number from 0, or a generator");
  given.read("samples", options.samples);
  return options;
}

}  // namespace gpstack::python
