// Many small factorisations of one size, side by side: one in each lane of a vector register.
//
// A matrix of a few dozen rows is too small to fill registers along its columns. Here each entry is instead a whole
// register, which holds that entry of every matrix, so the scalar algorithm runs on all of them at once.
#pragma once

#include "gpstack/simd/pack.hpp"

namespace gpstack::detail {

/// How many doubles a register of the instruction set in use holds.
inline Index lane_count() {
  Index count = 1;
  dispatch<double>([&]<class Isa>(Isa) GPSTACK_INLINE { count = Isa::lanes; });
  return count;
}

/// An array of registers.
template <class Isa>
struct Lanes {
  double* data{};

  GPSTACK_INLINE Pack<Isa, 1> operator[](Index i) const { return Strip<Isa, 1, false>{i * Isa::lanes}.load(data); }
  GPSTACK_INLINE void set(Index i, const Pack<Isa, 1>& value) const {
    Strip<Isa, 1, false>{i * Isa::lanes}.store(data, value);
  }
};

/// The lower triangle of a symmetric matrix, row after row, and below it some full rows. Each entry has `lanes` values.
struct LaneMatrix {
  double* data{};
  Index lanes{};
  /// The rows of the triangle, and of the whole.
  Index size{};
  Index rows{};

  /// How many values come before row i.
  Index start_of(Index i) const {
    return lanes * (i <= size ? i * (i + 1) / 2 : size * (size + 1) / 2 + (i - size) * size);
  }
  double* row(Index i) const { return data + start_of(i); }
  double& operator()(Index i, Index j, Index lane) const { return row(i)[j * lanes + lane]; }
};

/// Takes the first `count` steps of a Cholesky factorisation, an even number. The leading square A becomes L, but with
/// 1 / Lᵢᵢ on its diagonal, and each later row has its first `count` entries multiplied by L⁻¹. A pivot that is not
/// positive leaves values that are not finite.
template <class = void>
void factorise_lanes(const LaneMatrix& matrix, Index count) {
  dispatch<double>([a = matrix, count]<class Isa>(Isa) GPSTACK_INLINE {
    using Value = Pack<Isa, 1>;
    // Two columns of four rows stay in registers, which takes six loads for eight products.
    constexpr Index height = 4;
    for (Index j = 0; j < count; j += 2) {
      const Lanes<Isa> first{a.row(j)};
      const Lanes<Isa> second{a.row(j + 1)};
      Value first_inverse = 0.0;
      Value second_inverse = 0.0;
      Value between = 0.0;
      for (Index i = j; i < a.rows; i += height) {
        Lanes<Isa> rows[height];
        Value left[height];
        Value right[height];
        unrolled<height>([&](Index n) GPSTACK_INLINE {
          rows[n] = {a.row(std::min(i + n, a.rows - 1))};
          left[n] = right[n] = 0.0;
        });
        for (Index k = 0; k < j; ++k) {
          const Value of_first = first[k];
          const Value of_second = second[k];
          unrolled<height>([&](Index n) GPSTACK_INLINE {
            const Value own = rows[n][k];
            left[n] = fma(own, of_first, left[n]);
            right[n] = fma(own, of_second, right[n]);
          });
        }
        unrolled<height>([&](Index n) GPSTACK_INLINE {
          left[n] = rows[n][j] - left[n];
          right[n] = rows[n][j + 1] - right[n];
        });
        if (i == j) {
          first_inverse = Value(1.0) / sqrt(left[0]);
          between = left[1] * first_inverse;
          second_inverse = Value(1.0) / sqrt(right[1] - between * between);
        }
        unrolled<height>([&](Index n) GPSTACK_INLINE {
          if (i + n < j + 2) return;
          const Value entry = left[n] * first_inverse;
          rows[n].set(j, entry);
          rows[n].set(j + 1, (right[n] - entry * between) * second_inverse);
        });
      }
      first.set(j, first_inverse);
      second.set(j, between);
      second.set(j + 1, second_inverse);
    }
  });
}

/// Multiplies two vectors of `count` entries by L⁻ᵀ, for L from `factorise_lanes`.
template <class Isa>
GPSTACK_INLINE inline void solve_lanes_transposed(const LaneMatrix& l, Index count, Lanes<Isa> x, Lanes<Isa> y) {
  for (Index i = count - 1; i > 0; i -= 2) {
    const Lanes<Isa> lower{l.row(i)};
    const Lanes<Isa> upper{l.row(i - 1)};
    const auto x_lower = x[i] * lower[i];
    const auto y_lower = y[i] * lower[i];
    const auto x_upper = (x[i - 1] - lower[i - 1] * x_lower) * upper[i - 1];
    const auto y_upper = (y[i - 1] - lower[i - 1] * y_lower) * upper[i - 1];
    x.set(i, x_lower);
    y.set(i, y_lower);
    x.set(i - 1, x_upper);
    y.set(i - 1, y_upper);
    for (Index k = i - 2; k >= 0; --k) {
      const auto of_lower = lower[k];
      const auto of_upper = upper[k];
      x.set(k, x[k] - fma(of_lower, x_lower, of_upper * x_upper));
      y.set(k, y[k] - fma(of_lower, y_lower, of_upper * y_upper));
    }
  }
}

}  // namespace gpstack::detail
