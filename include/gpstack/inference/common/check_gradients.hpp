// Compares the backward passes of a kernel or a mean with central differences.
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <ostream>
#include <string>
#include <vector>

#include "gpstack/core/function_ref.hpp"
#include "gpstack/core/random.hpp"
#include "gpstack/kernels/any_kernel.hpp"
#include "gpstack/means/mean.hpp"

namespace gpstack {

/// The worst relative error for each parameter, and last for "inputs". Correct code stays below about 1e-6.
struct GradientReport {
  struct Entry {
    std::string name{};
    /// Infinite if a derivative is not finite.
    double error{};
  };
  std::vector<Entry> entries{};

  double worst() const {
    double error = 0;
    for (const Entry& entry : entries) error = std::max(error, entry.error);
    return error;
  }
  bool passed(double tolerance = 1e-5) const { return worst() <= tolerance; }

  friend std::ostream& operator<<(std::ostream& out, const GradientReport& report) {
    for (const Entry& entry : report.entries) out << entry.name << ": " << detail::rounded(entry.error, 2) << '\n';
    return out;
  }
};

namespace detail {

/// A fixed random weighting of a part's results, which makes them one number.
struct Probe {
  double value{};
  /// The norm of the terms of that number, which says how much rounding to expect.
  double size{};

