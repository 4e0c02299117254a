// Named arrays in a NumPy .npz file, which is a zip file with one .npy member for each.
#pragma once

#include <Eigen/Core>
#include <algorithm>
#include <bit>
#include <cerrno>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <istream>
#include <limits>
#include <map>
#include <ostream>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>
#include <vector>

#include "gpstack/core/errors.hpp"
#include "gpstack/io/atomic_file.hpp"
#include "gpstack/io/bytes.hpp"
#include "gpstack/io/npy.hpp"
#include "gpstack/io/utf8.hpp"
#include "gpstack/io/zip.hpp"

namespace gpstack::detail {

/// Arrays in the order of their names, so that equal contents give equal bytes. `put` replaces an array of the same
/// name. Every failure is a FileError, and reading never allocates more than a small multiple of the file's size.
class Archive {
 public:
  /// A single column has the shape (n,).
  void put(const std::string& name, const Eigen::MatrixXd& values) {
    std::vector shape{static_cast<std::uint64_t>(values.rows()), static_cast<std::uint64_t>(values.cols())};
    if (values.cols() == 1) shape.pop_back();
    std::string bytes = npy::header("<f8", shape);
    bytes.reserve(bytes.size() + 8 * static_cast<std::size_t>(values.size()));
    for (Eigen::Index col = 0; col < values.cols(); ++col) {
      for (Eigen::Index row = 0; row < values.rows(); ++row) {
        append_bytes(bytes, std::bit_cast<std::uint64_t>(values(row, col)), 8);
      }
    }
    arrays_[name] = std::move(bytes);
  }

  /// UTF-8 text, which Python reads as str(file[name]).
  void put(const std::string& name, std::string_view value) {
    if (value.ends_with('\0')) fail<FileError>(called(name), " ends in a null character, which NumPy would drop");
    std::string codes;
    while (!value.empty()) append_bytes(codes, utf8::take(value), 4);
    if (codes.empty()) codes.assign(4, '\0');
    arrays_[name] = npy::header(text("<U", codes.size() / 4), {}) + codes;
  }

  template <std::integral Integer>
  void put(const std::string& name, Integer value) {
    std::string bytes = npy::header(std::numeric_limits<Integer>::digits == 64 ? "<u8" : "<i8", {});
    append_bytes(bytes, static_cast<std::uint64_t>(value), 8);
    arrays_[name] = std::move(bytes);
  }

  bool contains(const std::string& name) const { return arrays_.contains(name); }

  std::vector<std::string> names() const {
    std::vector<std::string> all;
    all.reserve(arrays_.size());
    for (const auto& entry : arrays_) all.push_back(entry.first);
    return all;
  }

  /// Numbers of any type. The shape () gives 1 x 1, and (n,) gives n x 1.
  Eigen::MatrixXd matrix(const std::string& name) const {
    const npy::Array array = at(name);
    if (array.is_text()) fail<FileError>(called(name), " holds text, but must hold numbers");
    if (array.shape.size() > 2) {
      fail<FileError>(called(name), " has the shape ", npy::tuple(array.shape), ", but must have at most two axes");
    }
    const auto rows = static_cast<Eigen::Index>(array.shape.empty() ? 1 : array.shape[0]);
    const auto cols = static_cast<Eigen::Index>(array.shape.size() < 2 ? 1 : array.shape[1]);
    Eigen::MatrixXd values(rows, cols);
    for (Eigen::Index col = 0; col < cols; ++col) {
      for (Eigen::Index row = 0; row < rows; ++row) {
        const Eigen::Index index = array.fortran_order ? col * rows + row : row * cols + col;
        values(row, col) = array.number(static_cast<std::size_t>(index));
      }
    }
    return values;
  }

  std::string string(const std::string& name) const {
    const npy::Array array = single(name, "US", "string");
    std::string value(array.kind == 'S' ? array.data : "");
    for (std::size_t first = 0; array.kind == 'U' && first < array.data.size(); first += 4) {
      const auto code = static_cast<std::uint32_t>(load_bytes(array.data.substr(first, 4), array.big_endian));
      if (code > utf8::last_code_point) fail_corrupt(called(name), " holds ", code, ", which is not a character");
      value += utf8::encode(code);
    }
    value.erase(value.find_last_not_of('\0') + 1);  // NumPy pads with nulls
    return value;
  }

