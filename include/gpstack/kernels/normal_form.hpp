// A kernel multiplied out into a sum of products of simple factors. Second derivatives, spectra and Gaussian integrals
// are each written once for these factors, and so serve every expression of the kernels that have such a form.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "gpstack/core/order.hpp"
#include "gpstack/kernels/inspection.hpp"

namespace gpstack::detail {

/// k(a, b) = Σ terms Π variances Π factors. It holds the values that the kernel had when it was made. A coefficient is
/// named by its position in `values`.
struct NormalForm {
  /// z(to) += coefficient · z(from)
  struct Shear {
    Index to{};
    Index from{};
    Index coefficient{};
  };

  /// A function of z, which is the lag a − b after the shears. All but a linear one are 1 at z = 0.
  struct Factor {
    enum class Kind : std::uint8_t {
      /// The profile of order ν at r² = Σ (z_d / scale_d)². An infinite order is the RBF.
      matern,
      /// (1 + r² / 2 shape)^−shape
      rational,
      /// exp(−2 sin²(π z / scale) / shape²), on one column.
      periodic,
      /// The `Oscillator` with the period `scale` and the quality `shape`, on one column.
      oscillator,
      /// cos(2π Σ scale_d z_d)
      cosine,
      /// Σ scale_d a_d b_d, which alone is no function of the lag.
      linear,
    };
    Kind kind{};
    std::vector<Index> columns{};
    /// A coefficient for each column.
    std::vector<Index> scales{};
    Index shape{};
    double order{};
    std::vector<Shear> shears{};
  };

  struct Term {
    std::vector<Index> variances{};
    std::vector<Factor> factors{};
    /// It is white noise, and so is zero between any two observations.
    bool white{};
  };

  Index inputs{};
  std::vector<Term> terms{};
  std::vector<double> values{};
  /// Each coefficient's place in the flat gradient.
  std::vector<Index> slots{};
  /// The description of a kernel in the expression that has no such form. The rest then means nothing.
  std::optional<std::string> obstacle{};

  double operator[](Index coefficient) const { return values[to_size(coefficient)]; }
  double variance(const Term& term) const {
    double product = 1;
    for (const Index coefficient : term.variances) product *= (*this)[coefficient];
    return product;
  }
  /// The part of k(x, x) that is white noise, for a stationary kernel.
  double white_variance() const {
    double sum = 0;
    for (const Term& term : terms) sum += term.white ? variance(term) : 0;
    return sum;
  }
  template <std::predicate<const Factor&> Test>
  bool all_factors(const Test& test) const {
    return !obstacle &&
           std::ranges::all_of(terms, [&](const Term& term) { return std::ranges::all_of(term.factors, test); });
  }
  bool is_stationary() const {
    return all_factors([](const Factor& factor) { return factor.kind != Factor::Kind::linear; });
  }

  /// Turns the gradient of a function of z into its gradient by the lag.
  void unshear(const Factor& factor, View<double> rows) const {
    for (auto shear = factor.shears.rbegin(); shear != factor.shears.rend(); ++shear) {
      for (Index i = 0; i < rows.rows; ++i) rows(i, shear->from) += (*this)[shear->coefficient] * rows(i, shear->to);
    }
  }
};

/// Walks an expression by its traits, and reads each basic kernel's parameters by their built-in names.
class NormalFormBuilder {
 public:
  NormalFormBuilder(const AnyKernel& kernel, Index inputs) : form{inputs} {
    form.terms = expand(kernel, {first_indices(inputs)});
  }

  NormalForm form;

 private:
  using Factor = NormalForm::Factor;
  using Terms = std::vector<NormalForm::Term>;
  static constexpr std::size_t most_terms = 1024;

  /// What a kernel inside the expression reads: these columns, after these shears.
  struct Inputs {
    std::vector<Index> columns{};
    std::vector<NormalForm::Shear> shears{};
  };

  Index coefficient(const Parameter& parameter, Index entry = 0) {
    form.values.push_back(parameter(entry));
    form.slots.push_back(parameter.slot() + (parameter.size() == 1 ? 0 : entry));
    return std::ssize(form.values) - 1;
  }
  Terms give_up(const AnyKernel& kernel) {
    if (!form.obstacle) form.obstacle = kernel.describe();
    return {};
  }

