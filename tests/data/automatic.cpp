// An AutoGP with no options, on real data.
#include "gpstack/automatic.hpp"

#include "support/catch.hpp"
#include "support/shared_series.hpp"

namespace gpstack::test::automatic_data {

TEST_CASE("an AutoGP forecasts ten years of carbon dioxide") {
  const SharedSplit split = co2_split();
  AutoGP gp;
  gp.fit(split.X_train, split.y_train);
  CAPTURE(gp);
  CHECK_THAT(gp.description(), mentions("season of 1"));
  CHECK(evaluate(gp, split.X_test, split.y_test).rmse < 1.5);
}

TEST_CASE("an AutoGP does not memorise the repeated wines") {
  const SharedSplit split = shared_split("wine_red");
  AutoGP gp;
  gp.fit(split.X_train, split.y_train);
  CAPTURE(gp);
  // Published models reach −0.96 to −0.80, and one that memorises goes above 0.
  CHECK_THAT(evaluate(gp, split.X_test, split.y_test).log_likelihood, WithinAbs(-0.9, 0.15));
}

}  // namespace gpstack::test::automatic_data
