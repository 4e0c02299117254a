// Inputs with their targets, and seeded ways to divide them.
#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

#include "gpstack/tools.hpp"

namespace gpstack::examples {

struct Rows {
  Matrix x{};
  Matrix y{};

  Index size() const { return x.rows(); }
  /// Tells one data set from another.
  std::uint64_t key() const { return tools::key_of(tools::fingerprint(x), tools::fingerprint(y)); }

  /// `count` rows at random, and the rest. Both keep their order.
  std::pair<Rows, Rows> split(Index count, std::uint64_t seed) const {
    Rows chosen{Matrix(count, x.cols()), Matrix(count, y.cols())};
    Rows rest{Matrix(size() - count, x.cols()), Matrix(size() - count, y.cols())};
    tools::Random random(seed);
    for (Index i = 0, taken = 0; i < size(); ++i) {
      const bool take = random.below(size() - i) < count - taken;
      Rows& into = take ? chosen : rest;
      const Index at = take ? taken++ : i - taken;
      into.x.row(at) = x.row(i);
      into.y.row(at) = y.row(i);
    }
    return {std::move(chosen), std::move(rest)};
  }

  Rows at_most(Index count) const { return split(std::min(count, size()), 0).first; }

  /// What a prediction's mean with this many columns aims at: y itself, or for softmax a 0 or 1 for each class.
  Matrix truth(Index outputs) const {
    const Index classes = outputs / y.cols();
    if (classes == 1) return y;
    Matrix marks = Matrix::Zero(size(), outputs);
    for (Index t = 0; t < y.cols(); ++t) {
      for (Index i = 0; i < size(); ++i) marks(i, t * classes + static_cast<Index>(y(i, t))) = 1;
    }
    return marks;
  }
};

}  // namespace gpstack::examples
