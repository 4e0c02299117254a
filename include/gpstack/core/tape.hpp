// The record of a computation, from which one backward sweep gives every partial derivative.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace gpstack::detail {

class Tape {
 public:
  using Node = std::uint32_t;
  /// Stands for every constant.
  static constexpr Node constant = 0;

  void clear() {
    size_ = 0;
    input();
  }
  /// Room for the longest computation so far to take a longer branch without allocating.
  void reserve_headroom() { steps_.resize(4 * steps_.size()); }

  /// A value whose derivatives with respect to nodes a and b are da and db.
  Node record(Node a, double da, Node b, double db) {
    if (size_ == steps_.size()) [[unlikely]]
      steps_.resize(2 * steps_.size() + 64);
    steps_[size_] = {a, b, da, db, 0.0};
    return size_++;
  }
  Node input() { return record(constant, 0.0, constant, 0.0); }

  /// Adds to the adjoint of a further result, before the sweep from a later one.
  void seed(Node result, double weight) { steps_[result].adjoint += weight; }
  /// Afterwards adjoint(n) = weight · d result / d n.
  void sweep(Node result, double weight) {
    seed(result, weight);
    for (Node n = result; n > constant; --n) {
      const Step& step = steps_[n];
      if (step.adjoint == 0.0) continue;  // an unused branch may hold an infinite slope
      if (step.a != constant) steps_[step.a].adjoint += step.da * step.adjoint;
      if (step.b != constant) steps_[step.b].adjoint += step.db * step.adjoint;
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
  Node size_{};
};

}  // namespace gpstack::detail
