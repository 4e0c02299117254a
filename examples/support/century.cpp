#include "support/century.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "support/cell.hpp"

namespace gpstack::examples {
namespace {

/// Years up to this one are likely enough as they are: 70 and 24 are 1970 and 2024, though 1924 is nearer to 1970.
constexpr int last_likely_year = 2039;

/// The first and last of `years`, once those after the widest gap have gone back a century, if that brings them closer.
std::pair<int, int> closest_span(const std::set<int>& years) {
  std::pair span{*years.begin(), *years.rbegin()};
  if (span.second <= last_likely_year) return span;
  int previous = span.first;
  for (const int year : years) {
    if (previous - (year - 100) < span.second - span.first) span = {year - 100, previous};
    previous = year;
  }
  return span;
}

}  // namespace

int first_year_of(const Table& table, std::size_t column) {
  std::set<int> in_full;
  std::set<int> shortened;
  for (std::size_t r = 0; r < table.rows(); ++r) {
    const Cell cell = parse_cell(table.cell(r, column));
    if (cell.kind == Kind::date) (cell.short_year ? shortened : in_full).insert(cell.year);
  }
  const auto around = [](std::pair<int, int> span) { return ((span.first + span.second) / 2) - 49; };
  if (in_full.empty()) return shortened.empty() ? usual_first_year : around(closest_span(shortened));
  // Years in full settle the matter. Of a long span the last 60 years count, which leaves room for forecasts.
  const int last = *in_full.rbegin();
  return std::max(0, around({std::max(*in_full.begin(), last - 60), last}));
}

}  // namespace gpstack::examples
