// What the text of one cell can mean.
#pragma once

#include <array>
#include <cmath>
#include <cstdint>
#include <limits>
#include <string_view>

namespace gpstack::examples {

inline constexpr double no_value = std::numeric_limits<double>::quiet_NaN();

/// Two-digit years run from here to 2068, as in POSIX, unless their column says otherwise.
inline constexpr int usual_first_year = 1969;

/// A date counts days since 1970-01-01 UTC, and a clock time hours since midnight.
enum class Kind : std::uint8_t { number, date, clock, text, missing };

/// "1.234" and "01/02/2024" each have two readings, so a cell keeps both and its column decides.
struct Cell {
  Kind kind{Kind::text};
  /// With a decimal point and with a decimal comma, or day first and month first. NaN where there is no such reading.
  std::array<double, 2> readings{no_value, no_value};
  /// The currency sign beside a number.
  std::string_view currency{};
  /// A date's year, and whether only two of its digits were written.
  int year{};
  bool short_year{};
  /// A date such as 01.02.2024, which by custom has the day first.
  bool dotted{};

  [[nodiscard]] bool is_value() const { return kind != Kind::text && kind != Kind::missing; }
  [[nodiscard]] bool is_readable() const { return !std::isnan(readings[0]) || !std::isnan(readings[1]); }
  [[nodiscard]] double any_reading() const { return std::isnan(readings[0]) ? readings[1] : readings[0]; }
};

/// `text` is already trimmed. A two-digit year is one of the hundred that start with `first_year`.
Cell parse_cell(std::string_view text, int first_year = usual_first_year);

/// A hyphen or a dash, alone.
bool is_dash(std::string_view text);

/// Marks such as "-" and "none": missing among numbers, but a category like any other among text.
bool is_placeholder(std::string_view text);

/// Text that was surely meant as a number or a date, such as "1.2.3" or "2024-13-45".
bool looks_numeric(std::string_view text);

}  // namespace gpstack::examples
