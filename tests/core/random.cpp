// Keyed random numbers.
#include "gpstack/core/random.hpp"

#include <numeric>

#include "support/numeric.hpp"

namespace gpstack::test::random_numbers {
using namespace numeric;

/// Kolmogorov's statistic against the standard normal, times √n. It exceeds 1.95 once in a thousand.
double misfit(std::vector<double> draws) {
  std::sort(draws.begin(), draws.end());
  const auto n = static_cast<double>(draws.size());
  double largest = 0;
  for (std::size_t i = 0; i < draws.size(); ++i) {
    largest = std::max(largest,
                       std::abs(std::erfc(-draws[i] / std::numbers::sqrt2) / 2 - (static_cast<double>(i) + 0.5) / n));
  }
  return largest * std::sqrt(n);
}

TEST_CASE("normal draws are normal and uncorrelated, along a stream and across keys") {
  detail::Random stream(1);
  std::vector<double> along(20000);
  std::vector<double> across(along.size());
  for (std::size_t i = 0; i < along.size(); ++i) {
    along[i] = stream.normal();
    across[i] = detail::Random(detail::golden_step * i).normal();
  }
  for (const std::vector<double>& draws : {along, across}) {
    CHECK(misfit(draws) < 1.95);
    CHECK(std::abs(std::inner_product(draws.begin() + 1, draws.end(), draws.begin(), 0.0)) < 4 * std::sqrt(20000.0));
  }
}

TEST_CASE("keys and fingerprints depend on order and shape") {
  CHECK(detail::key_of(1, 2) != detail::key_of(2, 1));
  CHECK(detail::key_of(0) != detail::key_of(0, 0));
  CHECK(detail::fingerprint(Matrix::Zero(2, 3)) != detail::fingerprint(Matrix::Zero(3, 2)));
  CHECK(detail::fingerprint(column({1, 2})) != detail::fingerprint(column({2, 1})));
}

TEST_CASE("a permutation visits each position once, and favours none") {
  for (const Index count : {1, 2, 3, 4, 5, 16, 17, 1000, 1025}) {
    std::vector<int> visits(detail::to_size(count));
    for (Index i = 0; i < count; ++i) ++visits.at(detail::to_size(detail::permuted(i, count, 7)));
    CHECK(std::count(visits.begin(), visits.end(), 1) == count);
  }
  std::vector<int> firsts(10);
  for (int key = 0; key < 10000; ++key) ++firsts[detail::to_size(detail::permuted(0, 10, detail::key_of(key)))];
  for (const int count : firsts) CHECK(std::abs(count - 1000) < 4 * 30);
}

TEST_CASE("the normal quantile inverts the distribution function far into the tails") {
  CHECK_THAT(detail::normal_quantile(0.975), WithinRel(1.959963984540054, 1e-14));
  for (const double p : {1e-300, 1e-12, 0.01, 0.5, 0.7}) {
    CHECK_THAT(std::erfc(-detail::normal_quantile(p) / std::numbers::sqrt2) / 2, WithinRel(p, 1e-11));
  }
}

TEST_CASE("balanced draws have the exact mean and variance") {
  CHECK(gap(detail::balanced_normals(1, 3, 0), Matrix::Zero(1, 3)) == 0);
  for (const Index count : {2, 3, 128}) {
    const Matrix draws = detail::balanced_normals(count, 3, 0);
    for (Index d = 0; d < 3; ++d) {
      CHECK_THAT(draws.col(d).mean(), WithinAbs(0, 1e-15));
      CHECK_THAT(draws.col(d).squaredNorm(), WithinRel(static_cast<double>(count), 1e-14));
    }
  }
}

}  // namespace gpstack::test::random_numbers
