// Fitting a model, with progress on a terminal and an ear for Ctrl-C.
#pragma once

#include <string>

#include "fit_csv/console.hpp"
#include "fit_csv/rows.hpp"
#include "fit_csv/table_model.hpp"

namespace gpstack::examples {

FitOptions fit_options_of(const Options& options);

/// Says `opening`, fits, and says how the fit ended. After a Ctrl-C the report's `stop` is `Stop::callback`.
FitReport train(AnyModel& gp, const Rows& rows, FitOptions options, const std::string& opening, Console& console);

/// Lets a model learn from `all` rows, which are the `fitted` and the `held` ones, at a fraction of the cost of its
/// `first` fit. Returns false if it can take no more rows.
bool give_back(TableModel& model, const Rows& fitted, const Rows& held, const Rows& all, FitOptions options,
               const FitReport& first, Console& console);

}  // namespace gpstack::examples
