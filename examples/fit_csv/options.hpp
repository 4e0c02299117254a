// What the command line asks for. `--help` describes each flag.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <variant>

#include "support/encoding.hpp"
#include "support/timeline.hpp"

namespace gpstack::examples {

/// A model in words, spelled as in a model file. What is empty is still to be chosen.
struct Recipe {
  std::string model{};
  std::string kernel{};
  std::string mean{};
  std::string likelihood{};
  std::optional<std::ptrdiff_t> depth{};
  std::optional<std::ptrdiff_t> inducing{};
  std::optional<std::ptrdiff_t> neighbours{};

  bool is_automatic() const { return model == "auto"; }
  bool is_deep() const { return model == "deep"; }
  bool uses_neighbours() const { return model == "neighbours"; }
  bool is_series() const { return model == "series"; }
  bool classifies() const { return likelihood == "bernoulli" || likelihood == "softmax"; }
};

/// A path is empty if it was not given.
struct Options {
  std::string data{};
  std::string test{};
  std::string predict{};
  std::string load{};

  std::string output{};
  std::string plot{};
  std::string save{};
  bool json{};

  TableOptions table{};
  EncodingOptions columns{};
  Recipe recipe{};
  std::string time{};
  std::optional<Horizon> horizon{};

  bool resume{};
  double holdout{0.1};
  double level{0.95};
  std::optional<std::ptrdiff_t> steps{};
  std::optional<std::ptrdiff_t> batch{};
  int restarts{};
  double effort{1};
  std::uint64_t seed{};
  int threads{};
  double gigabytes{};  ///< 0 leaves the library's limit.

  /// Nothing but --save stood in the way of --model auto.
  bool saving_rules_out_auto{};

  bool is_demonstration() const { return data.empty() && load.empty(); }
  bool fits() const { return load.empty() || resume; }
  bool predicts() const { return !predict.empty() || horizon; }
  bool predicts_to_stdout() const { return predicts() && output.empty(); }
};

/// The options, or the exit code once the help or a mistake has been printed.
std::variant<Options, int> parse_options(int argc, char** argv);

}  // namespace gpstack::examples
