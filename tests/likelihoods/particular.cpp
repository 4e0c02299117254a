// Starts, encodings, units and extreme inputs.
#include "likelihoods/subjects.hpp"
#include "support/catch.hpp"

namespace gpstack::test {
namespace {

static_assert(Likelihood<WaitingTime> && Likelihood<Softmax> && !Likelihood<Parameter>);
static_assert(detail::traits_of<Gaussian>.gaussian && !detail::traits_of<Heteroscedastic>.gaussian);
static_assert(detail::traits_of<Heteroscedastic>.takes_known_noise && !detail::traits_of<StudentT>.takes_known_noise);
static_assert(detail::traits_of<Softmax>.classifier && !detail::traits_of<Poisson>.classifier);

LikelihoodStart start_from(const Matrix& targets) { return {.targets = targets, .scales = Scales::of(targets)}; }

std::string refusal_of(const detail::AnyLikelihood& likelihood, const Matrix& targets) {
  return message_of([&] { likelihood->check(view(targets), 10); });
}

TEST_CASE("a mixture of two narrow Gaussians is not matched by one") {
  Rig rig = Rig::of(Gaussian{.variance = fixed(0.0)});
  rig.mean = Vector{{-1, 1}};
  rig.variance = Vector{{0.01, 0.01}};
  CHECK_THAT(rig.moments().epistemic, WithinRel(1.01, 1e-14));
  CHECK_THAT(rig.log_density(0), WithinRel(log_normal(1, 0.01), 1e-14));
  CHECK_THAT(rig.quantile(0.25), WithinAbs(-1, 1e-9));
  CHECK_THAT(rig.quantile(0.975), WithinAbs(1 + 0.1 * 1.6448536269514722, 1e-9));
}

TEST_CASE("large means cost a mixture no digits") {
  for (Rig rig :
       {Rig::of(Gaussian{.variance = 1e-6}), Rig::of(StudentT{.scale = 1e-3}), Rig::of(LogisticNoise{.scale = 1e-3})}) {
    rig.mean = Vector{{-0x1p-10, 0, 0x1p-10}};
    rig.variance = Vector::Constant(3, 1e-6);
    const double crps = rig.crps(0);
    const double quantile = rig.quantile(0.9);
    rig.mean.array() += 1e9;
    CHECK(rig.moments().mean == 1e9);
    CHECK_THAT(rig.moments().epistemic, WithinRel(1e-6 + 0x1p-20 * 2 / 3, 1e-12));
    // Doubles near 1e9 are 1.2e-7 apart.
    CHECK_THAT(rig.quantile(0.9) - 1e9, WithinAbs(quantile, 2.4e-7));
    CHECK_THAT(rig.crps(1e9), WithinAbs(crps, 2.4e-7));
  }
}

TEST_CASE("a Gaussian with no variance at all is a point mass") {
  Rig rig = Rig::of(Gaussian{.variance = fixed(0.0)});
  rig.mean(0) = 2;
  CHECK((rig.cdf(1.9) == 0 && rig.cdf(2) == 1 && rig.quantile(0.1) == 2 && rig.crps(5) == 3));
  CHECK((rig.log_density(2) == detail::unbounded && rig.log_density(3) == -detail::unbounded));
  CHECK_THAT(message_of([&] { rig.term(Objective::elbo, 2); }), mentions("likelihood.variance is 0"));
  rig.mean = Vector{{2, 4}};
  rig.variance = Vector::Zero(2);
  CHECK((rig.cdf(3) == 0.5 && rig.crps(3) == 0.5));
  CHECK_THAT(rig.quantile(0.3), WithinAbs(2, 1e-14));
  CHECK_THAT(rig.quantile(0.7), WithinAbs(4, 1e-14));
}

TEST_CASE("Gaussian noise is each column's own, or shared in the units of column 0") {
  LikelihoodStart start{.scales = {Vector{{5, -1}}, Vector{{2, 2e6}}}, .noise_share = 0.25};
  CHECK(Rig::of(Gaussian{}, start).get("variance") == Vector{{1, 1e12}});
  CHECK_THAT(message_of([&] { Rig::of(Gaussian{.variance = {1, 2, 3}}, start); }),
             mentions("likelihood.variance has 3 values"));
  start.shared_noise = true;
  Rig shared = Rig::of(Gaussian{}, start);
  shared.column = 1;
  CHECK((shared.get("variance").size() == 1 && shared.likelihood->noise()() == 1));
  CHECK(shared.moments().aleatoric == 1e12);
  CHECK_THAT(message_of([&] { Rig::of(Gaussian{.variance = {1, 2}}, start); }), mentions("one model for each column"));
}

TEST_CASE("a rescaled and shifted column gives the same answers in its units") {
  for (const double unit : {1e-9, 1e9}) {
    Matrix targets(7, 2);
    targets.col(0) = Vector{{0.1, -0.4, 0.9, 1.3, 0.2, 30, -1}};
    targets.col(1) = unit * (targets.col(0).array() + 3);
    const LikelihoodStart start = start_from(targets);
    for (Rig a : {Rig::of(Gaussian{}, start), Rig::of(StudentT{}, start), Rig::of(Heteroscedastic{}, start)}) {
      CAPTURE(unit, a.likelihood->describe());
      CHECK(a.layout.scales.spread.head(2) == start.scales.spread);
      a.variance.fill(0.3);
      Rig b = a;
      b.column = 1;
      b.mean(0) = 3 * unit;
      b.variance(0) *= unit * unit;
      CHECK_THAT(b.log_density(5 * unit) + std::log(unit), WithinAbs(a.log_density(2), 1e-9));
      CHECK_THAT(b.quantile(0.9) / unit - 3, WithinRel(a.quantile(0.9), 1e-9));
      CHECK_THAT(b.crps(5 * unit) / unit, WithinRel(a.crps(2), 1e-9));
      for (const Objective objective : {Objective::elbo, Objective::predictive}) {
        const Rig::Term term = b.term(objective, 5 * unit);
        CHECK_THAT(term.value + std::log(unit), WithinAbs(a.term(objective, 2).value, 1e-9));
        CHECK(term.parameters(0) == 0);
        CHECK_THAT(term.parameters(1) * b.parameters().begin()->parameter->value()(1),
                   WithinRel(a.term(objective, 2).parameters(0) * a.parameters().begin()->parameter->value()(0), 1e-8));
      }
    }
  }
}

TEST_CASE("a wrong target is named with its row and the encoding") {
  const auto bernoulli = detail::erase_likelihood(Bernoulli{});
  const auto softmax = detail::erase_likelihood(Softmax{});
  const auto poisson = detail::erase_likelihood(Poisson{});
  CHECK_THAT(refusal_of(bernoulli, Vector{{1, -1}}), mentions("row 11 is -1") && mentions("labels 0 and 1"));
  CHECK_THAT(refusal_of(softmax, Vector{{0, 1, 2.5}}), mentions("row 12 is 2.5") && mentions("whole-number labels"));
  CHECK_THAT(refusal_of(softmax, Vector{{0, 2e9}}), mentions("row 11") && mentions("0 to 999"));
  CHECK_THAT(refusal_of(poisson, Matrix{{0, 4}, {1, -2}}), mentions("row 11, column 1 is -2") && mentions("counts"));
  CHECK_THAT(refusal_of(poisson, Vector{{detail::unbounded, 1}}), mentions("row 10 is inf"));
  for (const auto& classifier : {bernoulli, softmax}) {
    CHECK_THAT(refusal_of(classifier, Matrix::Identity(3, 3)), mentions("one-hot") && mentions("row 10"));
    CHECK(refusal_of(classifier, Matrix{{0, 1}, {1, 1}, {std::nan(""), 0}}).empty());
  }
}

TEST_CASE("the class count comes from the labels, a file or the user, and never shrinks") {
  Rig rig = Rig::of(Softmax{}, start_from(Vector{{0, 2, 1}}));
  CHECK((rig.layout.latents == 3 && rig.layout.located == 3 && rig.layout.outputs == 3));
  CHECK_THAT(refusal_of(rig.likelihood, Vector{{0, 3}}), mentions("0 to 2"));
  CHECK(rig.likelihood->initialize(start_from(Vector{{0, 1}})).latents == 3);
  CHECK(rig.likelihood->initialize(start_from(Vector{{0, 4}})).latents == 5);
  CHECK(Rig::of(Softmax{}, start_from(Matrix{{0, 2}, {1, 1}})).layout.scales.size() == 6);
  const LikelihoodStart loaded{.scales = Scales::standard(1), .saved_latents = 7};
  CHECK(Rig::of(Softmax{}, loaded).layout.latents == 7);
  CHECK_THAT(message_of([&] { Rig::of(Softmax{.classes = 4}, loaded); }), mentions("saved model has 7"));
  CHECK_THAT(message_of([] { Rig::of(Softmax{.classes = 2}, start_from(Vector{{0, 2}})); }), mentions("0 to 1"));
  for (const Index classes : {-1, 1, 1000000}) {
    CHECK_THAT(message_of([&] { Rig::of(Softmax{.classes = classes}); }), mentions("likelihood.classes"));
  }
}

TEST_CASE("softmax probabilities of three classes match a grid, for one component or many") {
  Rig rig = Rig::of(Softmax{.classes = 3});
  const Vector mean{{0.5, -1, 0}};
  const Vector variance{{1, 2, 0.3}};
  Vector expected = Vector::Zero(3);
  for (int i = 0; i < 25 * 25 * 25; ++i) {
    const Vector z = 0.5 * (Eigen::Vector3i(i % 25, i / 25 % 25, i / 625).cast<double>().array() - 12);
    const Vector odds = (mean + variance.cwiseSqrt().cwiseProduct(z)).array().exp();
    expected += std::exp(-0.5 * z.squaredNorm()) * odds / odds.sum();
  }
  expected /= expected.sum();
  for (const Index components : {1, 128}) {
    rig.mean = mean.transpose().replicate(components, 1);
    rig.variance = variance.transpose().replicate(components, 1);
    for (Index k = 0; k < 3; ++k) {
      const Moments<double> y = rig.moments(k);
      CHECK_THAT(y.mean, WithinAbs(expected(k), 1e-2));
      CHECK_THAT(y.epistemic + y.aleatoric, WithinAbs(y.mean * (1 - y.mean), 1e-12));
      CHECK_THAT(rig.log_density(static_cast<double>(k)), WithinAbs(std::log(y.mean), 1e-12));
    }
  }
}

TEST_CASE("Poisson is accurate at a count of a million") {
  Rig rig = Rig::of(Poisson{});
  for (const double variance : {1e-8, 9e-7, 1.1e-6, 1e-4}) {
    CAPTURE(variance);
    rig.mean(0) = std::log(1.0005e6);
    rig.variance(0) = variance;
    double density = 0;
    for (const auto& [f, weight] : brute_nodes(rig.mean(0), variance, std::log(1e6))) {
      density += std::exp(weight + 1e6 * f - std::exp(f) - std::lgamma(1e6 + 1));
    }
    CHECK_THAT(rig.log_density(1e6), WithinAbs(std::log(density), 1e-7));
    CHECK_THAT(rig.cdf(1e6) - rig.cdf(1e6 - 1), WithinRel(density, 1e-6));
    const double q = rig.quantile(0.975);
    CHECK((rig.cdf(q) >= 0.975 && rig.cdf(q - 1) < 0.975));
  }
  rig.variance(0) = 0;
  double cdf = 0;
  double crps = 0;
  for (int k = 990000; k < 1010000; ++k) {
    cdf += std::exp(k * rig.mean(0) - 1.0005e6 - std::lgamma(k + 1.0));
    crps += std::pow(cdf - (k >= 1000000 ? 1 : 0), 2);
    if (k % 2000 == 0) CHECK_THAT(rig.cdf(k), WithinAbs(cdf, 1e-8));
  }
  CHECK_THAT(rig.crps(1e6), WithinRel(crps, 1e-6));
}

TEST_CASE("densities hold under marginals far wider than the likelihood") {
  for (Rig rig : {Rig::of(StudentT{.scale = 1e-6, .degrees = 5}), Rig::of(LogisticNoise{.scale = 1e-6})}) {
    rig.variance(0) = 1;
    const Rig::Term term = rig.term(Objective::predictive, 5);
    CHECK_THAT(term.value, WithinAbs(log_normal(5, 1), 1e-7));
    CHECK_THAT(term.mean(0), WithinRel(5, 1e-3));
    CHECK_THAT(rig.cdf(1), WithinAbs(phi_of(1, 1), 1e-7));
  }
  // σ(f) differs from a step by a symmetric spread of variance π² / 3.
  Rig labels = Rig::of(Bernoulli{});
  labels.mean(0) = -2e3;
  labels.variance(0) = 1e6;
  const double expected = phi_of(-2e3, 1e6 + std::numbers::pi * std::numbers::pi / 3);
  CHECK_THAT(labels.moments().mean, WithinRel(expected, 1e-6));
  CHECK_THAT(labels.log_density(1), WithinAbs(std::log(expected), 1e-7));
  // A noise latent that is all but certain, and an outlier that it cannot explain.
  Rig noisy = Rig::of(Heteroscedastic{.variance = 1});
  noisy.variance(1) = 1e-4;
  double density = 0;
  const double log_density = noisy.log_density(300);
  for (const auto& [g, weight] : brute_nodes(0, 1e-4, 3)) {
    density += std::exp(weight + log_normal(300, std::exp(g)) - log_density);
  }
  CHECK_THAT(density, WithinAbs(1, 1e-6));
}

TEST_CASE("Student-t starts unmoved by an outlier, and may be a Cauchy") {
  const Vector targets{{-2, -1, 0, 1, 1e4}};
  CHECK_THAT(Rig::of(StudentT{}, start_from(targets)).get("scale")(0), WithinRel(1.4826 * std::sqrt(0.1), 1e-12));
  const Rig cauchy = Rig::of(StudentT{.scale = 2, .degrees = fixed(1.0)});
  CHECK((cauchy.moments().mean == 0 && cauchy.moments().aleatoric == detail::unbounded));
  CHECK_THAT(cauchy.quantile(0.975), WithinRel(2 * std::tan(0.475 * std::numbers::pi), 1e-6));
  CHECK_THAT(cauchy.log_density(2), WithinAbs(-std::log(4 * std::numbers::pi), 1e-7));
  CHECK_THAT(cauchy.crps(0), WithinRel(2 * std::log(4.0) / std::numbers::pi, 1e-5));
}

TEST_CASE("a user's likelihood gets its name, parameters and latent scales by default") {
  const LikelihoodStart start = start_from(Matrix{{100, 1}, {300, 5}});
  Rig shifted = Rig::of(LogisticNoise{}, start);
  CHECK(shifted.likelihood->describe() == "custom");
  CHECK(shifted.get("scale") == Vector::Ones(2));
  CHECK(shifted.layout.scales.centre == Vector{{200, 3}});
  CHECK(shifted.layout.scales.spread == Vector{{100, 2}});
  const Rig linked = Rig::of(WaitingTime{}, start);
  CHECK_THAT(linked.layout.scales.centre(0), WithinRel(std::log(200.0), 1e-12));
  CHECK(linked.layout.scales.spread == Vector::Ones(2));
  const auto three_scales = [&] { Rig::of(LogisticNoise{.scale = {1, 2, 3}}, start); };
  CHECK_THAT(message_of(three_scales), mentions("likelihood.scale has 3 values"));
}

/// Adds the optional members.
struct PositiveNoise : WaitingTime {
  Parameter variance{};

