// The training loop of a deep GP: one run, from given values to the end of its schedule.
#pragma once

#include <cmath>
#include <limits>
#include <memory>
#include <vector>

#include "gpstack/models/deep/assess.hpp"
#include "gpstack/models/deep/update.hpp"

namespace gpstack::detail {

template <Precision T>
class Trainer {
 public:
  Trainer(DeepState<T>& state, Training& training, TrainingRows& rows, const FitOptions& options)
      : state_(state),
        training_(training),
        rows_(rows),
        options_(options),
        parameters_(state),
        elbo_(state),
        batch_size_(std::min(options.batch.value_or(defaults::batch), rows.summary().rows)),
        conjugate_(state.head.likelihood->traits().gaussian && options.objective == Objective::elbo),
        deterministic_(conjugate_ && state.layers.size() == 1 && !state.embedding &&
                       batch_size_ == rows.summary().rows),
        rate_(options.rate.value_or(defaults::rate(options.steps.value_or(defaults::most_steps(rows.summary().rows))))),
        natural_rate_(options.natural_rate.value_or(usual_natural_rate())),
        update_(parameters_, state.layers.back(), natural_rate_ > 0, conjugate_) {}

  struct Ending {
    bool stopped{};
    double objective{};
  };

  /// Stopped or not, it leaves the state ready to predict.
  Ending run(const Stopwatch& stopwatch) {
    Ending ending;
    Team::lead(threads_for(product_of(2, batch_size_, state_.operations_per_row({}))),
               [&] { ending = loop(stopwatch); });
    return ending;
  }

 private:
  Ending loop(const Stopwatch& stopwatch) {
    Schedule& schedule = training_.schedule;
    bool going = true;
    while (going && !schedule.done()) {
      double objective = estimate();
      if (!rows_.reduce(objective, gradient_, parameters_)) {
        going = false;
        break;
      }
      ++training_.evaluations;
      objective += parameters_.log_prior({gradient_.data()});
      if (!std::isfinite(objective + view(gradient_).row_range(0, state_.shared_gradient_size).sum())) {
        undo();
        continue;
      }
      if (fallback_.values.empty() || schedule.step % 50 == 0) keep_fallback();
      const AdamStep adam(rate_ * schedule.factor(), schedule.step + 1);
      update_.apply(gradient_, adam, natural_size(), training_, elbo_.workers());
      if (deterministic_ && schedule.step == 0) forget_moments();
      schedule.advance(objective);
      training_.history.push_back(objective);
      if (options_.validation && schedule.step % defaults::validation_interval == 0 && !schedule.done()) {
        settle();
        validate();
      }

      const Index done = std::ssize(training_.history);
      const Index planned = options_.steps.value_or(done + (schedule.end - schedule.step));
      if (options_.progress &&
          !options_.progress({done, planned, objective, stopwatch.seconds(), training_.evaluations})) {
        going = !rows_.request_stop();
      }
    }
    const double objective = settle();
    if (options_.validation && schedule.done()) validate();
    return {!going, objective};
  }

  /// The predictive objective is far from concave in q, and Adam alone does better on it.
  double usual_natural_rate() const {
    if (options_.objective == Objective::predictive) return 0;
    return deterministic_ ? 1 : defaults::natural_rate;
  }

  /// NaN where the arithmetic fails.
  double estimate() {
    const Index step = training_.schedule.step;
    const std::uint64_t seed = key_of(options_.seed, training_.run);
    const double weight = rows_.fill(step, batch_size_, seed, batch_);
    try {
      return elbo_.value_and_gradient(batch_, {weight, key_of(seed, step), options_.objective, rows_.adds_kl()},
                                      gradient_);
    } catch (const NumericalError&) {
      failure_ = std::current_exception();
      set_zero(gradient_, state_.gradient_size);
      return std::numeric_limits<double>::quiet_NaN();
    }
  }

  /// An exact gradient needs neither care nor averaging. Otherwise the step starts a thousand times smaller, as the
  /// first suggestions come from a q and hidden layers that are far from right.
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

  /// Values that have just given a finite objective.
  void keep_fallback() {
    fallback_.values.clear();
    for (const Named& entry : parameters_) fallback_.values.push_back(entry.parameter->value());
    fallback_.first_moment = training_.first_moment;
    fallback_.second_moment = training_.second_moment;
  }

  void undo() {
    if (fallback_.values.empty() || training_.schedule.caution < 1e-6) {
      if (failure_) std::rethrow_exception(failure_);
      fail<NumericalError>("fit: the objective is not finite at step ", training_.schedule.step,
                           ", and smaller steps do not help; check the parts' formulas and starting values",
                           std::is_same_v<T, float> ? ", or use double" : "");
    }
    auto value = fallback_.values.begin();
    for (const Named& entry : parameters_) view(entry.parameter->mutable_value()).assign(view(*value++));
    training_.first_moment = fallback_.first_moment;
    training_.second_moment = fallback_.second_moment;
    training_.schedule.caution /= 2;
    ++training_.undone;
  }

  /// Factorises the values of the last update, which no step has tried yet, and returns their objective.
  double settle() {
    const auto is_finite = [](const Named& entry) { return view(entry.parameter->value()).all_finite(); };
    const auto objective = [&] {
      state_.factorise();
      return final_objective(state_, rows_.summary(), options_);
    };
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

  void validate() {
    DeepState<T> candidate = state_;
    candidate.draws = base_draws(32, candidate.hidden_width());
    const Matrix densities = log_density(candidate, options_.validation->data);
    const double score = view(densities).mean();
    if (training_.best && !(score > training_.best_score)) return;
    training_.best = state_.clone();
    training_.best_score = score;
  }

  DeepState<T>& state_;
  Training& training_;
  TrainingRows& rows_;
  const FitOptions& options_;
  ParameterList parameters_;
  Elbo<T> elbo_;
  Index batch_size_;
  /// The best q of the last layer has a closed form, and then also no noise enters the gradient.
  bool conjugate_;
  bool deterministic_;
  double rate_;
  double natural_rate_;
  Update update_;
  IndexedRows batch_;
  Vector gradient_;
  struct {
    std::vector<Matrix> values{};
    Vector first_moment{};
    Vector second_moment{};
  } fallback_;
  std::exception_ptr failure_;
};

}  // namespace gpstack::detail
