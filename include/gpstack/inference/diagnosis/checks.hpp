// The checks that any model's fit goes through. They need only its parameters, and what it predicts at its own rows.
#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "gpstack/inference/common/fit_options.hpp"
#include "gpstack/inference/common/marginals.hpp"
#include "gpstack/inference/search/agreement.hpp"
#include "gpstack/inference/search/outliers.hpp"
#include "gpstack/linalg/principal.hpp"
#include "gpstack/optimize/coordinates.hpp"

namespace gpstack::detail {

/// What messages call a target column.
inline std::string target_name(const Head& head, Index column) {
  return head.targets() > 1 ? text("column ", column, " of y") : "y";
}

/// Adam never quite rests on a bound, so within 0.1% counts.
inline void check_bounds(const ParameterList& parameters, FitReport& report) {
  for (const Named& entry : parameters) {
    const Rules& rules = entry.parameter->rules();
    if (!entry.learned() || !rules.bounded() || rules.lower == rules.upper) continue;
    std::vector<Coordinate> coordinates;
    append_coordinates(coordinates, entry);
    for (const Coordinate& c : coordinates) {
      const auto is_at = [&](double bound) { return std::abs(c.of(bound) - c.of(*c.value)) < 1e-3; };
      if (!is_at(rules.lower) && !is_at(rules.upper)) continue;
      const bool low = is_at(rules.lower);
      warn(report, Warning::at_bound, entry.name, " has ended at its ", low ? "lower" : "upper", " bound of ",
           low ? rules.lower : rules.upper, ", so the data would take it further; widen the bound, or fix the value ",
           "if that is what you mean");
      break;
    }
  }
}

/// The mean gain in log density, in nats, of predicting a target column from each row's marginals `f` and not from
/// their pooled mean and variance. A constant gains nothing, under any likelihood. It scores up to 1,024 rows.
inline double gain_over_a_constant(const Head& head, const Data& data, Marginals& f, Index column) {
  Marginals pooled{Matrix(1, head.latents()), Matrix(1, head.latents())};
  for (Index l = 0; l < head.latents(); ++l) {
    pool(view(f.mean).col_range(l, 1), view(f.variance).col_range(l, 1), pooled.mean(l), pooled.variance(l));
  }
  Scratch scratch;
  double gain = 0;
  double count = 0;
  for (const Index i : permuted_rows(data.rows(), 1024)) {
    const auto density = [&](Marginals& of, Index row) {
      const Scratch::Frame frame(scratch);
      const RowMarginal marginal =
          head.marginal({view(of.mean), view(of.variance)}, row, column, data.noise_at(i, column));
      return head.likelihood->log_density(data.y(i, column), {marginal}, scratch);
    };
    if (std::isnan(data.y(i, column))) continue;
    // One row that is badly missed must not hide all that the others gain.
    gain += std::max(density(f, i) - density(pooled, 0), -3.0);
    ++count;
  }
  return gain / std::max(count, 1.0);
}

/// Warns if no target column is predicted better than by a constant. A fit to pure noise gains about a nat in all for
/// each of its degrees of freedom, so more is asked of a row when rows are few. A target that never varies is exempt.
inline void check_against_a_constant(const Head& head, const Data& data, Marginals& f, double freedoms,
                                     std::string_view remedy, FitReport& report) {
  const double least = 0.01 + std::min(0.15, freedoms / static_cast<double>(data.rows()));
  bool judged = false;
  for (Index column = 0; column < head.targets(); ++column) {
    if (!varies(view(data.y).col_range(column, 1))) continue;
    if (gain_over_a_constant(head, data, f, column) > least) return;
    judged = true;
  }
  if (judged) {
    warn(report, Warning::no_better_than_constant,
         "the fit is no better than a constant: the inputs may say nothing about the targets, or ", remedy);
  }
}

/// y − E y for each of the model's outputs. For classes, y is the indicator of each, and the latents are taken at their
/// means: doubt about them moves all the probabilities of a class one way, which would pass for unfitted detail. It is
/// 0 where y was not measured.
inline Matrix residuals_of(const Head& head, const Data& data, Marginals f) {
  if (head.likelihood->traits().classifier) f.variance.setZero();
  const Index outputs = head.layout.outputs;
  Matrix residuals(data.rows(), head.outputs());
  Scratch scratch;
  std::vector<Moments<double>> moments(to_size(outputs));
  for (Index column = 0; column < head.targets(); ++column) {
    for (Index i = 0; i < data.rows(); ++i) {
      const Scratch::Frame frame(scratch);
      head.likelihood->moments({head.marginal({view(f.mean), view(f.variance)}, i, column)}, moments, scratch);
      for (Index o = 0; o < outputs; ++o) {
        const double y = outputs > 1 ? (data.y(i, column) == static_cast<double>(o) ? 1 : 0) : data.y(i, column);
        residuals(i, column * outputs + o) = std::isnan(data.y(i, column)) ? 0 : y - moments[to_size(o)].mean;
      }
    }
  }
  return residuals;
}

/// Agreement counts if it is beyond chance, strong, and at least 0.3% of the target's variance. Returns how many target
/// columns have it. Under heavy tails outliers are expected, and are pulled in: they would hide agreement, or feign it
/// by moving the centre.
inline Index check_residuals(const Head& head, const Data& data, Matrix residuals, std::string_view remedy,
                             FitReport& report) {
  if (!view(residuals).all_finite()) return 0;
  for (Index d = 0; d < residuals.cols() && head.likelihood->traits().scale_mixture; ++d) {
    const double limit = outlier_limit(view(residuals).col_range(d, 1));
    for (Index i = 0; i < residuals.rows(); ++i) residuals(i, d) = std::clamp(residuals(i, d), -limit, limit);
  }
  const std::vector<Agreement> agreements =
      clearest_agreements(standardised(data.x, head.input_scales.get()), residuals);
  Index count = 0;
  for (Index column = 0; column < head.targets(); ++column) {
    const auto own = agreements.begin() + column * head.layout.outputs;
    const double spread = head.likelihood->traits().classifier ? 0.5 : head.target_scales.spread(column);
    const auto found = std::find_if(own, own + head.layout.outputs, [spread](const Agreement& agreement) {
      return agreement.score > 4 && agreement.correlation > 0.25 && agreement.covariance > 0.003 * spread * spread;
    });
    if (found == own + head.layout.outputs || count++ > 0) continue;
    warn(report, Warning::structured_residuals, "the errors in ", target_name(head, column), " of rows that are close",
         found->column && data.x.cols() > 1 ? text(" in column ", *found->column, " of X") : "", " agree (correlation ",
         rounded(found->correlation, 2), "), so there is detail that the model treats as noise; ", remedy);
  }
  return count;
}

/// Warns if outliers make up a third of the variance under Gaussian noise. Other likelihoods have tails of their own.
inline void check_strays(const Head& head, const Data& data, FitReport& report) {
  if (!head.likelihood->traits().gaussian || data.known_noise.size() > 0) return;
  const std::vector<Index> strays = lone_strays(data, head.input_scales.get());
  const Matrix misses = standardised(rows_of(data.y, strays), head.target_scales.get());
  if (3 * dot(entries(misses), entries(misses)) < static_cast<double>(data.rows())) return;
  const auto is_nearer = [](double a, double b) { return std::abs(a) < std::abs(b); };
  const Index worst = std::max_element(misses.data(), misses.data() + misses.size(), is_nearer) - misses.data();
  warn(report, Warning::stray_targets, target_name(head, worst / misses.rows()), " has a value, ",
       rows_of(data.y, strays)(worst),
       ", far from all others, and Gaussian noise lets it sway the fit; correct it, or ", "use StudentT");
}

/// Warns of outliers that lie within the range of y, and so show only in the residuals. Such a row is missed by 4.5
/// predicted deviations, and by over twice as much as the nearest other row, which spares a jump or a kink. They are
/// reported if they make up a third of the noise.
inline void check_stray_residuals(const Head& head, const Data& data, Marginals& f, const Matrix& residuals,
                                  FitReport& report) {
  if (!head.likelihood->traits().gaussian || report.warns(Warning::stray_targets)) return;
  const Matrix x = standardised(data.x, head.input_scales.get());
  Scratch scratch;
  for (Index d = 0; d < head.targets(); ++d) {
    Index worst = 0;
    Index count = 0;
    double squares = 0;
    for (Index i = 0; i < data.rows(); ++i) {
      Moments<double> y;
      head.likelihood->moments({head.marginal({view(f.mean), view(f.variance)}, i, d, data.noise_at(i, d))}, {&y, 1},
                               scratch);
      const double miss = std::abs(residuals(i, d));
      const double z = miss / std::sqrt(y.aleatoric + y.epistemic);
      // A miss is the kernel's fault where the noise is the lesser doubt, or where the targets have next to none.
      if (!(z > 4.5) || y.aleatoric < y.epistemic || miss < 0.02 * head.target_scales.spread(d)) continue;
      const Index nearest = nearest_other_row(x, i);
      if (std::isnan(data.y(nearest, d)) || miss < 2 * std::abs(residuals(nearest, d))) continue;
      squares += z * z;
      if (count++ == 0 || miss > std::abs(residuals(worst, d))) worst = i;
    }
    if (3 * squares < static_cast<double>(observed_count(view(data.y).col_range(d, 1))) || count == 0) continue;
    return warn(report, Warning::stray_targets, target_name(head, d), " is ", data.y(worst, d), " where about ",
                rounded(data.y(worst, d) - residuals(worst, d)), " is expected, and Gaussian noise lets such outliers ",
                "sway the fit and widen all error bars; correct them",
                data.known_noise.size() > 0 ? "" : ", or use StudentT");
  }
}

/// How many numbers of these parameters are learned.
inline Index learned_count(const ParameterList& parameters) { return Coordinates(parameters).size(); }

/// The learned Gaussian noise of column 0 as a share of its variance, or 1 if there is none to speak of. Beside known
/// noise, it is rightly zero.
inline double learned_noise_share(const Head& head, const Data& data) {
  if (!head.likelihood->traits().gaussian || !head.likelihood->noise().is_learned()) return 1;
  if (data.known_noise.size() > 0) return 1;
  return head.likelihood->noise()() / std::pow(head.target_scales.spread(0), 2);
}

/// The size of the residuals of column 0, as shares of the target's deviation. The two agree for Gaussian noise.
struct ErrorSize {
  double root_mean_square{};
  /// This comes from the median, so that rows at the edges and strays do not count.
  double typical{};

