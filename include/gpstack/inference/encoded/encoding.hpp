// The map from a table's columns to the inputs that a kernel sees, which this folder calls features.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <span>
#include <vector>

#include "gpstack/core/random.hpp"
#include "gpstack/linalg/cholesky.hpp"

namespace gpstack::detail {

/// Mixes a row's cells into the key. All NaNs count as alike, and so do 0 and −0.
inline std::uint64_t key_of_row(const Matrix& table, Index row, std::uint64_t key = 0) {
  for (Index j = 0; j < table.cols(); ++j)
    key = key_of(key, std::isnan(table(row, j)) ? 1 : std::bit_cast<std::uint64_t>(table(row, j) + 0.0));
  return key;
}

/// A number becomes the one feature (g(x) − centre) / spread, and a category becomes its row of `codes`.
struct ColumnCode {
  /// g(x) = asinh((x − origin) / softness), which is a logarithm far from the origin. With no softness, g(x) = x.
  double origin{};
  double softness{};
  double centre{};
  double spread{1};
  /// The categories that training saw, in rising order. It is empty for a number.
  Matrix levels{};
  Matrix codes{};
  /// Whether a further feature is 1 where the cell is missing, since that may itself say something of the target.
  bool flagged{};
  /// Codes that were learned from the targets would give a training row's own away. So rows fall into so many parts,
  /// and this has the codes that were learned without each part, side by side. It is empty for any other codes.
  static constexpr Index parts = 5;
  Matrix training_codes{};

  /// It follows from the row's cells, so that it is the same in any later fit.
  static Index part_of(const Matrix& x, const Matrix& y, Index row) {
    return Random(key_of_row(y, row, key_of_row(x, row))).below(parts);
  }

  bool is_category() const { return levels.size() > 0; }
  Index width() const { return is_category() ? codes.cols() : 1; }

  double feature(double x) const {
    return ((softness > 0 ? std::asinh((x - origin) / softness) : x) - centre) / spread;
  }
  double slope(double x) const { return 1 / (softness > 0 ? std::hypot(softness, x - origin) * spread : spread); }
  /// Returns the category's row of `codes`, or −1 if it is missing or new.
  Index level_of(double x) const {
    const double* const found = std::lower_bound(levels.data(), levels.data() + levels.size(), x);
    return found != levels.data() + levels.size() && *found == x ? found - levels.data() : -1;
  }
};

/// The features are those of each column in turn, and then the flags.
///
/// An unknown cell is filled in from a donor, which is a row of the training features. A category is the donor's. The
/// numbers u are the donor's, moved by a linear regression on the other features o. With their precision matrix P,
///
///   z_u = donor_u − P_uu⁻¹ P_uo (z_o − donor_o).
///
/// Donor 0 is the mean of the rows, so it gives the conditional mean. The others give draws around it.
struct Encoding {
  std::vector<ColumnCode> columns{};
  Matrix donors{};
  /// It is empty if the features are too many for a regression.
  Matrix precision{};

  Index inputs() const { return std::ssize(columns); }
  /// Where a column's features begin. Those of the last end at `first_feature(inputs())`, where the flags begin.
  Index first_feature(Index column) const {
    Index first = 0;
    for (Index j = 0; j < column; ++j) first += columns[to_size(j)].width();
    return first;
  }
  Index features() const { return first_feature(inputs()) + std::ranges::count(columns, true, &ColumnCode::flagged); }

  /// Calls `body(j, code, first)` with each column's number, its code and its first feature.
  template <class Body>
  void each_column(const Body& body) const {
    for (Index j = 0, first = 0; const ColumnCode& column : columns) {
      body(j++, column, first);
      first += column.width();
    }
  }

