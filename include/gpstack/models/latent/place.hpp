// Between rows and places, with the layers held still: where a row belongs, and what an uncertain place decodes to.
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <vector>

#include "gpstack/models/deep/state.hpp"
#include "gpstack/models/predict.hpp"
#include "gpstack/optimize/lbfgs.hpp"

namespace gpstack::detail {

/// Draws through x ~ q and the hidden layers. They are the same for every row, so a row's result is its own.
template <Precision T>
class Paths {
 public:
  Paths(const DeepState<T>& state, Index count)
      : state_(state), normals_(balanced_normals(count, state.head.inputs() + state.hidden_width(), 0)) {}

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

  Beliefs latents(Pass<T>& pass, View<const double> x, Wanted wanted, Scratch& scratch) const {
    Index column = x.cols;
    const auto hidden = [&](Index, View<double> out) {
      out.assign(view(normals_).col_range(column, out.cols));
      column += out.cols;
    };
    const Beliefs beliefs = pass.forward(x, 1, hidden, wanted);
    state_.head.to_latents(x, beliefs, scratch);
    return beliefs;
  }

 private:
  const DeepState<T>& state_;
  Matrix normals_;
};

/// Σ E log p(y | f) over the observed values in a row of y, with f as in one row of the beliefs.
inline double row_term(const Head& head, const Matrix& y, Index row, Beliefs beliefs, Index path, double weight,
                       Beliefs adjoint, Gradient unused, Scratch& scratch) {
  double sum = 0;
  for (Index d = 0; d < y.cols(); ++d) {
    if (std::isnan(y(row, d))) continue;
    Belief belief = head.belief(beliefs, path, d);
    belief.key = key_of(path, d);
    sum += head.likelihood->term(Objective::elbo, y(row, d), belief, weight,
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

/// For each row, the place of the training row whose decoding explains it best. A row with nothing observed has the
/// prior.
template <Precision T>
Marginals best_known_places(const DeepState<T>& state, const Embedding& known, const Matrix& y) {
  constexpr Index most_candidates = 1024;
  const Head& head = state.head;
  std::vector<Index> ids(unsign(std::min(known.mean.value().rows(), most_candidates)));
  for (Index c = 0; c < std::ssize(ids); ++c) ids[unsign(c)] = permuted(c, known.mean.value().rows(), 0);
  const Marginals candidates{rows_of(known.mean.value(), ids), rows_of(known.variance.value(), ids)};
  const Index count = std::ssize(ids);
  Marginals f = latents_through_means(state, candidates.mean);

  Marginals places{Matrix::Zero(y.rows(), head.inputs()), Matrix::Ones(y.rows(), head.inputs())};
  Workers().run(y.rows(), product_of(y.size(), count, 200), [&](Index row, Scratch& scratch) {
    if (is_unobserved(view(y).row_range(row, 1))) return;
    const Beliefs adjoint = Beliefs::zeros(count, head.latents(), scratch);
    const Gradient unused{scratch.zeros<double>(state.shared_gradient_size, 1).data};
    double best = -std::numeric_limits<double>::infinity();
    for (Index c = 0; c < count; ++c) {
      // The prior breaks the near ties that a row with few observed values has.
      const double score = row_term(head, y, row, {view(f.mean), view(f.variance)}, c, 1, adjoint, unused, scratch) -
                           0.5 * candidates.mean.row(c).squaredNorm();
      if (!(score > best)) continue;
      best = score;
      places.mean.row(row) = candidates.mean.row(c);
      places.variance.row(row) = candidates.variance.row(c);
    }
  });
  return places;
}

/// One row's share of the bound, and its gradient, at the point (means, logs of the deviations).
template <Precision T>
double row_bound(const DeepState<T>& state, const Paths<T>& paths, const Matrix& y, Index row, const Vector& point,
                 Vector& gradient, Scratch& scratch) {
  const Scratch::Frame frame(scratch);
  const Index size = state.head.inputs();
  Vector deviation(size);
  for (Index d = 0; d < size; ++d) deviation(d) = std::exp(point(size + d));
  const View<double> x = paths.inputs(point.head(size), deviation, scratch);
  Pass<T> pass(state.layers, *state.factors, scratch);
  const Beliefs beliefs = paths.latents(pass, x, Wanted::gradient, scratch);

  const Beliefs adjoint = Beliefs::zeros(x.rows, state.head.latents(), scratch);
  const Gradient unused{scratch.zeros<double>(state.shared_gradient_size, 1).data};
  const double weight = 1 / static_cast<double>(x.rows);
  double value = 0;
  for (Index s = 0; s < x.rows; ++s)
    value += row_term(state.head, y, row, beliefs, s, weight, adjoint, unused, scratch);
  const View<double> dx = scratch.zeros<double>(x.rows, size);
  state.head.to_latents_backward(x, adjoint, dx, unused, scratch);
  pass.backward(adjoint, dx, unused, [&](Index, const LayerTrace<T>& trace) {
    const View<double> out = trace.out.mean;
    return LayerAdjoints<T>{scratch.matrix<T>(out.rows, trace.a.cols), scratch.matrix<T>(out.rows, out.cols),
                            scratch.matrix<T>(out.rows, out.cols), scratch.zeros<T>(trace.a.cols, trace.features.cols)};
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

/// With the layers fixed the bound is a sum over rows, and with fixed draws it is smooth. So each row has a search of
/// its own, which needs no rate and takes tens of steps where the training loop would take hundreds.
template <Precision T>
Marginals place_rows(const DeepState<T>& state, const Embedding& known, const Matrix& y) {
  constexpr Index most_steps = 50;
  constexpr double least_gain = 1e-4;
  const Index size = state.head.inputs();
  const Paths<T> paths(state, 32);
  const Vector limit = Vector::Constant(2 * size, 50);
  Marginals places = best_known_places(state, known, y);
  const double operations = product_of(y.rows(), most_steps, paths.count(), state.operations_per_row({}));
  Workers().run(y.rows(), operations, [&](Index row, Scratch& scratch) {
    if (is_unobserved(view(y).row_range(row, 1))) return;
    // The search measures each mean in its starting deviations, in which the bound curves about equally in all.
    Vector unit = Vector::Ones(2 * size);
    Vector start = Vector::Zero(2 * size);
    for (Index d = 0; d < size; ++d) {
      unit(d) = std::sqrt(places.variance(row, d));
      start(d) = places.mean(row, d);
      start(size + d) = std::log(unit(d));
    }
    const auto bound = [&](const Vector& move, Vector& gradient) {
      const double value = row_bound(state, paths, y, row, start + unit.cwiseProduct(move), gradient, scratch);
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
      places.mean(row, d) = found(d);
      places.variance(row, d) = std::exp(2 * found(size + d));
    }
  });
  return places;
}

inline void check_places(const Marginals& places, Index dimensions) {
  check_inputs(view(places.mean), dimensions);
  const Matrix& variance = places.variance;
  if (variance.rows() != places.mean.rows() || variance.cols() != dimensions) {
    fail("the places' variance is ", variance.rows(), " x ", variance.cols(), ", but their mean is ",
         places.mean.rows(), " x ", dimensions, "; give one variance for each mean");
  }
  check_finite(view(variance), "the places' variance");
  for (Index i = 0; i < variance.size(); ++i) {
    if (variance(i) >= 0) continue;
    fail("the places' variance has ", variance(i), " at row ", i % variance.rows(), ", column ", i / variance.rows(),
         "; give zero or more");
  }
}

/// The moments of y when x is Gaussian.
template <Precision T>
Prediction decode(const DeepState<T>& state, const Marginals& places) {
  const Head& head = state.head;
  check_places(places, head.inputs());
  const Paths<T> paths(state, state.draw_count);
  const Index rows = places.mean.rows();
  Prediction result;
  resize(result, rows, head.outputs());
  Workers().run(rows, product_of(rows, paths.count(), state.operations_per_row({})), [&](Index row, Scratch& scratch) {
    const View<double> x =
        paths.inputs(places.mean.row(row).transpose(), places.variance.row(row).transpose().cwiseSqrt(), scratch);
    Pass<T> pass(state.layers, *state.factors, scratch);
    const Beliefs beliefs = paths.latents(pass, x, Wanted::variance, scratch);
    for (Index column = 0; column < head.targets(); ++column) {
      write_moments(head, row, {head.belief(beliefs, 0, column), paths.count()}, result, scratch);
    }
    if (result.mean.row(row).allFinite() && result.variance.row(row).allFinite()) return;
    fail<NumericalError>("the prediction at row ", row, " is not finite; the kernel or the mean overflows there");
  });
  return result;
}

}  // namespace gpstack::detail
