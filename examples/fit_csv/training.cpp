#include "fit_csv/training.hpp"

#ifdef _WIN32
#include <io.h>
#else
#include <unistd.h>
#endif

#include <atomic>
#include <chrono>
#include <csignal>

#include "gpstack/runtime.hpp"
#include "support/text.hpp"

namespace gpstack::examples {
namespace {

using tools::fail;
using tools::rounded;
using tools::text;

/// An exact step costs n³, and beyond this a deep GP is the quicker.
constexpr Index most_exact_rows = 2000;

std::atomic<bool> fitting{false};
/// When the first Ctrl-C came, in seconds; 0 until then.
std::atomic<double> interrupted_at{0};

/// The first Ctrl-C of a fit ends the fit, and any other the program. `timeout` sends its signal twice in a moment.
void on_interrupt(int signal) {
  const double now = std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
  if (fitting && interrupted_at == 0) interrupted_at = now;
  const bool quit = interrupted_at == 0 || now > interrupted_at + 0.25;
  std::signal(signal, quit ? SIG_DFL : on_interrupt);
  if (quit) std::raise(signal);
}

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

/// The column of x that is a series' time: the first of dates, or else the first of numbers that is not a flag.
Index time_column(const Encoding& encoding, const Matrix& x) {
  const std::vector<Feature> features = encoding.features();
  const auto input_of = [&](Index d) -> const Variable& {
    return encoding.inputs()[features[static_cast<std::size_t>(d)].input];
  };
  const auto merit = [&](Index d) {
    if (input_of(d).kind == Kind::text) return 0;
    if (input_of(d).kind == Kind::date) return 3;
    const auto values = x.col(d).array();
    return (values > values.minCoeff() && values < values.maxCoeff()).any() ? 2 : 1;
  };
  Index time = 0;
  for (Index d = 1; d < x.cols(); ++d) time = merit(d) > merit(time) ? d : time;
  if (merit(time) == 0) fail("--model series needs an input of dates or numbers, but all are categories");

  const auto clock = std::ranges::find(encoding.inputs(), Kind::clock, &Variable::kind);
  const auto days = x.col(time).array();
  if (input_of(time).kind == Kind::date && clock != encoding.inputs().end() && (days == days.floor()).all()) {
    fail("--model series needs the time in one column, but ", cited(input_of(time).name), " has the day and ",
         cited(clock->name), " the time of day; join them, as in 2024-01-31 14:30, or leave one out of --inputs");
  }
  return time;
}

/// The kernel reads the time. The other inputs can act only through the mean.
Recipe with_series_parts(Recipe recipe, const Encoding& encoding, const Matrix& x, Console& console) {
  if (recipe.mean.empty() && x.cols() > 1) recipe.mean = "linear";
  if (recipe.kernel.find("on(") != std::string::npos) return recipe;
  const Index time = time_column(encoding, x);
  // A series drifts and wiggles. docs/series.md compares other choices.
  if (recipe.kernel.empty()) recipe.kernel = "matern52 + matern12";
  if (time > 0) recipe.kernel = text("on([", time, "], ", recipe.kernel, ')');
  if (x.cols() > 1) {
    console.note(text("the time is ", cited(encoding.features()[static_cast<std::size_t>(time)].name),
                      ", and the other inputs ",
                      recipe.mean == "linear" ? "act through the linear mean" : "have no effect without --mean linear",
                      "; dates come before numbers, and otherwise --inputs sets the order"));
  }
  return recipe;
}

/// Empty if nothing does.
std::string what_rules_out_exact(const Recipe& recipe, std::size_t targets) {
  const std::string_view name =
      recipe.uses_neighbours() ? "a nearest-neighbour GP" : (recipe.is_series() ? "a series GP" : "an exact GP");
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

Recipe choose_recipe(const Options& options, const Encoding& encoding, const Matrix& x, Index rows, Console& console) {
  Recipe recipe = options.recipe.is_series() ? with_series_parts(options.recipe, encoding, x, console) : options.recipe;
  recipe = with_usual_parts(recipe, encoding.inputs().size() == 2 && encoding.features().size() == 2);
  if (recipe.likelihood.empty()) recipe.likelihood = likelihood_for(encoding.targets());
  check_classes(recipe, encoding.targets());
  std::string obstacle = what_rules_out_exact(recipe, encoding.targets().size());
  if (!recipe.model.empty() && !recipe.is_deep() && !obstacle.empty()) {
    fail("--model: ", obstacle, "; give --model deep --depth 1, which is a sparse variational GP");
  }

  if (obstacle.empty() && recipe.likelihood == "student_t")
    obstacle = "that is quicker than an exact GP with heavy tails";

  const bool small = rows <= most_exact_rows;
  // Where the choice falls on depth 1 anyway, --inducing and --batch tune that model and must not deepen it.
  const bool sparse = small && !obstacle.empty();
  if (recipe.model.empty() && (recipe.depth || (!sparse && (recipe.inducing || options.batch)))) recipe.model = "deep";
  if (recipe.model.empty()) {
    recipe.model = small && obstacle.empty() ? "exact" : "deep";
    std::string why = text("there are ", small ? "at most " : "over ", most_exact_rows, " rows to fit");
    if (sparse) {
      recipe.depth = 1;
      why = obstacle;
    }
    console.note(text("chose ", recipe.is_deep() ? "a deep GP" : "an exact GP", recipe.depth ? " of depth 1" : "",
                      ", since ", why, "; ", recipe.depth ? "--depth" : "--model", " overrules this",
                      !small && encoding.features().size() <= 3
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

std::string in_words(const Recipe& recipe) {
  return text(recipe.uses_neighbours() ? "nearest-neighbour" : recipe.model, " GP (",
              recipe.depth ? text("depth ", *recipe.depth, ", ") : "", "kernel ", recipe.kernel, ", ", recipe.mean,
              " mean, ", recipe.likelihood, " likelihood)");
}

FitOptions fit_options_of(const Options& options) {
  return {.steps = options.steps, .batch = options.batch, .restarts = options.restarts, .seed = options.seed};
}

FitReport train(AnyModel& gp, const Rows& rows, FitOptions options, const std::string& opening, Console& console) {
  fitting = true;
  interrupted_at = 0;
  std::signal(SIGINT, on_interrupt);
  console.say(opening);
  options.progress = [bar = isatty(2) != 0 ? progress_bar() : ProgressCallback{}](const Progress& now) {
    return (!bar || bar(now)) && interrupted_at == 0;
  };
  FitReport report = gp.fit(rows.x, rows.y, options);
  options.progress = nullptr;  // which ends the bar's line
  fitting = false;

  const bool interrupted = report.stop == Stop::callback;
  console.say("  ", interrupted ? "interrupted" : report.reason(), ": objective ", rounded(report.objective, 7),
              " after ", report.steps, " steps, ", rounded(report.seconds, 3), " s");
  if (interrupted) console.note(text("Ctrl-C ended the fit at step ", report.steps, "; what it had learned is kept"));
  console.warn(report);
  return report;
}

FitReport give_back(AnyModel& gp, const Recipe& recipe, const Rows& part, const Rows& all, FitOptions options,
                    const FitReport& first, Console& console) {
  const std::string opening = text("\nGiving the held-out rows back, so that the final model knows all ", all.size());
  if (!recipe.is_deep()) {
    console.say(opening, "; the parameters stay.");
    FitReport report = gp.condition(all.x, all.y);
    console.warn(report);
    return report;
  }
  // At other scales a model starts afresh, and then needs the whole schedule.
  if (!Scales::of(part.x).differs_from(Scales::of(all.x)) && !Scales::of(part.y).differs_from(Scales::of(all.y))) {
    options.steps = (first.steps / (options.restarts + 1) + 3) / 4;
    options.rate = 0.005;
    options.restarts = 0;
  }
  return train(gp, all, options, opening + "; training goes on.", console);
}

}  // namespace gpstack::examples
