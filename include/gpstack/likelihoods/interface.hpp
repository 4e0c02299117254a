// A likelihood as the models see it, whatever its type.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>

#include "gpstack/core/autodiff.hpp"
#include "gpstack/core/erased.hpp"
#include "gpstack/core/scales.hpp"
#include "gpstack/core/scratch.hpp"
#include "gpstack/parameters/parameter_list.hpp"

namespace gpstack {

/// What a likelihood learns of its task. Its `initialize` may be called again, and keeps values that are set.
struct LikelihoodStart {
  /// Rows of the targets that include each column's largest; none when a model is loaded. NaN is a missing value.
  Matrix targets{};
  /// Of the target columns.
  Scales scales{};
  /// The noise to start at, as a share of each column's variance.
  double noise_share{0.1};
  /// The columns share one factorisation, and so one noise parameter, which is in the units of column 0.
  bool shared_noise{};
  /// The latents for each target column if a model file says so, and otherwise 0.
  Index saved_latents{};
  /// If it is not empty, a factor on each column's Gaussian noise, which is tiny for a column that never varies.
  Vector noise_factors{};
};

/// How latent functions serve the target columns. With D columns, latent k of column d is the model's latent k D + d.
struct LatentLayout {
  /// Latents for each target column.
  Index latents{1};
  /// How many of them, from the first, the model's mean is added to.
  Index located{1};
  /// Predicted outputs for each target column; output o of column d is the prediction's column d · outputs + o.
  Index outputs{1};
  /// Where each of the model's latents should lie, and its unit.
  Scales scales{};
};

/// Of one predicted output: E y, Var E[y | f] and E Var[y | f].
template <Differentiable S>
struct Moments {
  S mean{};
  S epistemic{};
  S aleatoric{};
};

/// What a deep GP maximises, row by row, less the KL terms.
enum class Objective : std::uint8_t {
  /// E log p(y | f): the evidence lower bound.
  elbo,
  /// log E p(y | f) in the last layer.
  predictive,
};

/// log p(y | f) and its first three derivatives in f, for the Laplace approximation.
struct Curvature {
  double value{};
  double first{};
  double second{};
  double third{};
};

namespace detail {

/// One target of one row, and the independent Gaussian marginals of its latents: entry k is at [k · stride].
struct RowMarginal {
  const double* mean{};
  const double* variance{};
  Index stride{};
  Index column{};
  /// A variance on top of the likelihood's own.
  double known_noise{};
  /// Keys the draws of a likelihood that samples in training.
  std::uint64_t key{};
};

/// Laid out as the marginal. Adjoints are added.
struct MarginalAdjoint {
  double* mean{};
  double* variance{};
};

/// An equal mixture of marginals, which is what a deep GP predicts. Component c is `first` moved on by c entries.
struct Mixture {
  RowMarginal first{};
  Index components{1};

  RowMarginal operator[](Index c) const {
    RowMarginal marginal = first;
    marginal.mean += c;
    marginal.variance += c;
    return marginal;
  }
};

struct LikelihoodTraits {
  /// y = f + Gaussian noise.
  bool gaussian{};
  /// It has `curvature`.
  bool laplace{};
  /// The predicted means are probabilities: of label 1 if there is one output, and otherwise of each class.
  bool classifier{};
  bool has_cdf{};
  bool takes_known_noise{};
  bool counts{};
  /// warp(y) = f + Gaussian noise.
  bool warped{};
  /// y = f + Gaussian noise whose variance is itself random.
  bool scale_mixture{};
  /// y = f + Gaussian noise whose log variance is a second latent.
  bool noise_latent{};

  constexpr bool has_gaussian_noise() const { return gaussian || warped; }
  constexpr bool suits_a_solver() const { return has_gaussian_noise() || laplace || scale_mixture; }
};

/// A target after its warp w: the value w(y), and log w′(y).
template <Differentiable S>
struct WarpedTarget {
  S value{};
  S log_slope{};
};

/// The const members may run on several threads at once. None but `quantile` and `crps` allocates on a warm scratch.
struct LikelihoodInterface {
  virtual ~LikelihoodInterface() = default;
  virtual std::unique_ptr<LikelihoodInterface> clone() const = 0;
  virtual void visit(const Visitor&) = 0;
  virtual std::string describe() const = 0;
  virtual LikelihoodTraits traits() const = 0;

  /// Throws at the first target that the likelihood cannot take, naming its row (counted from `first_row`) and the
  /// encoding expected. NaN passes. Before `initialize` the number of classes is not yet a limit.
  virtual void check(View<const double> targets, Index first_row) const = 0;
  virtual LatentLayout initialize(const LikelihoodStart&) = 0;

  /// One target's term of the objective. Adds `weight` times its derivatives to the adjoint and the gradient.
  virtual double term(Objective, double y, const RowMarginal&, double weight, MarginalAdjoint, Gradient,
                      Scratch&) const = 0;

  /// Of each output of the column. The mixture's spread of means counts as epistemic.
  virtual void moments(const Mixture&, std::span<Moments<double>> out, Scratch&) const = 0;
  /// Adds the derivatives of mean_weight · E y + variance_weight · Var y, for one output of the column.
  virtual void moments_backward(const Mixture&, Index output, double mean_weight, double variance_weight,
                                MarginalAdjoint first, Scratch&) const = 0;
  /// log of the mean density over the components.
  virtual double log_density(double y, const Mixture&, Scratch&) const = 0;

  // Only with `has_cdf`.
  virtual double cdf(double y, const Mixture&, Scratch&) const = 0;
  virtual double quantile(double probability, const Mixture&, Scratch&) const = 0;
  /// ∫ (F(t) − [t ≥ y])² dt
  virtual double crps(double y, const Mixture&, Scratch&) const = 0;

  /// Only with Gaussian noise, which may have a latent: the parameter that holds its variance.
  virtual const Parameter& noise() const { lacks("Gaussian noise"); }

  /// This is the identity unless the likelihood is `warped`.
  virtual WarpedTarget<double> warp(double y, Index /*column*/, Scratch&) const { return {y, 0}; }
  /// Adds the derivatives of adjoint.value · w(y) + adjoint.log_slope · log w′(y).
  virtual void warp_backward(double /*y*/, Index /*column*/, WarpedTarget<double> /*adjoint*/, Gradient,
                             Scratch&) const {}

  // Only with `laplace`.
  virtual Curvature curvature(double /*y*/, double /*f*/) const { lacks("Laplace approximation"); }
  /// An f at which y is likely, to start Newton's method.
  virtual double latent_guess(double /*y*/) const { return 0; }

 protected:
  [[noreturn]] void lacks(std::string_view what) const { fail("the ", describe(), " likelihood has no ", what); }
};

using AnyLikelihood = Erased<LikelihoodInterface>;

}  // namespace detail
}  // namespace gpstack
