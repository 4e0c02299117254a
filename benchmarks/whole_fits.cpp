// Whole calls, one to a process so that its peak memory is that call's.
//
//   whole_fits concrete FOLDER | exact-10000 | deep-million
#include <sys/resource.h>

#include <cstdio>
#include <iostream>
#include <string>
#include <vector>

#include "gpstack/gpstack.hpp"
#include "simulated.hpp"
#include "support/shared_data.hpp"

using namespace gpstack;

int main(int argc, char** argv) try {
  const std::vector<std::string> arguments(argv + 1, argv + argc);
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
    detail::fail("usage: whole_fits concrete FOLDER | exact-10000 | deep-million");
  }
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  std::printf("peak memory: %.0f MB\n", static_cast<double>(usage.ru_maxrss) * 1024 / 1e6);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
