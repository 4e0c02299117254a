#include "fit_csv/recipe.hpp"

#include "gpstack/runtime.hpp"
#include "support/matrices.hpp"

namespace gpstack::examples {
namespace {

using tools::fail;
using tools::text;

/// An exact step costs n³, and beyond this a deep GP is the quicker.
constexpr Index most_exact_rows = 2000;

std::string likelihood_for(const std::vector<Variable>& targets) {
  if (targets.front().kind != Kind::text) return "gaussian";
  return targets.front().categories.size() == 2 ? "bernoulli" : "softmax";
}

void check_classes(const Recipe& recipe, const std::vector<Variable>& targets) {
  for (const Variable& target : targets) {
    const std::size_t classes = target.categories.size();
    if (classes != targets.front().categories.size()) {
      fail("--target: ", cited(targets.front().name), " has ", targets.front().categories.size(), " classes, but ",
           cited(target.name), " has ", classes, "; fit one at a time");
    }
    if (recipe.likelihood == "bernoulli" && classes != 2) {
      fail("--likelihood bernoulli takes two classes, but ", cited(target.name), " has ", classes, ": ",
           cited_list(target.categories), "; give --likelihood softmax");
    }
  }
}

/// The kernel reads the time. The other inputs can act only through the mean.
Recipe with_series_parts(Recipe recipe, const Encoding& encoding, const Matrix& x,
                         const std::optional<TimeInput>& found, Console& console) {
  if (recipe.mean.empty() && x.cols() > 1) recipe.mean = "linear";
  if (recipe.kernel.find("on(") != std::string::npos) return recipe;
  const auto input =
      static_cast<std::size_t>(found ? found->input : time_of_series(encoding, by_input(encoding, x), ""));
  const Variable& time = encoding.inputs()[input];
  const std::vector<Feature> features = encoding.features();
  const Index column = std::ranges::find(features, input, &Feature::input) - features.begin();

  const auto clock = std::ranges::find(encoding.inputs(), Kind::clock, &Variable::kind);
  const auto days = x.col(column).array();
  if (time.kind == Kind::date && clock != encoding.inputs().end() && (days == days.floor()).all()) {
    fail("--model series needs the time in one column, but ", cited(time.name), " has the day and ", cited(clock->name),
         " the time of day; join them, as in 2024-01-31 14:30, or leave one out of --inputs");
  }
  // A series drifts and wiggles. docs/series.md compares other choices.
  if (recipe.kernel.empty()) recipe.kernel = "matern52 + matern12";
  if (column > 0) recipe.kernel = text("on([", column, "], ", recipe.kernel, ')');
  if (x.cols() > 1) {
    console.note(text("the time is ", cited(time.name), ", and the other inputs ",
                      recipe.mean == "linear" ? "act through the linear mean" : "have no effect without --mean linear",
                      "; --time names another"));
  }
  return recipe;
}

/// Why a model without layers cannot take this likelihood for so many targets. It is empty if it can.
std::string what_needs_layers(const Recipe& recipe, std::size_t targets) {
  const std::string name = kind_in_words(recipe);
  if (!is_one_of(recipe.likelihood, {"gaussian", "warped_gaussian", "student_t", "bernoulli", "poisson"})) {
    return text(name, " cannot take the ", recipe.likelihood, " likelihood");
  }
  if (targets == 1 || recipe.likelihood == "gaussian") return {};
  return text(name, " takes only one target with the ", recipe.likelihood, " likelihood");
}

}  // namespace

Recipe with_usual_parts(Recipe recipe, bool is_plane) {
  // A map has smooth and rough detail, often a trend, and often a grain. docs/maps.md compares other choices.
  const std::string for_maps = is_plane ? "sheared(matern52 + matern12)" : "matern32 + matern12";
  if (recipe.kernel.empty()) recipe.kernel = recipe.uses_neighbours() ? for_maps : "rbf";
  if (recipe.mean.empty()) recipe.mean = recipe.uses_neighbours() ? "linear" : "constant";
  return recipe;
}

Recipe choose_recipe(const Options& options, const Encoding& encoding, const Matrix& x,
                     const std::optional<TimeInput>& time, Index rows, Console& console) {
  Recipe recipe = options.recipe;
  check_classes(recipe, encoding.targets());
  if (recipe.is_automatic()) return recipe;
  if (options.saving_rules_out_auto) {
    console.note(
        "--save without --model keeps a model of the usual parts; give --model auto to try others, and save the best");
  }
  if (recipe.is_series()) recipe = with_series_parts(recipe, encoding, x, time, console);
  recipe = with_usual_parts(recipe, encoding.inputs().size() == 2 && encoding.features().size() == 2);
  if (recipe.likelihood.empty()) recipe.likelihood = likelihood_for(encoding.targets());
  std::string obstacle = what_needs_layers(recipe, encoding.targets().size());
  if (!recipe.model.empty() && !recipe.is_deep() && !obstacle.empty()) {
    fail("--model: ", obstacle, "; give --model deep --depth 1, which is a sparse variational GP");
  }

  if (obstacle.empty() && recipe.likelihood == "student_t")
    obstacle = "that is quicker than an exact GP with heavy tails";

  const bool few_rows = rows <= most_exact_rows;
  // Where the choice falls on depth 1 anyway, --inducing and --batch tune that model and must not deepen it.
  const bool sparse = few_rows && !obstacle.empty();
  if (recipe.model.empty() && (recipe.depth || (!sparse && (recipe.inducing || options.batch)))) recipe.model = "deep";
  if (recipe.model.empty()) {
    recipe.model = few_rows && obstacle.empty() ? "exact" : "deep";
    std::string why = text("there are ", few_rows ? "at most " : "over ", most_exact_rows, " rows to fit");
    if (sparse) {
      recipe.depth = 1;
      why = obstacle;
    }
    console.note(text("chose ", kind_in_words(recipe), ", since ", why, "; ", recipe.depth ? "--depth" : "--model",
                      " overrules this",
                      !few_rows && encoding.features().size() <= 3
                          ? text(", and --model ", encoding.features().size() == 1 ? "series" : "neighbours",
                                 " holds finer detail in so few inputs")
                          : ""));
  }
  if (recipe.is_deep() && !recipe.depth) recipe.depth = 2;
  return recipe;
}

AnyModel make_gp(const Recipe& recipe, Index classes) {
  const DeepOptions layers{.depth = recipe.depth.value_or(2), .inducing = recipe.inducing};
  ModelRecipe whole{recipe.model, recipe.kernel, recipe.mean, recipe.likelihood, layers, classes};
  if (recipe.neighbours) whole.neighbours.neighbours = *recipe.neighbours;
  return make_model(whole);
}

std::string kind_in_words(const Recipe& recipe) {
  if (recipe.is_deep()) return recipe.depth ? text("a deep GP of depth ", *recipe.depth) : "a deep GP";
  return recipe.is_series() ? "a series GP" : (recipe.uses_neighbours() ? "a nearest-neighbour GP" : "an exact GP");
}

std::string in_words(const Recipe& recipe) {
  return text(recipe.uses_neighbours() ? "nearest-neighbour" : recipe.model, " GP (",
              recipe.depth ? text("depth ", *recipe.depth, ", ") : "", "kernel ", recipe.kernel, ", ", recipe.mean,
              " mean, ", recipe.likelihood, " likelihood)");
}

}  // namespace gpstack::examples
