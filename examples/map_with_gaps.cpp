// A map from readings that clouds have hidden in places. The field is simulated, so the gaps can be scored.
#include <cmath>
#include <iostream>
#include <vector>

#include "gpstack/gpstack.hpp"
#include "support/plot.hpp"

using namespace gpstack;
using namespace gpstack::examples;

namespace {

/// One draw from a GP's prior at the places.
template <Kernel K>
Vector simulate(const K& kernel, const Matrix& places, std::uint64_t seed) {
  NeighbourGP prior{kernel, ZeroMean{}, Gaussian{}, {.neighbours = 20}};
  prior.condition(Matrix(0, places.cols()), Vector(0));
  return prior.sample_f(places, {.seed = seed}).front();
}

}  // namespace

int main(int argc, char** argv) {
  constexpr Index side = 150;
  const Vector kilometres = Vector::LinSpaced(side, 0, 100);
  Matrix places(side * side, 2);
  for (Index i = 0; i < places.rows(); ++i) places.row(i) << kilometres(i % side), kilometres(i / side);

  // The temperature has broad and fine features and falls to the north. The sensor adds white noise.
  const Sum ground = Matern52{.lengthscale = 20.0, .variance = 4.0} + Matern32{.lengthscale = 3.0, .variance = 1.0};
  const Vector readings =
      simulate(ground + White{.variance = 0.04}, places, 1).array() + 25 - 0.05 * places.col(1).array();
  const Vector cloud = simulate(Matern32{.lengthscale = 6.0, .variance = 1.0}, places, 2);
  std::vector<Index> clear;
  std::vector<Index> hidden;
  for (Index i = 0; i < places.rows(); ++i) (cloud(i) < 0.7 ? clear : hidden).push_back(i);
  const auto both = Eigen::seqN(0, 2);

  NeighbourGP map{Matern52{} + Matern32{}, LinearMean{}, Gaussian{}};
  std::cout << map.fit(places(clear, both), readings(clear)) << map << "\nUnder the clouds:\n"
            << evaluate(map, places(hidden, both), readings(hidden));

  const Marginals f = map.predict_f(places);
  Vector seen = readings;
  seen(hidden).setConstant(std::nan(""));
  const Axis degrees{.label = "°C", .min = readings.minCoeff(), .max = readings.maxCoeff()};
  Figure figure({.rows = 2, .columns = 2, .panel_width = 460, .panel_height = 400});
  figure.panel(0).title("Readings").heat_map(kilometres, kilometres, seen, degrees);
  figure.panel(1).title("Mean").heat_map(kilometres, kilometres, f.mean, degrees);
  figure.panel(2)
      .title("Standard deviation")
      .heat_map(kilometres, kilometres, Vector(f.variance.cwiseSqrt()), {.label = "°C", .min = 0});
  figure.panel(3)
      .title("One draw: the gaps keep their texture")
      .heat_map(kilometres, kilometres, map.sample_f(places).front(), degrees);
  for (std::size_t i = 0; i < 4; ++i) figure.panel(i).x_axis({"east (km)"}).y_axis({"north (km)"});

  const char* const path = argc > 1 ? argv[1] : "map_with_gaps.svg";
  figure.save(path);
  std::cout << "Wrote " << path << '\n';
}
