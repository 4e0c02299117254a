#include "support/table.hpp"

#include <algorithm>
#include <numeric>
#include <unordered_map>

#include "gpstack/tools.hpp"
#include "support/cell.hpp"
#include "support/files.hpp"
#include "support/header.hpp"
#include "support/text.hpp"

namespace gpstack::examples {
namespace {

using tools::fail;
using tools::text;

/// Excel's first line "sep=;", which is blanked so that line numbers stay.
std::optional<char> take_declared_separator(std::string& content) {
  const std::size_t quote = content.starts_with('"') ? 1 : 0;
  const std::size_t length = 5 + (2 * quote);
  if (content.find('\n') != length || !same_word(content.substr(quote, 4), "sep=")) return {};
  const char separator = content[quote + 4];
  content.erase(0, length);
  return separator;
}

template <class Test>
bool all_cells(const Records& records, std::size_t record, Test test) {
  for (std::size_t c = 0; c < records.width(record); ++c) {
    if (!test(records.cell(record, c), c)) return false;
  }
  return true;
}

bool repeats_header(const Records& records, std::size_t record, const std::vector<std::string>& header) {
  const auto same = [&](std::string_view cell, std::size_t c) {
    return c < header.size() ? cell == header[c] : cell.empty();
  };
  const auto no_number_in = [](std::string_view cell, std::size_t) { return parse_cell(cell).kind != Kind::number; };
  return header.size() > 1 && all_cells(records, record, same) && all_cells(records, record, no_number_in);
}

bool holds_units(const Records& records, std::size_t record) {
  return all_cells(records, record, [](std::string_view cell, std::size_t) {
    const bool bracketed =
        (cell.starts_with('(') && cell.ends_with(')')) || (cell.starts_with('[') && cell.ends_with(']'));
    return cell.empty() || (bracketed && !parse_cell(cell).is_value());
  });
}

/// The last record, labelled "Total" where no row above is.
bool holds_totals(const Records& records, std::size_t first, std::size_t last) {
  std::size_t column = 0;
  while (records.cell(last, column).empty()) ++column;
  std::string_view label = records.cell(last, column);
  take_suffix(label, ":");
  if (!is_one_of(label, {"total", "totals", "grand total", "sum"})) return false;
  for (std::size_t r = first; r < last; ++r) {
    if (records.cell(r, column) == records.cell(last, column)) return false;
  }
  return true;
}

/// Where the rows end: before any lone pieces of text that a blank line sets apart, and before a row of totals.
std::size_t end_of_rows(const Records& records, std::size_t first) {
  std::size_t end = records.size();
  const bool wide = records.usual_width() > 1;
  for (std::size_t r = records.size(); wide && r-- > first + 1;) {
    if (records.filled(r) > 1 || parse_cell(records.cell(r, records.used_width(r) - 1)).kind != Kind::text) break;
    if (records.follows_blank(r)) end = r;
  }
  return wide && end > first + 1 && holds_totals(records, first, end - 1) ? end - 1 : end;
}

std::vector<std::size_t> range(std::size_t first, std::size_t end) {
  std::vector<std::size_t> numbers(end - first);
  std::iota(numbers.begin(), numbers.end(), first);
  return numbers;
}

}  // namespace

Table Table::read(const std::filesystem::path& path, const TableOptions& options) {
  return parse(read_file(path), path.string(), options);
}

Table Table::parse(std::string_view bytes, std::string file_name, const TableOptions& options) {
  Table table;
  table.file_name_ = std::move(file_name);
  const std::string& file = table.file_name_;
  table.options_ = options;
  auto [content, encoding] = text_of_file(bytes, file, options.decode);
  if (encoding != "UTF-8") {
    table.notes_.push_back(
        text(file, " is read as ", encoding, "; if its letters come out wrong, give another --encoding"));
  }
  if (content.size() >= 4'000'000'000) fail<LimitError>(file, " holds more than 4 GB of text; use a part of its rows");
  const std::optional<char> declared = take_declared_separator(content);
  const std::optional<char> given = options.separator ? options.separator : declared;
  table.separator_ = given ? *given : find_separator(content, options.likely_decimal_comma);
  table.records_ = Records(content, table.separator_);
  const Records& records = table.records_;
  if (!records.open_quote().empty()) {
    fail(file, ", ", records.open_quote(), ": a quote opens here and is not closed; close it or remove it");
  }
  if (records.size() == 0) fail(file, " is empty");

  const Header header = find_header(records, options);
  table.has_header_ = !header.names.empty();
  table.note_lines(range(0, header.titles), "above the table");
  table.collect_rows(header.titles + (table.has_header_ ? 1 : 0), header.names);
  if (table.rows() == 0) fail(file, " has no rows of data", table.has_header_ ? " below its header" : "");

  // Trailing separators add no column: one exists if it has a name, or if most rows fill it.
  const std::size_t most = table.has_header_ ? header.names.size() : records.usual_width();
  std::vector<std::size_t> used;
  used.reserve(table.rows());
  for (const std::size_t record : table.rows_) used.push_back(std::min(most, records.used_width(record)));
  const auto typical = table.has_header_ ? used.begin() + (std::ssize(used) / 2) : used.end() - 1;
  std::ranges::nth_element(used, typical);
  std::size_t width = most;
  while (width > *typical && (!table.has_header_ || header.names[width - 1].empty())) --width;
  table.check_widths(width);
  table.name_columns(header.names, width);
  return table;
}

void Table::collect_rows(std::size_t first, const std::vector<std::string>& header) {
  if (has_header_ && first < records_.size() && holds_units(records_, first)) note_lines({first++}, "of units");
  first_record_ = first;
  const std::size_t end = std::max(first, end_of_rows(records_, first));
  std::vector<std::size_t> others;
  for (std::size_t r = first; r < end; ++r) {
    if (is_comment(records_, r) || repeats_header(records_, r, header)) {
      others.push_back(r);
    } else {
      rows_.push_back(static_cast<std::uint32_t>(r));
    }
  }
  note_lines(others, "of comments or repeated headers");
  note_lines(range(end, records_.size()), "of totals or notes below the table");
  const auto gaps = std::ranges::count_if(rows_, [&](std::size_t r) { return records_.follows_blank(r); });
  if (gaps > 0) {
    notes_.push_back(
        text(file_name_, ": passed over blank rows in ", counted(static_cast<std::size_t>(gaps), "place")));
  }
}

void Table::check_widths(std::size_t width) const {
  for (const std::size_t record : rows_) {
    const std::size_t used = records_.used_width(record);
    const std::size_t found = used > width ? used : records_.width(record);
    if (used <= width && found >= width) continue;
    fail(file_name_, ", line ", records_.line(record), ", column ", std::min(found, width) + 1, ": the row has ",
         counted(found, "cell"), " but the ", has_header_ ? "header" : "table", " has ", width, "; ",
         found > width ? "put quotes around a cell that holds the separator" : "write NA for a missing value",
         ", or give --separator if the cells were cut wrongly");
  }
}

void Table::name_columns(const std::vector<std::string>& header, std::size_t width) {
  std::unordered_map<std::string, std::size_t> uses;
  for (std::size_t c = 0; c < width; ++c) {
    const bool named = has_header_ && !header[c].empty();
    // Spreadsheets save their empty margins, but an inner gap may be a column of missing values.
    const auto empty = [&](std::size_t record) { return records_.cell(record, c).empty(); };
    if (!named && (has_header_ || columns_.empty()) && std::ranges::all_of(rows_, empty)) continue;
    const std::string wanted = named ? single_spaced(header[c]) : text("column ", columns_.size() + 1);
    std::string name = wanted;
    while (uses.contains(normal_form(name))) name = text(wanted, " (", ++uses[normal_form(wanted)], ")");
    if (name != wanted)
      notes_.push_back(text(file_name_, ": column ", c + 1, " repeats a name, and is called ", cited(name)));
    uses[normal_names_.emplace_back(normal_form(name))] = 1;
    columns_.push_back(c);
    named_.push_back(named);
    names_.push_back(std::move(name));
  }
}

void Table::note_lines(const std::vector<std::size_t>& records, std::string_view what) {
  if (records.empty()) return;
  const std::size_t first = records.front();
  std::size_t column = 0;
  while (records_.cell(first, column).empty()) ++column;
  notes_.push_back(text(file_name_, ": passed over ", counted(records.size(), "line"), ' ', what, " (line ",
                        records_.line(first), ": ", cited(records_.cell(first, column)), ")"));
}

std::size_t Table::empty_rows_before(std::size_t row) const {
  if (row == rows()) return rows_.back() + 1 == records_.size() ? records_.empty_rows_at_end() : 0;
  // In a single column, an empty cell is written as a blank line. Above a table with no header, that is only a margin.
  const bool lines_count = columns() == 1 && (row > 0 || has_header_);
  std::size_t count = 0;
  for (std::size_t r = row == 0 ? first_record_ : rows_[row - 1] + 1; r <= rows_[row]; ++r) {
    count += lines_count ? records_.blanks_before(r) : records_.empty_rows_before(r);
  }
  return count;
}

std::optional<std::size_t> Table::find(std::string_view name) const {
  return find_name(normal_names_, normal_form(name));
}

std::string Table::place(std::size_t row, std::size_t column) const {
  return text(file_name_, ", line ", line(row), ", column ", columns_[column] + 1,
              named_[column] ? text(" (", cited(names_[column]), ")") : "");
}

}  // namespace gpstack::examples
