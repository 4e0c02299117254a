#include "fit_csv/plot_scene.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "support/matrices.hpp"

namespace gpstack::examples {

Rows Scene::in_inputs(const Rows& rows) const {
  return rows.size() == 0 ? rows : Rows{by_input(model.encoding, rows.x), rows.y};
}

Matrix Scene::in_features(const Matrix& values) const { return by_feature(model.encoding, values); }

Axis axis_of(const Variable& variable, const std::string& prefix) {
  return {prefix + variable.name, variable.kind == Kind::date ? Scale::time : Scale::linear};
}

Vector grid_over(const Vector& values, Index count, double beyond) {
  const bool unknown = values.array().isNaN().all();
  const double low = unknown ? 0 : values.minCoeff<Eigen::PropagateNumbers>();
  const double high = unknown ? 0 : values.maxCoeff<Eigen::PropagateNumbers>();
  const double margin = high > low ? beyond * (high - low) : 0.05 * std::max(1.0, std::abs(low));
  return Vector::LinSpaced(count, low - margin, high + margin);
}

double normal_half_width(double level) {
  double z = 0;
  for (int halvings = 0; halvings < 40; ++halvings) {
    const double next = z + std::ldexp(4.0, -halvings);
    if (std::erf(next / std::numbers::sqrt2) < level) z = next;
  }
  return z;
}

Curves::Curves(const AnyModel& gp, const Matrix& x, Vector places, double probability)
    : across(std::move(places)), level(probability), prediction(gp.predict(x)), interval(gp.interval(x, level)) {}

Interval Curves::epistemic(Index target) const {
  const Vector mean = prediction.mean.col(target);
  const Vector reach = normal_half_width(level) * prediction.epistemic.col(target).cwiseSqrt();
  // A Gaussian's reach overstates a skewed or two-peaked marginal, so the band ends where the true interval does.
  return {(mean - reach).cwiseMax(interval.lower.col(target).cwiseMin(mean)),
          (mean + reach).cwiseMin(interval.upper.col(target).cwiseMax(mean))};
}

void Curves::draw(Panel& panel, Index target) const {
  const Interval inner = epistemic(target);
  panel
      .band(across, interval.lower.col(target), interval.upper.col(target),
            {.label = percent(level) + " interval", .colour = sky, .opacity = 0.3})
      .band(across, inner.lower.col(0), inner.upper.col(0),
            {.label = "epistemic part", .colour = blue, .opacity = 0.35})
      .line(across, prediction.mean.col(target), {"mean", blue});
}

void draw_rows(Panel& panel, const Rows& fitted, const Rows& scored, Index input, Index target) {
  const bool apart = fitted.size() > 0;
  if (apart) panel.scatter(fitted.x.col(input), fitted.y.col(target), {"fitted rows", ink, 0.8});
  if (scored.size() == 0) return;
  panel.scatter(scored.x.col(input), scored.y.col(target), apart ? Style{"scored rows", red} : Style{"data", ink, 0.8});
}

}  // namespace gpstack::examples
