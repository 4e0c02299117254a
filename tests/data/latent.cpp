// Maps of real data, which are fitted without labels, keep the classes apart.
#include "support/catch.hpp"
#include "support/latent_tasks.hpp"
#include "support/shared_data.hpp"

namespace gpstack::test::latent {

TEST_CASE("a map of oil flows keeps the three regimes apart") {
  const LabelledRows oil = LabelledRows::of(read_numeric_csv(shared_file("data/oil.csv")));
  const FloatLatentGP map = fitted_map(oil.y, 1, 50, {.steps = 1000});
  const Vector inverse = map.get("layers.0.kernel.lengthscale").cwiseInverse();
  CHECK(dimensions_in_use(map.relevance()) <= 6);
  // In all twelve columns of the data, 2 rows have a nearest neighbour of another regime, and the map should lose none
  // but one more. Two principal components make 162 errors (Lawrence 2005).
  CHECK(neighbour_errors(map.embedding().mean * inverse.asDiagonal(), oil.labels) <=
        neighbour_errors(oil.y, oil.labels) + 1);
  CHECK(neighbour_errors(best_columns(map.embedding().mean, inverse, 2), oil.labels) < 162 / 6);
}

TEST_CASE("maps of three digits keep them apart, with a hidden layer too") {
  const LabelledRows digits = LabelledRows::three_digits(read_numeric_csv(shared_file("data/digits.csv")));
  REQUIRE(digits.y.rows() == 150);
  const FloatLatentGP shallow = fitted_map(digits.y, 1, 30, {.steps = 1000});
  const FloatLatentGP deep = fitted_map(digits.y, 2, 30, {.steps = 1000});
  for (const FloatLatentGP& map : {shallow, deep}) {
    CAPTURE(map.depth());
    // Places that said nothing would make 100 errors.
    CHECK(neighbour_errors(best_columns(map.embedding().mean, map.relevance(), 2), digits.labels) <= 10);
  }
  // A hidden layer can be its skip alone, so it should cost next to nothing: here, under 2 nats in a row of 64 pixels.
  CHECK(deep.elbo(digits.y) > shallow.elbo(digits.y) - 2 * 150);
}

}  // namespace gpstack::test::latent
