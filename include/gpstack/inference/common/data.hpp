// The user's data, converted once to matrices of doubles and checked.
#pragma once

#include <algorithm>
#include <cmath>
#include <concepts>
#include <cstdint>
#include <string_view>
#include <vector>

#include "gpstack/core/errors.hpp"
#include "gpstack/core/order.hpp"
#include "gpstack/core/random.hpp"
#include "gpstack/core/types.hpp"

namespace gpstack {

/// Targets with a known noise variance for each, on top of the likelihood's own.
struct Observed {
  template <Dense Y, Dense V>
  Observed(const Y& targets, const V& variances)
      : y(detail::to_matrix(targets)), known_noise(detail::to_matrix(variances)) {}

  Matrix y;
  Matrix known_noise;
};

/// Targets with their observed slopes, for an `ExactGP` under `Gaussian` noise. The slopes are rows × inputs, in the
/// units of the data, with NaN where one is not known. Those of several separate outputs stand side by side.
struct WithGradients {
  template <Dense Y, Dense G>
  WithGradients(const Y& targets, const G& gradients)
      : y(detail::to_matrix(targets)), slopes(detail::to_matrix(gradients)) {}
  template <Dense G>
  WithGradients(const Observed& targets, const G& gradients)
      : y(targets.y), slopes(detail::to_matrix(gradients)), known_noise(targets.known_noise) {}

  Matrix y;
  Matrix slopes;
  /// The known noise of y, or empty.
  Matrix known_noise;
};

/// A vector, a matrix with a column for each target, `Observed` or `WithGradients`.
template <class Y>
concept Targets = Dense<Y> || std::same_as<Y, Observed> || std::same_as<Y, WithGradients>;

namespace detail {

/// Squares of larger numbers, summed, would overflow.
inline constexpr double largest_magnitude = 1e100;

inline void check_finite(View<const double> values, std::string_view name, bool nan_is_missing = false,
                         Index first_row = 0) {
  for (Index j = 0; j < values.cols; ++j) {
    for (Index i = 0; i < values.rows; ++i) {
      const double x = values(i, j);
      if (std::abs(x) <= largest_magnitude || (nan_is_missing && std::isnan(x))) continue;
      fail(name, " has ", x, " at row ", first_row + i, ", column ", j,
           std::isfinite(x) ? "; rescale the column to within 1e100" : "; remove the row or fill in a finite value",
           std::isnan(x) && name == "X" ? ", since only an automatic model takes NaN as a missing cell" : "");
    }
  }
}

/// Inputs for a model that has `columns` of them.
inline void check_inputs(View<const double> x, Index columns, bool nan_is_missing = false) {
  if (x.cols != columns) {
    fail("X is ", x.rows, " x ", x.cols, ", but the model has ", columns, " input column", columns == 1 ? "" : "s",
         x.rows == columns ? "; points go in rows, so transpose X" : "; give the columns that it was fitted on");
  }
  check_finite(x, "X", nan_is_missing);
}

inline Index observed_count(View<const double> column) {
  return std::count_if(column.data, column.data + column.rows, [](double y) { return !std::isnan(y); });
}

/// Whether a column's observed values differ.
inline bool varies(View<const double> column) {
  const double* const end = column.data + column.rows;
  const double* const first = std::find_if(column.data, end, [](double y) { return !std::isnan(y); });
  return std::any_of(first, end, [&](double y) { return !std::isnan(y) && y != *first; });
}

/// The first `most` rows of the key's random order, or all if there are fewer.
inline std::vector<Index> permuted_rows(Index rows, Index most, std::uint64_t key = 0) {
  std::vector<Index> chosen = first_indices(std::min(rows, most));
  permute(chosen, rows, key);
  return chosen;
}

/// All rows in their own order, or `most` at random if there are more.
inline std::vector<Index> random_rows(Index rows, Index most) {
  return rows <= most ? first_indices(rows) : permuted_rows(rows, most);
}

struct Data;

/// Rows that someone else keeps. A deep fit reads the user's X in place, since a copy could be most of its memory.
struct RowsView {
  const Matrix& x;
  const Matrix& y;
  const Matrix& known_noise;

  Index rows() const { return y.rows(); }
  std::uint64_t key() const { return key_of(fingerprint(x), fingerprint(y), fingerprint(known_noise)); }
  Data subset(const std::vector<Index>& chosen) const;

  /// Rows are counted from `first_row` in messages. With `gaps`, NaN in y is a value that was not measured, and
  /// with `missing_inputs` so is NaN in x.
  void check(Index first_row = 0, bool gaps = false, bool missing_inputs = false) const {
    if (x.rows() != y.rows()) {
      fail("X has ", x.rows(), " rows, but y has ", y.rows(),
           x.cols() == y.rows()   ? "; points go in rows, so transpose X"
           : x.rows() == y.cols() ? "; points go in rows, so transpose y"
                                  : "; give one row of each for every point");
    }
    if (x.cols() == 0) fail("X has no columns; give at least one input");
    if (y.cols() == 0) fail("y has no columns; give at least one target");
    check_finite(view(x), "X", missing_inputs, first_row);
    for (Index i = 0; i < y.size() && !gaps && y.cols() > 1; ++i) {
      if (!std::isnan(y(i))) continue;
      fail("y has nan at row ", first_row + i % rows(), ", column ", i / rows(),
           "; remove the row, or if the value was not measured, give the model Outputs::separate, an ExactGP "
           "Outputs::correlated, or a DeepGP missing_targets");
    }
    check_finite(view(y), "y", gaps, first_row);
    check_finite(view(known_noise), "the known noise", false, first_row);
    for (Index i = 0; i < known_noise.size(); ++i) {
      if (known_noise(i) >= 0) continue;
      fail("the known noise has ", known_noise(i), " at row ", first_row + i % rows(), ", column ", i / rows(),
           "; it is a variance, so give zero or more");
    }
  }
};

struct Data {
  Matrix x{};
  Matrix y{};
  /// The shape of y, or empty.
  Matrix known_noise{};
  /// As in `WithGradients`, or empty.
  Matrix slopes{};

