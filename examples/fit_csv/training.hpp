// Choosing a model, and fitting it with progress on a terminal and an ear for Ctrl-C.
#pragma once

#include <string>

#include "fit_csv/any_gp.hpp"
#include "fit_csv/console.hpp"

namespace gpstack::examples {

/// Fills in what the options leave open, and says why. `rows` counts those to be fitted.
Recipe choose_recipe(const Options& options, const Encoding& encoding, Index rows, Console& console);

/// "exact GP (kernel rbf, constant mean, gaussian likelihood)"
std::string in_words(const Recipe& recipe);

FitOptions fit_options_of(const Options& options);

/// Says `opening`, fits, and says how the fit ended. After a Ctrl-C the report's `stop` is `Stop::callback`.
FitReport train(AnyGP& gp, const Rows& rows, FitOptions options, const std::string& opening, Console& console);

/// Lets a model that was fitted to `part` learn from `all` rows, at a fraction of the cost of that `first` fit.
FitReport give_back(AnyGP& gp, const Recipe& recipe, const Rows& part, const Rows& all, FitOptions options,
                    const FitReport& first, Console& console);

}  // namespace gpstack::examples
