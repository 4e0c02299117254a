// The exact moments of f at a Gaussian input x = μ + G ε, for sums and products of RBF kernels (Girard et al. 2003).
//
// Each k(x, zᵢ) is a sum of bumps kᵢ exp(−gᵢ·ε − ½ εᵀ M ε), where kᵢ is the bump's value at μ. With P = I + M + M′,
//
//   E[bump]         = kᵢ |I + M|^−½ exp(½ gᵢᵀ (I + M)⁻¹ gᵢ)
//   E[bump · bump′] = kᵢ k′ⱼ |P|^−½ exp(½ (gᵢ + g′ⱼ)ᵀ P⁻¹ (gᵢ + g′ⱼ))
//
// The weights of a fit with little noise are huge, and the usual formulas then lose all their digits. So only the
// changes from the prediction at μ are computed here, and their errors shrink with G.
#pragma once

#include <cmath>
#include <limits>
#include <optional>
#include <vector>

#include "gpstack/inference/common/posterior.hpp"
#include "gpstack/linalg/cholesky.hpp"

namespace gpstack::detail {

/// The moments of the latents as they are being summed. The cross covariance is with ε, rank × latents.
struct MomentViews {
  View<double> mean;
  View<double> covariance;
  View<double> cross;
};

class GaussianMoments {
 public:
  /// It is empty unless every kernel and mean of the posterior has the closed form.
  static std::optional<GaussianMoments> of(const Posterior& posterior) {
    const auto is_rbf = [](const NormalForm::Factor& factor) {
      return factor.kind == NormalForm::Factor::Kind::matern && std::isinf(factor.order);
    };
    GaussianMoments moments;
    moments.expansions_ = posterior.expansions();
    if (moments.expansions_.empty()) return {};
    for (const Expansion& expansion : moments.expansions_) {
      if (!expansion.form.all_factors(is_rbf) || !expansion.spec->head.mean->is_affine()) return {};
    }
    for (const Expansion& expansion : moments.expansions_) moments.explained_.push_back(expansion.explained());
    return moments;
  }

  /// `out` starts as one component's prediction at μ, and ends as its moments. Returns false if rounding has left a
  /// variance with under three digits.
  bool widen(Index component, View<const double> mu, View<const double> root, MomentViews out, Scratch& scratch) const {
    const Scratch::Frame frame(scratch);
    const Index latents = out.mean.cols;
    const std::span<Bumps> all = bumps_at(component, mu, root, scratch);
    // For the kernels' part of the mean: its value at μ, and how far its expectation is from that.
    const View<double> at_centre = scratch.zeros<double>(1, latents);
    const View<double> shift = scratch.zeros<double>(1, latents);
    const View<double> rounding = scratch.zeros<double>(1, latents);
    for (const Bumps& a : all) {
      add_first_moments(a, at_centre, shift, out.cross, scratch);
      for (const Bumps& b : all.first(to_size(&a - all.data() + 1)))
        add_second_moments(a, b, out.covariance, rounding, scratch);
    }
    const View<double> trend = mean_slopes(component, mu, root, latents, scratch);
    for (Index b = 0; b < latents; ++b) {
      for (Index a = 0; a < latents; ++a) {
        out.covariance(a, b) += dot(trend.col_range(a, 1), trend.col_range(b, 1)) +
                                dot(trend.col_range(a, 1), out.cross.col_range(b, 1)) +
                                dot(out.cross.col_range(a, 1), trend.col_range(b, 1)) - at_centre(0, a) * shift(0, b) -
                                shift(0, a) * (at_centre(0, b) + shift(0, b));
      }
    }
    out.mean.add(shift);
    out.cross.add(trend);
    for (Index l = 0; l < latents; ++l) {
      const double error = 4 * std::numeric_limits<double>::epsilon() * std::sqrt(rounding(0, l));
      if (!(error <= 1e-3 * out.covariance(l, l))) return false;
    }
    return true;
  }

 private:
  /// One term of one kernel, at all its centres.
  struct Bumps {
    const Expansion* expansion;
    const std::vector<Matrix>* explained;
    /// log kᵢ, the gᵢ as rows, and M.
    View<double> log_values;
    View<double> slopes;
    View<double> curvature;

    double scale(Index output) const { return expansion->spec->head.scale_of(output); }
    Index latent(Index output) const { return expansion->first_latent + output; }
    View<const double> weights(Index output) const { return view(expansion->weights).col_range(output, 1); }
  };

