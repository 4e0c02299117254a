// What can be run on a split.
#pragma once

#include <string>

#include "gpstack/gpstack.hpp"
#include "support/shared_data.hpp"

namespace uci {

struct Outcome {
  gpstack::Scores scores{};
  /// The log likelihood of the test rows whose inputs no training row has.
  double without_twins{};
  /// The solver, or the depth that was fitted.
  std::string model{};
  /// The time of the fit alone.
  double seconds{};
};

/// Test rows are only scored. `run` is one of these:
///
///   depth-N      a DeepGP of that depth with no options
///   chosen       the same with Heteroscedastic, in float, and with its depth chosen
///   exact        an ExactGP with the same kernel
///   auto         an AutoGP with no options
Outcome fit_and_score(const std::string& run, const gpstack::test::SharedSplit& split);

}  // namespace uci
