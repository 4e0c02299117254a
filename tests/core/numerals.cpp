// Numbers from text. The expected values are the compiler's own readings of the same digits.
#include "gpstack/core/numerals.hpp"

#include <array>
#include <bit>
#include <charconv>
#include <cmath>

#include "gpstack/core/random.hpp"
#include "support/catch.hpp"

namespace gpstack::test::numerals {

void check_takes(std::string_view text, std::optional<double> number, std::string_view rest = "") {
  CAPTURE(std::string(text));
  CHECK(detail::take_number(text) == number);
  CHECK(text == rest);
}

TEST_CASE("a number is taken from the front of a text") {
  check_takes("0.1", 0.1);
  check_takes("-1.5e+3,2", -1.5e+3, ",2");
  check_takes(".5E-2)", .5E-2, ")");
  check_takes("7.", 7.);
  check_takes("1.2.3", 1.2, ".3");
  check_takes("0x10", 0, "x10");
  for (const std::string rest : {"e", "e+", "e+-1", "epochs"}) check_takes("2" + rest, 2, rest);
  for (const char* const text : {"", "-", ".", "-.e1", "+1", " 1", "inf", "nan"}) check_takes(text, {}, text);
}

TEST_CASE("a number is rounded once, at any length and size") {
  check_takes("9007199254740993", 9007199254740992.0);
  check_takes("9007199254740993.000000000000000000001", 9007199254740994.0);
  check_takes("0." + std::string(500, '0') + "25e501", 2.5);
  check_takes("5e-324", 5e-324);
  check_takes("1e-99999999999999999999999", 0);
  check_takes("-1e99999999999999999999999", -HUGE_VAL);
}

TEST_CASE("the shortest text of any double reads as that double") {
  for (std::uint64_t n = 0; n < 2000; ++n) {
    const auto number = std::bit_cast<double>(detail::key_of(n));
    std::array<char, 32> digits{};
    char* const first = digits.data();
    if (std::isfinite(number)) check_takes({first, std::to_chars(first, first + digits.size(), number).ptr}, number);
  }
}

}  // namespace gpstack::test::numerals
