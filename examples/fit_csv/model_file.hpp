// A model file, with the columns that its model reads.
#pragma once

#include <string>

#include "fit_csv/table_model.hpp"

namespace gpstack::examples {

struct SavedModel {
  TableModel model;
  /// The key of the rows that it last learned from, if the file says.
  std::string rows_key{};
  /// If not, as in a file from C++ or Python, the columns are taken by position: the inputs, and then the targets.
  bool names_columns{};
};

/// The parts of a model, as its file names them. It writes the model to memory, since an `AnyModel` does not tell its
/// kernel, its mean or its depth.
Recipe recipe_of(const AnyModel& gp);

SavedModel load_table_model(const std::string& path);
void save_table_model(const TableModel& model, const std::string& rows_key, const std::string& path);

}  // namespace gpstack::examples
