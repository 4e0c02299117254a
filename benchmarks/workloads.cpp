// The standard workloads, timed through the public interface.
//
//   workloads [--peers=FILE] [--threads=N] [--isa=avx2|baseline|portable] [Google Benchmark's flags]
//
// FILE has lines of `workload peer seconds`, where the peer "floor" is one BLAS product with the same number of
// operations. With it, a table of ratios follows. As for the peers, a figure is the best of the runs in
// at least two seconds.
#include <benchmark/benchmark.h>

#include <cstdio>
#include <fstream>
#include <limits>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "gpstack/gpstack.hpp"
#include "gpstack/inference/variational/start.hpp"
#include "simulated.hpp"

using namespace gpstack;

namespace {

std::map<std::string, double> best_seconds;

/// `run` returns the seconds of one unit of work.
template <class Run>
void add(const std::string& name, Run run) {
  benchmark::RegisterBenchmark(
      name.c_str(),
      [name, run](benchmark::State& state) mutable {
        double& best = best_seconds.try_emplace(name, std::numeric_limits<double>::infinity()).first->second;
        for ([[maybe_unused]] auto iteration : state) {
          const detail::Stopwatch stopwatch;
          double seconds = run();
          while (stopwatch.seconds() < 0.3) seconds = std::min(seconds, run());
          state.SetIterationTime(seconds);
          best = std::min(best, seconds);
        }
        state.counters["best"] = best;
      })
      ->UseManualTime()
      ->Iterations(7)
      ->Unit(benchmark::kMicrosecond);
}

/// The mean time of an evaluation from the end of a fit's first step to the end of its last, with all that `fit` does
/// in between.
template <IsModel M>
void add_fit(const std::string& name, const M& model, Index rows, Index columns, const FitOptions& options) {
  add(name, [=, data = std::optional<Simulated>()]() mutable {
    if (!data) data = simulate(rows, columns);
    Progress first;
    Progress last;
    FitOptions timed = options;
    timed.progress = [&](const Progress& now) {
      (now.step == 1 ? first : last) = now;
      return true;
    };
    M(model).fit(data->x, data->y, timed);
    return (last.seconds - first.seconds) / static_cast<double>(last.evaluations - first.evaluations);
  });
}

template <Kernel K>
void add_exact(const std::string& name, const K& kernel, Index rows, Index steps, Index columns = 8) {
  add_fit(name, ExactGP{kernel, ZeroMean{}, Gaussian{}}, rows, columns, {.steps = steps});
}

template <Precision T>
void add_deep(const std::string& name, Index depth, Index batch, Index rows = 10000, Index inducing = 100,
              Index columns = 8) {
  const bool like_peers = name.starts_with("deep-");
  const Skip skip = like_peers ? Skip::fixed : Skip::automatic;
  DeepGP<RBF, ZeroMean, Gaussian, T> model{{}, {}, {}, {.depth = depth, .inducing = inducing, .skip = skip}};
  // The peers have a fixed skip and a full covariance for each hidden output, which a given q_root asks for.
  for (Index l = 0; like_peers && l + 1 < depth; ++l)
    model.set(detail::text("layers.", l, ".q_root"), detail::identities(inducing, columns, 1e-3));
  add_fit(name, model, rows, columns, {.steps = inducing * columns > 800 ? 11 : 101, .batch = batch});
}

/// `call` takes a predictor and a point.
template <class Make, class Call>
void add_latency(const std::string& name, Make make, Call call) {
  add(name, [=, predictor = std::optional<Predictor>()]() mutable {
    constexpr int calls = 200;
    if (!predictor) predictor = make(simulate(1000, 8));
    const Vector x = Vector::Constant(8, 0.1);
    const detail::Stopwatch stopwatch;
    for (int i = 0; i < calls; ++i) call(*predictor, x);
    return stopwatch.seconds() / calls;
  });
}

void add_predictions() {
  const auto exact = [](const Simulated& data) {
    ExactGP gp{RBF{.lengthscale = Vector::Ones(8), .variance = 1.0}, ZeroMean{}, Gaussian{.variance = 0.1}};
    gp.condition(data.x, data.y);
    return Predictor{gp};
  };
  const auto deep = [](Index draws) {
    return [draws](const Simulated& data) {
      DeepGP gp{RBF{}, ZeroMean{}, Gaussian{}, {.depth = 2, .inducing = 100}};
      gp.fit(data.x, data.y, {.steps = 100});
      return Predictor{gp, {.draws = draws}};
    };
  };
  const auto both = [p = Prediction{}](Predictor& at, const Vector& x) mutable { at.predict(x, p); };
  const auto slopes = [s = Slopes{}](Predictor& at, const Vector& x) mutable { at.gradient(x, s); };
  add_latency("predict-1", exact, both);
  add_latency("predict-1-mean", exact, [m = Vector{}](Predictor& at, const Vector& x) mutable { at.mean(x, m); });
  add_latency("predict-1-gradient", exact, slopes);
  add_latency("deep-predict-128-draws", deep(128), both);
  add_latency("deep-predict-16-draws", deep(16), both);
  add_latency("deep-gradient-16-draws", deep(16), slopes);
}

void add_all() {
  add_exact("exact-100", RBF{}, 100, 20);
  add_exact("exact-1000", RBF{}, 1000, 8);
  add_exact("exact-3000", RBF{}, 3000, 3);
  add_deep<double>("deep-2", 2, 256);
  add_deep<double>("deep-3", 3, 1000);
  add_deep<float>("deep-3-float", 3, 1000);
  add_predictions();
  add_exact("kernel-matern52", Matern52{}, 1000, 8);
  add_exact("kernel-rbf+matern32", RBF{} + Matern32{}, 1000, 8);
  add_exact("kernel-periodic*rbf", Periodic{} * RBF{}, 1000, 8);
  add_exact("growth-exact-100-columns", RBF{}, 1000, 4, 100);
  add_deep<double>("growth-deep", 2, 256);
  add_deep<double>("growth-deep-million-rows", 2, 256, 1000000);
  add_deep<double>("growth-deep-500-inducing", 2, 256, 10000, 500);
  add_deep<double>("growth-deep-100-columns", 2, 256, 10000, 100, 100);
}

void print_ratios(std::istream& file) {
  std::vector<std::string> order;
  std::map<std::string, std::pair<double, std::string>> fastest;
  std::map<std::string, double> floors;
  std::string workload;
  std::string peer;
  for (double seconds = 0; file >> workload >> peer >> seconds;) {
    if (peer == "floor") {
      floors[workload] = seconds;
    } else if (const auto [entry, is_new] = fastest.try_emplace(workload, seconds, peer); is_new) {
      order.push_back(workload);
    } else {
      entry->second = std::min(entry->second, {seconds, peer});
    }
  }
  std::printf(
      "\n| workload | gpstack, ms | fastest peer, ms | faster by | time over the floor |\n|---|---|---|---|---|\n");
  for (const std::string& name : order) {
    for (const std::string& own : {name, name + "-mean"}) {
      if (!best_seconds.contains(own)) continue;
      const double seconds = best_seconds[own];
      const std::string over = floors.contains(name) ? detail::rounded(seconds / floors[name], 2) : "";
      std::printf("| %s | %.3g | %s %.4g | %.1f× | %s |\n", own.c_str(), 1e3 * seconds, fastest[name].second.c_str(),
                  1e3 * fastest[name].first, fastest[name].first / seconds, over.c_str());
    }
  }
}

}  // namespace

int main(int argc, char** argv) try {
  benchmark::Initialize(&argc, argv);
  const std::map<std::string_view, detail::InstructionSet> sets{{"--isa=avx2", detail::InstructionSet::avx2},
                                                                {"--isa=baseline", detail::InstructionSet::baseline},
                                                                {"--isa=portable", detail::InstructionSet::portable}};
  std::ifstream peers;
  for (const std::string& flag : std::vector<std::string>(argv + 1, argv + argc)) {
    const std::string value = flag.substr(flag.find('=') + 1);
    if (flag.starts_with("--peers=")) {
      if (peers.open(value); !peers) detail::fail("cannot read ", value);
    } else if (flag.starts_with("--threads=")) {
      set_threads(std::stoi(value));
    } else if (sets.contains(flag)) {
      detail::instruction_set() = std::min(sets.at(flag), detail::best_instruction_set());
    } else {
      detail::fail("unknown flag ", flag, "; the flags are --peers=FILE, --threads=N, --isa=NAME and --benchmark_*");
    }
  }
  add_all();
  benchmark::RunSpecifiedBenchmarks();
  if (peers.is_open()) print_ratios(peers);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
