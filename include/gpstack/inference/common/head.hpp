// What every model has between its last GP and the data: output scales, a mean and a likelihood.
#pragma once

#include "gpstack/inference/common/data.hpp"
#include "gpstack/kernels/kernel.hpp"
#include "gpstack/likelihoods/interface.hpp"
#include "gpstack/means/mean.hpp"

namespace gpstack::detail {

/// Means and variances of latent functions. With S components to a mixture, row i S + c is component c of point i.
struct MarginalViews {
  View<double> mean{};
  /// Empty if it is not wanted.
  View<double> variance{};

  static MarginalViews zeros(Index rows, Index cols, Scratch& scratch) {
    return {scratch.zeros<double>(rows, cols), scratch.zeros<double>(rows, cols)};
  }
};

/// Scales kept as hidden parameters, so that they are saved with the rest.
struct KeptScales {
  Parameter centre{};
  Parameter spread{};

  void visit(const Visitor& visitor) {
    visitor("centre", centre, role::origin);
    visitor("spread", spread, {.sign = Role::Sign::positive, .constant = true, .hidden = true});
  }
  void keep(const Scales& scales) {
    centre.mutable_value() = Matrix(scales.centre);
    spread.mutable_value() = Matrix(scales.spread);
  }
  Scales get() const { return {copy_of(entries(centre.value())), copy_of(entries(spread.value()))}; }
};

/// The map from the last GP to the data. Latent function l is
///
///   f_l(x) = mean_l(x) + output_scale_l · g_l(x)          y ~ likelihood(f)
///
/// where the g are zero-mean GPs that share one kernel. The first scale starts at 1 and none is learned, so the
/// kernel's variance is in the units of the first latent.
struct Head {
  AnyMean mean;
  AnyLikelihood likelihood;
  Parameter output_scale{};
  /// The centres and spreads of the columns of X and y, from which the parts take their units and starting values.
  KeptScales input_scales{};
  KeptScales target_scales{};
  LatentLayout layout{};
  /// Whether NaN in y is a value that was not measured.
  bool takes_gaps{};
  /// It is 1 for each idle column, or unset if there is none. The columns share a kernel, so a constant one would be
  /// given the others' variance, and its own likelihood would grow without end as that variance shrank. So it takes no
  /// part in the fit, and is predicted with this share of its deviations.
  Parameter idle{};
  static constexpr double idle_share = 1e-6;
  /// Whether NaN in X is a missing cell.
  bool takes_missing_inputs{};

  Index inputs() const { return input_scales.centre.size(); }
  Index targets() const { return target_scales.centre.size(); }
  Index latents() const { return layout.latents * targets(); }
  Index outputs() const { return layout.outputs * targets(); }

  void visit(const Visitor& visitor) {
    mean->visit(visitor.enter("mean"));
    likelihood->visit(visitor.enter("likelihood"));
    visitor("output_scale", output_scale,
            {.sign = Role::Sign::positive, .constant = true, .hidden = output_scale.size() <= 1});
    input_scales.visit(visitor.enter("inputs"));
    target_scales.visit(visitor.enter("targets"));
    visitor("targets.idle", idle, {.constant = true, .hidden = true});
  }

  /// Starts what is unset in the likelihood, the mean and the output scales, from the kept scales, and sets the layout.
  void initialize(LikelihoodStart start) {
    start.scales = target_scales.get();
    if (start.targets.cols() == 0) start.targets.resize(0, targets());
    check_shape(idle, "targets.idle", targets());
    start.noise_factors = Vector::Ones(idle.size());
    for (Index d = 0; d < idle.size(); ++d) start.noise_factors(d) = is_idle(d) ? idle_share * idle_share : 1;
    layout = likelihood->initialize(start);
    const Scales& latent = layout.scales;
    mean->initialize({input_scales.get(), {latent.centre.head(located()), latent.spread.head(located())}});
    check_count(output_scale, "output_scale", latents(), "latent output");
    // A latent that has no mean, such as a log noise, would overflow under a kernel that must reach a distant level.
    Vector scales = latent.spread / latent.spread(0);
    for (Index l = located(); l < latents(); ++l)
      scales(l) /= std::max(1.0, offset_of_mean(transposed(view(input_scales.centre.value()))));
    output_scale.start_at(scales);
    if (!start.shared_noise || targets() == 1) return;
    // One factorisation serves all columns only if each one's noise grows with its output scale.
    for (Index d = 1; d < targets(); ++d) start.scales.spread(d) = latent.spread(0) * output_scale(d) / output_scale(0);
    likelihood->initialize(start);
  }

