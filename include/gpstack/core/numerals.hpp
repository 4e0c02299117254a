// Numbers from text. `std::from_chars` would serve, but libc++ has it for floating point only from version 20.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <optional>
#include <string>
#include <string_view>

namespace gpstack::detail {

/// Removes a decimal number, such as -1.5 or 2e-3, from the front of `text`, and returns the nearest double in any
/// locale. A number beyond the range of doubles gives infinity or zero. If there is no number, `text` stays as it is.
inline std::optional<double> take_number(std::string_view& text) {
  std::string_view rest = text;
  const auto take = [&](char symbol) {
    const bool found = rest.starts_with(symbol);
    if (found) rest.remove_prefix(1);
    return found;
  };
  const auto take_digits = [&] {
    std::size_t count = 0;
    while (count < rest.size() && rest[count] >= '0' && rest[count] <= '9') ++count;
    const std::string_view digits = rest.substr(0, count);
    rest.remove_prefix(count);
    return digits;
  };

  const bool negative = take('-');
  const std::string_view whole = take_digits();
  const std::string_view fraction = take('.') ? take_digits() : std::string_view{};
  if (whole.empty() && fraction.empty()) return {};
  text = rest;

  std::int64_t exponent = 0;
  if (take('e') || take('E')) {
    const int sign = !take('+') && take('-') ? -1 : 1;
    const std::string_view digits = take_digits();
    if (!digits.empty()) text = rest;
    for (const char digit : digits) exponent = std::min<std::int64_t>(10 * exponent + (digit - '0'), INT64_MAX / 16);
    exponent *= sign;
  }
  // `strtod` expects the locale's decimal mark, so it gets a number that has none: 1.5e3 becomes 15e2.
  std::string plain(whole);
  plain.append(fraction).append(1, 'e').append(std::to_string(exponent - std::ssize(fraction)));
  const double size = std::strtod(plain.c_str(), nullptr);
  return negative ? -size : size;
}

}  // namespace gpstack::detail
