#include "support/records.hpp"

#include <algorithm>
#include <map>

#include "gpstack/tools.hpp"
#include "support/cell.hpp"
#include "support/text.hpp"

namespace gpstack::examples {
namespace {

bool separates(char c, char separator) { return c == separator || (separator == ' ' && c == '\t'); }

void skip_padding(std::string_view& text, char separator) {
  while (text.starts_with(' ') || (text.starts_with('\t') && separator != '\t')) text.remove_prefix(1);
}

std::string_view take_until_separator(std::string_view& text, char separator) {
  std::size_t length = 0;
  while (length < text.size() && text[length] != '\n' && !separates(text[length], separator)) ++length;
  const std::string_view taken = text.substr(0, length);
  text.remove_prefix(length);
  return taken;
}

/// How well one separator explains the first records.
struct Trial {
  char separator{no_separator};
  Records records{};
  std::size_t even{};    // Records of the usual width.
  std::size_t values{};  // Characters in their numbers and dates.
  std::size_t score{};
  bool leftover{};  // The last of them still holds text with another separator in it.
};

Trial try_separator(std::string_view text, char separator) {
  Trial trial{.separator = separator, .records = Records(text, separator, sampled_records)};
  const std::size_t width = trial.records.usual_width();
  for (std::size_t r = 0; width > 1 && r < trial.records.size(); ++r) {
    if (trial.records.width(r) < width || trial.records.used_width(r) > width) continue;
    ++trial.even;
    trial.leftover = false;
    for (std::size_t c = 0; c < width; ++c) {
      const std::string_view cell = trial.records.cell(r, c);
      if (parse_cell(cell).is_value()) {
        trial.values += cell.size() + 1;
      } else if (cell.find_first_of(",;|\t") != std::string_view::npos) {
        trial.leftover = true;
      } else if (separator != ' ') {
        ++trial.score;
      }
    }
  }
  trial.score += trial.even + trial.values;
  return trial;
}

/// Commas and spaces also occur inside numbers and dates, so a single column can pass for several.
bool is_one_column(std::string_view text, const Trial& best, bool decimal_comma) {
  const Records& cut = best.records;
  if (best.values == 0 && 2 * best.even <= cut.size()) return true;
  const Records lines(text, no_separator, sampled_records);
  if ((best.separator != ',' && best.separator != ' ') || lines.size() != cut.size()) return false;
  std::size_t first = 0;
  while (first < lines.size() && !parse_cell(lines.cell(first, 0)).is_value()) ++first;
  if (first == lines.size()) return false;
  std::size_t whole = 0;
  for (std::size_t r = first; r < lines.size(); ++r) {
    if (parse_cell(lines.cell(r, 0)).kind == Kind::text) return false;
    whole += cut.width(r) == 1 ? 1U : 0U;
  }
  const std::string_view sample = lines.cell(first, 0);
  const bool number = parse_cell(sample).kind == Kind::number;
  if (!number && best.separator == ' ' && (first == 0 || sample.find(':') != std::string_view::npos)) return true;
  if (first > 0) return number ? cut.width(first - 1) == 1 : cut.width(first - 1) != cut.width(first);
  return whole > 0 || (number && decimal_comma && best.separator == ',');
}

}  // namespace

Records::Records(std::string_view text, char separator, std::size_t most) {
  if (most == std::numeric_limits<std::size_t>::max()) characters_.reserve(text.size());
  std::uint32_t blanks = 0;
  for (std::uint32_t line = 1; !text.empty() && size() < most; ++line) {
    Record record{.first_cell = static_cast<std::uint32_t>(bounds_.size() - 1),
                  .line = line,
                  .blanks = blanks,
                  .empty_rows = empty_rows_};
    const bool quoted = text.starts_with('"');
    for (bool more = true; more;) {
      ++record.width;
      if (!take_cell(text, separator, line)) {
        open_quote_ = tools::text("line ", line, ", column ", record.width);
        return;
      }
      if (separator == ' ') skip_padding(text, separator);
      more = !text.empty() && text.front() != '\n';
      if (!text.empty() && !(more && separator == ' ')) text.remove_prefix(1);
    }
    if (bounds_[record.first_cell] == bounds_.back()) {
      ++blanks;
      if (record.width > 1 || quoted) ++empty_rows_;
      bounds_.resize(record.first_cell + 1);
    } else {
      blanks = empty_rows_ = 0;
      records_.push_back(record);
    }
  }
}

bool Records::take_cell(std::string_view& text, char separator, std::uint32_t& line) {
  skip_padding(text, separator);
  if (text.starts_with('"')) {
    std::size_t close = text.find('"', 1);
    while (close != std::string_view::npos && text.substr(close).starts_with("\"\"")) close = text.find('"', close + 2);
    if (close == std::string_view::npos) return false;
    const std::string_view quoted = text.substr(1, close - 1);
    const auto breaks = static_cast<std::uint32_t>(std::ranges::count(quoted, '\n'));
    std::string_view rest = text.substr(close + 1);
    if (trim(take_until_separator(rest, separator)).empty()) {
      const std::string_view inside = trim(quoted);
      for (std::size_t i = 0; i < inside.size(); i += inside[i] == '"' ? 2U : 1U) characters_ += inside[i];
      bounds_.push_back(static_cast<std::uint32_t>(characters_.size()));
      line += breaks;
      text = rest;
      return true;
    }
    if (breaks > 0) return false;  // A stray quote met the start of a later one. On one line, quotes are just text.
  }
  characters_ += trim(take_until_separator(text, separator));
  bounds_.push_back(static_cast<std::uint32_t>(characters_.size()));
  return true;
}

std::size_t Records::used_width(std::size_t record) const {
  std::size_t used = width(record);
  while (used > 0 && cell(record, used - 1).empty()) --used;
  return used;
}

std::size_t Records::filled(std::size_t record) const {
  std::size_t count = 0;
  for (std::size_t c = 0; c < width(record); ++c) count += cell(record, c).empty() ? 0U : 1U;
  return count;
}

std::size_t Records::usual_width() const {
  std::map<std::size_t, std::size_t> counts;
  std::size_t usual = 1;
  for (std::size_t r = 0; r < std::min(size(), sampled_records); ++r) {
    if (width(r) > 1 && ++counts[width(r)] >= counts[usual]) usual = width(r);
  }
  return usual;
}

char find_separator(std::string_view text, bool decimal_comma) {
  Trial best;
  for (const char separator : {'\t', ';', '|', ',', ' '}) {
    Trial trial = try_separator(text, separator);
    // Spaces are everywhere, so they must also give a more even table, or explain the commas as parts of numbers.
    const bool credible = separator != ' ' || trial.even > best.even || (best.separator == ',' && !trial.leftover);
    if (credible && trial.score > best.score) best = std::move(trial);
  }
  return is_one_column(text, best, decimal_comma) ? no_separator : best.separator;
}

}  // namespace gpstack::examples
