// The steps of one run of a model with layers: Adam and natural gradients, and falling back where a step overflows.
#pragma once

#include <cmath>
#include <limits>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "gpstack/inference/variational/assess.hpp"
#include "gpstack/inference/variational/calibration.hpp"
#include "gpstack/inference/variational/dropout.hpp"
#include "gpstack/inference/variational/update.hpp"

namespace gpstack::detail {

/// Takes the steps of one run. It changes the spec's values and the `Training` in place, and must outlive neither.
class Trainer {
 public:
  Trainer(LayeredSpec& spec, Training& training, Journal& journal, TrainingRows& rows, const HeldOutRows& held_out,
          const FitOptions& options, double usual_rate)
      : spec_(spec),
        training_(training),
        journal_(journal),
        rows_(rows),
        held_out_(held_out),
        dropout_(spec, rows.summary()),
        options_(options),
        parameters_(spec),
        mean_fields_(mean_fields_of(spec, options.natural_rate.has_value())),
        diagonals_(diagonal_roots(spec, mean_fields_)),
        estimator_(spec.arithmetic->estimator(spec, mean_fields_)),
        batch_size_(std::min(options.batch.value_or(defaults::batch), rows.summary().rows)),
        conjugate_(spec.head.likelihood->traits().gaussian && options.objective == Objective::elbo),
        deterministic_(conjugate_ && !spec.has_random_paths() && batch_size_ == rows.summary().rows),
        mean_first_(spec.head.likelihood->traits().noise_latent && options.objective == Objective::elbo &&
                    rows.summary().rows >= defaults::many_rows),
        rate_(options.rate.value_or(usual_rate)),
        natural_rate_(options.natural_rate.value_or(usual_natural_rate())),
        update_(spec, mean_fields_, parameters_, training, natural_rate_ > 0, conjugate_) {}

  /// Estimates the objective and its gradient on one batch, and moves the parameters. If the estimate is not finite, it
  /// goes back to the last values that it saved instead.
  Method::Step step(double& objective) {
    Schedule& schedule = training_.schedule;
    objective = estimate();
    if (!rows_.reduce(objective, gradient_, parameters_, diagonals_)) return Method::Step::called_off;
    ++journal_.evaluations;
    objective += parameters_.log_prior({gradient_.data()});
    if (!std::isfinite(objective + view(gradient_).row_range(0, spec_.shared_gradient_size).sum())) {
      undo();
      return Method::Step::undone;
    }
    // Latent inputs are saved too, so with many rows that is done less often.
    const Index per_epoch = rows_.summary().rows / batch_size_;
    if (fallback_.values.empty() || schedule.step % std::max<Index>(50, spec_.embedding ? 4 * per_epoch : 0) == 0)
      keep_fallback();
    const double rate = rate_ * schedule.factor();
    // A row waits an epoch for each step of its latent input, and makes up for that with longer ones.
    const double stride = std::min(std::sqrt(static_cast<double>(per_epoch)), 3.0);
    update_.apply(gradient_,
                  {{rate, schedule.step + 1}, natural_size(), {stride * rate, schedule.step / per_epoch + 1}},
                  batch_.ids, estimator_->workers());
    if (deterministic_ && schedule.step == 0) forget_moments();
    schedule.advance(objective);
    return Method::Step::taken;
  }

  /// The last update's values have not been evaluated yet. This returns their objective on the sample of rows, after
  /// going back to the saved values if it is not finite.
  double evaluate_or_undo() {
    const auto is_finite = [](const Named& entry) { return view(entry.parameter->value()).all_finite(); };
    const auto objective = [&] { return final_objective(spec_, rows_.summary(), options_); };
    try {
      if (std::all_of(parameters_.begin(), parameters_.end(), is_finite)) {
        if (const double value = objective(); std::isfinite(value)) return value;
      }
    } catch (const NumericalError&) {
      failure_ = std::current_exception();
    }
    undo();
    return objective();
  }

 private:
  /// The predictive objective is far from concave in q, and Adam alone does better on it.
  double usual_natural_rate() const {
    if (options_.objective == Objective::predictive) return 0;
    return deterministic_ ? 1 : defaults::natural_rate(spec_.layers.size() > 1);
  }

