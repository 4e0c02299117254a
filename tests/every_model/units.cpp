// What a user sets or reads is in the units of their data.
#include "every_model/models.hpp"

namespace gpstack::test::every_model {

TEST_CASE("rescaled and shifted data give the same model in the new units") {
  const Sample s = smooth_sample(30, 2);
  for_each_model([&](AnyModel& near, const Subject& subject) {
    const double objective = fit(near, s.x, s.y, {.steps = 5}).objective;
    const double tolerance = std::sqrt(subject.rounding);
    for (const double scale : {1e-6, 1e9}) {
      CAPTURE(scale);
      const Matrix x =
          observes_inputs(near) ? beside(affine(column_of(s.x, 0), 1e5, 3e6), affine(column_of(s.x, 1), 1e-7)) : s.x;
      AnyModel far = subject.blank;
      const FitReport report = fit(far, x, affine(s.y, scale, 20 * scale), {.steps = 5});
      CHECK_THAT(report.objective + 30 * std::log(scale), WithinRel(objective, tolerance));
      CHECK(gap(affine(far.predict(x).mean, 1 / scale, -20), near.predict(s.x).mean) < tolerance);
      CHECK(gap(affine(far.predict(x).variance, 1 / (scale * scale)), near.predict(s.x).variance) < tolerance);
      CHECK_THAT(far.get("likelihood.variance")(0),
                 WithinRel(near.get("likelihood.variance")(0) * scale * scale, tolerance));
    }
  });
}

}  // namespace gpstack::test::every_model