  std::span<Bumps> bumps_at(Index component, View<const double> mu, View<const double> root, Scratch& scratch) const {
    Index most = 0;
    for (const Expansion& expansion : expansions_) most += std::ssize(expansion.form.terms);
    const std::span<Bumps> all = scratch.array<Bumps>(most);
    std::size_t count = 0;
    for (std::size_t n = 0; n < expansions_.size(); ++n) {
      const Expansion& expansion = expansions_[n];
      const Index rows = expansion.centres.rows;
      for (const NormalForm::Term& term : expansion.form.terms) {
        if (term.white || expansion.component != component) continue;
        Bumps& own =
            all[count++] = {&expansion, &explained_[n], scratch.matrix<double>(rows, 1),
                            scratch.zeros<double>(rows, root.cols), scratch.zeros<double>(root.cols, root.cols)};
        own.log_values.fill(std::log(expansion.form.variance(term)));
        for (const NormalForm::Factor& factor : term.factors) multiply_by(factor, mu, root, own, scratch);
      }
    }
    return all.first(count);
  }

  /// A factor is exp(−½ |A (x − z)|²).
  static void multiply_by(const NormalForm::Factor& factor, View<const double> mu, View<const double> root,
                          const Bumps& bumps, Scratch& scratch) {
    const Scratch::Frame frame(scratch);
    const Expansion& expansion = *bumps.expansion;
    const View<double> a = scratch.zeros<double>(std::ssize(factor.columns), mu.cols);
    for (Index d = 0; d < a.rows; ++d) a(d, factor.columns[to_size(d)]) = 1 / expansion.form[factor.scales[to_size(d)]];
    expansion.form.unshear(factor, a);
    const View<double> lags = scratch.matrix<double>(expansion.centres.rows, mu.cols);
    for (Index d = 0; d < mu.cols; ++d) {
      for (Index i = 0; i < lags.rows; ++i) lags(i, d) = mu(0, d) - expansion.centres(i, d);
    }
    const View<double> scaled = scratch.matrix<double>(lags.rows, a.rows);
    const View<double> spread = scratch.matrix<double>(a.rows, root.cols);
    const View<double> across = scratch.matrix<double>(root.cols, a.rows);
    multiply<double>(scaled, lags, a, {.transposed = true});
    multiply<double>(spread, a, root);
    across.assign_transposed(spread);
    add_row_dots<double>(bumps.log_values.data, scaled, scaled, -0.5);
    multiply<double>(bumps.slopes, scaled, spread, {.accumulate = true});
    multiply<double>(bumps.curvature, across, spread, {.accumulate = true});
  }

  /// Returns the Cholesky factor of I + M, and writes −½ log |I + M|.
  static View<double> factor_of(View<double> m, double& log_factor, Scratch& scratch) {
    for (Index d = 0; d < m.rows; ++d) m(d, d) += 1;
    log_factor = cholesky(m, scratch.zeros<double>(m.rows, 1).data) ? 0 : std::nan("");
    for (Index d = 0; d < m.rows; ++d) log_factor -= std::log(m(d, d));
    return m;
  }
  static View<double> copy_in(View<const double> from, Scratch& scratch) {
    const View<double> copy = scratch.matrix<double>(from.rows, from.cols);
    copy.assign(from);
    return copy;
  }
  /// Returns the rows L⁻¹ gᵢ, and after them a column of half their squared lengths.
  static View<double> whitened(View<const double> slopes, View<const double> factor, Scratch& scratch) {
    const View<double> both = scratch.zeros<double>(slopes.rows, slopes.cols + 1);
    const View<double> h = both.col_range(0, slopes.cols);
    h.assign(slopes);
    solve_rows<double>(h, factor);
    add_row_dots<double>(both.col(h.cols), h, h, 0.5);
    return both;
  }

  /// E[ε · bump] = −E[bump] (I + M)⁻¹ gᵢ.
  static void add_first_moments(const Bumps& bumps, View<double> at_centre, View<double> shift, View<double> cross,
                                Scratch& scratch) {
    const Scratch::Frame frame(scratch);
    const Index rank = cross.rows;
    double log_factor = 0;
    const View<double> factor = factor_of(copy_in(bumps.curvature, scratch), log_factor, scratch);
    const View<double> h = whitened(bumps.slopes, factor, scratch);
    for (Index o = 0; o < bumps.expansion->weights.cols(); ++o) {
      const View<double> pull = scratch.zeros<double>(rank, 1);
      for (Index i = 0; i < h.rows; ++i) {
        const double weight = bumps.scale(o) * bumps.weights(o)(i, 0);
        const double expected = weight * std::exp(bumps.log_values(i, 0) + log_factor + h(i, rank));
        at_centre(0, bumps.latent(o)) += weight * std::exp(bumps.log_values(i, 0));
        shift(0, bumps.latent(o)) -= expected * std::expm1(-log_factor - h(i, rank));
        for (Index d = 0; d < rank; ++d) pull(d, 0) -= expected * h(i, d);
      }
      solve_vector_transposed<double>(pull.data, factor);
      cross.col_range(bumps.latent(o), 1).add(pull);
    }
  }

