// Degenerate data, of the kinds that break other GP libraries, where the right answer depends on the model.
#include "gpstack/gpstack.hpp"
#include "support/numeric.hpp"

namespace gpstack::test::faults {
using namespace numeric;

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
