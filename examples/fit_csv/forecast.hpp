// The rows that --horizon asks for, and their predictions as CSV.
#pragma once

#include <string>

#include "fit_csv/console.hpp"
#include "fit_csv/table_model.hpp"

namespace gpstack::examples {

/// The future times. It throws if the model cannot forecast, so call it before the fit.
Vector plan_forecast(const TableModel& model, const Options& options, Console& console);

/// A row for each series at each time, with the time written as the table writes it.
std::string forecast_csv(const TableModel& model, const Vector& times, double level);

}  // namespace gpstack::examples