  /// Draws the step's batch, sets `gradient_`, and returns the objective's estimate, or NaN where the arithmetic fails.
  double estimate() {
    const Index step = training_.schedule.step;
    const std::uint64_t seed = key_of(options_.seed, journal_.run);
    const double weight = rows_.fill(step, batch_size_, seed, batch_);
    held_out_.hide_in(batch_);
    dropout_.apply(batch_, key_of(seed, step, 1));
    // Adam ignores the gradient's scale, so a lighter KL is a heavier batch.
    const double kl_weight = dropout_.kl_weight();
    const EstimateOptions estimate{weight / kl_weight, key_of(seed, step), options_.objective, rows_.adds_kl(),
                                   mean_first_};
    try {
      return kl_weight * estimator_->value_and_gradient(batch_, estimate, gradient_);
    } catch (const NumericalError&) {
      failure_ = std::current_exception();
      set_zero(gradient_, spec_.gradient_size);
      return std::numeric_limits<double>::quiet_NaN();
    }
  }

  /// The natural-gradient step γ. A deterministic gradient takes the whole rate. A noisy one follows the schedule, and
  /// warms up from a thousandth of it, as the first gradients come from a q and hidden layers that are far from right.
  double natural_size() const {
    const Schedule& schedule = training_.schedule;
    if (deterministic_) return natural_rate_ * schedule.caution;
    const double warm_up = std::clamp(static_cast<double>(schedule.end) / 10, 1.0, 100.0);
    const double cold = std::max(0.0, 1 - static_cast<double>(schedule.step) / warm_up);
    return natural_rate_ * schedule.factor() * std::pow(1e-3, cold);
  }

  /// Gradients from a q at its prior are so large that they would mute Adam for hundreds of steps.
  void forget_moments() {
    training_.first_moment.setZero();
    training_.second_moment.setZero();
  }

  /// Saves the values and Adam's moments for `undo`. They must have just given a finite objective.
  void keep_fallback() {
    fallback_.values.clear();
    for (const Named& entry : parameters_) fallback_.values.push_back(entry.parameter->value());
    fallback_.first_moment = training_.first_moment;
    fallback_.second_moment = training_.second_moment;
    fallback_.axes = training_.axes;
  }

  /// Restores the saved values and halves the step size. It throws if none are saved, or if halving has not helped.
  void undo() {
    if (fallback_.values.empty() || training_.schedule.caution < 1e-6) {
      if (failure_) std::rethrow_exception(failure_);
      fail<NumericalError>("fit: the objective is not finite at step ", training_.schedule.step,
                           ", and smaller steps do not help; check the parts' formulas and starting values",
                           spec_.arithmetic->precision() == precision_name<float> ? ", or use double" : "");
    }
    auto value = fallback_.values.begin();
    for (const Named& entry : parameters_) view(entry.parameter->mutable_value()).assign(view(*value++));
    training_.first_moment = fallback_.first_moment;
    training_.second_moment = fallback_.second_moment;
    training_.axes = fallback_.axes;
    training_.schedule.caution /= 2;
    ++training_.undone;
  }

  LayeredSpec& spec_;
  Training& training_;
  Journal& journal_;
  TrainingRows& rows_;
  const HeldOutRows& held_out_;
  InputDropout dropout_;
  const FitOptions& options_;
  ParameterList parameters_;
  MeanFields mean_fields_;
  Diagonals diagonals_;
  std::unique_ptr<ElboEstimator> estimator_;
  Index batch_size_;
  /// The likelihood is Gaussian and the objective is the ELBO, so the last layer's best q has a closed form.
  bool conjugate_;
  /// It is conjugate, nothing is drawn and the batch is all the rows, so the gradient has no noise.
  bool deterministic_;
  bool mean_first_;
  double rate_;
  double natural_rate_;
  Update update_;
  IndexedRows batch_;
  Vector gradient_;
  struct {
    std::vector<Matrix> values{};
    Vector first_moment{};
    Vector second_moment{};
    std::map<std::string, Soap> axes{};
  } fallback_;
  std::exception_ptr failure_;
};

}  // namespace gpstack::detail
