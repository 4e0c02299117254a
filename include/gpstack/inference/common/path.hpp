// One function drawn from a posterior, by Matheron's rule (Wilson et al. 2020): a draw from the prior, plus the
// posterior mean of what that draw misses at the data.
#pragma once

#include <utility>

#include "gpstack/inference/common/covariance.hpp"
#include "gpstack/inference/common/posterior.hpp"

namespace gpstack::detail {

/// Adds Σ dkᵢ ∂k(zᵢ, x)/∂x to dx, from the features of Z and of the one row x.
template <Precision T>
void pull_to_point(const AnyKernel& kernel, Pair<T> pair, View<const double> x, ConstView<T> dk, KeptTile<T> kept,
                   View<double> dx, Index gradient_size, Scratch& scratch) {
  const Scratch::Frame frame(scratch);
  const Gradient unused{scratch.array<double>(gradient_size).data()};
  const View<T> df = scratch.zeros<T>(1, pair.b.cols);
  // The adjoint of Z's features is not wanted, so all its columns share one piece of memory, which stays in cache.
  const View<T> dropped{scratch.zeros<T>(pair.a.rows, 1).data, pair.a.rows, pair.a.cols, 0};
  if (pair.a.rows > 0) kernel.tile_backward<T>(pair, dk, {dropped, df}, unused, scratch, kept);
  kernel.features_backward<T>(x, pair.b, df, dx, unused, scratch);
}

/// The functions k(·, zᵢ), which all draws from one posterior share.
class KernelBasis {
 public:
  KernelBasis(AnyKernel kernel, View<const double> centres, Index gradient_size)
      : kernel_(std::move(kernel)), features_(centres.rows, kernel_.feature_count()), gradient_size_(gradient_size) {
    Scratch scratch;
    kernel_.features(centres, features_.view(), scratch);
  }

  /// Adds k(x, Z) · weights at one row x, and its Jacobian unless that is empty.
  void add_at(View<const double> x, View<const double> weights, View<double> value, View<double> jacobian,
              Scratch& scratch) const {
    if (weights.rows == 0) return;
    const Scratch::Frame frame(scratch);
    const Pair<double> pair{features_.view(), features_of<double>(kernel_, x, scratch)};
    const View<double> k = scratch.matrix<double>(weights.rows, 1);
    const KeptTile<double> kept =
        jacobian ? KeptTile<double>{k, scratch.matrix<double>(k.rows, 1)} : KeptTile<double>{};
    kernel_.tile<double>(pair, k, scratch, kept);
    for (Index o = 0; o < weights.cols; ++o) {
      add_transposed_product<double>(&value(0, o), weights.col_range(o, 1), k.data, 1);
      if (jacobian) {
        pull_to_point<double>(kernel_, pair, x, weights.col_range(o, 1), kept, jacobian.row_range(o, 1), gradient_size_,
                              scratch);
      }
    }
  }

 private:
  AnyKernel kernel_;
  Buffer<double> features_;
  Index gradient_size_;
};

/// Turns the values of g at one row, and their Jacobian unless it is empty, into those of the latents.
inline void path_to_latents(const Spec& spec, View<const double> x, View<double> value, View<double> jacobian,
                            Scratch& scratch) {
  spec.head.to_latents(x, {value}, scratch);
  for (Index l = 0; l < jacobian.rows; ++l) {
    const Scratch::Frame frame(scratch);
    const MarginalViews adjoint{scratch.zeros<double>(1, value.cols)};
    adjoint.mean(0, l) = 1;
    for (Index d = 0; d < x.cols; ++d) jacobian(l, d) *= spec.head.scale_of(l);
    spec.head.to_latents_backward(x, adjoint, jacobian.row_range(l, 1), spec.unused_gradient(scratch), scratch);
  }
}

}  // namespace gpstack::detail
