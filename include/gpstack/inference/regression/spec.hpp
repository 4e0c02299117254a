// The spec of a model that has a solver and keeps its rows.
#pragma once

#include <array>
#include <cmath>
#include <memory>
#include <utility>

#include "gpstack/core/strays.hpp"
#include "gpstack/inference/regression/options.hpp"
#include "gpstack/inference/regression/solver.hpp"
#include "gpstack/kernels/correlated.hpp"
#include "gpstack/kernels/slope_kernel.hpp"

namespace gpstack::detail {

/// The names that files and printed models give to `Outputs` and `Approximation`.
inline constexpr std::array<std::string_view, 3> output_names{"shared", "separate", "correlated"};
inline constexpr std::array<std::string_view, 2> approximation_names{"laplace", "ep"};

inline constexpr std::string_view slope_variance_name = "slope_variance";

class RegressionSpec final : public Spec {
 public:
  RegressionSpec(AnyKernel from, Head parts, std::shared_ptr<const Solver> kind, const ExactOptions& chosen = {})
      : Spec(std::move(parts)), kernel(std::move(from)), solver(std::move(kind)), options(chosen) {
    head.takes_gaps = options.outputs != Outputs::shared;
    solver->check_kernel(kernel);
    if (options.outputs == Outputs::correlated && !solver->is_dense())
      fail(solver->title(), " cannot take Outputs::correlated; use Outputs::separate, or an ExactGP");
  }

  void visit(const Visitor& visitor) override {
    for (std::size_t d = 0; d < columns.size(); ++d) columns[d].visit(visitor.enter("outputs").enter(d));
    if (!columns.empty()) return;
    kernel.visit(visitor.enter("kernel"));
    head.visit(visitor);
    Role of_slopes = role::noise;
    of_slopes.constant = of_slopes.hidden = !has_slopes;
    visitor(slope_variance_name, slope_variance, of_slopes);
  }
  Structure structure() const override {
    Structure parts{{"model", std::string(solver->name())},
                    {"kernel", kernel.describe()},
                    {"mean", head.mean->describe()},
                    {"likelihood", head.likelihood->describe()}};
    for (const auto& [name, value] : solver->settings()) parts.emplace_back(name, text(value));
    if (options.outputs != Outputs::shared)
      parts.emplace_back("outputs", output_names[static_cast<std::size_t>(options.outputs)]);
    if (options.approximation == Approximation::ep) parts.emplace_back("approximation", approximation_names[1]);
    return parts;
  }

  /// It is null unless there are several correlated outputs.
  const CorrelatedKernel* correlated() const {
    return options.outputs == Outputs::correlated ? kernel.as<CorrelatedKernel>() : nullptr;
  }
  bool uses_laplace() const {
    const LikelihoodTraits traits = head.likelihood->traits();
    return traits.laplace && !traits.has_gaussian_noise() && options.approximation == Approximation::laplace &&
           correlated() == nullptr && solver->is_exact();
  }
  /// Whether a change of the rows only adds rows and columns to C, or takes them away.
  bool has_row_shortcuts(const Data& data) const {
    return head.likelihood->traits().gaussian && correlated() == nullptr && data.slopes.size() == 0;
  }

  /// The spec from which one column of separate outputs starts: its own, if there were as many columns before.
  RegressionSpec for_column(Index column, Index count) const {
    if (std::ssize(columns) == count) return columns[to_size(column)];
    const RegressionSpec& like = columns.empty() ? *this : columns.front();
    RegressionSpec own(like.kernel, like.head, solver, {.approximation = options.approximation});
    own.slope_variance = like.slope_variance;
    // The user may have given a noise or a constant mean for each column.
    for (const Named& entry : ParameterList(own.head)) {
      Parameter& parameter = *entry.parameter;
      const bool by_column = entry.name.starts_with("likelihood.") || entry.name == "mean.value";
      if (!by_column || entry.role.hidden || count == 1 || parameter.given().size() != count) continue;
      parameter.assign(parameter.given()(column));
    }
    return own;
  }
  /// Gives correlated outputs their kernel.
  void shape_for(Index targets) {
    if (options.outputs != Outputs::correlated) return;
    const CorrelatedKernel* const before = correlated();
    if (before != nullptr && before->outputs() == targets) return;
    const AnyKernel base = before != nullptr ? before->base() : kernel;
    if (targets > 100)
      fail("y has ", targets, " columns, but Outputs::correlated takes at most 100; use Outputs::shared");
    kernel = targets > 1 ? AnyKernel(CorrelatedKernel(base, targets)) : base;
  }

