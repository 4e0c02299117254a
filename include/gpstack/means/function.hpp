// A mean that the user writes as a formula. It is differentiated automatically.
#pragma once

#include <concepts>
#include <span>
#include <string>
#include <vector>

#include "gpstack/means/mean.hpp"
#include "gpstack/parameters/formula.hpp"

namespace gpstack {

/// m(x, p), generic in the scalar type of those two Eigen vectors.
template <class F>
concept MeanFormula = std::copy_constructible<F> && requires(const F& formula, const detail::Argument<double>& plain,
                                                             const detail::Argument<detail::Taped>& active) {
  formula(plain, plain);
  formula(active, active);
};

/// m(x) = formula(x, p), where p holds the entries of the parameters in order. The formula returns one number for all
/// outputs, or an Eigen vector with one for each.
template <MeanFormula F>
struct FunctionMean {
  F formula;
  /// Named "0", "1" and so on.
  std::vector<Parameter> parameters{};

  void visit(const Visitor& visitor) { detail::visit_numbered(parameters, visitor); }
  std::string describe() const { return detail::text("function(", parameters.size(), ')'); }
  void initialize(const MeanStart&) { detail::initialize_numbered(parameters, "mean."); }

  void add(View<const double> x, View<double> f, Scratch& scratch) const {
    const std::span<double> p = detail::joined<double>(parameters, scratch);
    const std::span<double> row = scratch.array<double>(x.cols);
    const std::span<double> outputs = scratch.array<double>(f.cols);
    for (Index i = 0; i < x.rows; ++i) {
      for (Index d = 0; d < x.cols; ++d) row[detail::to_size(d)] = x(i, d);
      evaluate(row, p, outputs);
      for (Index o = 0; o < f.cols; ++o) f(i, o) += outputs[detail::to_size(o)];
    }
  }

  void add_backward(View<const double> x, View<const double> df, View<double> dx, Gradient gradient,
                    Scratch& scratch) const {
    detail::Tape& tape = scratch.tape();
    const auto p = detail::joined<detail::Taped>(parameters, scratch);
    const auto row = scratch.array<detail::Taped>(x.cols);
    const auto outputs = scratch.array<detail::Taped>(df.cols);
    for (Index i = 0; i < x.rows; ++i) {
      tape.clear();
      detail::record_inputs(p, tape);
      for (Index d = 0; d < x.cols; ++d) row[detail::to_size(d)] = detail::taped(tape, x(i, d));
      evaluate(row, p, outputs);
      detail::Taped total;
      for (Index o = 0; o < df.cols; ++o) total += outputs[detail::to_size(o)] * df(i, o);
      tape.sweep(total.link.node, 1);
      detail::add_adjoints(parameters, p, tape, gradient);
      if (!dx) continue;
      for (Index d = 0; d < x.cols; ++d) dx(i, d) += tape.adjoint(row[detail::to_size(d)].link.node);
    }
  }

 private:
  template <Differentiable S>
  void evaluate(std::span<S> x, std::span<S> p, std::span<S> outputs) const {
    // The result may be an expression that refers to these two.
    const detail::Argument<S> inputs = detail::argument(x);
    const detail::Argument<S> values = detail::argument(p);
    const auto& result = formula(inputs, values);
    if constexpr (requires { result.size(); }) {
      if (result.size() != std::ssize(outputs)) {
        detail::fail("the mean's function returns ", result.size(), " values, but there are ", outputs.size(),
                     " outputs; return one number, or a vector with one for each");
      }
      Eigen::Map<Eigen::Matrix<S, Eigen::Dynamic, 1>>(outputs.data(), result.size()) = result.template cast<S>();
    } else {
      for (S& output : outputs) output = result;
    }
  }
};

template <class F>
FunctionMean(F, std::vector<Parameter> = {}) -> FunctionMean<F>;

}  // namespace gpstack
