// A stationary kernel with its first and second derivatives by the lag τ = a − b. They are the covariances of slopes:
//
//   Cov(∂f(a)/∂a_p, f(b)) = ∂k/∂τ_p          Cov(∂f(a)/∂a_p, ∂f(b)/∂b_q) = −∂²k/∂τ_p ∂τ_q
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <span>

#include "gpstack/core/autodiff.hpp"
#include "gpstack/core/special.hpp"
#include "gpstack/kernels/normal_form.hpp"

namespace gpstack::detail {

/// A value, then its gradient from order 1, then its Hessian from order 2.
template <Differentiable S>
struct Jet {
  Jet(Index inputs, int highest, Scratch& scratch)
      : size(inputs),
        order(highest),
        all(scratch.array<S>(1 + (highest > 0 ? inputs : 0) + (highest > 1 ? inputs * inputs : 0))) {}

  S& value() const { return all[0]; }
  S& first(Index p) const { return all[to_size(1 + p)]; }
  S& second(Index p, Index q) const { return all[to_size(1 + size * (1 + q) + p)]; }

  /// The product rule.
  void multiply(const Jet& other) const {
    for (Index q = 0; q < size && order > 1; ++q) {
      for (Index p = q; p < size; ++p) {
        second(q, p) = second(p, q) = second(p, q) * other.value() + value() * other.second(p, q) +
                                      first(p) * other.first(q) + first(q) * other.first(p);
      }
    }
    for (Index p = 0; p < size && order > 0; ++p) first(p) = first(p) * other.value() + value() * other.first(p);
    value() *= other.value();
  }

  Index size;
  int order;
  std::span<S> all;
};

/// Evaluates a stationary normal form whose coefficients are of type S, so that they can be differentiated too. White
/// noise is left out. The form must have no Matérn factor of order 1/2.
template <Differentiable S>
class LagDerivatives {
 public:
  LagDerivatives(const NormalForm& form, std::span<const S> coefficients) : form_(form), coefficients_(coefficients) {}

  /// The result lasts as long as the caller's frame.
  Jet<S> operator()(std::span<const double> lag, int order, Scratch& scratch) const {
    const Jet<S> sum(form_.inputs, order, scratch);
    for (bool is_first = true; const NormalForm::Term& term : form_.terms) {
      if (term.white) continue;
      const Scratch::Frame frame(scratch);
      const Jet<S> product = is_first ? sum : Jet<S>(form_.inputs, order, scratch);
      S variance = 1;
      for (const Index coefficient : term.variances) variance *= at(coefficient);
      product.value() = variance;
      for (const Factor& factor : term.factors) {
        if (&factor == &term.factors.front()) {
          write(factor, variance, lag, product, scratch);
          continue;
        }
        const Jet<S> own(form_.inputs, order, scratch);
        write(factor, S{1}, lag, own, scratch);
        product.multiply(own);
      }
      for (std::size_t n = 0; n < sum.all.size() && !is_first; ++n) sum.all[n] += product.all[n];
      is_first = false;
    }
    return sum;
  }

 private:
  using Factor = NormalForm::Factor;
  using Kind = Factor::Kind;
  /// A function of one number, with two derivatives.
  using Curve = std::array<S, 3>;

  const S& at(Index coefficient) const { return coefficients_[to_size(coefficient)]; }

  /// Every factor is φ(u), with u = Σ h_d(z_d) over its columns.
  void write(const Factor& factor, const S& variance, std::span<const double> lag, const Jet<S>& out,
             Scratch& scratch) const {
    const std::span<S> z = scratch.array<S>(form_.inputs);
    std::copy(lag.begin(), lag.end(), z.begin());
    for (const NormalForm::Shear& shear : factor.shears)
      z[to_size(shear.to)] += at(shear.coefficient) * z[to_size(shear.from)];
    const std::vector<Index>& columns = factor.columns;
    const std::span<Curve> h = scratch.array<Curve>(std::ssize(columns));
    S u = 0;
    for (std::size_t d = 0; d < h.size(); ++d)
      u += (h[d] = inner(factor, at(factor.scales[d]), z[to_size(columns[d])]))[0];
    Curve phi = outer(factor, u);
    for (S& derivative : phi) derivative *= variance;

    out.value() = phi[0];
    for (std::size_t q = 0; q < h.size() && out.order > 0; ++q) {
      out.first(columns[q]) = phi[1] * h[q][1];
      if (out.order < 2) continue;
      const S bend = phi[2] * h[q][1];
      for (std::size_t p = q; p < h.size(); ++p)
        out.second(columns[q], columns[p]) = out.second(columns[p], columns[q]) = bend * h[p][1];
      out.second(columns[q], columns[q]) += phi[1] * h[q][2];
    }
    for (auto shear = factor.shears.rbegin(); shear != factor.shears.rend() && out.order > 0; ++shear) {
      const S& slope = at(shear->coefficient);
      out.first(shear->from) += slope * out.first(shear->to);
      for (Index d = 0; d < out.size && out.order > 1; ++d)
        out.second(shear->from, d) += slope * out.second(shear->to, d);
      for (Index d = 0; d < out.size && out.order > 1; ++d)
        out.second(d, shear->from) += slope * out.second(d, shear->to);
    }
  }

