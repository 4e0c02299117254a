#include "support/header.hpp"

#include <algorithm>
#include <optional>

#include "support/cell.hpp"
#include "support/text.hpp"

namespace gpstack::examples {
namespace {

std::vector<std::string> cells_of(const Records& records, std::size_t record) {
  std::vector<std::string> cells;
  cells.reserve(records.width(record));
  for (std::size_t c = 0; c < records.width(record); ++c) cells.emplace_back(records.cell(record, c));
  return cells;
}

/// The first records, seen through the columns that hold numbers or dates.
class Survey {
 public:
  explicit Survey(const Records& records)
      : records_(&records), size_(std::min(records.size(), sampled_records)), width_(records.usual_width()) {
    for (std::size_t c = 0; c < width_; ++c) {
      std::size_t values = 0;
      std::size_t numbers = 0;
      std::size_t words = 0;
      for (std::size_t r = 0; r < size_; ++r) {
        if (records.width(r) < width_) continue;
        const Cell cell = parse_cell(records.cell(r, c));
        values += cell.is_value() ? 1U : 0U;
        numbers += cell.kind == Kind::number ? 1U : 0U;
        words += cell.kind == Kind::text ? 1U : 0U;
      }
      if (values > 0 && 4 * values >= words) numeric_.push_back(c);
      holds_numbers_.push_back(2 * numbers >= values);
    }
  }

  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] bool all_text() const { return numeric_.empty(); }
  [[nodiscard]] bool has_value(std::size_t r) const {
    return !is_comment(*records_, r) &&
           any_numeric(r, [](std::string_view, Kind kind) { return kind != Kind::text && kind != Kind::missing; });
  }
  [[nodiscard]] bool has_word(std::size_t r) const {
    return any_numeric(r, [](std::string_view cell, Kind kind) {
      return kind == Kind::text && !is_placeholder(cell) && !looks_numeric(cell);
    });
  }
  [[nodiscard]] bool is_data(std::size_t r) const { return has_value(r) && !has_word(r) && !is_title(r); }
  /// One piece of text at the left of a wider table.
  [[nodiscard]] bool is_title(std::size_t r) const {
    if (is_comment(*records_, r)) return true;
    if (width_ == 1 || records_->filled(r) > 1) return false;
    const std::size_t column = records_->used_width(r) - 1;
    return (column == 0 || width_ > 2) && parse_cell(records_->cell(r, column)).kind == Kind::text;
  }
  [[nodiscard]] bool is_wordy(std::size_t r) const {
    return !is_title(r) && !has_value(r) && (all_text() || has_word(r));
  }
  [[nodiscard]] bool spans_table(std::size_t r) const {
    const std::size_t used = records_->used_width(r);
    return used <= width_ && used > (all_text() ? 0 : numeric_.back());
  }
  [[nodiscard]] bool is_wide(std::size_t r) const { return records_->width(r) >= width_; }

  /// pandas names columns 0, 1, 2, ... That is told from data only where the next row is all fractions.
  [[nodiscard]] bool counts_columns(std::size_t r) const {
    const std::size_t index = records_->cell(r, 0).empty() ? 1 : 0;
    if (width_ < 3 || r + 1 >= size_) return false;
    for (std::size_t c = index; c < width_; ++c) {
      const double below = parse_cell(records_->cell(r + 1, c)).any_reading();
      if (records_->cell(r, c) != std::to_string(c - index) || (index == 0 && below == std::floor(below))) return false;
    }
    return true;
  }

  /// numpy.savetxt writes its header as a comment.
  [[nodiscard]] std::vector<std::string> names_in_comment(std::size_t r) const {
    if (!is_comment(*records_, r)) return {};
    std::vector<std::string> names = cells_of(*records_, r);
    names[0] = std::string(trim(std::string_view(names[0]).substr(1)));
    if (names[0].empty()) names.erase(names.begin());
    return names.size() == width_ ? names : std::vector<std::string>{};
  }

 private:
  /// A date above numbers, as in a table with a column for each month, is a name and so counts as text.
  template <class Test>
  [[nodiscard]] bool any_numeric(std::size_t r, Test test) const {
    return std::ranges::any_of(numeric_, [&](std::size_t c) {
      const Kind kind = parse_cell(records_->cell(r, c)).kind;
      return test(records_->cell(r, c), kind == Kind::date && holds_numbers_[c] ? Kind::text : kind);
    });
  }

  const Records* records_;
  std::size_t size_;
  std::size_t width_;
  std::vector<std::size_t> numeric_;
  std::vector<bool> holds_numbers_;
};

bool has_likely_names(const Records& records, std::size_t r, const TableOptions& options) {
  std::vector<std::string> names = options.likely_names;
  for (std::string& name : names) name = options.normal_form(name);
  std::size_t known = 0;
  for (std::size_t c = 0; c < records.width(r); ++c) {
    const std::string cell = options.normal_form(records.cell(r, c));
    const auto same = [&](const std::string& name) { return same_word(name, cell); };
    const Kind kind = parse_cell(cell).kind;
    known += (kind == Kind::text || kind == Kind::date) && std::ranges::any_of(names, same) ? 1U : 0U;
  }
  return known > 0 && records.width(r) >= records.usual_width();
}

/// Of several wordy records the first is the header and the rest are faulty rows, unless a blank line sets it apart.
std::optional<std::size_t> wordy_header(const Records& records, const Survey& survey, std::size_t first_data) {
  std::optional<std::size_t> header;
  for (std::size_t r = 0; r < first_data; ++r) {
    const bool starts_block = !survey.all_text() && records.follows_blank(r) && !records.follows_blank(r + 1);
    if (survey.is_wordy(r) && survey.spans_table(r) && (!header || starts_block)) header = r;
  }
  // A header of the wrong width is still a header, and the rows are then reported as ragged.
  if (!header && first_data > 0 && survey.is_wordy(first_data - 1) && !records.follows_blank(first_data)) {
    header = first_data - 1;
  }
  return header;
}

}  // namespace

bool is_comment(const Records& records, std::size_t record) {
  const std::string_view first = records.cell(record, 0);
  if (first.starts_with("```")) return records.filled(record) == 1;
  if (!first.starts_with('#')) return false;
  if (first == "#" || first.starts_with("##")) {  // Also the name of a column, and a number too wide for Excel.
    return records.width(record) != records.usual_width() || records.filled(record) == 1;
  }
  return first.starts_with("# ") || (records.width(record) == 1 && records.usual_width() > 1);
}

Header find_header(const Records& records, const TableOptions& options) {
  const Survey survey(records);
  const auto at = [&](std::size_t r) { return Header{.titles = r, .names = cells_of(records, r)}; };
  std::size_t first_data = 0;
  while (first_data < survey.size() && !survey.is_data(first_data)) ++first_data;
  std::size_t start = 0;
  while (start < first_data && (survey.is_title(start) || !survey.is_wide(start))) ++start;
  if (options.header == false) return {.titles = start};

  for (std::size_t r = start; r < first_data; ++r) {
    if (!survey.is_title(r) && has_likely_names(records, r, options)) return at(r);
  }
  if (survey.all_text() && !options.likely_names.empty() && !options.header) return {.titles = start};
  if (const auto header = wordy_header(records, survey, first_data)) return at(*header);
  if (start < survey.size() && (options.header || survey.counts_columns(start))) return at(start);
  if (start > 0) {
    if (auto names = survey.names_in_comment(start - 1); !names.empty()) return {start - 1, std::move(names)};
  }
  return {.titles = start};
}

}  // namespace gpstack::examples
