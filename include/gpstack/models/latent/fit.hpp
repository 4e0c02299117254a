// Fitting a deep GP whose inputs are unknown: where the rows start, and then the loop that every deep GP runs.
#pragma once

#include <algorithm>
#include <cmath>
#include <memory>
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

/// Principal components, with a missing value at its column's mean. Dimensions beyond Y's columns start at zero.
inline Matrix principal_places(const Matrix& y, const Scales& scales, Index dimensions) {
  const Matrix standard = with_missing_as(0, standardised(y, scales));
  const Index count = std::min(dimensions, y.cols());
  const Matrix scores = times(standard, principal_directions(standard, count));
  const auto deviation = [&](Index d) {
    const View<const double> column = view(scores).col_range(d, 1);
    return std::sqrt(dot(column, column) / static_cast<double>(y.rows()));
  };
  const double first = deviation(0);
  const double power = defaults::knob("L_WHITE", 0);
  Matrix places = Matrix::Zero(y.rows(), dimensions);
  for (Index d = 0; d < count && first > 1e-8; ++d) {
    add_scaled<double>(view(places).col_range(d, 1), view(scores).col_range(d, 1),
                       1 / (first * std::pow(std::max(deviation(d) / first, 1e-3), power)));
  }
  return places;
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
  void recall(const ParameterList& parameters) const {
    for (const std::string& name : names_) parameters.at(name).parameter->given() = Matrix();
  }

 private:
  std::vector<std::string> names_;
};

template <Precision T>
std::shared_ptr<DeepState<T>> fit_latent(const DeepState<T>& before, const Embedding& known, const Matrix& y,
                                         Index dimensions, bool common_unit, bool same_rows, FitOptions options,
                                         FitReport& report) {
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
  loans.lend(parameters.at("latent.variance"), Matrix::Constant(y.rows(), dimensions, defaults::knob("L_VAR", 0.1)));
  if (state.learned && !same_rows) {
    // The layers are worth keeping only if each new row starts where they would put it.
    state.learned = !is_outgrown(state, rows.summary()) && !needs_other_latents(state, rows.summary());
    if (state.learned) {
      state.head.check_targets(y);
      const Marginals places = best_known_places(before, known, y);
      if (!known.mean.is_given()) parameters.at("latent.mean").parameter->mutable_value() = places.mean;
      if (!known.variance.is_given()) parameters.at("latent.variance").parameter->mutable_value() = places.variance;
    }
  }
  std::shared_ptr<DeepState<T>> after = fit_deep(state, rows, options, report);
  loans.recall(ParameterList(*after));
  return after;
}

}  // namespace gpstack::detail
