// One pass of a deep GP over ten million simulated rows, and the process's peak memory. Held whole, they are 720 MB.
#include <benchmark/benchmark.h>

#include <cmath>
#include <random>

#include "gpstack/gpstack.hpp"
#include "timing.hpp"

using namespace gpstack;

namespace {

/// Eight inputs, of which four matter, and noise of deviation 0.1.
struct Simulator {
  Index count{};

  Index rows() const { return count; }
  static void fill(const BatchPosition& at, Batch& batch) {
    std::mt19937_64 random(static_cast<std::uint64_t>(at.first));
    std::uniform_real_distribution<double> uniform(-1, 1);
    std::normal_distribution<double> noise(0, 0.1);
    batch.x = Matrix::NullaryExpr(at.count, 8, [&] { return uniform(random); });
    batch.y.resize(at.count, 1);
    for (Index i = 0; i < at.count; ++i) {
      const auto x = batch.x.row(i);
      batch.y(i) = std::tanh(4 * (x(0) + x(1) * x(1)) - 1) + 0.5 * std::sin(2 * x(2) + x(3)) + noise(random);
    }
  }
};

void streaming(benchmark::State& state) {
  constexpr Index batch = 2000;
  const Simulator simulator{state.range(0)};
  DeepGP model{RBF{}, ConstantMean{}, Gaussian{}, {.depth = 2, .width = 8, .inducing = 32}};
  while (state.KeepRunning()) model.fit(simulator, {.steps = simulator.rows() / batch, .batch = batch});
  Batch unseen;
  Simulator::fill({.first = simulator.rows(), .count = 2000}, unseen);
  state.SetItemsProcessed(simulator.rows());
  state.counters["rmse"] = evaluate(model, unseen.x, unseen.y).rmse;
  state.counters["peak_MB"] = peak_megabytes();
  if (peak_megabytes() > 200) state.SkipWithError("the peak memory is over 200 MB");
}

}  // namespace

BENCHMARK(streaming)->Arg(10'000'000)->Iterations(1)->UseRealTime()->Unit(benchmark::kSecond);
BENCHMARK_MAIN();
