// Several target columns: separate, correlated, constant, and with gaps.
#include "gpstack/gpstack.hpp"
#include "gpstack/runtime.hpp"
#include "support/calibration_jobs.hpp"
#include "support/numeric.hpp"

namespace gpstack::test::outputs {
using namespace numeric;
using namespace calibration;

constexpr ExactOptions separate{.outputs = Outputs::separate};
constexpr ExactOptions correlated{.outputs = Outputs::correlated};

double error_in(Index d, const AnyModel& gp, const Job& job) {
  return rms_gap(column_of(gp.predict(job.test_x).mean, d), column_of(job.test_y, d));
}

TEST_CASE("separate outputs equal separate fits, through every verb") {
  const Job job = related_job(30, 12, 0);
  const FitOptions options{.samples = GENERATE(0, 3)};
  ExactGP both{Matern52{}, ConstantMean{}, Gaussian{}, separate};
  const FitReport report = both.fit(job.x, job.y, options);
  std::vector alone(2, ExactGP{Matern52{}, ConstantMean{}, Gaussian{}});
  const double objective =
      alone[0].fit(job.x, column_of(job.y, 0), options).objective +
      alone[1].fit(rows_from(job.x, 0, 12), rows_from(column_of(job.y, 1), 0, 12), options).objective;
  CHECK(report.objective == objective);
  CHECK(both.objective().derivatives.contains("outputs.1.mean.value"));
  CHECK(both.objective().gradient.size() == both.coordinates().size());

  both.add(table({{0.5, 0.5}}), table({{missing, 1010}}));
  alone[1].add(table({{0.5, 0.5}}), column({1010}));
  both.remove(20);
  alone[0].remove(20);
  const Matrix x = rows_from(job.test_x, 0, 4);
  for (Index d = 0; const auto& own : alone) {
    CHECK(gap(both.get(tools::text("outputs.", d, ".kernel.lengthscale")), own.get("kernel.lengthscale")) == 0);
    CHECK(gap(both.kernel(d).lengthscale.value(), own.get("kernel.lengthscale")) == 0);
    CHECK(relative_gap(column_of(both.predict(x).variance, d), own.predict(x).variance) < 1e-12);
    CHECK(relative_gap(column_of(both.interval(x).lower, d), own.interval(x).lower) < 1e-12);
    CHECK(relative_gap(both.covariance_f(x, d), own.covariance_f(x)) < 1e-12);
    CHECK(both.leave_one_out().mean(11, d) == own.leave_one_out().mean(11));
    ++d;
  }
  CHECK(std::isnan(both.leave_one_out().mean(15, 1)));
}

TEST_CASE("a fit of separate outputs resumes to the same bits from any step") {
  const Job job = unlike_job(20, 0);
  const ExactGP blank{RBF{}, ConstantMean{}, Gaussian{}, separate};
  auto straight = blank;
  const FitReport whole = straight.fit(job.x, job.y, {.steps = 3});
  CHECK(whole.steps == 6);
  for (Index stop = 1; stop < 6; ++stop) {
    auto gp = blank;
    const FitOptions options{.steps = 3, .progress = [stop](const Progress& now) { return now.step != stop; }};
    CHECK(gp.fit(job.x, job.y, options).stop == Stop::callback);
    CHECK(gp.predict(job.x).mean.allFinite());
    CHECK(gp.fit(job.x, job.y, options).history == whole.history);
    CHECK(gap(gp.coordinates(), straight.coordinates()) == 0);
  }
}

TEST_CASE("correlated outputs are the Gaussian of their formula") {
  const Matrix x = column({0, 0.7, 1.5});
  const Matrix y = table({{1, missing}, {0.2, 30}, {missing, 10}});
  ExactGP gp{RBF{}, ConstantMean{}, Gaussian{}, correlated};
  gp.condition(x, y);
  const Vector weights{{0.8, -1.3}};
  const Vector scales{{1.0, 10.0}};
  const Vector means{{0.5, 22.0}};
  const Vector noises{{0.1, 4.0}};
  const Vector lengths{{0.5, 2.0}};
  for (const auto& [name, value] : {std::pair{"kernel.mixing", weights},
                                    {"output_scale", scales},
                                    {"mean.value", means},
                                    {"likelihood.variance", noises}})
    gp.set(name, value);
  gp.set("kernel.shared.0.lengthscale", 1.0);
  gp.set("kernel.shared.0.variance", 2.0);
  for (const Index d : {0, 1}) {
    gp.set(tools::text("kernel.own.", d, ".lengthscale"), lengths(d));
    gp.set(tools::text("kernel.own.", d, ".variance"), 0.3);
  }
  // The four observed values, and then the query: output 1 at x = 0.
  const Matrix at = column({0, 0.7, 0.7, 1.5, 0});
  const std::vector<Index> output{0, 0, 1, 1, 1};
  Wide k = wide_rbf(at, at, 1, 2);
  for (Index i = 0; i < k.size(); ++i) {
    const Index a = output[detail::to_size(i % 5)];
    const Index b = output[detail::to_size(i / 5)];
    k(i) =
        scales(a) * scales(b) * (weights(a) * weights(b) * k(i) + (a == b ? wide_rbf(at, at, lengths(a), 0.3L)(i) : 0));
    if (i % 6 == 0 && i < 24) k(i) += noises(a);
  }
  const WideGaussian truth(k.topLeftCorner(4, 4), 0);
  const Wide residuals = widened(column({0.5, -0.3, 8, -12}));
  const Wide cross = k.topRightCorner(4, 1);
  CHECK_THAT(gp.log_marginal_likelihood(), WithinRel(truth.log_density(residuals), 1e-12));
  CHECK_THAT(gp.predict(x).mean(0, 1), WithinRel(22 + narrowed(truth.inner(cross, residuals))(0), 1e-12));
  CHECK_THAT(gp.covariance_f(x, 1)(0, 0),
             WithinRel(static_cast<double>(k(4, 4) - truth.inner(cross, cross)(0)), 1e-12));
}

TEST_CASE("a cheap simulator helps a costly one") {
  const Job job = forrester_job();
  ExactGP gp{RBF{}, ConstantMean{}, Gaussian{}, correlated};
  gp.fit(job.x, job.y);
  CHECK(error_in(1, gp, job) < 0.1);
}

TEST_CASE("unrelated outputs lose nothing by being called correlated") {
  for (std::uint64_t seed = 0; seed < 4; ++seed) {
    const Job job = unlike_job(40, seed);
    ExactGP each{RBF{}, ConstantMean{}, Gaussian{}, separate};
    ExactGP together{RBF{}, ConstantMean{}, Gaussian{}, correlated};
    each.fit(job.x, job.y);
    together.fit(job.x, job.y);
    for (const Index d : {0, 1}) CHECK(error_in(d, together, job) < 1.1 * error_in(d, each, job));
  }
}

TEST_CASE("a constant column takes on no variance, and leaves its neighbour's noise alone") {
  const Sample s = smooth_sample(60, 1, 0.1);
  const Index flat = GENERATE(0, 1);
  const Matrix constant = affine(s.y, 0, GENERATE(2, 0));
  const Matrix y = flat == 0 ? beside(constant, s.y) : beside(s.y, constant);
  std::vector<AnyModel> models{DeepGP{RBF{}, ConstantMean{}, Gaussian{}, {.depth = 1, .inducing = 15}}};
  for (const Outputs mode : {Outputs::shared, Outputs::separate, Outputs::correlated})
    models.emplace_back(ExactGP{RBF{}, ConstantMean{}, Gaussian{}, {.outputs = mode}});
  for (AnyModel& gp : models) {
    INFO(gp);
    gp.fit(s.x, y, gp.kind() == "deep" ? FitOptions{.steps = 400} : FitOptions{});
    const Prediction far = gp.predict(column({20}));
    CHECK(std::sqrt(far.variance(0, flat)) < 0.01);
    CHECK_THAT(far.mean(0, flat), WithinAbs(constant(0), 1e-4));
    CHECK_THAT(std::sqrt(far.aleatoric(0, 1 - flat)), WithinRel(rms_gap(s.y, s.f), 0.15));
  }
}

TEST_CASE("a constant column changes no unit, and gets its variance back once it varies") {
  const Sample s = smooth_sample(40, 1, 0.1);
  const Matrix y = beside(affine(s.y, 0), s.y);
  ExactGP gp{RBF{}, ConstantMean{}, Gaussian{}};
  gp.fit(s.x, y);
  const double noise = gp.predict(s.x).aleatoric(0, 1);
  gp.fix("likelihood.variance");
  gp.fit(s.x, y);
  CHECK_THAT(gp.predict(s.x).aleatoric(0, 1), WithinRel(noise, 1e-12));
  CHECK(gp.predict(s.x).variance(0, 0) < 1e-10);
  gp.add(column({0.5}), table({{1, 0.8}}));
  CHECK(gp.predict(s.x).variance(0, 0) > 1e-3);
}

TEST_CASE("outputs take a value given for each column, and other columns in a later fit") {
  const Job job = unlike_job(15, 0);
  const Sample wide = smooth_sample(15, 3);
  for (const ExactOptions& options : {separate, correlated}) {
    ExactGP given{RBF{}, ConstantMean{}, Gaussian{fixed({0.01, 4.0})}, options};
    given.fit(job.x, job.y, {.steps = 10});
    CHECK(gap(given.predict(column({0})).aleatoric, table({{0.01, 4}})) < 1e-15);
    ExactGP gp{RBF{}, ConstantMean{}, Gaussian{}, options};
    auto fresh = gp;
    gp.fit(wide.x, wide.y, {.steps = 10});
    gp.fit(job.x, job.y, {.steps = 10});
    fresh.fit(job.x, job.y, {.steps = 10});
    CHECK(gap(gp.predict(job.x).mean, fresh.predict(job.x).mean) == 0);
  }
}

TEST_CASE("gaps are taken on request, and otherwise the error names the options") {
  Job job = related_job(120, 60, 0);
  ExactGP shared{RBF{}, ConstantMean{}, Gaussian{}};
  CHECK_THROWS_WITH(shared.fit(job.x, job.y), mentions("row 60, column 1") && mentions("Outputs::separate"));
  CHECK_THROWS_WITH((DeepGP{RBF{}, ConstantMean{}, Gaussian{}}.fit(job.x, job.y)), mentions("missing_targets"));
  AnyModel deep = DeepGP{RBF{}, ConstantMean{}, Gaussian{}, {.inducing = 20, .missing_targets = true}};
  deep.fit(job.x, job.y, {.steps = 600});
  CHECK(error_in(1, deep, job) < 4);
  CHECK(std::isfinite(evaluate(deep, job.x, job.y).log_likelihood));

  job.y.col(1).setConstant(missing);
  for (AnyModel gp : std::vector<AnyModel>{deep, make_model({.exact = separate}), make_model({.exact = correlated})}) {
    CHECK_THROWS_WITH(gp.fit(job.x, job.y), mentions("column 1 of y has no observed value"));
  }
  ExactGP counts{RBF{}, ConstantMean{}, Poisson{}, separate};
  CHECK_THROWS_WITH(counts.fit(grid(3, 0, 1), table({{1, missing}, {2, 1}, {0, -1}})),
                    mentions("column 1") && mentions("row 2"));
}

}  // namespace gpstack::test::outputs
