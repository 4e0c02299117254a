// The memory limit.
#include "every_model/models.hpp"

namespace gpstack::test::every_model {

TEST_CASE("a job too large for memory is refused at once, with its size and the alternative") {
  const RestoreSettings restore;
  const Sample s = smooth_sample(2000, 1);
  ExactGP gp{RBF{}, ConstantMean{}, Gaussian{}};
  DeepGP deep{RBF{}, ConstantMean{}, Gaussian{}, {.inducing = 5}};
  gp.condition(rows_from(s.x, 0, 10), rows_from(s.y, 0, 10));
  deep.fit(s.x, s.y, {.steps = 0});
  set_memory_limit(4'000'000);
  CHECK_THAT(message_of([&] { gp.fit(s.x, s.y); }),
             mentions("2000 rows") && mentions("GB") && mentions("DeepGP") && mentions("set_memory_limit"));
  CHECK_THROWS_AS(gp.condition(s.x, s.y), LimitError);
  CHECK_THROWS_AS(gp.add(s.x, s.y), LimitError);
  CHECK_THROWS_AS(gp.covariance_f(s.x), LimitError);
  CHECK_THROWS_AS(gp.sample_f(s.x), LimitError);
  CHECK_THROWS_AS(gp.sample_f(rows_from(s.x, 0, 2), {.count = std::numeric_limits<Index>::max()}), LimitError);
  CHECK_THROWS_AS(deep.sample_f(s.x), LimitError);
  CHECK_THROWS_AS((DeepGP{RBF{}, ConstantMean{}, Gaussian{}, {.inducing = 1000}}.fit(s.x, s.y)), LimitError);
  CHECK_THROWS_AS((DeepGP{RBF{}, ConstantMean{}, Gaussian{}, {.width = Index{1} << 40, .inducing = 5}}.fit(s.x, s.y)),
                  LimitError);
  CHECK(gp.rows() == 10);
  // Variances come in blocks, so they need no such room.
  CHECK(gp.predict(grid(100'000, -1, 1)).variance.minCoeff() > 0);
  set_memory_limit(0);
  CHECK_THROWS_AS(gp.fit(grid(3'000'000, 0, 1), grid(3'000'000, 0, 1)), LimitError);
}

TEST_CASE("the memory limit counts a kernel's features, its parameters and the results") {
  const RestoreSettings restore;
  set_memory_limit(20'000'000);
  const Sample wide = smooth_sample(300, 40);
  for_each_regression(
      [&](AnyModel& gp, const Subject&) { CHECK_THROWS_AS(gp.fit(wide.x, wide.y, {.steps = 1}), LimitError); },
      SpectralMixture{.components = 256});
  for_each_regression(
      [&](AnyModel& gp, const Subject&) {
        CHECK_THROWS_AS(gp.fit(grid(50, 0, 49), grid(50, 0, 1), {.steps = 1}), LimitError);
      },
      Coregion{.size = 10'000, .rank = 100});
  for_each_model([&](AnyModel& gp, const Subject&) {
    fit(gp, normals(12, 2, 1), normals(12, 50, 2), {.steps = 0});
    const Matrix queries = Matrix::Zero(100'000, 2);
    CHECK_THROWS_AS(gp.predict(queries), LimitError);
    CHECK_THROWS_AS(gp.predict_f(queries), LimitError);
    CHECK_THROWS_AS(gp.interval(queries), LimitError);
    CHECK(gp.predict(rows_from(queries, 0, 100)).mean.allFinite());
  });
}

}  // namespace gpstack::test::every_model
