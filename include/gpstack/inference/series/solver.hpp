// The solver behind `SeriesGP`, and its options. Its definition is in kalman.hpp.
#pragma once

#include <memory>

#include "gpstack/inference/regression/options.hpp"
#include "gpstack/inference/regression/solver.hpp"

namespace gpstack {

struct SeriesOptions {
  /// `shared` or `separate`.
  Outputs outputs{Outputs::shared};
};

namespace detail {

/// A blank solver that filters and smooths along one input, exactly, in O(n) time and memory.
template <class = void>
std::shared_ptr<const Solver> series_solver();

}  // namespace detail
}  // namespace gpstack
