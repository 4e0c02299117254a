// Bytes to UTF-8, files in and out, and the few string tools that the rest needs. No locale is consulted.
#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <string_view>

namespace gpstack::examples {

/// The bytes of a file or a pipe. Throws FileError.
std::string read_file(const std::filesystem::path& path);

/// Throws FileError unless every byte was written.
void write_file(const std::filesystem::path& path, std::string_view bytes);

/// A text file in UTF-8, UTF-16, UTF-32 or Windows-1252 as UTF-8 with "\n" line ends. Binary files are refused.
std::string decode_text(std::string_view bytes, std::string_view file_name);

/// Valid UTF-8: a byte that belongs to no sequence is read as Windows-1252.
std::string valid_utf8(std::string_view bytes);

/// Without blanks at either end, including no-break and zero-width spaces.
std::string_view trim(std::string_view text);

/// With each run of blanks, line breaks and control characters as one space, so that names that look alike are alike.
std::string single_spaced(std::string_view text);

/// Equal but for the case of ASCII letters.
bool same_word(std::string_view a, std::string_view b);
bool is_one_of(std::string_view word, std::initializer_list<std::string_view> words);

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
