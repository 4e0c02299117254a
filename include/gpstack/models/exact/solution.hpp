// The posterior of an exact GP at given parameters.
//
// With Gaussian noise, K + noise = L Lᵀ and weights = (K + noise)⁻¹ (y − m). The Laplace approximation is the same
// regression on made-up targets f + g / W with noise 1 / W, where g and −W are the slope and curvature of log p(y | f).
// Repeating that is Newton's method for the mode.
#pragma once

#include <cmath>

#include "gpstack/models/covariance.hpp"
#include "gpstack/models/head.hpp"

namespace gpstack::detail {

template <Precision T>
struct Solution {
  Buffer<T> features{};
  Factor<T> factor{};
  /// Rows × targets.
  Buffer<T> weights{};
  double evidence{};
  /// Gaussian noise only: (y − m)ᵀ (K + noise)⁻¹ (y − m), summed over the targets.
  double misfit{};
  /// jitter · jitter_unit is on the diagonal.
  double jitter{};
  double jitter_unit{};
  /// The factor comes from `add` or `remove`, so a fresh one would differ in its last bits.
  bool updated{};
  /// Laplace only: the most probable f.
  Vector mode{};
};

/// Keeps 1 / W finite for a row that is classified beyond doubt.
inline double curvature_weight(const Curvature& at) { return std::max(-at.second, 1e-12); }

template <Precision T>
class Solver {
 public:
  Solver(const AnyKernel& kernel, const Head& head, const Data& data, Solution<T>& solution, Workers& workers)
      : kernel_(kernel), head_(head), data_(data), out_(solution), workers_(workers) {}

  void solve() {
    compute_features();
    out_.jitter_unit = jitter_unit<T>(kernel_, out_.features.view(), workers_.scratch());
    if (head_.likelihood->traits().gaussian) {
      factorise(noise());
      weigh_targets();
    } else {
      find_mode();
    }
  }

  void compute_features() {
    const View<T> features = out_.features.resize(data_.rows(), kernel_.feature_count());
    const double operations = product_of(features.rows, features.cols, 20);
    workers_.run(divide_up(features.rows, tile_size<T>), operations, [&](Index block, Scratch& scratch) {
      const auto [first, count] = Range::piece(block, tile_size<T>, features.rows);
      kernel_.features(view(data_.x).row_range(first, count), features.row_range(first, count), scratch);
    });
  }

  /// Of each row, in the units of the kernel.
  Vector noise() const {
    const double shared = head_.likelihood->noise()();
    const double unit = head_.output_scale(0) * head_.output_scale(0);
    Vector noise(data_.rows());
    for (Index i = 0; i < noise.size(); ++i) noise(i) = (shared + data_.noise_at(i, 0)) / unit;
    return noise;
  }

  /// The weights and the evidence under Gaussian noise, from the factor.
  void weigh_targets() {
    const Matrix level = prior_mean();
    const auto rows = static_cast<double>(data_.rows());
    const View<T> weights = out_.weights.resize(data_.rows(), data_.y.cols());
    const double shared = out_.factor.half_log_determinant() + rows * log_root_two_pi;
    out_.evidence = out_.misfit = 0;
    for (Index d = 0; d < weights.cols; ++d) {
      const double scale = head_.output_scale(d);
      for (Index i = 0; i < weights.rows; ++i) weights(i, d) = static_cast<T>((data_.y(i, d) - level(i, d)) / scale);
      out_.factor.solve(weights.col(d));
      for (Index i = 0; i < weights.rows; ++i) {
        const double square = double{weights(i, d)} * double{weights(i, d)};
        out_.evidence -= 0.5 * square;
        out_.misfit += square;
      }
      out_.factor.solve_transposed(weights.col(d));
      out_.evidence -= shared + rows * std::log(scale);
    }
    if (!std::isfinite(out_.evidence)) {
      fail<NumericalError>("the log marginal likelihood is not finite; check the mean and the parameters' values");
    }
  }

 private:
  void factorise(const Vector& noise) {
    out_.jitter =
        factorise_covariance<T>(kernel_, out_.features.view(), {}, noise, out_.jitter_unit, out_.factor, workers_);
  }

  Matrix prior_mean() const {
    Matrix level = Matrix::Zero(data_.rows(), data_.y.cols());
    head_.mean->add(view(data_.x), view(level), workers_.scratch());
    return level;
  }

  /// A point of Newton's method: f = m + K α.
  struct Iterate {
    Vector alpha{};
    Vector f{};
  };

  double log_posterior(const Iterate& at, const Vector& level) const {
    double sum = 0;
    for (Index i = 0; i < at.f.size(); ++i) {
      sum += head_.likelihood->curvature(data_.y(i), at.f(i)).value - 0.5 * at.alpha(i) * (at.f(i) - level(i));
    }
    return sum;
  }

  /// Leaves the factor of K + 1 / W, for the W at f.
  Iterate newton_step(const Vector& f, const Vector& level, Vector& noise) {
    Vector targets(f.size());
    for (Index i = 0; i < f.size(); ++i) {
      const Curvature at = head_.likelihood->curvature(data_.y(i), f(i));
      noise(i) = 1 / curvature_weight(at);
      targets(i) = f(i) + at.first * noise(i);
    }
    factorise(noise);
    const View<T> weights = out_.weights.resize(f.size(), 1);
    for (Index i = 0; i < f.size(); ++i) weights(i, 0) = static_cast<T>(targets(i) - level(i));
    out_.factor.solve_columns(weights);
    Iterate next{Vector(f.size()), std::move(targets)};
    view(next.alpha).assign(weights);
    for (Index i = 0; i < f.size(); ++i) next.f(i) -= noise(i) * next.alpha(i);
    return next;
  }

  void find_mode() {
    constexpr double tolerance = std::is_same_v<T, double> ? 1e-9 : 1e-4;
    const Vector level = prior_mean();
    Vector noise(data_.rows());
    Vector guess(data_.rows());
    for (Index i = 0; i < guess.size(); ++i) guess(i) = head_.likelihood->latent_guess(data_.y(i));
    Iterate here{Vector::Zero(data_.rows()), level};
    double value = log_posterior(here, level);
    for (int iteration = 0; iteration < 100 && data_.rows() > 0; ++iteration) {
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
    out_.weights.resize(data_.rows(), 1);
    out_.mode = here.f;
    out_.evidence = value - out_.factor.half_log_determinant();
    for (Index i = 0; i < noise.size(); ++i) out_.evidence += 0.5 * std::log(noise(i));
    if (!std::isfinite(out_.evidence)) {
      fail<NumericalError>("the Laplace approximation is not finite; check the mean and the parameters' values");
    }
  }

  const AnyKernel& kernel_;
  const Head& head_;
  const Data& data_;
  Solution<T>& out_;
  Workers& workers_;
};

}  // namespace gpstack::detail
