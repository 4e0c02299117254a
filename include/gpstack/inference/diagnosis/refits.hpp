// Checks that fit a small regression again in another way, and compare.
#pragma once

#include <algorithm>
#include <memory>
#include <vector>

#include "gpstack/core/strays.hpp"
#include "gpstack/inference/diagnosis/checks.hpp"
#include "gpstack/inference/search/surrogate.hpp"
#include "gpstack/inference/search/survey.hpp"

namespace gpstack::detail {

/// The first of each set of rows that are equal in all inputs and targets, in their order. Values are compared to about
/// four digits of their column's spread, since a copy may have been rounded on its way. The times of a series lie
/// closer than that, and are compared exactly.
inline std::vector<Index> distinct_rows(const Data& data, std::optional<Index> time = {}) {
  std::vector<std::pair<std::uint64_t, Index>> keys(to_size(data.rows()));
  for (const Matrix* part : {&data.x, &data.y}) {
    const Matrix standard = standardised(*part, without_strays(Scales::of(*part), *part));
    for (Index i = 0; i < standard.size(); ++i) {
      auto& [key, row] = keys[to_size(i % data.rows())];
      const bool is_time = part == &data.x && time == i / data.rows();
      key = key_of(key, std::bit_cast<std::uint64_t>(is_time ? data.x(i) : std::floor(0x1p14 * standard(i) + 0.5)));
      row = i % data.rows();
    }
  }
  std::sort(keys.begin(), keys.end());
  std::vector<Index> rows;
  for (std::size_t n = 0; n < keys.size(); ++n) {
    if (n == 0 || keys[n].first != keys[n - 1].first) rows.push_back(keys[n].second);
  }
  std::sort(rows.begin(), rows.end());
  return rows;
}

/// The model that one climb reaches, from the kernel's present lengthscales, on a sample of the rows.
inline std::shared_ptr<const RegressionPosterior> refit(const RegressionSpec& like, const Data& data, Index rows) {
  const auto problem =
      surrogate(like.kernel, like.head.input_scales.get(), data.subset(random_rows(data.rows(), rows)), like.solver);
  const SearchSpace space(ParameterList(problem->spec), data.x.cols());
  Explorer explorer(problem, space, climb_steps({}));
  const Candidate end = explorer.climb(explorer.tuned(explorer.usual_start()).point);
  return std::isfinite(end.value) ? explorer.model_at(end.point) : nullptr;
}

/// A copy of a row agrees with it exactly, which is unbounded evidence for zero noise. That is harmless if the data has
/// no noise, so this refits on the distinct rows, and warns if those show much more. Returns whether it warned.
inline bool check_repeated_rows(RegressionSpec spec, const Data& data, FitReport& report) {
  const Head& head = spec.head;
  const double share = learned_noise_share(head, data);
  if (share > 1e-3) return false;
  const std::vector<Index> distinct = distinct_rows(data, spec.solver->time_column(spec.kernel));
  if (std::ssize(distinct) == data.rows() || distinct.size() < 6) return false;
  ParameterList(spec.kernel).restart();
  const auto without = refit(spec, data.subset(distinct), probe_rows);
  if (!without || learned_noise_share(without->head, *without->data) < std::max(30 * share, 1e-4)) return false;
  warn(report, Warning::repeated_rows, data.rows() - std::ssize(distinct), " of ", data.rows(),
       " rows are copies of others, which has driven the noise's deviation to ",
       rounded(std::sqrt(head.likelihood->noise()()), 2), " where the distinct rows show about ",
       rounded(std::sqrt(without->head.likelihood->noise()()), 2), "; remove the copies, or fix the noise");
  return true;
}

/// Compares the evidence of up to eight columns under one kernel and one ratio of noise with that under their own.
inline void check_targets_are_alike(const RegressionSpec& spec, const Data& data, FitReport& report) {
  constexpr Index rows = 128;
  std::vector<Index> columns;
  for (const Index d : random_rows(data.y.cols(), 8)) {
    if (varies(view(data.y).col_range(d, 1))) columns.push_back(d);
  }
  if (columns.size() < 2) return;
  const Matrix flipped = transposed(view(data.y));
  const auto evidence_of = [&](const std::vector<Index>& some) {
    const Matrix y = rows_of(flipped, some);
    const auto model = refit(spec, {data.x, transposed(view(y))}, rows);
    return model ? model->solution.evidence : std::nan("");
  };
  double gain = -evidence_of(columns);
  for (const Index d : columns) gain += evidence_of({d});
  const auto count = static_cast<double>(columns.size());
  if (gain > count * (10 + 0.25 * static_cast<double>(std::min(data.rows(), rows)))) {
    warn(report, Warning::unlike_targets, "the columns of y differ in how fast they vary or how noisy they are, but ",
         "share one kernel and one ratio of noise, so some error bars are too wide and others too narrow; give ",
         "the model {.outputs = Outputs::separate}");
  }
}

}  // namespace gpstack::detail
