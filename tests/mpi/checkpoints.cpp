// A job that saves a checkpoint every ten steps must end with the bits of one that ran through.
//
// With no arguments it restarts from memory after each checkpoint. killed_rank.sh gives it a file to resume from and to
// save to, and at first a step at which the last rank is killed.
#include <csignal>
#include <filesystem>
#include <iostream>
#include <sstream>
#include <string>

#include "gpstack/io.hpp"
#include "mpi/support.hpp"

using namespace gpstack;
using namespace gpstack::test;

int main(int argc, char** argv) {
  const std::string file = argc > 1 ? argv[1] : "";
  const Index fatal_step = argc > 2 ? std::stol(argv[2]) : 0;
  int level = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &level);

  const Rows shard = Rows::simulate(200).shard();
  FitOptions options{.steps = 45, .batch = 40, .seed = 3};
  auto through = small_model();
  const FitReport expected = mpi::fit(through, shard.x, shard.y, MPI_COMM_WORLD, options);

  auto model = small_model();
  if (!file.empty() && std::filesystem::exists(file)) load(model, file);
  Index steps_run = 0;
  options.progress = [&](const Progress& now) {
    ++steps_run;
    if (is_last() && now.step == fatal_step) std::raise(SIGKILL);
    return rank() != 0 || now.step % 10 != 0;
  };
  FitReport report;
  do {
    report = mpi::fit(model, shard.x, shard.y, MPI_COMM_WORLD, options);
    if (file.empty()) {
      std::stringstream bytes;
      save(model, bytes);
      model = small_model();
      load(model, bytes);
    } else if (rank() == 0) {
      save(model, file);
    }
  } while (report.stop == Stop::callback);

  const bool same = same_on_all_ranks(model.coordinates()) && model.coordinates() == through.coordinates() &&
                    report.history == expected.history;
  if (rank() == 0) std::cout << "ran " << steps_run << " steps, to " << (same ? "the same" : "other") << " bits\n";
  MPI_Finalize();
  return same ? 0 : 1;
}
