// A sequence of numbers, as the plots and writers take it.
#pragma once

#include <concepts>
#include <initializer_list>
#include <vector>

namespace gpstack::examples {

/// Copies a std::vector, an array, a span, a braced list, or any Eigen vector or vector expression.
class Series {
 public:
  Series() = default;
  Series(std::initializer_list<double> values) : values_(values) {}

  template <class Source>
    requires requires(const Source& source) { static_cast<double>(source[0]) + static_cast<double>(source.size()); }
  Series(const Source& source) {  // NOLINT(google-explicit-constructor): converting is its purpose.
    values_.reserve(static_cast<std::size_t>(source.size()));
    if constexpr (requires { source.eval(); }) {
      const auto& plain = source.eval();
      for (decltype(plain.size()) i = 0; i < plain.size(); ++i) values_.push_back(static_cast<double>(plain(i)));
    } else {
      for (const auto value : source) values_.push_back(static_cast<double>(value));
    }
  }

  [[nodiscard]] std::size_t size() const { return values_.size(); }
  [[nodiscard]] double operator[](std::size_t i) const { return values_[i]; }
  [[nodiscard]] auto begin() const { return values_.begin(); }
  [[nodiscard]] auto end() const { return values_.end(); }

 private:
  std::vector<double> values_;
};

}  // namespace gpstack::examples