  static ErrorSize of(const Head& head, const Data& data, const Matrix& residuals) {
    Vector sizes(observed_count(view(data.y).col_range(0, 1)));
    for (Index i = 0, n = 0; i < data.rows(); ++i) {
      if (!std::isnan(data.y(i, 0))) sizes(n++) = std::abs(residuals(i, 0)) / head.target_scales.spread(0);
    }
    const double mean_square = dot(sizes, sizes) / static_cast<double>(sizes.size());
    return {std::sqrt(mean_square), median_of({sizes.data(), to_size(sizes.size())}) / 0.6745};
  }
};

/// Error bars take the parameters as known, which is far from true when each rests on a few rows. And with few rows, or
/// with a rough kernel, the evidence may prefer a function that passes through the noise. That shows as a noise far
/// below the errors of predicting rows from the others, if those errors are as even as noise. A model that has no such
/// errors to show is judged by the count alone. The limits were chosen on the problems of `benchmarks/default_fits`.
inline void check_enough_rows(const Head& head, const Data& data, Index parameters,
                              const std::optional<ErrorSize>& left_out, FitReport& report) {
  const Index rows = data.rows();
  const Index values = observed_count(entries(data.y)) + data.slope_count();
  const ErrorSize error = left_out.value_or(ErrorSize{});
  const bool noiseless = std::sqrt(learned_noise_share(head, data)) < 0.1 * error.typical;
  const bool very_few = values <= 2 * parameters && (!left_out || rows < 3 || error.root_mean_square > 0.01);
  if (very_few || (values < 4 * parameters && noiseless && error.typical > 0.05)) {
    warn(report, Warning::too_few_rows, rows, rows == 1 ? " row is" : " rows are", " too few to settle ", parameters,
         " parameters, so the error ",
         "bars are likely to be too narrow; average over them by fitting an ExactGP, SeriesGP or NeighbourGP with "
         "{.samples = 16}, or add rows");
  } else if (noiseless && error.typical > std::max(0.02, 0.8 * error.root_mean_square)) {
    warn(
        report, Warning::memorised_noise, "the learned noise is near zero, yet rows are predicted from the others ",
        "with errors of about ", rounded(error.typical * head.target_scales.spread(0)), ", so noise may have been ",
        "taken for detail, and the error bars be too narrow at the rows' own inputs; if the data has noise, fix it or ",
        "bound it from below");
  }
}

}  // namespace gpstack::detail
