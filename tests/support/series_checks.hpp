// Simulated series, and the comparison of a SeriesGP with the ExactGP of the same parts.
#pragma once

#include <cmath>

#include "gpstack/gpstack.hpp"
#include "support/numeric.hpp"

namespace gpstack::test::series {
using namespace numeric;

/// sin t, with noise of deviation 0.1.
inline Matrix wave_at(const Matrix& t) {
  return mapped(t, [](double time) { return std::sin(time); }) + affine(normals(t.rows(), 1, 2), 0.1);
}

/// Random times in no order, of which two are the same, with this mean step.
inline Sample uneven(Index rows, double step) {
  Sample s;
  s.x = affine(uniforms(rows, 1, 1), step * static_cast<double>(rows));
  s.x(3) = s.x(20);
  s.f = mapped(s.x, [](double time) { return std::sin(time); });
  s.y = wave_at(s.x);
  return s;
}

/// Compares what two models predict at these times.
inline void check_predicts_alike(const AnyModel& gp, const AnyModel& expected, const Matrix& times, double tolerance) {
  CHECK(relative_gap(gp.predict(times).mean, expected.predict(times).mean) < tolerance);
  CHECK(gap(gp.predict_f(times).variance, expected.predict_f(times).variance) <
        tolerance * std::max(1.0, expected.predict_f(times).variance.maxCoeff()));
  CHECK(gap(gp.covariance_f(times), expected.covariance_f(times)) <
        tolerance * std::max(1.0, expected.covariance_f(times).maxCoeff()));
  CHECK(gap(gp.predict_term(times, 0).mean, expected.predict_term(times, 0).mean) < 100 * tolerance);
  CHECK(gap(gp.predict_term(times, 0).variance, expected.predict_term(times, 0).variance) < 100 * tolerance);
  for (Index i = 0; i < 3; ++i) {
    Slopes ours;
    Slopes theirs;
    Predictor(gp).gradient(times.row(i), ours);
    Predictor(expected).gradient(times.row(i), theirs);
    const Matrix both = beside(theirs.mean, theirs.variance);
    CHECK(gap(beside(ours.mean, ours.variance), both) < 100 * tolerance * std::max(1.0, both.cwiseAbs().maxCoeff()));
  }
}

template <Likelihood L, Targets Y>
void check_equals_exact(const AnyKernel& kernel, const L& likelihood, const Matrix& t, const Y& y, double tolerance,
                        Outputs outputs = Outputs::shared) {
  INFO(kernel.describe() << ", " << likelihood.describe());
  ExactGP exact{kernel, LinearMean{}, likelihood, {outputs}};
  SeriesGP gp{kernel, LinearMean{}, likelihood, {outputs}};
  exact.condition(t, y);
  CHECK(gp.condition(t, y).warnings.empty());
  CHECK_THAT(gp.objective().value, WithinRel(exact.objective().value, tolerance));
  CHECK(relative_gap(gp.objective().gradient, exact.objective().gradient) < tolerance);
  // They lie before the rows, after them, among them and on one.
  Matrix times = affine(uniforms(12, 1, 9), t.maxCoeff());
  times.topRows(2) << -0.1 * t.maxCoeff(), 1.01 * t.maxCoeff();
  times(5) = t(7);
  check_predicts_alike(gp, exact, times, tolerance);
  if constexpr (detail::traits_of<L>.has_gaussian_noise()) {
    const auto observed = [](const Matrix& m) { return mapped(m, [](double v) { return std::isnan(v) ? 0 : v; }); };
    CHECK(relative_gap(observed(gp.leave_one_out().mean), observed(exact.leave_one_out().mean)) < tolerance);
    CHECK(relative_gap(observed(gp.leave_one_out().variance), observed(exact.leave_one_out().variance)) < tolerance);
  }
}

}  // namespace gpstack::test::series
