// One column of a table as numbers: its kind, and the one reading that suits all of its cells.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "support/cell.hpp"
#include "support/table.hpp"

namespace gpstack::examples {

enum class Decimal : std::uint8_t { point, comma, unknown };
enum class DateOrder : std::uint8_t { day_first, month_first, unknown };

/// Messages name these as --decimal point|comma and --dates day-first|month-first.
struct Conventions {
  Decimal decimal{Decimal::unknown};
  DateOrder dates{DateOrder::unknown};
};

/// `missing` if the column is empty. Text with a fair share of numbers counts as numbers, so that reading it fails.
Kind column_kind(const Table& table, std::size_t column);

/// Reads the number, date and clock columns of one table. Doubt about a cell is settled by the rest of its column, then
/// by `given`, then by the other columns, then by `fallback`; if none of them settles it, it is an error.
class ColumnReader {
 public:
  ColumnReader(const Table& table, Conventions given, Conventions fallback);

  /// One value a row, NaN where it is missing. Throws at the first cell that is not a finite value of that kind.
  /// Two-digit years count from `first_year`. Where numbers are asked for, a whole column of True and False is 1 and 0,
  /// as the Python package takes it.
  std::vector<double> read(std::size_t column, Kind kind, int first_year = usual_first_year);

  /// What was given, or else what the columns read so far agree on.
  [[nodiscard]] Conventions conventions() const;
  [[nodiscard]] const std::vector<std::string>& notes() const { return notes_; }

 private:
  /// The index into Cell::readings for numbers and for dates; 2 if unknown.
  using Choices = std::array<std::size_t, 2>;

  std::size_t settle(std::size_t row, std::size_t column, Kind kind);

  const Table* table_;
  Choices given_;
  Choices fallback_;
  std::array<std::array<bool, 3>, 2> shown_{};  // For numbers and dates: whether a column has had that reading.
  std::array<std::optional<std::size_t>, 3>
      elsewhere_{};  // For numbers, dates and dotted dates, once it is looked for.
  std::vector<std::string> notes_;
};

}  // namespace gpstack::examples
