// The verbs agree with each other and with their definitions.
#include "every_model/models.hpp"

namespace gpstack::test::every_model {

TEST_CASE("the variance is the sum of its parts, and the noise is the likelihood's") {
  const Sample s = smooth_sample(40, 2);
  for_each_model([&](AnyModel& gp, const Subject&) {
    fit(gp, s.x, s.y, {.steps = 20});
    CHECK(gp.inputs() == 2);
    CHECK(gp.targets() == 1);
    const Prediction y = gp.predict(s.x);
    const Marginals f = gp.predict_f(s.x);
    CHECK(gap(y.variance, y.epistemic + y.aleatoric) == 0);
    CHECK(gap(y.mean, f.mean) < 1e-12);
    CHECK(gap(y.epistemic, f.variance) < 1e-12);
    CHECK(gap(y.aleatoric, affine(s.y, 0, gp.get("likelihood.variance")(0))) < 1e-12);
  });
}

TEST_CASE("quantiles invert the distribution function, whose slope is the density") {
  const Sample s = smooth_sample(30, 2);
  for_each_model([&](AnyModel& gp, const Subject&) {
    fit(gp, s.x, s.y, {.steps = 20});
    const Interval range = gp.interval(s.x, 0.8);
    CHECK(gap(range.upper, gp.quantile(s.x, 0.9)) < 1e-8);
    CHECK(gap(gp.cdf(s.x, range.lower), affine(s.y, 0, 0.1)) < 1e-8);
    const Matrix slope = (gp.cdf(s.x, affine(s.y, 1, 1e-5)) - gp.cdf(s.x, affine(s.y, 1, -1e-5))) / 2e-5;
    const Matrix log_density = gp.log_density(s.x, s.y);
    CHECK(gap(slope, log_density.array().exp()) < 1e-6);
    const Scores scores = evaluate(gp, s.x, s.y);
    CHECK_THAT(scores.log_likelihood, WithinAbs(log_density.mean(), 1e-12));
    CHECK_THAT(scores.rmse, WithinAbs(rms_gap(gp.predict(s.x).mean, s.y), 1e-12));
  });
}

TEST_CASE("joint draws have the marginals' mean") {
  constexpr Index count = 400;
  const Sample s = smooth_sample(30, 2);
  for_each_model([&](AnyModel& gp, const Subject&) {
    fit(gp, s.x, s.y, {.steps = 20});
    gp.set_draws(200);
    const Matrix x = normals(3, 2, 9);
    Matrix mean = Matrix::Zero(3, 1);
    for (const Matrix& draw : gp.sample_f(x, {.count = count})) mean += draw / count;
    const Marginals f = gp.predict_f(x);
    for (Index i = 0; i < 3; ++i) CHECK_THAT(mean(i), WithinAbs(f.mean(i), 4 * std::sqrt(f.variance(i) / count)));
  });
}

TEST_CASE("the terms of a sum and the mean add up to f") {
  const Sample s = smooth_sample(30, 2);
  for_each_model(
      [&](AnyModel& gp, const Subject& subject) {
        fit(gp, s.x, s.y, {.steps = 5});
        const Matrix terms = gp.predict_term(s.x, 0).mean + gp.predict_term(s.x, 1).mean;
        CHECK(gap(affine(terms, 1, gp.get("mean.value")(0)), gp.predict_f(s.x).mean) < 100 * subject.rounding);
        CHECK_THAT(message_of([&] { gp.predict_term(s.x, 2); }), mentions("terms 0 to 1"));
      },
      RBF{} + Matern32{});
}

TEST_CASE("a Predictor agrees with its model, and its slopes with differences, under sums and products") {
  const Sample s = smooth_sample(30, 2);
  const Matrix x = table({{0.3, -0.2}});
  for (const AnyKernel& kernel :
       std::vector<AnyKernel>{RBF{} * Matern52{}, on({0}, RBF{}) * on({1}, Linear{}) + RBF{}}) {
    for_each_model(
        [&](AnyModel& gp, const Subject& subject) {
          fit(gp, s.x, s.y, {.steps = 3});
          Prediction point;
          Slopes slopes;
          Predictor{gp}.gradient(x.row(0), point, slopes);
          CHECK(gap(point.variance, gp.predict(x).variance) < subject.rounding);
          const double step = std::cbrt(subject.rounding);
          const Matrix rise = gp.predict(x + table({{step, 0}})).mean - gp.predict(x - table({{step, 0}})).mean;
          CHECK_THAT(slopes.mean(0, 0), WithinAbs(rise(0) / (2 * step), 10 * step * step));
        },
        kernel);
  }
}

TEST_CASE("setting the values that a model has changes nothing, and a copy is independent") {
  const Sample s = smooth_sample(30, 2);
  for_each_model([&](AnyModel& gp, const Subject&) {
    fit(gp, s.x, s.y, {.steps = 20});
    const Matrix before = gp.predict(s.x).variance;
    AnyModel copy = gp;
    for (const std::string& name : gp.parameter_names()) gp.set(name, gp.get(name));
    copy.set("likelihood.variance", gp.get("likelihood.variance")(0) + 1);
    CHECK(gap(gp.predict(s.x).variance, before) == 0);
    CHECK((copy.predict(s.x).variance - before).minCoeff() > 0.9);
  });
}

TEST_CASE("a fixed parameter stays, until it is freed") {
  const Sample s = smooth_sample(30, 2);
  for_each_model([&](AnyModel& gp, const Subject&) {
    gp.set("likelihood.variance", fixed(0.3));
    fit(gp, s.x, s.y, {.steps = 5});
    CHECK(gp.get("likelihood.variance")(0) == 0.3);
    gp.unfix("likelihood.variance");
    fit(gp, s.x, s.y, {.steps = 5});
    CHECK(gp.get("likelihood.variance")(0) != 0.3);
  });
}

TEST_CASE("a Predictor takes a point that is any Eigen expression, a product too") {
  const Sample s = smooth_sample(10, 2);
  const Matrix swap = table({{0, 1}, {1, 0}});
  for_each_model([&](AnyModel& gp, const Subject&) {
    fit(gp, s.x, s.y, {.steps = 1});
    Predictor predictor{gp};
    const auto mean_at = [&](const auto& x) {
      Vector mean;
      predictor.mean(x, mean);
      return mean(0);
    };
    const double expected = mean_at(Vector{{1.0, 2.0}});
    CHECK(mean_at(swap * Vector{{2.0, 1.0}}) == expected);
    CHECK(mean_at(table({{2, 1}}) * swap) == expected);
    CHECK(mean_at(Eigen::Array2i(1, 2)) == expected);
  });
}

TEST_CASE("the joint covariance is that of the draws, with the marginals on its diagonal") {
  constexpr Index count = 2000;
  const Sample s = smooth_sample(30, 2);
  const Matrix x = table({{2, 2}, {2.3, 2.2}, {-3, 0}});
  for_each_model([&](AnyModel& gp, const Subject& subject) {
    fit(gp, s.x, s.y, {.steps = 20});
    gp.set_draws(500);
    const Marginals f = gp.predict_f(x);
    const Matrix covariance = gp.covariance_f(x);
    CHECK(gap(covariance.diagonal(), f.variance) < subject.rounding);
    Matrix seen = Matrix::Zero(3, 3);
    for (const Matrix& draw : gp.sample_f(x, {.count = count, .seed = 5}))
      seen += product(draw - f.mean, transposed(draw - f.mean)) / count;
    // An entry's standard error is at most √(2 / count) of the largest.
    CHECK(relative_gap(seen, covariance) < 4 * std::sqrt(2.0 / count));
  });
}

TEST_CASE("known noise widens intervals as it does the distribution function") {
  const Sample s = smooth_sample(30, 2);
  const Matrix noise = grid(30, 0, 2);
  for_each_model([&](AnyModel& gp, const Subject&) {
    fit(gp, s.x, s.y, {.steps = 5});
    CHECK(gap(gp.cdf(s.x, Observed{gp.quantile(s.x, 0.2, noise), noise}), affine(noise, 0, 0.2)) < 1e-8);
    CHECK(gap(gp.interval(s.x, 0.6, noise).lower, gp.quantile(s.x, 0.2, noise)) < 1e-8);
    CHECK_THROWS_WITH(gp.interval(s.x, 0.6, rows_from(noise, 0, 3)), mentions("3 x 1"));
    CHECK_THROWS_WITH(gp.interval(s.x, 0.6, affine(noise, -1)), mentions("row 1"));
  });
}

}  // namespace gpstack::test::every_model
