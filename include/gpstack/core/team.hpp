// The threads that help one caller. Each thread of the program has a team of its own, so callers never wait for each
// other, and a caller is never inside a parallel region when its own code runs.
#pragma once

#include <atomic>
#include <chrono>
#include <concepts>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <thread>

#ifdef _OPENMP
#include <omp.h>
#endif
#if defined(__unix__) || defined(__APPLE__)
#include <pthread.h>
#include <sched.h>
#endif

#include "gpstack/core/function_ref.hpp"

namespace gpstack::detail {

/// Spins for `patience`, then gives the core to whoever needs it, and after a long wait sleeps.
template <std::predicate Condition>
void wait_until(const Condition& condition, std::chrono::microseconds patience = std::chrono::microseconds(100)) {
  if (condition()) return;
  const auto start = std::chrono::steady_clock::now();
  while (!condition()) {
    const auto waited = std::chrono::steady_clock::now() - start;
    if (waited > std::chrono::milliseconds(10)) {
      std::this_thread::sleep_for(std::chrono::microseconds(100));
    } else if (waited > patience) {
      std::this_thread::yield();
    }
  }
}

/// A fit runs thousands of short loops. At a barrier the caller would wait for every thread, which on a busy machine
/// costs a time slice a loop. Here it waits only for the members that have taken up the job.
class Team {
 public:
  using Job = FunctionRef<void(int member)>;

  /// Runs the job on the caller as member 0, and on each other member that wakes before the caller has finished. The
  /// team may have more than `size` members, so the job must check its index. It must not throw.
  static void share(int size, Job job) {
    if (thread_is_ending()) return job(0);
    Team& team = of_this_thread(size);
    team.job_ = &job;
    if (team.wanted_.exchange(size) < size) team.wake(team.spares_);
    team.announce();
    job(0);
    team.job_ = nullptr;
    wait_until([&] { return team.busy_ == 0; }, std::chrono::microseconds(300));
  }

 private:
  /// It dismisses the team when its thread ends. The members keep the team alive until they have left.
  struct Leader {
    std::shared_ptr<Team> team;

    ~Leader() {
      thread_is_ending() = true;
      if (!team) return;
      team->dismissed_ = true;
      team->announce();
      team->wake(team->spares_);
      team.reset();
    }
  };

  /// Destructors that run after the leader's may still predict, and then work alone.
  static bool& thread_is_ending() {
    thread_local bool ending = false;
    return ending;
  }

  static std::shared_ptr<Team>& led() {
    thread_local Leader leader;
    return leader.team;
  }

  static Team& of_this_thread(int size) {
#if defined(__unix__) || defined(__APPLE__)
    // A forked child has none of its parent's threads. They still own their team, so it is only forgotten.
    [[maybe_unused]] static const int registered = pthread_atfork(nullptr, nullptr, [] {
      if (!thread_is_ending()) led().reset();
    });
#endif
    if (!led()) led() = std::make_shared<Team>();
    for (int& members = led()->members_; members < size; ++members) {
      std::thread([team = led(), member = members] { team->serve(member); }).detach();
    }
    return *led();
  }

  struct Sleepers {
    std::atomic<int> count{0};
    std::condition_variable alarm;
  };
  void sleep(Sleepers& among, FunctionRef<bool()> until) {
    std::unique_lock lock(mutex_);
    ++among.count;
    among.alarm.wait(lock, until);
    --among.count;
  }
  void wake(Sleepers& sleepers) {
    if (sleepers.count == 0) return;
    const std::lock_guard lock(mutex_);
    sleepers.alarm.notify_all();
  }
  void announce() {
    ++jobs_;
    wake(idle_);
  }

  /// The loops of a fit follow each other closely, so a member stays awake for a while after each.
  void await_job(unsigned seen) {
    const auto has_news = [&] { return jobs_ != seen || dismissed_; };
    const auto bedtime = std::chrono::steady_clock::now() + std::chrono::milliseconds(2);
    wait_until([&] { return has_news() || std::chrono::steady_clock::now() >= bedtime; });
    if (!has_news()) sleep(idle_, has_news);
  }

  void serve(int member) {
    leave_the_callers_core();
    for (unsigned seen = 0; !dismissed_;) {
      const auto is_wanted = [&] { return member < wanted_ || dismissed_; };
      if (!is_wanted()) sleep(spares_, is_wanted);
      await_job(seen);
      seen = jobs_;
      ++busy_;
      if (const Job* const job = job_) (*job)(member);
      --busy_;
    }
  }

  /// Under `OMP_PROC_BIND` the caller is tied to one core, and a new thread inherits that.
  static void leave_the_callers_core() {
#if defined(_OPENMP) && defined(__linux__)
    cpu_set_t cores{};
    for (int place = 0; place < omp_get_num_places(); ++place) {
      int ids[CPU_SETSIZE];
      omp_get_place_proc_ids(place, ids);
      for (int n = 0; n < omp_get_place_num_procs(place); ++n) CPU_SET(static_cast<unsigned>(ids[n]), &cores);
    }
    if (CPU_COUNT(&cores) > 0) sched_setaffinity(0, sizeof cores, &cores);
#endif
  }

  int members_{1};
  std::atomic<int> wanted_{0};
  std::atomic<const Job*> job_{nullptr};
  std::atomic<unsigned> jobs_{0};
  std::atomic<int> busy_{0};
  std::atomic<bool> dismissed_{false};
  std::mutex mutex_;
  /// Members that wait for any job, and those that wait for a job large enough to need them.
  Sleepers idle_;
  Sleepers spares_;
};

}  // namespace gpstack::detail
