// Fits one deep GP to rows that are spread over the ranks, with checkpoints:
//
//   mpirun -n 2 mpi_train --checkpoint model.npz
//
// If the job is killed, the same command goes on from the last checkpoint.
#include <CLI/CLI.hpp>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <iostream>
#include <random>
#include <string>

#include "gpstack/io.hpp"
#include "gpstack/mpi.hpp"

using namespace gpstack;

namespace {

struct Settings {
  Index rows{100000};
  Index batch{2000};
  Index steps{500};
  Index every{100};
  std::string checkpoint{};
};

/// Eight inputs, and a target with a step in it and noise of deviation 0.1.
std::pair<Matrix, Vector> simulate(Index rows, int seed) {
  std::mt19937 random(static_cast<unsigned>(seed));
  std::normal_distribution<double> normal;
  const Matrix X = Matrix::NullaryExpr(rows, 8, [&] { return normal(random); });
  Vector y(rows);
  for (Index i = 0; i < rows; ++i) {
    y(i) = std::tanh(5 * (X(i, 0) + std::sin(X(i, 1)))) + 0.3 * X(i, 2) * X(i, 3) + 0.1 * normal(random);
  }
  return {X, y};
}

void train(const Settings& settings, int rank, int ranks) {
  const auto [X, y] = simulate((settings.rows + rank) / ranks, rank + 1);
  DeepGP model{RBF{}, ConstantMean{}, Gaussian{}, {.depth = 2, .inducing = 100}};
  const bool saving = !settings.checkpoint.empty();
  if (saving && std::filesystem::exists(settings.checkpoint)) load(model, settings.checkpoint);

  // A checkpoint is a fit that its callback has stopped. Steps are timed from one callback to the next.
  std::vector<double> durations;
  double last_time = 0;
  const auto progress = [&](const Progress& now) {
    if (last_time > 0) durations.push_back(now.seconds - last_time);
    last_time = now.seconds;
    return !saving || now.step % settings.every != 0;
  };
  FitReport report;
  do {
    last_time = 0;
    report =
        mpi::fit(model, X, y, MPI_COMM_WORLD, {.steps = settings.steps, .batch = settings.batch, .progress = progress});
    if (rank == 0 && saving) save(model, settings.checkpoint);
    if (rank == 0) std::cout << report << std::flush;
  } while (report.stop == Stop::callback);

  if (rank != 0) return;
  const auto [X_test, y_test] = simulate(500, 0);
  std::cout << evaluate(model, X_test, y_test) << mpi::bytes_per_step(model) << " bytes a step\n";
  if (durations.empty()) return;
  std::ranges::sort(durations);
  std::cout << durations[durations.size() / 2] << " seconds a step (the median) on " << ranks << " rank(s) of "
            << threads() << " thread(s)\n";
}

}  // namespace

int main(int argc, char** argv) {
  Settings settings;
  CLI::App app("Fits a deep GP to simulated rows, under mpirun.");
  app.option_defaults()->always_capture_default();
  app.add_option("--rows", settings.rows, "Rows over all ranks")->check(CLI::PositiveNumber);
  app.add_option("--batch", settings.batch, "Rows in a step, over all ranks");
  app.add_option("--steps", settings.steps, "Steps in all");
  app.add_option("--checkpoint", settings.checkpoint, "A file that all ranks can read, to resume from and to save to");
  app.add_option("--every", settings.every, "Steps between checkpoints")->check(CLI::PositiveNumber);
  CLI11_PARSE(app, argc, argv);

  int level = 0;
  int rank = 0;
  int ranks = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &level);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  try {
    train(settings, rank, ranks);
  } catch (const std::exception& error) {
    // An error outside mpi::fit, as in save, is one rank's alone.
    std::cerr << error.what() + std::string("\n");  // in one piece, since other ranks may be writing too
    MPI_Abort(MPI_COMM_WORLD, 1);
  }
  MPI_Finalize();
}
