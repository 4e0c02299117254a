// A model, with all that fit_csv knows about it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "fit_csv/options.hpp"
#include "fit_csv/time_input.hpp"
#include "gpstack/automatic.hpp"

namespace gpstack::examples {

/// How --model auto came to its model.
struct Selection {
  std::string description{};
  std::vector<Trial> trials{};
  /// Both of those in lines of text, with what was found in the table.
  std::string summary{};
};

struct TableModel {
  Encoding encoding;
  /// Once --model auto has chosen, it is the winner's.
  Recipe recipe;
  AnyModel gp;
  std::optional<TimeInput> time{};
  std::optional<Selection> selection{};

  bool is_automatic() const { return recipe.is_automatic() || selection; }
  bool classifies() const { return encoding.targets().front().kind == Kind::text; }
  const Variable& input(Index i) const { return encoding.inputs()[static_cast<std::size_t>(i)]; }
  const Variable& target(Index t) const { return encoding.targets()[static_cast<std::size_t>(t)]; }
};

}  // namespace gpstack::examples
