// What a deep fit does when it is left to itself: on few rows, on many, and with its depth to choose.
#include <sstream>

#include "gpstack/gpstack.hpp"
#include "gpstack/inference/variational/calibration.hpp"
#include "gpstack/inference/variational/start.hpp"
#include "gpstack/io.hpp"
#include "gpstack/runtime.hpp"
#include "support/numeric.hpp"
#include "support/shapes.hpp"

namespace gpstack::test::deep_defaults {
using namespace numeric;

using Usual = DeepGP<RBF, ConstantMean, Gaussian>;

/// The mean test log likelihood of a default fit at depth 2, less that of an exact one.
template <Kernel K>
double gain_over_exact(const shapes::Shape& shape, const K& kernel) {
  const auto [x, y, x_test, y_test] = shape.simulate(0, 200);
  ExactGP exact{kernel, ConstantMean{}, Gaussian{}};
  DeepGP deep{kernel, ConstantMean{}, Gaussian{}};
  exact.fit(x, y);
  deep.fit(x, y);
  CHECK(deep.depth() == 2);
  return deep.log_density(x_test, y_test).mean() - exact.log_density(x_test, y_test).mean();
}

TEST_CASE("with little noise, depth 2 is no worse than an exact GP") {
  CHECK(gain_over_exact({"waves", shapes::waves, 50, 2, 0.01}, Matern32{}) > -0.05);
}

TEST_CASE("where the function jumps or changes its scale, depth 2 is far better") {
  CHECK(gain_over_exact({"step", shapes::step, 50, 1, 0.05}, RBF{}) > 0.3);
  CHECK(gain_over_exact({"chirp", shapes::chirp, 100, 1, 0.05}, RBF{}) > 0.3);
}

TEST_CASE("paths that are spread about a jump reach draws and files, and leave the bound as it was") {
  const auto [x, y, x_test, y_test] = shapes::Shape{"", shapes::step, 40, 1, 0.05}.simulate(1, 5);
  Usual gp;
  const double objective = gp.fit(x, y).objective;
  REQUIRE(detail::Access::held(gp).spec().spread_of_paths() > 1);
  CHECK(objective > ExactGP{RBF{}, ConstantMean{}, Gaussian{}}.fit(x, y).objective);
  CHECK(std::abs(gp.elbo(x, y) - objective) < 10);
  std::stringstream file;
  save(gp, file);
  CHECK(load_model(file).predict(x_test).variance == gp.predict(x_test).variance);

  const Matrix beside_the_jump = column({0.5});
  const Marginals f = gp.predict_f(beside_the_jump);
  double squares = 0;
  for (const Matrix& draw : gp.sample_f(beside_the_jump, {.count = 2000})) squares += std::pow(draw(0) - f.mean(0), 2);
  CHECK_THAT(squares / 2000, WithinRel(f.variance(0), 0.2));
}

TEST_CASE("far from a jump between two levels, the intervals keep to one of them") {
  const Matrix x = Vector::LinSpaced(60, 0, 1);
  Usual gp;
  gp.fit(x, (x.array() > 0.4).cast<double>().matrix() + 0.03 * normals(60, 1, 2));
  CHECK(gp.interval(column({0.1, 0.2})).upper.maxCoeff() < 0.5);
  CHECK(gp.interval(column({0.6, 0.75, 0.9})).lower.minCoeff() > 0.5);
}

TEST_CASE("noise that varies is fitted under a zero mean, though the targets lie far from zero") {
  const Sample s = smooth_sample(60, 1, 0.1);
  DeepGP gp{Matern52{}, ZeroMean{}, Heteroscedastic{}, {.depth = 1}};
  gp.fit(s.x, affine(s.y, 1, 300));
  CHECK(rms_gap(gp.predict(s.x).mean, affine(s.f, 1, 300)) < 0.1);
}

TEST_CASE("a shallow start's bound is the evidence of its kernel, in any units and for several targets") {
  auto [x, f, y] = smooth_sample(30, 2, 0.02);
  x = affine(x, 50, 1000);
  y = affine(beside(y, affine(f + 0.02 * normals(30, 1, 7), -3)), 1e-3, 4);
  const double evidence = ExactGP{Matern52{}, LinearMean{}, Gaussian{}}.fit(x, y).objective;
  DeepGP deep{Matern52{}, LinearMean{}, Gaussian{}, {.depth = 1}};
  CHECK(deep.fit(x, y).objective > evidence - 2);
}

TEST_CASE("a mean field has the value and the gradient of the same q held in full") {
  const auto [x, f, y] = smooth_sample(150, 2);
  Usual gp{{}, {}, {}, {.depth = 3, .inducing = 9}};
  gp.fit(x, y, {.steps = 30});
  const detail::LayeredSpec& spec = detail::Access::held(gp).spec();
  const detail::MeanFields hidden{true, true, false};
  REQUIRE(detail::diagonal_layers(spec) == hidden);
  const auto rows = detail::IndexedRows::all_of({x, y});
  Vector fast;
  Vector full;
  CHECK_THAT(
      spec.arithmetic->estimator(spec, hidden)->value_and_gradient(rows, {}, fast),
      WithinRel(spec.arithmetic->estimator(spec, detail::MeanFields(3))->value_and_gradient(rows, {}, full), 1e-11));
  for (const detail::Named& entry : detail::inspect(spec)) {
    CAPTURE(entry.name);
    const Index size = entry.parameter->value().rows();
    for (Index i = 0; i < entry.parameter->size(); ++i) {
      if (entry.role.triangular && i % size != i / size % size) continue;
      const Index slot = entry.parameter->slot() + i;
      CHECK(std::abs(fast(slot) - full(slot)) <= 1e-8 * (1 + std::abs(full(slot))));
    }
  }
}

TEST_CASE(
    "an automatic skip is learned unless it is given or the rows are too few, and a given q_root is learned in full") {
  const auto [x, f, y] = smooth_sample(60, 2);
  Usual gp{{}, {}, {}, {.inducing = 5}};
  Usual given = gp;
  gp.fit(x, y, {.steps = 20});
  CHECK(gp.get("layers.0.skip")(0, 1) != 0);
  CHECK(gp.get("layers.0.q_root")(1, 0) == 0);
  Usual few = given;
  few.fit(rows_from(x, 0, 30), rows_from(y, 0, 30), {.steps = 20});
  CHECK(few.get("layers.0.skip")(0, 1) == 0);
  given.set("layers.0.skip", Matrix::Identity(2, 2));
  given.set("layers.0.q_root", detail::identities(5, 2, 0.1));
  given.fit(x, y, {.steps = 20});
  CHECK(given.get("layers.0.skip") == Matrix::Identity(2, 2));
  CHECK(given.get("layers.0.q_root")(1, 0) != 0);
}

TEST_CASE("the depth is chosen: one layer for a smooth function, and more for a jump") {
  const auto depth_for = [](double (*function)(const shapes::Point&)) {
    const auto data = shapes::Shape{"", function, 200, 1, 0.05}.simulate(0, 0);
    DeepGP gp{RBF{.variance = fixed(1.5)}, ConstantMean{}, Gaussian{}, {.inducing = 12, .choose_depth = true}};
    CHECK(gp.fit(data.X_train, data.y_train, {.steps = 2400, .batch = 50}).steps == 2400);
    const Index depth = gp.depth();
    CHECK(gp.get(detail::text("layers.", depth - 1, ".kernel.variance"))(0) == 1.5);
    // A second fit goes on at the same depth.
    const double before = gp.elbo(data.X_train, data.y_train);
    gp.fit(data.X_train, data.y_train, {.steps = 16, .rate = 0, .natural_rate = 0});
    CHECK_THAT(gp.elbo(data.X_train, data.y_train), WithinRel(before, 1e-9));
    return depth;
  };
  CHECK(depth_for(shapes::waves) == 1);
  CHECK(depth_for(shapes::step) > 1);
}

TEST_CASE("a fit that chooses its depth resumes through a file from any of its runs") {
  const auto data = shapes::Shape{"", shapes::step, 60, 2, 0.05}.simulate(0, 0);
  const Usual start{{}, {}, {}, {.width = 3, .inducing = 6, .choose_depth = true}};
  FitOptions options{.steps = 240, .batch = 20};
  Usual through = start;
  const FitReport expected = through.fit(data.X_train, data.y_train, options);
  const Index last_step = GENERATE(15, 30, 45, 200);
  options.progress = [&](const Progress& now) { return now.step != last_step; };
  Usual stopped = start;
  CHECK(stopped.fit(data.X_train, data.y_train, options).stop == Stop::callback);
  std::stringstream file;
  save(stopped, file);
  Usual resumed;
  load(resumed, file);
  CHECK(resumed.fit(data.X_train, data.y_train, options).history == expected.history);
  CHECK(resumed.coordinates() == through.coordinates());
}

TEST_CASE("the depth is chosen from a batch source too") {
  struct Source {
    Sample all = smooth_sample(60, 1);
    Index rows() const { return 60; }
    void fill(const BatchPosition& at, Batch& batch) const {
      batch = {rows_from(all.x, at.first, at.count), rows_from(all.y, at.first, at.count)};
    }
  };
  const Source source;
  Usual streamed{{}, {}, {}, {.inducing = 6, .choose_depth = true}};
  Usual held = streamed;
  const FitOptions options{.steps = 80, .batch = 60};
  CHECK(streamed.fit(source, options).history == held.fit(source.all.x, source.all.y, options).history);
}

TEST_CASE("a default fit that chooses its depth keeps a fixed variance, and resumes from any run") {
  const auto data = shapes::Shape{"", shapes::broken_wave, 12, 2, 0.05}.simulate(0, 0);
  const DeepGP start{Sheared{RBF{.variance = fixed(1.5)}}, ConstantMean{}, Gaussian{}, {.choose_depth = true}};
  auto through = start;
  const FitReport expected = through.fit(data.X_train, data.y_train);
  CHECK(through.get(detail::text("layers.", through.depth() - 1, ".kernel.variance"))(0) == 1.5);
  auto stopped = start;
  const FitOptions options{
      .progress = [&](const Progress& now) { return now.step != 10 && now.step != expected.steps - 10; }};
  while (stopped.fit(data.X_train, data.y_train, options).stop == Stop::callback) {
  }
  CHECK(stopped.coordinates() == through.coordinates());
}

TEST_CASE("scaling the variances leaves each layer's mean as it was") {
  const auto [x, f, y] = smooth_sample(50, 2);
  DeepGP gp{RBF{} * Matern32{} + Linear{}, ConstantMean{}, Gaussian{}, {.depth = 1, .inducing = 7}};
  gp.fit(x, y, {.steps = 20});
  const Prediction before = gp.predict(x);
  detail::Variational& held = detail::Access::held(gp);
  held = {detail::with_variances_scaled(held.spec(), 0.25), nullptr};
  const Prediction after = gp.predict(x);
  CHECK(gap(after.mean, before.mean) < 1e-9);
  CHECK(relative_gap(after.epistemic, affine(before.epistemic, 0.25)) < 1e-7);
  CHECK(relative_gap(after.aleatoric, affine(before.aleatoric, 0.25)) < 1e-12);
}

TEST_CASE("on many rows, intervals hold even where the inducing points are too few") {
  const auto [x, y, x_test, y_test] = shapes::Shape{"", shapes::waves, 4000, 3, 0.001}.simulate(0);
  Usual gp{{}, {}, {}, {.depth = 1, .inducing = 24}};
  gp.fit(x, y, {.steps = 1000, .batch = 32});
  const Scores scores = evaluate(gp, x_test, y_test);
  CHECK(scores.coverage > 0.92);
  CHECK(scores.coverage < 0.975);
}

TEST_CASE("on many rows, noise that varies is recovered, and the doubt about f grows away from them") {
  const Matrix x = grid(4000, -1, 1);
  const auto deviation = [](double at) { return 0.1 * std::exp(at); };
  const Matrix y =
      mapped(x, [](double at) { return std::sin(3 * at); }) + normals(4000, 1, 4).cwiseProduct(mapped(x, deviation));
  DeepGP gp{RBF{}, ConstantMean{}, Heteroscedastic{}, {.inducing = 10}};
  gp.fit(x, y, {.steps = 1000, .batch = 64});
  const Prediction p = gp.predict(column({-0.7, 0.7, 6}));
  CHECK_THAT(std::sqrt(p.aleatoric(0)), WithinRel(deviation(-0.7), 0.15));
  CHECK_THAT(std::sqrt(p.aleatoric(1)), WithinRel(deviation(0.7), 0.15));
  CHECK(p.epistemic(2) > 20 * p.epistemic(1));
}

TEST_CASE("the rows that are held out are those that batches hide") {
  auto [x, f, y] = smooth_sample(4000, 1);
  const detail::Data data{x, y};
  const detail::HeldOutRows held(detail::Summary::of(data));
  auto all = detail::IndexedRows::all_of(data);
  held.hide_in(all);
  REQUIRE(held.data().rows() == 250);
  CHECK(detail::observed_count(view(all.data.y)) == 3750);
  double hidden = 0;
  for (Index i = 0; i < 4000; ++i) hidden += std::isnan(all.data.y(i)) ? y(i) : 0;
  CHECK_THAT(hidden, WithinRel(held.data().y.sum(), 1e-12));
}

}  // namespace gpstack::test::deep_defaults
