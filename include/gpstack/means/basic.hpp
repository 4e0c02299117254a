// The zero, constant and linear means.
#pragma once

#include <string>

#include "gpstack/means/mean.hpp"

namespace gpstack {

/// m(x) = 0
struct ZeroMean {
  static constexpr bool affine = true;
  static void visit(const Visitor&) {}
  static std::string describe() { return "zero"; }
  static void initialize(const MeanStart&) {}
  static void add(View<const double>, View<double>, Scratch&) {}
  static void add_backward(View<const double>, View<const double>, View<double>, Gradient, Scratch&) {}
};

namespace detail {

inline void start_level(Parameter& level, std::string_view name, const Scales& outputs) {
  check_count(level, name, outputs.size(), "output");
  level.start_at(outputs.centre);
  level.measure_in(outputs.spread, outputs.centre);
}

inline void add_level(const Parameter& level, View<double> f) {
  for (Index o = 0; o < f.cols; ++o) {
    for (Index i = 0; i < f.rows; ++i) f(i, o) += level(o);
  }
}

inline void add_level_backward(const Parameter& level, View<const double> df, Gradient gradient) {
  for (Index o = 0; o < df.cols; ++o) {
    double total = 0;
    for (Index i = 0; i < df.rows; ++i) total += df(i, o);
    gradient(level, o) += total;
  }
}

}  // namespace detail

/// m(x) = value
struct ConstantMean {
  /// One for all outputs, or one for each.
  Parameter value{};

  static constexpr bool affine = true;
  void visit(const Visitor& visitor) { visitor("value", value); }
  static std::string describe() { return "constant"; }
  void initialize(const MeanStart& start) { detail::start_level(value, "mean.value", start.outputs); }
  void add(View<const double>, View<double> f, Scratch&) const { detail::add_level(value, f); }
  void add_backward(View<const double>, View<const double> df, View<double>, Gradient gradient, Scratch&) const {
    detail::add_level_backward(value, df, gradient);
  }
};

/// m(x) = intercept + (x − origin) · slope
struct LinearMean {
  /// Inputs × outputs.
  Parameter slope{};
  Parameter intercept{};
  /// Zero if the intercept is given, and otherwise the centre of the inputs: there slope and intercept are learned
  /// independently, and no digits are lost to an offset such as a timestamp's. Never learned.
  Parameter origin{};

  static constexpr bool affine = true;
  void visit(const Visitor& visitor) {
    visitor("slope", slope, role::weight);
    visitor("intercept", intercept);
    visitor("origin", origin, {.about = Role::About::inputs, .constant = true});
  }
  static std::string describe() { return "linear"; }

  void initialize(const MeanStart& start) {
    const Index inputs = start.inputs.size();
    const Index outputs = start.outputs.size();
    if (outputs == 1 && slope.value().rows() == 1) slope.mutable_value() = detail::transposed(view(slope.value()));
    check_shape(slope, "mean.slope", inputs, outputs);
    check_count(origin, "mean.origin", inputs, "input column");
    if (intercept.is_given() && origin.is_set()) origin.pin();  // the intercept was given relative to it
    origin.start_at(intercept.is_given() ? Vector::Zero(inputs) : start.inputs.centre);
    slope.start_at(Matrix::Zero(inputs, outputs));
    Matrix unit(inputs, outputs);
    for (Index i = 0; i < unit.size(); ++i)
      unit(i) = start.outputs.spread(i / inputs) / start.inputs.spread(i % inputs);
    slope.measure_in(unit);
    detail::start_level(intercept, "mean.intercept", start.outputs);
  }

  void add(View<const double> x, View<double> f, Scratch&) const {
    detail::add_level(intercept, f);
    for (Index o = 0; o < f.cols; ++o) {
      for (Index d = 0; d < x.cols; ++d) {
        for (Index i = 0; i < x.rows; ++i) f(i, o) += (x(i, d) - origin(d)) * slope.value()(d, o);
      }
    }
  }

  void add_backward(View<const double> x, View<const double> df, View<double> dx, Gradient gradient, Scratch&) const {
    detail::add_level_backward(intercept, df, gradient);
    for (Index o = 0; o < df.cols; ++o) {
      for (Index d = 0; d < x.cols; ++d) {
        double total = 0;
        for (Index i = 0; i < x.rows; ++i) total += (x(i, d) - origin(d)) * df(i, o);
        gradient.matrix(slope)(d, o) += total;
        if (!dx) continue;
        for (Index i = 0; i < x.rows; ++i) dx(i, d) += df(i, o) * slope.value()(d, o);
      }
    }
  }
};

}  // namespace gpstack

/// The one list of means, which is read as that of the kernels is.
#define GPSTACK_FOR_EACH_MEAN(X) X(ZeroMean) X(ConstantMean) X(LinearMean)
