// Kernels and models that are chosen at run time, from text such as "rbf + periodic(period=1) * matern32".
#pragma once

#include "gpstack/core/hide_macros.inc"

#include <string_view>

#include "gpstack/gpstack.hpp"
#include "gpstack/text/recipe.hpp"

namespace gpstack {

/// The kernel that the expression describes; docs/kernels.md has the grammar. A mistake throws an `InputError` that
/// points at its position.
inline AnyKernel parse_kernel(std::string_view expression) { return detail::KernelParser<>(expression).parse(); }

}  // namespace gpstack

#include "gpstack/core/restore_macros.inc"
