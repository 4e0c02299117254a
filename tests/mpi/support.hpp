// Rows that every rank can make, and uneven shards of them.
#pragma once

#include <array>
#include <cmath>

#include "gpstack/mpi.hpp"

namespace gpstack::test {

inline int rank() {
  int value = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &value);
  return value;
}
inline int ranks() {
  int value = 0;
  MPI_Comm_size(MPI_COMM_WORLD, &value);
  return value;
}
inline bool is_last() { return rank() == ranks() - 1; }

struct Rows {
  Matrix x{};
  Matrix y{};

  /// Sorted by the first input, so that no shard is like another.
  static Rows simulate(Index count, std::uint64_t seed = 0) {
    Rows rows{Matrix(count, 2), Matrix(count, 1)};
    detail::Random random(seed);
    for (Index i = 0; i < count; ++i) {
      rows.x(i, 0) = 2 * (static_cast<double>(i) + random.uniform()) / static_cast<double>(count) - 1;
      rows.x(i, 1) = 100 + 10 * random.uniform();
      rows.y(i) = std::sin(3 * rows.x(i, 0)) + 0.1 * rows.x(i, 1) + 0.1 * random.normal();
    }
    return rows;
  }

  /// Rank r has r + 1 shares, except that the rank `empty` has none, and no columns either.
  Rows shard(int empty = -1) const {
    if (ranks() == 1) return *this;
    if (rank() == empty) return {};
    const auto shares_before = [&](Index r) { return r * (r + 1) / 2 - (r > empty ? empty + 1 : 0); };
    const auto start = [&](Index r) { return x.rows() * shares_before(r) / shares_before(ranks()); };
    const Index count = start(rank() + 1) - start(rank());
    return {x.middleRows(start(rank()), count), y.middleRows(start(rank()), count)};
  }
};

template <class L = Gaussian>
auto small_model(Index depth = 2, Index inducing = 12) {
  return DeepGP{RBF{}, ConstantMean{}, L{}, {.depth = depth, .inducing = inducing}};
}

inline bool same_on_all_ranks(const Matrix& values) {
  const std::uint64_t own = detail::fingerprint(values);
  std::vector<std::uint64_t> all(detail::to_size(ranks()));
  MPI_Allgather(&own, 1, MPI_UINT64_T, all.data(), 1, MPI_UINT64_T, MPI_COMM_WORLD);
  return std::count(all.begin(), all.end(), own) == ranks();
}

}  // namespace gpstack::test
