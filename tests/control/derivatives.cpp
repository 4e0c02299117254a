// The gradient and the Hessian of the mean, and the posterior of the slopes, against differences.
#include "control/support.hpp"
#include "models/deployment.hpp"

namespace gpstack::test::control {

/// In half ranges of the inputs, so that no column hides another.
Matrix per_range(const Matrix& slopes) { return product(slopes, Matrix(deployment::units.asDiagonal())); }

TEST_CASE("every model's mean has the gradient and the Hessian of its differences") {
  for (deployment::Subject subject : deployment::subjects()) {
    CAPTURE(subject.name);
    Predictor& at = subject.predictor;
    const Matrix x = rows_from(deployment::points(), 1, 1);
    Matrix jacobian;
    Slopes slopes;
    at.mean_gradient(x, jacobian);
    at.gradient(x, slopes);
    for (Index output = 0; output < jacobian.rows(); ++output) {
      const auto own = [output](const Matrix& all) { return per_range(rows_from(all, output, 1)); };
      CHECK(relative_gap(own(jacobian), own(slopes.mean)) < (subject.is_float ? 1e-4 : 1e-9));
      const auto gradient = [&](const Matrix& point) {
        at.gradient(point, slopes);
        return own(slopes.mean);
      };
      Matrix hessian;
      at.mean_hessian(x, output, hessian);
      const Matrix expected = differences(gradient, x, affine(deployment::units, subject.is_float ? 5e-3 : 1e-6));
      CHECK(relative_gap(per_range(transposed(per_range(hessian))), per_range(expected)) <
            (subject.is_float ? 0.02 : 1e-5));
      CHECK(gap(hessian, transposed(hessian)) == 0);
      at.gradient(x, slopes);
    }
  }
}

TEST_CASE("the Hessian and the slopes' posterior hold for every kernel that is smooth enough") {
  const Sample s = smooth_sample(25, 2);
  const Matrix x = table({{0.3, -0.4}});
  std::vector<AnyKernel> kernels = stationary_kernels();
  kernels.emplace_back(RBF{1.0, 1.0} * Linear{0.5} + Polynomial{} + ArcCosine{.order = 2});
  for (const AnyKernel& kernel : kernels) {
    CAPTURE(kernel.describe());
    ExactGP gp{kernel, LinearMean{table({{0.2}, {-0.1}})}, Gaussian{0.02}};
    gp.condition(s.x, s.y);
    const auto mean = [&](const Matrix& point) { return gp.predict_f(point).mean; };
    Matrix hessian;
    Predictor(gp).mean_hessian(x, 0, hessian);
    CHECK(relative_gap(hessian, differences([&](const Matrix& p) { return differences(mean, p, 1e-4); }, x, 1e-4)) <
          1e-4);

    const Marginals slope = gp.predict_gradient_f(x);
    CHECK(relative_gap(slope.mean, differences(mean, x)) < 1e-7);
    for (Index d = 0; d < 2; ++d) {
      constexpr double step = 2e-5;
      Matrix ends = above(x, x);
      ends(0, d) += step;
      const Matrix c = gp.covariance_f(ends);
      CHECK_THAT(slope.variance(d), WithinRel((c(0, 0) + c(1, 1) - 2 * c(0, 1)) / (step * step), 2e-3));
    }
  }
}

TEST_CASE("the slopes' posterior covers several outputs and draws of the parameters") {
  const Sample s = smooth_sample(14, 2);
  const Matrix y = beside(s.y, affine(smooth_sample(14, 2, 0.3, 4).y + s.y, 30));
  const Matrix ends = table({{0.3, -0.4}, {0.3, -0.399}});
  for (const Outputs outputs : {Outputs::shared, Outputs::separate, Outputs::correlated}) {
    ExactGP gp{RBF{}, LinearMean{}, Gaussian{}, {.outputs = outputs}};
    gp.fit(s.x, y, {.steps = 5, .samples = outputs == Outputs::separate ? 3 : 0});
    const Marginals slope = AnyModel(gp).predict_gradient_f(table({{0.3, -0.3995}}), 1);
    const Matrix f = gp.predict_f(ends).mean;
    const Matrix c = gp.covariance_f(ends, 1);
    CHECK_THAT(slope.mean(1), WithinRel((f(1, 1) - f(0, 1)) / 1e-3, 1e-4));
    CHECK_THAT(slope.variance(1), WithinRel((c(0, 0) + c(1, 1) - 2 * c(0, 1)) / 1e-6, 1e-3));
  }
}

TEST_CASE("a kernel that is too rough is refused by name") {
  const Sample s = smooth_sample(12, 2);
  const Matrix x = rows_from(s.x, 0, 1);
  Matrix out;
  for (const auto& [kernel, name] : std::vector<std::pair<AnyKernel, std::string>>{
           {RBF{} + on({1}, Matern12{}), "matern12"}, {ArcCosine{.order = 0}, "arc_cosine"}}) {
    ExactGP gp{kernel, ZeroMean{}, Gaussian{}};
    gp.condition(s.x, s.y);
    Predictor at(gp);
    CHECK_THAT(message_of([&] { at.mean_gradient(x, out); }), mentions(name));
    CHECK_THAT(message_of([&] { at.mean_hessian(x, 0, out); }), mentions(name));
    CHECK_THAT(message_of([&] { gp.predict_gradient_f(x); }), mentions(name));
    CHECK_THAT(message_of([&] { gp.condition(s.x, WithGradients{s.y, s.x}); }), mentions(name));
  }
  const FunctionKernel kinked{[](const auto& a, const auto& b, const auto&) {
    using std::abs, std::exp;
    return exp(-abs(a(0) - b(0)));
  }};
  ExactGP gp{kinked, ZeroMean{}, Gaussian{}};
  gp.condition(s.x, s.y);
  CHECK_THAT(message_of([&] { gp.predict_gradient_f(x); }), mentions("too rough"));
  CHECK_THAT(message_of([&] { Predictor(gp).mean_hessian(x, 1, out); }), mentions("output 1 does not exist"));
}

}  // namespace gpstack::test::control
