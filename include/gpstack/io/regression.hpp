// A regression in a file: its parameters, its data, and its factor if that could not be computed again to the last bit.
#pragma once

#include <charconv>
#include <memory>
#include <string>
#include <utility>

#include "gpstack/inference/evidence/regression.hpp"
#include "gpstack/io/parameters.hpp"

namespace gpstack::detail {

inline void write_data(const Data& data, const SectionWriter& out) {
  out.put("x", data.x);
  out.put("y", data.y);
  if (data.known_noise.size() > 0) out.put("known_noise", data.known_noise);
  if (data.slopes.size() > 0) out.put("slopes", data.slopes);
}

inline std::shared_ptr<const Data> read_data(const SectionReader& in, bool gaps) {
  Data data{.x = in.finite("x"), .y = gaps ? in.any_numbers("y") : in.finite("y")};
  in.check_shape("y", data.y, data.x.rows(), data.y.cols());
  if (in.has("known_noise")) data.known_noise = in.finite("known_noise", data.y.rows(), data.y.cols());
  data.check(0, gaps);
  if (in.has("slopes")) {
    data.slopes = in.any_numbers("slopes");
    data.check_slopes();
  }
  return std::make_shared<const Data>(std::move(data));
}

/// Where row i of a lower triangle starts, when its rows follow each other.
constexpr Index packed_row(Index i) { return i * (i + 1) / 2; }

inline SavedFactor read_factor(const SectionReader& in, Index rows) {
  SavedFactor saved{in.finite("lower", packed_row(rows)), {in.finite("jitter", 1)(0), in.finite("jitter_unit", 1)(0)}};
  for (Index i = 0; i < rows; ++i) {
    const double pivot = saved.lower(packed_row(i) + i);
    if (pivot <= 0) in.refuse("lower", "has ", pivot, " on the diagonal of row ", i, ", which must be above zero");
  }
  if (saved.jitter.share < 0) in.refuse("jitter", "is negative");
  if (saved.jitter.unit < 0) in.refuse("jitter_unit", "is negative");
  return saved;
}

/// One setting of the parameters.
inline void write_member(const RegressionPosterior& member, const SectionWriter& out) {
  write_model(*member.parts, out);
  out.put("learned_on", member.parts->learned_on);
  const std::optional<SavedFactor> factor = member.solution.solver->saved_factor();
  if (!factor) return;
  out.put("factor.lower", factor->lower);
  out.put("factor.jitter", factor->jitter.share);
  out.put("factor.jitter_unit", factor->jitter.unit);
}

inline Group::Member read_member(RegressionSpec spec, const std::shared_ptr<const Data>& data, const SectionReader& in,
                                 const SectionReader& top) {
  check_structure(spec, in);
  spec.shape_for(data->y.cols());
  if (!data->has_gaps()) spec.solver->check_size(data->rows(), 0, false, 0);
  spec.slope_variance = {};
  spec.has_slopes = data->slopes.size() > 0;
  begin_reading(spec, in, Scales::of(data->x), Scales::of(data->y));
  spec.adapt_to(*data, false);
  spec.head.idle = {};  // It is the file's to say.
  finish_reading(spec, in, [&] { spec.initialize(*data); });
  if (in.has("learned_on")) spec.learned_on = in.key("learned_on");

  std::unique_ptr<Solver> factorised;
  if (in.has("factor.lower") && spec.has_row_shortcuts(*data)) {
    const SavedFactor saved = read_factor(in.enter("factor"), data->rows());
    spec.check_size(*data, false);
    // In another precision the bits differ anyway, and a fresh factor is the more accurate.
    if (top.string("precision") == spec.solver->precision())
      factorised = spec.solver->with_factor(spec.kernel, data->x, saved);
  }
  return Regression::on_rows(std::move(spec), data, std::move(factorised));
}

inline void write_inference(const Regression& held, const SectionWriter& out) {
  const Regression model = held.settled();
  write_data(*model.data("save"), out.enter("data"));
  out.put("precision", model.spec().solver->precision());
  const bool separate = !model.spec().columns.empty();
  for (const auto& [part, description] : separate ? model.spec().structure() : Structure{}) out.put(part, description);
  for (Index g = 0; const Group& group : model.groups("save")) {
    const SectionWriter own = separate ? out.enter(text("outputs.", g++)) : out;
    write_member(*group.mode, own);
    for (Index n = 0; const Group::Member& draw : group.samples) write_member(*draw, own.enter(text("samples.", n++)));
  }
}

/// The position of an array's text among `names`, or 0 if there is no such array.
inline std::ptrdiff_t read_option(const SectionReader& in, std::string_view array,
                                  std::span<const std::string_view> names) {
  if (!in.has(array)) return 0;
  const auto found = std::ranges::find(names, in.string(array));
  if (found == names.end()) in.refuse(array, "holds ", excerpt(in.string(array)), ", which this release does not know");
  return found - names.begin();
}

/// A solver of the same kind and precision, with the file's settings.
inline std::shared_ptr<const Solver> read_solver(const Solver& like, const SectionReader& in) {
  check_part(in, "model", std::string(like.name()));
  Solver::Settings settings = like.settings();
  for (auto& [name, value] : settings) {
    const std::string digits = in.string(name);
    const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), value);
    if (error != std::errc{} || end != digits.data() + digits.size())
      in.refuse(name, "holds ", excerpt(digits), ", but must be a whole number");
  }
  return like.with_settings(settings);
}

/// Of `receiver`, only the types of the parts and the precision are used.
inline Regression read_inference(const Regression& receiver, const SectionReader& in) {
  const RegressionSpec& types = receiver.spec();
  const ExactOptions options{static_cast<Outputs>(read_option(in, "outputs", output_names)),
                             static_cast<Approximation>(read_option(in, "approximation", approximation_names))};
  if (options.outputs == Outputs::correlated && !types.solver->is_dense())
    in.refuse("outputs", "holds 'correlated', which only an exact model takes");
  const RegressionSpec blank(types.correlated() != nullptr ? types.correlated()->base() : types.kernel, types.head,
                             read_solver(*types.solver, in), options);
  check_structure(blank, in);
  const std::shared_ptr<const Data> data = read_data(in.enter("data"), blank.head.takes_gaps);
  const bool separate = options.outputs == Outputs::separate;
  std::vector<Group> groups;
  for (const auto& part : split_rows(blank, data)) {
    const SectionReader own = separate ? in.enter(text("outputs.", groups.size())) : in;
    const RegressionSpec spec = separate ? blank.for_column(0, 1) : blank;
    Group& group = groups.emplace_back(Group{read_member(spec, part, own, in)});
    for (Index n = 0; own.has(text("samples.", n, ".model")); ++n) {
      group.mode->parts->check_size(*part, false, n + 1);
      group.samples.push_back(read_member(spec, part, own.enter(text("samples.", n)), in));
    }
  }
  return {blank, data, std::move(groups)};
}

}  // namespace gpstack::detail
