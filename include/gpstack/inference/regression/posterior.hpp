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
    solution.solver->marginals(Term(parts->kernel, query.term), x, out, scratch);
  }
  void differentiate(View<const double> x, const Query&, Scratch& scratch, UseMarginals use) const override {
    solution.solver->differentiate(parts->kernel, x, parts->gradient_size, scratch, use);
  }
  std::vector<std::vector<Matrix>> sample(const Matrix& x, const SampleOptions& options) const override {
    std::vector<std::vector<Matrix>> result;
    for (Matrix& draw : solution.solver->sample(parts->kernel, x, options))
      result.emplace_back().push_back(std::move(draw));
    return result;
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
};

}  // namespace gpstack::detail
