// A matrix for the inner loops, in either precision, that notices a stray read or write.
#pragma once

#include <cmath>
#include <limits>
#include <stdexcept>
#include <vector>

#include "gpstack/core/types.hpp"

namespace gpstack::test::numeric {

/// Its columns are not aligned, and NaN lies between them.
template <Precision T>
class Operand {
 public:
  explicit Operand(const Matrix& from)
      : rows_(from.rows()),
        cols_(from.cols()),
        memory_(detail::to_size((rows_ + margin) * cols_ + margin), std::numeric_limits<T>::quiet_NaN()) {
    view().assign(gpstack::view(from));
  }

  View<T> view() { return {memory_.data() + margin, rows_, cols_, rows_ + margin}; }
  View<const T> view() const { return {memory_.data() + margin, rows_, cols_, rows_ + margin}; }

  Matrix matrix() const {
    for (Index j = 0; j <= cols_; ++j) {
      for (Index i = 0; i < margin; ++i) {
        if (!std::isnan(memory_[detail::to_size(j * (rows_ + margin) + i)]))
          throw std::logic_error("a write outside the matrix");
      }
    }
    Matrix result(rows_, cols_);
    gpstack::view(result).assign(view());
    return result;
  }

 private:
  static constexpr Index margin = 3;

  Index rows_;
  Index cols_;
  std::vector<T> memory_;
};

/// A bound on the error of a sum of so many products of standard normal numbers.
template <Precision T>
double rounding(Index terms) {
  return 4 * static_cast<double>(terms + 4) * double{std::numeric_limits<T>::epsilon()};
}

}  // namespace gpstack::test::numeric
