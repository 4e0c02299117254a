// A regression in a file: its parameters, its data, and its factor if that could not be computed again to the last bit.
#pragma once

#include <memory>
#include <utility>

#include "gpstack/inference/evidence/regression.hpp"
#include "gpstack/io/parameters.hpp"

namespace gpstack::detail {

inline void write_data(const Data& data, const SectionWriter& out) {
  out.put("x", data.x);
  out.put("y", data.y);
  if (data.known_noise.size() > 0) out.put("known_noise", data.known_noise);
}

inline std::shared_ptr<const Data> read_data(const SectionReader& in) {
  Data data{.x = in.finite("x"), .y = in.finite("y")};
  in.check_shape("y", data.y, data.x.rows(), data.y.cols());
  if (in.has("known_noise")) data.known_noise = in.finite("known_noise", data.y.rows(), data.y.cols());
  data.check();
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

inline void write_inference(const Regression& model, const SectionWriter& out) {
  const RegressionPosterior& posterior = model.solved("save");
  const Solver& solver = *posterior.solution.solver;
  write_model(model.spec(), out);
  out.put("precision", solver.precision());
  out.put("learned_on", model.spec().learned_on);
  write_data(*posterior.data, out.enter("data"));
  const std::optional<SavedFactor> factor = solver.saved_factor();
  if (!factor) return;
  out.put("factor.lower", factor->lower);
  out.put("factor.jitter", factor->jitter.share);
  out.put("factor.jitter_unit", factor->jitter.unit);
}

/// Of `receiver`, only the types of the parts and the precision are used.
inline Regression read_inference(const Regression& receiver, const SectionReader& in) {
  check_structure(receiver.spec(), in);
  RegressionSpec spec(receiver.spec().kernel, receiver.spec().head, receiver.spec().solver);
  const std::shared_ptr<const Data> data = read_data(in.enter("data"));
  spec.solver->check_size(data->rows(), 0, false, 0);
  begin_reading(spec, in, Scales::of(data->x), Scales::of(data->y));
  spec.adapt_to(*data, false);
  finish_reading(spec, in, [&] { spec.initialize(*data); });
  if (in.has("learned_on")) spec.learned_on = in.key("learned_on");

  std::unique_ptr<Solver> factorised;
  if (in.has("factor.lower") && spec.head.likelihood->traits().gaussian) {
    const SavedFactor saved = read_factor(in.enter("factor"), data->rows());
    spec.check_size(data->rows(), false);
    // In another precision the bits differ anyway, and a fresh factor is the more accurate.
    if (in.string("precision") == spec.solver->precision())
      factorised = spec.solver->with_factor(spec.kernel, data->x, saved);
  }
  return Regression::on_rows(std::move(spec), data, std::move(factorised));
}

}  // namespace gpstack::detail