  void visit(const Visitor& visitor) { visitor("variance", variance, role::noise); }
  static std::string describe() { return "positive"; }
  static bool accepts(double y) { return y > 0; }
  static std::string expects() { return "times above zero"; }
};

TEST_CASE("a user's likelihood may name itself, check targets and have a noise that follows their units") {
  Rig rig = Rig::of(PositiveNoise{}, start_from(Vector{{10, 30}}));
  CHECK_THAT(rig.get("variance")(0), WithinRel(10, 1e-14));
  rig.likelihood->initialize(start_from(Vector{{100, 300}}));
  CHECK_THAT(rig.get("variance")(0), WithinRel(10, 1e-14));
  CHECK(rig.parameters().begin()->parameter->unit(0, 0) == 1e4);
  CHECK_THAT(refusal_of(rig.likelihood, Vector{{1, 0}}),
             mentions("row 11 is 0; the positive likelihood expects times"));
}

TEST_CASE("the CRPS of a very large mixture of Gaussians is near the sum over its pairs") {
  detail::Random random(1);
  std::vector<detail::WeightedGaussian> parts(4200);
  for (auto& part : parts) part = {random.uniform(), 1e3 + random.normal(), std::exp(2 * random.normal())};
  const double actual = detail::GaussianMixture(parts).crps(1000.7);
  double expected = 0;
  for (const auto& a : parts) {
    expected += a.weight * detail::mean_absolute(a.mean - 1000.7, a.deviation);
    for (const auto& b : parts) {
      expected -=
          a.weight * b.weight * detail::mean_absolute(a.mean - b.mean, std::hypot(a.deviation, b.deviation)) / 2;
    }
  }
  CHECK_THAT(actual, WithinRel(expected, 1e-3));
}

}  // namespace
}  // namespace gpstack::test
