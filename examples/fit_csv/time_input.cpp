#include "fit_csv/time_input.hpp"

#include <algorithm>
#include <bit>
#include <charconv>
#include <cmath>
#include <set>

#include "support/text.hpp"

namespace gpstack::examples {
namespace {

using tools::fail;
using tools::text;

std::vector<double> values_in(const Matrix& values, Index input) {
  return {values.col(input).begin(), values.col(input).end()};
}

/// For each row without a gap in these columns, a key of their values and the row's index. Each key occurs once.
std::vector<std::pair<std::uint64_t, Index>> distinct_rows(const Matrix& values, const std::vector<Index>& columns) {
  std::vector<std::pair<std::uint64_t, Index>> rows;
  for (Index i = 0; i < values.rows(); ++i) {
    if (std::ranges::any_of(columns, [&](Index j) { return std::isnan(values(i, j)); })) continue;
    std::uint64_t key = 0;
    for (const Index j : columns) key = tools::key_of(key, std::bit_cast<std::uint64_t>(values(i, j) + 0.0));
    rows.emplace_back(key, i);
  }
  std::ranges::sort(rows);
  rows.erase(std::ranges::unique(rows, {}, &std::pair<std::uint64_t, Index>::first).begin(), rows.end());
  return rows;
}

/// The categories that, with the time, tell nearly all rows apart. It is empty if even all of them do not.
std::optional<std::vector<Index>> series_keys(const Encoding& encoding, const Matrix& values, Index time) {
  const auto times = static_cast<double>(distinct_times(values_in(values, time)).size());
  const auto tell_apart = [&](std::vector<Index> columns) {
    // Counting the combinations that could occur often spares sorting those that do.
    double possible = times;
    for (const Index j : columns)
      possible *= static_cast<double>(encoding.inputs()[static_cast<std::size_t>(j)].categories.size());
    columns.push_back(time);
    const double needed =
        0.9 * static_cast<double>((!values(Eigen::all, columns).array().isNaN().rowwise().any()).count());
    return possible >= needed &&
           (columns.size() == 1 || static_cast<double>(distinct_rows(values, columns).size()) >= needed);
  };
  std::vector<Index> keys;
  for (Index j = 0; const Variable& input : encoding.inputs()) {
    if (input.kind == Kind::text) keys.push_back(j);
    ++j;
  }
  if (tell_apart({})) return std::vector<Index>{};
  if (keys.size() > 20 || !tell_apart(keys)) return {};
  for (std::size_t k = keys.size(); k-- > 0;) {
    std::vector<Index> fewer = keys;
    fewer.erase(fewer.begin() + static_cast<std::ptrdiff_t>(k));
    if (tell_apart(fewer)) keys = fewer;
  }
  return keys;
}

Matrix series_in(const Encoding& encoding, const Matrix& values, Index time) {
  const std::vector<Index> keys = series_keys(encoding, values, time).value_or(std::vector<Index>{});
  Matrix lone = Matrix::Constant(1, values.cols(), no_value);
  if (keys.empty()) return lone;
  std::set<std::vector<double>> found;
  for (const auto& [key, i] : distinct_rows(values, keys)) {
    const Vector row = values(i, keys);
    if ((row.array() != new_category).all()) found.emplace(row.begin(), row.end());
  }
  // Categories that leave only a few rows to each series are no keys.
  if (found.empty() || 4 * std::ssize(found) > values.rows()) return lone;
  Matrix series = lone.replicate(std::ssize(found), 1);
  for (Index s = 0; const std::vector<double>& row : found) {
    for (std::size_t k = 0; k < keys.size(); ++k) series(s, keys[k]) = row[k];
    ++s;
  }
  return series;
}

/// Whether most gaps between the input's values are one step, and each series has one row at each.
bool has_even_steps(const Encoding& encoding, const Matrix& values, Index input) {
  const std::vector<double> times = distinct_times(values_in(values, input));
  const double step = usual_step(times);
  std::size_t even = 0;
  for (std::size_t i = 1; i < times.size(); ++i)
    even += std::abs(times[i] - times[i - 1] - step) < 0.15 * step ? 1U : 0U;
  return even > 0 && 10 * even >= 7 * (times.size() - 1) && series_keys(encoding, values, input);
}

/// An even grid of x is no time, so numbers count as one only by their name, or if they are years.
bool seems_time(const Variable& input, const Vector& values) {
  const std::string_view word(input.name.begin(), std::ranges::find_if_not(input.name, is_letter));
  for (const char* name :
       {"time", "timestamp", "date", "year", "quarter", "month", "week", "day", "hour", "minute", "second"}) {
    if (is_one_of(word, {name, text(name, 's')})) return true;
  }
  const auto years = values.array().isNaN().select(2000.0, values.array());
  return input.name == "t" || input.kind == Kind::clock || (years >= 1700 && years <= 2100).all();
}

std::optional<Index> named_time(const std::string& name, const Encoding& encoding, const Table& table) {
  const std::optional<std::size_t> column = table.find(name);
  if (!column && same_word(name, "none")) return {};
  for (std::size_t j = 0; const Variable& input : encoding.inputs()) {
    const std::size_t own = encoding.column_of(table, j++);
    if (column ? own != *column : name != text(own + 1)) continue;
    if (input.kind == Kind::text)
      fail("--time: ", cited(input.name), " holds categories; give a column of dates or numbers");
    return static_cast<Index>(j - 1);
  }
  fail("--time: ", cited(name), " is not an input of ", table.file_name(), "; give the name or number of one, or none");
}

/// With `insist`, numbers need not look like a time.
std::optional<Index> likely_time(const Encoding& encoding, const Matrix& values, bool insist) {
  const std::vector<Variable>& inputs = encoding.inputs();
  const auto dates = std::ranges::find(inputs, Kind::date, &Variable::kind);
  if (dates != inputs.end()) return dates - inputs.begin();
  std::vector<Index> numeric;
  for (Index j = 0; const Variable& input : inputs) {
    if (input.kind != Kind::text) {
      if (seems_time(input, values.col(j)) && has_even_steps(encoding, values, j)) return j;
      numeric.push_back(j);
    }
    ++j;
  }
  if (insist && numeric.size() > 1)
    std::erase_if(numeric, [&](Index j) { return !has_even_steps(encoding, values, j); });
  if (insist && numeric.size() == 1) return numeric.front();
  return {};
}

}  // namespace

RowMarks TimeInput::rows_of(Index one, const Matrix& values) const {
  RowMarks marks = !values.col(input).array().isNaN();
  for (Index j = 0; j < series.cols(); ++j) {
    if (!std::isnan(series(one, j))) marks = marks && values.col(j).array() == series(one, j);
  }
  return marks;
}

Matrix TimeInput::at(Index one, const Vector& times) const {
  Matrix values = series.row(one).replicate(times.size(), 1);
  values.col(input) = times;
  return values;
}

std::vector<Index> TimeInput::unknown_inputs() const {
  std::vector<Index> unknown;
  for (Index j = 0; j < series.cols(); ++j) {
    if (j != input && std::isnan(series(0, j))) unknown.push_back(j);
  }
  return unknown;
}

Index time_of_series(const Encoding& encoding, const Matrix& values, const std::string& kernel) {
  const std::vector<Feature> features = encoding.features();
  std::size_t feature = features.size();
  if (const std::size_t digit = kernel.find_first_of("0123456789", kernel.find("on(")); digit != std::string::npos) {
    std::from_chars(kernel.data() + digit, kernel.data() + kernel.size(), feature);
  }
  if (feature < features.size()) return static_cast<Index>(features[feature].input);

  const auto merit = [&](Index j) {
    const Kind kind = encoding.inputs()[static_cast<std::size_t>(j)].kind;
    if (kind == Kind::text) return 0;
    return kind == Kind::date ? 3 : (distinct_times(values_in(values, j)).size() > 2 ? 2 : 1);
  };
  Index time = 0;
  for (Index j = 1; j < values.cols(); ++j) time = merit(j) > merit(time) ? j : time;
  if (merit(time) == 0) fail("--model series needs an input of dates or numbers, but all are categories");
  return time;
}

std::optional<TimeInput> find_time(const Options& options, const Recipe& recipe, const Encoding& encoding,
                                   const Table& table, const std::vector<std::size_t>& rows, const Matrix& values,
                                   const std::optional<TimeInput>& saved) {
  const auto choose = [&]() -> std::optional<Index> {
    if (!options.time.empty()) return named_time(options.time, encoding, table);
    if (saved) return saved->input;
    if (recipe.is_series()) return time_of_series(encoding, values, recipe.kernel);
    return likely_time(encoding, values, options.horizon.has_value());
  };
  const std::optional<Index> input = choose();
  if (!input) return {};
  const auto index = static_cast<std::size_t>(*input);
  const Timeline line = Timeline::of(encoding.inputs()[index].kind, values_in(values, *input), table, rows,
                                     encoding.column_of(table, index));
  return TimeInput{*input, line, series_in(encoding, values, *input)};
}

}  // namespace gpstack::examples
