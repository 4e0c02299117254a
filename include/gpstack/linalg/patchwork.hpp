// A subset of many rows that keeps all their scales of distance.
#pragma once

#include <algorithm>
#include <vector>

#include "gpstack/linalg/kd_tree.hpp"

namespace gpstack::detail {

/// About `most` of the rows, in their order: compact patches from all over the inputs, which show the finest detail,
/// and a random quarter, which shows what lies between them. The columns of x are on one scale, and it has more rows
/// than `most`.
inline std::vector<Index> patchwork(const Matrix& x, Index most, Index patch_rows = 48) {
  std::vector<Index> rows;
  Workers workers;
  const KdTree tree(view(x), along_columns(Vector::Ones(x.cols())), workers);
  const Index patches = most * 3 / 4 / patch_rows;
  for (Index p = 0; p < patches; ++p) {
    const Scratch::Frame frame(workers.scratch());
    NeighbourSearch search{tree.point_of((2 * p + 1) * x.rows() / (2 * patches), workers.scratch()),
                           workers.scratch().array<Neighbour>(patch_rows)};
    tree.find({&search, 1}, workers.scratch());
    for (const Neighbour& found : search.answer()) rows.push_back(tree.row_at(found.position));
  }
  for (Index n = 0; n < most / 4; ++n) rows.push_back(permuted(n, x.rows(), 0));
  std::sort(rows.begin(), rows.end());
  rows.erase(std::unique(rows.begin(), rows.end()), rows.end());
  return rows;
}

}  // namespace gpstack::detail
