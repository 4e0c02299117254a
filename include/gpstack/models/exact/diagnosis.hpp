// Whether an exact GP's numbers can be trusted.
#pragma once

#include <cmath>
#include <limits>

#include "gpstack/models/exact/state.hpp"
#include "gpstack/models/fit_options.hpp"

namespace gpstack::detail {

/// Of K + noise with its diagonal scaled to 1, which is what governs the accuracy of a Cholesky solve. Two rounds of
/// power iteration at each end of the spectrum give the order of magnitude in O(n²).
template <Precision T>
double condition_number(const Factor<T>& factor) {
  using Column = Eigen::Matrix<T, Eigen::Dynamic, 1>;
  const Index n = factor.size();
  if (n == 0) return 1;
  Column root = Column::Zero(n);
  for (Index p = 0; p < factor.count(); ++p) {
    add_row_dots<T>(root.data() + factor.rows(p).first, factor.panel(p), factor.panel(p));
  }
  root = root.cwiseSqrt();

  Column high = Column::Ones(n);
  Column low(n);
  fill_normal<T>({low.data(), n, 1, n}, 0);
  for (int round = 0; round < 2; ++round) {
    low = low.normalized().cwiseProduct(root).eval();
    factor.solve_columns({low.data(), n, 1, n});
    low = low.cwiseProduct(root);
    const Column scaled = high.normalized().cwiseQuotient(root);
    Column inner = Column::Zero(n);
    high.setZero();
    for (Index p = 0; p < factor.count(); ++p) {
      add_transposed_product<T>(inner.data(), factor.panel(p), scaled.data() + factor.rows(p).first, 1);
    }
    for (Index p = 0; p < factor.count(); ++p) {
      add_product<T>(high.data() + factor.rows(p).first, factor.panel(p), inner.data(), 1, 1);
    }
    high = high.cwiseQuotient(root);
  }
  return std::max(1.0, double{high.norm()} * double{low.norm()});
}

template <Precision T>
void diagnose(const ExactState<T>& state, FitReport& report) {
  const Solution<T>& solution = *state.solution;
  report.jitter = solution.jitter;
  report.condition_number = condition_number(solution.factor);

  // Jitter acts as noise, so the mean misses row i by jitter · αᵢ.
  const View<const T> weights = solution.weights.view();
  Index worst = 0;
  double miss = 0;
  for (Index d = 0; d < weights.cols; ++d) {
    for (Index i = 0; i < weights.rows; ++i) {
      const double here = solution.jitter * solution.jitter_unit * std::abs(double{weights(i, d)});
      if (here > miss) worst = i;
      miss = std::max(miss, here);
    }
  }
  if (miss > 1e-3 * state.head.layout.scales.spread(0)) {
    report.warnings.push_back(
        text("the noise is too small for this data: rows with the same or nearly the same input "
             "have different targets, so jitter stands in for noise and row ",
             worst, " is missed by ", rounded(miss, 3), "; let the noise be learned"));
  }
  if (report.condition_number * double{std::numeric_limits<T>::epsilon()} > 1e-3) {
    report.warnings.push_back(text("K + noise has a condition number of about ", rounded(report.condition_number, 2),
                                   ", so the evidence and the smallest variances may keep fewer than three digits; ",
                                   std::is_same_v<T, float> ? "use double" : "bound the noise from below"));
  }
}

}  // namespace gpstack::detail
