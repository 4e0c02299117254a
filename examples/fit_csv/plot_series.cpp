// A series over time, with its forecast, and the parts that the terms of its kernel explain.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "fit_csv/plots.hpp"
#include "gpstack/runtime.hpp"

namespace gpstack::examples {
namespace {

constexpr Index most_series_drawn = 4;
constexpr Index most_curve_points = 3000;

/// The terms of "a + b(c + d), e", which end at the first comma outside brackets.
std::vector<std::string> terms_in(std::string_view sum) {
  std::vector<std::string> terms(1);
  for (int depth = 0; !sum.empty() && (depth > 0 || sum.front() != ','); sum.remove_prefix(1)) {
    if (depth == 0 && take_prefix(sum, " + ")) terms.emplace_back();
    depth += sum.front() == '(' ? 1 : (sum.front() == ')' ? -1 : 0);
    terms.back() += sum.front();
  }
  return terms;
}

/// A label for each term that `predict_term` counts.
std::vector<std::string> terms_of(const TableModel& model) {
  if (!model.selection) return terms_in(parse_kernel(model.recipe.kernel).describe());
  const std::string& words = model.selection->description;
  return terms_in(words.substr(words.find(": ") + 2));
}

/// One series of the table. Its rows have a column for each input.
class SeriesView {
 public:
  SeriesView(const Scene& scene, Index series, Index target)
      : scene_(scene),
        model_(scene.model),
        time_(*model_.time),
        series_(series),
        target_(target),
        fitted_(own(scene.fitted)),
        scored_(own(scene.scored)),
        all_(fitted_.followed_by(scored_)) {}

  /// If other inputs vary among many rows of one time, there is no curve to draw.
  bool has_curve() const {
    if (all_.size() == 0) return false;
    const Vector all = times_of(all_);
    const auto times = std::ssize(distinct_times({all.begin(), all.end()}));
    return times > 1 && (time_.unknown_inputs().empty() || 2 * times > all_.size());
  }

  /// The whole series, and its end alone if the forecast would be too small to see.
  void draw(Figure& figure, double height) const {
    const double first = times_of(all_).minCoeff();
    draw_from(first, figure.add(1, height).title(name()));
    if (time_.series.rows() > 1) return;
    const double scored_from = scored_.size() > 0 ? times_of(scored_).minCoeff() : last();
    const bool scores_end = fitted_.size() > 0 && scored_from > times_of(fitted_).maxCoeff();
    const double ahead = forecasts() ? end() - last() : (scores_end ? last() - scored_from : 0);
    const double start = last() - std::max(2 * ahead, 20 * time_.line.step);
    if (ahead > 0 && end() - start < 0.4 * (end() - first)) draw_from(start, figure.add(1, 320).title("Its end"));
  }

  /// Parts can trade a constant, so the variance of one says little, and only their means are drawn.
  void draw_parts(Figure& figure) const {
    if (model_.recipe.is_deep()) return;
    std::vector<std::string> labels = terms_of(model_);
    const Index terms = std::ssize(labels);
    if (model_.recipe.mean == "linear") labels.emplace_back("linear mean");
    if (labels.size() < 2) return;
    const Matrix past = past_from(-HUGE_VAL);
    const Index ahead = future().rows();
    Matrix values(past.rows() + ahead, past.cols());
    values << past, future();
    const Matrix x = scene_.in_features(values);
    Matrix parts(x.rows(), std::ssize(labels));
    for (Index k = 0; k < terms; ++k) parts.col(k) = scene_.final_gp.predict_term(x, k).mean.col(target_);
    if (parts.cols() > terms)
      parts.col(terms) = scene_.final_gp.predict_f(x).mean.col(target_) - parts.leftCols(terms).rowwise().sum();

    // No part is magnified beyond a share of the largest, so one that does nothing looks flat.
    const double least_span = (parts.colwise().maxCoeff() - parts.colwise().minCoeff()).maxCoeff() / 8;
    const bool is_linked = is_one_of(model_.recipe.likelihood, {"poisson", "warped_gaussian"});
    const Vector times = values.col(time_.input);
    for (Index k = 0; const std::string& label : labels) {
      const Vector part = parts.col(k++);
      Range range;
      for (const double value :
           {part.minCoeff(), part.maxCoeff(), part.mean() - (least_span / 2), part.mean() + (least_span / 2)})
        range.include(value);
      range.finish({}, 0.08);
      figure.add(1, 200)
          .title("Part: " + label + (time_.series.rows() > 1 ? " (" + name() + ')' : ""))
          .x_axis(axis_of(model_.input(time_.input)))
          .y_axis({is_linked ? "latent scale" : model_.target(target_).name, Scale::linear, range.low(), range.high()})
          .line(times.head(past.rows()), part.head(past.rows()), {.colour = blue, .size = 0.8})
          .line(times.tail(ahead), part.tail(ahead), {.colour = green, .size = 0.8});
    }
  }

