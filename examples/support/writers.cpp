#include "support/writers.hpp"

#include <algorithm>
#include <cmath>

#include "gpstack/tools.hpp"
#include "support/text.hpp"

namespace gpstack::examples {
namespace {

using tools::text;

std::string output_cell(const OutputColumn& column, std::size_t i) {
  const double value = column.values[i];
  if (!std::isfinite(value)) return {};
  if (column.labels.empty()) return text(value);
  if (value < 0 || value >= static_cast<double>(column.labels.size())) {
    tools::fail("column ", cited(column.name), " has the index ", value, " in row ", i, ", but only ",
                counted(column.labels.size(), "label"));
  }
  return csv_cell(column.labels[static_cast<std::size_t>(value)]);
}

}  // namespace

std::string csv_cell(std::string_view raw) {
  std::string cell(raw);
  const bool formula = trim(cell).find_first_of("=+-@") == 0 || cell.find_first_of("\t\r") == 0;
  if (formula && (cell.starts_with('=') || parse_cell(cell).kind != Kind::number)) cell.insert(0, 1, '\'');
  if (cell.find_first_of(",;\t\"\r\n") == std::string::npos) return cell;
  std::string quoted = "\"";
  for (const char c : cell) quoted.append(c == '"' ? 2 : 1, c);
  return quoted + '"';
}

std::string columns_csv(const std::vector<OutputColumn>& columns) {
  std::string out;
  for (const OutputColumn& column : columns) out += csv_cell(column.name) + ',';
  out.back() = '\n';
  for (std::size_t i = 0; i < columns.front().values.size(); ++i) {
    for (const OutputColumn& column : columns) out += output_cell(column, i) + ',';
    out.back() = '\n';
  }
  return out;
}

std::string name_beside(const std::string& name, const std::vector<OutputColumn>& columns) {
  return std::ranges::count(columns, name, &OutputColumn::name) > 0 ? name + " (input)" : name;
}

std::string predictions_csv(const Table& table, const Encoded& data, const std::vector<OutputColumn>& columns) {
  std::string out;
  for (const std::string& name : table.names()) out += csv_cell(name_beside(name, columns)) + ',';
  for (const OutputColumn& column : columns) {
    if (column.values.size() != data.rows.size()) {
      tools::fail("column ", cited(column.name), " has ", counted(column.values.size(), "value"), " for ",
                  counted(data.rows.size(), "row"));
    }
    out += csv_cell(column.name) + ',';
  }
  out.back() = '\n';
  const std::string empty_row = std::string(table.columns() + columns.size() - 1, ',') + '\n';
  const auto add_empty_rows_before = [&](std::size_t row) {
    for (std::size_t left = table.empty_rows_before(row); left > 0; --left) out += empty_row;
  };
  std::size_t next = 0;
  for (std::size_t r = 0; r < table.rows(); ++r) {
    add_empty_rows_before(r);
    const bool predicted = next < data.rows.size() && data.rows[next] == r;
    for (std::size_t c = 0; c < table.columns(); ++c) out += csv_cell(table.cell(r, c)) + ',';
    for (const OutputColumn& column : columns) out += predicted ? output_cell(column, next) + ',' : ",";
    out.back() = '\n';
    if (predicted) ++next;
  }
  add_empty_rows_before(table.rows());
  return out;
}

}  // namespace gpstack::examples
