// Integers as bytes, the same on every machine, and the checksum that zip files use.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "gpstack/core/errors.hpp"

namespace gpstack::detail {

/// The unsigned integer in up to eight bytes.
inline std::uint64_t load_bytes(std::string_view bytes, bool big_endian = false) {
  std::uint64_t value = 0;
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    value = value << 8 | static_cast<unsigned char>(bytes[big_endian ? i : bytes.size() - 1 - i]);
  }
  return value;
}

/// Appends the low `width` bytes of `value`, little end first.
inline void append_bytes(std::string& out, std::uint64_t value, std::size_t width) {
  for (std::size_t i = 0; i < width; ++i, value >>= 8) out += static_cast<char>(value & 0xFF);
}

/// CRC-32, eight bytes a step: tables[k][b] is the remainder of the byte b followed by k zero bytes.
inline std::uint32_t checksum(std::string_view bytes) {
  static const auto tables = [] {
    std::array<std::array<std::uint32_t, 256>, 8> result{};
    for (std::uint32_t byte = 0; byte < 256; ++byte) {
      std::uint32_t remainder = byte;
      for (auto& table : result) {
        for (int bit = 0; bit < 8; ++bit) remainder = remainder >> 1 ^ (remainder & 1) * 0xEDB88320U;
        table[byte] = remainder;
      }
    }
    return result;
  }();
  std::uint32_t crc = 0xFFFFFFFF;
  for (; bytes.size() >= 8; bytes.remove_prefix(8)) {
    const std::uint64_t word = load_bytes({bytes.data(), 8}) ^ crc;
    crc = 0;
    for (std::size_t k = 0; k < 8; ++k) crc ^= tables[7 - k][word >> 8 * k & 0xFF];
  }
  for (const char byte : bytes) crc = crc >> 8 ^ tables[0][(crc ^ static_cast<unsigned char>(byte)) & 0xFF];
  return ~crc;
}

/// Text from a file, made fit for a message: in quotes, short, and with no control characters.
inline std::string excerpt(std::string_view bytes) {
  constexpr std::size_t longest = 80;
  std::string out = "'";
  for (const char byte : bytes.substr(0, longest)) out += byte >= ' ' && byte <= '~' ? byte : '?';
  return out + (bytes.size() > longest ? "...'" : "'");
}

template <Printable... Pieces>
[[noreturn]] void fail_corrupt(const Pieces&... pieces) {
  fail<FileError>("the file is corrupt: ", pieces..., "; save it again, or use another copy");
}

/// Reads fields one after another, and never past the end. `what` names the bytes in the error.
class ByteReader {
 public:
  ByteReader(std::string_view bytes, std::string_view what) : bytes_(bytes), what_(what) {}

  std::string_view take(std::uint64_t count) {
    if (count > bytes_.size()) fail_corrupt(what_, " needs ", count, " bytes where ", bytes_.size(), " remain");
    const std::string_view taken = bytes_.substr(0, static_cast<std::size_t>(count));
    bytes_.remove_prefix(taken.size());
    return taken;
  }

  std::uint64_t number(std::size_t width) { return load_bytes(take(width)); }

  /// Takes `prefix` if the bytes go on with it.
  bool accept(std::string_view prefix) {
    if (!bytes_.starts_with(prefix)) return false;
    bytes_.remove_prefix(prefix.size());
    return true;
  }

  void expect(std::string_view prefix) {
    if (!accept(prefix)) fail_corrupt(what_, " has ", excerpt(bytes_.substr(0, 16)), " in place of ", excerpt(prefix));
  }

  std::string_view rest() const { return bytes_; }

 private:
  std::string_view bytes_;
  std::string_view what_;
};

}  // namespace gpstack::detail
