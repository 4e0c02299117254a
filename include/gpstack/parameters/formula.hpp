// What `FunctionKernel` and `FunctionMean` share: numbered parameters, and the vectors that a user's formula is given.
#pragma once

#include <cmath>
#include <span>
#include <string_view>
#include <vector>

#include "gpstack/core/autodiff.hpp"
#include "gpstack/core/scratch.hpp"
#include "gpstack/parameters/parameter_list.hpp"

namespace gpstack::detail {

template <Differentiable S>
using Argument = Eigen::Map<const Eigen::Matrix<S, Eigen::Dynamic, 1>>;

template <Differentiable S>
Argument<S> argument(std::span<S> entries) {
  return {entries.data(), std::ssize(entries)};
}

inline void visit_numbered(std::vector<Parameter>& parameters, const Visitor& visitor) {
  for (std::size_t n = 0; n < parameters.size(); ++n) visitor(text(n), parameters[n]);
}

/// The library cannot know what these mean, so the user's starting value is also their unit.
inline void initialize_numbered(std::vector<Parameter>& parameters, std::string_view path) {
  for (std::size_t n = 0; n < parameters.size(); ++n) {
    Parameter& parameter = parameters[n];
    if (!parameter.is_set()) fail(path, n, " has no value; a function's parameters need one to start from");
    if (!parameter.is_given()) continue;
    Matrix unit = parameter.given();
    check_shape(parameter, text(path, n), unit.rows(), unit.cols());
    for (Index i = 0; i < unit.size(); ++i) unit(i) = unit(i) == 0 ? 1 : std::abs(unit(i));
    parameter.measure_in(unit);
  }
}

/// The entries of all the parameters, one after another.
template <Differentiable S>
std::span<S> joined(const std::vector<Parameter>& parameters, Scratch& scratch) {
  Index count = 0;
  for (const Parameter& parameter : parameters) count += parameter.size();
  const std::span<S> entries = scratch.array<S>(count);
  auto next = entries.begin();
  for (const Parameter& parameter : parameters) {
    for (Index i = 0; i < parameter.size(); ++i) *next++ = parameter(i);
  }
  return entries;
}

/// Makes each number an input of the tape.
inline void record_inputs(std::span<Taped> numbers, Tape& tape) {
  for (Taped& number : numbers) number = taped(tape, number.value);
}

/// After a sweep, adds the adjoints of the joined entries to the gradient.
inline void add_adjoints(const std::vector<Parameter>& parameters, std::span<Taped> entries, const Tape& tape,
                         Gradient gradient) {
  auto next = entries.begin();
  for (const Parameter& parameter : parameters) {
    for (Index i = 0; i < parameter.size(); ++i) gradient(parameter, i) += tape.adjoint((next++)->link.node);
  }
}

}  // namespace gpstack::detail
