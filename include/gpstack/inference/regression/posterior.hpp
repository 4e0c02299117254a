// A regression's posterior: its rows and their solution. The solver does all the arithmetic.
#pragma once

#include <memory>
#include <utility>
#include <vector>

#include "gpstack/inference/regression/paths.hpp"
#include "gpstack/inference/regression/slope_marginals.hpp"

namespace gpstack::detail {

class RegressionPosterior final : public Posterior {
 public:
  RegressionPosterior(const std::shared_ptr<const RegressionSpec>& of, std::shared_ptr<const Data> rows,
                      Solution solved)
      : Posterior(of), parts(of), data(std::move(rows)), solution(std::move(solved)) {}

  void marginals(View<const double> x, const Query& query, MarginalViews out, Scratch& scratch) const override {
    const Term term(query.term ? parts->kernel : kernel(), query.term);
    if (query.term && solution.with_slopes) {
      // Every term has the same features under a `SlopeKernel`.
      const AnyKernel own = SlopeKernel(term.kernel(), head.input_scales.get(), SlopeKernel::Pull::inputs);
      return solution.solver->marginals(Term(own, {}), x, out, scratch);
    }
    if (!is_stacked()) return solution.solver->marginals(term, x, out, scratch);
    for (Index d = 0; d < head.targets(); ++d) {
      const Scratch::Frame frame(scratch);
      solution.solver->marginals(term, tagged(x, d, scratch),
                                 {out.mean.col_range(d, 1), out.variance ? out.variance.col_range(d, 1) : out.variance},
                                 scratch);
    }
  }

  void differentiate(View<const double> x, const Query& query, Scratch& scratch, UseMarginals use) const override {
    const auto differentiate_at = [&](View<const double> point, UseMarginals own) {
      const auto verb = query.mean_slopes_only ? &Solver::differentiate_mean : &Solver::differentiate;
      ((*solution.solver).*verb)(kernel(), point, parts->gradient_size, scratch, own);
    };
    if (!is_stacked()) return differentiate_at(x, use);
    const Scratch::Frame frame(scratch);
    const MarginalViews all = MarginalViews::zeros(1, head.targets(), scratch);
    if (!query.mean_slopes_only) marginals(x, query, all, scratch);
    use(all, [&](MarginalViews adjoint, View<double> dx) {
      for (Index d = 0; d < head.targets(); ++d) {
        if (adjoint.mean(0, d) == 0 && adjoint.variance(0, d) == 0) continue;
        const Scratch::Frame inner(scratch);
        const View<double> wider = scratch.zeros<double>(1, x.cols + 1);
        differentiate_at(tagged(x, d, scratch), [&](MarginalViews, Pullback pull_back) {
          pull_back({adjoint.mean.col_range(d, 1), adjoint.variance.col_range(d, 1)}, wider);
        });
        dx.add(wider.col_range(0, x.cols));
      }
    });
  }

  std::vector<std::vector<Matrix>> sample(const Matrix& x, const SampleOptions& options) const override {
    const Matrix points = is_stacked() ? stacked_rows(x, {0, head.targets()}) : x;
    std::vector<std::vector<Matrix>> result;
    for (Matrix& draw : solution.solver->sample(kernel(), points, options)) {
      draw.resize(x.rows(), head.targets());  // The entries stay, so stacked outputs become columns.
      result.emplace_back().push_back(std::move(draw));
    }
    return result;
  }
  Matrix covariance(const Matrix& x, Index latent) const override {
    return solution.solver->covariance(kernel(), is_stacked() ? stacked_rows(x, {latent, 1}) : x);
  }

  /// Only correlated outputs have any.
  void add_cross_covariances(View<const double> x, double weight, View<double> sum, Scratch& scratch) const override {
    if (!is_stacked()) return;
    const Scratch::Frame frame(scratch);
    const View<double> outputs = scratch.matrix<double>(sum.rows, x.cols + 1);
    for (Index d = 0; d < sum.rows; ++d) tag_rows(x, d, outputs.row_range(d, 1));
    const View<double> f = features_of<double>(kernel(), outputs, scratch);
    const View<double> known = features_of<double>(kernel(), view(solution.observations.inputs(*data)), scratch);
    const View<double> cross = scratch.matrix<double>(f.rows, known.rows);
    const View<double> k = scratch.matrix<double>(f.rows, f.rows);
    fill_cross<double>(kernel(), f, known, cross, scratch);
    fill_cross<double>(kernel(), f, f, k, scratch);
    solution.solver->whiten(cross, scratch);
    multiply<double>(k, cross, cross, {.scale = -1, .accumulate = true, .transposed = true});
    for (Index b = 0; b < k.cols; ++b) {
      for (Index a = 0; a < k.rows; ++a)
        sum(a, b) += a == b ? 0 : weight * head.scale_of(a) * head.scale_of(b) * k(a, b);
    }
  }

  PathMaker paths(const SampleOptions& options) const override {
    return [options, all = RegressionPaths(parts, *data, solution)](std::uint64_t key, Index) {
      return all.draw(key, options);
    };
  }

  SlopeMarginals slope_marginals(Index latent) const override {
    if (!solution.solver->is_dense()) return Posterior::slope_marginals(latent);
    Regularity in_double;
    in_double.set_steps(*parts, step_share(true));
    const auto slopes = std::make_shared<SlopePosterior>(*parts, *data, solution, latent, std::move(in_double.steps));
    return [slopes](View<const double> x, MarginalViews out, Scratch& scratch) { slopes->write(x, out, scratch); };
  }

  /// An approximation changes in jumps, which a shorter step seldom crosses.
  Regularity regularity() const override {
    Regularity all;
    all.add(is_stacked() ? parts->correlated()->terms.front() : parts->kernel, solution.with_slopes.has_value());
    all.set_steps(*parts, solution.solver->is_exact() ? step_share(solution.solver->is_double()) : 1e-7);
    return all;
  }

  std::vector<Expansion> expansions() const override {
    if (!solution.solver->is_dense() || is_stacked() || solution.with_slopes) return {};
    const auto explained = [this] {
      const Index n = data->rows();
      check_memory(product_of(24, n, n), text("propagate on ", n, " rows"), "thin the model");
      Scratch scratch;
      Matrix root = scaled_identity(n);
      solution.solver->whiten(view(root), scratch);
      std::vector<Matrix> inverse(1, Matrix(n, n));
      multiply<double>(view(inverse[0]), view(root), view(root),
                       {.transposed = true, .left = Shape::upper, .right = Shape::lower});
      return inverse;
    };
    return {{spec.get(), normal_form(parts->kernel, head.inputs()), view(data->x), solution.weights, explained}};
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
  const AnyKernel& kernel() const { return solution.kernel(*parts); }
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
