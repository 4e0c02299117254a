// What can be run on a split.
#pragma once

#include <string>

#include "gpstack/gpstack.hpp"
#include "support/shared_data.hpp"

namespace uci {

struct Outcome {
  gpstack::Scores scores{};
  /// The configuration that was fitted.
  std::string model{};
};

/// `run` is "depth-N" for the defaults at that depth, "depth-N-steps-N", or "chosen". Test rows are only scored.
Outcome fit_and_score(const std::string& run, const gpstack::test::SharedSplit& split);

}  // namespace uci
