#include "support/dates.hpp"

#include <algorithm>
#include <array>
#include <chrono>

#include "support/text.hpp"

namespace gpstack::examples {
namespace {

/// A run of digits, or the name of a month.
struct Field {
  int value{};
  std::size_t digits{};
  bool named{};
};

Field take_field(std::string_view& text) {
  Field field;
  for (; !text.empty() && is_digit(text.front()) && field.digits < 9; text.remove_prefix(1), ++field.digits) {
    field.value = (10 * field.value) + (text.front() - '0');
  }
  return field;
}

std::string_view take_word(std::string_view& text) {
  const std::string_view word(text.begin(), std::ranges::find_if_not(text, is_letter));
  text.remove_prefix(word.size());
  return word;
}

/// The place, from 1, of the name that `word` abbreviates; 0 if none.
int place_among(std::string_view word, std::span<const std::string_view> names) {
  const auto found = std::ranges::find_if(
      names, [&](std::string_view name) { return word.size() >= 3 && same_word(word, name.substr(0, word.size())); });
  return found == names.end() ? 0 : static_cast<int>(found - names.begin()) + 1;
}

int month_number(std::string_view word) { return place_among(word, month_names); }
bool is_weekday(std::string_view word) { return place_among(word, weekday_names) != 0; }

/// Seconds east of UTC, from "", "Z", "UTC", "+01", "+0100" or "+01:00".
double zone_seconds(std::string_view text) {
  if (const std::string_view name = take_word(text); !is_one_of(name, {"", "z", "utc", "gmt"})) return no_value;
  if (text.empty()) return 0;
  const bool west = take_prefix(text, "-");
  if (!west && !take_prefix(text, "+")) return no_value;
  const Field first = take_field(text);
  const int hours = first.digits == 4 ? first.value / 100 : first.value;
  int minutes = first.digits == 4 ? first.value % 100 : 0;
  if (take_prefix(text, ":")) minutes = take_field(text).value;
  if (first.digits == 0 || hours > 14 || minutes > 59 || !text.empty()) return no_value;
  return (west ? -60.0 : 60.0) * ((60 * hours) + minutes);
}

/// Seconds since midnight UTC, from "14:05", "2:05:09.25 PM" or "14:05:09+01:00".
double clock_seconds(std::string_view text, int most_hours) {
  Field hour = take_field(text);
  if (hour.digits == 0 || hour.value > most_hours || !take_prefix(text, ":")) return no_value;
  const Field minute = take_field(text);
  const Field second = take_prefix(text, ":") ? take_field(text) : Field{.digits = 2};
  if (minute.digits != 2 || minute.value > 59 || second.digits != 2 || second.value > 60) return no_value;
  double fraction = 0;
  if (take_prefix(text, ".") || take_prefix(text, ",")) {
    const Field decimals = take_field(text);
    if (decimals.digits == 0) return no_value;
    fraction = decimals.value / std::pow(10.0, static_cast<double>(decimals.digits));
  }
  text = trim(text);
  if (const std::string_view half = text.substr(0, 2); is_one_of(half, {"am", "pm"})) {
    if (hour.value > 12) return no_value;
    hour.value = (hour.value % 12) + (same_word(half, "pm") ? 12 : 0);
    text = trim(text.substr(2));
  }
  return (3600.0 * hour.value) + (60.0 * minute.value) + second.value + fraction - zone_seconds(text);
}

double date_from(int year, Field month, Field day) {
  return month.digits > 2 || day.digits > 2 || day.named ? no_value : days_since_1970(year, month.value, day.value);
}

/// Where the day and the month can change places, `either_order` gives the second reading with them changed.
Cell date_cell(Field year, Field month, Field day, int first_year, bool either_order = false) {
  if (year.digits != 2 && year.digits != 4) return {};
  if (year.digits == 2) year.value = first_year + ((year.value + 100 - (first_year % 100)) % 100);
  const double days = date_from(year.value, month, day);
  return {.kind = Kind::date,
          .readings = {days, either_order ? date_from(year.value, day, month) : days},
          .year = year.value,
          .short_year = year.digits == 2};
}

/// True of "1/5/24" and "1. 5. 24", but not of "1.5,24" or "1.5 24", which are two numbers.
bool has_one_delimiter(std::string_view text) {
  const std::size_t first = text.find_first_of("-/.");
  if (first == std::string_view::npos) return false;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const bool after_dot = i > 0 && text.substr(i - 1, 2) == ". ";
    if (!is_digit(text[i]) && text[i] != text[first] && !after_dot) return false;
  }
  return true;
}

/// The cell has no reading if `text` is no date.
Cell parse_date(std::string_view text, int first_year) {
  if (std::string_view rest = text; is_weekday(take_word(rest))) {
    text = rest.substr(std::min(rest.find_first_not_of(" ,."), rest.size()));
  }
  const bool dotted = text.find('.') != std::string_view::npos;
  const bool uniform = has_one_delimiter(text);
  // "Jan-24" and "Q1 '24" end in a year, whereas "Jan24" and "Jan 24th" are left as text.
  const bool ends_in_short_year = text.size() > 3 && is_digit(text.back()) &&
                                  std::string_view(" -/.'").find(text[text.size() - 3]) != std::string_view::npos;
  const bool starts_with_quarter = text.starts_with('Q');
  std::array<Field, 3> fields{};
  std::size_t count = 0;
  bool quarter = false;
  while (!text.empty()) {
    if (std::string_view(" -/.,'").find(text.front()) != std::string_view::npos && count > 0) {
      text.remove_prefix(1);
      continue;
    }
    const std::string_view word = take_word(text);
    quarter = quarter || word == "Q";
    if (word == "Q" || (count > 0 && is_one_of(word, {"st", "nd", "rd", "th", "at"}))) continue;
    const Field field = word.empty() ? take_field(text) : Field{.value = month_number(word), .named = true};
    if (count == 3 || (field.digits == 0 && field.value == 0)) return {};
    fields.at(count++) = field;
  }
  const auto [a, b, c] = fields;
  const bool named = a.named || b.named;
  const bool month_and_short_year = (a.named || starts_with_quarter) && ends_in_short_year;
  if (count == 2 && (a.digits == 4 || b.digits == 4 || month_and_short_year)) {
    Field month = a.digits == 4 ? b : a;
    if ((!named && !quarter && (dotted || !uniform)) || month.digits > 2) return {};
    if (quarter) month.value = (3 * month.value) - 2;
    return date_cell(a.digits == 4 ? a : b, month, {.value = 1}, first_year);  // It stands for its first day.
  }
  if (count != 3 || quarter || (!named && !uniform)) return {};
  if (a.digits == 4) return date_cell(a, b, c, first_year);
  if (a.named) return date_cell(c, a, b, first_year);
  Cell cell = date_cell(c, b, a, first_year, !b.named);
  cell.dotted = dotted && !b.named;
  return cell;
}

}  // namespace

