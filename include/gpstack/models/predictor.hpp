// Predictions one point at a time, for control loops and optimisers.
#pragma once

#include <cmath>
#include <limits>
#include <memory>
#include <optional>
#include <vector>

#include "gpstack/models/model.hpp"
#include "gpstack/predict/hessian.hpp"
#include "gpstack/predict/propagation.hpp"

namespace gpstack {

/// Derivatives with respect to the input, outputs × inputs, in the units of the data.
struct Slopes {
  Matrix mean{};
  /// The slopes of the whole predictive variance. With `Gaussian` noise they equal those of the epistemic variance.
  Matrix variance{};
};

/// The moments of the latent functions f where the input is uncertain.
struct Propagated {
  Vector mean{};
  /// Latents × latents. It holds the model's own uncertainty and the input's, and no noise.
  Matrix covariance{};
  /// Cov(x, f), inputs × latents.
  Matrix cross_covariance{};
};

struct PredictorOptions {
  /// Paths through a deep model's hidden layers; the model's own number if unset. Latency is proportional to it.
  std::optional<Index> draws{};
  /// The most predictions that `propagate` makes where it has no closed form, unless four for each input are more.
  Index sigma_points{128};
};

/// A snapshot of a model, which nothing done to the model afterwards affects. It has its own scratch space, so each
/// thread needs its own copy. It starts no threads, and once the caller's results have their size it does not allocate,
/// but for the first call of `mean_hessian` and of `propagate`.
/// A prediction is a deterministic, smooth function of the input.
class Predictor {
 public:
  template <IsModel M>
  explicit Predictor(const M& model, const PredictorOptions& options = {})
      : posterior_(detail::Access::inference(model).posterior()), sigma_points_(options.sigma_points) {
    detail::Access::inference(model).ready("Predictor");
    if (sigma_points_ < 1 || sigma_points_ > detail::most_draws)
      detail::fail("sigma_points is ", sigma_points_, "; give a number from 1 to ", detail::most_draws);
    regularity_ = posterior_->regularity();
    draws_ = options.draws ? detail::base_draws(*options.draws, posterior_->hidden_width()) : posterior_->draws;
    // Without hidden layers the components are not paths, and all of them count.
    if (posterior_->hidden_width() == 0) draws_ = Matrix(posterior_->draws);
    warm_up();
  }
  Predictor(const Predictor& other)
      : posterior_(other.posterior_),
        sigma_points_(other.sigma_points_),
        draws_(other.draws_),
        regularity_(other.regularity_),
        propagation_(other.propagation_) {
    warm_up();
  }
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

  /// The derivatives of `mean`, outputs × inputs. With `Gaussian` noise this too skips the variance.
  template <Dense X>
  void mean_gradient(const X& x, Matrix& jacobian) {
    detail::check_smooth("mean_gradient", regularity_.without_gradient);
    take(x);
    detail::resize(jacobian, head().outputs(), x_.size());
    mean_gradient_here({0, jacobian.rows()}, view(jacobian));
    check(view(jacobian));
  }
  /// The second derivatives of one output's mean, inputs × inputs.
  template <Dense X>
  void mean_hessian(const X& x, Index output, Matrix& hessian) {
    detail::check_smooth("mean_hessian", regularity_.without_hessian);
    detail::check_output("mean_hessian", output, head().outputs());
    take(x);
    detail::resize(hessian, x_.size(), x_.size());
    mean_hessian_here(output, view(hessian));
    check(view(hessian));
  }

  /// The moments of f where the input is Gaussian, with the mean x and this covariance, which may be singular. The
  /// first call for RBF kernels costs an exact GP O(n³), and later ones O(n²).
  template <Dense X, Dense C>
  void propagate(const X& x, const C& covariance, Propagated& result) {
    take(x);
    if (covariance.rows() != x_.size() || covariance.cols() != x_.size()) {
      detail::fail("propagate: the covariance of x is ", covariance.rows(), " x ", covariance.cols(), "; give ",
                   x_.size(), " x ", x_.size());
    }
    const Scratch::Frame frame(scratch_);
    double* const copy = scratch_.array<double>(covariance.size()).data();
    Eigen::Map<Matrix>(copy, x_.size(), x_.size()).noalias() = covariance.derived().matrix().template cast<double>();
    propagate_here({copy, x_.size(), x_.size(), x_.size()}, result);
  }

 private:
  const detail::Head& head() const { return posterior_->head; }

