// The exact Gaussian process.
#pragma once

#include <utility>

#include "gpstack/inference/evidence/regression.hpp"
#include "gpstack/inference/exact/solver.hpp"
#include "gpstack/models/model.hpp"

#ifndef GPSTACK_COMPILED
#include "gpstack/inference/evidence/verbs.hpp"
#include "gpstack/inference/exact/cholesky.hpp"
#endif

namespace gpstack {

/// f ~ GP(mean, kernel) and y ~ likelihood(f), solved by Cholesky: O(n³) time and O(n²) memory, so for up to some
/// thousands of rows. `Bernoulli` and `Poisson` use the Laplace approximation. T is the precision of the inner
/// arithmetic; data and results are double.
template <Kernel K, Mean M, Likelihood L, Precision T = double>
class ExactGP : public Model<L> {
  static_assert(detail::traits_of<L>.gaussian || detail::traits_of<L>.laplace,
                "gpstack: ExactGP takes Gaussian, Bernoulli or Poisson; for this likelihood use DeepGP with "
                "{.depth = 1}, a sparse variational GP");

 public:
  explicit ExactGP(const K& kernel = {}, M mean = {}, L likelihood = {})
      : held_(kernel, detail::head_of(std::move(mean), std::move(likelihood)), detail::cholesky_solver<T>()) {}

  /// Learns the parameters by maximising the log marginal likelihood, and keeps the data.
  template <Dense X, Targets Y>
  FitReport fit(const X& x, const Y& y, const FitOptions& options = {}) {
    return held_.fit(this->data_of(x, y), options);
  }

  /// Takes the data and learns nothing. With no rows the model is its prior.
  template <Dense X, Targets Y>
  FitReport condition(const X& x, const Y& y) {
    return held_.condition(this->data_of(x, y));
  }

  /// Appends rows and keeps the parameters, in O(n²) a row under Gaussian noise.
  template <Dense X, Targets Y>
  void add(const X& x, const Y& y) {
    held_.add(this->data_of(x, y));
  }
  /// Drops a row and keeps the parameters, in O(n²) under Gaussian noise. Later rows move up.
  void remove(Index row) { held_.remove(row); }

  double log_marginal_likelihood() const { return held_.solved("log_marginal_likelihood").solution.evidence; }
  /// The log marginal likelihood plus the log of any priors, and its gradient.
  ObjectiveValue objective() const { return held_.objective(); }

  /// The posterior covariance of f between all rows of X.
  template <Dense X>
  Matrix covariance_f(const X& x, Index latent = 0) const {
    return held_.covariance(detail::to_matrix(x), latent);
  }

  /// What the other rows predict for each training row, at the current parameters.
  Prediction leave_one_out() const
    requires(detail::traits_of<L>.gaussian)
  {
    return held_.leave_one_out();
  }

  /// The rows that the model holds.
  Index rows() const { return this->is_ready() ? held_.solved("rows").data->rows() : 0; }
  Matrix training_inputs() const { return held_.solved("training_inputs").data->x; }
  Matrix training_targets() const { return held_.solved("training_targets").data->y; }
  /// What is on the diagonal beyond the noise, as a share of the prior variance.
  double jitter() const { return held_.solved("jitter").solution.solver->jitter().share; }
  /// A copy of the kernel that is the same function in any other model. Its current values count as given by the user,
  /// and redundant ones that it does not learn, such as the second variance of a product, are fixed.
  K kernel() const {
    K copy = *held_.spec().kernel.template as<K>();
    for (const detail::Named& entry : detail::parameters_of(copy)) {
      entry.parameter->rules().fixed = !entry.parameter->is_learned();
      entry.parameter->pin();
    }
    return copy;
  }

 private:
  friend struct detail::Access;

  const detail::Inference& inference() const override { return held_; }
  detail::Inference& inference() override { return held_; }

  detail::Regression held_;
};

}  // namespace gpstack
