// Writing dates as a column of a table writes them.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace gpstack::examples {

struct DateFormat {
  /// A cell, and the days since 1970-01-01 UTC that it was read as.
  struct Example {
    std::string_view cell{};
    double days{};
  };
  /// The form of the last example. The others tell its day from its month, and whether they are padded.
  static DateFormat of(const std::vector<Example>& examples);

  /// The dates in this form; or all as in ISO 8601, if one of them would not be read back as it is.
  [[nodiscard]] std::vector<std::string> write(const std::vector<double>& days) const;

  /// Each is a field such as "%Y", or else text that stays as it is.
  std::vector<std::string> pieces{};
  /// How many days the written time is ahead of UTC.
  double zone{};
};

}  // namespace gpstack::examples
