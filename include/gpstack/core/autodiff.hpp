// Automatic differentiation, for the formulas that users write: numbers that carry their derivatives along.
#pragma once

#include <cmath>
#include <compare>

#include "gpstack/core/special.hpp"
#include "gpstack/core/tape.hpp"
#include "gpstack/core/types.hpp"

namespace gpstack {
namespace detail {

/// Forward mode: the derivative along one direction.
struct Forward {
  double slope{};

  static Forward chain(double da, Forward a, double db, Forward b) {
    return {(a.slope == 0 ? 0 : da * a.slope) + (b.slope == 0 ? 0 : db * b.slope)};
  }
};

/// Reverse mode: a place on a tape.
struct Reverse {
  Tape* tape{};
  Tape::Node node{Tape::constant};

  static Reverse chain(double da, Reverse a, double db, Reverse b) {
    Tape* const tape = a.tape != nullptr ? a.tape : b.tape;
    return tape != nullptr ? Reverse{tape, tape->record(a.node, da, b.node, db)} : Reverse{};
  }
};

/// A number with derivatives. Its functions are found by argument-dependent lookup: write `using std::exp; exp(x)`.
template <class Mode>
struct Active {
  double value{};
  Mode link{};

  Active() = default;
  Active(double constant) : value(constant) {}
  Active(double x, Mode from) : value(x), link(from) {}

  /// f(this), given f and f′ at its value.
  Active through(double f, double slope) const { return {f, Mode::chain(slope, link, 0, {})}; }
  static Active join(double f, double da, const Active& a, double db, const Active& b) {
    return {f, Mode::chain(da, a.link, db, b.link)};
  }

  friend Active operator+(const Active& a, const Active& b) { return join(a.value + b.value, 1, a, 1, b); }
  friend Active operator-(const Active& a, const Active& b) { return join(a.value - b.value, 1, a, -1, b); }
  friend Active operator*(const Active& a, const Active& b) { return join(a.value * b.value, b.value, a, a.value, b); }
  friend Active operator/(const Active& a, const Active& b) {
    const double quotient = a.value / b.value;
    return join(quotient, 1 / b.value, a, -quotient / b.value, b);
  }
  friend Active operator+(const Active& a) { return a; }
  friend Active operator-(const Active& a) { return a.through(-a.value, -1); }
  Active& operator+=(const Active& b) { return *this = *this + b; }
  Active& operator-=(const Active& b) { return *this = *this - b; }
  Active& operator*=(const Active& b) { return *this = *this * b; }
  Active& operator/=(const Active& b) { return *this = *this / b; }
  friend bool operator==(const Active& a, const Active& b) { return a.value == b.value; }
  friend std::partial_ordering operator<=>(const Active& a, const Active& b) { return a.value <=> b.value; }

  friend Active exp(const Active& x) {
    const double e = std::exp(x.value);
    return x.through(e, e);
  }
  /// At 0 the slope is taken as 0, so that a distance of zero adds nothing to a gradient.
  friend Active sqrt(const Active& x) {
    const double root = std::sqrt(x.value);
    return x.through(root, root == 0 ? 0 : 0.5 / root);
  }
  friend Active pow(const Active& x, const Active& y) {
    const double power = std::pow(x.value, y.value);
    if (x.value == 0) return x.through(power, y.value == 1 ? 1 : 0);
    return join(power, y.value * power / x.value, x, x.value > 0 ? power * std::log(x.value) : 0, y);
  }
  friend Active tanh(const Active& x) {
    const double t = std::tanh(x.value);
    return x.through(t, 1 - t * t);
  }
  friend Active atan2(const Active& y, const Active& x) {
    const double r2 = x.value * x.value + y.value * y.value;
    return join(std::atan2(y.value, x.value), x.value / r2, y, -y.value / r2, x);
  }
  friend Active abs(const Active& x) { return x.through(std::abs(x.value), (x.value > 0) - (x.value < 0)); }
  friend Active fabs(const Active& x) { return abs(x); }
  friend Active expm1(const Active& x) { return x.through(std::expm1(x.value), std::exp(x.value)); }
  friend Active log(const Active& x) { return x.through(std::log(x.value), 1 / x.value); }
  friend Active log1p(const Active& x) { return x.through(std::log1p(x.value), 1 / (1 + x.value)); }
  friend Active sin(const Active& x) { return x.through(std::sin(x.value), std::cos(x.value)); }
  friend Active cos(const Active& x) { return x.through(std::cos(x.value), -std::sin(x.value)); }
  friend Active tan(const Active& x) { return sin(x) / cos(x); }
  friend Active sinh(const Active& x) { return x.through(std::sinh(x.value), std::cosh(x.value)); }
  friend Active cosh(const Active& x) { return x.through(std::cosh(x.value), std::sinh(x.value)); }
  friend Active asin(const Active& x) { return x.through(std::asin(x.value), 1 / std::sqrt(1 - x.value * x.value)); }
  friend Active acos(const Active& x) { return x.through(std::acos(x.value), -1 / std::sqrt(1 - x.value * x.value)); }
  friend Active atan(const Active& x) { return x.through(std::atan(x.value), 1 / (1 + x.value * x.value)); }
  friend Active erf(const Active& x) { return x.through(std::erf(x.value), erf_slope(x.value)); }
  friend Active erfc(const Active& x) { return x.through(std::erfc(x.value), -erf_slope(x.value)); }
  friend Active log_gamma(const Active& x) { return x.through(detail::log_gamma(x.value), digamma(x.value)); }
  friend Active lgamma(const Active& x) { return log_gamma(x); }
  friend bool isfinite(const Active& x) { return std::isfinite(x.value); }
  friend bool isnan(const Active& x) { return std::isnan(x.value); }
  friend bool isinf(const Active& x) { return std::isinf(x.value); }

 private:
  static double erf_slope(double x) { return 1.1283791670955126 * std::exp(-x * x); }
};

using Dual = Active<Forward>;
using Taped = Active<Reverse>;

inline Taped taped(Tape& tape, double value) { return {value, {&tape, tape.input()}}; }

inline double value_of(double x) { return x; }
template <class Mode>
double value_of(const Active<Mode>& x) {
  return x.value;
}

}  // namespace detail

/// What a formula is evaluated on: a plain double, or a number that carries derivatives.
template <class S>
concept Differentiable = std::same_as<S, double> || std::same_as<S, detail::Dual> || std::same_as<S, detail::Taped>;

}  // namespace gpstack

// Eigen vectors may hold these numbers, and mix them with doubles.
namespace Eigen {  // NOLINT(readability-identifier-naming)

template <class Mode>
struct NumTraits<gpstack::detail::Active<Mode>> : NumTraits<double> {
  using Real = gpstack::detail::Active<Mode>;
  using NonInteger = Real;
  using Nested = Real;
  using Literal = double;
  static constexpr int RequireInitialization = 1;  // NOLINT(readability-identifier-naming)
};

template <class Mode, class Operation>
struct ScalarBinaryOpTraits<gpstack::detail::Active<Mode>, double, Operation> {
  using ReturnType = gpstack::detail::Active<Mode>;
};

template <class Mode, class Operation>
struct ScalarBinaryOpTraits<double, gpstack::detail::Active<Mode>, Operation> {
  using ReturnType = gpstack::detail::Active<Mode>;
};

}  // namespace Eigen
