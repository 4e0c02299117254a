// With the layers held fixed: inferring q(x) for a new row of Y, and predicting y from an uncertain x.
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

#include "gpstack/inference/common/marginals.hpp"
#include "gpstack/inference/variational/arithmetic.hpp"
#include "gpstack/optimize/lbfgs.hpp"

namespace gpstack::detail {

/// Fixed standard normals for drawing x ~ q and then the hidden layers. All rows use the same ones, so a row's result
/// does not depend on the other rows.
class Paths {
 public:
  Paths(const LayeredPosterior& posterior, Index count)
      : posterior_(posterior),
        normals_(balanced_normals(count, posterior.head.inputs() + posterior.hidden_width(), 0)) {}

  Index count() const { return normals_.rows(); }
  double normal(Index path, Index dimension) const { return normals_(path, dimension); }

  /// mean + deviation · normal, a row for each path.
  View<double> inputs(const Vector& mean, const Vector& deviation, Scratch& scratch) const {
    const View<double> x = scratch.matrix<double>(count(), mean.size());
    for (Index d = 0; d < x.cols; ++d) {
      for (Index s = 0; s < x.rows; ++s) x(s, d) = mean(d) + deviation(d) * normals_(s, d);
    }
    return x;
  }

  /// Calls `use` with the marginals of the latent functions at the end of each path.
  void propagate(View<const double> x, Wanted wanted, Scratch& scratch, UseMarginals use) const {
    Index column = x.cols;
    const auto hidden = [&](Index, View<double> out) {
      out.assign(view(normals_).col_range(column, out.cols));
      column += out.cols;
    };
    posterior_.propagate(x, 1, hidden, wanted, {}, scratch, [&](MarginalViews marginals, Pullback pull_back) {
      posterior_.head.to_latents(x, marginals, scratch);
      use(marginals, pull_back);
    });
  }

