// Columns of categories and class names. "1", "1.0" and "01" are one name, and so are two Unicode forms of a word.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "support/table.hpp"

namespace gpstack::examples {

/// The rows that are marked in `rows` but not in `gaps`.
std::vector<bool> without(std::vector<bool> rows, const std::vector<bool>& gaps);

/// The names that occur in the rows marked in `counts`: numbers in order, then text in order.
std::vector<std::string> find_categories(const Table& table, std::size_t column, const std::vector<bool>& counts);

/// The index in `categories` of each row marked in `counts`; NaN for the others. A name that is not there gets
/// `code_if_new`, and without one is an error.
std::vector<double> category_indices(const Table& table, std::size_t column, const std::vector<bool>& counts,
                                     const std::vector<std::string>& categories,
                                     std::optional<double> code_if_new = {});

/// A sentence for each sign that one category has several spellings: twins in case, and names that only one row has.
std::vector<std::string> suspect_spellings(const Table& table, std::size_t column, const std::vector<bool>& counts,
                                           const std::vector<std::string>& categories);

}  // namespace gpstack::examples