 private:
  Rows own(const Rows& rows) const {
    const Rows values = scene_.in_inputs(rows);
    return rows.size() == 0 ? values : values.where(time_.rows_of(series_, values.x));
  }
  Vector times_of(const Rows& rows) const { return rows.x.col(time_.input); }
  Rows since(double start, const Rows& rows) const {
    return rows.where([&](Index i) { return rows.x(i, time_.input) >= start; });
  }
  bool forecasts() const { return scene_.future.size() > 0; }
  double last() const { return times_of(all_).maxCoeff(); }
  double end() const { return forecasts() ? std::max(last(), scene_.future.maxCoeff()) : last(); }

  /// "sales", or "sales, shop = north".
  std::string name() const {
    std::string words = model_.target(target_).name;
    for (Index j = 0; j < time_.series.cols(); ++j) {
      if (std::isnan(time_.series(series_, j))) continue;
      words += ", " + model_.input(j).name + " = " +
               model_.input(j).categories[static_cast<std::size_t>(time_.series(series_, j))];
    }
    return words;
  }

  /// Where the curve is predicted: on a grid of times, or at the rows themselves if it depends on other inputs too.
  Matrix past_from(double start) const {
    const Rows rows = since(start, all_);
    if (time_.unknown_inputs().empty()) {
      return time_.at(series_, grid_over(times_of(rows), std::clamp<Index>(2 * rows.size(), 600, most_curve_points)));
    }
    const Rows some = rows.at_most(most_curve_points);
    std::vector<Index> order(static_cast<std::size_t>(some.size()));
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, {}, [&](Index i) { return some.x(i, time_.input); });
    return some.x(order, Eigen::all);
  }
  Matrix future() const {
    return time_.at(series_, scene_.future.size() > most_curve_points ? grid_over(scene_.future, most_curve_points)
                                                                      : scene_.future);
  }

  void draw_from(double start, Panel& panel) const {
    panel.x_axis(axis_of(model_.input(time_.input))).y_axis(axis_of(model_.target(target_)));
    const Matrix past = past_from(start);
    Curves(model_.gp, scene_.in_features(past), past.col(time_.input), scene_.level).draw(panel, target_);
    draw_rows(panel, since(start, fitted_), since(start, scored_), time_.input, target_);
    if (!forecasts()) return;
    const Matrix values = future();
    const Curves ahead(scene_.final_gp, scene_.in_features(values), values.col(time_.input), scene_.level);
    const Vector lower = ahead.interval.lower.col(target_);
    const Vector upper = ahead.interval.upper.col(target_);
    const Vector mean = ahead.prediction.mean.col(target_);
    if (values.rows() == 1) {
      panel.error_bars(ahead.across, lower, upper, {.colour = green, .size = 2})
          .scatter(ahead.across, mean, {"forecast", green, 1.5});
    } else {
      panel.band(ahead.across, lower, upper, {.colour = green, .opacity = 0.25})
          .line(ahead.across, mean, {"forecast", green});
    }
  }

  const Scene& scene_;
  const TableModel& model_;
  const TimeInput& time_;
  Index series_;
  Index target_;
  Rows fitted_;
  Rows scored_;
  Rows all_;
};

}  // namespace

bool draw_series(Figure& figure, const Scene& scene, Index target) {
  if (!scene.model.time || scene.model.classifies()) return false;
  const Index count = scene.model.time->series.rows();
  std::vector<SeriesView> views;
  for (Index s = 0; s < count && std::ssize(views) < most_series_drawn; ++s) {
    if (SeriesView view(scene, s, target); view.has_curve()) views.push_back(std::move(view));
  }
  for (const SeriesView& view : views) view.draw(figure, count > 1 ? 260 : 400);
  if (!views.empty()) views.front().draw_parts(figure);
  return !views.empty();
}

}  // namespace gpstack::examples
