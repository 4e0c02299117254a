#include "support/text.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <fstream>
#include <system_error>

#include "gpstack/tools.hpp"

namespace gpstack::examples {
namespace {

using tools::fail;
using namespace std::string_view_literals;

char32_t byte_at(std::string_view bytes, std::size_t i) { return static_cast<unsigned char>(bytes[i]); }
bool is_character(char32_t code) { return code <= 0x10FFFF && (code < 0xD800 || code > 0xDFFF); }
unsigned tail_bytes(char32_t code) {
  return unsigned{code >= 0x80} + unsigned{code >= 0x800} + unsigned{code >= 0x10000};
}

void append_utf8(std::string& out, char32_t code) {
  constexpr std::array<char32_t, 4> lead{0x00, 0xC0, 0xE0, 0xF0};
  unsigned tail = tail_bytes(code);
  out += static_cast<char>(lead.at(tail) | (code >> (6 * tail)));
  while (tail-- > 0) out += static_cast<char>(0x80U | ((code >> (6 * tail)) & 0x3FU));
}

/// The length of the well-formed multi-byte sequence that starts `bytes`, or 0.
std::size_t sequence_length(std::string_view bytes) {
  const char32_t lead = byte_at(bytes, 0);
  const unsigned tail = unsigned{lead >= 0xC0} + unsigned{lead >= 0xE0} + unsigned{lead >= 0xF0};
  if (tail == 0 || lead > 0xF4 || bytes.size() <= tail) return 0;
  char32_t code = lead & (0x3FU >> tail);
  for (unsigned i = 1; i <= tail; ++i) {
    if (!is_utf8_tail(bytes[i])) return 0;
    code = (code << 6U) | (byte_at(bytes, i) & 0x3FU);
  }
  return is_character(code) && tail_bytes(code) == tail ? tail + 1 : 0;
}

char32_t from_windows_1252(char32_t byte) {
  constexpr std::u32string_view row_80 = U"€\uFFFD‚ƒ„…†‡ˆ‰Š‹Œ\uFFFDŽ\uFFFD\uFFFD‘’“”•–—˜™š›œ\uFFFDžŸ";
  return byte < 0xA0 ? row_80[byte - 0x80] : byte;
}

/// UTF-16 (`width` 2) or UTF-32 (`width` 4).
std::string from_wide(std::string_view bytes, std::size_t width, bool big_endian, std::string_view file_name) {
  if (bytes.size() % width != 0) fail<FileError>(file_name, " ends in the middle of a character; save it again");
  const auto unit = [&](std::size_t at) {
    char32_t code = 0;
    for (std::size_t i = 0; i < width; ++i) code = (code << 8U) | byte_at(bytes, at + (big_endian ? i : width - 1 - i));
    return code;
  };
  std::string out;
  for (std::size_t at = 0; at < bytes.size(); at += width) {
    char32_t code = unit(at);
    if (code >> 10U == 0x36 && at + width < bytes.size() && unit(at + width) >> 10U == 0x37) {  // A surrogate pair.
      at += width;
      code = 0x10000 + ((code & 0x3FFU) << 10U) + (unit(at) & 0x3FFU);
    }
    append_utf8(out, is_character(code) ? code : U'\uFFFD');
  }
  return out;
}

std::string to_utf8(std::string_view bytes, std::string_view file_name) {
  if (take_prefix(bytes, "\xFF\xFE\0\0"sv)) return from_wide(bytes, 4, false, file_name);
  if (take_prefix(bytes, "\0\0\xFE\xFF"sv)) return from_wide(bytes, 4, true, file_name);
  if (take_prefix(bytes, "\xFF\xFE")) return from_wide(bytes, 2, false, file_name);
  if (take_prefix(bytes, "\xFE\xFF")) return from_wide(bytes, 2, true, file_name);
  // Without a mark, UTF-16 shows in the zero half of each digit and separator.
  const std::size_t sample = std::min<std::size_t>(bytes.size(), 4096);
  std::array<std::size_t, 2> zeros{};
  for (std::size_t i = 0; i < sample; ++i) zeros.at(i % 2) += bytes[i] == '\0' ? 1U : 0U;
  const auto [fewer, more] = std::minmax(zeros[0], zeros[1]);
  if (4 * (more - fewer) > sample) return from_wide(bytes, 2, zeros[0] > zeros[1], file_name);
  take_prefix(bytes, "\xEF\xBB\xBF");
  return valid_utf8(bytes);
}

/// "\r\r\n" is what a Windows program writes when it translates "\r\n" a second time.
void unify_line_ends(std::string& text) {
  std::size_t kept = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const bool carriage_return = text[i] == '\r';
    if (carriage_return && text.compare(i, 3, "\r\r\n") == 0) ++i;
    if (carriage_return && text.compare(i, 2, "\r\n") == 0) ++i;
    text[kept++] = carriage_return ? '\n' : text[i];
  }
  text.resize(kept);
}

std::string last_system_error() { return errno == 0 ? "input/output error" : std::generic_category().message(errno); }

}  // namespace

