// Degenerate data and bad input, of the kinds that break other GP libraries.
#include "gpstack/gpstack.hpp"
#include "support/numeric.hpp"

namespace gpstack::test::faults {
using namespace numeric;

/// Calls `check` with each kind of model and the options that fit it quickly.
template <Kernel K = RBF, class Check>
void for_each_model(const Check& check, const K& kernel = {}) {
  {
    INFO("exact");
    check(ExactGP{kernel, ConstantMean{}, Gaussian{}}, FitOptions{});
  }
  {
    INFO("exact, float");
    check(ExactGP<K, ConstantMean, Gaussian, float>{kernel}, FitOptions{});
  }
  for (const Index depth : {1, 2}) {
    CAPTURE(depth);
    DeepGP gp{kernel, ConstantMean{}, Gaussian{}, {.depth = depth, .inducing = 10}};
    gp.set_draws(8);
    check(gp, FitOptions{.steps = 200});
  }
}

bool is_sound(const Prediction& p) {
  return p.mean.allFinite() && p.variance.allFinite() && p.epistemic.minCoeff() >= 0;
}

TEST_CASE("repeated rows with no noise fit with jitter, and a warning if their targets differ") {
  for (const Index rows : {2, 4, 150}) {
    for (const double unit : {1.0, 1e-9, 1e9}) {
      CAPTURE(rows, unit);
      const Matrix x = Matrix::Ones(rows, 1);
      ExactGP gp{RBF{}, ZeroMean{}, Gaussian{.variance = fixed(0.0)}};
      const FitReport same = gp.fit(x, affine(x, 2 * unit));
      CHECK(same.jitter > 0);
      CHECK_FALSE(warns_of(same.warnings, "different targets"));
      CHECK_THAT(gp.predict(x).mean(0), WithinRel(2 * unit, 1e-5));
      const FitReport different = gp.fit(x, grid(rows, unit, 4 * unit));
      CHECK(different.jitter > 0);
      CHECK(warns_of(different.warnings, "different targets"));
      CHECK_THAT(gp.predict(x).mean(0), WithinRel(2.5 * unit, 1e-3));
    }
  }
  DeepGP deep{RBF{}, ZeroMean{}, Gaussian{.variance = fixed(0.0)}};
  CHECK_THAT(message_of([&] { deep.fit(grid(4, 1, 1), grid(4, 1, 4)); }), mentions("likelihood.variance is 0"));
}

TEST_CASE("a hopeless start among restarts is skipped or recovers") {
  const Matrix x = grid(15, 0, 10);
  const auto sine = [](double t) { return std::sin(t); };
  ExactGP gp{RBF{.lengthscale = 1e6}, ZeroMean{}, Gaussian{.variance = fixed(0.0)}};
  gp.fit(x, mapped(x, sine), {.restarts = 3});
  CHECK(gap(gp.predict(grid(7, 1, 9)).mean, mapped(grid(7, 1, 9), sine)) < 0.01);
}

TEST_CASE("nearly linear data keeps variances that are not negative and are the covariance's diagonal") {
  const Matrix x = grid(120, 0, 1);
  for (const double lengthscale : {10.0, 1e3, 1e6}) {
    ExactGP gp{RBF{.lengthscale = lengthscale, .variance = 1e4}, ZeroMean{}, Gaussian{.variance = 1e-9}};
    gp.condition(x, x + affine(normals(120, 1, 1), 1e-6));
    const Matrix variance = gp.predict_f(grid(130, -1, 2)).variance;
    CHECK(variance.minCoeff() >= 0);
    CHECK(gap(variance, gp.covariance_f(grid(130, -1, 2)).diagonal()) < 1e4 * 1e-14);
  }
}

TEST_CASE("a constant target is predicted, with a finite variance") {
  for_each_model([](const auto& start, const FitOptions& options) {
    for (const double level : {3.0, 0.0, -3e9, 3e-9}) {
      CAPTURE(level);
      auto gp = start;
      gp.fit(normals(20, 2, 1), Matrix::Constant(20, 1, level), options);
      const Prediction p = gp.predict(normals(5, 2, 2));
      CHECK(is_sound(p));
      CHECK(gap(p.mean, Matrix::Constant(5, 1, level)) <= 1e-3 * (level == 0 ? 1 : std::abs(level)));
    }
  });
}

TEST_CASE("constant and repeated columns, and more columns than rows, are harmless") {
  const Sample s = smooth_sample(40, 1, 0.05);
  for_each_model([&](const auto& start, const FitOptions& options) {
    for (const Matrix& extra : {affine(s.x, 0), affine(s.x, 0, 1e13), s.x}) {
      auto gp = start;
      gp.fit(beside(s.x, extra), s.y, options);
      CHECK(rms_gap(gp.predict(beside(s.x, extra)).mean, s.f) < 0.15);
    }
    auto gp = start;
    gp.fit(normals(3, 40, 1), column({1, 2, 4}), options);
    CHECK(is_sound(gp.predict(normals(4, 40, 2))));
  });
}

TEST_CASE("a constant target column does not spoil the one beside it") {
  const Sample s = smooth_sample(60, 1, 0.1);
  for_each_model([&](auto gp, const FitOptions& options) {
    gp.fit(s.x, beside(s.y, affine(s.y, 0, 3)), options);
    const Prediction p = gp.predict(s.x);
    CHECK(rms_gap(column_of(p.mean, 0), s.f) < 0.1);
    CHECK(gap(column_of(p.mean, 1), affine(s.y, 0, 3)) < 0.02);
  });
}

TEST_CASE("one training row gives the closed form, and none the prior") {
  ExactGP gp{RBF{.lengthscale = 2.0, .variance = 1.5}, ZeroMean{}, Gaussian{.variance = 0.5}};
  gp.condition(column({1}), column({4}));
  const double k = 1.5 * std::exp(-0.5);
  CHECK_THAT(gp.predict(column({3})).mean(0), WithinRel(k * 4 / 2, 1e-14));
  CHECK_THAT(gp.predict(column({3})).epistemic(0), WithinRel(1.5 - k * k / 2, 1e-14));
  gp.condition(Matrix(0, 1), Matrix(0, 1));
  CHECK(gp.log_marginal_likelihood() == 0);
  CHECK(gap(gp.predict(column({3, 4})).mean, column({0, 0})) == 0);
  CHECK(gap(gp.predict(column({3})).variance, column({2})) == 0);
  CHECK_THAT(gp.covariance_f(column({1, 3}))(0, 1), WithinRel(k, 1e-14));
  ExactGP labels{RBF{}, ZeroMean{}, Bernoulli{}};
  labels.condition(Matrix(0, 2), Matrix(0, 1));
  CHECK_THAT(labels.predict(normals(1, 2, 1)).mean(0), WithinAbs(0.5, 1e-12));

  for_each_model([](auto model, const FitOptions& options) {
    CHECK_THAT(message_of([&] { model.fit(Matrix(0, 1), Matrix(0, 1)); }), mentions("no rows"));
    model.fit(column({1}), column({4}), options);
    CHECK_THAT(model.predict(column({1})).mean(0), WithinAbs(4, 0.01));
    CHECK(model.predict(Matrix(0, 1)).mean.rows() == 0);
    CHECK(model.sample_f(Matrix(0, 1)).front().rows() == 0);
  });
}

TEST_CASE("labels of one class and counts that are all zero or huge are fitted") {
  const Matrix x = normals(25, 1, 1);
  const auto check = [&](const auto& likelihood, const Matrix& y, double tolerance) {
    INFO(likelihood.describe() << ' ' << y(0));
    ExactGP exact{RBF{}, ConstantMean{}, likelihood};
    DeepGP deep{RBF{}, ConstantMean{}, likelihood, {.depth = 1, .inducing = 10}};
    exact.fit(x, y);
    deep.fit(x, y, {.steps = 300});
    CHECK(gap(exact.predict(x).mean, y) < tolerance);
    CHECK(gap(deep.predict(x).mean, y) < tolerance);
  };
  check(Bernoulli{}, affine(x, 0, 1), 0.1);
  check(Poisson{}, affine(x, 0), 0.1);
  check(Poisson{}, mapped(x, [](double v) { return std::round(1e9 * (3 + std::sin(v))); }), 2e8);
}

TEST_CASE("timestamps give the same fit as their differences") {
  const Matrix x = grid(50, 0, 4900);
  const Matrix y = mapped(x, [](double t) { return std::sin(t / 600); }) + affine(normals(50, 1, 1), 0.1);
  for_each_model([&](auto near, const FitOptions& options) {
    auto far = near;
    near.fit(x, y, options);
    far.fit(affine(x, 1, 1e13), y, options);
    // An inducing point near 1e13 can only be placed to within 0.002.
    CHECK(gap(far.predict(affine(x, 1, 1e13 + 50)).mean, near.predict(affine(x, 1, 50)).mean) < 1e-3);
  });
}

TEST_CASE("kernel matrices stay positive semidefinite in float and on grids") {
  const auto check = [](auto gp, const Matrix& x, long double rounding) {
    gp.condition(Matrix(0, x.cols()), Matrix(0, 1));
    CHECK(std::isfinite(WideGaussian(widened(gp.covariance_f(x)), rounding).log_density(Wide::Zero(x.rows(), 1))));
  };
  check(ExactGP<RBF, ZeroMean, Gaussian, float>{{.lengthscale = 0.3, .variance = 1.0}}, grid(513, 500, 501),
        513 * 1.2e-7L);
  const Matrix cells = grid(16, 0, 15);
  check(ExactGP{Periodic{.period = 2.5, .lengthscale = 1.0, .variance = 1.0}, ZeroMean{}, Gaussian{}},
        beside(mapped(cells, [](double i) { return std::fmod(i, 4); }),
               mapped(cells, [](double i) { return std::floor(i / 4); })),
        1e-14L);
}

TEST_CASE("a prediction follows a parameter that is set, as in a fresh model") {
  const Sample s = smooth_sample(30, 2);
  ExactGP changed{RBF{.lengthscale = 1.0}, ConstantMean{}, Gaussian{}};
  ExactGP fresh{RBF{.lengthscale = {0.5, 2.0}}, ConstantMean{}, Gaussian{}};
  changed.condition(s.x, s.y);
  fresh.condition(s.x, s.y);
  const auto copy = changed;
  const Matrix before = changed.predict(s.x).mean;
  changed.set("kernel.lengthscale", {0.5, 2.0});
  CHECK(gap(changed.predict(s.x).mean, fresh.predict(s.x).mean) == 0);
  CHECK(gap(copy.predict(s.x).mean, before) == 0);

  for_each_model([&](auto gp, const FitOptions& options) {
    gp.fit(s.x, s.y, options);
    const Matrix fitted = gp.predict(s.x).variance;
    for (const std::string& name : gp.parameter_names()) gp.set(name, gp.get(name));
    CHECK(gap(gp.predict(s.x).variance, fitted) == 0);
  });
}

TEST_CASE("a white kernel gives the same variance at a training input and beside it") {
  const Sample s = smooth_sample(10, 1);
  for_each_model(
      [&](auto gp, const FitOptions&) {
        gp.fit(s.x, s.y, {.steps = 1, .rate = 0});
        CHECK(relative_gap(gp.predict(affine(s.x, 1, 1e-5)).variance, gp.predict(s.x).variance) < 1e-3);
      },
      RBF{} + White{});
}

TEST_CASE("batch estimates average to the full ELBO") {
  const auto [x, f, y] = smooth_sample(1000, 2);
  for (const Index depth : {1, 2}) {
    DeepGP gp{RBF{}, ConstantMean{}, Gaussian{}, {.depth = depth, .inducing = 10}};
    gp.fit(x, y, {.steps = 100});
    const double full = gp.elbo(x, y, {.draws = 100});
    double mean = 0;
    for (Index i = 0; i < 10; ++i) {
      const ElboOptions options{.draws = 100, .seed = static_cast<std::uint64_t>(i), .total_rows = 1000};
      mean += gp.elbo(rows_from(x, 100 * i, 100), rows_from(y, 100 * i, 100), options) / 10;
    }
    // One pass through a hidden layer scatters each row's term by less than two nats.
    CHECK_THAT(mean, WithinAbs(full, depth == 1 ? 1e-9 : 4 * 2 * std::sqrt(2 * 1000.0 / 100)));
    const FitReport epoch = gp.fit(x, y, {.steps = 10, .batch = 100, .rate = 0, .natural_rate = 0});
    if (depth == 1) CHECK_THAT(column(epoch.history).mean(), WithinAbs(full, 1e-9));
  }
}

TEST_CASE("a row is predicted the same alone and among many") {
  const Sample s = smooth_sample(110, 2);
  const Matrix queries = normals(2048, 2, 5);
  for_each_model([&](auto gp, const FitOptions&) {
    const double rounding = std::is_same_v<decltype(gp), ExactGP<RBF, ConstantMean, Gaussian, float>> ? 1e-4 : 1e-11;
    gp.fit(s.x, s.y, {.steps = 3});
    const Prediction all = gp.predict(queries);
    for (const Index row : {0, 95, 96, 1000, 2047}) {
      const Prediction alone = gp.predict(rows_from(queries, row, 1));
      CHECK_THAT(alone.mean(0), WithinAbs(all.mean(row), rounding));
      CHECK_THAT(alone.variance(0), WithinAbs(all.variance(row), rounding));
    }
  });
}

TEST_CASE("inducing points are capped at the distinct rows, and the report says so") {
  const Matrix x = mapped(grid(60, 0, 59), [](double i) { return std::fmod(i, 6); });
  for (const Index depth : {1, 3}) {
    DeepGP gp{RBF{}, ConstantMean{}, Gaussian{}, {.depth = depth, .inducing = 20}};
    CHECK(warns_of(gp.fit(x, x, {.steps = 5}).warnings, "capped at 6"));
    CHECK(gp.get("layers.0.inducing").rows() == 6);
  }
}

TEST_CASE("a deep fit that is no better than a constant warns") {
  const Matrix noise = normals(400, 1, 2);
  for (const Index depth : {1, 2}) {
    CAPTURE(depth);
    const DeepOptions layers{.depth = depth, .inducing = 8};
    const FitOptions options{.steps = 500, .batch = 50};
    CHECK(warns_of(DeepGP{RBF{}, ConstantMean{}, Gaussian{}, layers}.fit(normals(400, 2, 1), noise, options).warnings,
                   "a constant"));
    CHECK(warns_of(
        DeepGP{RBF{}, ConstantMean{}, Bernoulli{}, layers}.fit(normals(400, 2, 1), signs_of(noise), options).warnings,
        "a constant"));
  }
}

TEST_CASE("a mixture of two narrow normals keeps its variance and its gap") {
  // The hidden layer is N(0, 1) at the query, so two paths sit at ±1; the last layer is the identity.
  DeepGP gp{std::vector{Layer{AnyKernel{RBF{.lengthscale = 1.0, .variance = 1.0}}, {.inducing = 1, .skip = Skip::none}},
                        Layer{AnyKernel{Linear{.variance = 1.0}}, {.inducing = 1, .jitter = 0}}},
            ZeroMean{}, Gaussian{.variance = 0.01}};
  gp.fit(column({0, 1}), column({0, 1}), {.steps = 0});
  gp.set("layers.1.inducing", 1.0);
  gp.set("layers.1.q_mean", 1.0);
  gp.set("layers.1.q_root", 1e-9);
  gp.set_draws(2);
  CHECK_THAT(gp.predict(column({100})).variance(0), WithinRel(1.01, 1e-9));
  CHECK_THAT(gp.log_density(column({100}), column({0}))(0),
             WithinRel(-50 - std::log(0.1 * std::sqrt(2 * std::numbers::pi)), 1e-9));
  CHECK_THAT(gp.interval(column({100}), 0.5).upper(0), WithinAbs(1, 1e-6));
}

TEST_CASE("natural steps on classification never fail a factorisation") {
  const auto [x, f, y] = smooth_sample(120, 2, 0);
  for (const double size : {0.1, 1.0}) {
    CAPTURE(size);
    const auto check = [&, &inputs = x](const auto& likelihood, const Matrix& labels) {
      DeepGP gp{RBF{.variance = 100.0}, ZeroMean{}, likelihood, {.depth = 1, .inducing = 15}};
      CHECK(gp.fit(inputs, labels, {.steps = 200, .batch = 30, .natural_rate = size}).warnings.empty());
      CHECK(evaluate(gp, inputs, labels).accuracy > 0.9);
    };
    check(Bernoulli{}, signs_of(y));
    check(Softmax{}, thirds_of(y));
  }
}

TEST_CASE("a rate too large for a double is an error, not NaN") {
  const Matrix x = grid(12, 0, 2);
  DeepGP gp{Linear{}, ConstantMean{}, Poisson{}, {.depth = 2}};
  gp.fit(x, mapped(x, [](double t) { return std::round(std::exp(t)); }), {.steps = 20});
  CHECK_THROWS_AS(gp.predict(column({1e6})), NumericalError);
  CHECK(gp.predict_f(column({1e6})).mean.allFinite());
}

}  // namespace gpstack::test::faults
