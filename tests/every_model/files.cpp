// Saving and loading.
#include "every_model/models.hpp"
#include "io/support.hpp"

namespace gpstack::test::every_model {

TEST_CASE("load_model gives back the same model, which goes on to the same fit") {
  const Sample s = smooth_sample(30, 2);
  for_each_model(
      [&](AnyModel& gp, const Subject&) {
        fit(gp, s.x, s.y, {.steps = 4});
        std::istringstream in(files::saved(gp));
        AnyModel copy = load_model(in);
        CHECK(copy.kind() == gp.kind());
        CHECK(gap(copy.predict(s.x).variance, gp.predict(s.x).variance) == 0);
        for (AnyModel* model : {&gp, &copy}) fit(*model, s.x, s.f, {.steps = 4, .restarts = 1});
        CHECK((files::saved(copy) == files::saved(gp)));
      },
      on({1, 0}, Matern52{}) + RBF{} * Periodic{});
}

TEST_CASE("save, train on other data, load: the predictions are the saved model's") {
  const Sample s = smooth_sample(30, 2);
  for_each_model([&](AnyModel& gp, const Subject&) {
    fit(gp, s.x, s.y, {.steps = 4});
    const Matrix before = gp.predict(s.x).mean;
    const std::string file = files::saved(gp);
    fit(gp, normals(9, 2, 7), normals(9, 3, 8), {.steps = 4});
    CHECK(gap(files::loaded(gp, file).predict(s.x).mean, before) == 0);
  });
}

TEST_CASE("an unknown array is passed over only if it is marked optional") {
  const Sample s = smooth_sample(12, 2);
  for_each_model([&](AnyModel& gp, const Subject&) {
    fit(gp, s.x, s.y, {.steps = 1});
    detail::Archive archive = detail::archive_of(gp, {});
    archive.put("optional.later", s.x);
    CHECK(gap(detail::model_in(archive).predict(s.x).mean, gp.predict(s.x).mean) == 0);
    archive.put("later", s.x);
    CHECK_THROWS_WITH(detail::model_in(archive), mentions("'later' is no part"));
  });
}

}  // namespace gpstack::test::every_model
