// Between UTF-8 and code points. As in Python's "surrogateescape", a byte b that is not UTF-8 stands for the code
// point DC00 + b, so that any string comes back as it was.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace gpstack::detail::utf8 {

inline constexpr std::uint32_t escape = 0xDC00;
inline constexpr std::uint32_t last_code_point = 0x10FFFF;

inline std::string encode(std::uint32_t code) {
  if (code < 0x80 || (code >= escape + 0x80 && code <= escape + 0xFF)) return {static_cast<char>(code & 0xFF)};
  const std::size_t size = code < 0x800 ? 2 : code < 0x10000 ? 3 : 4;
  std::string out(size, ' ');
  for (std::size_t i = size - 1; i > 0; --i, code >>= 6) out[i] = static_cast<char>(0x80 | (code & 0x3F));
  out[0] = static_cast<char>((0xFF00U >> size | code) & 0xFF);  // as many leading ones as there are bytes
  return out;
}

/// Removes the first code point from `bytes`, which are not empty.
inline std::uint32_t take(std::string_view& bytes) {
  const auto lead = static_cast<unsigned char>(bytes[0]);
  const auto ones = static_cast<std::size_t>(std::countl_one(lead));
  const std::string_view sequence = bytes.substr(0, std::clamp<std::size_t>(ones, 1, 4));
  std::uint32_t code = lead & (0x7FU >> ones);
  for (const char byte : sequence.substr(1)) code = code << 6 | (static_cast<unsigned char>(byte) & 0x3FU);
  const bool valid = code <= last_code_point && (code < 0xD800 || code > 0xDFFF) && encode(code) == sequence;
  bytes.remove_prefix(valid ? sequence.size() : 1);
  return valid ? code : escape + lead;
}

}  // namespace gpstack::detail::utf8
