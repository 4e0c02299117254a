#include "support/date_format.hpp"

#include <algorithm>
#include <cmath>

#include "support/dates.hpp"
#include "support/text.hpp"

namespace gpstack::examples {
namespace {

using Pieces = std::vector<std::string>;

/// Runs of digits, runs of letters, and runs of anything else.
Pieces pieces_of(std::string_view cell) {
  const auto sort_of = [](char c) { return is_digit(c) ? 0 : (is_letter(c) ? 1 : 2); };
  Pieces pieces;
  for (const char c : cell) {
    if (pieces.empty() || sort_of(c) != sort_of(pieces.back().back())) pieces.emplace_back();
    pieces.back() += c;
  }
  return pieces;
}

/// The fields are those of strftime, with %q for the quarter and %o for the "th" of the day. A "-" before the letter
/// drops the padding, "^" asks for upper case and "_" for lower case.
std::string write_piece(const std::string& piece, const CivilTime& time) {
  if (!piece.starts_with('%')) return piece;
  const auto number = [&](int value) { return zero_padded(value, piece[1] == '-' ? 1 : 2); };
  const auto word = [&](std::string_view lower_case) {
    std::string name(lower_case);
    const std::size_t capitals = piece[1] == '^' ? name.size() : (piece[1] == '_' ? 0 : 1);
    for (std::size_t i = 0; i < capitals; ++i) name[i] = static_cast<char>(name[i] - 'a' + 'A');
    return name;
  };
  const std::string_view month = month_names.at(static_cast<std::size_t>(time.month - 1));
  const std::string_view weekday = weekday_names.at(static_cast<std::size_t>(time.weekday));
  const int hour = time.seconds / 3600;
  const int ordinal = time.day / 10 == 1 ? 0 : time.day % 10;
  switch (piece.back()) {
    case 'Y':
      return zero_padded(time.year, 4);
    case 'y':
      return number(time.year % 100);
    case 'q':
      return number((time.month + 2) / 3);
    case 'm':
      return number(time.month);
    case 'b':
      return word(month.substr(0, 3));
    case 'B':
      return word(month);
    case 'd':
      return number(time.day);
    case 'o':
      return ordinal == 1 ? "st" : (ordinal == 2 ? "nd" : (ordinal == 3 ? "rd" : "th"));
    case 'a':
      return word(weekday.substr(0, 3));
    case 'A':
      return word(weekday);
    case 'H':
      return number(hour);
    case 'I':
      return number(((hour + 11) % 12) + 1);
    case 'M':
      return number(time.seconds / 60 % 60);
    case 'S':
      return number(time.seconds % 60);
    case 'p':
      return word(hour < 12 ? "am" : "pm");
    default:
      return piece;
  }
}

/// The fields that piece i could be, the likeliest first.
Pieces fields_for(const Pieces& pieces, std::size_t i, bool padded) {
  const auto hour = static_cast<std::size_t>(std::ranges::find(pieces, ":") - pieces.begin()) - 1;
  if (i < hour || hour + 1 == pieces.size()) {
    if (i > 0 && pieces[i - 1] == "Q") return {"%-q"};
    Pieces fields{"%Y",  "%m",  "%d",  "%y",  "%-m", "%-d", "%b",  "%B",
                  "%^b", "%^B", "%_b", "%_B", "%a",  "%A",  "%^a", "%o"};
    if (!padded) fields.insert(fields.begin(), {"%-m", "%-d"});
    return fields;
  }
  const auto is_half = [](const std::string& piece) { return is_one_of(piece, {"am", "pm"}); };
  if (i == hour) return std::ranges::any_of(pieces, is_half) ? Pieces{"%I", "%-I"} : Pieces{"%H", "%-H"};
  if (i == hour + 2) return {"%M"};
  if (i == hour + 4 && pieces[i - 1] == ":") return {"%S"};
  return {"%^p", "%_p"};
}

double zone_of(std::string_view cell) {
  const std::size_t sign = cell.find_first_of("+-", cell.find(':'));
  if (sign == std::string_view::npos) return 0;
  const double ahead = parse_cell(trim(cell.substr(0, sign))).any_reading() - parse_cell(cell).any_reading();
  return std::isnan(ahead) ? 0 : std::round(ahead * 1440) / 1440;
}

/// A part of a second is cut off, since it is written as text.
CivilTime whole_seconds(double days) { return civil_time(std::floor((days * 86400) + 1e-4) / 86400); }

std::vector<std::string> in_iso_8601(const std::vector<double>& days) {
  const auto all_divide_by = [&](long long unit) {
    return std::ranges::all_of(days, [&](double day) { return std::llround(day * 86400e3) % unit == 0; });
  };
  const std::size_t length = all_divide_by(86'400'000) ? 10 : (all_divide_by(1000) ? 19 : 23);
  std::vector<std::string> cells;
  for (const double day : days) {
    const double milliseconds = std::round(day * 86400e3);
    const double seconds = std::floor(milliseconds / 1000);
    const std::string decimals = zero_padded(std::llround(milliseconds - (1000 * seconds)), 3);
    cells.push_back((format_date(seconds / 86400) + '.' + decimals).substr(0, length));
  }
  return cells;
}

}  // namespace

DateFormat DateFormat::of(const std::vector<Example>& examples) {
  const Pieces last = pieces_of(examples.back().cell);
  std::vector<std::pair<Pieces, CivilTime>> alike;
  for (const auto& [cell, days] : examples) {
    Pieces pieces = pieces_of(cell);
    if (pieces.size() == last.size()) alike.emplace_back(std::move(pieces), whole_seconds(days + zone_of(cell)));
  }
  DateFormat format{last, zone_of(examples.back().cell)};
  // Where no example shows whether a day or a month is padded, the other one or an ordinal does, in a second pass.
  for (int pass = 0; pass < 2; ++pass) {
    const auto is_unpadded = [](const std::string& piece) { return piece == "%-m" || piece == "%-d" || piece == "%o"; };
    const bool padded = std::ranges::none_of(format.pieces, is_unpadded);
    for (std::size_t i = 0; i < last.size(); ++i) {
      std::ptrdiff_t most = 0;
      for (const std::string& field : fields_for(last, i, padded)) {
        const auto suits = [&](const auto& example) { return write_piece(field, example.second) == example.first[i]; };
        const std::ptrdiff_t suited = suits(alike.back()) ? std::ranges::count_if(alike, suits) : 0;
        if (suited > most) format.pieces[i] = field;
        most = std::max(most, suited);
      }
    }
  }
  return format;
}

std::vector<std::string> DateFormat::write(const std::vector<double>& days) const {
  std::vector<std::string> cells;
  for (const double day : days) {
    const CivilTime time = whole_seconds(day + zone);
    std::string& cell = cells.emplace_back();
    for (const std::string& piece : pieces) cell += write_piece(piece, time);
    const auto is_the_day = [&](double reading) { return std::abs(reading - day) * 86400 < 1e-4; };
    if (std::ranges::none_of(parse_cell(cell, std::max(time.year - 50, 0)).readings, is_the_day))
      return in_iso_8601(days);
  }
  return cells;
}

}  // namespace gpstack::examples
