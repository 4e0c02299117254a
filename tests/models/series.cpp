// SeriesGP against ExactGP, which shares none of its arithmetic.
#include "gpstack/gpstack.hpp"
#include "gpstack/kernels/harmonics.hpp"
#include "gpstack/runtime.hpp"
#include "support/series_checks.hpp"

namespace gpstack::test::series {

/// Each has unit lengthscales, and a state of another kind. The last is too large to be filtered in lanes.
const std::vector<std::string> exact_forms{
    "matern12(lengthscale=1)",
    "matern32(lengthscale=1)",
    "matern52(lengthscale=1)",
    "matern72(lengthscale=1)",
    "oscillator(period=6, quality=40)",
    "oscillator(period=6, quality=0.5) + oscillator(period=3, quality=0.5026) + oscillator(period=9, quality=0.05)",
    "constant + white + matern32(lengthscale=1) * (white + constant)",
    "white",
    "(constant + linear) * matern32(lengthscale=1) + linear * linear + linear * white",
    "oscillator(period=2, quality=3) * matern52(lengthscale=2) + matern12(lengthscale=1)",
    "matern72(lengthscale=2) * matern72(lengthscale=3) * oscillator(period=5, quality=2) + matern32(lengthscale=1)"};

TEST_CASE("every exact form gives the exact GP, at steps from 1e-6 to 1e3 lengthscales") {
  for (const std::string& expression : exact_forms) {
    for (const double step : {1e-6, 1e-3, 0.3, 1e3}) {
      // The longer series is cut into stretches.
      for (const Index rows : {45, 203}) {
        CAPTURE(step, rows);
        const Sample s = uneven(rows, step);
        check_equals_exact(parse_kernel(expression), Gaussian{0.01}, s.x, s.y, 1e-8);
      }
    }
  }
}

TEST_CASE("every instruction set gives the exact GP") {
  const Sample s = uneven(150, 0.3);
  on_every_instruction_set([&] {
    for (const std::size_t form : {5U, 9U, 10U})
      check_equals_exact(parse_kernel(exact_forms[form]), Gaussian{0.01}, s.x, s.y, 1e-9);
  });
}

TEST_CASE("a periodic kernel is exact to the tolerance of its harmonics") {
  const Sample s = uneven(200, 0.3);
  for (const char* expression :
       {"periodic(period=7, lengthscale=30)", "periodic(period=7, lengthscale=0.1) * matern12(lengthscale=50)",
        "periodic(period=7, lengthscale=3) * periodic(period=3, lengthscale=4) + matern32"})
    check_equals_exact(parse_kernel(expression), Gaussian{0.01}, s.x, s.y, 1e-7);

  for (const double lengthscale : {0.02, 0.3, 1.0, 1e4}) {
    const std::vector<detail::Harmonic> harmonics = detail::harmonics_of(lengthscale);
    for (const double angle : {0.0, 0.01, 1.0, 3.0}) {
      double total = 0;
      for (double j = 0; const detail::Harmonic& harmonic : harmonics) total += harmonic.weight * std::cos(j++ * angle);
      CHECK_THAT(total, WithinAbs(std::exp(-2 * std::pow(std::sin(angle / 2) / lengthscale, 2)), 1.01e-12));
    }
  }
}

TEST_CASE("even steps with gaps, which share their transitions, give the exact GP") {
  const Matrix t = mapped(grid(400, 0, 399), [](double i) { return 0.1 * (i + 7 * std::floor(i / 170)); });
  for (const std::size_t form : {9U, 10U})
    check_equals_exact(parse_kernel(exact_forms[form]), Gaussian{0.01}, t, wave_at(t), 1e-9);
}

TEST_CASE("many stretches on several threads give the exact GP, and the same bits on one") {
  const Sample s = uneven(1100, 0.3);
  const AnyKernel kernel = parse_kernel("constant + matern52(lengthscale=3000) + oscillator(period=6, quality=1e4)");
  check_equals_exact(kernel, Gaussian{0.1}, s.x, s.y, 1e-8);
  const Sample many = uneven(20000, 0.3);
  const auto gradient_on = [&](int count) {
    const ScopedThreads chosen(count);
    SeriesGP gp{kernel, ConstantMean{}, Gaussian{}};
    gp.condition(many.x, many.y);
    return gp.objective().gradient;
  };
  CHECK(gap(gradient_on(1), gradient_on(3)) == 0);
}

TEST_CASE("stretches that forget their start, sooner or later or never, give the exact GP") {
  // A stretch has 80 rows. The last one is full, or has a single row, and the rows from 300 to 500 are close together.
  for (const Index rows : {1280, 1041}) {
    for (const double close : {2.0, 1.0, 0.01}) {
      CAPTURE(rows, close);
      const Matrix t = mapped(grid(rows, 0, static_cast<double>(rows - 1)), [close](double i) {
        return 3 * i - (3 - close) * std::clamp(i - 300, 0.0, 200.0) + 0.004 * std::sin(i);
      });
      check_equals_exact(parse_kernel("matern32(lengthscale=1) + oscillator(period=3, quality=0.7)"), Gaussian{0.01}, t,
                         wave_at(t), 1e-10);
    }
  }
}

TEST_CASE("after new values are set, the gradient and the predictions are those of the exact GP") {
  const Sample s = uneven(300, 0.3);
  for (const std::size_t form : {8U, 9U}) {
    SeriesGP gp{parse_kernel(exact_forms[form]), LinearMean{}, Gaussian{0.01}};
    ExactGP exact{parse_kernel(exact_forms[form]), LinearMean{}, Gaussian{0.01}};
    gp.condition(s.x, s.y);
    exact.condition(s.x, s.y);
    const Vector point = exact.coordinates().array() + 0.3;
    gp.set_coordinates(point);
    exact.set_coordinates(point);
    CHECK(gap(gp.coordinates(), exact.coordinates()) < 1e-12);
    CHECK_THAT(gp.objective().value, WithinRel(exact.objective().value, 1e-8));
    CHECK(relative_gap(gp.objective().gradient, exact.objective().gradient) < 1e-8);
    check_predicts_alike(gp, exact, grid(9, -1, 95), 1e-8);
  }
}

TEST_CASE("any likelihood and outputs give the exact GP") {
  for (const std::size_t form : {2U, 10U}) {
    const AnyKernel kernel = parse_kernel(exact_forms[form]);
    const Sample s = uneven(130, 0.3);
    check_equals_exact(kernel, Gaussian{}, s.x, Observed{s.y, uniforms(130, 1, 3)}, 1e-9);
    Matrix several = beside(beside(s.y, affine(s.f, 30, 5)), Matrix::Constant(130, 1, 2));
    check_equals_exact(kernel, Gaussian{}, s.x, several, 1e-9);
    several(3, 0) = several(11, 1) = std::nan("");
    check_equals_exact(kernel, Gaussian{}, s.x, Matrix(several.leftCols(2)), 1e-9, Outputs::separate);
    check_equals_exact(kernel, WarpedGaussian{}, s.x, mapped(s.y, [](double v) { return std::exp(v); }), 1e-9);
    check_equals_exact(kernel, Bernoulli{}, s.x, signs_of(s.y), 1e-8);
    check_equals_exact(kernel, Poisson{}, s.x, counts_of(s.y), 1e-8);
    check_equals_exact(kernel, StudentT{}, s.x, s.y, 1e-7);
  }
}

TEST_CASE("a solver that is factorised again leaves rows out by its new noise") {
  const Sample s = uneven(40, 0.3);
  ExactGP gp{Matern32{1.0, 1.0}, ZeroMean{}, Gaussian{0.5}};
  gp.condition(s.x, s.y);
  const AnyKernel& kernel = detail::Access::held(gp).spec().kernel;
  const auto solver = detail::series_solver()->blank();
  detail::Workers workers;
  Matrix weights = s.y;
  solver->take_inputs(kernel, s.x, workers);
  solver->factorise(kernel, Vector::Constant(40, 0.01), workers);
  solver->solve_weights(weights, workers);
  const Vector noise = Vector::Constant(40, 0.5);
  solver->factorise(kernel, noise, workers);
  CHECK(gap(solver->inverse()->left_out(s.y, noise, workers).mean, gp.leave_one_out().mean) < 1e-10);
}

TEST_CASE("the kernel reads column 0 or the one selected, and the mean reads all") {
  const Sample s = uneven(60, 0.3);
  const Matrix price = normals(60, 1, 4);
  const Matrix y = s.y + 3 * price;
  const auto fitted = [&](auto gp, const Matrix& x) {
    gp.fit(x, y);
    return gp;
  };
  const auto first = fitted(SeriesGP{Matern52{} + White{}, LinearMean{}, Gaussian{fixed(0.005)}}, beside(s.x, price));
  const auto second =
      fitted(SeriesGP{on({1}, Matern52{}) + White{}, LinearMean{}, Gaussian{fixed(0.005)}}, beside(price, s.x));
  const auto exact =
      fitted(ExactGP{on({0}, Matern52{}) + White{}, LinearMean{}, Gaussian{fixed(0.005)}}, beside(s.x, price));
  CHECK(first.get("kernel.0.lengthscale").size() == 1);
  CHECK_THAT(first.log_marginal_likelihood(), WithinAbs(exact.log_marginal_likelihood(), 1e-3));
  CHECK(gap(first.predict(table({{4, 2}})).mean, exact.predict(table({{4, 2}})).mean) < 1e-3);
  CHECK(gap(second.predict(table({{2, 4}})).mean, exact.predict(table({{4, 2}})).mean) < 1e-3);
}

TEST_CASE("Unix nanoseconds give the model of their differences") {
  const Matrix seconds = mapped(grid(300, 0, 299), [](double i) { return i + std::floor(i / 7); });
  const Matrix y = wave_at(affine(seconds, 0.2));
  const auto model_in = [&](double unit, double epoch) {
    SeriesGP gp{Matern32{.lengthscale = 9 * unit} + Periodic{.period = 30 * unit}, ConstantMean{}, Gaussian{}};
    gp.condition(affine(seconds, unit, epoch), y);
    return gp.predict(affine(column({-3, 100, 400}), unit, epoch));
  };
  CHECK(gap(model_in(1e9, 1.7e18).mean, model_in(1, 0).mean) < 1e-10);
  CHECK(gap(model_in(1e9, 1.7e18).variance, model_in(1, 0).variance) < 1e-10);
}

TEST_CASE("without noise it interpolates, and repeated times take jitter") {
  Matrix t = grid(200, 0, 20);
  const Matrix y = mapped(t, [](double time) { return std::sin(time); });
  SeriesGP gp{Matern52{.lengthscale = 2.0}, ZeroMean{}, Gaussian{fixed(0.0)}};
  gp.condition(t, y);
  CHECK(gp.jitter() == 0);
  CHECK(gap(gp.predict(t).mean, y) < 1e-8);
  CHECK(gp.predict(t).variance.maxCoeff() < 1e-12);
  t(101) = t(100);
  CHECK(warns_of(gp.condition(t, y).warnings, "the noise is too small"));
  CHECK(gp.jitter() > 0);
  CHECK(gp.objective().gradient.allFinite());
}

TEST_CASE("a kernel with no state-space form is refused with the nearest that has one") {
  const auto refusal = [](const std::string& kernel) {
    return message_of(
        [&] { make_model({.model = "series", .kernel = kernel}).condition(normals(9, 2, 1), grid(9, 0, 1)); });
  };
  CHECK_THAT(refusal("matern32 + periodic * rbf"), mentions("kernel rbf") && mentions("use Matern72"));
  CHECK_THAT(refusal("spectral_mixture"), mentions("sum of Oscillator"));
  CHECK_THAT(refusal("rational_quadratic"), mentions("sum of Matern52"));
  CHECK_THAT(refusal("polynomial"), mentions("Constant, Linear"));
  CHECK_THAT(refusal("sheared(matern32)"), mentions("the kernel inside it"));
  CHECK_THAT(refusal("on([0, 1], matern32)"), mentions("reads several columns"));
  CHECK_THAT(refusal("matern32 + on([1], matern12)"), mentions("columns 0 and 1"));
  CHECK_THAT(refusal("periodic(lengthscale=0.001)"), mentions("1024 states"));
  CHECK_THAT(refusal("matern72 * matern72 * matern72 * matern32"), mentions("64 states"));
  CHECK_THAT(message_of([] { SeriesGP{Matern32{}, ZeroMean{}, Gaussian{}, {Outputs::correlated}}; }),
             mentions("Outputs::separate"));
}

}  // namespace gpstack::test::series
