// A first look at the rows: which are copies, what the targets are, and whether the inputs are a time or a place.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "gpstack/core/scales.hpp"
#include "gpstack/inference/common/data.hpp"
#include "gpstack/inference/encoded/encoding.hpp"
#include "gpstack/inference/encoded/options.hpp"
#include "gpstack/likelihoods/softmax.hpp"

namespace gpstack::detail {

using Rows = std::vector<Index>;

/// For each row, the first row that equals it. NaN equals NaN here.
inline Rows first_alike(std::initializer_list<const Matrix*> parts) {
  std::unordered_map<std::uint64_t, Index> first;
  Rows alike(to_size((*parts.begin())->rows()));
  for (Index i = 0; i < std::ssize(alike); ++i) {
    std::uint64_t key = 0;
    for (const Matrix* part : parts) key = key_of_row(*part, i, key);
    alike[to_size(i)] = first.try_emplace(key, i).first->second;
  }
  return alike;
}

/// The rows that are the first of their kind.
inline Rows firsts_of(const Rows& alike) {
  Rows firsts;
  for (Index i = 0; i < std::ssize(alike); ++i) {
    if (alike[to_size(i)] == i) firsts.push_back(i);
  }
  return firsts;
}

/// How many pairs of rows are alike.
inline double pairs_in(const Rows& alike) {
  std::vector<double> earlier(alike.size());
  double pairs = 0;
  for (const Index first : alike) pairs += earlier[to_size(first)]++;
  return pairs;
}

/// A copy of a row is no second measurement, and would teach a model that there is no noise. Repeats are taken for
/// copies if rows with the same inputs mostly have the same targets too. Where targets often agree by chance, as labels
/// do, that must hold nearly always, and for inputs that are mostly distinct.
inline Rows without_copies(const Data& rows) {
  const Rows same_inputs = first_alike({&rows.x});
  const Rows same_rows = first_alike({&rows.x, &rows.y});
  const auto count = static_cast<double>(rows.rows());
  const bool by_chance = pairs_in(first_alike({&rows.y})) > 0.05 * count * (count - 1) / 2;
  const double agreeing = pairs_in(same_rows) / std::max(pairs_in(same_inputs), 1.0);
  const bool copies =
      by_chance ? agreeing > 0.95 && 4 * std::ssize(firsts_of(same_inputs)) >= rows.rows() : agreeing > 0.5;
  Rows kept;
  for (Index i = 0; i < rows.rows(); ++i) {
    if (!copies || same_rows[to_size(i)] == i) kept.push_back(i);
  }
  return kept;
}

/// The values that are not NaN, in rising order.
inline std::vector<double> sorted_values(View<const double> column) {
  std::vector<double> values(column.data, column.data + column.rows);
  std::erase_if(values, [](double value) { return std::isnan(value); });
  std::ranges::sort(values);
  return values;
}
inline std::vector<double> distinct_values(View<const double> column) {
  std::vector<double> values = sorted_values(column);
  values.erase(std::unique(values.begin(), values.end()), values.end());
  return values;
}

struct Table {
  Table(const Data& given, const AutoOptions& options) : categorical(to_size(given.x.cols())) {
    check(given, options);
    for (const Index column : options.categorical) categorical[to_size(column)] = true;
    keep_rows(given);
    target_scales = Scales::of(rows.y);
    const std::vector<double> targets = distinct_values(entries(rows.y));
    for (Index d = 0; d < rows.y.cols(); ++d) targets_vary = targets_vary || varies(view(rows.y).col_range(d, 1));
    whole_targets = std::ranges::all_of(targets, [](double y) { return y == std::rint(y); });
    counts = whole_targets && targets.front() >= 0 && targets.size() > 2;
    if (options.task == Task::classification) count_classes(targets);
    time = options.time ? options.time : find_time(!options.categorical.empty());
    if (time && !options.time && rows.x.cols() > 1)
      notes.push_back(text("Column ", *time, " runs in even steps, and is taken as time."));
    is_forecast = time && (options.time || is_sorted_or_even(*time));
    is_map = !time && rows.x.cols() == 2 && options.categorical.empty() && is_continuous(0) && is_continuous(1);
  }

