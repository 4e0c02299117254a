// Site approximations, on top of any solver: expectation propagation, and a variational bound for heavy tails.
//
// Each row's likelihood is replaced by a Gaussian *site* N(rᵢ; gᵢ, noiseᵢ), so the posterior is that of a regression on
// the residuals r. What the other rows say of gᵢ is its *cavity*, which is the solver's leave-one-out marginal. All
// sites are updated at once from their cavities, until they stop changing. The evidence is the regression's, plus a
// correction for each row. At the fixed point it is stationary in the sites, so its gradient by the kernel and the mean
// is the regression's too.
//
// Expectation propagation (Minka 2001) matches the moments of cavity × likelihood. With Z = E p(y | f) under the cavity
// N(m, v), its slope s = ∂ log Z / ∂m and its curvature β = −∂² log Z / ∂m²,
//
//   noise = 1 / β − v          r = m + s / β          correction = log Z − log N(r; m, v + noise)
//
// Under heavy tails β may be negative, and that is unstable. But there log p is a convex function ℓ of (y − f)², so
// E ℓ ≥ ℓ(ρ²) for ρ² = E (y − f)² under the posterior. This is the mean-field bound of the scale mixture, and each
// round of
//
//   noise = −1 / 2ℓ′(ρ²)          r = y          correction = ℓ(ρ²) − E log N(r; g, noise)
//
// raises it.
#pragma once

#include <algorithm>
#include <cmath>
#include <memory>

#include "gpstack/inference/regression/solution.hpp"

namespace gpstack::detail {

class Sites {
 public:
  /// The solution's solver must have its inputs.
  Sites(const RegressionSpec& spec, const Data& data, Solution& solution, Workers& workers)
      : spec_(spec),
        data_(data),
        out_(solution),
        workers_(workers),
        level_(prior_mean(spec.head, data, workers.scratch())),
        unit_(solution.solver->jitter().unit),
        heavy_(spec.head.likelihood->traits().scale_mixture),
        // A cavity's variance is a difference of two numbers as large as the noise, so that must stay in reach.
        most_noise_(unit_ * (solution.solver->is_double() ? 1e7 : 1e3)) {}

  /// Fills in the solution. It always starts from the prior, so that the result depends on the parameters alone.
  void settle() {
    const Index rows = out_.observations.rows;
    const double tolerance = out_.solver->is_double() ? 1e-5 : 1e-2;
    Vector& noise = out_.sites.noise = Vector(rows);
    Vector& residuals = out_.sites.residuals = Vector(rows);
    out_.sites.gradient = Vector(Vector::Zero(spec_.gradient_size));
    std::vector<Update> updates(to_size(rows));
    for (Index e = 0; e < rows; ++e) {
      const Update first = update(e, {0, unit_}, {0, most_noise_});
      residuals(e) = first.site.mean;
      noise(e) = first.site.variance;
    }
    const std::unique_ptr<InverseCovariance> inverse = out_.solver->inverse();
    double damping = heavy_ ? 1 : 0.7;
    double last_change = HUGE_VAL;
    double least_change = HUGE_VAL;
    for (int round = 0, best_round = 0;; ++round) {
      const double change = measure(*inverse, updates);
      if (change < least_change) best_round = round;
      least_change = std::min(least_change, change);
      out_.sites.settled = change < std::sqrt(tolerance);
      // Once the change is lost in rounding, it stops falling.
      if (change < tolerance || round == 200 || (out_.sites.settled && round > best_round + 4)) break;
      // Sites that see the same evidence overshoot together, so their natural parameters move only part of the way.
      if (!heavy_) damping = change > last_change ? std::max(0.6 * damping, 0.1) : std::min(1.1 * damping, 0.9);
      last_change = change;
      for (Index e = 0; e < rows; ++e) {
        const Normal& next = updates[to_size(e)].site;
        const double kept = (1 - damping) / noise(e);
        noise(e) = 1 / (kept + damping / next.variance);
        residuals(e) = noise(e) * (kept * residuals(e) + damping * next.mean / next.variance);
      }
    }
    out_.weights = Matrix(residuals);
    out_.evidence -= 0.5 * out_.solver->solve_weights(out_.weights, workers_);
    out_.evidence -= out_.solver->half_log_determinant();
    check_evidence();
  }

