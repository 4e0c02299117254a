// Random numbers that are a function of a key, so that no order of evaluation or thread count changes them.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <concepts>
#include <cstdint>
#include <span>
#include <utility>

#include "gpstack/core/special.hpp"
#include "gpstack/core/types.hpp"

namespace gpstack::detail {

/// A bijection in which every input bit reaches every output bit (the constants are SplitMix64's).
constexpr std::uint64_t scramble(std::uint64_t x) {
  x = (x ^ (x >> 30U)) * 0xbf58476d1ce4e5b9U;
  x = (x ^ (x >> 27U)) * 0x94d049bb133111ebU;
  return x ^ (x >> 31U);
}

inline constexpr std::uint64_t golden_step = 0x9e3779b97f4a7c15U;

template <std::integral... Parts>
constexpr std::uint64_t key_of(Parts... parts) {
  std::uint64_t key = 0;
  ((key = scramble(key + golden_step + static_cast<std::uint64_t>(parts))), ...);
  return key;
}

/// Tells one data set from another.
inline std::uint64_t fingerprint(const Matrix& matrix) {
  std::uint64_t key = key_of(matrix.rows(), matrix.cols());
  for (Index i = 0; i < matrix.size(); ++i) key = key_of(key, std::bit_cast<std::uint64_t>(matrix(i)));
  return key;
}

/// The stream of one key. The standard library's distributions differ between vendors, so they are not used.
class Random {
 public:
  explicit Random(std::uint64_t key) : state_(scramble(key)) {}

  std::uint64_t bits() { return scramble(state_ += golden_step); }
  /// In (0, 1).
  double uniform() { return (static_cast<double>(static_cast<std::int64_t>(bits() >> 12U)) + 0.5) * 0x1p-52; }
  Index below(Index count) { return static_cast<Index>(bits() % static_cast<std::uint64_t>(count)); }

  /// Marsaglia's polar method, which gives two at a time.
  double normal() {
    has_spare_ = !has_spare_;
    if (!has_spare_) return spare_;
    while (true) {
      const double u = 2 * uniform() - 1;
      const double v = 2 * uniform() - 1;
      const double s = u * u + v * v;
      if (s >= 1) continue;
      const double stretch = std::sqrt(-2 * std::log(s) / s);
      spare_ = v * stretch;
      return u * stretch;
    }
  }

 private:
  std::uint64_t state_;
  double spare_{};
  bool has_spare_{};
};

/// Replaces each position by that entry of the key's permutation of 0 to count − 1, in constant time and memory: a
/// Feistel network over the next power of four, applied until the result is in range.
inline void permute(std::span<Index> positions, Index count, std::uint64_t key) {
  const auto half = static_cast<unsigned>(std::bit_width(static_cast<std::uint64_t>(count - 1)) + 1) / 2;
  const std::uint64_t mask = (std::uint64_t{1} << half) - 1;
  // Each round of the network waits for the one before, so several positions go through side by side.
  constexpr std::size_t group = 32;
  for (std::size_t first = 0; first < positions.size(); first += group) {
    Index* pending[group];
    std::size_t left = std::min(group, positions.size() - first);
    for (std::size_t n = 0; n < left; ++n) pending[n] = &positions[first + n];
    while (left > 0) {
      for (std::uint64_t round = 1; round <= 4; ++round) {
        for (std::size_t n = 0; n < left; ++n) {
          const auto x = static_cast<std::uint64_t>(*pending[n]);
          const std::uint64_t low = x & mask;
          *pending[n] =
              static_cast<Index>((low << half) | ((x >> half) ^ (scramble(key + round * golden_step + low) & mask)));
        }
      }
      for (std::size_t n = 0, before = std::exchange(left, 0); n < before; ++n) {
        pending[left] = pending[n];
        left += static_cast<std::size_t>(*pending[n] >= count);
      }
    }
  }
}

inline Index permuted(Index position, Index count, std::uint64_t key) {
  permute({&position, 1}, count, key);
  return position;
}

/// `count` standard normal draws in `dimensions` columns that stand in for the whole distribution: a Latin hypercube
/// in antithetic pairs, with each column's mean exactly 0 and its variance exactly 1.
inline Matrix balanced_normals(Index count, Index dimensions, std::uint64_t key) {
  const Index pairs = count / 2;
  Vector levels(pairs);
  for (Index i = 0; i < pairs; ++i) {
    levels(i) = normal_quantile((static_cast<double>(i) + 0.5) / static_cast<double>(count));
  }
  if (pairs > 0) levels *= std::sqrt(static_cast<double>(count) / (2 * dot(levels, levels)));
  Matrix draws = Matrix::Zero(count, dimensions);
  for (Index d = 0; d < dimensions; ++d) {
    Random signs(key_of(key, d));
    for (Index i = 0; i < pairs; ++i) {
      draws(2 * i, d) = levels(permuted(i, pairs, key_of(key, d, 1))) * (signs.below(2) == 0 ? 1 : -1);
      draws(2 * i + 1, d) = -draws(2 * i, d);
    }
  }
  return draws;
}

}  // namespace gpstack::detail
