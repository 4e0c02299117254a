// Dates and times of day, read and written. A date is a count of days since 1970-01-01 UTC.
#pragma once

#include <string>
#include <string_view>

#include "support/cell.hpp"

namespace gpstack::examples {

/// A date with an optional time and zone, or a clock time alone. The cell has no reading if `text` is neither.
Cell parse_time(std::string_view text, int first_year);

/// NaN if the calendar has no such day.
double days_since_1970(int year, int month, int day);

/// "2024-03-09 14:05:00", to the nearest second, for the years 0 to 9999.
std::string format_date(double days);

}  // namespace gpstack::examples
