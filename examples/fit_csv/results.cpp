#include "fit_csv/results.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <utility>

#include "fit_csv/baseline.hpp"
#include "support/importance.hpp"

namespace gpstack::examples {
namespace {

using tools::rounded;
using tools::text;

constexpr std::size_t name_width = 18;

/// A score is NaN if the likelihood has none of that kind.
constexpr std::array<std::pair<const char*, double Scores::*>, 5> score_names{
    {{"rmse", &Scores::rmse},
     {"log_likelihood", &Scores::log_likelihood},
     {"crps", &Scores::crps},
     {"coverage", &Scores::coverage},
     {"accuracy", &Scores::accuracy}}};

/// The library's scores are means over all targets, and so mix their units. These keep the targets apart.
void report_targets(const TableModel& model, const Rows& rows, Console& console) {
  const Matrix mean = model.gp.predict(rows.x).mean;
  const Matrix error = mean - rows.truth(mean.cols());
  const Matrix log_density = rows.y.array().isNaN().select(rows.y, model.gp.log_density(rows.x, rows.y));
  const Index outputs = mean.cols() / rows.y.cols();
  Json all = Json::array();
  for (Index t = 0; const Variable& target : model.encoding.targets()) {
    const double rmse = std::sqrt(mean_of_known(error.middleCols(t * outputs, outputs).cwiseAbs2()));
    const double log_likelihood = mean_of_known(log_density.col(t++));
    console.say("  ", cited(target.name), " alone: rmse ", rounded(rmse), ", log likelihood ", rounded(log_likelihood));
    all.push_back({{"name", target.name}, {"rmse", rmse}, {"log_likelihood", log_likelihood}});
  }
  console.json()["by_target"] = all;
}

std::vector<double> effects_of_inputs(const TableModel& model, const Rows& rows) {
  // A few paths through the hidden layers give enough digits.
  AnyModel rough = model.gp;
  rough.set_draws(8);
  const Matrix truth = rows.truth(rough.predict(Matrix(rows.x.topRows(1))).mean.cols());
  const Index outputs = truth.cols() / rows.y.cols();
  // Each target weighs the same, whatever its units, and one that never varies weighs nothing.
  Vector scale = Vector::Zero(truth.cols());
  for (Index first = 0; first < truth.cols(); first += outputs) {
    const Rows measured = Rows{truth, truth}.where([&](Index i) { return !std::isnan(truth(i, first)); });
    const Matrix target = measured.y.middleCols(first, outputs);
    if (target.rows() == 0 || (target.rowwise() - target.row(0)).isZero(0)) continue;
    const double variance =
        (target.rowwise() - target.colwise().mean()).squaredNorm() / static_cast<double>(target.rows());
    scale.segment(first, outputs).setConstant(1 / std::sqrt(variance * static_cast<double>(rows.y.cols())));
  }
  std::vector<std::vector<Index>> columns(model.encoding.inputs().size());
  for (Index f = 0; const Feature& feature : model.encoding.features()) columns[feature.input].push_back(f++);
  return total_effects([&](const Matrix& x) -> Matrix { return rough.predict(x).mean * scale.asDiagonal(); }, rows.x,
                       columns);
}

/// The likeliest class, then each class's probability and variances.
void add_classes(std::vector<OutputColumn>& columns, const std::string& prefix, const Variable& target,
                 const Prediction& p, Index first, Index outputs) {
  Matrix probability(p.mean.rows(), std::ssize(target.categories));
  probability.rightCols(outputs) = p.mean.middleCols(first, outputs);
  if (outputs == 1) probability.col(0) = 1 - probability.col(1).array();
  std::vector<double> likeliest;
  for (Index i = 0, best = 0; i < probability.rows(); ++i) {
    probability.row(i).maxCoeff(&best);
    likeliest.push_back(static_cast<double>(best));
  }
  columns.push_back({prefix + "class", likeliest, target.categories});
  for (Index c = 0; const std::string& name : target.categories) {
    columns.push_back({text(prefix, "probability_", name), Vector(probability.col(c++))});
  }
  for (Index o = 0; o < outputs; ++o) {
    const std::string suffix = outputs == 1 ? "" : '_' + target.categories[static_cast<std::size_t>(o)];
    columns.push_back({text(prefix, "epistemic", suffix), Vector(p.epistemic.col(first + o))});
    columns.push_back({text(prefix, "aleatoric", suffix), Vector(p.aleatoric.col(first + o))});
  }
}

}  // namespace

void say_scores(const std::vector<Scores>& models, double level, Console& console) {
  for (const auto& [key, score] : score_names) {
    if (std::isnan(models.front().*score)) continue;
    std::string name = key;
    std::ranges::replace(name, '_', ' ');
    std::string line = padded(name, name_width);
    for (const Scores& scores : models) line += padded(std::isnan(scores.*score) ? "none" : rounded(scores.*score), 12);
    if (name == "coverage") line += text("of ", percent(level), " intervals");
    console.say("  ", trim(line));
  }
}

void add_scores(Json& json, const Scores& scores) {
  for (const auto& [key, score] : score_names) json[key] = scores.*score;
}

void report_scores(const TableModel& model, const Rows& known, const Rows& rows, double level, Console& console) {
  const Scores scores = evaluate(model.gp, rows.x, rows.y, level);
  const Baseline baseline = baseline_for(model, known, rows, level);
  console.say("  ", padded("", name_width), padded("model", 12), "baseline: ", baseline.name,
              baseline.season > 0 ? text(", ", baseline.season, " steps back") : "");
  say_scores({scores, baseline.scores}, level, console);
  add_scores(console.json(), scores);
  if (rows.y.cols() > 1) report_targets(model, rows, console);
  Json& json = console.json()["baseline"] = {{"name", baseline.name}};
  if (baseline.season > 0) json["season"] = baseline.season;
  add_scores(json, baseline.scores);
  if (scores.rmse > baseline.scores.rmse && rows.size() >= 20) {
    console.note(text("the baseline (", baseline.name, ") has a lower rmse than the model on these rows"));
  }
  // Chance explains a shortfall of up to three standard errors of a share.
  const double chance = 3 * std::sqrt(level * (1 - level) / static_cast<double>(rows.size()));
  if (scores.coverage < level - std::max(chance, 0.1)) {
    console.warn("low_coverage",
                 text("the ", percent(level), " intervals hold only ", rounded(100 * scores.coverage, 2),
                      "% of these rows, so the error bars are too narrow; check that the rows are like "
                      "the fitted ones, or try another model"));
  }
}

std::vector<std::size_t> report_inputs(const TableModel& model, const Rows& rows, Console& console) {
  constexpr std::size_t most_shown = 15;
  constexpr double longest_bar = 30;
  const std::vector<Variable>& inputs = model.encoding.inputs();
  const std::vector<double> effects = effects_of_inputs(model, rows.at_most(512));
  Json::object_t json;
  for (std::size_t i = 0; i < inputs.size(); ++i) json.emplace_back(inputs[i].name, effects[i]);
  console.json()["importance"] = json;

  std::vector<std::size_t> order(inputs.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, [&](std::size_t a, std::size_t b) { return effects[a] > effects[b]; });
  order.resize(std::min(order.size(), most_shown));
  std::size_t width = name_width;
  for (const std::size_t i : order) width = std::max(width, std::min<std::size_t>(inputs[i].name.size() + 2, 40));
  console.say("\nWhich inputs matter (the effect of shuffling each, in variances of the target)");
  for (const std::size_t i : order) {
    const double bar = std::round(longest_bar * effects[i] / std::max(effects[order.front()], 0.1));
    console.say("  ", trim(padded(inputs[i].name, width) + padded(rounded(std::round(1000 * effects[i]) / 1000), 8) +
                           std::string(static_cast<std::size_t>(bar >= 1 ? bar : 0), '#')));
  }
  if (inputs.size() > most_shown) console.say("  and ", inputs.size() - most_shown, " more, which --json lists");
  return order;
}

std::vector<OutputColumn> prediction_columns(const TableModel& model, const Matrix& x, double level) {
  const std::vector<Variable>& targets = model.encoding.targets();
  const Prediction p = model.gp.predict(x);
  const Interval range = model.recipe.classifies() ? Interval{} : model.gp.interval(x, level);
  const Index outputs = p.mean.cols() / std::ssize(targets);
  std::vector<OutputColumn> columns;
  for (Index t = 0; const Variable& target : targets) {
    const std::string prefix = targets.size() > 1 ? target.name + '_' : "";
    const auto add = [&](const char* name, const Matrix& all) {
      columns.push_back({prefix + name, Vector(all.col(t))});
    };
    if (model.recipe.classifies()) {
      add_classes(columns, prefix, target, p, t * outputs, outputs);
    } else {
      add("mean", p.mean);
      add("epistemic", p.epistemic);
      add("aleatoric", p.aleatoric);
      add("lower", range.lower);
      add("upper", range.upper);
    }
    ++t;
  }
  return columns;
}

}  // namespace gpstack::examples
