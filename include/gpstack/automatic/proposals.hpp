// The designs that are worth a trial at each stage, simplest first.
#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "gpstack/automatic/budget.hpp"
#include "gpstack/automatic/features.hpp"
#include "gpstack/automatic/seasons.hpp"
#include "gpstack/automatic/symptoms.hpp"

namespace gpstack::detail {

struct Proposal {
  Design design{};
  /// Whether the leader's values are a good start for it.
  bool follows_leader{};
};

class Proposer {
 public:
  /// `time` is one of the features.
  Proposer(const Table& table, const Features& features, std::optional<Index> time, const Budget& budget)
      : table_(table), features_(features), time_(time), budget_(budget) {
    if (!time) return;
    const Matrix targets = pilot_targets(table);
    const Series series = sorted_series(view(features.rows.x).col_range(*time, 1), view(targets).col_range(0, 1));
    if (series.size() < 2) return;
    span_ = series.back().first - series.front().first;
    step_ = span_ / static_cast<double>(series.size());
    seasons_ = SeasonFinder(series).find();
  }

  std::vector<Proposal> kernels() const {
    if (table_.classes > 2) return {{layers(1, "softmax")}, {layers(2, "softmax")}};
    const std::string likelihood = table_.classes > 0 ? "bernoulli" : "gaussian";
    const std::string solver = first_solver();
    std::vector<Proposal> all;
    const auto add = [&](const std::string& model, std::vector<KernelTerm> terms) -> Design& {
      return all.emplace_back(Proposal{{.model = model, .terms = std::move(terms), .likelihood = likelihood}}).design;
    };
    if (width() >= 6 && rows() < 15 * width() && !time_) add(solver, isotropic_terms()).straightened = true;
    if (width() > std::max<Index>(rows(), 100) && !all.empty()) return all;
    add(solver, {{"matern52"}});
    if (solver != "neighbours") add(solver, {{solver == "series" ? "matern72" : "rbf"}});
    if (rows() >= 6 * (width() + 2)) add(solver, smooth_and_rough());
    if (table_.is_map && rows() >= 50) add(solver, smooth_and_rough()).sheared = true;
    if (rows() >= 30 * width() && width() > 2 && table_.classes == 0)
      add(solver, {{"rbf"}, {"matern32"}, {"matern12"}});
    if (is_one_series() && !seasons_.empty()) add("exact", with_seasons(passing_terms(), seasons_.size()));
    for (std::size_t count = 1; count <= seasons_.size(); ++count)
      add("exact", with_seasons(smooth_and_rough(), count));
    return all;
  }

  /// Other ways for a series to go on.
  std::vector<Proposal> trends(const Design& leader) const {
    if (!table_.is_forecast || span_ == 0 || leader.is_deep() || rows() < 24) return {};
    std::vector<Proposal> all(2, {leader});
    all[0].design.mean = "linear";
    std::vector<KernelTerm>& terms = all[1].design.terms;
    if (is_one_series() && terms.size() > 1 && !terms[1].is_season) terms.erase(terms.begin());
    terms.push_back(curved_trend());
    if (is_one_series() && table_.classes == 0 && rows() > 300) {
      Design& ringing = all.emplace_back(Proposal{{"series", {{"matern32"}}}}).design;
      ringing.terms.insert(ringing.terms.end(), rows() > 5000 ? 6 : 2, {"oscillator"});
    }
    return all;
  }

  /// Each changes one thing about the leader, or on few rows is a model with layers.
  std::vector<Proposal> variations(const Design& leader, const Symptoms& symptoms) const {
    std::vector<Proposal> all;
    const auto vary = [&](bool follows) -> Design& { return all.emplace_back(Proposal{leader, follows}).design; };
    const Index targets = table_.rows.y.cols();
    if (!leader.straightened && has_long_tails()) vary(false).straightened = true;
    if (targets > 1 && targets <= 6 && leader.model == "exact") vary(false).correlated = true;
    if (may_warp(symptoms)) vary(true).likelihood = "warped_gaussian";
    if (is_noise_open() && table_.counts && could_be_counts()) vary(false).likelihood = "poisson";
    if (is_noise_open() && symptoms.heavy_tails) vary(false).likelihood = "student_t";
    if (rows() > budget_.trial_rows || rows() < std::max<Index>(40, 2 * width()) || leader.is_deep() ||
        leader.has_season())
      return all;
    if (symptoms.uneven_noise) all.push_back({layers(1, "heteroscedastic")});
    if (symptoms.uneven_noise || symptoms.heavy_tails || rows() >= 1000) all.push_back({layers(2, leader.likelihood)});
    return all;
  }

  /// A warp of the targets may pay on top of a change to the inputs or the outputs.
  std::vector<Proposal> combinations(Design leader, const Symptoms& symptoms) const {
    if (!may_warp(symptoms) || leader.likelihood != "gaussian" || leader.is_deep() || leader.correlated) return {};
    leader.likelihood = "warped_gaussian";
    return {{leader, true}};
  }

