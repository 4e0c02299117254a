// An axis of a plot: its range, and ticks at round numbers or round times.
#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <vector>

namespace gpstack::examples {

/// A time axis takes days since 1970-01-01, as tables give them.
enum class Scale : std::uint8_t { linear, log, time };

struct Axis {
  std::string label{};
  Scale scale{Scale::linear};
  std::optional<double> min{};  ///< From the data if unset.
  std::optional<double> max{};
  std::vector<std::string> names{};  ///< If given, these label the places 0, 1, 2, … of a horizontal axis.
};

struct Tick {
  double value{};
  std::string label{};
};

struct Ticks {
  std::vector<Tick> marks{};
  std::string offset{};  ///< What the labels leave out, such as "+1700000000" or a date.
};

/// At most `most` (3 or more) ticks between `low` and `high`, with low < high.
Ticks make_ticks(double low, double high, Scale scale, int most);

/// Maps data to the interval from 0 to 1. Give it the data with `include`, then call `finish`.
class Range {
 public:
  explicit Range(Scale scale = Scale::linear) : scale_(scale) {}

  /// False for NaN, sizes beyond 1e300 and, on a log axis, what is not positive.
  [[nodiscard]] bool shows(double value) const;
  void include(double value);
  /// Adds a margin (a fraction of the span), opens an empty range, and applies the axis's own limits.
  void finish(const Axis& axis, double margin);

  [[nodiscard]] Scale scale() const { return scale_; }
  [[nodiscard]] double low() const { return backward(low_); }
  [[nodiscard]] double high() const { return backward(high_); }
  [[nodiscard]] double fraction(double value) const { return (forward(value) - low_) / (high_ - low_); }
  [[nodiscard]] Ticks ticks(int most) const { return make_ticks(low(), high(), scale_, most); }

 private:
  [[nodiscard]] double forward(double value) const;
  [[nodiscard]] double backward(double position) const;

  Scale scale_;
  double low_{std::numeric_limits<double>::infinity()};
  double high_{-std::numeric_limits<double>::infinity()};
};

}  // namespace gpstack::examples
