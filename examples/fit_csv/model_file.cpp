#include "fit_csv/model_file.hpp"

#include <algorithm>

#include "gpstack/io.hpp"

namespace gpstack::examples {
namespace {

/// The names of our metadata.
constexpr const char* columns_label = "fit_csv.columns";
constexpr const char* rows_label = "fit_csv.rows_key";

/// It is 0 for a regression.
std::size_t classes_in(const AnyModel& gp, const Recipe& recipe) {
  if (!recipe.classifies()) return 0;
  return recipe.likelihood == "bernoulli" ? 2 : static_cast<std::size_t>(gp.outputs() / gp.targets());
}

}  // namespace

SavedModel load_table_model(const std::string& path) {
  FileInfo info = describe_file(path);
  if (info.model == "latent") {
    tools::fail<FileError>("--load: ", path,
                           " holds a LatentGP, whose inputs are no columns of a table; load it from C++");
  }
  const AnyModel gp = load_model(path);
  if (!gp.is_ready()) tools::fail<FileError>("--load: the model in ", path, " has no data; fit it and save again");
  Recipe recipe{info.model, info.kernels.front(), info.mean, info.likelihood};
  if (recipe.is_deep()) recipe.depth = info.depth;

  const auto inputs = static_cast<std::size_t>(gp.inputs());
  const auto targets = static_cast<std::size_t>(gp.targets());
  const std::size_t classes = classes_in(gp, recipe);
  const bool named = info.metadata.contains(columns_label);
  const Encoding encoding =
      named ? Encoding::from_text(info.metadata[columns_label]) : Encoding::by_position(inputs, targets, classes);
  const auto suits = [&](const Variable& target) { return target.categories.size() == classes; };
  if (encoding.features().size() != inputs || encoding.targets().size() != targets ||
      !std::ranges::all_of(encoding.targets(), suits)) {
    tools::fail<FileError>("--load: the columns named in ", path, " do not suit its model; fit and save again");
  }
  return {{encoding, recipe, gp}, info.metadata[rows_label], named};
}

void save_table_model(const TableModel& model, const std::string& rows_key, const std::string& path) {
  save(model.gp, path, {{columns_label, model.encoding.to_text()}, {rows_label, rows_key}});
}

}  // namespace gpstack::examples
