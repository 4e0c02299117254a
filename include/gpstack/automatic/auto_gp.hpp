// The Gaussian process that chooses itself.
#pragma once

#include <ostream>
#include <string>
#include <vector>

#include "gpstack/automatic/contest.hpp"
#include "gpstack/models/any_model.hpp"

namespace gpstack {
namespace detail {

inline std::string table_of(const Choice& choice) {
  std::string table = text("chosen: ", choice.description, '\n');
  for (const std::string& note : choice.notes) table += text(note, '\n');
  const auto padded_to = [](std::size_t width, const std::string& cell) {
    return std::string(width - std::min(width, cell.size()), ' ') + cell;
  };
  if (!choice.trials.empty()) table += "\nlog likelihood   error   rows   trial\n";
  for (const Trial& trial : choice.trials) {
    table += text(padded_to(14, std::isinf(trial.log_likelihood) ? "failed" : rounded(trial.log_likelihood)),
                  padded_to(8, trial.chosen ? "" : rounded(trial.standard_error, 2)), padded_to(7, text(trial.rows)),
                  trial.chosen ? " * " : "   ", trial.description, '\n');
  }
  return table + '\n';
}

}  // namespace detail

/// `fit` tries the solvers, kernels and likelihoods that could suit the table, and fits the best to all rows. NaN in X
/// is a missing cell, in training and in prediction, and NaN in y a value that was not measured. Of the `FitOptions` it
/// reads `seed`, `progress` and `threads`. A fit that is stopped leaves the best model so far.
///
/// The other verbs are those of the winner, whose parameters belong to the encoded columns.
class AutoGP : public AnyModel {
 public:
  explicit AutoGP(const AutoOptions& options = {})
      : AnyModel(detail::Encoded(detail::plain_regression(), detail::choose_model, {.options = options})) {
    detail::check_effort(options.effort);
  }

  /// The winner, in a line. It is empty before a fit.
  std::string description() const { return choice().description; }
  /// In the order in which they were tried. There are none if the rows are too few to hold any out.
  std::vector<Trial> trials() const { return choice().trials; }

  friend std::ostream& operator<<(std::ostream& out, const AutoGP& model) {
    if (!model.is_ready()) return out << "model  (chosen from the data)\n";
    return out << detail::table_of(model.choice()) << static_cast<const AnyModel&>(model);
  }

 private:
  const detail::Choice& choice() const {
    return std::get<detail::Encoded>(detail::Access::held(static_cast<const AnyModel&>(*this))).choice();
  }
};

}  // namespace gpstack
