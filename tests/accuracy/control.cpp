// What slopes are worth to an emulator, and a long life on a budget of rows.
#include "gpstack/gpstack.hpp"
#include "support/borehole.hpp"
#include "support/numeric.hpp"

namespace gpstack::test::control {
using namespace numeric;

TEST_CASE("slopes cut the error of 40 runs of the borehole to a quarter") {
  const Borehole test(1000, 99);
  double with = 0;
  double without = 0;
  for (std::uint64_t seed = 0; seed < 5; ++seed) {
    const Borehole runs(40, seed);
    ExactGP values{Matern52{}, ConstantMean{}, Gaussian{}};
    auto both = values;
    values.fit(runs.x, runs.y);
    both.fit(runs.x, WithGradients{runs.y, runs.slopes});
    without += evaluate(values, test.x, test.y).rmse;
    with += evaluate(both, test.x, test.y).rmse;
  }
  CHECK(with < without / 4);
}

TEST_CASE("after 100,000 additions and removals a thinned model equals a fresh one") {
  const Sample s = smooth_sample(100060, 2, 0.01);
  ExactGP gp{RBF{1.0, 1.0}, ConstantMean{0.0}, Gaussian{1e-4}};
  auto fresh = gp;
  gp.condition(s.x.topRows(60), s.y.topRows(60));
  for (Index i = 60; i < s.x.rows(); ++i) {
    gp.add(s.x.row(i), s.y.row(i));
    gp.thin(60);
  }
  fresh.condition(gp.training_inputs(), gp.training_targets());
  const Matrix x = rows_from(s.x, 0, 200);
  CHECK(gap(gp.predict(x).mean, fresh.predict(x).mean) < 1e-6);
  CHECK(gap(gp.predict(x).variance, fresh.predict(x).variance) < 1e-6);
}

}  // namespace gpstack::test::control
