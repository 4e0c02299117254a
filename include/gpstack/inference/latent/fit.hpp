// Fitting a deep GP whose inputs are unknown: where the rows start, and then the loop that every deep GP runs.
#pragma once

#include <algorithm>
#include <cmath>
#include <utility>

#include "gpstack/inference/latent/inputs.hpp"
#include "gpstack/inference/search/space.hpp"
#include "gpstack/inference/variational/fit.hpp"
#include "gpstack/linalg/principal.hpp"

namespace gpstack::detail {

inline void check_training_rows(const Matrix& y) {
  if (y.rows() == 0) fail("fit: Y has no rows; give at least one");
  if (y.cols() == 0) fail("fit: Y has no columns; give at least one");
  check_finite(view(y), "Y", true);
  for (Index d = 0; d < y.cols(); ++d) {
    if (is_unobserved(view(y).col_range(d, 1)))
      fail("fit: column ", d, " of Y has no observed value; remove the column");
  }
}

inline Matrix with_missing_as(double stand_in, Matrix y) {
  for (Index i = 0; i < y.size(); ++i) y(i) = std::isnan(y(i)) ? stand_in : y(i);
  return y;
}

/// A hash of Y's values and of where they are missing. It has 53 bits, so that a `Parameter` can hold it exactly.
inline double key_of_rows(const Matrix& y) {
  return static_cast<double>(fingerprint(with_missing_as(2 * largest_magnitude, y)) >> 11U);
}

/// Whether Y is the data that the embedding was learned on. A key may come from a file, so the rows are counted too.
inline bool belongs_to(const Embedding& known, const Matrix& y) {
  return known.mean.value().rows() == y.rows() && known.rows_key.size() == 1 && known.rows_key() == key_of_rows(y);
}

/// The starting latent means: Y's principal components, with a missing value at its column's mean. Each is scaled to
/// the prior's unit variance, since one that starts small is switched off before the layers can use it, and never
/// returns. Dimensions beyond Y's rank start at zero.
inline Matrix principal_inputs(const Matrix& y, const Scales& scales, Index dimensions) {
  constexpr double rounding = 1e-6;
  const Matrix standard = with_missing_as(0, standardised(y, scales));
  const Matrix scores = times(standard, principal_directions(standard, std::min(dimensions, y.cols())));
  Matrix inputs = Matrix::Zero(y.rows(), dimensions);
  for (Index d = 0; d < scores.cols(); ++d) {
    const View<const double> column = view(scores).col_range(d, 1);
    const double deviation = std::sqrt(dot(column, column) / static_cast<double>(y.rows()));
    if (deviation > rounding) add_scaled<double>(view(inputs).col_range(d, 1), column, 1 / deviation);
  }
  return inputs;
}

/// Lengthens each dimension's lengthscale by the ratio of the first component's deviation to its own, up to fourfold.
/// The kernel then starts with the distances that the rows have in Y, in which the minor components count for little.
inline void weigh_components(AnyKernel& kernel, const Matrix& inputs, const Summary& rows) {
  const Matrix standard = with_missing_as(0, standardised(rows.sample.data.y, rows.targets));
  const Matrix loadings = times(transposed(view(standard)), rows_of(inputs, rows.sample.ids));
  for (const Named& entry : parameters_of(kernel)) {
    Parameter& length = *entry.parameter;
    const bool is_length = entry.role.about == Role::About::inputs && entry.logarithmic() && !entry.columns;
    if (!is_length || !is_open(entry) || length.size() != inputs.cols()) continue;
    for (Index d = 0; d < length.size(); ++d) {
      const double ratio = loadings.col(0).norm() / loadings.col(d).norm();
      length.mutable_value()(d) *= ratio < 4 ? ratio : 4;
    }
  }
}

/// A latent input gets a gradient only when its row is in the batch, and the layers must keep up as the latent inputs
/// rearrange. So the batch and the step sizes are larger than a `DeepGP`'s.
inline FitOptions with_latent_defaults(FitOptions options, Index rows, bool gaussian) {
  options.batch = options.batch.value_or(1024);
  options.rate = options.rate.value_or(0.05);
  if (gaussian && options.objective == Objective::elbo && *options.batch >= rows) {
    options.natural_rate = options.natural_rate.value_or(0.5);
  }
  return options;
}

/// The rows of Y, with their starting latent means in the place of x, on the scale of the prior. Those only serve to
/// start the layers: the ELBO ignores a batch's x, and draws it from the embedding.
class LatentRows final : public TrainingRows {
 public:
  LatentRows(const Matrix& y, const Matrix& start, const Scales& scales)
      : rows_({start, y, no_known_noise_}), summary_(rows_.summary()) {
    summary_.inputs = Scales::standard(start.cols());
    summary_.targets = scales;
  }

  const Summary& summary() const override { return summary_; }
  void check(const LikelihoodInterface& likelihood) const override { rows_.check(likelihood); }
  double fill(Index step, Index size, std::uint64_t seed, IndexedRows& batch) override {
    return rows_.fill(step, size, seed, batch);
  }

 private:
  Matrix no_known_noise_;
  RowsInMemory rows_;
  Summary summary_;
};

class LatentMethod final : public VariationalMethod {
 public:
  /// `inputs` are where the rows start, and `key` tells these rows from others.
  LatentMethod(LayeredSpec spec, LatentRows& rows, const FitOptions& options, const Matrix& inputs, double key)
      : VariationalMethod(std::move(spec), rows, options), inputs_(inputs), key_(key) {}

 protected:
  void start(LayeredSpec& spec, const Summary& rows, std::uint64_t seed, bool afresh,
             const FitOptions&) const override {
    Embedding& embedding = spec.embedding.value();
    embedding.mean.start_at(inputs_);
    embedding.variance.start_at(Matrix::Constant(inputs_.rows(), inputs_.cols(), 0.1));
    embedding.rows_key.mutable_value() = one_by_one(key_);
    // With a noise of its own, a column that never varies would outweigh all the others in the bound.
    for (const Named& entry : ParameterList(spec.head)) {
      const bool is_noise =
          spec.head.likelihood->traits().gaussian && entry.parameter == &spec.head.likelihood->noise();
      if (is_noise && embedding.common_unit)
        entry.parameter->start_at(defaults::noise_share * std::pow(rows.targets.spread(0), 2));
    }
    initialize(spec, rows, seed);
    if (afresh && spec.layers.size() == 1 && !embedding.mean.is_given())
      weigh_components(spec.layers[0].kernel, inputs_, rows);
  }
  void judge(const LayeredPosterior& posterior, const Summary& rows, FitReport& report) const override {
    Marginals f = latents_through_means(posterior, rows_of(posterior.parts->embedding->mean.value(), rows.sample.ids));
    check_learning(*posterior.parts, rows.sample.data, f, report);
  }

 private:
  const Matrix& inputs_;
  double key_;
};

}  // namespace gpstack::detail
