// Which rows a regression can best do without.
//
// Given the others, observation i tells ½ log (1 + vᵢ / noiseᵢ) = −½ log (noiseᵢ (C⁻¹)ᵢᵢ) nats about f, where vᵢ is the
// variance that the others leave. Under Gaussian noise the choice never looks at the targets, so the error bars stay
// honest. One that kept the worst predicted rows would collect the noisiest.
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "gpstack/inference/evidence/regression.hpp"
#include "gpstack/inference/regression/paths.hpp"

namespace gpstack::detail {

/// Follows the diagonal of one group's C⁻¹ as observations leave. Without observation r it is less by c², where
/// c = C⁻¹ e_r / √(C⁻¹)_rr, which is one step of a pivoted Cholesky factorisation of C⁻¹.
class RowInformation {
 public:
  /// `data_rows` has the model's row for each of the group's own. At most `most` of those will be dropped.
  RowInformation(const Group& group, const std::vector<Index>& data_rows, Index most)
      : mode_(*group.mode),
        kept_(group.inverse_diagonal),
        noise_(noise_beside_functions(*mode_.parts, *mode_.data, mode_.solution)) {
    const Observations& seen = mode_.solution.observations;
    for (Index e = 0; e < seen.rows; ++e) {
      rows_.push_back(data_rows[to_size(seen.row(e))]);
      noise_(e) = std::max(noise_(e), 1e-14 * solver().jitter().unit);
    }
    const Index per_row = seen.stacked ? mode_.head.targets() : 1 + mode_.data->slopes.cols();
    dropped_.resize(seen.rows, std::min(seen.rows, most * per_row));
    // Rounding builds up, so the diagonal is computed afresh as often as costs O(n²) a change.
    if (!follows_rows() || kept_.changes > seen.rows || 2 * kept_.values.size() < seen.rows) kept_ = {};
    kept_.values.size() == 0 ? compute_afresh() : extend();
  }

  /// Adds the nats that each of the model's rows gives.
  void add_to(std::vector<double>& nats) const {
    for (Index e = 0; e < noise_.size(); ++e) {
      if (rows_[to_size(e)] >= 0) nats[to_size(rows_[to_size(e)])] -= std::log(noise_(e) * kept_.values(e)) / 2;
    }
  }

  void drop(Index row) {
    for (Index e = 0; e < noise_.size(); ++e) {
      if (rows_[to_size(e)] != row) continue;
      const View<double> before = dropped_.view().col_range(0, count_);
      const View<double> column = dropped_.view().col_range(count_++, 1);
      column.fill(0);
      column(e, 0) = 1;
      solver().solve_columns(column, scratch_);
      add_product<double>(column.data, before, before.data + e, before.stride, -1);
      if (!(std::abs(column(e, 0) - kept_.values(e)) < 0.01 * column(e, 0))) kept_.changes = noise_.size();
      const double inverse = column(e, 0) > 0 ? 1 / std::sqrt(column(e, 0)) : 0;
      for (Index i = 0; i < column.rows; ++i) {
        column(i, 0) *= inverse;
        kept_.values(i) = std::max(kept_.values(i) - column(i, 0) * column(i, 0), 1e-16 * kept_.values(i));
      }
      rows_[to_size(e)] = -1;
      ++kept_.changes;
    }
  }

  /// The diagonal of the rows that are left.
  Group::InverseDiagonal remainder() const {
    Group::InverseDiagonal left{Vector(noise_.size() - count_), kept_.changes};
    for (Index e = 0, next = 0; e < noise_.size(); ++e) {
      if (rows_[to_size(e)] >= 0) left.values(next++) = kept_.values(e);
    }
    return left;
  }

 private:
  const Solver& solver() const { return *mode_.solution.solver; }
  /// Whether adding rows only appends to C.
  bool follows_rows() const { return mode_.parts->has_row_shortcuts(*mode_.data); }

  void compute_afresh() {
    Workers workers;
    const std::unique_ptr<InverseCovariance> inverse = solver().inverse();
    inverse->update(workers);
    const Index size = noise_.size();
    kept_.values = Vector(inverse->left_out(Matrix(size, 0), Vector::Zero(size), workers).variance);
    for (Index e = 0; e < size; ++e) kept_.values(e) = 1 / kept_.values(e);
  }

  /// C⁻¹ = L⁻ᵀ L⁻¹, and each appended row adds one row to L⁻¹.
  void extend() {
    const Index old = kept_.values.size();
    kept_.values = Vector(stacked(Matrix(kept_.values), Matrix::Zero(noise_.size() - old, 1)));
    Vector column(noise_.size());
    for (Index e = old; e < column.size(); ++e, ++kept_.changes) {
      view(column).fill(0);
      column(e) = 1;
      solver().whiten_transposed(view(column), scratch_);
      add_entry_products<double>(view(kept_.values), view(column), view(column));
    }
  }

  const RegressionPosterior& mode_;
  Group::InverseDiagonal kept_;
  Vector noise_;
  /// The model's row of each observation, or −1 once it is dropped.
  std::vector<Index> rows_;
  Buffer<double> dropped_;
  Index count_{};
  Scratch scratch_;
};

/// Drops the row that tells least, `count` times, and returns those rows in order. Of rows that tell the same to
/// rounding, the oldest goes.
inline std::vector<Index> least_informative(std::vector<RowInformation>& groups, Index rows, Index count) {
  std::vector<Index> chosen;
  std::vector<double> nats;
  while (std::ssize(chosen) < count) {
    nats.assign(to_size(rows), 0);
    for (const RowInformation& group : groups) group.add_to(nats);
    for (const Index row : chosen) nats[to_size(row)] = HUGE_VAL;
    std::size_t least = 0;
    for (std::size_t i = 1; i < nats.size(); ++i) least = nats[i] < nats[least] - 1e-9 ? i : least;
    chosen.push_back(static_cast<Index>(least));
    for (RowInformation& group : groups) group.drop(chosen.back());
  }
  std::sort(chosen.begin(), chosen.end());
  return chosen;
}

}  // namespace gpstack::detail