 private:
  struct Normal {
    double mean{};
    double variance{};

    Normal times(const Normal& other) const {
      const double gain = variance / (variance + other.variance);
      return {mean + gain * (other.mean - mean), gain * other.variance};
    }
  };
  struct Update {
    Normal site{};
    double correction{};
  };

  /// Finds the updates of the present sites, and the sum of their corrections. Returns the most that an update would
  /// move its row's posterior, in deviations or as a share of the variance.
  double measure(InverseCovariance& inverse, std::vector<Update>& updates) {
    const Vector& noise = out_.sites.noise;
    out_.solver->factorise(spec_.kernel, noise, workers_);
    out_.evidence = 0;
    out_.sites.gradient.setZero();
    if (noise.size() == 0) return 0;
    inverse.update(workers_);
    const Marginals others = inverse.cavities(Matrix(out_.sites.residuals), noise, workers_);
    double change = 0;
    for (Index e = 0; e < noise.size(); ++e) {
      const Normal site{out_.sites.residuals(e), noise(e)};
      const Normal cavity{others.mean(e), std::max(others.variance(e), 1e-13 * site.variance)};
      const Update& next = updates[to_size(e)] = update(e, cavity, site);
      out_.evidence += next.correction;
      const Normal before = cavity.times(site);
      const Normal after = cavity.times(next.site);
      change = std::max({change, std::abs(after.mean - before.mean) / std::sqrt(before.variance),
                         std::abs(after.variance / before.variance - 1)});
    }
    check_evidence();
    return change;
  }

  void check_evidence() const {
    if (!std::isfinite(out_.evidence))
      fail<NumericalError>("the site approximation is not finite; check the mean and the parameters' values");
  }

  /// Returns the next site of entry e and the present one's correction, and adds to the likelihood's gradient. All is
  /// in the units of g. The corrections leave out log 2π, as `settle` does.
  Update update(Index e, const Normal& cavity, const Normal& site) {
    const Observations& seen = out_.observations;
    const double scale = spec_.head.output_scale(seen.column(e));
    const double y = data_.y(seen.at(e));
    const double level = level_(seen.at(e));
    Normal slopes;
    const auto term = [&](Objective objective, double mean, double variance) {
      const Scratch::Frame frame(workers_.scratch());
      return spec_.head.likelihood->term(objective, y, {&mean, &variance, 1, seen.column(e)}, 1,
                                         {&slopes.mean, &slopes.variance}, {out_.sites.gradient.data()},
                                         workers_.scratch());
    };
    if (heavy_) {
      const Normal posterior = cavity.times(site);
      const double residual = (y - level) / scale;
      const double miss = std::sqrt(std::pow(residual - posterior.mean, 2) + posterior.variance);
      // The density is symmetric, so f may lie on either side of y.
      const double f = y + scale * miss;
      const double value = term(Objective::elbo, f, 0);
      const double noise = slopes.mean < 0 ? (y - f) / (slopes.mean * scale * scale) : site.variance;
      return {{residual, noise}, value + 0.5 * (std::log(site.variance) + miss * miss / site.variance)};
    }
    const double log_z = term(Objective::predictive, level + scale * cavity.mean, scale * scale * cavity.variance);
    // Z obeys the heat equation, so ∂ log Z / ∂v = (s² − β) / 2.
    const double slope = scale * slopes.mean;
    const double curvature = slope * slope - 2 * scale * scale * slopes.variance;
    const double noise = curvature > 0
                             ? std::min(std::max(1 / curvature - cavity.variance, 1e-7 * cavity.variance), most_noise_)
                             : most_noise_;
    const double total = cavity.variance + site.variance;
    return {{cavity.mean + slope * (cavity.variance + noise), noise},
            log_z + 0.5 * (std::log(total) + std::pow(site.mean - cavity.mean, 2) / total)};
  }

  const RegressionSpec& spec_;
  const Data& data_;
  Solution& out_;
  Workers& workers_;
  Matrix level_;
  /// The mean prior variance.
  double unit_;
  bool heavy_;
  double most_noise_;
};

}  // namespace gpstack::detail
