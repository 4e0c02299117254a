// What is checked before the fit: the paths to be written, and a table's numbers.
#pragma once

#include "fit_csv/console.hpp"
#include "fit_csv/table_model.hpp"

namespace gpstack::examples {

/// Throws now if an output could not be written after the fit, or would replace another file of this run.
void check_output_paths(const Options& options);

/// Throws at a value that the library would refuse, and names its line, which the library could not.
void check_values(const Table& table, const Encoded& data, const Encoding& encoding, const Recipe& recipe);

/// Points out numbers that a regression will take, though the user may not have meant one.
void question_targets(const TableModel& model, const Matrix& targets, const Options& options, Console& console);

}  // namespace gpstack::examples
