// Applying an encoding to a table.
#include "support/encoding.hpp"

#include <algorithm>

#include "gpstack/tools.hpp"
#include "support/categories.hpp"
#include "support/text.hpp"

namespace gpstack::examples {
namespace {

using tools::fail;
using tools::text;

std::vector<Variable> joined(std::vector<Variable> first, const std::vector<Variable>& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

/// Among classes that are all numbers, "?" and "-" mark gaps as they do in any column of numbers.
bool is_gap(std::string_view cell, const Variable& variable) {
  const auto numeric = [](const std::string& name) { return parse_cell(name).is_value(); };
  return parse_cell(cell).kind == Kind::missing ||
         (is_placeholder(cell) && std::ranges::all_of(variable.categories, numeric));
}

std::string report_gaps(const Table& table, const Encoded& data, const std::vector<std::size_t>& gaps_by_column) {
  constexpr std::size_t shown = 5;
  std::string lines;
  for (std::size_t i = 0; i < std::min(shown, data.skipped.size()); ++i) {
    lines += text(i == 0 ? "" : ", ", table.line(data.skipped[i]));
  }
  const auto worst = std::ranges::max_element(gaps_by_column);
  return text(table.file_name(), ": skipped ", data.skipped.size(), " of ", counted(table.rows(), "row"),
              " for empty or NA cells (", data.skipped.size() == 1 ? "line " : "lines ", lines,
              data.skipped.size() > shown ? ", ..." : "", "); column ",
              cited(table.names()[static_cast<std::size_t>(worst - gaps_by_column.begin())]), " lacks ", *worst);
}

}  // namespace

Encoding Encoding::by_position(std::size_t inputs, std::size_t targets, std::size_t classes) {
  Encoding encoding;
  encoding.width_ = inputs + targets;
  for (std::size_t i = 0; i < inputs; ++i) encoding.inputs_.push_back({text('x', i + 1), i, Kind::number});
  for (std::size_t t = 0; t < targets; ++t) {
    Variable target{targets > 1 ? text('y', t + 1) : "y", inputs + t, classes > 0 ? Kind::text : Kind::number};
    for (std::size_t c = 0; c < classes; ++c) target.categories.push_back(text(c));
    encoding.targets_.push_back(std::move(target));
  }
  return encoding;
}

Table Encoding::read(const std::filesystem::path& path, TableOptions options) const {
  for (const Variable& variable : joined(inputs_, targets_)) options.likely_names.push_back(variable.name);
  options.likely_decimal_comma = conventions_.decimal == Decimal::comma && inputs_.size() == 1;
  return Table::read(path, options);
}

std::vector<Feature> Encoding::features() const {
  std::vector<Feature> features;
  for (std::size_t i = 0; i < inputs_.size(); ++i) {
    if (inputs_[i].kind != Kind::text) features.push_back({inputs_[i].name, i});
    for (const std::string& category : inputs_[i].categories)
      features.push_back({text(inputs_[i].name, '=', category), i});
  }
  return features;
}

std::vector<std::size_t> Encoding::locate(const Table& table, const std::vector<Variable>& wanted) const {
  std::vector<std::size_t> columns;
  const bool by_name = table.has_header() && has_header_;
  // Without names the table is the training table, that less its targets, or just the columns in use, in their order.
  const bool inputs_only = wanted.size() == inputs_.size();
  for (const Variable& variable : wanted) {
    const auto before = [&](const std::vector<Variable>& others) {
      return static_cast<std::size_t>(
          std::ranges::count_if(others, [&](const Variable& other) { return other.position < variable.position; }));
    };
    if (by_name) {
      const auto found = table.find(variable.name);
      if (!found || std::ranges::find(columns, *found) != columns.end()) {
        fail(table.file_name(), " has no column ", cited(variable.name),
             ", which the training file had; its columns are ", cited_list(table.names()));
      }
      columns.push_back(*found);
    } else if (table.columns() == width_) {
      columns.push_back(variable.position);
    } else if (inputs_only && table.columns() + targets_.size() == width_) {
      columns.push_back(variable.position - before(targets_));
    } else if (table.columns() == wanted.size()) {
      columns.push_back(before(wanted));
    } else {
      fail(table.file_name(), " has ", counted(table.columns(), "column"),
           ", which cannot be matched by position; give the ", width_, " of the training file",
           wanted.size() < width_ ? text(" or the ", wanted.size(), " in use") : "", ", or give both files a header");
    }
  }
  return columns;
}

Encoded Encoding::apply(const Table& table, bool with_targets, Conventions given) const {
  const std::vector<Variable> wanted = with_targets ? joined(inputs_, targets_) : inputs_;
  const std::vector<std::size_t> columns = locate(table, wanted);
  if (given.decimal == Decimal::unknown) given.decimal = given_.decimal;
  if (given.dates == DateOrder::unknown) given.dates = given_.dates;
  ColumnReader reader(table, given, conventions_);
  std::vector<std::vector<double>> values(wanted.size());
  std::vector<bool> complete(table.rows(), true);
  std::vector<std::size_t> gaps(table.columns());
  for (std::size_t v = 0; v < wanted.size(); ++v) {
    const bool is_text = wanted[v].kind == Kind::text;
    if (!is_text) values[v] = reader.read(columns[v], wanted[v].kind, wanted[v].first_year);
    for (std::size_t r = 0; r < table.rows(); ++r) {
      if (is_text ? is_gap(table.cell(r, columns[v]), wanted[v]) : std::isnan(values[v][r])) {
        complete[r] = false;
        ++gaps[columns[v]];
      }
    }
  }

  Encoded data{.notes = table.notes()};
  data.notes.insert(data.notes.end(), reader.notes().begin(), reader.notes().end());
  for (std::size_t r = 0; r < table.rows(); ++r) (complete[r] ? data.rows : data.skipped).push_back(r);
  if (data.rows.empty()) fail(report_gaps(table, data, gaps), ", and no row is left; fill the gaps or change --inputs");
  if (!data.skipped.empty()) data.notes.push_back(report_gaps(table, data, gaps));

  for (std::size_t v = 0; v < wanted.size(); ++v) {
    const std::vector<std::string>& categories = wanted[v].categories;
    std::vector<double> kept =
        wanted[v].kind == Kind::text ? category_indices(table, columns[v], complete, categories) : std::move(values[v]);
    for (std::size_t i = 0; i < data.rows.size(); ++i) kept[i] = kept[data.rows[i]];
    kept.resize(data.rows.size());
    if (v >= inputs_.size() || wanted[v].kind != Kind::text) {
      (v < inputs_.size() ? data.x : data.y).push_back(std::move(kept));
      continue;
    }
    const std::size_t first = data.x.size();
    data.x.resize(first + categories.size(), std::vector<double>(kept.size()));
    for (std::size_t i = 0; i < kept.size(); ++i) data.x[first + static_cast<std::size_t>(kept[i])][i] = 1;
  }
  return data;
}

}  // namespace gpstack::examples
