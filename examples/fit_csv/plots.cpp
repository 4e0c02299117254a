#include "fit_csv/plots.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace gpstack::examples {
namespace {

using tools::text;

Vector column(const Matrix& matrix, Index j) { return matrix.col(j); }

Axis axis_of(const Variable& variable, const std::string& prefix = {}) {
  return {prefix + variable.name, variable.kind == Kind::date ? Scale::time : Scale::linear};
}

/// The z with P(|N(0, 1)| < z) = level, by bisection.
double normal_half_width(double level) {
  double z = 0;
  for (int halvings = 0; halvings < 40; ++halvings) {
    const double next = z + std::ldexp(4.0, -halvings);
    if (std::erf(next / std::numbers::sqrt2) < level) z = next;
  }
  return z;
}

class Painter {
 public:
  Painter(const TableModel& model, const Rows& fitted, const Rows& scored, double level)
      : model_(model), gp_(model.gp), fitted_(fitted), scored_(scored), shown_(scored.at_most(2000)), level_(level) {}

  Figure paint() const {
    // A coregion kernel has no values between its categories.
    const bool maps = model_.recipe.uses_neighbours() && is_numeric(2) && !model_.recipe.classifies() &&
                      model_.recipe.kernel.find("coregion") == std::string::npos;
    const Index rows_each = maps ? 2 : 1;
    const Index targets = std::min<Index>(scored_.y.cols(), 40 / rows_each);
    const bool one_input = is_numeric(1);
    Figure figure({.rows = static_cast<std::size_t>(targets * rows_each),
                   .columns = one_input ? 1U : 2U,
                   .panel_width = one_input ? 820.0 : (maps ? 580.0 : 480.0),
                   .panel_height = 420});
    std::size_t next = 0;
    const auto panel = [&]() -> Panel& { return figure.panel(next++); };
    if (model_.recipe.classifies()) {
      const Matrix probability = gp_.predict(shown_.x).mean;
      for (Index t = 0; t < targets; ++t) {
        if (one_input) {
          probability_curves(panel(), t);
          continue;
        }
        if (is_numeric(2) && probability.cols() == scored_.y.cols()) {
          probability_map(panel(), t);
        } else {
          true_class(panel(), t);
        }
        reliability(panel(), t, probability);
      }
    } else if (one_input) {
      const Curves curves(gp_, grid(0, 1200), level_);
      for (Index t = 0; t < targets; ++t) curve(panel(), t, curves);
    } else {
      const Matrix mean = gp_.predict(shown_.x).mean;
      const Interval interval = gp_.interval(shown_.x, level_);
      const Matrix upper = gp_.cdf(shown_.x, shown_.y);
      Matrix lower = upper;
      if (model_.recipe.likelihood == "poisson") lower -= Matrix(gp_.log_density(shown_.x, shown_.y).array().exp());
      const Map map = maps ? map_of(targets > 4 ? 64 : 160) : Map{};
      for (Index t = 0; t < targets; ++t) {
        if (maps) {
          draw_map(panel().title("Mean"), map, column(map.prediction.mean, t), axis_of(target(t)));
          draw_map(panel().title("Standard deviation"), map, column(map.prediction.variance, t).cwiseSqrt(),
                   {"deviation of " + target(t).name});
        }
        against_observed(panel(), t, mean, interval);
        calibration(panel(), column(lower, t), column(upper, t));
      }
    }
    return figure;
  }

 private:
  const Variable& input(std::size_t i) const { return model_.encoding.inputs()[i]; }
  const Variable& target(Index t) const { return model_.encoding.targets()[static_cast<std::size_t>(t)]; }

  /// Whether there are this many inputs, and none is a category.
  bool is_numeric(std::size_t count) const {
    const std::vector<Variable>& inputs = model_.encoding.inputs();
    return inputs.size() == count && std::ranges::count(inputs, Kind::text, &Variable::kind) == 0;
  }

  /// Even steps over an input and a little beyond.
  Vector grid(Index j, Index count, double beyond = 0.05) const {
    Vector all(fitted_.size() + scored_.size());
    all.tail(scored_.size()) = scored_.x.col(j);
    if (fitted_.size() > 0) all.head(fitted_.size()) = fitted_.x.col(j);
    const double span = all.maxCoeff() - all.minCoeff();
    const double margin = span > 0 ? beyond * span : 0.05 * std::max(1.0, std::abs(all(0)));
    return Vector::LinSpaced(count, all.minCoeff() - margin, all.maxCoeff() + margin);
  }

  /// Predictions on a square grid over two inputs.
  struct Map {
    Vector across{};
    Vector up{};
    Prediction prediction{};
  };
  Map map_of(Index side, double beyond = 0) const {
    Map map{grid(0, side, beyond), grid(1, side, beyond)};
    Matrix cells(side * side, 2);
    for (Index i = 0; i < cells.rows(); ++i) cells.row(i) << map.across(i % side), map.up(i / side);
    map.prediction = gp_.predict(cells);
    return map;
  }
  void draw_map(Panel& panel, const Map& map, const Vector& values, Axis colours) const {
    panel.x_axis(axis_of(input(0))).y_axis(axis_of(input(1))).heat_map(map.across, map.up, values, std::move(colours));
  }

  void curve(Panel& panel, Index t, const Curves& curves) const {
    curves.draw(panel.x_axis(axis_of(input(0))).y_axis(axis_of(target(t))), t);
    if (fitted_.size() == 0) {
      panel.scatter(column(scored_.x, 0), column(scored_.y, t), {"data", ink, 0.8});
    } else {
      panel.scatter(column(fitted_.x, 0), column(fitted_.y, t), {"fitted rows", ink, 0.8});
      panel.scatter(column(scored_.x, 0), column(scored_.y, t), {"scored rows", red});
    }
  }

