#include "fit_csv/console.hpp"

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <fstream>

#include "gpstack/io.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace gpstack::examples {
namespace {

namespace fs = std::filesystem;
using tools::fail;

bool is_same_file(const fs::path& a, const fs::path& b) {
  std::error_code ignored;
  if (fs::exists(a, ignored)) return fs::is_regular_file(a, ignored) && fs::equivalent(a, b, ignored);
  const auto whole = [&](const fs::path& path) { return fs::weakly_canonical(fs::absolute(path, ignored), ignored); };
  return !whole(a).empty() && whole(a) == whole(b);
}

/// Leaves the file as it is. A pipe or a device is not tried, since opening it has effects.
void check_writable(const std::string& flag, const fs::path& path) {
  std::error_code ignored;
  if (fs::is_other(path, ignored)) return;
  const bool existed = fs::exists(path, ignored);
  if (!std::ofstream(path, std::ios::app)) {
    const std::string cause = std::generic_category().message(errno);
    fail<FileError>(flag, ": cannot write ", path.string(), ": ", cause);
  }
  if (!existed) fs::remove(fs::canonical(path, ignored), ignored);
}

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
  if (!std::cout.flush()) fail<FileError>("cannot write to standard output");
}

void check_output_paths(const Options& o) {
  using Use = std::pair<std::string, std::string>;
  std::vector<Use> taken{{"DATA.csv", o.data}, {"--test", o.test}, {"--predict", o.predict}, {"--load", o.load}};
  for (const auto& [flag, path] : {Use{"--output", o.output}, Use{"--plot", o.plot}, Use{"--save", o.save}}) {
    if (path.empty()) continue;
    for (const auto& [other_flag, other] : taken) {
      if (other.empty() || (flag == "--save" && other_flag == "--load") || !is_same_file(path, other)) continue;
      fail<FileError>(flag, ": ", path, " is also the file of ", other_flag, "; choose another name");
    }
    check_writable(flag, path);
    // A file is written beside its name and then renamed, so its folder must be writable too.
    if (flag == "--save" || !is_stream(path)) check_save_path(path);
    taken.emplace_back(flag, path);
  }
}

}  // namespace gpstack::examples
