// Where words go. Standard output carries one thing only: the JSON, else the predictions, else the summary.
#pragma once

#include <iostream>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "fit_csv/options.hpp"
#include "gpstack/gpstack.hpp"
#include "gpstack/tools.hpp"
#include "support/text.hpp"

namespace gpstack::examples {

/// Members keep the order in which they were added, and a number that is not finite is written as null.
using Json = nlohmann::ordered_json;

/// "95%"
inline std::string percent(double share) { return tools::rounded(100 * share, 6) + '%'; }

/// "1 row", "2 rows"
inline std::string rows_in_words(Index count) { return counted(static_cast<std::size_t>(count), "row"); }

/// With spaces after it, up to `width` characters.
std::string padded(std::string words, std::size_t width);

class Console {
 public:
  explicit Console(const Options& options)
      : wants_json_(options.json), words_(options.json || options.predicts_to_stdout() ? std::cerr : std::cout) {}

  /// A line of the summary, which the JSON replaces.
  template <tools::Printable... Pieces>
  void say(const Pieces&... pieces) {
    if (!wants_json_) words_ << tools::text(pieces...) << std::endl;
  }
  /// These are always shown, each once, and are in the JSON too.
  void note(const std::string& sentence) { tell("note: ", sentence, notes_); }
  void warn(std::string_view kind, const std::string& sentence);
  void warn(const FitReport& report);
  /// Likewise, with the path under `key`.
  void wrote(std::string_view what, std::string_view key, const std::string& path);

  Json& json() { return json_; }
  /// Prints the JSON if it was asked for, and throws if standard output has lost anything.
  void finish();

 private:
  void tell(std::string_view label, const std::string& sentence, std::vector<std::string>& told);

  bool wants_json_;
  std::ostream& words_;
  Json json_ = Json::object();
  std::vector<std::string> notes_;
  std::vector<std::string> warnings_;
  std::vector<std::string> warning_kinds_;
};

}  // namespace gpstack::examples
