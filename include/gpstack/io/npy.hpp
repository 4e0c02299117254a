// NumPy's .npy format: a header, which is a Python dictionary of type, order and shape, and then the elements.
#pragma once

#include <algorithm>
#include <bit>
#include <charconv>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <string>
#include <string_view>
#include <system_error>
#include <vector>

#include "gpstack/core/errors.hpp"
#include "gpstack/io/bytes.hpp"

namespace gpstack::detail::npy {

inline constexpr std::string_view mark = "\x93NUMPY";

/// A view of one array's bytes.
struct Array {
  char kind{};  ///< f: float; i, u: signed and unsigned integer; b: bool; U: UTF-32 text; S: bytes
  std::size_t item_size{};
  bool big_endian{};
  bool fortran_order{};
  std::vector<std::uint64_t> shape{};
  std::string_view data{};

  bool is_text() const { return kind == 'U' || kind == 'S'; }

  /// The bits of the element that is stored at `index`, with the sign of an integer extended.
  std::uint64_t bits(std::size_t index) const {
    const std::uint64_t value = load_bytes(data.substr(index * item_size, item_size), big_endian);
    const std::uint64_t sign = kind == 'i' ? std::uint64_t{1} << (8 * item_size - 1) : 0;
    return (value ^ sign) - sign;
  }

  double number(std::size_t index) const {
    const std::uint64_t value = bits(index);
    if (kind == 'i') return static_cast<double>(static_cast<std::int64_t>(value));
    if (kind != 'f') return static_cast<double>(value);
    return item_size == 8 ? std::bit_cast<double>(value) : std::bit_cast<float>(static_cast<std::uint32_t>(value));
  }
};

/// A shape as Python writes it: (), (3,) or (3, 2).
inline std::string tuple(const std::vector<std::uint64_t>& shape) {
  std::string out;
  for (const std::uint64_t extent : shape) append_item(out, extent);
  return text("(", out, shape.size() == 1 ? ",)" : ")");
}

/// All that comes before the elements, in version 1.0 of the format. A matrix is stored column by column.
inline std::string header(std::string_view type, const std::vector<std::uint64_t>& shape) {
  std::string dictionary = text("{'descr': '", type, "', 'fortran_order': ", shape.size() > 1 ? "True" : "False",
                                ", 'shape': ", tuple(shape), ", }");
  dictionary.append(63 - (mark.size() + 4 + dictionary.size()) % 64, ' ');  // the elements are aligned to 64 bytes
  dictionary += '\n';
  std::string out(mark);
  append_bytes(out, 1, 2);
  append_bytes(out, dictionary.size(), 2);
  return out + dictionary;
}

/// Reads the dictionary of a header. `what` names the array in errors.
class HeaderParser {
 public:
  HeaderParser(std::string_view dictionary, std::string_view what) : reader_(dictionary, what), what_(what) {}

  Array parse() {
    Array array;
    std::vector<std::string_view> keys;
    sequence("{", "}", [&] {
      const std::string_view key = string();
      if (std::find(keys.begin(), keys.end(), key) != keys.end()) fail_corrupt(what_, " repeats ", excerpt(key));
      keys.push_back(key);
      expect(":");
      if (key == "descr") {
        type(array);
      } else if (key == "fortran_order") {
        array.fortran_order = accept("True");
        if (!array.fortran_order) expect("False");
      } else if (key == "shape") {
        sequence("(", ")", [&] { array.shape.push_back(integer()); });
      } else {
        fail_corrupt(what_, " has the unknown key ", excerpt(key));
      }
    });
    if (keys.size() != 3) fail_corrupt(what_, " lacks its type, its order or its shape");
    return array;
  }

 private:
  void skip_spaces() { reader_.take(std::min(reader_.rest().find_first_not_of(" \t\n"), reader_.rest().size())); }

  bool accept(std::string_view token) {
    skip_spaces();
    return reader_.accept(token);
  }

  void expect(std::string_view token) {
    skip_spaces();
    reader_.expect(token);
  }

  template <class ReadItem>
  void sequence(std::string_view open, std::string_view close, const ReadItem& read_item) {
    expect(open);
    for (int count = 0; !accept(close); ++count) {
      if (count == 64) fail_corrupt(what_, " has more than 64 axes");
      read_item();
      if (!accept(",")) return expect(close);
    }
  }

  std::string_view string() {
    const std::string_view quote = accept("\"") ? "\"" : "'";
    if (quote == "'") expect(quote);
    const std::string_view content = reader_.take(std::min(reader_.rest().find(quote), reader_.rest().size()));
    expect(quote);
    return content;
  }

  std::uint64_t integer() {
    skip_spaces();
    const std::string_view rest = reader_.rest();
    std::uint64_t value = 0;
    const auto [end, error] = std::from_chars(rest.data(), rest.data() + rest.size(), value);
    if (error != std::errc{}) fail_corrupt(what_, " has a shape that overflows, or is not made of counts");
    reader_.take(static_cast<std::uint64_t>(end - rest.data()));
    return value;
  }

  /// A byte order, a kind and a width, as in <f8.
  void type(Array& array) {
    if (accept("[")) fail<FileError>(what_, " holds records; save each field as an array of its own");
    const std::string_view name = string();
    array.kind = name.size() < 2 ? '?' : name[1];
    if (array.kind == 'O') {
      fail<FileError>(what_, " holds pickled Python objects, which are never loaded; save numbers or a string");
    }
    std::uint32_t width = 0;
    const char* const end = name.data() + name.size();
    const auto [stop, error] = std::from_chars(name.data() + std::min<std::size_t>(2, name.size()), end, width);
    const bool is_integer = array.kind == 'i' || array.kind == 'u';
    const bool known = (array.is_text() && width < 1U << 30) || (array.kind == 'b' && width == 1) ||
                       (array.kind == 'f' && (width == 4 || width == 8)) ||
                       (is_integer && std::has_single_bit(width) && width <= 8);
    if (!known || error != std::errc{} || stop != end || name.find_first_of("<>|") != 0) {
      fail<FileError>(what_, " has the unsupported type ", excerpt(name), "; convert it to float64");
    }
    array.big_endian = name[0] == '>';
    array.item_size = std::size_t{width} * (array.kind == 'U' ? 4 : 1);
  }

  ByteReader reader_;
  std::string_view what_;
};

/// The array in `bytes`, which must hold exactly the elements that its header claims.
inline Array parse(std::string_view bytes, std::string_view what) {
  ByteReader reader(bytes, what);
  if (!reader.accept(mark)) fail<FileError>(what, " is not in NumPy's format; write the file with numpy.savez");
  const std::uint64_t version = reader.number(2);  // the major number is the low byte
  if (version < 1 || version > 3) {
    fail<FileError>(what, " is in version ", version & 0xFF, ".", version >> 8,
                    " of NumPy's format; versions 1.0, 2.0 and 3.0 can be read");
  }
  Array array = HeaderParser(reader.take(reader.number(version == 1 ? 2 : 4)), what).parse();
  array.data = reader.rest();

  std::uint64_t size = array.item_size;
  for (const std::uint64_t extent : array.shape) {
    if (extent != 0 && size > std::numeric_limits<std::uint64_t>::max() / extent) {
      fail_corrupt(what, " has the shape ", tuple(array.shape), ", which overflows");
    }
    size *= extent;
  }
  if (size != array.data.size()) {
    fail_corrupt(what, " has ", array.data.size(), " bytes, but its shape ", tuple(array.shape), " needs ", size);
  }
  return array;
}

}  // namespace gpstack::detail::npy
