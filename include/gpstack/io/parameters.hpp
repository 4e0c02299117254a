// What the file of any model holds: its structure, and each parameter's value, rules and given start.
#pragma once

#include <cmath>
#include <string>
#include <type_traits>
#include <variant>

#include "gpstack/core/function_ref.hpp"
#include "gpstack/inference/common/parameter_access.hpp"
#include "gpstack/io/sections.hpp"

namespace gpstack::detail {

/// The entries of the array `rules.NAME`. Their order, and the numbers of the priors, are part of the format.
struct RuleEntry {
  static constexpr Index fixed = 0, positive = 1, given = 2, lower = 3, upper = 4, prior = 5, first = 6, second = 7;
  static constexpr Index count = 8;
};

inline Matrix encode_rules(const Parameter& parameter) {
  static_assert(std::variant_size_v<Prior> == 3, "gpstack: give the new prior a number in model files");
  const Rules& rules = parameter.rules();
  Matrix code = Matrix::Zero(RuleEntry::count, 1);
  code(RuleEntry::fixed) = rules.fixed ? 1 : 0;
  code(RuleEntry::positive) = rules.positive ? 1 : 0;
  code(RuleEntry::given) = parameter.is_given() ? 1 : 0;
  code(RuleEntry::lower) = rules.lower;
  code(RuleEntry::upper) = rules.upper;
  const auto note = [&](double number, double first, double second) {
    code(RuleEntry::prior) = number;
    code(RuleEntry::first) = first;
    code(RuleEntry::second) = second;
  };
  const Prior* const prior = rules.prior ? &*rules.prior : nullptr;
  if (const auto* p = std::get_if<prior::Normal>(prior)) note(1, p->mean, p->deviation);
  if (const auto* p = std::get_if<prior::LogNormal>(prior)) note(2, p->mean, p->deviation);
  if (const auto* p = std::get_if<prior::Gamma>(prior)) note(3, p->shape, p->rate);
  return code;
}

inline void write_model(const Spec& spec, const SectionWriter& out) {
  for (const auto& [part, description] : spec.structure()) out.put(part, description);
  out.put("learned", spec.learned);
  for (const Named& entry : inspect(spec)) {
    const Parameter& parameter = *entry.parameter;
    if (!parameter.is_set() && entry.role.hidden) continue;
    if (!parameter.is_set()) fail("save: ", entry.name, " has no value; start it in its part's initialize");
    out.put(entry.name, parameter.value());
    out.put("rules." + entry.name, encode_rules(parameter));
    if (parameter.is_given()) out.put("given." + entry.name, parameter.given());
  }
}

inline void check_part(const SectionReader& in, const std::string& part, const std::string& expected) {
  const std::string found = in.string(part);
  if (found == expected) return;
  fail<FileError>("the file does not match the model: its ", part, " is ", excerpt(found),
                  ", but the receiving one is '", expected,
                  "'; load it into a model of the same parts, which describe_file names");
}

inline void check_structure(const Spec& spec, const SectionReader& in) {
  for (const auto& [part, description] : spec.structure()) check_part(in, part, description);
}

inline Matrix read_values(const SectionReader& in, const std::string& name) {
  Matrix values = in.finite(name);
  if (values.size() == 0) in.refuse(name, "is empty, but must have values");
  return values;
}

/// A parameter without a value. Whether its bounds and prior make sense is for `ParameterList::check` to say.
inline Parameter read_rules(const SectionReader& in, const std::string& name) {
  const Matrix code = in.any_numbers("rules." + name, RuleEntry::count);
  const auto choice = [&](Index entry, int most) {
    const double x = code(entry);
    if (!(x >= 0 && x <= most) || x != std::floor(x)) {
      in.refuse("rules." + name, "has ", x, " at row ", entry, ", which must be a whole number from 0 to ", most);
    }
    return static_cast<int>(x);
  };
  Parameter parameter;
  Rules& rules = parameter.rules();
  rules = {.fixed = choice(RuleEntry::fixed, 1) == 1,
           .positive = choice(RuleEntry::positive, 1) == 1,
           .lower = code(RuleEntry::lower),
           .upper = code(RuleEntry::upper)};
  const int kind = choice(RuleEntry::prior, 3);
  if (kind == 1) rules.prior = prior::Normal{code(RuleEntry::first), code(RuleEntry::second)};
  if (kind == 2) rules.prior = prior::LogNormal{code(RuleEntry::first), code(RuleEntry::second)};
  if (kind == 3) rules.prior = prior::Gamma{code(RuleEntry::first), code(RuleEntry::second)};
  if (choice(RuleEntry::given, 1) == 1) parameter.given() = read_values(in, "given." + name);
  return parameter;
}

/// The parameters of `FunctionKernel` and `FunctionMean` have numbers for names. A formula indexes them unchecked, so
/// their shapes belong to the receiving model, and not to the file.
inline bool belongs_to_formula(const Named& entry) {
  const std::size_t last = entry.name.find_last_not_of("0123456789");
  return last != std::string::npos && entry.name[last] == '.' && entry.parameter->is_given();
}

/// A value without rules comes from another program. It counts as given, as if by `set`, and a hidden one is optional.
inline void read_parameters(Spec& spec, const SectionReader& in) {
  for (const Named& entry : ParameterList(spec)) {
    Parameter& parameter = *entry.parameter;
    const Matrix formula = belongs_to_formula(entry) ? parameter.given() : Matrix();
    if (in.has("rules." + entry.name)) {
      parameter = read_rules(in, entry.name);
      parameter.mutable_value() = read_values(in, entry.name);
    } else if (!entry.role.hidden) {
      parameter = read_values(in, entry.name);
    } else if (in.has(entry.name)) {
      parameter.mutable_value() = read_values(in, entry.name);
    }
    if (formula.size() == 0) continue;
    in.check_shape(entry.name, parameter.value(), formula.rows(), formula.cols());
    in.check_shape("given." + entry.name, parameter.given(), formula.rows(), formula.cols());
  }
}

/// Replaces all values. `inputs` and `targets` stand in for scales that the file leaves out.
///
/// A part may make some of its parameters only in `initialize`, as a network does its layers. So the caller
/// initialises the spec next, and then calls `finish_reading`.
inline void begin_reading(Spec& spec, const SectionReader& in, const Scales& inputs, const Scales& targets) {
  Head& head = spec.head;
  head.output_scale = head.idle = {};
  head.input_scales = head.target_scales = {};
  ParameterList(spec).restart();
  head.output_scale.mutable_value() = one_by_one(1);
  head.input_scales.keep(inputs);
  head.target_scales.keep(targets);
  read_parameters(spec, in);
  in.check_shape("inputs.centre", head.input_scales.centre.value(), inputs.size());
  in.check_shape("inputs.spread", head.input_scales.spread.value(), inputs.size());
  in.check_shape("targets.centre", head.target_scales.centre.value(), targets.size());
  in.check_shape("targets.spread", head.target_scales.spread.value(), targets.size());
  spec.learned = !in.has("learned") || in.flag("learned");
}

inline void finish_reading(Spec& spec, const SectionReader& in, FunctionRef<void()> initialize) {
  read_parameters(spec, in);
  initialize();
  // A part overwrites what it derives from the scales, and so never sees that the file had it in another shape.
  for (const Named& entry : ParameterList(spec)) {
    if (!entry.role.hidden || !in.has(entry.name)) continue;
    const Matrix& value = entry.parameter->value();
    const Matrix saved = in.any_numbers(entry.name);
    if (saved.size() != value.size()) in.check_shape(entry.name, saved, value.rows(), value.cols());
  }
}

}  // namespace gpstack::detail
