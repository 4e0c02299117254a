// How the values of y become a solver's rows.
#pragma once

#include <vector>

#include "gpstack/inference/regression/spec.hpp"

namespace gpstack::detail {

/// The rows of x with one more column, which names an output for `CorrelatedKernel`, or a slope for `SlopeKernel`.
inline void tag_rows(View<const double> x, Index output, View<double> out) {
  out.col_range(0, x.cols).assign(x);
  out.col_range(x.cols, 1).fill(static_cast<double>(output));
}

/// Shared outputs keep the shape of y: the solver has its rows, and a column of residuals for each of its columns.
/// Correlated outputs are stacked into one column, with a row for each observed value, output after output.
/// Observed slopes follow the values, point after point.
class Observations {
 public:
  Observations() = default;
  Observations(const RegressionSpec& spec, const Data& data)
      : rows(data.rows()),
        cols(data.y.cols()),
        modelled(cols),
        stacked(spec.correlated() != nullptr),
        data_rows_(rows) {
    for (Index d = 0; d < cols; ++d) modelled -= spec.head.is_idle(d) ? 1 : 0;
    if (data.slopes.size() > 0) append_slopes(data);
    if (!stacked) return;
    for (Index i = 0; i < data.y.size(); ++i) {
      if (!std::isnan(data.y(i))) positions_.push_back(i);
    }
    rows = std::ssize(positions_);
    cols = modelled = 1;
    inputs_.resize(rows, data.x.cols() + 1);
    for (Index e = 0; e < rows; ++e)
      tag_rows(view(data.x).row_range(row(e), 1), column(e), view(inputs_).row_range(e, 1));
  }

  const Matrix& inputs(const Data& data) const { return inputs_.cols() > 0 ? inputs_ : data.x; }

  // Entry e of the solver's residuals, counted down its columns, is y(at(e)), which is y(row(e), column(e)).
  // Of a slope, only the row is defined.
  Index size() const { return rows * cols; }
  Index at(Index e) const { return stacked ? positions_[to_size(e)] : e; }
  Index row(Index e) const { return (is_slope(e) ? positions_[to_size(e - data_rows_)] : at(e)) % data_rows_; }
  bool is_slope(Index e) const { return e >= rows - slopes_ && e < rows; }
  Index column(Index e) const { return at(e) / data_rows_; }

  /// Calls `body(e, at(e), column(e))` for each entry that is a value.
  template <class Body>
  void each(const Body& body) const {
    for (Index d = 0; d < cols; ++d) {
      for (Index e = d * rows; e < (d + 1) * rows - slopes_; ++e) body(e, at(e), stacked ? column(e) : d);
    }
  }
  /// Calls `body(e, row, input)` for each entry that is a slope.
  template <class Body>
  void each_slope(const Body& body) const {
    for (Index s = 0; s < slopes_; ++s)
      body(data_rows_ + s, positions_[to_size(s)] % data_rows_, positions_[to_size(s)] / data_rows_);
  }

  Index rows{};
  Index cols{};
  /// The columns that are not idle; see `Head::idle`.
  Index modelled{};
  bool stacked{};

 private:
  void append_slopes(const Data& data) {
    for (Index i = 0; i < data_rows_; ++i) {
      for (Index d = 0; d < data.x.cols(); ++d) {
        if (!std::isnan(data.slopes(i, d))) positions_.push_back(i + d * data_rows_);
      }
    }
    rows += slopes_ = std::ssize(positions_);
    inputs_.resize(rows, data.x.cols() + 1);
    tag_rows(view(data.x), 0, view(inputs_).row_range(0, data_rows_));
    each_slope([&](Index e, Index i, Index d) {
      tag_rows(view(data.x).row_range(i, 1), d + 1, view(inputs_).row_range(e, 1));
    });
  }

  Index data_rows_{};
  Index slopes_{};
  /// Where the stacked values are in y, or the observed slopes in their matrix.
  std::vector<Index> positions_;
  Matrix inputs_;
};

}  // namespace gpstack::detail