  static Curve inner(const Factor& factor, const S& scale, const S& z) {
    if (factor.kind == Kind::matern || factor.kind == Kind::rational) {
      const S rate = 1 / (scale * scale);
      const S half_slope = rate * z;
      return {half_slope * z, 2 * half_slope, 2 * rate};
    }
    const S rate = factor.kind == Kind::cosine ? two_pi * scale : two_pi / scale;
    return {rate * z, rate, 0};
  }

  Curve outer(const Factor& factor, const S& u) const {
    using std::cos, std::exp, std::log1p, std::sin;
    if (factor.kind == Kind::matern) return matern(factor.order, u);
    if (factor.kind == Kind::cosine) return {cos(u), -sin(u), -cos(u)};
    const S& shape = at(factor.shape);
    if (factor.kind == Kind::oscillator) return oscillator(0.5 / shape, u);
    if (factor.kind == Kind::rational) {
      const S value = exp(-shape * log1p(u / (2 * shape)));
      const S inverse = 1 / (2 + u / shape);
      return {value, -value * inverse, value * inverse * inverse * (1 + 1 / shape)};
    }
    const S rate = 1 / (shape * shape);
    const S half = sin(u / 2);
    const S value = exp(-2 * rate * half * half);
    const S pull = rate * sin(u);
    return {value, -value * pull, value * (pull * pull - rate * cos(u))};
  }

  /// By r². At r = 0 the second derivative multiplies zero, so any finite value serves there.
  static Curve matern(double order, const S& r2) {
    using std::exp, std::sqrt;
    if (std::isinf(order)) {
      const S value = exp(-0.5 * r2);
      return {value, -0.5 * value, 0.25 * value};
    }
    if (value_of(r2) > 1e6) return {};
    const S s = sqrt(2 * order * r2);
    const S e = exp(-s);
    if (order < 2) return {(1 + s) * e, -1.5 * e, value_of(s) > 1e-30 ? 2.25 * e / s : S{0}};
    if (order < 3) return {(1 + s + s * s / 3) * e, -5.0 / 6 * (1 + s) * e, 25.0 / 12 * e};
    return {(1 + s + s * s * (0.4 + s / 15)) * e, -7.0 / 30 * (3 + s * (3 + s)) * e, 49.0 / 60 * (1 + s) * e};
  }

  /// The motion of g″ + 2ζ g′ + g = 0 from rest at 1, which is even in u. See `DampedWave` for the three cases.
  static Curve oscillator(const S& damping, const S& u) {
    using std::cos, std::exp, std::sin, std::sqrt;
    const double sign = value_of(u) < 0 ? -1 : 1;
    const S s = sign * u;
    const S squared = (1 - damping) * (1 + damping);
    const S phase = squared * s * s;
    S cosine = 1;
    S sine = 1;
    if (std::abs(value_of(phase)) < 1) {
      for (int k = 9; k > 0; --k) {
        cosine = 1 - phase * cosine / (2.0 * k * (2 * k - 1));
        sine = 1 - phase * sine / (2.0 * k * (2 * k + 1));
      }
      cosine *= exp(-damping * s);
      sine *= s * exp(-damping * s);
    } else if (value_of(squared) > 0) {
      cosine = exp(-damping * s) * cos(sqrt(squared) * s);
      sine = exp(-damping * s) * sin(sqrt(squared) * s) / sqrt(squared);
    } else {
      const S rate = damping + sqrt(-squared);
      cosine = (exp(-s / rate) + exp(-s * rate)) / 2;
      sine = (exp(-s / rate) - exp(-s * rate)) / (2 * sqrt(-squared));
    }
    return {cosine + damping * sine, -sign * sine, damping * sine - cosine};
  }

  const NormalForm& form_;
  std::span<const S> coefficients_;
};

inline Jet<double> lag_derivatives(const NormalForm& form, std::span<const double> lag, int order, Scratch& scratch) {
  return LagDerivatives<double>(form, form.values)(lag, order, scratch);
}

}  // namespace gpstack::detail
