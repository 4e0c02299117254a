// A paused deep fit in a file: the schedule, Adam's moments and the units that they are in.
#pragma once

#include <algorithm>
#include <concepts>
#include <string_view>

#include "gpstack/inference/variational/variational.hpp"
#include "gpstack/io/parameters.hpp"

namespace gpstack::detail {

/// Calls visit(name in the file, field) for every field of a `Schedule`: a count, a number or a bool.
template <class S, class Visit>
void for_each_field(S& schedule, const Visit& visit) {
  visit("step", schedule.step);
  visit("end", schedule.end);
  visit("decay_from", schedule.decay_from);
  visit("least_gain", schedule.least_gain);
  visit("levelled", schedule.levelled);
  visit("caution", schedule.caution);
  visit("window_sum", schedule.window_sum);
  visit("last_window", schedule.last_window);
}

inline Schedule read_schedule(const SectionReader& in) {
  Schedule schedule;
  for_each_field(schedule, [&]<class Field>(std::string_view name, Field& field) {
    if constexpr (std::same_as<Field, bool>) {
      field = in.flag(name);
    } else if constexpr (std::same_as<Field, Index>) {
      field = in.count(name);
    } else {
      // A field may be infinite only where a new schedule's is.
      const double value = in.any_numbers(name, 1)(0);
      field = value == field ? value : in.finite(name, 1)(0);
    }
  });
  if (schedule.caution <= 0 || schedule.caution > 1) in.refuse("caution", "must be above 0, and at most 1");
  return schedule;
}

inline void write_axes(const GradientAxes& side, const SectionWriter& out) {
  if (side.axes.size() == 0) return;
  // A scatter that has overflowed would be dropped at the next renewal of the axes.
  out.put("scatter",
          view(side.scatter).all_finite() ? side.scatter : Matrix(Matrix::Zero(side.axes.rows(), side.axes.rows())));
  out.put("axes", side.axes);
}

inline void read_axes(GradientAxes& side, const SectionReader& in) {
  const Index size = side.axes.rows();
  if (size == 0 || !in.has("axes")) return;
  side.scatter = in.finite("scatter", size, size);
  side.axes = in.finite("axes", size, size);
}

/// All but the best values. What belongs to a parameter has its name and shape, so the gradient's layout is free to
/// change. Units are saved because a part may take them from rows or starting values that `load` does not have.
inline void write_training(const PausedTraining& paused, const Spec& spec, const SectionWriter& out) {
  const Journal& journal = paused.journal;
  const Training& training = paused.training;
  out.put("key", journal.key);
  out.put("run", journal.run);
  out.put("evaluations", journal.evaluations);
  out.put("undone", training.undone);
  out.put("best_score", journal.best_score.value_or(0));
  out.put("has_best", training.best != nullptr);
  if (training.best && journal.best_run >= 0) {
    out.optional().put("best_run", journal.best_run);
    out.optional().put("best_converged", journal.best_stop == Stop::converged);
    out.optional().put("best_undone", training.undone_in_best);
  }
  Matrix history(std::ssize(journal.history), 1);
  std::copy(journal.history.begin(), journal.history.end(), history.data());
  out.put("history", history);
  for_each_field(training.schedule, [&](std::string_view name, auto field) { out.enter("schedule").put(name, field); });
  for (const auto& [name, soap] : training.axes) {
    write_axes(soap.left, out.optional().enter("left").enter(name));
    write_axes(soap.right, out.optional().enter("right").enter(name));
  }

  for (const Named& entry : inspect(spec)) {
    if (entry.role.constant) continue;
    const Parameter& parameter = *entry.parameter;
    const auto put = [&](std::string_view section, FunctionRef<double(Index, Index)> at) {
      Matrix values = parameter.value();
      for (Index j = 0; j < values.cols(); ++j) {
        for (Index i = 0; i < values.rows(); ++i) values(i, j) = at(i, j);
      }
      out.enter(section).put(entry.name, values);
    };
    const auto slot = [&](Index i, Index j) { return parameter.slot() + i + j * parameter.value().rows(); };
    put("first_moment", [&](Index i, Index j) { return training.first_moment(slot(i, j)); });
    put("second_moment", [&](Index i, Index j) { return training.second_moment(slot(i, j)); });
    if (!parameter.has_unit()) continue;
    put("unit", [&](Index i, Index j) { return parameter.unit(i, j); });
    put("centre", [&](Index i, Index j) { return parameter.centre(i, j); });
  }
}

/// Also gives the spec's parameters the units that they had.
inline PausedTraining read_training(Spec& spec, const SectionReader& in) {
  const Matrix history = in.finite("history");
  in.check_shape("history", history, history.rows());
  Journal journal{
      in.key("key"), in.count("run"), {history.data(), history.data() + history.size()}, in.count("evaluations")};
  const double best_score = in.any_numbers("best_score", 1)(0);
  if (in.flag("has_best")) {
    journal.best_score = best_score;
    journal.best_run = journal.run;  // It stands unless the file says which run it was.
  }
  if (in.optional().has("best_run")) {
    journal.best_run = in.optional().count("best_run");
    if (in.optional().flag("best_converged")) journal.best_stop = Stop::converged;
  }
  Training training{read_schedule(in.enter("schedule")), Vector::Zero(spec.gradient_size),
                    Vector::Zero(spec.gradient_size), in.count("undone")};
  if (in.optional().has("best_undone")) training.undone_in_best = in.optional().count("best_undone");

  for (const Named& entry : ParameterList(spec)) {
    if (entry.role.constant) continue;
    Parameter& parameter = *entry.parameter;
    const Index rows = parameter.value().rows();
    const Index cols = parameter.value().cols();
    const Matrix first = in.finite("first_moment." + entry.name, rows, cols);
    const Matrix second = in.any_numbers("second_moment." + entry.name, rows, cols);  // a square may have overflowed
    for (Index i = 0; i < second.size(); ++i) {
      if (!(second(i) >= 0)) in.refuse("second_moment." + entry.name, "has ", second(i), ", but must be zero or more");
      training.first_moment(parameter.slot() + i) = first(i);
      training.second_moment(parameter.slot() + i) = second(i);
    }
    const SectionReader left = in.optional().enter("left").enter(entry.name);
    const SectionReader right = in.optional().enter("right").enter(entry.name);
    if (left.has("axes") || right.has("axes")) {
      Soap& soap = training.axes[entry.name] = Soap::of_shape(rows, cols);
      read_axes(soap.left, left);
      read_axes(soap.right, right);
    }
    if (!in.has("unit." + entry.name)) continue;
    parameter.measure_in(in.finite("unit." + entry.name, rows, cols), in.finite("centre." + entry.name, rows, cols));
  }
  return {std::move(journal), std::move(training)};
}

}  // namespace gpstack::detail
