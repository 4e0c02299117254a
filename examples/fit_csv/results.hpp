// What is told of a fitted model: its scores, the inputs that matter, and its predictions as CSV.
#pragma once

#include <string>
#include <vector>

#include "fit_csv/console.hpp"
#include "fit_csv/table_model.hpp"
#include "support/writers.hpp"

namespace gpstack::examples {

/// A line for each score, with a column for each model.
void say_scores(const std::vector<Scores>& models, double level, Console& console);
void add_scores(Json& json, const Scores& scores);

/// Sets the scores on `rows` beside those of a baseline that has seen the `known` rows.
void report_scores(const TableModel& model, const Rows& known, const Rows& rows, double level, Console& console);
/// Returns the inputs that were shown, the most important first.
std::vector<std::size_t> report_inputs(const TableModel& model, const Rows& rows, Console& console);

/// The columns that follow a table's own in the predictions file.
std::vector<OutputColumn> prediction_columns(const TableModel& model, const Matrix& x, double level);

}  // namespace gpstack::examples
