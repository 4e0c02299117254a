#include "support/cell.hpp"

#include <algorithm>
#include <optional>
#include <string>

#include "gpstack/tools.hpp"
#include "support/dates.hpp"
#include "support/text.hpp"

namespace gpstack::examples {
namespace {

using namespace std::string_view_literals;

constexpr double infinity = std::numeric_limits<double>::infinity();

/// The whole text, in C's notation.
double plain_number(std::string_view text) {
  const double value = tools::take_number(text).value_or(no_value);
  return text.empty() ? value : no_value;
}

std::string_view take_digits(std::string_view& text) {
  const std::string_view digits(text.begin(), std::ranges::find_if_not(text, is_digit));
  text.remove_prefix(digits.size());
  return digits;
}

/// The mark between groups of digits that starts `text`, if any.
std::string_view group_mark(std::string_view text, char decimal) {
  for (const auto mark : {decimal == '.' ? ","sv : "."sv, " "sv, "'"sv, "’"sv, "\u00A0"sv, "\u202F"sv, "\u2009"sv}) {
    if (text.starts_with(mark)) return mark;
  }
  return {};
}

/// Groups hold three digits; with commas, inner ones may hold two, as in India.
double unsigned_number(std::string_view text, char decimal) {
  const std::string_view whole = text;
  const std::string_view head = take_digits(text);
  if (text.empty() || (decimal == '.' && text.front() == '.')) return plain_number(whole);
  const std::string_view mark = group_mark(text, decimal);
  if (!mark.empty() && (head.empty() || head.size() > 3 || head.front() == '0')) return no_value;
  std::string plain(head);
  while (!mark.empty() && take_prefix(text, mark)) {
    const std::string_view group = take_digits(text);
    if (group.size() != 3 && !(group.size() == 2 && mark == "," && text.starts_with(mark))) return no_value;
    plain += group;
  }
  if (text == ",") return no_value;  // "1, 2" is a list.
  if (text.starts_with(decimal)) {
    plain += '.';
    text.remove_prefix(1);
  } else if (plain.empty() || (!text.empty() && (!mark.empty() || !is_letter(text.front())))) {
    return no_value;
  }
  return plain_number(plain += text);
}

bool take_minus(std::string_view& text) {
  return take_prefix(text, "-") || take_prefix(text, "−") || take_prefix(text, "–");
}

std::string_view take_currency(std::string_view& text) {
  for (const auto sign : {"$"sv, "€"sv, "£"sv, "¥"sv, "₹"sv}) {
    if (take_prefix(text, sign) || take_suffix(text, sign)) {
      text = trim(text);
      return sign;
    }
  }
  return {};
}

Cell parse_number(std::string_view text) {
  // A spreadsheet's accounting format writes zero as "$-" or "- €".
  std::string_view amount = text;
  if (const std::string_view sign = take_currency(amount); !sign.empty() && is_dash(amount)) {
    return {.kind = Kind::number, .readings = {0, 0}, .currency = sign};
  }
  Cell cell{.kind = Kind::number};
  bool negative = take_minus(text);
  if (!negative) take_prefix(text, "+");
  bool percent = false;
  if (!text.empty() && !(is_digit(text.front()) && is_digit(text.back()))) {
    cell.currency = take_currency(text);
    if (!negative && text.starts_with('(') && text.ends_with(')')) {  // An accountant's minus.
      negative = true;
      text = text.substr(1, text.size() - 2);
      if (cell.currency.empty()) cell.currency = take_currency(text);
    }
    negative = negative || take_minus(text) || take_suffix(text, "-");
    percent = take_suffix(text, "%");
    text = trim(text);
  }
  if (is_one_of(text, {"inf", "infinity", "∞", "1.#inf"})) {
    cell.readings = {infinity, infinity};
  } else if (!text.empty() && (is_digit(text.front()) || text.front() == '.' || text.front() == ',')) {
    cell.readings = {unsigned_number(text, '.'), unsigned_number(text, ',')};
  }
  for (double& value : cell.readings) value = (negative ? -value : value) / (percent ? 100 : 1);
  return cell;
}

/// Most cells of most files are in C's notation. Only a point before exactly three digits can also group thousands.
std::optional<Cell> parse_usual_number(std::string_view text) {
  const double value = plain_number(text);
  if (!std::isfinite(value)) return {};
  const std::size_t point = text.find('.');
  if (point == std::string_view::npos) return Cell{.kind = Kind::number, .readings = {value, value}};
  if (text.size() - point == 4) return {};
  return Cell{.kind = Kind::number, .readings = {value, no_value}};
}

}  // namespace

Cell parse_cell(std::string_view text, int first_year) {
  if (text.empty()) return {.kind = Kind::missing};
  if (const std::optional<Cell> usual = parse_usual_number(text)) return *usual;
  // Two ways in which spreadsheets are told to leave a cell alone.
  if (text.starts_with("=\"") && take_suffix(text, "\"")) take_prefix(text, "=\"");
  take_prefix(text, "'");
  if (const Cell number = parse_number(text); number.is_readable()) return number;
  if (is_one_of(text, {"na", "n/a", "n.a.", "#n/a", "<na>", "nan", "-nan", "nat", "null", "\\n"})) {
    return {.kind = Kind::missing};
  }
  if (const Cell time = parse_time(text, first_year); time.is_readable()) return time;
  return {};
}

bool is_dash(std::string_view text) { return is_one_of(text, {"-", "--", "–", "—", "−"}); }

bool is_placeholder(std::string_view text) { return is_dash(text) || is_one_of(text, {"?", ".", "none", "missing"}); }

bool looks_numeric(std::string_view text) {
  const bool range = text.find('-', 1) != std::string_view::npos && std::ranges::count(text, '-') == 1;  // "18-24"
  return !range && std::ranges::any_of(text, is_digit) &&
         text.find_first_not_of("0123456789.,:/- ") == std::string_view::npos;
}

}  // namespace gpstack::examples
