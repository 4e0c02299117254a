// The text in a file's bytes, and the refusal of files that hold none.
#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace gpstack::examples {

struct FileText {
  std::string text{};             ///< In UTF-8.
  std::string encoding{"UTF-8"};  ///< That of the file.
};

/// Turns bytes into text, or throws a FileError that names the file. "unicode/unicode.hpp" has one.
using Decoder = std::function<FileText(std::string_view bytes, std::string_view file_name)>;

/// The text with "\n" line ends and no byte-order mark. Without a decoder the bytes are taken for UTF-8. A workbook, a
/// compressed file or any other binary file is a FileError that says which.
FileText text_of_file(std::string_view bytes, std::string_view file_name, const Decoder& decode);

}  // namespace gpstack::examples
