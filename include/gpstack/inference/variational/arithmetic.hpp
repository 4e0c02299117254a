// The two things that are computed from a layered spec: its posterior, and its bound on the evidence. They alone depend
// on the precision, so all else is written against these interfaces.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "gpstack/inference/common/posterior.hpp"
#include "gpstack/inference/variational/rows.hpp"
#include "gpstack/inference/variational/spec.hpp"
#include "gpstack/linalg/elementwise.hpp"
#include "gpstack/linalg/product.hpp"

namespace gpstack::detail {

/// How much a forward pass computes. Each includes those before it, and `gradient` keeps what a backward pass needs.
enum class Wanted : std::uint8_t { mean, variance, gradient };

/// Fills the standard normals for the outputs of a hidden layer.
using Normals = FunctionRef<void(Index layer, View<double>)>;

/// The posterior of a model with layers. Its prediction is a mixture over paths: each path draws the hidden layers in
/// turn, and ends in a Gaussian.
class LayeredPosterior : public Posterior {
 public:
  explicit LayeredPosterior(const std::shared_ptr<const LayeredSpec>& of)
      : Posterior(of, base_draws(of->draw_count, of->hidden_width())), parts(of) {}

  /// Takes each row of x through the layers along `paths` paths, drawn with `normals`, and passes the marginals of g to
  /// `use`. That may call the pullback only under `Wanted::gradient`.
  virtual void propagate(View<const double> x, Index paths, Normals normals, Wanted wanted, std::optional<Index> term,
                         Scratch& scratch, UseMarginals use) const = 0;

  void marginals(View<const double> x, const Query& query, MarginalViews out, Scratch& scratch) const override {
    propagate_draws(x, query, out.variance ? Wanted::variance : Wanted::mean, scratch,
                    [&](MarginalViews found, Pullback) {
                      out.mean.assign(found.mean);
                      if (out.variance) out.variance.assign(found.variance);
                    });
  }
  void differentiate(View<const double> x, const Query& query, Scratch& scratch, UseMarginals use) const override {
    propagate_draws(x, query, Wanted::gradient, scratch, use);
  }
  Index block_rows(const Query& query) const override { return std::max<Index>(1, 256 / query.components()); }
  double operations_per_row(const Query& query) const override {
    return product_of(parts->operations_per_path(), query.components());
  }
  Matrix typical_input() const override {
    return copy_of(view(parts->layers.front().inducing.value()).row_range(0, 1));
  }

  /// A single layer has the weights U m, and B_w = U Uᵀ − (U R_w)(U R_w)ᵀ.
  std::vector<Expansion> expansions() const override {
    if (parts->layers.size() > 1) return {};
    const LayerParts& layer = parts->layers.front();
    Matrix weights(layer.size(), layer.width());
    multiply<double>(view(weights), whitener(0), view(layer.q_mean.value()));
    const auto explained = [&layer, u = whitener(0)] {
      std::vector<Matrix> all(to_size(layer.width()), Matrix(u.rows, u.rows));
      Matrix root(u.rows, u.rows);
      for (Index w = 0; Matrix & own : all) {
        multiply<double>(view(root), u, layer.root(w++));
        multiply<double>(view(own), u, u, {.transposed = true});
        multiply<double>(view(own), view(root), view(root), {.scale = -1, .accumulate = true, .transposed = true});
      }
      return all;
    };
    const View<const double> z = view(layer.inducing.value());
    return {{spec.get(), normal_form(layer.kernel, z.cols), z, std::move(weights), explained}};
  }

  /// The same as `spec`, in its own type.
  const std::shared_ptr<const LayeredSpec> parts;

 private:
  /// U = L⁻ᵀ
  virtual View<const double> whitener(std::size_t layer) const = 0;

