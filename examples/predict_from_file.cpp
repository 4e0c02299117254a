// Predicts with a model file whose parts are only known at run time, such as one that was fitted in Python.
//
//   predict_from_file MODEL.npz < points.txt
//
// Each point gives a line with the mean and variance of each target.
#include <exception>
#include <iostream>
#include <sstream>
#include <stdexcept>
#include <string>
#include <vector>

#include "gpstack/gpstack.hpp"
#include "gpstack/io.hpp"

namespace {

using namespace gpstack;

Matrix read_points(Index columns) {
  std::vector<double> numbers;
  std::string line;
  for (int count = 1; std::getline(std::cin, line); ++count) {
    std::istringstream words(line);
    if ((words >> std::ws).eof()) continue;
    for (Index j = 0; j < columns; ++j) words >> numbers.emplace_back();
    if (std::string more; !words || words >> more) {
      throw std::runtime_error("line " + std::to_string(count) + ": give " + std::to_string(columns) +
                               " number(s), one for each of the model's inputs, with spaces between them");
    }
  }
  return Eigen::Map<const Matrix>(numbers.data(), columns, std::ssize(numbers) / columns).transpose();
}

void print_predictions(const AnyModel& model) {
  const Prediction y = model.predict(read_points(model.inputs()));
  std::cout.precision(17);
  for (Index i = 0; i < y.mean.rows(); ++i) {
    for (Index j = 0; j < y.mean.cols(); ++j)
      std::cout << (j > 0 ? " " : "") << y.mean(i, j) << ' ' << y.variance(i, j);
    std::cout << '\n';
  }
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 2) throw std::runtime_error("usage: predict_from_file MODEL.npz < points.txt");
  print_predictions(load_model(argv[1]));
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
