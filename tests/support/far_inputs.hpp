// How sure a fitted model is far from its data, where the target gives it no reason to keep inputs apart.
#pragma once

#include <cmath>
#include <cstdint>

#include "gpstack/gpstack.hpp"

namespace gpstack::test {

/// 200 rows of six standard normal inputs. The target is the sign of a sum of two, so a network gains by discarding the
/// other four and by flattening each side of the step.
struct StepTask {
  Matrix x = Matrix(200, 6);
  Vector y = Vector(200);

  explicit StepTask(std::uint64_t seed = 0) {
    detail::Random random(seed);
    for (Index i = 0; i < x.size(); ++i) x(i) = random.normal();
    for (Index i = 0; i < y.size(); ++i) y(i) = (x(i, 0) + x(i, 1) > 0 ? 1 : -1) + 0.1 * random.normal();
  }

  /// Both ends of each axis, and 500 random directions.
  Matrix sphere(double radius) const {
    Matrix points = detail::balanced_normals(512, x.cols(), 1);
    points.topRows(x.cols()).setIdentity();
    points.middleRows(x.cols(), x.cols()) = -Matrix::Identity(x.cols(), x.cols());
    return radius * points.rowwise().normalized();
  }
};

}  // namespace gpstack::test
