// What `gpstack::compiled` holds. With GPSTACK_COMPILED, a user's file leaves all of it to that library. Some
// functions are templates of nothing only so that they can be listed here.
#pragma once

#include "gpstack/inference/common/parameter_access.hpp"
#include "gpstack/kernels/all.hpp"
#include "gpstack/likelihoods/all.hpp"
#include "gpstack/linalg/cholesky.hpp"
#include "gpstack/means/basic.hpp"
#include "gpstack/predict/propagation.hpp"
#include "gpstack/predict/scores.hpp"

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are a keyword and a type
#define GPSTACK_INSTANTIATE_LINALG(prefix, T)                                                                     \
  namespace gpstack::detail {                                                                                     \
  prefix template void run_product<T>(const ProductLoop<T>&);                                                     \
  prefix template void add_product<T>(T*, ConstView<T>, const T*, Index, T);                                      \
  prefix template void add_transposed_product<T>(T*, ConstView<T>, const T*, T);                                  \
  prefix template void squared_distances<T>(ConstView<T>, ConstView<T>, View<T>);                                 \
  prefix template void squared_distances_backward<T>(ConstView<T>, ConstView<T>, ConstView<T>, View<T>, View<T>); \
  prefix template void multiply_entries<T>(View<T>, ConstView<T>, ConstView<T>);                                  \
  prefix template void add_scaled<T>(View<T>, ConstView<T>, T);                                                   \
  prefix template void add_row_dots<T>(T*, ConstView<T>, ConstView<T>, T);                                        \
  GPSTACK_INSTANTIATE_PROFILE(prefix, T, RbfProfile)                                                              \
  GPSTACK_INSTANTIATE_PROFILE(prefix, T, MaternProfile<1>)                                                        \
  GPSTACK_INSTANTIATE_PROFILE(prefix, T, MaternProfile<3>)                                                        \
  GPSTACK_INSTANTIATE_PROFILE(prefix, T, MaternProfile<5>)                                                        \
  GPSTACK_INSTANTIATE_PROFILE(prefix, T, MaternProfile<7>)                                                        \
  }

#define GPSTACK_INSTANTIATE_PROFILE(prefix, T, P)                                                                  \
  prefix template void profile_tile(const P&, double, Pair<T>, View<T>, KeptTile<T>);                              \
  prefix template double profile_tile_backward(const P&, double, Pair<T>, View<const T>, PairAdjoint<T>, Scratch&, \
                                               KeptTile<T>);

#define GPSTACK_INSTANTIATE_QUERIES(prefix)                                                                      \
  namespace gpstack::detail {                                                                                    \
  prefix template Prediction predict(const Posterior&, const Matrix&);                                           \
  prefix template Marginals predict_latents(const Posterior&, const Matrix&, const Query&);                      \
  prefix template Matrix log_density(const Posterior&, const Data&, const Matrix&);                              \
  prefix template Matrix cdf(const Posterior&, const Data&);                                                     \
  prefix template Matrix quantile(const Posterior&, const Matrix&, double, const Matrix&);                       \
  prefix template Interval interval(const Posterior&, const Matrix&, double, const Matrix&);                     \
  prefix template Scores evaluate(const Posterior&, const Data&, double);                                        \
  prefix template std::vector<std::vector<Matrix>> sample_layers(const Posterior&, const Matrix&,                \
                                                                 const SampleOptions&);                          \
  prefix template Marginals predict_slopes(const Posterior&, const Matrix&, Index);                              \
  prefix template std::vector<std::shared_ptr<const Path>> sample_paths(const Posterior&, const SampleOptions&); \
  prefix template class BasicPropagation<>;                                                                      \
  prefix template std::string table_of(const Spec&);                                                             \
  }

#define GPSTACK_INSTANTIATE_KERNEL(...) template std::unique_ptr<KernelInterface> erase_kernel(__VA_ARGS__);
#define GPSTACK_INSTANTIATE_LIKELIHOOD(L) template AnyLikelihood erase_likelihood(L);
#define GPSTACK_INSTANTIATE_MEAN(M) template AnyMean erase_mean(M);
#define GPSTACK_FOR_EACH_COMPOSITION(X) X(Sum) X(Product) X(On) X(Sheared) X(Warp<Network, AnyKernel>)
// NOLINTEND(bugprone-macro-parentheses)

#ifdef GPSTACK_COMPILED
GPSTACK_INSTANTIATE_LINALG(extern, double)
GPSTACK_INSTANTIATE_LINALG(extern, float)
GPSTACK_INSTANTIATE_QUERIES(extern)
#define GPSTACK_EXTERN_KERNEL(...) extern GPSTACK_INSTANTIATE_KERNEL(__VA_ARGS__)
#define GPSTACK_EXTERN_MEAN(M) extern GPSTACK_INSTANTIATE_MEAN(M)
#define GPSTACK_EXTERN_LIKELIHOOD(L) extern GPSTACK_INSTANTIATE_LIKELIHOOD(L)
namespace gpstack::detail {
GPSTACK_FOR_EACH_KERNEL(GPSTACK_EXTERN_KERNEL)
GPSTACK_FOR_EACH_COMPOSITION(GPSTACK_EXTERN_KERNEL)
GPSTACK_FOR_EACH_MEAN(GPSTACK_EXTERN_MEAN)
GPSTACK_FOR_EACH_LIKELIHOOD(GPSTACK_EXTERN_LIKELIHOOD)
}  // namespace gpstack::detail
#endif
