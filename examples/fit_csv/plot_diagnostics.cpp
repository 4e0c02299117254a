// How the predictions compare with the scored rows.
#include <algorithm>
#include <cmath>

#include "fit_csv/plots.hpp"

namespace gpstack::examples {

Diagnostics::Diagnostics(const Scene& scene)
    : scene_(scene), shown_(scene.scored.at_most(2000)), mean_(scene.model.gp.predict(shown_.x).mean) {
  if (scene.model.classifies()) return;
  const AnyModel& gp = scene.model.gp;
  interval_ = gp.interval(shown_.x, scene.level);
  // A target that was not measured gets no bar.
  interval_.lower = shown_.y.array().isNaN().select(shown_.y, interval_.lower);
  ranks_.lower = ranks_.upper = gp.cdf(shown_.x, shown_.y);
  if (scene.model.recipe.likelihood == "poisson")
    ranks_.lower -= Matrix(gp.log_density(shown_.x, shown_.y).array().exp());
}

void Diagnostics::draw(Figure& figure, Index target) const {
  constexpr double height = 360;
  figure.end_row();
  if (scene_.model.classifies()) {
    true_class(figure.add(0.5, height), target);
    reliability(figure.add(0.5, height), target);
  } else {
    against_observed(figure.add(1.0 / 3, height), target);
    residuals(figure.add(1.0 / 3, height), target);
    calibration(figure.add(1.0 / 3, height), target);
  }
}

void Diagnostics::against_observed(Panel& panel, Index t) const {
  const Vector y = shown_.y.col(t);
  panel.title("Predicted against observed")
      .x_axis(axis_of(scene_.model.target(t), "observed "))
      .y_axis(axis_of(scene_.model.target(t), "predicted "))
      .error_bars(y, interval_.lower.col(t), interval_.upper.col(t), {percent(scene_.level) + " interval", sky})
      .diagonal()
      .scatter(y, mean_.col(t), {"mean", blue});
}

/// They stand against the time if there is one, and otherwise against the prediction.
void Diagnostics::residuals(Panel& panel, Index t) const {
  const TableModel& model = scene_.model;
  const Vector across = model.time ? Vector(scene_.in_inputs(shown_).x.col(model.time->input)) : Vector(mean_.col(t));
  panel.title("Residuals")
      .x_axis(model.time ? axis_of(model.input(model.time->input)) : axis_of(model.target(t), "predicted "))
      .y_axis({"observed − predicted"})
      .error_bars(across, interval_.lower.col(t) - mean_.col(t), interval_.upper.col(t) - mean_.col(t),
                  {percent(scene_.level) + " interval", sky})
      .line(grid_over(across, 2), {0, 0}, {.colour = ink, .size = 0.6, .opacity = 0.6, .dashed = true})
      .scatter(across, shown_.y.col(t) - mean_.col(t), {"residual", blue});
}

void Diagnostics::calibration(Panel& panel, Index t) const {
  const Rows measured = Rows{ranks_.lower, ranks_.upper}.where([&](Index i) { return !std::isnan(shown_.y(i, t)); });
  const Vector lower = measured.x.col(t);
  const Vector upper = measured.y.col(t);
  const Vector levels = Vector::LinSpaced(51, 0, 1);
  const auto n = static_cast<double>(lower.size());
  const auto share_below = [&](double p) {
    double sum = 0;
    for (Index i = 0; i < lower.size(); ++i) {
      sum += p >= upper(i) ? 1 : (p <= lower(i) ? 0 : (p - lower(i)) / (upper(i) - lower(i)));
    }
    return sum / n;
  };
  std::vector<double> inside;
  std::vector<double> least;
  std::vector<double> most;
  for (const double level : levels) {
    const double chance = 2 * std::sqrt(std::max(0.0, level * (1 - level)) / n);
    inside.push_back(share_below((1 + level) / 2) - share_below((1 - level) / 2));
    least.push_back(std::max(0.0, level - chance));
    most.push_back(std::min(1.0, level + chance));
  }
  panel.title("Calibration")
      .x_axis({"level of the central interval"})
      .y_axis({"share of rows inside it"})
      .band(levels, least, most, {.label = "range of chance", .colour = ink, .opacity = 0.1})
      .diagonal()
      .line(levels, inside, {"observed", blue});
}

void Diagnostics::true_class(Panel& panel, Index t) const {
  const Vector log_density = scene_.model.gp.log_density(shown_.x, shown_.y).col(t);
  std::vector<std::pair<double, double>> rows;
  rows.reserve(static_cast<std::size_t>(shown_.size()));
  for (Index i = 0; i < shown_.size(); ++i) rows.emplace_back(std::exp(log_density(i)), shown_.y(i, t));
  std::ranges::sort(rows);
  Matrix points(shown_.size(), 3);
  for (Index i = 0; const auto& [probability, label] : rows) {
    points.row(i) << static_cast<double>(i + 1), probability, label;
    ++i;
  }
  panel.title("Predicted against observed")
      .x_axis({"rows, the worst first"})
      .y_axis({.label = "probability of the observed " + scene_.model.target(t).name, .min = -0.03, .max = 1.03})
      .scatter_classes(points.col(0), points.col(1), points.col(2), scene_.model.target(t).categories);
}

/// Of the classes given a probability near p, the share that came true, with Wilson's interval for z = 2.
void Diagnostics::reliability(Panel& panel, Index t) const {
  constexpr Index bins = 10;
  const Matrix truth = shown_.truth(mean_.cols());
  const Index outputs = mean_.cols() / shown_.y.cols();
  Eigen::ArrayXd count = Eigen::ArrayXd::Zero(bins);
  Eigen::ArrayXd said = count;
  Eigen::ArrayXd came = count;
  for (Index o = t * outputs; o < (t + 1) * outputs; ++o) {
    for (Index i = 0; i < truth.rows(); ++i) {
      const Index bin = std::min(bins - 1, static_cast<Index>(mean_(i, o) * bins));
      count(bin) += 1;
      said(bin) += mean_(i, o);
      came(bin) += truth(i, o);
    }
  }
  Matrix points(bins, 4);  // An empty bin gives NaN, which is not drawn.
  for (Index b = 0; b < bins; ++b) {
    const double n = count(b);
    const double reach = 2 * std::sqrt(came(b) * (n - came(b)) / n + 1);
    points.row(b) << said(b) / n, came(b) / n, (came(b) + 2 - reach) / (n + 4), (came(b) + 2 + reach) / (n + 4);
  }
  panel.title("Calibration")
      .x_axis({.label = "predicted probability", .min = -0.03, .max = 1.03})
      .y_axis({.label = "share that came true", .min = -0.03, .max = 1.03})
      .diagonal()
      .error_bars(points.col(0), points.col(2), points.col(3), {"range of chance", sky})
      .scatter(points.col(0), points.col(1), {"observed", blue, 1.3});
}

}  // namespace gpstack::examples
