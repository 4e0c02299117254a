#include "fit_csv/checks.hpp"

#include <cerrno>
#include <cmath>
#include <filesystem>
#include <fstream>

#include "gpstack/io.hpp"
#include "support/files.hpp"

namespace gpstack::examples {
namespace {

namespace fs = std::filesystem;
using tools::fail;

bool is_same_file(const fs::path& a, const fs::path& b) {
  std::error_code ignored;
  if (fs::exists(a, ignored)) return fs::is_regular_file(a, ignored) && fs::equivalent(a, b, ignored);
  const auto whole = [&](const fs::path& path) { return fs::weakly_canonical(fs::absolute(path, ignored), ignored); };
  return !whole(a).empty() && whole(a) == whole(b);
}

/// Leaves the file as it is. A pipe or a device is not tried, since opening it has effects.
void check_writable(const std::string& flag, const fs::path& path) {
  std::error_code ignored;
  if (fs::is_other(path, ignored)) return;
  const bool existed = fs::exists(path, ignored);
  if (!std::ofstream(path, std::ios::app)) {
    const std::string cause = std::generic_category().message(errno);
    fail<FileError>(flag, ": cannot write ", path.string(), ": ", cause);
  }
  if (!existed) fs::remove(fs::canonical(path, ignored), ignored);
}

}  // namespace

void check_output_paths(const Options& o) {
  using Use = std::pair<std::string, std::string>;
  std::vector<Use> taken{{"DATA.csv", o.data}, {"--test", o.test}, {"--predict", o.predict}, {"--load", o.load}};
  for (const auto& [flag, path] : {Use{"--output", o.output}, Use{"--plot", o.plot}, Use{"--save", o.save}}) {
    if (path.empty()) continue;
    for (const auto& [other_flag, other] : taken) {
      if (other.empty() || (flag == "--save" && other_flag == "--load") || !is_same_file(path, other)) continue;
      fail<FileError>(flag, ": ", path, " is also the file of ", other_flag, "; choose another name");
    }
    check_writable(flag, path);
    // A file is written beside its name and then renamed, so its folder must be writable too.
    if (flag == "--save" || !is_stream(path)) check_save_path(path);
    taken.emplace_back(flag, path);
  }
}

void check_values(const Table& table, const Encoded& data, const Encoding& encoding, const Recipe& recipe) {
  // The squares of larger values would overflow in sums.
  constexpr double largest_value = 1e100;
  const auto check = [&](const std::vector<double>& values, const std::string& name, bool counts) {
    for (std::size_t i = 0; i < values.size(); ++i) {
      const bool too_large = std::abs(values[i]) > largest_value;
      if (!too_large && (!counts || std::isnan(values[i]) || (values[i] >= 0 && values[i] == std::floor(values[i]))))
        continue;
      fail(table.file_name(), ", line ", table.line(data.rows[i]), ", column ", cited(name), ": ", values[i],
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
