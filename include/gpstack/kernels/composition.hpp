// Sums and products of kernels. Their parts are `AnyKernel`s, so static and run-time kernels compose alike.
#pragma once

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "gpstack/core/random.hpp"
#include "gpstack/kernels/any_kernel.hpp"
#include "gpstack/kernels/features.hpp"

namespace gpstack {
namespace detail {

/// Whether a kernel has parameters that set its size, and what the user said of them.
enum class Amplitude : std::uint8_t { none, unset, fixed, given };

inline Amplitude amplitude_of(const AnyKernel& kernel) {
  Amplitude amplitude = Amplitude::none;
  for (const Named& entry : parameters_of(kernel)) {
    if (entry.role.about != Role::About::outputs) continue;
    const Amplitude given = entry.parameter->rules().fixed ? Amplitude::fixed : Amplitude::given;
    amplitude = std::max(amplitude, entry.parameter->is_given() ? given : Amplitude::unset);
  }
  return amplitude;
}

/// What sums and products have in common: numbered parts, whose features lie side by side in order.
class Composition {
 public:
  const std::vector<AnyKernel>& operands() const { return parts_; }
  /// It has what all its operands have.
  KernelTraits traits() const {
    KernelTraits all{.stationary = true, .derivatives = KernelTraits::smooth, .form = form_};
    for (const AnyKernel& part : parts_) {
      const KernelTraits own = part.traits();
      all.stationary = all.stationary && own.stationary;
      all.derivatives = std::min(all.derivatives, own.derivatives);
    }
    return all;
  }
  void visit(const Visitor& visitor) {
    for (std::size_t n = 0; n < parts_.size(); ++n) parts_[n].visit(visitor.enter(n));
  }
  Index feature_count() const {
    Index total = 0;
    for (const AnyKernel& part : parts_) total += part.feature_count();
    return total;
  }

  template <Precision T>
  void features(View<const double> x, View<T> f, Scratch& scratch) const {
    each([&](const Slice& slice) { slice.kernel.features(x, slice.of(f), scratch); });
  }
  template <Precision T>
  void features_backward(View<const double> x, View<const T> f, View<const T> df, View<double> dx, Gradient gradient,
                         Scratch& scratch) const {
    each([&](const Slice& slice) {
      slice.kernel.features_backward(x, slice.of(f), slice.of(df), dx, gradient, scratch);
    });
  }

 protected:
  /// A part and the columns of its features.
  struct Slice {
    const AnyKernel& kernel;
    Index number;
    Range columns;

    template <class T>
    View<T> of(View<T> f) const {
      return f.col_range(columns.first, columns.count);
    }
    template <class P>
    P of(P pair) const {
      return {of(pair.a), of(pair.b)};
    }
  };

  /// Takes the kernels in order. One that has the same form gives its operands instead.
  Composition(KernelTraits::Form form, std::vector<AnyKernel> kernels) : form_(form) {
    if (kernels.size() < 2) fail("a sum or product needs at least two kernels, but is given ", kernels.size());
    for (AnyKernel& kernel : kernels) {
      if (kernel.traits().form == form) {
        for (AnyKernel& part : kernel.operands()) parts_.push_back(std::move(part));
      } else {
        parts_.push_back(std::move(kernel));
      }
    }
  }

  std::vector<AnyKernel> hidden_parts() const {
    std::vector<AnyKernel> hidden;
    hidden.reserve(parts_.size());
    for (const AnyKernel& part : parts_) hidden.push_back(part.for_hidden_inputs());
    return hidden;
  }

  /// The first part with the most wanted kind of amplitude, or else the first.
  std::size_t leading_part(std::initializer_list<Amplitude> kinds) const {
    for (const Amplitude wanted : kinds) {
      for (std::size_t n = 0; n < parts_.size(); ++n) {
        if (amplitude_of(parts_[n]) == wanted) return n;
      }
    }
    return 0;
  }

