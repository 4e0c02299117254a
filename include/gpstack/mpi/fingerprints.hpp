// Keys by which the ranks check that they hold the same model.
#pragma once

#include <cstdint>
#include <variant>

#include "gpstack/models/deep/state.hpp"
#include "gpstack/models/parameter_access.hpp"

namespace gpstack::detail {

/// Of the values and the rules.
inline std::uint64_t fingerprint(const ParameterList& parameters) {
  std::uint64_t key = 0;
  for (const Named& entry : parameters) {
    const Rules& rules = entry.parameter->rules();
    const auto probe = [&](double x) {
      return rules.prior ? std::visit([x](const auto& p) { return p.log_density(Dual{x, {}}).value; }, *rules.prior)
                         : 0;
    };
    key = key_of(key, fingerprint(entry.parameter->value()), fingerprint(entry.parameter->given()), entry.learned(),
                 entry.logarithmic(), fingerprint(Matrix{{rules.lower, rules.upper, probe(0.7), probe(3)}}));
  }
  return key;
}

template <Precision T>
std::uint64_t fingerprint(const DeepState<T>& state) {
  std::uint64_t key = key_of(fingerprint(inspect(state)), sizeof(T), state.learned, state.draw_count);
  for (const auto& part : state.structure()) {
    for (const char letter : part.second) key = key_of(key, letter);
  }
  if (!state.stopped) return key;
  return key_of(key, state.stopped->key, state.stopped->history.size(), fingerprint(state.stopped->first_moment));
}

}  // namespace gpstack::detail
