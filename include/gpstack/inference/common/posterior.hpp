// What a model knows of its functions once it has data.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "gpstack/core/function_ref.hpp"
#include "gpstack/core/random.hpp"
#include "gpstack/inference/common/regularity.hpp"
#include "gpstack/inference/common/results.hpp"
#include "gpstack/inference/common/spec.hpp"
#include "gpstack/kernels/any_kernel.hpp"

namespace gpstack::detail {

/// What a prediction asks for, beside its inputs.
struct Query {
  /// Standard normal draws for the hidden layers, with a row for each component of the predictive mixture.
  const Matrix* draws{};
  /// If set, only this term of the last kernel's sum is wanted.
  std::optional<Index> term{};
  /// `differentiate` will pull back adjoints of the means alone, and the marginals that it passes on may be zeros.
  bool mean_slopes_only{};

  Index components() const { return draws->rows(); }
};

/// The operands of a sum. Any other kernel is its own one term.
inline std::vector<AnyKernel> terms_of(const AnyKernel& kernel) {
  return kernel.traits().form == KernelTraits::Form::sum ? kernel.operands() : std::vector{kernel};
}

/// A whole kernel or one term of its sum, and which of the whole kernel's features are that term's.
class Term {
 public:
  Term(const AnyKernel& whole, std::optional<Index> index)
      : features{0, whole.feature_count()}, number(index), whole_(whole) {
    if (!index) return;
    std::vector<AnyKernel> terms = terms_of(whole);
    if (*index < 0 || *index >= std::ssize(terms)) {
      fail("term ", *index, " does not exist: the kernel ", whole.describe(), " has terms 0 to ", terms.size() - 1);
    }
    features = {};
    for (Index t = 0; t <= *index; ++t) features = {features.end(), terms[to_size(t)].feature_count()};
    part_ = std::move(terms[to_size(*index)]);
  }
  const AnyKernel& kernel() const { return part_ ? *part_ : whole_; }
  const AnyKernel& whole() const { return whole_; }

  Range features;
  /// It is unset for the whole kernel.
  std::optional<Index> number;

 private:
  const AnyKernel& whole_;
  std::optional<AnyKernel> part_;
};

/// The backward pass of a prediction: given the adjoint of the marginals, it adds the adjoint of their inputs to dx.
using Pullback = FunctionRef<void(MarginalViews adjoint, View<double> dx)>;
/// A callback that receives marginals and their pullback. It is called once, and may call the pullback any number of
/// times. Both live in scratch memory, so it must keep neither.
using UseMarginals = FunctionRef<void(MarginalViews, Pullback)>;

/// One draw of the latent functions f. It never changes, and keeps alive all that it needs.
class Path {
 public:
  virtual ~Path() = default;
  /// Writes the values at one row x, and the Jacobian, latents × inputs, unless that is empty.
  virtual void evaluate(View<const double> x, View<double> value, View<double> jacobian, Scratch& scratch) const = 0;
};
/// Makes the draw of a key from one component of a posterior, which must outlive it.
using PathMaker = std::function<std::shared_ptr<const Path>(std::uint64_t key, Index component)>;

/// Writes the marginals of one latent's slopes at one row x, each components × inputs. The posterior must outlive it.
using SlopeMarginals = std::function<void(View<const double> x, MarginalViews out, Scratch&)>;

/// Some latents of one component, written out. With k = k(Z, x), their g has the mean kᵀ weights and the variance
/// k(x, x) − kᵀ B k, and they are independent. It refers to its posterior.
struct Expansion {
  const Spec* spec{};
  NormalForm form{};
  View<const double> centres{};
  Matrix weights{};
  /// Computes B, in O(n³): one for all columns of the weights, or one for each.
  std::function<std::vector<Matrix>()> explained{};
  Index component{};
  Index first_latent{};
};

/// The posterior of g, the zero-mean GP that the head turns into latent functions. It never changes and keeps no cache,
/// so models, their copies and `Predictor`s share one across threads.
class Posterior {
 public:
  explicit Posterior(std::shared_ptr<const Spec> of, Matrix normals = Matrix::Zero(1, 0))
      : spec(std::move(of)), head(spec->head), draws(std::move(normals)) {}
  /// This is for a posterior whose head is not its spec's.
  Posterior(std::shared_ptr<const Spec> of, std::shared_ptr<const Head> own, Matrix normals)
      : spec(std::move(of)), head(*own), draws(std::move(normals)), own_head_(std::move(own)) {}
  Posterior(const Posterior&) = delete;
  Posterior& operator=(const Posterior&) = delete;
  virtual ~Posterior() = default;

  /// Writes the mean and variance of g at the rows of x, on the calling thread; an empty `out.variance` skips the
  /// variance. Once the scratch has grown it allocates nothing, unless a term is asked for. A row's result does not
  /// depend on the other rows.
  virtual void marginals(View<const double> x, const Query& query, MarginalViews out, Scratch& scratch) const = 0;
  /// Does the same for the latent functions f. A term has no share of the mean function, so it is only rescaled.
  void latent_marginals(View<const double> x, const Query& query, MarginalViews out, Scratch& scratch) const {
    marginals(x, query, out, scratch);
    query.term ? head.rescale(out) : head.to_latents(x, out, scratch);
  }

  /// Computes the marginals of g at one row x, and passes them to `use` with their pullback to x.
  virtual void differentiate(View<const double> x, const Query& query, Scratch& scratch, UseMarginals use) const = 0;
  /// Returns joint draws. Entry [draw][layer] has the layer's outputs at the rows of x.
  virtual std::vector<std::vector<Matrix>> sample(const Matrix& x, const SampleOptions& options) const = 0;
  /// Returns the covariance of one of the g between all rows of x.
  virtual Matrix covariance(const Matrix& x, Index latent) const = 0;
  /// Adds `weight` times the covariances between different latents f at one row x, averaged over the components.
  virtual void add_cross_covariances(View<const double>, double /*weight*/, View<double> /*sum*/, Scratch&) const {}
  /// Throws if a kernel has no known spectrum.
  virtual PathMaker paths(const SampleOptions& options) const = 0;
  virtual SlopeMarginals slope_marginals(Index /*latent*/) const {
    fail("predict_gradient_f needs an exact GP; for another model use Predictor::mean_gradient or sample_functions");
  }
  virtual Regularity regularity() const = 0;
  /// Returns expansions that cover every latent of every component, or none.
  virtual std::vector<Expansion> expansions() const { return {}; }

  /// Returns how many rows `marginals` should be given at once.
  virtual Index block_rows(const Query& query) const = 0;
  /// Returns a rough count of the operations for one row, which decides how many threads are used.
  virtual double operations_per_row(const Query& query) const = 0;
  /// Returns one valid input row, on which a `Predictor` warms up.
  virtual Matrix typical_input() const = 0;

  Index hidden_width() const { return draws.cols(); }

  const std::shared_ptr<const Spec> spec;
  const Head& head;
  /// The usual draws of a `Query`. All rows share them, so that a prediction is a smooth function of its input.
  const Matrix draws;

 private:
  std::shared_ptr<const Head> own_head_;
};

inline constexpr Index most_draws = 100000;

/// The standard normals of a prediction, paths × hidden outputs. A count of 1 gives zeros, which is the path through
/// the layers' means. A model with no hidden layers always has one path.
inline Matrix base_draws(Index count, Index hidden_width) {
  if (count < 1 || count > most_draws) fail("draws is ", count, "; give a number from 1 to ", most_draws);
  return balanced_normals(hidden_width > 0 ? count : 1, hidden_width, 0);
}

}  // namespace gpstack::detail
