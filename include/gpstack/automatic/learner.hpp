// Fits a design to rows within a budget of work. Parameters cost tens of factorisations and rows cost one, so a
// regression learns on as many rows as it can afford, and is then conditioned on the rest too.
#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "gpstack/automatic/budget.hpp"
#include "gpstack/automatic/features.hpp"
#include "gpstack/linalg/patchwork.hpp"

namespace gpstack::detail {

struct Learned {
  /// A regression holds the rows that it learned on.
  PlainInference model;
  FitReport report{};
  double work{};
};

/// Is called after each step. Returning false stops the fit.
using Pulse = std::function<bool()>;

class Learner {
 public:
  Learner(const Table& table, const Features& features, const Budget& budget, Design design, std::uint64_t seed)
      : table_(table),
        features_(features),
        budget_(budget),
        design_(std::move(design)),
        learning_(design_),
        sizes_{features.rows.x.cols(), features.rows.y.cols(), table.classes},
        head_(head_named(design_.mean, design_.likelihood, table.classes)),
        seed_(seed) {
    // A season takes hundreds of a filter's states, so it is cheaper to learn by Cholesky on a subset.
    if (design_.has_season()) learning_.model = "exact";
  }

  /// Whether the work allows a search and a whole fit on so many rows.
  bool affords(double work, Index rows) const {
    return cold_evaluations * evaluation_work(learning_, sizes_, rows) <= work;
  }

  /// `start` is null, or a regression with the same kernel and mean, whose values spare the search.
  Learned learn(const Rows& train, double work, const Regression* start, const Pulse& pulse) const {
    if (design_.is_deep()) return learn_layers(train, work, pulse);
    const double evaluations = start != nullptr ? warm_evaluations : cold_evaluations;
    Data rows = data(learning_rows(train, rows_within(work / evaluations, learning_, sizes_, std::ssize(train))));
    const double each = evaluation_work(learning_, sizes_, rows.rows());
    const bool samples = has_few_rows(std::ssize(train), 25) && sampler_evaluations * each <= work;
    const double most = std::clamp(work / each - (start != nullptr ? 0 : search_evaluations), 10.0, 1000.0);
    // The search looks at few rows whole, and so leaves little for the fit.
    const double uncounted = (start != nullptr ? 0 : search_evaluations * (rows.rows() <= 400 ? 5 : 1)) +
                             (samples ? sampler_evaluations / 2 : 0);

    bool stopped = false;
    bool levelled = false;
    std::vector<double> values;
    FitOptions options{.seed = seed_, .samples = samples ? 16 : 0};
    if (start != nullptr) options.steps = static_cast<Index>(std::min(most, 2 * warm_evaluations));
    options.progress = [&](const Progress& now) {
      values.push_back(now.objective);
      levelled = values.size() > 8 && std::abs(now.objective - values.end()[-7]) < 0.05;
      stopped = !pulse();
      // A fit that is cut short takes no draws, and fits no later target.
      const bool may_cut = !samples && (sizes_.targets == 1 || design_.correlated);
      return !stopped && !(may_cut && (levelled || static_cast<double>(now.evaluations) >= most));
    };
    Regression model = start != nullptr ? with_values_of(*start, learning_.model, rows) : blank_regression();
    FitReport report = model.fit(std::move(rows), options);
    if (report.stop == Stop::callback && !stopped) report.stop = levelled ? Stop::converged : Stop::step_limit;
    report.converged = report.stop == Stop::converged || report.stop == Stop::stalled;
    const double counted =
        static_cast<double>(report.evaluations) / static_cast<double>(design_.correlated ? 1 : sizes_.targets);
    return {std::move(model), std::move(report), (counted + uncounted) * each};
  }

  /// How many of so many rows the design is conditioned on.
  Index rows_taken(Index rows) const {
    return design_.model == "exact" ? std::min(budget_.most_rows(design_, sizes_.targets), rows) : rows;
  }
  /// The model at its learned values, on the first `rows_taken` of these.
  PlainInference conditioned_on(Rows train, PlainInference model) const {
    auto* const regression = std::get_if<Regression>(&model);
    if (regression == nullptr) return model;
    train.resize(to_size(rows_taken(std::ssize(train))));
    std::ranges::sort(train);
    Data rows = data(train);
    if (design_.model != learning_.model) *regression = with_values_of(*regression, design_.model, rows);
    regression->condition(std::move(rows));
    return model;
  }
  double conditioning_work(Index rows) const {
    return design_.model == "exact" ? evaluation_work(design_, sizes_, rows_taken(rows)) * conditioning_share(design_)
                                    : 0;
  }