 private:
  const LayeredPosterior& posterior_;
  Matrix normals_;
};

/// weight · Σ E log p(y | f) over the observed values in a row of y, with f from row `path` of the marginals. Its
/// derivatives are added to the same row of `adjoint`.
inline double row_term(const Head& head, const Matrix& y, Index row, MarginalViews marginals, Index path, double weight,
                       MarginalViews adjoint, Gradient unused, Scratch& scratch) {
  double sum = 0;
  for (Index d = 0; d < y.cols(); ++d) {
    if (std::isnan(y(row, d))) continue;
    RowMarginal marginal = head.marginal(marginals, path, d);
    marginal.key = key_of(path, d);
    sum += head.likelihood->term(Objective::elbo, y(row, d), marginal, weight,
                                 {&adjoint.mean(path, d), &adjoint.variance(path, d)}, unused, scratch);
  }
  return weight * sum;
}

inline bool is_unobserved(View<const double> y) {
  for (Index j = 0; j < y.cols; ++j) {
    if (!std::all_of(y.col(j), y.col(j) + y.rows, [](double value) { return std::isnan(value); })) return false;
  }
  return true;
}

/// A start for each row's q(x): that of the training row, among up to 1,024, whose prediction explains the row best. A
/// row with nothing observed gets the prior.
inline Marginals best_known_inputs(const LayeredPosterior& posterior, const Embedding& known, const Matrix& y) {
  constexpr Index most_candidates = 1024;
  const Head& head = posterior.head;
  const std::vector<Index> ids = permuted_rows(known.mean.value().rows(), most_candidates);
  const Marginals candidates{rows_of(known.mean.value(), ids), rows_of(known.variance.value(), ids)};
  const Index count = std::ssize(ids);
  Marginals f = latents_through_means(posterior, candidates.mean);

  check_result_memory(y.rows(), 2 * head.inputs());
  Marginals inputs{Matrix::Zero(y.rows(), head.inputs()), Matrix::Ones(y.rows(), head.inputs())};
  Workers().run(y.rows(), product_of(y.size(), count, 200), [&](Index row, Scratch& scratch) {
    if (is_unobserved(view(y).row_range(row, 1))) return;
    const MarginalViews adjoint = MarginalViews::zeros(count, head.latents(), scratch);
    const Gradient unused = posterior.spec->unused_gradient(scratch);
    double best = -std::numeric_limits<double>::infinity();
    for (Index c = 0; c < count; ++c) {
      // The prior breaks the near ties that a row with few observed values has.
      const double score = row_term(head, y, row, {view(f.mean), view(f.variance)}, c, 1, adjoint, unused, scratch) -
                           0.5 * candidates.mean.row(c).squaredNorm();
      if (!(score > best)) continue;
      best = score;
      inputs.mean.row(row) = candidates.mean.row(c);
      inputs.variance.row(row) = candidates.variance.row(c);
    }
  });
  return inputs;
}

/// One row's term of the ELBO and its gradient, at `point` = (μ, log σ), where q(x) = N(μ, diag σ²):
///
///   mean over paths of E log p(y | f(μ + σ ε)) − Σ_d (½ (μ_d² + σ_d² − 1) − log σ_d)
inline double row_bound(const LayeredPosterior& posterior, const Paths& paths, const Matrix& y, Index row,
                        const Vector& point, Vector& gradient, Scratch& scratch) {
  const Scratch::Frame frame(scratch);
  const Index size = posterior.head.inputs();
  Vector deviation(size);
  for (Index d = 0; d < size; ++d) deviation(d) = std::exp(point(size + d));
  const View<double> x = paths.inputs(point.head(size), deviation, scratch);
  const MarginalViews adjoint = MarginalViews::zeros(x.rows, posterior.head.latents(), scratch);
  const Gradient unused = posterior.spec->unused_gradient(scratch);
  const View<double> dx = scratch.zeros<double>(x.rows, size);
  const double weight = 1 / static_cast<double>(x.rows);
  double value = 0;
  paths.propagate(x, Wanted::gradient, scratch, [&](MarginalViews marginals, Pullback pull_back) {
    for (Index s = 0; s < x.rows; ++s)
      value += row_term(posterior.head, y, row, marginals, s, weight, adjoint, unused, scratch);
    posterior.head.to_latents_backward(x, adjoint, dx, unused, scratch);
    pull_back(adjoint, dx);
  });

  gradient.resize(2 * size);
  for (Index d = 0; d < size; ++d) {
    const double variance = deviation(d) * deviation(d);
    value -= 0.5 * (point(d) * point(d) + variance - 1) - point(size + d);
    gradient(d) = -point(d);
    gradient(size + d) = 1 - variance;
    for (Index s = 0; s < x.rows; ++s) {
      gradient(d) += dx(s, d);
      gradient(size + d) += dx(s, d) * deviation(d) * paths.normal(s, d);
    }
  }
  return value;
}

/// Maximises `row_bound` for each row. With the layers fixed the ELBO is a sum over rows, and with fixed draws it is
/// smooth. So L-BFGS applies, which needs no rate and takes tens of steps where Adam would take hundreds.
inline Marginals infer_inputs(const LayeredPosterior& posterior, const Embedding& known, const Matrix& y) {
  constexpr Index most_steps = 50;
  constexpr double least_gain = 1e-4;
  const Index size = posterior.head.inputs();
  const Paths paths(posterior, 32);
  const Vector limit = Vector::Constant(2 * size, 50);
  Marginals inputs = best_known_inputs(posterior, known, y);
  const double operations = product_of(y.rows(), most_steps, paths.count(), posterior.parts->operations_per_path());
  Workers().run(y.rows(), operations, [&](Index row, Scratch& scratch) {
    if (is_unobserved(view(y).row_range(row, 1))) return;
    // Each mean moves in units of its starting deviation, in which the bound curves about equally in all directions.
    Vector unit = Vector::Ones(2 * size);
    Vector start = Vector::Zero(2 * size);
    for (Index d = 0; d < size; ++d) {
      unit(d) = std::sqrt(inputs.variance(row, d));
      start(d) = inputs.mean(row, d);
      start(size + d) = std::log(unit(d));
    }
    const auto bound = [&](const Vector& move, Vector& gradient) {
      const double value = row_bound(posterior, paths, y, row, start + unit.cwiseProduct(move), gradient, scratch);
      gradient = gradient.cwiseProduct(unit);
      return value;
    };
    Lbfgs search(bound, Vector::Zero(2 * size), -limit, limit);
    if (search.status() == Lbfgs::Status::failed) {
      fail<NumericalError>("the bound at row ", row, " of Y is not finite; check its values against the training rows");
    }
    for (Index step = 0; step < most_steps; ++step) {
      const double before = search.value();
      search.step(bound);
      if (search.value() - before < least_gain) break;
    }
    const Vector found = start + unit.cwiseProduct(search.point());
    for (Index d = 0; d < size; ++d) {
      inputs.mean(row, d) = found(d);
      inputs.variance(row, d) = std::exp(2 * found(size + d));
    }
  });
  return inputs;
}

inline void check_uncertain_inputs(const Marginals& inputs, Index dimensions) {
  check_inputs(view(inputs.mean), dimensions);
  const Matrix& variance = inputs.variance;
  if (variance.rows() != inputs.mean.rows() || variance.cols() != dimensions) {
    fail("the inputs' variance is ", variance.rows(), " x ", variance.cols(), ", but their mean is ",
         inputs.mean.rows(), " x ", dimensions, "; give one variance for each mean");
  }
  check_finite(view(variance), "the inputs' variance");
  for (Index i = 0; i < variance.size(); ++i) {
    if (variance(i) >= 0) continue;
    fail("the inputs' variance has ", variance(i), " at row ", i % variance.rows(), ", column ", i / variance.rows(),
         "; give zero or more");
  }
}

/// The moments of y when x is Gaussian.
inline Prediction decode(const LayeredPosterior& posterior, const Marginals& inputs) {
  const Head& head = posterior.head;
  check_uncertain_inputs(inputs, head.inputs());
  const Paths paths(posterior, posterior.parts->draw_count);
  const Index rows = inputs.mean.rows();
  check_result_memory(rows, 4 * head.outputs());
  Prediction result;
  resize(result, rows, head.outputs());
  Workers().run(
      rows, product_of(rows, paths.count(), posterior.parts->operations_per_path()), [&](Index row, Scratch& scratch) {
        const View<double> x =
            paths.inputs(inputs.mean.row(row).transpose(), inputs.variance.row(row).transpose().cwiseSqrt(), scratch);
        paths.propagate(x, Wanted::variance, scratch, [&](MarginalViews marginals, Pullback) {
          for (Index column = 0; column < head.targets(); ++column) {
            write_moments(head, row, {head.marginal(marginals, 0, column), paths.count()}, result, scratch);
          }
        });
        if (result.mean.row(row).allFinite() && result.epistemic.row(row).allFinite()) return;
        fail<NumericalError>("the prediction at row ", row, " is not finite; the kernel or the mean overflows there");
      });
  return result;
}

}  // namespace gpstack::detail
