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
  const Index n = factor.size();
  if (n == 0) return 1;
  Scratch scratch;
  const View<T> root = scratch.zeros<T>(n, 2);  // of the diagonal, and its inverse
  for (Index p = 0; p < factor.count(); ++p) {
    add_row_dots<T>(root.data + factor.rows(p).first, factor.panel(p), factor.panel(p));
  }
  for (Index i = 0; i < n; ++i) root(i, 1) = 1 / (root(i, 0) = std::sqrt(root(i, 0)));

  // The growth of x under D B D, for a diagonal D.
  const auto growth = [&](View<T> x, const T* diagonal, FunctionRef<void()> apply) {
    const auto normalise = [x] {
      double squares = 0;
      for (Index i = 0; i < x.rows; ++i) squares += double{x(i, 0)} * double{x(i, 0)};
      for (Index i = 0; i < x.rows; ++i) x(i, 0) /= static_cast<T>(std::sqrt(squares));
      return std::sqrt(squares);
    };
    double length = normalise();
    for (int round = 0; round < 2; ++round) {
      scale_rows<T>(x, x, diagonal);
      apply();
      scale_rows<T>(x, x, diagonal);
      length = normalise();
    }
    return length;
  };
  const View<T> x = scratch.matrix<T>(n, 1);
  fill_normal(x, 0);
  const double of_inverse = growth(x, root.col(0), [&] { factor.solve_columns(x); });
  x.fill(1);
  const double of_matrix = growth(x, root.col(1), [&] {
    const View<T> inner = scratch.zeros<T>(n, 1);
    for (Index p = 0; p < factor.count(); ++p) {
      add_transposed_product<T>(inner.data, factor.panel(p), x.data + factor.rows(p).first, 1);
    }
    x.fill(0);
    for (Index p = 0; p < factor.count(); ++p) {
      add_product<T>(x.data + factor.rows(p).first, factor.panel(p), inner.data, 1, 1);
    }
  });
  return std::max(1.0, of_matrix * of_inverse);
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
