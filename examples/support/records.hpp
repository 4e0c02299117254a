// Text cut into records and cells, and the choice of the separator that cuts it.
#pragma once

#include <cstdint>
#include <limits>
#include <string>
#include <string_view>
#include <vector>

namespace gpstack::examples {

/// The "separator" of a file with one column. A space stands for any run of spaces and tabs.
inline constexpr char no_separator = '\n';

/// How many records settle the separator and the header.
inline constexpr std::size_t sampled_records = 500;

/// The records that are not blank, with their cells unquoted and trimmed.
class Records {
 public:
  Records() = default;
  /// `text` is under 4 GB. Stops after `most` records, or at a quote that never closes.
  Records(std::string_view text, char separator, std::size_t most = std::numeric_limits<std::size_t>::max());

  [[nodiscard]] std::size_t size() const { return records_.size(); }
  [[nodiscard]] std::size_t line(std::size_t record) const { return records_[record].line; }
  [[nodiscard]] bool follows_blank(std::size_t record) const { return record < size() && blanks_before(record) > 0; }
  /// The number of blank records just above this one.
  [[nodiscard]] std::size_t blanks_before(std::size_t record) const { return records_[record].blanks; }
  /// Those of them that have cells, as `,,` and `""` do, and the same below the last record.
  [[nodiscard]] std::size_t empty_rows_before(std::size_t record) const { return records_[record].empty_rows; }
  [[nodiscard]] std::size_t empty_rows_at_end() const { return empty_rows_; }
  /// The number of cells: all of them, up to the last that is not empty, and those that are not empty.
  [[nodiscard]] std::size_t width(std::size_t record) const { return records_[record].width; }
  [[nodiscard]] std::size_t used_width(std::size_t record) const;
  [[nodiscard]] std::size_t filled(std::size_t record) const;
  /// Empty beyond the record's width.
  [[nodiscard]] std::string_view cell(std::size_t record, std::size_t column) const {
    if (column >= width(record)) return {};
    const std::size_t at = records_[record].first_cell + column;
    return std::string_view(characters_).substr(bounds_[at], bounds_[at + 1] - bounds_[at]);
  }
  /// The commonest width among the first records with two cells or more; 1 if there are none.
  [[nodiscard]] std::size_t usual_width() const;
  /// "line 3, column 2" if a quote opens there and is not closed; otherwise empty.
  [[nodiscard]] const std::string& open_quote() const { return open_quote_; }

 private:
  struct Record {
    std::uint32_t first_cell{};
    std::uint32_t width{};
    std::uint32_t line{};
    std::uint32_t blanks{};
    std::uint32_t empty_rows{};
  };

  bool take_cell(std::string_view& text, char separator, std::uint32_t& line);

  std::string characters_;
  std::vector<std::uint32_t> bounds_{0};
  std::vector<Record> records_;
  std::uint32_t empty_rows_{};  // Since the latest record.
  std::string open_quote_;
};

/// The separator that cuts `text` into the most even and most readable table. With `decimal_comma`, lines such as
/// "1,5" are one number rather than two.
char find_separator(std::string_view text, bool decimal_comma);

}  // namespace gpstack::examples
