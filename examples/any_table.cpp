// An AutoGP prices flats from a table that has a column of categories and missing cells. The table is simulated.
#include <cmath>
#include <iostream>
#include <string>
#include <vector>

#include "gpstack/automatic.hpp"
#include "gpstack/tools.hpp"
#include "support/plot.hpp"

using namespace gpstack;
using namespace gpstack::examples;

namespace {

struct Sales {
  /// The columns are the area, the age and the district, which is 0, 1 or 2.
  Matrix flats;
  Vector prices;
};

/// Prices scatter by 6%, so the dearer flats have more noise. A fifth of the ages are missing.
Sales simulate(Index count, std::uint64_t seed) {
  constexpr double rates[]{3.0, 6.0, 4.2};
  tools::Random random(seed);
  Sales sales{Matrix(count, 3), Vector(count)};
  for (Index i = 0; i < count; ++i) {
    const double area = 30 + 120 * random.uniform();
    const double age = 60 * random.uniform();
    sales.prices(i) = rates[i % 3] * area * (0.7 + 0.5 * std::exp(-age / 20)) * std::exp(0.06 * random.normal());
    sales.flats.row(i) << area, random.uniform() < 0.2 ? std::nan("") : age, static_cast<double>(i % 3);
  }
  return sales;
}

}  // namespace

int main(int argc, char** argv) {
  const Sales sold = simulate(300, 1);
  const Sales later = simulate(1000, 2);

  AutoGP gp{{.categorical = {2}}};
  std::cout << gp.fit(sold.flats, sold.prices) << gp << "\nOn new flats:\n" << evaluate(gp, later.flats, later.prices);

  Figure figure({.columns = 2, .panel_width = 500});
  Panel& curves = figure.panel(0).title("All sales, and predictions for an age of 20").x_axis({"area (m²)"});
  const Vector areas = Vector::LinSpaced(60, 30, 150);
  for (const std::size_t district : {0U, 1U, 2U}) {
    Matrix flats = Eigen::RowVector3d{0, 20, static_cast<double>(district)}.replicate(areas.size(), 1);
    flats.col(0) = areas;
    const Interval band = gp.interval(flats);
    curves.band(areas, band.lower, band.upper).line(areas, gp.predict(flats).mean);
  }
  curves.scatter_classes(sold.flats.col(0), sold.prices, sold.flats.col(2), {"district 0", "district 1", "district 2"});

  // The less the model is told about a flat, the wider its interval is.
  const Matrix flats{{100, 20, 2}, {100, std::nan(""), 2}, {100, 20, 7}};
  const Interval range = gp.interval(flats);
  Panel& bars = figure.panel(1).title("95% intervals for one flat of 100 m²");
  bars.x_axis({.min = -0.5, .max = 2.5, .names = {"all known", "age missing", "new district"}});
  bars.error_bars({0, 1, 2}, range.lower, range.upper).scatter({0, 1, 2}, gp.predict(flats).mean, {.size = 1.5});
  for (Panel* panel : {&curves, &bars}) panel->y_axis({.label = "price (thousands)", .min = 0, .max = 1000});

  const char* const path = argc > 1 ? argv[1] : "any_table.svg";
  figure.save(path);
  std::cout << "Wrote " << path << '\n';
}
