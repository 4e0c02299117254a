// Predictions of any model: in blocks of rows, on all threads, in bounded memory.
#pragma once

#include <optional>
#include <string_view>

#include "gpstack/core/limits.hpp"
#include "gpstack/core/threads.hpp"
#include "gpstack/models/state.hpp"

namespace gpstack::detail {

/// Calls `use` with each block of rows and the beliefs about its latents.
inline void for_each_block(const ModelState& state, const Matrix& x, const Query& query,
                           FunctionRef<void(Range, Beliefs, Scratch&)> use) {
  check_inputs(view(x), state.head.inputs());
  const Index step = state.block_rows(query);
  const double operations = product_of(x.rows(), state.operations_per_row(query));
  Workers().run(divide_up(x.rows(), step), operations, [&](Index block, Scratch& scratch) {
    const Range rows = Range::piece(block, step, x.rows());
    const View<const double> points = view(x).row_range(rows.first, rows.count);
    const Beliefs beliefs = Beliefs::zeros(rows.count * query.components(), state.head.latents(), scratch);
    state.believe(points, query, beliefs, scratch);
    if (query.term) {
      state.head.rescale(beliefs);
    } else {
      state.head.to_latents(points, beliefs, scratch);
    }
    for (Index l = 0; l < beliefs.mean.cols; ++l) {
      for (Index i = 0; i < beliefs.mean.rows; ++i) {
        if (std::isfinite(beliefs.mean(i, l) + beliefs.variance(i, l))) continue;
        fail<NumericalError>("the prediction at row ", rows.first + i / query.components(),
                             " is not finite; the kernel or the mean overflows or is undefined there");
      }
    }
    use(rows, beliefs, scratch);
  });
}

/// Calls `use` with the predictive mixture of each row and target column.
inline void for_each_target(const ModelState& state, const Matrix& x, const Matrix& draws,
                            FunctionRef<void(Index row, Index column, Mixture, Scratch&)> use) {
  const Index components = draws.rows();
  for_each_block(state, x, {&draws}, [&](Range rows, Beliefs beliefs, Scratch& scratch) {
    for (Index column = 0; column < state.head.targets(); ++column) {
      for (Index i = 0; i < rows.count; ++i) {
        const Scratch::Frame frame(scratch);
        use(rows.first + i, column, {state.head.belief(beliefs, i * components, column), components}, scratch);
      }
    }
  });
}

/// One number for each row and target column.
inline Matrix map_targets(const ModelState& state, const Matrix& x,
                          FunctionRef<double(Index row, Index column, Mixture, Scratch&)> value) {
  Matrix result(x.rows(), state.head.targets());
  for_each_target(state, x, state.draws, [&](Index row, Index column, Mixture mixture, Scratch& scratch) {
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

inline Prediction predict(const ModelState& state, const Matrix& x) {
  Prediction prediction;
  resize(prediction, x.rows(), state.head.outputs());
  for_each_target(state, x, state.draws, [&](Index row, Index, Mixture mixture, Scratch& scratch) {
    write_moments(state.head, row, mixture, prediction, scratch);
  });
  // The aleatoric variance of a heavy-tailed likelihood may rightly be infinite.
  for (Index i = 0; i < prediction.mean.size(); ++i) {
    if (std::isfinite(prediction.mean(i) + prediction.epistemic(i)) && !std::isnan(prediction.aleatoric(i))) continue;
    fail<NumericalError>("the prediction at row ", i % x.rows(), " is not finite; the moments of y overflow there, ",
                         "far from the data, so use predict_f");
  }
  return prediction;
}

/// The mean and variance of an even mixture of Gaussians, from a column of each.
inline void pool(View<const double> means, View<const double> variances, double& mean, double& variance) {
  mean = means.mean();
  double spread = 0;
  for (Index c = 0; c < means.rows; ++c) spread += (means(c, 0) - mean) * (means(c, 0) - mean);
  variance = variances.mean() + spread / static_cast<double>(means.rows);
}

inline Marginals predict_latents(const ModelState& state, const Matrix& x, const Query& query) {
  Marginals result{Matrix(x.rows(), state.head.latents()), Matrix(x.rows(), state.head.latents())};
  const Index count = query.components();
  for_each_block(state, x, query, [&](Range rows, Beliefs beliefs, Scratch&) {
    for (Index l = 0; l < beliefs.mean.cols; ++l) {
      for (Index i = 0; i < rows.count; ++i) {
        pool(beliefs.mean.block(i * count, l, count, 1), beliefs.variance.block(i * count, l, count, 1),
             result.mean(rows.first + i, l), result.variance(rows.first + i, l));
      }
    }
  });
  return result;
}

inline Marginals predict_latents(const ModelState& state, const Matrix& x, std::optional<Index> term) {
  return predict_latents(state, x, Query{&state.draws, term});
}

/// Along the one path that takes each hidden layer's mean.
inline Marginals latents_through_means(const ModelState& state, const Matrix& x) {
  const Matrix means = base_draws(1, state.hidden_width());
  return predict_latents(state, x, Query{&means});
}

inline Matrix log_density(const ModelState& state, const Data& data) {
  state.head.check_targets(data.y);
  return map_targets(state, data.x, [&](Index row, Index column, Mixture mixture, Scratch& scratch) {
    mixture.first.known_noise = data.noise_at(row, column);
    return state.head.likelihood->log_density(data.y(row, column), mixture, scratch);
  });
}

/// Here y is any real number, even for counts.
inline Matrix cdf(const ModelState& state, const Data& data) {
  if (data.y.cols() != state.head.targets()) state.head.check_targets(data.y);
  return map_targets(state, data.x, [&](Index row, Index column, Mixture mixture, Scratch& scratch) {
    mixture.first.known_noise = data.noise_at(row, column);
    return state.head.likelihood->cdf(data.y(row, column), mixture, scratch);
  });
}

inline void check_probability(double value, std::string_view name) {
  if (!(value > 0 && value < 1)) fail(name, " is ", value, "; give a number between 0 and 1, such as 0.95");
}

inline Matrix quantile(const ModelState& state, const Matrix& x, double probability) {
  check_probability(probability, "quantile: the probability");
  return map_targets(state, x, [&](Index, Index, Mixture mixture, Scratch& scratch) {
    return state.head.likelihood->quantile(probability, mixture, scratch);
  });
}

inline Interval interval(const ModelState& state, const Matrix& x, double level) {
  check_probability(level, "interval: the level");
  Interval result{.upper = Matrix(x.rows(), state.head.targets())};
  result.lower = map_targets(state, x, [&](Index row, Index column, Mixture mixture, Scratch& scratch) {
    result.upper(row, column) = state.head.likelihood->quantile((1 + level) / 2, mixture, scratch);
    return state.head.likelihood->quantile((1 - level) / 2, mixture, scratch);
  });
  return result;
}

/// Entry [draw][layer]. The last layer's values are the latents.
inline std::vector<std::vector<Matrix>> sample_layers(const ModelState& state, const Matrix& x,
                                                      const SampleOptions& options) {
  check_inputs(view(x), state.head.inputs());
  if (options.count < 0) fail("sample_f: count is ", options.count, "; give 0 or more");
  const Index columns = state.hidden_width() + state.head.latents();
  check_memory(8 * (product_of(x.rows(), x.rows()) + product_of(options.count, x.rows() + 16, columns)),
               text(options.count, " joint draws at ", x.rows(), " points"), "use fewer points or draws");
  std::vector<std::vector<Matrix>> draws = state.sample(x, options);
  Scratch scratch;
  for (std::vector<Matrix>& layers : draws) state.head.to_latents(view(x), {view(layers.back())}, scratch);
  return draws;
}

}  // namespace gpstack::detail
