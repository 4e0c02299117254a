// A table of text cells, read from a file as people save it. docs/csv.md has the rules.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "support/file_text.hpp"
#include "support/records.hpp"

namespace gpstack::examples {

/// What is left unset is found from the file. Messages name these as --separator, --header and --no-header.
struct TableOptions {
  std::optional<char> separator{};
  std::optional<bool> header{};
  /// Hints from an earlier file, used where this one leaves doubt.
  std::vector<std::string> likely_names{};
  bool likely_decimal_comma{};
  /// `with_unicode` sets these. Without them a file is in UTF-8, and texts are compared byte by byte.
  Decoder decode{};
  std::string (*normalise)(std::string_view){};

  [[nodiscard]] std::string normal_form(std::string_view text) const {
    return normalise ? normalise(text) : std::string(text);
  }
};

class Table {
 public:
  /// Throws FileError if the file cannot be read, and InputError if it holds no table.
  static Table read(const std::filesystem::path& path, const TableOptions& options = {});
  static Table parse(std::string_view bytes, std::string file_name, const TableOptions& options = {});

  [[nodiscard]] std::size_t rows() const { return rows_.size(); }
  [[nodiscard]] std::size_t columns() const { return columns_.size(); }
  [[nodiscard]] std::string_view cell(std::size_t row, std::size_t column) const {
    return records_.cell(rows_[row], columns_[column]);
  }
  /// All different. A column without a name is called "column 3".
  [[nodiscard]] const std::vector<std::string>& names() const { return names_; }
  [[nodiscard]] bool is_named(std::size_t column) const { return named_[column]; }
  [[nodiscard]] bool has_header() const { return has_header_; }
  [[nodiscard]] char separator() const { return separator_; }
  [[nodiscard]] const std::string& file_name() const { return file_name_; }
  /// The line of the file on which a row starts, from 1.
  [[nodiscard]] std::size_t line(std::size_t row) const { return records_.line(rows_[row]); }
  /// One sentence for each thing that was passed over: titles, totals, comments.
  [[nodiscard]] const std::vector<std::string>& notes() const { return notes_; }

  /// How many rows of empty cells stand before `row`, or for `rows()` after the last. They are not counted in `rows()`.
  [[nodiscard]] std::size_t empty_rows_before(std::size_t row) const;

  /// The form in which names and categories are compared. Cells and names themselves stay as the file has them.
  [[nodiscard]] std::string normal_form(std::string_view text) const { return options_.normal_form(text); }
  /// The column of that name, in any Unicode form; failing that, the only one that differs from it in case alone.
  [[nodiscard]] std::optional<std::size_t> find(std::string_view name) const;
  /// `data.csv, line 7, column 2 ("age")`, to start a message.
  [[nodiscard]] std::string place(std::size_t row, std::size_t column) const;

 private:
  Table() = default;
  void collect_rows(std::size_t first, const std::vector<std::string>& header);
  void check_widths(std::size_t width) const;
  void name_columns(const std::vector<std::string>& header, std::size_t width);
  void note_lines(const std::vector<std::size_t>& records, std::string_view what);

  std::string file_name_;
  TableOptions options_;
  Records records_;
  std::size_t first_record_{};  // The first below the titles, the header and the units.
  std::vector<std::uint32_t> rows_;
  std::vector<std::size_t> columns_;
  std::vector<std::string> names_;
  std::vector<std::string> normal_names_;
  std::vector<bool> named_;
  std::vector<std::string> notes_;
  char separator_{};
  bool has_header_{};
};

}  // namespace gpstack::examples
