#include "fit_csv/checks.hpp"

#include <cmath>

namespace gpstack::examples {

void check_values(const Table& table, const Encoded& data, const Encoding& encoding, const Recipe& recipe) {
  // The squares of larger values would overflow in sums.
  constexpr double largest_value = 1e100;
  const auto check = [&](const std::vector<double>& values, const std::string& name, bool counts) {
    for (std::size_t i = 0; i < values.size(); ++i) {
      const bool too_large = std::abs(values[i]) > largest_value;
      if (!too_large && (!counts || std::isnan(values[i]) || (values[i] >= 0 && values[i] == std::floor(values[i]))))
        continue;
      tools::fail(table.file_name(), ", line ", table.line(data.rows[i]), ", column ", cited(name), ": ", values[i],
                  too_large ? " is too large; rescale the column to within 1e100"
                            : " is not a count (0, 1, 2, ...); correct it, or choose a likelihood other than poisson");
    }
  };
  for (std::size_t f = 0; const Feature& feature : encoding.features()) check(data.x[f++], feature.name, false);
  for (std::size_t t = 0; t < data.y.size(); ++t) {
    check(data.y[t], encoding.targets()[t].name, recipe.likelihood == "poisson");
  }
}

void question_targets(const TableModel& model, const Matrix& targets, const Options& options, Console& console) {
  using tools::text;
  for (Index t = 0; t < targets.cols() && !model.classifies(); ++t) {
    const std::string name = cited(model.target(t).name);
    const auto y = targets.col(t).array();
    if (y.minCoeff<Eigen::PropagateNumbers>() == y.maxCoeff<Eigen::PropagateNumbers>()) {
      console.warn("constant_target",
                   text(name, " is the same in every row, so its error bars mean nothing; check --target"));
    } else if (options.recipe.likelihood.empty() && (y == 0 || y == 1 || y.isNaN()).all()) {
      console.note(text(
          name, " holds only 0 and 1; if they are classes, list it in --categorical, or give --likelihood bernoulli"));
    }
  }
}

}  // namespace gpstack::examples
