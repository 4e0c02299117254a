// Whole calls, one to a process so that its peak memory is that call's.
//
//   whole_fits concrete FOLDER | exact-10000 | deep-million
//   whole_fits trace-exact TRAIN.csv [LENGTHSCALE NOISE] | trace-deep TRAIN.csv TEST.csv SECONDS...
//
// A trace is lines of `seconds score`, which peers/compare.py sets beside those of other libraries.
#include <cstdio>
#include <iostream>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "gpstack/gpstack.hpp"
#include "simulated.hpp"
#include "support/shared_data.hpp"
#include "timing.hpp"

using namespace gpstack;

namespace {

/// The evidence after each step of a fit, in up to ten repeats with an empty line after each. The seconds include the
/// set-up and the search. Starting values, if there are any, take the place of the search.
void trace_exact(const test::SharedData& train, std::span<const std::string> start) {
  const ExactGP model =
      start.empty()
          ? ExactGP{RBF{}, ZeroMean{}, Gaussian{}}
          : ExactGP{RBF{.lengthscale = Vector::Constant(train.X.cols(), std::stod(start[0])), .variance = 1.0},
                    ZeroMean{}, Gaussian{std::stod(start[1])}};
  const detail::Stopwatch all;
  for (int repeat = 0; repeat < 10 && all.seconds() < 2; ++repeat) {
    std::vector<std::pair<double, double>> trace;
    auto gp = model;
    const detail::Stopwatch stopwatch;
    const auto note = [&](const Progress& now) {
      trace.emplace_back(stopwatch.seconds(), now.objective);
      return true;
    };
    gp.fit(train.X, train.y, {.progress = note});
    for (const auto& [seconds, evidence] : trace) std::printf("%.6g %.10g\n", seconds, evidence);
    std::printf("\n");
  }
}

/// The held-out log density of one default fit, which is paused at each of the times. Only the scoring is not counted.
void trace_deep(const test::SharedData& train, const test::SharedData& held_out, std::span<const std::string> times) {
  DeepGP gp{RBF{}, ZeroMean{}, Gaussian{}, {.depth = 2, .inducing = 100}};
  gp.set_draws(32);
  double spent = 0;
  for (const std::string& time : times) {
    const double left = std::stod(time) - spent;
    if (left <= 0) continue;
    const detail::Stopwatch stopwatch;
    const FitReport report =
        gp.fit(train.X, train.y, {.progress = [&](const Progress&) { return stopwatch.seconds() < left; }});
    spent += stopwatch.seconds();
    std::printf("%.6g %.10g\n", spent, gp.log_density(held_out.X, held_out.y).mean());
    if (report.stop != Stop::callback) break;
  }
}

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  if ((arguments.size() == 2 || arguments.size() == 4) && arguments[0] == "trace-exact") {
    trace_exact(test::read_data(arguments[1]), std::span(arguments).subspan(2));
    return 0;
  }
  if (arguments.size() > 3 && arguments[0] == "trace-deep") {
    trace_deep(test::read_data(arguments[1]), test::read_data(arguments[2]), std::span(arguments).subspan(3));
    return 0;
  }
  if (arguments.size() == 2 && arguments[0] == "concrete") {
    const test::SharedSplit split = test::read_split(arguments[1], "concrete", 0);
    std::cout << ExactGP{Matern52{}, ConstantMean{}, Gaussian{}}.fit(split.X_train, split.y_train);
  } else if (arguments == std::vector<std::string>{"exact-10000"}) {
    const Simulated data = simulate(10000, 8);
    std::cout << ExactGP{RBF{}, ZeroMean{}, Gaussian{}}.fit(data.x, data.y, {.steps = 0});
  } else if (arguments == std::vector<std::string>{"deep-million"}) {
    const Simulated data = simulate(1000000, 8);
    DeepGP gp{RBF{}, ZeroMean{}, Gaussian{}, {.depth = 2}};
    std::cout << gp.fit(data.x, data.y, {.steps = 1});
    gp.set_draws(1);
    const detail::Stopwatch stopwatch;
    const Index rows = gp.predict(data.x).mean.rows();
    std::printf("%td rows predicted along one path in %.1f s\n", rows, stopwatch.seconds());
  } else {
    detail::fail("usage: whole_fits concrete FOLDER | exact-10000 | deep-million | ",
                 "trace-exact TRAIN.csv [LENGTHSCALE NOISE] | trace-deep TRAIN.csv TEST.csv SECONDS...");
  }
  print_peak_memory();
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
