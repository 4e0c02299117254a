// A hidden layer grown from a shallow start, with the last layer collapsed.
//
// With little noise, steps move a hidden layer slowly: the last layer's q must follow every change, or the errors
// explode. Collapsed, it follows at once. So the last hidden layer's whitened mean m is first found by L-BFGS, as the
// peak of N(m | 0, I) times the evidence of a GP on h + A m. The steps then begin from there, and the bound decides
// how much of that warp is worth keeping.
#pragma once

#include <memory>
#include <string>

#include "gpstack/inference/variational/shallow_start.hpp"
#include "gpstack/kernels/warp.hpp"

namespace gpstack::detail {

/// A `FeatureMap` from the columns [h, A] to h + A m. Its backward pass serves m alone.
struct LayerMean {
  Parameter weights{};

  void visit(const Visitor& visitor) { visitor("weights", weights); }
  static std::string describe() { return "layer_mean"; }
  static void initialize(const KernelStart&) {}
  Index feature_count() const { return weights.value().cols(); }

  template <Precision T>
  void features(View<const double> x, View<T> f, Scratch& scratch) const {
    const View<double> h = scratch.matrix<double>(f.rows, f.cols);
    h.assign(x.col_range(0, f.cols));
    multiply<double>(h, x.col_range(f.cols, x.cols - f.cols), view(weights.value()), {.accumulate = true});
    f.assign(h);
  }
  template <Precision T>
  void features_backward(View<const double> x, View<const T>, View<const T> df, View<double>, Gradient gradient,
                         Scratch& scratch) const {
    const View<double> dh = scratch.matrix<double>(df.rows, df.cols);
    dh.assign(df);
    for (Index w = 0; w < df.cols; ++w) {
      add_transposed_product<double>(gradient.matrix(weights).col(w), x.col_range(df.cols, x.cols - df.cols), dh.col(w),
                                     1);
    }
  }
};

/// What each row says of the last layer's inputs h, as a noise variance on each: 1 / Σ (∂g / ∂h)² / noise, with the sum
/// over the targets. The slopes are central differences.
inline Matrix noise_of_inputs(const LayerParts& last, const Matrix& h, const Matrix& noise) {
  constexpr double nudge = 1e-5;
  Scratch scratch;
  LayerFactor<double> factor;
  factor.update(last, scratch);
  const auto mean_at = [&](Index column, double shift) {
    const Scratch::Frame frame(scratch);
    Matrix moved = h;
    for (Index i = 0; i < h.rows(); ++i) moved(i, column) += shift;
    return times(copy_of(whiten(last, factor, Term(last.kernel, {}), view(moved), scratch).a), last.q_mean.value());
  };
  Matrix variances(h.rows(), h.cols());
  for (Index w = 0; w < h.cols(); ++w) {
    const Matrix rise = mean_at(w, nudge) - mean_at(w, -nudge);
    for (Index i = 0; i < h.rows(); ++i) {
      double precision = 1e-12;
      for (Index d = 0; d < noise.cols(); ++d) precision += std::pow(rise(i, d) / (2 * nudge), 2) / noise(i, d);
      variances(i, w) = 1 / precision;
    }
  }
  return variances;
}

/// The spec must be as `start_shallow` needs it, and have a hidden layer. That layer's lengthscales are `length` times
/// the usual ones.
inline void start_grown(LayeredSpec& spec, const Summary& rows, std::uint64_t seed, const EvidencePeak& peak,
                        double length) {
  constexpr double hidden_variance = 0.3;
  constexpr Index climbed_rows = 400;
  constexpr Index most_steps = 60;
  const Matrix h = take_from_peak(spec, rows, seed, peak);
  LayerParts& hidden = spec.layers.end()[-2];
  LayerParts& last = spec.layers.back();
  scale_open(hidden.kernel, Role::About::outputs, hidden_variance / defaults::hidden_variance);
  scale_open(hidden.kernel, Role::About::inputs, length);
  Scratch scratch;
  LayerFactor<double> factor;
  factor.update(hidden, scratch);
  const Data& data = rows.sample.data;
  const Matrix& below = spec.layers.size() == 2 ? data.x : h;
  Data all{Matrix(h.rows(), h.cols() + hidden.size()), beyond_the_mean(spec.head, data), data.known_noise};
  view(all.x).col_range(0, h.cols()).assign(view(h));
  view(all.x)
      .col_range(h.cols(), hidden.size())
      .assign(whiten(hidden, factor, Term(hidden.kernel, {}), view(below), scratch).a);

  const LayerMean map{with_prior(hidden.q_mean.value(), prior::Normal{0, 1})};
  RegressionSpec warped(Warp{map, last.kernel}, peak.spec.head, peak.spec.solver);
  warped.head.mean = erase_mean(ZeroMean{});
  warped.head.input_scales.keep(Scales::standard(all.x.cols()));
  const auto sample = std::make_shared<const Data>(all.subset(random_rows(all.rows(), climbed_rows)));
  warped.initialize(*sample);
  const ParameterList parameters(warped);
  SearchSpace space(parameters, all.x.cols());
  space.given.clear();
  space.largest_variance = 2;
  const Coordinates coordinates(parameters);
  const Candidate top =
      Explorer(std::make_shared<Problem>(Problem{warped, sample}), space, most_steps).climb(coordinates.get());
  coordinates.set(top.point);

  const auto& [found, kernel] = *warped.kernel.as<Warp<LayerMean, AnyKernel>>();
  copy_coordinates(parameters_of(kernel), parameters_of(last.kernel));
  copy_coordinates(parameters_of(*warped.head.likelihood), parameters_of(*spec.head.likelihood));
  Matrix moved(h.rows(), h.cols());
  found.features<double>(view(all.x), view(moved), scratch);
  collapse_last_layer(spec, data, moved, defaults::inducing(data.rows(), h.cols(), false), 0.001);
  // The Laplace approximation gives the hidden layer its covariance.
  collapse(hidden,
           {below, Matrix::Zero(h.rows(), h.cols()), noise_of_inputs(last, moved, noise_of_layer(spec.head, data))});
  hidden.q_mean.mutable_value() = found.weights.value();
}

}  // namespace gpstack::detail
