// What a step sends.
#pragma once

#include <algorithm>
#include <vector>

#include "gpstack/inference/variational/rows.hpp"

namespace gpstack::detail {

/// The pieces of the gradient that a step reads: the learned parameters', and of a q_root only the lower halves, or
/// the diagonals.
inline std::vector<Range> sent_pieces(const ParameterList& parameters, const Diagonals& diagonals) {
  std::vector<Range> pieces;
  for (const Named& entry : parameters) {
    const Matrix& value = entry.parameter->value();
    const bool diagonal = std::ranges::find(diagonals, entry.parameter) != diagonals.end();
    for (Index j = 0; j < value.cols() && entry.learned(); ++j) {
      const Index above = entry.role.triangular ? j % value.rows() : 0;
      pieces.push_back({entry.parameter->slot() + j * value.rows() + above, diagonal ? 1 : value.rows() - above});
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