  /// Gives each part its path, seed and number among identical parts. `carries(n)` says whether part n carries a
  /// variance.
  template <class Carries>
  void initialize_parts(KernelStart start, const Carries& carries) {
    const std::string path = start.path;
    const std::uint64_t seed = start.seed;
    const int twin = start.twin;
    std::vector<std::string> structures;
    structures.reserve(parts_.size());
    for (const AnyKernel& part : parts_) structures.push_back(part.describe());
    for (std::size_t n = 0; n < parts_.size(); ++n) {
      const auto own = structures.begin() + static_cast<Index>(n);
      const auto earlier = std::count(structures.begin(), own, *own);
      start.twin = static_cast<int>(twin * std::count(structures.begin(), structures.end(), *own) + earlier);
      start.path = text(path, n, '.');
      start.seed = key_of(seed, n);
      start.carries_variance = carries(n);
      parts_[n].initialize(start);
    }
  }

  template <class Body>
  void each(const Body& body) const {
    Range columns;
    Index number = 0;
    for (const AnyKernel& part : parts_) {
      columns = {columns.end(), part.feature_count()};
      body(Slice{part, number++, columns});
    }
  }

  /// Has `fill` write each part's result, and merges those after the first into k.
  template <Precision T, class Fill, class Merge>
  void fold(View<T> k, Scratch& scratch, const Fill& fill, const Merge& merge) const {
    const View<T> next = scratch.matrix<T>(k.rows, k.cols);
    each([&](const Slice& slice) {
      fill(slice, slice.number == 0 ? k : next);
      if (slice.number > 0) merge(next);
    });
  }

 private:
  KernelTraits::Form form_;
  std::vector<AnyKernel> parts_;
};

}  // namespace detail

/// k = Σ terms. Its features are those of the terms, side by side in order.
class Sum : public detail::Composition {
 public:
  explicit Sum(std::vector<AnyKernel> terms) : Composition(KernelTraits::Form::sum, std::move(terms)) {}

  const std::vector<AnyKernel>& terms() const { return operands(); }
  Sum for_hidden_inputs() const { return Sum(hidden_parts()); }
  std::string describe() const {
    std::string description;
    for (const AnyKernel& term : terms()) description += (description.empty() ? "" : " + ") + term.describe();
    return description;
  }

  void initialize(const KernelStart& start) {
    KernelStart shared = start;
    if (start.carries_variance) {
      shared.variance /= static_cast<double>(terms().size());
    } else {
      // Only the overall size is redundant in a product: one term is held, and the others are learned relative to it.
      shared.variance = shared.variance_unit = 1;
    }
    const std::size_t anchor =
        leading_part({detail::Amplitude::given, detail::Amplitude::fixed, detail::Amplitude::none});
    initialize_parts(std::move(shared), [&](std::size_t n) { return start.carries_variance || n != anchor; });
  }

  template <Precision T>
  void tile(Pair<T> pair, View<T> k, Scratch& scratch) const {
    fold(
        k, scratch, [&](const Slice& term, View<T> out) { term.kernel.tile(term.of(pair), out, scratch); },
        [k](View<T> next) { detail::add_scaled<T>(k, next); });
  }
  template <Precision T>
  void diagonal(View<const T> f, View<T> k, Scratch& scratch) const {
    fold(
        k, scratch, [&](const Slice& term, View<T> out) { term.kernel.diagonal(term.of(f), out, scratch); },
        [k](View<T> next) { detail::add_scaled<T>(k, next); });
  }
  template <Precision T>
  void tile_backward(Pair<T> pair, View<const T> dk, PairAdjoint<T> adjoint, Gradient gradient,
                     Scratch& scratch) const {
    each([&](const Slice& term) { term.kernel.tile_backward(term.of(pair), dk, term.of(adjoint), gradient, scratch); });
  }
  template <Precision T>
  void diagonal_backward(View<const T> f, View<const T> dk, View<T> df, Gradient gradient, Scratch& scratch) const {
    each([&](const Slice& term) { term.kernel.diagonal_backward(term.of(f), dk, term.of(df), gradient, scratch); });
  }
};

/// k = Π factors. One factor carries the variance: the first whose variance is given and not fixed, or else the
/// first whose variance is unset.
class Product : public detail::Composition {
 public:
  explicit Product(std::vector<AnyKernel> factors) : Composition(KernelTraits::Form::product, std::move(factors)) {}

