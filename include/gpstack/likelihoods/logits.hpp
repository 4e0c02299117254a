// The softmax of Gaussian logits at one draw, and the draws that training takes.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <span>

#include "gpstack/core/random.hpp"
#include "gpstack/likelihoods/interface.hpp"
#include "gpstack/likelihoods/quadrature.hpp"

namespace gpstack::detail {

/// One marginal's logits at a draw of standard normals, and their softmax. It lives in the caller's frame.
class Logits {
 public:
  Logits(Index classes, Scratch& scratch) : classes_(scratch.array<Class>(classes)) {}

  void take(const RowMarginal& marginal) {
    stride_ = marginal.stride;
    for (Index k = 0; k < size(); ++k) at(k) = {marginal.mean[k * stride_], std::sqrt(marginal.variance[k * stride_])};
  }
  void draw(const double* z) {
    z_ = z;
    top_ = -unbounded;
    for (Index k = 0; k < size(); ++k) top_ = std::max(top_, logit(k));
    total_ = 0;
    for (Index k = 0; k < size(); ++k) total_ += at(k).odds = std::exp(logit(k) - top_);
    inverse_total_ = 1 / total_;
  }
  double probability(Index k) const { return at(k).odds * inverse_total_; }
  double log_probability(Index k) const { return logit(k) - top_ - std::log(total_); }

  /// Gathers `weight` times the derivatives of log_probability(label), which `flush` hands on.
  void backward(Index label, double weight) {
    for (Index k = 0; k < size(); ++k) {
      const double slope = weight * ((k == label ? 1 : 0) - probability(k));
      at(k).mean_adjoint += slope;
      at(k).deviation_adjoint += slope * z_[k];
    }
  }
  void scale_adjoints(double factor) {
    for (Class& one : classes_) {
      one.mean_adjoint *= factor;
      one.deviation_adjoint *= factor;
    }
  }
  void flush(MarginalAdjoint adjoint) const {
    for (Index k = 0; k < size(); ++k) {
      adjoint.mean[k * stride_] += at(k).mean_adjoint;
      if (at(k).deviation > 0) adjoint.variance[k * stride_] += 0.5 * at(k).deviation_adjoint / at(k).deviation;
    }
  }

 private:
  struct Class {
    double mean{};
    double deviation{};
    double odds{};
    double mean_adjoint{};
    double deviation_adjoint{};
  };

  Index size() const { return std::ssize(classes_); }
  Class& at(Index k) const { return classes_[to_size(k)]; }
  double logit(Index k) const { return at(k).mean + at(k).deviation * z_[k]; }

  std::span<Class> classes_;
  const double* z_{};
  Index stride_{};
  double top_{};
  double total_{};
  double inverse_total_{};
};

/// The sizes |z| of a standard normal at evenly spaced quantiles, in order, with a mean square of exactly 1.
inline const std::array<double, 1024>& normal_sizes() {
  static const std::array<double, 1024> sizes = [] {
    std::array<double, 1024> levels{};
    double squares = 0;
    for (std::size_t i = 0; i < levels.size(); ++i) {
      levels[i] = -normal_quantile((static_cast<double>(i) + 0.5) / 2048);
      squares += levels[i] * levels[i];
    }
    for (double& level : levels) level *= std::sqrt(1024 / squares);
    return levels;
  }();
  return sizes;
}

/// Fills the columns in fours, a, −a, b, −b, where in each row a large |a| goes with a small |b|.
inline void draw_in_fours(View<double> z, std::uint64_t key) {
  const std::array<double, 1024>& sizes = normal_sizes();
  Random random(key);
  for (Index j = 0; j < z.cols; j += 4) {
    for (Index k = 0; k < z.rows; ++k) {
      const std::uint64_t bits = random.bits();
      z(k, j) = sizes[bits % 1024] * (static_cast<int>((bits >> 10U) & 2U) - 1);
      z(k, j + 2) = sizes[1023 - bits % 1024] * (static_cast<int>((bits >> 12U) & 2U) - 1);
      z(k, j + 1) = -z(k, j);
      z(k, j + 3) = -z(k, j + 2);
    }
  }
}

}  // namespace gpstack::detail
