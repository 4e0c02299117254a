// The fit of a model with layers: whether to go on or start afresh, validation, and which run is kept.
#pragma once

#include <memory>
#include <optional>
#include <utility>

#include "gpstack/core/strays.hpp"
#include "gpstack/inference/variational/diagnosis.hpp"
#include "gpstack/inference/variational/plan.hpp"
#include "gpstack/inference/variational/trainer.hpp"

namespace gpstack::detail {

/// Among many columns some are nearly constant, as the corners of images are, and their rare other values would decide
/// every distance. So there a column's spread is at least a quarter of its range.
inline Scales input_scales_of(const Summary& rows) {
  const Matrix& x = rows.sample.data.x;
  Scales scales = without_strays(rows.inputs, x);
  for (Index d = 0; d < x.cols() && x.cols() > defaults::many_columns; ++d) {
    const auto [low, high] = stray_fences(view(x).col_range(d, 1));
    const auto [least, most] = std::minmax_element(&x(0, d), &x(0, d) + x.rows());
    scales.spread(d) = std::max(scales.spread(d), (std::min(*most, high) - std::max(*least, low)) / 4);
  }
  return scales;
}

/// Whether learned values are a poor start for these rows. They are if the scales have changed, or if the model was
/// started on fewer rows than it wants inducing points and the rows have since doubled.
inline bool is_outgrown(const LayeredSpec& spec, const Summary& rows) {
  const Index wanted = std::max(defaults::inducing(0, 0, false), spec.layers.front().options.inducing.value_or(0));
  return spec.head.input_scales.get().differs_from(input_scales_of(rows)) ||
         spec.head.target_scales.get().differs_from(rows.targets) ||
         (spec.started_on_rows > 0 && spec.started_on_rows < wanted && rows.rows >= 2 * spec.started_on_rows);
}

/// A class that the model has not seen needs another latent.
inline bool needs_other_latents(const LayeredSpec& spec, const Summary& rows) {
  AnyLikelihood likelihood = spec.head.likelihood;
  return likelihood->initialize({rows.sample.data.y, rows.targets}).latents != spec.head.layout.latents;
}

/// The `Method` of a model with layers, which leaves each step to a `Trainer`. Observed and latent inputs differ only
/// in `start` and `judge`.
class VariationalMethod : public Method {
 public:
  /// `spec` is the model's own, or one that has been readied for these rows.
  VariationalMethod(LayeredSpec spec, TrainingRows& source, const FitOptions& options)
      : spec_(std::move(spec)),
        source_(source),
        rows_(source.summary()),
        options_(options),
        plan_(spec_, rows_, options) {}

  /// Replaces the model by the fitted one. It resumes the model's paused fit if `may_resume` and the key is the same.
  FitReport fit(Variational& model, bool may_resume = true) {
    const ScopedThreads thread_count(options_.threads);
    check_options(options_, rows_.rows);
    if (rows_.sample.data.rows() == rows_.rows) rows_.sample.data.check_each_column_is_observed();
    journal.key = fit_key(rows_.key, options_);
    // A checkpoint comes from a file, so its key alone does not prove that the shapes agree.
    const PausedTraining* const paused = model.paused().get();
    const bool resuming = may_resume && paused != nullptr && paused->journal.key == journal.key &&
                          paused->journal.run < plan_.runs() && spec_.head.inputs() == rows_.inputs.size() &&
                          spec_.head.targets() == rows_.targets.size();
    if (resuming) {
      journal = paused->journal;
      training_ = paused->training;
    }
    had_data_ = model.posterior() != nullptr;
    FitReport report = drive(*this, resuming, options_);
    model = *fitted_;
    return report;
  }

 protected:
  /// Must leave every parameter of the spec set and laid out, and keep values that are set already. If `afresh`,
  /// learned values have been forgotten; otherwise this is a warm start, and an `InputError` leads to a fresh one.
  virtual void start(LayeredSpec& spec, const Summary& rows, std::uint64_t seed, bool afresh,
                     const FitOptions& options) const = 0;
  /// Adds the warnings of a fit that has taken steps.
  virtual void judge(const LayeredPosterior& posterior, const Summary& rows, FitReport& report) const = 0;

 private:
  Index prepare(bool resuming) override {
    if (!had_data_) source_.check(*spec_.head.likelihood);
    if (is_calibrated() && !options_.validation) held_out_ = HeldOutRows(rows_);
    if (resuming) begin_training(true);
    return plan_.runs();
  }