  template <Dense X>
  void take(const X& x) {
    detail::take_point(x, view(x_), "Predictor", head().takes_missing_inputs);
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
    mean_gradient_here({0, 1}, view(slopes.mean));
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
    posterior_->latent_marginals(view(x_), {&draws_}, marginals, scratch_);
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

  /// Reverse mode: it adds the derivatives of one output's E y, or else of its Var y, to the one row dx. The pass goes
  /// through the likelihood's moments, the head and the posterior.
  void pull_back_moment(detail::MarginalViews marginals, detail::Pullback pull_back, Index output, bool of_mean,
                        View<double> dx) {
    const Scratch::Frame frame(scratch_);
    const Index column = output / head().layout.outputs;
    const detail::MarginalViews adjoint = detail::MarginalViews::zeros(draws_.rows(), head().latents(), scratch_);
    if (of_mean && head().likelihood->traits().gaussian) {
      adjoint.mean.col_range(column, 1).fill(1 / static_cast<double>(draws_.rows()));
    } else {
      head().likelihood->moments_backward({head().marginal(marginals, 0, column), draws_.rows()},
                                          output % head().layout.outputs, of_mean ? 1 : 0, of_mean ? 0 : 1,
                                          {adjoint.mean.col(column), adjoint.variance.col(column)}, scratch_);
    }
    head().to_latents_backward(view(x_), adjoint, dx, posterior_->spec->unused_gradient(scratch_), scratch_);
    pull_back(adjoint, dx);
  }

  void gradient_here(Prediction& prediction, Slopes& slopes) {
    const Scratch::Frame frame(scratch_);
    const detail::FlushSubnormals flush;
    detail::set_zero(slopes.mean, head().outputs(), x_.size());
    detail::set_zero(slopes.variance, head().outputs(), x_.size());
    posterior_->differentiate(view(x_), {&draws_}, scratch_, [&](detail::MarginalViews marginals, auto pull_back) {
      head().to_latents(view(x_), marginals, scratch_);
      write(marginals, prediction);
      for (Index output = 0; output < head().outputs(); ++output) {
        pull_back_moment(marginals, pull_back, output, true, view(slopes.mean).row_range(output, 1));
        pull_back_moment(marginals, pull_back, output, false, view(slopes.variance).row_range(output, 1));
      }
    });
  }

  /// Writes a row for each of these outputs.
  void mean_gradient_here(detail::Range outputs, View<double> jacobian) {
    const Scratch::Frame frame(scratch_);
    const detail::FlushSubnormals flush;
    const bool gaussian = head().likelihood->traits().gaussian;
    jacobian.fill(0);
    posterior_->differentiate(
        view(x_), {&draws_, {}, gaussian}, scratch_, [&](detail::MarginalViews marginals, auto pull_back) {
          if (!gaussian) head().to_latents(view(x_), marginals, scratch_);
          for (Index n = 0; n < outputs.count; ++n)
            pull_back_moment(marginals, pull_back, outputs.first + n, true, jacobian.row_range(n, 1));
        });
  }

  void mean_hessian_here(Index output, View<double> hessian) {
    const Scratch::Frame frame(scratch_);
    if (!expansions_) expansions_ = detail::expansions_for_hessian(*posterior_);
    if (!expansions_->empty())
      return detail::hessian_of_expansions(*expansions_, draws_.rows(), view(x_), output, hessian, scratch_);
    detail::hessian_by_differences(
        view(x_), regularity_.steps, [&](View<double> row) { mean_gradient_here({output, 1}, row); }, hessian,
        scratch_);
  }

  void propagate_here(View<const double> covariance, Propagated& result) {
    const detail::FlushSubnormals flush;
    detail::check_finite(covariance, "the covariance of x");
    for (Index d = 0; d < x_.size(); ++d) {
      if (regularity_.steps(d) == 0 && covariance(d, d) != 0)
        detail::fail("propagate: input ", d, " is a category, but has the variance ", covariance(d, d), "; give it 0");
    }
    if (!propagation_) propagation_ = std::make_shared<const detail::Propagation>(*posterior_, sigma_points_);
    const Index latents = head().latents();
    detail::resize(result.mean, latents);
    detail::resize(result.covariance, latents, latents);
    detail::resize(result.cross_covariance, x_.size(), latents);
    const detail::MomentViews out{
        {result.mean.data(), 1, latents, 1}, view(result.covariance), view(result.cross_covariance)};
    if (!std::exchange(has_propagated_, true)) propagation_->warm_up(view(x_), draws_, out, scratch_);
    (*propagation_)(view(x_), covariance, draws_, out, scratch_);
    check(view(result.covariance));
  }

  std::shared_ptr<const detail::Posterior> posterior_;
  Index sigma_points_;
  Matrix draws_;
  detail::Regularity regularity_;
  /// These are made by the first call that needs them.
  std::shared_ptr<const detail::Propagation> propagation_;
  std::optional<std::vector<detail::Expansion>> expansions_;
  bool has_propagated_{};
  Matrix x_;
  Prediction spare_;
  Scratch scratch_;
};

}  // namespace gpstack
