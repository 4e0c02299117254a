// The figures of docs/latent.md.
//
//   latent DATA_FOLDER [SEEDS]
#include <algorithm>
#include <cstdio>
#include <exception>
#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "gpstack/linalg/principal.hpp"
#include "support/latent_tasks.hpp"
#include "support/shared_data.hpp"

namespace {

using namespace gpstack;
using namespace gpstack::test;

using Figures = std::vector<double>;

void print_heading(const char* task, const std::vector<const char*>& columns) {
  std::printf("\n%-24s", task);
  for (const char* column : columns) std::printf("%22s", column);
  std::printf("\n");
}

/// Each figure's median over the seeds, and its range.
void print_row(const std::string& name, int seeds, const std::function<Figures(std::uint64_t)>& run) {
  std::vector<Figures> runs(detail::to_size(seeds));
  for (std::size_t seed = 0; seed < runs.size(); ++seed) runs[seed] = run(seed);
  std::printf("%-24s", name.c_str());
  for (std::size_t f = 0; f < runs.front().size(); ++f) {
    std::ranges::sort(runs, {}, [f](const Figures& figures) { return figures[f]; });
    const auto shown = [](double x) { return detail::rounded(x, x < 1 ? 2 : 4); };
    const double median = (runs[runs.size() / 2][f] + runs[(runs.size() - 1) / 2][f]) / 2;
    std::printf("%22s",
                detail::text(shown(median), " (", shown(runs.front()[f]), '-', shown(runs.back()[f]), ')').c_str());
  }
  std::printf("\n");
  std::fflush(stdout);
}

double errors(const Matrix& places, const LabelledRows& data) {
  return static_cast<double>(neighbour_errors(places, data.labels));
}
double in_use(const FloatLatentGP& map) { return static_cast<double>(dimensions_in_use(map.relevance())); }

void print_simulated(int seeds) {
  print_heading("two causes", {"dimensions in use", "third relevance", "rmse", "of column means", "coverage"});
  print_row("20% missing", seeds, [](std::uint64_t seed) {
    const Matrix truth = two_cause_rows(200, seed);
    const Matrix y = with_gaps(truth, 0.2, seed);
    FloatLatentGP map{{}, {}, {}, {.latent = 6, .inducing = 30}};
    map.fit(y, {.steps = 1000, .seed = seed});
    Vector relevance = map.relevance();
    std::sort(relevance.begin(), relevance.end(), std::greater{});
    const FillScores fill = FillScores::of(map.impute(y), y, truth);
    return Figures{in_use(map), relevance(2), fill.rmse, fill.rmse_of_column_means, fill.coverage};
  });
}

void print_oil_row(const LabelledRows& oil, Index steps, double rate, int seeds) {
  print_row(detail::text(steps, " at ", rate, ", ", seeds, " seeds"), seeds, [&](std::uint64_t seed) {
    const FloatLatentGP map = fitted_map(oil.y, 1, 50, {.steps = steps, .rate = rate, .seed = seed});
    const Matrix places = map.embedding().mean;
    const Vector inverse = map.get("layers.0.kernel.lengthscale").cwiseInverse();
    return Figures{map.elbo(oil.y), in_use(map), errors(best_columns(places, inverse, 2), oil),
                   errors(best_columns(places, map.relevance(), 2), oil), errors(places * inverse.asDiagonal(), oil)};
  });
}

void print_oil(const LabelledRows& oil, int seeds) {
  print_heading("oil: steps and rate",
                {"bound", "dimensions in use", "2 by lengthscale", "2 by relevance", "all, scaled"});
  print_oil_row(oil, 1000, 0.05, 3 * seeds);  // a short fit varies most with the seed
  print_oil_row(oil, 3000, 0.05, seeds);
  print_oil_row(oil, 8000, 0.1, seeds);
  const Matrix centred = oil.y.rowwise() - oil.y.colwise().mean();
  std::printf("two principal components: %g errors\n",
              errors(detail::times(centred, detail::principal_directions(centred, 2)), oil));
}

void print_step_costs() {
  std::printf("\nrows, and the milliseconds of a step\n");
  for (const Index rows : {2'000, 20'000, 200'000, 2'000'000}) {
    std::vector<double> times;
    const auto note = [&](const Progress& now) {
      times.push_back(now.seconds);
      return true;
    };
    FloatLatentGP{}.fit(two_cause_rows(rows), {.steps = 401, .progress = note});
    std::printf("%td: %.2f\n", rows, (times.back() - times.front()) / 0.4);
  }
}

void print_digits(const LabelledRows& digits, int seeds) {
  print_heading("digits 0, 1 and 6", {"bound", "dimensions in use", "2 by relevance"});
  for (const Index depth : {1, 2, 3}) {
    print_row(detail::text("depth ", depth), seeds, [&](std::uint64_t seed) {
      const FloatLatentGP map = fitted_map(digits.y, depth, 30, {.steps = 2000, .seed = seed});
      return Figures{map.elbo(digits.y), in_use(map),
                     errors(best_columns(map.embedding().mean, map.relevance(), 2), digits)};
    });
  }
}

}  // namespace

int main(int count, char** arguments) try {
  const int seeds = count > 2 ? std::stoi(arguments[2]) : 3;
  if (count < 2 || count > 3 || seeds < 1) {
    std::puts("usage: latent DATA_FOLDER [SEEDS]\nThe folder holds oil.csv and digits.csv.");
    return 2;
  }
  const std::filesystem::path folder = arguments[1];
  const LabelledRows oil = LabelledRows::of(read_numeric_csv(folder / "oil.csv"));
  const LabelledRows digits = LabelledRows::three_digits(read_numeric_csv(folder / "digits.csv"));
  std::printf("The median of %d seeds, and the range. Counts are nearest-neighbour errors.\n", seeds);
  print_simulated(seeds);
  print_digits(digits, seeds);
  print_oil(oil, seeds);
  print_step_costs();
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