  bool is_calibrated() const {
    return rows_.rows >= defaults::many_rows && !spec_.embedding && options_.objective == Objective::elbo &&
           options_.steps.value_or(defaults::least_calibrated_steps) >= defaults::least_calibrated_steps &&
           can_calibrate(spec_.head);
  }

  void begin_run(std::optional<Index>) override {
    trainer_.reset();
    training_.undone = 0;
    training_.axes.clear();
    training_.schedule = Schedule::of_length(0);
    if (!start_run()) return;
    // Each block of a batch has a copy of the shared gradient, and each of those values has a coordinate.
    check_memory(product_of(512, spec_.shared_gradient_size), "learning the parts' parameters", "use parts with fewer");
    training_.first_moment = Vector(Vector::Zero(spec_.gradient_size));
    training_.second_moment = Vector(training_.first_moment);
    training_.schedule = plan_.schedule_of(journal, spec_);
    begin_training(!journal.best_score && journal.history.empty());
  }

  /// Gives the spec the run's starting values. Returns false for a run that is not worth making.
  bool start_run() {
    const std::uint64_t seed = key_of(options_.seed, journal.run);
    switch (plan_.kind_of(journal.run)) {
      case Run::trial:
        if (journal.run == 0 ? go_on(seed) : journal.best_run != journal.run - 1) return false;
        restack(spec_, defaults::trial_depths[to_size(journal.run)]);
        break;
      case Run::main:
        if (training_.best) {
          spec_ = LayeredSpec(*training_.best);
          source_.check(*spec_.head.likelihood);  // A batch source refers to the likelihood that it was last given.
          return true;
        }
        if (go_on(seed)) return true;
        break;
      case Run::restart:
        break;
      default:
        return start_from_peak(plan_.kind_of(journal.run), seed);
    }
    forget();
    start(spec_, rows_, seed, true, options_);
    return true;
  }

  /// Forgets what was learned, and takes the scales of these rows.
  void forget() {
    ParameterList(spec_).restart();
    spec_.started_on_rows = rows_.rows;
    spec_.head.input_scales.keep(input_scales_of(rows_));
    spec_.head.target_scales.keep(rows_.targets);
    find_idle_columns(spec_);
  }

  /// If the arithmetic fails, the earlier runs stand.
  bool start_from_peak(Run kind, std::uint64_t seed) {
    if (depth_is_open(spec_)) {
      restack(spec_, kind == Run::shallow ? 1 : 2);
      // A single layer has the kernel as the user wrote it, and a last one may lack its selections of columns.
      if (kind == Run::shallow) peak_.reset();
    }
    forget();
    try {
      if (!peak_) peak_ = evidence_peak(spec_, rows_.sample.data);
      if (kind == Run::shallow) {
        start_shallow(spec_, rows_, seed, *peak_);
      } else {
        start_grown(spec_, rows_, seed, *peak_, kind == Run::sharp ? defaults::sharp_length : 1);
      }
    } catch (const NumericalError&) {
      return false;
    } catch (const InputError&) {
      return false;
    }
    return true;
  }

  /// Readies learned values for these rows, unless they are a poor start.
  bool go_on(std::uint64_t seed) {
    const bool suits = spec_.learned && !is_outgrown(spec_, rows_) && !needs_other_latents(spec_, rows_) &&
                       !(plan_.has_shallow_run() && is_shallow(spec_));
    return suits && can_go_on([&] {
             LayeredSpec trial = spec_;
             find_idle_columns(trial);
             start(trial, rows_, seed, false, options_);
             spec_ = std::move(trial);
           });
  }

  /// A model that had data checks the targets here and not in `prepare`, since its likelihood must first learn of any
  /// new class. `first` marks the first run of this call.
  void begin_training(bool first) {
    if (first && had_data_) source_.check(*spec_.head.likelihood);
    if (first && options_.validation) {
      const Data& held = options_.validation->data;
      check_inputs(view(held.x), spec_.head.inputs());
      spec_.head.check_targets(held.y);
      if (held.rows() == 0) fail("fit: the validation set has no rows; give some, or leave it unset");
    }
    trainer_.emplace(spec_, training_, journal, source_, held_out_, options_, plan_.rate_of(journal.run, spec_));
  }

  void find_idle_columns(LayeredSpec& spec) const {
    spec.head.idle = {};
    if (!spec.embedding && rows_.scales_are_whole) spec.head.find_idle_columns(rows_.sample.data);
  }

