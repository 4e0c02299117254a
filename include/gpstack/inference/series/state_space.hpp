// A kernel on one input as a sum of independent Markov processes.
#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "gpstack/core/special.hpp"
#include "gpstack/inference/common/posterior.hpp"
#include "gpstack/inference/series/processes.hpp"
#include "gpstack/kernels/harmonics.hpp"
#include "gpstack/kernels/inspection.hpp"

namespace gpstack::detail {

/// One term of a kernel once its products are multiplied out: k(t, u) = weight · (t u)^degree · A(|t − u|)₀₀, where A
/// is the Kronecker product of the factors' transitions. White noise has no state, and so a size of 0.
struct Summand {
  double weight{1};
  /// These lead from the logarithm of the weight to the kernel's parameters.
  std::vector<Link> links{};
  std::vector<Process> factors{};
  Index size{1};
  int degree{};
  /// The term of the kernel's sum that it belongs to, and the position of its first state among all.
  Index term{};
  Index first{};

  /// What multiplies its first state in the function at time t, and the slope of that.
  double amplitude(double t) const { return std::sqrt(weight) * (degree > 0 ? std::pow(t, degree) : 1); }
  double amplitude_slope(double t) const {
    return degree > 0 ? std::sqrt(weight) * degree * std::pow(t, degree - 1) : 0;
  }
  void add_gradient(double by_log_weight, double* gradient) const {
    for (const Link& link : links) gradient[link.slot] += by_log_weight * link.slope;
  }
};

/// Returns why a kernel has no state-space form and what to use instead, or nothing if it has one.
inline std::optional<std::string> refusal_of(const AnyKernel& kernel) {
  using Form = KernelTraits::Form;
  const KernelTraits traits = kernel.traits();
  const auto refuse = [&](std::string_view nearest) {
    return text("SeriesGP cannot use the kernel ", kernel.describe(), ", which has no state-space form; use ", nearest);
  };
  if (traits.form == Form::selection && traits.columns.size() > 1) {
    return text("SeriesGP cannot use the kernel ", kernel.describe(),
                ", which reads several columns; select the time alone, and leave the others to the mean");
  }
  if (traits.form == Form::sum || traits.form == Form::product || traits.form == Form::selection) {
    for (const AnyKernel& operand : kernel.operands()) {
      if (auto reason = refusal_of(operand)) return reason;
    }
    return {};
  }
  if (traits.form != Form::basic) return refuse("the kernel inside it, on times that you have transformed");
  using enum KernelTraits::Process;
  const bool has_states =
      traits.process != other && traits.process != rational_quadratic && traits.process != spectral_mixture;
  if (has_states || is_half_integer_matern(traits)) return {};
  const std::vector<Named> parameters = parameters_of(kernel);
  if (std::ranges::any_of(parameters, [](const Named& entry) { return entry.role.frequency; }))
    return refuse("a sum of Oscillator terms, one for each component");
  if (traits.matern_order) return refuse("Matern72, the smoothest that has one");
  if (traits.stationary) return refuse("a sum of Matern52 terms, which mixes lengthscales");
  return refuse("sums and products of Constant, Linear and the Matern kernels");
}

class StateSpace {
 public:
  /// Time and memory grow as the square of the number of states.
  static constexpr Index most_states = 1024;
  static constexpr Index largest_summand = 64;
  /// So many states are best filtered a row at a time.
  static constexpr Index small_state = 24;

  /// The kernel must have a state-space form, and be initialised.
  explicit StateSpace(const AnyKernel& kernel) {
    for (Index term = 0; const AnyKernel& part : terms_of(kernel)) {
      for (Summand& summand : expand(part, 0)) {
        summand.term = term;
        summand.first = states;
        states += summand.size;
        if (panels.empty() || panels.back().count + summand.size > small_state) panels.push_back({summand.first, 0});
        panels.back().count += summand.size;
        stationary = stationary && summand.degree == 0;
        summands.push_back(std::move(summand));
      }
      ++term;
    }
    check_states(kernel, static_cast<double>(states));
  }

  /// The input that the kernel reads.
  Index column() const { return column_.value_or(0); }
  /// How many rows are filtered at once. A tile's own factor costs as their cube, and its transition as states².
  Index tile_rows() const { return tile_rows_for(states); }
  static Index tile_rows_for(Index states) {
    return states <= small_state ? 16 : std::min<Index>(16 + states / 32 * 8, 128);
  }

