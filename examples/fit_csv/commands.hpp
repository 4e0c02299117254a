// The two things that fit_csv does.
#pragma once

#include "fit_csv/console.hpp"

namespace gpstack::examples {

/// Fits or loads a model, and then scores, draws, saves and predicts as asked.
void work_on_tables(const Options& options, Console& console);

/// An exact and a deep GP side by side, on a simulated function with a jump.
void demonstrate(const Options& options, Console& console);

}  // namespace gpstack::examples
