// Real data sets, which lie outside the repository: in $GPSTACK_SHARED/data, or else ../shared/data.
#pragma once

#include <Eigen/Core>
#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <sstream>
#include <stdexcept>
#include <string>
#include <vector>

namespace gpstack::test {

inline std::filesystem::path shared_folder() {
  const char* const chosen = std::getenv("GPSTACK_SHARED");
  if (chosen != nullptr && *chosen != '\0') return chosen;
  return (std::filesystem::absolute(__FILE__).parent_path() / "../../../shared").lexically_normal();
}

/// A path such as "data/co2.csv". With no such folder, the program ends with the code that CTest reports as a skip.
inline std::filesystem::path shared_file(const std::string& name) {
  std::filesystem::path path = shared_folder() / name;
  if (!std::filesystem::is_directory(path.parent_path())) {
    std::cout << "skipped: " << path.parent_path() << " is missing; GPSTACK_SHARED says where to look" << std::endl;
    std::_Exit(77);
  }
  return path;
}

/// The numbers on each line of a file, which commas or spaces separate.
inline std::vector<std::vector<double>> read_number_lines(const std::filesystem::path& path, int header_lines = 0) {
  std::ifstream file(path);
  if (!file) throw std::runtime_error("cannot open " + path.string());
  std::vector<std::vector<double>> lines;
  for (std::string line; std::getline(file, line);) {
    if (header_lines-- > 0) continue;
    std::replace(line.begin(), line.end(), ',', ' ');
    std::istringstream cells(line);
    std::vector<double> numbers;
    for (double number = 0; cells >> number;) numbers.push_back(number);
    if (!cells.eof()) throw std::runtime_error(path.string() + " has a line that is not all numbers: " + line);
    if (!numbers.empty()) lines.push_back(std::move(numbers));
  }
  return lines;
}

/// A CSV file of numbers under one line of names.
inline Eigen::MatrixXd read_numeric_csv(const std::filesystem::path& path) {
  const auto lines = read_number_lines(path, 1);
  Eigen::MatrixXd table(std::ssize(lines), std::ssize(lines.at(0)));
  Eigen::Index row = 0;
  for (const auto& line : lines) {
    if (std::ssize(line) != table.cols()) throw std::runtime_error(path.string() + " has rows of different lengths");
    table.row(row++) = Eigen::Map<const Eigen::RowVectorXd>(line.data(), table.cols());
  }
  return table;
}

struct SharedData {
  Eigen::MatrixXd X{};
  Eigen::VectorXd y{};
};

/// The last column is the target.
inline SharedData read_data(const std::filesystem::path& path) {
  const Eigen::MatrixXd table = read_numeric_csv(path);
  return {.X = table.leftCols(table.cols() - 1), .y = table.col(table.cols() - 1)};
}

inline SharedData shared_data(const std::string& name) { return read_data(shared_file("data/" + name + ".csv")); }

struct SharedSplit {
  Eigen::MatrixXd X_train{};
  Eigen::VectorXd y_train{};
  Eigen::MatrixXd X_test{};
  Eigen::VectorXd y_test{};
};

/// Line `split` (from zero) of NAME.splits.txt lists the test rows. The other rows train, in the order of the file.
/// A set with no such list has one split, whose test rows are in NAME.test.csv.
inline SharedSplit read_split(const std::filesystem::path& folder, const std::string& name, int split) {
  const auto [X, y] = read_data(folder / (name + ".csv"));
  if (!exists(folder / (name + ".splits.txt"))) {
    const auto [X_test, y_test] = read_data(folder / (name + ".test.csv"));
    return {X, y, X_test, y_test};
  }
  const auto lines = read_number_lines(folder / (name + ".splits.txt"));
  std::vector<bool> held_out(static_cast<std::size_t>(y.size()));
  std::vector<Eigen::Index> train;
  std::vector<Eigen::Index> test;
  for (const double row : lines.at(static_cast<std::size_t>(split))) {
    held_out.at(static_cast<std::size_t>(row)) = true;
    test.push_back(static_cast<Eigen::Index>(row));
  }
  for (Eigen::Index row = 0; row < y.size(); ++row) {
    if (!held_out[static_cast<std::size_t>(row)]) train.push_back(row);
  }
  const auto columns = Eigen::seqN(0, X.cols());
  return {.X_train = X(train, columns), .y_train = y(train), .X_test = X(test, columns), .y_test = y(test)};
}

inline SharedSplit shared_split(const std::string& name, int split = 0) {
  return read_split(shared_file("data/" + name + ".csv").parent_path(), name, split);
}

}  // namespace gpstack::test
