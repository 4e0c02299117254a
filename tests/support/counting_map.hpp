// A network that counts the rows that pass through it, forward or back.
#pragma once

#include <atomic>
#include <memory>
#include <string>

#include "gpstack/kernels/network.hpp"

namespace gpstack::test {

struct CountingMap {
  Network network{};
  /// Shared by all copies.
  std::shared_ptr<std::atomic<Index>> rows = std::make_shared<std::atomic<Index>>(0);

  void visit(const Visitor& visitor) { network.visit(visitor); }
  std::string describe() const { return network.describe(); }
  void initialize(const KernelStart& start) { network.initialize(start); }
  Index feature_count() const { return network.feature_count(); }

  template <Precision T>
  void features(View<const double> x, View<T> f, Scratch& scratch) const {
    *rows += x.rows;
    network.features(x, f, scratch);
  }
  template <Precision T>
  void features_backward(View<const double> x, View<const T> f, View<const T> df, View<double> dx, Gradient gradient,
                         Scratch& scratch) const {
    *rows += x.rows;
    network.features_backward(x, f, df, dx, gradient, scratch);
  }
};

}  // namespace gpstack::test
