// Inputs with their targets, and seeded ways to divide them.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "gpstack/tools.hpp"

namespace gpstack::examples {

using RowMarks = Eigen::Array<bool, Eigen::Dynamic, 1>;

/// The mean of the values that are not NaN. It is NaN if there are none.
inline double mean_of_known(const Eigen::ArrayXXd& values) {
  return values.isNaN().select(0.0, values).sum() / static_cast<double>((!values.isNaN()).count());
}

/// NaN is a missing cell, which only the rows of an automatic model have.
struct Rows {
  Matrix x{};
  Matrix y{};

  Index size() const { return x.rows(); }
  /// Tells one data set from another.
  std::uint64_t key() const { return tools::key_of(tools::fingerprint(x), tools::fingerprint(y)); }

  /// The rows for whose index `test` is true, in their order. It is asked once for each.
  template <class Test>
  Rows where(Test test) const {
    std::vector<Index> chosen;
    for (Index i = 0; i < size(); ++i) {
      if (test(i)) chosen.push_back(i);
    }
    return {x(chosen, Eigen::all), y(chosen, Eigen::all)};
  }

  /// Marks `count` rows at random.
  RowMarks sample(Index count, std::uint64_t seed) const {
    RowMarks marks(size());
    tools::Random random(seed);
    for (Index i = 0; i < size(); ++i) {
      marks(i) = random.below(size() - i) < count;
      count -= marks(i) ? 1 : 0;
    }
    return marks;
  }

  Rows at_most(Index count) const { return where(sample(std::min(count, size()), 0)); }

  /// These rows and then the others. Either may be unset.
  Rows followed_by(const Rows& others) const {
    if (size() == 0 || others.size() == 0) return size() == 0 ? others : *this;
    Rows both{Matrix(size() + others.size(), x.cols()), Matrix(size() + others.size(), y.cols())};
    both.x << x, others.x;
    both.y << y, others.y;
    return both;
  }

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
