// An exact GP on a few chosen points, which is what a `NeighbourGP` predicts with. It lives in scratch memory.
#pragma once

#include <algorithm>
#include <span>

#include "gpstack/inference/neighbours/lane_kernel.hpp"
#include "gpstack/inference/neighbours/places.hpp"
#include "gpstack/inference/regression/solver.hpp"

namespace gpstack::detail {

/// The training rows, or their places if some are repeated.
struct KnownRows {
  const SearchedPoints& points;
  const Readings& readings;
  Jitter jitter;
  /// How many of them one prediction takes.
  Index count{};

  Index size() const { return points.tree.size(); }
  std::span<Neighbour> chosen_for(View<const double> x, Index row, Scratch& scratch) const {
    NeighbourSearch search{points.tree.point_of(x, row, scratch), scratch.array<Neighbour>(count)};
    points.tree.find({&search, 1}, scratch);
    return search.nearest;
  }
};

class LocalGP {
 public:
  /// It knows the chosen rows, and after them the value of g itself at the points `exact`.
  LocalGP(const AnyKernel& kernel, const KnownRows& rows, std::span<const Neighbour> chosen, Scratch& scratch,
          View<const double> exact = {})
      : rows_(rows), chosen_(chosen) {
    const Index noisy = std::ssize(chosen);
    const Index size = noisy + exact.rows;
    const View<double> x = scratch.matrix<double>(size, rows.points.inputs.rows());
    for (Index i = 0; i < noisy; ++i) {
      for (Index d = 0; d < x.cols; ++d) x(i, d) = rows.points.inputs(d, chosen[to_size(i)].position);
    }
    if (exact.rows > 0) x.row_range(noisy, exact.rows).assign(exact);
    features = features_of<double>(kernel, x, scratch);
    factor_ = scratch.matrix<double>(size, size);
    double* const floors = scratch.matrix<double>(size, 1).data;
    least_jitter<double>(kernel, rows.jitter.unit, rows.jitter.share, [&](double share) {
      factor_.fill(0);
      fill_lower<double>(kernel, features, factor_, scratch, narrow_band());
      for (Index i = 0; i < size; ++i) {
        // Values of g that are close together are nearly singular, so they always take a little jitter.
        factor_(i, i) += i < noisy ? rows.readings.noise(chosen[to_size(i)].position) + share * rows.jitter.unit
                                   : std::max(share, 1e-12) * rows.jitter.unit;
        floors[i] = factor_(i, i) * pivot_tolerance<double>(size);
      }
      return cholesky<double>(factor_, floors);
    });
  }

  Index size() const { return factor_.rows; }
  /// These multiply a column by L⁻¹ and by L⁻ᵀ.
  void solve(double* column) const { solve_vector<double>(column, factor_); }
  void solve_transposed(double* column) const { solve_vector_transposed<double>(column, factor_); }

  /// The chosen rows' residuals, with a column for each target.
  View<double> residuals(Scratch& scratch) const {
    const View<double> r = scratch.matrix<double>(std::ssize(chosen_), rows_.readings.residuals.rows());
    for (Index i = 0; i < r.rows; ++i) {
      for (Index t = 0; t < r.cols; ++t) r(i, t) = rows_.readings.residuals(t, chosen_[to_size(i)].position);
    }
    return r;
  }

  /// The mean of a term at one point x is `coefficients`ᵀ times the known values.
  struct Kriging {
    View<double> coefficients{};
    double variance{};
  };
  Kriging at(const Term& term, View<const double> x, Scratch& scratch) const {
    const View<double> f = features_of<double>(term.kernel(), x, scratch);
    const View<double> k = scratch.matrix<double>(size(), 1);
    fill_cross<double>(term.kernel(), features.col_range(term.features.first, term.features.count), f, k, scratch);
    solve(k.data);
    const double variance = diagonal_of<double>(term.kernel(), f, scratch)(0, 0) - dot(k, k);
    solve_transposed(k.data);
    return {k, std::max(variance, 0.0)};
  }

  View<double> features;

 private:
  const KnownRows& rows_;
  std::span<const Neighbour> chosen_;
  View<double> factor_;
};

}  // namespace gpstack::detail
