// CSV output, in which a user's text stays text and no locale changes a number.
#pragma once

#include <string>
#include <string_view>
#include <vector>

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

/// A table of these columns alone, which have equally many values.
std::string columns_csv(const std::vector<OutputColumn>& columns);

/// The name under which a column of the user's stands beside `columns`.
std::string name_beside(const std::string& name, const std::vector<OutputColumn>& columns);

/// Every row of `table`, followed by its predictions; a row that is empty, or that `data` skipped, gets empty cells.
/// Save the result with `write_file`, or print it.
std::string predictions_csv(const Table& table, const Encoded& data, const std::vector<OutputColumn>& columns);

}  // namespace gpstack::examples
