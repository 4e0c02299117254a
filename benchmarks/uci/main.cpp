// Regression scores on standard sets.
//
//   uci FOLDER [--runs=depth-2,chosen] [--sets=boston,...] [--splits=N] [--threads=N] [--results=uci.tsv]
//
// FOLDER holds NAME.csv, with NAME.splits.txt or NAME.test.csv; co2 is scored on its last 120 months. Each fit adds a
// line to the results file, and a fit that has its line is not run again. So a run can be resumed, and several
// processes can share the sets.
#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>
#include <fstream>
#include <map>
#include <optional>
#include <sstream>
#include <string>
#include <string_view>
#include <vector>

#include "runs.hpp"
#include "support/shared_series.hpp"

using namespace gpstack;

namespace uci {
namespace {

struct DataSet {
  std::string_view name;
  int splits;
};

constexpr std::array<DataSet, 13> data_sets{{{"boston", 20},
                                             {"concrete", 20},
                                             {"energy", 20},
                                             {"wine_red", 20},
                                             {"kin8nm", 5},
                                             {"naval", 5},
                                             {"power", 5},
                                             {"protein", 5},
                                             {"kin40k", 1},
                                             {"pol", 1},
                                             {"satellite", 1},
                                             {"taxi", 1},
                                             {"co2", 1}}};

struct Line {
  std::string run{};
  std::string set{};
  int split{};
  std::string model{};
  /// Log likelihood, RMSE, coverage, the fit's seconds, and the log likelihood without twins.
  std::array<double, 5> figures{};
};

std::optional<Line> find_line(const std::string& path, const Line& wanted) {
  std::ifstream file(path);
  for (std::string text; std::getline(file, text);) {
    std::istringstream cells(text);
    Line line;
    cells >> line.run >> line.set >> line.split >> line.model;
    for (double& figure : line.figures) cells >> figure;
    if (cells && line.run == wanted.run && line.set == wanted.set && line.split == wanted.split) return line;
  }
  return std::nullopt;
}

test::SharedSplit split_of(const std::filesystem::path& folder, const Line& line) {
  if (line.set == "taxi") return test::taxi_split(0, folder);
  if (line.set == "co2") return test::forecast_split(test::read_data(folder / "co2.csv"), 120, 0);
  return test::read_split(folder, line.set, line.split);
}

Line measure(const std::string& folder, const std::string& path, Line line) {
  const auto [scores, without_twins, model, seconds] = fit_and_score(line.run, split_of(folder, line));
  line.model = model;
  line.figures = {scores.log_likelihood, scores.rmse, scores.coverage, seconds, without_twins};
  std::string text = detail::text(line.run, '\t', line.set, '\t', line.split, '\t', line.model);
  for (const double figure : line.figures) text += '\t' + detail::rounded(figure, 6);
  if (!(std::ofstream(path, std::ios::app) << text + '\n' << std::flush)) detail::fail("cannot write ", path);
  std::fprintf(stderr, "%s\n", text.c_str());
  return line;
}

void print_mean(const std::vector<Line>& lines, std::size_t figure, const char* format) {
  const auto count = static_cast<double>(lines.size());
  double mean = 0;
  double squares = 0;
  for (const Line& line : lines) mean += line.figures[figure] / count;
  for (const Line& line : lines) squares += std::pow(line.figures[figure] - mean, 2);
  std::printf(format, mean);
  if (count > 1) std::printf(" ± %s", detail::rounded(std::sqrt(squares / (count - 1) / count), 1).c_str());
  std::printf(" | ");
}

void print_row(const std::vector<Line>& lines) {
  std::printf("| %s | %zu | ", lines.front().set.c_str(), lines.size());
  print_mean(lines, 0, "%.3f");
  print_mean(lines, 4, "%.3f");
  print_mean(lines, 1, "%.3g");
  print_mean(lines, 2, "%.3f");
  print_mean(lines, 3, "%.1f");
  std::map<std::string, int> models;
  for (const Line& line : lines) ++models[line.model];
  for (const auto& [model, count] : models) std::printf("%s ×%d ", model.c_str(), count);
  std::printf("|\n");
}

std::vector<std::string> items_of(const std::string& list) {
  std::vector<std::string> items;
  std::istringstream stream(list);
  for (std::string item; std::getline(stream, item, ',');) items.push_back(item);
  return items;
}

std::vector<DataSet> sets_named(const std::string& list) {
  std::vector<DataSet> sets;
  for (const std::string& name : items_of(list)) {
    const auto* const set = std::ranges::find(data_sets, name, &DataSet::name);
    if (set == data_sets.end()) detail::fail("there is no set '", name, "'");
    sets.push_back(*set);
  }
  return sets.empty() ? std::vector(data_sets.begin(), data_sets.end()) : sets;
}

void run_all(const std::vector<std::string>& arguments) {
  std::map<std::string, std::string> flags{
      {"--runs", "depth-2,chosen"}, {"--sets", ""}, {"--splits", "20"}, {"--threads", "0"}, {"--results", "uci.tsv"}};
  const char* const usage = "usage: uci FOLDER [--runs=A,B] [--sets=A,B] [--splits=N] [--threads=N] [--results=FILE]";
  if (arguments.empty() || arguments.front().starts_with("--")) detail::fail(usage);
  for (auto flag = arguments.begin() + 1; flag != arguments.end(); ++flag) {
    const std::size_t equals = flag->find('=');
    if (equals == std::string::npos || !flags.contains(flag->substr(0, equals))) detail::fail(usage);
    flags[flag->substr(0, equals)] = flag->substr(equals + 1);
  }
  set_threads(std::stoi(flags["--threads"]));

  for (const std::string& run : items_of(flags["--runs"])) {
    std::printf("\n%s\n\n| set | splits | log likelihood | without twins | RMSE | coverage | seconds | model |\n",
                run.c_str());
    for (const DataSet& set : sets_named(flags["--sets"])) {
      std::vector<Line> lines;
      for (int split = 0; split < std::clamp(std::stoi(flags["--splits"]), 1, set.splits); ++split) {
        const Line wanted{run, std::string(set.name), split};
        const std::optional<Line> known = find_line(flags["--results"], wanted);
        lines.push_back(known ? *known : measure(arguments.front(), flags["--results"], wanted));
      }
      print_row(lines);
    }
  }
}

}  // namespace
}  // namespace uci

int main(int argc, char** argv) try { uci::run_all({argv + 1, argv + argc}); } catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
