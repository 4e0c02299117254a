// The kernel behind `Outputs::correlated`: a linear model of coregionalisation.
#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "gpstack/kernels/any_kernel.hpp"
#include "gpstack/linalg/elementwise.hpp"

namespace gpstack::detail {

/// Output d is Σ_q mixing(d, q) u_q + v_d, where the shared u and the own v are independent GPs. Each has a copy of one
/// kernel, with parameters of its own. So
///
///   k((x, d), (x′, d′)) = Σ_q mixing(d, q) mixing(d′, q) shared_q(x, x′) + [d = d′] own_d(x, x′)
///
/// It is initialised on the columns of x, and its passes take d as one more, last column. Every term is w(d) w(d′) k,
/// and its features are w followed by those of k.
class CorrelatedKernel {
 public:
  CorrelatedKernel(const AnyKernel& from, Index outputs)
      : terms(to_size(outputs + rank_for(outputs)), from), rank_(rank_for(outputs)) {}

  Index rank() const { return rank_; }
  Index outputs() const { return std::ssize(terms) - rank_; }
  AnyKernel& shared(Index q) { return terms[to_size(q)]; }
  AnyKernel& own(Index d) { return terms[to_size(rank_ + d)]; }
  /// The weight of a term in each output, as a column.
  Matrix weights_of(Index term) const {
    if (term < rank_) return copy_of(view(mixing.value()).col_range(term, 1));
    Matrix weights = Matrix::Zero(outputs(), 1);
    weights(term - rank_) = 1;
    return weights;
  }

  void visit(const Visitor& visitor) {
    visitor("mixing", mixing);
    for (Index t = 0; t < std::ssize(terms); ++t) terms[to_size(t)].visit(visitor.enter(name_of(t)));
  }
  std::string describe() const { return terms.front().describe(); }
  /// The user's kernel, without what has been learned.
  AnyKernel base() const {
    AnyKernel kernel = terms[to_size(rank_)];
    ParameterList(kernel).restart();
    return kernel;
  }

  void initialize(const KernelStart& start) {
    check_shape(mixing, start.name("mixing"), outputs(), rank_);
    Matrix guess = Matrix::Constant(outputs(), rank_, 0.5);
    for (Index i = outputs(); i < guess.size(); ++i) guess(i) = i % outputs() == i / outputs() ? 0.2 : -0.1;
    mixing.start_at(guess);
    for (Index t = 0; t < std::ssize(terms); ++t) {
      KernelStart part = start;
      part.path += name_of(t) + '.';
      terms[to_size(t)].initialize(part);
    }
  }
  Index feature_count() const {
    Index count = 0;
    for (const AnyKernel& term : terms) count += 1 + term.feature_count();
    return count;
  }

  template <Precision T>
  void features(View<const double> x, View<T> f, Scratch& scratch) const {
    each([&](const Slice& term) {
      for (Index i = 0; i < x.rows; ++i) {
        const auto d = static_cast<Index>(x(i, x.cols - 1));
        f(i, term.first) =
            static_cast<T>(term.number < rank_ ? mixing.value()(d, term.number) : double(d == term.number - rank_));
      }
      term.kernel.features(x.col_range(0, x.cols - 1), term.of(f), scratch);
    });
  }
  template <Precision T>
  void features_backward(View<const double> x, View<const T> f, View<const T> df, View<double> dx, Gradient gradient,
                         Scratch& scratch) const {
    each([&](const Slice& term) {
      for (Index i = 0; i < x.rows && term.number < rank_; ++i) {
        gradient.matrix(mixing)(static_cast<Index>(x(i, x.cols - 1)), term.number) += double{df(i, term.first)};
      }
      term.kernel.features_backward<T>(x.col_range(0, x.cols - 1), term.of(f), term.of(df),
                                       dx ? dx.col_range(0, x.cols - 1) : dx, gradient, scratch);
    });
  }

