// The scores of a plain guess, which a model has to beat to be of use.
#pragma once

#include <string>

#include "fit_csv/table_model.hpp"

namespace gpstack::examples {

struct Baseline {
  /// "mean", "class shares", "naive" or "seasonal naive".
  std::string name{};
  Scores scores{};
  /// The season of a seasonal-naive forecast, in steps.
  std::size_t season{};
};

/// What the `known` rows alone say of the `scored` ones: their class shares, or a Gaussian with their mean and
/// variance. If the scored rows come later in time, a naive or a seasonal-naive forecast takes its place where it errs
/// less.
Baseline baseline_for(const TableModel& model, const Rows& known, const Rows& scored, double level);

}  // namespace gpstack::examples
