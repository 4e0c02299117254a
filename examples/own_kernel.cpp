// A kernel of your own is a formula: gpstack differentiates it. This one knows that the function is even.
#include <cmath>
#include <iostream>

#include "gpstack/gpstack.hpp"
#include "support/plot.hpp"

using namespace gpstack;
using namespace gpstack::examples;

int main(int argc, char** argv) {
  const auto truth = [](const Eigen::ArrayXd& x) -> Eigen::ArrayXd {
    return (3 * x).cos() * (-0.1 * x.square()).exp();
  };
  const Eigen::ArrayXd x = Eigen::ArrayXd::LinSpaced(40, 0, 4);  // only the right half is measured
  const Eigen::ArrayXd y = truth(x) + 0.15 * Eigen::ArrayXd::Random(x.size());

  // The covariance of g(x) + g(−x), where g has an RBF kernel. Its parameters are a variance and a lengthscale.
  const FunctionKernel even{[](const auto& a, const auto& b, const auto& p) {
                              using std::exp;
                              const auto rate = 0.5 / (p(1) * p(1));
                              return p(0) * (exp(-rate * (a - b).squaredNorm()) + exp(-rate * (a + b).squaredNorm()));
                            },
                            {positive(0.3), positive(0.5)}};

  // The checker takes any kernel. It matters most for one whose derivatives are written by hand.
  const GradientReport check = check_gradients(even, x);
  std::cout << "Errors against central differences:\n" << check << '\n';
  if (!check.passed()) return 1;

  const Eigen::ArrayXd grid = Eigen::ArrayXd::LinSpaced(400, -4, 4);
  Figure figure({.columns = 2});
  const auto show = [&](Panel& panel, auto gp) {
    std::cout << gp.fit(x, y) << gp << "Against the truth, on both halves:\n"
              << evaluate(gp, grid, truth(grid)) << '\n';
    const auto [lower, upper] = gp.interval(grid);
    panel.x_axis({"x"})
        .y_axis({.label = "y", .min = -1.6, .max = 1.6})
        .band(grid, lower, upper, {"95% interval"})
        .line(grid, gp.predict(grid).mean, {"mean"})
        .line(grid, truth(grid), {.label = "truth", .size = 0.7, .dashed = true})
        .scatter(x, y, {"data", ink});
  };
  show(figure.panel(0).title("RBF"), ExactGP{RBF{}, ZeroMean{}, Gaussian{}});
  show(figure.panel(1).title("A kernel for even functions"), ExactGP{even, ZeroMean{}, Gaussian{}});

  const char* const path = argc > 1 ? argv[1] : "own_kernel.svg";
  figure.save(path);
  std::cout << "Wrote " << path << '\n';
}
