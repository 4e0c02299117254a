// What the library throws. Every message names the place, the value and the remedy.
#pragma once

#include <array>
#include <charconv>
#include <initializer_list>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>

namespace gpstack {

/// The base of every error that the library raises itself.
struct Error : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// An argument, a parameter or an option is not valid, or the model is not ready for the call.
struct InputError : Error {
  using Error::Error;
};

/// The arithmetic broke down, and no retry could mend it.
struct NumericalError : Error {
  using Error::Error;
};

/// The call would need more memory than `memory_limit()` allows.
struct LimitError : Error {
  using Error::Error;
};

/// A model file cannot be read or written.
struct FileError : Error {
  using Error::Error;
};

namespace detail {

template <class T>
concept Printable = std::is_arithmetic_v<T> || std::is_convertible_v<const T&, std::string_view>;

/// Numbers go through to_chars, so that no locale changes them.
template <Printable T>
void append(std::string& out, const void* address) {
  const T& piece = *static_cast<const T*>(address);
  if constexpr (std::is_same_v<T, char>) {
    out += piece;
  } else if constexpr (std::is_arithmetic_v<T>) {
    std::array<char, 32> digits{};
    out.append(digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), piece).ptr);
  } else {
    out += std::string_view(piece);
  }
}

/// A string or a number, without its type: messages are many, so they share the code that joins them.
struct Piece {
  const void* address;
  void (*append)(std::string&, const void*);

  template <Printable T>
  Piece(const T& piece) : address(static_cast<const void*>(&piece)), append(detail::append<T>) {}
  Piece(const char* piece)
      : address(piece), append([](std::string& out, const void* first) { out += static_cast<const char*>(first); }) {}
};

[[gnu::noinline]] inline std::string join(std::initializer_list<Piece> pieces) {
  std::string out;
  for (const Piece& piece : pieces) piece.append(out, piece.address);
  return out;
}

template <class Kind>
[[noreturn, gnu::noinline]] void throw_joined(std::initializer_list<Piece> pieces) {
  throw Kind(join(pieces));
}

/// Strings and numbers, joined.
template <Printable... Pieces>
std::string text(const Pieces&... pieces) {
  return join({pieces...});
}

/// Adds an item to a list that is separated by commas.
template <Printable Item>
void append_item(std::string& list, const Item& item) {
  list += text(list.empty() ? "" : ", ", item);
}

/// A number rounded to a few significant digits.
inline std::string rounded(double value, int significant = 4) {
  std::array<char, 32> digits{};
  char* const first = digits.data();
  return {first, std::to_chars(first, first + digits.size(), value, std::chars_format::general, significant).ptr};
}

inline constexpr std::string_view error_prefix = "gpstack: ";

/// A message that is to go inside another.
inline std::string_view without_prefix(std::string_view message) {
  return message.substr(message.starts_with(error_prefix) ? error_prefix.size() : 0);
}

template <class Kind = InputError, Printable... Pieces>
[[noreturn]] void fail(const Pieces&... pieces) {
  throw_joined<Kind>({error_prefix, pieces...});
}

}  // namespace detail
}  // namespace gpstack
