// A `NeighbourGP`'s predictions. Each is that of an exact GP on the rows around its point.
#pragma once

#include <algorithm>
#include <memory>
#include <vector>

#include "gpstack/inference/common/draws.hpp"
#include "gpstack/inference/neighbours/graph.hpp"
#include "gpstack/inference/neighbours/joint.hpp"
#include "gpstack/inference/neighbours/reach.hpp"
#include "gpstack/inference/regression/slopes.hpp"

namespace gpstack::detail {

/// The half of the neighbour solver that reads the rows. `VecchiaSolver` is the half that takes them in.
class NeighbourPredictions : public Solver {
 public:
  Index block_rows() const override { return 32; }
  double operations_per_row(const AnyKernel& kernel) const override {
    const Index count = known_rows().count;
    return product_of(count, count, static_cast<double>(count) + entry_operations(kernel)) + 1000;
  }

  void marginals(const Term& term, View<const double> x, MarginalViews out, Scratch& scratch) const override {
    const KnownRows rows = known_rows();
    for (Index i = 0; i < x.rows; ++i) {
      const Scratch::Frame frame(scratch);
      const LocalGP local(term.whole(), rows, rows.chosen_for(x, i, scratch), scratch);
      const LocalGP::Kriging kriging = local.at(term, x.row_range(i, 1), scratch);
      const View<double> residuals = local.residuals(scratch);
      for (Index t = 0; t < residuals.cols; ++t) out.mean(i, t) = dot(kriging.coefficients, residuals.col_range(t, 1));
      if (out.variance) out.variance.row_range(i, 1).fill(kriging.variance);
    }
  }

  /// The slopes hold the chosen rows fixed, so they do not see the small steps where those change.
  void differentiate(const AnyKernel& kernel, View<const double> x, Index gradient_size, Scratch& scratch,
                     UseMarginals use) const override {
    const Scratch::Frame frame(scratch);
    const KnownRows rows = known_rows();
    const LocalGP local(kernel, rows, rows.chosen_for(x, 0, scratch), scratch);
    const View<double> weights = local.residuals(scratch);
    for (Index t = 0; t < weights.cols; ++t) {
      local.solve(weights.col(t));
      local.solve_transposed(weights.col(t));
    }
    differentiate_prediction<double>(kernel, local.features, weights, local, x, gradient_size, scratch, use);
  }

  /// It has the correlations of the draws, and the variances of `marginals`.
  Matrix covariance(const AnyKernel& kernel, const Matrix& x) const override {
    Workers workers;
    Matrix result = JointDeviations(kernel, known_rows(), x, neighbours_, workers).covariance(workers);
    const Matrix variances = marginals_at(kernel, x, workers).variance;
    Vector factors(x.rows());
    for (Index i = 0; i < x.rows(); ++i) factors(i) = result(i, i) > 0 ? std::sqrt(variances(i) / result(i, i)) : 0;
    for (Index j = 0; j < x.rows(); ++j) {
      for (Index i = j; i < x.rows(); ++i)
        result(i, j) = i == j ? variances(i) : result(i, j) * factors(i) * factors(j);
    }
    mirror_lower(view(result));
    return result;
  }

  std::vector<Matrix> sample(const AnyKernel& kernel, const Matrix& x, const SampleOptions& options) const override {
    check_memory(JointDeviations::bytes(x.rows(), x.cols(), neighbours_),
                 text("a joint result at ", x.rows(), " points"), "use fewer points");
    Workers workers;
    KnownRows rows = known_rows();
    if (options.prior) rows.count = 0;
    const JointDeviations deviations(kernel, rows, x, neighbours_, workers);
    const Index targets = readings_.residuals.rows();
    Marginals known{Matrix::Zero(x.rows(), targets)};
    // Earlier points pass on what their own rows say, so the deviations are scaled to the variances of `marginals`.
    Vector factors = Vector::Ones(x.rows());
    if (rows.count > 0) {
      known = marginals_at(kernel, x, workers);
      factors = deviations.variances(workers);
      for (Index i = 0; i < x.rows(); ++i) factors(i) = factors(i) > 0 ? std::sqrt(known.variance(i) / factors(i)) : 0;
    }
    std::vector<Matrix> draws(to_size(options.count), known.mean);
    const Index columns = options.count * targets;
    workers.run(columns, product_of(columns, x.rows(), 10 * neighbours_), [&](Index column, Scratch& scratch) {
      const View<double> z = scratch.matrix<double>(x.rows(), 1);
      fill_normal(z, options.seed, column);
      deviations.colour(z.data);
      multiply_entries<double>(z, z, view(factors));
      view(draws[to_size(column / targets)]).col_range(column % targets, 1).add(z);
    });
    return draws;
  }

  void check_approximation(const AnyKernel& kernel, FitReport& report) const override {
    check_reach(kernel, known_rows(), report);
  }

 protected:
  NeighbourPredictions(Index neighbours, Index prediction_neighbours)
      : neighbours_(neighbours), prediction_neighbours_(prediction_neighbours) {}

  Index neighbours_;
  Index prediction_neighbours_;
  std::shared_ptr<const NeighbourGraph> graph_;
  /// Of the rows, and of the graph's places if it has any.
  Readings readings_;
  Readings pooled_;
  Jitter jitter_;

 private:
  KnownRows known_rows() const {
    const SearchedPoints& points = graph_->places ? graph_->places->points : *graph_;
    return {points, graph_->places ? pooled_ : readings_, jitter_,
            std::min(prediction_neighbours_, points.tree.size())};
  }

  Marginals marginals_at(const AnyKernel& kernel, const Matrix& x, Workers& workers) const {
    Marginals result{Matrix(x.rows(), readings_.residuals.rows()), Matrix(x.rows(), 1)};
    workers.run(x.rows(), product_of(x.rows(), operations_per_row(kernel)), [&](Index i, Scratch& scratch) {
      marginals(Term(kernel, {}), view(x).row_range(i, 1),
                {view(result.mean).row_range(i, 1), view(result.variance).row_range(i, 1)}, scratch);
    });
    return result;
  }
};

}  // namespace gpstack::detail
