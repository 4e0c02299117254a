// NeighbourGP's fits, draws and warnings, on simulated fields whose truth is known.
#include "gpstack/gpstack.hpp"
#include "support/numeric.hpp"

namespace gpstack::test::neighbours_simulated {
using namespace numeric;

/// A draw of a Matérn field on the unit square, with noise of deviation 0.1.
Sample field(Index rows, double lengthscale, std::uint64_t seed = 1) {
  Sample s{uniforms(rows, 2, seed)};
  ExactGP prior{Matern32{.lengthscale = lengthscale, .variance = 1.0}, ZeroMean{}, Gaussian{}};
  prior.condition(Matrix(0, 2), Matrix(0, 1));
  s.f = prior.sample_f(s.x, {.seed = seed}).front();
  s.y = s.f + affine(normals(rows, 1, seed + 1), 0.1);
  return s;
}

TEST_CASE("thirty neighbours predict a field as well as the exact GP") {
  const Sample s = field(900, 0.2);
  const Matrix x = rows_from(s.x, 0, 600);
  const Matrix y = rows_from(s.y, 0, 600);
  NeighbourGP near{Matern32{}, ConstantMean{}, Gaussian{}};
  const FitReport report = near.fit(x, y);
  CHECK(report.converged);
  CHECK(report.warnings.empty());
  CHECK(report.objective == near.objective().value);
  ExactGP exact{Matern32{}, ConstantMean{}, Gaussian{}};
  exact.fit(x, y);
  const Scores ours = evaluate(near, rows_from(s.x, 600, 300), rows_from(s.y, 600, 300));
  const Scores theirs = evaluate(exact, rows_from(s.x, 600, 300), rows_from(s.y, 600, 300));
  CHECK_THAT(ours.rmse, WithinRel(theirs.rmse, 0.02));
  CHECK_THAT(ours.log_likelihood, WithinAbs(theirs.log_likelihood, 0.02));
}

TEST_CASE("neighbours follow the lengthscales, so idle columns do not hide the ones that matter") {
  const Sample s = smooth_sample(500, 6, 0.05);
  const Matrix y = s.y - s.f + mapped(column_of(s.x, 2), [](double v) { return std::sin(8 * v); });
  NeighbourGP gp{Matern52{}, ConstantMean{}, Gaussian{}, {.neighbours = 10}};
  gp.fit(affine(s.x, 1e3), y);
  CHECK(rms_gap(gp.leave_one_out().mean, y) < 0.1);
}

TEST_CASE("a shear finds the grain of a field, and the neighbours follow it") {
  // The function is constant along x₁ = 200 x₀, so the shear that removes x₀ is −200.
  Matrix x = uniforms(500, 2, 1);
  const Matrix f = mapped(Matrix(x.col(1) - 2 * x.col(0)), [](double v) { return std::sin(8 * v); });
  x.col(1) *= 100;
  NeighbourGP gp{Sheared{Matern52{}}, ZeroMean{}, Gaussian{}, {.neighbours = 10}};
  gp.fit(x, f + affine(normals(500, 1, 2), 0.1));
  CHECK_THAT(gp.get("kernel.shear")(0), WithinRel(-200, 0.01));
  CHECK(rms_gap(gp.leave_one_out().mean, f) < 0.04);
  // Of a part of the kernel it does not slant the metric, but the first column must still count.
  NeighbourGP part{Sheared{Matern52{}} + Constant{}, ZeroMean{}, Gaussian{}, {.neighbours = 10}};
  part.fit(x, f + affine(normals(500, 1, 2), 0.1));
  CHECK(rms_gap(part.leave_one_out().mean, f) < 0.06);
}

TEST_CASE("a fit to many rows learns on some, ends on all, and resumes to the same bits") {
  const Matrix x = uniforms(17000, 2, 1);
  const Matrix y =
      mapped(x, [](double v) { return std::sin(15 * v); }).rowwise().prod() + affine(normals(17000, 1, 2), 0.2);
  const NeighbourGP blank{Matern52{}, ZeroMean{}, Gaussian{}, {.neighbours = 6}};
  auto whole = blank;
  const FitReport report = whole.fit(x, y);
  CHECK(report.converged);
  CHECK_THAT(whole.get("likelihood.variance")(0), WithinRel(0.04, 0.05));
  CHECK_THAT(report.history.back(), WithinRel(report.objective, 0.01));
  // It is paused early and late in the first stage, where the objective is an estimate.
  auto stopped = blank;
  FitReport resumed;
  for (const Index step : {Index{2}, report.steps - 5, report.steps + 1})
    resumed = stopped.fit(x, y, {.progress = [step](const Progress& now) { return now.step != step; }});
  CHECK(resumed.history == report.history);
  CHECK(stopped.coordinates() == whole.coordinates());
}

TEST_CASE("joint draws at many points have the exact posterior's spread and texture") {
  const Sample s = field(150, 0.15);
  const Matern32 kernel{.lengthscale = 0.15, .variance = 1.0};
  NeighbourGP near{kernel, ZeroMean{}, Gaussian{.variance = 0.01}, {.neighbours = 20}};
  ExactGP exact{kernel, ZeroMean{}, Gaussian{.variance = 0.01}};
  near.condition(s.x, s.y);
  exact.condition(s.x, s.y);
  const Matrix places = uniforms(300, 2, 5);
  const Matrix expected = exact.covariance_f(places);
  CHECK(relative_gap(near.covariance_f(places), expected) < 0.05);
  constexpr Index count = 2000;
  const Matrix mean = exact.predict_f(places).mean;
  Matrix deviations(places.rows(), count);
  for (Index n = 0; const Matrix& draw : near.sample_f(places, {.count = count})) deviations.col(n++) = draw - mean;
  const Matrix some = rows_from(deviations, 0, 40);
  // A sample covariance errs by at most √(2 / count) of the largest variance, which is 0.03.
  CHECK(relative_gap(affine(product(some, transposed(some)), 1.0 / count), expected.topLeftCorner(40, 40)) < 0.12);
}

TEST_CASE("draws of a smooth field under much noise have the variances of the predictions") {
  const Matrix x = uniforms(1000, 2, 1);
  NeighbourGP gp{RBF{.lengthscale = 0.2, .variance = 1.0}, ZeroMean{}, Gaussian{.variance = 0.09}, {.neighbours = 10}};
  gp.condition(x, normals(1000, 1, 2));
  const Matrix places = uniforms(250, 2, 3);
  const Marginals f = gp.predict_f(places);
  Matrix ratios = Matrix::Zero(250, 1);
  for (const Matrix& draw : gp.sample_f(places, {.count = 1000})) {
    for (Index i = 0; i < 250; ++i) ratios(i) += std::pow(draw(i) - f.mean(i), 2) / f.variance(i) / 1000;
  }
  CHECK(gap(ratios, Matrix::Ones(250, 1)) < 0.2);  // Each has a deviation of √(2 / 1000), which is 0.045.
}

TEST_CASE("a category with a gap borrows from another") {
  const Sample s = field(400, 0.3);
  Matrix x = beside(s.x, Matrix::Zero(400, 1));
  for (Index i = 0; i < 400; ++i) x(i, 2) = i % 2 == 1 && s.x(i, 0) < 0.5 ? 1 : 0;
  NeighbourGP gp{on({0, 1}, Matern32{}) * on({2}, Coregion{}), ZeroMean{}, Gaussian{}, {.neighbours = 15}};
  gp.fit(x, s.y);
  // Both categories read one field, and category 1 has seen only its left half.
  CHECK(rms_gap(gp.predict(beside(s.x, Matrix::Ones(400, 1))).mean, s.f) < 0.15);
}

TEST_CASE("draws of a smooth kernel stay bounded on a fine grid with repeated points") {
  NeighbourGP gp{RBF{.lengthscale = 0.3, .variance = 1.0}, ZeroMean{}, Gaussian{}, {.neighbours = 12}};
  gp.condition(Matrix(0, 1), Matrix(0, 1));
  const Matrix places = detail::stacked(grid(2000, 0, 1), grid(2000, 0, 1));
  const Matrix draw = gp.sample_f(places).front();
  CHECK(gap(draw, affine(draw, 0)) < 5);
  CHECK(gap(rows_from(draw, 0, 2000), rows_from(draw, 2000, 2000)) < 1e-3);
  // The slope has a deviation of 1 / lengthscale, so a step of 0.0005 moves by about 0.002.
  CHECK(gap(rows_from(draw, 0, 1999), rows_from(draw, 1, 1999)) < 0.01);
}

TEST_CASE("grids, repeated places and a constant column are fitted") {
  const Matrix sites = mapped(uniforms(400, 2, 1), [](double v) { return std::floor(8 * v) / 8; });
  const Matrix x = beside(sites, Matrix::Constant(400, 1, 5));
  const Matrix f = mapped(sites, [](double v) { return std::sin(4 * v); }).rowwise().sum();
  NeighbourGP gp{Matern52{}, ConstantMean{}, Gaussian{}, {.neighbours = 16}};
  gp.fit(x, f + affine(normals(400, 1, 2), 0.1));
  CHECK(rms_gap(gp.predict(x).mean, f) < 0.05);
  NeighbourGP noiseless{Matern52{}, ConstantMean{}, Gaussian{.variance = fixed(0.0)}, {.neighbours = 16}};
  CHECK(noiseless.condition(x, f).jitter > 0);
  CHECK(gap(noiseless.predict(x).mean, f) < 1e-6);
}

TEST_CASE("classes, counts and heavy tails are fitted with few neighbours") {
  Sample s = smooth_sample(300, 2, 0.1);
  const NeighbourOptions few{.neighbours = 12};
  NeighbourGP classes{Matern32{}, ConstantMean{}, Bernoulli{}, few};
  classes.fit(s.x, signs_of(s.y));
  const Sample fresh = smooth_sample(300, 2, 0.1, 2);
  CHECK(evaluate(classes, fresh.x, signs_of(fresh.f)).accuracy > 0.9);
  NeighbourGP counts{Matern32{}, ConstantMean{}, Poisson{}, few};
  counts.fit(s.x, counts_of(affine(s.f, 1, 2)));
  CHECK(rms_gap(counts.predict_f(s.x).mean, affine(s.f, 1, 3)) < 0.15);
  for (Index row = 0; row < 300; row += 25) s.y(row) += 20;
  NeighbourGP robust{Matern32{}, ConstantMean{}, StudentT{}, few};
  robust.fit(s.x, s.y);
  CHECK(rms_gap(robust.predict(s.x).mean, s.f) < 0.1);
}

/// It repeats, but has no parameter that says so.
struct Wave {
  template <class T>
  T operator()(T r2) const {
    using std::cos, std::sqrt;
    return cos(sqrt(r2 + 1e-30));
  }
};

TEST_CASE("a kernel whose informative rows are not the near ones is warned about") {
  const Matrix x = affine(uniforms(600, 1, 1), 300);
  const Matrix y = mapped(x, [](double v) { return std::sin(v); });
  const auto warns = [&](const AnyKernel& kernel) {
    NeighbourGP gp{kernel + Matern12{.lengthscale = 1.0, .variance = 1e-4},
                   ZeroMean{},
                   Gaussian{.variance = 0.01},
                   {.neighbours = 1, .prediction_neighbours = 3}};
    return gp.condition(x, y).warns(Warning::distant_rows_matter);
  };
  CHECK(warns(Periodic{}));
  CHECK(warns(Stationary<Wave>{.lengthscale = 1.0, .variance = 1.0}));
  CHECK_FALSE(warns(Matern12{.lengthscale = 1.0, .variance = 1.0}));
}

}  // namespace gpstack::test::neighbours_simulated
