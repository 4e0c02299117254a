// Every gradient of both models against central differences, and float against double.
#include "gpstack/gpstack.hpp"
#include "support/gradient_checks.hpp"
#include "support/numeric.hpp"

namespace gpstack::test::gradients {
using namespace numeric;

/// Checks the derivatives by each parameter, and the gradient by the coordinates.
template <IsModel M, class F>
void check_gradient(const M& model, const F& objective, double step = 1e-5) {
  const ObjectiveValue at = objective(model);
  check_derivatives(model, at, [&](const M& m) { return objective(m).value; }, step);
  const auto at_coordinates = [&](const Matrix& point) {
    M copy = model;
    copy.set_coordinates(point);
    return objective(copy).value;
  };
  check_direction(at_coordinates, model.coordinates(), at.value, at.gradient, step);
}

template <IsModel M, Targets Y>
void check_exact(M model, const Matrix& x, const Y& y) {
  model.condition(x, y);
  shake(model);
  check_gradient(model, [](const M& m) { return m.objective(); });
}

template <IsModel M, Targets Y>
void check_deep(M model, const Matrix& x, const Y& y, Objective objective = Objective::elbo) {
  model.fit(x, y, {.steps = 0});
  shake(model);
  const ElboOptions options{.draws = 2, .seed = 5, .total_rows = 2 * x.rows(), .objective = objective};
  check_gradient(model, [&](const M& m) { return m.objective(x, y, options); });
}

std::vector<AnyKernel> kernels() {
  return {RBF{}, Matern12{}, Matern52{.lengthscale = 1.2}, RationalQuadratic{} + White{},
          Linear{} + Matern32{} * Periodic{.period = 4.0}};
}

TEST_CASE("the exact gradient holds at sizes with ragged tiles") {
  for (const Index rows : {1, 2, 7, 33, 95, 96, 97, 193, 301}) {
    CAPTURE(rows);
    const auto [x, f, y] = smooth_sample(rows, 3);
    check_exact(ExactGP{Matern52{}, ConstantMean{}, Gaussian{}}, x, y);
  }
}

TEST_CASE("the exact gradient holds for each kernel, mean, likelihood and kind of target") {
  const auto [x, f, y] = smooth_sample(101, 2);
  for (const AnyKernel& kernel : kernels()) {
    INFO(kernel.describe());
    check_exact(ExactGP{kernel, LinearMean{}, Gaussian{}}, x, y);
    check_exact(ExactGP{kernel, ConstantMean{}, Bernoulli{}}, x, signs_of(y));
    check_exact(ExactGP{kernel, LinearMean{}, Poisson{}}, x, counts_of(y));
  }
  check_exact(ExactGP{RBF{}, ZeroMean{}, Gaussian{}}, x, Observed{y, grid(101, 0, 0.3)});
  check_exact(ExactGP{RBF{}, LinearMean{}, Gaussian{}}, x, beside(y, affine(counts_of(y), 1e3, 50)));
  check_exact(ExactGP{RBF{.lengthscale = with_prior(1.0, prior::LogNormal{0.3, 0.5}),
                          .variance = with_prior(1.0, prior::Gamma{2, 3})},
                      ConstantMean{.value = with_prior(0.2, prior::Normal{1, 0.1})}, Gaussian{}},
              x, y);
}

TEST_CASE("the exact gradient follows the jitter") {
  // Jitter is a share of the variance, so with it K = v C and ∂/∂ log v = (yᵀ K⁻¹ y − n) / 2. The evidence at 2 v
  // gives the quadratic form.
  const Matrix x = column({0, 0, 1, 1, 2, 3, 3});
  ExactGP gp{RBF{.lengthscale = 1.0, .variance = 1.0}, ZeroMean{}, Gaussian{.variance = fixed(0.0)}};
  REQUIRE(gp.condition(x, mapped(x, [](double v) { return std::sin(v); })).jitter > 0);
  const ObjectiveValue at = gp.objective();
  gp.set("kernel.variance", 2.0);
  const double form = 4 * (gp.log_marginal_likelihood() - at.value + 3.5 * std::log(2.0));
  CHECK_THAT(at.derivatives.at("kernel.variance")(0), WithinAbs((form - 7) / 2, 1e-4));
}

TEST_CASE("the deep gradient holds across blocks, chunks and rounds of rows") {
  for (const auto& [rows, inducing] :
       {std::pair<Index, Index>{1, 1}, {5, 2}, {33, 7}, {129, 13}, {150, 101}, {1025, 6}, {2100, 5}}) {
    CAPTURE(rows, inducing);
    const auto [x, f, y] = smooth_sample(rows, 3);
    check_deep(DeepGP{Matern52{}, ConstantMean{}, Gaussian{}, {.depth = 2, .width = 2, .inducing = inducing}}, x, y);
  }
}

TEST_CASE("the deep gradient holds for each kernel, depth, skip, mean and kind of target") {
  const auto [x, f, y] = smooth_sample(37, 2);
  for (const AnyKernel& kernel : kernels()) {
    INFO(kernel.describe());
    check_deep(DeepGP{kernel, LinearMean{}, Gaussian{}, {.depth = 2, .inducing = 6}}, x, y);
  }
  for (const Skip skip : {Skip::fixed, Skip::learned, Skip::none}) {
    for (const Index width : {1, 3}) {
      CAPTURE(skip, width);
      check_deep(DeepGP{RBF{}, ZeroMean{}, Gaussian{}, {.depth = 3, .width = width, .inducing = 5, .skip = skip}}, x,
                 y);
    }
  }
  for (const Index depth : {1, 2}) {
    CAPTURE(depth);
    const DeepOptions options{.depth = depth, .inducing = 7, .jitter = 0.05};
    check_deep(DeepGP{RBF{}, LinearMean{}, Gaussian{}, options}, x, beside(y, affine(counts_of(y), 1e3, 50)));
    check_deep(DeepGP{RBF{}, ZeroMean{}, Gaussian{}, options}, x, Observed{y, grid(37, 0, 0.3)});
    check_deep(DeepGP{RBF{.lengthscale = with_prior(1.0, prior::LogNormal{0.3, 0.5})}, ZeroMean{},
                      Gaussian{.variance = with_prior(0.1, prior::Gamma{2, 3})}, options},
               x, y);
  }
}

TEST_CASE("the deep gradient holds for each likelihood and both objectives") {
  const auto [x, f, y] = smooth_sample(35, 2);
  const DeepOptions options{.depth = 2, .inducing = 5};
  for (const Objective objective : {Objective::elbo, Objective::predictive}) {
    CAPTURE(objective);
    const auto check = [&, &inputs = x](const auto& likelihood, const auto& targets) {
      INFO(likelihood.describe());
      check_deep(DeepGP{RBF{}, ConstantMean{}, likelihood, options}, inputs, targets, objective);
    };
    check(Gaussian{}, y);
    check(StudentT{}, beside(y, affine(f, 100)));
    check(Heteroscedastic{}, beside(y, affine(f, 100)));
    check(Heteroscedastic{}, Observed{y, grid(35, 0, 0.3)});
    check(Bernoulli{}, beside(signs_of(y), signs_of(affine(f, -1))));
    check(Softmax{}, thirds_of(y));
    check(Poisson{}, counts_of(y));
  }
}

TEST_CASE("an inducing point on a data point has the analytic limit for its gradient") {
  const auto [x, f, y] = smooth_sample(9, 2);
  for (const AnyKernel& kernel : std::vector<AnyKernel>{Matern12{}, Matern32{}, Matern52{}}) {
    INFO(kernel.describe());
    DeepGP gp{kernel, ZeroMean{}, Gaussian{}, {.depth = 1, .inducing = 4}};
    gp.fit(x, y, {.steps = 0});
    shake(gp);
    gp.set("layers.0.inducing", rows_from(x, 0, 4));
    CHECK(gp.objective(x, y).gradient.allFinite());
    if (kernel.describe() == "matern12") continue;  // it has a corner there
    check_gradient(gp, [&, &inputs = x, &targets = y](const auto& m) { return m.objective(inputs, targets); });
  }
}

template <IsModel Single, IsModel Double>
void check_alike(const Single& single, const Double& wide, const ObjectiveValue& narrow, const ObjectiveValue& exact,
                 const Matrix& x) {
  CHECK_THAT(narrow.value, WithinAbs(exact.value, 1e-4 * static_cast<double>(x.rows()) + 1e-4 * std::abs(exact.value)));
  CHECK(relative_gap(narrow.gradient, exact.gradient) < 2e-3);
  CHECK(relative_gap(single.predict(x).mean, wide.predict(x).mean) < 1e-3);
  CHECK(relative_gap(single.predict(x).variance, wide.predict(x).variance) < 1e-3);
}

TEST_CASE("float models agree with double ones, in any units") {
  for (const double unit : {1.0, 1e-9, 1e9, 1e-15, 1e15}) {
    for (const Index rows : {5, 193, 401}) {
      CAPTURE(unit, rows);
      const Sample s = smooth_sample(rows, 3);
      const Matrix x = affine(s.x, unit, 1e6 * unit);
      const Matrix y = affine(s.y, unit, 1e6 * unit);
      ExactGP<Matern52, ConstantMean, Gaussian> exact;
      ExactGP<Matern52, ConstantMean, Gaussian, float> exact_single;
      exact.condition(x, y);
      exact_single.condition(x, y);
      check_alike(exact_single, exact, exact_single.objective(), exact.objective(), x);

      DeepGP<Matern52, ConstantMean, Gaussian> deep{{}, {}, {}, {.inducing = 17}};
      DeepGP<Matern52, ConstantMean, Gaussian, float> deep_single{{}, {}, {}, {.inducing = 17}};
      deep.fit(x, y, {.steps = 0});
      deep_single.fit(x, y, {.steps = 0});
      shake(deep);
      shake(deep_single);
      deep.set_draws(4);
      deep_single.set_draws(4);
      check_alike(deep_single, deep, deep_single.objective(x, y, {.draws = 1}), deep.objective(x, y, {.draws = 1}), x);
    }
  }
}

TEST_CASE("a float Laplace approximation agrees with a double one") {
  const auto [x, f, y] = smooth_sample(200, 2);
  ExactGP<RBF, ConstantMean, Poisson> counts;
  ExactGP<RBF, ConstantMean, Poisson, float> counts_single;
  counts.condition(x, counts_of(y));
  counts_single.condition(x, counts_of(y));
  check_alike(counts_single, counts, counts_single.objective(), counts.objective(), x);
  ExactGP<RBF, ConstantMean, Bernoulli> labels;
  ExactGP<RBF, ConstantMean, Bernoulli, float> labels_single;
  labels.condition(x, signs_of(y));
  labels_single.condition(x, signs_of(y));
  check_alike(labels_single, labels, labels_single.objective(), labels.objective(), x);
}

TEST_CASE("the evidence's gradient holds with sites, warps and several outputs") {
  const Sample s = smooth_sample(25, 2);
  const ExactOptions ep{.approximation = Approximation::ep};
  // The sites settle to 10⁻⁵, so the differences take a longer step.
  const auto check_sites = [&](auto model, const Matrix& y) {
    model.condition(s.x, y);
    shake(model);
    check_gradient(model, [](const auto& m) { return m.objective(); }, 1e-3);
  };
  check_sites(ExactGP{RBF{}, LinearMean{}, Bernoulli{}, ep}, signs_of(s.y));
  check_sites(ExactGP{RBF{}, LinearMean{}, Poisson{}, ep}, counts_of(s.y));
  check_sites(ExactGP{RBF{}, LinearMean{}, StudentT{}}, s.y);
  const WarpedGaussian warp{.lower = -4.0, .upper = 3.0, .softness = 2.0, .centre = 0.4, .width = 1.0};
  check_exact(ExactGP{RBF{}, LinearMean{}, warp}, s.x, s.y);
  check_deep(DeepGP{RBF{}, LinearMean{}, warp, {.inducing = 5}}, s.x, s.y);

  Matrix y = beside(beside(s.y, affine(s.f, 0.3, 1)), affine(normals(25, 1, 5), 0.5));
  for (const Index i : {3, 30, 31, 70}) y(i) = std::nan("");
  for (const Outputs outputs : {Outputs::separate, Outputs::correlated}) {
    check_exact(ExactGP{RBF{} + Linear{}, LinearMean{}, Gaussian{}, {.outputs = outputs}}, s.x,
                Observed{y, affine(y, 0, 0.01)});
    check_exact(ExactGP{RBF{}, ConstantMean{}, warp, {.outputs = outputs}}, s.x, y);
    check_sites(ExactGP{RBF{}, ConstantMean{}, Poisson{}, {outputs, Approximation::ep}}, counts_of(y));
    check_sites(ExactGP{RBF{}, ConstantMean{}, StudentT{}, {.outputs = outputs}}, y);
  }
}

}  // namespace gpstack::test::gradients
