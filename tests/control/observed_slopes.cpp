// Regression on values and slopes, against a dense solve whose covariances are differences of the kernel.
#include <sstream>

#include "control/support.hpp"
#include "gpstack/io.hpp"

namespace gpstack::test::control {

/// The slopes of `smooth_sample`, of which some are not known.
Matrix slopes_of(const Sample& s, bool gaps = true) {
  Matrix slopes =
      beside(mapped(column_of(s.x, 0), [](double x) { return 1.5 * std::cos(1.5 * x); }), affine(s.y, 0, 0.4));
  for (Index i = 1; i < slopes.size() && gaps; i += 3) slopes(i) = std::nan("");
  return slopes;
}

TEST_CASE("values and slopes have the evidence and the posterior of their joint Gaussian") {
  constexpr double step = 2e-5;
  const Sample s = smooth_sample(6, 2);
  const Matrix slopes = slopes_of(s);
  const Matrix test = table({{0.3, -0.4}});
  // Each observation is a combination of values: one, or the two of a central difference. The test point comes first.
  Matrix points = above(test, s.x);
  Matrix residuals = s.y - product(s.x, column({0.2, -0.1}));
  std::vector<double> noises(6, 0.02);
  Matrix combine = Matrix::Identity(15, 23);
  for (Index i = 0; i < slopes.size(); ++i) {
    if (std::isnan(slopes(i))) continue;
    const Index row = residuals.rows() + 1;
    combine(row, row) = 0;
    for (const double side : {step, -step}) {
      combine(row, points.rows()) = 0.5 / side;
      points = above(points, rows_from(s.x, i % 6, 1));
      points(points.rows() - 1, i / 6) += side;
    }
    residuals = above(residuals, column({slopes(i) - (i < 6 ? 0.2 : -0.1)}));
    noises.push_back(i < 6 ? 0.05 : 0.01);
  }
  std::vector<AnyKernel> kernels = stationary_kernels();
  for (const AnyKernel& kernel : kernels) {
    CAPTURE(kernel.describe());
    ExactGP gp{kernel, LinearMean{table({{0.2}, {-0.1}}), 0.0}, Gaussian{0.02}};
    gp.condition(Matrix(0, 2), Matrix(0, 1));
    const Matrix joint = product(product(combine, gp.covariance_f(points)), transposed(combine));
    const Wide cross = widened(joint.block(1, 0, 14, 1));
    const WideGaussian dense(widened(Matrix(joint.block(1, 1, 14, 14)) + Matrix(column(noises).asDiagonal())), 0);

    gp.set("slope_variance", {0.05, 0.01});
    gp.condition(s.x, WithGradients{s.y, slopes});
    CHECK_THAT(gp.log_marginal_likelihood(), WithinAbs(dense.log_density(widened(residuals)), 1e-3));
    const Marginals f = gp.predict_f(test);
    CHECK_THAT(f.mean(0), WithinAbs(0.1 + narrowed(dense.inner(cross, widened(residuals)))(0), 1e-4));
    CHECK_THAT(f.variance(0), WithinAbs(joint(0, 0) - narrowed(dense.inner(cross, cross))(0), 1e-4));
  }
}

TEST_CASE("with slopes, the evidence and the predictions have the gradients of their differences") {
  const Sample s = smooth_sample(9, 2);
  const Matrix x = table({{0.3, -0.4}});
  std::vector<AnyKernel> kernels = stationary_kernels();
  kernels.emplace_back(RBF{1.0, 1.0} + White{0.1});
  for (const AnyKernel& kernel : kernels) {
    CAPTURE(kernel.describe());
    ExactGP gp{kernel, LinearMean{}, Gaussian{0.02}};
    gp.condition(s.x, WithGradients{Observed{s.y, affine(s.y, 0, 0.01)}, slopes_of(s)});
    const auto evidence = [moved = gp](const Matrix& point) mutable {
      moved.set_coordinates(transposed(point));
      return column({moved.log_marginal_likelihood()});
    };
    CHECK(relative_gap(transposed(gp.objective().gradient), differences(evidence, transposed(gp.coordinates()))) <
          1e-6);

    Slopes found;
    Matrix jacobian;
    Predictor at(gp);
    at.gradient(x, found);
    at.mean_gradient(x, jacobian);
    const Matrix expected = differences([&](const Matrix& point) { return gp.predict(point).mean; }, x);
    for (const Matrix& own : {found.mean, jacobian, gp.predict_gradient_f(x).mean})
      CHECK(relative_gap(own, expected) < 1e-7);
    CHECK(relative_gap(found.variance,
                       differences([&](const Matrix& point) { return gp.predict(point).variance; }, x)) < 1e-6);
  }
}

TEST_CASE("rows with slopes are added, removed, left out, split by term and saved") {
  const Sample s = smooth_sample(10, 2);
  Matrix slopes = slopes_of(s);
  slopes.topRows(4).setConstant(std::nan(""));
  const Matrix test = normals(3, 2, 8);
  ExactGP gp{RBF{1.0, 1.0} + Matern52{2.0, 0.5}, ConstantMean{0.0}, Gaussian{0.02}};
  gp.set("slope_variance", 0.03);
  auto grown = gp;
  gp.condition(s.x, WithGradients{s.y, slopes});
  grown.add(s.x.topRows(4), s.y.topRows(4));
  grown.add(s.x.bottomRows(6), WithGradients{s.y.bottomRows(6), slopes.bottomRows(6)});
  CHECK(gap(grown.predict(test).mean, gp.predict(test).mean) < 1e-10);
  CHECK(gap(gp.predict_term(test, 0).mean + gp.predict_term(test, 1).mean, gp.predict_f(test).mean) < 1e-10);

  grown.remove(8);
  const Prediction others = grown.predict(s.x.row(8));
  CHECK_THAT(gp.leave_one_out().mean(8), WithinAbs(others.mean(0), 1e-10));
  CHECK_THAT(gp.leave_one_out().variance(8), WithinAbs(others.variance(0), 1e-10));

  gp.fit(s.x, WithGradients{s.y, slopes}, {.steps = 10, .samples = 2});
  std::stringstream file;
  save(gp, file);
  const AnyModel loaded = load_model(file);
  CHECK(gap(loaded.predict(test).variance, gp.predict(test).variance) == 0);
  CHECK(gap(loaded.get("slope_variance"), gp.get("slope_variance")) == 0);
}

TEST_CASE("a fit learns the slopes' own noise, in any units") {
  const Sample s = smooth_sample(30, 2, 0.02);
  const Matrix slopes = slopes_of(s, false) + beside(affine(normals(30, 1, 7), 0.3), affine(normals(30, 1, 8), 0.01));
  ExactGP gp{RBF{}, ConstantMean{}, Gaussian{}};
  auto scaled = gp;
  CHECK(gp.fit(s.x, WithGradients{s.y, slopes}).warnings.empty());
  CHECK_THAT(std::sqrt(gp.get("slope_variance")(0)), WithinRel(0.3, 0.35));
  CHECK_THAT(std::sqrt(gp.get("slope_variance")(1)), WithinRel(0.01, 0.35));
  scaled.fit(affine(s.x, 1e4, 1e6), WithGradients{affine(s.y, 1e-3), affine(slopes, 1e-7)});
  CHECK(gap(affine(scaled.predict(affine(s.x, 1e4, 1e6)).mean, 1e3), gp.predict(s.x).mean) < 1e-4);
}

TEST_CASE("separate outputs each take their own slopes") {
  const Sample s = smooth_sample(8, 2);
  const Matrix slopes = slopes_of(s);
  ExactGP both{RBF{}, ConstantMean{}, Gaussian{}, {.outputs = Outputs::separate}};
  ExactGP second{RBF{}, ConstantMean{}, Gaussian{}};
  both.condition(s.x, WithGradients{beside(s.y, affine(s.y, -3)), beside(slopes, affine(slopes, -3))});
  second.condition(s.x, WithGradients{affine(s.y, -3), affine(slopes, -3)});
  CHECK(gap(column_of(both.predict(s.x).mean, 1), second.predict(s.x).mean) < 1e-12);
}

TEST_CASE("slopes that the values do not bear out are warned of, in any unit") {
  const Matrix zeros = grid(7, 0, 6 * std::acos(-1.0));
  const auto evidence_at = [&](double size) {
    ExactGP gp{RBF{}, ConstantMean{}, Gaussian{}};
    const WithGradients y{affine(zeros, 0), mapped(zeros, [&](double x) { return size * std::cos(x); })};
    CHECK(warns_of(gp.fit(zeros, y).warnings, "bear the slopes out"));
    return gp.log_marginal_likelihood() + 14 * std::log(size);
  };
  CHECK_THAT(evidence_at(1e3), WithinAbs(evidence_at(1e-3), 0.05));

  const Matrix x = grid(40, 0, 6);
  ExactGP gp{RBF{}, ConstantMean{}, Gaussian{}};
  CHECK_FALSE(warns_of(gp.fit(x, WithGradients{x.array().sin(), x.array().cos()}).warnings, "slopes"));
  CHECK(gp.fit(x, WithGradients{x.array().sin(), -x.array().cos()}).warns(Warning::no_better_than_constant));
}

TEST_CASE("a model whose last slope is removed is one without slopes") {
  const Sample s = smooth_sample(8, 2);
  ExactGP gp{RBF{}, ConstantMean{}, Gaussian{}};
  gp.condition(s.x, s.y);
  const auto before = gp;
  gp.add(table({{0.1, 0.2}}), WithGradients{column({1}), table({{1, 2}})});
  gp.remove(8);
  CHECK(gp.parameter_names() == before.parameter_names());
  CHECK(gap(gp.predict(s.x).mean, before.predict(s.x).mean) < 1e-10);
}

TEST_CASE("slopes that a model cannot take are refused, and change nothing") {
  const Sample s = smooth_sample(8, 2);
  const WithGradients y{s.y, slopes_of(s)};
  const auto refusal = [&](AnyModel gp, const WithGradients& targets) {
    std::string message = message_of([&] { gp.fit(s.x, targets); });
    CHECK_FALSE(gp.is_ready());
    return message;
  };
  const ExactGP plain{RBF{}, ZeroMean{}, Gaussian{}};
  CHECK_THAT(refusal(plain, {s.y, s.y}), mentions("give 8 x 2"));
  CHECK_THAT(refusal(plain, {s.y, affine(s.x, HUGE_VAL)}), mentions("slopes has"));
  CHECK_THAT(refusal(plain, {s.x, beside(s.x, s.x)}), mentions("Outputs::separate"));
  CHECK_THAT(refusal(ExactGP{RBF{} + Linear{}, ZeroMean{}, Gaussian{}}, y), mentions("linear"));
  CHECK_THAT(refusal(ExactGP{RBF{}, ZeroMean{}, StudentT{}}, y), mentions("Gaussian likelihood"));
  CHECK_THAT(refusal(NeighbourGP{RBF{}, ZeroMean{}, Gaussian{}}, y), mentions("ExactGP"));
  CHECK_THAT(refusal(DeepGP{RBF{}, ZeroMean{}, Gaussian{}}, y), mentions("ExactGP"));
}

}  // namespace gpstack::test::control
