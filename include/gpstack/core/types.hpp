// Matrix types: Eigen's in the public interface, and a light view of raw memory for the inner loops.
#pragma once

#include <Eigen/Core>

#include <algorithm>
#include <cassert>
#include <cmath>
#include <concepts>
#include <string_view>
#include <type_traits>
#include <vector>

#if (defined(__FAST_MATH__) || (defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__)) && \
    !defined(GPSTACK_ALLOW_FAST_MATH)
#error "gpstack: -ffast-math deletes the checks for NaN. Drop the flag, or define GPSTACK_ALLOW_FAST_MATH."
#endif

namespace gpstack {

using Index = Eigen::Index;
using Matrix = Eigen::MatrixXd;
using Vector = Eigen::VectorXd;

/// The precision of a model's inner arithmetic.
template <class T>
concept Precision = std::same_as<T, double> || std::same_as<T, float>;

/// Any dense Eigen matrix, array or expression of numbers.
template <class E>
concept Dense = requires { typename E::Scalar; } && std::is_arithmetic_v<typename E::Scalar> &&
                requires(const E& e) { e.derived().template cast<double>().matrix(); };

/// A column-major matrix in memory that someone else owns. Points are rows, so a loop down a column vectorises.
template <class T>
  requires std::is_arithmetic_v<T>
struct View {
  T* data{};
  Index rows{};
  Index cols{};
  Index stride{};

  T& operator()(Index row, Index col) const { return data[row + col * stride]; }
  T* col(Index j) const { return data + j * stride; }
  View block(Index row, Index col, Index height, Index width) const {
    assert(row >= 0 && col >= 0 && height >= 0 && width >= 0 &&
           (height * width == 0 || (row + height <= rows && col + width <= cols)));
    return {data + row + col * stride, height, width, stride};
  }
  View row_range(Index first, Index count) const { return block(first, 0, count, cols); }
  View col_range(Index first, Index count) const { return block(0, first, rows, count); }

  /// False for the empty view, which stands for a result that is not wanted.
  explicit operator bool() const { return data != nullptr; }
  operator View<const T>() const
    requires(!std::is_const_v<T>)
  {
    return {data, rows, cols, stride};
  }

  double sum() const {
    double total = 0;
    for (Index j = 0; j < cols; ++j) {
      for (Index i = 0; i < rows; ++i) total += static_cast<double>((*this)(i, j));
    }
    return total;
  }
  double mean() const { return sum() / static_cast<double>(rows * cols); }
  bool all_finite() const {
    for (Index j = 0; j < cols; ++j) {
      for (Index i = 0; i < rows; ++i) {
        if (!std::isfinite((*this)(i, j))) return false;
      }
    }
    return true;
  }