std::string read_file(const std::filesystem::path& path) {
  errno = 0;
  std::ifstream file(path, std::ios::binary);
  std::string bytes;
  std::string block(std::size_t{1} << 16U, '\0');
  while (file) {
    file.read(block.data(), std::ssize(block));
    bytes.append(block, 0, static_cast<std::size_t>(file.gcount()));
  }
  if (file.bad() || !file.eof()) fail<FileError>("cannot read ", path.string(), ": ", last_system_error());
  return bytes;
}

void write_file(const std::filesystem::path& path, std::string_view bytes) {
  errno = 0;
  std::ofstream file(path, std::ios::binary);
  file.write(bytes.data(), std::ssize(bytes));
  file.close();
  if (!file) fail<FileError>("cannot write ", path.string(), ": ", last_system_error());
}

std::string decode_text(std::string_view bytes, std::string_view file_name) {
  if (bytes.starts_with("PK\x03\x04") || bytes.starts_with("\xD0\xCF\x11\xE0")) {
    fail<FileError>(file_name, " is a workbook or an archive, not text; save the sheet as CSV");
  }
  if (bytes.starts_with("\x1F\x8B")) fail<FileError>(file_name, " is compressed; unpack it with gunzip");
  std::string text = to_utf8(bytes, file_name);
  text.erase(text.find_last_not_of("\0\x1A"sv) + 1);  // Padding, and the end-of-file mark of DOS.
  unify_line_ends(text);
  if (const std::size_t zero = text.find('\0'); zero != std::string::npos) {
    fail<FileError>(file_name, ", line ", std::ranges::count(std::string_view(text).substr(0, zero), '\n') + 1,
                    ": a zero byte, so the file is binary or damaged; save it as CSV");
  }
  return text;
}

std::string valid_utf8(std::string_view bytes) {
  std::string out;
  out.reserve(bytes.size());
  while (!bytes.empty()) {
    std::size_t good = 0;
    while (good < bytes.size() && byte_at(bytes, good) < 0x80) ++good;
    if (good == 0) good = sequence_length(bytes);
    if (good == 0) append_utf8(out, from_windows_1252(byte_at(bytes, 0)));
    out += bytes.substr(0, good);
    bytes.remove_prefix(std::max<std::size_t>(good, 1));
  }
  return out;
}

std::string_view trim(std::string_view text) {
  constexpr std::array blanks{" "sv, "\t"sv, "\n"sv, "\u00A0"sv, "\u202F"sv, "\u200B"sv, "\u3000"sv, "\uFEFF"sv};
  const auto plain = [](char c) { return c > ' ' && c < 0x7F; };
  while (!text.empty() && !(plain(text.front()) && plain(text.back()))) {
    const auto removed = [&](std::string_view blank) { return take_prefix(text, blank) || take_suffix(text, blank); };
    if (std::ranges::none_of(blanks, removed)) break;
  }
  return text;
}

std::string single_spaced(std::string_view text) {
  std::string out;
  while (!text.empty()) {
    const char c = text.front();
    const bool wide_blank = take_prefix(text, "\u00A0") || take_prefix(text, "\u202F");
    if (!wide_blank) text.remove_prefix(1);
    const bool blank = wide_blank || c == ' ' || is_control(c);
    if (!blank || !out.ends_with(' ')) out += blank ? ' ' : c;
  }
  return out;
}

bool same_word(std::string_view a, std::string_view b) {
  const auto lower = [](char c) { return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c; };
  return std::ranges::equal(a, b, {}, lower, lower);
}

bool is_one_of(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::any_of(words, [&](std::string_view other) { return same_word(word, other); });
}

bool take_prefix(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

bool take_suffix(std::string_view& text, std::string_view suffix) {
  if (!text.ends_with(suffix)) return false;
  text.remove_suffix(suffix.size());
  return true;
}

std::string cited(std::string_view text) {
  std::size_t length = std::min<std::size_t>(text.size(), 48);
  while (length > 0 && length < text.size() && is_utf8_tail(text[length])) --length;
  std::string shown(text.substr(0, length));
  std::ranges::replace_if(shown, is_control, ' ');
  return tools::text('"', shown, length < text.size() ? "..." : "", '"');
}

std::string cited_list(std::span<const std::string> texts) {
  constexpr std::size_t shown = 12;
  std::string out;
  for (const std::string& text : texts.first(std::min(shown, texts.size()))) {
    out += tools::text(out.empty() ? "" : ", ", cited(text));
  }
  return texts.size() > shown ? tools::text(out, " and ", texts.size() - shown, " more") : out;
}

std::string counted(std::size_t count, std::string_view noun) {
  return tools::text(count, ' ', noun, count == 1 ? "" : "s");
}

}  // namespace gpstack::examples
