// Seeded data, comparisons and textbook formulas that tests of the models share.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <string>
#include <vector>

#include "gpstack/core/limits.hpp"
#include "gpstack/core/random.hpp"
#include "gpstack/core/threads.hpp"
#include "gpstack/simd/instruction_sets.hpp"
#include "support/catch.hpp"

namespace gpstack::test::numeric {

inline Matrix normals(Index rows, Index cols, std::uint64_t seed) {
  detail::Random random(seed);
  Matrix result(rows, cols);
  for (Index i = 0; i < result.size(); ++i) result(i) = random.normal();
  return result;
}

inline Matrix uniforms(Index rows, Index cols, std::uint64_t seed) {
  detail::Random random(seed);
  Matrix result(rows, cols);
  for (Index i = 0; i < result.size(); ++i) result(i) = random.uniform();
  return result;
}

inline Matrix grid(Index rows, double first, double last) { return Vector::LinSpaced(rows, first, last); }

/// Each row lists one row of the result.
inline Matrix table(std::initializer_list<std::initializer_list<double>> rows) { return Matrix(rows); }
inline Matrix column(const std::vector<double>& values) {
  return Eigen::Map<const Vector>(values.data(), std::ssize(values));
}

/// scale · m + shift
inline Matrix affine(Matrix m, double scale, double shift = 0) {
  for (Index i = 0; i < m.size(); ++i) m(i) = scale * m(i) + shift;
  return m;
}
template <class F>
Matrix mapped(Matrix m, const F& f) {
  for (Index i = 0; i < m.size(); ++i) m(i) = static_cast<double>(f(m(i)));
  return m;
}
inline Matrix rows_from(const Matrix& m, Index first, Index count) { return m.middleRows(first, count); }
inline Matrix column_of(const Matrix& m, Index j) { return m.col(j); }
inline Matrix beside(const Matrix& a, const Matrix& b) {
  Matrix both(a.rows(), a.cols() + b.cols());
  both << a, b;
  return both;
}

/// Standard normal inputs, a smooth f of about unit size, and y = f + noise.
struct Sample {
  Matrix x{};
  Matrix f{};
  Matrix y{};
};
inline Sample smooth_sample(Index rows, Index cols, double deviation = 0.1, std::uint64_t seed = 1) {
  Sample s{normals(rows, cols, 2 * seed), Matrix(rows, 1), affine(normals(rows, 1, 2 * seed + 1), deviation)};
  for (Index i = 0; i < rows; ++i) s.f(i) = std::sin(1.5 * s.x(i, 0)) + 0.4 * s.x(i, cols - 1);
  s.y += s.f;
  return s;
}
inline Matrix signs_of(const Matrix& y) {
  return mapped(y, [](double v) { return v > 0; });
}
inline Matrix thirds_of(const Matrix& y) {
  return mapped(y, [](double v) { return int{v > -0.6} + int{v > 0.6}; });
}
inline Matrix counts_of(const Matrix& y) {
  return mapped(y, [](double v) { return std::floor(std::exp(1 + v)); });
}

/// The largest difference. Infinite if the shapes differ or an entry is NaN.
inline double gap(const Matrix& a, const Matrix& b) {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  if (a.rows() != b.rows() || a.cols() != b.cols()) return infinity;
  double largest = 0;
  for (Index i = 0; i < a.size(); ++i)
    largest = std::isnan(a(i) - b(i)) ? infinity : std::max(largest, std::abs(a(i) - b(i)));
  return largest;
}
/// As a share of the largest expected entry.
inline double relative_gap(const Matrix& actual, const Matrix& expected) {
  const double difference = gap(actual, expected);
  return difference == 0 ? 0 : difference / gap(expected, affine(expected, 0));
}
inline double rms_gap(const Matrix& a, const Matrix& b) {
  return std::sqrt((a - b).squaredNorm() / static_cast<double>(a.size()));
}

inline Matrix product(const Matrix& a, const Matrix& b) {
  Matrix c = Matrix::Zero(a.rows(), b.cols());
  for (Index j = 0; j < b.cols(); ++j) {
    for (Index k = 0; k < a.cols(); ++k) {
      const double weight = b(k, j);
      const double* const from = a.data() + k * a.rows();
      double* const to = c.data() + j * c.rows();
      for (Index i = 0; i < a.rows(); ++i) to[i] += from[i] * weight;
    }
  }
  return c;
}
inline Matrix transposed(const Matrix& a) { return a.transpose(); }

using Wide = Eigen::Matrix<long double, Eigen::Dynamic, Eigen::Dynamic>;

inline Wide wide_rbf(const Matrix& a, const Matrix& b, long double lengthscale, long double variance) {
  Wide k(a.rows(), b.rows());
  for (Index j = 0; j < b.rows(); ++j) {
    for (Index i = 0; i < a.rows(); ++i) {
      long double r2 = 0;
      for (Index d = 0; d < a.cols(); ++d)
        r2 += std::pow((static_cast<long double>(a(i, d)) - b(j, d)) / lengthscale, 2);
      k(i, j) = variance * std::exp(-r2 / 2);
    }
  }
  return k;
}

/// N(0, K + noise · I), by a plain Cholesky factorisation in long double.
class WideGaussian {
 public:
  WideGaussian(Wide k, long double noise) : l_(std::move(k)) {
    for (Index j = 0; j < l_.rows(); ++j) {
      l_(j, j) += noise;
      for (Index i = j; i < l_.rows(); ++i) {
        for (Index c = 0; c < j; ++c) l_(i, j) -= l_(i, c) * l_(j, c);
        l_(i, j) = i == j ? std::sqrt(l_(j, j)) : l_(i, j) / l_(j, j);
      }
    }
  }
  /// L⁻¹ B
  Wide whiten(Wide b) const {
    for (Index j = 0; j < b.cols(); ++j) {
      for (Index i = 0; i < b.rows(); ++i) {
        for (Index c = 0; c < i; ++c) b(i, j) -= l_(i, c) * b(c, j);
        b(i, j) /= l_(i, i);
      }
    }
    return b;
  }
  /// Aᵀ (K + noise)⁻¹ B
  Wide inner(const Wide& a, const Wide& b) const { return whiten(a).transpose().lazyProduct(whiten(b)); }
  double log_density(const Wide& y) const {
    long double sum = -inner(y, y)(0) / 2;
    for (Index i = 0; i < l_.rows(); ++i) sum -= std::log(l_(i, i) * std::sqrt(2 * std::numbers::pi_v<long double>));
    return static_cast<double>(sum);
  }

