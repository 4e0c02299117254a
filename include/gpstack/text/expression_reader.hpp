// The words, numbers and values of a kernel expression, and errors that point into it.
#pragma once

#include <algorithm>
#include <cmath>
#include <string>
#include <string_view>
#include <vector>

#include "gpstack/core/numerals.hpp"
#include "gpstack/kernels/settings.hpp"

namespace gpstack::detail {

class ExpressionReader {
 public:
  static constexpr std::size_t longest = 65'536;
  static constexpr int deepest = 32;

  explicit ExpressionReader(std::string_view source) : source_(source) {
    if (source.size() > longest) {
      fail("the kernel expression has ", source.size(), " characters, and the limit is ", longest, "; shorten it");
    }
  }

  /// Where the next token starts.
  std::size_t position() {
    at_ = std::min(source_.find_first_not_of(" \t\r\n", at_), source_.size());
    return at_;
  }
  bool at_end() { return position() == source_.size(); }
  bool next_is(char symbol) { return !at_end() && source_[at_] == symbol; }
  bool accept(char symbol) {
    const bool found = next_is(symbol);
    if (found) ++at_;
    return found;
  }
  void expect(char symbol) {
    if (!accept(symbol)) refuse(position(), "expected '", symbol, "'");
  }

  /// Brackets go through these two, which bound the recursion.
  void open() {
    expect('(');
    if (++depth_ > deepest) refuse(at_ - 1, "brackets are nested more than ", deepest, " deep; flatten the expression");
  }
  void close() {
    expect(')');
    --depth_;
  }

  /// Empty if no name comes next.
  std::string_view word() {
    const std::size_t first = position();
    const auto in_word = [&](char c) {
      return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || (at_ > first && c >= '0' && c <= '9');
    };
    while (at_ < source_.size() && in_word(source_[at_])) ++at_;
    return source_.substr(first, at_ - first);
  }

  double number() {
    const std::size_t first = position();
    std::string_view rest = source_.substr(first);
    const double value = take_number(rest).value_or(HUGE_VAL);
    if (!std::isfinite(value)) refuse(first, "expected a finite number, such as 1.5 or 2e-3");
    at_ = source_.size() - rest.size();
    return value;
  }

  Index whole_number(const Setting& setting) {
    const std::size_t first = position();
    const double value = number();
    if (value != std::floor(value) || value < static_cast<double>(setting.lowest) ||
        value > static_cast<double>(setting.highest)) {
      refuse(first, setting.name, " is ", value, "; it must be a whole number from ", setting.lowest, " to ",
             setting.highest);
    }
    return static_cast<Index>(value);
  }

  std::vector<Index> whole_numbers(const Setting& setting) {
    std::vector<Index> values;
    list([&] { values.push_back(whole_number(setting)); });
    return values;
  }

  /// A number, a list or a list of rows, perhaps inside fixed(), positive() or bounded().
  Parameter value() {
    const std::size_t first = position();
    const std::string_view rule = word();
    if (rule.empty()) return next_is('[') ? Parameter(table()) : Parameter(number());
    if (rule != "fixed" && rule != "positive" && rule != "bounded") {
      refuse(first, "expected a number, a list, fixed(...), positive(...) or bounded(value, lower, upper)");
    }
    open();
    Parameter parameter = next_is(')') ? Parameter{} : value();
    if (rule == "bounded") {
      expect(',');
      const double lower = number();
      expect(',');
      parameter = bounded(parameter, lower, number());
    } else {
      parameter = rule == "fixed" ? fixed(parameter) : positive(parameter);
    }
    close();
    return parameter;
  }

  /// The message ends with the surrounding text, and a mark under the place.
  template <Printable... Pieces>
  [[noreturn]] void refuse(std::size_t place, const Pieces&... fault) const {
    constexpr std::size_t reach = 40;
    const std::size_t first = place - std::min(place, reach);
    std::string excerpt(source_.substr(first, place - first + reach));
    for (char& c : excerpt) {
      if (c < ' ' || c > '~') c = (c == '\t' || c == '\n' || c == '\r') ? ' ' : '?';
    }
    fail("kernel expression, position ", place + 1, ": ", fault..., "\n  ", excerpt, "\n  ",
         std::string(place - first, ' '), '^');
  }

 private:
  template <class Item>
  void list(const Item& item) {
    expect('[');
    item();
    while (accept(',')) item();
    expect(']');
  }

  Matrix table() {
    std::vector<double> entries;
    Index rows = 0;
    Index cols = 0;
    list([&] {
      const std::size_t first = position();
      const auto entry = [&] { entries.push_back(number()); };
      next_is('[') ? list(entry) : entry();
      if (++rows == 1) cols = std::ssize(entries);
      if (std::ssize(entries) != rows * cols) refuse(first, "every row must have ", cols, " entries, as the first has");
    });
    Matrix values(rows, cols);
    view(values).assign_transposed(View<double>{entries.data(), cols, rows, cols});
    return values;
  }

  std::string_view source_;
  std::size_t at_{};
  int depth_{};
};

}  // namespace gpstack::detail
