// Any posterior's marginals at many rows: in blocks, on all threads, in bounded memory.
#pragma once

#include <optional>

#include "gpstack/core/limits.hpp"
#include "gpstack/core/threads.hpp"
#include "gpstack/inference/common/posterior.hpp"

namespace gpstack::detail {

inline void check_result_memory(Index rows, Index columns) {
  check_memory(product_of(8, rows, columns), text("a result for ", rows, " rows"), "ask for fewer rows at a time");
}

/// Calls `use` with each block of rows and the marginals of its latents.
inline void for_each_block(const Posterior& posterior, const Matrix& x, const Query& query,
                           FunctionRef<void(Range, MarginalViews, Scratch&)> use) {
  posterior.head.check_inputs(view(x));
  const Index step = posterior.block_rows(query);
  const double operations = product_of(x.rows(), posterior.operations_per_row(query));
  Workers().run(divide_up(x.rows(), step), operations, [&](Index block, Scratch& scratch) {
    const Range rows = Range::piece(block, step, x.rows());
    const View<const double> points = view(x).row_range(rows.first, rows.count);
    const MarginalViews marginals =
        MarginalViews::zeros(rows.count * query.components(), posterior.head.latents(), scratch);
    posterior.latent_marginals(points, query, marginals, scratch);
    for (Index l = 0; l < marginals.mean.cols; ++l) {
      for (Index i = 0; i < marginals.mean.rows; ++i) {
        if (std::isfinite(marginals.mean(i, l) + marginals.variance(i, l))) continue;
        fail<NumericalError>("the prediction at row ", rows.first + i / query.components(),
                             " is not finite; the kernel or the mean overflows or is undefined there");
      }
    }
    use(rows, marginals, scratch);
  });
}

/// Calls `use` with the predictive mixture of each row and target column.
inline void for_each_target(const Posterior& posterior, const Matrix& x, const Matrix& draws,
                            FunctionRef<void(Index row, Index column, Mixture, Scratch&)> use) {
  const Index components = draws.rows();
  for_each_block(posterior, x, {&draws}, [&](Range rows, MarginalViews marginals, Scratch& scratch) {
    for (Index column = 0; column < posterior.head.targets(); ++column) {
      for (Index i = 0; i < rows.count; ++i) {
        const Scratch::Frame frame(scratch);
        use(rows.first + i, column, {posterior.head.marginal(marginals, i * components, column), components}, scratch);
      }
    }
  });
}

/// One number for each row and target column.
inline Matrix map_targets(const Posterior& posterior, const Matrix& x, const Matrix& draws,
                          FunctionRef<double(Index row, Index column, Mixture, Scratch&)> value) {
  check_result_memory(x.rows(), posterior.head.targets());
  Matrix result(x.rows(), posterior.head.targets());
  for_each_target(posterior, x, draws, [&](Index row, Index column, Mixture mixture, Scratch& scratch) {
    result(row, column) = value(row, column, mixture, scratch);
  });
  return result;
}

inline void resize(Prediction& prediction, Index rows, Index outputs) {
  for (Matrix* member : {&prediction.mean, &prediction.variance, &prediction.epistemic, &prediction.aleatoric}) {
    resize(*member, rows, outputs);
  }
}

inline void write_moments(const Head& head, Index row, const Mixture& mixture, Prediction& out, Scratch& scratch) {
  const std::span<Moments<double>> moments = scratch.array<Moments<double>>(head.layout.outputs);
  head.likelihood->moments(mixture, moments, scratch);
  Index output = mixture.first.column * head.layout.outputs;
  for (const Moments<double>& of_output : moments) {
    out.mean(row, output) = of_output.mean;
    out.epistemic(row, output) = of_output.epistemic;
    out.aleatoric(row, output) = of_output.aleatoric;
    out.variance(row, output++) = of_output.epistemic + of_output.aleatoric;
  }
}

/// The moments of an equal mixture of Gaussians, from a column of means and one of variances: the mean of the means,
/// and the mean of the variances plus the variance of the means.
inline void pool(View<const double> means, View<const double> variances, double& mean, double& variance) {
  mean = means.mean();
  double spread = 0;
  for (Index c = 0; c < means.rows; ++c) spread += (means(c, 0) - mean) * (means(c, 0) - mean);
  variance = variances.mean() + spread / static_cast<double>(means.rows);
}

template <class = void>
Marginals predict_latents(const Posterior& posterior, const Matrix& x, const Query& query) {
  check_result_memory(x.rows(), 2 * posterior.head.latents());
  Marginals result{Matrix(x.rows(), posterior.head.latents()), Matrix(x.rows(), posterior.head.latents())};
  const Index count = query.components();
  for_each_block(posterior, x, query, [&](Range rows, MarginalViews marginals, Scratch&) {
    for (Index l = 0; l < marginals.mean.cols; ++l) {
      for (Index i = 0; i < rows.count; ++i) {
        pool(marginals.mean.block(i * count, l, count, 1), marginals.variance.block(i * count, l, count, 1),
             result.mean(rows.first + i, l), result.variance(rows.first + i, l));
      }
    }
  });
  return result;
}

inline Marginals predict_latents(const Posterior& posterior, const Matrix& x, std::optional<Index> term) {
  return predict_latents(posterior, x, Query{&posterior.draws, term});
}

/// The marginals of f when each hidden layer passes on its mean: a cheap prediction, for checks and starting values.
inline Marginals latents_through_means(const Posterior& posterior, const Matrix& x) {
  const Matrix means = base_draws(1, posterior.hidden_width());
  return predict_latents(posterior, x, Query{&means});
}

template <class = void>
Matrix log_density(const Posterior& posterior, const Data& data, const Matrix& draws) {
  posterior.head.check_targets(data.y);
  return map_targets(posterior, data.x, draws, [&](Index row, Index column, Mixture mixture, Scratch& scratch) {
    mixture.first.known_noise = data.noise_at(row, column);
    return posterior.head.likelihood->log_density(data.y(row, column), mixture, scratch);
  });
}

}  // namespace gpstack::detail
