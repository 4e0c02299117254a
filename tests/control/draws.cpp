// Function draws: over many they are the posterior, and each is a function with a gradient.
#include <thread>

#include "control/support.hpp"

namespace gpstack::test::control {

/// The means are within 4.5 standard errors, and the covariances within `tolerance` of the deviations' product.
void check_draws(const AnyModel& gp, const Matrix& x, double tolerance = 0.2, Index latent = 0) {
  constexpr Index count = 1500;
  const std::vector<FunctionDraw> functions = gp.sample_functions({.count = count, .seed = 3, .frequencies = 48});
  Matrix draws(count, x.rows());
  for (Index s = 0; const FunctionDraw& f : functions) draws.row(s++) = transposed(column_of(f(x), latent));
  const Matrix mean = gp.predict_f(x).mean;
  const Matrix expected = gp.covariance_f(x, latent);
  const Matrix found = covariance_of(draws);
  for (Index i = 0; i < x.rows(); ++i) {
    CHECK_THAT(draws.col(i).mean(), WithinAbs(mean(i, latent), 4.5 * std::sqrt(expected(i, i) / count)));
    for (Index j = 0; j <= i; ++j)
      CHECK_THAT(found(i, j), WithinAbs(expected(i, j), tolerance * std::sqrt(expected(i, i) * expected(j, j))));
  }
  Matrix jacobian;
  Vector value;
  const Matrix point = rows_from(x, 1, 1);
  functions[0].gradient(point, value, jacobian);
  CHECK(gap(transposed(value), rows_from(functions[0](x), 1, 1)) == 0);
  CHECK(relative_gap(jacobian, differences(functions[0], point, 1e-7)) < 1e-3);
}

/// A training row, two points among the data and two far from it.
Matrix near_and_far(const Sample& s) {
  return above(rows_from(s.x, 0, 1), table({{0.3, -0.4}, {0.5, -0.2}, {30, 20}, {30.4, 19.7}}));
}

TEST_CASE("function draws have the posterior's moments under every kernel with a spectrum") {
  const Sample s = smooth_sample(12, 2);
  std::vector<AnyKernel> kernels = stationary_kernels();
  kernels.emplace_back(RBF{1.0, 1.0} + on({1}, Linear{0.3}));
  for (const AnyKernel& kernel : kernels) {
    CAPTURE(kernel.describe());
    ExactGP gp{kernel, LinearMean{table({{0.2}, {-0.1}})}, Gaussian{0.02}};
    gp.condition(s.x, s.y);
    check_draws(gp, near_and_far(s));
  }
}

TEST_CASE("function draws keep the tiny variance between dense, exact rows") {
  const Matrix x = grid(30, 0, 3);
  for (const AnyKernel& kernel :
       {AnyKernel(Matern52{3.0, 1.0}), AnyKernel(Matern32{3.0, 1.0}), AnyKernel(RBF{0.2, 1.0})}) {
    CAPTURE(kernel.describe());
    ExactGP gp{kernel, ZeroMean{}, Gaussian{1e-12}};
    gp.condition(x, x.array().sin());
    check_draws(gp, column({0.57, 1.5, 2.33}));
  }
}

TEST_CASE("function draws come from every kind of posterior") {
  const Sample s = smooth_sample(14, 2);
  const Matrix two = beside(s.y, affine(smooth_sample(14, 2, 0.3, 4).y + s.y, 30));
  const Matern52 matern{1.2, 1.0};
  Index line = 0;
  const auto check = [&](AnyModel gp, const auto& y, const FitOptions& options = {.steps = 0}, double tolerance = 0.2) {
    CAPTURE(line++);
    gp.fit(s.x, y, options);
    gp.set_draws(1500);
    check_draws(gp, near_and_far(s), tolerance, gp.targets() - 1);
  };
  for (const Outputs outputs : {Outputs::shared, Outputs::separate, Outputs::correlated})
    check(ExactGP{RBF{}, ConstantMean{}, Gaussian{}, {.outputs = outputs}}, two);
  check(ExactGP{RBF{}, ConstantMean{}, Gaussian{}}, s.y, {.samples = 4}, 0.25);
  check(ExactGP{matern, ConstantMean{}, Bernoulli{}}, signs_of(s.y));
  check(ExactGP{matern, ConstantMean{}, StudentT{}}, s.y);
  check(ExactGP{matern, LinearMean{}, Gaussian{}}, WithGradients{s.y, affine(s.x, 0.3)});
  check(SeriesGP{matern, ConstantMean{}, Poisson{}}, counts_of(s.y));
  check(NeighbourGP{matern, ConstantMean{}, Gaussian{}}, two);
  check(DeepGP{matern, ConstantMean{}, Gaussian{}, {.depth = 1, .inducing = 8}}, two, {.steps = 50});
  check(DeepGP{matern, ConstantMean{}, Gaussian{}, {.depth = 2, .inducing = 8}}, s.y, {.steps = 50}, 0.25);
}

TEST_CASE("a function draw is a value: it outlives its model, and is the same from any thread") {
  const Sample s = smooth_sample(40, 2);
  const auto draws = [&](const SampleOptions& options) {
    ExactGP gp{Matern12{} + White{}, ConstantMean{}, Gaussian{}};
    gp.condition(s.x, s.y);
    return gp.sample_functions(options);
  };
  const FunctionDraw f = draws({.count = 2, .seed = 5})[1];
  const Matrix values = f(s.x);
  Matrix elsewhere;
  std::thread other([&] { elsewhere = f(s.x); });
  CHECK(gap(draws({.count = 7, .seed = 5})[1](s.x), values) == 0);
  other.join();
  CHECK(gap(elsewhere, values) == 0);
  CHECK(f(Vector(s.x.row(3)))(0) == values(3));
  CHECK(gap(draws({.count = 2, .seed = 6})[1](s.x), values) > 0.01);
  CHECK(rms_gap(draws({.prior = true})[0](s.x), s.y) > rms_gap(values, s.y));
  CHECK_THAT(message_of([&] { f(Matrix::Zero(2, 3)); }), mentions("2 input columns"));
  CHECK_THAT(message_of([&] { f.gradient(s.x.row(0), elsewhere); }), mentions("matern12"));
}

TEST_CASE("a kernel with no known spectrum is refused with the alternative") {
  const Sample s = smooth_sample(12, 2);
  ExactGP gp{RBF{} + ArcCosine{}, ZeroMean{}, Gaussian{}};
  gp.condition(s.x, s.y);
  const std::string message = message_of([&] { gp.sample_functions(); });
  CHECK_THAT(message, mentions("arc_cosine"));
  CHECK_THAT(message, mentions("sample_f,"));
}

}  // namespace gpstack::test::control
