// Fitting a deep GP whose inputs are unknown: where the rows start, and then the loop that every deep GP runs.
#pragma once

#include <algorithm>
#include <cmath>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "gpstack/linalg/principal.hpp"
#include "gpstack/models/deep/fit.hpp"
#include "gpstack/models/latent/place.hpp"

namespace gpstack::detail {

inline void check_training_rows(const Matrix& y) {
  if (y.rows() == 0) fail("fit: Y has no rows; give at least one");
  if (y.cols() == 0) fail("fit: Y has no columns; give at least one");
  check_finite(view(y), "Y", true);
  for (Index d = 0; d < y.cols(); ++d) {
    if (is_unobserved(view(y).col_range(d, 1)))
      fail("fit: column ", d, " of Y has no observed value; remove the column");
  }
}

inline Matrix with_missing_as(double stand_in, Matrix y) {
  for (Index i = 0; i < y.size(); ++i) y(i) = std::isnan(y(i)) ? stand_in : y(i);
  return y;
}

/// Of the values and of where they are missing, in the bits that a double holds exactly.
inline double key_of_rows(const Matrix& y) {
  return static_cast<double>(fingerprint(with_missing_as(2 * largest_magnitude, y)) >> 11U);
}

/// Whether these are the rows that have the places. A key may come from a file, so it alone does not prove their
/// number.
inline bool belongs_to(const Embedding& known, const Matrix& y) {
  return known.mean.value().rows() == y.rows() && known.rows_key.size() == 1 && known.rows_key() == key_of_rows(y);
}

/// Principal components, with a missing value at its column's mean. Each has the prior's unit variance: one that starts
/// small is switched off before the layers can use it, and never returns. Dimensions beyond Y's rank start at zero.
inline Matrix principal_places(const Matrix& y, const Scales& scales, Index dimensions) {
  constexpr double rounding = 1e-6;
  const Matrix standard = with_missing_as(0, standardised(y, scales));
  const Matrix scores = times(standard, principal_directions(standard, std::min(dimensions, y.cols())));
  Matrix places = Matrix::Zero(y.rows(), dimensions);
  for (Index d = 0; d < scores.cols(); ++d) {
    const View<const double> column = view(scores).col_range(d, 1);
    const double deviation = std::sqrt(dot(column, column) / static_cast<double>(y.rows()));
    if (deviation > rounding) add_scaled<double>(view(places).col_range(d, 1), column, 1 / deviation);
  }
  return places;
}

/// A place moves only when its row is in the batch, and the layers must keep up as the places rearrange. So the batch
/// and the steps are larger than a `DeepGP`'s.
inline FitOptions with_latent_defaults(FitOptions options, Index rows, bool gaussian) {
  options.batch = options.batch.value_or(1024);
  options.rate = options.rate.value_or(0.05);
  if (gaussian && options.objective == Objective::elbo && *options.batch >= rows) {
    options.natural_rate = options.natural_rate.value_or(0.5);
  }
  return options;
}

/// Rows with no inputs. The summary offers their starting places instead, on the scale of the prior.
class LatentRows final : public TrainingRows {
 public:
  LatentRows(const Matrix& y, const Matrix& start, const Scales& scales)
      : rows_({.x = start, .y = y}), summary_(rows_.summary()) {
    summary_.inputs = Scales::standard(start.cols());
    summary_.targets = scales;
  }

  const Summary& summary() const override { return summary_; }
  void check(const LikelihoodInterface& likelihood) const override { rows_.check(likelihood); }
  double fill(Index step, Index size, std::uint64_t seed, IndexedRows& batch) override {
    return rows_.fill(step, size, seed, batch);
  }

 private:
  RowsInMemory rows_;
  Summary summary_;
};

/// A run that starts afresh forgets all but given values. So for the length of a fit, a start that the user did not
/// give is lent to the parameter as if they had.
class Loans {
 public:
  void lend(const Named& entry, Matrix start) {
    if (entry.parameter->is_given()) return;
    entry.parameter->given() = std::move(start);
    names_.push_back(entry.name);
  }
  /// For a parameter that the parts may lack, or may have rules for.
  void offer(const ParameterList& parameters, const std::string& name, double start) {
    for (const Named& entry : parameters) {
      if (entry.name == name && entry.learned() && !entry.parameter->rules().bounded()) lend(entry, one_by_one(start));
    }
  }
  void recall(const ParameterList& parameters) const {
    for (const std::string& name : names_) parameters.at(name).parameter->given() = Matrix();
  }

 private:
  std::vector<std::string> names_;
};

template <Precision T>
std::shared_ptr<DeepState<T>> fit_latent(const DeepState<T>& before, const Matrix& y, Index dimensions,
                                         bool common_unit, const FitOptions& options, FitReport& report) {
  const Embedding& known = *before.embedding;
  check_training_rows(y);
  if (options.validation) fail("fit: a LatentGP has no inputs to validate on; leave it unset, and compare elbo(Y)");
  check_memory(product_of(256, y.rows(), dimensions), text(y.rows(), " places in ", dimensions, " dimensions"),
               "use fewer of either");
  for (const auto& [name, given] : {std::pair{"latent.mean", &known.mean}, {"latent.variance", &known.variance}}) {
    if (given->is_given()) check_shape(*given, name, y.rows(), dimensions);
  }
  Scales scales = Scales::of(y);
  if (common_unit) {
    const Matrix centred = standardised(y, {scales.centre, Vector::Ones(y.cols())});
    const double spread = Scales::of(copy_of(entries(centred))).spread(0);
    scales.spread.setConstant(spread);
  }
  const Matrix start = known.mean.is_given() ? known.mean.given() : principal_places(y, scales, dimensions);
  LatentRows rows(y, start, scales);

  DeepState<T> state = before;
  const ParameterList parameters(state);
  Loans loans;
  loans.lend(parameters.at("latent.mean"), start);
  loans.lend(parameters.at("latent.variance"), Matrix::Constant(y.rows(), dimensions, 0.1));
  // Hidden layers start near their skips. At the usual variance, their own noise would drown the places.
  for (std::size_t l = 0; l < state.layers.size(); ++l) {
    if (state.layers[l].has_skip()) loans.offer(parameters, text("layers.", l, ".kernel.variance"), 0.01);
  }
  // With a noise of its own, a column that never varies would outweigh all the others in the bound.
  const bool gaussian = state.head.likelihood->traits().gaussian;
  if (common_unit && gaussian) loans.offer(parameters, "likelihood.variance", 0.05 * std::pow(scales.spread(0), 2));
  const Named& key = parameters.at("latent.rows_key");
  *key.parameter = {};
  loans.lend(key, one_by_one(key_of_rows(y)));
  key.parameter->restart();
  if (state.learned && !belongs_to(known, y)) {
    // The layers are worth keeping only if each new row starts where they would put it.
    state.learned = !is_outgrown(state, rows.summary()) && !needs_other_latents(state, rows.summary());
    if (state.learned) {
      state.head.check_targets(y);
      Marginals places = best_known_places(before, known, y);
      if (!known.mean.is_given()) parameters.at("latent.mean").parameter->mutable_value().swap(places.mean);
      if (!known.variance.is_given()) parameters.at("latent.variance").parameter->mutable_value().swap(places.variance);
    }
  }
  std::shared_ptr<DeepState<T>> after =
      fit_deep(state, rows, with_latent_defaults(options, y.rows(), gaussian), report);
  loans.recall(ParameterList(*after));
  return after;
}

}  // namespace gpstack::detail
