// A regression's fit: L-BFGS on the evidence, from one start or several.
#pragma once

#include <memory>
#include <optional>
#include <utility>

#include "gpstack/inference/common/driver.hpp"
#include "gpstack/inference/evidence/ascent.hpp"
#include "gpstack/inference/evidence/diagnosis.hpp"
#include "gpstack/inference/evidence/start_correlated.hpp"

namespace gpstack::detail {

/// The state of a fit, from which it can resume. It holds no factorisation.
struct EvidenceFit {
  /// The model as it was when the fit began.
  std::shared_ptr<const RegressionSpec> before{};
  /// The runs come in this order: one from the learned values if `warm`, one from the search for a start if `fresh`,
  /// and then one from a random start for each restart.
  bool warm{};
  bool fresh{};
  std::optional<Ascent> current{};
  std::optional<Ascent> best{};
};

struct PausedEvidenceFit {
  Journal journal;
  EvidenceFit fit;
};

class EvidenceMethod final : public Method {
 public:
  EvidenceMethod(EvidenceFit fit, std::shared_ptr<const Data> data, const FitOptions& options)
      : fit_(std::move(fit)), data_(std::move(data)), options_(options) {}

  Index prepare(bool resuming) override {
    if (!resuming) choose_starts();
    return Index{fit_.warm} + Index{fit_.fresh} + options_.restarts;
  }

  void begin_run(std::optional<Index> steps) override {
    const Index restart = journal.run + 1 - Index{fit_.warm} - Index{fit_.fresh};
    const std::shared_ptr<const Problem> start =
        restart > 0 ? random_start(restart) : (fit_.warm && journal.run == 0 ? warm_start() : searched_start());
    fit_.current.emplace(start, steps, evaluator());
  }

  bool run_is_done() const override { return fit_.current->is_done(); }

  Step step(double& objective) override {
    fit_.current->step(evaluator());
    objective = fit_.current->value();
    return Step::taken;
  }

  /// A paused run's value may be an estimate that it never reaches again, so what resumes is the fit before its offer.
  Stop end_run(bool paused) override {
    if (paused) unfinished = std::make_shared<PausedEvidenceFit>(PausedEvidenceFit{journal, fit_});
    const Lbfgs::Status status = fit_.current->status();
    if (status != Lbfgs::Status::failed && journal.offer(fit_.current->value())) fit_.best = fit_.current;
    if (status == Lbfgs::Status::moving) return Stop::step_limit;
    return status == Lbfgs::Status::stalled ? Stop::stalled : Stop::converged;
  }

  /// A paused fit also leaves the model at the best values so far.
  void finish(bool, FitReport& report) override {
    if (!fit_.best) objective_.give_up();
    objective_.use(fit_.best->start());
    fitted = objective_.finish(fit_.best->point());
    report.objective = fitted->solution.evidence + log_prior_of(*fitted->spec);
    diagnose_fit(fitted, options_, report);
    if (options_.validation || options_.objective != Objective::elbo) {
      warn(report, Warning::ignored_option,
           "a fit by the evidence ignores `validation` and `objective`; leave them unset, or use DeepGP");
    }
  }

  std::shared_ptr<const RegressionPosterior> fitted;
  /// It is set if the callback stopped the fit.
  std::shared_ptr<const PausedEvidenceFit> unfinished;

 private:
  Ascent::Evaluator evaluator() { return {objective_, journal.evaluations}; }

  /// Values learned on other data may sit on a plateau. So a fit with no step count also tries a fresh start, and one
  /// with a count spends it on whichever start has the higher evidence.
  void choose_starts() {
    const RegressionSpec& before = *fit_.before;
    fit_.warm = before.learned && data_->x.cols() == before.head.inputs() && data_->y.cols() == before.head.targets() &&
                can_go_on([&] { warm_start(); });
    fit_.fresh = !fit_.warm || !options_.steps || before.learned_on != data_->key();
    if (!options_.steps || !fit_.warm || !fit_.fresh) return;
    const auto evidence_at = [&](const std::shared_ptr<const Problem>& start) {
      objective_.use(start);
      const double value = objective_.evaluate(objective_.coordinates().get());
      return std::isfinite(value) ? objective_.solution().evidence : value;
    };
    fit_.fresh = *options_.steps > 0 && evidence_at(searched_start()) > evidence_at(warm_start());
    fit_.warm = !fit_.fresh;
  }

  /// The model adapted to the data, with defaults for what is unset. With `afresh`, learned values count as unset.
  std::shared_ptr<Problem> usual_start(bool afresh) const {
    auto start = std::make_shared<Problem>(Problem{*fit_.before, data_});
    start->spec.head.output_scale.restart();
    start->spec.adapt_to(*data_, afresh);
    start->spec.check_size(*data_, true, options_.samples);
    return start;
  }
  std::shared_ptr<const Problem> warm_start() const { return usual_start(false); }
  std::shared_ptr<const Problem> searched_start() {
    if (searched_) return searched_;
    searched_ = usual_start(true);
    if (searched_->spec.correlated() == nullptr) {
      search_for_start(searched_, options_.steps);
    } else if (options_.steps != 0) {
      searched_->spec = CorrelatedStart(*searched_, options_.steps).find();
    }
    return searched_;
  }
  /// Adds normal noise to the coordinates of the usual start. Odd restarts first bring each positive value to between
  /// e⁻⁴ and 1 times its unit, in case the user's start is hopeless.
  std::shared_ptr<const Problem> random_start(Index restart) const {
    const std::shared_ptr<Problem> start = usual_start(true);
    const Coordinates coordinates{ParameterList(start->spec)};
    Random random(key_of(options_.seed, restart));
    for (Index i = 0; i < coordinates.size(); ++i) {
      const Coordinate& c = coordinates[i];
      const double noise = random.normal();
      const double u = c.logarithmic && restart % 2 == 1
                           ? c.of(c.unit * std::exp(std::clamp(std::log(*c.value / c.unit), -4.0, 0.0) + noise))
                           : c.get() + (c.logarithmic ? 1 : 0.1) * noise;
      c.set(std::clamp(u, c.lower, c.upper));
    }
    return start;
  }

  EvidenceFit fit_;
  std::shared_ptr<const Data> data_;
  const FitOptions& options_;
  EvidenceObjective objective_;
  std::shared_ptr<Problem> searched_;
};

}  // namespace gpstack::detail
