// The moments of the latent functions at a Gaussian input: in closed form if there is one, and else by sigma points.
#pragma once

#include <algorithm>
#include <optional>

#include "gpstack/predict/gaussian_moments.hpp"
#include "gpstack/predict/sigma_points.hpp"

namespace gpstack::detail {

/// It refers to the posterior, and never changes.
template <class = void>
class BasicPropagation {
 public:
  BasicPropagation(const Posterior& posterior, Index sigma_points);

  /// The input is N(mu, covariance), and mu is one row. `out` has its sizes, and its cross covariance is with x.
  void operator()(View<const double> mu, View<const double> covariance, const Matrix& draws, MomentViews out,
                  Scratch& scratch) const;
  /// Takes each way once, at its largest, so that the scratch has the memory for any covariance.
  void warm_up(View<const double> mu, const Matrix& draws, MomentViews out, Scratch& scratch) const;

 private:
  /// Sums moments about a fixed centre, so that a large mean costs no digits.
  struct Sums {
    View<double> centre;
    MomentViews about;

    void add_mean(View<const double> mean, double weight) const {
      for (Index b = 0; b < mean.cols; ++b) {
        about.mean(0, b) += weight * (mean(0, b) - centre(0, b));
        for (Index a = 0; a < mean.cols; ++a)
          about.covariance(a, b) += weight * ((mean(0, a) - centre(0, a)) * (mean(0, b) - centre(0, b)));
      }
    }
  };

  MomentViews zeros(Index rank, Scratch& scratch) const {
    const Index latents = posterior_.head.latents();
    return {scratch.zeros<double>(1, latents), scratch.zeros<double>(latents, latents),
            scratch.zeros<double>(rank, latents)};
  }
  MarginalViews latents_at(View<const double> x, const Matrix& draws, Scratch& scratch) const {
    const MarginalViews f = MarginalViews::zeros(x.rows * draws.rows(), posterior_.head.latents(), scratch);
    posterior_.latent_marginals(x, {&draws}, f, scratch);
    return f;
  }

  bool add_closed_form(View<const double> mu, View<const double> root, MarginalViews at_mu, const Sums& sums,
                       Scratch& scratch) const {
    const double weight = 1 / static_cast<double>(at_mu.mean.rows);
    for (Index c = 0; c < at_mu.mean.rows; ++c) {
      const Scratch::Frame frame(scratch);
      const MomentViews own = zeros(root.cols, scratch);
      own.mean.assign(at_mu.mean.row_range(c, 1));
      for (Index l = 0; l < own.mean.cols; ++l) own.covariance(l, l) = at_mu.variance(c, l);
      if (!closed_form_->widen(c, mu, root, own, scratch)) return false;
      sums.add_mean(own.mean, weight);
      add_scaled<double>(sums.about.covariance, own.covariance, weight);
      add_scaled<double>(sums.about.cross, own.cross, weight);
    }
    return true;
  }

  void add_sigma_points(View<const double> mu, View<const double> root, const Matrix& draws, const Sums& sums,
                        Scratch& scratch) const {
    const SigmaPoints& rule = rules_[root.cols];
    const Index step = std::min<Index>(posterior_.block_rows({&draws}), 128);
    for (Index first = 0; first < rule.points.rows(); first += step) {
      const Scratch::Frame frame(scratch);
      const View<const double> normals =
          view(rule.points).block(first, 0, std::min(step, rule.points.rows() - first), root.cols);
      const View<double> x = scratch.matrix<double>(normals.rows, mu.cols);
      for (Index d = 0; d < mu.cols; ++d) x.col_range(d, 1).fill(mu(0, d));
      multiply<double>(x, normals, root, {.accumulate = true, .transposed = true});
      const MarginalViews f = latents_at(x, draws, scratch);
      for (Index i = 0; i < x.rows; ++i)
        posterior_.add_cross_covariances(x.row_range(i, 1), rule.weights(first + i), sums.about.covariance, scratch);
      for (Index r = 0; r < f.mean.rows; ++r) {
        const Index i = r / draws.rows();
        const double weight = rule.weights(first + i) / static_cast<double>(draws.rows());
        sums.add_mean(f.mean.row_range(r, 1), weight);
        for (Index l = 0; l < f.mean.cols; ++l) {
          sums.about.covariance(l, l) += weight * f.variance(r, l);
          for (Index d = 0; d < root.cols; ++d)
            sums.about.cross(d, l) += weight * normals(i, d) * (f.mean(r, l) - sums.centre(0, l));
        }
      }
    }
  }

  const Posterior& posterior_;
  std::optional<GaussianMoments> closed_form_;
  SigmaRules rules_;
};

template <class U>
BasicPropagation<U>::BasicPropagation(const Posterior& posterior, Index sigma_points)
    : posterior_(posterior),
      closed_form_(GaussianMoments::of(posterior)),
      rules_(posterior.head.inputs(), sigma_points) {}

template <class U>
void BasicPropagation<U>::operator()(View<const double> mu, View<const double> covariance, const Matrix& draws,
                                     MomentViews out, Scratch& scratch) const {
  const Scratch::Frame frame(scratch);
  const View<double> root = root_of(covariance, scratch);
  const MarginalViews at_mu = latents_at(mu, draws, scratch);
  Sums sums{at_mu.mean.row_range(0, 1), zeros(root.cols, scratch)};
  if (!closed_form_ || root.cols == 0 || !add_closed_form(mu, root, at_mu, sums, scratch)) {
    sums.about = zeros(root.cols, scratch);
    add_sigma_points(mu, root, draws, sums, scratch);
  }
  for (Index b = 0; b < out.mean.cols; ++b) {
    out.mean(0, b) = sums.centre(0, b) + sums.about.mean(0, b);
    for (Index a = 0; a <= b; ++a) {
      out.covariance(a, b) = out.covariance(b, a) =
          sums.about.covariance(a, b) - sums.about.mean(0, a) * sums.about.mean(0, b);
    }
    out.covariance(b, b) = std::max(out.covariance(b, b), 0.0);
  }
  multiply<double>(out.cross, root, sums.about.cross);
}

template <class U>
void BasicPropagation<U>::warm_up(View<const double> mu, const Matrix& draws, MomentViews out, Scratch& scratch) const {
  const Scratch::Frame frame(scratch);
  const View<double> root = scratch.zeros<double>(mu.cols, mu.cols);
  // This stands for the memory that a call takes to find the root.
  root_of(root, scratch);
  const MarginalViews at_mu = latents_at(mu, draws, scratch);
  const Sums sums{out.mean, zeros(mu.cols, scratch)};
  sums.centre.fill(0);
  if (closed_form_) add_closed_form(mu, root, at_mu, sums, scratch);
  for (Index rank = 1; rank <= std::min(mu.cols, rules_.last_rank()); ++rank)
    add_sigma_points(mu, root.col_range(0, rank), draws, sums, scratch);
}

using Propagation = BasicPropagation<>;

}  // namespace gpstack::detail
