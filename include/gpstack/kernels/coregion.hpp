// A learned covariance between a few outputs or categories, which one input column numbers.
#pragma once

#include <algorithm>
#include <cmath>
#include <string>

#include "gpstack/core/limits.hpp"
#include "gpstack/core/random.hpp"
#include "gpstack/kernels/constant.hpp"
#include "gpstack/kernels/settings.hpp"

namespace gpstack {

/// k(i, j) = B(i, j), with B = weights · weightsᵀ + diag(variance), for whole numbers i and j from 0 to size − 1.
///
/// The features of i are its row of the weights, its variance, and i itself.
struct Coregion {
  static constexpr detail::Setting sizes{"size", 0, 100'000};
  static constexpr detail::Setting ranks{"rank", 1, 256};

  /// If 0, it is the number of rows of the parameters, or else the largest index in the data plus one.
  Index size{};
  Index rank{1};
  /// Size × rank.
  Parameter weights{};
  /// One for each index, or one for all.
  Parameter variance{};

  void visit(const Visitor& visitor) {
    visitor("variance", variance, role::variance);
    visitor("weights", weights, {.about = Role::About::outputs});
  }
  std::vector<detail::SettingValue> settings() { return {{sizes, &size}, {ranks, &rank}}; }
  std::string describe() const {
    return detail::text("coregion(", size != 0 ? detail::text("size=", size, ", ") : "", "rank=", rank, ')');
  }
  void initialize(const KernelStart& start) {
    sizes.check(size, start);
    ranks.check(rank, start);
    if (start.columns() != 1) {
      detail::fail(start.name("weights"), ": a coregion kernel reads one column of indices, but is given ",
                   start.columns(), "; choose it with on({column}, Coregion{})");
    }
    const Index count = index_count(start);
    // Its values, their given start, a guess and a copy of the kernel.
    detail::check_memory(32 * static_cast<double>(count * rank), describe(), "use a smaller size or rank");
    check_shape(weights, start.name("weights"), count, rank);
    check_count(variance, start.name("variance"), count, "index value");

    // Half of the variance is shared. Equal columns of weights would stay equal, hence the noise.
    const auto share = static_cast<double>(2 * rank);
    if (!weights.is_set()) {
      const double typical = std::sqrt((start.carries_variance ? start.variance : 1) / share);
      detail::Random random(detail::key_of(start.seed, start.twin));
      Matrix guess(count, rank);
      for (Index i = 0; i < guess.size(); ++i) guess(i) = typical * (0.8 + 0.6 * random.normal());
      weights.start_at(guess);
    }
    weights.measure_in(std::sqrt((start.carries_variance ? start.variance_unit : 1) / share));
    detail::start_variances(variance, Vector::Constant(count, 2), start);
  }
  Index feature_count() const { return rank + 2; }
  /// A hidden layer has no column of indices.
  static Constant for_hidden_inputs() { return {}; }

  template <Precision T>
  void features(View<const double> x, View<T> f, Scratch&) const {
    for (Index i = 0; i < x.rows; ++i) {
      const Index index = checked_index(x(i, 0), weights.value().rows());
      for (Index r = 0; r < rank; ++r) f(i, r) = static_cast<T>(weights.value()(index, r));
      f(i, rank) = static_cast<T>(variance(index));
      f(i, rank + 1) = static_cast<T>(index);
    }
  }
  template <Precision T>
  void tile(Pair<T> pair, View<T> k, Scratch&) const {
    detail::dot_tile(detail::columns_of(pair, 0, rank), k);
    detail::vectorised<T>(k.rows, [k, own = detail::columns_of(pair, rank, 2)](auto strip) GPSTACK_INLINE {
      const auto variances = strip.load(own.a.col(0));
      const auto indices = strip.load(own.a.col(1));
      for (Index j = 0; j < k.cols; ++j) strip.add(k.col(j), variances * is_zero(indices - own.b(j, 1)));
    });
  }
  template <Precision T>
  void diagonal(View<const T> f, View<T> k, Scratch&) const {
    detail::dot_diagonal(f.col_range(0, rank), k);
    k.add(f.col_range(rank, 1));
  }

  template <Precision T>
  void features_backward(View<const double> x, View<const T>, View<const T> df, View<double>, Gradient gradient,
                         Scratch&) const {
    for (Index i = 0; i < x.rows; ++i) {
      const Index index = checked_index(x(i, 0), weights.value().rows());
      for (Index r = 0; r < rank; ++r) gradient.matrix(weights)(index, r) += double{df(i, r)};
      gradient(variance, index) += double{df(i, rank)};
    }
  }
  template <Precision T>
  void tile_backward(Pair<T> pair, View<const T> dk, PairAdjoint<T> adjoint, Gradient, Scratch&) const {
    detail::dot_tile_backward(detail::columns_of(pair, 0, rank), dk, detail::columns_of(adjoint, 0, rank));
    const Pair<T> indices = detail::columns_of(pair, rank + 1, 1);
    detail::vectorised<T>(dk.rows, [dk, indices, out = adjoint.a.col(rank)]<class S>(S strip) GPSTACK_INLINE {
      const auto own = strip.load(indices.a.data);
      detail::ValueOf<S> total = T{0};
      for (Index j = 0; j < dk.cols; ++j) total = fma(strip.load(dk.col(j)), is_zero(own - indices.b(j, 0)), total);
      strip.add(out, total);
    });
  }
  template <Precision T>
  void diagonal_backward(View<const T> f, View<const T> dk, View<T> df, Gradient, Scratch&) const {
    detail::dot_diagonal_backward(f.col_range(0, rank), dk, df.col_range(0, rank));
    df.col_range(rank, 1).add(dk);
  }

 private:
  /// 1 where a whole number is zero, and 0 elsewhere.
  template <class V>
  GPSTACK_INLINE static V is_zero(const V& whole) {
    using T = typename V::T;
    return max(T{1} - whole * whole, T{0});
  }

  static Index checked_index(double value, Index count) {
    if (value >= 0 && value < static_cast<double>(count) && value == std::floor(value))
      return static_cast<Index>(value);
    detail::fail("a coregion kernel's index column holds ", value, "; it must be a whole number from 0 to ", count - 1,
                 " (check the column given to on(), or set the kernel's size)");
  }

  Index index_count(const KernelStart& start) const {
    Index known = size;
    if (known == 0) known = weights.is_set() ? weights.value().rows() : (variance.size() > 1 ? variance.size() : 0);
    Index seen = 1;
    for (Index i = 0; i < start.inputs.rows(); ++i) {
      seen = std::max(seen, checked_index(start.inputs(i, 0), known > 0 ? known : sizes.highest) + 1);
    }
    return known > 0 ? known : seen;
  }
};

}  // namespace gpstack
