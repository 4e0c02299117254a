// Pictures of a fitted model.
#pragma once

#include "fit_csv/results.hpp"
#include "support/plot.hpp"

namespace gpstack::examples {

/// What a regression model believes about each target along its one input.
struct Curves {
  Curves(const AnyModel& gp, Vector inputs, double probability);

  /// The interval of y, the narrower one of its mean, and that mean.
  void draw(Panel& panel, Index target) const;

  Vector grid;
  double level;
  Prediction prediction;
  Interval interval;
};

/// A row of panels for each target. `fitted` has no rows if they are unknown or are the `scored` ones.
Figure plot_fit(const TableModel& model, const Rows& fitted, const Rows& scored, double level);

}  // namespace gpstack::examples
