// The rows as the trials see them. Two things need a pilot model: the effects of many categories, and the noise that
// missing cells add.
#pragma once

#include <algorithm>
#include <memory>
#include <utility>

#include "gpstack/automatic/columns.hpp"
#include "gpstack/text/recipe.hpp"

namespace gpstack::detail {

struct Features {
  Encoding encoding{};
  /// Their known noise is the user's alone.
  Data rows{};
  /// The same with the noise of missing cells added, for a likelihood that takes known noise.
  Matrix known_noise{};
};

/// The targets with their gaps at the centre, or an indicator for each of the first classes.
inline Matrix pilot_targets(const Table& table) {
  const Matrix& y = table.rows.y;
  Matrix targets(y.rows(), table.classes > 0 ? std::min<Index>(table.classes - 1, 4) : y.cols());
  for (Index d = 0; d < targets.cols(); ++d) {
    for (Index i = 0; i < y.rows(); ++i) {
      const double indicator = y(i, 0) == static_cast<double>(d) ? 1 : 0;
      targets(i, d) = table.classes > 0 ? indicator : (std::isnan(y(i, d)) ? table.target_scales.centre(d) : y(i, d));
    }
  }
  return targets;
}

inline Regression plain_regression() {
  return {Matern52{}, head_of(ConstantMean{}, Gaussian{}), cholesky_solver<double>(), {}};
}

/// A quick exact GP, on a few hundred of the rows.
inline std::shared_ptr<const Posterior> pilot_of(const Data& rows) {
  Regression pilot = plain_regression();
  pilot.fit(rows.subset(permuted_rows(rows.rows(), 300)), {.steps = 20});
  return pilot.posterior();
}

/// A category's effect is the sum of its rows' residuals over (their count + λ), where λ is the ratio of the variance
/// within categories to that between them. This writes the effects on one target into feature `d` of the column's
/// codes, and takes them from the residuals. Where hardly any category repeats, as among ids, they stay at zero.
inline void find_effects(const Data& rows, Index j, Index d, View<double> residuals, ColumnCode& column) {
  Matrix sums = Matrix::Zero(column.levels.size(), ColumnCode::parts);
  Matrix counts = sums;
  const auto each_row = [&](FunctionRef<void(double& residual, Index level, Index part)> use) {
    for (Index i = 0; i < rows.rows(); ++i) {
      const Index level = column.level_of(rows.x(i, j));
      if (level >= 0) use(residuals(i, 0), level, ColumnCode::part_of(rows.x, rows.y, i));
    }
  };
  double squares = 0;
  each_row([&](double& residual, Index level, Index part) {
    sums(level, part) += residual;
    counts(level, part) += 1;
    squares += residual * residual;
  });
  const auto total = [](const Matrix& of, Index level) { return view(of).row_range(level, 1).sum(); };
  double unexplained = squares;
  for (Index c = 0; c < sums.rows(); ++c) unexplained -= std::pow(total(sums, c), 2) / total(counts, c);
  const double repeats = view(counts).sum() - static_cast<double>(sums.rows());
  if (repeats < 20 || squares == 0) return;
  const double within = unexplained / repeats;
  const double lambda = std::max(within / std::max(squares / view(counts).sum() - within, within / 100), 1e-3);

  const auto without = [&](Index level, Index part) -> double& {
    return column.training_codes(level, part * column.width() + d);
  };
  for (Index c = 0; c < sums.rows(); ++c) {
    column.codes(c, d) = total(sums, c) / (total(counts, c) + lambda);
    for (Index part = 0; part < ColumnCode::parts; ++part)
      without(c, part) = (total(sums, c) - sums(c, part)) / (total(counts, c) - counts(c, part) + lambda);
  }
  each_row([&](double& residual, Index level, Index part) { residual -= without(level, part); });
}

/// Codes each column of many categories by what they add to a pilot that cannot see them.
inline void code_by_effects(const Table& table, const Matrix& targets, Encoding& encoding) {
  const auto has_many = [](const ColumnCode& column) { return column.levels.size() > most_indicators; };
  if (std::ranges::none_of(encoding.columns, has_many)) return;
  const Matrix blind = encoding(table.rows.x);
  Matrix residuals = targets;
  add_scaled<double>(view(residuals), view(predict_latents(*pilot_of({blind, targets}), blind, std::nullopt).mean), -1);
  for (Index j = 0; j < encoding.inputs(); ++j) {
    ColumnCode& column = encoding.columns[to_size(j)];
    if (!has_many(column)) continue;
    set_zero(column.training_codes, column.levels.size(), ColumnCode::parts * column.width());
    for (Index d = 0; d < column.width(); ++d) find_effects(table.rows, j, d, view(residuals).col_range(d, 1), column);
  }
  find_donors(encoding, table.rows.x);
}

inline Features features_of_table(const Table& table, bool straightened) {
  const Matrix targets = pilot_targets(table);
  Features features{encoding_of(table, straightened, targets.cols())};
  code_by_effects(table, targets, features.encoding);
  features.rows = {features.encoding.for_training(table.rows.x, table.rows.y), table.rows.y, table.rows.known_noise};
  Data noisy{{}, table.rows.y, table.rows.known_noise};
  if (table.classes == 0 && !view(table.rows.x).all_finite()) {
    const EncodedPosterior pilot(std::make_shared<Encoding>(features.encoding), pilot_of({features.rows.x, targets}));
    add_doubt(pilot, table.rows.x, noisy);
  }
  features.known_noise = std::move(noisy.known_noise);
  return features;
}

}  // namespace gpstack::detail
