// The gradient of a model's objective, against central differences.
#pragma once

#include <cmath>
#include <functional>
#include <string>

#include "gpstack/gpstack.hpp"
#include "support/numeric.hpp"

namespace gpstack::test::numeric {

/// Moves a model away from its start, where too much is zero or equal to show a mistake.
template <IsModel M>
void shake(M& model) {
  const Vector start = model.coordinates();
  model.set_coordinates(start + affine(normals(start.size(), 1, 3), 0.1));
}

/// Checks the derivative of `f` at `point`, where it has this value, along one random direction. The direction is
/// relative to the point, so signs and zeros stay.
inline void check_direction(const std::function<double(const Matrix&)>& f, const Matrix& point, double value,
                            const Matrix& derivative, double step) {
  const Matrix direction = normals(point.rows(), point.cols(), 7).cwiseProduct(point);
  const Matrix terms = direction.cwiseProduct(derivative);
  const double difference = f(point + step * direction) - f(point - step * direction);
  CHECK_THAT(terms.sum(), WithinAbs(difference / (2 * step), step * terms.norm() + 1e-4 * step * std::abs(value)));
}

/// Checks the derivative by each parameter in `at`. `value_of` gives the objective of a model like this one.
template <IsModel M, class F>
void check_derivatives(const M& model, const ObjectiveValue& at, const F& value_of, double step = 1e-5) {
  REQUIRE(!at.derivatives.empty());
  for (const auto& entry : at.derivatives) {
    const std::string& name = entry.first;
    INFO(name);
    const auto with_value = [&](const Matrix& value) {
      M copy = model;
      copy.set(name, value);
      return value_of(copy);
    };
    check_direction(with_value, model.get(name), at.value, entry.second, step);
  }
}

}  // namespace gpstack::test::numeric
