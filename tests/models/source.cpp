// Fitting a deep GP from a source of batches.
#include <array>
#include <functional>
#include <stdexcept>
#include <vector>

#include "gpstack/gpstack.hpp"
#include "support/catch.hpp"

namespace gpstack::test::source {

/// y = sin 3x₀ + x₁ + noise of deviation 0.1. Row i depends on i alone.
struct Simulator {
  Index count{};
  std::function<void(const BatchPosition&, Batch&)> edit{};

  Index rows() const { return count; }
  void fill(const BatchPosition& at, Batch& batch) const {
    batch.x.resize(at.count, 2);
    batch.y.resize(at.count, 1);
    for (Index i = 0; i < at.count; ++i) {
      detail::Random random(detail::key_of(at.first + i));
      for (Index d = 0; d < 2; ++d) batch.x(i, d) = 2 * random.uniform() - 1;
      batch.y(i) = std::sin(3 * batch.x(i, 0)) + batch.x(i, 1) + 0.1 * random.normal();
    }
    if (edit) edit(at, batch);
  }
  Batch read(Index first, Index size) const {
    Batch batch;
    fill({first, size}, batch);
    return batch;
  }
};

static_assert(BatchSource<Simulator> && BatchSource<const Simulator> && !BatchSource<Matrix>);

template <class L = Gaussian>
auto small_model(Index depth = 2) {
  return DeepGP{RBF{}, ConstantMean{}, L{}, {.depth = depth, .inducing = 16}};
}

TEST_CASE("a source read whole at each step gives the fit in memory, bit for bit") {
  const bool with_noise = GENERATE(false, true);
  const Simulator simulator{80, [&](const BatchPosition&, Batch& batch) {
                              if (with_noise) batch.known_noise = 0.01 * batch.x.col(0).cwiseAbs();
                            }};
  const Batch all = simulator.read(0, 80);
  const FitOptions options{.steps = 20, .batch = 80};
  auto streamed = small_model();
  auto held = small_model();
  const FitReport report =
      with_noise ? held.fit(all.x, Observed{all.y, all.known_noise}, options) : held.fit(all.x, all.y, options);
  CHECK(streamed.fit(simulator, options).history == report.history);
  CHECK(streamed.coordinates() == held.coordinates());
}

TEST_CASE("a source is read in order, and never past its end") {
  std::vector<std::array<Index, 3>> asked;
  auto model = small_model();
  model.fit(Simulator{100, [&](const BatchPosition& at, Batch&) { asked.push_back({at.first, at.count, at.pass}); }},
            {.steps = 4, .batch = 40});
  CHECK(asked ==
        std::vector<std::array<Index, 3>>{{0, 100, 0}, {0, 40, 0}, {40, 40, 0}, {80, 20, 0}, {0, 20, 1}, {20, 40, 1}});
}

TEST_CASE("a batch stands for all the source's rows") {
  const Simulator simulator{90};
  const Batch all = simulator.read(0, 90);
  auto model = small_model(1);
  const FitReport report = model.fit(simulator, {.steps = 3, .batch = 30, .rate = 0, .natural_rate = 0});
  CHECK_THAT((report.history[0] + report.history[1] + report.history[2]) / 3,
             WithinRel(model.elbo(all.x, all.y), 1e-10));
}

TEST_CASE("a source far larger than memory is sampled from end to end, and learned") {
  const Index rows = 1'000'000'000'000;
  Index read = 0;
  Index furthest = 0;
  const Simulator simulator{rows, [&](const BatchPosition& at, Batch&) {
                              read += at.count;
                              furthest = std::max(furthest, at.first + at.count);
                            }};
  auto model = small_model();
  model.fit(simulator, {.steps = 500, .batch = 64});
  CHECK(read == 16384 + 500 * 64);
  CHECK((furthest <= rows && furthest > rows - 64));
  const Batch fresh = simulator.read(rows / 3, 200);
  CHECK(evaluate(model, fresh.x, fresh.y).rmse < 0.13);
}

TEST_CASE("a source that cannot seek is learned too") {
  struct Sequential {
    Index next{};
    Index rows() const { return 50000; }
    void fill(const BatchPosition& at, Batch& batch) {
      Simulator{}.fill({std::exchange(next, next + at.count), at.count}, batch);
    }
  };
  auto model = small_model();
  model.fit(Sequential{}, {.steps = 500, .batch = 64});
  const Batch fresh = Simulator{}.read(1000000, 200);
  CHECK(evaluate(model, fresh.x, fresh.y).rmse < 0.13);
}

TEST_CASE("a stopped fit from a seekable source resumes to the same bits") {
  const Simulator simulator{GENERATE(130, 17000)};
  FitOptions options{.steps = 30, .batch = 32};
  auto through = small_model();
  auto stopped = small_model();
  const FitReport expected = through.fit(simulator, options);
  options.progress = [](const Progress& now) { return now.step != 11; };
  CHECK(stopped.fit(simulator, options).stop == Stop::callback);
  CHECK(stopped.fit(simulator, options).history == expected.history);
  CHECK(stopped.coordinates() == through.coordinates());
}

TEST_CASE("every batch is checked, and a bad one leaves the model as it was") {
  auto model = small_model();
  model.fit(Simulator{50}, {.steps = 2});
  const Vector before = model.coordinates();
  const auto refusal = [&](const std::function<void(Batch&)>& spoil) {
    const Simulator simulator{50, [&](const BatchPosition& at, Batch& batch) {
                                if (at.pass == 1 && at.first == 20) spoil(batch);
                              }};
    return message_of([&] { model.fit(simulator, {.steps = 9, .batch = 10}); });
  };
  CHECK_THAT(refusal([](Batch& b) { b.x(3, 1) = INFINITY; }), mentions("X has inf at row 23, column 1"));
  CHECK_THAT(refusal([](Batch& b) { b.y(4) = NAN; }), mentions("y has nan at row 24"));
  CHECK_THAT(refusal([](Batch& b) { b.x.setOnes(9, 2); }), mentions("x at row 20 is 9 x 2"));
  CHECK_THAT(refusal([](Batch& b) { b.x.setOnes(10, 3); }), mentions("the same 2 column(s)"));
  CHECK_THAT(refusal([](Batch& b) { b.y.setOnes(10, 2); }), mentions("y at row 20 is 10 x 2"));
  CHECK_THAT(refusal([](Batch& b) { b.known_noise.setOnes(1, 1); }), mentions("known_noise at row 20 is 1 x 1"));
  CHECK_THAT(refusal([](Batch& b) { b.known_noise.setConstant(10, 1, -1); }), mentions("-1 at row 20"));
  CHECK(refusal([](Batch&) { throw std::runtime_error("the disk is gone"); }) == "the disk is gone");
  CHECK_THAT(message_of([&] { model.fit(Simulator{0}, {}); }), mentions("the source has 0 rows"));

  struct RunsDry {
    Index rows() const { return 50; }
    void fill(const BatchPosition& at, Batch& batch) const {
      if (at.pass == 0) Simulator{}.fill(at, batch);
    }
  };
  CHECK_THAT(message_of([&] { model.fit(RunsDry{}, {.steps = 9, .batch = 10}); }), mentions("X has nan at row 0"));
  CHECK(model.coordinates() == before);
}

TEST_CASE("a source's targets are checked against the likelihood, in the sample and beyond it") {
  const auto refusal = [](Index row, double label, bool with_noise = false) {
    const Simulator labels{1000000, [&](const BatchPosition& at, Batch& batch) {
                             batch.y = (batch.y.array() > 0).cast<double>();
                             if (row >= at.first && row < at.first + at.count) batch.y(row - at.first) = label;
                             if (with_noise) batch.known_noise = batch.y;
                           }};
    auto model = small_model<Softmax>(1);
    return message_of([&] { model.fit(labels, {.steps = 8, .batch = 64}); });
  };
  CHECK_THAT(refusal(999900, 0.5), mentions("row 999900"));
  CHECK_THAT(refusal(300, 0.5), mentions("row 300"));
  CHECK_THAT(refusal(300, 2), mentions("row 300"));  // a class that the sample lacks
  CHECK_THAT(refusal(0, 1, true), mentions("known_noise"));
  CHECK(refusal(100, 2).empty());
}

}  // namespace gpstack::test::source
