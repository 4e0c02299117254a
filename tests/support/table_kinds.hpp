// Simulated tables of the kinds that trouble a plain GP. Each row comes with its log density under the model that made
// it, which no fit can beat on average.
#pragma once

#include <cmath>
#include <cstdint>
#include <functional>
#include <limits>
#include <numbers>
#include <string>
#include <vector>

#include "gpstack/core/errors.hpp"
#include "gpstack/core/random.hpp"
#include "gpstack/inference/encoded/options.hpp"

namespace gpstack::test::table_kinds {

using detail::Random;
using Row = Eigen::RowVectorXd;

struct Draw {
  double y{};
  double log_density{};
};

inline double normal_log_density(double error, double deviation) {
  return -0.5 * std::pow(error / deviation, 2) - std::log(deviation * std::sqrt(2 * std::numbers::pi));
}
inline Draw with_noise(double f, double deviation, Random& random) {
  const double error = deviation * random.normal();
  return {f + error, normal_log_density(error, deviation)};
}
inline double smooth(const Row& x) { return std::sin(5 * x(0)) + 2 * x(0) * x(1) + x(1) * x(1); }

struct Simulated {
  Matrix X_train{};
  Vector y_train{};
  Matrix X_test{};
  Vector y_test{};
  /// The mean log density of the test rows under the truth.
  double ceiling{};
};

struct Kind {
  std::string name;
  Index rows;
  Index inputs;
  /// It gets uniform inputs, which it may change, and the row's number.
  std::function<Draw(Row& x, Index row, Random&)> draw;
  AutoOptions options{};
  Index test_rows{1000};

  /// The test rows are numbered after the training rows.
  Simulated simulate(std::uint64_t seed) const {
    Random random(detail::key_of(seed, rows, inputs));
    Matrix x(rows + test_rows, inputs);
    Vector y(x.rows());
    double ceiling = 0;
    for (Index i = 0; i < x.rows(); ++i) {
      Row own(inputs);
      for (double& cell : own) cell = random.uniform();
      const Draw drawn = draw(own, i, random);
      x.row(i) = own;
      y(i) = drawn.y;
      if (i >= rows) ceiling += drawn.log_density / static_cast<double>(test_rows);
    }
    return {x.topRows(rows), y.head(rows), x.bottomRows(test_rows), y.tail(test_rows), ceiling};
  }
};

/// Column 2 becomes one of so many categories, each with an offset of its own.
inline Draw with_categories(Row& x, double count, Random& random) {
  x(2) = std::floor(count * x(2));
  return with_noise(smooth(x) + Random(static_cast<std::uint64_t>(x(2))).normal(), 0.1, random);
}

/// One target in twenty is off by thirty times the noise.
inline Draw with_outliers(const Row& x, Random& random) {
  const double error = random.normal() * (random.uniform() < 0.05 ? 3 : 0.1);
  return {smooth(x) + error,
          std::log(0.95 * std::exp(normal_log_density(error, 0.1)) + 0.05 * std::exp(normal_log_density(error, 3)))};
}

/// The target is linear in column 2, which is normal, and missing in a third of the rows.
inline Draw with_missing_cells(Row& x, Random& random) {
  if (x(2) < 1.0 / 3) {
    x(2) = std::numeric_limits<double>::quiet_NaN();
    return with_noise(smooth(x), std::hypot(0.5, 0.1), random);
  }
  x(2) = random.normal();
  return with_noise(smooth(x) + 0.5 * x(2), 0.1, random);
}

inline Draw count_of(double rate, Random& random) {
  double count = 0;
  double probability = std::exp(-rate);
  for (double left = random.uniform() - probability; left > 0; left -= probability) probability *= rate / ++count;
  return {count, std::log(probability)};
}

inline Draw label_of(const std::vector<double>& logits, Random& random) {
  double total = 0;
  for (const double logit : logits) total += std::exp(logit);
  std::size_t label = 0;
  for (double left = random.uniform() * total; (left -= std::exp(logits[label])) > 0 && label + 1 < logits.size();)
    ++label;
  return {static_cast<double>(label), logits[label] - std::log(total)};
}

/// Column 0 becomes the day. The series has a trend, and a week with a sharp weekend.
inline Draw daily(Row& x, Index day, Random& random) {
  x(0) = 19000 + static_cast<double>(day);
  const double covariate = x.size() > 1 ? 2 * x(1) * x(1) : 0;
  return with_noise(0.004 * static_cast<double>(day) + (day % 7 >= 5 ? 2 : 0) + covariate, 0.2, random);
}

inline std::vector<Kind> all_kinds() {
  const AutoOptions labels{.task = Task::classification};
  return {
      {"smooth", 400, 3, [](Row& x, Index, Random& r) { return with_noise(smooth(x), 0.1, r); }},
      {"few rows", 20, 4, [](Row& x, Index, Random& r) { return with_noise(smooth(x), 0.1, r); }},
      {"only noise", 300, 5, [](Row&, Index, Random& r) { return with_noise(0, 1, r); }},
      {"wide and linear", 150, 40, [](Row& x, Index, Random& r) { return with_noise(x.sum(), 0.3, r); }},
      {"a long-tailed input", 300, 2,
       [](Row& x, Index, Random& r) {
         const double f = smooth(x);
         x(0) = std::exp(9 * x(0));
         return with_noise(f, 0.1, r);
       }},
      {"categories", 400, 3, [](Row& x, Index, Random& r) { return with_categories(x, 6, r); }, {.categorical = {2}}},
      {"many categories",
       1200,
       3,
       [](Row& x, Index, Random& r) { return with_categories(x, 60, r); },
       {.categorical = {2}}},
      {"missing cells", 500, 3, [](Row& x, Index, Random& r) { return with_missing_cells(x, r); }},
      {"outliers", 400, 2, [](Row& x, Index, Random& r) { return with_outliers(x, r); }},
      {"uneven noise", 600, 2,
       [](Row& x, Index, Random& r) { return with_noise(smooth(x), 0.03 * std::exp(3 * x(1)), r); }},
      {"prices", 400, 2,
       [](Row& x, Index, Random& r) {
         const Draw logarithm = with_noise(smooth(x), 0.2, r);
         return Draw{std::exp(logarithm.y), logarithm.log_density - logarithm.y};
       }},
      {"counts", 400, 2, [](Row& x, Index, Random& r) { return count_of(std::exp(smooth(x) - 1), r); }},
      {"a jump", 300, 1, [](Row& x, Index, Random& r) { return with_noise(x(0) > 0.5 ? 1 : 0, 0.03, r); }},
      {"a week", 500, 1, daily, {}, 60},
      {"a week and a covariate", 500, 2, daily, {}, 60},
      {"two classes", 400, 2, [](Row& x, Index, Random& r) { return label_of({0, 4 * (smooth(x) - 1)}, r); }, labels},
      {"three classes", 500, 2,
       [](Row& x, Index, Random& r) { return label_of({0, 4 * (smooth(x) - 1), 8 * (x(0) - 0.6)}, r); }, labels},
  };
}

inline Kind kind_named(const std::string& name) {
  for (const Kind& kind : all_kinds()) {
    if (kind.name == name) return kind;
  }
  detail::fail("there is no kind of table named '", name, "'");
}

}  // namespace gpstack::test::table_kinds
