// A model behind an encoding, against formulas. The inner model is the linear function f(z) = wᵀ z, known exactly.
#include "gpstack/gpstack.hpp"
#include "support/encoded_model.hpp"
#include "support/numeric.hpp"

namespace gpstack::test::encoded {
using namespace numeric;

AnyModel linear_model(const detail::Encoding& encoding, const std::vector<double>& weights) {
  ExactGP gp{RBF{.variance = 1e-20}, LinearMean{.slope = column(weights), .intercept = 0.0},
             Gaussian{.variance = 0.01}};
  gp.condition(normals(3, encoding.features(), 1), normals(3, 1, 2));
  return behind_encoding(encoding, gp);
}

detail::Encoding encoding_for(const Matrix& x, const AutoOptions& options = {}, bool straightened = false) {
  return detail::encoding_of(detail::Table({x, normals(x.rows(), 1, 9)}, options), straightened, 1);
}

TEST_CASE("a missing cell is predicted by its conditional distribution") {
  // Column 1 is 0.8 times column 0, plus noise with a deviation of 0.6. A fifth of column 2 is missing.
  Matrix x = normals(4000, 3, 1);
  for (Index i = 0; i < x.rows(); ++i) {
    x(i, 1) = 0.8 * x(i, 0) + 0.6 * x(i, 1);
    if (i % 5 == 0) x(i, 2) = NAN;
  }
  const AnyModel model = linear_model(encoding_for(x), {0, 2, 1, 7});
  const Matrix at = table({{1, 0.5, 0}, {1, NAN, 0}, {1, 0.5, NAN}});
  const Prediction p = model.predict(at);
  CHECK_THAT(p.mean(0), WithinAbs(1, 1e-9));
  CHECK_THAT(p.epistemic(0), WithinAbs(0, 1e-9));
  // The 64 donors give a mean to an eighth of the deviation, and a variance to 18%.
  CHECK_THAT(p.mean(1), WithinAbs(1.6, 0.3));
  CHECK_THAT(p.epistemic(1), WithinRel(1.44, 0.36));
  CHECK_THAT(p.mean(2), WithinAbs(1 + 7, 0.1));
  CHECK_THAT(p.epistemic(2), WithinRel(1.0, 0.36));
  CHECK(gap(p.aleatoric, Matrix::Constant(3, 1, 0.01)) < 1e-12);

  CHECK(gap(model.covariance_f(at).diagonal(), p.epistemic) < 1e-9);
  double squares = 0;
  for (const Matrix& draw : model.sample_f(at, {.count = 2000})) squares += std::pow(draw(1) - p.mean(1), 2) / 2000;
  CHECK_THAT(squares, WithinRel(p.epistemic(1), 0.1));
  CHECK(gap(model.predict(rows_from(at, 1, 1)).mean, rows_from(p.mean, 1, 1)) == 0);
}

TEST_CASE("a new category is predicted by the spread of the known ones") {
  Matrix x = uniforms(300, 2, 1);
  for (Index i = 0; i < x.rows(); ++i) x(i, 0) = 10.5 * static_cast<double>(i % 3);
  const AnyModel model = linear_model(encoding_for(x, {.categorical = {0}}), {-1, 0, 1, 0});
  const Prediction p = model.predict(table({{0, 0.5}, {21, 0.5}, {5, 0.5}, {NAN, 0.5}}));
  CHECK(gap(rows_from(p.mean, 0, 2), column({-1, 1})) < 1e-9);
  for (const Index row : {2, 3}) {
    CHECK_THAT(p.mean(row), WithinAbs(0, 0.2));
    CHECK_THAT(p.epistemic(row), WithinRel(2.0 / 3, 0.2));
  }
}

TEST_CASE("a long tail is straightened in any units, and slopes pass through that") {
  const Matrix logarithms = normals(500, 1, 1);
  const Matrix x = beside(mapped(logarithms, [](double u) { return std::exp(2 * u); }), uniforms(500, 1, 2));
  const detail::Encoding encoding = encoding_for(x, {}, true);
  CHECK(encoding.columns[1].softness == 0);
  CHECK(rms_gap(column_of(encoding(x), 0), logarithms) < 0.25);
  CHECK(gap(encoding_for(affine(x, 1e3, 5), {}, true)(affine(x, 1e3, 5)), encoding(x)) < 1e-9);

  const AnyModel model = linear_model(encoding, {2, -3});
  Predictor point(model);
  Slopes slopes;
  point.gradient(table({{3, 0.4}}), slopes);
  const Matrix ends = model.predict(table({{3.0001, 0.4}, {2.9999, 0.4}, {3, 0.4001}, {3, 0.3999}})).mean;
  CHECK(relative_gap(slopes.mean, table({{(ends(0) - ends(1)) / 2e-4, (ends(2) - ends(3)) / 2e-4}})) < 1e-7);
  CHECK_THAT(message_of([&] { point.gradient(table({{NAN, 0.4}}), slopes); }), mentions("missing cell"));
}

}  // namespace gpstack::test::encoded
