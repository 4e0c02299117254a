#include "support/plot_marks.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <numeric>
#include <unordered_map>

#include "gpstack/tools.hpp"

namespace gpstack::examples {
namespace {

using svg::point;
using tools::text;
using Shape = Mark::Shape;

std::string paint(const Mark& mark, double usual_opacity) {
  const Style& style = mark.style;
  const std::string_view colour = svg::palette(style.colour.value_or(0));
  const double opacity = style.opacity.value_or(usual_opacity);
  if (mark.shape == Shape::band) return text("fill='", colour, "' fill-opacity='", opacity, "'");
  if (mark.shape == Shape::points) {
    return text("fill='", colour, "' fill-opacity='", opacity,
                "' stroke='white' stroke-width='0.4' stroke-opacity='0.6'");
  }
  return text("fill='none' stroke='", colour, "' stroke-opacity='", opacity, "' stroke-linejoin='round' stroke-width='",
              svg::number(style.size * (mark.shape == Shape::error_bars ? 1 : 1.8)),
              style.dashed ? "' stroke-dasharray='5 4'" : "'");
}

/// Circles, and squares once the palette repeats.
std::string dot(const Mark& mark, double x, double y, double radius, std::string_view attributes = {}) {
  if (mark.style.colour.value_or(0) / 8 % 2 == 1)
    return svg::rectangle({x - radius, y - radius, 2 * radius, 2 * radius}, attributes);
  return text("<circle cx='", svg::number(x), "' cy='", svg::number(y), "' r='", svg::number(radius), "' ", attributes,
              "/>\n");
}

/// A place in pixels, and the number of points that it stands for.
struct Spot {
  double x{};
  double y{};
  double count{1};
};

/// Beyond `most` points, one is kept in each cell of a grid that is made coarser until few enough remain.
std::vector<Spot> thinned(const Mark& mark, const Frame& frame, std::size_t most) {
  std::vector<Spot> all;
  for (std::size_t i = 0; i < mark.x.size(); ++i) {
    if (frame.x.shows(mark.x[i]) && frame.y.shows(mark.y[i]))
      all.push_back({frame.across(mark.x[i]), frame.down(mark.y[i])});
  }
  if (all.size() <= most) return all;
  for (int cell = 2;; cell += cell / 2) {
    const auto index = [&](double pixels) { return std::llround(std::clamp(pixels, 0.0, 1e5) / cell); };
    std::unordered_map<long long, std::size_t> taken;
    std::vector<Spot> kept;
    for (const Spot& spot : all) {
      const auto [entry, is_new] = taken.try_emplace((index(spot.x) * 200'000) + index(spot.y), kept.size());
      if (is_new) kept.push_back({spot.x, spot.y, 0});
      ++kept[entry->second].count;
    }
    if (kept.size() <= most) return kept;
  }
}

std::string draw_points(const Mark& mark, const Frame& frame) {
  const bool crowded = mark.x.size() > 1000;
  const std::vector<Spot> spots = thinned(mark, frame, 8000);
  double densest = 1;
  for (const Spot& spot : spots) densest = std::max(densest, spot.count);
  std::string out = text("<g ", paint(mark, crowded ? 0.45 : 0.7), crowded ? " style='stroke:none'>\n" : ">\n");
  for (const Spot& spot : spots) {
    // Thinning evens out the density, which would overstate the spread, so opacity shows it instead.
    const std::string shade =
        densest > 1 ? text("fill-opacity='", std::round(14 + (80 * spot.count / densest)) / 100, "'") : "";
    out += dot(mark, spot.x, spot.y, mark.style.size * (crowded ? 1.7 : 2.7), shade);
  }
  return out + "</g>\n";
}

std::string draw_error_bars(const Mark& mark, const Frame& frame) {
  const bool capped = mark.x.size() <= 60;
  std::string commands;
  for (std::size_t i = 0; i < mark.x.size(); i += 1 + (mark.x.size() / 4000)) {
    if (!frame.x.shows(mark.x[i]) || !std::isfinite(mark.y[i]) || !frame.y.shows(mark.z[i])) continue;
    const double x = frame.across(mark.x[i]);
    const double low = frame.down(mark.y[i]);
    const double high = frame.down(mark.z[i]);
    commands += text('M', point(x, low), 'L', point(x, high));
    if (capped) commands += text('M', point(x - 3, low), "h6M", point(x - 3, high), "h6");
  }
  return svg::path(commands, paint(mark, capped ? 0.9 : 0.3));
}

/// Of the points in [first, end) that share half a pixel across, only the ends and the extremes can be seen.
std::vector<std::string> trace(const Series& x, const Series& y, std::size_t first, std::size_t end,
                               const Frame& frame) {
  std::vector<std::string> points;
  while (first < end) {
    std::array<std::size_t, 4> keep{first, first, first, first};
    const double start = frame.across(x[first]);
    for (; first < end && (first == keep[0] || std::abs(frame.across(x[first]) - start) < 0.5); ++first) {
      if (y[first] < y[keep[1]]) keep[1] = first;
      if (y[first] > y[keep[2]]) keep[2] = first;
      keep[3] = first;
    }
    std::ranges::sort(keep);
    for (const std::size_t i : keep) {
      std::string next = point(frame.across(x[i]), frame.down(y[i]));
      if (points.empty() || points.back() != next) points.push_back(std::move(next));
    }
  }
  return points;
}

std::string draw_curve(const Mark& mark, const Frame& frame) {
  const bool band = mark.shape == Shape::band;
  const auto shown = [&](std::size_t i) {
    return frame.x.shows(mark.x[i]) &&
           (band ? std::isfinite(mark.y[i]) && frame.y.shows(mark.z[i]) : frame.y.shows(mark.y[i]));
  };
  std::string commands;
  for (std::size_t first = 0, end = 0; first < mark.x.size(); first = end + 1) {
    end = first;
    while (end < mark.x.size() && shown(end)) ++end;
    std::vector<std::string> points = trace(mark.x, mark.y, first, end, frame);
    if (band) {
      const std::vector<std::string> upper = trace(mark.x, mark.z, first, end, frame);
      points.insert(points.end(), upper.rbegin(), upper.rend());
    }
    for (std::size_t i = 0; i < points.size(); ++i) commands += text(i == 0 ? 'M' : 'L', points[i]);
    if (points.size() == 1) commands += "m-1.5 0h3";  // A lone point would leave no trace.
  }
  return svg::path(commands, paint(mark, band ? 0.22 : 1));
}

/// The cells of one shade make one path, which keeps a map of many cells small.
std::string draw_heat_map(const Mark& mark, const Frame& frame) {
  constexpr double last_shade = 127;
  const std::vector<double> xs = cell_edges(mark.x, frame.x.scale());
  const std::vector<double> ys = cell_edges(mark.y, frame.y.scale());
  std::map<double, std::string> shades;
  for (std::size_t j = 0; j < mark.y.size(); ++j) {
    for (std::size_t i = 0; i < mark.x.size(); ++i) {
      const double value = mark.z[(j * mark.x.size()) + i];
      if (!frame.colours.shows(value) || !frame.x.shows(xs[i]) || !frame.y.shows(ys[j])) continue;
      const double left = frame.across(xs[i]);
      const double top = frame.down(ys[j + 1]);
      // Cells overlap a little, so that rounding leaves no seams.
      const double width = frame.across(xs[i + 1]) - left + 0.3;
      shades[std::round(last_shade * std::clamp(frame.colours.fraction(value), 0.0, 1.0))] +=
          text('M', point(left, top), 'h', svg::number(width), 'v', svg::number(frame.down(ys[j]) - top + 0.3), 'h',
               svg::number(-width), 'z');
    }
  }
  std::string out = "<g shape-rendering='crispEdges'>\n";
  for (const auto& [shade, cells] : shades) out += svg::path(cells, text("fill='", svg::ramp(shade / last_shade), "'"));
  return out + "</g>\n";
}

}  // namespace

std::vector<double> cell_edges(const Series& centres, Scale scale) {
  const std::size_t n = centres.size();
  if (n == 0) return {};
  const bool log = scale == Scale::log && centres[0] > 0;
  const auto at = [&](std::size_t i) { return log ? std::log(centres[i]) : centres[i]; };
  std::vector<double> edges{at(0) - (n > 1 ? (at(1) - at(0)) / 2 : 0.5)};
  for (std::size_t i = 1; i < n; ++i) edges.push_back(std::midpoint(at(i - 1), at(i)));
  edges.push_back(at(n - 1) + (at(n - 1) - edges.back()));
  for (double& edge : edges) edge = log ? std::exp(edge) : edge;
  return edges;
}

std::string draw_mark(const Mark& mark, const Frame& frame) {
  if (mark.shape == Shape::points) return draw_points(mark, frame);
  if (mark.shape == Shape::error_bars) return draw_error_bars(mark, frame);
  if (mark.shape == Shape::heat_map) return draw_heat_map(mark, frame);
  if (mark.shape != Shape::diagonal) return draw_curve(mark, frame);
  std::vector<double> values;
  for (int i = 0; i <= 64; ++i) values.push_back(std::lerp(frame.x.low(), frame.x.high(), i / 64.0));
  return draw_curve({Shape::line, values, values, {}, mark.style}, frame);
}

std::string draw_sample(const Mark& mark, double x, double y) {
  if (mark.shape == Shape::points) return text("<g ", paint(mark, 0.9), ">", dot(mark, x, y, 3.5), "</g>\n");
  if (mark.shape == Shape::band) return svg::rectangle({x - 8, y - 5, 16, 10}, paint(mark, 0.22));
  if (mark.shape == Shape::error_bars)
    return svg::path(text('M', point(x - 3, y - 5), "h6m-3 0v10m-3 0h6"), paint(mark, 0.9));
  return svg::path(text('M', point(x - 8, y), "h16"), paint(mark, 1));
}

}  // namespace gpstack::examples
