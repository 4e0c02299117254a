// What each kernel believes before it sees data: random functions from its prior. The first picture has the built-in
// kernels, and the second shows their parameters and their combinations.
//
//   kernel_gallery [KERNELS.svg] [COMBINATIONS.svg]
#include <iostream>
#include <string>
#include <vector>

#include "gpstack/gpstack.hpp"
#include "support/plot.hpp"

using namespace gpstack;
using namespace gpstack::examples;

namespace {

/// Returns the values of `count` random functions at the rows of X. A model that is given no rows is its prior.
std::vector<Matrix> prior_draws(const AnyKernel& kernel, const Matrix& X, int count) {
  ExactGP gp{kernel, ZeroMean{}, Gaussian{}};
  gp.condition(Matrix(0, X.cols()), Vector(0));
  return gp.sample_f(X, {.count = count, .seed = 4});
}

/// Draws three functions of one input.
void curves(Figure& figure, const std::string& title, const AnyKernel& kernel) {
  const Vector x = Vector::LinSpaced(161, -4, 4);
  Panel& panel = figure.add(1.0 / 3, 200).title(title).x_axis({"x"}).y_axis({"f(x)"});
  for (const Matrix& f : prior_draws(kernel, x, 3)) panel.line(x, f.col(0), {.size = 0.7});
}

/// Draws one function of an input and a category. The weights make categories 0 and 1 alike, and 2 their opposite.
void categories(Figure& figure) {
  const Coregion related{.weights = Matrix(Eigen::Vector3d(1, 1, -1)), .variance = 0.05};
  const Vector x = Vector::LinSpaced(81, -4, 4);
  Matrix X(3 * x.size(), 2);
  X << x, Vector::Zero(x.size()), x, Vector::Ones(x.size()), x, Vector::Constant(x.size(), 2);
  const Matrix f = prior_draws(on({0}, RBF{.lengthscale = 1.0}) * on({1}, related), X, 1).front();
  Panel& panel = figure.add(1.0 / 3, 200).title("Coregion: three categories").x_axis({"x"}).y_axis({"f(x)"});
  for (Index c = 0; c < 3; ++c) panel.line(x, f.col(0).segment(c * x.size(), x.size()), {.size = 0.7});
}

/// Draws one function of two inputs.
void surface(Figure& figure, const std::string& title, const AnyKernel& kernel) {
  constexpr Index side = 32;
  const Vector x = Vector::LinSpaced(side, 0, 10);
  Matrix X(side * side, 2);
  for (Index j = 0; j < side; ++j) X.middleRows(j * side, side) << x, Vector::Constant(side, x(j));
  Panel& panel = figure.add(1.0 / 3, 320).title(title).x_axis({"column 0"}).y_axis({"column 1"});
  panel.heat_map(x, x, prior_draws(kernel, X, 1).front().col(0), {"f"});
}

}  // namespace

int main(int argc, char** argv) {
  const RBF smooth{.lengthscale = 1.0, .variance = 1.0};
  const Periodic cycle{.period = 2.0, .lengthscale = 1.0, .variance = 1.0};

  Figure basic = Figure::page(990);
  curves(basic, "RBF", smooth);
  curves(basic, "Matern72", Matern72{.lengthscale = 1.0});
  curves(basic, "Matern52", Matern52{.lengthscale = 1.0});
  curves(basic, "Matern32", Matern32{.lengthscale = 1.0});
  curves(basic, "Matern12", Matern12{.lengthscale = 1.0});
  curves(basic, "RationalQuadratic", RationalQuadratic{.lengthscale = 0.5, .alpha = 0.2});
  curves(basic, "Periodic", cycle);
  curves(basic, "Oscillator", Oscillator{.period = 1.5, .quality = 8.0});
  curves(basic, "SpectralMixture",
         SpectralMixture{.components = 2, .frequency = {0.2, 1.5}, .lengthscale = 4.0, .variance = {1.0, 0.1}});
  curves(basic, "Linear", Linear{});
  curves(basic, "Polynomial, degree 3", Polynomial{.degree = 3, .lengthscale = 3.0});
  curves(basic, "ArcCosine", ArcCosine{});
  curves(basic, "Constant", Constant{});
  curves(basic, "White", White{});
  categories(basic);

  Figure combined = Figure::page(1100);
  curves(combined, "RBF, lengthscale 0.25", RBF{.lengthscale = 0.25});
  curves(combined, "RBF, lengthscale 1", smooth);
  curves(combined, "RBF, lengthscale 4", RBF{.lengthscale = 4.0});
  curves(combined, "Linear + Periodic", Linear{.variance = 1.0} + cycle);
  curves(combined, "RBF * Periodic", RBF{.lengthscale = 4.0} * cycle);
  curves(combined, "Linear * Periodic", Linear{} * cycle);
  const RBF stretched{.lengthscale = {3.0, 0.8}};
  surface(combined, "RBF, lengthscales 3 and 0.8", stretched);
  surface(combined, "The same, Sheared", Sheared{stretched, -1.0});
  surface(combined, "on({0}, RBF) + on({1}, RBF)", on({0}, smooth) + on({1}, smooth));

  // The kernel is the covariance of the draws, which for an RBF at one lengthscale is exp(−1 / 2) = 0.607.
  constexpr int count = 4000;
  double products = 0;
  for (const Matrix& f : prior_draws(smooth, Eigen::Vector2d(0, 1), count)) products += f(0) * f(1);
  std::cout << "Covariance of RBF draws one lengthscale apart: " << products / count << '\n';

  const char* const first = argc > 1 ? argv[1] : "kernel_gallery.svg";
  const char* const second = argc > 2 ? argv[2] : "kernel_combinations.svg";
  basic.save(first);
  combined.save(second);
  std::cout << "Wrote " << first << " and " << second << '\n';
}
