// What any posterior predicts of y: moments, quantiles and joint draws.
#pragma once

#include <string_view>
#include <vector>

#include "gpstack/inference/common/marginals.hpp"

namespace gpstack::detail {

template <class = void>
Prediction predict(const Posterior& posterior, const Matrix& x) {
  check_result_memory(x.rows(), 4 * posterior.head.outputs());
  Prediction prediction;
  resize(prediction, x.rows(), posterior.head.outputs());
  for_each_target(posterior, x, posterior.draws, [&](Index row, Index, Mixture mixture, Scratch& scratch) {
    write_moments(posterior.head, row, mixture, prediction, scratch);
  });
  // The aleatoric variance of a heavy-tailed likelihood may rightly be infinite.
  for (Index i = 0; i < prediction.mean.size(); ++i) {
    if (std::isfinite(prediction.mean(i) + prediction.epistemic(i)) && !std::isnan(prediction.aleatoric(i))) continue;
    fail<NumericalError>("the prediction at row ", i % x.rows(), " is not finite; the moments of y overflow there, ",
                         "far from the data, so use predict_f");
  }
  return prediction;
}

/// P(Y ≤ y | x). Here y may be any real number, even for counts, so only the number of its columns is checked.
template <class = void>
Matrix cdf(const Posterior& posterior, const Data& data) {
  if (data.y.cols() != posterior.head.targets()) posterior.head.check_targets(data.y);
  return map_targets(posterior, data.x, posterior.draws,
                     [&](Index row, Index column, Mixture mixture, Scratch& scratch) {
                       mixture.first.known_noise = data.noise_at(row, column);
                       return posterior.head.likelihood->cdf(data.y(row, column), mixture, scratch);
                     });
}

/// Throws unless the known noise is empty, or has a variance for each row and target column.
inline void check_known_noise(const Head& head, const Matrix& x, const Matrix& known_noise) {
  if (known_noise.rows() + known_noise.cols() == 0) return;
  if (!head.likelihood->traits().takes_known_noise)
    fail("known noise needs a likelihood with Gaussian noise, but this one is ", head.likelihood->describe());
  checked_data(x, Observed{Matrix(Matrix::Zero(x.rows(), head.targets())), known_noise}, false,
               head.takes_missing_inputs);
}

inline void check_probability(double value, std::string_view name) {
  if (!(value > 0 && value < 1)) fail(name, " is ", value, "; give a number between 0 and 1, such as 0.95");
}

template <class = void>
Matrix quantile(const Posterior& posterior, const Matrix& x, double probability, const Matrix& known_noise) {
  check_known_noise(posterior.head, x, known_noise);
  check_probability(probability, "quantile: the probability");
  return map_targets(posterior, x, posterior.draws, [&](Index row, Index column, Mixture mixture, Scratch& scratch) {
    if (known_noise.size() > 0) mixture.first.known_noise = known_noise(row, column);
    return posterior.head.likelihood->quantile(probability, mixture, scratch);
  });
}

template <class = void>
Interval interval(const Posterior& posterior, const Matrix& x, double level, const Matrix& known_noise) {
  check_known_noise(posterior.head, x, known_noise);
  check_probability(level, "interval: the level");
  check_result_memory(x.rows(), 2 * posterior.head.targets());
  Interval result{.upper = Matrix(x.rows(), posterior.head.targets())};
  result.lower =
      map_targets(posterior, x, posterior.draws, [&](Index row, Index column, Mixture mixture, Scratch& scratch) {
        if (known_noise.size() > 0) mixture.first.known_noise = known_noise(row, column);
        result.upper(row, column) = posterior.head.likelihood->quantile((1 + level) / 2, mixture, scratch);
        return posterior.head.likelihood->quantile((1 - level) / 2, mixture, scratch);
      });
  return result;
}

inline void check_output(std::string_view verb, Index output, Index count) {
  if (output < 0 || output >= count)
    fail(verb, ": output ", output, " does not exist; the outputs are 0 to ", count - 1);
}

/// The marginals of one latent's slopes, rows × inputs, pooled over the components.
template <class = void>
Marginals predict_slopes(const Posterior& posterior, const Matrix& x, Index latent) {
  posterior.head.check_inputs(view(x));
  check_output("predict_gradient_f", latent, posterior.head.latents());
  check_smooth("predict_gradient_f", posterior.regularity().without_gradient);
  check_result_memory(x.rows(), 2 * x.cols());
  const SlopeMarginals write = posterior.slope_marginals(latent);
  Marginals result{Matrix(x.rows(), x.cols()), Matrix(x.rows(), x.cols())};
  const double operations = product_of(x.size(), posterior.operations_per_row({&posterior.draws}));
  Workers().run(x.rows(), operations, [&](Index i, Scratch& scratch) {
    const MarginalViews own = MarginalViews::zeros(posterior.draws.rows(), x.cols(), scratch);
    write(view(x).row_range(i, 1), own, scratch);
    if (!own.mean.all_finite() || !own.variance.all_finite())
      fail<NumericalError>("the slope at row ", i, " is not finite; the kernel or the mean is undefined there");
    for (Index d = 0; d < x.cols(); ++d)
      pool(own.mean.col_range(d, 1), own.variance.col_range(d, 1), result.mean(i, d), result.variance(i, d));
  });
  return result;
}

/// Draw s depends on the seed and s alone. The draws go round the components in turn, from one that the seed picks.
template <class = void>
std::vector<std::shared_ptr<const Path>> sample_paths(const Posterior& posterior, const SampleOptions& options) {
  if (options.count < 0) fail("sample_functions: count is ", options.count, "; give 0 or more");
  if (options.frequencies < 1) fail("sample_functions: frequencies is ", options.frequencies, "; give 1 or more");
  const Index width = posterior.head.inputs() + 3 * posterior.hidden_width() + 2 * posterior.head.latents();
  check_memory(product_of(8, options.count, options.frequencies, width), text(options.count, " function draws"),
               "use fewer draws or frequencies");
  const PathMaker make = posterior.paths(options);
  const Index components = posterior.draws.rows();
  const Index first = Random(options.seed).below(components);
  std::vector<std::shared_ptr<const Path>> paths(to_size(options.count));
  Workers().run(options.count, product_of(options.count, options.frequencies, 1000), [&](Index s, Scratch&) {
    paths[to_size(s)] = make(key_of(options.seed, s), (first + s) % components);
  });
  return paths;
}

template <class = void>
Matrix latent_covariance(const Posterior& posterior, const Matrix& x, Index latent) {
  const Head& head = posterior.head;
  head.check_inputs(view(x));
  check_output("covariance_f", latent, head.latents());
  check_memory(product_of(16, x.rows(), x.rows()), text("a joint result at ", x.rows(), " points"),
               "use fewer points; predict gives each point's own variance in bounded memory");
  Matrix result = posterior.covariance(x, latent);
  for (Index i = 0; i < result.size(); ++i) result(i) *= head.scale_of(latent) * head.scale_of(latent);
  return result;
}

/// Returns joint draws, indexed [draw][layer]. The last layer's values have gone through the head, so they are f.
template <class = void>
std::vector<std::vector<Matrix>> sample_layers(const Posterior& posterior, const Matrix& x,
                                               const SampleOptions& options) {
  posterior.head.check_inputs(view(x));
  if (options.count < 0) fail("sample_f: count is ", options.count, "; give 0 or more");
  const Index columns = posterior.hidden_width() + posterior.head.latents();
  check_memory(product_of(8, options.count, x.rows() + 16, columns),
               text(options.count, " joint draws at ", x.rows(), " points"), "use fewer points or draws");
  std::vector<std::vector<Matrix>> draws = posterior.sample(x, options);
  Scratch scratch;
  for (std::vector<Matrix>& layers : draws) posterior.head.to_latents(view(x), {view(layers.back())}, scratch);
  return draws;
}

}  // namespace gpstack::detail
