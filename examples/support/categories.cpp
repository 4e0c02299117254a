#include "support/categories.hpp"

#include <algorithm>
#include <set>
#include <unordered_map>
#include <unordered_set>

#include "gpstack/tools.hpp"
#include "support/cell.hpp"
#include "support/text.hpp"

namespace gpstack::examples {
namespace {

/// Sorts numbers by value and before text. Codes too long for a double to tell apart stay text.
std::pair<double, std::string> ranked_name(const Table& table, std::string_view text) {
  const Cell cell = parse_cell(text);
  const double value = cell.any_reading() + 0.0;  // The sum turns -0 into 0.
  if (cell.kind != Kind::number || std::abs(value) > 1e15)
    return {std::numeric_limits<double>::infinity(), table.normal_form(single_spaced(text))};
  return {value, value == std::floor(value) ? std::to_string(std::llround(value)) : tools::text(value)};
}

}  // namespace

std::vector<bool> without(std::vector<bool> rows, const std::vector<bool>& gaps) {
  for (std::size_t r = 0; r < rows.size(); ++r) rows[r] = rows[r] && !gaps[r];
  return rows;
}

std::vector<std::string> find_categories(const Table& table, std::size_t column, const std::vector<bool>& counts) {
  std::unordered_set<std::string_view> spellings;
  std::set<std::pair<double, std::string>> ranked;
  for (std::size_t r = 0; r < table.rows(); ++r) {
    if (counts[r] && spellings.insert(table.cell(r, column)).second)
      ranked.insert(ranked_name(table, table.cell(r, column)));
  }
  std::vector<std::string> names;
  names.reserve(ranked.size());
  for (const auto& [rank, name] : ranked) names.push_back(name);
  return names;
}

std::vector<double> category_indices(const Table& table, std::size_t column, const std::vector<bool>& counts,
                                     const std::vector<std::string>& categories, std::optional<double> code_if_new) {
  std::vector<std::string> normal = categories;
  for (std::string& name : normal) name = table.normal_form(name);
  std::unordered_map<std::string_view, double> known;
  std::vector<double> indices(table.rows(), no_value);
  for (std::size_t r = 0; r < table.rows(); ++r) {
    if (!counts[r]) continue;
    const auto [entry, is_new] = known.try_emplace(table.cell(r, column));
    if (is_new) {
      // A saved model may hold two Unicode forms of one name, so the very spelling comes first.
      const auto spelled = std::ranges::find(categories, single_spaced(entry->first));
      const std::optional<std::size_t> found = spelled != categories.end()
                                                   ? static_cast<std::size_t>(spelled - categories.begin())
                                                   : find_name(normal, ranked_name(table, entry->first).second);
      if (!found && !code_if_new) {
        tools::fail(table.place(r, column), ": ", cited(entry->first),
                    " did not occur in the training rows, which had ", cited_list(categories),
                    "; correct it, remove the row, or train with such rows");
      }
      entry->second = found ? static_cast<double>(*found) : *code_if_new;
    }
    indices[r] = entry->second;
  }
  return indices;
}

std::vector<std::string> suspect_spellings(const Table& table, std::size_t column, const std::vector<bool>& counts,
                                           const std::vector<std::string>& categories) {
  const std::vector<double> indices = category_indices(table, column, counts, categories);
  std::vector<std::size_t> uses(categories.size());
  std::vector<std::size_t> first_row(categories.size());
  for (std::size_t r = 0; r < table.rows(); ++r) {
    if (!counts[r]) continue;
    const auto category = static_cast<std::size_t>(indices[r]);
    if (uses[category]++ == 0) first_row[category] = r;
  }
  constexpr std::size_t most_told = 3;
  const bool others_repeat = std::ranges::max(uses) >= 3;
  std::vector<std::string> sentences;
  for (std::size_t c = 0; c < categories.size() && sentences.size() < most_told; ++c) {
    std::string sign = uses[c] == 1 && others_repeat ? " is in no other row" : "";
    for (std::size_t other = 0; other < categories.size(); ++other) {
      const bool commoner = std::pair(uses[other], other) > std::pair(uses[c], c);
      if (commoner && same_word(categories[other], categories[c]))
        sign = " is kept apart from " + cited(categories[other]);
    }
    if (sign.empty()) continue;
    sentences.push_back(tools::text(table.place(first_row[c], column), ": ", cited(categories[c]), sign,
                                    "; correct it if it is a misspelling"));
  }
  return sentences;
}

}  // namespace gpstack::examples
