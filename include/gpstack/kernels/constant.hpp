// The two kernels that ignore their inputs: a shared offset, and independent noise.
#pragma once

#include <string>

#include "gpstack/kernels/features.hpp"

namespace gpstack {
namespace detail {

/// k(x, x) = variance. Distinct observations share all of it or none.
template <bool Shared>
struct Featureless {
  Parameter variance{};

  void visit(const Visitor& visitor) { visitor("variance", variance, role::variance); }
  static KernelTraits traits() {
    return {.stationary = true,
            .derivatives = Shared ? KernelTraits::smooth : 0,
            .process = Shared ? KernelTraits::Process::constant : KernelTraits::Process::white};
  }
  static std::string describe() { return Shared ? "constant" : "white"; }
  void initialize(const KernelStart& start) { start.start_variance(variance); }
  static Index feature_count() { return 0; }

  template <Precision T>
  void features(View<const double>, View<T>, Scratch&) const {}
  template <Precision T>
  void tile(Pair<T>, View<T> k, Scratch&) const {
    k.fill(Shared ? static_cast<T>(variance()) : T{0});
  }
  template <Precision T>
  void diagonal(View<const T>, View<T> k, Scratch&) const {
    k.fill(static_cast<T>(variance()));
  }

  template <Precision T>
  void features_backward(View<const double>, View<const T>, View<const T>, View<double>, Gradient, Scratch&) const {}
  template <Precision T>
  void tile_backward(Pair<T>, View<const T> dk, PairAdjoint<T>, Gradient gradient, Scratch&) const {
    if (Shared) gradient(variance) += sum_of_entries(dk);
  }
  template <Precision T>
  void diagonal_backward(View<const T>, View<const T> dk, View<T>, Gradient gradient, Scratch&) const {
    gradient(variance) += sum_of_entries(dk);
  }
};

}  // namespace detail

/// k = variance
using Constant = detail::Featureless<true>;
/// k = variance between an observation and itself, and 0 between two, even at the same input.
using White = detail::Featureless<false>;

}  // namespace gpstack