  /// Every row takes the query's draws.
  void propagate_draws(View<const double> x, const Query& query, Wanted wanted, Scratch& scratch,
                       UseMarginals use) const {
    Index column = 0;
    const auto normals = [&](Index, View<double> out) {
      for (Index i = 0; i < x.rows; ++i) {
        out.row_range(i * query.components(), query.components())
            .assign(view(*query.draws).col_range(column, out.cols));
      }
      column += out.cols;
      if (parts->path_spread.is_set()) add_scaled<double>(out, out, parts->path_spread() - 1);
    };
    propagate(x, query.components(), normals, wanted, query.term, scratch, use);
  }
};

/// How a batch estimates the objective.
struct EstimateOptions {
  /// How many rows each of the batch's stands for.
  double weight{1};
  /// Seeds the draws through the hidden layers and of any latent inputs.
  std::uint64_t key{};
  Objective objective{Objective::elbo};
  /// Whether to subtract the layers' KL terms, which only one MPI rank does.
  bool with_kl{true};
  /// Whether the gradient is that of mean_first.hpp.
  bool mean_first{};
};

/// For each layer, whether its R_w are diagonal and only their diagonals are to get a gradient.
using MeanFields = std::vector<bool>;

inline MeanFields diagonal_layers(const LayeredSpec& spec) {
  MeanFields which;
  for (const LayerParts& layer : spec.layers) which.push_back(layer.is_mean_field());
  return which;
}

/// The layers whose q is a mean field and stays one in a fit. A hidden layer's full covariances would be most of a
/// step's cost, and buy little. So would the last layer's for many classes, unless a `natural` gradient is asked for.
/// A `q_root` that the user gives is learned in full.
inline MeanFields mean_fields_of(const LayeredSpec& spec, bool natural) {
  const bool many_classes = spec.head.layout.outputs > 2 && spec.started_on_rows >= defaults::many_rows && !natural;
  MeanFields which;
  for (const LayerParts& layer : spec.layers)
    which.push_back((layer.hidden || many_classes) && !layer.q_root.is_given() && layer.is_mean_field());
  return which;
}

inline Diagonals diagonal_roots(const LayeredSpec& spec, const MeanFields& mean_fields) {
  Diagonals roots;
  for (std::size_t l = 0; l < spec.layers.size(); ++l) {
    if (mean_fields[l]) roots.push_back(&spec.layers[l].q_root);
  }
  return roots;
}

/// An unbiased estimate of the objective from one batch. It refers to a spec whose values may change between calls, but
/// not its shapes, and it keeps its memory from one call to the next.
class ElboEstimator {
 public:
  virtual ~ElboEstimator() = default;
  /// Returns weight · Σ of the rows' terms, less the layers' KL. Priors on parameters are not included.
  virtual double value(const IndexedRows& batch, const EstimateOptions& estimate) = 0;
  /// Returns the same, and overwrites `gradient` with the flat gradient by the parameters' values. Its entries above
  /// the diagonal of a `q_root` mean nothing, nor do those of latent inputs outside the batch.
  virtual double value_and_gradient(const IndexedRows& batch, const EstimateOptions& estimate, Vector& gradient) = 0;
  /// Lends its threads' scratch memory, for the update that follows an estimate.
  virtual Workers& workers() = 0;
};

/// A factory for the two classes that depend on the precision. It has no state, so specs share one.
class LayerArithmetic {
 public:
  virtual ~LayerArithmetic() = default;
  /// Returns "double" or "float".
  virtual std::string_view precision() const = 0;
  /// Factorises the layers of an initialised spec, and throws a `NumericalError` if one cannot be factorised.
  virtual std::shared_ptr<const LayeredPosterior> posterior(std::shared_ptr<const LayeredSpec> spec) const = 0;
  /// Returns the ELBO of an initialised spec, which must outlive it. That factorises, and may throw, at each estimate.
  virtual std::unique_ptr<ElboEstimator> estimator(const LayeredSpec& spec, const MeanFields& mean_fields) const = 0;
};

/// Its definition is in posterior.hpp.
template <Precision T>
SharedArithmetic layer_arithmetic();

}  // namespace gpstack::detail
