// The posterior of a series at many times together: its covariance, and draws from it.
#pragma once

#include <algorithm>
#include <cmath>
#include <memory>
#include <vector>

#include "gpstack/core/limits.hpp"
#include "gpstack/core/threads.hpp"
#include "gpstack/inference/common/draws.hpp"
#include "gpstack/inference/series/queries.hpp"

namespace gpstack::detail {

/// A query's covariance g with the state says all that later tiles need of it: in the next one it is a query with
/// k = U g, u = 0 and v = A g, and its covariance with a new query there starts at gᵀ u.
inline Matrix series_covariance(const Smoother& series, const AnyKernel& kernel, const Matrix& x) {
  const Index m = x.rows();
  check_memory(product_of(m, 3 * m + 6 * series.space->states, 8), text("a covariance at ", m, " points"),
               "use fewer points; predict and sample take linear time and memory");
  const FlushSubnormals flush;
  Scratch scratch;
  const SortedQueries sorted(view(x), series.space->column(), scratch);
  const Matrix in_order = rows_of(x, {sorted.rows.begin(), sorted.rows.end()});
  const View<const double> features = features_of<double>(kernel, view(in_order), scratch);
  TileFilter filter(*series.space, *series.line, series.columns(), scratch);
  Matrix lower(m, m);
  Matrix propagated(m, series.space->states);
  for (Index done = 0, tile = m > 0 ? series.line->tile_at(sorted.times[0]) : 0; done < m; ++tile) {
    const Scratch::Frame frame(scratch);
    const Index count = sorted.count_in(*series.line, tile, done, m);
    const View<const double> earlier = view(propagated).row_range(0, done);
    series.replay(filter, tile);
    const TileQueries queries(series, filter, tile, done + count, scratch);
    multiply<double>(queries.k().row_range(0, done), earlier, filter.prior.u(), {.transposed = true});
    series.space->times_transition(queries.v().row_range(0, done), earlier, filter.prior.a(), {.transposed = true});
    queries.set_times(done, sorted.times.subspan(to_size(done), to_size(count)));
    queries.explain();

    const View<double> own = view(lower).block(done, 0, count, done + count);
    own.fill(0);
    multiply<double>(own.col_range(0, done), queries.u().row_range(done, count), earlier, {.transposed = true});
    fill_lower<double>(kernel, features.row_range(done, count), own.col_range(done, count), scratch);
    queries.subtract_explained(own, {done, count});
    done += count;
    view(propagated).row_range(0, done).assign(queries.v());
  }
  Matrix result(m, m);
  for (Index j = 0; j < m; ++j) {
    lower(j, j) = std::max(lower(j, j), 0.0);
    for (Index i = j; i < m; ++i) {
      result(sorted.rows[to_size(i)], sorted.rows[to_size(j)]) = lower(i, j);
      result(sorted.rows[to_size(j)], sorted.rows[to_size(i)]) = lower(i, j);
    }
  }
  return result;
}

/// Draws from the prior along a timeline, one for each generator, a tile at a time.
class PriorDraws {
 public:
  PriorDraws(const StateSpace& space, const AnyKernel& kernel, std::vector<Random>& generators)
      : space_(space), kernel_(kernel), generators_(generators) {}

  /// The state at the origin has mean 0 and covariance I − `explained`.
  Matrix along(const Timeline& line, View<const double> explained) {
    const Index d = space_.states;
    const Index count = std::ssize(generators_);
    Matrix covariance(d, d);
    set_identity(view(covariance));
    add_scaled<double>(view(covariance), explained, -1);
    Matrix state = Matrix::Zero(d, count);
    add_noise(view(state), root_of(covariance, Vector::Ones(d)));

    Matrix draws(line.times().size(), count);
    TilePrior prior(space_, line, scratch_);
    Matrix regression;
    Matrix root;
    for (Index tile = 0; tile < line.tiles(); ++tile) {
      const auto [first, n] = line.rows(tile);
      if (!prior.serves(tile)) {
        // Given the state before the tile, [f; x′] has the mean Φ x and the covariance [K, Vᵀ; V, I] − Φ Φᵀ.
        prior.move_to(tile);
        regression = stacked(copy_of(prior.u()), copy_of(prior.a()));
        covariance = Matrix::Zero(n + d, n + d);
        view(covariance).block(0, 0, n, n).assign(prior.k());
        view(covariance).block(n, 0, d, n).assign(prior.v());
        set_identity(view(covariance).block(n, n, d, d));
        Vector units(n + d);
        for (Index i = 0; i < n + d; ++i) units(i) = covariance(i, i) > 0 ? covariance(i, i) : 1e-100;
        multiply<double>(view(covariance), view(regression), view(regression),
                         {.scale = -1, .accumulate = true, .transposed = true, .result = Shape::lower});
        root = root_of(covariance, units);
      }
      const Scratch::Frame frame(scratch_);
      const View<double> next = scratch_.matrix<double>(n + d, count);
      multiply<double>(next, view(regression), view(state));
      add_noise(next, root);
      view(draws).row_range(first, n).assign(next.row_range(0, n));
      view(state).assign(next.row_range(n, d));
    }
    return draws;
  }

