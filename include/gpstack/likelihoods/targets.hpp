// A likelihood meets its targets: they are checked, and its parameters and latents take their scales from them.
#pragma once

#include <algorithm>
#include <cmath>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "gpstack/likelihoods/likelihood.hpp"

namespace gpstack::detail {

inline bool is_count(double y) { return y >= 0 && y == std::floor(y); }

/// Each row has a single 1, among zeros.
inline bool is_one_hot(View<const double> targets) {
  for (Index i = 0; i < targets.rows; ++i) {
    double ones = 0;
    for (Index j = 0; j < targets.cols; ++j) {
      if (targets(i, j) != 0 && targets(i, j) != 1) return false;
      ones += targets(i, j);
    }
    if (ones != 1) return false;
  }
  return targets.rows > 1 && targets.cols > 1;
}

/// Returns the values of one column in order, without the missing ones.
inline std::vector<double> sorted_targets(const Matrix& targets, Index column) {
  std::vector<double> values;
  for (Index i = 0; i < targets.rows(); ++i) {
    if (!std::isnan(targets(i, column))) values.push_back(targets(i, column));
  }
  std::sort(values.begin(), values.end());
  return values;
}

template <Likelihood L>
std::string name_of(const L& likelihood) {
  if constexpr (requires { likelihood.describe(); }) {
    return std::string(likelihood.describe());
  } else {
    return "custom";
  }
}

template <Likelihood L>
void check_targets(const L& likelihood, View<const double> targets, Index first_row) {
  for (Index i = 0; i < targets.rows; ++i) {
    for (Index j = 0; j < targets.cols; ++j) {
      const double y = targets(i, j);
      bool valid = std::isfinite(y) && (!Counts<L> || is_count(y));
      if constexpr (requires { likelihood.accepts(y); }) valid = valid && likelihood.accepts(y);
      if (valid || std::isnan(y)) continue;
      std::string expected = Counts<L> ? "counts: whole numbers from 0" : "finite values that it can produce";
      if constexpr (requires { likelihood.expects(); }) expected = likelihood.expects();
      fail("the target in row ", first_row + i, targets.cols > 1 ? text(", column ", j) : "", " is ", y, "; the ",
           name_of(likelihood), " likelihood expects ", expected);
    }
  }
}

/// A parameter with one value for all columns, or one for each.
inline void start_by_column(Parameter& parameter, std::string_view name, const Vector& guess, const Vector& unit) {
  check_count(parameter, name, guess.size(), "target column");
  parameter.start_at(guess);
  parameter.measure_in(unit);
}

inline void start_noise(Parameter& parameter, std::string_view name, const LikelihoodStart& start) {
  const Vector variance = start.scales.spread.cwiseAbs2();
  start_by_column(parameter, name, start.noise_share * variance, variance);
}

inline bool is_variance(const Named& entry) { return entry.role.about == Role::About::outputs && entry.logarithmic(); }

/// For what a likelihood's own `initialize` left out. A variance starts as noise does, other positive values at 1, and
/// the rest at 0.
inline void start_by_role(const Named& entry, const LikelihoodStart& start) {
  Parameter& parameter = *entry.parameter;
  const Index columns = start.scales.size();
  if (is_variance(entry)) {
    if (!parameter.has_unit() || !parameter.is_set()) start_noise(parameter, entry.name, start);
  } else {
    parameter.start_at(Vector::Constant(columns, entry.logarithmic() ? 1 : 0));
  }
  check_count(parameter, entry.name, columns, "target column");
}

/// If E[y | f] is f plus a constant, the latent has the targets' scales. Otherwise its unit is 1, and it is centred
/// where the link gives the targets' mean, or else at 0.
template <Likelihood L>
Scales probe_link(const L& likelihood, const Scales& targets) {
  Scratch scratch;
  Scales scales = Scales::standard(targets.size());
  for (Index j = 0; j < targets.size(); ++j) {
    const double zero = 0;
    const RowMarginal marginal{.mean = &zero, .variance = &zero, .column = j};
    const auto link = [&](double f) {
      if constexpr (HasMoments<L, double>) {
        return moments_given(likelihood, f, Site<double>(marginal, scratch)).mean;
      } else {
        return likelihood.expected_moments(Site<double>({.mean = &f, .variance = &zero, .column = j}, scratch)).mean;
      }
    };
    const double centre = targets.centre(j);
    const double distant = 10 * (std::abs(centre) + targets.spread(j));
    const auto is_straight = [&](double f) { return std::abs(link(f) - link(0) - f) <= 1e-6 * std::abs(f); };
    if (is_straight(distant) && is_straight(-distant)) {
      scales.centre(j) = centre - link(0);
      scales.spread(j) = targets.spread(j);
      continue;
    }
    for (int doubling = 0; doubling < 60; ++doubling) {
      double below = -std::ldexp(1.0, doubling);
      double above = -below;
      if (link(below) > link(above)) std::swap(below, above);
      if (!(link(below) < centre && centre < link(above))) continue;
      for (int halving = 0; halving < 60; ++halving) {
        scales.centre(j) = 0.5 * (below + above);
        (link(scales.centre(j)) < centre ? below : above) = scales.centre(j);
      }
      break;
    }
  }
  return scales;
}

template <Likelihood L>
LatentLayout start_likelihood(L& likelihood, const LikelihoodStart& start) {
  if constexpr (requires { requires std::same_as<decltype(likelihood.initialize(start)), LatentLayout>; }) {
    return likelihood.initialize(start);
  } else {
    std::vector<Named> entries;
    if constexpr (Visitable<L>) entries = parameters_of(likelihood, "likelihood.");
    for (const Named& entry : entries) {
      if (is_variance(entry)) entry.parameter->measure_in(Matrix());  // forgets the unit of earlier targets
    }
    if constexpr (requires { likelihood.initialize(start); }) likelihood.initialize(start);
    for (const Named& entry : entries) start_by_role(entry, start);
    return {.scales = probe_link(likelihood, start.scales)};
  }
}

}  // namespace gpstack::detail
