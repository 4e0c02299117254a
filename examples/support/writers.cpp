#include "support/writers.hpp"

#include <algorithm>
#include <cmath>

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

std::string json_string(std::string_view raw) {
  constexpr std::string_view hex = "0123456789abcdef";
  std::string out = "\"";
  for (const char c : valid_utf8(raw)) {
    if (is_control(c)) {
      out += text("\\u00", hex[static_cast<std::size_t>(c) / 16], hex[static_cast<std::size_t>(c) % 16]);
    } else {
      if (c == '"' || c == '\\') out += '\\';
      out += c;
    }
  }
  return out + '"';
}

std::string json_number(double value) { return std::isfinite(value) ? text(value) : "null"; }

template <class Item, class Write>
std::string json_array(const std::vector<Item>& items, Write write) {
  std::string out;
  for (const Item& item : items) out += text(out.empty() ? "" : ", ", write(item));
  return text('[', out, ']');
}

}  // namespace

std::string csv_cell(std::string_view raw) {
  std::string cell = valid_utf8(raw);
  const bool formula = trim(cell).find_first_of("=+-@") == 0 || cell.find_first_of("\t\r") == 0;
  if (formula && (cell.starts_with('=') || parse_cell(cell).kind != Kind::number)) cell.insert(0, 1, '\'');
  if (cell.find_first_of(",;\t\"\r\n") == std::string::npos) return cell;
  std::string quoted = "\"";
  for (const char c : cell) quoted.append(c == '"' ? 2 : 1, c);
  return quoted + '"';
}

std::string predictions_csv(const Table& table, const Encoded& data, const std::vector<OutputColumn>& columns) {
  std::string out;
  for (const std::string& name : table.names()) {
    const bool taken = std::ranges::any_of(columns, [&](const OutputColumn& column) { return column.name == name; });
    out += csv_cell(taken ? name + " (input)" : name) + ',';
  }
  for (const OutputColumn& column : columns) {
    if (column.values.size() != data.rows.size()) {
      tools::fail("column ", cited(column.name), " has ", counted(column.values.size(), "value"), " for ",
                  counted(data.rows.size(), "row"));
    }
    out += csv_cell(column.name) + ',';
  }
  out.back() = '\n';
  std::size_t next = 0;
  for (std::size_t r = 0; r < table.rows(); ++r) {
    const bool predicted = next < data.rows.size() && data.rows[next] == r;
    for (std::size_t c = 0; c < table.columns(); ++c) out += csv_cell(table.cell(r, c)) + ',';
    for (const OutputColumn& column : columns) out += predicted ? output_cell(column, next) + ',' : ",";
    out.back() = '\n';
    if (predicted) ++next;
  }
  return out;
}

JsonObject& JsonObject::add(std::string_view key, std::string_view value) { return add_json(key, json_string(value)); }

JsonObject& JsonObject::add(std::string_view key, double value) { return add_json(key, json_number(value)); }

JsonObject& JsonObject::add(std::string_view key, const std::vector<double>& values) {
  return add_json(key, json_array(values, json_number));
}

JsonObject& JsonObject::add(std::string_view key, const std::vector<std::string>& values) {
  return add_json(key, json_array(values, json_string));
}

JsonObject& JsonObject::add(std::string_view key, const std::vector<JsonObject>& values) {
  return add_json(key, json_array(values, [](const JsonObject& object) { return object.str(); }));
}

JsonObject& JsonObject::add_json(std::string_view key, std::string_view json) {
  members_ += text(members_.empty() ? "" : ", ", json_string(key), ": ", json);
  return *this;
}

}  // namespace gpstack::examples