Cell parse_time(std::string_view text, int first_year) {
  if (text.size() > 64) return {};
  double seconds = 0;
  if (std::size_t clock = text.find(':'); clock != std::string_view::npos) {
    while (clock > 0 && is_digit(text[clock - 1])) --clock;
    if (clock == 0) {
      const double hours = clock_seconds(text, 9999) / 3600;
      return {.kind = Kind::clock, .readings = {hours, hours}};
    }
    seconds = clock_seconds(text.substr(clock), 24);
    text = text.substr(0, clock);
    if (!take_suffix(text, "T")) take_suffix(text, "_");
    text = trim(text);
    take_suffix(text, ",");
  }
  Cell date = parse_date(text, first_year);
  for (double& days : date.readings) days += seconds / 86400;
  return date;
}

double days_since_1970(int year, int month, int day) {
  if (year < 0 || year > 9999 || month < 1 || month > 12 || day < 1 || day > 31) return no_value;
  const std::chrono::year_month_day date = std::chrono::year(year) / month / day;
  return date.ok() ? static_cast<double>(std::chrono::sys_days(date).time_since_epoch().count()) : no_value;
}

CivilTime civil_time(double days) {
  namespace chrono = std::chrono;
  const chrono::sys_seconds time{chrono::seconds(std::llround(days * 86400))};
  const auto midnight = chrono::floor<chrono::days>(time);
  const chrono::year_month_day date(midnight);
  return {.year = int{date.year()},
          .month = static_cast<int>(unsigned{date.month()}),
          .day = static_cast<int>(unsigned{date.day()}),
          .weekday = static_cast<int>(chrono::weekday(midnight).iso_encoding()) - 1,
          .seconds = static_cast<int>((time - midnight).count())};
}

std::string zero_padded(long long value, std::size_t width) {
  const std::string digits = std::to_string(value);
  return std::string(width - std::min(width, digits.size()), '0') + digits;
}

std::string format_date(double days) {
  const CivilTime time = civil_time(days);
  return zero_padded(time.year, 4) + '-' + zero_padded(time.month, 2) + '-' + zero_padded(time.day, 2) + ' ' +
         zero_padded(time.seconds / 3600, 2) + ':' + zero_padded(time.seconds / 60 % 60, 2) + ':' +
         zero_padded(time.seconds % 60, 2);
}

}  // namespace gpstack::examples