  template <Precision T>
  void tile(Pair<T> pair, View<T> k, Scratch& scratch) const {
    const View<T> own = scratch.matrix<T>(k.rows, k.cols);
    k.fill(0);
    each([&](const Slice& term) {
      if (is_absent(term, pair.a) || is_absent(term, pair.b)) return;
      term.kernel.tile<T>({term.of(pair.a), term.of(pair.b)}, own, scratch);
      for (Index j = 0; j < k.cols; ++j) {
        for (Index i = 0; i < k.rows; ++i) k(i, j) += pair.a(i, term.first) * pair.b(j, term.first) * own(i, j);
      }
    });
  }
  template <Precision T>
  void tile_backward(Pair<T> pair, View<const T> dk, PairAdjoint<T> adjoint, Gradient gradient,
                     Scratch& scratch) const {
    const View<T> work = scratch.zeros<T>(dk.rows, dk.cols);
    each([&](const Slice& term) {
      if (is_absent(term, pair.a) || is_absent(term, pair.b)) return;
      const Pair<T> inner{term.of(pair.a), term.of(pair.b)};
      const bool mixed = term.number < rank_;
      if (mixed) term.kernel.tile<T>(inner, work, scratch);
      for (Index j = 0; j < dk.cols; ++j) {
        const T right = pair.b(j, term.first);
        for (Index i = 0; i < dk.rows; ++i) {
          const T left = pair.a(i, term.first);
          if (mixed) adjoint.a(i, term.first) += dk(i, j) * work(i, j) * right;
          if (mixed) adjoint.b(j, term.first) += dk(i, j) * work(i, j) * left;
          work(i, j) = dk(i, j) * left * right;
        }
      }
      term.kernel.tile_backward<T>(inner, work, {term.of(adjoint.a), term.of(adjoint.b)}, gradient, scratch);
    });
  }

  template <Precision T>
  void diagonal(View<const T> f, View<T> k, Scratch& scratch) const {
    const View<T> own = scratch.matrix<T>(k.rows, 1);
    k.fill(0);
    each([&](const Slice& term) {
      term.kernel.diagonal<T>(term.of(f), own, scratch);
      for (Index i = 0; i < k.rows; ++i) k(i, 0) += f(i, term.first) * f(i, term.first) * own(i, 0);
    });
  }
  template <Precision T>
  void diagonal_backward(View<const T> f, View<const T> dk, View<T> df, Gradient gradient, Scratch& scratch) const {
    const View<T> work = scratch.matrix<T>(dk.rows, 1);
    each([&](const Slice& term) {
      term.kernel.diagonal<T>(term.of(f), work, scratch);
      for (Index i = 0; i < dk.rows; ++i) {
        df(i, term.first) += 2 * dk(i, 0) * work(i, 0) * f(i, term.first);
        work(i, 0) = dk(i, 0) * f(i, term.first) * f(i, term.first);
      }
      term.kernel.diagonal_backward<T>(term.of(f), work, term.of(df), gradient, scratch);
    });
  }

  /// Outputs × shared functions.
  Parameter mixing;
  /// The shared kernels, and then each output's own.
  std::vector<AnyKernel> terms;

 private:
  /// A term, and the column of its weight among the features.
  struct Slice {
    const AnyKernel& kernel;
    Index number;
    Index first;

    template <class T>
    View<T> of(View<T> features) const {
      return features.col_range(first + 1, kernel.feature_count());
    }
  };

  static Index rank_for(Index outputs) { return std::min<Index>(outputs - 1, 3); }
  std::string name_of(Index t) const { return t < rank_ ? text("shared.", t) : text("own.", t - rank_); }

  template <std::invocable<const Slice&> Visit>
  void each(const Visit& visit) const {
    for (Index t = 0, first = 0; t < std::ssize(terms); first += 1 + terms[to_size(t++)].feature_count()) {
      visit(Slice{terms[to_size(t)], t, first});
    }
  }
  /// Rows come output by output, so most tiles lack most own terms.
  template <Precision T>
  bool is_absent(const Slice& term, View<const T> f) const {
    return term.number >= rank_ && std::count(f.col(term.first), f.col(term.first) + f.rows, T{0}) == f.rows;
  }

  Index rank_;
};

}  // namespace gpstack::detail
