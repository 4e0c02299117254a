// CSV and JSON output, in which a user's text stays text and no locale changes a number.
#pragma once

#include <concepts>
#include <string>
#include <string_view>
#include <vector>

#include "gpstack/tools.hpp"
#include "support/encoding.hpp"
#include "support/series.hpp"

namespace gpstack::examples {

/// Quoted where needed, and led by an apostrophe where a spreadsheet would run it as a formula.
std::string csv_cell(std::string_view raw);

struct OutputColumn {
  std::string name{};
  Series values{};                    ///< One for each row of the Encoded. A value that is not finite is left empty.
  std::vector<std::string> labels{};  ///< If given, the values are indices and these are written instead.
};

/// Every row of `table`, followed by its predictions; a row that `data` skipped gets empty cells. Save the result with
/// `write_file`, or print it.
std::string predictions_csv(const Table& table, const Encoded& data, const std::vector<OutputColumn>& columns);

/// An object whose members keep the order in which they were added. A number that is not finite becomes null.
class JsonObject {
 public:
  JsonObject& add(std::string_view key, std::string_view value);
  JsonObject& add(std::string_view key, double value);
  JsonObject& add(std::string_view key, const JsonObject& value) { return add_json(key, value.str()); }
  JsonObject& add(std::string_view key, const std::vector<double>& values);
  JsonObject& add(std::string_view key, const std::vector<std::string>& values);
  JsonObject& add(std::string_view key, const std::vector<JsonObject>& values);

  template <std::integral Integer>
  JsonObject& add(std::string_view key, Integer value) {
    if constexpr (std::same_as<Integer, bool>) {
      return add_json(key, value ? "true" : "false");
    } else {
      return add_json(key, tools::text(value));
    }
  }

  /// On one line, with no line break after it.
  [[nodiscard]] std::string str() const { return '{' + members_ + '}'; }

 private:
  JsonObject& add_json(std::string_view key, std::string_view json);

  std::string members_;
};

}  // namespace gpstack::examples
