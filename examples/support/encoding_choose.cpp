// Choosing an encoding from the training table.
#include <algorithm>
#include <charconv>

#include "gpstack/tools.hpp"
#include "support/categories.hpp"
#include "support/century.hpp"
#include "support/encoding.hpp"
#include "support/text.hpp"

namespace gpstack::examples {
namespace {

using tools::fail;
using tools::text;
using Positions = std::vector<std::size_t>;

bool contains(const Positions& positions, std::size_t position) {
  return std::ranges::find(positions, position) != positions.end();
}

std::string describe(const Table& table, std::size_t column) {
  return text(table.file_name(), ": column ", cited(table.names()[column]));
}

/// Commas separate names, and a list may stand in brackets, unless those marks belong to the name of a column.
std::vector<std::string> split_at_commas(const Table& table, const std::vector<std::string>& lists) {
  std::vector<std::string> names;
  for (std::string_view list : lists) {
    const std::string_view inside = list.size() > 2 ? list.substr(1, list.size() - 2) : "";
    if (list.starts_with('[') && list.ends_with(']') && !inside.empty() && inside.find(']') >= inside.find('[') &&
        !table.find(list))
      list = inside;
    while (!table.find(trim(list)) && list.find(',') != std::string_view::npos) {
      names.emplace_back(list.substr(0, list.find(',')));
      list.remove_prefix(names.back().size() + 1);
    }
    names.emplace_back(list);
  }
  return names;
}

Positions resolve(const Table& table, const std::vector<std::string>& wanted, std::string_view option) {
  Positions positions;
  for (const std::string& given : split_at_commas(table, wanted)) {
    const std::string_view name = trim(given);
    std::size_t number = 0;
    const bool numeric =
        std::from_chars(name.data(), name.data() + name.size(), number).ptr == name.data() + name.size();
    const std::size_t position = table.find(name).value_or(numeric ? number - 1 : table.columns());
    if (position >= table.columns()) {
      fail(option, ": ", table.file_name(), " has no column ", cited(name), "; give a number from 1 to ",
           table.columns(), " or one of ", cited_list(table.names()));
    }
    if (contains(positions, position)) fail(option, " names ", cited(table.names()[position]), " twice");
    positions.push_back(position);
  }
  return positions;
}

/// The unnamed first column in which pandas and R number their rows.
bool is_row_index(const Table& table, std::size_t column) {
  if (column != 0 || !table.has_header() || table.columns() < 3) return false;
  if (table.is_named(0) && table.names()[0] != "Unnamed: 0") return false;
  for (std::size_t r = 0; r < table.rows(); ++r) {
    if (!std::ranges::all_of(table.cell(r, 0), is_digit)) return false;
  }
  return true;
}

Positions default_inputs(const Table& table, const Positions& targets, std::vector<std::string>& notes) {
  Positions inputs;
  for (std::size_t c = 0; c < table.columns(); ++c) {
    if (contains(targets, c)) continue;
    const bool empty = column_kind(table, c) == Kind::missing;
    if (empty || is_row_index(table, c)) {
      notes.push_back(text(describe(table, c), empty ? " is empty" : " numbers the rows", ", and is left out"));
    } else {
      inputs.push_back(c);
    }
  }
  if (inputs.empty()) {
    fail(table.file_name(), " has no input column beside the target ", cited(table.names()[targets.front()]),
         "; add one, or give --separator if the cells were cut wrongly");
  }
  return inputs;
}

void check_categories(const Table& table, const Variable& variable, std::size_t rows, bool is_target, bool asked_for) {
  const std::size_t count = variable.categories.size();
  const bool like_ids = (count == rows && rows >= 5) || (count > 20 && 2 * count > rows) || (count > 200 && !is_target);
  if (count > 1000 || (like_ids && !asked_for)) {
    fail(describe(table, variable.position), " has ", count, " different values in ", counted(rows, "row"),
         ", such as ", cited(variable.categories.front()), ", which is too many for ",
         is_target ? "classes; choose another --target, or a likelihood for numbers"
                   : "categories; if it holds names or ids, leave it out by listing the others in --inputs",
         count > 1000 ? "" : ", or insist with --categorical");
  }
  if (is_target && count == 1) {
    fail(describe(table, variable.position), " has only the class ", cited(variable.categories.front()),
         "; a classifier needs two or more, so add rows of another, or choose another --target");
  }
}

std::string meaning(const Variable& variable, bool is_target) {
  if (variable.kind == Kind::date) return " holds dates, read as days since 1970-01-01";
  if (variable.kind == Kind::clock) return " holds times of day, read as hours";
  return text(" holds the ", is_target ? "classes " : "categories ", cited_list(variable.categories));
}

}  // namespace

Encoding Encoding::choose(const Table& table, const EncodingOptions& options) {
  Encoding encoding;
  encoding.width_ = table.columns();
  encoding.given_ = options.conventions;
  encoding.keeps_gaps_ = options.keeps_gaps;
  encoding.has_header_ = table.has_header();
  const Positions categorical = resolve(table, options.categorical, "--categorical");
  const Positions targets =
      options.targets.empty() ? Positions{table.columns() - 1} : resolve(table, options.targets, "--target");
  const Positions inputs = options.inputs.empty() ? default_inputs(table, targets, encoding.notes_)
                                                  : resolve(table, options.inputs, "--inputs");

  const auto is_text = [&](std::size_t c) { return contains(categorical, c) || column_kind(table, c) == Kind::text; };
  const bool classes = options.classes || (options.classes_if_text && std::ranges::all_of(targets, is_text));

  ColumnReader reader(table, options.conventions, {});
  std::vector<std::vector<bool>> gaps;
  const auto examine = [&](std::size_t c, bool is_target) {
    Kind kind = column_kind(table, c);
    if (kind == Kind::missing) fail(describe(table, c), " is empty; choose other columns with --target and --inputs");
    if (contains(categorical, c)) kind = Kind::text;
    if (is_target && kind == Kind::text && !classes) {
      fail(table.place(0, c), ": the target holds text such as ", cited(table.cell(0, c)), ", not numbers; give ",
           "--likelihood bernoulli or softmax to classify, or choose another --target");
    }
    const int first_year = kind == Kind::date ? first_year_of(table, c) : usual_first_year;
    const std::vector<double> values = kind == Kind::text ? std::vector<double>{} : reader.read(c, kind, first_year);
    std::vector<bool>& gap = gaps.emplace_back(table.rows());
    for (std::size_t r = 0; r < table.rows(); ++r) {
      gap[r] = kind == Kind::text ? parse_cell(table.cell(r, c)).kind == Kind::missing : std::isnan(values[r]);
    }
    return Variable{.name = table.names()[c],
                    .position = c,
                    .kind = is_target && classes ? Kind::text : kind,
                    .first_year = first_year};
  };
  for (const std::size_t c : inputs) {
    if (contains(targets, c)) fail(describe(table, c), " is both a target and an input; change --target or --inputs");
    encoding.inputs_.push_back(examine(c, false));
  }
  for (const std::size_t c : targets) encoding.targets_.push_back(examine(c, true));
  encoding.conventions_ = reader.conventions();
  encoding.notes_.insert(encoding.notes_.end(), reader.notes().begin(), reader.notes().end());

  const std::vector<bool> usable = encoding.usable_rows(gaps);
  if (std::ranges::count(usable, true) == 0) static_cast<void>(encoding.encode(table));  // Throws, and names the gaps.
  auto gap = gaps.begin();
  for (const bool is_target : {false, true}) {
    for (Variable& variable : is_target ? encoding.targets_ : encoding.inputs_) {
      const std::vector<bool> filled = without(usable, *gap++);
      const auto rows = static_cast<std::size_t>(std::ranges::count(filled, true));
      if (rows == 0) {
        fail(describe(table, variable.position), " is empty in every row that has a target; leave it out of --inputs");
      }
      if (variable.kind == Kind::number) continue;
      std::vector<std::string> doubts;
      if (variable.kind == Kind::text) {
        variable.categories = find_categories(table, variable.position, filled);
        check_categories(table, variable, rows, is_target, contains(categorical, variable.position));
        doubts = suspect_spellings(table, variable.position, filled, variable.categories);
      }
      encoding.notes_.push_back(describe(table, variable.position) + meaning(variable, is_target));
      encoding.notes_.insert(encoding.notes_.end(), doubts.begin(), doubts.end());
    }
  }
  return encoding;
}

}  // namespace gpstack::examples
