// The little that an `AutoGP` cannot see in the numbers.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "gpstack/core/errors.hpp"
#include "gpstack/core/types.hpp"

namespace gpstack {

enum class Task : std::uint8_t {
  regression,
  /// The targets are labels 0, 1, 2 and so on.
  classification,
};

struct AutoOptions {
  Task task{Task::regression};
  /// The columns of X whose numbers name categories. Any numbers will do, and their order means nothing.
  std::vector<Index> categorical{};
  /// A factor on the work of the trials and of the last fit, from 0.01 to 100.
  double effort{1};
  /// The column of X that is time. Unset, it is the only column, or one that runs in even steps from row to row.
  std::optional<Index> time{};
};

namespace detail {

inline void check_effort(double effort) {
  if (!(effort >= 0.01 && effort <= 100)) fail("AutoGP: effort is ", effort, "; give a number from 0.01 to 100");
}

}  // namespace detail
}  // namespace gpstack
