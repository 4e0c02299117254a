// A posterior on features, seen from the table's own columns.
#pragma once

#include <memory>
#include <utility>
#include <vector>

#include "gpstack/inference/common/marginals.hpp"
#include "gpstack/inference/encoded/encoding.hpp"
#include "gpstack/means/basic.hpp"

namespace gpstack::detail {

/// The features of one row that must have slopes.
inline View<double> encoded_point(const Encoding& encoding, View<const double> x, std::string_view taker,
                                  Scratch& scratch) {
  const View<double> z = scratch.matrix<double>(1, encoding.features());
  encoding.encode(x, z);
  if (!z.all_finite()) fail(taker, ": x has a missing cell or a new category, and so no slopes; fill it in");
  return z;
}

/// The chain rule: adds derivatives by the features at one row x to those by the table's columns. A category has none.
/// Variances of derivatives take the power 2.
inline void add_table_slopes(const Encoding& encoding, View<const double> x, View<const double> dz, View<double> dx,
                             int power = 1) {
  encoding.each_column([&](Index j, const ColumnCode& column, Index first) {
    for (Index i = 0; i < dx.rows && !column.is_category(); ++i)
      dx(i, j) += dz(i, first) * std::pow(column.slope(x(0, j)), power);
  });
}

/// Its g are the latent functions f of the inner posterior, so its head adds nothing but the likelihood.
///
/// A row with unknown cells is predicted at their conditional mean, and the variance of the mean of f over the donors
/// is added to that of f. Where every such cell has a flag, training has taught the model what to expect of such rows.
/// Otherwise the mean of f is moved to its average over the donors.
class EncodedPosterior final : public Posterior {
 public:
  EncodedPosterior(std::shared_ptr<const Encoding> encoding, std::shared_ptr<const Posterior> inner)
      : Posterior(inner->spec, head_for(inner->head, encoding->inputs()), inner->draws),
        encoding_(std::move(encoding)),
        inner_(std::move(inner)),
        through_means_(hidden_width() > 0 ? base_draws(1, hidden_width()) : draws) {}

  void marginals(View<const double> x, const Query& query, MarginalViews out, Scratch& scratch) const override {
    const Scratch::Frame frame(scratch);
    const View<double> z = scratch.matrix<double>(x.rows, encoding_->features());
    encoding_->encode(x, z);
    const MarginalViews doubt = MarginalViews::zeros(x.rows, head.latents(), scratch);
    if (!query.term) write_doubt(x, z, doubt, scratch);
    encoding_->impute(z, scratch);
    inner_->latent_marginals(z, query, out, scratch);
    if (query.term) return;
    for (Index l = 0; l < out.mean.cols; ++l) {
      for (Index i = 0; i < out.mean.rows; ++i) {
        out.mean(i, l) += doubt.mean(i / query.components(), l);
        if (out.variance) out.variance(i, l) += doubt.variance(i / query.components(), l);
      }
    }
  }

  void differentiate(View<const double> x, const Query& query, Scratch& scratch, UseMarginals use) const override {
    const Scratch::Frame frame(scratch);
    const View<double> z = encoded_point(*encoding_, x, "Predictor", scratch);
    inner_->differentiate(z, query, scratch, [&](MarginalViews marginals, Pullback pull_back) {
      inner_->head.to_latents(z, marginals, scratch);
      use(marginals, [&](MarginalViews adjoint, View<double> dx) {
        const Scratch::Frame inner(scratch);
        const View<double> dz = scratch.zeros<double>(1, z.cols);
        inner_->head.to_latents_backward(z, adjoint, dz, spec->unused_gradient(scratch), scratch);
        pull_back(adjoint, dz);
        add_table_slopes(*encoding_, x, dz, dx);
      });
    });
  }

  /// The unknown cells of different rows are independent.
  std::vector<std::vector<Matrix>> sample(const Matrix& x, const SampleOptions& options) const override {
    const Matrix z = (*encoding_)(x);
    const Marginals doubt = doubt_at(x);
    std::vector<std::vector<Matrix>> result = inner_->sample(z, options);
    Random random(key_of(options.seed, encoding_->inputs()));
    Scratch scratch;
    for (std::vector<Matrix>& layers : result) {
      Matrix& f = layers.back();
      inner_->head.to_latents(view(z), {view(f)}, scratch);
      for (Index i = 0; i < f.size() && !options.prior; ++i)
        f(i) += doubt.mean(i) + std::sqrt(doubt.variance(i)) * random.normal();
    }
    return result;
  }

  Matrix covariance(const Matrix& x, Index latent) const override {
    Matrix result = inner_->covariance((*encoding_)(x), latent);
    result *= inner_->head.scale_of(latent) * inner_->head.scale_of(latent);
    const Marginals doubt = doubt_at(x);
    for (Index i = 0; i < x.rows(); ++i) result(i, i) += doubt.variance(i, latent);
    return result;
  }

  void add_cross_covariances(View<const double> x, double weight, View<double> sum, Scratch& scratch) const override {
    const Scratch::Frame frame(scratch);
    const View<double> z = scratch.matrix<double>(1, encoding_->features());
    encoding_->encode(x, z);
    encoding_->impute(z, scratch);
    inner_->add_cross_covariances(z, weight, sum, scratch);
  }

  PathMaker paths(const SampleOptions& options) const override {
    return [this, inner = inner_->paths(options)](std::uint64_t key, Index component) {
      return std::make_shared<EncodedPath>(encoding_, inner(key, component));
    };
  }

