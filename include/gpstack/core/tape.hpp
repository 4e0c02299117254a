// The record of a computation, from which one backward sweep gives every partial derivative.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace gpstack::detail {

class Tape {
 public:
  using Node = std::uint32_t;
  /// Stands for every constant; what flows into it is dropped.
  static constexpr Node constant = 0;

  void clear() { steps_.assign(1, Step{}); }
  /// Room for the longest computation so far to take a longer branch without allocating.
  void reserve_headroom() { steps_.reserve(4 * steps_.capacity()); }

  /// A value whose derivatives with respect to nodes a and b are da and db.
  Node record(Node a, double da, Node b, double db) {
    steps_.push_back({a, b, da, db, 0.0});
    return static_cast<Node>(steps_.size() - 1);
  }
  Node input() { return record(constant, 0.0, constant, 0.0); }

  /// Afterwards adjoint(n) = weight · d result / d n.
  void sweep(Node result, double weight) {
    steps_[result].adjoint += weight;
    for (Node n = result; n > constant; --n) {
      const Step step = steps_[n];
      if (step.adjoint == 0.0) continue;  // an unused branch may hold an infinite slope
      steps_[step.a].adjoint += step.da * step.adjoint;
      steps_[step.b].adjoint += step.db * step.adjoint;
    }
  }
  double adjoint(Node node) const { return steps_[node].adjoint; }

 private:
  struct Step {
    Node a{};
    Node b{};
    double da{};
    double db{};
    double adjoint{};
  };
  std::vector<Step> steps_;
};

}  // namespace gpstack::detail
