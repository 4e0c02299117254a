// One mark as SVG.
#pragma once

#include <string>
#include <vector>

#include "support/plot.hpp"

namespace gpstack::examples {

/// The data area of a panel, and what its sides and colours stand for.
struct Frame {
  svg::Box box{};
  Range x{};
  Range y{};
  Range colours{};

  [[nodiscard]] double across(double value) const { return box.left + (box.width * x.fraction(value)); }
  [[nodiscard]] double down(double value) const { return box.bottom() - (box.height * y.fraction(value)); }
};

/// The borders of the cells around rising `centres`.
std::vector<double> cell_edges(const Series& centres, Scale scale);

std::string draw_mark(const Mark& mark, const Frame& frame);

/// A small sample of the mark for the legend, centred on (x, y).
std::string draw_sample(const Mark& mark, double x, double y);

}  // namespace gpstack::examples
