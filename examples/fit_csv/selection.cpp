#include "fit_csv/selection.hpp"

#include <charconv>
#include <cmath>
#include <sstream>

#include "fit_csv/model_file.hpp"
#include "fit_csv/recipe.hpp"
#include "fit_csv/training.hpp"
#include "gpstack/io.hpp"

namespace gpstack::examples {
namespace {

using tools::text;

AutoOptions auto_options_of(const TableModel& model, double effort) {
  AutoOptions options{.task = model.classifies() ? Task::classification : Task::regression, .effort = effort};
  for (Index j = 0; j < std::ssize(model.encoding.inputs()); ++j) {
    if (model.input(j).kind == Kind::text) options.categorical.push_back(j);
  }
  if (model.time) options.time = model.time->input;
  return options;
}

bool are_counts(const Matrix& y) {
  return (y.array().isNaN() || (y.array() >= 0 && y.array() == y.array().floor())).all();
}

/// A Poisson likelihood would refuse later targets that are no counts. Moving one target by its last bit rules it out.
void rule_out_counts(Matrix& y) {
  Index row = 0;
  y.col(0).maxCoeff<Eigen::PropagateNumbers>(&row);
  y(row, 0) = std::nextafter(y(row, 0), HUGE_VAL);
}

}  // namespace

FitReport select_model(TableModel& model, Rows rows, const Rows& later, const Options& options, Console& console) {
  if (are_counts(rows.y) && !are_counts(later.y)) rule_out_counts(rows.y);
  AutoGP gp(auto_options_of(model, options.effort));
  FitReport report =
      train(gp, rows, fit_options_of(options),
            text("Fitting the models that could suit ", rows_in_words(rows.size()), ", to keep the best"), console);
  model.recipe = recipe_of(gp);
  model.gp = gp;
  const std::size_t trials = model.selection.emplace(selection_of(gp)).trials.size();
  console.note(text("chose ", kind_in_words(model.recipe),
                    trials > 0 ? " after " + counted(trials, "trial") : " without trials", "; --model overrules this"));
  return report;
}

Selection selection_of(const AutoGP& gp) {
  // The parameters are left off, since they belong to columns that the user never sees.
  const std::string whole = (std::ostringstream() << gp).str();
  const std::string parameters = (std::ostringstream() << static_cast<const AnyModel&>(gp)).str();
  return {gp.description(), gp.trials(), std::string(trim(whole.substr(0, whole.rfind(parameters))))};
}

void keep_winner(TableModel& model) {
  std::stringstream file;
  save(model.gp, file);
  model.gp = load_model(file);
}

std::optional<Index> row_limit(const TableModel& model) {
  if (!model.selection) return {};
  std::string_view words = model.selection->description;
  // Its description then starts as in "exact on 3000 rows: ".
  const std::size_t on = words.substr(0, words.find(':')).find(" on ");
  if (on == std::string_view::npos) return {};
  words.remove_prefix(on + 4);
  Index rows = 0;
  std::from_chars(words.data(), words.data() + words.size(), rows);
  return rows > 0 ? std::optional(rows) : std::nullopt;
}

void add_selection(Json& json, const Selection& selection) {
  json["description"] = selection.description;
  Json& trials = json["trials"] = Json::array();
  for (const Trial& trial : selection.trials) {
    trials.push_back({{"description", trial.description},
                      {"log_likelihood", trial.log_likelihood},
                      {"standard_error", trial.standard_error},
                      {"rows", trial.rows},
                      {"chosen", trial.chosen}});
  }
}

}  // namespace gpstack::examples