 private:
  /// These covariances are singular, so each variable gains the least share of its prior variance that works.
  Matrix root_of(const Matrix& covariance, const Vector& units) const {
    const Vector floors = Vector::Zero(units.size());
    Matrix root;
    least_jitter<double>(kernel_, 1, 1e-13, [&](double share) {
      root = covariance;
      for (Index i = 0; i < units.size(); ++i) root(i, i) += share * units(i);
      return cholesky<double>(view(root), floors.data());
    });
    return root;
  }
  void add_noise(View<double> values, const Matrix& root) {
    const Scratch::Frame frame(scratch_);
    const View<double> normals = scratch_.matrix<double>(values.rows, values.cols);
    for (Index j = 0; j < values.cols; ++j)
      std::generate_n(normals.col(j), values.rows, [&] { return generators_[to_size(j)].normal(); });
    multiply<double>(values, view(root), normals, {.accumulate = true, .left = Shape::lower});
  }

  const StateSpace& space_;
  const AnyKernel& kernel_;
  std::vector<Random>& generators_;
  Scratch scratch_;
};

/// Draws of the posterior less its mean, one to a column, by Matheron's rule: a draw from the prior, less the posterior
/// mean that it would give if it were read, with noise, at the rows. Rows before the first query's tile enter through
/// the filter's message, so a forecast reads none.
inline Matrix series_deviations(const Smoother& series, const AnyKernel& kernel, const Matrix& x, Index count,
                                const SampleOptions& options) {
  Matrix result(x.rows(), count);
  if (x.rows() == 0) return result;
  const FlushSubnormals flush;
  Workers workers;
  Scratch scratch;
  const Index d = series.space->states;
  const SortedQueries sorted(view(x), series.space->column(), scratch);
  const Index tile = options.prior ? series.line->tiles() : series.line->tile_at(sorted.times[0]);
  const Index first = series.line->rows(tile).first;
  const Index n = series.noise.size() - first;
  const double origin = std::min(series.line->time_before(first), sorted.times[0]);

  Smoother later;
  later.space = series.space;
  later.line = std::make_shared<Timeline>(copy_of(view(series.line->times()).row_range(first, n)), origin,
                                          series.line->tile_rows());
  later.noise = copy_of(view(series.noise).row_range(first, n));
  // The rows and then the queries, and their positions once they are merged in order of time.
  const Matrix times = stacked(Matrix(later.line->times()), copy_of({sorted.times.data(), x.rows(), 1, x.rows()}));
  const std::vector<Index> order = order_of(view(times));
  const Timeline merged(rows_of(times, order), origin, series.line->tile_rows());

  const Index batch = std::clamp<Index>((Index{1} << 23) / times.size(), 1, 64);
  for (Index done = 0; done < count; done += batch) {
    const View<double> out = view(result).col_range(done, std::min(batch, count - done));
    std::vector<Random> generators;
    generators.reserve(to_size(out.cols));
    for (Index j = 0; j < out.cols; ++j) generators.emplace_back(key_of(options.seed, done + j));
    Matrix message = Matrix::Zero(d + out.cols, d);
    if (!options.prior) view(message).row_range(0, d).assign(series.filtered(tile).row_range(0, d));
    const Matrix prior = PriorDraws(*series.space, kernel, generators).along(merged, view(message).row_range(0, d));

    resize(later.residuals, n, out.cols);
    for (Index j = 0; j < out.cols; ++j) {
      for (Index at = 0; const Index i : order) {
        const double value = prior(at++, j);
        if (i < n) later.residuals(i, j) = -value - std::sqrt(later.noise(i)) * generators[to_size(j)].normal();
        if (i >= n) out(sorted.rows[to_size(i - n)], j) = value;
      }
    }
    if (n == 0) continue;
    if (!later.filter(message, workers)) fail<NumericalError>("sample: the covariance is not positive definite");
    later.smooth({}, workers);
    Matrix correction(x.rows(), out.cols);
    series_marginals(later, {}, view(x), {view(correction)}, scratch);
    out.add(view(correction));
  }
  return result;
}

}  // namespace gpstack::detail
