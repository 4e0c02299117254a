// Fits a design to rows within a budget of work. Parameters cost tens of factorisations and rows cost one, so a
// regression learns on as many rows as it can afford, and is then conditioned on the rest too.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <functional>
#include <optional>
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
    const bool cold = start == nullptr;
    const Index count =
        rows_within(work / (cold ? cold_evaluations : warm_evaluations), learning_, sizes_, std::ssize(train));
    Data rows = data(with_each_target(learning_rows(train, count), train));
    const double each = evaluation_work(learning_, sizes_, count);
    const bool samples = has_few_rows(std::ssize(train), 25) && sampler_evaluations * each <= work;
    const double most = std::clamp(work / each - (cold ? search_evaluations : 0), 10.0, 1000.0);

    FitOptions options{.seed = seed_, .samples = samples ? 16 : 0};
    if (!cold) options.steps = static_cast<Index>(std::min(most, 2 * warm_evaluations));
    Regression model = cold ? blank_regression() : with_values_of(*start, learning_.model, rows);
    // A fit that is cut short takes no draws, and fits no later target.
    const Index models = design_.correlated ? 1 : sizes_.targets;
    FitReport report =
        fit_within(samples || models > 1 ? std::nullopt : std::optional(most), model, std::move(rows), options, pulse);

    // The search looks at few rows whole, which takes it longer. A sampler's trajectories are mostly cut short.
    const double searched = cold ? search_evaluations * (count <= 400 ? 5 : 1) : 0;
    const double climbed = static_cast<double>(report.evaluations) / static_cast<double>(models);
    return {std::move(model), std::move(report), (searched + climbed + (samples ? sampler_evaluations / 2 : 0)) * each};
  }

  /// How many of so many rows the design is conditioned on.
  Index rows_taken(Index rows) const {
    return design_.model == "exact" ? std::min(budget_.most_rows(design_, sizes_.targets), rows) : rows;
  }
  /// The model at its learned values, on the first `rows_taken` of these.
  PlainInference conditioned_on(const Rows& train, PlainInference model) const {
    auto* const regression = std::get_if<Regression>(&model);
    if (regression == nullptr) return model;
    Data rows = data(with_each_target({train.begin(), train.begin() + rows_taken(std::ssize(train))}, train));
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
  /// If there is a limit on the evaluations, the fit ends at it, or once six steps have gained next to nothing.
  static FitReport fit_within(std::optional<double> limit, Regression& model, Data rows, FitOptions options,
                              const Pulse& pulse) {
    std::vector<double> values;
    Stop why = Stop::callback;
    options.progress = [&](const Progress& now) {
      if (!pulse()) return false;
      values.push_back(now.objective);
      if (limit && static_cast<double>(now.evaluations) >= *limit) why = Stop::step_limit;
      if (limit && values.size() > 8 && std::abs(now.objective - values.end()[-7]) < 0.05) why = Stop::converged;
      return why == Stop::callback;
    };
    FitReport report = model.fit(std::move(rows), options);
    if (report.stop == Stop::callback) report.stop = why;
    report.converged = report.stop == Stop::converged || report.stop == Stop::stalled;
    return report;
  }

  /// The chosen rows in their own order, and for a target that few of them have, more rows that do.
  Rows with_each_target(Rows chosen, const Rows& train) const {
    const Matrix& y = features_.rows.y;
    const Index enough = std::ssize(chosen) / 4;
    for (Index d = 0; d < y.cols() && y.cols() > 1; ++d) {
      const auto is_measured = [&](Index row) { return !std::isnan(y(row, d)); };
      Index wanted = std::ranges::count_if(chosen, is_measured) < enough ? enough : 0;
      for (const Index row : train) {
        if (is_measured(row) && wanted-- > 0) chosen.push_back(row);
      }
    }
    std::ranges::sort(chosen);
    chosen.erase(std::unique(chosen.begin(), chosen.end()), chosen.end());
    return chosen;
  }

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
    LayeredSpec spec(kernel(), layers, head_, layer_arithmetic<float>());
    FitOptions options{
        .steps = static_cast<Index>(steps), .seed = seed_, .progress = [&](const Progress&) { return pulse(); }};
    // Only a fit that sets its own steps grows its layers from an exact GP, which is what finds a jump in few inputs.
    if (design_.depth == 2 && design_.likelihood == "gaussian" && sizes_.features <= defaults::widest_grown &&
        sizes_.targets == 1 && rows.rows() <= 1000 && work >= 1e10) {
      options.steps.reset();
      spec.effort = work / 1e11;
    }
    Variational model(std::move(spec));
    FitReport report = model.fit(rows, options);
    const double spent = static_cast<double>(report.steps) * each;
    return {std::move(model), std::move(report), spent};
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
      for (Index n = 0; n < count; ++n) chosen.push_back(permuted(n, n % 2 == 0 ? latest : all, seed_));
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
