// Laying out a panel: the title and the legend above the data, the axes around it, the colour bar to its right.
#include <algorithm>

#include "gpstack/tools.hpp"
#include "support/plot.hpp"
#include "support/plot_marks.hpp"

namespace gpstack::examples {
namespace {

using svg::Box;
using svg::point;
using tools::text;
using Shape = Mark::Shape;

constexpr double font_size = 11;
constexpr double line_height = 17;
constexpr std::string_view outline = "fill='none' stroke='#999' stroke-width='0.8'";

bool has(const std::vector<Mark>& marks, Shape shape) { return std::ranges::count(marks, shape, &Mark::shape) > 0; }

void include_data(Frame& frame, const std::vector<Mark>& marks) {
  const bool same_range = has(marks, Shape::diagonal);
  const auto include = [&](Range& range, Range& other, const Series& values) {
    for (const double value : values) {
      range.include(value);
      if (same_range) other.include(value);
    }
  };
  for (const Mark& mark : marks) {
    const bool cells = mark.shape == Shape::heat_map;
    include(frame.x, frame.y, cells ? Series(cell_edges(mark.x, frame.x.scale())) : mark.x);
    include(frame.y, frame.x, cells ? Series(cell_edges(mark.y, frame.y.scale())) : mark.y);
    include(cells ? frame.colours : frame.y, cells ? frame.colours : frame.x, mark.z);
  }
}

double widest(const Ticks& ticks) {
  double width = 0;
  for (const Tick& tick : ticks.marks) width = std::max(width, svg::text_width(tick.label, font_size));
  return width;
}

/// As many ticks as leave room between their labels.
Ticks horizontal_ticks(const Frame& frame) {
  for (int most = std::max(3, static_cast<int>(frame.box.width / 50));; --most) {
    Ticks ticks = frame.x.ticks(most);
    if (most == 3 || static_cast<double>(ticks.marks.size() + 1) * (widest(ticks) + 8) < frame.box.width) return ticks;
  }
}

Ticks named_ticks(const Axis& axis) {
  Ticks ticks;
  for (const std::string& name : axis.names) ticks.marks.push_back({static_cast<double>(ticks.marks.size()), name});
  return ticks;
}

std::string axis_label(const Axis& axis, const Ticks& ticks) {
  return ticks.offset.empty() ? axis.label : text(axis.label, axis.label.empty() ? "(" : " (", ticks.offset, ")");
}

/// Fills rows from `top` down, and moves `top` below them. What does not fit in a few rows is counted.
std::string draw_legend(const std::vector<Mark>& marks, double left, double right, int rows, double& top) {
  std::string out;
  double x = left;
  auto remaining = std::ranges::count_if(marks, [](const Mark& mark) { return !mark.style.label.empty(); });
  if (remaining == 0) return out;
  for (const Mark& mark : marks) {
    if (mark.style.label.empty()) continue;
    const double room = right - left - 80;
    const double width = 21 + std::min(room, svg::text_width(mark.style.label, font_size));
    if (x + width + (rows == 1 && remaining > 1 ? 58 : 0) > right && x > left) {
      if (--rows == 0) {
        out += svg::label(x, top + 12, text('+', remaining, " more"), {.anchor = "start"});
        break;
      }
      x = left;
      top += line_height;
    }
    out += draw_sample(mark, x + 8, top + 8);
    out += svg::label(x + 21, top + 12, mark.style.label, {.anchor = "start", .room = room});
    x += width + 10;
    --remaining;
  }
  top += line_height + 3;
  return out;
}

std::string draw_grid(const Frame& frame, const Ticks& across, const Ticks& down) {
  const Box& box = frame.box;
  std::string lines;
  std::string labels;
  for (const Tick& tick : across.marks) {
    const double x = frame.across(tick.value);
    lines += text('M', point(x, box.top), 'V', svg::number(box.bottom() + 4));
    labels +=
        svg::label(x, box.bottom() + 16, tick.label, {.room = box.width / static_cast<double>(across.marks.size())});
  }
  for (const Tick& tick : down.marks) {
    const double y = frame.down(tick.value);
    lines += text('M', point(box.left - 4, y), 'H', svg::number(box.right()));
    labels += svg::label(box.left - 7, y + 4, tick.label, {.anchor = "end"});
  }
  return svg::path(lines, "stroke='#e4e4e4' stroke-width='0.8'") + labels;
}

std::string draw_colour_bar(const Frame& frame, const Axis& axis, const Ticks& ticks) {
  constexpr int steps = 64;
  const Box bar{frame.box.right() + 10, frame.box.top, 12, frame.box.height};
  std::string out;
  for (int i = 0; i < steps; ++i) {
    out += svg::rectangle({bar.left, bar.top, bar.width, bar.height * (steps - i) / steps},
                          text("fill='", svg::ramp((i + 0.5) / steps), "'"));
  }
  out += svg::rectangle(bar, outline);
  for (const Tick& tick : ticks.marks) {
    const double y = bar.bottom() - (bar.height * frame.colours.fraction(tick.value));
    out += svg::path(text('M', point(bar.right(), y), "h3"), outline);
    out += svg::label(bar.right() + 5, y + 4, tick.label, {.anchor = "start"});
  }
  return out + svg::label(bar.right() + widest(ticks) + 20, bar.top + (bar.height / 2), axis_label(axis, ticks),
                          {.size = 12, .upright = true, .room = bar.height});
}

}  // namespace

std::string Panel::draw(const Box& box, std::size_t id) const {
  const bool heat = has(marks_, Shape::heat_map);
  Frame frame{.x = Range(x_.scale), .y = Range(y_.scale), .colours = Range(colours_.scale)};
  include_data(frame, marks_);
  frame.x.finish(x_, heat ? 0 : 0.03);
  frame.y.finish(y_, heat ? 0 : (has(marks_, Shape::diagonal) ? 0.03 : 0.05));
  frame.colours.finish(colours_, 0);

  const int most_down = std::max(5, static_cast<int>(box.height / 45));
  const Ticks down = frame.y.ticks(most_down);
  const Ticks shades = frame.colours.ticks(most_down);
  const double left = box.left + 34 + std::max(24.0, widest(down));
  const double right = std::max(left + 40, box.right() - (heat ? 54 + widest(shades) : 22));
  double top = box.top + (title_.empty() ? 14 : 32);
  std::string out = svg::label(left, box.top + 23, title_,
                               {.size = 13, .anchor = "start", .bold = true, .room = box.right() - left - 6});
  out += draw_legend(marks_, left, box.right() - 10, static_cast<int>(box.height / 90), top);
  frame.box = {left, top, right - left, box.bottom() - 46 - top};

  const Ticks across = x_.names.empty() ? horizontal_ticks(frame) : named_ticks(x_);
  out += draw_grid(frame, across, down);
  out += text("<clipPath id='panel", id, "'>", svg::rectangle(frame.box, ""), "</clipPath><g clip-path='url(#panel", id,
              ")'>\n");
  for (const Mark& mark : marks_) out += draw_mark(mark, frame);
  out += "</g>\n" + svg::rectangle(frame.box, outline);
  out += svg::label((left + right) / 2, frame.box.bottom() + 35, axis_label(x_, across),
                    {.size = 12, .room = frame.box.width + 30});
  out += svg::label(box.left + 19, top + (frame.box.height / 2), axis_label(y_, down),
                    {.size = 12, .upright = true, .room = frame.box.height + 30});
  return heat ? out + draw_colour_bar(frame, colours_, shades) : out;
}

}  // namespace gpstack::examples
