#include "fit_csv/console.hpp"

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <fstream>

#include "gpstack/io.hpp"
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
  const bool existed = fs::exists(fs::symlink_status(path, ignored));
  if (!std::ofstream(path, std::ios::app)) {
    const std::string cause = std::generic_category().message(errno);
    fail<FileError>(flag, ": cannot write ", path.string(), ": ", cause);
  }
  if (!existed) fs::remove(path, ignored);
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
  json_.add(key, path);
  words_ << "Wrote " << what << " to " << path << std::endl;
}

void Console::finish() {
  json_.add("notes", notes_).add("warnings", warnings_).add("warning_kinds", warning_kinds_);
  if (wants_json_) std::cout << json_.str() << '\n';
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
    taken.emplace_back(flag, path);
  }
  // A model is written beside its file and then renamed, so its folder must be writable too.
  if (!o.save.empty()) check_save_path(o.save);
}

}  // namespace gpstack::examples
