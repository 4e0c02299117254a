// The squared exponential kernel, for functions that are smooth at every order.
#pragma once

#include <string_view>

#include "gpstack/kernels/stationary.hpp"

namespace gpstack {
namespace detail {

struct RbfProfile {
  static constexpr std::string_view name = "rbf";
  static constexpr double order = std::numeric_limits<double>::infinity();
  static constexpr int derivatives = KernelTraits::smooth;

  template <class V>
  GPSTACK_INLINE V value(const V& r2) const {
    return exp(r2 * -0.5F);
  }
  template <class V>
  GPSTACK_INLINE V slope(const V&, const V& value) const {
    return value * -0.5F;
  }
};

}  // namespace detail

/// k = variance · exp(−r² / 2)
using RBF = Stationary<detail::RbfProfile>;

}  // namespace gpstack
