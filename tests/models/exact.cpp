// The exact GP: closed forms, fits, rules on parameters, and its report.
#include "gpstack/gpstack.hpp"
#include "support/numeric.hpp"

namespace gpstack::test::exact {
using namespace numeric;

using Usual = ExactGP<RBF, ConstantMean, Gaussian>;

TEST_CASE("a linear kernel is Bayesian linear regression in weight space") {
  const auto [x, f, y] = smooth_sample(130, 4);
  const Matrix queries = normals(5, 4, 9);
  ExactGP gp{Linear{.variance = 0.7}, ZeroMean{}, Gaussian{.variance = 0.2}};
  gp.condition(x, y);
  // The weights' precision is XᵀX / noise + I / variance.
  const WideGaussian precision(widened(affine(product(transposed(x), x), 1 / 0.2)), 1 / 0.7L);
  const Wide q = widened(transposed(queries));
  CHECK(relative_gap(gp.predict(queries).mean,
                     narrowed(precision.inner(q, widened(affine(product(transposed(x), y), 1 / 0.2))))) < 1e-10);
  CHECK(relative_gap(gp.covariance_f(queries), narrowed(precision.inner(q, q))) < 1e-9);
}

TEST_CASE("known noise adds to the likelihood's, row by row") {
  const auto [x, f, y] = smooth_sample(20, 2);
  const Matrix known = grid(20, 0, 1);
  ExactGP gp{RBF{.lengthscale = 1.0, .variance = 2.0}, ZeroMean{}, Gaussian{.variance = 0.1}};
  gp.condition(x, Observed{y, known});
  Wide k = wide_rbf(x, x, 1, 2);
  for (Index i = 0; i < 20; ++i) k(i, i) += known(i);
  CHECK_THAT(gp.log_marginal_likelihood(), WithinRel(WideGaussian(k, 0.1L).log_density(widened(y)), 1e-12));
}

TEST_CASE("intervals, densities and scores of an exact GP are the normal distribution's") {
  const auto [x, f, y] = smooth_sample(30, 2);
  const Sample test = smooth_sample(50, 2, 0.3, 2);
  Usual gp;
  gp.condition(x, y);
  const Prediction p = gp.predict(test.x);
  const auto [lower, upper] = gp.interval(test.x);
  const Matrix density = gp.log_density(test.x, test.y);
  const Matrix below = gp.cdf(test.x, test.y);
  double crps = 0;
  double inside = 0;
  for (Index i = 0; i < 50; ++i) {
    const double deviation = std::sqrt(p.variance(i));
    const double z = (test.y(i) - p.mean(i)) / deviation;
    const double pdf = std::exp(-z * z / 2) / std::sqrt(2 * std::numbers::pi);
    const double erf = std::erf(z / std::numbers::sqrt2);
    CHECK_THAT(lower(i), WithinAbs(p.mean(i) - 1.959963984540054 * deviation, 1e-9));
    CHECK_THAT(upper(i), WithinAbs(p.mean(i) + 1.959963984540054 * deviation, 1e-9));
    CHECK_THAT(density(i), WithinAbs(std::log(pdf / deviation), 1e-10));
    CHECK_THAT(below(i), WithinAbs((1 + erf) / 2, 1e-12));
    crps += deviation * (z * erf + 2 * pdf - std::numbers::inv_sqrtpi) / 50;
    inside += std::abs(z) < 1.959963984540054 ? 1 : 0;
  }
  const Scores scores = evaluate(gp, test.x, test.y);
  CHECK_THAT(scores.rmse, WithinRel(rms_gap(p.mean, test.y), 1e-12));
  CHECK_THAT(scores.log_likelihood, WithinRel(density.mean(), 1e-12));
  CHECK_THAT(scores.crps, WithinRel(crps, 1e-9));
  CHECK_THAT(scores.coverage, WithinRel(inside / 50, 1e-12));
  CHECK(std::isnan(scores.accuracy));
}

TEST_CASE("a fitted sum is predicted term by term") {
  const Matrix x = grid(80, -4, 4);
  const Matrix season = mapped(x, [](double t) { return std::sin(2 * std::numbers::pi * t); });
  const Matrix y = season + affine(x, 0.5) + affine(normals(80, 1, 1), 0.05);
  const auto check = [&](auto gp, const FitOptions& options) {
    gp.fit(x, y, options);
    CHECK(rms_gap(gp.predict_term(x, 0).mean, affine(x, 0.5)) < 0.05);
    CHECK(rms_gap(gp.predict_term(x, 1).mean, season) < 0.05);
    CHECK(gap(gp.predict_term(x, 0).mean + gp.predict_term(x, 1).mean, gp.predict_f(x).mean) < 1e-8);
    CHECK_THAT(message_of([&] { gp.predict_term(x, 2); }), mentions("terms 0 to 1"));
  };
  check(ExactGP{Linear{} + Periodic{}, ZeroMean{}, Gaussian{}}, {});
  check(DeepGP{Linear{} + Periodic{}, ZeroMean{}, Gaussian{}, {.depth = 1, .inducing = 20}}, {.steps = 150});

  ExactGP gp{RBF{.lengthscale = 3.0, .variance = 2.0} + RBF{.lengthscale = 0.3, .variance = 0.5}, ZeroMean{},
             Gaussian{.variance = 0.1}};
  gp.condition(x, y);
  const Wide cross = wide_rbf(x, column({0.33}), 0.3L, 0.5);
  const WideGaussian all(wide_rbf(x, x, 3, 2) + wide_rbf(x, x, 0.3L, 0.5), 0.1L);
  CHECK_THAT(gp.predict_term(column({0.33}), 1).variance(0),
             WithinRel(0.5 - narrowed(all.inner(cross, cross))(0), 1e-10));
}

TEST_CASE("a factor with a fixed variance leaves the amplitude to another") {
  const auto [x, f, y] = smooth_sample(40, 1, 0.1);
  const Matrix large = affine(y, 1e4);
  const auto evidence = [&, &inputs = x](const Parameter& variance) {
    return ExactGP{RBF{} * Matern32{.variance = variance}, ZeroMean{}, Gaussian{}}.fit(inputs, large).objective;
  };
  CHECK_THAT(evidence(fixed(1.0)), WithinAbs(evidence({}), 1e-3));
}

TEST_CASE("what was learned keeps its meaning when it is fixed or reused") {
  const auto [near, f, y] = smooth_sample(30, 1, 0.1);
  const Matrix x = affine(near, 1, 1000);
  ExactGP gp{RBF{}, LinearMean{}, Gaussian{}};
  gp.condition(x, y);
  const Matrix origin = gp.get("mean.origin");
  gp.fix("mean.intercept");
  gp.fit(x, y);
  CHECK(gap(gp.get("mean.origin"), origin) == 0);

  ExactGP other{gp.kernel(), ZeroMean{}, Gaussian{}};
  other.condition(x, y);
  CHECK(gap(other.get("kernel.lengthscale"), gp.get("kernel.lengthscale")) == 0);
  CHECK_THROWS_AS(gp.set("inputs.centre", {0.0, 0.0, 0.0}), InputError);
}

TEST_CASE("a period stays in its narrow optimum under a strong trend") {
  const Matrix x = grid(400, 0, 50);
  const Matrix y = mapped(x, [](double t) { return 0.03 * t * t + std::sin(2 * std::numbers::pi * t); }) +
                   affine(normals(400, 1, 3), 0.2);
  ExactGP gp{RBF{} + Periodic{}, ConstantMean{}, Gaussian{}};
  gp.fit(x, y);
  CHECK_THAT(gp.get("kernel.1.period")(0), WithinAbs(1, 2e-3));
}

TEST_CASE("target columns whose scales differ by a million are both learned") {
  const auto [x, f, y] = smooth_sample(80, 2, 0.05);
  const Matrix other = mapped(column_of(x, 1), [](double v) { return std::cos(1.5 * v); });
  const Matrix both = beside(y, affine(other + affine(normals(80, 1, 8), 0.05), 1e6, 3e6));
  const auto check = [&, &inputs = x, &first = f](auto gp, const FitOptions& options) {
    gp.fit(inputs, both, options);
    const Prediction p = gp.predict(inputs);
    CHECK(rms_gap(column_of(p.mean, 0), first) < 0.06);
    CHECK(rms_gap(affine(column_of(p.mean, 1), 1e-6, -3), other) < 0.06);
    CHECK_THAT(std::sqrt(p.aleatoric(0, 0)), WithinAbs(0.06, 0.035));
    CHECK_THAT(std::sqrt(p.aleatoric(0, 1)) / 1e6, WithinAbs(0.06, 0.035));
  };
  check(Usual{}, {});
  check(DeepGP{RBF{}, ConstantMean{}, Gaussian{}, {.depth = 1, .inducing = 70}}, {.steps = 300});
}

TEST_CASE("a default exact fit ends at a maximum, and reports how it got there") {
  const auto [x, f, y] = smooth_sample(120, 3);
  Usual gp;
  const FitReport report = gp.fit(x, y);
  CHECK(report.converged);
  CHECK(report.stop == Stop::converged);
  CHECK(report.warnings.empty());
  CHECK(report.jitter == 0);
  CHECK(report.objective == gp.log_marginal_likelihood());
  CHECK(report.steps == std::ssize(report.history));
  CHECK(report.evaluations > report.steps);
  CHECK(std::is_sorted(report.history.begin(), report.history.end()));
  CHECK(gp.objective().gradient.norm() < 0.05);
  CHECK_THAT(gp.get("likelihood.variance")(0), WithinRel(0.01, 0.3));
  CHECK(gp.get("kernel.lengthscale")(1) > 10 * gp.get("kernel.lengthscale")(0));
}

TEST_CASE("fixed values stay, bounds hold and priors pull, in both models") {
  const auto [x, f, y] = smooth_sample(50, 1);
  const RBF kernel{.lengthscale = bounded(0.2, 0.1, 0.3), .variance = fixed(0.7)};
  const Gaussian noise{.variance = with_prior(0.1, prior::LogNormal{std::log(0.5), 0.01})};
  const auto check = [&, &inputs = x, &targets = y](auto gp, const std::string& path) {
    gp.fit(inputs, targets, {.steps = 250});
    CHECK(gp.get(path + "variance")(0) == 0.7);
    CHECK(gp.get(path + "lengthscale")(0) <= 0.3);
    CHECK(gp.get(path + "lengthscale")(0) > 0.299);
    CHECK_THAT(gp.get("likelihood.variance")(0), WithinRel(0.5, 0.03));
    gp.fix("mean.value");
    gp.unfix(path + "variance");
    const Matrix level = gp.get("mean.value");
    gp.fit(inputs, affine(targets, 1, 0.2), {.steps = 20});
    CHECK(gap(gp.get("mean.value"), level) == 0);
    CHECK(gp.get(path + "variance")(0) != 0.7);
  };
  check(Usual{kernel, {}, noise}, "kernel.");
  check(DeepGP{kernel, ConstantMean{}, noise, {.depth = 1, .inducing = 25}}, "layers.0.kernel.");
}

TEST_CASE("a prior adds its log density to the objective") {
  const auto [x, f, y] = smooth_sample(10, 1);
  Usual gp{{.variance = with_prior(2.0, prior::Gamma{3, 0.5})}, {}, {}};
  gp.condition(x, y);
  CHECK_THAT(gp.objective().value - gp.log_marginal_likelihood(), WithinAbs(std::log(0.125 / 2 * 4) - 1, 1e-12));
}

TEST_CASE("restarts are seeded, and leave a poor optimum") {
  const Matrix x = grid(60, 0, 6);
  const Matrix y = mapped(x, [](double t) { return std::sin(6 * t); }) + affine(normals(60, 1, 1), 0.1);
  const Usual start{{.lengthscale = 100.0}, {}, {}};
  const double alone = Usual(start).fit(x, y).objective;
  const double best = Usual(start).fit(x, y, {.restarts = 6, .seed = 1}).objective;
  CHECK(best > alone + 20);
  CHECK(best == Usual(start).fit(x, y, {.restarts = 6, .seed = 1}).objective);
}

TEST_CASE("an optimiser of one's own reaches the same maximum") {
  const auto [x, f, y] = smooth_sample(25, 1);
  Usual gp;
  gp.condition(x, y);
  const Interval box = gp.coordinate_bounds();
  for (int step = 0; step < 600; ++step) {
    gp.set_coordinates((gp.coordinates() + 0.015 * gp.objective().gradient).cwiseMax(box.lower).cwiseMin(box.upper));
  }
  CHECK_THAT(gp.log_marginal_likelihood(), WithinAbs(Usual{}.fit(x, y).objective, 0.01));
  CHECK_THAT(message_of([&] { gp.set_coordinates(Vector::Zero(9)); }), mentions("give 4"));
}

TEST_CASE("joint draws have the posterior's mean and covariance") {
  const auto [x, f, y] = smooth_sample(12, 1);
  const Matrix queries = column({-3, -2.5, 0.2});
  Usual gp;
  gp.condition(x, y);
  constexpr Index count = 4000;
  const Matrix mean = gp.predict_f(queries).mean;
  const Matrix covariance = gp.covariance_f(queries);
  Matrix sums = Matrix::Zero(3, 3);
  for (const Matrix& draw : gp.sample_f(queries, {.count = count}))
    sums += product(draw - mean, transposed(draw - mean));
  for (Index i = 0; i < 9; ++i) {
    const double error = std::sqrt(2 * covariance(i % 3, i % 3) * covariance(i / 3, i / 3) / count);
    CHECK_THAT(sums(i) / count, WithinAbs(covariance(i), 4 * error));
  }
}

TEST_CASE("a model prints its structure and its parameters, in the units of the data") {
  Usual gp{{.lengthscale = bounded({0.8, 1.5}, 0.1, 9), .variance = fixed(1300.0)}, {}, {}};
  CHECK_THAT(printed(gp), mentions("(from the data)") && mentions("0.8 1.5  in [0.1, 9]") && mentions("1300  (fixed)"));
  const auto [x, f, y] = smooth_sample(20, 2);
  CHECK_THAT(printed(gp.fit(x, y, {.steps = 2})), mentions("ran all its steps") && mentions("after 2 steps"));
  CHECK_THAT(printed(gp), !mentions("(from the data)") && !mentions("origin"));
  CHECK(gp.parameter_names() ==
        std::vector<std::string>{"kernel.variance", "kernel.lengthscale", "mean.value", "likelihood.variance"});
  CHECK_THAT(printed(evaluate(gp, x, y)), mentions("crps") && !mentions("accuracy"));
  DeepGP deep{RBF{}, ZeroMean{}, Gaussian{}, {.inducing = 6}};
  deep.fit(x, y, {.steps = 0});
  CHECK_THAT(printed(deep), mentions("layers.1.kernel.lengthscale") && mentions("(6 x 2, from"));
}

}  // namespace gpstack::test::exact
