// SeriesGP on simulated series: readings added one by one, draws, and fits from no starting values.
#include <numbers>
#include <sstream>

#include "gpstack/io.hpp"
#include "support/series_checks.hpp"

namespace gpstack::test::series {

const Sum two_terms = Matern32{.lengthscale = 3.0, .variance = 1.0} + Oscillator{6.0, 5.0, 0.5};

TEST_CASE("readings added one by one give the model of all rows, for the future and the past") {
  const Matrix t = mapped(grid(90, 0, 89), [](double i) { return 0.4 * std::floor(0.9 * i); });
  const Matrix y = wave_at(t);
  const Matrix noise = mapped(t, [](double time) { return time > 28 ? 0.05 : 0; });
  SeriesGP gp{two_terms, ConstantMean{0.1}, Gaussian{0.01}};
  ExactGP exact{two_terms, ConstantMean{0.1}, Gaussian{0.01}};
  gp.condition(rows_from(t, 0, 60), rows_from(y, 0, 60));
  exact.condition(rows_from(t, 0, 60), rows_from(y, 0, 60));
  const AnyModel before = gp;
  const AnyModel exact_before = exact;
  for (Index i = 60; i < 70; ++i) gp.add(t.row(i), y.row(i));
  for (Index i = 70; i < 90; i += 2) gp.add(rows_from(t, i, 2), Observed{rows_from(y, i, 2), rows_from(noise, i, 2)});
  exact.condition(t, Observed{y, noise});
  // Only the latest rows have been solved for.
  CHECK(detail::Access::held(gp).groups("test").front().mode->data->rows() == 2);
  CHECK(gp.rows() == 90);
  CHECK(gap(gp.training_inputs(), t) == 0);
  CHECK_THAT(gp.log_marginal_likelihood(), WithinRel(exact.log_marginal_likelihood(), 1e-11));
  check_predicts_alike(gp, exact, column({32, 33, 50}), 1e-10);
  check_predicts_alike(gp, exact, column({1, 25, 33}), 1e-10);
  CHECK(relative_gap(gp.leave_one_out().mean, exact.leave_one_out().mean) < 1e-10);
  CHECK_THAT(gp.objective().derivatives.at("kernel.1.period")(0),
             WithinRel(exact.objective().derivatives.at("kernel.1.period")(0), 1e-9));
  check_predicts_alike(before, exact_before, column({1, 25, 33}), 1e-10);

  std::stringstream file;
  save(gp, file);
  check_predicts_alike(load_model(file), exact, column({1, 25, 33}), 1e-10);
  const auto both = [&](const auto& change) {
    auto ours = gp;
    auto theirs = exact;
    change(ours);
    change(theirs);
    check_predicts_alike(ours, theirs, column({1, 25, 33}), 1e-10);
  };
  both([](auto& model) { model.add(column({3.1}), column({2})); });
  both([](auto& model) { model.remove(75); });
  both([](auto& model) { model.set("kernel.0.lengthscale", 2.0); });

  CHECK(gp.predict(column({1, 33})).mean(1) == gp.predict(column({33})).mean(0));
  gp.smooth();
  CHECK(detail::Access::held(gp).groups("test").front().mode->data->rows() == 90);
  check_predicts_alike(gp, exact, column({1, 25, 33}), 1e-10);
}

TEST_CASE("separate outputs with gaps, and draws of the parameters, are continued too") {
  const Matrix t = grid(60, 0, 20);
  Matrix y = beside(wave_at(t), wave_at(affine(t, 2)));
  y(55, 0) = y(59, 1) = std::nan("");
  SeriesGP gp{Matern32{}, ConstantMean{}, Gaussian{}, {Outputs::separate}};
  gp.fit(rows_from(t, 0, 50), rows_from(y, 0, 50), {.samples = 3});
  auto at_once = gp;
  for (Index i = 50; i < 60; ++i) gp.add(t.row(i), y.row(i));
  at_once.add(rows_from(t, 50, 10).colwise().reverse(), rows_from(y, 50, 10).colwise().reverse());
  at_once.add(column({0}), table({{0, 0}}));
  at_once.remove(60);
  CHECK(gp.samples() == 3);
  check_predicts_alike(gp, at_once, column({20, 21, 25}), 1e-9);
  check_predicts_alike(gp, at_once, column({2, 19.9, 25}), 1e-9);
}

TEST_CASE("a constant target column is continued until it varies") {
  const Matrix t = grid(42, 0, 20);
  Matrix y = beside(wave_at(t), Matrix::Constant(42, 1, 3));
  y(41, 1) = 4;
  SeriesGP gp{two_terms, ConstantMean{}, Gaussian{}};
  ExactGP exact{two_terms, ConstantMean{}, Gaussian{}};
  gp.condition(rows_from(t, 0, 40), rows_from(y, 0, 40));
  exact.condition(rows_from(t, 0, 40), rows_from(y, 0, 40));
  for (const Index i : {40, 41}) {
    gp.add(t.row(i), y.row(i));
    exact.add(t.row(i), y.row(i));
    CHECK(detail::Access::held(gp).groups("test").front().mode->data->rows() == (i == 40 ? 1 : 42));
    CHECK_THAT(gp.log_marginal_likelihood(), WithinRel(exact.log_marginal_likelihood(), 1e-10));
  }
}

TEST_CASE("a long list of added readings is freed without recursion") {
  SeriesGP gp{Matern12{1.0, 1.0}, ZeroMean{}, Gaussian{1.0}};
  gp.condition(grid(8, 0, 7), Vector::Zero(8));
  for (int i = 8; i < 100'000; ++i) gp.add(column({1.0 * i}), column({0}));
  // The steady variance solves P = a² P / (P + 1) + 1 − a², with a = 1 / e.
  CHECK_THAT(gp.predict(column({100'000})).epistemic(0), WithinRel(std::sqrt(1 - std::exp(-2.0)), 1e-12));
}

TEST_CASE("joint draws have the exact posterior's mean and covariance, wherever the times lie") {
  constexpr Index count = 3000;
  const Sample s = uneven(150, 0.3);
  const Sum kernel = two_terms + Constant{0.3} + White{0.002};
  SeriesGP gp{kernel, ZeroMean{}, Gaussian{0.2}};
  ExactGP exact{kernel, ZeroMean{}, Gaussian{0.2}};
  gp.condition(s.x, s.y);
  for (const bool prior : {false, true}) {
    exact.condition(rows_from(s.x, 0, prior ? 0 : 150), rows_from(s.y, 0, prior ? 0 : 150));
    for (const Matrix& times : {column({0.5, -1, 0, 30}), column({30, 30.3, 30, 44}), column({47, 46, 50, 52})}) {
      const Matrix mean = exact.predict_f(times).mean;
      const Matrix expected = exact.covariance_f(times);
      Matrix seen = Matrix::Zero(4, 4);
      for (const Matrix& draw : gp.sample_f(times, {.count = count, .prior = prior}))
        seen += product(draw - mean, transposed(draw - mean)) / count;
      const Matrix deviations = expected.diagonal().cwiseSqrt();
      const Matrix errors = (seen - expected).cwiseQuotient(product(deviations, transposed(deviations)));
      CHECK(errors.cwiseAbs().maxCoeff() < 4 * std::sqrt(2.0 / count));
    }
  }
}

/// One draw from the prior of an exact kernel at whole times, with noise.
Matrix simulated(const AnyKernel& kernel, const Matrix& t, double deviation) {
  SeriesGP prior{kernel, ZeroMean{}, Gaussian{}};
  prior.condition(Matrix(0, 1), Vector(0));
  return prior.sample_f(t).front() + affine(normals(t.rows(), 1, 5), deviation);
}

TEST_CASE("oscillators with no starting values find resonances of very different power") {
  const Matrix t = grid(6000, 1, 6000);
  const Sum truth = Oscillator{90.0, 8.0, 1.0} + Oscillator{23.0, 20.0, 0.02} + Oscillator{3.3, 10.0, 1e-4};
  SeriesGP gp{Oscillator{} + Oscillator{} + Oscillator{}, ZeroMean{}, Gaussian{}};
  CHECK(gp.fit(t, simulated(truth, t, 0.003)).warnings.empty());
  std::vector<double> periods;
  for (const char* name : {"kernel.0.period", "kernel.1.period", "kernel.2.period"}) periods.push_back(gp.get(name)(0));
  std::ranges::sort(periods);
  CHECK_THAT(periods[0], WithinRel(3.3, 0.03));
  CHECK_THAT(periods[1], WithinRel(23, 0.03));
  CHECK_THAT(periods[2], WithinRel(90, 0.05));
}

TEST_CASE("a long series gives up its short period, and its trend and season apart") {
  const Matrix t = grid(70'000, 1, 70'000);
  const Matrix season = mapped(t, [](double time) { return std::sin(2 * std::numbers::pi * time / 2.1); });
  const Matrix trend = mapped(t, [](double time) { return std::sin(time / 4000); });
  SeriesGP gp{Matern32{} + Periodic{.lengthscale = fixed(5.0)}, ZeroMean{}, Gaussian{}};
  gp.fit(t, season + trend + affine(normals(70'000, 1, 1), 0.3));
  CHECK_THAT(gp.get("kernel.1.period")(0), WithinRel(2.1, 1e-5));
  const auto centred = [](const Matrix& m) { return affine(m, 1, -m.mean()); };
  CHECK(rms_gap(centred(gp.predict_term(t, 0).mean), centred(trend)) < 0.03);
  CHECK(rms_gap(centred(gp.predict_term(t, 1).mean), centred(season)) < 0.03);
}

}  // namespace gpstack::test::series
