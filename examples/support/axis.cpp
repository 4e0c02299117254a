#include "support/axis.hpp"

#include <algorithm>
#include <cmath>

#include "gpstack/tools.hpp"
#include "support/dates.hpp"
#include "support/text.hpp"

namespace gpstack::examples {
namespace {

// Keeps every span and step finite.
constexpr double largest = 1e300;

/// The smallest of 1, 2 or 5 times a power of ten that is at least `least`.
double round_step(double least) {
  const double power = std::pow(10.0, std::floor(std::log10(least)));
  for (const double factor : {1.0, 2.0, 5.0}) {
    if (factor * power >= least) return factor * power;
  }
  return 10 * power;
}

std::vector<double> multiples(double step, double low, double high) {
  std::vector<double> values;
  const double first = std::ceil((low / step) - 1e-9);
  for (int i = 0; i < 100 && first + i <= (high / step) + 1e-9; ++i) values.push_back((first + i) * step);
  return values;
}

/// "0.25", "1500000", "2e-9": rounding to 14 digits hides the error of step × count.
std::string short_number(double value, bool scientific, int digits = 14) {
  if (value == 0) return "0";
  std::array<char, 48> buffer{};
  char* const first = buffer.data();
  char* const last = first + buffer.size();
  std::string_view rounded(first, std::to_chars(first, last, value, std::chars_format::scientific, digits - 1).ptr);
  value = tools::take_number(rounded).value_or(value);
  std::string label(
      first,
      std::to_chars(first, last, value, scientific ? std::chars_format::scientific : std::chars_format::fixed).ptr);
  if (const std::size_t e = label.find('e'); e != std::string::npos) {
    label = tools::text(label.substr(0, e + 1), std::stoi(label.substr(e + 1)));
  }
  return value < 0 ? "−" + label.substr(1) : label;
}

bool needs_exponent(double size) { return size >= 1e6 || size < 1e-3; }

Ticks linear_ticks(double low, double high, int most) {
  const double step = round_step((high - low) / (most - 0.5));
  const double size = std::max(std::abs(low), std::abs(high));
  Ticks ticks;
  double offset = 0;
  if (size > 1e5 * step) {  // The labels would share their leading digits.
    const double unit = std::pow(10.0, std::ceil(std::log10(high - low)) + 1);
    offset = std::round(low / unit) * unit;
    ticks.offset = (offset > 0 ? "+" : "") + short_number(offset, size >= 1e15 || size < 1e-3, 15);
  }
  const bool scientific = needs_exponent(std::max(std::abs(low - offset), std::abs(high - offset)));
  for (const double value : multiples(step, low - offset, high - offset)) {
    ticks.marks.push_back({value + offset, short_number(value, scientific)});
  }
  return ticks;
}

Ticks log_ticks(double low, double high, int most) {
  const double decades = std::log10(high) - std::log10(low);
  if (decades < 1) return linear_ticks(low, high, most);
  const bool scientific = needs_exponent(low) || needs_exponent(high);
  const std::vector<double> factors = decades < 2 || 3 * decades < most ? std::vector{1.0, 2.0, 5.0} : std::vector{1.0};
  Ticks ticks;
  const double step = std::max(1.0, round_step(decades / (most - 0.5)));
  for (const double exponent : multiples(step, std::log10(low) - 1, std::log10(high))) {
    for (const double factor : factors) {
      const double value = factor * std::pow(10.0, exponent);
      if (value >= low && value <= high) ticks.marks.push_back({value, short_number(value, scientific)});
    }
  }
  return ticks;
}

Ticks month_ticks(double low, double high, int months) {
  Ticks ticks;
  const int first = 12 * std::stoi(format_date(low)) / months * months;
  for (int month = first;; month += months) {
    const double day = days_since_1970(month / 12, (month % 12) + 1, 1);
    if (!(day <= high)) return ticks;
    if (day >= low) ticks.marks.push_back({day, format_date(day).substr(0, months < 12 ? 7 : 4)});
  }
}

Ticks time_ticks(double low, double high, int most) {
  constexpr double day = 86400;
  const double least = (high - low) * day / (most - 0.5);
  if (low < days_since_1970(1, 1, 1) || high > days_since_1970(9999, 1, 1)) return linear_ticks(low, high, most);
  if (least < 0.3) {
    const double origin = std::floor(low * day);
    Ticks ticks = linear_ticks((low * day) - origin, (high * day) - origin, most);
    for (Tick& tick : ticks.marks) tick.value = (origin + tick.value) / day;
    ticks.offset = "seconds after " + format_date(origin / day);
    return ticks;
  }
  for (const double step : {1.0,    2.0,    5.0,     15.0,    30.0,    60.0, 120.0,   300.0,   900.0,   1800.0,
                            3600.0, 7200.0, day / 8, day / 4, day / 2, day,  2 * day, 4 * day, 7 * day, 14 * day}) {
    if (step < least) continue;
    Ticks ticks{.offset = format_date(low).substr(0, step < day ? 10 : 4)};
    for (const double second : multiples(step, low * day, high * day)) {
      const std::string full = format_date(second / day);
      if (ticks.marks.empty()) ticks.offset = full.substr(0, ticks.offset.size());
      const bool midnight = step >= 60 && full.ends_with("00:00:00");
      ticks.marks.push_back({second / day, midnight ? full.substr(5, 5) : full.substr(11, step < 60 ? 8 : 5)});
    }
    return ticks;
  }
  for (const int months : {1, 2, 3, 6}) {
    if (months * 30.4 * day >= least) return month_ticks(low, high, months);
  }
  return month_ticks(low, high, 12 * static_cast<int>(std::max(1.0, round_step(least / day / 365.25))));
}

}  // namespace

Ticks make_ticks(double low, double high, Scale scale, int most) {
  if (scale == Scale::log) return log_ticks(low, high, most);
  return scale == Scale::time ? time_ticks(low, high, most) : linear_ticks(low, high, most);
}

bool Range::shows(double value) const { return std::abs(value) <= largest && (scale_ != Scale::log || value > 0); }

double Range::forward(double value) const {
  return scale_ == Scale::log ? std::log10(std::clamp(value, 1 / largest, largest))
                              : std::clamp(value, -largest, largest);
}

double Range::backward(double position) const {
  return scale_ == Scale::log ? std::pow(10.0, std::clamp(position, -305.0, 305.0)) : position;
}

void Range::include(double value) {
  if (!shows(value)) return;
  low_ = std::min(low_, forward(value));
  high_ = std::max(high_, forward(value));
}

void Range::finish(const Axis& axis, double margin) {
  if (!shows(axis.min.value_or(1)) || !shows(axis.max.value_or(1)) ||
      (axis.min && axis.max && *axis.min >= *axis.max)) {
    tools::fail("the axis ", cited(axis.label), " needs finite limits with min below max, and above 0 on a log scale");
  }
  if (low_ > high_) low_ = high_ = 0;
  const double room = margin * (high_ - low_);
  low_ = axis.min ? forward(*axis.min) : low_ - room;
  high_ = axis.max ? forward(*axis.max) : high_ + room;
  const double centre = axis.max ? high_ : low_;
  const double size = scale_ == Scale::log ? std::max(1.0, std::abs(centre)) : std::abs(centre);
  if (high_ - low_ > std::max(1e-14 * size, 1 / largest)) return;
  const double half = scale_ == Scale::linear && size > 1 / largest ? size / 10 : std::max(1.0, 1e-6 * size);
  low_ = axis.min && !axis.max ? centre : centre - half;
  high_ = axis.max && !axis.min ? centre : centre + half;
}

}  // namespace gpstack::examples
