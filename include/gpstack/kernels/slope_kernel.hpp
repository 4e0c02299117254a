// The kernel behind `WithGradients`: the joint covariance of a function's values and slopes.
#pragma once

#include <cstdint>
#include <string>
#include <utility>

#include "gpstack/kernels/inspection.hpp"
#include "gpstack/kernels/lag_derivatives.hpp"
#include "gpstack/parameters/formula.hpp"

namespace gpstack::detail {

/// Throws unless the kernel's slopes can be observed.
inline NormalForm form_for_slopes(const AnyKernel& kernel, Index inputs) {
  if (const auto rough = kinked_part(kernel))
    fail("WithGradients: the kernel ", *rough, " is too rough to have slopes; use Matern32, Matern52 or RBF");
  NormalForm form = normal_form(kernel, inputs);
  if (!form.is_stationary()) {
    fail("WithGradients: the kernel ", form.obstacle.value_or("linear"), " cannot take observed slopes; use sums and ",
         "products of the built-in stationary kernels, such as Matern52, and put a trend in the mean");
  }
  return form;
}

/// A row is a point and, in one more column, a tag. Tag 0, or no such column, is the value there. Tag d + 1 is the
/// slope along input d times that input's spread, so that all rows have one unit and one jitter suits them.
///
/// It is a snapshot of another kernel, and adds to the gradient of that one's parameters.
class SlopeKernel {
 public:
  /// What the backward passes give. A fit wants the first alone, and a prediction the second, at a value's row.
  enum class Pull : std::uint8_t { parameters, inputs };

  SlopeKernel(const AnyKernel& from, Scales inputs, Pull pull)
      : name_(from.describe()), form_(form_for_slopes(from, inputs.size())), scales_(std::move(inputs)), pull_(pull) {}

  static void visit(const Visitor&) {}
  static void initialize(const KernelStart&) {}
  std::string describe() const { return name_; }
  Index feature_count() const { return form_.inputs + 1; }

  template <Precision T>
  void features(View<const double> x, View<T> f, Scratch&) const {
    for (Index i = 0; i < x.rows; ++i) {
      for (Index d = 0; d < form_.inputs; ++d)
        f(i, d) = static_cast<T>((x(i, d) - scales_.centre(d)) / scales_.spread(d));
      f(i, form_.inputs) = x.cols > form_.inputs ? static_cast<T>(x(i, form_.inputs)) : T{0};
    }
  }
  template <Precision T>
  void features_backward(View<const double>, View<const T>, View<const T> df, View<double> dx, Gradient,
                         Scratch&) const {
    for (Index i = 0; i < dx.rows; ++i) {
      for (Index d = 0; d < form_.inputs; ++d) dx(i, d) += double{df(i, d)} / scales_.spread(d);
    }
  }

  template <Precision T>
  void tile(Pair<T> pair, View<T> k, Scratch& scratch) const {
    for_each_block(pair, scratch, [&](const Block& block) {
      const Jet<double> jet = lag_derivatives(form_, block.lag, block.order, scratch);
      block.each([&](Index i, Index j) {
        const Entry entry = entry_of(tag(pair.a, i), tag(pair.b, j));
        k(i, j) = static_cast<T>(entry.factor * jet.all[entry.position]);
      });
    });
  }
  template <Precision T>
  void tile_backward(Pair<T> pair, View<const T> dk, PairAdjoint<T> adjoint, Gradient gradient,
                     Scratch& scratch) const {
    for_each_block(pair, scratch, [&](const Block& block) {
      if (pull_ == Pull::inputs) return pull_to_inputs(pair, block, dk, adjoint.b, scratch);
      const Jet<double> weights(form_.inputs, block.order, scratch);
      block.each([&](Index i, Index j) {
        const Entry entry = entry_of(tag(pair.a, i), tag(pair.b, j));
        weights.all[entry.position] += entry.factor * double{dk(i, j)};
      });
      pull_to_parameters(block.lag, weights, 0, gradient, scratch);
    });
  }

  template <Precision T>
  void diagonal(View<const T> f, View<T> k, Scratch& scratch) const {
    const Jet<double> peak = lag_derivatives(form_, scratch.array<double>(form_.inputs), 2, scratch);
    for (Index i = 0; i < f.rows; ++i) {
      const Entry entry = entry_of(tag(f, i), tag(f, i));
      k(i, 0) = static_cast<T>(entry.factor * peak.all[entry.position] + (tag(f, i) == 0 ? form_.white_variance() : 0));
    }
  }
  template <Precision T>
  void diagonal_backward(View<const T> f, View<const T> dk, View<T>, Gradient gradient, Scratch& scratch) const {
    if (pull_ == Pull::inputs) return;
    const Jet<double> weights(form_.inputs, 2, scratch);
    for (Index i = 0; i < f.rows; ++i) {
      const Entry entry = entry_of(tag(f, i), tag(f, i));
      weights.all[entry.position] += entry.factor * double{dk(i, 0)};
    }
    pull_to_parameters(scratch.array<double>(form_.inputs), weights, weights.value(), gradient, scratch);
  }

