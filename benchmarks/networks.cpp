// The figures of docs/networks.md: unseen digits by each route, and what a Warp's features cost.
//
//   networks DATA_FOLDER [SEEDS]
#include <algorithm>
#include <cstdio>
#include <ctime>
#include <exception>
#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "support/counting_map.hpp"
#include "support/shared_data.hpp"
#include "support/unseen_digits.hpp"

namespace {

using namespace gpstack;
using test::DigitScores;

void print_medians(const char* route, int seeds, const std::function<DigitScores(std::uint64_t)>& run) {
  std::vector<DigitScores> runs(detail::unsign(seeds));
  for (std::size_t seed = 0; seed < runs.size(); ++seed) runs[seed] = run(seed);
  std::printf("%-30s", route);
  for (const auto score : {&DigitScores::accuracy, &DigitScores::calibration_error, &DigitScores::log_likelihood,
                           &DigitScores::auroc_by_variance, &DigitScores::auroc_by_confidence}) {
    std::ranges::sort(runs, {}, score);
    std::printf("%18.3f", (runs[runs.size() / 2].*score + runs[(runs.size() - 1) / 2].*score) / 2);
  }
  std::printf("\n");
  std::fflush(stdout);
}

void print_routes(const test::UnseenDigits& digits, int seeds) {
  std::printf("\n%-30s%18s%18s%18s%18s%18s\n", detail::text("median of ", seeds, " seeds").c_str(), "accuracy",
              "calibration", "log likelihood", "AUROC variance", "AUROC confidence");
  print_medians("plain network", seeds, [&](auto seed) { return digits.plain_network(seed); });
  print_medians("frozen features, regression", seeds, [&](auto seed) { return digits.frozen_regression(seed); });
  print_medians("frozen features, softmax", seeds, [&](auto seed) { return digits.frozen_softmax(seed); });
  print_medians("jointly trained", seeds, [&](auto seed) { return digits.joint(seed); });
  print_medians("pixels, depth 1", seeds, [&](auto seed) { return digits.on_pixels(1, seed); });
  print_medians("pixels, depth 2", seeds, [&](auto seed) { return digits.on_pixels(2, seed); });
}

/// The least CPU time of a few calls.
double seconds_of(const std::function<void()>& call) {
  double least = 1e300;
  for (int repeat = 0; repeat < 5; ++repeat) {
    const std::clock_t start = std::clock();
    call();
    least = std::min(least, static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC);
  }
  return least;
}

/// An exact GP's k(X) has more tiles to a row as it grows. Were features computed for each tile, the passes would grow
/// with it, and so would the time over that of mapping the rows once beforehand.
void print_cost_of_features() {
  std::printf("%8s%18s%36s\n", "rows", "passes a row", "time / time with features given");
  for (const Index rows : {500, 1000, 2000}) {
    const Matrix x = detail::balanced_normals(rows, 16, 0);
    const Vector y = x.rowwise().sum();
    Network network{.widths = {256, 256, 8}};
    network.initialize({.inputs = x, .scales = Scales::of(x)});
    const test::CountingMap counting{network};
    ExactGP warped{Warp{counting, RBF{.lengthscale = 1.0}}, ConstantMean{}, Gaussian{}};
    warped.condition(x, y);
    *counting.rows = 0;
    warped.set("likelihood.variance", 0.1);
    const double passes = static_cast<double>(*counting.rows) / static_cast<double>(rows);
    const double inside = seconds_of([&] { warped.set("likelihood.variance", 0.1); });

    ExactGP plain{RBF{.lengthscale = 1.0}, ConstantMean{}, Gaussian{0.1}};
    const double beforehand = seconds_of([&] {
      Matrix h(rows, network.feature_count());
      Scratch scratch;
      network.features(view(x), view(h), scratch);
      plain.condition(h, y);
    });
    std::printf("%8td%18.2f%36.2f\n", rows, passes, inside / beforehand);
  }
}

}  // namespace

int main(int count, char** arguments) try {
  const int seeds = count > 2 ? std::stoi(arguments[2]) : 5;
  if (count < 2 || count > 3 || seeds < 0) {
    std::puts(
        "usage: networks DATA_FOLDER [SEEDS]\nThe folder holds digits.csv. With 0 seeds, only the cost is timed.");
    return 2;
  }
  const test::UnseenDigits digits(test::read_numeric_csv(std::filesystem::path(arguments[1]) / "digits.csv"));
  print_cost_of_features();
  if (seeds > 0) print_routes(digits, seeds);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
