// What can be run on a split.
#pragma once

#include <string>

#include "gpstack/gpstack.hpp"
#include "support/shared_data.hpp"

namespace uci {

struct Outcome {
  gpstack::Scores scores{};
  /// "exact", or the depth that was fitted.
  std::string model{};
  /// The time of the fit alone.
  double seconds{};
};

/// Test rows are only scored. `run` is one of these:
///
///   depth-N      a DeepGP of that depth with no options
///   chosen       the same with Heteroscedastic, in float, and with its depth chosen
///   exact        an ExactGP with the same kernel
///   two-terms    an ExactGP with a smooth term and a rough one
Outcome fit_and_score(const std::string& run, const gpstack::test::SharedSplit& split);

}  // namespace uci
