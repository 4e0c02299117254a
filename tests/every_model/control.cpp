// Control of a fit: step counts, stopping and resuming, exceptions and the progress bar.
#include <atomic>
#include <sstream>
#include <stdexcept>

#include "every_model/models.hpp"

namespace gpstack::test::every_model {

TEST_CASE("a step count is run exactly, over all restarts") {
  const Sample s = smooth_sample(25, 2);
  for_each_model([&](AnyModel& start, const Subject&) {
    for (const auto& [steps, restarts] : {std::pair<Index, int>{0, 0}, {0, 2}, {1, 0}, {2, 4}, {11, 2}, {130, 0}}) {
      CAPTURE(steps, restarts);
      auto gp = start;
      Index calls = 0;
      bool in_order = true;
      const FitReport report =
          fit(gp, s.x, s.y, {.steps = steps, .restarts = restarts, .progress = [&, all = steps](const Progress& now) {
                               in_order = in_order && now.step == ++calls && now.steps == all;
                               return true;
                             }});
      CHECK(in_order);
      CHECK(calls == steps);
      CHECK(report.steps == steps);
      CHECK(std::ssize(report.history) == steps);
      CHECK(gp.is_ready());
    }
  });
}

TEST_CASE("a stopped fit resumes to the same bits, wherever it stopped") {
  const Sample s = smooth_sample(40, 2);
  for_each_model([&](AnyModel& start, const Subject&) {
    for (const int restarts : {0, 2}) {
      FitOptions options{.steps = 12, .batch = 16, .restarts = restarts, .seed = 3};
      auto straight = start;
      const FitReport whole = fit(straight, s.x, s.y, options);
      for (const Index stop : {1, 4, 5, 11}) {
        CAPTURE(restarts, stop);
        auto gp = start;
        options.progress = stop_at(stop);
        const FitReport part = fit(gp, s.x, s.y, options);
        CHECK(part.stop == Stop::callback);
        CHECK(part.steps == stop);
        CHECK_FALSE(part.converged);
        CHECK(gp.predict(rows_from(s.x, 0, 1)).mean.allFinite());
        const FitReport rest = fit(gp, s.x, s.y, options);
        CHECK(rest.history == whole.history);
        CHECK(rest.evaluations == whole.evaluations);
        CHECK(rest.stop == whole.stop);
        CHECK(gap(gp.coordinates(), straight.coordinates()) == 0);
      }
    }
  });
}

TEST_CASE("a fit that is stopped at its last step has finished") {
  const Sample s = smooth_sample(30, 2);
  for_each_model([&](AnyModel& gp, const Subject&) {
    AnyModel straight = gp;
    const FitReport whole = fit(straight, s.x, s.y, {.steps = 6, .restarts = 1});
    const FitOptions options{
        .steps = 6, .restarts = 1, .progress = [](const Progress& now) { return now.step % 3 != 0; }};
    CHECK(fit(gp, s.x, s.y, options).stop == Stop::callback);
    CHECK(fit(gp, s.x, s.y, options).stop == whole.stop);
    CHECK(gap(gp.coordinates(), straight.coordinates()) == 0);
  });
}

TEST_CASE("other options, other data or a changed parameter start a new schedule") {
  const Sample s = smooth_sample(30, 2);
  for_each_model([&](AnyModel& stopped, const Subject&) {
    fit(stopped, s.x, s.y, {.steps = 10, .progress = [](const Progress& now) { return now.step < 4; }});
    const auto calls_in = [&](AnyModel gp, const Matrix& y, std::uint64_t seed) {
      int calls = 0;
      fit(gp, s.x, y, {.steps = 10, .seed = seed, .progress = [&](const Progress&) { return ++calls > 0; }});
      return calls;
    };
    CHECK(calls_in(stopped, s.y, 0) == 6);
    CHECK(calls_in(stopped, s.y, 1) == 10);
    CHECK(calls_in(stopped, s.f, 0) == 10);
    stopped.set("likelihood.variance", 0.3);
    CHECK(calls_in(stopped, s.y, 0) == 10);
  });
}

/// exp(−r² / 2), until its fuse has burnt down.
struct Fused {
  static inline std::atomic<long> fuse{-1};
  template <class T>
  T operator()(const T& r2) const {
    using std::exp;
    if (fuse-- == 0) throw std::domain_error("the user's kernel");
    return exp(-0.5 * r2);
  }
};

TEST_CASE("an exception from a kernel or a callback reaches the caller, and leaves the model as it was") {
  const RestoreSettings restore;
  set_threads(2);
  const Sample s = smooth_sample(160, 2);
  const Matrix queries = rows_from(s.x, 0, 2);
  for_each_model(
      [&](AnyModel& gp, const Subject&) {
        fit(gp, rows_from(s.x, 0, 20), rows_from(s.y, 0, 20), {.steps = 2});
        const Matrix before = gp.predict(queries).mean;
        for (const long fuse : {0, 100, 20000}) {
          Fused::fuse = fuse;
          CHECK_THROWS_AS(fit(gp, s.x, s.y, {.steps = 50}), std::domain_error);
        }
        Fused::fuse = 3;
        CHECK_THROWS_AS(gp.predict(s.x), std::domain_error);
        Fused::fuse = 3;
        CHECK_THROWS_AS(gp.set("likelihood.variance", 0.4), std::domain_error);
        const ProgressCallback failing = [](const Progress&) -> bool { throw std::bad_alloc(); };
        CHECK_THROWS_AS(fit(gp, s.x, s.y, {.steps = 5, .progress = failing}), std::bad_alloc);
        CHECK(gap(gp.predict(queries).mean, before) == 0);
        CHECK(fit(gp, s.x, s.y, {.steps = 1}).steps == 1);
      },
      Stationary<Fused>{});
}

TEST_CASE("bad options are refused by name") {
  const Sample s = smooth_sample(10, 2);
  for_each_model([&](AnyModel& gp, const Subject&) {
    const auto refusal = [&](const FitOptions& options) { return message_of([&] { fit(gp, s.x, s.y, options); }); };
    CHECK_THAT(refusal({.steps = -1}), mentions("steps is -1"));
    CHECK_THAT(refusal({.batch = 0}), mentions("batch is 0"));
    CHECK_THAT(refusal({.rate = std::nan("")}), mentions("rate is nan"));
    CHECK_THAT(refusal({.natural_rate = 1.5}), mentions("natural_rate is 1.5"));
    CHECK_THAT(refusal({.threads = -1}), mentions("threads is -1"));
    CHECK_THAT(refusal({.restarts = -2}), mentions("restarts is -2"));
    CHECK_FALSE(gp.is_ready());
    fit(gp, s.x, s.y, {.steps = 0});
    CHECK_THAT(message_of([&] { gp.interval(s.x, 95); }), mentions("level is 95"));
    CHECK_THAT(message_of([&] { gp.quantile(s.x, 0); }), mentions("probability is 0"));
  });
  const auto refusal = [&](const DeepOptions& options) {
    return message_of([&] { DeepGP{RBF{}, ConstantMean{}, Gaussian{}, options}.fit(s.x, s.y, {.steps = 1}); });
  };
  CHECK_THAT(refusal({.depth = 0}), mentions("depth is 0"));
  CHECK_THAT(refusal({.width = 0}), mentions("width is 0"));
  CHECK_THAT(refusal({.inducing = -3}), mentions("inducing is -3"));
  CHECK_THAT(refusal({.jitter = -1}), mentions("jitter is -1"));
}

TEST_CASE("the progress bar keeps to one line, and ends it") {
  const Sample s = smooth_sample(20, 2);
  for_each_model([&](AnyModel& gp, const Subject&) {
    std::ostringstream out;
    fit(gp, s.x, s.y, {.steps = 7, .progress = progress_bar(out)});
    const std::string shown = out.str();
    CHECK_THAT(shown, mentions("#] step 7/7"));
    CHECK(shown.find('\n') == shown.size() - 1);
  });
  std::ostringstream out;
  ExactGP{RBF{}, ConstantMean{}, Gaussian{}}.fit(s.x, s.y, {.progress = progress_bar(out)});
  CHECK(out.str().find('\n') == out.str().size() - 1);
}

}  // namespace gpstack::test::every_model
