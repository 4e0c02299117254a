// The warped Gaussian likelihood.
#include "gpstack/gpstack.hpp"
#include "support/calibration_jobs.hpp"
#include "support/numeric.hpp"

namespace gpstack::test::warped {
using namespace numeric;
using namespace calibration;

TEST_CASE("a warp's inverse and slope are those of its value, under any bounds") {
  constexpr double far = detail::unbounded;
  for (const auto& [lower, upper] : {std::pair{-far, far}, {0.0, far}, {-far, 5.0}, {0.0, 5.0}}) {
    for (const double softness : {0.01, 1.0, 1e4}) {
      const detail::Warping<double> warp({lower, upper, 1, 3, 0}, softness, 0.5, 0.7);
      CHECK_THAT(warp(3).value, WithinAbs(3, 1e-12));
      for (const double y : {0.01, 0.9, 2.5, 4.99}) {
        CAPTURE(lower, upper, softness, y);
        CHECK_THAT(warp.inverse(warp(y).value), WithinAbs(y, 1e-9));
        CHECK_THAT(std::exp(warp(y).log_slope), WithinRel((warp(y + 1e-6).value - warp(y - 1e-6).value) / 2e-6, 1e-5));
      }
    }
  }
}

TEST_CASE("a straight warp is the Gaussian likelihood") {
  const Sample s = smooth_sample(20, 2);
  const RBF kernel{.lengthscale = 1.0, .variance = 1.0};
  ExactGP plain{kernel, ZeroMean{}, Gaussian{0.1}};
  ExactGP straight{kernel, ZeroMean{}, WarpedGaussian{.variance = 0.1, .width = 1e6}};
  CHECK_THAT(straight.condition(s.x, s.y).objective, WithinRel(plain.condition(s.x, s.y).objective, 1e-8));
  CHECK(gap(straight.predict(s.x).epistemic, plain.predict(s.x).epistemic) < 1e-7);
  CHECK(gap(straight.interval(s.x).lower, plain.interval(s.x).lower) < 1e-8);
}

TEST_CASE("a logarithmic warp has the log-normal's moments, quantiles and density") {
  const Job job = prices_job(20, 0);
  ExactGP gp{RBF{.lengthscale = 0.3, .variance = 1.0}, ZeroMean{},
             WarpedGaussian{.lower = 0.0, .variance = 0.2, .softness = 1e9, .width = 1e6}};
  gp.condition(job.x, job.y);
  // The warp is p + gain · log(y / p), for the anchors p and q.
  gp.set("likelihood.frames", Vector{{-1e-14, std::numeric_limits<double>::max(), 1.0, 2.0, 0.0}});
  const double gain = 1 / std::log(2.0);
  const Matrix x = table({{0.5, 0.5}, {3, 3}});
  const Marginals f = gp.predict_f(x);
  const Prediction p = gp.predict(x);
  for (const Index i : {0, 1}) {
    const double m = (f.mean(i) - 1) / gain;
    const double v = f.variance(i) / (gain * gain);
    const double noise = 0.2 / (gain * gain);
    const double mean = std::exp(m + (v + noise) / 2);
    CHECK_THAT(p.mean(i), WithinRel(mean, 1e-6));
    CHECK_THAT(p.epistemic(i), WithinRel(mean * mean * std::expm1(v), 1e-5));
    CHECK_THAT(p.variance(i), WithinRel(mean * mean * std::expm1(v + noise), 1e-5));
    CHECK_THAT(gp.quantile(x, 0.975)(i), WithinRel(std::exp(m + 1.959963984540054 * std::sqrt(v + noise)), 1e-6));
    const double density = -std::pow(std::log(3.0) - m, 2) / (2 * (v + noise)) -
                           std::log(3 * std::sqrt(2 * std::numbers::pi * (v + noise)));
    CHECK_THAT(gp.log_density(x, column({3, 3}))(i), WithinRel(density, 1e-6));
  }
}

TEST_CASE("a learned warp matches logarithms taken by hand, and costs little where none is needed") {
  const Job job = prices_job(200, 1);
  const Matrix logs = job.y.array().log();
  const Matrix test_logs = job.test_y.array().log();
  const auto check = [&](const auto& make, const FitOptions& options) {
    const auto score = [&](auto gp, const Matrix& y, const Matrix& test_y) {
      gp.fit(job.x, y, options);
      return gp.log_density(job.test_x, test_y).mean();
    };
    const double by_hand = score(make(Gaussian{}), logs, test_logs);
    CHECK(score(make(WarpedGaussian{.lower = 0.0}), job.y, job.test_y) > by_hand - test_logs.mean() - 0.02);
    CHECK(score(make(WarpedGaussian{}), job.y, job.test_y) > by_hand - test_logs.mean() - 0.02);
    CHECK(score(make(WarpedGaussian{}), logs, test_logs) > by_hand - 0.02);
  };
  check([](const auto& likelihood) { return ExactGP{RBF{}, ConstantMean{}, likelihood}; }, {});
  check([](const auto& likelihood) { return DeepGP{RBF{}, ConstantMean{}, likelihood, {.depth = 1, .inducing = 20}}; },
        {.steps = 1000});
}

TEST_CASE("targets may lie on a bound, and one beyond it is named") {
  Job job = rainfall_job(120, 0);
  job.y = job.y.cwiseMin(2);
  ExactGP gp{RBF{}, ConstantMean{}, WarpedGaussian{.lower = 0.0, .upper = 2.0}};
  gp.fit(job.x, job.y);
  const Interval range = gp.interval(job.test_x);
  CHECK(range.lower.minCoeff() == 0);
  CHECK(range.upper.maxCoeff() == 2);
  const Scores scores = evaluate(gp, job.test_x, job.test_y.cwiseMin(2));
  // A target on a bound counts as covered exactly when its interval reaches that bound.
  const Eigen::ArrayXd y = job.test_y.cwiseMin(2).array();
  CHECK_THAT(scores.coverage,
             WithinAbs((range.lower.array() <= y && y <= range.upper.array()).cast<double>().mean(), 1e-12));
  CHECK(std::isfinite(scores.log_likelihood + scores.crps));
  job.y(7) = -0.5;
  CHECK_THROWS_WITH(gp.fit(job.x, job.y), mentions("row 7") && mentions("[0, 2]"));
  CHECK_THROWS_WITH(gp.set("likelihood.upper", 1.0), mentions("[0, 1]"));
}

TEST_CASE("the first target on a bound is no outlier, however late it comes") {
  const Job job = prices_job(60, 0);
  ExactGP gp{RBF{}, ConstantMean{}, WarpedGaussian{.lower = 0.0}};
  gp.fit(job.x, job.y);
  Index cheapest = 0;
  job.y.col(0).minCoeff(&cheapest);
  gp.add(job.x.row(cheapest), column({0}));
  CHECK(gp.cdf(job.x.row(cheapest), column({0}))(0) > 1e-4);
}

TEST_CASE("a Predictor's slopes go through the warp") {
  const Job job = prices_job(30, 2);
  ExactGP gp{RBF{}, ConstantMean{}, WarpedGaussian{.lower = 0.0}};
  gp.fit(job.x, job.y);
  Slopes slopes;
  Predictor{gp}.gradient(Vector{{0.9, 0.2}}, slopes);
  const Prediction around = gp.predict(table({{0.9 + 1e-4, 0.2}, {0.9 - 1e-4, 0.2}}));
  CHECK_THAT(slopes.mean(0, 0), WithinRel((around.mean(0) - around.mean(1)) / 2e-4, 1e-3));
  CHECK_THAT(slopes.variance(0, 0), WithinRel((around.variance(0) - around.variance(1)) / 2e-4, 1e-3));
}

}  // namespace gpstack::test::warped
