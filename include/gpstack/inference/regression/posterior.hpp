// A regression's posterior: its rows and their solution. The solver does all the arithmetic.
#pragma once

#include <memory>
#include <utility>
#include <vector>

#include "gpstack/inference/regression/solution.hpp"

namespace gpstack::detail {

class RegressionPosterior final : public Posterior {
 public:
  RegressionPosterior(const std::shared_ptr<const RegressionSpec>& of, std::shared_ptr<const Data> rows,
                      Solution solved)
      : Posterior(of), parts(of), data(std::move(rows)), solution(std::move(solved)) {}

  void marginals(View<const double> x, const Query& query, MarginalViews out, Scratch& scratch) const override {
    const Term term(parts->kernel, query.term);
    if (!is_stacked()) return solution.solver->marginals(term, x, out, scratch);
    for (Index d = 0; d < head.targets(); ++d) {
      const Scratch::Frame frame(scratch);
      solution.solver->marginals(term, tagged(x, d, scratch),
                                 {out.mean.col_range(d, 1), out.variance ? out.variance.col_range(d, 1) : out.variance},
                                 scratch);
    }
  }

  void differentiate(View<const double> x, const Query& query, Scratch& scratch, UseMarginals use) const override {
    if (!is_stacked()) return solution.solver->differentiate(parts->kernel, x, parts->gradient_size, scratch, use);
    const Scratch::Frame frame(scratch);
    const MarginalViews all = MarginalViews::zeros(1, head.targets(), scratch);
    marginals(x, query, all, scratch);
    use(all, [&](MarginalViews adjoint, View<double> dx) {
      for (Index d = 0; d < head.targets(); ++d) {
        if (adjoint.mean(0, d) == 0 && adjoint.variance(0, d) == 0) continue;
        const Scratch::Frame inner(scratch);
        const View<double> wider = scratch.zeros<double>(1, x.cols + 1);
        solution.solver->differentiate(parts->kernel, tagged(x, d, scratch), parts->gradient_size, scratch,
                                       [&](MarginalViews, Pullback pull_back) {
                                         pull_back({adjoint.mean.col_range(d, 1), adjoint.variance.col_range(d, 1)},
                                                   wider);
                                       });
        dx.add(wider.col_range(0, x.cols));
      }
    });
  }

  std::vector<std::vector<Matrix>> sample(const Matrix& x, const SampleOptions& options) const override {
    const Matrix points = is_stacked() ? stacked_rows(x, {0, head.targets()}) : x;
    std::vector<std::vector<Matrix>> result;
    for (Matrix& draw : solution.solver->sample(parts->kernel, points, options)) {
      draw.resize(x.rows(), head.targets());  // The entries stay, so stacked outputs become columns.
      result.emplace_back().push_back(std::move(draw));
    }
    return result;
  }
  Matrix covariance(const Matrix& x, Index latent) const override {
    return solution.solver->covariance(parts->kernel, is_stacked() ? stacked_rows(x, {latent, 1}) : x);
  }

  Index block_rows(const Query&) const override { return solution.solver->block_rows(); }
  double operations_per_row(const Query&) const override { return solution.solver->operations_per_row(parts->kernel); }
  Matrix typical_input() const override {
    return data->rows() > 0 ? copy_of(view(data->x).row_range(0, 1)) : Matrix::Zero(1, head.inputs());
  }

  /// The same as `spec`, in its own type.
  const std::shared_ptr<const RegressionSpec> parts;
  const std::shared_ptr<const Data> data;
  const Solution solution;

 private:
  bool is_stacked() const { return solution.observations.stacked; }
  static View<double> tagged(View<const double> x, Index output, Scratch& scratch) {
    const View<double> wider = scratch.matrix<double>(x.rows, x.cols + 1);
    tag_rows(x, output, wider);
    return wider;
  }
  static Matrix stacked_rows(const Matrix& x, Range outputs) {
    Matrix all(x.rows() * outputs.count, x.cols() + 1);
    for (Index n = 0; n < outputs.count; ++n)
      tag_rows(view(x), outputs.first + n, view(all).row_range(n * x.rows(), x.rows()));
    return all;
  }
};

}  // namespace gpstack::detail
