// All that a neighbour solver keeps of its inputs. It depends on them and on the metric alone, so solvers share it.
#pragma once

#include <cstdint>
#include <optional>
#include <utility>

#include "gpstack/inference/neighbours/places.hpp"

namespace gpstack::detail {

struct NeighbourGraph : SearchedPoints {
  /// What tells two graphs of one model apart.
  struct Plan {
    /// The fingerprint of x.
    std::uint64_t inputs{};
    Metric metric{};
    bool sampled{};

    bool operator==(const Plan&) const = default;
  };

  NeighbourGraph(const Matrix& x, Plan wanted, Index neighbours, Workers& workers)
      : SearchedPoints(x, wanted.metric, workers),
        plan(std::move(wanted)),
        earlier(nearest_rows(tree, neighbours, Among::earlier, workers, plan.sampled)),
        places(plan.sampled ? std::nullopt : Places::find(x, plan.metric, tree, earlier, workers)),
        row_weights(Vector::Zero(plan.sampled ? x.rows() : 0)) {
    for (Index n = 0; n < earlier.size() && plan.sampled; ++n)
      row_weights(tree.row_at(earlier.row(n).position)) = earlier.row(n).weight;
  }

  Plan plan;
  NeighbourLists earlier;
  /// It is set if some place is repeated.
  std::optional<Places> places;
  /// See `Solver::row_weights`.
  Vector row_weights;
};

}  // namespace gpstack::detail