  bool run_is_done() const override { return training_.schedule.done(); }
  std::optional<Index> steps_left() const override { return training_.schedule.end - training_.schedule.step; }
  bool may_stop() override { return source_.request_stop(); }

  /// A grown or shallow run whose arithmetic fails is dropped, and this returns false. Any other ends the fit.
  bool survives(FunctionRef<void()> work) {
    try {
      work();
    } catch (const NumericalError&) {
      if (plan_.kind_of(journal.run) < Run::grown) throw;
      trainer_.reset();
      training_.schedule = Schedule::of_length(0);
    }
    return trainer_.has_value();
  }

  Step step(double& objective) override {
    Step outcome = Step::undone;
    if (!survives([&] { outcome = trainer_->step(objective); })) return outcome;
    if (outcome == Step::taken && options_.validation && training_.schedule.step % defaults::validation_interval == 0 &&
        !run_is_done()) {
      trainer_->evaluate_or_undo();
      validate();
    }
    return outcome;
  }

  /// Scores the present values by their mean log density on the validation rows, and keeps them if they are the best.
  void validate() {
    const auto candidate = std::make_shared<const LayeredSpec>(spec_);
    if (journal.offer(predictive_score(candidate, options_.validation->data))) training_.best = candidate;
  }

  Stop end_run(bool paused) override {
    if (!trainer_ || !survives([&] { last_objective_ = trainer_->evaluate_or_undo(); })) return Stop::converged;
    spec_.learned = spec_.learned || training_.schedule.step > 0;
    if (!paused && options_.validation) validate();
    const bool shallow = plan_.kind_of(journal.run) == Run::shallow && peak_;
    const double score = shallow ? shallow_score(last_objective_, *peak_, rows_.sample.data) : last_objective_;
    if (!paused && !options_.validation && journal.offer(score))
      training_.best = std::make_shared<const LayeredSpec>(spec_);
    if (journal.best_run == journal.run) training_.undone_in_best = training_.undone;
    return training_.schedule.levelled ? Stop::converged : Stop::step_limit;
  }

  /// A paused fit leaves the model at its present values, which it needs in order to go on.
  void finish(bool paused, FitReport& report) override {
    trainer_.reset();
    report.objective = last_objective_;
    if (!paused && training_.best) {
      const bool learned = spec_.learned;
      spec_ = LayeredSpec(*training_.best);
      spec_.learned = learned;
      if (options_.validation) {
        report.objective = final_objective(spec_, rows_, options_);
      } else if (plan_.kind_of(journal.best_run) != Run::shallow) {
        report.objective = journal.best_score.value_or(0);
      }
    }
    if (!paused) adjust_variances(report);
    fitted_.emplace(std::make_shared<const LayeredSpec>(std::move(spec_)),
                    paused ? std::make_shared<const PausedTraining>(PausedTraining{journal, training_}) : nullptr);
    if (options_.samples > 0)
      warn(report, Warning::ignored_option, "only an exact fit reads `samples`; leave it at 0, or use ExactGP");
    check_layers(fitted_->spec(), paused ? training_.undone : training_.undone_in_best, report);
    if (report.steps > 0) judge(fitted_->solved("fit"), rows_, report);
  }

  /// Many rows calibrate the variances. On few, a deep run spends some of its lead over the shallow one on wider paths.
  void adjust_variances(FitReport& report) {
    if (report.steps > 0) spec_.path_spread = {};
    if (peak_ && !options_.validation && plan_.kind_of(journal.best_run) != Run::shallow)
      spread_paths(spec_, rows_.sample.data, report.objective - peak_->evidence);
    if (!is_calibrated()) return;
    if (const auto scaled = calibrated(spec_, options_.validation ? options_.validation->data : held_out_.data())) {
      spec_ = LayeredSpec(*scaled);
      report.objective = final_objective(spec_, rows_, options_);
    }
  }

  LayeredSpec spec_;
  TrainingRows& source_;
  const Summary& rows_;
  const FitOptions& options_;
  RunPlan plan_;
  /// The evidence's peak, once a start has needed it.
  std::optional<EvidencePeak> peak_;
  HeldOutRows held_out_;
  Training training_;
  std::optional<Trainer> trainer_;
  bool had_data_{};
  double last_objective_{};
  std::optional<Variational> fitted_;
};

}  // namespace gpstack::detail
