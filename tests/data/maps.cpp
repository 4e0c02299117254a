// fit_csv's NeighbourGP beats the entries of the satellite competition (Heaton et al. 2019), whose best RMSE is 1.53.
#include "gpstack/gpstack.hpp"
#include "support/catch.hpp"
#include "support/shared_data.hpp"

namespace gpstack::test {

TEST_CASE("a map of the satellite's readings fills its gaps") {
  const SharedData seen = shared_data("satellite");
  const SharedData hidden = shared_data("satellite.test");
  NeighbourGP map{Sheared{Matern52{} + Matern12{}}, LinearMean{}, Gaussian{}};
  CHECK(map.fit(seen.X, seen.y).warnings.empty());
  const Scores scores = evaluate(map, hidden.X, hidden.y);
  CHECK(scores.rmse <= 1.50);
  CHECK(scores.crps <= 0.80);
  CHECK_THAT(scores.coverage, WithinAbs(0.95, 0.02));
}

}  // namespace gpstack::test
