// Which rows are kept from the fit, so that they can score it.
#pragma once

#include "fit_csv/table_model.hpp"

namespace gpstack::examples {

struct Holdout {
  RowMarks marks{};
  bool is_from_end{};
};

/// The share of so many rows that the options ask for.
Index holdout_size(const Options& options, Index rows);

/// The latest rows if the input is time and the model is automatic or a series, and otherwise a seeded sample.
Holdout hold_out(const TableModel& model, const Rows& rows, const Options& options);

}  // namespace gpstack::examples
