#include "fit_csv/holdout.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "support/matrices.hpp"

namespace gpstack::examples {
namespace {

/// About `count` rows. Rows with the same time stay together, and those with none are not marked.
RowMarks latest_rows(const Vector& times, Index count) {
  std::vector<double> sorted(times.begin(), times.end());
  std::erase_if(sorted, [](double time) { return std::isnan(time); });
  if (std::ssize(sorted) <= count) return RowMarks::Zero(times.size());
  std::ranges::sort(sorted);
  return times.array() > sorted.end()[-count - 1];
}

/// An automatic model takes its columns and their categories from the rows of its fit, and rows that are added later
/// cannot bring more. So the fit is left a value of this column, and of each of its categories.
void leave_one_of_each(const Variable& variable, const Vector& values, RowMarks& held) {
  std::set<double> seen;
  for (const bool among_held : {false, true}) {
    for (Index i = 0; i < values.size(); ++i) {
      if (held(i) != among_held || std::isnan(values(i))) continue;
      if (seen.insert(variable.kind == Kind::text ? values(i) : 0).second) held(i) = false;
    }
  }
}

}  // namespace

Index holdout_size(const Options& options, Index rows) {
  if (!options.fits() || !options.test.empty()) return 0;
  return std::min<Index>(std::llround(options.holdout * static_cast<double>(rows)), rows / 2);
}

Holdout hold_out(const TableModel& model, const Rows& rows, const Options& options) {
  const Index count = holdout_size(options, rows.size());
  Holdout held;
  if (model.time && (model.is_automatic() || model.recipe.is_series() || options.horizon)) {
    held.marks = latest_rows(by_input(model.encoding, rows.x).col(model.time->input), count);
    held.is_from_end = held.marks.any();
  }
  if (!held.is_from_end) held.marks = rows.sample(count, tools::key_of(options.seed));
  if (!model.is_automatic()) return held;
  for (Index j = 0; j < rows.x.cols(); ++j) leave_one_of_each(model.input(j), rows.x.col(j), held.marks);
  for (Index t = 0; t < rows.y.cols(); ++t) leave_one_of_each(model.target(t), rows.y.col(t), held.marks);
  return held;
}

}  // namespace gpstack::examples