  /// Writes the features of the rows of x, with NaN for those of a missing cell or a new category.
  void encode(View<const double> x, View<double> z) const {
    Index flag = first_feature(inputs());
    each_column([&](Index j, const ColumnCode& column, Index first) {
      for (Index i = 0; i < x.rows; ++i) {
        if (column.flagged) z(i, flag) = std::isnan(x(i, j)) ? 1 : 0;
        const Index level = column.level_of(x(i, j));
        if (!column.is_category()) z(i, first) = column.feature(x(i, j));
        for (Index c = 0; c < column.codes.cols(); ++c)
          z(i, first + c) = level < 0 ? std::numeric_limits<double>::quiet_NaN() : column.codes(level, c);
      }
      flag += column.flagged ? 1 : 0;
    });
  }

  /// Writes one encoded row once for each of the first donors, filled in from that donor. Only the first keeps the
  /// flags, since the others stand for rows that are whole.
  void fill(View<const double> row, View<double> filled, Scratch& scratch) const {
    const Scratch::Frame frame(scratch);
    const std::span<Index> unknown = scratch.array<Index>(inputs());
    Index count = 0;
    each_column([&](Index, const ColumnCode& column, Index first) {
      if (!column.is_category() && std::isnan(row(0, first))) unknown[to_size(count++)] = first;
    });
    for (Index f = 0; f < row.cols; ++f) {
      for (Index k = 0; k < filled.rows; ++k) {
        const bool is_cleared = f >= donors.cols() && k > 0;
        filled(k, f) = std::isnan(row(0, f)) ? donors(k, f) : (is_cleared ? 0 : row(0, f));
      }
    }
    if (count > 0 && precision.size() > 0) regress(unknown.first(to_size(count)), filled, scratch);
  }

  /// Replaces each unknown feature by its conditional mean.
  void impute(View<double> z, Scratch& scratch) const {
    for (Index i = 0; i < z.rows; ++i) {
      if (z.row_range(i, 1).all_finite()) continue;
      const Scratch::Frame frame(scratch);
      const View<double> filled = scratch.matrix<double>(1, z.cols);
      fill(z.row_range(i, 1), filled, scratch);
      z.row_range(i, 1).assign(filled);
    }
  }

  /// The features of the rows, with none left unknown.
  Matrix operator()(const Matrix& x) const {
    Matrix z(x.rows(), features());
    Scratch scratch;
    encode(view(x), view(z));
    impute(view(z), scratch);
    return z;
  }

  /// The same for rows that a model is to learn from.
  Matrix for_training(const Matrix& x, const Matrix& y) const {
    Matrix z = (*this)(x);
    each_column([&](Index j, const ColumnCode& column, Index first) {
      const Index width = column.width();
      for (Index i = 0; i < x.rows() && column.training_codes.size() > 0; ++i) {
        const Index level = column.level_of(x(i, j));
        if (level < 0) continue;
        const Index part = ColumnCode::part_of(x, y, i);
        view(z).block(i, first, 1, width).assign(view(column.training_codes).block(level, part * width, 1, width));
      }
    });
    return z;
  }

 private:
  void regress(std::span<const Index> unknown, View<double> filled, Scratch& scratch) const {
    const Index count = std::ssize(unknown);
    const View<double> root = scratch.matrix<double>(count, count);
    for (Index a = 0; a < count; ++a) {
      for (Index b = 0; b < count; ++b) root(a, b) = precision(unknown[to_size(a)], unknown[to_size(b)]);
    }
    if (!cholesky<double>(root, scratch.array<double>(count).data())) return;
    const std::span<double> pull = scratch.array<double>(count);
    for (Index k = 0; k < filled.rows; ++k) {
      for (std::size_t a = 0; a < pull.size(); ++a) {
        pull[a] = 0;
        for (Index f = 0; f < donors.cols(); ++f) pull[a] += precision(f, unknown[a]) * (filled(k, f) - donors(k, f));
      }
      solve_vector<double>(pull.data(), root);
      solve_vector_transposed<double>(pull.data(), root);
      for (std::size_t a = 0; a < pull.size(); ++a) filled(k, unknown[a]) -= pull[a];
    }
  }
};

}  // namespace gpstack::detail
