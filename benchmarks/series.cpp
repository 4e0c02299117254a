// The figures of docs/series.md, one case to a process so that its peak memory is that case's.
//
//   series speed ROWS | fit ROWS | counts ROWS | sound KERNEL [trial] | taxi|co2 KERNEL [FIRST_WINDOW LAST_WINDOW]
//
// Window 0 is the test rows. Kernels are chosen on windows 1, 2 ..., which lie before it, and on sound's `trial` gaps.
#include <cstdio>
#include <iostream>
#include <random>
#include <string>
#include <vector>

#include "gpstack/gpstack.hpp"
#include "gpstack/runtime.hpp"
#include "gpstack/tools.hpp"
#include "simulated.hpp"
#include "support/shared_series.hpp"
#include "timing.hpp"

using namespace gpstack;
using test::SharedSplit;

namespace {

void speed(Index rows) {
  const Simulated data = simulate_series(rows, 1);
  const Matrix& t = data.x;
  auto gp = three_term_series(data);
  std::printf("objective(): %.3f s\n", seconds_of([&] { gp.objective(); }));
  std::printf("set: %.3f s\n", seconds_of([&] { gp.set("likelihood.variance", 0.01); }));
  std::printf("set and objective(): %.3f s\n", seconds_of([&] {
                gp.set("likelihood.variance", 0.01);
                gp.objective();
              }));
  const Vector times = Vector::LinSpaced(100'000, t(0), t(rows - 1));
  std::printf("predict at 100,000 times: %.3f s\n", seconds_of([&] { gp.predict(times); }));
  if (rows <= 1'000'000)
    std::printf("10 joint draws at them: %.2f s\n", seconds_of([&] { gp.sample_f(times, {.count = 10}); }));

  constexpr int readings = 10'000;
  Vector now = t.bottomRows(1);
  const double seconds = seconds_of([&] {
    for (int n = 0; n < readings; ++n) {
      now(0) += 1;
      gp.add(now, gp.predict(now).mean);
    }
  });
  std::printf("a forecast and add: %.1f us\n", 1e6 * seconds / readings);
}

void whole_fit(Index rows) {
  const auto [t, y] = simulate_series(rows, 1);
  SeriesGP gp{Matern52{} + Matern12{}, ConstantMean{}, Gaussian{}};
  std::cout << gp.fit(t, y) << gp;
}

/// Poisson counts whose log rate is 1 + sin(t / 40) + sin(t / 9) / 2.
void counts(Index rows) {
  const Vector t = Vector::LinSpaced(rows, 1, static_cast<double>(rows));
  const Vector level = 1 + (t.array() / 40).sin() + (t.array() / 9).sin() / 2;
  std::mt19937_64 random(1);
  const Vector y = level.unaryExpr([&](double f) { return 1.0 * std::poisson_distribution<>(std::exp(f))(random); });
  SeriesGP gp{Matern52{}, ConstantMean{}, Poisson{}};
  std::cout << gp.fit(t, y) << gp;
  std::printf("RMSE of the log rate: %.3f\n", std::sqrt((gp.predict_f(t).mean - level).array().square().mean()));
}

AnyModel fitted(const std::string& kernel, const SharedSplit& data) {
  AnyModel gp = make_model({.model = "series", .kernel = kernel});
  std::cout << gp.fit(data.X_train, data.y_train) << gp;
  return gp;
}

/// The trial cuts a gap of 12 rows out of every 600 training rows.
void sound(const std::string& kernel, bool trial) {
  SharedSplit data = test::shared_split("sound");
  if (trial) {
    std::vector<Index> kept;
    std::vector<Index> cut;
    for (Index i = 0; i < data.y_train.size(); ++i) (i % 600 / 12 == 25 ? cut : kept).push_back(i);
    data = {detail::rows_of(data.X_train, kept), data.y_train(kept), detail::rows_of(data.X_train, cut),
            data.y_train(cut)};
  }
  const double of_mean = (data.y_test.array() - data.y_train.mean()).abs().mean();
  const double error = (fitted(kernel, data).predict(data.X_test).mean - data.y_test).array().abs().mean();
  std::printf("MAE: %.4f of the mean predictor's\n", error / of_mean);
}

void forecasts(const std::string& name, const std::string& kernel, Index first, Index last) {
  for (Index window = first; window <= last; ++window) {
    const SharedSplit data = name == "taxi" ? test::taxi_split(window) : test::co2_split(window);
    const Scores scores = evaluate(fitted(kernel, data), data.X_test, data.y_test);
    std::printf("window %td: RMSE %.4g, coverage %.3f\n", window, scores.rmse, scores.coverage);
  }
}

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  const std::string name = arguments.size() < 2 ? "" : arguments[0];
  if (name == "speed") {
    speed(std::stol(arguments[1]));
  } else if (name == "fit") {
    whole_fit(std::stol(arguments[1]));
  } else if (name == "counts") {
    counts(std::stol(arguments[1]));
  } else if (name == "sound") {
    sound(arguments[1], arguments.size() > 2);
  } else if (name == "taxi" || name == "co2") {
    const bool windows = arguments.size() == 4;
    forecasts(name, arguments[1], windows ? std::stol(arguments[2]) : 0, windows ? std::stol(arguments[3]) : 0);
  } else {
    tools::fail("usage: series speed|fit|counts ROWS | sound KERNEL [trial] | taxi|co2 KERNEL [FIRST LAST]");
  }
  print_peak_memory();
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
