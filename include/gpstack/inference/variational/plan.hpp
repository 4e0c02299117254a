// The runs of a fit with layers, in order: a trial of each depth if that is to be chosen, the main run, the user's
// restarts, and on few rows grown starts and a shallow one. The run with the best score is kept.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <vector>

#include "gpstack/inference/common/driver.hpp"
#include "gpstack/inference/variational/grown_start.hpp"
#include "gpstack/optimize/schedule.hpp"

namespace gpstack::detail {

/// Whether a fit may change the number of layers. What the user says of one layer's matrices fixes the stack.
inline bool depth_is_open(const LayeredSpec& spec) {
  return spec.depth_choice && std::ranges::all_of(spec.layers, has_free_matrices);
}

/// Replaces the layers by `depth` new ones, around the first layer's kernel. Its values about the outputs are the last
/// layer's if the two kernels are alike, and otherwise those that the model was constructed with.
inline void restack(LayeredSpec& spec, Index depth) {
  const LayerParts& first = spec.layers.front();
  const AnyKernel& last = spec.layers.back().kernel;
  AnyKernel kernel = first.kernel;
  const std::vector<Named> targets = parameters_of(kernel);
  const AnyKernel outer = last.describe() == kernel.describe() ? last : spec.shared_kernel.value_or(kernel);
  const std::vector<Named> sources = parameters_of(outer);
  for (std::size_t n = 0; n < targets.size(); ++n) {
    if (targets[n].role.about == Role::About::outputs) *targets[n].parameter = *sources[n].parameter;
  }
  const LayerOptions& options = first.options;
  spec.layers =
      alike_layers(kernel, {depth, spec.depth_choice.value().width, options.inducing, options.skip, first.jitter()});
}

/// A `sharp` start is a grown one with a short lengthscale, for a jump in a single input.
enum class Run : std::uint8_t { trial, main, restart, grown, sharp, shallow };

class RunPlan {
 public:
  /// It must not depend on the depth that a paused fit has come to.
  RunPlan(LayeredSpec spec, const Summary& rows, const FitOptions& options)
      : steps_(options.steps),
        restarts_(options.restarts),
        rows_(rows.rows),
        batch_(options.batch.value_or(defaults::batch)) {
    if (depth_is_open(spec) && steps_.value_or(defaults::trial_share) >= defaults::trial_share)
      trials_ = std::ssize(defaults::trial_depths);
    if (trials_ > 0) restack(spec, 2);
    if (steps_ || options.objective != Objective::elbo || !allows_shallow_start(spec, rows)) return;
    const bool deep = spec.layers.size() > 1;
    if (deep && rows.inputs.size() <= defaults::widest_grown) closing_.push_back(Run::grown);
    if (deep && rows.inputs.size() == 1) closing_.push_back(Run::sharp);
    closing_.push_back(Run::shallow);
  }

  Index runs() const { return trials_ + 1 + restarts_ + std::ssize(closing_); }
  bool has_shallow_run() const { return !closing_.empty(); }
  Run kind_of(Index run) const {
    if (run <= trials_) return run < trials_ ? Run::trial : Run::main;
    return run <= trials_ + restarts_ ? Run::restart : closing_[to_size(run - trials_ - 1 - restarts_)];
  }

  /// The schedule of the journal's present run. Steps that the user has set are shared out: a trial that is not run
  /// leaves its share to the later runs.
  Schedule schedule_of(const Journal& journal, const LayeredSpec& spec) const {
    const Run kind = kind_of(journal.run);
    if (steps_) {
      const Index left = *steps_ - std::ssize(journal.history);
      return Schedule::of_length(kind == Run::trial ? *steps_ / defaults::trial_share
                                                    : divide_up(left, runs() - journal.run));
    }
    switch (kind) {
      case Run::trial:
        return Schedule::of_length(std::max(most_steps(spec) / defaults::trial_share, defaults::least_trial_steps));
      case Run::grown:
      case Run::sharp:
        return Schedule::of_length(most_steps(spec) / defaults::grown_share);
      case Run::shallow:
        return {.levelled = true};
      default:
        return Schedule::of_length(most_steps(spec), defaults::least_gain(rows_));
    }
  }

  /// Adam's rate, where the user has set none.
  double rate_of(Index run, const LayeredSpec& spec) const {
    const bool grown = kind_of(run) == Run::grown || kind_of(run) == Run::sharp;
    return defaults::rate(steps_.value_or(most_steps(spec)), rows_, spec.layers.size() > 1) /
           (grown ? defaults::grown_share : 1);
  }

 private:
  /// A fit that has a shallow start to fall back on is kept to seconds. The spec must have been started.
  Index most_steps(const LayeredSpec& spec) const {
    if (closing_.empty()) return defaults::most_steps(rows_);
    // A layer's work on its M × M matrices costs about as much as M more rows would.
    const Index batch = std::min(batch_, rows_) + spec.layers.back().size();
    return defaults::affordable_steps(rows_, product_of(batch, spec.operations_per_path()) / spec.effort);
  }

  std::optional<Index> steps_;
  Index restarts_;
  Index rows_;
  Index batch_;
  Index trials_{};
  std::vector<Run> closing_;
};

}  // namespace gpstack::detail