  /// Whether the design is exact, and has fewer than so many rows for each parameter.
  bool has_few_rows(Index rows, Index for_each) const {
    return design_.model == "exact" && rows < for_each * (2 + std::ssize(design_.terms) * (1 + sizes_.features));
  }

  Data data(const Rows& chosen) const {
    const Data& rows = features_.rows;
    return RowsView{rows.x, rows.y,
                    head_.likelihood->traits().takes_known_noise ? features_.known_noise : rows.known_noise}
        .subset(chosen);
  }

 private:
  // What the parts of a fit usually take, in evaluations.
  static constexpr double search_evaluations = 30;
  static constexpr double cold_evaluations = search_evaluations + 70;
  static constexpr double warm_evaluations = 45;
  static constexpr double sampler_evaluations = 4000;

  AnyKernel kernel() const { return KernelParser<>(design_.kernel()).parse(); }

  Regression blank_regression() const {
    const Outputs several = design_.correlated ? Outputs::correlated : Outputs::separate;
    return regression_of(kernel(), head_, solver_named<double>(learning_.model),
                         {sizes_.targets > 1 ? several : Outputs::shared,
                          sizes_.classes > 0 ? Approximation::ep : Approximation::laplace});
  }

  Learned learn_layers(const Rows& train, double work, const Pulse& pulse) const {
    const Data rows = data(train);
    const double each = step_work(design_, sizes_, rows.rows());
    const double steps = std::clamp(work / each, 100.0, 3.0 * static_cast<double>(defaults::most_steps(rows.rows())));
    const DeepOptions layers{
        .depth = design_.depth, .width = sizes_.hidden_width(), .missing_targets = sizes_.targets > 1};
    Variational model(kernel(), layers, head_, layer_arithmetic<float>());
    FitReport report = model.fit(
        rows,
        {.steps = static_cast<Index>(steps), .seed = seed_, .progress = [&](const Progress&) { return pulse(); }});
    return {std::move(model), std::move(report), steps * each};
  }

  /// A model with no rows, with this solver, the design's likelihood and the start's values. They count as learned on
  /// these rows, so a fit of a set number of steps goes on from them with no search.
  Regression with_values_of(const Regression& start, const std::string& solver, const Data& rows) const {
    const auto carry_over = [&](RegressionSpec& spec, const Data& own) {
      spec.solver = solver_named<double>(solver);
      spec.learned_on = own.key();
      if (spec.head.likelihood->describe() == design_.likelihood) return;
      const Matrix noise = spec.head.likelihood->noise().value();
      spec.head.likelihood = head_.likelihood;
      ParameterList(spec.head).at("likelihood.variance").parameter->mutable_value() = noise;
    };
    RegressionSpec spec = start.spec();
    carry_over(spec, rows);
    for (Index d = 0; RegressionSpec & column : spec.columns) carry_over(column, rows.observed(d++));
    return Regression(std::move(spec));
  }

  /// A filter learns on the latest rows and neighbours on patches, since both need rows that are close. An exact
  /// model takes rows at random.
  Rows learning_rows(const Rows& train, Index count) const {
    const Index all = std::ssize(train);
    if (count == all || learning_.model == "series" || (learning_.model == "exact" && !table_.time))
      return {train.begin(), train.begin() + count};
    Rows chosen;
    if (learning_.model == "neighbours") {
      const Matrix x = rows_of(features_.rows.x, train);
      chosen = patchwork(standardised(x, Scales::of(x)), count);
    } else {
      // Half come from the latest stretch, where they are close enough to tell a series' noise from its detail.
      const Index latest = std::min(all, 6 * count);
      for (Index n = 0; n < count; ++n)
        chosen.push_back(permuted(n, n % 2 == 0 ? latest : std::max(all, latest), seed_));
      std::ranges::sort(chosen);
      chosen.erase(std::unique(chosen.begin(), chosen.end()), chosen.end());
    }
    for (Index& row : chosen) row = train[to_size(row)];
    return chosen;
  }

  const Table& table_;
  const Features& features_;
  const Budget& budget_;
  Design design_;
  /// The design with the solver that its parameters are learned by.
  Design learning_;
  Sizes sizes_;
  Head head_;
  std::uint64_t seed_;
};

}  // namespace gpstack::detail
