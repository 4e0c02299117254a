// What depth is worth on simulated functions and on images. The figures are in docs/accuracy.md.
//
//   depth shapes [SEEDS]
//   depth images FOLDER      FOLDER holds the four files of Fashion-MNIST, unzipped
#include <algorithm>
#include <array>
#include <cstdio>
#include <exception>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <string>
#include <vector>

#include "support/shapes.hpp"
#include "timing.hpp"

namespace {

using namespace gpstack;
using namespace gpstack::test::shapes;

template <Kernel K>
void print_shape(const Shape& shape, const K& kernel, std::uint64_t seeds) {
  std::vector<double> gains;
  double slowest = 0;
  for (std::uint64_t seed = 0; seed < seeds; ++seed) {
    const auto [x, y, x_test, y_test] = shape.simulate(seed);
    ExactGP exact{kernel, ConstantMean{}, Gaussian{}};
    DeepGP deep{kernel, ConstantMean{}, Gaussian{}};
    exact.fit(x, y);
    slowest = std::max(slowest, deep.fit(x, y).seconds);
    // Only a shallow start has so many inducing points, and its paths are all alike.
    if (deep.get("layers.1.inducing").rows() > 100) deep.set_draws(2);
    gains.push_back(deep.log_density(x_test, y_test).mean() - exact.log_density(x_test, y_test).mean());
  }
  std::ranges::sort(gains);
  std::printf("| %s | %s | %td | %td | %g%% | %+.2f (%+.2f to %+.2f) | %.1f |\n", std::string(shape.name).c_str(),
              kernel.describe().c_str(), shape.rows, shape.inputs, 100 * shape.noise, gains[gains.size() / 2],
              gains.front(), gains.back(), slowest);
  std::fflush(stdout);
}

void print_shapes(std::uint64_t seeds) {
  std::puts("| function | kernel | rows | inputs | noise | gain: median (range) | most seconds |");
  for (const Shape& shape : std::vector<Shape>{{"waves", waves, 50, 2, 0.01},
                                               {"waves", waves, 1000, 3, 0.01},
                                               {"Friedman", friedman, 200, 6, 0.01},
                                               {"Friedman", friedman, 1000, 10, 0.1},
                                               {"step", step, 50, 1, 0.05},
                                               {"step", step, 300, 2, 0.05},
                                               {"broken wave", broken_wave, 200, 1, 0.05},
                                               {"broken wave", broken_wave, 500, 2, 0.05},
                                               {"Doppler", doppler, 400, 1, 0.05},
                                               {"chirp", chirp, 100, 1, 0.05}})
    print_shape(shape, RBF{}, seeds);
  print_shape({"ripples", ripples, 1000, 2, 0.01}, Matern32{}, seeds);
}

/// An IDX file of bytes has a header, and then each row in turn.
Matrix read_bytes(const std::filesystem::path& path, Index header, Index columns) {
  std::vector<char> bytes(std::filesystem::file_size(path));
  std::ifstream(path, std::ios::binary).read(bytes.data(), std::ssize(bytes));
  Matrix rows((std::ssize(bytes) - header) / columns, columns);
  for (Index i = 0; i < rows.size(); ++i)
    rows(i / columns, i % columns) = static_cast<unsigned char>(bytes[detail::to_size(header + i)]);
  return rows;
}

void print_images(const std::filesystem::path& folder) {
  constexpr Index pixels = Index{28} * 28;
  DeepGP<RBF, ConstantMean, Softmax, float> model;
  std::cout << model.fit(read_bytes(folder / "train-images-idx3-ubyte", 16, pixels),
                         read_bytes(folder / "train-labels-idx1-ubyte", 8, 1));
  const Matrix labels = read_bytes(folder / "t10k-labels-idx1-ubyte", 8, 1);
  const detail::Stopwatch stopwatch;
  const Matrix probabilities = model.predict(read_bytes(folder / "t10k-images-idx3-ubyte", 16, pixels)).mean;

  // The expected calibration error: in each of 15 bins of confidence, the gap between that and the accuracy.
  std::array<double, 15> gaps{};
  double right = 0;
  for (Index i = 0; i < labels.size(); ++i) {
    Index guess = 0;
    const double confidence = probabilities.row(i).maxCoeff(&guess);
    const double hit = static_cast<double>(guess) == labels(i) ? 1 : 0;
    gaps[std::min(gaps.size() - 1, static_cast<std::size_t>(confidence * gaps.size()))] += hit - confidence;
    right += hit;
  }
  double error = 0;
  for (const double gap : gaps) error += std::abs(gap);
  const auto count = static_cast<double>(labels.size());
  std::printf("accuracy %.4f, calibration error %.4f, %.0f s to predict\n", right / count, error / count,
              stopwatch.seconds());
  print_peak_memory();
}

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  if (arguments.size() == 2 && arguments[0] == "images") {
    print_images(arguments[1]);
  } else if (!arguments.empty() && arguments[0] == "shapes") {
    print_shapes(std::max(arguments.size() > 1 ? std::stoul(arguments[1]) : 3UL, 1UL));
  } else {
    std::puts("usage: depth shapes [SEEDS] | depth images FOLDER");
    return 2;
  }
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