  /// Marks each column that is constant beside others that vary, if the mean function meets it from its start. The
  /// scales must have been kept, and be those of all rows.
  void find_idle_columns(const Data& sample) {
    idle = {};
    const Scales scales = target_scales.get();
    Matrix constant = Matrix::Zero(targets(), 1);
    for (Index d = 0; d < targets() && targets() > 1 && sample.rows() > 1; ++d) {
      const bool is_flat = scales.spread(d) == (scales.centre(d) == 0 ? 1 : std::abs(scales.centre(d)));
      constant(d) = is_flat && !varies(view(sample.y).col_range(d, 1)) ? 1 : 0;
    }
    if (!varies(view(constant)) || !likelihood->traits().gaussian) return;
    AnyMean fresh = mean;
    for (const Named& entry : parameters_of(*fresh)) entry.parameter->restart();
    fresh->initialize({input_scales.get(), scales});
    Matrix level = Matrix::Zero(std::min<Index>(sample.rows(), 256), targets());
    Scratch scratch;
    fresh->add(view(sample.x).row_range(0, level.rows()), view(level), scratch);
    for (Index d = 0; d < targets(); ++d) {
      if (varies(view(level).col_range(d, 1)) || level(0, d) != scales.centre(d)) constant(d) = 0;
    }
    if (varies(view(constant))) idle.mutable_value() = constant;
  }
  bool is_idle(Index column) const { return column < idle.size() && idle(column) != 0; }
  /// What multiplies g in a prediction.
  double scale_of(Index latent) const { return output_scale(latent) * (is_idle(latent) ? idle_share : 1); }

  /// How far the mean function at these inputs lies from the targets' centre, in spreads of the targets.
  double offset_of_mean(const Matrix& x) const {
    const Scales& latent = layout.scales;
    Matrix level = Matrix::Zero(std::clamp<Index>(x.rows(), 1, 256), located());
    Scratch scratch;
    if (x.rows() > 0) mean->add(view(x).row_range(0, level.rows()), view(level), scratch);
    double offset = 0;
    for (Index l = 0; l < located() && x.rows() > 0; ++l) {
      offset = std::max(offset, std::abs(view(level).col_range(l, 1).mean() - latent.centre(l)) / latent.spread(l));
    }
    return offset;
  }

  /// The last kernel must explain the targets' spread s, and any offset d of the mean function from their centre at
  /// these inputs. So its variance starts at s² + d².
  KernelStart kernel_start(const Matrix& x) const {
    const double offset = offset_of_mean(x);
    const double unit = layout.scales.spread(0) * layout.scales.spread(0);
    return {.variance = unit * (1 + offset * offset), .variance_unit = unit};
  }

  /// Turns marginals of g at the rows of x into marginals of the latents.
  void to_latents(View<const double> x, MarginalViews marginals, Scratch& scratch) const {
    rescale(marginals);
    if (marginals.mean.rows == x.rows) return mean->add(x, marginals.mean.col_range(0, located()), scratch);
    const Scratch::Frame frame(scratch);
    const View<double> level = scratch.zeros<double>(x.rows, located());
    mean->add(x, level, scratch);
    const Index components = marginals.mean.rows / x.rows;
    for (Index l = 0; l < located(); ++l) {
      for (Index i = 0; i < marginals.mean.rows; ++i) marginals.mean(i, l) += level(i / components, l);
    }
  }

  /// The backward pass of `to_latents`. It turns the adjoint of f into that of g in place, and adds the mean function's
  /// share to dx and the gradient.
  void to_latents_backward(View<const double> x, MarginalViews adjoint, View<double> dx, Gradient gradient,
                           Scratch& scratch) const {
    const Scratch::Frame frame(scratch);
    const View<double> level = scratch.zeros<double>(x.rows, located());
    const Index components = adjoint.mean.rows / x.rows;
    for (Index l = 0; l < located(); ++l) {
      for (Index i = 0; i < adjoint.mean.rows; ++i) level(i / components, l) += adjoint.mean(i, l);
    }
    mean->add_backward(x, level, dx, gradient, scratch);
    rescale(adjoint);
  }

  void rescale(MarginalViews marginals) const {
    for (Index l = 0; l < marginals.mean.cols; ++l) {
      const double scale = scale_of(l);
      for (Index i = 0; scale != 1 && i < marginals.mean.rows; ++i) {
        marginals.mean(i, l) *= scale;
        if (marginals.variance) marginals.variance(i, l) *= scale * scale;
      }
    }
  }

  /// What the likelihood sees of one row and one target column.
  RowMarginal marginal(MarginalViews marginals, Index row, Index column, double known_noise = 0) const {
    return {&marginals.mean(row, column), &marginals.variance(row, column), targets() * marginals.mean.stride, column,
            known_noise};
  }

  void check_inputs(View<const double> x) const { detail::check_inputs(x, inputs(), takes_missing_inputs); }
  /// Throws unless y has the model's number of columns, and values that the likelihood can take.
  void check_targets(const Matrix& y, Index first_row = 0) const {
    if (y.cols() != targets()) fail("y has ", y.cols(), " columns, but the model was fitted on ", targets());
    likelihood->check(view(y), first_row);
  }

 private:
  /// How many latents, from the first, the mean function is added to.
  Index located() const { return layout.located * targets(); }
};

}  // namespace gpstack::detail