  Data rows;
  Scales target_scales;
  std::vector<bool> categorical;
  /// It is 0 for a regression.
  Index classes{};
  bool targets_vary{};
  bool whole_targets{};
  bool counts{};
  std::optional<Index> time;
  /// Whether the model is likely to be asked about later times. A lone input that was sampled at random is not.
  bool is_forecast{};
  bool is_map{};
  std::vector<std::string> notes;

 private:
  static void check(const Data& given, const AutoOptions& options) {
    Rows named = options.categorical;
    if (options.time) named.push_back(*options.time);
    for (const Index column : named) {
      if (column < 0 || column >= given.x.cols())
        fail("AutoGP: the options name column ", column, ", but X has the columns 0 to ", given.x.cols() - 1);
    }
    if (options.time && std::ranges::count(named, *options.time) > 1)
      fail("AutoGP: column ", *options.time, " is both the time and categorical; leave it out of one of them");
    given.check_each_column_is_observed();
    if (options.task != Task::classification) return;
    if (given.known_noise.size() > 0) fail("AutoGP: labels have no known noise; give y alone");
    for (Index i = 0; i < given.y.size(); ++i) {
      const double y = given.y(i);
      if (std::isnan(y) || Softmax{}.accepts(y)) continue;
      fail("y has ", y, " at row ", i % given.rows(), ", column ", i / given.rows(), ", but a classification needs ",
           Softmax{}.expects());
    }
  }

  void keep_rows(const Data& given) {
    Rows measured;
    for (Index i = 0; i < given.rows(); ++i) {
      bool has_target = false;
      for (Index d = 0; d < given.y.cols(); ++d) has_target = has_target || !std::isnan(given.y(i, d));
      if (has_target) measured.push_back(i);
    }
    rows = given.subset(measured);
    if (rows.rows() < given.rows())
      notes.push_back(text("Rows with no target, left out: ", given.rows() - rows.rows(), '.'));
    rows = rows.subset(without_copies(rows));
    if (rows.rows() < std::ssize(measured))
      notes.push_back(text("Copies of other rows, counted once: ", std::ssize(measured) - rows.rows(), '.'));
  }

  bool is_continuous(Index column) const {
    return !categorical[to_size(column)] && distinct_values(view(rows.x).col_range(column, 1)).size() >= 12;
  }

  void count_classes(const std::vector<double>& labels) {
    classes = std::max<Index>(static_cast<Index>(labels.back()) + 1, 2);
    const Index unused = classes - std::ssize(labels);
    if (unused > std::ssize(labels) + 8)
      fail("y has ", labels.size(), " labels, of which the largest is ", labels.back(),
           "; number them 0, 1, 2 and so on");
    if (unused > 0) notes.push_back(text("Classes from 0 to ", classes - 1, " that no row has: ", unused, '.'));
  }

  /// Whether the values run one way, mostly in steps of about one size, as days and months do. Where `ties` are
  /// allowed, a value may repeat.
  static bool are_even(std::span<const double> values, bool ties) {
    std::vector<double> steps;
    for (std::size_t i = 1; i < values.size(); ++i) {
      const double step = values[i] - values[i - 1];
      if (std::isnan(step) || (step == 0 && !ties)) return false;
      if (step != 0) steps.push_back(step);
    }
    std::ranges::sort(steps);
    const auto is_usual = [&](double step) { return std::abs(step / steps[steps.size() / 2] - 1) < 0.15; };
    return steps.front() * steps.back() > 0 && 3 * std::ranges::count_if(steps, is_usual) > 2 * std::ssize(steps);
  }

  bool is_sorted_or_even(Index column) const {
    const View<const double> values = view(rows.x).col_range(column, 1);
    const std::span<const double> in_order(values.data, to_size(values.rows));
    return std::ranges::is_sorted(in_order) || std::is_sorted(in_order.rbegin(), in_order.rend()) ||
           are_even(distinct_values(values), false);
  }

  /// The categories of a panel share their times. Without any, ties are rather the sign of a grid.
  std::optional<Index> find_time(bool has_categories) const {
    for (Index j = 0; j < rows.x.cols(); ++j) {
      if (is_continuous(j) && (rows.x.cols() == 1 || are_even({&rows.x(0, j), to_size(rows.rows())}, has_categories)))
        return j;
    }
    return {};
  }
};

}  // namespace gpstack::detail
