// Dates and times of day, read and written. A date is a count of days since 1970-01-01 UTC.
#pragma once

#include <array>
#include <string>
#include <string_view>

#include "support/cell.hpp"

namespace gpstack::examples {

/// A date with an optional time and zone, or a clock time alone. The cell has no reading if `text` is neither.
Cell parse_time(std::string_view text, int first_year);

/// NaN if the calendar has no such day.
double days_since_1970(int year, int month, int day);

/// A moment on the calendar, to the nearest second.
struct CivilTime {
  int year{};
  int month{};    ///< From 1.
  int day{};      ///< From 1.
  int weekday{};  ///< From 0 for Monday.
  int seconds{};  ///< Since midnight.
};
/// For the years 0 to 9999.
CivilTime civil_time(double days);

/// In English and in lower case, from January and from Monday.
inline constexpr std::array<std::string_view, 12> month_names{"january",   "february", "march",    "april",
                                                              "may",       "june",     "july",     "august",
                                                              "september", "october",  "november", "december"};
inline constexpr std::array<std::string_view, 7> weekday_names{"monday", "tuesday",  "wednesday", "thursday",
                                                               "friday", "saturday", "sunday"};

/// With zeros before it, up to `width` digits.
std::string zero_padded(long long value, std::size_t width);

/// "2024-03-09 14:05:00", to the nearest second, for the years 0 to 9999.
std::string format_date(double days);

}  // namespace gpstack::examples