  void against_observed(Panel& panel, Index t, const Matrix& mean, const Interval& interval) const {
    const Vector y = column(shown_.y, t);
    panel.title("Predicted against observed")
        .x_axis(axis_of(target(t), "observed "))
        .y_axis(axis_of(target(t), "predicted "))
        .error_bars(y, column(interval.lower, t), column(interval.upper, t), {percent(level_) + " interval", sky})
        .diagonal()
        .scatter(y, column(mean, t), {"mean", blue});
  }

  /// Each row holds the probabilities from `lower` to `upper` of its predicted distribution: a range only for a count.
  static void calibration(Panel& panel, const Vector& lower, const Vector& upper) {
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

  /// With each row at the top if it is of the curve's class; for two classes, at the bottom if not.
  void probability_curves(Panel& panel, Index t) const {
    const Vector x = grid(0, 400);
    const Prediction p = gp_.predict(x);
    const std::vector<std::string>& names = target(t).categories;
    const Index outputs = p.mean.cols() / scored_.y.cols();
    panel.title(text("Probability, with its ", percent(level_), " epistemic band"));
    panel.x_axis(axis_of(input(0))).y_axis({"probability of " + target(t).name});
    for (Index o = 0; o < outputs; ++o) {
      const Vector mean = column(p.mean, t * outputs + o);
      const Vector reach = normal_half_width(level_) * column(p.epistemic, t * outputs + o).cwiseSqrt();
      const auto c = static_cast<std::size_t>(outputs == 1 ? 1 : o);
      panel.band(x, Vector((mean - reach).cwiseMax(0.0)), Vector((mean + reach).cwiseMin(1.0)), {.colour = c});
      panel.line(x, mean, {.colour = c});
    }
    const Rows rows = (fitted_.size() > 0 ? fitted_ : scored_).at_most(2000);
    const Vector labels = column(rows.y, t);
    const Vector height = outputs == 1 ? labels : Vector(1.04 + 0.025 * labels.array());
    panel.scatter_classes(column(rows.x, 0), height, labels, names);
  }

  void probability_map(Panel& panel, Index t) const {
    const Map map = map_of(model_.recipe.uses_neighbours() ? 160 : 48, 0.05);
    const Rows rows = (fitted_.size() > 0 ? fitted_ : scored_).at_most(1000);
    draw_map(panel.title("Predicted probability"), map, column(map.prediction.mean, t),
             {.label = text(target(t).name, " = ", target(t).categories[1]), .min = 0, .max = 1});
    panel.scatter_classes(column(rows.x, 0), column(rows.x, 1), column(rows.y, t), target(t).categories);
  }

  void true_class(Panel& panel, Index t) const {
    const Vector log_density = column(gp_.log_density(shown_.x, shown_.y), t);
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
        .y_axis({.label = "probability of the observed " + target(t).name, .min = -0.03, .max = 1.03})
        .scatter_classes(column(points, 0), column(points, 1), column(points, 2), target(t).categories);
  }

  /// Of the classes given a probability near p, the share that came true, with Wilson's interval for z = 2.
  void reliability(Panel& panel, Index t, const Matrix& probability) const {
    constexpr Index bins = 10;
    const Matrix truth = shown_.truth(probability.cols());
    const Index outputs = probability.cols() / shown_.y.cols();
    Eigen::ArrayXd count = Eigen::ArrayXd::Zero(bins);
    Eigen::ArrayXd said = count;
    Eigen::ArrayXd came = count;
    for (Index o = t * outputs; o < (t + 1) * outputs; ++o) {
      for (Index i = 0; i < truth.rows(); ++i) {
        const Index bin = std::min(bins - 1, static_cast<Index>(probability(i, o) * bins));
        count(bin) += 1;
        said(bin) += probability(i, o);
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
        .error_bars(column(points, 0), column(points, 2), column(points, 3), {"range of chance", sky})
        .scatter(column(points, 0), column(points, 1), {"observed", blue, 1.3});
  }

  const TableModel& model_;
  const AnyModel& gp_;
  const Rows& fitted_;
  const Rows& scored_;
  Rows shown_;
  double level_;
};

}  // namespace

Curves::Curves(const AnyModel& gp, Vector inputs, double probability)
    : grid(std::move(inputs)), level(probability), prediction(gp.predict(grid)), interval(gp.interval(grid, level)) {}

void Curves::draw(Panel& panel, Index target) const {
  const Vector mean = column(prediction.mean, target);
  const Vector lower = column(interval.lower, target);
  const Vector upper = column(interval.upper, target);
  const Vector reach = normal_half_width(level) * column(prediction.epistemic, target).cwiseSqrt();
  // A Gaussian's reach overstates a skewed or two-peaked marginal, so the inner band ends where the true interval does.
  const Vector low = (mean - reach).cwiseMax(lower.cwiseMin(mean));
  const Vector high = (mean + reach).cwiseMin(upper.cwiseMax(mean));
  panel.band(grid, lower, upper, {.label = percent(level) + " interval", .colour = sky, .opacity = 0.3})
      .band(grid, low, high, {.label = "epistemic part", .colour = blue, .opacity = 0.35})
      .line(grid, mean, {"mean", blue});
}

Figure plot_fit(const TableModel& model, const Rows& fitted, const Rows& scored, double level) {
  return Painter(model, fitted, scored, level).paint();
}

}  // namespace gpstack::examples
