// The calls of a controller, on a model behind an encoding, as an `AutoGP` is.
#include "control/support.hpp"
#include "support/encoded_model.hpp"

namespace gpstack::test::control {

TEST_CASE("slopes, draws and propagation go through an encoding, where a category has no slope") {
  const Sample s = smooth_sample(60, 2);
  const Matrix skewed = mapped(column_of(s.x, 0), [](double x) { return 100 * std::exp(2 * x); });
  const detail::Data rows{beside(thirds_of(column_of(s.x, 1)), skewed), s.y};
  const detail::Encoding encoding = detail::encoding_of(detail::Table(rows, {.categorical = {0}}), true, 1);
  ExactGP inner{RBF{}, LinearMean{}, Gaussian{}};
  inner.condition(encoding(rows.x), rows.y);
  const AnyModel gp = behind_encoding(encoding, inner);

  const Matrix x = table({{1, 150}});
  const Matrix line = table({{1, 149.9}, {1, 150}, {1, 150.1}});
  const Matrix mean = gp.predict_f(line).mean;
  const Matrix c = gp.covariance_f(line);
  const double slope = (mean(2) - mean(0)) / 0.2;
  const double bend = (mean(2) - 2 * mean(1) + mean(0)) / 0.01;
  Predictor at(gp);
  Matrix found;
  at.mean_gradient(x, found);
  CHECK(relative_gap(found, table({{0, slope}})) < 1e-5);
  at.mean_hessian(x, 0, found);
  CHECK(relative_gap(found, table({{0, 0}, {0, bend}})) < 1e-4);
  CHECK(relative_gap(gp.predict_gradient_f(x).variance, table({{0, (c(0, 0) + c(2, 2) - 2 * c(0, 2)) / 0.04}})) < 1e-4);

  Propagated next;
  at.propagate(x, table({{0, 0}, {0, 0.01}}), next);
  CHECK(relative_gap(next.cross_covariance, column({0, 0.01 * slope})) < 1e-5);
  CHECK_THAT(message_of([&] { at.propagate(x, Matrix::Identity(2, 2), next); }), mentions("input 0 is a category"));

  const FunctionDraw f = gp.sample_functions()[0];
  f.gradient(x, found);
  CHECK(relative_gap(found, table({{0, (f(line)(2) - f(line)(0)) / 0.2}})) < 1e-4);
  CHECK_THAT(f(x)(0), WithinAbs(mean(1), 4 * std::sqrt(c(1, 1))));
}

TEST_CASE("an encoding keeps the covariance between correlated outputs") {
  const Sample s = smooth_sample(20, 2);
  const detail::Data rows{s.x, beside(s.y, affine(s.f, 2))};
  const detail::Encoding encoding = detail::encoding_of(detail::Table(rows, {}), true, 1);
  ExactGP inner{RBF{}, ConstantMean{}, Gaussian{}, {.outputs = Outputs::correlated}};
  inner.fit(encoding(rows.x), rows.y, {.steps = 5});
  const Matrix x = table({{4, 4}});
  Propagated found;
  Propagated expected;
  Predictor(behind_encoding(encoding, inner)).propagate(x, Matrix::Zero(2, 2), found);
  Predictor(inner).propagate(encoding(x), Matrix::Zero(2, 2), expected);
  CHECK(expected.covariance(0, 1) > 0.1 * expected.covariance(0, 0));
  CHECK(relative_gap(found.covariance, expected.covariance) < 1e-10);
}

}  // namespace gpstack::test::control
