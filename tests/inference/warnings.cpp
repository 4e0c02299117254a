// Each doubt about a fit is reported under its own kind, and a good fit says nothing.
#include "gpstack/gpstack.hpp"
#include "support/numeric.hpp"

namespace gpstack::test::warnings {
using namespace numeric;

inline auto exact() { return ExactGP{RBF{}, ConstantMean{}, Gaussian{}}; }
inline auto deep(Index depth, Index inducing) {
  return DeepGP{RBF{}, ConstantMean{}, Gaussian{}, {.depth = depth, .inducing = inducing}};
}
inline Matrix sine_of(const Matrix& x, double rate = 1) {
  return mapped(x, [rate](double t) { return std::sin(rate * t); });
}

TEST_CASE("a good fit says nothing, with or without noise") {
  const Matrix x = grid(60, 0, 6);
  CHECK(exact().fit(x, sine_of(x)).warnings.empty());
  const Sample s = smooth_sample(150, 2);
  CHECK(exact().fit(s.x, s.y).warnings.empty());
  CHECK(exact().fit(s.x, Observed{s.y, Vector::Constant(150, 0.02)}).warnings.empty());
  CHECK(ExactGP<RBF, ConstantMean, Gaussian, float>{}.fit(s.x, s.y).warnings.empty());
  CHECK(deep(2, 20).fit(s.x, s.y, {.steps = 600}).warnings.empty());
  CHECK(ExactGP{RBF{}, ConstantMean{}, Poisson{}}.fit(s.x, counts_of(s.y)).warnings.empty());
}

TEST_CASE("classes with a gap between them are not said to have unfitted detail") {
  Matrix x = uniforms(100, 2, 1);
  const Matrix labels = mapped(column_of(x, 0), [](double t) { return t > 0.5; });
  for (Index i = 0; i < x.rows(); ++i) x(i, 0) += 0.3 * labels(i);
  CHECK_FALSE(ExactGP{RBF{}, ConstantMean{}, Bernoulli{}}.fit(x, labels).warns(Warning::structured_residuals));
}

TEST_CASE("targets that are pure noise are no better than a constant") {
  int silent_exact = 0;
  int silent_deep = 0;
  for (std::uint64_t seed = 0; seed < 8; ++seed) {
    const Matrix x = uniforms(200, 2, seed);
    const Matrix y = normals(200, 1, 50 + seed);
    silent_exact += !exact().fit(x, y).warns(Warning::no_better_than_constant);
    silent_deep += !deep(2, 30).fit(x, y, {.steps = 600}).warns(Warning::no_better_than_constant);
  }
  CHECK(silent_exact <= 1);
  CHECK(silent_deep <= 1);
}

TEST_CASE("a parameter at the user's bound is named") {
  const Matrix x = grid(60, 0, 6);
  const RBF cramped{.lengthscale = bounded(0.02, 0.01, 0.05)};
  const FitReport report = ExactGP{cramped, ConstantMean{}, Gaussian{}}.fit(x, sine_of(x));
  CHECK(report.warns(Warning::at_bound));
  CHECK(warns_of(report.warnings, "kernel.lengthscale has ended at its upper bound of 0.05"));
  CHECK(report.warning_kinds.size() == report.warnings.size());
  DeepGP sparse{cramped, ConstantMean{}, Gaussian{}, {.depth = 1, .inducing = 20}};
  CHECK(sparse.fit(x, sine_of(x), {.steps = 300}).warns(Warning::at_bound));

  const RBF roomy{.lengthscale = bounded(1.0, 0.01, 100)};
  CHECK_FALSE(ExactGP{roomy, ConstantMean{}, Gaussian{}}.fit(x, sine_of(x)).warns(Warning::at_bound));
}

TEST_CASE("fifteen rows in ten columns are too few") {
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    const Matrix x = uniforms(15, 10, seed);
    const Matrix y = sine_of(column_of(x, 0), 6.28) + column_of(x, 1) + affine(normals(15, 1, 50 + seed), 0.2);
    CHECK(ExactGP{Matern52{}, ConstantMean{}, Gaussian{}}.fit(x, y).warns(Warning::too_few_rows));
  }
}

