// The learned parameters as one vector without units, which is all that an optimiser sees.
#pragma once

#include <cmath>
#include <numbers>
#include <vector>

#include "gpstack/core/special.hpp"
#include "gpstack/parameters/parameter_list.hpp"

namespace gpstack::detail {

/// One learned number. Its coordinate is log(value / unit) if it must be positive, and else (value − centre) / unit.
///
/// A 1% change in a period is half a turn after 50 cycles, so its logarithm would be far too coarse. Its coordinate u
/// has softplus(−u) = the phase across two units: that is the logarithm for long periods, and the phase for short ones.
struct Coordinate {
  double* value{};
  Index slot{};
  double unit{1};
  double centre{};
  bool logarithmic{};
  bool period{};
  /// The user's bounds, on the value.
  double least{};
  double most{};
  /// The range of the search, on the coordinate.
  double lower{};
  double upper{};
  /// The quality of the resonance whose period it is.
  const double* quality{};

  Coordinate(const Named& entry, Index row, Index col)
      : value(&entry.parameter->mutable_value()(row, col)),
        slot(entry.parameter->slot() + row + col * entry.parameter->value().rows()),
        unit(entry.parameter->unit(row, col)),
        centre(entry.parameter->centre(row, col)),
        logarithmic(entry.logarithmic()),
        period(entry.role.period),
        least(entry.parameter->rules().lower),
        most(entry.parameter->rules().upper) {
    // A parameter of the user's own has no known unit, so nothing short of overflow is ruled out.
    const bool known = entry.parameter->has_unit();
    double from = least;
    double to = most;
    if (logarithmic && least <= 0) from = unit * (known ? entry.role.lowest : 1e-100);
    if (logarithmic && !std::isfinite(most)) to = unit * (known ? entry.role.highest : 1e100);
    if (logarithmic && from >= to && least <= 0) from = to * entry.role.lowest;
    if (from >= to && !std::isfinite(most)) to = from * entry.role.highest;
    lower = of(from);
    upper = of(to);
  }

  /// The coordinate of the value x. `value_at` is its inverse.
  double of(double x) const {
    if (period) return -phase(x) - std::log(-std::expm1(-phase(x)));
    return logarithmic ? std::log(x / unit) : (x - centre) / unit;
  }
  double value_at(double u) const {
    if (period) return phase(softplus(-u));
    return logarithmic ? unit * std::exp(u) : centre + unit * u;
  }
  /// A variance that starts at zero has no logarithm, and starts just above it.
  double get() const { return logarithmic && *value == 0 ? std::min(upper, std::log(1e-6)) : of(*value); }
  /// A coordinate that has not moved keeps its value to the last bit: it may be a category's index.
  void set(double u) const {
    if (u != of(*value)) *value = std::clamp(value_at(u), least, most);
  }
  /// The change in the coordinate that matters. A resonance is 1 / quality wide, or as narrow as the data resolve.
  double stride() const { return quality != nullptr ? 1 / std::max(1.0, std::min(*quality, phase(*value))) : 1; }
  /// The derivative with respect to the coordinate, from those with respect to values.
  double slope(const double* gradient) const {
    if (period) return gradient[slot] * *value * -std::expm1(-phase(*value)) / phase(*value);
    return gradient[slot] * (logarithmic ? *value : unit);
  }
  /// log |∂value / ∂u| less a constant, with its slope. It turns a density over the value into one over the coordinate.
  Dual log_jacobian(double u) const {
    const Dual x{u, {1}};
    if (!period) return logarithmic ? x : Dual{0};
    const Dual angle = u < 0 ? log1p(exp(x)) - x : log1p(exp(-x));
    return log(-expm1(-angle)) - 2 * log(angle);
  }

 private:
  /// The phase, in radians, that a period of this length gives across two units. The function is its own inverse.
  double phase(double length) const { return 4 * std::numbers::pi * unit / length; }
};

inline void append_coordinates(std::vector<Coordinate>& coordinates, const Named& entry) {
  const Matrix& value = entry.parameter->value();
  for (Index col = 0; col < value.cols(); ++col) {
    for (Index row = entry.role.triangular ? col % value.rows() : 0; row < value.rows(); ++row) {
      coordinates.emplace_back(entry, row, col);
    }
  }
}

/// Points into the parameters, whose shapes must not change while it lives.
class Coordinates {
 public:
  explicit Coordinates(const ParameterList& parameters) {
    std::size_t periods = 0;
    for (const Named& entry : parameters) {
      // A resonance's quality follows its period.
      const bool is_quality = entry.role.resonance && entry.role.about == Role::About::shape;
      for (Index d = 0; is_quality && periods < all_.size(); ++d)
        all_[periods++].quality = entry.parameter->value().data() + std::min(d, entry.parameter->size() - 1);
      periods = all_.size();
      if (entry.learned()) append_coordinates(all_, entry);
    }
    first_values_ = map([](const Coordinate& c) { return *c.value; });
  }

  Index size() const { return std::ssize(all_); }
  const Coordinate& operator[](Index i) const { return all_[to_size(i)]; }

  Vector get() const {
    return map([](const Coordinate& c) { return c.get(); });
  }
  void set(const Vector& point) const {
    for (Index i = 0; i < size(); ++i) (*this)[i].set(point(i));
  }
  /// The same, as if no other point had been set since it was made.
  void set_afresh(const Vector& point) const {
    for (Index i = 0; i < size(); ++i) *(*this)[i].value = first_values_(i);
    set(point);
  }
  Vector slopes(const Vector& gradient) const {
    return map([&](const Coordinate& c) { return c.slope(gradient.data()); });
  }
  Vector strides() const {
    return map([](const Coordinate& c) { return c.stride(); });
  }
  /// The ranges, widened to take in the current point.
  Vector lower() const {
    return map([](const Coordinate& c) { return std::min(c.lower, c.get()); });
  }
  Vector upper() const {
    return map([](const Coordinate& c) { return std::max(c.upper, c.get()); });
  }

 private:
  template <class F>
  Vector map(const F& f) const {
    Vector result(size());
    for (Index i = 0; i < size(); ++i) result(i) = f((*this)[i]);
    return result;
  }

  std::vector<Coordinate> all_;
  Vector first_values_;
};

}  // namespace gpstack::detail
