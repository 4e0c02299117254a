// One lengthscale cannot suit both a jump and the smooth curve around it. A deep GP stretches its input at the jump.
#include <cmath>

#include "fit_csv/commands.hpp"
#include "fit_csv/plot_scene.hpp"
#include "fit_csv/recipe.hpp"
#include "fit_csv/results.hpp"
#include "fit_csv/training.hpp"

namespace gpstack::examples {
namespace {

using tools::text;

/// At even steps from −1 to 1.
Rows simulate(Index count, std::uint64_t key) {
  tools::Random random(key);
  Rows rows{Vector::LinSpaced(count, -1, 1), Matrix(count, 1)};
  for (Index i = 0; i < count; ++i) {
    rows.y(i) = (rows.x(i) < 0 ? -0.7 : 0.7) + 0.25 * std::sin(4 * rows.x(i)) + 0.05 * random.normal();
  }
  return rows;
}

}  // namespace

void demonstrate(const Options& options, Console& console) {
  const Rows training = simulate(200, tools::key_of(options.seed, 0));
  const Rows test = simulate(1000, tools::key_of(options.seed, 1));
  const Recipe exact = with_usual_parts({"exact", options.recipe.kernel, options.recipe.mean, "gaussian"});
  Recipe deep = exact;
  deep.model = "deep";
  deep.depth = options.recipe.depth.value_or(3);
  deep.inducing = options.recipe.inducing.value_or(30);
  console.say("No file was given, so this is a demonstration: ", training.size(),
              " noisy points of a function with a jump.\n");

  Figure figure({.columns = 2, .panel_width = 470, .panel_height = 340});
  std::vector<Scores> scores;
  double seconds = 0;
  for (const Recipe& recipe : {exact, deep}) {
    AnyModel gp = make_gp(recipe);
    const FitReport report =
        train(gp, training, fit_options_of(options), text("Fitting the ", in_words(recipe)), console);
    Panel& panel = figure.panel(scores.size());
    scores.push_back(evaluate(gp, test.x, test.y, options.level));
    seconds += report.seconds;

    Json& json = console.json()[recipe.model];
    add_scores(json, scores.back());
    json["seconds"] = report.seconds;
    panel.title(recipe.is_deep() ? text("Deep GP of depth ", *recipe.depth) : "Exact GP");
    panel.x_axis({.label = "x", .min = -1.02, .max = 1.02}).y_axis({.label = "y", .min = -1.3, .max = 1.3});
    const Vector grid = Vector::LinSpaced(409, -1.02, 1.02);
    Curves(gp, grid, grid, options.level).draw(panel, 0);
    panel.scatter(training.x, training.y, {"data", ink, 0.65});
  }

  console.say('\n', padded(text("On ", test.size(), " new points"), 20), padded("exact", 12), "deep");
  say_scores(scores, options.level, console);
  add_scores(console.json(), scores.back());
  figure.save(options.plot);
  console.json().update({{"model", "deep"}, {"seconds", seconds}, {"plot", options.plot}});
  console.say("\nDrew both in ", options.plot, ". For a table of your own, give its name; --help lists the options.");
}

}  // namespace gpstack::examples
