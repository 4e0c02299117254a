// The small problem, given by closed formulas, on which other libraries' values are known.
#pragma once

#include <cmath>

#include "gpstack/core/types.hpp"

namespace gpstack::test::reference {

/// x(i, j) = 2 sin(1.7 (i + 1) (j + 1) + j). Rows 0 to 19 train, and rows 20 to 22 are queries.
inline Matrix inputs(Index first = 0, Index count = 20) {
  Matrix x(count, 3);
  for (Index j = 0; j < 3; ++j) {
    for (Index i = 0; i < count; ++i) {
      x(i, j) = 2 * std::sin(1.7 * static_cast<double>((first + i + 1) * (j + 1)) + static_cast<double>(j));
    }
  }
  return x;
}

/// y(i) = sin x(i, 0) + x(i, 1) x(i, 2) / 2 + cos(7 i) / 10
inline Matrix targets(Index first = 0, Index count = 20) {
  const Matrix x = inputs(first, count);
  Matrix y(count, 1);
  for (Index i = 0; i < count; ++i) {
    y(i) = std::sin(x(i, 0)) + x(i, 1) * x(i, 2) / 2 + std::cos(7 * static_cast<double>(first + i)) / 10;
  }
  return y;
}

inline Matrix query_inputs() { return inputs(20, 3); }
inline Matrix query_targets() { return targets(20, 3); }

/// For five inducing points: q_mean(m, w) = cos(1 + m + 2 w).
inline Matrix q_mean(Index width) {
  Matrix mean(5, width);
  for (Index w = 0; w < width; ++w) {
    for (Index m = 0; m < 5; ++m) mean(m, w) = std::cos(static_cast<double>(1 + m + 2 * w));
  }
  return mean;
}

/// Block w has sin(r + 2 c + w) / 10 below its diagonal, and 0.3 + 0.05 r on it.
inline Matrix q_root(Index width) {
  Matrix root = Matrix::Zero(5, 5 * width);
  for (Index w = 0; w < width; ++w) {
    for (Index r = 0; r < 5; ++r) {
      for (Index c = 0; c < r; ++c) root(r, 5 * w + c) = std::sin(static_cast<double>(r + 2 * c + w)) / 10;
      root(r, 5 * w + r) = 0.3 + 0.05 * static_cast<double>(r);
    }
  }
  return root;
}

}  // namespace gpstack::test::reference
