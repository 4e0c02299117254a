// Threads. Work is cut into tasks that do not depend on the thread count, so neither do the results.
#pragma once

#include <atomic>
#include <exception>
#include <mutex>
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

/// Held by the one caller that has the team of threads; callers on other threads work alone meanwhile.
inline std::mutex team_owner;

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

}  // namespace detail

/// The number of threads for fits and predictions. 0, the default, follows OpenMP (`OMP_NUM_THREADS`).
inline void set_threads(int count) {
  if (count < 0) detail::fail("set_threads: the count is ", count, "; give 1 or more, or 0 for all cores");
  detail::requested_threads = count;
}

/// The threads that a call from here may use: 1 without OpenMP, and inside the caller's own parallel region.
inline int threads() {
#ifdef _OPENMP
  if (omp_in_parallel() != 0) return 1;
  const int requested = detail::requested_threads;
  return requested > 0 ? requested : omp_get_max_threads();
#else
  return 1;
#endif
}

namespace detail {

/// A scratch space for each thread, and the one loop that runs in parallel.
class Workers {
 public:
  using Task = FunctionRef<void(Index, Scratch&)>;

  /// Starts tasks 0 to count − 1 in order. `operations` is a rough total: waking a thread costs microseconds, so
  /// small jobs stay on the caller's. The first exception ends the loop and reaches the caller.
  void run(Index count, double operations, Task task) {
    constexpr double operations_for_a_thread = 5e5;
    const auto team = static_cast<int>(std::min(
        {static_cast<double>(scratch_.size()), static_cast<double>(count), operations / operations_for_a_thread}));
    std::unique_lock lock(team_owner, std::defer_lock);
    Loop loop{count, task};
    if (team > 1 && !inside_a_task() && lock.try_lock()) {
#ifdef _OPENMP
#pragma omp parallel num_threads(team)
      loop.work(scratch_[unsign(omp_get_thread_num())].scratch);
#endif
    } else {
      loop.work(scratch());
    }
    if (loop.error) std::rethrow_exception(loop.error);
  }

  /// The calling thread's.
  Scratch& scratch() { return scratch_.front().scratch; }

 private:
  /// A user's kernel may itself call a model.
  static bool& inside_a_task() {
    thread_local bool inside = false;
    return inside;
  }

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