 private:
  /// Rows of a that follow each other at one point, and likewise of b. They share their derivatives.
  struct Block {
    Range rows;
    Range columns;
    std::span<const double> lag;
    int order;

    template <std::invocable<Index, Index> Body>
    void each(const Body& body) const {
      for (Index j = columns.first; j < columns.end(); ++j) {
        for (Index i = rows.first; i < rows.end(); ++i) body(i, j);
      }
    }
  };
  /// A covariance is this factor times one number of the jet.
  struct Entry {
    std::size_t position;
    double factor;
  };

  Entry entry_of(Index a, Index b) const {
    const Index position = a == 0 || b == 0 ? a + b : b * form_.inputs + a;
    return {to_size(position), (a > 0 ? scales_.spread(a - 1) : 1) * (b > 0 ? -scales_.spread(b - 1) : 1)};
  }
  template <Precision T>
  Index tag(View<const T> f, Index row) const {
    return static_cast<Index>(f(row, form_.inputs));
  }

  /// A value is a run by itself.
  template <Precision T>
  std::span<Range> runs_of(View<const T> f, Scratch& scratch) const {
    const std::span<Range> runs = scratch.array<Range>(f.rows);
    std::size_t count = 0;
    for (Index i = 0; i < f.rows; ++i) {
      bool goes_on = i > 0 && tag(f, i) > 0 && tag(f, i - 1) > 0;
      for (Index d = 0; d < form_.inputs && goes_on; ++d) goes_on = f(i, d) == f(i - 1, d);
      if (!goes_on) runs[count++].first = i;
      ++runs[count - 1].count;
    }
    return runs.first(count);
  }
  template <Precision T, std::invocable<const Block&> Body>
  void for_each_block(Pair<T> pair, Scratch& scratch, const Body& body) const {
    const std::span<Range> down = runs_of(pair.a, scratch);
    const std::span<double> lag = scratch.array<double>(form_.inputs);
    for (const Range columns : runs_of(pair.b, scratch)) {
      for (const Range rows : down) {
        const Scratch::Frame frame(scratch);
        for (Index d = 0; d < form_.inputs; ++d)
          lag[to_size(d)] = (double{pair.a(rows.first, d)} - double{pair.b(columns.first, d)}) * scales_.spread(d);
        body(Block{rows, columns, lag, int{tag(pair.a, rows.first) > 0} + int{tag(pair.b, columns.first) > 0}});
      }
    }
  }

  /// Moving a value's row along a feature gives its covariance the slope that a slope's row has as its covariance.
  template <Precision T>
  void pull_to_inputs(Pair<T> pair, const Block& block, View<const T> dk, View<T> db, Scratch& scratch) const {
    assert(tag(pair.b, block.columns.first) == 0);
    const Jet<double> jet = lag_derivatives(form_, block.lag, block.order + 1, scratch);
    block.each([&](Index i, Index j) {
      for (Index d = 0; d < form_.inputs; ++d) {
        const Entry entry = entry_of(tag(pair.a, i), d + 1);
        db(j, d) += dk(i, j) * static_cast<T>(entry.factor * jet.all[entry.position]);
      }
    });
  }

  /// Adds the gradient of the jet's inner product with the weights, plus `of_white` times that of the white noise.
  void pull_to_parameters(std::span<const double> lag, const Jet<double>& weights, double of_white, Gradient gradient,
                          Scratch& scratch) const {
    Tape& tape = scratch.tape();
    tape.clear();
    const std::span<Taped> coefficients = scratch.array<Taped>(std::ssize(form_.values));
    std::copy(form_.values.begin(), form_.values.end(), coefficients.begin());
    record_inputs(coefficients, tape);
    const Jet<Taped> jet = LagDerivatives<Taped>(form_, coefficients)(lag, weights.order, scratch);
    Taped total;
    for (const NormalForm::Term& term : form_.terms) {
      if (!term.white) continue;
      Taped variance = of_white;
      for (const Index coefficient : term.variances) variance *= coefficients[to_size(coefficient)];
      total += variance;
    }
    tape.seed(total.link.node, 1);
    for (std::size_t n = 0; n < jet.all.size(); ++n) tape.seed(jet.all[n].link.node, weights.all[n]);
    tape.sweep(tape.input(), 0);
    for (std::size_t n = 0; n < coefficients.size(); ++n)
      gradient.data[form_.slots[n]] += tape.adjoint(coefficients[n].link.node);
  }

  std::string name_;
  NormalForm form_;
  Scales scales_;
  Pull pull_;
};

}  // namespace gpstack::detail
