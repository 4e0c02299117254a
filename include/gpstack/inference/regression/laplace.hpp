// The Laplace approximation, on top of any solver.
//
// Let g and −W be the first and second derivatives of log p(y | f). A regression on the pseudo-targets z = f + g / W,
// with noise 1 / W, is one step of Newton's method towards the mode of the posterior:
//
//   α = (K + W⁻¹)⁻¹ (z − m)          f ← m + K α = z − α / W
//
// At the mode, the evidence is log p(y | f) − ½ αᵀ (f − m) − ½ log |I + K W|.
#pragma once

#include <algorithm>
#include <cmath>
#include <utility>

#include "gpstack/inference/regression/solution.hpp"

namespace gpstack::detail {

/// W = −∂² log p(y | f) / ∂f². The floor keeps 1 / W finite for a row that is classified beyond doubt.
inline double curvature_weight(const Curvature& at) { return std::max(-at.second, 1e-12); }

class Laplace {
 public:
  /// The solution's solver must have its inputs.
  Laplace(const RegressionSpec& spec, const Data& data, Solution& solution, Workers& workers)
      : kernel_(spec.kernel), head_(spec.head), data_(data), out_(solution), workers_(workers) {}

  /// Runs Newton's method, halving any step that lowers the log posterior, and fills in the solution.
  void find_mode() {
    const double tolerance = out_.solver->is_double() ? 1e-9 : 1e-4;
    const Vector level = prior_mean(head_, data_, workers_.scratch());
    Vector noise(data_.rows());
    Vector guess(data_.rows());
    for (Index i = 0; i < guess.size(); ++i) guess(i) = head_.likelihood->latent_guess(data_.y(i));
    Iterate here{Vector::Zero(data_.rows()), level};
    double value = log_posterior(here, level);
    for (int iteration = 0; iteration < 100; ++iteration) {
      Iterate next = newton_step(iteration == 0 ? guess : here.f, level, noise);
      if (iteration > 0 && largest_entry(next.f - here.f) < tolerance) break;
      // Near the mode a gain is lost in rounding, which is no reason to shorten the step.
      const auto is_worse = [&] { return !(log_posterior(next, level) >= value - tolerance * (1 + std::abs(value))); };
      for (int halving = 0; halving < 30 && std::isfinite(value) && is_worse(); ++halving) {
        for (Index i = 0; i < data_.rows(); ++i) {
          next.alpha(i) = (next.alpha(i) + here.alpha(i)) / 2;
          next.f(i) = (next.f(i) + here.f(i)) / 2;
        }
      }
      const double gain = log_posterior(next, level) - value;
      if (iteration > 20 && !(gain > tolerance)) break;
      here = std::move(next);
      value = log_posterior(here, level);
    }
    out_.mode = here.f;
    // log |I + K W| = log |K + W⁻¹| − Σ log noiseᵢ, with noise = 1 / W.
    out_.evidence = value - out_.solver->half_log_determinant();
    for (Index i = 0; i < noise.size(); ++i) out_.evidence += 0.5 * std::log(noise(i));
    if (!std::isfinite(out_.evidence)) {
      fail<NumericalError>("the Laplace approximation is not finite; check the mean and the parameters' values");
    }
  }

 private:
  /// A point of Newton's method: f = m + K α.
  struct Iterate {
    Vector alpha{};
    Vector f{};
  };

  /// log p(y | f) − ½ (f − m)ᵀ K⁻¹ (f − m), where K⁻¹ (f − m) = α and `level` is the prior mean m.
  double log_posterior(const Iterate& at, const Vector& level) const {
    double sum = 0;
    for (Index i = 0; i < at.f.size(); ++i) {
      sum += head_.likelihood->curvature(data_.y(i), at.f(i)).value - 0.5 * at.alpha(i) * (at.f(i) - level(i));
    }
    return sum;
  }

  /// Takes a whole Newton step from f. It leaves 1 / W at f in `noise`, and the factor of K + W⁻¹ in the solver.
  Iterate newton_step(const Vector& f, const Vector& level, Vector& noise) {
    Vector targets(f.size());
    for (Index i = 0; i < f.size(); ++i) {
      const Curvature at = head_.likelihood->curvature(data_.y(i), f(i));
      noise(i) = 1 / curvature_weight(at);
      targets(i) = f(i) + at.first * noise(i);
    }
    out_.solver->factorise(kernel_, noise, workers_);
    out_.weights = Matrix(f.size(), 1);
    for (Index i = 0; i < f.size(); ++i) out_.weights(i) = targets(i) - level(i);
    out_.solver->solve_weights(out_.weights, workers_);
    Iterate next{out_.weights, std::move(targets)};
    for (Index i = 0; i < f.size(); ++i) next.f(i) -= noise(i) * next.alpha(i);
    return next;
  }

  const AnyKernel& kernel_;
  const Head& head_;
  const Data& data_;
  Solution& out_;
  Workers& workers_;
};

}  // namespace gpstack::detail
