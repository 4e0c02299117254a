// What the pictures of a model are drawn from, and the pieces that they share.
#pragma once

#include <string>
#include <vector>

#include "fit_csv/console.hpp"
#include "fit_csv/table_model.hpp"
#include "support/plot.hpp"

namespace gpstack::examples {

struct Scene {
  /// As it was scored.
  const TableModel& model;
  /// It may know the held-out rows too, and makes the forecast.
  const AnyModel& final_gp;
  /// It has no rows if they are unknown or are the `scored` ones.
  const Rows& fitted;
  const Rows& scored;
  /// The most important first.
  const std::vector<std::size_t>& inputs;
  /// The times of --horizon.
  const Vector& future;
  double level;

  /// The rows with a column of x for each input, and the reverse for x alone.
  Rows in_inputs(const Rows& rows) const;
  Matrix in_features(const Matrix& values) const;
  /// The fitted and the scored rows, with a column for each input.
  Rows all_rows() const { return in_inputs(fitted.followed_by(scored)); }
};

Axis axis_of(const Variable& variable, const std::string& prefix = {});

/// Even steps over the values that are not NaN, and a share of their span beyond.
Vector grid_over(const Vector& values, Index count, double beyond = 0);

/// The z with P(|N(0, 1)| < z) = level.
double normal_half_width(double level);

/// What a regression model believes about each target at the rows of x, which stand at `places` on the horizontal axis.
struct Curves {
  Curves(const AnyModel& gp, const Matrix& x, Vector places, double probability);

  /// The band in which the mean of y lies.
  Interval epistemic(Index target) const;
  /// The interval of y, that band, and the mean.
  void draw(Panel& panel, Index target) const;

  Vector across;
  double level;
  Prediction prediction;
  Interval interval;
};

/// The fitted and the scored rows along one input. Both have a column for each input.
void draw_rows(Panel& panel, const Rows& fitted, const Rows& scored, Index input, Index target);

}  // namespace gpstack::examples
