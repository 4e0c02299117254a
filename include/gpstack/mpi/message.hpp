// What a step sends.
#pragma once

#include <vector>

#include "gpstack/core/types.hpp"
#include "gpstack/parameters/parameter_list.hpp"

namespace gpstack::detail {

/// The pieces of the gradient that a step reads: the learned parameters', and of a q_root only the lower halves.
inline std::vector<Range> sent_pieces(const ParameterList& parameters) {
  std::vector<Range> pieces;
  for (const Named& entry : parameters) {
    const Matrix& value = entry.parameter->value();
    for (Index j = 0; j < value.cols() && entry.learned(); ++j) {
      const Index above = entry.role.triangular ? j % value.rows() : 0;
      pieces.push_back({entry.parameter->slot() + j * value.rows() + above, value.rows() - above});
    }
  }
  return pieces;
}

/// With the objective.
inline Index numbers_in(const std::vector<Range>& pieces) {
  Index count = 1;
  for (const Range& piece : pieces) count += piece.count;
  return count;
}

}  // namespace gpstack::detail
