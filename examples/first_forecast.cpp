// The table and the pictures of docs/first_forecast.md. The data is simulated.
//
//   first_forecast [FORECAST.svg [UNCERTAINTY.svg [TABLE.csv]]]
#include <array>
#include <cmath>
#include <fstream>
#include <iostream>
#include <utility>

#include "gpstack/gpstack.hpp"
#include "gpstack/tools.hpp"
#include "support/plot.hpp"

using namespace gpstack;
using namespace gpstack::examples;

namespace {

constexpr Index rows = 280;
constexpr Index held_out = 28;
constexpr Index known = rows - held_out;

/// A building's daily energy use, in whole kWh: a level that drifts, a weekly pattern, and noise of deviation 8.
Vector simulate(const Vector& days) {
  ExactGP drift{Matern32{.lengthscale = 40.0, .variance = 625.0}, ZeroMean{}, Gaussian{}};
  drift.condition(Matrix(0, 1), Vector(0));  // With no rows, a model is its prior.
  Vector kwh = drift.sample_f(days, {.seed = 1}).front();
  constexpr std::array<double, 7> week{430, 440, 440, 435, 415, 350, 335};
  tools::Random random(1);
  for (Index i = 0; i < kwh.size(); ++i) kwh(i) += week[static_cast<std::size_t>(i % 7)] + 8 * random.normal();
  return kwh.array().round();
}

void write_table(const Vector& days, const Vector& kwh, const char* path) {
  std::ofstream file(path);
  file << "day,kwh\n";
  for (Index i = 0; i < days.size(); ++i) file << days(i) << ',' << kwh(i) << '\n';
  if (!file.flush()) tools::fail<FileError>("cannot write ", path);
}

/// Fits all but the last four weeks, and compares the forecast of those weeks with a naive one.
void forecast(const Vector& days, const Vector& kwh, const char* path) {
  ExactGP gp{Matern52{} + Periodic{.period = fixed(7.0)}, ConstantMean{}, Gaussian{}};
  std::cout << gp.fit(days.head(known), kwh.head(known)) << gp << evaluate(gp, days.tail(held_out), kwh.tail(held_out));

  const Vector naive = kwh.segment(known - 7, 7).replicate(held_out / 7, 1);
  std::cout << "naive error " << std::sqrt((naive - kwh.tail(held_out)).squaredNorm() / held_out) << '\n';
  std::cout << "noise deviation " << std::sqrt(gp.get("likelihood.variance")(0)) << '\n';

  Figure figure = Figure::page(940);
  figure.add(1, 230)
      .title("The table")
      .x_axis({"day"})
      .y_axis({"kWh"})
      .line(Vector(days.head(known)), Vector(kwh.head(known)), {"fitted rows", ink, 0.5})
      .line(Vector(days.tail(held_out)), Vector(kwh.tail(held_out)), {"held-out rows", red, 0.5});

  const Vector shown = days.tail(2 * held_out);
  const Interval range = gp.interval(shown);
  figure.add(1, 330)
      .title("The last eight weeks")
      .x_axis({"day"})
      .y_axis({"kWh"})
      .band(shown, Vector(range.lower), Vector(range.upper), {"95% interval"})
      .line(shown, Vector(gp.predict(shown).mean), {"mean"})
      .scatter(Vector(shown.head(held_out)), Vector(kwh.segment(known - held_out, held_out)), {"fitted rows", ink})
      .scatter(Vector(shown.tail(held_out)), Vector(kwh.tail(held_out)), {"held-out rows", red});
  figure.save(path);
}

/// Shows a GP before and after it has seen some noisy points, and the two parts of its variance.
void explain(const char* path) {
  Vector x(30);
  x << Vector::LinSpaced(20, 0.3, 3.5), Vector::LinSpaced(10, 6.5, 8);
  tools::Random random(2);
  Vector y = x.array().sin();
  for (double& value : y) value += 0.3 * random.normal();
  ExactGP gp{Matern52{.lengthscale = 1.5, .variance = 1.0}, ZeroMean{}, Gaussian{.variance = 0.09}};
  gp.condition(x, y);

  Figure figure({.columns = 3, .panel_width = 330, .panel_height = 300});
  const Vector grid = Vector::LinSpaced(150, 0, 10);
  for (std::size_t i = 0; i < 2; ++i) {
    const char* label = "a possible curve";
    for (const Matrix& draw : gp.sample_f(grid, {.count = 8, .seed = 1, .prior = i == 0}))
      figure.panel(i).line(grid, Vector(draw), {std::exchange(label, ""), blue, 0.6, 0.7});
  }

  const Prediction p = gp.predict(grid);
  const Vector mean = p.mean;
  const Vector whole = 1.96 * p.variance.cwiseSqrt();
  const Vector epistemic = 1.96 * p.epistemic.cwiseSqrt();
  figure.panel(2)
      .band(grid, Vector(mean - whole), Vector(mean + whole), {"95% interval", sky})
      .band(grid, Vector(mean - epistemic), Vector(mean + epistemic), {"epistemic part", blue, 1, 0.3})
      .line(grid, mean, {"", blue});

  constexpr std::array titles{"Before the data", "After the data", "The prediction"};
  for (std::size_t i = 0; i < titles.size(); ++i) {
    figure.panel(i).title(titles[i]).x_axis({"input"}).y_axis({.label = "target", .min = -3, .max = 3});
    if (i > 0) figure.panel(i).scatter(x, y, {i == 1 ? "data" : "", ink, 0.8});
  }
  figure.save(path);
}

}  // namespace

int main(int argc, char** argv) {
  const char* const forecast_path = argc > 1 ? argv[1] : "first_forecast.svg";
  const char* const uncertainty_path = argc > 2 ? argv[2] : "uncertainty.svg";
  const char* const table_path = argc > 3 ? argv[3] : "energy.csv";

  const Vector days = Vector::LinSpaced(rows, 1, rows);
  const Vector kwh = simulate(days);
  write_table(days, kwh, table_path);
  forecast(days, kwh, forecast_path);
  explain(uncertainty_path);
  std::cout << "Wrote " << table_path << ", " << forecast_path << " and " << uncertainty_path << '\n';
}
