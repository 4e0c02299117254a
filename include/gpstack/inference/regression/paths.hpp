// Functions drawn from a regression. With a prior draw p, and a draw ε of the noise,
//
//   g(x) = p(x) + k(x, X) (α − C⁻¹ (p(X) + ε))
#pragma once

#include <memory>
#include <utility>
#include <vector>

#include "gpstack/inference/common/path.hpp"
#include "gpstack/inference/common/prior_draw.hpp"
#include "gpstack/inference/regression/evidence.hpp"

namespace gpstack::detail {

/// The part of C's diagonal that is in no function: the noise, the jitter and the kernel's white terms.
inline Vector noise_beside_functions(const RegressionSpec& spec, const Data& data, const Solution& solution) {
  Vector noise = noise_in(spec, data, solution);
  const Observations& seen = solution.observations;
  const Jitter jitter = solution.solver->jitter();
  for (Index e = 0; e < seen.rows; ++e) noise(e) += jitter.share * jitter.unit;
  const auto add_white = [&](const AnyKernel& kernel, const Matrix& mixing) {
    const double white = normal_form(kernel, spec.head.inputs()).white_variance();
    for (Index e = 0; e < seen.rows && white > 0; ++e) {
      if (!seen.is_slope(e)) noise(e) += white * std::pow(mixing(seen.stacked ? seen.column(e) : 0, 0), 2);
    }
  };
  if (const CorrelatedKernel* const correlated = spec.correlated()) {
    for (Index t = 0; const AnyKernel& term : correlated->terms) add_white(term, correlated->weights_of(t++));
  } else {
    add_white(spec.kernel, one_by_one(1));
  }
  return noise;
}

class RegressionPaths {
 public:
  RegressionPaths(std::shared_ptr<const RegressionSpec> spec, const Data& data, const Solution& solution)
      : spec_(std::move(spec)),
        data_(data),
        solution_(solution),
        noise_(noise_beside_functions(*spec_, data, solution)) {
    const Head& head = spec_->head;
    const Observations& seen = solution.observations;
    if (const CorrelatedKernel* const correlated = spec_->correlated()) {
      for (Index t = 0; const AnyKernel& term : correlated->terms)
        sources_.push_back({form_for_draws(term, head.inputs()), correlated->weights_of(t++)});
    } else {
      sources_.push_back({form_for_draws(spec_->kernel, head.inputs()), scaled_identity(head.latents())});
    }
    if (solution.solver->is_dense())
      basis_ = std::make_shared<KernelBasis>(solution.kernel(*spec_), view(seen.inputs(data)), spec_->gradient_size);
  }

  std::shared_ptr<const Path> draw(std::uint64_t key, const SampleOptions& options) const {
    Random random(key);
    const auto path =
        std::make_shared<Drawn>(spec_, PriorDraw(spec_->head.input_scales.get().centre, spec_->head.latents()));
    for (const Source& source : sources_) path->prior.add(source.form, source.mixing, options.frequencies, random);
    if (options.prior || data_.rows() == 0) return path;

    Workers workers;
    Matrix misses = observe(path->prior, random, workers.scratch());
    if (basis_) {
      path->basis = basis_;
      path->weights = solution_.weights;
      solution_.solver->solve_columns(view(misses), workers.scratch());
      add_scaled<double>(view(path->weights), view(misses), -1);
      return path;
    }
    // A solver that is not dense predicts only from weights of its own, but is cheap to make again.
    Matrix residuals = solved_residuals(*spec_, data_, solution_, workers.scratch());
    add_scaled<double>(view(residuals), view(misses), -1);
    path->solver = spec_->solver->blank();
    path->solver->take_inputs(spec_->kernel, data_.x, workers);
    path->solver->factorise(spec_->kernel, noise_in(*spec_, data_, solution_), workers);
    path->solver->solve_weights(residuals, workers);
    return path;
  }

 private:
  /// Independent GPs with one kernel, and the weight of each in each output.
  struct Source {
    NormalForm form;
    Matrix mixing;
  };

  struct Drawn final : Path {
    Drawn(std::shared_ptr<const RegressionSpec> of, PriorDraw from) : spec(std::move(of)), prior(std::move(from)) {}

    void evaluate(View<const double> x, View<double> value, View<double> jacobian, Scratch& scratch) const override {
      value.fill(0);
      jacobian.fill(0);
      if (solver) {
        write_solved(x, value, jacobian, scratch);
      } else if (basis && spec->correlated() == nullptr) {
        basis->add_at(x, view(weights), value, jacobian, scratch);
      } else if (basis) {
        write_stacked(x, value, jacobian, scratch);
      }
      prior.add_at(x, value, jacobian, scratch);
      path_to_latents(*spec, x, value, jacobian, scratch);
    }

    void write_solved(View<const double> x, View<double> value, View<double> jacobian, Scratch& scratch) const {
      solver->marginals(Term(spec->kernel, {}), x, {value}, scratch);
      if (!jacobian) return;
      solver->differentiate_mean(spec->kernel, x, spec->gradient_size, scratch, [&](MarginalViews, Pullback pull_back) {
        for (Index l = 0; l < value.cols; ++l) {
          const Scratch::Frame frame(scratch);
          const MarginalViews adjoint = MarginalViews::zeros(1, value.cols, scratch);
          adjoint.mean(0, l) = 1;
          pull_back(adjoint, jacobian.row_range(l, 1));
        }
      });
    }
    void write_stacked(View<const double> x, View<double> value, View<double> jacobian, Scratch& scratch) const {
      for (Index l = 0; l < value.cols; ++l) {
        const Scratch::Frame frame(scratch);
        const View<double> tagged = scratch.matrix<double>(1, x.cols + 1);
        const View<double> wider = jacobian ? scratch.zeros<double>(1, x.cols + 1) : jacobian;
        tag_rows(x, l, tagged);
        basis->add_at(tagged, view(weights), value.col_range(l, 1), wider, scratch);
        if (jacobian) jacobian.row_range(l, 1).assign(wider);
      }
    }

    std::shared_ptr<const RegressionSpec> spec;
    PriorDraw prior;
    /// The update is a basis with weights, or a solver's mean, or for a draw from the prior neither.
    std::shared_ptr<const KernelBasis> basis;
    Matrix weights;
    std::unique_ptr<Solver> solver;
  };

  /// Returns p(X) + ε, laid out as the solver's residuals.
  Matrix observe(const PriorDraw& prior, Random& random, Scratch& scratch) const {
    const Observations& seen = solution_.observations;
    const Matrix values = prior(view(data_.x), scratch);
    Matrix observed(seen.rows, seen.cols);
    seen.each([&](Index e, Index at, Index) { observed(e) = values(at); });
    Matrix unused = Matrix::Zero(1, 1);
    Matrix slopes = Matrix::Zero(data_.slopes.rows(), data_.slopes.cols());
    for (Index i = 0; i < slopes.rows(); ++i)
      prior.add_at(view(data_.x).row_range(i, 1), view(unused), view(slopes).row_range(i, 1), scratch);
    seen.each_slope(
        [&](Index e, Index row, Index d) { observed(e) = slopes(row, d) * spec_->head.input_scales.spread(d); });
    for (Index e = 0; e < observed.size(); ++e) observed(e) += std::sqrt(noise_(e % seen.rows)) * random.normal();
    return observed;
  }

  std::shared_ptr<const RegressionSpec> spec_;
  const Data& data_;
  const Solution& solution_;
  Vector noise_;
  std::vector<Source> sources_;
  std::shared_ptr<const KernelBasis> basis_;
};

}  // namespace gpstack::detail
