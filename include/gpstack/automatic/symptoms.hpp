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
    const Matrix x = rows_of(features, rows);
    // The means take the place of known noise, so that `observed` picks their rows too.
    const Data all{standardised(x, Scales::of(x)), errors, means};
    Symptoms found;
    for (Index d = 0; d < errors.cols(); ++d) {
      const auto [inputs, own_errors, own_means, no_slopes] = all.observed(d);
      if (inputs.rows() > 1 && view(own_errors).all_finite())
        found.add(inputs, standard(own_errors), standard(own_means));
    }
    return found;
  }

 private:
  static Matrix standard(const Matrix& column) { return standardised(column, Scales::of(column)); }

  /// Looks at one target. Under Gaussian noise the three statistics are about standard normal.
  void add(const Matrix& x, const Matrix& errors, const Matrix& means) {
    const double root = std::sqrt(static_cast<double>(errors.rows()));
    Matrix sizes = errors;
    double third = 0;
    double fourth = 0;
    for (Index i = 0; i < errors.rows(); ++i) {
      sizes(i) = std::min(std::abs(errors(i)), 3.0);
      third += std::pow(errors(i), 3) / root / std::sqrt(6.0);
      fourth += (std::pow(errors(i), 4) - 3) / root / std::sqrt(24.0);
    }
    sizes = standard(sizes);
    const double trend = std::abs(dot(view(sizes), view(means))) / root;
    heavy_tails = heavy_tails || fourth > std::max(3.0, root / 5);
    skew = skew || std::abs(third) > 3 || trend > 2.5;
    uneven_noise = uneven_noise || trend > 3 || clearest_agreements(x, sizes).front().score > 3;
  }
};

}  // namespace gpstack::detail
