// The steps of a column of times, and the times that come next.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "support/cell.hpp"
#include "support/date_format.hpp"
#include "support/table.hpp"

namespace gpstack::examples {

/// How far a forecast goes. Just one member is above 0. Messages name it as --horizon.
struct Horizon {
  double steps{};
  double days{};
  double months{};

  /// Reads "12", "36h" or "6 months". It is empty for anything else.
  static std::optional<Horizon> parse(std::string_view given);
};

/// The distinct values that are not NaN, in rising order.
std::vector<double> distinct_times(std::vector<double> times);

/// The usual gap between distinct, rising times, which missing rows do not lengthen. It is 0 for fewer than two.
double usual_step(const std::vector<double>& times);

struct Timeline {
  /// `times` has a value or NaN for each of the table's `rows`, as read from its `column`.
  static Timeline of(Kind kind, const std::vector<double>& times, const Table& table,
                     const std::vector<std::size_t>& rows, std::size_t column);

  /// The times after `last`. Throws InputError if the horizon does not suit them, or has no steps or too many.
  [[nodiscard]] std::vector<double> future(const Horizon& horizon) const;
  /// The times as cells of the column.
  [[nodiscard]] std::vector<std::string> write(const std::vector<double>& times) const;
  /// "1 month", "30 minutes" or "0.25".
  [[nodiscard]] std::string step_in_words() const;
  /// Whether the members are in range, as those from a file need not be.
  [[nodiscard]] bool is_sound() const;

  Kind kind{};
  double last{};
  double step{};
  /// If above 0, a step is so many months of the calendar, and lands on `day` or on the last day of a shorter month.
  int months{};
  int day{};
  bool skips_weekends{};
  DateFormat format{};
};

}  // namespace gpstack::examples
