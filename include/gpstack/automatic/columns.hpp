// The parts of an encoding that follow from the inputs alone: each column's code, and the donors.
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "gpstack/automatic/table.hpp"
#include "gpstack/inference/encoded/encoding.hpp"
#include "gpstack/linalg/neighbours.hpp"
#include "gpstack/linalg/principal.hpp"

namespace gpstack::detail {

/// The mean log density of the features under their own normal distribution, with the Jacobian, up to a constant.
inline double normality(const ColumnCode& code, const std::vector<double>& values) {
  Matrix features(std::ssize(values), 1);
  double log_slopes = 0;
  for (Index i = 0; const double x : values) {
    features(i++) = code.feature(x);
    log_slopes += std::log(code.slope(x));
  }
  return log_slopes / static_cast<double>(values.size()) - std::log(Scales::of(features).spread(0));
}

/// A standardised column, whose long tail is drawn in if that makes it clearly more normal. The softness is at least
/// the distance to the third distinct value, since tied values would otherwise be spread apart without end.
inline ColumnCode straightened_code(View<const double> column) {
  const std::vector<double> all = sorted_values(column);
  const std::vector<double> distinct = distinct_values(column);
  std::vector<double> values;
  for (std::size_t i = 0; i < all.size(); i += 1 + all.size() / 2000) values.push_back(all[i]);
  ColumnCode best;
  double highest = distinct.size() > 5 ? normality(best, values) + 0.15 : HUGE_VAL;
  for (const double share : {0.0, 0.5, 1.0}) {
    if (distinct.size() <= 5) break;
    const double origin = all[static_cast<std::size_t>(share * static_cast<double>(all.size() - 1))];
    std::vector<double> distances = distinct;
    for (double& x : distances) x = std::abs(x - origin);
    std::ranges::sort(distances);
    for (const std::size_t divisor : {16U, 4U, 2U}) {
      const ColumnCode code{origin, distances[std::max<std::size_t>(distances.size() / divisor, 2)]};
      if (const double score = normality(code, values); score > highest) {
        best = code;
        highest = score;
      }
    }
  }
  Matrix features = copy_of(column);
  for (Index i = 0; i < features.size(); ++i) features(i) = best.feature(features(i));
  const Scales scales = Scales::of(features);
  best.centre = scales.centre(0);
  best.spread = scales.spread(0);
  return best;
}

/// Each category gets a feature of its own, and two share one. More than this many are coded by their effects instead.
inline constexpr Index most_indicators = 24;

/// The codes of too many categories are left at zero, in `effects` columns.
inline ColumnCode category_code(View<const double> column, Index effects) {
  std::vector<double> levels = distinct_values(column);
  if (levels.empty()) levels.push_back(0);
  const Index count = std::ssize(levels);
  const Index width = count > most_indicators ? effects : (count == 2 ? 1 : count);
  ColumnCode code{.levels = copy_of({levels.data(), count, 1, count}), .codes = Matrix::Zero(count, width)};
  for (Index c = 0; c < width && count <= most_indicators; ++c) code.codes(count - width + c, c) = 1;
  return code;
}

/// The precision of the columns, whose variances are at least those of `observed`: values that were filled in vary too
/// little. A ridge keeps it finite, and larger where rows are few. It is empty if the inverse fails.
inline Matrix precision_of(const Matrix& filled, const Scales& observed) {
  const Matrix z = standardised(filled, observed);
  const Index width = z.cols();
  Matrix root = times(transposed(view(z)), z);
  root /= static_cast<double>(z.rows());
  const double ridge = 1e-4 + static_cast<double>(width) / static_cast<double>(z.rows());
  for (Index f = 0; f < width; ++f) root(f, f) = std::max(root(f, f), 1.0) + ridge;
  if (!cholesky<double>(view(root), Vector(Vector::Zero(width)).data())) return {};
  Matrix precision = Matrix::Zero(width, width);
  for (Index f = 0; f < width; ++f) {
    precision(f, f) = 1;
    solve_vector<double>(&precision(0, f), view(root));
    solve_vector_transposed<double>(&precision(0, f), view(root));
    for (Index g = 0; g < width; ++g) precision(g, f) /= observed.spread(f) * observed.spread(g);
  }
  return precision;
}

/// Gives the encoding its donors and its precision, from some thousands of the rows. The precision and the filled cells
/// are found in turn, as by expectation maximisation. The donors are the rows with the fewest missing cells, and each
/// of those is borrowed from another row.
inline void find_donors(Encoding& encoding, const Matrix& x) {
  constexpr Index count = 64;
  constexpr Index most_regressed = 256;
  const Rows order = permuted_rows(x.rows(), 4096);
  Matrix encoded(std::ssize(order), encoding.features());
  encoding.encode(view(rows_of(x, order)), view(encoded));
  const Matrix z = copy_of(view(encoded).col_range(0, encoding.first_feature(encoding.inputs())));
  const Scales observed = Scales::of(z);

  encoding.donors = transposed(view(observed.centre));
  encoding.precision = Matrix();
  Scratch scratch;
  for (int round = 0; round < (view(z).all_finite() ? 1 : 4) && z.cols() <= most_regressed; ++round) {
    Matrix filled = z;
    encoding.impute(view(filled), scratch);
    encoding.precision = precision_of(filled, observed);
  }

  Vector gaps = Vector::Zero(z.rows());
  for (Index i = 0; i < z.size(); ++i) gaps(i % z.rows()) += std::isnan(z(i)) ? 1 : 0;
  Rows wholest = sorted_rows(view(gaps));
  wholest.resize(to_size(std::min(count, z.rows())));
  Matrix donors = rows_of(z, wholest);
  for (Index f = 0; f < z.cols(); ++f) {
    for (Index k = 0, other = 0; k < donors.rows(); ++k) {
      while (std::isnan(donors(k, f))) donors(k, f) = other < z.rows() ? z(other++, f) : observed.centre(f);
    }
  }
  encoding.donors = stacked(encoding.donors, donors);
}

/// A column gets a flag if enough of its cells are missing to learn from.
inline Encoding encoding_of(const Table& table, bool straightened, Index effects) {
  Encoding encoding;
  for (Index j = 0; j < table.rows.x.cols(); ++j) {
    const View<const double> column = view(table.rows.x).col_range(j, 1);
    ColumnCode code = table.categorical[to_size(j)]     ? category_code(column, effects)
                      : straightened && table.time != j ? straightened_code(column)
                                                        : ColumnCode{};
    code.flagged = column.rows - observed_count(column) >= 10;
    encoding.columns.push_back(std::move(code));
  }
  find_donors(encoding, table.rows.x);
  return encoding;
}

}  // namespace gpstack::detail
