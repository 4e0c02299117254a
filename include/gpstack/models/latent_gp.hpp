// The deep Gaussian process without inputs.
#pragma once

#include <cmath>
#include <memory>
#include <optional>
#include <string_view>
#include <utility>

#include "gpstack/models/latent/fit.hpp"
#include "gpstack/models/layered_model.hpp"

namespace gpstack {

struct LatentOptions {
  /// Dimensions of a place. Those that the data does not need are switched off, so err on the side of too many.
  Index latent{2};
  /// GP layers: 1 is the Bayesian GP-LVM.
  Index depth{1};
  /// Of the hidden layers: min(latent, 30) if unset.
  std::optional<Index> width{};
  /// Inducing points in each layer, capped at the number of distinct rows.
  Index inducing{50};
  /// Whether all columns are in one unit, as pixels are. They then share one scale and one `Gaussian` noise, so a
  /// column that varies little counts for little.
  bool common_unit{};
  Skip skip{Skip::fixed};
  double jitter{1e-6};
};

/// Explains each row of Y by an unknown input, its place, which has a standard normal prior and a Gaussian q of its own
/// (Titsias & Lawrence 2010; Damianou & Lawrence 2013). The bound is a `DeepGP`'s at x ~ q, less Σ KL(q ‖ prior) over
/// the rows. NaN in Y is a missing value. Wherever a verb of `Model` takes X, it takes places.
template <Kernel K, Mean M, Likelihood L, Precision T = double>
class LatentGP : public LayeredModel<L, T> {
 public:
  using State = detail::DeepState<T>;
  using Model<L>::predict;

  explicit LatentGP(K kernel = {}, M mean = {}, L likelihood = {}, const LatentOptions& options = {})
      : LayeredModel<L, T>(
            empty_state(std::move(kernel), detail::head_of(std::move(mean), std::move(likelihood)), options)),
        options_(options) {}

  /// Learns the places and the layers together. On the rows of the last fit it goes on from their places. Unset,
  /// the batch is 1,024 rows and the rate 0.05.
  template <Dense Y>
  FitReport fit(const Y& y, const FitOptions& options = {}) {
    const Matrix& rows = detail::to_matrix(y);
    const std::shared_ptr<const State> before = this->state();
    FitReport report;
    detail::Access::replace(*this,
                            detail::fit_latent(*before, rows, dimensions(), options_.common_unit, options, report));
    return report;
  }

  /// The places of the training rows: rows × latent dimensions.
  Marginals embedding() const {
    const detail::Embedding& known = *this->ready_state("embedding").embedding;
    return {known.mean.value(), known.variance.value()};
  }

  /// The places of any rows, each on its own. A row with nothing observed gets the prior: mean 0 and variance 1.
  template <Dense Y>
  Marginals embed(const Y& y) const {
    return places_of(detail::to_matrix(y), "embed");
  }

  /// Decodes places that are uncertain. Their uncertainty counts as epistemic.
  Prediction predict(const Marginals& places) const { return detail::decode(this->ready_state("predict"), places); }

  /// Y with each NaN predicted from the rest of its row. Observed values stay, with no variance.
  template <Dense Y>
  Prediction impute(const Y& y) const {
    const Matrix& rows = detail::to_matrix(y);
    if (this->outputs() != this->targets()) {
      detail::fail("impute: this likelihood predicts several values for each column; use predict(embed(Y))");
    }
    Prediction filled = predict(places_of(rows, "impute"));
    for (Index i = 0; i < rows.size(); ++i) {
      if (std::isnan(rows(i))) continue;
      filled.mean(i) = rows(i);
      filled.variance(i) = filled.epistemic(i) = filled.aleatoric(i) = 0;
    }
    return filled;
  }

  /// For each latent dimension, what a training row says about it: the mean KL(q ‖ prior), in nats. It grows as the
  /// dimension's lengthscale shrinks and is near 0 for one that is switched off, under any kernel and at any depth.
  Vector relevance() const {
    const detail::Embedding& known = *this->ready_state("relevance").embedding;
    const Matrix& mean = known.mean.value();
    const Matrix& variance = known.variance.value();
    Vector nats = Vector::Zero(mean.cols());
    for (Index i = 0; i < mean.size(); ++i) {
      nats(i / mean.rows()) += detail::Embedding::kl(mean(i), variance(i)) / static_cast<double>(mean.rows());
    }
    return nats;
  }

  /// The evidence lower bound. The training rows are at their learned places, and any others where `embed` puts them.
  template <Dense Y>
  double elbo(const Y& y, const ElboOptions& options = {}) const {
    const Matrix& rows = detail::to_matrix(y);
    const State& fitted = this->ready_state("elbo");
    if (detail::belongs_to(*fitted.embedding, rows)) return detail::mean_elbo(fitted, batch_of(rows), options, nullptr);
    const Marginals places = places_of(rows, "elbo");
    State moved = fitted;
    moved.embedding = {.mean = places.mean, .variance = places.variance};
    return detail::mean_elbo(moved, batch_of(rows), options, nullptr);
  }
  /// The ELBO of the training rows plus the log of any priors, and its gradient. For a given seed it is smooth.
  template <Dense Y>
  ObjectiveValue objective(const Y& y, const ElboOptions& options = {}) const {
    const Matrix& rows = detail::to_matrix(y);
    const State& fitted = this->ready_state("objective");
    if (!detail::belongs_to(*fitted.embedding, rows)) {
      detail::fail("objective: Y is not the rows that the model was fitted on; give those, or use elbo(Y)");
    }
    return detail::deep_objective(fitted, batch_of(rows), options);
  }

 private:
  static std::shared_ptr<State> empty_state(const AnyKernel& kernel, detail::Head head, const LatentOptions& options) {
    constexpr Index most = 4096;
    if (options.latent < 1 || options.latent > most) detail::fail("latent is ", options.latent, "; give 1 to ", most);
    if (options.width.value_or(1) < 1) detail::fail("width is ", options.width.value_or(1), "; give 1 or more");
    const DeepOptions layers{options.depth, options.width, options.inducing, options.skip, options.jitter};
    auto state = std::make_shared<State>(kernel, layers, std::move(head));
    state->embedding.emplace();
    return state;
  }

  /// A model that was loaded has its file's.
  Index dimensions() const { return this->is_ready() ? this->inputs() : options_.latent; }

  Marginals places_of(const Matrix& y, std::string_view verb) const {
    const State& fitted = this->ready_state(verb);
    detail::check_finite(view(y), "Y", true);
    fitted.head.check_targets(y);
    return detail::place_rows(fitted, *fitted.embedding, y);
  }

  detail::IndexedRows batch_of(const Matrix& y) const {
    return detail::IndexedRows::all_of({.x = Matrix::Zero(y.rows(), dimensions()), .y = y});
  }

  LatentOptions options_;
};

}  // namespace gpstack
