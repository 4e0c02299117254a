// The arrays of a model file whose names share a prefix, written and read with their checks.
#pragma once

#include <cmath>
#include <concepts>
#include <cstdint>
#include <set>
#include <string>
#include <string_view>
#include <utility>

#include "gpstack/core/types.hpp"
#include "gpstack/io/archive.hpp"

namespace gpstack::detail {

/// No count in a file may be larger, so that arithmetic on counts cannot overflow.
inline constexpr Index largest_count = 1'000'000'000'000'000;

/// An array whose name starts so may be passed over by a release that does not know it.
inline constexpr std::string_view optional_prefix = "optional.";

class SectionWriter {
 public:
  explicit SectionWriter(Archive& archive, std::string prefix = {}) : archive_(&archive), prefix_(std::move(prefix)) {}

  SectionWriter enter(std::string_view name) const { return SectionWriter(*archive_, text(prefix_, name, '.')); }

  SectionWriter optional() const { return SectionWriter(*archive_, text(optional_prefix, prefix_)); }

  /// A matrix, a number or a text.
  template <class Value>
  void put(std::string_view name, const Value& value) const {
    const std::string full = text(prefix_, name);
    if (archive_->contains(full)) fail("save: two things are named ", excerpt(full), "; give each its own name");
    if constexpr (std::floating_point<Value>) {
      archive_->put(full, one_by_one(value));
    } else {
      archive_->put(full, value);
    }
  }

 private:
  Archive* archive_;
  std::string prefix_;
};

/// Notes the name of each array that is read, so that what is left over can be refused.
class SectionReader {
 public:
  SectionReader(const Archive& archive, std::set<std::string>& read, std::string prefix = {})
      : archive_(&archive), read_(&read), prefix_(std::move(prefix)) {}

  SectionReader enter(std::string_view name) const { return {*archive_, *read_, text(prefix_, name, '.')}; }
  SectionReader optional() const { return {*archive_, *read_, text(optional_prefix, prefix_)}; }

  bool has(std::string_view name) const { return archive_->contains(text(prefix_, name)); }
  std::string string(std::string_view name) const { return archive_->string(noted(name)); }
  std::uint64_t key(std::string_view name) const { return archive_->integer<std::uint64_t>(noted(name)); }

  Index count(std::string_view name, Index least = 0, Index most = largest_count) const {
    const auto value = archive_->integer<Index>(noted(name));
    if (value < least || value > most) refuse(name, "holds ", value, ", but must be from ", least, " to ", most);
    return value;
  }
  bool flag(std::string_view name) const { return count(name, 0, 1) == 1; }

  /// Infinities and NaN pass.
  Matrix any_numbers(std::string_view name) const { return archive_->matrix(noted(name)); }
  Matrix any_numbers(std::string_view name, Index rows, Index cols = 1) const {
    Matrix values = any_numbers(name);
    check_shape(name, values, rows, cols);
    return values;
  }

  Matrix finite(std::string_view name) const { return checked_finite(name, any_numbers(name)); }
  Matrix finite(std::string_view name, Index rows, Index cols = 1) const {
    return checked_finite(name, any_numbers(name, rows, cols));
  }

  void check_shape(std::string_view name, const Matrix& values, Index rows, Index cols = 1) const {
    if (values.rows() == rows && values.cols() == cols) return;
    refuse(name, "has the wrong shape: it is ", values.rows(), " x ", values.cols(), ", but must be ", rows, " x ",
           cols);
  }

  template <Printable... Pieces>
  [[noreturn]] void refuse(std::string_view name, const Pieces&... fault) const {
    fail<FileError>("the array ", excerpt(text(prefix_, name)), ' ', fault...);
  }

 private:
  const std::string& noted(std::string_view name) const { return *read_->insert(text(prefix_, name)).first; }

  Matrix checked_finite(std::string_view name, Matrix values) const {
    for (Index i = 0; i < values.size(); ++i) {
      if (std::isfinite(values(i))) continue;
      refuse(name, "has ", values(i), " at row ", i % values.rows(), ", column ", i / values.rows(),
             ", but must be finite");
    }
    return values;
  }

  const Archive* archive_;
  std::set<std::string>* read_;
  std::string prefix_;
};

}  // namespace gpstack::detail