  Index rows() const { return y.rows(); }
  double noise_at(Index row, Index col) const { return known_noise.size() > 0 ? known_noise(row, col) : 0; }
  operator RowsView() const { return {x, y, known_noise}; }
  std::uint64_t key() const {
    return slopes.size() > 0 ? key_of(RowsView(*this).key(), fingerprint(slopes)) : RowsView(*this).key();
  }
  Data subset(const std::vector<Index>& chosen) const {
    Data some = RowsView(*this).subset(chosen);
    if (slopes.size() > 0) some.slopes = rows_of(slopes, chosen);
    return some;
  }
  Index slope_count() const { return observed_count(entries(slopes)); }
  /// The first `most` rows, or all if there are fewer.
  Data first_rows(Index most) const {
    const auto top = [most](const Matrix& all) { return copy_of(view(all).row_range(0, std::min(most, all.rows()))); };
    return {top(x), top(y), top(known_noise), top(slopes)};
  }

  /// The numbers of the rows at which one target column was measured.
  std::vector<Index> observed_rows(Index column) const {
    std::vector<Index> chosen = first_indices(rows());
    std::erase_if(chosen, [&](Index row) { return std::isnan(y(row, column)); });
    return chosen;
  }

  /// Those rows, with that column alone.
  Data observed(Index column) const {
    const std::vector<Index> chosen = observed_rows(column);
    const auto part = [&](const Matrix& all) { return rows_of(copy_of(view(all).col_range(column, 1)), chosen); };
    Data own{rows_of(x, chosen), part(y), known_noise.size() > 0 ? part(known_noise) : Matrix()};
    if (slopes.size() > 0) own.slopes = rows_of(copy_of(view(slopes).col_range(column * x.cols(), x.cols())), chosen);
    return own;
  }
  bool has_gaps() const { return !view(y).all_finite(); }
  void check_each_column_is_observed() const {
    for (Index d = 0; d < y.cols(); ++d) {
      if (observed_count(view(y).col_range(d, 1)) == 0)
        fail("fit: column ", d, " of y has no observed value; remove the column");
    }
  }

  void check(Index first_row = 0, bool gaps = false) const { RowsView(*this).check(first_row, gaps); }
  void check_slopes() const {
    if (slopes.rows() != rows() || slopes.cols() != x.cols() * y.cols()) {
      fail("the slopes are ", slopes.rows(), " x ", slopes.cols(), "; give ", rows(), " x ", x.cols() * y.cols(),
           ", a row for each point and a column for each input", y.cols() > 1 ? ", target after target" : "",
           ", with NaN where a slope is not known");
    }
    check_finite(view(slopes), "the matrix of slopes", true);
    for (Index i = 0; i < slopes.size(); ++i) {
      if (std::isnan(slopes(i)) || !std::isnan(y(i % rows(), i / rows() / x.cols()))) continue;
      fail("row ", i % rows(), " has a slope in column ", i / rows(), ", but no value of y; give the value too");
    }
  }
};

inline Data RowsView::subset(const std::vector<Index>& chosen) const {
  return {rows_of(x, chosen), rows_of(y, chosen), known_noise.size() > 0 ? rows_of(known_noise, chosen) : Matrix()};
}

/// Checks the targets against the inputs x, and returns them as `Data` whose own x is left empty.
template <Targets Y>
Data checked_targets(const Matrix& x, const Y& targets, bool gaps, bool missing_inputs = false) {
  Data data;
  if constexpr (std::same_as<Y, WithGradients>) {
    fail("WithGradients is for an ExactGP's fit, condition and add; here, give y alone");
  } else if constexpr (std::same_as<Y, Observed>) {
    const auto& [y, noise] = targets;
    if (noise.rows() != y.rows() || noise.cols() != y.cols()) {
      fail("the known noise is ", noise.rows(), " x ", noise.cols(), ", but y is ", y.rows(), " x ", y.cols(),
           "; give one variance for each target value");
    }
    data.y = y;
    data.known_noise = noise;
    for (Index i = 0; i < y.size() && gaps; ++i) data.known_noise(i) = std::isnan(y(i)) ? 0 : noise(i);
  } else {
    data.y = to_matrix(targets);
  }
  RowsView{x, data.y, data.known_noise}.check(0, gaps, missing_inputs);
  return data;
}

template <Dense X, Targets Y>
Data checked_data(const X& x, const Y& targets, bool gaps = false, bool missing_inputs = false) {
  Matrix inputs = to_matrix(x);
  Data data = checked_targets(inputs, targets, gaps, missing_inputs);
  data.x = std::move(inputs);
  return data;
}

}  // namespace detail
}  // namespace gpstack