  void fill(std::remove_const_t<T> value) const {
    for (Index j = 0; j < cols; ++j) std::fill_n(col(j), rows, value);
  }
  template <class From>
  void assign(View<From> from) const {
    for (Index j = 0; j < cols; ++j) {
      std::transform(from.col(j), from.col(j) + rows, col(j), [](From x) { return static_cast<T>(x); });
    }
  }
  template <class From>
  void add(View<From> from) const {
    for (Index j = 0; j < cols; ++j) {
      for (Index i = 0; i < rows; ++i) (*this)(i, j) += static_cast<T>(from(i, j));
    }
  }
  template <class From>
  void assign_transposed(View<From> from) const {
    for (Index j = 0; j < cols; ++j) {
      for (Index i = 0; i < rows; ++i) (*this)(i, j) = static_cast<T>(from(j, i));
    }
  }
};

/// A read-only view. It takes no part in deduction, so a `View<T>` converts to it.
template <class T>
using ConstView = std::type_identity_t<View<const T>>;

template <std::derived_from<Eigen::EigenBase<Matrix>> M>
auto view(M& matrix) {
  return View<std::remove_pointer_t<decltype(matrix.data())>>{matrix.data(), matrix.rows(), matrix.cols(),
                                                              matrix.rows()};
}
/// A temporary lasts to the end of the statement. Without this overload it would be converted to a `Vector`.
template <std::same_as<Matrix> M>
View<const double> view(M&& matrix) {
  return view(matrix);
}
inline View<double> view(Vector& vector) { return {vector.data(), vector.size(), 1, vector.size()}; }
inline View<const double> view(const Vector& vector) { return {vector.data(), vector.size(), 1, vector.size()}; }

namespace detail {

template <Precision T>
inline constexpr std::string_view precision_name = std::is_same_v<T, double> ? "double" : "float";

/// A user's expression is converted once, here, so that no code beyond the public classes depends on its type.
template <Dense E>
decltype(auto) to_matrix(const E& expression) {
  if constexpr (std::same_as<E, Matrix>) {
    return (expression);
  } else {
    return Matrix(expression.derived().template cast<double>().matrix());
  }
}

/// Eigen's own `resize`, and so an assignment of another size, frees before it allocates: if the allocation then fails,
/// the memory is freed twice. Assigning a temporary is safe.
template <Dense M>
void resize(M& matrix, Index rows, Index cols = 1) {
  if (matrix.size() != rows * cols) matrix = M();
  matrix.resize(rows, cols);
}
template <Dense M>
void set_zero(M& matrix, Index rows, Index cols = 1) {
  resize(matrix, rows, cols);
  view(matrix).fill(0);
}

// Each kind of Eigen expression adds a tenth of a second to every user's build, so the library keeps to a few.
[[gnu::noinline]] inline Matrix copy_of(View<const double> from) {
  Matrix copy(from.rows, from.cols);
  view(copy).assign(from);
  return copy;
}
[[gnu::noinline]] inline Matrix transposed(View<const double> from) {
  Matrix copy(from.cols, from.rows);
  view(copy).assign_transposed(from);
  return copy;
}
/// The rows of one, then of the other.
inline Matrix stacked(const Matrix& top, const Matrix& bottom) {
  Matrix both(top.rows() + bottom.rows(), top.cols());
  view(both).row_range(0, top.rows()).assign(view(top));
  view(both).row_range(top.rows(), bottom.rows()).assign(view(bottom));
  return both;
}
/// The inner product of two columns.
inline double dot(View<const double> a, View<const double> b) {
  double sum = 0;
  for (Index i = 0; i < a.rows; ++i) sum += a(i, 0) * b(i, 0);
  return sum;
}
inline double dot(const Vector& a, const Vector& b) { return dot(view(a), view(b)); }
/// The largest absolute value, or NaN if any entry is NaN.
inline double largest_entry(const Vector& values) {
  double largest = 0;
  for (Index i = 0; i < values.size() && !std::isnan(largest); ++i) largest = std::max(std::abs(values(i)), largest);
  return largest;
}
/// All entries, column after column.
inline View<const double> entries(const Matrix& matrix) { return {matrix.data(), matrix.size(), 1, matrix.size()}; }

inline Matrix one_by_one(double value) { return Matrix::Constant(1, 1, value); }

constexpr Index divide_up(Index count, Index step) { return (count + step - 1) / step; }

/// A product in double, for counts of operations or bytes that may be too large for an integer.
template <std::convertible_to<double>... Factors>
constexpr double product_of(Factors... factors) {
  return (1.0 * ... * static_cast<double>(factors));
}

/// Piece `index` of [0, total), cut into pieces of `step`.
struct Range {
  Index first{};
  Index count{};

  static constexpr Range piece(Index index, Index step, Index total) {
    return {index * step, std::min(step, total - index * step)};
  }
  constexpr Index end() const { return first + count; }
};

/// Standard containers count without a sign.
constexpr std::size_t to_size(Index index) {
  assert(index >= 0);
  return static_cast<std::size_t>(index);
}

/// Keeps the memory of `into` if that has the right size.
inline void gather(const Matrix& x, const std::vector<Index>& rows, Matrix& into) {
  resize(into, std::ssize(rows), x.cols());
  for (Index j = 0; j < x.cols(); ++j) {
    for (Index i = 0; i < into.rows(); ++i) into(i, j) = x(rows[to_size(i)], j);
  }
}

inline Matrix rows_of(const Matrix& x, const std::vector<Index>& rows) {
  Matrix chosen;
  gather(x, rows, chosen);
  return chosen;
}

}  // namespace detail
}  // namespace gpstack
