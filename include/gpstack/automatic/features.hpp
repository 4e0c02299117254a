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
  const Scales scales = Scales::of(y);
  Matrix targets(y.rows(), table.classes > 0 ? std::min<Index>(table.classes - 1, 4) : y.cols());
  for (Index d = 0; d < targets.cols(); ++d) {
    for (Index i = 0; i < y.rows(); ++i) {
      const double indicator = y(i, 0) == static_cast<double>(d) ? 1 : 0;
      targets(i, d) = table.classes > 0 ? indicator : (std::isnan(y(i, d)) ? scales.centre(d) : y(i, d));
    }
  }
  return targets;
}

/// A quick exact GP, on a few hundred of the rows.
inline std::shared_ptr<const Posterior> pilot_of(const Data& rows) {
  Rows some(to_size(std::min<Index>(rows.rows(), 300)));
  for (Index i = 0; Index & row : some) row = permuted(i++, rows.rows(), 0);
  Regression pilot(Matern52{}, head_of(ConstantMean{}, Gaussian{}), cholesky_solver<double>(), {});
  pilot.fit(rows.subset(some), {.steps = 20});
  return pilot.posterior();
}

/// A category's effect is the sum of its rows' residuals over (their count + λ), where λ is the ratio of the variance
/// within categories to that between them. This writes the effects into `codes` and takes them from the residuals. A
/// training row's own feature leaves out a fifth of the rows, itself among them, so that it does not hold its target.
inline void find_effects(const Rows& levels, View<double> residuals, View<double> codes, View<double> features) {
  constexpr Index parts = 5;
  Matrix sums = Matrix::Zero(codes.rows, parts);
  Matrix counts = sums;
  const auto part_of = [](Index row) { return Random(key_of(row)).below(parts); };
  double squares = 0;
  for (Index i = 0; i < residuals.rows; ++i) {
    if (levels[to_size(i)] < 0) continue;
    sums(levels[to_size(i)], part_of(i)) += residuals(i, 0);
    counts(levels[to_size(i)], part_of(i)) += 1;
    squares += residuals(i, 0) * residuals(i, 0);
  }
  const auto total = [](const Matrix& of, Index level) { return view(of).row_range(level, 1).sum(); };
  double unexplained = squares;
  for (Index c = 0; c < codes.rows; ++c) unexplained -= std::pow(total(sums, c), 2) / total(counts, c);
  const double rows = view(counts).sum();
  const double within = unexplained / std::max(rows - static_cast<double>(codes.rows), 1.0);
  const double lambda = squares > 0 ? std::max(within / std::max(squares / rows - within, within / 100), 1e-3) : 1;

  for (Index c = 0; c < codes.rows; ++c) codes(c, 0) = total(sums, c) / (total(counts, c) + lambda);
  for (Index i = 0; i < residuals.rows; ++i) {
    const Index c = levels[to_size(i)];
    if (c < 0) continue;
    features(i, 0) = (total(sums, c) - sums(c, part_of(i))) / (total(counts, c) - counts(c, part_of(i)) + lambda);
    residuals(i, 0) -= features(i, 0);
  }
}

/// Codes each column of many categories by what they add to a pilot that cannot see them.
inline void code_by_effects(const Table& table, const Matrix& targets, Features& features) {
  Encoding& encoding = features.encoding;
  Matrix residuals;
  for (Index j = 0; j < encoding.inputs(); ++j) {
    ColumnCode& column = encoding.columns[to_size(j)];
    if (column.levels.size() <= most_indicators) continue;
    if (residuals.size() == 0) {
      residuals = targets;
      const Marginals f = predict_latents(*pilot_of({features.rows.x, targets}), features.rows.x, std::nullopt);
      add_scaled<double>(view(residuals), view(f.mean), -1);
    }
    Rows levels(to_size(targets.rows()));
    for (Index i = 0; Index & level : levels) level = column.level_of(table.rows.x(i++, j));
    for (Index d = 0; d < column.width(); ++d) {
      find_effects(levels, view(residuals).col_range(d, 1), view(column.codes).col_range(d, 1),
                   view(features.rows.x).col_range(encoding.first_feature(j) + d, 1));
    }
  }
  if (residuals.size() > 0) find_donors(encoding, table.rows.x);
}

inline Features features_of_table(const Table& table, bool straightened) {
  const Matrix targets = pilot_targets(table);
  Features features{encoding_of(table, straightened, targets.cols())};
  features.rows = {features.encoding(table.rows.x), table.rows.y, table.rows.known_noise};
  code_by_effects(table, targets, features);
  Data noisy{{}, table.rows.y, table.rows.known_noise};
  if (table.classes == 0 && !view(table.rows.x).all_finite()) {
    const EncodedPosterior pilot(std::make_shared<Encoding>(features.encoding), pilot_of({features.rows.x, targets}));
    add_doubt(pilot, table.rows.x, noisy);
  }
  features.known_noise = std::move(noisy.known_noise);
  return features;
}

}  // namespace gpstack::detail