TEST_CASE("a fit that needs no step is judged too") {
  const Matrix x = grid(60, 0, 6);
  CHECK(ExactGP{White{}, ConstantMean{}, Gaussian{}}.fit(x, sine_of(x)).warns(Warning::no_better_than_constant));
  CHECK(exact().fit(column({1}), column({2})).warns(Warning::too_few_rows));
}

TEST_CASE("a rough kernel that passes through the noise is said to have memorised it") {
  const Matrix x = grid(40, 0, 12);
  const Matrix y = sine_of(x) + affine(normals(40, 1, 1), 0.1);
  ExactGP gp{Matern12{}, ConstantMean{}, Gaussian{}};
  CHECK(gp.fit(x, y).warns(Warning::memorised_noise));
  CHECK(gp.get("likelihood.variance")(0) < 1e-4);
}

TEST_CASE("copies of noisy rows are reported, and copies of clean rows are not") {
  const Sample s = smooth_sample(60, 2, 0.3);
  const Matrix twice = detail::stacked(s.x, s.x);
  const FitReport report = ExactGP{Matern32{}, ConstantMean{}, Gaussian{}}.fit(twice, detail::stacked(s.y, s.y));
  CHECK(report.warns(Warning::repeated_rows));
  CHECK(warns_of(report.warnings, "60 of 120 rows"));
  const Matrix rounded = mapped(s.y, [](double v) { return static_cast<float>(v); });
  CHECK(exact().fit(twice, detail::stacked(s.y, rounded)).warns(Warning::repeated_rows));
  CHECK(exact().fit(twice, detail::stacked(s.f, s.f)).warnings.empty());
}

TEST_CASE("detail that the inducing points cannot hold is noticed among 100,000 rows") {
  const Matrix x = uniforms(100'000, 1, 1);
  const Matrix y = sine_of(x, 6) + affine(sine_of(x, 20'000), 0.5) + affine(normals(100'000, 1, 2), 0.1);
  const FitReport report = deep(1, 20).fit(x, y, {.steps = 200});
  CHECK(report.warns(Warning::structured_residuals));
  CHECK(warns_of(report.warnings, "more than 20 inducing points"));
}

TEST_CASE("targets that one kernel suits badly are reported") {
  const Matrix x = grid(120, 0, 6);
  const Matrix noise = affine(normals(120, 2, 1), 0.02);
  CHECK(exact().fit(x, beside(sine_of(x), sine_of(x, 14)) + noise).warns(Warning::unlike_targets));
  CHECK(exact().fit(x, beside(sine_of(x), sine_of(x, 1.2)) + noise).warnings.empty());
}

TEST_CASE("the other warnings have kinds too, and each kind has its name") {
  const Sample s = smooth_sample(12, 1);
  CHECK(deep(1, 50).fit(s.x, s.y, {.steps = 0}).warns(Warning::inducing_capped));
  CHECK(exact().fit(s.x, s.y, {.objective = Objective::predictive}).warns(Warning::ignored_option));
  ExactGP interpolating{RBF{}, ZeroMean{}, Gaussian{fixed(0.0)}};
  CHECK(interpolating.condition(column({0, 0, 1}), column({0, 1, 2})).warns(Warning::noise_too_small));
  CHECK(name_of(Warning::too_few_rows) == "too_few_rows");
}

TEST_CASE("outliers within the range of the targets are reported, and a jump is not taken for one") {
  const Matrix x = grid(300, 0, 15);
  Matrix y = sine_of(x) + 0.03 * normals(300, 1, 5);
  for (const Index peak : {31, 157, 283}) y(peak) = -1;
  CHECK(exact().fit(x, y).warns(Warning::stray_targets));
  CHECK(SeriesGP{Matern52{}, ConstantMean{}, Gaussian{}}.fit(x, y).warns(Warning::stray_targets));
  CHECK(deep(1, 30).fit(x, y, {.steps = 300}).warns(Warning::stray_targets));

  const Matrix jump = mapped(x, [](double t) { return t > 7 ? 1.0 : 0.0; }) + 0.01 * normals(300, 1, 5);
  CHECK(!exact().fit(x, jump).warns(Warning::stray_targets));
}

}  // namespace gpstack::test::warnings
