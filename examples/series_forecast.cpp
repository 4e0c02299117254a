// Four jobs on one time series: a forecast, a gap, trend and season apart, and a monitor. The series is simulated.
#include <cmath>
#include <iostream>
#include <numbers>
#include <vector>

#include "gpstack/gpstack.hpp"
#include "support/plot.hpp"

using namespace gpstack;
using namespace gpstack::examples;

namespace {

constexpr Index per_day = 24;

/// Hourly load, in kW: a slow swing, a daily shape with two peaks, weather that lasts some hours, and noise.
Vector simulate(const Vector& days) {
  SeriesGP weather{Matern32{.lengthscale = 0.4, .variance = 1.0} + White{.variance = 0.25}, ZeroMean{}, Gaussian{}};
  weather.condition(Matrix(0, 1), Vector(0));
  const Eigen::ArrayXd angle = 2 * std::numbers::pi * days.array();
  return 50 + 6 * (days.array() / 9).sin() - 5 * angle.cos() - 3 * (2 * angle + 1).sin() +
         weather.sample_f(days, {.seed = 3}).front().array();
}

template <IsModel M>
void draw_prediction(Panel& panel, const M& gp, const Vector& days) {
  const Interval range = gp.interval(days);
  panel.band(days, Vector(range.lower), Vector(range.upper), {"95% interval"})
      .line(days, Vector(gp.predict(days).mean), {"mean"});
}

}  // namespace

int main(int argc, char** argv) {
  constexpr Index rows = 204 * per_day;
  constexpr Index known = 200 * per_day;
  constexpr Index gap = 120 * per_day;
  const Vector days = Vector::LinSpaced(rows, 0, rows - 1) / per_day;
  Vector load = simulate(days);
  std::vector<Index> seen;
  for (Index i = 0; i < known; ++i) {
    if (i < gap || i >= gap + 2 * per_day) seen.push_back(i);
  }

  SeriesGP gp{Matern52{} + Periodic{.period = fixed(1.0)} + Matern32{}, ConstantMean{}, Gaussian{}};
  std::cout << gp.fit(days(seen), load(seen)) << gp << "\nThe next four days:\n"
            << evaluate(gp, days.tail(rows - known), load.tail(rows - known));

  Figure figure({.rows = 2, .columns = 2, .panel_width = 500, .panel_height = 320});
  const auto show = [&](Panel& panel, Index before, Index first, Index count, Index after) {
    draw_prediction(panel, gp, days.segment(first - before, before + count + after));
    for (const auto& [from, length] : {std::pair{first - before, before}, {first + count, after}})
      panel.scatter(Vector(days.segment(from, length)), Vector(load.segment(from, length)), {"", ink, 0.6});
    panel.scatter(Vector(days.segment(first, count)), Vector(load.segment(first, count)), {"not seen", red, 0.6});
  };
  show(figure.panel(0).title("Forecast"), 2 * per_day, known, rows - known, 0);
  show(figure.panel(1).title("A gap of two days"), 2 * per_day, gap, 2 * per_day, 2 * per_day);

  const Vector fortnight = days.head(14 * per_day);
  const char* const terms[]{"trend", "daily shape", "weather"};
  figure.panel(2).title("The kernel's terms");
  for (Index term = 0; term < 3; ++term)
    figure.panel(2).line(fortnight, Vector(gp.predict_term(fortnight, term).mean), {terms[term], {}, 0.7});

  // Each reading is scored against its forecast. One that is believed joins the model, in constant time.
  load(known + 40) += 5;
  Vector surprise(rows - known);
  for (Index i = known; i < rows; ++i) {
    const Prediction next = gp.predict(days.segment(i, 1));
    const double z = surprise(i - known) = (load(i) - next.mean(0)) / std::sqrt(next.variance(0));
    if (std::abs(z) > 4) {
      std::cout << "anomaly on day " << days(i) << '\n';
    } else {
      gp.add(days.segment(i, 1), load.segment(i, 1));
    }
  }
  figure.panel(3).title("Each reading against its forecast").scatter(Vector(days.tail(rows - known)), surprise);

  for (std::size_t i = 0; i < 4; ++i)
    figure.panel(i).x_axis({"day"}).y_axis({i < 3 ? "kW" : "error, in standard deviations"});
  const char* const path = argc > 1 ? argv[1] : "series_forecast.svg";
  figure.save(path);
  std::cout << "Wrote " << path << '\n';
}
