// The spec of a model that has one kernel and keeps its rows.
#pragma once

#include <cmath>
#include <memory>
#include <utility>

#include "gpstack/core/strays.hpp"
#include "gpstack/inference/regression/solver.hpp"

namespace gpstack::detail {

class RegressionSpec final : public Spec {
 public:
  RegressionSpec(AnyKernel from, Head parts, std::shared_ptr<const Solver> kind)
      : Spec(std::move(parts)), kernel(std::move(from)), solver(std::move(kind)) {}

  void visit(const Visitor& visitor) override {
    kernel.visit(visitor.enter("kernel"));
    head.visit(visitor);
  }
  Structure structure() const override {
    return {{"model", std::string(solver->name())},
            {"kernel", kernel.describe()},
            {"mean", head.mean->describe()},
            {"likelihood", head.likelihood->describe()}};
  }

  /// Takes its scales from the data, and starts what is unset. With `afresh`, what was learned is forgotten first.
  void adapt_to(const Data& data, bool afresh) {
    if (data.y.cols() > 1 && (!head.likelihood->traits().gaussian || data.known_noise.size() > 0)) {
      fail("y has ", data.y.cols(),
           " columns, but an ExactGP's targets share one factorisation, which needs a Gaussian",
           " likelihood and no known noise; fit one model for each column, or use DeepGP with depth 1");
    }
    if (afresh || data.x.cols() != head.inputs() || data.y.cols() != head.targets()) ParameterList(*this).restart();
    head.likelihood->check(view(data.y), 0);
    head.input_scales.keep(without_strays(Scales::of(data.x), data.x));
    head.target_scales.keep(Scales::of(data.y));
    initialize(data);
  }

  /// Checks the parts against the data and the kept scales, and gives them their units.
  void initialize(const Data& data) {
    ParameterList(*this).check();
    head.initialize({.targets = data.y, .shared_noise = true});
    KernelStart start = head.kernel_start(data.x);
    start.inputs = data.x;
    start.targets = copy_of(view(data.y).col_range(0, 1));
    start.scales = head.input_scales.get();
    // Distances grow with the root of the number of columns.
    start.lengthscale = std::sqrt(static_cast<double>(start.columns()));
    kernel.initialize(start);
    lay_out();
  }

  /// Throws a `LimitError` if the solver and the parameters would not fit in memory. While `learning`, a parameter
  /// takes about a kilobyte: L-BFGS's 60 vectors, its coordinate and the copies of the gradient.
  void check_size(Index rows, bool learning) const {
    solver->check_size(rows, kernel.feature_count(), learning, product_of(gradient_size, learning ? 1024 : 32));
  }

  AnyKernel kernel;
  /// A solver with no rows, from which `blank` makes working ones of the same kind and precision.
  std::shared_ptr<const Solver> solver;
  /// The key of the data that the parameters were last learned on.
  std::uint64_t learned_on{};
};

/// A spec that has been adapted to these rows.
struct Problem {
  RegressionSpec spec;
  std::shared_ptr<const Data> data;
};

}  // namespace gpstack::detail
