#include "support/text.hpp"

#include <algorithm>
#include <array>

#include "gpstack/tools.hpp"

namespace gpstack::examples {

using namespace std::string_view_literals;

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

std::optional<std::size_t> find_name(std::span<const std::string> names, std::string_view name) {
  auto found = std::ranges::find(names, name);
  const auto alike = [&](const std::string& other) { return same_word(other, name); };
  if (found == names.end() && std::ranges::count_if(names, alike) == 1) found = std::ranges::find_if(names, alike);
  if (found == names.end()) return {};
  return static_cast<std::size_t>(found - names.begin());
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
