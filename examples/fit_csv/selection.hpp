// --model auto: handing a table to an `AutoGP`, and telling what it chose.
#pragma once

#include <optional>

#include "fit_csv/console.hpp"
#include "fit_csv/table_model.hpp"

namespace gpstack::examples {

/// Runs the trials on `rows`, and leaves the winner in `model` with its recipe and selection. The winner can also
/// score and learn from the targets of `later`.
FitReport select_model(TableModel& model, Rows rows, const Rows& later, const Options& options, Console& console);

Selection selection_of(const AutoGP& gp);

/// From now on, a fit trains the winner further and holds no trials.
void keep_winner(TableModel& model);

/// Set if the winner is an exact GP on a sample of the rows, since all would cost too much.
std::optional<Index> row_limit(const TableModel& model);

/// The members `description` and `trials`.
void add_selection(Json& json, const Selection& selection);

}  // namespace gpstack::examples
