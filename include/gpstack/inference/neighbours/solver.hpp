// The solver behind `NeighbourGP`, and its options. Its definition is in vecchia.hpp.
#pragma once

#include <memory>
#include <optional>

#include "gpstack/inference/regression/options.hpp"
#include "gpstack/inference/regression/solver.hpp"

namespace gpstack {

struct NeighbourOptions {
  /// How many of the earlier rows each row is conditioned on. A fit's time grows as the square to the cube of it.
  Index neighbours{30};
  /// How many rows each prediction is conditioned on. Unset, it is twice `neighbours`.
  std::optional<Index> prediction_neighbours{};
  /// `shared` or `separate`.
  Outputs outputs{Outputs::shared};
};

namespace detail {

/// A blank solver that conditions each row on its nearest neighbours, in O(n) time and memory.
template <class = void>
std::shared_ptr<const Solver> neighbour_solver(const NeighbourOptions& options);

}  // namespace detail
}  // namespace gpstack
