// The exact Gaussian process.
#pragma once

#include <memory>
#include <utility>

#include "gpstack/models/exact/fit.hpp"
#include "gpstack/models/exact/updates.hpp"
#include "gpstack/models/model.hpp"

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
  using State = detail::ExactState<T>;

  explicit ExactGP(K kernel = {}, M mean = {}, L likelihood = {})
      : Model<L>(std::make_shared<State>(std::move(kernel), detail::head_of(std::move(mean), std::move(likelihood)))) {}

  /// Learns the parameters by maximising the log marginal likelihood, and keeps the data.
  template <Dense X, Targets Y>
  FitReport fit(const X& x, const Y& y, const FitOptions& options = {}) {
    FitReport report;
    detail::Access::replace(*this, detail::fit_exact(*state(), detail::data_for<L>(x, y), options, report));
    return report;
  }

  /// Takes the data and learns nothing. With no rows the model is its prior.
  template <Dense X, Targets Y>
  FitReport condition(const X& x, const Y& y) {
    FitReport report;
    detail::Access::replace(*this, detail::condition_exact(*state(), detail::data_for<L>(x, y), report));
    return report;
  }

  /// Appends rows and keeps the parameters, in O(n²) a row under Gaussian noise.
  template <Dense X, Targets Y>
  void add(const X& x, const Y& y) {
    if (this->is_ready()) {
      detail::Access::replace(*this, detail::add_rows(*state(), detail::data_for<L>(x, y)));
    } else {
      condition(x, y);
    }
  }
  /// Likewise. Later rows move up.
  void remove(Index row) { detail::Access::replace(*this, detail::remove_row(ready_state("remove"), row)); }

  double log_marginal_likelihood() const { return ready_state("log_marginal_likelihood").solution->evidence; }
  /// The log marginal likelihood plus the log of any priors, and its gradient.
  ObjectiveValue objective() const { return detail::exact_objective(ready_state("objective")); }

  /// The posterior covariance of f between all rows of X.
  template <Dense X>
  Matrix covariance_f(const X& x, Index latent = 0) const {
    return ready_state("covariance_f").covariance(detail::to_matrix(x), latent);
  }

  /// What the other rows predict for each training row, at the current parameters.
  Prediction leave_one_out() const
    requires(detail::traits_of<L>.gaussian)
  {
    return detail::leave_one_out(ready_state("leave_one_out"));
  }

  /// The rows that the model holds.
  Index rows() const { return this->is_ready() ? state()->data->rows() : 0; }
  Matrix training_inputs() const { return ready_state("training_inputs").data->x; }
  Matrix training_targets() const { return ready_state("training_targets").data->y; }
  /// What is on the diagonal beyond the noise, as a share of the prior variance.
  double jitter() const { return ready_state("jitter").solution->jitter; }
  /// A copy, whose current values are its starting values in any other model.
  K kernel() const {
    K copy = *state()->kernel.template as<K>();
    for (const detail::Named& entry : detail::parameters_of(copy)) {
      if (entry.learned() || entry.parameter->rules().fixed) entry.parameter->pin();
    }
    return copy;
  }

 private:
  std::shared_ptr<const State> state() const {
    return std::static_pointer_cast<const State>(detail::Access::state(*this));
  }
  const State& ready_state(std::string_view verb) const { return static_cast<const State&>(this->ready(verb)); }
};

}  // namespace gpstack
