// Averaging over the parameters.
#include "gpstack/gpstack.hpp"
#include "gpstack/optimize/hmc.hpp"
#include "support/calibration_jobs.hpp"
#include "support/numeric.hpp"

namespace gpstack::test::sampling {
using namespace numeric;
using namespace calibration;

/// The model at each draw, with its parameters given.
template <IsModel M>
std::vector<M> members_of(const M& gp) {
  std::vector<M> members;
  for (const auto& draw : detail::Access::held(gp).groups("test").front().samples) {
    M& member = members.emplace_back(gp);
    for (const detail::Named& entry : detail::inspect(*draw->spec)) {
      if (!entry.role.hidden) member.set(entry.name, entry.parameter->value());
    }
  }
  return members;
}

TEST_CASE("the draws of two parameters agree with their posterior on a grid") {
  constexpr Index count = 1500;
  constexpr Index cells = 70;
  const Sample s = smooth_sample(9, 1, 0.2);
  const double x_unit = Scales::of(s.x).spread(0);
  const double y_unit = std::pow(Scales::of(s.y).spread(0), 2);
  const bool own = GENERATE(false, true);
  // The user's prior and bound replace the default for the lengthscale.
  const Parameter lengthscale = own ? bounded(with_prior({}, prior::Gamma{3, 2}), 0.6, 50) : Parameter{};
  ExactGP gp{RBF{.lengthscale = lengthscale, .variance = fixed(1.0)}, ZeroMean{}, Gaussian{}};
  CHECK_FALSE(gp.fit(s.x, s.y, {.samples = count}).warns(Warning::unmixed_chain));

  const auto moments_of = [](double log_length, double log_noise) {
    return Vector{{1.0, log_length, log_noise, log_length * log_length, log_noise * log_noise}};
  };
  Vector expected = Vector::Zero(5);
  const double first = own ? std::log(0.6) : -4;
  for (Index cell = 0; cell < cells * cells; ++cell) {
    const Index across = cell / cells;
    const double u = first + ((own ? std::log(50.0) : 10) - first) * (static_cast<double>(cell % cells) + 0.5) / cells;
    const double v = -13 + 16 * (static_cast<double>(across) + 0.5) / cells;
    const double length_prior =
        own ? 3 * u - 2 * std::exp(u) : -std::pow(u - std::log(x_unit * std::sqrt(12.0)) - std::sqrt(2.0), 2) / 6;
    const double evidence = WideGaussian(wide_rbf(s.x, s.x, std::exp(u), 1), std::exp(v)).log_density(widened(s.y));
    expected += std::exp(evidence + length_prior - std::pow(v - std::log(y_unit) + 4, 2) / 8) * moments_of(u, v);
  }
  expected /= expected(0);
  Vector actual = Vector::Zero(5);
  for (const auto& member : members_of(gp))
    actual +=
        moments_of(std::log(member.get("kernel.lengthscale")(0)), std::log(member.get("likelihood.variance")(0))) /
        count;
  for (const Index i : {1, 2}) {
    // That is four standard errors, if one draw in three is independent.
    const double deviation = std::sqrt(expected(i + 2) - expected(i) * expected(i));
    CHECK_THAT(actual(i), WithinAbs(expected(i), 4 * deviation * std::sqrt(3.0 / count)));
    CHECK_THAT(std::sqrt(actual(i + 2) - actual(i) * actual(i)), WithinRel(deviation, 0.15));
  }
}

TEST_CASE("predictions are the equal mixture of the draws' own, also after rows come and go") {
  const Job job = gaussian_job(12, 2, 1);
  const Matrix x = rows_from(job.test_x, 0, 3);
  const Matrix y = rows_from(job.test_y, 0, 3);
  ExactGP gp{Matern52{}, ConstantMean{}, Gaussian{}};
  auto plain = gp;
  CHECK_FALSE(gp.fit(job.x, job.y, {.samples = 5}).warns(Warning::too_few_rows));
  plain.fit(job.x, job.y);
  CHECK(gap(gp.coordinates(), plain.coordinates()) == 0);
  CHECK(gp.objective().value == plain.objective().value);
  gp.add(rows_from(job.test_x, 5, 2), rows_from(job.test_y, 5, 2));
  gp.remove(3);
  REQUIRE(gp.samples() == 5);

  Matrix mean = Matrix::Zero(3, 1);
  Matrix noise = mean;
  Matrix density = mean;
  Matrix second = Matrix::Zero(3, 3);
  Matrix left_out = Matrix::Zero(13, 1);
  for (const auto& member : members_of(gp)) {
    CHECK(member.samples() == 0);
    const Prediction p = member.predict(x);
    mean += p.mean / 5;
    noise += p.aleatoric / 5;
    second += (member.covariance_f(x) + product(p.mean, transposed(p.mean))) / 5;
    density += mapped(member.log_density(x, y), [](double v) { return std::exp(v) / 5; });
    left_out += member.leave_one_out().mean / 5;
  }
  const Matrix covariance = second - product(mean, transposed(mean));
  const Prediction p = gp.predict(x);
  CHECK(gap(p.mean, mean) < 1e-9);
  CHECK(gap(p.aleatoric, noise) < 1e-9);
  CHECK(gap(p.epistemic, covariance.diagonal()) < 1e-9);
  CHECK(gap(gp.covariance_f(x), covariance) < 1e-9);
  CHECK(gap(gp.log_density(x, y), mapped(density, [](double v) { return std::log(v); })) < 1e-8);
  CHECK(gap(gp.leave_one_out().mean, left_out) < 1e-9);
}

TEST_CASE("averaging mends the coverage of few rows, and the warning about them says so") {
  for (const auto& [rows, inputs] : {std::pair<Index, Index>{8, 2}, {20, 10}}) {
    double coverage = 0;
    for (std::uint64_t seed = 0; seed < 12; ++seed) {
      const Job job = gaussian_job(rows, inputs, seed);
      ExactGP gp{Matern52{}, ConstantMean{}, Gaussian{}};
      CHECK(warns_of(gp.fit(job.x, job.y).warnings, ".samples"));
      gp.fit(job.x, job.y, {.samples = 16});
      const Matrix levels = gp.cdf(job.test_x, job.test_y);
      coverage += mapped(levels, [](double p) { return p > 0.025 && p < 0.975; }).mean() / 12;
    }
    CHECK(coverage > 0.87);
    CHECK(coverage < 0.97);
  }
}

TEST_CASE("a chain that is still on its way is seen not to have mixed") {
  // The density rises without end. A steady drift has R̂ = √7 between its halves.
  const auto density = [](const Vector& x, Vector& slope) {
    slope = Vector::Ones(1);
    return x(0);
  };
  const Vector far = Vector::Constant(1, HUGE_VAL);
  CHECK_THAT(detail::Hmc(density, Vector::Zero(1), -far, far, Vector::Ones(1), 0).sample(16).split_r,
             WithinRel(std::sqrt(7.0), 0.25));
}

}  // namespace gpstack::test::sampling
