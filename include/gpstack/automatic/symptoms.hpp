// What the held-out errors of a model with Gaussian noise say of that noise. Each remedy is dear, so it is tried only
// where its symptom shows.
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "gpstack/automatic/verdict.hpp"
#include "gpstack/inference/search/agreement.hpp"

namespace gpstack::detail {

struct Symptoms {
  bool heavy_tails{};
  /// The errors are skewed, or their size follows the mean.
  bool skew{};
  /// Their size follows the mean, or is alike in neighbouring rows.
  bool uneven_noise{};

  static Symptoms of(const std::vector<Verdict>& verdicts, const std::vector<Fold>& folds, const Matrix& features) {
    Rows rows;
    Matrix errors(0, verdicts.front().errors.cols());
    Matrix means = errors;
    for (std::size_t f = 0; f < verdicts.size(); ++f) {
      rows.insert(rows.end(), folds[f].test.begin(), folds[f].test.end());
      errors = stacked(errors, verdicts[f].errors);
      means = stacked(means, verdicts[f].means);
    }
    Symptoms found;
    if (!view(errors).all_finite()) return found;
    errors = standardised(errors, Scales::of(errors));
    Matrix sizes = errors;
    for (Index i = 0; i < sizes.size(); ++i) sizes(i) = std::min(std::abs(errors(i)), 3.0);
    sizes = standardised(sizes, Scales::of(sizes));
    means = standardised(means, Scales::of(means));

    // Under Gaussian noise the three statistics are about standard normal.
    const double root = std::sqrt(static_cast<double>(errors.rows()));
    for (Index d = 0; d < errors.cols(); ++d) {
      double third = 0;
      double fourth = 0;
      for (Index i = 0; i < errors.rows(); ++i) {
        third += std::pow(errors(i, d), 3) / root / std::sqrt(6.0);
        fourth += (std::pow(errors(i, d), 4) - 3) / root / std::sqrt(24.0);
      }
      const double trend = std::abs(dot(view(sizes).col_range(d, 1), view(means).col_range(d, 1))) / root;
      found.heavy_tails = found.heavy_tails || fourth > std::max(3.0, root / 5);
      found.skew = found.skew || std::abs(third) > 3 || trend > 2.5;
      found.uneven_noise = found.uneven_noise || trend > 3;
    }
    const Matrix x = rows_of(features, rows);
    for (const Agreement& agreement : clearest_agreements(standardised(x, Scales::of(x)), sizes))
      found.uneven_noise = found.uneven_noise || agreement.score > 3;
    return found;
  }
};

}  // namespace gpstack::detail