  /// One integer or bool, which must fit the type asked for.
  template <std::integral Integer = std::int64_t>
  Integer integer(const std::string& name) const {
    const npy::Array array = single(name, "iub", "integer");
    const std::uint64_t bits = array.bits(0);
    const auto value = static_cast<Integer>(bits);
    const bool same_sign = (array.number(0) < 0) == (static_cast<double>(value) < 0);
    if (!same_sign || static_cast<std::uint64_t>(value) != bits) {
      fail<FileError>(called(name), " holds ", array.number(0), ", which is out of range");
    }
    return value;
  }

  void write(std::ostream& out) const {
    zip::write(members(), [&](std::string_view bytes) { out.write(bytes.data(), std::ssize(bytes)); });
    if (!out.flush()) fail<FileError>("cannot write to the stream: it is closed, or its device is full");
  }

  /// If this fails or the process dies, a file that was at `path` is still whole.
  void write(const std::filesystem::path& path) const {
    AtomicFile file(path);
    zip::write(members(), [&](std::string_view bytes) { file.write(bytes); });
    file.commit();
  }

  /// Reads the stream to its end, and never seeks.
  [[nodiscard]] static Archive read(std::istream& in) {
    const std::string file = read_to_end(in);
    Archive archive;
    for (auto& [name, bytes] : zip::read(file)) {
      if (name.ends_with(suffix)) name.resize(name.size() - suffix.size());
      // An empty array has no bytes to vouch for its other axes, and a reader may size its own arrays by them.
      const npy::Array array = npy::parse(bytes, called(name));
      for (const std::uint64_t extent : array.shape) {
        if (extent > std::max<std::size_t>(file.size(), 1U << 20)) {
          fail_corrupt(called(name), " has the shape ", npy::tuple(array.shape), ", too large for so small a file");
        }
      }
      if (!archive.arrays_.emplace(name, bytes).second) fail_corrupt(called(name), " has a duplicate");
    }
    return archive;
  }

  [[nodiscard]] static Archive read(const std::filesystem::path& path) {
    std::ifstream in(path, std::ios::binary);
    const std::error_code error(errno, std::generic_category());
    if (!in) fail<FileError>("cannot open '", path.string(), "': ", error.message());
    try {
      return read(in);
    } catch (const FileError& fault) {
      throw FileError(text(fault.what(), " (reading '", path.string(), "')"));
    }
  }

 private:
  static constexpr std::string_view suffix = ".npy";

  static std::string called(const std::string& name) { return text("the array ", excerpt(name)); }

  /// Goes to the buffer, since reaching the end is no failure, whatever exceptions the stream has been told to throw.
  static std::string read_to_end(std::istream& in) {
    if (!in) fail<FileError>("cannot read from the stream: it is closed, or has already failed");
    std::string file;
    std::string chunk(1U << 16, '\0');
    try {
      while (const std::streamsize count = in.rdbuf()->sgetn(chunk.data(), std::ssize(chunk))) {
        file.append(chunk, 0, static_cast<std::size_t>(count));
        zip::check_start(file);  // so that a huge file of another kind is not read first
      }
    } catch (const std::ios::failure& fault) {
      fail<FileError>("cannot read the file: ", fault.code().message());
    }
    return file;
  }

  npy::Array at(const std::string& name) const {
    const auto found = arrays_.find(name);
    if (found == arrays_.end()) fail<FileError>(called(name), " is missing from the file");
    return npy::parse(found->second, called(name));
  }

  /// An array of one element, of one of NumPy's `kinds`.
  npy::Array single(const std::string& name, std::string_view kinds, std::string_view noun) const {
    npy::Array array = at(name);
    if (kinds.find(array.kind) == std::string_view::npos || array.data.size() != array.item_size) {
      fail<FileError>(called(name), " must hold one ", noun, ", but has the kind '", array.kind, "' and the shape ",
                      npy::tuple(array.shape));
    }
    return array;
  }

  std::vector<zip::Member> members() const {
    std::vector<zip::Member> all;
    all.reserve(arrays_.size());
    for (const auto& [name, bytes] : arrays_) all.push_back({.name = text(name, suffix), .bytes = bytes});
    return all;
  }

  std::map<std::string, std::string> arrays_;  // each in the .npy format
};

}  // namespace gpstack::detail
