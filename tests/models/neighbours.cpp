// NeighbourGP against ExactGP, against Vecchia's formula in long double, and against finite differences.
#include <sstream>

#include "gpstack/gpstack.hpp"
#include "gpstack/inference/regression/objective.hpp"
#include "gpstack/inference/search/stand_ins.hpp"
#include "gpstack/io.hpp"
#include "gpstack/runtime.hpp"
#include "support/numeric.hpp"

namespace gpstack::test::neighbours {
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

template <Kernel K, Likelihood L, Targets Y>
void check_equals_exact(const K& kernel, const L& likelihood, const Matrix& x, const Y& y, double tolerance,
                        Outputs outputs = Outputs::shared) {
  INFO(kernel.describe() << ", " << likelihood.describe());
  ExactGP exact{kernel, LinearMean{}, likelihood, {outputs, Approximation::ep}};
  NeighbourGP near{kernel, LinearMean{}, likelihood, {.neighbours = x.rows(), .outputs = outputs}};
  exact.condition(x, y);
  CHECK(near.condition(x, y).warnings.empty());
  CHECK_THAT(near.objective().value, WithinRel(exact.objective().value, tolerance));
  CHECK(relative_gap(near.objective().gradient, exact.objective().gradient) < tolerance);
  const Matrix places = normals(7, x.cols(), 9);
  CHECK(relative_gap(near.predict(places).mean, exact.predict(places).mean) < tolerance);
  CHECK(relative_gap(near.predict(places).epistemic, exact.predict(places).epistemic) < tolerance);
  CHECK(relative_gap(near.predict_term(places, 0).mean, exact.predict_term(places, 0).mean) < tolerance);
  CHECK(relative_gap(near.predict_term(places, 0).variance, exact.predict_term(places, 0).variance) < tolerance);
  CHECK(relative_gap(near.covariance_f(places), exact.covariance_f(places)) < 100 * tolerance);
  if constexpr (detail::traits_of<L>.has_gaussian_noise()) {
    const auto observed = [](const Matrix& m) { return mapped(m, [](double v) { return std::isnan(v) ? 0 : v; }); };
    CHECK(relative_gap(observed(near.leave_one_out().mean), observed(exact.leave_one_out().mean)) < tolerance);
    CHECK(relative_gap(observed(near.leave_one_out().variance), observed(exact.leave_one_out().variance)) < tolerance);
  }
  Slopes ours;
  Slopes theirs;
  Predictor(near).gradient(places.row(0), ours);
  Predictor(exact).gradient(places.row(0), theirs);
  CHECK(gap(ours.mean, theirs.mean) < 100 * tolerance);
  CHECK(gap(ours.variance, theirs.variance) < 100 * tolerance);
}

TEST_CASE("with every row a neighbour, any kernel gives the exact GP") {
  const Sample s = smooth_sample(23, 3);
  on_every_instruction_set([&] {
    for (const char* expression :
         {"matern32 + matern12", "rbf(lengthscale=2)", "on([2, 0], matern52) + on([1], rbf) + linear + white",
          "periodic * matern32 + rational_quadratic", "arc_cosine + constant",
          "sheared(matern12 + on([2], rbf) + rbf * linear)"})
      check_equals_exact(parse_kernel(expression), Gaussian{}, s.x, s.y, 1e-10);
  });
}

TEST_CASE("with every row a neighbour, any likelihood and outputs give the exact GP") {
  const Sample s = smooth_sample(20, 2);
  const AnyKernel kernel = Matern52{};
  check_equals_exact(kernel, Gaussian{}, s.x, Observed{s.y, uniforms(20, 1, 3)}, 1e-10);
  Matrix several = beside(beside(s.y, affine(s.f, 30, 5)), Matrix::Constant(20, 1, 2));
  check_equals_exact(kernel, Gaussian{}, s.x, several, 1e-10);
  several(3, 0) = several(11, 1) = std::nan("");
  check_equals_exact(kernel, Gaussian{}, s.x, Matrix(several.leftCols(2)), 1e-10, Outputs::separate);
  check_equals_exact(kernel, WarpedGaussian{}, s.x, mapped(s.y, [](double v) { return std::exp(v); }), 1e-9);
  check_equals_exact(kernel, Bernoulli{}, s.x, signs_of(s.y), 1e-8);
  check_equals_exact(kernel, Poisson{}, s.x, counts_of(s.y), 1e-8);
  check_equals_exact(kernel, StudentT{}, s.x, s.y, 1e-8);
}

TEST_CASE("the evidence is the sum of each row's density given its nearest earlier rows") {
  // The columns are permutations of each other, so one lengthscale makes the metric Euclidean.
  const Sample s = smooth_sample(150, 1);
  const Matrix x = beside(s.x, Matrix(s.x.reverse()));
  for (const Index count : {1, 7}) {
    double expected = 0;
    for (Index i = 0; i < x.rows(); ++i) {
      std::vector<Index> rows;
      for (Index j = 0; j < x.rows(); ++j) {
        if (detail::rank_of_row(j) < detail::rank_of_row(i)) rows.push_back(j);
      }
      std::ranges::sort(rows, {}, [&](Index j) { return std::hypot(x(i, 0) - x(j, 0), x(i, 1) - x(j, 1)); });
      rows.resize(std::min(rows.size(), detail::to_size(count)));
      const auto density = [&] {
        const Matrix own = detail::rows_of(x, rows);
        return rows.empty()
                   ? 0
                   : WideGaussian(wide_rbf(own, own, 0.75, 2), 0.125).log_density(widened(detail::rows_of(s.y, rows)));
      };
      expected -= density();
      rows.push_back(i);
      expected += density();
    }
    NeighbourGP gp{
        RBF{.lengthscale = 0.75, .variance = 2.0}, ZeroMean{}, Gaussian{.variance = 0.125}, {.neighbours = count}};
    gp.condition(x, s.y);
    CHECK_THAT(gp.log_marginal_likelihood(), WithinRel(expected, 1e-11));
  }
}

TEST_CASE("with few neighbours the gradient is still that of the evidence") {
  const Sample s = smooth_sample(150, 2);
  for (const char* expression :
       {"matern32 + matern12", "rbf * linear + matern52", "sheared(matern32 + rational_quadratic)"}) {
    INFO(expression);
    NeighbourGP gp{parse_kernel(expression), LinearMean{}, Gaussian{}, {.neighbours = 5}};
    gp.condition(s.x, beside(s.y, s.f));
    const Vector point = gp.coordinates();
    const Vector gradient = gp.objective().gradient;
    for (Index i = 0; i < point.size(); ++i) {
      const auto at = [&](double step) {
        gp.set_coordinates(Vector(point + step * Vector::Unit(point.size(), i)));
        return gp.objective().value;
      };
      CHECK_THAT((at(1e-5) - at(-1e-5)) / 2e-5, WithinAbs(gradient(i), 1e-5));
    }
  }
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

TEST_CASE("a sample of the conditionals estimates the evidence, with its own exact gradient") {
  const Matrix x = uniforms(17000, 1, 1);
  const Matrix y = mapped(x + affine(normals(17000, 1, 2), 0.3), [](double v) { return std::exp(v); });
  NeighbourGP gp{Matern32{}, LinearMean{}, WarpedGaussian{.lower = 0.0}, {.neighbours = 2}};
  const double whole = gp.condition(x, y).objective;
  const detail::RegressionPosterior& model = *detail::Access::held(gp).groups("test").front().mode;
  detail::EvidenceObjective sample;
  sample.use(detail::held_at(std::make_shared<detail::Problem>(detail::Problem{*model.parts, model.data}), {}, true));
  const Vector point = gp.coordinates();
  Vector slopes;
  // About 7,000 terms, each with a deviation of about 1, give the mean of all to about 0.015.
  CHECK_THAT(sample.evaluate(point, slopes) / 17000, WithinAbs(whole / 17000, 0.05));
  const Vector direction = normals(point.size(), 1, 3);
  const double rise = sample.evaluate(point + 1e-5 * direction) - sample.evaluate(point - 1e-5 * direction);
  CHECK_THAT(rise / 2e-5, WithinRel(slopes.dot(direction), 1e-5));
}

TEST_CASE("a left-out row is predicted as it would be if it were removed") {
  const Sample s = smooth_sample(200, 1);
  NeighbourGP gp{Matern32{}, ConstantMean{}, Gaussian{}, {.neighbours = 8}};
  gp.fit(s.x, s.y);
  const Prediction left = gp.leave_one_out();
  gp.remove(199);
  const Prediction removed = gp.predict(rows_from(s.x, 199, 1));
  CHECK_THAT(left.mean(199), WithinAbs(removed.mean(0), 1e-10));
  CHECK_THAT(left.variance(199), WithinRel(removed.variance(0), 1e-10));
  gp.add(rows_from(s.x, 199, 1), rows_from(s.y, 199, 1));
  CHECK(gap(gp.leave_one_out().mean, left.mean) == 0);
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

TEST_CASE("the many readings of a few stations are pooled, which is exact") {
  const Matrix stations = uniforms(8, 2, 1);
  const Matrix x = stations.replicate(30, 1);
  const Observed y{Matrix(normals(8, 1, 2).replicate(30, 1) + normals(240, 1, 3)), uniforms(240, 1, 4)};
  const Sum kernel = Matern32{.lengthscale = 0.5, .variance = 1.0} + White{.variance = 0.3};
  NeighbourGP near{kernel, ZeroMean{}, Gaussian{.variance = 0.1}, {.neighbours = 4}};
  ExactGP exact{kernel, ZeroMean{}, Gaussian{.variance = 0.1}};
  CHECK(near.condition(x, y).warnings.empty());
  exact.condition(x, y);
  const Matrix places = uniforms(20, 2, 5);
  CHECK(gap(near.predict(places).mean, exact.predict(places).mean) < 1e-10);
  CHECK(gap(near.predict(places).variance, exact.predict(places).variance) < 1e-10);
  // Readings that are close together and not equal do crowd out the other stations.
  const Matrix scattered = uniforms(60, 2, 1).replicate(12, 1) + affine(normals(720, 2, 6), 1e-4);
  NeighbourGP crowded{
      Matern52{.lengthscale = 0.3, .variance = 1.0}, ZeroMean{}, Gaussian{.variance = 0.01}, {.neighbours = 4}};
  CHECK(crowded.condition(scattered, normals(720, 1, 7)).warns(Warning::distant_rows_matter));
}

TEST_CASE("on a grid, where distances tie, the neighbours do not depend on the units") {
  Matrix x(400, 2);
  x << grid(20, 0, 19).replicate(20, 1), mapped(grid(400, 0, 399), [](double v) { return std::floor(v / 20); });
  const auto evidence = [&](double scale, double shift) {
    NeighbourGP gp{Matern32{.lengthscale = 6 * scale}, ZeroMean{}, Gaussian{}, {.neighbours = 7}};
    return gp.condition(affine(x, scale, shift), normals(400, 1, 1)).objective;
  };
  CHECK_THAT(evidence(0.1, 37.3), WithinRel(evidence(1, 0), 1e-9));
  CHECK_THAT(evidence(1000, 1.7e12), WithinRel(evidence(1, 0), 1e-9));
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

TEST_CASE("a file brings its counts of neighbours") {
  const Sample s = smooth_sample(60, 2);
  NeighbourGP gp{Matern32{},
                 ConstantMean{},
                 Gaussian{},
                 {.neighbours = 4, .prediction_neighbours = 5, .outputs = Outputs::separate}};
  gp.fit(s.x, beside(s.y, s.f), {.steps = 5});
  std::stringstream file;
  save(gp, file);
  NeighbourGP other{Matern32{}, ConstantMean{}, Gaussian{}};
  load(other, file);
  CHECK(other.objective().value == gp.objective().value);
  CHECK(gap(other.predict(s.x).variance, gp.predict(s.x).variance) == 0);
  ExactGP exact{Matern32{}, ConstantMean{}, Gaussian{}};
  file.clear();
  CHECK_THROWS_WITH(load(exact, file.seekg(0)), mentions("its model is 'neighbours'"));
}

TEST_CASE("options that make no sense are refused by name") {
  const auto with = [](const NeighbourOptions& options) {
    return make_model({.model = "neighbours", .neighbours = options});
  };
  CHECK_THROWS_WITH(with({.neighbours = 0}), mentions("neighbours is 0"));
  CHECK_THROWS_WITH(with({.prediction_neighbours = -1}), mentions("prediction_neighbours is -1"));
  CHECK_THROWS_WITH(with({.outputs = Outputs::correlated}), mentions("Outputs::separate"));
  CHECK_THROWS_WITH(make_model({.model = "neighbours", .likelihood = "softmax"}), mentions("NeighbourGP cannot take"));
  CHECK_THROWS_AS(with({.neighbours = 1'000'000}).fit(normals(200'000, 1, 1), normals(200'000, 1, 2)), LimitError);
}

}  // namespace gpstack::test::neighbours
