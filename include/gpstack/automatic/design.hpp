// One model that could suit a table.
#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "gpstack/core/errors.hpp"
#include "gpstack/core/types.hpp"

namespace gpstack::detail {

struct KernelTerm {
  std::string expression{};
  /// What is printed, if it is not the expression.
  std::string label{};
  bool is_season{};
};

struct Design {
  /// The model, the mean and the likelihood have the names of a `ModelRecipe`.
  std::string model{"exact"};
  std::vector<KernelTerm> terms{};
  std::string mean{"constant"};
  std::string likelihood{"gaussian"};
  Index depth{1};
  bool straightened{};
  bool correlated{};
  bool sheared{};
  /// Whether it is one of the few that are tried on all of many rows.
  bool finalist{};

  bool is_deep() const { return model == "deep"; }
  bool has_gaussian_noise() const { return likelihood == "gaussian" || likelihood == "warped_gaussian"; }
  bool has_season() const { return std::ranges::any_of(terms, &KernelTerm::is_season); }

  std::string kernel(bool labels = false) const {
    std::string sum;
    for (const KernelTerm& term : terms)
      sum += text(sum.empty() ? "" : " + ", labels && !term.label.empty() ? term.label : term.expression);
    return sheared ? text("sheared(", sum, ')') : sum;
  }

  /// `only_rows` is how many rows it takes, or 0 if it takes all.
  std::string description(Index only_rows) const {
    const std::string solver = !is_deep() ? model : (depth > 1 ? text("deep of depth ", depth) : "sparse");
    return text(solver, only_rows > 0 ? text(" on ", only_rows, " rows") : "", ": ", kernel(true),
                mean == "constant" ? "" : text(", ", mean, " mean"), ", ", likelihood,
                straightened ? ", straightened inputs" : "", correlated ? ", correlated targets" : "");
  }
};

}  // namespace gpstack::detail