  /// The models for many rows. An exact one that must leave some out comes last. The layers take the best `likelihood`,
  /// which may be one that is too dear for a solver.
  std::vector<Proposal> solvers(const Design& leader, const std::string& likelihood, const Symptoms& symptoms) const {
    std::vector<Proposal> all;
    Design exact = leader;
    exact.finalist = true;
    const bool takes_all = budget_.most_rows(exact, table_.rows.y.cols()) >= rows();
    if (leader.model == "exact" && takes_all) all.push_back({exact, true});
    if (leader.has_season() && (!takes_all || !is_one_series())) all.push_back({filtered(exact), is_one_series()});
    if (leader.model == "exact" && width() <= 16 && !is_one_series()) {
      all.push_back({{.model = "neighbours",
                      .terms = {{"matern32"}, {"matern12"}},
                      .mean = leader.mean,
                      .likelihood = leader.likelihood,
                      .straightened = leader.straightened}});
    }
    const bool is_uneven = symptoms.uneven_noise || symptoms.heavy_tails;
    if (!leader.is_deep() && (is_uneven || !time_) && !(is_one_series() && leader.has_season())) {
      if (likelihood != "gaussian") all.push_back({layers(2, likelihood)});
      // Depth pays late in a fit, so a short trial would not show it.
      if (table_.classes == 0) all.push_back({layers(width() > 2 ? 4 : 2, "heteroscedastic")});
    }
    if (leader.model == "exact" && !takes_all && !is_one_series()) all.push_back({exact, true});
    return all;
  }

 private:
  Index rows() const { return table_.rows.rows(); }
  Index width() const { return features_.rows.x.cols(); }
  bool is_one_series() const { return time_ && width() == 1; }
  std::string first_solver() const {
    if (is_one_series() && rows() > 300) return "series";
    return table_.is_map && rows() > budget_.trial_rows ? "neighbours" : "exact";
  }
  /// Labels have no noise, and known noise is Gaussian.
  bool is_noise_open() const { return table_.classes == 0 && table_.rows.known_noise.size() == 0; }
  bool may_warp(const Symptoms& symptoms) const { return is_noise_open() && (symptoms.skew || symptoms.heavy_tails); }
  /// Large counts are as well served by a warp.
  bool could_be_counts() const { return table_.target_scales.centre(0) < 200; }
  double target_variance() const { return table_.classes > 0 ? 1 : std::pow(table_.target_scales.spread(0), 2); }

  bool has_long_tails() const {
    for (Index j = 0; j < table_.rows.x.cols(); ++j) {
      if (table_.categorical[to_size(j)] || table_.time == j) continue;
      if (straightened_code(view(table_.rows.x).col_range(j, 1)).softness > 0) return true;
    }
    return false;
  }

  static std::vector<KernelTerm> smooth_and_rough() { return {{"matern52"}, {"matern12"}}; }
  static Design layers(Index depth, const std::string& likelihood) {
    return {.model = "deep",
            .terms = {{depth > 1 ? "rbf" : "matern52"}},
            .mean = likelihood == "softmax" ? "zero" : "constant",
            .likelihood = likelihood,
            .depth = depth};
  }

  /// With many columns and few rows, one lengthscale for all and a linear term may be all that can be learned.
  std::vector<KernelTerm> isotropic_terms() const {
    const auto columns = static_cast<double>(width());
    return {{text("matern52(lengthscale=", std::sqrt(columns), ')'), "matern52 with one lengthscale"},
            {text("linear(variance=", target_variance() / columns / 2, ')'), "linear"}};
  }

  /// A filter reads the time alone, so the other inputs act through the mean.
  Design filtered(Design design) const {
    design.model = "series";
    design.correlated = false;
    if (is_one_series()) return design;
    design.mean = "linear";
    for (KernelTerm& term : design.terms) {
      if (!term.expression.starts_with("on(")) term = {on_time(term.expression), term.expression};
    }
    return design;
  }

  std::string on_time(const std::string& kernel) const {
    return width() > 1 ? text("on([", time_.value_or(0), "], ", kernel, ')') : kernel;
  }

  /// Each season is a shape that repeats and slowly drifts. No detail of it is finer than the rows' spacing.
  std::vector<KernelTerm> with_seasons(std::vector<KernelTerm> terms, std::size_t count) const {
    for (const auto& [period, is_whole] : std::span(seasons_).first(count)) {
      const double finest = std::clamp(2 * step_ / period, 0.015 * static_cast<double>(count + 1), 0.5);
      const std::string shape = text("periodic(period=", is_whole ? text("fixed(", period, ')') : text(period),
                                     ", lengthscale=bounded(", std::max(finest, 0.3), ", ", finest, ", 10))");
      const std::string drift =
          text("matern12(lengthscale=bounded(", 2 * span_, ", ", period, ", ", 1000 * span_, "))");
      terms.push_back({on_time(text(shape, " * ", drift)),
                       is_whole ? text("season of ", rounded(period)) : text("season near ", rounded(period, 3)),
                       true});
    }
    return terms;
  }

  /// Departures from the seasons that are gone within a tenth of the shortest, so that a forecast is the seasons alone.
  /// Those that are gone within one step are noise, and get no term.
  std::vector<KernelTerm> passing_terms() const {
    const double longest = std::ranges::min(seasons_, {}, &Season::period).period / 10;
    if (longest < step_) return {};
    return {{text("matern12(lengthscale=bounded(", longest / 2, ", ", longest / 100, ", ", longest, "))"),
             "brief matern12"}};
  }

  /// A smooth term far longer than the series keeps its curvature. It is fixed, since the evidence judges the next step
  /// and would bend it.
  KernelTerm curved_trend() const {
    return {
        on_time(text("matern72(lengthscale=fixed(", 5 * span_, "), variance=fixed(", 1000 * target_variance(), "))")),
        "curved trend"};
  }

  const Table& table_;
  const Features& features_;
  std::optional<Index> time_;
  const Budget& budget_;
  double span_{};
  double step_{};
  std::vector<Season> seasons_;
};

}  // namespace gpstack::detail
