// The model that the flags describe, with the parts that they leave open filled in.
#pragma once

#include <string>

#include "fit_csv/console.hpp"
#include "fit_csv/time_input.hpp"
#include "gpstack/gpstack.hpp"

namespace gpstack::examples {

/// Fills in the kernel and the mean if they are empty. A plane is two numeric inputs.
Recipe with_usual_parts(Recipe recipe, bool is_plane = false);

/// Fills in what the options leave open, and says why. Of the rows of x, `rows` are to be fitted. --model auto stays
/// open until its trials.
Recipe choose_recipe(const Options& options, const Encoding& encoding, const Matrix& x,
                     const std::optional<TimeInput>& time, Index rows, Console& console);

/// A model with no data. `classes` is for softmax.
AnyModel make_gp(const Recipe& recipe, Index classes = 0);

/// "an exact GP", or "a deep GP of depth 2"
std::string kind_in_words(const Recipe& recipe);
/// "exact GP (kernel rbf, constant mean, gaussian likelihood)"
std::string in_words(const Recipe& recipe);

}  // namespace gpstack::examples
