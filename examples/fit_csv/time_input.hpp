// Which input of a table is time, and which categories tell its series apart.
#pragma once

#include <optional>
#include <vector>

#include "fit_csv/options.hpp"
#include "fit_csv/rows.hpp"

namespace gpstack::examples {

/// The matrices here have a column for each input, as `by_input` gives them.
struct TimeInput {
  Index input{};
  Timeline line{};
  /// A row for each series in the table, such as each shop's sales. It has the categories that mark the series, and NaN
  /// for all other inputs. Most tables hold one series, whose row is all NaN.
  Matrix series{};

  /// The rows of `values` that belong to one series.
  RowMarks rows_of(Index one, const Matrix& values) const;
  /// A row of that series for each of the times.
  Matrix at(Index one, const Vector& times) const;
  /// The inputs that `at` leaves NaN.
  std::vector<Index> unknown_inputs() const;
};

/// The input that is the time of a series GP with this kernel, if --time does not say.
Index time_of_series(const Encoding& encoding, const Matrix& values, const std::string& kernel);

/// It is empty if no input is time. `values` are those of the table's `rows`, and `saved` is the time of a loaded
/// model.
std::optional<TimeInput> find_time(const Options& options, const Recipe& recipe, const Encoding& encoding,
                                   const Table& table, const std::vector<std::size_t>& rows, const Matrix& values,
                                   const std::optional<TimeInput>& saved);

}  // namespace gpstack::examples
