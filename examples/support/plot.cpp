// Collecting and checking what is to be drawn.
#include "support/plot.hpp"

#include <algorithm>
#include <cmath>

#include "gpstack/tools.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace gpstack::examples {
namespace {

using tools::fail;
using tools::text;
using Shape = Mark::Shape;

void check_length(std::string_view call, const Series& x, std::string_view name, const Series& other) {
  if (other.size() != x.size()) {
    fail(call, ": x has ", counted(x.size(), "value"), " but ", name, " has ", other.size(), "; give one for each x");
  }
}

void check_rising(std::string_view name, const Series& centres) {
  for (std::size_t i = 0; i < centres.size(); ++i) {
    if (!std::isfinite(centres[i]) || (i > 0 && centres[i] <= centres[i - 1])) {
      fail("heat_map: ", name, '[', i, "] is ", centres[i], "; give finite centres in rising order");
    }
  }
}

}  // namespace

Panel& Panel::title(std::string text) {
  title_ = std::move(text);
  return *this;
}

Panel& Panel::x_axis(Axis axis) {
  x_ = std::move(axis);
  return *this;
}

Panel& Panel::y_axis(Axis axis) {
  y_ = std::move(axis);
  return *this;
}

Panel& Panel::add(Mark mark) {
  if (!mark.style.colour) {
    mark.style.colour = static_cast<std::size_t>(std::ranges::count(marks_, mark.shape, &Mark::shape));
  }
  marks_.push_back(std::move(mark));
  return *this;
}

Panel& Panel::line(Series x, Series y, Style style) {
  check_length("line", x, "y", y);
  return add({Shape::line, std::move(x), std::move(y), {}, std::move(style)});
}

Panel& Panel::scatter(Series x, Series y, Style style) {
  check_length("scatter", x, "y", y);
  return add({Shape::points, std::move(x), std::move(y), {}, std::move(style)});
}

Panel& Panel::scatter_classes(const Series& x, const Series& y, const Series& classes,
                              const std::vector<std::string>& names) {
  check_length("scatter_classes", x, "y", y);
  check_length("scatter_classes", x, "classes", classes);
  std::vector<std::vector<double>> xs(names.size());
  std::vector<std::vector<double>> ys(names.size());
  for (std::size_t i = 0; i < x.size(); ++i) {
    if (classes[i] != std::floor(classes[i]) || classes[i] < 0 || classes[i] >= static_cast<double>(names.size())) {
      fail("scatter_classes: classes[", i, "] is ", classes[i], "; give a whole number below ", names.size());
    }
    xs[static_cast<std::size_t>(classes[i])].push_back(x[i]);
    ys[static_cast<std::size_t>(classes[i])].push_back(y[i]);
  }
  for (std::size_t c = 0; c < names.size(); ++c)
    scatter(xs[c], ys[c], {.label = names[c], .colour = c, .opacity = 0.9});
  return *this;
}

Panel& Panel::band(Series x, Series lower, Series upper, Style style) {
  check_length("band", x, "lower", lower);
  check_length("band", x, "upper", upper);
  return add({Shape::band, std::move(x), std::move(lower), std::move(upper), std::move(style)});
}

Panel& Panel::error_bars(Series x, Series lower, Series upper, Style style) {
  check_length("error_bars", x, "lower", lower);
  check_length("error_bars", x, "upper", upper);
  return add({Shape::error_bars, std::move(x), std::move(lower), std::move(upper), std::move(style)});
}

Panel& Panel::heat_map(Series x, Series y, Series values, Axis colours) {
  check_rising("x", x);
  check_rising("y", y);
  if (values.size() != x.size() * y.size()) {
    fail("heat_map: ", counted(values.size(), "value"), " for a grid of ", x.size(), " by ", y.size(),
         "; give one a cell");
  }
  colours_ = std::move(colours);
  return add({Shape::heat_map, std::move(x), std::move(y), std::move(values), {}});
}

Panel& Panel::diagonal(Style style) {
  style.colour = style.colour.value_or(ink);
  style.opacity = style.opacity.value_or(0.6);
  style.size *= 0.6;
  style.dashed = true;
  return add({.shape = Shape::diagonal, .style = std::move(style)});
}

Figure::Figure(Layout layout)
    : title_(std::move(layout.title)),
      width_(layout.panel_width * static_cast<double>(layout.columns)),
      height_(title_.empty() ? 0 : 34),
      left_(width_) {
  if (std::min(layout.rows, layout.columns) < 1 || std::max(layout.rows, layout.columns) > 40) {
    fail("a figure of ", layout.rows, " by ", layout.columns, " panels; give 1 to 40 rows and columns");
  }
  while (slots_.size() < layout.rows * layout.columns) add_slot(layout.panel_width, layout.panel_height);
}

Figure Figure::page(double width) {
  Figure figure({.panel_width = width});
  figure.slots_.clear();
  figure.height_ = 0;
  return figure;
}

Figure::Slot& Figure::add_slot(double width, double height) {
  for (const double side : {width, height}) {
    if (std::isnan(side) || side < 200 || side > 2000) fail("a panel of ", side, " pixels; give 200 to 2000");
  }
  const bool beside = left_ + width < width_ + 0.5;
  const svg::Box box{beside ? left_ : 0, beside ? slots_.back().box.top : height_, width, height};
  left_ = box.right();
  height_ = std::max(height_, box.bottom());
  return slots_.emplace_back(Slot{box});
}

Panel& Figure::add(double share, double height) { return add_slot(share * width_, height).panel.emplace(); }

Panel& Figure::panel(std::size_t index) {
  if (index >= slots_.size())
    fail("panel ", index, " of a figure with ", counted(slots_.size(), "panel"), "; count from 0");
  std::optional<Panel>& panel = slots_[index].panel;
  return panel ? *panel : panel.emplace();
}

std::string Figure::to_svg() const {
  std::string out =
      text("<svg xmlns='http://www.w3.org/2000/svg' width='", width_, "' height='", height_, "' viewBox='0 0 ", width_,
           ' ', height_, "' font-family='Helvetica, Arial, sans-serif' fill='#333'>\n");
  out += svg::rectangle({0, 0, width_, height_}, "fill='white'");
  out += svg::label(width_ / 2, 26, title_, {.size = 16, .bold = true, .room = width_ - 20});
  for (std::size_t i = 0; i < slots_.size(); ++i) {
    if (const std::optional<Panel>& panel = slots_[i].panel) out += panel->draw(slots_[i].box, i);
  }
  return out + "</svg>\n";
}

void Figure::save(const std::filesystem::path& path) const { write_file(path, to_svg()); }

}  // namespace gpstack::examples
