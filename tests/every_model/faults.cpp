// Degenerate data, of the kinds that break other GP libraries.
#include "every_model/models.hpp"

namespace gpstack::test::every_model {

bool is_sound(const Prediction& p) {
  return p.mean.allFinite() && p.variance.allFinite() && p.epistemic.minCoeff() >= 0;
}

TEST_CASE("a constant target is predicted, with a finite variance") {
  for_each_regression([](AnyModel& start, const Subject& subject) {
    for (const double level : {3.0, 0.0, -3e9, 3e-9}) {
      CAPTURE(level);
      auto gp = start;
      gp.fit(normals(20, 2, 1), Matrix::Constant(20, 1, level), subject.options);
      const Prediction p = gp.predict(normals(5, 2, 2));
      CHECK(is_sound(p));
      CHECK(gap(p.mean, Matrix::Constant(5, 1, level)) <= 1e-3 * (level == 0 ? 1 : std::abs(level)));
    }
  });
}

TEST_CASE("constant and repeated columns, and more columns than rows, are harmless") {
  const Sample s = smooth_sample(40, 1, 0.05);
  for_each_regression([&](AnyModel& start, const Subject& subject) {
    for (const Matrix& extra : {affine(s.x, 0), affine(s.x, 0, 1e13), s.x}) {
      auto gp = start;
      gp.fit(beside(s.x, extra), s.y, subject.options);
      CHECK(rms_gap(gp.predict(beside(s.x, extra)).mean, s.f) < 0.15);
    }
    auto gp = start;
    gp.fit(normals(3, 40, 1), column({1, 2, 4}), subject.options);
    CHECK(is_sound(gp.predict(normals(4, 40, 2))));
  });
}

TEST_CASE("a constant target column does not spoil the one beside it") {
  const Sample s = smooth_sample(60, 1, 0.1);
  for_each_regression([&](AnyModel& gp, const Subject& subject) {
    gp.fit(s.x, beside(s.y, affine(s.y, 0, 3)), subject.options);
    const Prediction p = gp.predict(s.x);
    CHECK(rms_gap(column_of(p.mean, 0), s.f) < 0.1);
    CHECK(gap(column_of(p.mean, 1), affine(s.y, 0, 3)) < 0.02);
  });
}

TEST_CASE("timestamps give the same fit as their differences") {
  const Matrix x = grid(50, 0, 4900);
  const Matrix y = mapped(x, [](double t) { return std::sin(t / 600); }) + affine(normals(50, 1, 1), 0.1);
  for_each_regression([&](AnyModel& near, const Subject& subject) {
    auto far = near;
    near.fit(x, y, subject.options);
    far.fit(affine(x, 1, 1e13), y, subject.options);
    // An inducing point near 1e13 can only be placed to within 0.002.
    CHECK(gap(far.predict(affine(x, 1, 1e13 + 50)).mean, near.predict(affine(x, 1, 50)).mean) < 1e-3);
  });
}

TEST_CASE("a white kernel gives the same variance at a training input and beside it") {
  const Sample s = smooth_sample(10, 1);
  for_each_regression(
      [&](AnyModel& gp, const Subject&) {
        gp.fit(s.x, s.y, {.steps = 1, .rate = 0});
        CHECK(relative_gap(gp.predict(affine(s.x, 1, 1e-5)).variance, gp.predict(s.x).variance) < 1e-3);
      },
      RBF{} + White{});
}

TEST_CASE("a row is predicted the same alone and among many") {
  const Sample s = smooth_sample(110, 2);
  const Matrix queries = normals(2048, 2, 5);
  for_each_model([&](AnyModel& gp, const Subject& subject) {
    fit(gp, s.x, s.y, {.steps = 3});
    const Prediction all = gp.predict(queries);
    for (const Index row : {0, 95, 96, 1000, 2047}) {
      const Prediction alone = gp.predict(rows_from(queries, row, 1));
      CHECK_THAT(alone.mean(0), WithinAbs(all.mean(row), subject.rounding));
      CHECK_THAT(alone.variance(0), WithinAbs(all.variance(row), subject.rounding));
    }
  });
}

TEST_CASE("one training row is learned, and none is refused") {
  for_each_model([](AnyModel& gp, const Subject& subject) {
    CHECK_THAT(message_of([&] { fit(gp, Matrix(0, 2), Matrix(0, 1)); }), mentions("no rows"));
    fit(gp, table({{1, 0}}), column({4}), subject.options);
    CHECK_THAT(gp.predict(table({{1, 0}})).mean(0), WithinAbs(4, 0.01));
    CHECK(gp.predict(Matrix(0, 2)).mean.rows() == 0);
    CHECK(gp.sample_f(Matrix(0, 2)).front().rows() == 0);
  });
}

TEST_CASE("rows that all repeat one input are fitted") {
  for_each_regression([](AnyModel& gp, const Subject& subject) {
    gp.fit(Matrix::Ones(4, 1), column({1, 2, 3, 4}), subject.options);
    CHECK_THAT(gp.predict(column({1})).mean(0), WithinAbs(2.5, 0.05));
    CHECK(is_sound(gp.predict(column({0, 1, 5}))));
  });
}

TEST_CASE("a rough kernel has a finite slope at a training point") {
  const Sample s = smooth_sample(8, 2);
  for (const AnyKernel& kernel : std::vector<AnyKernel>{Matern32{}, Matern52{}}) {
    for_each_model(
        [&](AnyModel& gp, const Subject&) {
          fit(gp, s.x, s.y, {.steps = 0});  // The inducing points are still on the rows.
          Slopes slopes;
          Predictor{gp}.gradient(s.x.row(3), slopes);
          CHECK(beside(slopes.mean, slopes.variance).allFinite());
        },
        kernel);
  }
}

TEST_CASE("a second fit takes a category that the first did not see") {
  Sample s = smooth_sample(90, 2);
  s.x.col(1) = mapped(grid(90, 0, 89), [](double i) { return std::floor(i / 30); });
  s.f = mapped(column_of(s.x, 0), [](double t) { return std::sin(t); });
  s.y = s.f + affine(normals(90, 1, 3), 0.05);
  for_each_regression(
      [&](AnyModel& gp, const Subject&) {
        gp.fit(rows_from(s.x, 0, 60), rows_from(s.y, 0, 60), {.steps = 30});
        gp.fit(s.x, s.y, {.steps = 300});
        CHECK(rms_gap(gp.predict(rows_from(s.x, 60, 30)).mean, rows_from(s.f, 60, 30)) < 0.25);
      },
      on({0}, RBF{}) * on({1}, Coregion{}));
}

}  // namespace gpstack::test::every_model
