// A project of many files can compile the heavy code once: link `gpstack::compiled`, or define GPSTACK_COMPILED
// everywhere and expand the five macros at the end of this file, without `extern`, in one.
#pragma once

#include "gpstack/kernels/all.hpp"
#include "gpstack/likelihoods/all.hpp"
#include "gpstack/models/deep/fit.hpp"
#include "gpstack/models/exact/fit.hpp"
#include "gpstack/models/exact/updates.hpp"

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are a keyword and a type
#define GPSTACK_INSTANTIATE_LINALG(prefix, T)                                                                     \
  namespace gpstack::detail {                                                                                     \
  prefix template void multiply<T>(View<T>, ConstView<T>, ConstView<T>, const ProductForm&);                      \
  prefix template void add_product<T>(T*, ConstView<T>, const T*, Index, T);                                      \
  prefix template void add_transposed_product<T>(T*, ConstView<T>, const T*, T);                                  \
  prefix template void squared_distances<T>(ConstView<T>, ConstView<T>, View<T>);                                 \
  prefix template void squared_distances_backward<T>(ConstView<T>, ConstView<T>, ConstView<T>, View<T>, View<T>); \
  prefix template void multiply_entries<T>(View<T>, ConstView<T>, ConstView<T>);                                  \
  prefix template void add_scaled<T>(View<T>, ConstView<T>, T);                                                   \
  prefix template void add_row_dots<T>(T*, ConstView<T>, ConstView<T>, T);                                        \
  prefix template void substitute_rows<T>(View<T>, ConstView<T>);                                                 \
  GPSTACK_INSTANTIATE_PROFILE(prefix, T, RbfProfile)                                                              \
  GPSTACK_INSTANTIATE_PROFILE(prefix, T, MaternProfile<1>)                                                        \
  GPSTACK_INSTANTIATE_PROFILE(prefix, T, MaternProfile<3>)                                                        \
  GPSTACK_INSTANTIATE_PROFILE(prefix, T, MaternProfile<5>)                                                        \
  }

#define GPSTACK_INSTANTIATE_PROFILE(prefix, T, P)                        \
  prefix template void profile_tile(const P&, double, Pair<T>, View<T>); \
  prefix template double profile_tile_backward(const P&, double, Pair<T>, View<const T>, PairAdjoint<T>, Scratch&);

#define GPSTACK_INSTANTIATE_MODELS(prefix, T)                                                                          \
  namespace gpstack::detail {                                                                                          \
  prefix template class ExactState<T>;                                                                                 \
  prefix template std::shared_ptr<ExactState<T>> fit_exact(const ExactState<T>&, Data, const FitOptions&, FitReport&); \
  prefix template std::shared_ptr<ExactState<T>> condition_exact(const ExactState<T>&, Data, FitReport&);              \
  prefix template std::shared_ptr<ExactState<T>> add_rows(const ExactState<T>&, const Data&);                          \
  prefix template std::shared_ptr<ExactState<T>> remove_row(const ExactState<T>&, Index);                              \
  prefix template ObjectiveValue exact_objective(const ExactState<T>&);                                                \
  prefix template Prediction leave_one_out(const ExactState<T>&);                                                      \
  prefix template class DeepState<T>;                                                                                  \
  prefix template std::shared_ptr<DeepState<T>> fit_deep(const DeepState<T>&, TrainingRows&, const FitOptions&,        \
                                                         FitReport&);                                                  \
  prefix template double mean_elbo(const DeepState<T>&, const IndexedRows&, const ElboOptions&, Vector*);              \
  prefix template ObjectiveValue deep_objective(const DeepState<T>&, const IndexedRows&, const ElboOptions&);          \
  }

#define GPSTACK_INSTANTIATE_KERNEL(prefix, ...) \
  prefix template std::unique_ptr<KernelInterface> erase_kernel(__VA_ARGS__);

#define GPSTACK_INSTANTIATE_PARTS(prefix)                          \
  namespace gpstack::detail {                                      \
  GPSTACK_INSTANTIATE_KERNEL(prefix, RBF)                          \
  GPSTACK_INSTANTIATE_KERNEL(prefix, Matern12)                     \
  GPSTACK_INSTANTIATE_KERNEL(prefix, Matern32)                     \
  GPSTACK_INSTANTIATE_KERNEL(prefix, Matern52)                     \
  GPSTACK_INSTANTIATE_KERNEL(prefix, RationalQuadratic)            \
  GPSTACK_INSTANTIATE_KERNEL(prefix, Periodic)                     \
  GPSTACK_INSTANTIATE_KERNEL(prefix, Linear)                       \
  GPSTACK_INSTANTIATE_KERNEL(prefix, Polynomial)                   \
  GPSTACK_INSTANTIATE_KERNEL(prefix, Constant)                     \
  GPSTACK_INSTANTIATE_KERNEL(prefix, White)                        \
  GPSTACK_INSTANTIATE_KERNEL(prefix, SpectralMixture)              \
  GPSTACK_INSTANTIATE_KERNEL(prefix, ArcCosine)                    \
  GPSTACK_INSTANTIATE_KERNEL(prefix, Coregion)                     \
  GPSTACK_INSTANTIATE_KERNEL(prefix, Sum)                          \
  GPSTACK_INSTANTIATE_KERNEL(prefix, Product)                      \
  GPSTACK_INSTANTIATE_KERNEL(prefix, On)                           \
  GPSTACK_INSTANTIATE_KERNEL(prefix, Warp<Network, AnyKernel>)     \
  prefix template AnyLikelihood erase_likelihood(Gaussian);        \
  prefix template AnyLikelihood erase_likelihood(Bernoulli);       \
  prefix template AnyLikelihood erase_likelihood(Softmax);         \
  prefix template AnyLikelihood erase_likelihood(Poisson);         \
  prefix template AnyLikelihood erase_likelihood(StudentT);        \
  prefix template AnyLikelihood erase_likelihood(Heteroscedastic); \
  }
// NOLINTEND(bugprone-macro-parentheses)

#ifdef GPSTACK_COMPILED
GPSTACK_INSTANTIATE_LINALG(extern, double)
GPSTACK_INSTANTIATE_LINALG(extern, float)
GPSTACK_INSTANTIATE_MODELS(extern, double)
GPSTACK_INSTANTIATE_MODELS(extern, float)
GPSTACK_INSTANTIATE_PARTS(extern)
#endif