  Terms expand(const AnyKernel& kernel, Inputs read) {
    using Form = KernelTraits::Form;
    const KernelTraits traits = kernel.traits();
    if (traits.form == Form::basic) return basic(kernel, traits, std::move(read));
    if (traits.form == Form::warp) return give_up(kernel);
    if (traits.form == Form::selection) read.columns = selected_columns(traits, read.columns);
    if (traits.form == Form::shear) add_shears(*parameters_of(kernel).front().parameter, read);
    Terms all;
    for (const AnyKernel& operand : kernel.operands()) {
      Terms own = expand(operand, read);
      if (form.obstacle) return {};
      if (traits.form != Form::product || all.empty()) {
        all.insert(all.end(), own.begin(), own.end());
      } else if (all.size() * own.size() <= most_terms) {
        all = multiplied(all, own);
      } else {
        return give_up(kernel);
      }
    }
    return all;
  }

  /// The last column moves first, so that each shear reads a column that has not yet moved.
  void add_shears(const Parameter& shear, Inputs& read) {
    for (Index j = std::ssize(read.columns) - 1; j > 0; --j) {
      for (Index i = 0; i < j; ++i) {
        read.shears.push_back(
            {read.columns[to_size(j)], read.columns[to_size(i)], coefficient(shear, j * (j - 1) / 2 + i)});
      }
    }
  }

  static Terms multiplied(const Terms& left, const Terms& right) {
    Terms products;
    for (const NormalForm::Term& a : left) {
      for (const NormalForm::Term& b : right) {
        NormalForm::Term& both = products.emplace_back(a);
        both.variances.insert(both.variances.end(), b.variances.begin(), b.variances.end());
        both.factors.insert(both.factors.end(), b.factors.begin(), b.factors.end());
        both.white = a.white || b.white;
      }
    }
    return products;
  }

  Terms basic(const AnyKernel& kernel, const KernelTraits& traits, Inputs read) {
    using Process = KernelTraits::Process;
    const double order = traits.matern_order.value_or(0);
    const bool is_matern = std::isinf(order) || is_half_integer_matern(traits);
    if (traits.process == Process::other && !is_matern) return give_up(kernel);
    const NamedParameters named(kernel);
    const Parameter& variance = named("variance");
    if (named.reads_first_column_only()) read.columns.resize(1);
    const auto factor = [&](Factor::Kind kind, const Parameter& scale, Index first = 0, Index step = 1) {
      Factor own{kind, read.columns, {}, 0, order, read.shears};
      for (Index d = 0; d < std::ssize(own.columns); ++d) own.scales.push_back(coefficient(scale, first + d * step));
      return own;
    };

    if (traits.process == Process::linear)
      return read.shears.empty() ? Terms{{{}, {factor(Factor::Kind::linear, variance)}}} : give_up(kernel);
    if (traits.process == Process::spectral_mixture) {
      const Index components = kernel.feature_count() / (std::ssize(read.columns) + 2);
      Terms terms;
      for (Index q = 0; q < components; ++q) {
        terms.push_back({{coefficient(variance, q)},
                         {factor(Factor::Kind::matern, named("lengthscale"), q, components),
                          factor(Factor::Kind::cosine, named("frequency"), q, components)}});
        terms.back().factors.front().order = HUGE_VAL;
      }
      return terms;
    }
    NormalForm::Term term{{coefficient(variance)}, {}, traits.process == Process::white};
    if (is_matern) term.factors.push_back(factor(Factor::Kind::matern, named("lengthscale")));
    if (traits.process == Process::rational_quadratic) {
      term.factors.push_back(factor(Factor::Kind::rational, named("lengthscale")));
      term.factors.back().shape = coefficient(named("alpha"));
    }
    const bool periodic = traits.process == Process::periodic;
    for (Index d = 0; d < std::ssize(read.columns) && (periodic || traits.process == Process::oscillator); ++d) {
      term.factors.push_back({periodic ? Factor::Kind::periodic : Factor::Kind::oscillator,
                              {read.columns[to_size(d)]},
                              {coefficient(named("period"), d)},
                              coefficient(named(periodic ? "lengthscale" : "quality"), d),
                              0,
                              read.shears});
    }
    return {term};
  }
};

inline NormalForm normal_form(const AnyKernel& kernel, Index inputs) { return NormalFormBuilder(kernel, inputs).form; }

}  // namespace gpstack::detail
