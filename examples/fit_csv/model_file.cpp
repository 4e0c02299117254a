#include "fit_csv/model_file.hpp"

#include <algorithm>
#include <sstream>

#include "fit_csv/selection.hpp"
#include "gpstack/io.hpp"

namespace gpstack::examples {
namespace {

/// The names of our metadata.
constexpr const char* columns_label = "fit_csv.columns";
constexpr const char* rows_label = "fit_csv.rows_key";
constexpr const char* time_label = "fit_csv.time";

Recipe recipe_in(const FileInfo& info) {
  Recipe recipe{info.model, info.kernels.front(), info.mean, info.likelihood};
  if (recipe.is_deep()) recipe.depth = info.depth;
  return recipe;
}

/// It is 0 for a regression.
std::size_t classes_in(const AnyModel& gp, const Recipe& recipe) {
  if (!recipe.classifies()) return 0;
  return recipe.likelihood == "bernoulli" ? 2 : static_cast<std::size_t>(gp.outputs() / gp.targets());
}

std::string time_to_text(const TimeInput& time) {
  Json series = Json::array();
  for (const auto row : time.series.rowwise()) series.push_back(std::vector<double>(row.begin(), row.end()));
  const Timeline& line = time.line;
  const Json json{{"input", time.input},          {"last", line.last},        {"step", line.step},
                  {"months", line.months},        {"day", line.day},          {"skips_weekends", line.skips_weekends},
                  {"format", line.format.pieces}, {"zone", line.format.zone}, {"series", series}};
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

/// It is empty if the text is damaged or does not suit the columns, since only a forecast needs it.
std::optional<TimeInput> time_from_text(const std::string& text, const std::vector<Variable>& inputs) try {
  const Json json = Json::parse(text);
  const auto input = json.at("input").get<std::size_t>();
  const Timeline line{inputs.at(input).kind,
                      json.at("last"),
                      json.at("step"),
                      json.at("months"),
                      json.at("day"),
                      json.at("skips_weekends"),
                      {json.at("format").get<std::vector<std::string>>(), json.at("zone")}};
  const Json& rows = json.at("series");
  if (!line.is_sound() || rows.empty()) return {};
  Matrix series = Matrix::Constant(std::ssize(rows), std::ssize(inputs), no_value);
  for (std::size_t s = 0; s < rows.size(); ++s) {
    for (std::size_t j = 0; j < inputs.size(); ++j) {
      if (rows.at(0).at(j).is_null()) continue;
      const auto category = rows.at(s).at(j).get<double>();
      if (category < 0 || category >= static_cast<double>(inputs[j].categories.size())) return {};
      series(static_cast<Index>(s), static_cast<Index>(j)) = category;
    }
  }
  return TimeInput{static_cast<Index>(input), line, series};
} catch (const std::exception&) {
  return {};
}

}  // namespace

Recipe recipe_of(const AnyModel& gp) {
  std::stringstream file;
  save(gp, file);
  return recipe_in(describe_file(file));
}

SavedModel load_table_model(const std::string& path) {
  FileInfo info = describe_file(path);
  if (info.model == "latent") {
    tools::fail<FileError>("--load: ", path,
                           " holds a LatentGP, whose inputs are no columns of a table; load it from C++");
  }
  AutoGP automatic;
  if (info.automatic) load(automatic, path);
  const AnyModel gp = info.automatic ? AnyModel(automatic) : load_model(path);
  if (!gp.is_ready()) tools::fail<FileError>("--load: the model in ", path, " has no data; fit it and save again");
  const Recipe recipe = recipe_in(info);

  const auto inputs = static_cast<std::size_t>(gp.inputs());
  const auto targets = static_cast<std::size_t>(gp.targets());
  const std::size_t classes = classes_in(gp, recipe);
  const bool named = info.metadata.contains(columns_label);
  const Encoding encoding = named ? Encoding::from_text(info.metadata[columns_label])
                                  : Encoding::by_position(inputs, targets, classes, info.automatic);
  const auto suits = [&](const Variable& target) { return target.categories.size() == classes; };
  if (encoding.features().size() != inputs || encoding.targets().size() != targets ||
      encoding.keeps_gaps() != info.automatic || !std::ranges::all_of(encoding.targets(), suits)) {
    tools::fail<FileError>("--load: the columns named in ", path, " do not suit its model; fit and save again");
  }
  TableModel model{encoding, recipe, gp, time_from_text(info.metadata[time_label], encoding.inputs())};
  if (info.automatic) model.selection = selection_of(automatic);
  return {model, info.metadata[rows_label], named};
}

void save_table_model(const TableModel& model, const std::string& rows_key, const std::string& path) {
  Metadata metadata{{columns_label, model.encoding.to_text()}, {rows_label, rows_key}};
  if (model.time) metadata[time_label] = time_to_text(*model.time);
  save(model.gp, path, metadata);
}

}  // namespace gpstack::examples
