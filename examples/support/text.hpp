// The few string tools that the rest needs. No locale is consulted.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace gpstack::examples {

/// Without blanks at either end, including no-break and zero-width spaces.
std::string_view trim(std::string_view text);

/// With each run of blanks, line breaks and control characters as one space, so that names that look alike are alike.
std::string single_spaced(std::string_view text);

/// Equal but for the case of ASCII letters.
bool same_word(std::string_view a, std::string_view b);
bool is_one_of(std::string_view word, std::initializer_list<std::string_view> words);

/// The place of `name` in `names`; failing that, of the only one that differs from it in case alone.
std::optional<std::size_t> find_name(std::span<const std::string> names, std::string_view name);

/// Removes `prefix` or `suffix` if it is there.
bool take_prefix(std::string_view& text, std::string_view prefix);
bool take_suffix(std::string_view& text, std::string_view suffix);

/// A user's text for a message: in quotes, shortened, and free of control characters.
std::string cited(std::string_view text);

/// The first few of `texts`, cited and joined by commas.
std::string cited_list(std::span<const std::string> texts);

/// "1 row", "2 rows".
std::string counted(std::size_t count, std::string_view noun);

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }
constexpr bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }
constexpr bool is_control(char c) { return static_cast<unsigned char>(c) < 0x20 || c == 0x7F; }
constexpr bool is_utf8_tail(char c) { return (static_cast<unsigned char>(c) & 0xC0U) == 0x80; }

}  // namespace gpstack::examples
