// Fixed points with positive weights that stand in for a Gaussian input.
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "gpstack/core/errors.hpp"
#include "gpstack/core/random.hpp"
#include "gpstack/core/scratch.hpp"
#include "gpstack/linalg/cholesky.hpp"

namespace gpstack::detail {

/// Returns G, inputs × rank, with covariance = G Gᵀ, and throws if there is none. Pivots are chosen by their share of
/// their own variance, so the units of the inputs do not matter.
inline View<double> root_of(View<const double> covariance, Scratch& scratch) {
  const Index size = covariance.rows;
  const View<double> root = scratch.zeros<double>(size, size);
  const View<double> rest = scratch.matrix<double>(size, size);
  rest.assign(covariance);
  const auto share = [&](Index d) { return covariance(d, d) > 0 ? rest(d, d) / covariance(d, d) : 0; };
  Index rank = 0;
  for (; rank < size; ++rank) {
    Index pivot = 0;
    for (Index d = 1; d < size; ++d) pivot = share(d) > 1.5 * share(pivot) ? d : pivot;
    if (!(share(pivot) > 1e-12)) break;
    for (Index d = 0; d < size; ++d) root(d, rank) = rest(d, pivot) / std::sqrt(rest(pivot, pivot));
    for (Index i = 0; i < size * size; ++i) rest(i % size, i / size) -= root(i % size, rank) * root(i / size, rank);
  }
  for (Index j = 0; j < size; ++j) {
    for (Index i = 0; i < size; ++i) {
      if (std::abs(rest(i, j)) <= 1e-6 * std::sqrt(covariance(i, i)) * std::sqrt(covariance(j, j))) continue;
      fail("propagate: the covariance of x has ", covariance(i, j), " at row ", i, ", column ", j,
           "; give a matrix that is symmetric and positive semi-definite");
    }
  }
  return root.col_range(0, rank);
}

/// Points for N(0, I), with a row for each.
struct SigmaPoints {
  Matrix points{};
  Vector weights{};

  /// The Gauss–Hermite rule, whose nodes are the roots of the orthonormal polynomial hₙ, and whose weights are
  /// 1 / (n hₙ₋₁²). The roots lie over 0.1 apart, and each is found by bisection.
  static SigmaPoints hermite(Index count) {
    const auto polynomial = [](Index degree, double x) {
      double before = 0;
      double value = 1;
      for (Index n = 0; n < degree; ++n) {
        const auto k = static_cast<double>(n);
        before = std::exchange(value, (x * value - std::sqrt(k) * before) / std::sqrt(k + 1));
      }
      return value;
    };
    SigmaPoints rule{Matrix(count, 1), Vector(count)};
    for (Index found = 0, cell = -150; found < count; ++cell) {
      double low = 0.1 * static_cast<double>(cell) + 0.037;
      double high = low + 0.1;
      const bool starts_above = polynomial(count, low) > 0;
      if (starts_above == (polynomial(count, high) > 0)) continue;
      for (int halving = 0; halving < 54; ++halving)
        ((polynomial(count, (low + high) / 2) > 0) == starts_above ? low : high) = (low + high) / 2;
      rule.points(found) = low;
      rule.weights(found++) = 1 / (static_cast<double>(count) * std::pow(polynomial(count - 1, low), 2));
    }
    return rule;
  }

  /// The product of a Gauss–Hermite rule along each dimension.
  static SigmaPoints grid(Index side, Index dimensions) {
    const SigmaPoints line = hermite(side);
    const auto count = static_cast<Index>(std::round(std::pow(side, dimensions)));
    SigmaPoints rule{Matrix(count, dimensions), Vector::Ones(count)};
    for (Index i = 0; i < count; ++i) {
      for (Index d = 0, digits = i; d < dimensions; ++d, digits /= side) {
        rule.points(i, d) = line.points(digits % side);
        rule.weights(i) *= line.weights(digits % side);
      }
    }
    return rule;
  }

  /// A Latin hypercube in opposite pairs, whitened so that all moments up to the third are exact.
  static SigmaPoints hypercube(Index count, Index dimensions) {
    SigmaPoints rule{{}, Vector::Constant(count, 1 / static_cast<double>(count))};
    Matrix factor(dimensions, dimensions);
    const Vector floors = Vector::Constant(dimensions, 1e-3);
    for (std::uint64_t key = 0; key == 0 || !cholesky(view(factor), floors.data()); ++key) {
      rule.points = balanced_normals(count, dimensions, key);
      multiply<double>(view(factor), view(transposed(view(rule.points))), view(rule.points),
                       {.scale = rule.weights(0)});
    }
    solve_rows<double>(view(rule.points), view(factor));
    return rule;
  }
};

/// A rule for each rank of the input's covariance: a grid while the budget allows three points a side, and from there
/// on the first columns of one hypercube.
class SigmaRules {
 public:
  SigmaRules(Index inputs, Index budget) : rules_{{Matrix(1, 0), Vector::Ones(1)}} {
    constexpr double longest_side = 32;
    for (Index rank = 1; rank <= inputs; ++rank) {
      const double side = std::pow(static_cast<double>(budget) + 0.5, 1 / static_cast<double>(rank));
      if (side < 3) {
        rules_.push_back(SigmaPoints::hypercube(std::max(budget / 2 * 2, 4 * inputs), inputs));
        break;
      }
      rules_.push_back(SigmaPoints::grid(static_cast<Index>(std::min(side, longest_side)), rank));
    }
  }

  /// The rule of this rank serves all higher ones.
  Index last_rank() const { return std::ssize(rules_) - 1; }
  const SigmaPoints& operator[](Index rank) const { return rules_[std::min(to_size(rank), rules_.size() - 1)]; }

 private:
  std::vector<SigmaPoints> rules_;
};

}  // namespace gpstack::detail
