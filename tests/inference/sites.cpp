// Expectation propagation, and the exact GP with heavy tails.
#include "gpstack/gpstack.hpp"
#include "support/calibration_jobs.hpp"
#include "support/numeric.hpp"

namespace gpstack::test::sites {
using namespace numeric;
using namespace calibration;

constexpr ExactOptions ep{.approximation = Approximation::ep};

/// The evidence, and the mean and variance of f at the first of two rows, by a sum over a grid. K is [[v, c], [c, v]].
template <class Density>
Vector by_quadrature(double variance, double covariance, const Density& density) {
  constexpr double step = 0.02;
  Vector sums = Vector::Zero(3);
  for (int i = -350; i <= 350; ++i) {
    const double first = std::sqrt(variance) * i * step;
    double inner = 0;
    for (int j = -350; j <= 350; ++j) {
      const double second =
          covariance / variance * first + std::sqrt(variance - covariance * covariance / variance) * j * step;
      inner += density(1, second) * std::exp(-0.5 * step * step * (i * i + j * j));
    }
    sums += density(0, first) * inner * step * step / (2 * std::numbers::pi) * Vector{{1.0, first, first * first}};
  }
  return Vector{{std::log(sums(0)), sums(1) / sums(0), sums(2) / sums(0) - std::pow(sums(1) / sums(0), 2)}};
}

template <Likelihood L, class Density>
void check_two_rows(const L& likelihood, const Matrix& y, double variance, const Density& density, double tolerance) {
  // Rows that are far apart are independent, and expectation propagation is then exact.
  for (const double distance : {1.0, 50.0}) {
    CAPTURE(likelihood.describe(), distance);
    const Matrix x = column({0, distance});
    ExactGP gp{RBF{.lengthscale = 1.0, .variance = variance}, ZeroMean{}, likelihood, ep};
    const double evidence = gp.condition(x, y).objective;
    const Vector truth = by_quadrature(variance, variance * std::exp(-distance * distance / 2),
                                       [&](Index row, double f) { return density(y(row), f); });
    const double allowed = distance > 1 && !std::is_same_v<L, StudentT> ? 1e-4 : tolerance;
    CHECK_THAT(evidence, WithinAbs(truth(0), allowed));
    CHECK_THAT(gp.predict_f(x).mean(0), WithinAbs(truth(1), allowed * std::sqrt(truth(2))));
    CHECK_THAT(std::sqrt(gp.predict_f(x).variance(0)), WithinRel(std::sqrt(truth(2)), allowed));
    if (std::is_same_v<L, StudentT>) CHECK(evidence < truth(0));
  }
}

TEST_CASE("the site approximations agree with quadrature on two rows") {
  check_two_rows(
      Bernoulli{}, column({1, 0}), 9, [](double y, double f) { return 1 / (1 + std::exp((1 - 2 * y) * f)); }, 0.02);
  check_two_rows(
      Poisson{}, column({0, 4}), 2,
      [](double y, double f) { return std::exp(y * f - std::exp(f) - std::lgamma(y + 1)); }, 0.02);
  // Student's density with scale 1 and 4 degrees. The mean-field bound is the rougher approximation.
  check_two_rows(
      StudentT{.scale = 1.0, .degrees = 4.0}, column({0.3, 6}), 0.3,
      [](double y, double f) { return 0.375 * std::pow(1 + (y - f) * (y - f) / 4, -2.5); }, 0.1);
}

TEST_CASE("the logistic's expectation under a wide marginal is its integral") {
  Scratch scratch;
  for (const double deviation : {21.0, 300.0}) {
    for (const double z : {-2.0, -0.3, 1.0, 4.0}) {
      double sum = 0;
      for (int i = -400; i <= 400; ++i)
        sum +=
            0.1 * std::erfc(-(z + 0.1 * i / deviation) / std::numbers::sqrt2) / (8 * std::pow(std::cosh(0.05 * i), 2));
      CHECK_THAT(detail::log_expected_logistic(z * deviation, deviation * deviation, scratch),
                 WithinAbs(std::log(sum), 1e-8));
    }
  }
}

TEST_CASE("expectation propagation is sure of classes with a gap, and Laplace warns that it is not") {
  const Job job = separable_job(80, 0);
  ExactGP laplace{RBF{}, ConstantMean{}, Bernoulli{}};
  const FitReport report = laplace.fit(job.x, job.y);
  CHECK(report.warns(Warning::unsure_classes));
  CHECK(warns_of(report.warnings, "Approximation::ep"));
  ExactGP sure{RBF{}, ConstantMean{}, Bernoulli{}, ep};
  CHECK(sure.fit(job.x, job.y).warnings.empty());
  CHECK(evaluate(sure, job.test_x, job.test_y).log_likelihood > -0.012);
  const Sample overlapping = smooth_sample(150, 2, 0.6);
  CHECK(laplace.fit(overlapping.x, signs_of(overlapping.y)).warnings.empty());
}

TEST_CASE("heavy tails pass over outliers") {
  Sample s = smooth_sample(70, 1, 0.05);
  for (const Index row : {3, 20, 41, 55}) s.y(row) += row == 20 ? 500 : -5;
  ExactGP gp{RBF{}, ConstantMean{}, StudentT{}};
  gp.fit(s.x, s.y);
  CHECK(rms_gap(gp.predict(s.x).mean, s.f) < 0.05);
}

}  // namespace gpstack::test::sites
