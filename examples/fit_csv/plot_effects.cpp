// The effect of an input: the prediction along it, with every other input at its median or its commonest category.
#include <algorithm>
#include <cmath>
#include <map>

#include "fit_csv/plots.hpp"

namespace gpstack::examples {
namespace {

constexpr std::size_t most_effects = 12;
constexpr std::size_t most_categories_drawn = 12;

/// The categories that occur, the commonest first.
std::vector<double> by_frequency(const Vector& codes) {
  std::map<double, Index> counts;
  for (const double code : codes) {
    if (code >= 0) ++counts[code];
  }
  std::vector<double> order;
  order.reserve(counts.size());
  for (const auto& [code, count] : counts) order.push_back(code);
  std::ranges::stable_sort(order, [&](double a, double b) { return counts[a] > counts[b]; });
  return order;
}

/// It is NaN if there are no values.
double typical_value(const Variable& input, const Vector& values) {
  std::vector<double> order(values.begin(), values.end());
  std::erase_if(order, [](double value) { return std::isnan(value); });
  std::ranges::sort(order);
  if (input.kind == Kind::text) order = by_frequency(values);
  return order.empty() ? no_value : order[input.kind == Kind::text ? 0 : order.size() / 2];
}

/// The values of one input at which its effect is drawn, and where they stand on the axis.
struct Sweep {
  Sweep(const Variable& input, const Vector& seen, Index steps, double beyond) : axis(axis_of(input)) {
    const bool is_text = input.kind == Kind::text;
    std::vector<double> codes = is_text ? by_frequency(seen) : distinct_times({seen.begin(), seen.end()});
    // A flag has no values between its two.
    if (!is_text && (codes.size() != 2 || input.kind != Kind::number || beyond > 0)) {
      places = values = grid_over(seen, steps, beyond);
      return;
    }
    if (codes.empty()) codes = {0};
    if (codes.size() > most_categories_drawn) axis.label += tools::text(" (the commonest of ", codes.size(), ')');
    codes.resize(std::min(codes.size(), most_categories_drawn));
    std::ranges::sort(codes);
    for (const double code : codes)
      axis.names.push_back(is_text ? input.categories[static_cast<std::size_t>(code)] : tools::text(code));
    values = Eigen::Map<const Vector>(codes.data(), std::ssize(codes));
    places = Vector::LinSpaced(values.size(), 0, static_cast<double>(values.size() - 1));
    axis.min = -0.5;
    axis.max = places.maxCoeff() + 0.5;
  }

  bool has_categories() const { return !axis.names.empty(); }

  /// Where rows with these values stand. Those of a category are spread out to its left.
  Vector places_of(const Vector& rows) const {
    if (!has_categories()) return rows;
    Vector spread(rows.size());
    tools::Random random(0);
    for (Index i = 0; i < rows.size(); ++i) {
      const Index place = std::ranges::find(values, rows(i)) - values.begin();
      spread(i) =
          place == values.size() ? no_value : places(place) - 0.1 - (static_cast<double>(random.below(100)) / 400);
    }
    return spread;
  }

  /// A line in a band, or for categories a point on a bar.
  void draw(Panel& panel, const Vector& mean, const Interval& band, const Style& style, double offset = 0) const {
    if (has_categories()) {
      const Vector at = places.array() + offset;
      panel.error_bars(at, band.lower.col(0), band.upper.col(0), {.colour = style.colour, .size = 2.5, .opacity = 0.7});
      panel.scatter(at, mean, {.label = style.label, .colour = style.colour, .size = 1.6, .opacity = 1});
    } else {
      panel.band(places, band.lower.col(0), band.upper.col(0), {.colour = style.colour, .opacity = 0.3})
          .line(places, mean, style);
    }
  }

  Axis axis;
  Vector values;
  Vector places;
};

class Effects {
 public:
  Effects(const Scene& scene, Index target)
      : scene_(scene), model_(scene.model), target_(target), all_(scene.all_rows()), typical_(1, all_.x.cols()) {
    for (Index j = 0; j < all_.x.cols(); ++j) typical_(0, j) = typical_value(model_.input(j), all_.x.col(j));
  }

