#include "fit_csv/console.hpp"

#include <algorithm>

namespace gpstack::examples {
namespace {

/// With a space after each colon and comma. A file's name need not be UTF-8, so its stray bytes are replaced.
std::string on_one_line(const Json& json) {
  std::string line;
  for (const char c : json.dump(0, ' ', false, Json::error_handler_t::replace)) {
    if (c != '\n' || line.ends_with(',')) line += c == '\n' ? ' ' : c;
  }
  return line;
}

}  // namespace

std::string padded(std::string words, std::size_t width) {
  const auto length = words.size() - static_cast<std::size_t>(std::ranges::count_if(words, is_utf8_tail));
  words.append(std::max(width, length + 1) - length, ' ');
  return words;
}

void Console::tell(std::string_view label, const std::string& sentence, std::vector<std::string>& told) {
  if (std::ranges::find(told, sentence) != told.end()) return;
  told.push_back(sentence);
  words_ << label << sentence << std::endl;
}

void Console::warn(std::string_view kind, const std::string& sentence) {
  tell("warning: ", sentence, warnings_);
  if (warning_kinds_.size() < warnings_.size()) warning_kinds_.emplace_back(kind);
}

void Console::warn(const FitReport& report) {
  for (std::size_t n = 0; n < report.warnings.size(); ++n) warn(name_of(report.warning_kinds[n]), report.warnings[n]);
}

void Console::wrote(std::string_view what, std::string_view key, const std::string& path) {
  json_[std::string(key)] = path;
  words_ << "Wrote " << what << " to " << path << std::endl;
}

void Console::finish() {
  json_.update({{"notes", notes_}, {"warnings", warnings_}, {"warning_kinds", warning_kinds_}});
  if (wants_json_) std::cout << on_one_line(json_) << '\n';
  if (!std::cout.flush()) tools::fail<FileError>("cannot write to standard output");
}

}  // namespace gpstack::examples
