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

using Marks = std::vector<bool>;

/// "2 of 9 rows", `why`, and then where those rows are and which of the `columns` has the most gaps in them.
std::string report_gaps(const Table& table, const std::vector<std::size_t>& rows, std::string_view why,
                        const std::vector<std::size_t>& columns, const std::vector<Marks>& gaps) {
  constexpr std::size_t shown = 5;
  std::string lines;
  for (std::size_t i = 0; i < std::min(shown, rows.size()); ++i) lines += text(i == 0 ? "" : ", ", table.line(rows[i]));
  std::vector<std::ptrdiff_t> counts(table.columns());
  for (std::size_t v = 0; v < gaps.size(); ++v) {
    counts[columns[v]] = std::ranges::count_if(rows, [&](std::size_t r) { return gaps[v][r]; });
  }
  const auto worst = std::ranges::max_element(counts);
  return text(rows.size(), " of ", counted(table.rows(), "row"), why, " (", rows.size() == 1 ? "line " : "lines ",
              lines, rows.size() > shown ? ", ..." : "", "); column ",
              cited(table.names()[static_cast<std::size_t>(worst - counts.begin())]), " lacks ", *worst);
}

/// Notes the rows that are skipped, and those that are kept with gaps. Throws if none is left.
void note_gaps(const Table& table, Encoded& data, const std::vector<std::size_t>& columns,
               const std::vector<Marks>& gaps) {
  if (!data.skipped.empty()) {
    data.notes.push_back(text(table.file_name(), ": skipped ",
                              report_gaps(table, data.skipped, " for empty or NA cells", columns, gaps)));
  }
  if (data.rows.empty()) fail(data.notes.back(), ", and no row is left; fill the gaps or change --inputs");
  std::vector<std::size_t> partial = data.rows;
  std::erase_if(partial,
                [&](std::size_t r) { return std::ranges::none_of(gaps, [r](const Marks& g) { return g[r]; }); });
  if (partial.empty()) return;
  data.notes.push_back(
      text(table.file_name(), ": kept ", report_gaps(table, partial, " despite empty or NA cells", columns, gaps)));
}

/// Notes the rows whose code is `new_category`, if there are any.
void note_new_categories(const Table& table, std::size_t column, const std::vector<double>& codes, Encoded& data) {
  const auto first = static_cast<std::size_t>(std::ranges::find(codes, new_category) - codes.begin());
  if (first == codes.size()) return;
  const auto count = static_cast<std::size_t>(std::ranges::count(codes, new_category));
  data.notes.push_back(text(table.place(first, column), ": ", cited(table.cell(first, column)),
                            " did not occur in the training rows, so its error bars are wider",
                            count > 1 ? text("; the column has new categories in ", count, " rows") : ""));
}

}  // namespace

Encoding Encoding::by_position(std::size_t inputs, std::size_t targets, std::size_t classes, bool keeps_gaps) {
  Encoding encoding;
  encoding.keeps_gaps_ = keeps_gaps;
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
    if (inputs_[i].kind != Kind::text || keeps_gaps_) {
      features.push_back({inputs_[i].name, i});
      continue;
    }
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

std::size_t Encoding::column_of(const Table& table, std::size_t input) const {
  return locate(table, joined(inputs_, targets_))[input];
}

Marks Encoding::usable_rows(const std::vector<Marks>& gaps) const {
  const auto first_needed = gaps.begin() + (keeps_gaps_ ? std::ssize(inputs_) : 0);
  const bool one_will_do = keeps_gaps_ && first_needed != gaps.end() && targets_.front().kind != Kind::text;
  Marks usable(gaps.front().size());
  for (std::size_t r = 0; r < usable.size(); ++r) {
    const auto lacking = std::count_if(first_needed, gaps.end(), [r](const Marks& gap) { return gap[r]; });
    usable[r] = lacking == 0 || (one_will_do && lacking < std::ssize(targets_));
  }
  return usable;
}

Encoded Encoding::apply(const Table& table, bool with_targets, Conventions given) const {
  const std::vector<Variable> wanted = with_targets ? joined(inputs_, targets_) : inputs_;
  const std::vector<std::size_t> columns = locate(table, wanted);
  if (given.decimal == Decimal::unknown) given.decimal = given_.decimal;
  if (given.dates == DateOrder::unknown) given.dates = given_.dates;
  ColumnReader reader(table, given, conventions_);
  std::vector<std::vector<double>> values(wanted.size());
  std::vector<Marks> gaps(wanted.size(), Marks(table.rows()));
  for (std::size_t v = 0; v < wanted.size(); ++v) {
    const bool is_text = wanted[v].kind == Kind::text;
    if (!is_text) values[v] = reader.read(columns[v], wanted[v].kind, wanted[v].first_year);
    for (std::size_t r = 0; r < table.rows(); ++r) {
      gaps[v][r] = is_text ? is_gap(table.cell(r, columns[v]), wanted[v]) : std::isnan(values[v][r]);
    }
  }

  Encoded data{.notes = table.notes()};
  data.notes.insert(data.notes.end(), reader.notes().begin(), reader.notes().end());
  const Marks usable = usable_rows(gaps);
  for (std::size_t r = 0; r < table.rows(); ++r) (usable[r] ? data.rows : data.skipped).push_back(r);
  note_gaps(table, data, columns, gaps);

  for (std::size_t v = 0; v < wanted.size(); ++v) {
    const std::vector<std::string>& categories = wanted[v].categories;
    std::vector<double> kept = std::move(values[v]);
    if (wanted[v].kind == Kind::text) {
      const auto code_if_new = keeps_gaps_ && v < inputs_.size() ? std::optional(new_category) : std::nullopt;
      kept = category_indices(table, columns[v], without(usable, gaps[v]), categories, code_if_new);
      note_new_categories(table, columns[v], kept, data);
    }
    for (std::size_t i = 0; i < data.rows.size(); ++i) kept[i] = kept[data.rows[i]];
    kept.resize(data.rows.size());
    if (v >= inputs_.size() || wanted[v].kind != Kind::text || keeps_gaps_) {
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
