// The standard workloads, timed through the public interface.
//
//   workloads [--threads=N] [--isa=avx2|baseline|portable] [Google Benchmark's flags]
//
// The counter `best` is the least time of the runs in at least two seconds. peers/compare.py sets it beside the times
// of other libraries, and beside the processor's peak.
#include <benchmark/benchmark.h>

#include <cstdio>
#include <limits>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "gpstack/automatic.hpp"
#include "gpstack/gpstack.hpp"
#include "gpstack/inference/variational/start.hpp"
#include "simulated.hpp"

using namespace gpstack;

namespace {

/// `run` returns the seconds of one unit of work.
template <class Run>
void add(const std::string& name, Run run) {
  benchmark::RegisterBenchmark(name.c_str(),
                               [run](benchmark::State& state) mutable {
                                 double best = std::numeric_limits<double>::infinity();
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

auto exact_model(const Simulated& data) {
  ExactGP gp{RBF{.lengthscale = Vector::Ones(8), .variance = 1.0}, ZeroMean{}, Gaussian{.variance = 0.1}};
  gp.condition(data.x, data.y);
  return gp;
}

auto deep_model(const Simulated& data) {
  DeepGP gp{RBF{}, ZeroMean{}, Gaussian{}, {.depth = 2, .inducing = 100}};
  gp.fit(data.x, data.y, {.steps = 100});
  return gp;
}

void add_predictions() {
  const auto exact = [](const Simulated& data) { return Predictor{exact_model(data)}; };
  const auto deep = [](Index draws) {
    return [draws](const Simulated& data) { return Predictor{deep_model(data), {.draws = draws}}; };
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

/// Times `call` on what `make` returns, which is made once and outside the time.
template <class Make, class Call>
void add_call(const std::string& name, Make make, Call call) {
  using Made = decltype(make());
  add(name, [make, call = std::move(call), made = std::shared_ptr<Made>()]() mutable {
    if (!made) made = std::make_shared<Made>(make());
    const detail::Stopwatch stopwatch;
    call(*made);
    return stopwatch.seconds();
  });
}

auto neighbour_model(Index rows) {
  const Simulated data = simulate_field(rows);
  NeighbourGP gp{Matern32{.lengthscale = 0.1, .variance = 1.0}, ZeroMean{}, Gaussian{0.01}, {.neighbours = 30}};
  gp.condition(data.x, data.y);
  return gp;
}

/// The evidence and its gradient at a new value of a parameter, so that nothing solved before can be used again.
void add_large_evidences() {
  const auto evidence = [noise = 0.01](auto& gp) mutable {
    gp.set("likelihood.variance", noise *= 1.001);
    benchmark::DoNotOptimize(gp.objective());
  };
  add_call("neighbours-100k", [] { return neighbour_model(100'000); }, evidence);
  add_call("series-1m", [] { return three_term_series(simulate_series(1'000'000)); }, evidence);
}

/// `make` returns a model that is ready, and `place` that many points to predict.
template <class Make, class Place>
void add_bulk(const std::string& name, Make make, Place place) {
  struct Job {
    decltype(make()) model;
    Matrix points;
  };
  add_call(
      "predict-100k-" + name, [=] { return Job{make(), place(100'000)}; },
      [](const Job& job) { benchmark::DoNotOptimize(job.model.predict(job.points)); });
}

void add_bulk_predictions() {
  const auto normal = [](Index columns) { return [columns](Index rows) { return simulate(rows, columns).x; }; };
  const auto deep = [] {
    auto gp = deep_model(simulate(1000, 8));
    gp.set_draws(16);
    return gp;
  };
  const auto latent = [] {
    const Simulated data = simulate(1000, 2);
    LatentGP gp{RBF{}, ZeroMean{}, Gaussian{}};
    gp.fit((data.x * simulate(2, 8).x).array().sin().matrix().eval(), {.steps = 100});
    return gp;
  };
  const auto automatic = [] {
    const Simulated data = simulate(300, 3);
    AutoGP gp;
    gp.fit(data.x, data.y);
    return gp;
  };
  const auto times = [](Index rows) { return Vector::LinSpaced(rows, 0, 100'000).eval(); };
  const auto places = [](Index rows) { return simulate_field(rows, 1).x; };
  add_bulk("exact", [] { return exact_model(simulate(1000, 8)); }, normal(8));
  add_bulk("deep", deep, normal(8));
  add_bulk("series", [] { return three_term_series(simulate_series(100'000)); }, times);
  add_bulk("neighbours", [] { return neighbour_model(100'000); }, places);
  add_bulk("latent", latent, normal(2));
  add_bulk("auto", automatic, normal(3));
}

/// A whole fit of few rows, with its search.
void add_small_fit(const std::string& name, Index rows, const FitOptions& options = {}) {
  add_call(
      name, [rows] { return simulate(rows, 3); },
      [options](const Simulated& data) {
        ExactGP{Matern52{}, ConstantMean{}, Gaussian{}}.fit(data.x, data.y, options);
      });
}

void add_all() {
  add_exact("exact-100", RBF{}, 100, 20);
  add_exact("exact-1000", RBF{}, 1000, 8);
  add_exact("exact-3000", RBF{}, 3000, 3);
  add_deep<double>("deep-2", 2, 256);
  add_deep<double>("deep-3", 3, 1000);
  add_deep<float>("deep-3-float", 3, 1000);
  add_large_evidences();
  add_predictions();
  add_bulk_predictions();
  for (const Index rows : {10, 30, 100, 300}) add_small_fit(detail::text("fit-", rows), rows);
  add_small_fit("fit-30-samples", 30, {.samples = 16});
  add_exact("kernel-matern52", Matern52{}, 1000, 8);
  add_exact("kernel-rbf+matern32", RBF{} + Matern32{}, 1000, 8);
  add_exact("kernel-periodic*rbf", Periodic{} * RBF{}, 1000, 8);
  add_exact("growth-exact-100-columns", RBF{}, 1000, 4, 100);
  add_deep<double>("growth-deep", 2, 256);
  add_deep<double>("growth-deep-million-rows", 2, 256, 1000000);
  add_deep<double>("growth-deep-500-inducing", 2, 256, 10000, 500);
  add_deep<double>("growth-deep-100-columns", 2, 256, 10000, 100, 100);
}

}  // namespace

int main(int argc, char** argv) try {
  benchmark::Initialize(&argc, argv);
  const std::map<std::string_view, detail::InstructionSet> sets{{"--isa=avx2", detail::InstructionSet::avx2},
                                                                {"--isa=baseline", detail::InstructionSet::baseline},
                                                                {"--isa=portable", detail::InstructionSet::portable}};
  for (const std::string& flag : std::vector<std::string>(argv + 1, argv + argc)) {
    const std::string value = flag.substr(flag.find('=') + 1);
    if (flag.starts_with("--threads=")) {
      set_threads(std::stoi(value));
    } else if (sets.contains(flag)) {
      detail::instruction_set() = std::min(sets.at(flag), detail::best_instruction_set());
    } else {
      detail::fail("unknown flag ", flag, "; the flags are --threads=N, --isa=NAME and --benchmark_*");
    }
  }
  add_all();
  benchmark::RunSpecifiedBenchmarks();
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
