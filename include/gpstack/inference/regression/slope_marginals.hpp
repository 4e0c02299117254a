// The posterior of the slopes of an exact GP. With J = ∂k(x, X)/∂x,
//
//   mean = J α          variance_d = ∂²k(a, b)/∂a_d ∂b_d − |L⁻¹ J_d|², at a = b = x
#pragma once

#include <algorithm>
#include <vector>

#include "gpstack/inference/common/path.hpp"
#include "gpstack/inference/regression/solution.hpp"

namespace gpstack::detail {

class SlopePosterior {
 public:
  /// `steps` has a small step along each input.
  SlopePosterior(const RegressionSpec& spec, const Data& data, const Solution& solution, Index latent, Vector steps)
      : spec_(spec), solution_(solution), latent_(latent), steps_(std::move(steps)) {
    const Matrix& inputs = solution.observations.inputs(data);
    Scratch scratch;
    kernel().features(view(inputs), known_.resize(inputs.rows(), kernel().feature_count()), scratch);
    const CorrelatedKernel* const correlated = spec.correlated();
    for (Index t = 0; const AnyKernel& source : correlated != nullptr ? correlated->terms : std::vector{spec.kernel}) {
      const double weight = correlated != nullptr ? correlated->weights_of(t++)(latent) : 1;
      for (AnyKernel& term : terms_of(source)) add_prior(std::move(term), weight * weight, scratch);
    }
  }

  /// Writes the marginals of the slopes of f at one row x, each 1 × inputs.
  void write(View<const double> x, MarginalViews out, Scratch& scratch) const {
    const Scratch::Frame frame(scratch);
    const View<double> jacobian = cross_slopes(x, scratch);
    const Head& head = spec_.head;
    const View<double> level = scratch.zeros<double>(1, head.latents());
    level(0, latent_) = 1;
    out.mean.fill(0);
    head.to_latents_backward(x, {level}, out.mean, unused_gradient(scratch), scratch);
    const double scale = head.scale_of(latent_);
    const View<const double> weights =
        view(solution_.weights).col_range(solution_.observations.stacked ? 0 : latent_, 1);
    for (Index d = 0; d < x.cols; ++d) out.mean(0, d) += scale * dot(jacobian.col_range(d, 1), weights);

    const View<double> rows = scratch.matrix<double>(x.cols, jacobian.rows);
    rows.assign_transposed(jacobian);
    solution_.solver->whiten(rows, scratch);
    const View<double> variance = scratch.matrix<double>(x.cols, 1);
    variance.assign(view(stationary_variance_));
    for (const auto& [term, weight] : others_) add_by_differences(term, weight, x, variance, scratch);
    add_row_dots<double>(variance.data, rows, rows, -1);
    for (Index d = 0; d < x.cols; ++d) out.variance(0, d) = scale * scale * std::max(variance(d, 0), 0.0);
  }

 private:
  const AnyKernel& kernel() const { return solution_.kernel(spec_); }
  Gradient unused_gradient(Scratch& scratch) const { return {scratch.array<double>(spec_.gradient_size).data()}; }

  void add_prior(AnyKernel term, double weight, Scratch& scratch) {
    const NormalForm form = normal_form(term, steps_.size());
    if (!form.is_stationary()) return void(others_.emplace_back(std::move(term), weight));
    const Jet<double> peak = lag_derivatives(form, scratch.array<double>(form.inputs), 2, scratch);
    for (Index d = 0; d < form.inputs; ++d) stationary_variance_(d) -= weight * peak.second(d, d);
  }

  /// Row i is the derivative by x of k(zᵢ, x), from the features of Z. A backward pass gives a sum for each row of x,
  /// so x is repeated, and each copy is paired with one row of Z.
  View<double> slopes_against(const AnyKernel& of, View<const double> z, View<const double> x, Scratch& scratch) const {
    constexpr Index group = 8;
    const View<double> copies = scratch.matrix<double>(z.rows, x.cols);
    for (Index d = 0; d < x.cols; ++d) copies.col_range(d, 1).fill(x(0, d));
    const View<double> f = features_of<double>(of, copies, scratch);
    const View<double> df = scratch.zeros<double>(f.rows, f.cols);
    const View<double> dropped = scratch.zeros<double>(group, f.cols);
    const View<double> identity = scratch.matrix<double>(group, group);
    const Gradient unused = unused_gradient(scratch);
    set_identity(identity);
    for (Index first = 0; first < z.rows; first += group) {
      const Index count = std::min(group, z.rows - first);
      of.tile_backward<double>({z.row_range(first, count), f.row_range(first, count)},
                               identity.block(0, 0, count, count),
                               {dropped.row_range(0, count), df.row_range(first, count)}, unused, scratch);
    }
    const View<double> slopes = scratch.zeros<double>(z.rows, x.cols);
    if (z.rows > 0) of.features_backward<double>(copies, f, df, slopes, unused, scratch);
    return slopes;
  }

  View<double> cross_slopes(View<const double> x, Scratch& scratch) const {
    const View<double> tagged = scratch.matrix<double>(1, x.cols + 1);
    tag_rows(x, latent_, tagged);
    const View<const double> point = solution_.observations.stacked ? tagged : x;
    return slopes_against(kernel(), known_.view(), point, scratch).col_range(0, x.cols);
  }

  /// Central differences in a of the derivative by b. At a kink they double when the step is halved.
  void add_by_differences(const AnyKernel& term, double weight, View<const double> x, View<double> variance,
                          Scratch& scratch) const {
    for (Index d = 0; d < x.cols; ++d) {
      const Scratch::Frame frame(scratch);
      const View<double> a = scratch.matrix<double>(4, x.cols);
      for (Index i = 0; i < 4; ++i) {
        a.row_range(i, 1).assign(x);
        a(i, d) += (i % 2 == 0 ? 1 : -1) * (i < 2 ? 1 : 2) * steps_(d);
      }
      const View<double> slopes = slopes_against(term, features_of<double>(term, a, scratch), x, scratch);
      const double fine = (slopes(0, d) - slopes(1, d)) / (a(0, d) - a(1, d));
      const double coarse = (slopes(2, d) - slopes(3, d)) / (a(2, d) - a(3, d));
      if (fine > 1.5 * std::abs(coarse))
        fail("predict_gradient_f: the kernel ", term.describe(), " is too rough to have slopes; use a smoother one");
      variance(d, 0) += weight * fine;
    }
  }

  const RegressionSpec& spec_;
  const Solution& solution_;
  Index latent_;
  Vector steps_;
  Buffer<double> known_;
  /// The prior variance of the slopes: that of the terms with a stationary normal form, and the other terms.
  Vector stationary_variance_ = Vector::Zero(steps_.size());
  std::vector<std::pair<AnyKernel, double>> others_;
};

}  // namespace gpstack::detail