 private:
  Wide l_;
};
inline Wide widened(const Matrix& m) { return m.cast<long double>(); }
inline Matrix narrowed(const Wide& m) { return m.cast<double>(); }

inline bool warns_of(const std::vector<std::string>& warnings, const std::string& words) {
  return std::any_of(warnings.begin(), warnings.end(),
                     [&](const std::string& w) { return w.find(words) != std::string::npos; });
}

/// The sets that this processor runs, the plainest first.
inline std::vector<detail::InstructionSet> instruction_sets() {
  std::vector<detail::InstructionSet> sets;
  for (int i = 0; i <= static_cast<int>(detail::best_instruction_set()); ++i)
    sets.push_back(static_cast<detail::InstructionSet>(i));
  return sets;
}

/// Puts the library's global settings back when a test ends, however it ends. Until then, all the threads that the test
/// asks for are started, however few the cores.
struct RestoreSettings {
  RestoreSettings() { detail::pretended_cores = 64; }
  RestoreSettings(const RestoreSettings&) = delete;
  RestoreSettings& operator=(const RestoreSettings&) = delete;
  ~RestoreSettings() {
    detail::requested_threads = 0;
    detail::pretended_cores = 0;
    set_memory_limit(0);
    detail::instruction_set() = detail::best_instruction_set();
  }
};

template <class Body>
void on_every_instruction_set(const Body& body) {
  const RestoreSettings restore;
  for (const detail::InstructionSet set : instruction_sets()) {
    INFO("instruction set " << static_cast<int>(set));
    detail::instruction_set() = set;
    body();
  }
}

}  // namespace gpstack::test::numeric
