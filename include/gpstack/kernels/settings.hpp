// What several kernels need in order to start and to describe themselves.
#pragma once

#include <cmath>
#include <string>
#include <string_view>
#include <vector>

#include "gpstack/kernels/kernel.hpp"

namespace gpstack::detail {

/// A whole number that is part of a kernel's structure, and the values that it may take.
struct Setting {
  std::string_view name{};
  Index lowest{};
  Index highest{};

  void check(Index value, const KernelStart& start) const {
    if (value >= lowest && value <= highest) return;
    fail(start.name(name), " is ", value, "; it must be from ", lowest, " to ", highest);
  }
};

/// A setting, and where one kernel keeps its value. A kernel lists them in `settings()`, for the parser.
struct SettingValue {
  Setting setting{};
  Index* value{};
};

inline std::string list_text(const std::vector<Index>& values) {
  std::string items;
  for (const Index value : values) append_item(items, value);
  return text('[', items, ']');
}

/// 1, 1/4, 4, 1/16 ... for successive copies of a term. From the tenth on they approach 4^±5, so all stay distinct and
/// usable.
inline double duplicate_factor(int copy) {
  const int step = (copy + 1) / 2;
  const double exponent = step <= 4 ? step : 5 - 4.0 / step;
  return std::pow(4.0, copy % 2 == 0 ? exponent : -exponent);
}

/// `start_variance` for a list of variances, whose weights in k(x, x) are `typical`.
inline void start_variances(Parameter& variances, const Vector& typical, const KernelStart& start) {
  Matrix guess(typical.size(), 1);
  Matrix unit(typical.size(), 1);
  for (Index i = 0; i < typical.size(); ++i) {
    guess(i) = (start.carries_variance ? start.variance : 1) / typical(i);
    unit(i) = (start.carries_variance ? start.variance_unit : 1) / typical(i);
  }
  variances.start_at(guess);
  variances.measure_in(unit);
}

/// E[x²] of each column, times their number: the size of a product of two rows that are not centred.
inline Vector dot_product_scales(const Scales& scales) {
  Vector squares(scales.size());
  for (Index d = 0; d < scales.size(); ++d) {
    const double root = std::hypot(scales.centre(d), scales.spread(d));
    squares(d) = root * root * static_cast<double>(scales.size());
  }
  return squares;
}

}  // namespace gpstack::detail
