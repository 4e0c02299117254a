#include "support/timeline.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>

#include "gpstack/tools.hpp"
#include "support/dates.hpp"
#include "support/text.hpp"

namespace gpstack::examples {
namespace {

using tools::fail;
using tools::text;

constexpr std::size_t most_forecast_steps = 1'000'000;
constexpr double days_in_month = 365.25 / 12;

struct TimeUnit {
  std::string_view name;
  std::string_view short_name;
  Horizon length;
};
/// The longest come first. A lone "m" is none of them, since it could be minutes or months.
constexpr std::array<TimeUnit, 9> time_units{{{"year", "yr", {.months = 12}},
                                              {"quarter", "q", {.months = 3}},
                                              {"month", "mo", {.months = 1}},
                                              {"week", "wk", {.days = 7}},
                                              {"day", "d", {.days = 1}},
                                              {"hour", "hr", {.days = 1.0 / 24}},
                                              {"minute", "min", {.days = 1.0 / 1440}},
                                              {"second", "sec", {.days = 1.0 / 86400}},
                                              {"step", "step", {.steps = 1}}}};

template <class Number>
Number lower_median(std::vector<Number> values) {
  const auto middle = values.begin() + ((std::ssize(values) - 1) / 2);
  std::ranges::nth_element(values, middle);
  return *middle;
}

int last_day_of(int year, int month) {
  int day = 31;
  while (day > 28 && std::isnan(days_since_1970(year, month, day))) --day;
  return day;
}

/// The same time of day, so many months later, on `day` or the last day of a shorter month. It is NaN after 9999.
double months_later(double time, double months, int day) {
  const CivilTime from = civil_time(time);
  const auto count = static_cast<int>(std::min((12 * from.year) + from.month - 1 + months, 1e6));
  const int year = count / 12;
  const int month = (count % 12) + 1;
  return days_since_1970(year, month, std::min(day, last_day_of(year, month))) + (from.seconds / 86400.0);
}

/// Finds whether dates keep to a day of the month, or to working days. Either may slip by a few days or hours.
void follow_calendar(Timeline& line, const std::vector<double>& times) {
  const double time_of_day = civil_time(line.last + line.format.zone).seconds / 86400.0;
  std::vector<int> days;
  std::vector<int> month_gaps;
  bool at_month_ends = true;
  bool on_weekends = false;
  for (int previous = 0; const double time : times) {
    const double local = time + line.format.zone;
    const CivilTime date = civil_time(line.step < 0.9 ? local : std::round(local - time_of_day));
    const int month = (12 * date.year) + date.month;
    if (!days.empty()) month_gaps.push_back(month - previous);
    previous = month;
    days.push_back(date.day);
    at_month_ends = at_month_ends && date.day == last_day_of(date.year, date.month);
    on_weekends = on_weekends || date.weekday > 4;
  }
  line.skips_weekends = !on_weekends && line.step < 1.1 && times.back() - times.front() >= 11;
  const auto [earliest, latest] = std::ranges::minmax(days);
  const bool in_weeks = earliest != latest && std::ranges::all_of(times, [&](double time) {
                          return std::fmod(std::round(line.last - time), 7) == 0;
                        });
  if (std::ranges::min(month_gaps) == 0 || latest - earliest > 6 || line.step < 25 || in_weeks) return;
  line.months = lower_median(month_gaps);
  line.day = at_month_ends ? 31 : lower_median(days);
  line.step = line.months * days_in_month;
}

/// The last time within a horizon that is a duration, or NaN if it is past the calendar.
double end_of(const Timeline& line, const Horizon& horizon) {
  if (line.kind == Kind::number || (line.kind == Kind::clock && horizon.months > 0)) {
    fail("--horizon: the time is not in dates, so give a number of steps; a step is ", line.step_in_words());
  }
  if (horizon.days > 0) return line.last + (horizon.days * (line.kind == Kind::clock ? 24 : 1));
  const double local = line.last + line.format.zone;
  const CivilTime from = civil_time(local);
  const bool at_end = from.day == last_day_of(from.year, from.month);
  const int day = line.months > 0 ? line.day : (at_end ? 31 : from.day);
  return months_later(local, horizon.months, day) - line.format.zone;
}

std::string clock_cell(double hours, bool with_seconds) {
  const long long seconds = std::llround(hours * 3600);
  return zero_padded(seconds / 3600, 2) + ':' + zero_padded(seconds / 60 % 60, 2) +
         (with_seconds ? ':' + zero_padded(seconds % 60, 2) : "");
}

}  // namespace

std::optional<Horizon> Horizon::parse(std::string_view given) {
  const double count = tools::take_number(given).value_or(0);
  const std::string_view word = trim(given);
  if (!std::isfinite(count) || count <= 0) return {};
  for (const auto& [name, short_name, length] : time_units) {
    const std::string_view initial = name.starts_with('m') ? name : name.substr(0, 1);
    if (!is_one_of(word.empty() ? "step" : word, {name, text(name, 's'), short_name, text(short_name, 's'), initial}))
      continue;
    const Horizon horizon{count * length.steps, count * length.days, count * length.months};
    if (horizon.steps == std::floor(horizon.steps) && horizon.months == std::floor(horizon.months)) return horizon;
  }
  return {};
}

std::vector<double> distinct_times(std::vector<double> times) {
  std::erase_if(times, [](double time) { return std::isnan(time); });
  std::ranges::sort(times);
  times.erase(std::unique(times.begin(), times.end()), times.end());
  return times;
}

double usual_step(const std::vector<double>& times) {
  if (times.size() < 2) return 0;
  std::vector<double> gaps(times.size());
  std::adjacent_difference(times.begin(), times.end(), gaps.begin());
  gaps.erase(gaps.begin());
  const double middle = lower_median(gaps);
  // Times that were rounded, such as months as parts of a year, have gaps on both sides of the true step.
  std::erase_if(gaps, [&](double gap) { return std::abs(gap - middle) > 0.15 * middle; });
  const auto is_middle = [&](double gap) { return std::abs(gap - middle) < 1e-3 * middle; };
  if (10 * std::ranges::count_if(gaps, is_middle) >= 8 * std::ssize(gaps)) std::erase_if(gaps, std::not_fn(is_middle));
  return std::accumulate(gaps.begin(), gaps.end(), 0.0) / static_cast<double>(gaps.size());
}

Timeline Timeline::of(Kind kind, const std::vector<double>& times, const Table& table,
                      const std::vector<std::size_t>& rows, std::size_t column) {
  const std::vector<double> distinct = distinct_times(times);
  Timeline line{kind, distinct.empty() ? 0 : distinct.back(), usual_step(distinct)};
  if (kind != Kind::date || line.step == 0) return line;

  std::vector<DateFormat::Example> examples;
  const auto add_example = [&](std::size_t i) {
    if (!std::isnan(times[i])) examples.push_back({table.cell(rows[i], column), times[i]});
  };
  // An odd stride keeps the examples from all falling on the same hour or month.
  for (std::size_t i = 0; i < times.size(); i += 1 + (times.size() / 2000 * 2)) add_example(i);
  add_example(static_cast<std::size_t>(std::ranges::find(times, line.last) - times.begin()));
  line.format = DateFormat::of(examples);

  // A step is no finer than the dates themselves.
  for (const double unit : {1.0, 1.0 / 24, 1.0 / 1440, 1.0 / 86400, 1e-3 / 86400}) {
    const auto is_whole = [&](double time) { return std::abs(std::remainder(line.last - time, unit)) < 1e-9; };
    if (!std::ranges::all_of(distinct, is_whole)) continue;
    line.step = std::max(1.0, std::round(line.step / unit)) * unit;
    break;
  }
  follow_calendar(line, distinct);
  return line;
}

std::vector<double> Timeline::future(const Horizon& horizon) const {
  if (step == 0) fail("--horizon: the rows are all at one time, so there is no step to go on by");
  const double end = horizon.steps > 0 ? HUGE_VAL : end_of(*this, horizon);
  std::vector<double> times;
  for (double k = 1; horizon.steps == 0 || static_cast<double>(times.size()) < horizon.steps; ++k) {
    const double time =
        months > 0 ? months_later(last + format.zone, k * months, day) - format.zone : last + (k * step);
    // A month is longer or shorter than any count of days that a user would give for it.
    if (time > end + (months > 0 && horizon.days > 0 ? 3 : 1e-4 * step)) break;
    if (kind == Kind::date && !(time < days_since_1970(9999, 12, 31)))
      fail("--horizon goes past the year 9999; give a shorter one");
    if (times.size() == most_forecast_steps) {
      fail("--horizon has over ", most_forecast_steps, " steps of ", step_in_words(), "; give a shorter one");
    }
    if (!skips_weekends || civil_time(time + format.zone).weekday < 5) times.push_back(time);
  }
  if (times.empty()) fail("--horizon is shorter than one step, which is ", step_in_words(), "; give a longer one");
  return times;
}

std::vector<std::string> Timeline::write(const std::vector<double>& times) const {
  if (kind == Kind::date) return format.write(times);
  const auto in_minutes = [](double hours) { return std::llround(hours * 3600) % 60 == 0; };
  const bool with_seconds = kind == Kind::clock && !std::ranges::all_of(times, in_minutes);
  // Five digits of the step are kept, which hides the rounding errors of its multiples.
  const double scale = std::pow(10.0, std::max(0.0, 4 - std::floor(std::log10(step))));
  std::vector<std::string> cells;
  for (const double time : times) {
    const double number = std::isfinite(time * scale) ? std::round(time * scale) / scale : time;
    const bool whole = number == std::floor(number) && std::abs(number) < 9e18;
    cells.push_back(kind == Kind::clock ? clock_cell(time, with_seconds)
                                        : (whole ? text(std::llround(number)) : text(number)));
  }
  return cells;
}

bool Timeline::is_sound() const {
  if (kind != Kind::date) return kind != Kind::text && step >= 0 && months == 0 && !skips_weekends;
  const bool on_calendar = last >= days_since_1970(0, 1, 1) && last <= days_since_1970(9999, 12, 31) + 1;
  return on_calendar && step >= 0 && step < 4e6 && std::abs(format.zone) < 1 && months >= 0 &&
         (months == 0 || (day >= 1 && day <= 31));
}

std::string Timeline::step_in_words() const {
  if (kind == Kind::number) return tools::rounded(step, 6);
  const double days = kind == Kind::clock ? step / 24 : step;
  for (const auto& [name, short_name, length] : time_units) {
    const double count = months > 0 ? months / length.months : days / length.days;
    if (!std::isfinite(count) || count < 0.99 || std::abs(count - std::round(count)) > 1e-6) continue;
    return counted(static_cast<std::size_t>(std::llround(count)), skips_weekends && name == "day" ? "weekday" : name);
  }
  return tools::rounded(days * 86400, 6) + " seconds";
}

}  // namespace gpstack::examples
