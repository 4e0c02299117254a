// The parallel loop and each thread's scratch space.
#include "gpstack/core/threads.hpp"

#include <stdexcept>

#include "support/numeric.hpp"

namespace gpstack::test::workers {
using namespace numeric;

constexpr double large_job = 1e12;

bool runs_each_once(Index count) {
  std::vector<std::atomic<int>> visits(detail::to_size(count));
  detail::Workers().run(count, large_job, [&](Index task, Scratch&) { ++visits[detail::to_size(task)]; });
  return std::count(visits.begin(), visits.end(), 1) == count;
}

TEST_CASE("every task runs once, loop after loop") {
  const RestoreSettings restore;
  for (const int count : {1, 2, 5}) {
    set_threads(count);
    for (const Index tasks : {0, 1, 3, 1000}) CHECK(runs_each_once(tasks));
    int sound = 0;
    for (Index round = 0; round < 300; ++round) sound += runs_each_once(round % 7) ? 1 : 0;
    CHECK(sound == 300);
  }
  CHECK_THAT(message_of([] { set_threads(-1); }), mentions("-1"));
}

TEST_CASE("a task's exception reaches the caller, and the threads work on afterwards") {
  const RestoreSettings restore;
  set_threads(3);
  const int available = threads();
  for (const Index first_to_throw : {0, 50, 99}) {
    const auto task = [&](Index index, Scratch&) {
      if (index >= first_to_throw) throw std::domain_error("a task");
    };
    CHECK_THROWS_AS(detail::Workers().run(100, large_job, task), std::domain_error);
    CHECK(threads() == available);
    CHECK(runs_each_once(100));
  }
}

TEST_CASE("a loop inside a task or inside the caller's parallel region works alone") {
  const RestoreSettings restore;
  set_threads(3);
  std::atomic<int> faults{0};
  const auto nested = [&] { faults += threads() == 1 && runs_each_once(10) ? 0 : 1; };
  detail::Workers().run(20, large_job, [&](Index, Scratch&) { nested(); });
#ifdef _OPENMP
#pragma omp parallel num_threads(2)
  nested();
#endif
  CHECK(faults == 0);
}

TEST_CASE("a small job stays on the caller's thread, whose subnormals are left as they were") {
  const RestoreSettings restore;
  set_threads(3);
  std::atomic<int> elsewhere{0};
  const auto caller = std::this_thread::get_id();
  detail::Workers().run(100, 1000, [&](Index, Scratch&) { elsewhere += std::this_thread::get_id() == caller ? 0 : 1; });
  CHECK(elsewhere == 0);
  const volatile double least = std::numeric_limits<double>::min();
  CHECK(least / 4 > 0);
}

TEST_CASE("scratch memory is aligned, stays put as it grows, and is reused after a frame") {
  Scratch scratch;
  const View<double> kept = scratch.zeros<double>(5, 3);
  const auto take = [&] {
    const Scratch::Frame frame(scratch);
    scratch.matrix<float>(3, 1).fill(1);
    const View<double> large = scratch.matrix<double>(1001, 40);
    large.fill(1);
    return reinterpret_cast<std::uintptr_t>(large.col(1));
  };
  const std::uintptr_t first = take();
  CHECK(first % 64 == 0);
  CHECK(take() == first);
  CHECK(kept(4, 2) == 0);
}

}  // namespace gpstack::test::workers
