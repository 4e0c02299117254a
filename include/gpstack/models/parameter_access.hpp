// Reading, printing and setting any model's parameters.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "gpstack/models/state.hpp"
#include "gpstack/optimize/coordinates.hpp"

namespace gpstack::detail {

/// For reading only; see `parameters_of`.
inline ParameterList inspect(const ModelState& state) { return ParameterList(const_cast<ModelState&>(state)); }

inline std::vector<std::string> parameter_names(const ModelState& state) {
  std::vector<std::string> names;
  for (const Named& entry : inspect(state)) {
    if (!entry.role.hidden) names.push_back(entry.name);
  }
  return names;
}

/// A copy of the state that `change` has been applied to, checked and refactorised.
inline std::unique_ptr<ModelState> changed(const ModelState& state, FunctionRef<void(const ParameterList&)> change) {
  std::unique_ptr<ModelState> next = state.clone();
  const ParameterList parameters(*next);
  change(parameters);
  parameters.check();
  if (next->ready) next->refresh();
  return next;
}

/// Rules that come with the value are added to the parameter's own.
inline void assign(const Named& entry, const Parameter& from) {
  Parameter& to = *entry.parameter;
  const Rules& rules = from.rules();
  if (entry.role.hidden && to.is_set()) check_shape(from, entry.name, to.value().rows(), to.value().cols());
  if (from.is_set()) {
    to.given() = Matrix(from.value());
    to.restart();
  }
  to.rules().fixed |= rules.fixed;
  to.rules().positive |= rules.positive;
  if (rules.prior) to.rules().prior = rules.prior;
  if (rules.lower != Rules{}.lower || rules.upper != Rules{}.upper) {
    to.rules().lower = rules.lower;
    to.rules().upper = rules.upper;
  }
}

inline ObjectiveValue objective_value(const ModelState& state, double value, Vector gradient) {
  const ParameterList parameters = inspect(state);
  ObjectiveValue result{value + parameters.log_prior({gradient.data()}), Coordinates(parameters).slopes(gradient)};
  for (const Named& entry : parameters) {
    if (entry.role.constant) continue;
    Matrix& derivative = result.derivatives[entry.name] = entry.parameter->value();
    view(derivative).assign(Gradient{gradient.data()}.matrix(*entry.parameter));
  }
  return result;
}

inline double log_prior_of(const ModelState& state) {
  Vector unused = Vector::Zero(state.gradient_size);
  return inspect(state).log_prior({unused.data()});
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
inline std::string table_of(const ModelState& state) {
  std::vector<std::pair<std::string, std::string>> lines = state.structure();
  for (const Named& entry : inspect(state)) {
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
