// Threads. Work is cut into tasks that do not depend on the thread count, so neither do the results.
#pragma once

#include <atomic>
#include <chrono>
#include <exception>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

#ifdef _OPENMP
#include <omp.h>
#endif
#if defined(__x86_64__) || defined(_M_X64)
#include <xmmintrin.h>
#endif

#include "gpstack/core/errors.hpp"
#include "gpstack/core/function_ref.hpp"
#include "gpstack/core/scratch.hpp"

namespace gpstack {
namespace detail {

inline std::atomic<int> requested_threads{0};

/// Products of tiny kernel values are subnormal, which x86 processors handle up to a hundred times slower.
class FlushSubnormals {
 public:
  FlushSubnormals(const FlushSubnormals&) = delete;
  FlushSubnormals& operator=(const FlushSubnormals&) = delete;
#if defined(__x86_64__) || defined(_M_X64)
  FlushSubnormals() { _mm_setcsr(saved_ | _MM_FLUSH_ZERO_ON); }
  ~FlushSubnormals() { _mm_setcsr(saved_); }

 private:
  unsigned saved_ = _mm_getcsr();
#else
  FlushSubnormals() {}  // NOLINT(modernize-use-equals-default): a trivial guard would count as an unused variable
#endif
};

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

/// OpenMP's threads, kept for as long as a fit lasts. At OpenMP's own barrier the caller waits for every thread, which
/// on a busy machine costs a time slice for each of a fit's thousands of loops. Here it waits only for those that have
/// taken up the job.
class Team {
 public:
  using Job = FunctionRef<void(int member)>;

  /// Runs `body` on this thread, leading a team unless it has one or another thread of the program does.
  static void lead(int size, FunctionRef<void()> body) {
    static std::mutex only_one;
    std::unique_lock lock(only_one, std::defer_lock);
    if (size <= 1 || led() != nullptr || !lock.try_lock()) return body();
    Team team(size);
    std::exception_ptr error;
#ifdef _OPENMP
#pragma omp parallel num_threads(size)
    if (omp_get_thread_num() > 0) {
      team.serve(omp_get_thread_num());
    } else
#endif
    {
      led() = &team;
      try {
        body();
      } catch (...) {
        error = std::current_exception();
      }
      led() = nullptr;
      team.dismissed_ = true;
    }
    if (error) std::rethrow_exception(error);
  }

  /// The team that this thread leads, if any.
  static Team*& led() {
    thread_local Team* team = nullptr;
    return team;
  }
  int size() const { return size_; }

  /// The leader runs the job as member 0, and so do the members who come before it has finished.
  void share(Job job) {
    job_ = &job;
    ++jobs_;
    job(0);
    job_ = nullptr;
    wait_until([this] { return busy_ == 0; }, std::chrono::microseconds(300));
  }

 private:
  explicit Team(int size) : size_(size) {}

  void serve(int member) {
    for (unsigned seen = 0; !dismissed_;) {
      wait_until([&] { return jobs_ != seen || dismissed_; });
      seen = jobs_;
      ++busy_;
      if (const Job* const job = job_) (*job)(member);
      --busy_;
    }
  }

  int size_;
  std::atomic<const Job*> job_{nullptr};
  std::atomic<unsigned> jobs_{0};
  std::atomic<int> busy_{0};
  std::atomic<bool> dismissed_{false};
};

/// A user's kernel may itself call a model, which then works alone.
inline bool& inside_a_task() {
  thread_local bool inside = false;
  return inside;
}

}  // namespace detail

/// The number of threads for fits and predictions. 0, the default, follows OpenMP (`OMP_NUM_THREADS`).
inline void set_threads(int count) {
  constexpr int most = 1024;
  if (count < 0 || count > most) detail::fail("set_threads: the count is ", count, "; give 1 to ", most, ", or 0");
  detail::requested_threads = count;
}

/// The threads that a call from here may use: 1 without OpenMP, and inside the caller's own parallel region.
inline int threads() {
  if (detail::inside_a_task()) return 1;
  if (const detail::Team* const team = detail::Team::led()) return team->size();
#ifdef _OPENMP
  const int requested = detail::requested_threads;
  if (omp_in_parallel() == 0) return requested > 0 ? requested : omp_get_max_threads();
#endif
  return 1;
}

namespace detail {

/// Handing work to a thread costs microseconds, so small jobs get few threads or stay on the caller's.
inline int threads_for(double operations) {
  constexpr double operations_for_a_thread = 5e5;
  return static_cast<int>(std::clamp(operations / operations_for_a_thread, 1.0, static_cast<double>(threads())));
}

/// A scratch space for each thread, and the one loop that runs in parallel.
class Workers {
 public:
  using Task = FunctionRef<void(Index, Scratch&)>;

  /// Starts tasks 0 to count − 1 in order; `operations` is a rough total. The first exception ends the loop and reaches
  /// the caller.
  void run(Index count, double operations, Task task) {
    const auto size = static_cast<int>(std::min({count, std::ssize(scratch_), Index{threads_for(operations)}}));
    Loop loop{count, task};
    Team::lead(size, [&] {
      if (size <= 1 || Team::led() == nullptr) return loop.work(scratch());
      Team::led()->share([&](int member) {
        if (member < size) loop.work(scratch_[unsign(member)].scratch);
      });
    });
    if (loop.error) std::rethrow_exception(loop.error);
  }

  /// The calling thread's.
  Scratch& scratch() { return scratch_.front().scratch; }

 private:
  struct Loop {
    Index count;
    Task task;
    std::atomic<Index> next{0};
    std::atomic<bool> failed{false};
    std::exception_ptr error{};

    void work(Scratch& scratch) noexcept {
      const FlushSubnormals flush;
      const bool nested = std::exchange(inside_a_task(), true);
      try {
        for (Index index = next++; index < count; index = next++) {
          const Scratch::Frame frame(scratch);
          task(index, scratch);
        }
      } catch (...) {
        next = count;
        if (!failed.exchange(true)) error = std::current_exception();
      }
      inside_a_task() = nested;
    }
  };

  struct alignas(cache_line) Unshared {
    Scratch scratch;
  };
  std::vector<Unshared> scratch_ = std::vector<Unshared>(unsign(threads()));
};

/// A count of operations, which may be too large for an integer.
template <std::convertible_to<double>... Factors>
constexpr double product_of(Factors... factors) {
  return (1.0 * ... * static_cast<double>(factors));
}

}  // namespace detail
}  // namespace gpstack
