// What every model has between its last GP and the data: output scales, a mean and a likelihood.
#pragma once

#include <utility>

#include "gpstack/kernels/kernel.hpp"
#include "gpstack/likelihoods/interface.hpp"
#include "gpstack/means/mean.hpp"
#include "gpstack/models/data.hpp"

namespace gpstack::detail {

/// Means and variances of latent functions. With S components to a mixture, row i S + c is component c of point i.
struct Beliefs {
  View<double> mean{};
  /// Empty if it is not wanted.
  View<double> variance{};

  static Beliefs zeros(Index rows, Index cols, Scratch& scratch) {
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

/// latent_l(x) = mean_l(x) + output_scale_l · g_l(x), where all the g share one kernel. The first scale is 1, so the
/// kernel's variance is in the units of the first latent.
struct Head {
  AnyMean mean;
  AnyLikelihood likelihood;
  Parameter output_scale{};
  /// Of the data that the model was last given.
  KeptScales input_scales{};
  KeptScales target_scales{};
  LatentLayout layout{};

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
  }

  /// With the scales that are kept.
  void initialize(LikelihoodStart start) {
    start.scales = target_scales.get();
    if (start.targets.cols() == 0) start.targets.resize(0, targets());
    layout = likelihood->initialize(start);
    const Scales& latent = layout.scales;
    mean->initialize({input_scales.get(), {latent.centre.head(located()), latent.spread.head(located())}});
    check_count(output_scale, "output_scale", latents(), "latent output");
    output_scale.start_at(latent.spread / latent.spread(0));
    if (!start.shared_noise || targets() == 1) return;
    // One factorisation serves all columns only if each one's noise grows with its output scale.
    for (Index d = 1; d < targets(); ++d) start.scales.spread(d) = latent.spread(0) * output_scale(d) / output_scale(0);
    likelihood->initialize(start);
  }

  /// The last kernel must explain the targets' spread, and whatever the mean leaves of their level at these inputs.
  KernelStart kernel_start(const Matrix& x) const {
    const Scales& latent = layout.scales;
    Matrix level = Matrix::Zero(std::clamp<Index>(x.rows(), 1, 256), located());
    Scratch scratch;
    if (x.rows() > 0) mean->add(view(x).row_range(0, level.rows()), view(level), scratch);
    double offset = 0;
    for (Index l = 0; l < located() && x.rows() > 0; ++l) {
      offset = std::max(offset, std::abs(view(level).col_range(l, 1).mean() - latent.centre(l)) / latent.spread(l));
    }
    const double unit = latent.spread(0) * latent.spread(0);
    return {.variance = unit * (1 + offset * offset), .variance_unit = unit};
  }

  /// Turns beliefs about g at the rows of x into beliefs about the latents.
  void to_latents(View<const double> x, Beliefs beliefs, Scratch& scratch) const {
    rescale(beliefs);
    if (beliefs.mean.rows == x.rows) return mean->add(x, beliefs.mean.col_range(0, located()), scratch);
    const Scratch::Frame frame(scratch);
    const View<double> level = scratch.zeros<double>(x.rows, located());
    mean->add(x, level, scratch);
    const Index components = beliefs.mean.rows / x.rows;
    for (Index l = 0; l < located(); ++l) {
      for (Index i = 0; i < beliefs.mean.rows; ++i) beliefs.mean(i, l) += level(i / components, l);
    }
  }

  /// Turns the adjoint of those latents into the adjoint of g.
  void to_latents_backward(View<const double> x, Beliefs adjoint, View<double> dx, Gradient gradient,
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

  void rescale(Beliefs beliefs) const {
    for (Index l = 0; l < beliefs.mean.cols; ++l) {
      const double scale = output_scale(l);
      for (Index i = 0; scale != 1 && i < beliefs.mean.rows; ++i) {
        beliefs.mean(i, l) *= scale;
        if (beliefs.variance) beliefs.variance(i, l) *= scale * scale;
      }
    }
  }

  /// What the likelihood sees of one row and one target column.
  Belief belief(Beliefs beliefs, Index row, Index column, double known_noise = 0) const {
    return {&beliefs.mean(row, column), &beliefs.variance(row, column), targets() * beliefs.mean.stride, column,
            known_noise};
  }

  /// Targets for a model that is ready.
  void check_targets(const Matrix& y, Index first_row = 0) const {
    if (y.cols() != targets()) fail("y has ", y.cols(), " columns, but the model was fitted on ", targets());
    likelihood->check(view(y), first_row);
  }

 private:
  Index located() const { return layout.located * targets(); }
};

}  // namespace gpstack::detail
