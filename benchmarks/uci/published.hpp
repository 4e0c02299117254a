// The eight regression sets, and mean test log likelihoods published for the same splits.
#pragma once

#include <array>
#include <string_view>

namespace uci {

struct DataSet {
  std::string_view name;
  int splits;
  /// Deep GPs of depth 2, 3 and 5: Ober et al., UAI 2023, supplement, tables 3 and 4.
  std::array<double, 3> deep;
  /// The best of those, MC dropout (yaringal/DropoutUncertaintyExps) and deep ensembles (Lakshminarayanan et al. 2017).
  double best;
};

inline constexpr std::array<DataSet, 8> data_sets{{
    {"boston", 20, {-2.43, -2.39, -2.43}, -2.39},
    {"concrete", 20, {-3.10, -3.08, -3.13}, -2.93},
    {"energy", 20, {-0.70, -0.70, -0.71}, -0.70},
    {"kin8nm", 5, {1.35, 1.37, 1.38}, 1.38},
    {"naval", 5, {8.24, 8.15, 8.28}, 8.28},
    {"power", 5, {-2.78, -2.77, -2.78}, -2.77},
    {"protein", 5, {-2.82, -2.78, -2.73}, -2.73},
    {"wine_red", 20, {-0.96, -0.96, -0.96}, -0.93},
}};

}  // namespace uci
