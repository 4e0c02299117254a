// A kernel on some of the input columns.
#pragma once

#include <algorithm>
#include <concepts>
#include <string>
#include <utility>
#include <vector>

#include "gpstack/kernels/any_kernel.hpp"
#include "gpstack/kernels/settings.hpp"

namespace gpstack {

/// k(a, b) = kernel(a[columns], b[columns]). It adds no level to the names of parameters.
class On {
 public:
  On(std::vector<Index> columns, AnyKernel kernel) : columns_(std::move(columns)), kernel_(std::move(kernel)) {}

  const std::vector<Index>& columns() const { return columns_; }
  const AnyKernel& kernel() const { return kernel_; }

  void visit(const Visitor& visitor) { kernel_.visit(visitor.on(columns_)); }
  std::vector<AnyKernel> operands() const { return {kernel_}; }
  KernelTraits traits() const {
    const KernelTraits inner = kernel_.traits();
    return {inner.stationary, inner.derivatives, {}, KernelTraits::Form::selection, columns_};
  }
  std::string describe() const {
    return detail::text("on(", detail::list_text(columns_), ", ", kernel_.describe(), ')');
  }
  void initialize(const KernelStart& start) {
    check_columns(start);
    kernel_.initialize(start.on(columns_));
  }
  Index feature_count() const { return kernel_.feature_count(); }
  AnyKernel for_hidden_inputs() const { return kernel_.for_hidden_inputs(); }

  template <Precision T>
  void features(View<const double> x, View<T> f, Scratch& scratch) const {
    kernel_.features(select(x, scratch.matrix<double>(x.rows, width())), f, scratch);
  }
  template <Precision T>
  void tile(Pair<T> pair, View<T> k, Scratch& scratch) const {
    kernel_.tile(pair, k, scratch);
  }
  template <Precision T>
  void diagonal(View<const T> f, View<T> k, Scratch& scratch) const {
    kernel_.diagonal(f, k, scratch);
  }

  template <Precision T>
  void features_backward(View<const double> x, View<const T> f, View<const T> df, View<double> dx, Gradient gradient,
                         Scratch& scratch) const {
    const View<double> pull = dx ? scratch.zeros<double>(x.rows, width()) : View<double>{};
    kernel_.features_backward(select(x, scratch.matrix<double>(x.rows, width())), f, df, pull, gradient, scratch);
    for (Index d = 0; d < pull.cols; ++d) dx.col_range(column(d), 1).add(pull.col_range(d, 1));
  }
  template <Precision T>
  void tile_backward(Pair<T> pair, View<const T> dk, PairAdjoint<T> adjoint, Gradient gradient,
                     Scratch& scratch) const {
    kernel_.tile_backward(pair, dk, adjoint, gradient, scratch);
  }
  template <Precision T>
  void diagonal_backward(View<const T> f, View<const T> dk, View<T> df, Gradient gradient, Scratch& scratch) const {
    kernel_.diagonal_backward(f, dk, df, gradient, scratch);
  }

 private:
  Index width() const { return std::ssize(columns_); }
  Index column(Index d) const { return columns_[detail::to_size(d)]; }

  View<const double> select(View<const double> x, View<double> chosen) const {
    for (Index d = 0; d < width(); ++d) std::copy_n(x.col(column(d)), x.rows, chosen.col(d));
    return chosen;
  }

  void check_columns(const KernelStart& start) const {
    const auto refuse = [&](const auto&... fault) {
      detail::fail(start.path.substr(0, start.path.size() - 1), ": ", describe(), ' ', fault...);
    };
    if (columns_.empty()) refuse("selects no column; list at least one");
    for (auto at = columns_.begin(); at != columns_.end(); ++at) {
      if (*at < 0 || *at >= start.columns()) {
        refuse("selects column ", *at, ", but the inputs have ", start.columns(), " columns, numbered from 0");
      }
      if (std::find(columns_.begin(), at, *at) != at) refuse("selects column ", *at, " twice; list it once");
    }
  }

  std::vector<Index> columns_;
  AnyKernel kernel_;
};

/// `columns` is a list such as {0, 2}, or any container of whole numbers.
template <Kernel K, class Columns = std::vector<Index>>
  requires std::integral<typename Columns::value_type>
On on(const Columns& columns, K kernel) {
  return {std::vector<Index>(columns.begin(), columns.end()), AnyKernel(std::move(kernel))};
}

}  // namespace gpstack
