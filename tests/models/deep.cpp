// The deep GP: its bounds, what it learns, and what it does when a step goes wrong.
#include "gpstack/gpstack.hpp"
#include "support/numeric.hpp"

namespace gpstack::test::deep {
using namespace numeric;

using Usual = DeepGP<RBF, ConstantMean, Gaussian>;

TEST_CASE("an inducing point on every row trains to the exact evidence, from below") {
  const auto [x, f, y] = smooth_sample(40, 2);
  const double evidence = ExactGP{RBF{}, ConstantMean{}, Gaussian{}}.fit(x, y).objective;
  Usual gp{{}, {}, {}, {.depth = 1, .inducing = 40}};
  const FitReport report = gp.fit(x, y, {.steps = 1200});
  CHECK_THAT(report.objective, WithinRel(gp.elbo(x, y), 1e-12));
  CHECK(report.objective <= evidence);
  CHECK(report.objective > evidence - 0.2);
}

TEST_CASE("one natural step of size 1 lands on the collapsed bound") {
  for (const Index inducing : {1, 7, 19}) {
    CAPTURE(inducing);
    const auto [x, f, y] = smooth_sample(70, 3);
    DeepGP gp{RBF{.lengthscale = 1.1, .variance = 1.3},
              ZeroMean{},
              Gaussian{.variance = 0.1},
              {.depth = 1, .inducing = inducing, .jitter = 0}};
    gp.fit(x, y, {.steps = 1, .batch = 70, .rate = 0, .natural_rate = 1});
    // log N(y | 0, Q + noise) − tr(K − Q) / (2 noise), with Q = k(X, Z) k(Z)⁻¹ k(Z, X) (Titsias 2009).
    const Matrix z = gp.get("layers.0.inducing");
    const Wide cross = wide_rbf(z, x, 1.1L, 1.3L);
    const Wide q = WideGaussian(wide_rbf(z, z, 1.1L, 1.3L), 0).inner(cross, cross);
    const double bound = WideGaussian(q, 0.1L).log_density(widened(y)) - (70 * 1.3 - narrowed(q).trace()) / 0.2;
    CHECK_THAT(gp.elbo(x, y), WithinRel(bound, 1e-9));
  }
}

TEST_CASE("every likelihood trains at depths 1 to 3") {
  const Sample train = smooth_sample(150, 2);
  const Sample test = smooth_sample(60, 2, 0.1, 2);
  for (const Index depth : {1, 2, 3}) {
    CAPTURE(depth);
    const auto scores_of = [&](const auto& likelihood, const auto& encode) {
      INFO(likelihood.describe());
      DeepGP gp{RBF{}, ConstantMean{}, likelihood, {.depth = depth, .inducing = 12}};
      CHECK(gp.fit(train.x, encode(train.y), {.steps = 250, .batch = 32}).warnings.empty());
      gp.set_draws(8);
      const Prediction p = gp.predict(test.x);
      CHECK(p.epistemic.minCoeff() >= 0);
      CHECK(p.aleatoric.minCoeff() >= 0);
      return evaluate(gp, test.x, encode(test.y));
    };
    const auto plain = [](const Matrix& y) { return y; };
    // A constant has an error of 0.8 on these targets, and of 2.4 on the counts.
    CHECK(scores_of(Gaussian{}, plain).rmse < 0.3);
    CHECK(scores_of(StudentT{}, plain).rmse < 0.3);
    CHECK(scores_of(Heteroscedastic{}, plain).rmse < 0.3);
    CHECK(scores_of(Poisson{}, counts_of).rmse < 1.3);
    CHECK(scores_of(Bernoulli{}, signs_of).accuracy > 0.85);
    CHECK(scores_of(Softmax{}, thirds_of).accuracy > 0.75);
  }
}

TEST_CASE("each skip, Adam alone and the predictive objective all train") {
  const auto [x, f, y] = smooth_sample(100, 3);
  const auto error_of = [&, &inputs = x, &targets = y, &truth = f](const DeepOptions& layers,
                                                                   const FitOptions& options) {
    Usual gp{{}, {}, {}, layers};
    gp.fit(inputs, targets, options);
    gp.set_draws(8);
    return rms_gap(gp.predict(inputs).mean, truth);
  };
  CHECK(error_of({.width = 2, .inducing = 15, .skip = Skip::learned}, {.steps = 400, .batch = 32}) < 0.2);
  CHECK(error_of({.inducing = 15, .skip = Skip::none}, {.steps = 400, .batch = 32}) < 0.3);
  CHECK(error_of({.inducing = 15}, {.steps = 400, .batch = 32, .natural_rate = 0}) < 0.2);
  CHECK(error_of({.inducing = 15}, {.steps = 400, .batch = 32, .objective = Objective::predictive}) < 0.2);
}

TEST_CASE("Student-t stays on a curve with gross outliers, where the Gaussian does not") {
  auto [x, f, y] = smooth_sample(200, 1);
  for (Index i = 0; i < 200; i += 20) y(i) += 20;
  DeepGP robust{RBF{}, ConstantMean{}, StudentT{}, {.depth = 1, .inducing = 12}};
  Usual plain{{}, {}, {}, {.depth = 1, .inducing = 12}};
  robust.fit(x, y, {.steps = 500, .batch = 50});
  plain.fit(x, y, {.steps = 500, .batch = 50});
  CHECK(rms_gap(robust.predict(x).mean, f) < 0.06);
  CHECK(rms_gap(plain.predict(x).mean, f) > 0.5);
}

TEST_CASE("epistemic variance grows away from data and shrinks with more; aleatoric variance is the noise") {
  const auto check = [](const auto& start, const FitOptions& options) {
    const auto predicted = [&](Index rows, const Matrix& queries) {
      const Sample s = smooth_sample(rows, 1, 0.2);
      auto gp = start;
      gp.fit(s.x, s.y, options);
      return gp.predict(queries);
    };
    const Matrix queries = column({-0.5, 0, 0.5, 8});
    const Prediction few = predicted(30, queries);
    const Prediction many = predicted(300, queries);
    const double near = rows_from(many.epistemic, 0, 3).mean();
    CHECK(many.epistemic(3) > 20 * near);
    CHECK(rows_from(few.epistemic, 0, 3).mean() > 2 * near);
    CHECK_THAT(many.aleatoric(0), WithinRel(0.04, 0.2));
  };
  check(ExactGP{RBF{}, ConstantMean{}, Gaussian{}}, {});
  check(Usual{{}, {}, {}, {.depth = 1, .inducing = 12}}, {.steps = 400, .batch = 100});
  check(Usual{{}, {}, {}, {.depth = 2, .inducing = 12}}, {.steps = 800, .batch = 100});
}

TEST_CASE("a heteroscedastic model recovers noise that varies") {
  const Matrix x = grid(400, -1, 1);
  const Matrix y = x + normals(400, 1, 4).cwiseProduct(mapped(x, [](double v) { return 0.1 * std::exp(1.5 * v); }));
  DeepGP gp{RBF{}, ConstantMean{}, Heteroscedastic{}, {.depth = 1, .inducing = 8}};
  gp.fit(x, y, {.steps = 500, .batch = 100});
  const Matrix noise = gp.predict(column({-0.7, 0.7})).aleatoric;
  CHECK_THAT(std::sqrt(noise(0)), WithinRel(0.1 * std::exp(-1.05), 0.25));
  CHECK_THAT(std::sqrt(noise(1)), WithinRel(0.1 * std::exp(1.05), 0.25));
}

TEST_CASE("a step that gives NaN is undone and retried smaller") {
  long poisoned_rows = 0;
  const FunctionMean flaky{
      [&](const auto&, const auto& p) { return p(0) * (poisoned_rows-- > 0 ? std::nan("") : 1.0); }, {0.25}};
  const auto [x, f, y] = smooth_sample(60, 1);
  const DeepGP start{RBF{}, flaky, Gaussian{}, {.depth = 1, .inducing = 10}};
  const auto poison_after = [&](Index step, long rows) {
    return [&, step, rows](const Progress& now) {
      if (now.step == step) poisoned_rows = rows;
      return true;
    };
  };
  auto gp = start;
  const FitReport report = gp.fit(x, y, {.steps = 150, .progress = poison_after(20, 1)});
  CHECK(warns_of(report.warnings, "1 step(s)"));
  CHECK(report.steps == 150);
  CHECK(report.evaluations == 151);
  CHECK(rms_gap(gp.predict(x).mean, f) < 0.1);

  // Of two runs, one is kept, and the report speaks of that one alone.
  gp = start;
  const auto poison_both = [&](const Progress& now) { return poison_after(now.step < 30 ? 10 : 40, 1)(now); };
  CHECK(warns_of(gp.fit(x, y, {.steps = 60, .restarts = 1, .progress = poison_both}).warnings, "1 step(s)"));

  gp = start;
  CHECK_THROWS_AS(gp.fit(x, y, {.steps = 150, .progress = poison_after(20, 1'000'000)}), NumericalError);
  CHECK_FALSE(gp.is_ready());
}

TEST_CASE("a fit never ends in a state whose objective is not finite") {
  // The mean's one parameter crosses zero in the only step.
  const FunctionMean root{[](const auto&, const auto& p) {
                            using std::sqrt;
                            return sqrt(p(0));
                          },
                          {0.01}};
  const auto [x, f, y] = smooth_sample(30, 1);
  DeepGP gp{RBF{}, root, Gaussian{}, {.depth = 1, .inducing = 6}};
  CHECK(std::isfinite(gp.fit(x, affine(y, 1, -5), {.steps = 1, .rate = 1.5}).objective));
  CHECK(gp.predict(x).mean.allFinite());
}

TEST_CASE("inducing points keep their categories, even where another term reads that column") {
  const Matrix index = mapped(grid(30, 0, 29), [](double i) { return std::fmod(i, 3); });
  const Matrix x = beside(grid(30, 0, 3), index);
  DeepGP gp{RBF{} * on({1}, Coregion{}), ConstantMean{}, Gaussian{}, {.inducing = 9}};
  gp.fit(x, column_of(x, 0) + index, {.steps = 0});
  const Matrix before = gp.get("layers.0.inducing");
  gp.fit(x, column_of(x, 0) + index, {.steps = 20});
  CHECK(gap(column_of(gp.get("layers.0.inducing"), 1), column_of(before, 1)) == 0);
  CHECK(gap(column_of(gp.get("layers.0.inducing"), 0), column_of(before, 0)) > 0);
}

TEST_CASE("validation keeps the state that scored best") {
  // The validation rows contradict the training rows, so the more is learned, the worse they score.
  const auto [x, f, y] = smooth_sample(60, 1, 0.02);
  const Matrix contrary = affine(y, -1);
  Usual watched{{}, {}, {}, {.depth = 1, .inducing = 8}};
  Usual unwatched = watched;
  Usual early = watched;
  FitOptions options{.steps = 750, .batch = 20, .rate = 0.005};
  unwatched.fit(x, y, options);
  options.progress = [](const Progress& now) { return now.step < 250; };
  early.fit(x, y, options);
  options.progress = {};
  options.validation = Validation{x, contrary};
  CHECK(watched.fit(x, y, options).steps == 750);
  CHECK(watched.log_density(x, contrary).mean() > unwatched.log_density(x, contrary).mean());
  CHECK(watched.log_density(x, contrary).mean() >= early.log_density(x, contrary).mean());
  CHECK_THAT(message_of([&, &inputs = x, &targets = y] {
               watched.fit(inputs, targets, {.validation = Validation{normals(60, 2, 1), targets}});
             }),
             mentions("1 input column"));
}

TEST_CASE("a deep fit with no step count stops by itself") {
  const auto [x, f, y] = smooth_sample(40, 1);
  Usual gp{{}, {}, {}, {.depth = 1, .inducing = 8}};
  const FitReport report = gp.fit(x, y);
  CHECK(report.converged);
  CHECK(report.history.back() > report.history.front());
  CHECK(rms_gap(gp.predict(x).mean, f) < 0.08);
}

TEST_CASE("a second fit goes on from the first, and adapts to data that has grown") {
  const auto [x, f, y] = smooth_sample(200, 2);
  Usual gp{{}, {}, {}, {.inducing = 12}};
  gp.fit(rows_from(x, 0, 5), rows_from(y, 0, 5), {.steps = 20});
  CHECK(gp.get("layers.0.inducing").rows() == 5);
  const FitReport first = gp.fit(x, y, {.steps = 300, .batch = 50});
  CHECK(gp.get("layers.0.inducing").rows() == 12);
  CHECK(gp.fit(x, y, {.steps = 0}).objective == first.objective);
  gp.fit(affine(x, 1e3), affine(y, 1e-3, 7), {.steps = 300, .batch = 50});
  gp.set_draws(8);
  CHECK(rms_gap(affine(gp.predict(affine(x, 1e3)).mean, 1e3, -7e3), f) < 0.15);
}

TEST_CASE("a deep prediction's quantiles and density are those of one mixture") {
  const auto [x, f, y] = smooth_sample(40, 1);
  Usual gp{{}, {}, {}, {.inducing = 8}};
  gp.fit(x, y, {.steps = 150});
  const Matrix queries = column({0, 3, 5});
  for (const double probability : {0.001, 0.3, 0.975}) {
    const Matrix at = gp.quantile(queries, probability);
    CHECK(gap(gp.cdf(queries, at), Matrix::Constant(3, 1, probability)) < 1e-8);
    const Matrix slope = affine(gp.cdf(queries, affine(at, 1, 1e-5)) - gp.cdf(queries, affine(at, 1, -1e-5)), 0.5e5);
    CHECK(gap(gp.log_density(queries, at), mapped(slope, [](double v) { return std::log(v); })) < 1e-5);
  }
}

}  // namespace gpstack::test::deep
