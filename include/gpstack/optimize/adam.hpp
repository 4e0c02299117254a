// Adam (Kingma & Ba 2015), ascending.
#pragma once

#include <cmath>

#include "gpstack/simd/pack.hpp"

namespace gpstack::detail {

/// The constants of one step. The moments belong to the caller, so that threads can each take a piece.
class AdamStep {
 public:
  /// `count` includes this step.
  AdamStep(double rate, Index count)
      : count_(count),
        root_correction_(std::sqrt(1 - std::pow(second_decay, static_cast<double>(count)))),
        size_(rate * root_correction_ / (1 - std::pow(first_decay, static_cast<double>(count)))) {}

  Index count() const { return count_; }

  /// Updates the moments, and returns rate · m / (√v + ε), where m and v are the moments corrected for their bias.
  template <class V>
  GPSTACK_INLINE V move(const V& gradient, V& first, V& second) const {
    using std::sqrt;
    first = first * first_decay + gradient * (1 - first_decay);
    second = second * second_decay + gradient * gradient * (1 - second_decay);
    return first * size_ / (sqrt(second) + epsilon * root_correction_);
  }

  /// Moves the lower half of a square matrix. The gradient and the moments have the same layout.
  void ascend_lower(View<double> values, const double* gradient, double* first, double* second) const {
    dispatch<double>([=, step = *this](auto isa) GPSTACK_INLINE {
      for (Index j = 0; j < values.cols; ++j) {
        const Index at = j + j * values.stride;
        for_each_strip(isa, values.rows - j, [&](auto strip) GPSTACK_INLINE {
          auto m = strip.load(first + at);
          auto v = strip.load(second + at);
          strip.add(values.data + at, step.move(strip.load(gradient + at), m, v));
          strip.store(first + at, m);
          strip.store(second + at, v);
        });
      }
    });
  }

 private:
  static constexpr double first_decay = 0.9;
  /// Shorter than the usual 0.999: gradients shrink by orders of magnitude as the noise is learned.
  static constexpr double second_decay = 0.99;
  static constexpr double epsilon = 1e-8;

  Index count_;
  double root_correction_;
  double size_;
};

}  // namespace gpstack::detail
