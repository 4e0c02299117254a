#include "support/file_text.hpp"

#include <algorithm>
#include <utility>

#include "gpstack/tools.hpp"

namespace gpstack::examples {
namespace {

using tools::fail;
using namespace std::string_view_literals;

void refuse_other_formats(std::string_view bytes, std::string_view file_name) {
  constexpr std::string_view workbook = "a workbook or an archive, not text; save the sheet as CSV";
  constexpr std::pair<std::string_view, std::string_view> signatures[] = {
      {"PK\x03\x04", workbook},
      {"\xD0\xCF\x11\xE0", workbook},
      {"\x1F\x8B", "compressed; unpack it with gunzip"},
      {"BZh91AY&SY", "compressed; unpack it with bunzip2"},
      {"\xFD\x37zXZ", "compressed; unpack it with unxz"},
      {"\x28\xB5\x2F\xFD", "compressed; unpack it with unzstd"},
      {"%PDF-", "a PDF, not text; save the table as CSV"}};
  for (const auto& [start, cause] : signatures) {
    if (bytes.starts_with(start)) fail<FileError>(file_name, " is ", cause);
  }
}

/// "\r\r\n" is what a Windows program writes when it translates "\r\n" a second time.
void unify_line_ends(std::string& text) {
  std::size_t kept = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const bool carriage_return = text[i] == '\r';
    if (carriage_return && text.compare(i, 3, "\r\r\n") == 0) ++i;
    if (carriage_return && text.compare(i, 2, "\r\n") == 0) ++i;
    text[kept++] = carriage_return ? '\n' : text[i];
  }
  text.resize(kept);
}

}  // namespace

FileText text_of_file(std::string_view bytes, std::string_view file_name, const Decoder& decode) {
  refuse_other_formats(bytes, file_name);
  FileText file = decode ? decode(bytes, file_name) : FileText{std::string(bytes)};
  std::string& text = file.text;
  if (constexpr std::string_view mark = "\uFEFF"; text.starts_with(mark)) text.erase(0, mark.size());
  text.erase(text.find_last_not_of("\0\x1A"sv) + 1);  // Padding, and the end-of-file mark of DOS.
  unify_line_ends(text);
  if (const std::size_t zero = text.find('\0'); zero != std::string::npos) {
    fail<FileError>(file_name, ", line ", std::ranges::count(std::string_view(text).substr(0, zero), '\n') + 1,
                    ": a zero byte, so the file is binary, damaged or not in ", file.encoding,
                    "; save it as CSV in UTF-8");
  }
  return file;
}

}  // namespace gpstack::examples
