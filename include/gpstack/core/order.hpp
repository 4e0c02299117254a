// Lists of indices, and a sort that keeps ties in their order.
#pragma once

#include <algorithm>
#include <iterator>
#include <numeric>
#include <vector>

#include "gpstack/core/types.hpp"

namespace gpstack::detail {

/// Returns 0, 1, ..., count − 1.
inline std::vector<Index> first_indices(Index count) {
  std::vector<Index> indices(to_size(count));
  std::iota(indices.begin(), indices.end(), Index{0});
  return indices;
}

/// A merge sort with the result of `std::stable_sort`. In GCC 12's library that one calls a deprecated function, and
/// Clang's warning of it would break a user's build under -Werror.
template <class Item, class Before>
void sort_stably(std::vector<Item>& items, const Before& before) {
  const Index size = std::ssize(items);
  const auto at = [&](Index i) { return std::make_move_iterator(items.begin() + std::min(i, size)); };
  std::vector<Item> merged(items.size());
  for (Index run = 1; run < size; run *= 2) {
    for (Index i = 0; i < size; i += 2 * run)
      std::merge(at(i), at(i + run), at(i + run), at(i + 2 * run), merged.begin() + i, before);
    items.swap(merged);
  }
}

}  // namespace gpstack::detail
