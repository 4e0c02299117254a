// The verbs of the models that keep their rows and learn by the evidence.
#pragma once

#include <algorithm>
#include <memory>

#include "gpstack/inference/evidence/regression.hpp"
#include "gpstack/models/model.hpp"

#ifndef GPSTACK_COMPILED
#include "gpstack/inference/evidence/verbs.hpp"
#endif

namespace gpstack {

/// What `ExactGP`, `SeriesGP` and `NeighbourGP` have in common. They differ only in their solver.
template <Kernel K, Likelihood L>
class RegressionModel : public Model<L> {
 public:
  /// Learns the parameters by maximising the log marginal likelihood, and keeps the data.
  template <Dense X, Targets Y>
  FitReport fit(const X& x, const Y& y, const FitOptions& options = {}) {
    return held_.fit(detail::rows_for<L>(this->spec().head, x, y), options);
  }

  /// Takes the data and learns nothing. With no rows the model is its prior.
  template <Dense X, Targets Y>
  FitReport condition(const X& x, const Y& y) {
    return held_.condition(detail::rows_for<L>(this->spec().head, x, y));
  }

  /// Appends rows and keeps the parameters.
  template <Dense X, Targets Y>
  void add(const X& x, const Y& y) {
    held_.add(detail::rows_for<L>(this->spec().head, x, y));
  }
  /// Drops a row and keeps the parameters. Later rows move up.
  void remove(Index row) { held_.remove(row); }

  double log_marginal_likelihood() const { return held_.log_marginal_likelihood(); }
  /// The log marginal likelihood plus the log of any priors, and its gradient.
  ObjectiveValue objective() const { return held_.objective(); }

  /// What the other rows predict for each training row, at the current parameters.
  Prediction leave_one_out() const
    requires(detail::traits_of<L>.has_gaussian_noise())
  {
    return held_.leave_one_out();
  }

  /// The rows that the model holds.
  Index rows() const { return held_.rows(); }
  Matrix training_inputs() const { return held_.data("training_inputs")->x; }
  Matrix training_targets() const { return held_.data("training_targets")->y; }
  /// What is on the diagonal beyond the noise, as a share of the prior variance.
  double jitter() const {
    double most = 0;
    for (const detail::Group& group : held_.groups("jitter"))
      most = std::max(most, group.mode->solution.solver->jitter().share);
    return most;
  }
  /// How many draws of the parameters the predictions average over; 0 if they take the parameters as known.
  Index samples() const { return this->is_ready() ? std::ssize(held_.groups("samples").front().samples) : 0; }
  /// A copy of the kernel that is the same function in any other model. Its current values count as given by the user,
  /// and redundant ones that it does not learn, such as the second variance of a product, are fixed.
  /// Separate outputs have one each. Correlated ones have no single kernel. A series' kernel that read column 0 of
  /// several needs `on({0}, kernel)` in another kind of model.
  K kernel(Index output = 0) const {
    const detail::RegressionSpec& whole = held_.spec();
    if (whole.correlated() != nullptr)
      detail::fail("kernel: correlated outputs have several kernels; read their values with get");
    const Index count = std::max<Index>(this->targets(), 1);
    if (output < 0 || output >= count)
      detail::fail("kernel: output ", output, " does not exist; the outputs are 0 to ", count - 1);
    K copy = *(whole.columns.empty() ? whole : whole.columns[detail::to_size(output)]).kernel.template as<K>();
    for (const detail::Named& entry : detail::parameters_of(copy)) {
      entry.parameter->rules().fixed = !entry.parameter->is_learned();
      entry.parameter->pin();
    }
    return copy;
  }

 protected:
  RegressionModel(const K& kernel, const detail::Head& head, const std::shared_ptr<const detail::Solver>& solver,
                  const ExactOptions& options)
      : held_(kernel, head, solver, options) {}

 private:
  friend struct detail::Access;

  const detail::Inference& inference() const override { return held_; }
  detail::Inference& inference() override { return held_; }

  detail::Regression held_;
};

}  // namespace gpstack
