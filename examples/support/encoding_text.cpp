// An encoding as text. Numbers end in a space or a line break; a string is its length in bytes and then those bytes.
// python/gpstack/_column_text.py reads and writes it too.
#include <algorithm>
#include <charconv>
#include <limits>
#include <set>

#include "gpstack/tools.hpp"
#include "support/encoding.hpp"
#include "support/text.hpp"

namespace gpstack::examples {
namespace {

constexpr std::string_view signature = "gpstack-columns ";
/// Format 2 adds each variable's first year, and format 3 is the same for an encoding that keeps gaps. The lowest that
/// will do is written, so that older programs read all that they can.
constexpr std::size_t latest_version = 3;

void require(bool sound) {
  if (!sound) tools::fail<FileError>("the description of the columns in the model file is damaged; fit and save again");
}

std::size_t take_number(std::string_view& text, std::size_t most) {
  std::size_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  text.remove_prefix(static_cast<std::size_t>(end - text.data()));
  require(error == std::errc{} && number <= most && (take_prefix(text, " ") || take_prefix(text, "\n")));
  return number;
}

std::string take_string(std::string_view& text) {
  const std::size_t length = take_number(text, text.size());
  require(length < text.size() && text[length] == '\n');
  std::string taken(text.substr(0, length));
  text.remove_prefix(length + 1);
  return taken;
}

}  // namespace

std::string Encoding::to_text() const {
  using tools::text;
  const auto usual = [](const Variable& variable) { return variable.first_year == usual_first_year; };
  const bool all_usual = std::ranges::all_of(inputs_, usual) && std::ranges::all_of(targets_, usual);
  const std::size_t version = keeps_gaps_ ? 3 : (all_usual ? 1 : 2);
  std::string out = text(signature, version, '\n', width_, ' ', has_header_ ? 1 : 0, ' ',
                         static_cast<int>(conventions_.decimal), ' ', static_cast<int>(conventions_.dates), '\n');
  for (const auto* variables : {&inputs_, &targets_}) {
    out += text(variables->size(), '\n');
    for (const Variable& variable : *variables) {
      if (version > 1) out += text(variable.first_year, ' ');
      out += text(variable.position, ' ', static_cast<int>(variable.kind), ' ', variable.categories.size(), ' ',
                  variable.name.size(), ' ', variable.name, '\n');
      for (const std::string& category : variable.categories) out += text(category.size(), ' ', category, '\n');
    }
  }
  return out;
}

Encoding Encoding::from_text(std::string_view text) {
  constexpr std::size_t any = std::numeric_limits<std::uint32_t>::max();
  require(take_prefix(text, signature));
  const std::size_t version = take_number(text, any);
  if (version < 1 || version > latest_version) {
    tools::fail<FileError>("the model file describes its columns in format ", version,
                           ", but this program reads up to format ", latest_version, "; use the version that saved it");
  }
  Encoding encoding;
  encoding.keeps_gaps_ = version == 3;
  encoding.width_ = take_number(text, any);
  encoding.has_header_ = take_number(text, 1) == 1;
  encoding.conventions_.decimal = static_cast<Decimal>(take_number(text, 2));
  encoding.conventions_.dates = static_cast<DateOrder>(take_number(text, 2));
  std::set<std::size_t> positions;
  for (auto* variables : {&encoding.inputs_, &encoding.targets_}) {
    for (std::size_t left = take_number(text, any); left > 0; --left) {
      Variable& variable = variables->emplace_back();
      if (version > 1) variable.first_year = static_cast<int>(take_number(text, 9999));
      variable.position = take_number(text, any);
      variable.kind = static_cast<Kind>(take_number(text, static_cast<std::size_t>(Kind::text)));
      const std::size_t categories = take_number(text, any);
      variable.name = take_string(text);
      while (variable.categories.size() < categories) variable.categories.push_back(take_string(text));
      require(variable.position < encoding.width_ && positions.insert(variable.position).second &&
              (variable.kind == Kind::text) == (categories > 0));
    }
    require(!variables->empty());
  }
  require(text.empty());
  return encoding;
}

}  // namespace gpstack::examples
