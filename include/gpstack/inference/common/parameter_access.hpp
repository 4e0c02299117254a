// Reading, printing and setting any model's parameters.
#pragma once

#include <string>
#include <vector>

#include "gpstack/inference/common/results.hpp"
#include "gpstack/inference/common/spec.hpp"
#include "gpstack/optimize/coordinates.hpp"

namespace gpstack::detail {

inline std::vector<std::string> parameter_names(const Spec& spec) {
  std::vector<std::string> names;
  for (const Named& entry : inspect(spec)) {
    if (!entry.role.hidden) names.push_back(entry.name);
  }
  return names;
}

/// Applies a user's `set`. A hidden parameter must keep its shape, since no part checks that again.
inline void assign(const Named& entry, const Parameter& from) {
  Parameter& to = *entry.parameter;
  if (entry.role.hidden && to.is_set()) check_shape(from, entry.name, to.value().rows(), to.value().cols());
  to.assign(from);
}

/// Adds the log priors to a value and its flat gradient, and gives the gradient both by coordinate and by name.
inline ObjectiveValue objective_value(const Spec& spec, double value, Vector gradient) {
  const ParameterList parameters = inspect(spec);
  ObjectiveValue result{value + parameters.log_prior({gradient.data()}), Coordinates(parameters).slopes(gradient)};
  for (const Named& entry : parameters) {
    if (entry.role.constant) continue;
    Matrix& derivative = result.derivatives[entry.name] = entry.parameter->value();
    view(derivative).assign(Gradient{gradient.data()}.matrix(*entry.parameter));
  }
  return result;
}

inline double log_prior_of(const Spec& spec) {
  Vector unused = Vector::Zero(spec.gradient_size);
  return inspect(spec).log_prior({unused.data()});
}

inline std::string summary_of(const Matrix& value) {
  constexpr Index most_shown = 16;
  if (value.size() == 0) return "(from the data)";
  if (value.size() > most_shown || value.cols() > 1) {
    const auto [least, most] = std::minmax_element(value.data(), value.data() + value.size());
    return text('(', value.rows(), " x ", value.cols(), ", from ", rounded(*least), " to ", rounded(*most), ')');
  }
  std::string list;
  for (Index i = 0; i < value.size(); ++i) list += text(i > 0 ? " " : "", rounded(value(i)));
  return list;
}

/// The structure, then a line for each parameter.
template <class = void>
std::string table_of(const Spec& spec) {
  std::vector<std::pair<std::string, std::string>> lines = spec.structure();
  for (const Named& entry : inspect(spec)) {
    if (entry.role.hidden) continue;
    const Rules& rules = entry.parameter->rules();
    lines.emplace_back("  " + entry.name,
                       text(summary_of(entry.parameter->value()), entry.learned() ? "" : "  (fixed)",
                            rules.bounded() ? text("  in [", rules.lower, ", ", rules.upper, ']') : "",
                            rules.prior ? "  (prior)" : ""));
  }
  std::size_t width = 0;
  for (const auto& line : lines) width = std::max(width, line.first.size());
  std::string table;
  for (const auto& [name, value] : lines) table += text(name, std::string(width + 2 - name.size(), ' '), value, '\n');
  return table;
}

}  // namespace gpstack::detail
