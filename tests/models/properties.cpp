// What holds for any data: seeded cases over shapes, kernels and scales, and accuracy under ill-conditioning.
#include "gpstack/gpstack.hpp"
#include "support/numeric.hpp"

namespace gpstack::test::properties {
using namespace numeric;

/// Data at unit scale, and the same data with each column in other units.
struct Case {
  AnyKernel kernel;
  Matrix x{};
  Matrix y{};
  Matrix far_x{};
  Matrix far_y{};
  double scale{};
  double shift{};
};

template <class Check>
void for_each_case(std::uint64_t count, const Check& check) {
  const std::vector<AnyKernel> kernels{RBF{},
                                       Matern12{},
                                       Matern32{},
                                       Matern52{},
                                       RationalQuadratic{},
                                       RBF{} + Matern32{},
                                       Matern52{} * Periodic{},
                                       RBF{} + White{}};
  for (std::uint64_t seed = 0; seed < count; ++seed) {
    detail::Random random(seed);
    const auto magnitude = [&] { return std::pow(10.0, 18 * random.uniform() - 9); };
    const Index rows = 2 + random.below(seed % 5 == 0 ? 130 : 30);
    const Sample s = smooth_sample(rows, 1 + random.below(4), 0.2, seed);
    Case c{kernels[seed % kernels.size()], s.x, s.y, s.x, {}, magnitude()};
    c.shift = 100 * c.scale * random.normal();
    c.far_y = affine(c.y, c.scale, c.shift);
    for (Index j = 0; j < s.x.cols(); ++j) {
      const double unit = magnitude();
      c.far_x.col(j) = affine(column_of(s.x, j), unit, 100 * unit * random.normal());
    }
    CAPTURE(seed, rows, s.x.cols(), c.scale, c.kernel.describe());
    check(c);
  }
}

TEST_CASE("other units give the same model") {
  for_each_case(32, [](const Case& c) {
    const auto check = [&](auto near, const FitOptions& options) {
      auto far = near;
      const double objective = near.fit(c.x, c.y, options).objective;
      CHECK_THAT(far.fit(c.far_x, c.far_y, options).objective + static_cast<double>(c.x.rows()) * std::log(c.scale),
                 WithinAbs(objective, 1e-4));
      const Prediction expected = near.predict(rows_from(c.x, 0, 2));
      const Prediction actual = far.predict(rows_from(c.far_x, 0, 2));
      CHECK(gap(affine(actual.mean, 1 / c.scale, -c.shift / c.scale), expected.mean) < 1e-5);
      CHECK(gap(affine(actual.variance, 1 / (c.scale * c.scale)), expected.variance) < 1e-5);
    };
    check(ExactGP{c.kernel, LinearMean{}, Gaussian{}}, {.steps = 5});
    INFO("deep");
    check(DeepGP{c.kernel, LinearMean{}, Gaussian{}, {.depth = 1, .inducing = 6}}, {.steps = 10});
    INFO("with a hidden layer");
    check(DeepGP{c.kernel, ConstantMean{}, Gaussian{}, {.width = 2, .inducing = 6, .skip = Skip::learned}},
          {.steps = 10, .batch = 16});
    INFO("other likelihoods");
    check(DeepGP{c.kernel, ConstantMean{}, Heteroscedastic{}, {.inducing = 6}}, {.steps = 10, .batch = 16});
    check(DeepGP{c.kernel, ConstantMean{}, StudentT{}, {.depth = 1, .inducing = 6}}, {.steps = 3, .batch = 16});
  });
}

TEST_CASE("a whole default fit of a tiny or huge sine is the fit at unit scale") {
  const Matrix x = grid(30, 0, 6);
  const Matrix y = mapped(x, [](double t) { return std::sin(t); });
  ExactGP unit{RBF{}, ZeroMean{}, Gaussian{}};
  const auto start = unit;
  unit.fit(x, y);
  for (const double scale : {1e-6, 1e9, 1e-60, 1e60}) {
    CAPTURE(scale);
    auto gp = start;
    gp.fit(x, affine(y, scale));
    CHECK(gap(affine(gp.predict(grid(9, 0, 6)).mean, 1 / scale), unit.predict(grid(9, 0, 6)).mean) < 1e-6);
    CHECK(relative_gap(affine(gp.predict(grid(9, 0, 6)).variance, 1 / (scale * scale)),
                       unit.predict(grid(9, 0, 6)).variance) < 0.02);
  }
}

TEST_CASE("default exact fits end with finite numbers, and variances that add up") {
  for_each_case(48, [](const Case& c) {
    ExactGP gp{c.kernel, ConstantMean{}, Gaussian{}};
    const FitReport report = gp.fit(c.far_x, c.far_y);
    CHECK(report.converged);
    const Prediction p = gp.predict(affine(c.far_x, 1.001));
    CHECK(p.mean.allFinite());
    CHECK(p.epistemic.minCoeff() >= 0);
    CHECK(gap(p.variance, p.epistemic + p.aleatoric) == 0);
  });
}

TEST_CASE("row order does not matter to an exact GP") {
  for_each_case(24, [](const Case& c) {
    ExactGP forward{c.kernel, ConstantMean{}, Gaussian{}};
    auto backward = forward;
    const double objective = forward.fit(c.far_x, c.far_y, {.steps = 4}).objective;
    CHECK_THAT(
        backward.fit(Matrix(c.far_x.colwise().reverse()), Matrix(c.far_y.colwise().reverse()), {.steps = 4}).objective,
        WithinAbs(objective, 1e-6));
    CHECK(gap(backward.predict(c.far_x).mean, forward.predict(c.far_x).mean) < 1e-6 * c.scale);
  });
}

TEST_CASE("with fixed parameters, another row never raises a variance") {
  for_each_case(24, [](const Case& c) {
    ExactGP gp{c.kernel, ConstantMean{}, Gaussian{}};
    gp.fit(c.far_x, c.far_y, {.steps = 2});
    Matrix before = Matrix::Constant(c.x.rows(), 1, std::numeric_limits<double>::max());
    for (Index rows = 0; rows <= c.x.rows(); rows += 1 + rows / 4) {
      gp.condition(rows_from(c.far_x, 0, rows), rows_from(c.far_y, 0, rows));
      const Matrix variance = gp.predict_f(c.far_x).variance;
      CHECK((variance - before).maxCoeff() < 1e-12 * c.scale * c.scale);
      before = variance;
    }
  });
}

TEST_CASE("the ELBO at depth 1 never exceeds the exact evidence") {
  for_each_case(24, [](const Case& c) {
    DeepGP sparse{c.kernel, ConstantMean{}, Gaussian{}, {.depth = 1, .inducing = 20}};
    sparse.fit(c.far_x, c.far_y, {.steps = 20});
    ExactGP exact{c.kernel, ConstantMean{}, Gaussian{}};
    exact.condition(c.far_x, c.far_y);
    for (const std::string& name : exact.parameter_names())
      exact.set(name, sparse.get(name.starts_with("kernel") ? "layers.0." + name : name));
    CHECK(sparse.elbo(c.far_x, c.far_y) <= exact.log_marginal_likelihood() + 1e-9);
  });
}

TEST_CASE("every instruction set gives the same fit, to rounding") {
  const Sample s = smooth_sample(101, 3);
  const auto check = [&](const auto& start) {
    Matrix first;
    on_every_instruction_set([&] {
      auto gp = start;
      gp.fit(s.x, s.y, {.steps = 4});
      const Prediction p = gp.predict(rows_from(s.x, 0, 3));
      if (first.size() == 0) first = beside(p.mean, p.variance);
      CHECK(gap(beside(p.mean, p.variance), first) < 1e-7);
    });
  };
  check(ExactGP{Matern52{}, ConstantMean{}, Gaussian{}});
  check(DeepGP{Matern52{}, ConstantMean{}, Gaussian{}, {.inducing = 21}});
}

TEST_CASE("errors grow no faster than the condition number, and the report says when they matter") {
  constexpr double epsilon = std::numeric_limits<double>::epsilon();
  const Matrix x = normals(120, 1, 1);
  const Matrix queries = grid(15, -2, 2);
  const Wide k = wide_rbf(x, x, 1, 1);
  const Wide cross = wide_rbf(x, queries, 1, 1);
  Matrix top = Matrix::Ones(120, 1);
  for (int round = 0; round < 30; ++round) top = product(narrowed(k), top.normalized());

  // K's least eigenvalue is far below any noise here, so the noise sets the condition number.
  for (const double condition : {1e2, 1e4, 1e6, 1e8, 1e10, 1e12, 1e13, 1e14}) {
    const double noise = top.norm() / condition;
    const Matrix y = mapped(x, [](double t) { return std::sin(2 * t); }) + affine(normals(120, 1, 2), std::sqrt(noise));
    ExactGP gp{RBF{.lengthscale = 1.0, .variance = 1.0}, ZeroMean{}, Gaussian{.variance = noise}};
    const FitReport report = gp.condition(x, y);
    const WideGaussian truth(k, noise);
    const Matrix variance = narrowed(Wide::Ones(15, 1) - truth.inner(cross, cross).diagonal());
    const Marginals f = gp.predict_f(queries);
    const double mean_error = gap(f.mean, narrowed(truth.inner(cross, widened(y))));
    const double variance_error = gap(f.variance, variance);
    const double variance_share = gap(f.variance.cwiseQuotient(variance), Matrix::Ones(15, 1));
    const double evidence_error = std::abs(gp.log_marginal_likelihood() - truth.log_density(widened(y)));
    INFO(detail::text("condition ", condition, " (estimate ", detail::rounded(report.condition_number, 2), "): mean ",
                      detail::rounded(mean_error, 2), ", variance ", detail::rounded(variance_error, 2), " (share ",
                      detail::rounded(variance_share, 2), "), evidence ", detail::rounded(evidence_error, 2),
                      ", warnings ", report.warnings.size()));
    CHECK(report.jitter == 0);
    CHECK(std::abs(std::log10(report.condition_number / condition)) < 0.5);
    CHECK(mean_error < 10 * epsilon * std::sqrt(condition));
    CHECK(variance_error < 120 * epsilon);  // the bound on a sum of 120 squares that is at most 1
    CHECK(evidence_error < 10 * epsilon * condition);
    if (variance_share > 1e-3 || evidence_error > 1e-2) CHECK(warns_of(report.warnings, "condition number"));
    if (condition < 1e11) CHECK(report.warnings.empty());
  }
}

TEST_CASE("one, two and three threads give the same bits") {
  const RestoreSettings restore;
  const Sample s = smooth_sample(410, 3);
  const auto check = [&](const auto& start, const Matrix& y, const FitOptions& options) {
    std::vector<Matrix> first;
    for (const int count : {1, 2, 3}) {
      CAPTURE(count);
      set_threads(count);
      auto gp = start;
      const FitReport report = gp.fit(s.x, y, options);
      const Marginals f = gp.predict_f(rows_from(s.x, 0, gp.get("mean.value").size() > 1 ? 20 : 200));
      const std::vector<Matrix> results{column(report.history), gp.coordinates(), f.mean, f.variance,
                                        gp.sample_f(s.x).front()};
      if (first.empty()) first = results;
      for (std::size_t i = 0; i < results.size(); ++i) CHECK(gap(results[i], first[i]) == 0);
    }
  };
  check(ExactGP{Matern32{}, ConstantMean{}, Gaussian{}}, s.y, {.steps = 3});
  check(ExactGP{RBF{}, ConstantMean{}, Bernoulli{}}, signs_of(s.y), {.steps = 1});
  check(ExactGP<RBF, ConstantMean, Gaussian, float>{}, s.y, {.steps = 3});
  check(DeepGP{RBF{}, ConstantMean{}, Softmax{}, {.depth = 3, .inducing = 70}}, thirds_of(s.y),
        {.steps = 4, .batch = 300});
  check(DeepGP<RBF, ConstantMean, Gaussian, float>{{}, {}, {}, {.inducing = 50}}, s.y, {.steps = 4, .batch = 300});
}

TEST_CASE("kernel() is the same function in another model, on other rows") {
  const Sample s = smooth_sample(60, 2);
  const Matrix x = affine(s.x, 1, 5);
  const Matrix other = affine(rows_from(s.x, 0, 20), 3, 9);
  for (const AnyKernel& kernel : std::vector<AnyKernel>{ArcCosine{}, RBF{} * Linear{}, Warp{Network{{4, 2}}, RBF{}},
                                                        Polynomial{} + SpectralMixture{.components = 2},
                                                        on({1}, Periodic{}) * (Matern32{} + Constant{})}) {
    INFO(kernel.describe());
    ExactGP first{kernel, ZeroMean{}, Gaussian{fixed(0.01)}};
    first.fit(x, s.y, {.steps = 10});
    ExactGP second{first.kernel(), ZeroMean{}, Gaussian{fixed(0.01)}};
    CHECK_THAT(second.condition(other, rows_from(s.y, 0, 20)).objective,
               WithinRel(first.condition(other, rows_from(s.y, 0, 20)).objective, 1e-9));
  }
}

TEST_CASE("a model has a default constructor only if its parts do, so any model goes into a pair") {
  using Plain = ExactGP<RBF, ZeroMean, Gaussian>;
  using Composed = SeriesGP<decltype(Matern32{} + Matern12{}), ZeroMean, Gaussian>;
  STATIC_REQUIRE(std::is_default_constructible_v<Plain>);
  STATIC_REQUIRE(!std::is_default_constructible_v<Composed>);
  const std::pair<Composed, int> held{Composed{Matern32{.variance = 2.0} + Matern12{}}, 1};
  CHECK(held.first.get("kernel.0.variance")(0, 0) == 2);
  CHECK_FALSE(Plain().is_ready());
}

}  // namespace gpstack::test::properties
