// Frequencies drawn from a kernel's spectral density p, with k(τ) = E cos(ω·τ) by Bochner's theorem.
//
// Where the data is dense, what is left of the variance comes from the far tail of p, which plain draws would hardly
// ever reach. So half of the draws come from a wider density, and each has the weight p / q, where q is that mixture.
#pragma once

#include <algorithm>
#include <cmath>
#include <numbers>
#include <vector>

#include "gpstack/core/random.hpp"
#include "gpstack/core/special.hpp"
#include "gpstack/kernels/harmonics.hpp"
#include "gpstack/kernels/normal_form.hpp"

namespace gpstack::detail {

/// The logarithm of a draw from Gamma(shape, 1) (Marsaglia and Tsang 2000). The draw itself underflows at small shapes.
inline double log_gamma_draw(double shape, Random& random) {
  if (shape < 1) {
    const double shrink = std::log(random.uniform()) / shape;
    return shrink + log_gamma_draw(shape + 1, random);
  }
  const double centre = shape - 1.0 / 3;
  while (true) {
    const double z = random.normal();
    const double root = 1 + z / std::sqrt(9 * centre);
    if (root <= 0) continue;
    const double log_cube = 3 * std::log(root);
    if (std::log(random.uniform()) < z * z / 2 + centre * (1 - root * root * root + log_cube))
      return std::log(centre) + log_cube;
  }
}

/// Draws for one factor of a normal form, other than a linear one.
class FrequencySampler {
 public:
  FrequencySampler(const NormalForm& form, const NormalForm::Factor& factor) : form_(form), factor_(factor) {
    // A Matérn kernel and a rational quadratic are mixtures of RBFs, over a scale that has a gamma distribution.
    if (factor.kind == Kind::matern && std::isfinite(factor.order))
      log_ratio_ = log_gamma(factor.order) - log_gamma(wide_shape);
    if (factor.kind != Kind::periodic || form[factor.shape] < shortest_periodic) return;
    double wide_total = 0;
    for (const Harmonic& harmonic : harmonics_of(form[factor.shape])) {
      shares_.push_back(harmonic.weight);
      wide_total += std::pow(harmonic.weight, 0.25);
    }
    for (double sum = 0; const double share : shares_)
      cumulative_.push_back(sum += (share + std::pow(share, 0.25) / wide_total) / 2);
  }

  /// Adds a frequency, in radians for each unit of the inputs, to the one row of `omega`. Returns its weight.
  double add(View<double> omega, Random& random, Scratch& scratch) const {
    const Scratch::Frame frame(scratch);
    const View<double> own = scratch.zeros<double>(1, omega.cols);
    const double sign = random.below(2) == 0 ? 1 : -1;
    double weight = 1;
    if (factor_.kind == Kind::cosine) {
      for (std::size_t d = 0; d < factor_.columns.size(); ++d) own(0, factor_.columns[d]) = sign * two_pi * scale(d);
    } else if (factor_.kind == Kind::periodic || factor_.kind == Kind::oscillator) {
      const double cycles = factor_.kind == Kind::periodic ? harmonic(weight, random) : resonance(weight, random);
      own(0, factor_.columns[0]) = sign * two_pi * cycles / scale(0);
    } else {
      weight = radial(own, random);
    }
    form_.unshear(factor_, own);
    omega.add(own);
    return weight;
  }

 private:
  using Kind = NormalForm::Factor::Kind;
  static constexpr double wide_shape = 0.25;
  /// Below this lengthscale a periodic kernel's harmonics are many, and normally distributed.
  static constexpr double shortest_periodic = 1e-3;

  double scale(std::size_t d) const { return form_[factor_.scales[d]]; }
  /// The weight of a draw from the equal mixture of p and a wider density, given the log of the wider over p.
  static double weight_of(double log_ratio) { return 2 / (1 + std::exp(log_ratio)); }

  double radial(View<double> omega, Random& random) const {
    const auto count = static_cast<double>(factor_.columns.size());
    const bool wide = random.below(2) == 0;
    double squares = 0;
    for (const Index column : factor_.columns) squares += std::pow(omega(0, column) = random.normal(), 2);
    double stretch = 1;
    double weight = 1;
    if (factor_.kind == Kind::matern && std::isfinite(factor_.order)) {
      const double log_scale = log_gamma_draw(wide ? wide_shape : factor_.order, random);
      stretch = std::sqrt(factor_.order) * std::exp(-log_scale / 2);
      weight = weight_of(log_ratio_ + (wide_shape - factor_.order) * log_scale);
    } else {
      const double wide_variance = 1 + 8 / std::sqrt(count);
      if (wide) stretch = std::sqrt(wide_variance);
      weight = weight_of((stretch * stretch * squares * (1 - 1 / wide_variance) - count * std::log(wide_variance)) / 2);
      if (factor_.kind == Kind::rational)
        stretch *= std::exp(log_gamma_draw(form_[factor_.shape], random) / 2) / std::sqrt(form_[factor_.shape]);
    }
    for (std::size_t d = 0; d < factor_.columns.size(); ++d) omega(0, factor_.columns[d]) *= stretch / scale(d);
    return weight;
  }

  double harmonic(double& weight, Random& random) const {
    if (shares_.empty()) return std::round(random.normal() / form_[factor_.shape]);
    const Index j =
        std::lower_bound(cumulative_.begin(), cumulative_.end() - 1, random.uniform()) - cumulative_.begin();
    weight = shares_[to_size(j)] / (cumulative_[to_size(j)] - (j > 0 ? cumulative_[to_size(j - 1)] : 0));
    return static_cast<double>(j);
  }

  /// p(ω) = (2ζ / π) / ((1 − ω²)² + 4ζ²ω²). The draws come from a Cauchy density on its peak, and from a broad one.
  double resonance(double& weight, Random& random) const {
    using std::numbers::pi;
    const double damping = 0.5 / form_[factor_.shape];
    const double root = std::sqrt(std::abs((1 - damping) * (1 + damping)));
    const double peak = damping < 1 ? root : 0;
    const double width = damping < 1 ? damping : 1 / (damping + root);
    const double broad = 2 * (1 + damping);
    const double step = std::tan(pi * (random.uniform() - 0.5));
    const double omega = random.below(2) == 0 ? peak + width * step : broad * step;
    const auto cauchy = [](double x, double scale) { return scale / (pi * (x * x + scale * scale)); };
    const double mixture = (cauchy(omega - peak, width) + cauchy(omega + peak, width)) / 4 + cauchy(omega, broad) / 2;
    weight = 2 * damping / pi / (std::pow(1 - omega * omega, 2) + std::pow(2 * damping * omega, 2)) / mixture;
    return omega;
  }

  const NormalForm& form_;
  const NormalForm::Factor& factor_;
  double log_ratio_{};
  /// Of a periodic factor: each harmonic's share of the variance, and the distribution function of the draws.
  std::vector<double> shares_;
  std::vector<double> cumulative_;
};

}  // namespace gpstack::detail
