#include "support/column.hpp"

#include <algorithm>
#include <set>

#include "gpstack/tools.hpp"
#include "support/text.hpp"

namespace gpstack::examples {
namespace {

using tools::fail;

constexpr std::size_t unknown = 2;

std::size_t topic(Kind kind) { return kind == Kind::date ? 1 : 0; }

std::array<std::size_t, 2> choices(Conventions conventions) {
  return {static_cast<std::size_t>(conventions.decimal), static_cast<std::size_t>(conventions.dates)};
}

const char* noun(Kind kind) {
  if (kind == Kind::number) return "a number";
  return kind == Kind::date ? "a date" : "a time of day";
}

const char* convention_name(Kind kind, std::size_t reading) {
  if (kind == Kind::date) return reading == 0 ? "the day first" : "the month first";
  return reading == 0 ? "a decimal point" : "a decimal comma";
}

/// The only reading that a cell has.
std::size_t sole_reading(const Cell& cell) {
  if (std::isnan(cell.readings[0])) return 1;
  return std::isnan(cell.readings[1]) ? 0 : unknown;
}

/// The reading on which all telling cells of that kind agree, anywhere in the table. Dates with dots follow a custom of
/// their own, so they and other dates say nothing about each other.
std::size_t agreed_reading(const Table& table, Kind kind, bool dotted) {
  std::size_t agreed = unknown;
  for (std::size_t r = 0; r < table.rows(); ++r) {
    for (std::size_t c = 0; c < table.columns(); ++c) {
      const Cell cell = parse_cell(table.cell(r, c));
      if (cell.kind != kind || cell.dotted != dotted || sole_reading(cell) == unknown) continue;
      if (agreed != unknown && agreed != sole_reading(cell)) return unknown;
      agreed = sole_reading(cell);
    }
  }
  return agreed;
}

/// The column as 1 and 0, with NaN for a gap, if it holds nothing but True and False.
std::optional<std::vector<double>> truth_values(const Table& table, std::size_t column) {
  std::vector<double> values;
  for (std::size_t r = 0; r < table.rows(); ++r) {
    const std::string_view text = table.cell(r, column);
    if (is_one_of(text, {"true", "false"})) {
      values.push_back(same_word(text, "true") ? 1 : 0);
    } else if (is_placeholder(text) || parse_cell(text).kind == Kind::missing) {
      values.push_back(no_value);
    } else {
      return {};
    }
  }
  return values;
}

[[noreturn]] void refuse_cell(const Table& table, std::size_t row, std::size_t column, Kind kind) {
  const char* remedy = "correct it, or write NA if it is missing; for a column of categories give --categorical";
  if (row == 0 && table.rows() > 1 && !looks_numeric(table.cell(row, column))) {
    remedy = table.has_header() ? "correct it, or write NA if it is missing; if this line holds names or units, keep "
                                  "just one header line; for a column of categories give --categorical"
                                : "correct it, or give --header if this line holds the names of the columns";
  }
  fail(table.place(row, column), ": ", cited(table.cell(row, column)), " is not ", noun(kind), "; ", remedy);
}

}  // namespace

Kind column_kind(const Table& table, std::size_t column) {
  std::array<std::size_t, 3> values{};  // By kind: number, date, clock.
  std::size_t damaged = 0;
  std::size_t words = 0;
  bool dashes = false;
  for (std::size_t r = 0; r < table.rows(); ++r) {
    const std::string_view text = table.cell(r, column);
    const Cell cell = parse_cell(text);
    if (cell.is_value()) {
      // A column that starts with this many values is no column of categories, whatever follows.
      const std::size_t seen = ++values.at(static_cast<std::size_t>(cell.kind));
      if (seen > 100 && seen > 4 * (r - seen + 1)) return cell.kind;
    } else if (cell.kind == Kind::text && !is_placeholder(text)) {
      ++(looks_numeric(text) ? damaged : words);
      dashes = dashes || std::ranges::count(text, '-') == 2 || std::ranges::count(text, '/') == 2;
    }
  }
  const std::size_t numeric = values[0] + values[1] + values[2] + damaged;
  if (numeric + words == 0) return Kind::missing;
  if (9 * numeric < words) return Kind::text;
  if (numeric == damaged) return dashes ? Kind::date : Kind::number;
  return static_cast<Kind>(std::ranges::max_element(values) - values.begin());
}

ColumnReader::ColumnReader(const Table& table, Conventions given, Conventions fallback)
    : table_(&table), given_(choices(given)), fallback_(choices(fallback)) {}

Conventions ColumnReader::conventions() const {
  const auto choice = [&](std::size_t t) {
    const auto& shown = shown_.at(t);
    return given_.at(t) != unknown || shown[0] == shown[1] ? given_.at(t) : std::size_t{shown[1]};
  };
  return {.decimal = static_cast<Decimal>(choice(0)), .dates = static_cast<DateOrder>(choice(1))};
}

std::vector<double> ColumnReader::read(std::size_t column, Kind kind, int first_year) {
  const Table& table = *table_;
  if (auto flags = kind == Kind::number ? truth_values(table, column) : std::nullopt) return std::move(*flags);
  const std::size_t none = table.rows();
  std::array<std::vector<double>, 2> values{std::vector(none, no_value), std::vector(none, no_value)};
  std::size_t reading = unknown;
  std::size_t witness = none;   // The first row that has only one reading.
  std::size_t doubtful = none;  // The first row that has two different ones.
  std::string_view currency;
  std::vector<std::size_t> dashes;
  std::set<int> short_years;
  for (std::size_t r = 0; r < table.rows(); ++r) {
    const std::string_view text = table.cell(r, column);
    const Cell cell = parse_cell(text, first_year);
    if (cell.kind == Kind::text && is_dash(text)) dashes.push_back(r);
    if (cell.short_year) short_years.insert(cell.year);
    if (cell.kind == Kind::missing || (cell.kind == Kind::text && is_placeholder(text))) continue;
    if (cell.kind != kind) refuse_cell(table, r, column, kind);
    if (std::isinf(cell.readings[0]) || std::isinf(cell.readings[1])) {
      fail(table.place(r, column), ": ", cited(text), " is infinite; correct it, or write NA if it is missing");
    }
    if (currency.empty()) currency = cell.currency;
    if (!cell.currency.empty() && cell.currency != currency) {
      fail(table.place(r, column), ": ", cited(text), " is not in ", currency,
           " like the rows above; use one currency");
    }
    const std::size_t sole = sole_reading(cell);
    if (sole == unknown) {
      if (doubtful == none && cell.readings[0] != cell.readings[1]) doubtful = r;
    } else if (reading == unknown) {
      reading = sole;
      witness = r;
    } else if (reading != sole) {
      fail(table.place(r, column), ": ", cited(text), " has ", convention_name(kind, sole), ", but ",
           cited(table.cell(witness, column)), " on line ", table.line(witness), " has ",
           convention_name(kind, reading), "; write the whole column in one way");
    }
    values[0][r] = cell.readings[0];
    values[1][r] = cell.readings[1];
  }
  if (const std::size_t given = given_.at(topic(kind)); reading != unknown && given != unknown && reading != given) {
    fail(table.place(witness, column), ": ", cited(table.cell(witness, column)), " cannot be read with ",
         convention_name(kind, given), ", which the options ask for");
  }
  if (reading == unknown && doubtful != none) reading = settle(doubtful, column, kind);
  if (!currency.empty() && !dashes.empty()) {
    notes_.push_back(tools::text(table.place(dashes.front(), column), ": a bare ",
                                 cited(table.cell(dashes.front(), column)),
                                 " among amounts of money is read as missing, in ", counted(dashes.size(), "row"),
                                 "; write 0 if it means zero"));
  }
  if (!short_years.empty()) {
    notes_.push_back(tools::text(table.file_name(), ": column ", cited(table.names()[column]),
                                 " has two-digit years, read as ", *short_years.begin(),
                                 short_years.size() > 1 ? tools::text(" to ", *short_years.rbegin()) : "",
                                 "; write all four digits if that is wrong"));
  }
  shown_.at(topic(kind)).at(reading) = true;
  return std::move(values.at(reading == unknown ? 0 : reading));
}

std::size_t ColumnReader::settle(std::size_t row, std::size_t column, Kind kind) {
  const std::size_t t = topic(kind);
  if (given_.at(t) != unknown) return given_.at(t);
  const std::string_view text = table_->cell(row, column);
  const bool dotted = parse_cell(text).dotted;
  std::optional<std::size_t>& elsewhere = elsewhere_.at(dotted ? 2 : t);
  if (!elsewhere) elsewhere = agreed_reading(*table_, kind, dotted);
  if (*elsewhere != unknown) return *elsewhere;

  const std::string start = tools::text(table_->place(row, column), ": ", cited(text));
  if (dotted) {
    const std::size_t reading = fallback_.at(t) == unknown ? 0 : fallback_.at(t);
    notes_.push_back(tools::text(start, " is read with ", convention_name(kind, reading), "; give --dates ",
                                 reading == 0 ? "month-first" : "day-first", " if that is wrong"));
    return reading;
  }
  if (fallback_.at(t) != unknown) return fallback_.at(t);
  if (kind == Kind::date) {
    fail(start, " can have the day or the month first, and no other date tells which; give --dates day-first or ",
         "--dates month-first");
  }
  // Where commas separate cells the decimal mark is a point; where semicolons do, either is common.
  const auto [with_point, with_comma] = parse_cell(text).readings;
  const bool has_point = text.find('.') != std::string_view::npos;
  if (table_->separator() == ',' || (has_point && table_->separator() != ';')) {
    if (!has_point || table_->separator() == '\t') {
      notes_.push_back(tools::text(start, " is read as ", with_point, "; give --decimal comma if it is ", with_comma));
    }
    return 0;
  }
  fail(start, " can be ", with_point, " or ", with_comma, ", and no other number tells which; give --decimal point or ",
       "--decimal comma");
}

}  // namespace gpstack::examples
