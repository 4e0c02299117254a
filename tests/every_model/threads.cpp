// The library's threads, and the caller's own. It also runs under ThreadSanitizer.
#if __has_include(<sys/wait.h>)
#include <sys/wait.h>
#include <unistd.h>
#endif

#include <array>
#include <future>
#include <thread>

#include "every_model/models.hpp"

namespace gpstack::test::every_model {

/// Each of eight threads must get what its job gives when it runs alone. Assertions stay on this thread.
template <class Job>
void check_side_by_side(const Job& job) {
  std::vector<Matrix> results(8);
  std::vector<std::thread> running;
  running.reserve(results.size());
  for (std::size_t t = 0; t < results.size(); ++t) running.emplace_back([&, t] { results[t] = job(t); });
  for (std::thread& thread : running) thread.join();
  for (std::size_t t = 0; t < results.size(); ++t) CHECK(gap(results[t], job(t)) == 0);
}

TEST_CASE("eight threads predict from one model") {
  const Sample s = smooth_sample(150, 2);
  for_each_model([&](AnyModel& fitted, const Subject&) {
    fit(fitted, s.x, s.y, {.steps = 2});
    const auto& gp = fitted;
    check_side_by_side([&](std::size_t t) {
      const Matrix x = normals(20, 2, t);
      const Matrix level = Matrix::Constant(20, 1, gp.get("likelihood.variance")(0) + gp.coordinates()(0));
      return beside(beside(gp.predict(x).variance, gp.log_density(x, level)),
                    beside(gp.interval(x).upper, gp.sample_f(x).front()));
    });
  });
}

TEST_CASE("a fit that is interrupted at any point leaves the model as it was") {
  const Sample s = smooth_sample(200, 2);
  const ScopedThreads two(2);
  const std::thread::id caller = std::this_thread::get_id();
  for_each_model([&](AnyModel& gp, const Subject&) {
    fit(gp, rows_from(s.x, 0, 30), rows_from(s.y, 0, 30), {.steps = 2});
    const Matrix before = gp.predict(s.x).variance;
    for (const int last : {1, 2, 5, 20, 100}) {
      int asked = 0;
      const ScopedInterrupt interrupt([&] { return std::this_thread::get_id() != caller || ++asked == last; });
      CHECK_THROWS_AS(fit(gp, s.x, s.y, {.steps = 1000, .restarts = 100}), Interrupted);
      CHECK(asked == last);
    }
    CHECK(gap(gp.predict(s.x).variance, before) == 0);
    const ScopedInterrupt at_once([] { return true; });
    CHECK_THROWS_AS(gp.predict(s.x), Interrupted);
  });
}

TEST_CASE("eight threads fit and change their own copies of one model") {
  const Sample s = smooth_sample(150, 2);
  for_each_model([&](AnyModel& shared, const Subject&) {
    fit(shared, s.x, s.y, {.steps = 4, .progress = [](const Progress& now) { return now.step < 2; }});
    check_side_by_side([&](std::size_t t) {
      auto own = shared;
      fit(own, s.x, s.y, {.steps = 4, .seed = t % 2});  // half of them resume
      own.set("likelihood.variance", 0.1 + static_cast<double>(t));
      return own.predict(rows_from(s.x, 0, 3)).variance;
    });
  });
}

TEST_CASE("one, two and three threads give every model the same bits") {
  const Sample s = smooth_sample(410, 2);
  for_each_model([&](AnyModel& start, const Subject&) {
    Matrix first;
    for (const int count : {1, 2, 3}) {
      AnyModel gp = start;
      fit(gp, s.x, s.y, {.steps = 2, .batch = 400, .threads = count});
      if (count == 1) first = gp.coordinates();
      CHECK(gap(gp.coordinates(), first) == 0);
    }
  });
}

TEST_CASE("a callback may predict from the model that is being fitted, which is still the old one") {
  const RestoreSettings restore;
  set_threads(2);
  const Sample s = smooth_sample(200, 2);
  for_each_model([&](AnyModel& gp, const Subject&) {
    fit(gp, s.x, s.y, {.steps = 1});
    const Matrix before = gp.predict(s.x).mean;
    double change = 0;
    fit(gp, s.x, s.y,
        {.steps = 2, .progress = [&](const Progress&) { return (change += gap(gp.predict(s.x).mean, before)) >= 0; }});
    CHECK(change == 0);
  });
}

#ifdef _OPENMP
TEST_CASE("independent fits run side by side, each with its own number of threads") {
  const Sample s = smooth_sample(300, 2);
  const int usual = threads();
  for_each_model([&](AnyModel& start, const Subject&) {
    // Each fit waits in its callback until the other has reached its own. It returns the threads that it had there.
    std::array<std::promise<void>, 2> arrived;
    std::array<std::future<void>, 2> other{arrived[1].get_future(), arrived[0].get_future()};
    const auto run = [&](std::size_t side, int count) {
      int seen = 0;
      const auto meet = [&](const Progress&) {
        arrived[side].set_value();
        if (other[side].wait_for(std::chrono::minutes(1)) == std::future_status::ready) seen = threads();
        return true;
      };
      AnyModel gp = start;
      fit(gp, s.x, s.y, {.steps = 1, .progress = meet, .threads = count});
      return seen;
    };
    std::future<int> beside_this = std::async(std::launch::async, run, 0, 2);
    CHECK(run(1, 3) == 3);
    CHECK(beside_this.get() == 2);
    CHECK(threads() == usual);
  });
}

// ThreadSanitizer cannot see the barriers of OpenMP's runtime, so tests/matrix.sh leaves out this tag.
TEST_CASE("a callback's own parallel region gets its threads", "[openmp]") {
  const Sample s = smooth_sample(300, 2);
  for_each_model([&](AnyModel& gp, const Subject&) {
    std::atomic<int> members{0};
    const auto count = [&](const Progress&) {
#pragma omp parallel num_threads(2)
      ++members;
      return true;
    };
    fit(gp, s.x, s.y, {.steps = 1, .progress = count, .threads = 2});
    CHECK(members == 2);
  });
}
#endif

// ThreadSanitizer does not allow threads after a fork.
#if __has_include(<sys/wait.h>) && !defined(__SANITIZE_THREAD__)
TEST_CASE("a forked child predicts and fits, after its parent has used threads") {
  const RestoreSettings restore;
  set_threads(2);
  const Sample s = smooth_sample(300, 2);
  for_each_model([&](AnyModel& gp, const Subject&) {
    fit(gp, s.x, s.y, {.steps = 1});
    const Matrix expected = gp.predict(s.x).variance;
    const pid_t child = fork();
    if (child == 0) {
      alarm(60);
      const bool same = gap(gp.predict(s.x).variance, expected) == 0;
      _exit(same && fit(gp, s.x, s.y, {.steps = 1}).steps == 1 ? 0 : 1);
    }
    int status = -1;
    waitpid(child, &status, 0);
    CHECK(status == 0);
  });
}
#endif

}  // namespace gpstack::test::every_model