  /// With one numeric input, the effect is the whole model.
  void draw_alone(Figure& figure) const {
    Vector seen(all_.size() + scene_.future.size());
    seen << all_.x.col(0), scene_.future;
    const Sweep sweep(model_.input(0), seen, 1200, 0.05);
    Panel& panel = figure.add(1, 420).x_axis(sweep.axis);
    if (!model_.classifies()) {
      Curves(model_.gp, sweep.values, sweep.places, scene_.level)
          .draw(panel.y_axis(axis_of(model_.target(target_))), target_);
      return draw_rows(panel, scene_.fitted, scene_.scored, 0, target_);
    }
    draw_probabilities(panel.title(tools::text("Probability, with its ", percent(scene_.level), " epistemic band")), 0,
                       sweep, false);
    // A row stands at the top if it is of the curve's class, and of two classes at the bottom if not.
    const Rows rows = all_.at_most(2000);
    const Vector labels = rows.y.col(target_);
    const Vector height = outputs() == 1 ? labels : Vector(1.04 + 0.025 * labels.array());
    panel.y_axis({"probability of " + model_.target(target_).name})
        .scatter_classes(rows.x.col(0), height, labels, model_.target(target_).categories);
  }

  /// The panels share their vertical range, so that a flat line is an input that does not matter.
  void draw_each(Figure& figure) const {
    const std::size_t count = std::min(scene_.inputs.size(), most_effects);
    const double share = 1.0 / static_cast<double>(count == 4 ? 2 : std::min<std::size_t>(count, 3));
    const Rows rows = all_.at_most(400);
    const Vector residuals = model_.classifies() ? Vector() : Vector(rows.y.col(target_) - mean_at(rows.x));
    std::vector<Panel*> panels;
    Range range;
    for (std::size_t k = 0; k < count; ++k) {
      const auto j = static_cast<Index>(scene_.inputs[k]);
      const Sweep sweep(model_.input(j), all_.x.col(j), model_.time && model_.time->input == j ? 600 : 100, 0);
      Panel& panel = *panels.emplace_back(&figure.add(share, 290));
      panel.title("Effect of " + model_.input(j).name).x_axis(sweep.axis);
      if (model_.classifies()) {
        draw_probabilities(panel, j, sweep, true);
        continue;
      }
      const Vector moved = mean_at(along(j, rows.x.col(j))) + residuals;
      const Curves curves(model_.gp, scene_.in_features(along(j, sweep.values)), sweep.places, scene_.level);
      const Interval band = curves.epistemic(target_);
      panel.scatter(sweep.places_of(rows.x.col(j)), moved, {"mean + residual", ink, 0.6, 0.3});
      sweep.draw(panel, curves.prediction.mean.col(target_), band, {"mean, " + percent(scene_.level) + " band", blue});
      for (const Vector& values : {moved, Vector(band.lower), Vector(band.upper)}) {
        for (const double value : values) range.include(value);
      }
    }
    Axis up = model_.classifies() ? Axis{"probability of " + model_.target(target_).name, Scale::linear, -0.03, 1.03}
                                  : axis_of(model_.target(target_));
    range.finish(up, 0.05);
    up.min = range.low();
    up.max = range.high();
    for (Panel* panel : panels) panel->y_axis(up);
  }

 private:
  Index outputs() const { return model_.gp.outputs() / model_.gp.targets(); }

  Matrix along(Index input, const Vector& values) const {
    Matrix rows = typical_.replicate(values.size(), 1);
    rows.col(input) = values;
    return rows;
  }
  Vector mean_at(const Matrix& values) const { return model_.gp.predict(scene_.in_features(values)).mean.col(target_); }

  void draw_probabilities(Panel& panel, Index input, const Sweep& sweep, bool labelled) const {
    const Prediction p = model_.gp.predict(scene_.in_features(along(input, sweep.values)));
    for (Index o = 0; o < outputs(); ++o) {
      const Vector mean = p.mean.col((target_ * outputs()) + o);
      const Vector reach = normal_half_width(scene_.level) * p.epistemic.col((target_ * outputs()) + o).cwiseSqrt();
      const auto c = static_cast<std::size_t>(outputs() == 1 ? 1 : o);
      const double offset = (0.6 * (static_cast<double>(o) + 0.5) / static_cast<double>(outputs())) - 0.3;
      sweep.draw(panel, mean, {(mean - reach).cwiseMax(0.0), (mean + reach).cwiseMin(1.0)},
                 {labelled ? model_.target(target_).categories[c] : "", c}, offset);
    }
  }

  const Scene& scene_;
  const TableModel& model_;
  Index target_;
  Rows all_;
  Matrix typical_;
};

}  // namespace

void draw_effects(Figure& figure, const Scene& scene, Index target) {
  const Effects effects(scene, target);
  const bool is_alone = scene.model.encoding.inputs().size() == 1 && scene.model.input(0).kind != Kind::text;
  figure.end_row();
  is_alone ? effects.draw_alone(figure) : effects.draw_each(figure);
}

}  // namespace gpstack::examples
