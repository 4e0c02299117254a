// Draws of a regression's parameters from their posterior.
#pragma once

#include <cmath>
#include <memory>
#include <vector>

#include "gpstack/inference/common/fit_options.hpp"
#include "gpstack/inference/regression/objective.hpp"
#include "gpstack/inference/search/space.hpp"
#include "gpstack/inference/search/stand_ins.hpp"
#include "gpstack/optimize/hmc.hpp"
#include "gpstack/optimize/lbfgs.hpp"

namespace gpstack::detail {

/// Independent normal priors on the coordinates, which have no units, for the parameters that the user gave none.
struct DefaultPrior {
  /// It is set where the user gave a prior, which the objective holds as a density over the value.
  bool is_users{};
  double centre{};
  double deviation{1};

  /// `usual` is the coordinate's start in a fit, and `best` is where that fit ended.
  static DefaultPrior of(const Named& entry, double usual, double best, Index inputs) {
    const Role& role = entry.role;
    if (entry.parameter->rules().prior) return {true, best, 3};
    // The search has found the cycle, and no general scale speaks for or against it.
    if (role.period || role.frequency) return {false, best, 1 + std::abs(best) / 2};
    if (!entry.parameter->has_unit() || !entry.logarithmic()) return {false, usual, 1};
    if (role.sign == Role::Sign::non_negative) return {false, -4, 2};
    if (role.about == Role::About::outputs) return {false, entry.parameter->is_given() ? 0 : usual, 1};
    if (role.about == Role::About::shape) return {false, usual, 1.5};
    // Hvarfner et al. (2024) give N(√2 + ½ ln d, 3) for a lengthscale over a column's range, which is √12 spreads.
    const auto columns = static_cast<double>(std::max<Index>(entry.columns ? std::ssize(*entry.columns) : inputs, 1));
    return {false, std::numbers::sqrt2 + 0.5 * std::log(12 * columns), std::numbers::sqrt3};
  }
};

/// The log posterior of the coordinates, up to a constant.
class ParameterPosterior {
 public:
  explicit ParameterPosterior(const RegressionPosterior& mode)
      : problem_(std::make_shared<Problem>(Problem{*mode.parts, mode.data})) {
    objective_.use(held_at(problem_));
    best = objective_.coordinates().get();
    lower = objective_.coordinates().lower();
    upper = objective_.coordinates().upper();
    RegressionSpec fresh = *mode.parts;
    fresh.adapt_to(*mode.data, true);
    Vector usual = Coordinates(ParameterList(fresh)).get();
    if (usual.size() != best.size()) usual = Vector(best);
    centres = widths = best;
    std::vector<Coordinate> so_far;
    for (const Named& entry : ParameterList(problem_->spec)) {
      if (entry.learned()) append_coordinates(so_far, entry);
      for (Index i = std::ssize(priors_); i < std::ssize(so_far); ++i) {
        priors_.push_back(DefaultPrior::of(entry, usual(i), best(i), mode.head.inputs()));
      }
    }
    // The lengthscales of a periodic kernel are shares of a cycle, and so are shapes.
    const SearchSpace space(ParameterList(problem_->spec), mode.head.inputs());
    for (const Component& component : space.components) {
      for (const Axis& axis : component.lengths) {
        DefaultPrior& prior = priors_[to_size(axis.index)];
        if (component.periodic && !prior.is_users) prior = {false, usual(axis.index), 1.5};
      }
    }
    for (Index i = 0; const DefaultPrior& prior : priors_) {
      centres(i) = std::clamp(prior.centre, lower(i), upper(i));
      widths(i++) = prior.deviation;
    }
  }

  double operator()(const Vector& point, Vector& slopes) {
    double value = objective_.evaluate(point, slopes);
    if (!std::isfinite(value) || !view(slopes).all_finite()) return -HUGE_VAL;
    for (Index i = 0; i < point.size(); ++i) {
      const DefaultPrior& prior = priors_[to_size(i)];
      const double z = (point(i) - prior.centre) / prior.deviation;
      const Dual term = prior.is_users ? objective_.coordinates()[i].log_jacobian(point(i))
                                       : Dual{-0.5 * z * z, {-z / prior.deviation}};
      value += term.value;
      slopes(i) += term.link.slope;
    }
    return value;
  }

  std::shared_ptr<const RegressionPosterior> model_at(const Vector& point) const {
    EvidenceObjective own;
    own.use(problem_);
    return own.finish(point);
  }

  /// The evidence's maximum, the box, and the priors' centres and deviations.
  Vector best;
  Vector lower;
  Vector upper;
  Vector centres;
  Vector widths;

 private:
  std::shared_ptr<Problem> problem_;
  EvidenceObjective objective_;
  std::vector<DefaultPrior> priors_;
};

/// Returns the model at each draw, or none if nothing is learned. With few rows the evidence's maximum may be far out
/// in the priors' tails, so the chain starts at the higher of the modes that are reached from there and from their
/// centres.
inline std::vector<std::shared_ptr<const RegressionPosterior>> sample_parameters(const RegressionPosterior& mode,
                                                                                 const FitOptions& options,
                                                                                 FitReport& report) {
  ParameterPosterior posterior(mode);
  if (posterior.best.size() == 0) return {};
  const auto density = [&](const Vector& point, Vector& slopes) { return posterior(point, slopes); };
  Vector start = posterior.best;
  double height = -HUGE_VAL;
  for (const Vector* from : {&posterior.best, &posterior.centres}) {
    Lbfgs lbfgs(density, *from, posterior.lower, posterior.upper);
    for (int step = 0; step < 50 && lbfgs.status() == Lbfgs::Status::moving; ++step) lbfgs.step(density);
    // Rounding must not choose between two climbs to one mode.
    if (lbfgs.status() == Lbfgs::Status::failed || lbfgs.value() < height + 0.01) continue;
    start = lbfgs.point();
    height = lbfgs.value();
  }
  const Chain chain = Hmc(density, start, posterior.lower, posterior.upper, posterior.widths, key_of(options.seed, 1))
                          .sample(options.samples);
  if (chain.acceptance < 0.3 || chain.split_r > 1.5) {
    warn(report, Warning::unmixed_chain, "the draws of the parameters have not mixed (acceptance ",
         rounded(chain.acceptance, 2), ", split R-hat ", rounded(chain.split_r, 3),
         "), so the error bars may change with the seed; try another seed, take more samples, or fix what you know");
  }
  std::vector<std::shared_ptr<const RegressionPosterior>> models;
  models.reserve(chain.draws.size());
  for (const Vector& draw : chain.draws) models.push_back(posterior.model_at(draw));
  return models;
}

}  // namespace gpstack::detail
