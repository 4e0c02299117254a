// The stable sort.
#include "gpstack/core/order.hpp"

#include "gpstack/core/random.hpp"
#include "support/catch.hpp"

namespace gpstack::test::order {

TEST_CASE("a stable sort leaves ties in their order") {
  for (Index size = 0; size < 70; ++size) {
    const auto key = [size](Index i) { return detail::key_of(size, i) % 5; };
    std::vector<Index> sorted = detail::first_indices(size);
    std::vector<Index> expected = sorted;
    detail::sort_stably(sorted, [&](Index a, Index b) { return key(a) < key(b); });
    std::ranges::sort(expected, {}, [&](Index i) { return std::pair{key(i), i}; });
    CHECK(sorted == expected);
  }
}

}  // namespace gpstack::test::order
