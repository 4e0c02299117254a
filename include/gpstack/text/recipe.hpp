// The built-in means and likelihoods by name, and the models that are made from them.
#pragma once

#include <array>
#include <string>
#include <string_view>

#include "gpstack/likelihoods/all.hpp"
#include "gpstack/means/basic.hpp"
#include "gpstack/models/any_model.hpp"
#include "gpstack/models/instantiations.hpp"
#include "gpstack/models/neighbour_gp.hpp"
#include "gpstack/models/series_gp.hpp"
#include "gpstack/text/kernel_parser.hpp"

namespace gpstack {

/// A model whose parts are chosen at run time. The names are those that models print and files hold.
struct ModelRecipe {
  /// "exact", "series", "neighbours", "deep" or "latent".
  std::string model{"exact"};
  /// An expression for `parse_kernel`.
  std::string kernel{"rbf"};
  std::string mean{"constant"};
  std::string likelihood{"gaussian"};
  /// For a deep model.
  DeepOptions layers{};
  /// For "softmax", as `Softmax::classes`.
  Index classes{};
  /// For an exact model.
  ExactOptions exact{};
  /// For a "neighbours" model.
  NeighbourOptions neighbours{};
  /// For a "series" model.
  SeriesOptions series{};
  /// For a "latent" model.
  LatentOptions latent{};
};

namespace detail {

// These are templates so that only a program that calls them pays for compiling every part.

template <class Part>
Part with_classes(Part part, [[maybe_unused]] Index classes) {
  if constexpr (requires { part.classes; }) part.classes = classes;
  return part;
}

template <class Count = Index>
Head head_named(std::string_view mean, std::string_view likelihood, Count classes = 0) {
  std::string names;
  const auto is_named = [&](std::string_view wanted, const std::string& name) {
    append_item(names, name);
    return name == wanted;
  };
  const auto find_mean = [&] {
#define GPSTACK_TRY(M) \
  if (is_named(mean, M::describe())) return erase_mean(with_classes(M(), classes));
    GPSTACK_FOR_EACH_MEAN(GPSTACK_TRY)
#undef GPSTACK_TRY
    fail("there is no built-in mean named \"", mean, "\"; the names are: ", names);
  };
  const auto find_likelihood = [&] {
    names.clear();
#define GPSTACK_TRY(L) \
  if (is_named(likelihood, L::describe())) return erase_likelihood(with_classes(L(), classes));
    GPSTACK_FOR_EACH_LIKELIHOOD(GPSTACK_TRY)
#undef GPSTACK_TRY
    fail("there is no built-in likelihood named \"", likelihood, "\"; the names are: ", names);
  };
  return {find_mean(), find_likelihood()};
}

/// The registry of solvers: a model with one of these names is a regression. The names stand apart, so that a file can
/// be described without compiling any solver.
inline constexpr std::array<std::string_view, 3> solver_names{"exact", "series", "neighbours"};
template <Precision T>
std::shared_ptr<const Solver> solver_named(std::string_view name, const NeighbourOptions& neighbours = {}) {
  if (name == "exact") return cholesky_solver<T>();
  if (name == "series") return series_solver();
  if (name == "neighbours") return neighbour_solver(neighbours);
  return {};
}

inline Regression regression_of(const AnyKernel& kernel, const Head& head, const std::shared_ptr<const Solver>& solver,
                                const ExactOptions& options = {}) {
  if (!head.likelihood->traits().suits_a_solver()) {
    fail(solver->title(), " cannot take the ", head.likelihood->describe(), " likelihood; use a deep one of depth 1");
  }
  return {kernel, head, solver, options};
}

}  // namespace detail

/// A model with no data. T is the precision of its inner arithmetic, but a "series" or "neighbours" model is always
/// double. A mistake in the recipe is an `InputError`.
template <Precision T = double>
AnyModel make_model(const ModelRecipe& recipe) {
  using namespace detail;
  const AnyKernel kernel = KernelParser<>(recipe.kernel).parse();
  const Head head = head_named(recipe.mean, recipe.likelihood, recipe.classes);
  if (auto solver = solver_named<T>(recipe.model, recipe.neighbours)) {
    const Outputs outputs = recipe.model == "series" ? recipe.series.outputs : recipe.neighbours.outputs;
    const ExactOptions options = recipe.model == "exact" ? recipe.exact : ExactOptions{outputs};
    return AnyModel(regression_of(kernel, head, solver, options));
  }
  if (recipe.model == "latent") return AnyModel(latent_model<T>(kernel, head, recipe.latent));
  if (recipe.model != "deep")
    fail("make_model: the model is \"", recipe.model, "\"; give exact, series, neighbours, deep or latent");
  return AnyModel(Variational(kernel, recipe.layers, head, layer_arithmetic<T>()));
}

}  // namespace gpstack
