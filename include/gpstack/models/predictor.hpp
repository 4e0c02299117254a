// Predictions one point at a time, for control loops and optimisers.
#pragma once

#include <cmath>
#include <limits>
#include <memory>
#include <optional>

#include "gpstack/models/model.hpp"

namespace gpstack {

/// Derivatives with respect to the input, outputs × inputs, in the units of the data.
struct Slopes {
  Matrix mean{};
  /// Of the whole predictive variance. With `Gaussian` noise it equals that of the epistemic variance.
  Matrix variance{};
};

struct PredictorOptions {
  /// Paths through a deep model's hidden layers; the model's own number if unset. Latency is proportional to it.
  std::optional<Index> draws{};
};

/// A snapshot of a model, which nothing done to the model afterwards affects. It has its own scratch space, so each
/// thread needs its own copy. It starts no threads, and once the caller's results have their size it does not allocate.
/// A prediction is a deterministic, smooth function of the input.
class Predictor {
 public:
  template <IsModel M>
  explicit Predictor(const M& model, const PredictorOptions& options = {})
      : posterior_(detail::Access::inference(model).posterior()) {
    detail::Access::inference(model).ready("Predictor");
    draws_ = options.draws ? detail::base_draws(*options.draws, posterior_->hidden_width()) : posterior_->draws;
    // Without hidden layers the components are not paths, and all of them count.
    if (posterior_->hidden_width() == 0) draws_ = Matrix(posterior_->draws);
    warm_up();
  }
  Predictor(const Predictor& other) : posterior_(other.posterior_), draws_(other.draws_) { warm_up(); }
  Predictor(Predictor&&) noexcept = default;
  Predictor& operator=(const Predictor& other) { return *this = Predictor(other); }
  Predictor& operator=(Predictor&&) noexcept = default;
  ~Predictor() = default;

  /// x is a row or a column. With `Gaussian` noise this skips the variance, and so costs an exact GP O(n), not O(n²).
  template <Dense X>
  void mean(const X& x, Vector& result) {
    take(x);
    mean_here(result);
    check(view(result));
  }
  /// Each matrix of the result is 1 × outputs.
  template <Dense X>
  void predict(const X& x, Prediction& result) {
    take(x);
    predict_here(result);
    check(view(result.mean));
    check(view(result.variance));
  }
  template <Dense X>
  void gradient(const X& x, Slopes& slopes) {
    gradient(x, spare_, slopes);
  }
  /// Gives the prediction too, which the gradient computes anyway.
  template <Dense X>
  void gradient(const X& x, Prediction& prediction, Slopes& slopes) {
    take(x);
    gradient_here(prediction, slopes);
    for (const Matrix* part : {&prediction.mean, &prediction.variance, &slopes.mean}) check(view(*part));
  }

 private:
  const detail::Head& head() const { return posterior_->head; }

  template <Dense X>
  void take(const X& x) {
    if (x.size() != x_.size() || std::min(x.rows(), x.cols()) != 1) {
      detail::fail("Predictor: x is ", x.rows(), " x ", x.cols(), "; give one point, a vector of ", x_.size());
    }
    // An expression such as A * x has no entries until it is assigned. A product is written straight into place.
    Eigen::Map<Matrix>(x_.data(), x.rows(), x.cols()).noalias() = x.derived().matrix().template cast<double>();
    detail::check_finite(view(x_), "x", head().takes_missing_inputs);
  }

  /// A heavy-tailed likelihood may have an infinite variance, so only NaN is an error.
  static void check(View<const double> result) {
    if (!std::isnan(result.sum())) return;
    detail::fail<NumericalError>("Predictor: the result is not a number; the kernel or the mean is undefined at x");
  }

  /// Makes each kind of call once, so that the scratch has all the memory that later calls need.
  void warm_up() {
    x_ = posterior_->typical_input();
    Vector mean;
    Slopes slopes;
    mean_here(mean);
    predict_here(spare_);
    gradient_here(spare_, slopes);
    if (head().takes_missing_inputs) {
      view(x_).fill(std::numeric_limits<double>::quiet_NaN());
      mean_here(mean);
      predict_here(spare_);
    }
    scratch_.tape().reserve_headroom();
  }

  detail::MarginalViews latents(bool with_variance) {
    detail::MarginalViews marginals = detail::MarginalViews::zeros(draws_.rows(), head().latents(), scratch_);
    if (!with_variance) marginals.variance = {};
    posterior_->marginals(view(x_), {&draws_}, marginals, scratch_);
    head().to_latents(view(x_), marginals, scratch_);
    return marginals;
  }

  void write(detail::MarginalViews marginals, Prediction& result) {
    detail::resize(result, 1, head().outputs());
    for (Index column = 0; column < head().targets(); ++column) {
      detail::write_moments(head(), 0, {head().marginal(marginals, 0, column), draws_.rows()}, result, scratch_);
    }
  }

  void mean_here(Vector& result) {
    const Scratch::Frame frame(scratch_);
    const detail::FlushSubnormals flush;
    const bool gaussian = head().likelihood->traits().gaussian;
    const detail::MarginalViews marginals = latents(!gaussian);
    if (!gaussian) write(marginals, spare_);
    detail::resize(result, head().outputs());
    for (Index o = 0; o < result.size(); ++o) {
      result(o) = gaussian ? Eigen::Map<const Vector>(marginals.mean.col(o), draws_.rows()).mean() : spare_.mean(o);
    }
  }

  void predict_here(Prediction& result) {
    const Scratch::Frame frame(scratch_);
    const detail::FlushSubnormals flush;
    write(latents(true), result);
  }

  /// Reverse mode: one forward pass, then for each output one backward pass from E y and one from Var y. Each goes
  /// through the likelihood's moments, the head and the posterior, to x.
  void gradient_here(Prediction& prediction, Slopes& slopes) {
    const Scratch::Frame frame(scratch_);
    const detail::FlushSubnormals flush;
    detail::set_zero(slopes.mean, head().outputs(), x_.size());
    detail::set_zero(slopes.variance, head().outputs(), x_.size());
    const Gradient unused{scratch_.array<double>(posterior_->spec->shared_gradient_size).data()};
    posterior_->differentiate(view(x_), {&draws_}, scratch_, [&](detail::MarginalViews marginals, auto pull_back) {
      head().to_latents(view(x_), marginals, scratch_);
      write(marginals, prediction);
      for (Index output = 0; output < head().outputs(); ++output) {
        const Index column = output / head().layout.outputs;
        for (Matrix* const slope : {&slopes.mean, &slopes.variance}) {
          const Scratch::Frame inner(scratch_);
          const double of_mean = slope == &slopes.mean ? 1 : 0;
          const detail::MarginalViews adjoint = detail::MarginalViews::zeros(draws_.rows(), head().latents(), scratch_);
          head().likelihood->moments_backward({head().marginal(marginals, 0, column), draws_.rows()},
                                              output % head().layout.outputs, of_mean, 1 - of_mean,
                                              {adjoint.mean.col(column), adjoint.variance.col(column)}, scratch_);
          const View<double> dx = view(*slope).row_range(output, 1);
          head().to_latents_backward(view(x_), adjoint, dx, unused, scratch_);
          pull_back(adjoint, dx);
        }
      }
    });
  }

  std::shared_ptr<const detail::Posterior> posterior_;
  Matrix draws_;
  Matrix x_;
  Prediction spare_;
  Scratch scratch_;
};

}  // namespace gpstack
