// A model whose parameters are learned by maximising the evidence, with any solver. The definitions are in verbs.hpp.
#pragma once

#include <memory>
#include <string_view>
#include <utility>

#include "gpstack/inference/common/fit_options.hpp"
#include "gpstack/inference/common/inference.hpp"
#include "gpstack/inference/regression/posterior.hpp"

namespace gpstack::detail {

struct PausedEvidenceFit;

/// The `Inference` of an `ExactGP`. It is a template only so that its members can be compiled once, in
/// `gpstack::compiled`.
template <class Unused = void>
class BasicRegression final : public Inference {
 public:
  BasicRegression(const AnyKernel& kernel, const Head& head, const std::shared_ptr<const Solver>& solver);
  explicit BasicRegression(RegressionSpec from) : spec_(std::make_shared<RegressionSpec>(std::move(from))) {}
  explicit BasicRegression(std::shared_ptr<const RegressionPosterior> from,
                           std::shared_ptr<const PausedEvidenceFit> paused = {})
      : spec_(from->parts), posterior_(std::move(from)), paused_(std::move(paused)) {}

  const RegressionSpec& spec() const override { return *spec_; }
  std::shared_ptr<const Posterior> posterior() const override { return posterior_; }
  /// As `ready`, in the posterior's own type.
  const RegressionPosterior& solved(std::string_view verb) const {
    ready(verb);
    return *posterior_;
  }

  // These are the verbs of `ExactGP`.
  void edit(FunctionRef<void(Spec&)> change) override;
  FitReport fit(Data rows, const FitOptions& options);
  FitReport condition(Data rows);
  void add(Data added);
  void remove(Index row);
  ObjectiveValue objective() const;
  Matrix covariance(const Matrix& x, Index latent) const;
  Prediction leave_one_out() const;

  /// Conditions a spec on the rows that it has been adapted to. It factorises them unless `factorised` is given.
  static BasicRegression on_rows(RegressionSpec spec, std::shared_ptr<const Data> data,
                                 std::unique_ptr<Solver> factorised = {});

 private:
  std::shared_ptr<const RegressionSpec> spec_;
  std::shared_ptr<const RegressionPosterior> posterior_;
  std::shared_ptr<const PausedEvidenceFit> paused_;
};

using Regression = BasicRegression<>;

}  // namespace gpstack::detail
