// SeriesGP on real series. docs/series.md says how the kernels were chosen.
#include "gpstack/gpstack.hpp"
#include "support/catch.hpp"
#include "support/shared_series.hpp"

namespace gpstack::test {

TEST_CASE("the coal disasters have the same rate in a series as in an exact GP") {
  const SharedData coal = shared_data("coal");
  SeriesGP series{Matern52{}, ConstantMean{}, Poisson{}};
  ExactGP exact{Matern52{}, ConstantMean{}, Poisson{}};
  CHECK_THAT(series.fit(coal.X, coal.y).objective, WithinAbs(exact.fit(coal.X, coal.y).objective, 1e-6));
  CHECK(series.predict(coal.X).mean.isApprox(exact.predict(coal.X).mean, 1e-5));
  CHECK(series.predict(coal.X).variance.isApprox(exact.predict(coal.X).variance, 1e-5));
}

TEST_CASE("a bending trend and a season forecast ten years of carbon dioxide") {
  const SharedSplit co2 = co2_split();
  const Matern72 trend{.lengthscale = fixed(300.0), .variance = fixed(1e6)};
  SeriesGP gp{trend + Periodic{.period = fixed(1.0)} * Matern32{} + Matern12{}, ConstantMean{}, Gaussian{}};
  gp.fit(co2.X_train, co2.y_train);
  const Scores scores = evaluate(gp, co2.X_test, co2.y_test);
  CHECK(scores.rmse <= 1.4);
  CHECK(scores.coverage >= 0.9);
}

}  // namespace gpstack::test