  /// Adds the results, and returns their weights.
  View<const double> weigh(View<const double> results, int key, Scratch& scratch) {
    const View<double> weights = scratch.matrix<double>(results.rows, results.cols);
    Random random(key_of(key));
    double squares = size * size;
    for (Index j = 0; j < results.cols; ++j) {
      for (Index i = 0; i < results.rows; ++i) {
        weights(i, j) = 2 * random.uniform() - 1;
        const double term = weights(i, j) * results(i, j);
        value += term;
        squares += term * term;
      }
    }
    size = std::sqrt(squares);
    return weights;
  }
};

/// Probes a part at x. Unless dx is empty, it also runs the backward passes.
using Probing = FunctionRef<Probe(View<const double> x, View<double> dx, Gradient)>;

/// The error in the derivatives of `values`, each in its unit, relative to the largest of them. No one step suits every
/// function, so the best of several counts.
inline double derivative_error(Matrix& values, const double* claimed, const Matrix& units, double size,
                               FunctionRef<double()> objective) {
  double scale = std::max(1e-3 * size, std::numeric_limits<double>::min());
  for (Index i = 0; i < values.size(); ++i) scale = std::max(scale, std::abs(claimed[i]) * units(i));
  double worst = 0;
  for (Index i = 0; i < values.size(); ++i) {
    const double centre = values(i);
    double best = std::numeric_limits<double>::infinity();
    for (const double step : {1e-5, 1e-7, 1e-3}) {
      const double above = centre + step * units(i);
      const double below = centre - step * units(i);
      double slope = 0;
      try {
        values(i) = above;
        const double high = objective();
        values(i) = below;
        slope = (high - objective()) / (above - below);
      } catch (const InputError&) {
        slope = 0;  // a value that cannot move, such as an index, must have no derivative
      }
      best = std::min(best, std::abs(slope - claimed[i]) * units(i) / std::max(scale, std::abs(slope) * units(i)));
      if (best < 1e-8) break;
    }
    values(i) = centre;
    worst = std::max(worst, best);
  }
  return worst;
}

inline GradientReport compare_gradients(const ParameterList& parameters, const Matrix& all_inputs, Probing probe) {
  parameters.check();
  Matrix x(std::min<Index>(all_inputs.rows(), 100), all_inputs.cols());
  Matrix units(x.rows(), x.cols());
  const Scales scales = Scales::of(all_inputs);
  for (Index d = 0; d < x.cols(); ++d) {
    for (Index i = 0; i < x.rows(); ++i) {
      x(i, d) = all_inputs(i * all_inputs.rows() / x.rows(), d);
      units(i, d) = scales.spread(d);
    }
  }
  std::vector<double> gradient(to_size(parameters.assign_slots()));
  Matrix dx = Matrix::Zero(x.rows(), x.cols());
  const double size = probe(view(x), view(dx), {gradient.data()}).size;
  const auto objective = [&] { return probe(view(x), {}, {}).value; };

  GradientReport report;
  for (const Named& entry : parameters) {
    if (entry.role.constant) continue;
    Parameter& parameter = *entry.parameter;
    Matrix steps = parameter.value();
    for (Index i = 0; i < steps.size(); ++i) {
      if (!entry.logarithmic() || steps(i) == 0) steps(i) = parameter.unit(i % steps.rows(), i / steps.rows());
    }
    const double* claimed = gradient.data() + parameter.slot();
    report.entries.push_back(
        {entry.name, derivative_error(parameter.mutable_value(), claimed, steps, size, objective)});
  }
  report.entries.push_back({"inputs", derivative_error(x, dx.data(), units, size, objective)});
  return report;
}

inline void check_probe_inputs(const Matrix& x) {
  if (x.size() == 0) fail("check_gradients: X is ", x.rows(), " x ", x.cols(), "; give at least one row and column");
  for (Index i = 0; i < x.size(); ++i) {
    if (std::isfinite(x(i))) continue;
    fail("check_gradients: X(", i % x.rows(), ", ", i / x.rows(), ") is ", x(i), "; it must be a finite number");
  }
}

/// The tile's two sides overlap but differ, so that neither can stand in for the other.
inline Probe probe_kernel(const AnyKernel& kernel, View<const double> x, View<double> dx, Gradient gradient,
                          Scratch& scratch) {
  const Scratch::Frame frame(scratch);
  const Range side{x.rows / 3, x.rows - x.rows / 3};
  const View<double> f = scratch.matrix<double>(x.rows, kernel.feature_count());
  const View<double> tile = scratch.matrix<double>(x.rows, side.count);
  const View<double> diagonal = scratch.matrix<double>(x.rows, 1);
  const Pair<double> pair{f, f.row_range(side.first, side.count)};
  kernel.features(x, f, scratch);
  kernel.tile(pair, tile, scratch);
  kernel.diagonal(pair.a, diagonal, scratch);
  Probe probe;
  const View<const double> by_tile = probe.weigh(tile, 0, scratch);
  const View<const double> by_diagonal = probe.weigh(diagonal, 1, scratch);
  if (!dx) return probe;
  const View<double> df = scratch.zeros<double>(f.rows, f.cols);
  kernel.tile_backward(pair, by_tile, {df, df.row_range(side.first, side.count)}, gradient, scratch);
  kernel.diagonal_backward(pair.a, by_diagonal, df, gradient, scratch);
  kernel.features_backward(x, pair.a, df, dx, gradient, scratch);
  return probe;
}

}  // namespace detail

/// Starts a copy of the kernel on X, and checks it in double at up to 100 evenly spaced rows.
template <Kernel K, Dense E>
GradientReport check_gradients(const K& kernel, const E& X) {
  const Matrix& inputs = detail::to_matrix(X);
  detail::check_probe_inputs(inputs);
  AnyKernel copy(kernel);
  copy.initialize({.inputs = inputs, .scales = Scales::of(inputs)});
  Scratch scratch;
  const auto probe = [&](View<const double> x, View<double> dx, Gradient gradient) {
    return detail::probe_kernel(copy, x, dx, gradient, scratch);
  };
  return detail::compare_gradients(detail::ParameterList(copy, "kernel."), inputs, probe);
}

/// Likewise for a mean with this many outputs.
template <Mean M, Dense E>
GradientReport check_gradients(M mean, const E& X, Index outputs = 1) {
  const Matrix& inputs = detail::to_matrix(X);
  detail::check_probe_inputs(inputs);
  if (outputs < 1) detail::fail("check_gradients: outputs is ", outputs, "; it must be at least 1");
  mean.initialize({.inputs = Scales::of(inputs), .outputs = Scales::standard(outputs)});
  Scratch scratch;
  const auto probe = [&](View<const double> x, View<double> dx, Gradient gradient) {
    const Scratch::Frame frame(scratch);
    const View<double> f = scratch.zeros<double>(x.rows, outputs);
    mean.add(x, f, scratch);
    detail::Probe result;
    const View<const double> df = result.weigh(f, 0, scratch);
    if (dx) mean.add_backward(x, df, dx, gradient, scratch);
    return result;
  };
  return detail::compare_gradients(detail::ParameterList(mean, "mean."), inputs, probe);
}

}  // namespace gpstack
