// One layer of a deep GP: what a user says about it, and what it holds.
#pragma once

#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "gpstack/kernels/any_kernel.hpp"

namespace gpstack {

/// The linear map that a hidden layer adds to its GP, so that depth starts as the identity and not as noise.
/// An `automatic` skip is learned where the rows are enough for its weights, unless it is given or the inputs are
/// latent.
enum class Skip : std::uint8_t { fixed, learned, none, automatic };

/// What is unset is chosen from the size of the data.
struct LayerOptions {
  /// Outputs of a hidden layer: min(inputs, 30) if unset. The last layer's follow from the targets and the likelihood.
  std::optional<Index> width{};
  /// Inducing points, capped at the number of distinct rows.
  std::optional<Index> inducing{};
  Skip skip{Skip::automatic};
  /// Added to the diagonal of k(Z), as a share of its mean. It is part of what q means, so it never changes by itself.
  double jitter{1e-6};
};

template <Kernel K>
struct Layer {
  K kernel{};
  LayerOptions options{};
};

template <Kernel K>
Layer(K, LayerOptions = {}) -> Layer<K>;

/// For layers that are all alike. `depth` counts GP layers: 1 is a sparse variational GP.
struct DeepOptions {
  Index depth{2};
  std::optional<Index> width{};
  std::optional<Index> inducing{};
  Skip skip{Skip::automatic};
  double jitter{1e-6};
  /// Whether NaN in y is a value that was not measured. Otherwise it is an error.
  bool missing_targets{};
  /// Whether a fit chooses the depth, by a short trial of each. It then replaces `depth`.
  bool choose_depth{};
};

namespace detail {

/// One sparse variational GP, with M inducing inputs Z and k(Z) + jitter = L Lᵀ. Output w has the values L v_w at Z,
/// where the whitened v_w has the prior N(0, I) and the posterior q = N(m_w, R_w R_wᵀ). With a = L⁻¹ k(Z, h),
///
///   mean_w(h) = skip_w(h) + aᵀ m_w          variance_w(h) = k(h, h) − aᵀa + |R_wᵀ a|²
struct LayerParts {
  AnyKernel kernel;
  LayerOptions options{};
  bool hidden{};
  /// Z: M × inputs.
  Parameter inducing{};
  /// M × width: the m_w as columns.
  Parameter q_mean{};
  /// M × (M · width): the lower triangular R_w side by side.
  Parameter q_root{};
  /// A hidden layer's linear mean function: skip(h) = (h − skip_origin) · skip.
  Parameter skip{};
  Parameter skip_origin{};
  Parameter jitter{};
  /// Columns of Z that the kernel reads as categories. They are not learned.
  std::vector<Index> category_columns{};

  LayerParts(AnyKernel from, const LayerOptions& chosen, bool is_hidden)
      : kernel(std::move(from)), options(chosen), hidden(is_hidden), jitter(chosen.jitter) {}

  /// M, the number of inducing points.
  Index size() const { return inducing.value().rows(); }
  Index width() const { return q_mean.value().cols(); }
  /// R_w
  View<const double> root(Index output) const { return view(q_root.value()).col_range(output * size(), size()); }
  bool has_skip() const { return hidden && options.skip != Skip::none; }
  bool learns_skip() const {
    return options.skip == Skip::learned || (options.skip == Skip::automatic && skip.is_learned());
  }

  /// Whether every R_w is diagonal, so that the whitened inducing values are independent under q.
  bool is_mean_field() const {
    const Matrix& root = q_root.value();
    for (Index j = 0; j < root.cols(); ++j) {
      for (Index i = j % size() + 1; i < size(); ++i) {
        if (root(i, j) != 0) return false;
      }
    }
    return true;
  }

  void visit(const Visitor& visitor) {
    kernel.visit(visitor.enter("kernel"));
    visitor("inducing", inducing, {.exclusive = true});
    visitor("q_mean", q_mean, {.exclusive = true});
    visitor("q_root", q_root, {.triangular = true, .exclusive = true});
    if (has_skip()) {
      visitor("skip", skip, {.constant = !learns_skip()});
      visitor("skip_origin", skip_origin, role::origin);
    }
    visitor("jitter", jitter, {.sign = Role::Sign::non_negative, .constant = true});
  }
};

}  // namespace detail
}  // namespace gpstack
