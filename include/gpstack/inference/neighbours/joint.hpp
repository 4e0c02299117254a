// The joint posterior at many points, in linear time.
//
// The points are put in a random order. Each one's deviation from its predicted mean is conditioned on the training
// rows that predict it, whose deviations are zero, and on the nearest earlier points:
//
//   deviationᵢ = Σⱼ bᵢⱼ deviationⱼ + sᵢ zᵢ          for independent standard normals z
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "gpstack/core/limits.hpp"
#include "gpstack/core/order.hpp"
#include "gpstack/inference/neighbours/local.hpp"

namespace gpstack::detail {

class JointDeviations {
 public:
  /// Each point is conditioned on `neighbours` earlier ones, or on all of them if the points are few.
  JointDeviations(const AnyKernel& kernel, const KnownRows& rows, const Matrix& x, Index neighbours, Workers& workers)
      : tree_(view(x), Metric(kernel, x).axes(), workers),
        earlier_(nearest_rows(tree_, x.rows() <= few_points ? few_points : neighbours, Among::earlier, workers)),
        order_(first_indices(x.rows())),
        coefficients_(earlier_.width(), x.rows()),
        spreads_(x.rows()) {
    std::ranges::sort(order_, {}, [&](Index at) { return tree_.rank_at(at); });
    const Index size = rows.count + earlier_.width();
    const Term whole(kernel, {});
    workers.run(x.rows(), product_of(x.rows(), size, size, size + 100), [&](Index at, Scratch& scratch) {
      const std::span<const std::int32_t> before = earlier_.of(at);
      const View<double> points = scratch.matrix<double>(std::ssize(before), x.cols());
      for (Index j = 0; j < points.rows; ++j)
        points.row_range(j, 1).assign(view(x).row_range(tree_.row_at(before[to_size(j)]), 1));
      const Index row = tree_.row_at(at);
      const LocalGP local(kernel, rows, rows.chosen_for(view(x), row, scratch), scratch, points);
      const LocalGP::Kriging kriging = local.at(whole, view(x).row_range(row, 1), scratch);
      std::copy_n(kriging.coefficients.data + rows.count, points.rows, view(coefficients_).col(at));
      spreads_(at) = std::sqrt(kriging.variance);
    });
  }

  static double bytes(Index points, Index columns, Index neighbours) {
    return product_of(points, 12 * std::min(points, neighbours) + 8 * columns + 160);
  }

  /// Turns a column z, with an entry for each point, into deviations: z ← R z.
  void colour(double* z) const {
    for (const Index at : order_) {
      double sum = spreads_(at) * z[tree_.row_at(at)];
      for (Index j = 0; const std::int32_t other : earlier_.of(at))
        sum += coefficients_(j++, at) * z[tree_.row_at(other)];
      z[tree_.row_at(at)] = sum;
    }
  }

  /// Returns the diagonal of R Rᵀ. For many points it is estimated from 512 draws, to about 3% in the deviation.
  Vector variances(Workers& workers) const {
    constexpr Index groups = 8;
    const Index size = tree_.size();
    const bool exactly = size <= 2048;
    const Index columns = exactly ? size : 512;
    Matrix squares = Matrix::Zero(size, groups);
    workers.run(groups, product_of(columns, size, 4 * earlier_.width()), [&](Index group, Scratch& scratch) {
      const View<double> z = scratch.matrix<double>(size, 1);
      for (Index j = group; j < columns; j += groups) {
        Random signs(key_of(j));
        for (Index i = 0; i < size; ++i)
          z(i, 0) = exactly ? double(i == j) : 2 * static_cast<double>(signs.below(2)) - 1;
        colour(z.data);
        for (Index i = 0; i < size; ++i) squares(i, group) += z(i, 0) * z(i, 0);
      }
    });
    Vector result(size);
    for (Index i = 0; i < size; ++i)
      result(i) = view(squares).row_range(i, 1).sum() / static_cast<double>(exactly ? 1 : columns);
    return result;
  }

  /// Returns the covariance R Rᵀ.
  Matrix covariance(Workers& workers) const {
    const Index size = tree_.size();
    Matrix result = Matrix::Identity(size, size);
    const auto colour_columns = [&] {
      workers.run(size, product_of(size, size, 4 * earlier_.width()),
                  [&](Index j, Scratch&) { colour(view(result).col(j)); });
    };
    colour_columns();
    result = transposed(view(result));
    colour_columns();
    return result;
  }

 private:
  static constexpr Index few_points = 200;

  KdTree tree_;
  NeighbourLists earlier_;
  /// The positions by rank.
  std::vector<Index> order_;
  /// b and s, by position.
  Matrix coefficients_;
  Vector spreads_;
};

}  // namespace gpstack::detail
