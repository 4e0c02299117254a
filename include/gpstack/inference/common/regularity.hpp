// How smooth a posterior's mean is, and over what distances it changes.
#pragma once

#include <algorithm>
#include <optional>
#include <string>

#include "gpstack/inference/common/spec.hpp"
#include "gpstack/kernels/normal_form.hpp"

namespace gpstack::detail {

struct Regularity {
  /// The kernel, if any, that leaves the mean with no first derivative, and with no second.
  std::optional<std::string> without_gradient{};
  std::optional<std::string> without_hessian{};
  /// For each input, a step over which to take differences of the gradient. It is 0 for a category.
  Vector steps{};

  /// The mean has twice the derivatives of the functions, and one fewer if slopes were observed.
  void add(const AnyKernel& kernel, bool observed_slopes = false) {
    if (!without_gradient) without_gradient = kinked_part(kernel);
    if (!without_hessian) without_hessian = kinked_part(kernel, observed_slopes ? 2 : 1);
  }
  void add(const Regularity& other) {
    if (!without_gradient) without_gradient = other.without_gradient;
    if (!without_hessian) without_hessian = other.without_hessian;
    if (steps.size() == 0) steps = Vector(other.steps);
    for (Index d = 0; d < steps.size(); ++d) steps(d) = std::min(steps(d), other.steps(d));
  }

  /// Takes this share of the shortest lengthscale or period, measured in each input's spread.
  void set_steps(const Spec& spec, double share) {
    double shortest = 1;
    for (const Named& entry : inspect(spec)) {
      if (entry.role.about != Role::About::inputs || !entry.logarithmic()) continue;
      const Matrix& value = entry.parameter->value();
      for (Index i = 0; i < value.size(); ++i)
        shortest = std::min(shortest, value(i) / entry.parameter->unit(i % value.rows(), i / value.rows()));
    }
    steps = spec.head.input_scales.get().spread;
    steps *= share * shortest;
  }
};

/// Throws if there is a kernel that is too rough.
inline void check_smooth(std::string_view verb, const std::optional<std::string>& rough) {
  if (!rough) return;
  fail(verb, ": the kernel ", *rough, " is too rough to have that derivative; use a smoother one, such as Matern52");
}

/// The share at which the errors of rounding and of curvature in a central difference are about equal.
constexpr double step_share(bool is_double) { return is_double ? 2e-5 : 1e-2; }

}  // namespace gpstack::detail
