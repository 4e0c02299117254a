// A network under the kernel of each model: trained with it, saved with it, and unsure far from the data.
#include <sstream>

#include "gpstack/gpstack.hpp"
#include "gpstack/io.hpp"
#include "support/counting_map.hpp"
#include "support/far_inputs.hpp"
#include "support/gradient_checks.hpp"
#include "support/numeric.hpp"

namespace gpstack::test::networks {
using namespace numeric;

using Exact = ExactGP<AnyKernel, ConstantMean, Gaussian>;
using Deep = DeepGP<AnyKernel, ConstantMean, Gaussian>;

AnyKernel warp(const std::vector<Index>& widths, const Parameter& lengthscale = {}) {
  return Warp{Network{.widths = widths}, AnyKernel(RBF{.lengthscale = lengthscale})};
}

template <IsModel M, class F>
void check_gradient(M model, const std::string& weights, const F& objective) {
  shake(model);
  const ObjectiveValue at = objective(model);
  REQUIRE(at.derivatives.at(weights).norm() > 0);
  check_derivatives(model, at, [&](const M& m) { return objective(m).value; });
}

TEST_CASE("the gradient of a network's weights holds in both models") {
  const Sample s = smooth_sample(101, 3);
  for (const std::vector<Index>& widths : {std::vector<Index>{3}, {1}, {7, 7, 2}}) {
    CAPTURE(widths);
    Exact exact{warp(widths)};
    exact.condition(s.x, s.y);
    check_gradient(exact, "kernel.map.0.weights", [](const Exact& m) { return m.objective(); });
    for (const Index depth : {1, 2}) {
      Deep deep{warp(widths), {}, {}, {.depth = depth, .inducing = 6}};
      deep.fit(s.x, s.y, {.steps = 0});
      check_gradient(deep, "layers.0.kernel.map.0.weights",
                     [&](const Deep& m) { return m.objective(s.x, s.y, {.draws = 2}); });
    }
  }
}

TEST_CASE("learned features fit a step better than the inputs do") {
  const StepTask train;
  const StepTask test(1);
  const auto error = [&](const AnyKernel& kernel) {
    Deep gp{kernel, {}, {}, {.depth = 1, .inducing = 20}};
    gp.fit(train.x, train.y, {.steps = 500, .batch = 200, .rate = 0.02});
    return evaluate(gp, test.x, test.y).rmse;
  };
  CHECK(error(warp({16, 16, 2})) < error(RBF{}));
}

TEST_CASE("a trained network returns to the prior in every direction") {
  const StepTask task;
  const auto check = [&](const auto& gp, const std::string& variance) {
    const double prior = gp.get(variance)(0);
    CHECK(gp.predict(task.x).epistemic.mean() < 0.1 * prior);
    for (const double distance : {50.0, 1e6})
      CHECK(gp.predict(task.sphere(distance)).epistemic.minCoeff() > 0.99 * prior);
  };
  for (const AnyKernel& kernel : {warp({16, 16, 2}), warp({8, 8}, 2.0)}) {
    INFO(kernel.describe());
    Exact exact{kernel};
    exact.fit(task.x, task.y, {.steps = 30});
    check(exact, "kernel.kernel.variance");
    Deep deep{kernel, {}, {}, {.depth = 1, .inducing = 20}};
    deep.fit(task.x, task.y, {.steps = 300, .batch = 200, .rate = 0.02});
    check(deep, "layers.0.kernel.kernel.variance");
  }
}

template <IsModel M>
void check_deployed(const M& blank, const std::string& weights) {
  const Sample s = smooth_sample(40, 3);
  M start = blank;
  start.fit(s.x, s.y, {.steps = 0});
  M model = blank;
  model.fit(s.x, s.y, {.steps = 10});
  CHECK(gap(model.get(weights), start.get(weights)) > 0);

  std::stringstream file;
  save(model, file);
  M copy = blank;
  load(copy, file);
  CHECK(gap(copy.get(weights), model.get(weights)) == 0);

  // The second point is just beyond the radius of the data, where the guard acts.
  const double radius = model.get(weights.substr(0, weights.rfind("0.weights")) + "radius")(0);
  const Scales scales = Scales::of(s.x);
  Predictor predictor(copy);
  for (const double distance : {0.5, radius + 0.3}) {
    CAPTURE(distance);
    const Matrix x = transposed(scales.centre + distance / std::sqrt(3) * scales.spread);
    Prediction one;
    Slopes slopes;
    predictor.gradient(x, one, slopes);
    CHECK(relative_gap(one.mean, model.predict(x).mean) < 1e-9);
    CHECK(relative_gap(one.variance, model.predict(x).variance) < 1e-9);
    const Matrix move = affine(normals(1, 3, 5), 1e-5);
    const Prediction above = model.predict(x + move);
    const Prediction below = model.predict(x - move);
    CHECK_THAT(2 * slopes.mean.cwiseProduct(move).sum(), WithinRel(above.mean(0) - below.mean(0), 1e-4));
    CHECK_THAT(2 * slopes.variance.cwiseProduct(move).sum(), WithinRel(above.variance(0) - below.variance(0), 1e-4));
  }
}

TEST_CASE("trained weights are saved, and a Predictor has their values and slopes") {
  check_deployed(Exact{warp({5, 2})}, "kernel.map.0.weights");
  check_deployed(Deep{warp({5, 2}), {}, {}, {.depth = 2, .inducing = 8}}, "layers.0.kernel.map.0.weights");
}

TEST_CASE("features are computed once a row, however many tiles the row is in") {
  const CountingMap map{Network{.widths = {4, 2}}};
  const AnyKernel kernel = Warp{map, RBF{}};
  const auto rows_in = [&](const auto& call) {
    *map.rows = 0;
    call();
    return map.rows->load();
  };
  const Sample s = smooth_sample(500, 3);
  Exact exact{kernel};
  exact.condition(s.x, s.y);
  CHECK(rows_in([&] { exact.objective(); }) == 500);
  CHECK(rows_in([&] { exact.predict(s.x); }) == 500);

  Deep deep{kernel, {}, {}, {.depth = 1, .inducing = 150}};
  deep.fit(s.x, s.y, {.steps = 0});
  CHECK(rows_in([&] { deep.predict(s.x); }) == 500);
  // Rows go forward and back. So do the inducing points, with at most one more pass for a second precision.
  CHECK(rows_in([&] { deep.objective(s.x, s.y); }) <= 2 * 500 + 3 * 150);
}

TEST_CASE("impossible networks are refused by name") {
  const Sample s = smooth_sample(10, 3);
  const auto refusal = [&](const Network& network) {
    return message_of([&] { Exact{Warp{network, AnyKernel(RBF{})}}.fit(s.x, s.y); });
  };
  CHECK_THAT(refusal({}), mentions("kernel.map.widths is empty"));
  for (const Index width : {0, -3, 5000}) {
    CHECK_THAT(refusal({.widths = {4, width}}), mentions(detail::text("kernel.map.widths is ", width)));
  }
  CHECK_THAT(refusal({.widths = {4}, .bound = 0}), mentions("kernel.map.bound is 0"));
  Exact gp{warp({4})};
  gp.condition(s.x, s.y);
  CHECK_THAT(message_of([&] { gp.set("kernel.map.0.weights", Matrix::Ones(4, 3)); }), mentions("it must be 3 x 4"));
}

}  // namespace gpstack::test::networks
