// Threads. Work is cut into tasks that do not depend on the thread count, so neither do the results.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <exception>
#include <utility>
#include <vector>

#if defined(__x86_64__) || defined(_M_X64)
#include <xmmintrin.h>
#endif

#include "gpstack/core/cgroup.hpp"
#include "gpstack/core/errors.hpp"
#include "gpstack/core/function_ref.hpp"
#include "gpstack/core/interrupt.hpp"
#include "gpstack/core/scratch.hpp"
#include "gpstack/core/team.hpp"

namespace gpstack {
namespace detail {

inline std::atomic<int> requested_threads{0};
/// Tests set it, in order to run more threads than there are cores.
inline std::atomic<int> pretended_cores{0};

/// The container's CPU quota, to the nearest whole core.
inline int cores_in_quota() {
  static const int cores = static_cast<int>(std::clamp(std::round(cpu_quota()), 1.0, 1e6));
  return cores;
}

/// How many threads of the caller's can run at once. More would only take turns, and wait for each other.
inline int usable_cores() {
  if (const int pretended = pretended_cores; pretended > 0) return pretended;
#ifdef _OPENMP
  return std::min(omp_get_num_procs(), cores_in_quota());
#else
  return 1;
#endif
}

/// While it lives, this thread rounds subnormal results to zero. Products of tiny kernel values are often subnormal,
/// which x86 processors handle up to a hundred times slower.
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

/// The count of this thread's innermost `ScopedThreads`, or 0.
inline int& threads_in_scope() {
  thread_local int count = 0;
  return count;
}

inline void check_thread_count(int count, std::string_view name) {
  constexpr int most = 1024;
  if (count < 0 || count > most) fail(name, " is ", count, "; give 1 to ", most, ", or 0");
}

/// Whether this thread is running a task. A user's kernel may itself call a model, which must then use one thread.
inline bool& inside_a_task() {
  thread_local bool inside = false;
  return inside;
}

}  // namespace detail

/// The number of threads for fits and predictions. 0, the default, follows `OMP_NUM_THREADS`, or else takes all the
/// cores that the process and its container may use.
inline void set_threads(int count) {
  detail::check_thread_count(count, "set_threads: the count");
  detail::requested_threads = count;
}

/// While it lives, this thread's calls use `count` threads, whatever `set_threads` says. A count of 0 changes nothing.
class ScopedThreads {
 public:
  explicit ScopedThreads(int count) {
    detail::check_thread_count(count, "threads");
    if (count > 0) detail::threads_in_scope() = count;
  }
  ScopedThreads(const ScopedThreads&) = delete;
  ScopedThreads& operator=(const ScopedThreads&) = delete;
  ~ScopedThreads() { detail::threads_in_scope() = before_; }

 private:
  int before_ = detail::threads_in_scope();
};

/// The threads that a call from here may use: 1 without OpenMP, and inside the caller's own parallel region.
inline int threads() {
  if (detail::inside_a_task()) return 1;
#ifdef _OPENMP
  int count = detail::threads_in_scope();
  if (count == 0) count = omp_in_parallel() != 0 ? 1 : detail::requested_threads.load();
  static const bool is_named = std::getenv("OMP_NUM_THREADS") != nullptr;
  if (count == 0) count = is_named ? omp_get_max_threads() : std::min(omp_get_max_threads(), detail::cores_in_quota());
  return std::min(count, omp_get_thread_limit());
#else
  return 1;
#endif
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

  /// Runs tasks 0 to count − 1, started in order, and returns when all are done. `operations` is a rough total, which
  /// sets the number of threads. The first exception ends the loop and reaches the caller.
  void run(Index count, double operations, Task task) {
    auto size = static_cast<int>(std::min({count, std::ssize(scratch_), Index{threads_for(operations)}}));
    if (size > 1 && cores_ == 0) cores_ = usable_cores();
    size = std::min(size, cores_);
    Loop loop{count, task};
    if (size <= 1) {
      loop.work(scratch());
    } else {
      Team::share(size, [&](int member) {
        if (member < size) loop.work(scratch_[to_size(member)].scratch);
      });
    }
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
    Interrupter* interrupter = Interrupter::current();

    /// The poll comes first, since other tasks may wait for one that has been taken.
    Index take() {
      throw_if_interrupted();
      return next++;
    }

    void work(Scratch& scratch) noexcept {
      const FlushSubnormals flush;
      const bool nested = std::exchange(inside_a_task(), true);
      Interrupter* const own = std::exchange(Interrupter::current(), interrupter);
      try {
        for (Index index = take(); index < count; index = take()) {
          const Scratch::Frame frame(scratch);
          task(index, scratch);
        }
      } catch (...) {
        next = count;
        if (!failed.exchange(true)) error = std::current_exception();
      }
      Interrupter::current() = own;
      inside_a_task() = nested;
    }
  };

  struct alignas(cache_line) Unshared {
    Scratch scratch;
  };
  std::vector<Unshared> scratch_ = std::vector<Unshared>(to_size(threads()));
  /// It takes a system call, so it is found when it is first needed.
  int cores_{};
};

}  // namespace detail
}  // namespace gpstack
