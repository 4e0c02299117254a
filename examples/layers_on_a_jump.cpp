// What the layers of a deep GP do to a function with a jump: the first pulls the two sides apart, and the second then
// has a smooth function to fit.
#include <algorithm>
#include <cmath>
#include <iostream>

#include "gpstack/gpstack.hpp"
#include "support/plot.hpp"

using namespace gpstack;
using namespace gpstack::examples;

namespace {

/// A wave with a jump at 0.4, measured with noise of deviation 0.05.
Vector measure(const Vector& x, std::uint64_t seed) {
  ExactGP noise{White{.variance = 0.0025}, ZeroMean{}, Gaussian{}};
  noise.condition(Matrix(0, 1), Vector(0));
  const Vector truth = x.unaryExpr([](double at) { return 0.5 * std::sin(7 * at) + (at > 0.4 ? 1.5 : 0); });
  return truth + noise.sample_f(x, {.seed = seed}).front();
}

template <IsModel M>
void draw_fit(Panel& panel, const M& model, const Vector& grid, const Vector& x, const Vector& y) {
  const Interval band = model.interval(grid);
  panel.x_axis({"x"}).y_axis({.label = "y", .min = -0.5, .max = 2.5});
  panel.band(grid, band.lower, band.upper, {"95% interval"}).scatter(x, y, {"data", ink, 0.6});
  panel.line(grid, model.predict(grid).mean, {"mean"});
}

}  // namespace

int main(int argc, char** argv) {
  const Vector x = Vector::LinSpaced(100, 0, 1);
  const Vector y = measure(x, 1);
  ExactGP exact{RBF{}, ConstantMean{}, Gaussian{}};
  DeepGP deep{RBF{}, ConstantMean{}, Gaussian{}};
  exact.fit(x, y);
  deep.fit(x, y);
  const Vector y_again = measure(x, 2);
  std::cout << "Log likelihood of new readings, exact: " << exact.log_density(x, y_again).mean()
            << "\nLog likelihood of new readings, deep: " << deep.log_density(x, y_again).mean() << '\n';

  const Vector grid = Vector::LinSpaced(400, 0, 1);
  Figure figure({.rows = 2, .columns = 2, .panel_width = 460, .panel_height = 320});
  draw_fit(figure.panel(0).title("One GP takes the jump for noise"), exact, grid, x, y);
  draw_fit(figure.panel(1).title("Two layers"), deep, grid, x, y);
  Panel& first =
      figure.panel(2).title("The first layer pulls the sides apart").x_axis({"x"}).y_axis({"hidden value h"});
  Panel& second = figure.panel(3).title("The second fits a smooth curve").x_axis({"hidden value h"}).y_axis({"y"});
  for (const auto& layers : deep.sample_layers(grid, {.count = 5})) {
    first.line(grid, layers.front(), {.colour = blue, .size = 0.6});
    second.line(layers.front(), layers.back(), {.colour = blue, .size = 0.6});
  }
  second.scatter(deep.sample_layers(x).front().front(), y, {"data", ink, 0.6});

  const char* const path = argc > 1 ? argv[1] : "layers_on_a_jump.svg";
  figure.save(path);
  std::cout << "Wrote " << path << '\n';
}
