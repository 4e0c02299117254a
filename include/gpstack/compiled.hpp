// A project of many files can compile the heavy code once: link `gpstack::compiled`. Or define GPSTACK_COMPILED
// everywhere, and in one file include this header and expand
//
//   GPSTACK_INSTANTIATE_LINALG(, T) and GPSTACK_INSTANTIATE_MODELS(, T) for double and float, and
//   GPSTACK_INSTANTIATE_PARTS().
#pragma once

#include "gpstack/core/hide_macros.inc"

#include "gpstack/inference/evidence/verbs.hpp"
#include "gpstack/inference/exact/cholesky.hpp"
#include "gpstack/inference/latent/verbs.hpp"
#include "gpstack/inference/neighbours/vecchia.hpp"
#include "gpstack/inference/series/kalman.hpp"
#include "gpstack/inference/variational/posterior.hpp"
#include "gpstack/inference/variational/verbs.hpp"
#include "gpstack/models/instantiations.hpp"

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are a keyword and a type
#define GPSTACK_INSTANTIATE_MODELS(prefix, T)                                   \
  namespace gpstack::detail {                                                   \
  prefix template std::shared_ptr<const Solver> cholesky_solver<T>();           \
  prefix template std::shared_ptr<const LayerArithmetic> layer_arithmetic<T>(); \
  }
// NOLINTEND(bugprone-macro-parentheses)

#define GPSTACK_INSTANTIATE_NEIGHBOURS()                                            \
  namespace gpstack::detail {                                                       \
  template std::shared_ptr<const Solver> neighbour_solver(const NeighbourOptions&); \
  }

#define GPSTACK_INSTANTIATE_SERIES()                      \
  namespace gpstack::detail {                             \
  template std::shared_ptr<const Solver> series_solver(); \
  }

#define GPSTACK_INSTANTIATE_VERBS()  \
  GPSTACK_INSTANTIATE_QUERIES()      \
  namespace gpstack::detail {        \
  template class BasicRegression<>;  \
  template class BasicVariational<>; \
  template struct BasicLatent<>;     \
  }

#define GPSTACK_INSTANTIATE_BUILT_INS()                       \
  namespace gpstack::detail {                                 \
  GPSTACK_FOR_EACH_KERNEL(GPSTACK_INSTANTIATE_KERNEL)         \
  GPSTACK_FOR_EACH_COMPOSITION(GPSTACK_INSTANTIATE_KERNEL)    \
  GPSTACK_FOR_EACH_MEAN(GPSTACK_INSTANTIATE_MEAN)             \
  GPSTACK_FOR_EACH_LIKELIHOOD(GPSTACK_INSTANTIATE_LIKELIHOOD) \
  }

#define GPSTACK_INSTANTIATE_PARTS(...) \
  GPSTACK_INSTANTIATE_VERBS()          \
  GPSTACK_INSTANTIATE_BUILT_INS() GPSTACK_INSTANTIATE_NEIGHBOURS() GPSTACK_INSTANTIATE_SERIES()

#include "gpstack/core/restore_macros.inc"
