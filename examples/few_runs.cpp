// An emulator of a costly simulator from a few runs: error bars that hold, where to run next, and a test that needs no
// further run.
#include <cmath>
#include <iostream>

#include "gpstack/gpstack.hpp"
#include "support/plot.hpp"

using namespace gpstack;
using namespace gpstack::examples;

namespace {

/// This stands in for the simulator. It is a damped oscillation on a slope.
Vector simulate(const Vector& x) { return (-1.5 * x.array()).exp() * (14 * x.array()).sin() + x.array(); }

template <IsModel M>
Panel& draw_fit(Panel& panel, const M& gp, const Vector& grid, const Vector& first_runs) {
  const Interval band = gp.interval(grid);
  panel.x_axis({"setting"}).y_axis({.label = "result", .min = -1, .max = 2});
  panel.band(grid, band.lower, band.upper, {"95% interval"}).line(grid, gp.predict(grid).mean, {"mean"});
  panel.line(grid, simulate(grid), {.label = "simulator", .colour = ink, .size = 0.6, .dashed = true});
  return panel.scatter(first_runs, simulate(first_runs), {"", ink, 1.4});
}

}  // namespace

int main(int argc, char** argv) {
  const Vector settings{{0.0, 0.2, 0.35, 0.6, 0.7, 1.0}};
  const Vector candidates = Vector::LinSpaced(201, 0, 1);
  Figure figure({.columns = 3, .panel_width = 420, .panel_height = 360});

  // The simulator has no noise, and so few runs could not show that. They also leave the kernel's parameters in doubt.
  // With `samples`, the error bars include that doubt.
  ExactGP gp{Matern52{}, ConstantMean{}, Gaussian{.variance = fixed(1e-6)}};
  std::cout << gp.fit(settings, simulate(settings), {.samples = 16});
  draw_fit(figure.panel(0).title("Six runs"), gp, candidates, settings);

  // Each further run goes where the emulator knows least.
  Vector chosen(8);
  for (Index run = 0; run < chosen.size(); ++run) {
    Index next = 0;
    gp.predict(candidates).epistemic.col(0).maxCoeff(&next);
    chosen(run) = candidates(next);
    gp.add(chosen.segment(run, 1), simulate(chosen.segment(run, 1)));
    gp.fit(gp.training_inputs(), gp.training_targets(), {.samples = 16});
  }
  std::cout << "After the chosen runs:\n" << evaluate(gp, candidates, simulate(candidates));
  draw_fit(figure.panel(1).title("Eight more, chosen by the emulator"), gp, candidates, settings)
      .scatter(chosen, simulate(chosen), {"", red, 1.4});

  const Vector results = gp.training_targets();
  const Prediction left_out = gp.leave_one_out();
  const Matrix reach = 2 * left_out.variance.cwiseSqrt();
  Panel& test = figure.panel(2).title("Each run, predicted from the others").x_axis({"result"}).y_axis({"predicted"});
  test.diagonal().error_bars(results, left_out.mean - reach, left_out.mean + reach, {"two standard deviations"});
  test.scatter(results, left_out.mean);

  const char* const path = argc > 1 ? argv[1] : "few_runs.svg";
  figure.save(path);
  std::cout << "Wrote " << path << '\n';
}
