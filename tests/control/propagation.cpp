// The moments at an uncertain input, against quadrature and Monte Carlo over ordinary predictions.
#include "control/support.hpp"

namespace gpstack::test::control {

/// The moments of f over these weighted inputs, without the posterior's covariance between latents.
Propagated moments_over(const AnyModel& gp, const Matrix& x, const Matrix& weights) {
  Marginals f = gp.predict_f(x);
  const Matrix mean = product(transposed(f.mean), weights);
  const Matrix variance = product(transposed(f.variance), weights);
  for (Index i = 0; i < f.mean.size(); ++i) f.mean(i) -= mean(i / x.rows());
  Matrix weighted = f.mean;
  for (Index i = 0; i < weighted.size(); ++i) weighted(i) *= weights(i % x.rows());
  Propagated result{mean, product(transposed(f.mean), weighted), product(transposed(x), weighted)};
  for (Index l = 0; l < variance.size(); ++l) result.covariance(l, l) += variance(l);
  return result;
}

/// The trapezoid rule in two dimensions, for x = centre + root · ε.
Propagated by_quadrature(const AnyModel& gp, const Matrix& centre, const Matrix& root) {
  constexpr Index side = 57;
  const Matrix nodes = grid(side, -7, 7);
  Matrix x(side * side, 2);
  Matrix weights(side * side, 1);
  for (Index i = 0; i < x.rows(); ++i) {
    const double a = nodes(i % side);
    const double b = nodes(i / side);
    for (Index d = 0; d < 2; ++d) x(i, d) = centre(d) + root(d, 0) * a + root(d, 1) * b;
    weights(i) = std::exp(-(a * a + b * b) / 2);
  }
  return moments_over(gp, x, affine(weights, 1 / weights.sum()));
}

void check_moments(const AnyModel& gp, const Matrix& root, double tolerance) {
  const Matrix centre = table({{0.3, -0.4}});
  Propagated found;
  Predictor(gp).propagate(centre, product(root, transposed(root)), found);
  const Propagated expected = by_quadrature(gp, centre, root);
  CHECK(relative_gap(found.mean, expected.mean) < tolerance);
  CHECK(relative_gap(found.covariance, expected.covariance) < tolerance);
  CHECK(gap(found.cross_covariance, expected.cross_covariance) < tolerance * std::sqrt(expected.covariance.maxCoeff()));
}

TEST_CASE("RBF kernels propagate in closed form, however wide or singular the input") {
  const Sample s = smooth_sample(20, 2);
  const Matrix two = beside(s.y, affine(smooth_sample(20, 2, 0.3, 4).y + s.y, 3));
  const RBF rbf{{0.8, 1.7}, 1.3};
  std::vector<AnyModel> models;
  const auto add = [&](AnyModel gp, const Matrix& y, const FitOptions& options = {.steps = 0}) {
    gp.fit(s.x, y, options);
    models.push_back(gp);
  };
  add(ExactGP{rbf, LinearMean{table({{0.2}, {-0.1}})}, Gaussian{0.02}}, s.y);
  add(ExactGP{Sheared{rbf, 0.5} * on({1}, RBF{2.0}) + on({0}, RBF{1.2}) + Constant{} + White{0.1}, ZeroMean{},
              Gaussian{}},
      two);
  add(ExactGP{RBF{bounded({}, 0.7, 5)}, LinearMean{}, Gaussian{}, {.outputs = Outputs::separate}}, two, {.steps = 3});
  add(ExactGP{RBF{bounded({}, 0.7, 5)}, LinearMean{}, Gaussian{}}, s.y, {.steps = 3, .samples = 3});
  add(ExactGP{rbf, ConstantMean{}, Bernoulli{}}, signs_of(s.y));
  add(DeepGP{rbf, ConstantMean{}, Gaussian{}, {.depth = 1, .inducing = 8}}, two, {.steps = 20});
  for (std::size_t n = 0; n < models.size(); ++n) {
    CAPTURE(n);
    for (const Matrix& root : {table({{1.2, 0}, {0.5, 0.9}}), table({{0.4, 0}, {-0.2, 0}}), table({{0, 0}, {0, 0}})})
      check_moments(models[n], root, 1e-8);
  }
}

TEST_CASE("a fit without noise keeps the digits of its propagated variance") {
  const Sample s = smooth_sample(40, 2, 0);
  ExactGP gp{RBF{}, ConstantMean{}, Gaussian{}};
  gp.fit(s.x, s.y);
  for (const double width : {1e-3, 1e-2, 0.3}) check_moments(gp, table({{width, 0}, {0, width}}), 1e-3);
  // Over a narrow input the mean is linear. The variance of f is a difference from the prior's, and has its rounding.
  const Matrix centre = table({{0.3, -0.4}});
  const Matrix slopes = differences([&](const Matrix& x) { return gp.predict_f(x).mean; }, centre, 1e-3);
  const double rounding = 4 * std::numeric_limits<double>::epsilon() * gp.get("kernel.variance")(0);
  Propagated found;
  Predictor(gp).propagate(centre, 1e-10 * Matrix::Identity(2, 2), found);
  CHECK_THAT(found.covariance(0), WithinAbs(gp.predict_f(centre).variance(0) + 1e-10 * slopes.squaredNorm(), rounding));
}

TEST_CASE("other models propagate by sigma points") {
  const Sample s = smooth_sample(40, 2);
  const Matern52 matern{1.5, 1.0};
  for (AnyModel gp : {AnyModel(ExactGP{matern, ConstantMean{}, Gaussian{0.02}}),
                      AnyModel(SeriesGP{matern, LinearMean{}, Gaussian{0.02}}),
                      AnyModel(NeighbourGP{matern, ZeroMean{}, Gaussian{0.02}}),
                      AnyModel(DeepGP{matern, ZeroMean{}, Gaussian{0.02}, {.depth = 2, .inducing = 10}})}) {
    CAPTURE(gp.kind());
    gp.fit(s.x, s.y, {.steps = gp.kind() == "deep" ? 50 : 0});
    gp.set_draws(4);
    check_moments(gp, table({{0.4, 0}, {0.1, 0.3}}), 0.005);
  }
}

TEST_CASE("many uncertain inputs agree with Monte Carlo") {
  constexpr Index count = 20000;
  const Sample s = smooth_sample(60, 7);
  const Matrix root = affine(normals(7, 7, 5), 0.1);
  const Matrix half = product(normals(count / 2, 7, 6), transposed(root));
  const Matrix x = affine(above(half, affine(half, -1)), 1, 0.3);
  for (const AnyKernel& kernel : {AnyKernel(RBF{2.0, 1.0}), AnyKernel(Matern52{2.0, 1.0})}) {
    ExactGP gp{kernel, ZeroMean{}, Gaussian{0.02}};
    gp.condition(s.x, s.y);
    Propagated found;
    Predictor(gp).propagate(Vector::Constant(7, 0.3), product(root, transposed(root)), found);
    const Propagated expected = moments_over(gp, x, Matrix::Constant(count, 1, 1.0 / count));
    CHECK(gap(found.mean, expected.mean) < 0.005);
    CHECK(relative_gap(found.covariance, expected.covariance) < 0.02);
    CHECK(relative_gap(found.cross_covariance, expected.cross_covariance) < 0.05);
  }
}

TEST_CASE("correlated outputs keep their covariance at a point") {
  const Sample s = smooth_sample(12, 2);
  ExactGP gp{RBF{}, ConstantMean{}, Gaussian{}, {.outputs = Outputs::correlated}};
  gp.fit(s.x, beside(s.y, affine(s.f, 5)), {.steps = 15});
  const Matrix x = table({{2.5, 1.0}});
  Matrix draws(0, 2);
  for (const Matrix& draw : gp.sample_f(x, {.count = 4000})) draws = above(draws, draw);
  Propagated found;
  Predictor(gp).propagate(x, Matrix::Zero(2, 2), found);
  CHECK_THAT(found.covariance(0, 1), WithinRel(covariance_of(draws)(0, 1), 0.1));
}

TEST_CASE("a covariance that is none is refused") {
  const Sample s = smooth_sample(12, 2);
  ExactGP gp{RBF{}, ZeroMean{}, Gaussian{}};
  gp.condition(s.x, s.y);
  Predictor at(gp);
  Propagated found;
  for (const Matrix& bad : {table({{1, 2}, {2, 1}}), table({{1, 0.5}, {0, 1}}), table({{-1, 0}, {0, 1}}), table({{1}}),
                            table({{1, 0}, {0, std::nan("")}})})
    CHECK_THAT(message_of([&] { at.propagate(s.x.row(0), bad, found); }), mentions("the covariance of x"));
}

}  // namespace gpstack::test::control
