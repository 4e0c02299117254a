// The figures of docs/networks.md: unseen digits by each route, doubt far from the data, and what features cost.
//
//   networks DATA_FOLDER [SEEDS]
#include <algorithm>
#include <cstdio>
#include <ctime>
#include <exception>
#include <filesystem>
#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "support/counting_map.hpp"
#include "support/far_inputs.hpp"
#include "support/shared_data.hpp"
#include "support/unseen_digits.hpp"

namespace {

using namespace gpstack;
using test::DigitScores;

void print_medians(const char* route, int seeds, const std::function<DigitScores(std::uint64_t)>& run) {
  std::vector<DigitScores> runs(detail::to_size(seeds));
  for (std::size_t seed = 0; seed < runs.size(); ++seed) runs[seed] = run(seed);
  std::printf("%-30s", route);
  for (const auto score :
       {&DigitScores::accuracy, &DigitScores::calibration_error, &DigitScores::log_likelihood,
        &DigitScores::auroc_by_epistemic, &DigitScores::auroc_by_latent, &DigitScores::auroc_by_confidence}) {
    std::ranges::sort(runs, {}, score);
    std::printf("%18.3f", (runs[runs.size() / 2].*score + runs[(runs.size() - 1) / 2].*score) / 2);
  }
  std::ranges::sort(runs, {}, &DigitScores::auroc_by_epistemic);
  std::printf("%15.3f-%.3f\n", runs.front().auroc_by_epistemic, runs.back().auroc_by_epistemic);
  std::fflush(stdout);
}

void print_routes(const test::UnseenDigits& digits, int seeds) {
  std::printf("\n%-30s%18s%18s%18s%18s%18s%18s%21s\n", detail::text("median of ", seeds, " seeds").c_str(), "accuracy",
              "calibration", "log likelihood", "AUROC epistemic", "AUROC latent", "AUROC confidence",
              "range of epistemic");
  print_medians("plain network", seeds, [&](auto seed) { return digits.plain_network(seed); });
  print_medians("frozen features, regression", seeds, [&](auto seed) { return digits.frozen_regression(seed); });
  print_medians("frozen features, softmax", seeds, [&](auto seed) { return digits.frozen_softmax(seed); });
  print_medians("jointly trained, regression", seeds, [&](auto seed) { return digits.joint_regression(seed); });
  print_medians("jointly trained, softmax", seeds, [&](auto seed) { return digits.joint_softmax(seed); });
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

/// A row meets more tiles as the training set grows. Were features computed for each tile, its passes would grow too.
void print_cost_of_features(const std::vector<Index>& widths) {
  std::printf("\nwidths %s\n%8s%22s%22s%48s\n", detail::list_text(widths).c_str(), "rows", "passes in a gradient",
              "passes in predict", "time of predict / with features mapped first");
  for (const Index rows : {500, 1000, 2000}) {
    const Matrix x = detail::balanced_normals(rows, 16, 0);
    const Vector y = x.rowwise().sum();
    Network network{.widths = widths};
    network.initialize({.inputs = x, .scales = Scales::of(x)});
    const test::CountingMap counting{network};
    const auto passes = [&](const auto& call) {
      *counting.rows = 0;
      call();
      return static_cast<double>(*counting.rows) / static_cast<double>(rows);
    };
    const auto features = [&] {
      Matrix h(rows, network.feature_count());
      Scratch scratch;
      network.features(view(x), view(h), scratch);
      return h;
    };
    ExactGP warped{Warp{counting, RBF{.lengthscale = 1.0}}, ConstantMean{}, Gaussian{0.1}};
    ExactGP plain{RBF{.lengthscale = 1.0}, ConstantMean{}, Gaussian{0.1}};
    warped.condition(x, y);
    plain.condition(features(), y);
    const double ratio = seconds_of([&] { warped.predict(x); }) / seconds_of([&] { plain.predict(features()); });
    std::printf("%8td%22.2f%22.2f%48.2f\n", rows, passes([&] { warped.objective(); }),
                passes([&] { warped.predict(x); }), ratio);
  }
}

void print_far_inputs() {
  const test::StepTask task;
  std::printf("\nepistemic / prior variance, least and median over directions\n%-44s%16s%16s%16s%16s\n", "distance",
              "2", "6", "12", "100");
  const auto warp = [](const std::vector<Index>& widths) { return Warp{Network{.widths = widths}, AnyKernel(RBF{})}; };
  const AnyKernel shared = Warp{Network{.widths = {32, 32}}, AnyKernel(RBF{.lengthscale = 2.0})};
  for (const auto& [name, kernel] : {std::pair<const char*, AnyKernel>{"widths 32, 32, 2", warp({32, 32, 2})},
                                     {"widths 32, 32, one lengthscale", shared},
                                     {"widths 32, 32, a lengthscale a feature", warp({32, 32})},
                                     {"no network, a lengthscale an input", RBF{}}}) {
    DeepGP gp{kernel, ConstantMean{}, Gaussian{}, {.depth = 1, .inducing = 30}};
    gp.fit(task.x, task.y, {.steps = 500, .batch = 200, .rate = 0.02});
    const double prior = gp.predict(task.sphere(1e12)).epistemic.maxCoeff();
    std::printf("%-44s", name);
    for (const double distance : {2, 6, 12, 100}) {
      Vector shares = gp.predict(task.sphere(distance)).epistemic / prior;
      std::sort(shares.begin(), shares.end());
      std::printf("%10.3f%6.3f", shares(0), shares(shares.size() / 2));
    }
    std::printf("\n");
  }
}

}  // namespace

int main(int count, char** arguments) try {
  const int seeds = count > 2 ? std::stoi(arguments[2]) : 5;
  if (count < 2 || count > 3 || seeds < 0) {
    std::puts(
        "usage: networks DATA_FOLDER [SEEDS]\nThe folder holds digits.csv. With 0 seeds, the digits are left out.");
    return 2;
  }
  const test::UnseenDigits digits(test::read_numeric_csv(std::filesystem::path(arguments[1]) / "digits.csv"));
  print_cost_of_features({32, 32, 2});
  print_cost_of_features({256, 256, 8});
  print_far_inputs();
  if (seeds > 0) print_routes(digits, seeds);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
