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
