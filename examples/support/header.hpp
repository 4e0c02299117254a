// Where the titles of a file end, and whether a header follows them.
#pragma once

#include <string>
#include <vector>

#include "support/records.hpp"
#include "support/table.hpp"

namespace gpstack::examples {

struct Header {
  std::size_t titles{};              ///< Records above the table.
  std::vector<std::string> names{};  ///< The cells of the next record if it is a header; otherwise empty.
};

/// In doubt a record counts as data, because a bad cell there is reported, while a title is only passed over.
Header find_header(const Records& records, const TableOptions& options);

/// Starts with "#" and is not a row such as "#N/A,1" or "#ff0000,1"; or is the fence of a Markdown block.
bool is_comment(const Records& records, std::size_t record);

}  // namespace gpstack::examples
