// The nearest-neighbour Gaussian process, for maps and fields.
#pragma once

#include <utility>

#include "gpstack/inference/neighbours/solver.hpp"
#include "gpstack/models/regression_model.hpp"

#ifndef GPSTACK_COMPILED
#include "gpstack/inference/neighbours/vecchia.hpp"
#endif

namespace gpstack {

/// f ~ GP(mean, kernel) and y ~ likelihood(f), with each row and each prediction conditioned on its nearest rows alone
/// (Vecchia's approximation). Time and memory grow linearly, so it takes millions of rows. It suits few inputs and fine
/// detail. `add` and `remove` find all the neighbours again, so give `add` many rows at once.
template <Kernel K, Mean M, Likelihood L>
class NeighbourGP : public RegressionModel<K, L> {
  static_assert(detail::traits_of<L>.suits_a_solver(),
                "gpstack: NeighbourGP takes Gaussian, WarpedGaussian, StudentT, Bernoulli or Poisson; for this "
                "likelihood use DeepGP with {.depth = 1}, a sparse variational GP");

 public:
  explicit NeighbourGP(const K& kernel, M mean = {}, L likelihood = {}, const NeighbourOptions& options = {})
      : RegressionModel<K, L>(kernel, detail::head_of(std::move(mean), std::move(likelihood)),
                              detail::neighbour_solver(options), {.outputs = options.outputs}) {}
  explicit NeighbourGP()
    requires detail::DefaultParts<K, M, L>
      : NeighbourGP(K{}) {}
};

}  // namespace gpstack
