#include "support/svg.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

#include "gpstack/tools.hpp"
#include "support/text.hpp"

namespace gpstack::examples::svg {

using tools::text;

namespace {

/// One byte that is not UTF-8 would make the whole picture unreadable, so each becomes the replacement character.
std::string valid_utf8(std::string_view bytes) {
  std::string valid;
  while (!bytes.empty()) {
    const auto ones = static_cast<std::size_t>(std::countl_one(static_cast<unsigned char>(bytes.front())));
    const std::string_view one = bytes.substr(0, std::max<std::size_t>(ones, 1));
    const auto within = [&](std::string_view low, std::string_view high) { return one >= low && one <= high; };
    const bool sound = ones == 0 || (one.size() == ones && std::ranges::all_of(one.substr(1), is_utf8_tail) &&
                                     (within("\u0080", "\u07FF") || within("\u0800", "\uD7FF") ||
                                      within("\uE000", "\uFFFF") || within("\U00010000", "\U0010FFFF")));
    valid += sound ? one : "\uFFFD";
    bytes.remove_prefix(sound ? one.size() : 1);
  }
  return valid;
}

}  // namespace

std::string escape(std::string_view raw) {
  const std::string valid = valid_utf8(raw);
  std::string out;
  for (std::string_view rest = valid; !rest.empty();) {
    if (take_prefix(rest, "\xEF\xBF\xBE") || take_prefix(rest, "\xEF\xBF\xBF")) continue;  // Not characters in XML.
    const char c = rest.front();
    rest.remove_prefix(1);
    constexpr std::array<std::string_view, 4> entities{"&amp;", "&lt;", "&gt;", "&quot;"};
    if (const std::size_t special = std::string_view("&<>\"").find(c); special != std::string_view::npos) {
      out += entities.at(special);
    } else {
      out += is_control(c) ? ' ' : c;
    }
  }
  return out;
}

double text_width(std::string_view words, double size) {
  double width = 0;
  for (const char c : words) {
    if (std::string_view(" .,:;'()-ijltfr").find(c) != std::string_view::npos) {
      width += 0.36;
    } else if (!is_utf8_tail(c)) {
      width += static_cast<unsigned char>(c) >= 0xE0 || c == 'm' || c == 'w' ? 0.95 : 0.65;
    }
  }
  return width * size;
}

// Renderers misdraw coordinates that lie very far outside the picture.
std::string number(double pixels) { return text((std::round(std::clamp(pixels, -9e4, 9e4) * 10) / 10) + 0.0); }

std::string point(double x, double y) { return text(number(x), ' ', number(y)); }

std::string label(double x, double y, std::string_view words, const Font& font) {
  if (words.empty()) return {};
  std::string shown = valid_utf8(words.substr(0, 1000));
  const double size = font.size * (font.bold ? 1.1 : 1);
  if (text_width(shown, size) > font.room) {
    while (!shown.empty() && text_width(shown, size) + size > font.room) {
      while (is_utf8_tail(shown.back())) shown.pop_back();
      shown.pop_back();
    }
    shown += "…";
  }
  return text("<text transform='translate(", point(x, y), font.upright ? ") rotate(-90)" : ")", "' font-size='",
              font.size, "' text-anchor='", font.anchor, font.bold ? "' font-weight='bold'>" : "'>", escape(shown),
              "</text>\n");
}

std::string rectangle(const Box& box, std::string_view attributes) {
  return text("<rect x='", number(box.left), "' y='", number(box.top), "' width='", number(box.width), "' height='",
              number(box.height), "' ", attributes, "/>\n");
}

std::string path(std::string_view commands, std::string_view attributes) {
  return commands.empty() ? std::string() : text("<path d='", commands, "' ", attributes, "/>\n");
}

std::string_view palette(std::size_t index) {
  constexpr std::array<std::string_view, 8> colours{"#0072B2", "#D55E00", "#009E73", "#CC79A7",
                                                    "#E69F00", "#56B4E9", "#F0E442", "#222222"};
  return colours.at(index % colours.size());
}

std::string ramp(double fraction) {
  constexpr std::array<std::array<double, 3>, 5> stops{
      {{38, 52, 110}, {52, 110, 160}, {88, 168, 170}, {178, 216, 165}, {252, 246, 190}}};
  const double position = std::clamp(fraction, 0.0, 1.0) * 4;
  const std::size_t below = std::min<std::size_t>(static_cast<std::size_t>(position), 3);
  const auto channel = [&](std::size_t c) {
    return std::lround(
        std::lerp(stops.at(below).at(c), stops.at(below + 1).at(c), position - static_cast<double>(below)));
  };
  return text("rgb(", channel(0), ',', channel(1), ',', channel(2), ')');
}

}  // namespace gpstack::examples::svg
