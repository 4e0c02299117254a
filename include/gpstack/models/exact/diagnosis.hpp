// Whether an exact GP can be trusted: its arithmetic, and after a fit, how each row is predicted from the others.
#pragma once

#include <cmath>
#include <limits>

#include "gpstack/models/diagnosis/refits.hpp"
#include "gpstack/models/exact/state.hpp"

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

/// The relative error of a solve is about the condition number times ε, and may be as much as `doubt`.
template <Precision T>
void check_arithmetic(const ExactState<T>& state, double doubt, FitReport& report) {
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
    warn(report, Warning::noise_too_small, "the noise is too small for this data: rows with the same or nearly the ",
         "same input have different targets, so jitter stands in for noise and row ", worst, " is missed by ",
         rounded(miss, 3), "; let the noise be learned");
  }
  if (report.condition_number * double{std::numeric_limits<T>::epsilon()} > doubt) {
    warn(report, Warning::ill_conditioned, "K + noise has a condition number of about ",
         rounded(report.condition_number, 2),
         ", so the evidence and the smallest variances may keep fewer than three digits; ",
         std::is_same_v<T, float> ? "use double" : "bound the noise from below");
  }
}

/// What the other rows believe of each row's latents. With R = (K + noise)⁻¹, the variance is v = 1 / Rᵢᵢ − noiseᵢ, and
/// the mean is the posterior's less v αᵢ. Under the Laplace approximation the noise is 1 / W.
template <Precision T>
Marginals latents_left_out(const ExactState<T>& state) {
  const Data& data = *state.data;
  const Head& head = state.head;
  const Solution<T>& solution = *state.solution;
  Workers workers;
  InverseFactor<T> inverse(data.rows());
  inverse.invert(solution.factor, workers);
  const Vector diagonal = inverse.inverse_diagonal();
  const bool gaussian = head.likelihood->traits().gaussian;
  Marginals f{data.y, data.y};
  for (Index i = 0; i < data.rows(); ++i) {
    const double noise = gaussian
                             ? (head.likelihood->noise()() + data.noise_at(i, 0)) / std::pow(head.output_scale(0), 2)
                             : 1 / curvature_weight(head.likelihood->curvature(data.y(i), solution.mode(i)));
    double variance = std::max(1 / diagonal(i) - noise, 0.0);
    if (!gaussian) variance = std::min(variance, solution.jitter_unit);  // It is all rounding where W is tiny.
    for (Index d = 0; d < data.y.cols(); ++d) {
      const double scale = head.output_scale(d);
      const double weight{solution.weights.view()(i, d)};
      f.mean(i, d) = gaussian ? data.y(i, d) - scale * weight / diagonal(i) : solution.mode(i) - variance * weight;
      f.variance(i, d) = scale * scale * variance;
    }
  }
  return f;
}

template <Precision T>
void diagnose_fit(ExactState<T>& state, const FitOptions& options, FitReport& report) {
  const Data& data = *state.data;
  const Head& head = state.head;
  const ParameterList parameters(state);
  Marginals f = latents_left_out(state);
  const Matrix residuals = residuals_of(head, data, f);
  const ErrorSize error = ErrorSize::of(head, residuals);
  // Clean data always ends ill conditioned, and its rows show that no harm was done. Otherwise rounding matters once it
  // nears the noise.
  check_arithmetic(state, error.typical < 0.05 ? HUGE_VAL : 0.05, report);
  if (options.steps == 0) return;
  check_bounds(parameters, report);
  if (!check_repeated_rows<T>(head, state.kernel, data, report)) {
    check_enough_rows(head, data, learned_count(parameters), error, report);
  }
  check_strays(head, data, report);
  // A row that is left out still has its say in the parameters, and in which of many starts is kept.
  check_against_a_constant(head, data, f, 10,
                           "the rows may be too few or too far apart to show it; try more rows or another kernel",
                           report);
  check_residuals(head, data, residuals, "add a term with a shorter lengthscale, or free what is fixed", report);
  check_targets_are_alike<T>(head, state.kernel, data, report);
}

}  // namespace gpstack::detail
