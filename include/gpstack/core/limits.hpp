// The cap on what one call may allocate, so that a job too large is refused at once.
#pragma once

#include <atomic>
#include <cstdint>
#include <string_view>

#if __has_include(<unistd.h>) && __has_include(<sys/resource.h>)
#include <sys/resource.h>
#include <unistd.h>
#endif

#include <algorithm>

#include "gpstack/core/cgroup.hpp"
#include "gpstack/core/errors.hpp"

namespace gpstack {
namespace detail {

inline std::atomic<std::uint64_t> requested_memory_limit{0};

/// The least of physical memory, the process's limit and its container's; 8 GiB where none can be read.
inline std::uint64_t available_memory() {
#if defined(_SC_PHYS_PAGES) && defined(RLIMIT_AS)
  std::uint64_t bytes =
      static_cast<std::uint64_t>(sysconf(_SC_PHYS_PAGES)) * static_cast<std::uint64_t>(sysconf(_SC_PAGESIZE));
  if (rlimit limit{}; getrlimit(RLIMIT_AS, &limit) == 0) bytes = std::min<std::uint64_t>(bytes, limit.rlim_cur);
  return static_cast<std::uint64_t>(std::min(static_cast<double>(bytes), memory_quota()));
#else
  return std::uint64_t{8} << 30U;
#endif
}

}  // namespace detail

/// Sets the most bytes that one call may need. 0 restores the default: three quarters of the machine's memory.
inline void set_memory_limit(std::uint64_t bytes) { detail::requested_memory_limit = bytes; }

inline std::uint64_t memory_limit() {
  static const std::uint64_t by_default = detail::available_memory() / 4 * 3;
  const std::uint64_t requested = detail::requested_memory_limit;
  return requested > 0 ? requested : by_default;
}

namespace detail {

inline void check_memory(double bytes, std::string_view job, std::string_view alternative) {
  const auto limit = static_cast<double>(memory_limit());
  if (bytes <= limit) return;
  fail<LimitError>(job, " needs ", rounded(bytes / 1e9, 3), " GB, and the limit is ", rounded(limit / 1e9, 3), " GB; ",
                   alternative, ", or raise the limit with set_memory_limit");
}

}  // namespace detail
}  // namespace gpstack
