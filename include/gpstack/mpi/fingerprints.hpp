// Keys by which the ranks check that they hold the same model.
#pragma once

#include <cstdint>
#include <variant>

#include "gpstack/inference/common/parameter_access.hpp"
#include "gpstack/inference/variational/variational.hpp"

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

inline std::uint64_t fingerprint(const Variational& model) {
  const LayeredSpec& spec = model.spec();
  std::uint64_t key = key_of(fingerprint(inspect(spec)), spec.arithmetic->precision().size(), spec.learned,
                             spec.draw_count, spec.depth_choice.has_value());
  for (const auto& part : spec.structure()) {
    for (const char letter : part.second) key = key_of(key, letter);
  }
  const PausedTraining* const paused = model.paused().get();
  if (paused == nullptr) return key;
  return key_of(key, paused->journal.key, paused->journal.history.size(), fingerprint(paused->training.first_moment));
}

}  // namespace gpstack::detail
