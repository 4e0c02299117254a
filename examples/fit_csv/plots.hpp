// Pictures of a fitted model. Each function adds rows of panels for one target.
#pragma once

#include "fit_csv/plot_scene.hpp"

namespace gpstack::examples {

/// All the panels that suit the model, target after target.
Figure plot_fit(const Scene& scene);

/// Each series with its forecast, and the parts of the first. Returns false if the rows are no series of numbers.
bool draw_series(Figure& figure, const Scene& scene, Index target);

/// The prediction along each input that matters, with the others at typical values.
void draw_effects(Figure& figure, const Scene& scene, Index target);

/// Maps over two numeric inputs, for a nearest-neighbour GP or two classes.
void draw_maps(Figure& figure, const Scene& scene, Index target);

/// How the predictions compare with the scored rows.
class Diagnostics {
 public:
  explicit Diagnostics(const Scene& scene);
  void draw(Figure& figure, Index target) const;

 private:
  void against_observed(Panel& panel, Index t) const;
  void residuals(Panel& panel, Index t) const;
  void calibration(Panel& panel, Index t) const;
  void true_class(Panel& panel, Index t) const;
  void reliability(Panel& panel, Index t) const;

  const Scene& scene_;
  Rows shown_;
  Matrix mean_;
  Interval interval_;
  /// Each target holds these probabilities of its predicted distribution. They are a range only for a count.
  Interval ranks_;
};

}  // namespace gpstack::examples
