// Choosing a model, and fitting it with progress on a terminal and an ear for Ctrl-C.
#pragma once

#include <string>

#include "fit_csv/console.hpp"
#include "fit_csv/rows.hpp"
#include "gpstack/gpstack.hpp"

namespace gpstack::examples {

/// Fills in the kernel and the mean if they are empty. A plane is two numeric inputs.
Recipe with_usual_parts(Recipe recipe, bool is_plane = false);

/// Fills in what the options leave open, and says why. Of the rows of x, `rows` are to be fitted.
Recipe choose_recipe(const Options& options, const Encoding& encoding, const Matrix& x, Index rows, Console& console);

/// A model with no data. `classes` is for softmax.
AnyModel make_gp(const Recipe& recipe, Index classes = 0);

/// "exact GP (kernel rbf, constant mean, gaussian likelihood)"
std::string in_words(const Recipe& recipe);

FitOptions fit_options_of(const Options& options);

/// Says `opening`, fits, and says how the fit ended. After a Ctrl-C the report's `stop` is `Stop::callback`.
FitReport train(AnyModel& gp, const Rows& rows, FitOptions options, const std::string& opening, Console& console);

/// Lets a model that was fitted to `part` learn from `all` rows, at a fraction of the cost of that `first` fit.
FitReport give_back(AnyModel& gp, const Recipe& recipe, const Rows& part, const Rows& all, FitOptions options,
                    const FitReport& first, Console& console);

}  // namespace gpstack::examples