  /// Takes its scales from the data, and starts what is unset. With `afresh`, what was learned is forgotten first.
  void adapt_to(const Data& data, bool afresh) {
    shape_for(data.y.cols());
    check_columns(data);
    if (afresh || data.x.cols() != head.inputs() || data.y.cols() != head.targets()) ParameterList(*this).restart();
    head.likelihood->check(view(data.y), 0);
    head.input_scales.keep(without_strays(Scales::of(data.x), data.x));
    // Heavy tails explain stray targets, so the mean and the kernel need not.
    const bool robust = head.likelihood->traits().scale_mixture && !data.has_gaps();
    head.target_scales.keep(robust ? without_strays(Scales::of(data.y), data.y) : target_scales_of(data));
    if (correlated() == nullptr) head.find_idle_columns(data);
    initialize(data);
  }
  /// The values may all lie near one level, while their slopes show that f moves far between them. So the spread is at
  /// least the rise at the typical slope over a fiftieth of an input's spread.
  Scales target_scales_of(const Data& data) const {
    Scales scales = Scales::of(data.y);
    double rise = 0;
    for (Index d = 0; d < data.slopes.cols(); ++d) {
      double squares = 0;
      for (Index i = 0; i < data.rows(); ++i)
        squares += std::isnan(data.slopes(i, d)) ? 0 : std::pow(data.slopes(i, d), 2);
      const Index known = std::max<Index>(observed_count(view(data.slopes).col_range(d, 1)), 1);
      rise = std::max(rise, std::sqrt(squares / static_cast<double>(known)) * head.input_scales.spread(d) / 50);
    }
    if (rise > 0) scales.spread(0) = varies(view(data.y)) ? std::max(scales.spread(0), rise) : rise;
    return scales;
  }
  /// Rows have been added or removed, and the learned values stay. An idle column may have begun to vary, and a target
  /// may be the first on a warp's bound, or the first with slopes.
  void follow_rows(const Data& data) {
    if (!head.idle.is_set() && !head.likelihood->traits().warped && has_slopes == (data.slopes.size() > 0)) return;
    for (Index d = 0; d < head.idle.size(); ++d) {
      if (varies(view(data.y).col_range(d, 1))) head.idle.mutable_value()(d) = 0;
    }
    initialize(data);
  }
  void check_columns(const Data& data) const {
    if (data.slopes.size() > 0) check_takes_slopes(data);
    if (data.y.cols() == 1 || correlated() != nullptr ||
        (head.likelihood->traits().gaussian && data.known_noise.size() == 0))
      return;
    fail("y has ", data.y.cols(), " columns, but targets share one factorisation, which needs a Gaussian",
         " likelihood and no known noise; give it {.outputs = Outputs::separate}, or use DeepGP with depth 1");
  }
  void check_takes_slopes(const Data& data) const {
    if (!solver->is_dense()) fail("WithGradients: ", solver->title(), " cannot take observed slopes; use an ExactGP");
    if (!head.likelihood->traits().gaussian)
      fail("WithGradients needs the Gaussian likelihood, but this one is ", head.likelihood->describe());
    if (data.y.cols() > 1)
      fail("WithGradients: y has ", data.y.cols(), " columns; give the model {.outputs = Outputs::separate}");
  }

  /// Checks the parts against the data and the kept scales, and gives them their units.
  void initialize(const Data& data) {
    ParameterList(*this).check();
    head.initialize({.targets = data.y, .shared_noise = correlated() == nullptr});
    KernelStart start = head.kernel_start(data.x);
    start.inputs = data.x;
    if (!data.has_gaps()) start.targets = copy_of(view(data.y).col_range(0, 1));
    start.scales = head.input_scales.get();
    start.first_column_only = solver->is_filter();
    // Distances grow with the root of the number of columns.
    start.lengthscale = start.first_column_only ? 1 : std::sqrt(static_cast<double>(start.columns()));
    kernel.initialize(start);
    has_slopes = data.slopes.size() > 0;
    if (has_slopes) start_slope_noise();
    lay_out();
  }
  /// The slopes start as noisy, for their size, as the values are.
  void start_slope_noise() {
    form_for_slopes(kernel, head.inputs());
    check_count(slope_variance, slope_variance_name, head.inputs(), "input column");
    const double unit = std::pow(head.target_scales.spread(0), 2);
    Matrix units(head.inputs(), 1);
    for (Index d = 0; d < units.size(); ++d) units(d) = unit / std::pow(head.input_scales.spread(d), 2);
    slope_variance.measure_in(units);
    units *= std::max(head.likelihood->noise()() / unit, 1e-8);
    slope_variance.start_at(units);
  }

  /// Throws a `LimitError` if the solver and the parameters would not fit in memory. While `learning`, a parameter
  /// takes about a kilobyte: L-BFGS's 60 vectors, its coordinate and the copies of the gradient.
  void check_size(const Data& data, bool learning, Index samples = 0) const {
    const Index rows = correlated() != nullptr ? observed_count(entries(data.y)) : data.rows() + data.slope_count();
    const Index width = solver->width_of(kernel);
    const double of_samples = product_of(samples, solver->bytes(rows, width));
    solver->check_size(rows, width, learning, product_of(gradient_size, learning ? 1024 : 32) + of_samples);
  }

  AnyKernel kernel;
  /// A solver with no rows, from which `blank` makes working ones of the same kind and precision.
  std::shared_ptr<const Solver> solver;
  ExactOptions options;
  /// The noise of observed slopes: one for all inputs, or one for each. It is hidden and constant while there are none.
  Parameter slope_variance;
  bool has_slopes{};
  /// Once separate outputs have data, these hold all the parameters, and the parts above stand only for their types.
  std::vector<RegressionSpec> columns;
  /// The key of the data that the parameters were last learned on.
  std::uint64_t learned_on{};
};

/// A spec that has been adapted to these rows.
struct Problem {
  RegressionSpec spec;
  std::shared_ptr<const Data> data;
};

}  // namespace gpstack::detail
