// The time of a call, and the memory of the process.
#pragma once

#include <sys/resource.h>

#include <algorithm>
#include <cmath>
#include <cstdio>

#include "gpstack/gpstack.hpp"

/// The least time that a call takes, of three.
inline double seconds_of(gpstack::detail::FunctionRef<void()> call) {
  double least = HUGE_VAL;
  for (int repeat = 0; repeat < 3; ++repeat) {
    const gpstack::detail::Stopwatch stopwatch;
    call();
    least = std::min(least, stopwatch.seconds());
  }
  return least;
}

inline double peak_megabytes() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
#ifdef __APPLE__
  return static_cast<double>(usage.ru_maxrss) / 1e6;
#else
  return static_cast<double>(usage.ru_maxrss) * 1024 / 1e6;
#endif
}

inline void print_peak_memory() { std::printf("peak memory: %.0f MB\n", peak_megabytes()); }
