// The parameters of a model, by name: checked, and laid out in one flat gradient.
#pragma once

#include <cmath>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "gpstack/core/errors.hpp"
#include "gpstack/parameters/visitor.hpp"

namespace gpstack::detail {

inline void check_rules(const Named& entry) {
  const Rules& rules = entry.parameter->rules();
  if (!(rules.lower <= rules.upper) || (entry.logarithmic() && rules.upper <= 0)) {
    fail(entry.name, ": the bounds [", rules.lower, ", ", rules.upper, "] leave no valid value; widen them");
  }
  if (!rules.prior) return;
  if (!std::visit([](const auto& prior) { return prior.valid(); }, *rules.prior)) {
    fail(entry.name, ": its prior needs finite numbers, and a deviation, shape and rate above zero");
  }
  if (!std::holds_alternative<prior::Normal>(*rules.prior) && !entry.logarithmic()) {
    fail(entry.name, ": its prior is for positive values only; wrap the parameter in positive()");
  }
}

inline void check_values(const Named& entry) {
  const Rules& rules = entry.parameter->rules();
  const Matrix& value = entry.parameter->value();
  const bool may_be_zero = entry.role.sign == Role::Sign::non_negative;
  for (Index col = 0; col < value.cols(); ++col) {
    for (Index row = 0; row < value.rows(); ++row) {
      const double x = value(row, col);
      const auto refuse = [&](const auto&... remedy) {
        const std::string place = value.cols() > 1 ? text('(', row, ", ", col, ')') : text('(', row, ')');
        fail(entry.name, value.size() > 1 ? place : "", " is ", x, "; it must be ", remedy...);
      };
      if (!std::isfinite(x)) refuse("a finite number");
      if (entry.logarithmic() && (may_be_zero ? x < 0 : x <= 0)) refuse(may_be_zero ? "zero or more" : "above zero");
      if (x < rules.lower || x > rules.upper) refuse("within its bounds [", rules.lower, ", ", rules.upper, "]");
      if (!entry.role.triangular) continue;
      const Index diagonal = col % value.rows();
      if (row < diagonal && x != 0) refuse("zero, as each block is lower triangular");
      if (row == diagonal && x == 0) refuse("other than zero, as it is on a block's diagonal");
    }
  }
}

/// Every parameter of a part or a spec, in the order of its `visit`. It points into them and must not outlive them.
class ParameterList {
 public:
  template <Visitable P>
  explicit ParameterList(P& parts, std::string prefix = {}) : entries_(parameters_of(parts, std::move(prefix))) {}

  auto begin() const { return entries_.begin(); }
  auto end() const { return entries_.end(); }

  const Named& at(std::string_view name) const {
    std::string names;
    for (const Named& entry : entries_) {
      if (entry.name == name) return entry;
      if (!entry.role.hidden) append_item(names, entry.name);
    }
    fail("there is no parameter named \"", name, "\"; the names are: ", names);
  }

  void check() const {
    for (const Named& entry : entries_) {
      check_rules(entry);
      check_values(entry);
    }
  }

  void restart() const {
    for (const Named& entry : entries_) entry.parameter->restart();
  }

  /// Gives every entry a place in the flat gradient, the exclusive ones last, and returns its size.
  Index assign_slots() const {
    Index next_shared = 0;
    Index next_exclusive = shared_size();
    for (const Named& entry : entries_) {
      Index& next = entry.role.exclusive ? next_exclusive : next_shared;
      entry.parameter->slot_ = next;
      next += entry.parameter->size();
    }
    return next_exclusive;
  }

  /// The length of the gradient's leading part, which holds all that is not exclusive. Each task keeps a copy of it.
  Index shared_size() const {
    Index size = 0;
    for (const Named& entry : entries_) size += entry.role.exclusive ? 0 : entry.parameter->size();
    return size;
  }

  /// Σ log prior over the learned parameters. Its derivatives are added to the gradient.
  double log_prior(Gradient gradient) const {
    double sum = 0;
    for (const Named& entry : entries_) {
      const Parameter& parameter = *entry.parameter;
      const std::optional<Prior>& prior = parameter.rules().prior;
      if (!prior || !entry.learned()) continue;
      for (Index i = 0; i < parameter.size(); ++i) {
        const Dual term = std::visit([&](const auto& p) { return p.log_density(Dual{parameter(i), {1}}); }, *prior);
        sum += term.value;
        gradient(parameter, i) += term.link.slope;
      }
    }
    return sum;
  }

 private:
  std::vector<Named> entries_;
};

}  // namespace gpstack::detail

namespace gpstack {

/// For a part's `initialize`: a parameter that is set must have one entry, or a list of `count`, one for each `item`.
inline void check_count(Parameter& parameter, std::string_view name, Index count, std::string_view item) {
  Matrix& value = parameter.mutable_value();
  if (value.rows() == 1) value = detail::transposed(view(value));
  if (value.size() <= 1 || (value.rows() == count && value.cols() == 1)) return;
  if (count == 1) detail::fail(name, " has ", value.size(), " values, but there is one ", item, "; give one value");
  detail::fail(name, " has ", value.size(), " values, but there are ", count, ' ', item,
               "s; give one for all, or one for each");
}

/// Likewise: a parameter that is set must have exactly this shape.
inline void check_shape(const Parameter& parameter, std::string_view name, Index rows, Index cols = 1) {
  const Matrix& value = parameter.value();
  if (!parameter.is_set() || (value.rows() == rows && value.cols() == cols)) return;
  detail::fail(name, " is ", value.rows(), " x ", value.cols(), "; it must be ", rows, " x ", cols);
}

}  // namespace gpstack
