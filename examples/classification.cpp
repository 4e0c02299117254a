// A classifier is a GP with another likelihood. It also knows where it has seen too little to judge.
#include <cmath>
#include <iostream>
#include <numbers>

#include "gpstack/gpstack.hpp"
#include "support/plot.hpp"

using namespace gpstack;
using namespace gpstack::examples;

namespace {

struct Labelled {
  Matrix x;
  Vector label;
};

/// Two noisy half circles that hook into each other.
Labelled moons(Index count) {
  Labelled moons{0.2 * (Matrix::Random(count, 2) + Matrix::Random(count, 2)), Vector(count)};
  const Vector angle = Vector::LinSpaced(count, 0, std::numbers::pi);
  for (Index i = 0; i < count; ++i) {
    moons.label(i) = static_cast<double>(i % 2);
    moons.x.row(i) += (i % 2 == 0 ? 1 : -1) * Eigen::RowVector2d{std::cos(angle(i)) - 0.5, std::sin(angle(i)) - 0.25};
  }
  return moons;
}

}  // namespace

int main(int argc, char** argv) {
  const Labelled training = moons(200);
  const Labelled test = moons(1000);

  // For more than two classes, use DeepGP{RBF{}, ZeroMean{}, Softmax{}, {.depth = 1}}.
  ExactGP gp{RBF{}, ZeroMean{}, Bernoulli{}, {.approximation = Approximation::ep}};
  std::cout << gp.fit(training.x, training.label) << gp << "\nOn new points:\n" << evaluate(gp, test.x, test.label);

  constexpr Index side = 80;
  const Vector across = Vector::LinSpaced(side, -3, 3);
  const Vector up = Vector::LinSpaced(side, -2.5, 2.5);
  Matrix grid(side * side, 2);
  for (Index i = 0; i < grid.rows(); ++i) grid.row(i) << across(i % side), up(i / side);
  const Prediction p = gp.predict(grid);

  // The classifier declines to answer where neither class has a probability of 0.9.
  const Vector answers = p.mean.unaryExpr([](double q) { return q > 0.1 && q < 0.9 ? std::nan("") : std::round(q); });

  // Far from the data the probability is near a half, as it is between the classes. The variances tell the two apart.
  Figure figure({.rows = 2, .columns = 2, .panel_width = 480, .panel_height = 380});
  figure.panel(0).title("Probability of class 1").heat_map(across, up, p.mean, {.min = 0, .max = 1});
  figure.panel(1).title("The answer: declined where blank").heat_map(across, up, answers, {.min = 0, .max = 1});
  figure.panel(2).title("Epistemic variance: too few points").heat_map(across, up, p.epistemic, {.min = 0});
  figure.panel(3).title("Aleatoric variance: the classes mix").heat_map(across, up, p.aleatoric, {.min = 0});
  for (std::size_t i = 0; i < 4; ++i) {
    figure.panel(i).x_axis({"first input"}).y_axis({"second input"});
    figure.panel(i).scatter_classes(training.x.col(0), training.x.col(1), training.label, {"class 0", "class 1"});
  }

  const char* const path = argc > 1 ? argv[1] : "classification.svg";
  figure.save(path);
  std::cout << "Wrote " << path << '\n';
}