  /// With Eᵢⱼ = E[bump · bump′] − kᵢ k′ⱼ, the mean's square gains βᵀ E β′, and the expected variance loses Σ Bᵢⱼ Eᵢⱼ.
  /// `rounding` gets the sum of the squares of the terms.
  static void add_second_moments(const Bumps& a, const Bumps& b, View<double> covariance, View<double> rounding,
                                 Scratch& scratch) {
    const Scratch::Frame frame(scratch);
    const Index rank = a.slopes.cols;
    double log_factor = 0;
    const View<double> both = copy_in(a.curvature, scratch);
    both.add(b.curvature);
    const View<double> factor = factor_of(both, log_factor, scratch);
    const View<double> down = whitened(a.slopes, factor, scratch);
    const View<double> across = whitened(b.slopes, factor, scratch);
    const View<double> column = scratch.matrix<double>(down.rows, 1);
    const View<double> terms = scratch.matrix<double>(down.rows, 1);
    const double copies = &a == &b ? 1 : 2;
    for (Index j = 0; j < across.rows; ++j) {
      vectorised<double>(
          down.rows, [=, logs = a.log_values, log_value = b.log_values(j, 0)](auto strip) GPSTACK_INLINE {
            auto exponent = strip.load(down.col(rank)) + (log_factor + across(j, rank));
            for (Index d = 0; d < rank; ++d) exponent = fma(strip.load(down.col(d)), across(j, d), exponent);
            strip.store(column.data, exp(exponent + strip.load(logs.data) + log_value) * expm1(exponent * -1.0) * -1.0);
          });
      for (Index p = 0; p < a.expansion->weights.cols(); ++p) {
        double sum = 0;
        add_transposed_product<double>(&sum, a.weights(p), column.data, a.scale(p) * copies / 2);
        for (Index q = 0; q < b.expansion->weights.cols(); ++q) {
          covariance(a.latent(p), b.latent(q)) += sum * b.scale(q) * b.weights(q)(j, 0);
          covariance(b.latent(q), a.latent(p)) += sum * b.scale(q) * b.weights(q)(j, 0);
        }
        if (a.expansion != b.expansion) continue;
        const double scale = copies * a.scale(p) * a.scale(p);
        const View<const double> explained = view((*a.explained)[to_size(p) % a.explained->size()]).col_range(j, 1);
        add_transposed_product<double>(&covariance(a.latent(p), a.latent(p)), explained, column.data, -scale);
        terms.assign(explained);
        add_scaled<double>(terms, a.weights(p), -a.weights(p)(j, 0));
        multiply_entries<double>(terms, terms, column);
        add_transposed_product<double>(&rounding(0, a.latent(p)), terms, terms.data, scale * scale);
      }
    }
  }

  /// The derivatives of the mean functions by ε, rank × latents.
  View<double> mean_slopes(Index component, View<const double> mu, View<const double> root, Index latents,
                           Scratch& scratch) const {
    const View<double> slopes = scratch.zeros<double>(root.cols, latents);
    for (const Expansion& expansion : expansions_) {
      for (Index o = 0; o < expansion.weights.cols() && expansion.component == component; ++o) {
        const Scratch::Frame frame(scratch);
        const View<double> adjoint = scratch.zeros<double>(1, expansion.weights.cols());
        const View<double> dx = scratch.zeros<double>(1, mu.cols);
        adjoint(0, o) = 1;
        expansion.spec->head.to_latents_backward(mu, {adjoint}, dx, expansion.spec->unused_gradient(scratch), scratch);
        add_transposed_product<double>(slopes.col(expansion.first_latent + o), root, dx.data, 1);
      }
    }
    return slopes;
  }

  std::vector<Expansion> expansions_;
  std::vector<std::vector<Matrix>> explained_;
};

}  // namespace gpstack::detail
