// A model whose parameters are learned by maximising a bound on the evidence. The definitions are in verbs.hpp.
#pragma once

#include <map>
#include <memory>
#include <string_view>
#include <utility>

#include "gpstack/inference/common/driver.hpp"
#include "gpstack/inference/common/inference.hpp"
#include "gpstack/inference/variational/arithmetic.hpp"
#include "gpstack/optimize/schedule.hpp"
#include "gpstack/optimize/soap.hpp"

namespace gpstack::detail {

/// The optimiser's state in a variational fit. With the parameters and the journal, it is enough to resume.
struct Training {
  Schedule schedule{};
  /// Adam's moments, laid out as the flat gradient.
  Vector first_moment{};
  Vector second_moment{};
  /// The steps of the present run whose numbers were not finite.
  Index undone{};
  /// The best values so far, among finished runs or by validation.
  std::shared_ptr<const LayeredSpec> best{};
  Index undone_in_best{};
  /// For each matrix that SOAP moves, by its name.
  std::map<std::string, Soap> axes{};
};

struct PausedTraining {
  Journal journal;
  Training training;
};

/// The `Inference` of a `DeepGP` or a `LatentGP`. It is a template only so that its members can be compiled once, in
/// `gpstack::compiled`.
template <class Unused = void>
class BasicVariational final : public Inference {
 public:
  /// These two are the constructors of `DeepGP`.
  BasicVariational(const AnyKernel& kernel, const DeepOptions& options, const Head& head,
                   const SharedArithmetic& arithmetic);
  BasicVariational(const std::vector<Layer<AnyKernel>>& layers, const Head& head, const SharedArithmetic& arithmetic);
  explicit BasicVariational(LayeredSpec from) : spec_(std::make_shared<LayeredSpec>(std::move(from))) {}
  /// The spec must be initialised.
  BasicVariational(std::shared_ptr<const LayeredSpec> from, std::shared_ptr<const PausedTraining> paused_fit)
      : spec_(std::move(from)), posterior_(spec_->arithmetic->posterior(spec_)), paused_(std::move(paused_fit)) {}

  const LayeredSpec& spec() const override { return *spec_; }
  std::shared_ptr<const Posterior> posterior() const override { return posterior_; }
  /// As `ready`, in the posterior's own type.
  const LayeredPosterior& solved(std::string_view verb) const {
    ready(verb);
    return *posterior_;
  }
  const std::shared_ptr<const PausedTraining>& paused() const { return paused_; }

  // These are the verbs of `DeepGP`.
  void edit(FunctionRef<void(Spec&)> change) override;
  FitReport fit(const RowsView& rows, const FitOptions& options);
  FitReport fit(TrainingRows& rows, const FitOptions& options);
  double elbo(Data rows, const ElboOptions& options) const;
  ObjectiveValue objective(Data rows, const ElboOptions& options) const;
  double kl_divergence() const;
  void set_draws(Index count);

 private:
  IndexedRows checked(Data rows) const;

  std::shared_ptr<const LayeredSpec> spec_;
  std::shared_ptr<const LayeredPosterior> posterior_;
  std::shared_ptr<const PausedTraining> paused_;
};

using Variational = BasicVariational<>;

}  // namespace gpstack::detail