  const std::vector<AnyKernel>& factors() const { return operands(); }
  Product for_hidden_inputs() const { return Product(hidden_parts()); }
  std::string describe() const {
    std::string description;
    for (const AnyKernel& factor : factors()) {
      if (!description.empty()) description += " * ";
      description += factor.traits().form == KernelTraits::Form::sum ? detail::text('(', factor.describe(), ')')
                                                                     : factor.describe();
    }
    return description;
  }

  void initialize(const KernelStart& start) {
    using enum detail::Amplitude;
    const std::size_t carrier = leading_part({given, unset, fixed});
    initialize_parts(start, [&](std::size_t n) { return start.carries_variance && n == carrier; });
  }

  template <Precision T>
  void tile(Pair<T> pair, View<T> k, Scratch& scratch) const {
    fold(
        k, scratch, [&](const Slice& factor, View<T> out) { factor.kernel.tile(factor.of(pair), out, scratch); },
        [k](View<T> next) { detail::multiply_entries<T>(k, k, next); });
  }
  template <Precision T>
  void diagonal(View<const T> f, View<T> k, Scratch& scratch) const {
    fold(
        k, scratch, [&](const Slice& factor, View<T> out) { factor.kernel.diagonal(factor.of(f), out, scratch); },
        [k](View<T> next) { detail::multiply_entries<T>(k, k, next); });
  }
  template <Precision T>
  void tile_backward(Pair<T> pair, View<const T> dk, PairAdjoint<T> adjoint, Gradient gradient,
                     Scratch& scratch) const {
    product_rule(
        dk, scratch,
        [&](const Slice& factor, detail::KeptTile<T> kept) {
          factor.kernel.tile(factor.of(pair), kept.values, scratch, kept);
        },
        [&](const Slice& factor, View<const T> pull, detail::KeptTile<T> kept) {
          factor.kernel.tile_backward(factor.of(pair), pull, factor.of(adjoint), gradient, scratch, kept);
        });
  }
  template <Precision T>
  void diagonal_backward(View<const T> f, View<const T> dk, View<T> df, Gradient gradient, Scratch& scratch) const {
    product_rule(
        dk, scratch,
        [&](const Slice& factor, detail::KeptTile<T> kept) {
          factor.kernel.diagonal(factor.of(f), kept.values, scratch);
        },
        [&](const Slice& factor, View<const T> pull, detail::KeptTile<T>) {
          factor.kernel.diagonal_backward(factor.of(f), pull, factor.of(df), gradient, scratch);
        });
  }

 private:
  /// A factor's adjoint is dk times all the others. Dividing the product by it would fail where it is zero.
  template <Precision T, class Fill, class Backward>
  void product_rule(View<const T> dk, Scratch& scratch, const Fill& fill, const Backward& backward) const {
    const Index count = std::ssize(factors());
    const View<T> all = scratch.matrix<T>(dk.rows, 2 * dk.cols * count);
    const View<T> pull = scratch.matrix<T>(dk.rows, dk.cols);
    const auto values = [&](Index n) { return all.col_range(n * dk.cols, dk.cols); };
    const auto kept = [&](Index n) { return detail::KeptTile<T>{values(n), values(count + n)}; };
    each([&](const Slice& factor) { fill(factor, kept(factor.number)); });
    each([&](const Slice& factor) {
      View<const T> so_far = dk;
      for (Index n = 0; n < count; ++n) {
        if (n == factor.number) continue;
        detail::multiply_entries<T>(pull, so_far, values(n));
        so_far = pull;
      }
      backward(factor, so_far, kept(factor.number));
    });
  }
};

template <Kernel A, Kernel B>
Sum operator+(const A& a, const B& b) {
  return Sum({AnyKernel(a), AnyKernel(b)});
}

template <Kernel A, Kernel B>
Product operator*(const A& a, const B& b) {
  return Product({AnyKernel(a), AnyKernel(b)});
}

}  // namespace gpstack
