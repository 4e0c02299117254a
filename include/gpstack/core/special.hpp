// Special functions.
#pragma once

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

namespace gpstack::detail {

inline constexpr double two_pi = 2 * std::numbers::pi;
/// log √(2π)
inline constexpr double log_root_two_pi = 0.9189385332046727;

/// ψ(x), by the recurrence up to 12 and then the asymptotic series. Below zero, ψ(x) = ψ(1 − x) − π cot πx.
inline double digamma(double x) {
  if (x <= 0 && x == std::floor(x)) return std::nan("");
  if (x < 0) return digamma(1 - x) - std::numbers::pi / std::tan(std::numbers::pi * std::remainder(x, 1.0));
  double sum = 0;
  while (x < 12) sum -= 1 / x++;
  const double u = 1 / (x * x);
  return sum + std::log(x) - 0.5 / x - u * (1. / 12 - u * (1. / 120 - u * (1. / 252 - u * (1. / 240 - u / 132))));
}

/// log |Γ(x)|, by the recurrence up to 12 and then Stirling's series. Below zero, Γ(x) Γ(1 − x) = π / sin πx.
/// std::lgamma writes a global variable, which is a race between threads.
inline double log_gamma(double x) {
  using std::numbers::pi;
  if (std::isinf(x) || (x <= 0 && x == std::floor(x))) return HUGE_VAL;
  if (x < 0) return std::log(pi / std::abs(std::sin(pi * std::remainder(x, 1.0)))) - log_gamma(1 - x);
  double product = 1;
  while (x < 12) product *= x++;
  const double u = 1 / (x * x);
  const double series = (1. / 12 - u * (1. / 360 - u * (1. / 1260 - u * (1. / 1680 - u / 1188)))) / x;
  return (x - 0.5) * std::log(x) - x + log_root_two_pi + series - std::log(product);
}

/// log(1 + eˣ), which does not overflow.
inline double softplus(double x) { return std::max(x, 0.0) + std::log1p(std::exp(-std::abs(x))); }

inline double normal_cdf(double z) { return 0.5 * std::erfc(-z / std::numbers::sqrt2); }
inline double normal_pdf(double z) { return std::exp(-0.5 * z * z) * std::numbers::inv_sqrtpi / std::numbers::sqrt2; }

/// Newton's method on log Φ, which is concave, so it converges from the left.
inline double normal_quantile(double probability) {
  const double tail = std::min(probability, 1 - probability);
  double z = -std::sqrt(-2 * std::log(tail));
  for (int iteration = 0; iteration < 50; ++iteration) {
    const double cdf = normal_cdf(z);
    const double step = std::log(tail / cdf) * cdf / normal_pdf(z);
    z += step;
    if (std::abs(step) < 1e-10) break;
  }
  return probability > 0.5 ? -z : z;
}

/// Σ log xᵢ, for the price of a product: a logarithm is taken only when that would leave a safe range.
class LogOfProduct {
 public:
  void multiply(double x) {
    const double next = product_ * x;
    if (next > 1e-100 && next < 1e100) {
      product_ = next;
    } else {
      logs_ += std::log(std::exchange(product_, 1)) + std::log(x);
    }
  }
  double value() const { return logs_ + std::log(product_); }

 private:
  double product_{1};
  double logs_{};
};

}  // namespace gpstack::detail
