// Character encodings and Unicode forms, by ICU. They stand apart from support/ so that only fit_csv needs ICU.
#pragma once

#include <string>

#include "support/table.hpp"

namespace gpstack::examples {

/// Whether ICU can read an encoding of that name, such as "latin2" or "Shift_JIS".
bool is_known_encoding(const std::string& name);

/// Has tables read in `encoding`, or if that is empty in the one that ICU detects, and has their names and categories
/// compared in normal form C.
TableOptions with_unicode(TableOptions options = {}, const std::string& encoding = {});

}  // namespace gpstack::examples