  // The transition A is block diagonal, and these take it a panel at a time.
  /// out = A x, or as `how` says.
  void transition_times(View<double> out, View<const double> a, View<const double> x,
                        const ProductForm& how = {}) const {
    for (const auto& [first, count] : panels)
      multiply<double>(out.row_range(first, count), a.block(first, first, count, count), x.row_range(first, count),
                       how);
  }
  /// out = x A, or as `how` says.
  void times_transition(View<double> out, View<const double> x, View<const double> a,
                        const ProductForm& how = {}) const {
    for (const auto& [first, count] : panels)
      multiply<double>(out.col_range(first, count), x.col_range(first, count), a.block(first, first, count, count),
                       how);
  }

  std::vector<Summand> summands;
  Index states{};
  /// Ranges of states that hold whole summands.
  std::vector<Range> panels;
  bool stationary{true};

 private:
  using Summands = std::vector<Summand>;

  /// It is a `NumericalError`, so that a fit which strays there turns back.
  static void check_states(const AnyKernel& kernel, double count) {
    if (count <= most_states) return;
    fail<NumericalError>("the kernel ", kernel.describe(), " needs more than ", most_states,
                         " states, which is SeriesGP's limit; a Periodic takes about 14 / lengthscale, and a product "
                         "multiplies those of its factors");
  }

  Summands expand(const AnyKernel& kernel, Index column) {
    const KernelTraits traits = kernel.traits();
    if (traits.form == KernelTraits::Form::basic) return basic(kernel, traits, column);
    if (traits.form == KernelTraits::Form::selection) column += traits.columns.front();
    Summands all;
    for (const AnyKernel& operand : kernel.operands()) {
      Summands own = expand(operand, column);
      if (traits.form == KernelTraits::Form::product && !all.empty()) {
        check_states(kernel, product_of(all.size(), own.size()));
        all = multiplied(kernel, all, own);
      } else {
        std::ranges::move(own, std::back_inserter(all));
      }
    }
    return all;
  }

  static Summands multiplied(const AnyKernel& kernel, const Summands& left, const Summands& right) {
    Summands products;
    for (const Summand& a : left) {
      for (const Summand& b : right) {
        Summand& both = products.emplace_back(a);
        both.weight *= b.weight;
        both.size *= b.size;
        both.degree += b.degree;
        both.links.insert(both.links.end(), b.links.begin(), b.links.end());
        both.factors.insert(both.factors.end(), b.factors.begin(), b.factors.end());
        if (both.size <= largest_summand) continue;
        fail<LimitError>("the product ", kernel.describe(), " needs more than ", largest_summand,
                         " states in one block, which is SeriesGP's limit; use fewer factors, or rougher ones");
      }
    }
    return products;
  }

  Summands basic(const AnyKernel& kernel, const KernelTraits& traits, Index column) {
    using Kind = KernelTraits::Process;
    const NamedParameters named(kernel);
    // Each rate is a constant over a parameter.
    const auto log_rate = [](const Parameter& scale) { return Link{scale.slot(), -1 / scale()}; };
    const Parameter& variance = named("variance");
    const Summand level{variance(), {{variance.slot(), 1 / variance()}}, {Process::constant()}};
    const auto of = [&](const Process& process) { return Summand{level.weight, level.links, {process}, process.size}; };

    if (traits.process == Kind::constant) return {level};
    if (traits.process == Kind::white) return {{.weight = level.weight, .links = level.links, .size = 0}};
    if (column_.value_or(column) != column) {
      fail("SeriesGP's kernel must read one column, but its parts read columns ", *column_, " and ", column,
           "; select the time in every term with `on`, and leave other columns to the mean");
    }
    column_ = column;
    if (traits.process == Kind::linear) return {{level.weight, level.links, level.factors, 1, 1}};
    if (traits.matern_order) {
      const Parameter& lengthscale = named("lengthscale");
      return {of(Process::matern(std::lround(*traits.matern_order + 0.5),
                                 std::sqrt(2 * *traits.matern_order) / lengthscale(), log_rate(lengthscale)))};
    }
    const Parameter& period = named("period");
    if (traits.process == Kind::oscillator) {
      const Parameter& quality = named("quality");
      const double damping = 0.5 / quality();
      return {of(Process::oscillator(two_pi / period(), log_rate(period), damping,
                                     Link{quality.slot(), -damping / quality()}))};
    }
    const Parameter& lengthscale = named("lengthscale");
    check_states(kernel, 10 / lengthscale());
    Summands cosines;
    for (const Harmonic& harmonic : harmonics_of(lengthscale())) {
      const double rate = product_of(two_pi, cosines.size()) / period();
      cosines.push_back(cosines.empty() ? level : of(Process::oscillator(rate, log_rate(period), 0, {})));
      cosines.back().weight *= harmonic.weight;
      cosines.back().links.push_back({lengthscale.slot(), harmonic.log_slope});
    }
    return cosines;
  }

  std::optional<Index> column_;
};

}  // namespace gpstack::detail