  SlopeMarginals slope_marginals(Index latent) const override {
    return [this, inner = inner_->slope_marginals(latent)](View<const double> x, MarginalViews out, Scratch& scratch) {
      const View<double> z = encoded_point(*encoding_, x, "predict_gradient_f", scratch);
      const MarginalViews by_features = MarginalViews::zeros(out.mean.rows, z.cols, scratch);
      inner(z, by_features, scratch);
      out.mean.fill(0);
      out.variance.fill(0);
      add_table_slopes(*encoding_, x, by_features.mean, out.mean);
      add_table_slopes(*encoding_, x, by_features.variance, out.variance, 2);
    };
  }

  /// A column's step is that of its feature where the code is steepest.
  Regularity regularity() const override {
    Regularity all = inner_->regularity();
    const Vector inner = std::exchange(all.steps, Vector(encoding_->inputs()));
    encoding_->each_column([&](Index j, const ColumnCode& column, Index first) {
      all.steps(j) = column.is_category() ? 0 : inner(first) / column.slope(column.origin);
    });
    return all;
  }

  Index block_rows(const Query& query) const override { return inner_->block_rows(query); }
  double operations_per_row(const Query& query) const override { return inner_->operations_per_row(query); }
  Matrix typical_input() const override {
    Matrix x(1, encoding_->inputs());
    encoding_->each_column([&](Index j, const ColumnCode& column, Index first) {
      const double feature = encoding_->donors(0, first) * column.spread + column.centre;
      x(j) = column.is_category() ? column.levels(0) : (column.softness > 0 ? column.origin : feature);
    });
    return x;
  }

  /// Returns what each row's unknown cells add to the mean and the variance of its latents.
  Marginals doubt_at(const Matrix& x) const {
    constexpr Index step = 16;
    Marginals doubt{Matrix::Zero(x.rows(), head.latents()), Matrix::Zero(x.rows(), head.latents())};
    Workers().run(divide_up(x.rows(), step), product_of(x.rows(), 1e4), [&](Index block, Scratch& scratch) {
      const auto [first, count] = Range::piece(block, step, x.rows());
      const View<double> z = scratch.matrix<double>(count, encoding_->features());
      encoding_->encode(view(x).row_range(first, count), z);
      write_doubt(view(x).row_range(first, count), z,
                  {view(doubt.mean).row_range(first, count), view(doubt.variance).row_range(first, count)}, scratch);
    });
    return doubt;
  }

 private:
  struct EncodedPath final : Path {
    EncodedPath(std::shared_ptr<const Encoding> by, std::shared_ptr<const Path> of)
        : encoding(std::move(by)), inner(std::move(of)) {}

    void evaluate(View<const double> x, View<double> value, View<double> jacobian, Scratch& scratch) const override {
      const Scratch::Frame frame(scratch);
      const View<double> z = encoded_point(*encoding, x, "FunctionDraw", scratch);
      const View<double> by_features = jacobian ? scratch.matrix<double>(value.cols, z.cols) : jacobian;
      inner->evaluate(z, value, by_features, scratch);
      jacobian.fill(0);
      add_table_slopes(*encoding, x, by_features, jacobian);
    }

    std::shared_ptr<const Encoding> encoding;
    std::shared_ptr<const Path> inner;
  };

  static std::shared_ptr<const Head> head_for(const Head& inner, Index inputs) {
    auto own = std::make_shared<Head>(
        Head{erase_mean(ZeroMean{}), inner.likelihood, 1.0, {}, inner.target_scales, inner.layout, inner.takes_gaps});
    own->input_scales.keep(Scales::standard(inputs));
    own->takes_missing_inputs = true;
    return own;
  }

  bool is_flagged(View<const double> row) const {
    for (Index j = 0; const ColumnCode& column : encoding_->columns) {
      const double cell = row(0, j++);
      if (std::isnan(cell) ? !column.flagged : column.is_category() && column.level_of(cell) < 0) return false;
    }
    return true;
  }

  void write_doubt(View<const double> x, View<const double> z, MarginalViews doubt, Scratch& scratch) const {
    const Index donors = encoding_->donors.rows();
    const Index paths = through_means_.rows();
    for (Index i = 0; i < x.rows; ++i) {
      if (z.row_range(i, 1).all_finite()) continue;
      const Scratch::Frame frame(scratch);
      const View<double> filled = scratch.matrix<double>(donors, z.cols);
      encoding_->fill(z.row_range(i, 1), filled, scratch);
      const MarginalViews f{scratch.zeros<double>(donors * paths, head.latents())};
      inner_->latent_marginals(filled, {&through_means_}, f, scratch);
      for (Index l = 0; l < head.latents(); ++l) {
        const auto mean_of = [&](Index first, Index count) {
          return f.mean.block(first * paths, l, count * paths, 1).mean();
        };
        const double average = mean_of(1, donors - 1);
        for (Index k = 1; k < donors; ++k)
          doubt.variance(i, l) += std::pow(mean_of(k, 1) - average, 2) / static_cast<double>(donors - 1);
        if (!is_flagged(x.row_range(i, 1))) doubt.mean(i, l) = average - mean_of(0, 1);
      }
    }
  }

  std::shared_ptr<const Encoding> encoding_;
  std::shared_ptr<const Posterior> inner_;
  /// The donors take one path through any hidden layers.
  Matrix through_means_;
};

}  // namespace gpstack::detail
