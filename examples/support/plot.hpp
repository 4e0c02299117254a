// Plots as SVG files: a figure is rows of panels, and a panel is marks on two axes.
//
//   Figure figure;
//   figure.panel().title("Fit").x_axis({"time"}).y_axis({"height"})
//       .band(grid, lower, upper, {"95% interval"}).scatter(x, y, {"data", ink}).line(grid, mean, {"mean"});
//   figure.save("fit.svg");
#pragma once

#include <cstdint>
#include <deque>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "support/axis.hpp"
#include "support/series.hpp"
#include "support/svg.hpp"

namespace gpstack::examples {

/// Places in the palette.
inline constexpr std::size_t blue = 0, red = 1, green = 2, pink = 3, orange = 4, sky = 5, yellow = 6, ink = 7;

struct Style {
  std::string label{};  ///< In the legend, unless empty.
  /// If unset, the first mark of each shape is blue, the second red, and so on: a band matches its line.
  std::optional<std::size_t> colour{};
  double size{1};  ///< Scales the width of a line or a point.
  std::optional<double> opacity{};
  bool dashed{};
};

/// What a panel was told to draw.
struct Mark {
  enum class Shape : std::uint8_t { line, points, band, error_bars, heat_map, diagonal };
  Shape shape{};
  Series x{};
  Series y{};
  Series z{};  ///< The upper ends of a band or of error bars, or the cells of a heat map.
  Style style{};
};

/// Marks are drawn in the order given. Values that are not finite (or beyond 1e300) are left out, and break a line or a
/// band.
class Panel {
 public:
  Panel& title(std::string text);
  Panel& x_axis(Axis axis);
  Panel& y_axis(Axis axis);

  Panel& line(Series x, Series y, Style style = {});
  /// Of many thousands of points, those that others would hide are left out. Outliers always stay.
  Panel& scatter(Series x, Series y, Style style = {});
  /// `classes` holds an index into `names` for each point.
  Panel& scatter_classes(const Series& x, const Series& y, const Series& classes,
                         const std::vector<std::string>& names);
  Panel& band(Series x, Series lower, Series upper, Style style = {});
  Panel& error_bars(Series x, Series lower, Series upper, Style style = {});
  /// `x` and `y` are the rising centres of the cells, and values[j * x.size() + i] lies at (x[i], y[j]), as in an Eigen
  /// matrix with a row for each x. `colours` gives the label, scale and limits of the colour bar.
  Panel& heat_map(Series x, Series y, Series values, Axis colours = {});
  /// The line y = x. Both axes then cover the same range.
  Panel& diagonal(Style style = {});

  /// `id` is unique in the figure.
  [[nodiscard]] std::string draw(const svg::Box& box, std::size_t id) const;

 private:
  Panel& add(Mark mark);

  std::string title_;
  Axis x_;
  Axis y_;
  Axis colours_;
  std::vector<Mark> marks_;
};

struct Layout {
  std::size_t rows{1};
  std::size_t columns{1};
  std::string title{};
  double panel_width{520};  ///< In pixels.
  double panel_height{380};
};

class Figure {
 public:
  explicit Figure(Layout layout = {});
  /// A figure of this width in pixels, with no panels until `add` is called.
  static Figure page(double width);

  /// A new panel with this share of the figure's width. It stands beside the last one if there is room, and else below.
  Panel& add(double share, double height);
  /// The next panel to be added starts a row.
  void end_row() { left_ = width_; }

  /// Panels are counted from 0, row after row. One that is never asked for stays blank.
  Panel& panel(std::size_t index = 0);

  [[nodiscard]] std::string to_svg() const;
  /// Throws FileError if the file cannot be written.
  void save(const std::filesystem::path& path) const;

 private:
  struct Slot {
    svg::Box box{};
    std::optional<Panel> panel{};
  };
  Slot& add_slot(double width, double height);

  std::string title_;
  double width_{};
  double height_{};
  double left_{};  // Where the last row ends.
  std::deque<Slot> slots_;
};

}  // namespace gpstack::examples
