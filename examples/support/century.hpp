// The century of a column's two-digit years.
#pragma once

#include "support/table.hpp"

namespace gpstack::examples {

/// The first of the hundred years that two digits stand for in a column of dates. The column lies in the middle of
/// them, so that it does not jump a century, and nor do the earlier or later dates of another file.
int first_year_of(const Table& table, std::size_t column);

}  // namespace gpstack::examples
