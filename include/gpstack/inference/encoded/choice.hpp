// The record of how a model was chosen.
#pragma once

#include <string>
#include <vector>

#include "gpstack/inference/encoded/options.hpp"

namespace gpstack {

/// One model that an `AutoGP` tried.
struct Trial {
  std::string description{};
  /// The mean log density of held-out targets. Trials end after different numbers of rows, so it is the winner's mean
  /// plus the mean difference on the rows that both were scored on. It is −∞ if the model could not be fitted.
  double log_likelihood{};
  /// The standard error of that difference.
  double standard_error{};
  /// How many held-out rows it was scored on.
  Index rows{};
  bool chosen{};
};

namespace detail {

struct Choice {
  /// The fitted model, in a line.
  std::string description{};
  /// Sentences on what was found in the table.
  std::vector<std::string> notes{};
  std::vector<Trial> trials{};
  /// What a later choice is made with.
  AutoOptions options{};
  /// How many of the rows that it was given the model does not hold, such as copies.
  Index rows_left_out{};
};

}  // namespace detail
}  // namespace gpstack
