// A kernel that the user writes as a formula. It is differentiated automatically.
#pragma once

#include <concepts>
#include <span>
#include <string>
#include <vector>

#include "gpstack/kernels/kernel.hpp"
#include "gpstack/parameters/formula.hpp"

namespace gpstack {

/// k(a, b, p), generic in the scalar type of those three Eigen vectors.
template <class F>
concept KernelFormula = std::copy_constructible<F> && requires(const F& formula, const detail::Argument<double>& plain,
                                                               const detail::Argument<detail::Taped>& active) {
  { formula(plain, plain, plain) } -> std::convertible_to<double>;
  { formula(active, active, active) } -> std::convertible_to<detail::Taped>;
};

/// k(a, b) = formula(a, b, p), where p holds the entries of the parameters in order. It is evaluated in double.
///
/// The features of a row are three blocks that add up to it, so that even floats carry all its digits. The first block
/// takes the adjoint.
template <KernelFormula F>
struct FunctionKernel {
  F formula;
  /// Named "0", "1" and so on.
  std::vector<Parameter> parameters{};
  /// Set by `initialize`.
  Index columns{};

  void visit(const Visitor& visitor) { detail::visit_numbered(parameters, visitor); }
  std::string describe() const { return detail::text("function(", parameters.size(), ')'); }
  void initialize(const KernelStart& start) {
    detail::initialize_numbered(parameters, start.path);
    columns = start.columns();
  }
  Index feature_count() const { return blocks * columns; }

  template <Precision T>
  void features(View<const double> x, View<T> f, Scratch& scratch) const {
    const View<double> rest = scratch.matrix<double>(x.rows, columns);
    rest.assign(x);
    for (Index block = 0; block < blocks; ++block) {
      const View<T> part = f.col_range(block * columns, columns);
      part.assign(rest);
      for (Index d = 0; d < columns; ++d) {
        for (Index i = 0; i < x.rows; ++i) rest(i, d) -= double{part(i, d)};
      }
    }
  }
  template <Precision T>
  void tile(Pair<T> pair, View<T> k, Scratch& scratch) const {
    const auto p = detail::argument(detail::joined<double>(parameters, scratch));
    const std::span<double> a = rows_of<double>(pair.a, scratch);
    const std::span<double> b = rows_of<double>(pair.b, scratch);
    for (Index j = 0; j < k.cols; ++j) {
      for (Index i = 0; i < k.rows; ++i) {
        k(i, j) = static_cast<T>(formula(detail::argument(row(a, i)), detail::argument(row(b, j)), p));
      }
    }
  }
  template <Precision T>
  void diagonal(View<const T> f, View<T> k, Scratch& scratch) const {
    const auto p = detail::argument(detail::joined<double>(parameters, scratch));
    const std::span<double> rows = rows_of<double>(f, scratch);
    for (Index i = 0; i < k.rows; ++i) {
      const auto a = detail::argument(row(rows, i));
      k(i, 0) = static_cast<T>(formula(a, a, p));
    }
  }

  template <Precision T>
  void features_backward(View<const double>, View<const T>, View<const T> df, View<double> dx, Gradient,
                         Scratch&) const {
    if (dx) dx.add(df);
  }
  template <Precision T>
  void tile_backward(Pair<T> pair, View<const T> dk, PairAdjoint<T> adjoint, Gradient gradient,
                     Scratch& scratch) const {
    const auto p = detail::joined<detail::Taped>(parameters, scratch);
    const auto a = rows_of<detail::Taped>(pair.a, scratch);
    const auto b = rows_of<detail::Taped>(pair.b, scratch);
    for (Index j = 0; j < dk.cols; ++j) {
      for (Index i = 0; i < dk.rows; ++i) {
        const PairAdjoint<T> rows{adjoint.a.row_range(i, 1), adjoint.b.row_range(j, 1)};
        entry_backward(row(a, i), row(b, j), p, dk(i, j), rows, gradient, scratch.tape());
      }
    }
  }
  template <Precision T>
  void diagonal_backward(View<const T> f, View<const T> dk, View<T> df, Gradient gradient, Scratch& scratch) const {
    const auto p = detail::joined<detail::Taped>(parameters, scratch);
    const auto a = rows_of<detail::Taped>(f, scratch);
    const auto b = rows_of<detail::Taped>(f, scratch);
    for (Index i = 0; i < dk.rows; ++i) {
      const PairAdjoint<T> rows{df.row_range(i, 1), df.row_range(i, 1)};
      entry_backward(row(a, i), row(b, i), p, dk(i, 0), rows, gradient, scratch.tape());
    }
  }

 private:
  static constexpr Index blocks = 3;

  /// The inputs again, row after row.
  template <Differentiable S, Precision T>
  std::span<S> rows_of(View<const T> f, Scratch& scratch) const {
    const std::span<S> rows = scratch.array<S>(f.rows * columns);
    for (Index i = 0; i < f.rows; ++i) {
      for (Index d = 0; d < columns; ++d) {
        rows[detail::to_size(i * columns + d)] =
            double{f(i, d)} + double{f(i, columns + d)} + double{f(i, 2 * columns + d)};
      }
    }
    return rows;
  }
  template <Differentiable S>
  std::span<S> row(std::span<S> rows, Index i) const {
    return rows.subspan(detail::to_size(i * columns), detail::to_size(columns));
  }

  template <Precision T>
  void entry_backward(std::span<detail::Taped> a, std::span<detail::Taped> b, std::span<detail::Taped> p, T pull,
                      PairAdjoint<T> adjoint, Gradient gradient, detail::Tape& tape) const {
    tape.clear();
    for (const std::span<detail::Taped> inputs : {a, b, p}) detail::record_inputs(inputs, tape);
    const detail::Taped k = formula(detail::argument(a), detail::argument(b), detail::argument(p));
    tape.sweep(k.link.node, double{pull});
    detail::add_adjoints(parameters, p, tape, gradient);
    for (Index d = 0; d < columns; ++d) {
      adjoint.a(0, d) += static_cast<T>(tape.adjoint(a[detail::to_size(d)].link.node));
      adjoint.b(0, d) += static_cast<T>(tape.adjoint(b[detail::to_size(d)].link.node));
    }
  }
};

template <class F>
FunctionKernel(F, std::vector<Parameter> = {}) -> FunctionKernel<F>;

}  // namespace gpstack
