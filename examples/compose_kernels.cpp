// Kernels add up as the parts of a signal do. A trend and a season are fitted together, then predicted one by one.
#include <iostream>
#include <numbers>

#include "gpstack/gpstack.hpp"
#include "support/plot.hpp"

using namespace gpstack;
using namespace gpstack::examples;

int main(int argc, char** argv) {
  // Ten years of monthly values.
  const Eigen::ArrayXd year = Eigen::ArrayXd::LinSpaced(121, 0, 10);
  const Eigen::ArrayXd angle = 2 * std::numbers::pi * year;
  const Eigen::ArrayXd trend = 0.5 * year + (0.6 * year).sin();
  const Eigen::ArrayXd season = angle.sin() + 0.4 * (2 * angle).cos();
  const Eigen::ArrayXd y = trend + season + 0.3 * Eigen::ArrayXd::Random(year.size());

  // The period is unset, so it starts from the spectrum of the data.
  ExactGP gp{RBF{} + Periodic{}, ConstantMean{}, Gaussian{}};
  std::cout << gp.fit(year, y) << gp;

  const Vector grid = Vector::LinSpaced(600, 0, 14);
  Figure figure({.rows = 3, .panel_width = 820, .panel_height = 250});
  const auto draw = [&](std::size_t panel, const char* title, const Marginals& f) -> Panel& {
    const Matrix reach = 2 * f.variance.cwiseSqrt();
    return figure.panel(panel)
        .title(title)
        .x_axis({"year"})
        .y_axis({"value"})
        .band(grid, f.mean - reach, f.mean + reach, {"two standard deviations"})
        .line(grid, f.mean, {"mean"});
  };
  draw(0, "The sum, with a forecast of four years", gp.predict_f(grid)).scatter(year, y, {"data", ink, 0.8});
  // The data cannot say which term a constant belongs to, so each alone is less sure of its level than their sum is.
  draw(1, "Term 0: the trend", gp.predict_term(grid, 0));
  draw(2, "Term 1: the season", gp.predict_term(grid, 1));

  const char* const path = argc > 1 ? argv[1] : "compose_kernels.svg";
  figure.save(path);
  std::cout << "Wrote " << path << '\n';
}
