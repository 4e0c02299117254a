// The pieces of an SVG document: escaped text, coordinates and colours.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace gpstack::examples::svg {

struct Box {
  double left{};
  double top{};
  double width{};
  double height{};

  [[nodiscard]] double right() const { return left + width; }
  [[nodiscard]] double bottom() const { return top + height; }
};

struct Font {
  double size{11};
  std::string_view anchor{"middle"};
  bool bold{};
  bool upright{};    ///< Turned to read from bottom to top.
  double room{1e4};  ///< Longer text is cut, with an ellipsis.
};

/// Valid XML text, whatever the bytes.
std::string escape(std::string_view raw);
/// An estimate that suits wide sans-serif fonts.
double text_width(std::string_view words, double size);

std::string number(double pixels);
std::string point(double x, double y);
std::string label(double x, double y, std::string_view words, const Font& font = {});
std::string rectangle(const Box& box, std::string_view attributes);
std::string path(std::string_view commands, std::string_view attributes);

/// The palette of Okabe and Ito, which suits colour-blind readers. It repeats after eight.
std::string_view palette(std::size_t index);
/// From dark blue at 0 to pale yellow at 1, rising steadily in lightness.
std::string ramp(double fraction);

}  // namespace gpstack::examples::svg
