// What a method reads from a kernel while it walks an expression by `traits()` and `operands()`.
#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "gpstack/kernels/any_kernel.hpp"

namespace gpstack::detail {

/// A basic kernel's parameters, by the built-in names that its traits promise. It must not outlive the kernel.
class NamedParameters {
 public:
  explicit NamedParameters(const AnyKernel& kernel) : kernel_(kernel), entries_(parameters_of(kernel)) {}

  const Parameter& operator()(std::string_view name) const {
    const auto found = std::ranges::find(entries_, name, &Named::name);
    if (found == entries_.end()) fail("the kernel ", kernel_.describe(), " lacks the ", name, " of its traits");
    return *found->parameter;
  }
  /// Whether the kernel is shown column 0 alone, as in a series. It must have a parameter.
  bool reads_first_column_only() const { return entries_.front().columns.has_value(); }

 private:
  const AnyKernel& kernel_;
  std::vector<Named> entries_;
};

/// Whether it is a Matérn kernel of order 1/2, 3/2, 5/2 or 7/2, and so a polynomial times an exponential.
inline bool is_half_integer_matern(const KernelTraits& traits) {
  const double order = traits.matern_order.value_or(0);
  return order < 4 && std::fmod(order, 1) == 0.5;
}

/// Of the model's columns, those that a selection passes on, given those that it reads.
inline std::vector<Index> selected_columns(const KernelTraits& selection, const std::vector<Index>& read) {
  std::vector<Index> columns = selection.columns;
  for (Index& column : columns) column = read[to_size(column)];
  return columns;
}

/// The description of the first kernel in the expression that is known to have a kink, if there is one. White noise
/// does not count, since it is no part of any function.
inline std::optional<std::string> kinked_part(const AnyKernel& kernel, int derivatives = 1) {
  const KernelTraits traits = kernel.traits();
  if (traits.kinked || traits.matern_order.value_or(HUGE_VAL) < derivatives ||
      (traits.process == KernelTraits::Process::oscillator && derivatives > 1))
    return kernel.describe();
  for (const AnyKernel& operand : kernel.operands()) {
    if (auto found = kinked_part(operand, derivatives)) return found;
  }
  return {};
}

}  // namespace gpstack::detail
