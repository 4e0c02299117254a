// One suite over every likelihood, through the interface that models use.
#include <array>

#include "likelihoods/subjects.hpp"
#include "support/catch.hpp"

namespace gpstack::test {
namespace {

/// Means and variances, from far narrower than any of the likelihoods to far wider.
constexpr std::array<std::pair<double, double>, 6> tried_marginals{
    {{0.45, 1e-4}, {0.3, 0.01}, {-1, 0.2}, {3.7, 0.01}, {2, 1}, {-0.5, 9}}};

auto close_to(double expected, double tolerance) { return WithinAbs(expected, tolerance * (1 + std::abs(expected))); }

template <class F>
double central_slope(double& x, double step, const F& f) {
  const double original = x;
  x = original + step;
  const double above = f();
  x = original - step;
  const double below = f();
  x = original;
  return (above - below) / (2 * step);
}

/// Checks the adjoints of every mean and variance of the rig against differences of f.
template <class F>
void check_marginal_slopes(Rig& rig, const Matrix& mean, const Matrix& variance, double weight, const F& f) {
  for (Index i = 0; i < rig.mean.size(); ++i) {
    CAPTURE(i);
    CHECK_THAT(mean(i) / weight, close_to(central_slope(rig.mean(i), 1e-4, f), 5e-5));
    if (rig.variance(i) == 0) continue;
    CHECK_THAT(variance(i) / weight, close_to(central_slope(rig.variance(i), 3e-4 * rig.variance(i), f), 2e-4));
  }
}

void set_three_components(Subject& subject) { subject.set_marginals(Vector{{-1, 0.4, 1.5}}, Vector{{0.3, 0.01, 0.8}}); }

TEST_CASE("every likelihood matches brute-force integration") {
  for (Subject& subject : likelihood_subjects()) {
    for (const auto& marginal : tried_marginals) {
      subject.set_marginals(marginal.first, marginal.second);
      for (const double y : subject.targets) {
        CAPTURE(subject.name, marginal.first, marginal.second, y);
        const auto nodes = brute_nodes(marginal.first, marginal.second, subject.feature(y));
        double top = -detail::unbounded;
        for (const auto& [f, weight] : nodes) top = std::max(top, weight + subject.log_density(y, f));
        double density = 0;
        double elbo = 0;
        double cdf = 0;
        for (const auto& [f, weight] : nodes) {
          density += std::exp(weight + subject.log_density(y, f) - top);
          if (weight < -100) continue;
          if (marginal.second <= subject.elbo_variance) {
            elbo +=
                std::exp(weight) * (subject.mean_log_density ? subject.mean_log_density : subject.log_density)(y, f);
          }
          if (subject.cdf) cdf += std::exp(weight) * subject.cdf(y, f);
        }
        const double log_density = top + std::log(density);
        Rig& rig = subject.rig;
        if (subject.sampled) {
          double sum = 0;
          for (rig.key = 0; rig.key < 4000; ++rig.key) sum += rig.term(Objective::elbo, y).value;
          CHECK_THAT(sum / 4000, close_to(elbo, 3e-3));
          CHECK_THAT(rig.log_density(y), close_to(log_density, 1e-3));
          continue;
        }
        CHECK_THAT(rig.log_density(y), close_to(log_density, 2e-7));
        CHECK_THAT(rig.term(Objective::predictive, y).value, close_to(log_density, 2e-7));
        if (marginal.second <= subject.elbo_variance)
          CHECK_THAT(rig.term(Objective::elbo, y).value, close_to(elbo, 1e-6));
        if (subject.cdf) CHECK_THAT(rig.cdf(y), WithinAbs(cdf, 1e-7));
      }
    }
  }
}

TEST_CASE("every likelihood splits its variance as the formulas do") {
  for (Subject& subject : likelihood_subjects()) {
    const auto check = [&] {
      const Rig& rig = subject.rig;
      CAPTURE(subject.name, rig.mean, rig.variance);
      const Index last = rig.mean.cols() - 1;
      const auto expectation = [&](const auto& g) {
        double sum = 0;
        for (Index c = 0; c < rig.mean.rows(); ++c) {
          for (const auto& [f, weight] : brute_nodes(rig.mean(c, last), rig.variance(c, last), 0)) {
            sum += std::exp(weight) * g(subject.moments(f));
          }
        }
        return sum / static_cast<double>(rig.mean.rows());
      };
      const double mean = expectation([](const auto& y) { return y.mean; });
      const double epistemic = expectation([&](const auto& y) { return y.epistemic + std::pow(y.mean - mean, 2); });
      const Moments<double> got = rig.moments(rig.layout.outputs - 1);
      const double tolerance = subject.sampled ? 3e-2 : 1e-6;
      CHECK_THAT(got.mean, WithinRel(mean, tolerance));
      CHECK_THAT(got.epistemic, WithinRel(epistemic, tolerance));
      CHECK_THAT(got.aleatoric, WithinRel(expectation([](const auto& y) { return y.aleatoric; }), tolerance));
    };
    for (const auto& [mean, variance] : tried_marginals) {
      subject.set_marginals(mean, variance);
      check();
    }
    set_three_components(subject);
    check();
  }
}

TEST_CASE("every likelihood's terms have the derivatives that differences give") {
  for (Subject& subject : likelihood_subjects()) {
    Rig& rig = subject.rig;
    for (const auto& marginal : tried_marginals) {
      subject.set_marginals(marginal.first, marginal.second);
      for (const double y : subject.targets) {
        for (const Objective objective : {Objective::elbo, Objective::predictive}) {
          CAPTURE(subject.name, marginal.first, marginal.second, y, objective);
          const auto value = [&] { return rig.term(objective, y).value; };
          const Rig::Term term = rig.term(objective, y, -2.5);
          CHECK(term.value == value());
          check_marginal_slopes(rig, term.mean, term.variance, -2.5, value);
          for (const detail::Named& entry : rig.parameters()) {
            double& x = entry.parameter->mutable_value()(0);
            const double slope = central_slope(x, 1e-4 * x, value);
            CHECK_THAT(term.parameters(entry.parameter->slot()) / -2.5, close_to(slope, 5e-5));
          }
        }
      }
    }
  }
}

TEST_CASE("every likelihood's moments have the derivatives that differences give") {
  for (Subject& subject : likelihood_subjects()) {
    CAPTURE(subject.name);
    set_three_components(subject);
    Rig& rig = subject.rig;
    Matrix mean = Matrix::Ones(3, rig.mean.cols());
    Matrix variance = mean;
    rig.likelihood->moments_backward(rig.mixture(), 0, 0.7, -1.3, {mean.data(), variance.data()}, Rig::scratch());
    check_marginal_slopes(rig, mean.array() - 1, variance.array() - 1, 1, [&] {
      const Moments<double> y = rig.moments();
      return 0.7 * y.mean - 1.3 * (y.epistemic + y.aleatoric);
    });
  }
}

TEST_CASE("every curvature follows the log density") {
  for (Subject& subject : likelihood_subjects()) {
    const detail::LikelihoodInterface& likelihood = *subject.rig.likelihood;
    CHECK(likelihood.traits().laplace == (subject.name == "bernoulli" || subject.name == "poisson"));
    if (!likelihood.traits().laplace) continue;
    for (const double y : subject.targets) {
      CHECK(subject.log_density(y, likelihood.latent_guess(y)) > -3);
      for (double f : {-30.0, -2.0, 0.0, 0.7, 5.0}) {
        CAPTURE(subject.name, y, f);
        const Curvature at = likelihood.curvature(y, f);
        const auto slope_of = [&](double Curvature::* member) {
          return central_slope(f, 1e-5, [&] { return likelihood.curvature(y, f).*member; });
        };
        CHECK_THAT(at.value, close_to(subject.log_density(y, f), 1e-12));
        CHECK_THAT(at.first, close_to(slope_of(&Curvature::value), 1e-7));
        CHECK_THAT(at.second, close_to(slope_of(&Curvature::first), 1e-7));
        CHECK_THAT(at.third, close_to(slope_of(&Curvature::second), 1e-7));
      }
    }
  }
}

TEST_CASE("every mixture averages its components, and its quantile inverts its cdf") {
  for (Subject& subject : likelihood_subjects()) {
    CAPTURE(subject.name);
    const Rig& rig = subject.rig;
    const double y = subject.targets.front();
    CHECK(rig.likelihood->traits().has_cdf == static_cast<bool>(subject.cdf));
    if (!subject.cdf) {
      CHECK_THAT(message_of([&] { rig.quantile(0.5); }), mentions("no distribution function"));
      continue;
    }
    for (const auto& other : tried_marginals) {
      CAPTURE(other.first, other.second);
      subject.set_marginals(0.2, 0.1);
      double density = std::exp(rig.log_density(y));
      double cdf = rig.cdf(y);
      subject.set_marginals(other.first, other.second);
      density += std::exp(rig.log_density(y));
      cdf += rig.cdf(y);
      subject.set_marginals(Vector{{0.2, other.first}}, Vector{{0.1, other.second}});
      CHECK_THAT(rig.log_density(y), close_to(std::log(density / 2), 1e-12));
      CHECK_THAT(rig.cdf(y), WithinAbs(cdf / 2, 1e-12));
      for (const double p : {1e-5, 0.025, 0.3, 0.5, 0.975, 1 - 1e-5}) {
        CAPTURE(p);
        const double q = rig.quantile(p);
        if (subject.counts) {
          CHECK((q == std::floor(q) && rig.cdf(q) >= p && rig.cdf(q - 1) < p));
        } else {
          CHECK_THAT(rig.cdf(q), WithinAbs(p, 1e-7));
        }
      }
    }
  }
}

TEST_CASE("every CRPS is the integral that defines it") {
  for (Subject& subject : likelihood_subjects()) {
    if (!subject.cdf) continue;
    const Rig& rig = subject.rig;
    for (const Index components : {1, 24}) {
      subject.set_marginals(Vector::LinSpaced(components, -0.5, 2), Vector::LinSpaced(components, 0.05, 0.3));
      for (const double y : {subject.targets.front(), subject.targets.back()}) {
        CAPTURE(subject.name, components, y);
        double expected = 0;
        if (subject.counts) {
          for (int k = 0; k < 400; ++k) expected += std::pow(rig.cdf(k) - (k >= y ? 1 : 0), 2);
        } else {
          std::vector<double> below{y};
          std::vector<double> above{y};
          for (int i = -40; i <= 40; ++i) {
            const double t = 0.2 * std::sinh(0.2 * i);
            (t < y ? below : above).push_back(t);
          }
          for (const auto& [t, weight] : simpson_nodes(below)) expected += weight * std::pow(rig.cdf(t), 2);
          for (const auto& [t, weight] : simpson_nodes(above)) expected += weight * std::pow(1 - rig.cdf(t), 2);
        }
        CHECK_THAT(rig.crps(y), WithinRel(expected, 2e-6));
      }
    }
  }
}

TEST_CASE("every likelihood takes a marginal with no variance") {
  for (Subject& subject : likelihood_subjects()) {
    CAPTURE(subject.name);
    subject.set_marginals(0.4, 0);
    const Rig& rig = subject.rig;
    const double y = subject.targets.front();
    CHECK_THAT(rig.log_density(y), close_to(subject.log_density(y, 0.4), 1e-7));
    CHECK_THAT(rig.moments().aleatoric, close_to(subject.moments(0.4).aleatoric, 1e-12));
    CHECK_THAT(rig.moments().epistemic, WithinAbs(subject.moments(0.4).epistemic, 1e-15));
    if (subject.cdf) CHECK_THAT(rig.cdf(y), WithinAbs(subject.cdf(y, 0.4), 1e-7));
    for (const Objective objective : {Objective::elbo, Objective::predictive}) {
      const Rig::Term term = rig.term(objective, y);
      CHECK(std::isfinite(term.value + term.mean.sum() + term.variance.sum() + term.parameters.sum()));
    }
  }
}

}  // namespace
}  // namespace gpstack::test
