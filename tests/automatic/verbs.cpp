// What an AutoGP promises of any table, at the least effort. tests/accuracy has what it chooses.
#include <sstream>
#include <stdexcept>

#include "gpstack/automatic.hpp"
#include "io/support.hpp"
#include "support/numeric.hpp"

namespace gpstack::test::automatic_verbs {
using namespace numeric;
using files::loaded;
using files::saved;

const AutoOptions brief{.categorical = {1}, .effort = 0.01};

/// Column 1 has three categories, and every fourth cell of column 2 is missing.
Sample untidy(Index rows = 48) {
  Sample s = smooth_sample(rows, 3);
  for (Index i = 0; i < rows; ++i) {
    s.x(i, 1) = static_cast<double>(i % 3);
    s.y(i) += s.x(i, 1);
    if (i % 4 == 0) s.x(i, 2) = NAN;
  }
  return s;
}

const AutoGP& fitted() {
  static const AutoGP model = [] {
    AutoGP gp(brief);
    gp.fit(untidy().x, untidy().y);
    return gp;
  }();
  return model;
}

TEST_CASE("an AutoGP says what it chose, and no trial is clearly better") {
  const AutoGP& gp = fitted();
  CHECK(gp.inputs() == 3);
  const std::vector<Trial> trials = gp.trials();
  REQUIRE(std::ranges::count(trials, true, &Trial::chosen) == 1);
  const Trial winner = *std::ranges::find(trials, true, &Trial::chosen);
  CHECK(winner.description == gp.description());
  CHECK(trials.size() >= 3);
  for (const Trial& trial : trials) {
    CHECK_THAT(printed(gp), mentions(trial.description));
    CHECK(trial.log_likelihood <= winner.log_likelihood + trial.standard_error + 0.03);
  }
}

TEST_CASE("the file of an AutoGP serves any reader, with its encoding") {
  const AutoGP& gp = fitted();
  const Matrix at = table({{0.3, 1, 0.2}, {0.3, 7, 0.2}, {NAN, 1, NAN}});
  const Prediction expected = gp.predict(at);
  CHECK(expected.variance(1) > 2 * expected.variance(0));
  CHECK(expected.variance(2) > 2 * expected.variance(0));

  std::istringstream file(saved(gp));
  const AnyModel any = load_model(file);
  CHECK(gap(any.predict(at).variance, expected.variance) == 0);
  CHECK(gap(any.interval(at).upper, gp.interval(at).upper) == 0);
  CHECK(saved(any) == saved(gp));
  CHECK(printed(loaded(AutoGP{}, saved(gp))) == printed(gp));
  Predictor point(any);
  for (Index i = 0; i < at.rows(); ++i) {
    Prediction p;
    point.predict(at.row(i), p);
    CHECK(gap(beside(p.mean, p.variance), table({{expected.mean(i), expected.variance(i)}})) < 1e-9);
  }

  ExactGP plain{RBF{}, ZeroMean{}, Gaussian{}};
  plain.condition(normals(4, 3, 1), normals(4, 1, 2));
  CHECK_THROWS_AS(loaded(AutoGP{}, saved(plain)), FileError);
  CHECK_THROWS_AS(loaded(plain, saved(gp)), FileError);
}

TEST_CASE("a damaged encoding is refused") {
  const auto refusal = [](const std::string& name, const Matrix& value) {
    detail::Archive archive = detail::archive_of(fitted(), {});
    archive.put(name, value);
    return message_of([&] { detail::model_in(archive); });
  };
  CHECK_THAT(refusal("encoding.donors", Matrix::Zero(3, 2)), mentions("encoding.donors"));
  CHECK_THAT(refusal("encoding.precision", Matrix::Zero(2, 2)), mentions("encoding.precision"));
  CHECK_THAT(refusal("encoding.levels.1", column({0, 2, 1})), mentions("must rise"));
  CHECK_THAT(refusal("encoding.codes.1", Matrix::Zero(3, 9)), mentions("features"));
  CHECK_THAT(refusal("encoding.columns", Matrix::Zero(3, 5)), mentions("spread"));
}

TEST_CASE("the winner takes new rows and new values, in the table's own columns") {
  AutoGP gp = fitted();
  const Matrix far = table({{9, 2, 0}});
  gp.add(far, column({5}));
  CHECK(gp.predict(far).epistemic(0) < 0.2 * fitted().predict(far).epistemic(0));
  gp.remove(48);
  CHECK(gap(gp.predict(far).mean, fitted().predict(far).mean) < 1e-8);
  gp.set("mean.value", 100.0);
  CHECK_THAT(gp.predict(table({{1e9, 2, 1e9}})).mean(0), WithinAbs(100, 1e-6));
}

TEST_CASE("a seed repeats on any number of threads, and other units give the same model") {
  const Sample s = untidy();
  AutoGP gp(brief);
  gp.fit(s.x, s.y, {.threads = 1});
  CHECK(saved(gp) == saved(fitted()));
  gp.fit(affine(s.x, 1024), affine(s.y, 1.0 / 64));
  CHECK(gp.description() == fitted().description());
  CHECK(gap(affine(gp.predict(affine(s.x, 1024)).mean, 64), fitted().predict(s.x).mean) < 0.01);
}

TEST_CASE("a stopped choice leaves the best model so far, and an error leaves the model as it was") {
  const Sample s = untidy();
  AutoGP gp(brief);
  Index calls = 0;
  const FitReport report = gp.fit(s.x, s.y, {.progress = [&](const Progress& now) {
                                    CHECK(now.step == ++calls);
                                    return false;
                                  }});
  CHECK(calls == 1);
  CHECK(report.stop == Stop::callback);
  CHECK(rms_gap(gp.predict(s.x).mean, s.y) < 0.5);

  const std::string before = saved(gp);
  CHECK_THROWS_AS(gp.fit(s.x, s.y, {.progress = [](const Progress&) -> bool { throw InputError("mine"); }}),
                  InputError);
  CHECK(saved(gp) == before);
}

TEST_CASE("an AutoGP names what is wrong with its input") {
  const Sample s = smooth_sample(6, 2);
  const auto refusal = [](const AutoOptions& options, const Matrix& x, const Matrix& y) {
    return message_of([&] { AutoGP(options).fit(x, y); });
  };
  CHECK_THAT(refusal({.effort = 0}, s.x, s.y), mentions("effort is 0"));
  CHECK_THAT(refusal({.categorical = {2}}, s.x, s.y), mentions("column 2"));
  CHECK_THAT(refusal({.categorical = {1}, .time = 1}, s.x, s.y), mentions("both"));
  CHECK_THAT(refusal({.task = Task::classification}, s.x, s.y), mentions("row 0") && mentions("labels"));
  CHECK_THAT(refusal({}, affine(s.x, INFINITY), s.y), mentions("inf at row 0"));
  CHECK_THAT(refusal({}, s.x, affine(s.y, NAN)), mentions("no observed value"));
  CHECK_THAT(refusal({}, Matrix(0, 2), Matrix(0, 1)), mentions("no rows"));
  CHECK_THAT(message_of([&] { AutoGP{}.predict(s.x); }), mentions("no data"));
  CHECK_THAT(message_of([&] { AutoGP{}.add(s.x, s.y); }), mentions("no data"));
  CHECK(AutoGP{{.effort = 0.01}}.fit(s.x, s.y, {.steps = 5}).warns(Warning::ignored_option));
}

TEST_CASE("degenerate tables give finite predictions") {
  const Sample s = smooth_sample(12, 2);
  const Matrix blank = Matrix::Constant(12, 1, NAN);
  const Matrix ones = Matrix::Ones(12, 1);
  const std::pair<Matrix, Matrix> tables[] = {{rows_from(s.x, 0, 1), rows_from(s.y, 0, 1)},
                                              {s.x, ones},
                                              {ones, s.y},
                                              {blank, s.y},
                                              {beside(blank, s.x), s.y},
                                              {beside(ones, ones), ones}};
  for (const auto& [x, y] : tables) {
    for (const std::vector<Index>& categorical : {std::vector<Index>{}, {0}}) {
      CAPTURE(x, y, categorical);
      AutoGP gp{{.categorical = categorical, .effort = 0.01}};
      gp.fit(x, y);
      const Prediction p = gp.predict(x);
      CHECK(view(p.variance).all_finite());
      for (Index i = 0; i < y.size(); ++i) CHECK(std::abs(p.mean(i) - y(i)) <= 3 * std::sqrt(p.variance(i)));
    }
  }
}

TEST_CASE("several targets may have gaps and units of their own") {
  const Sample s = smooth_sample(40, 1, 0.05);
  Matrix y = beside(s.y, affine(mapped(s.x, [](double x) { return x * x; }), 1000));
  const Matrix truth = beside(s.f, column_of(y, 1));
  for (Index i = 0; i < y.rows(); i += 4) y(i, i / 4 % 2) = NAN;
  AutoGP gp{{.effort = 0.01}};
  gp.fit(s.x, y);
  const Matrix mean = loaded(AutoGP{}, saved(gp)).predict(s.x).mean;
  CHECK(rms_gap(column_of(mean, 0), column_of(truth, 0)) < 0.1);
  CHECK(rms_gap(column_of(mean, 1), column_of(truth, 1)) < 100);
}

TEST_CASE("a target that was measured in few rows is still learned") {
  const Matrix times = grid(240, 0, 6);
  for (const Index first : {0, 226}) {
    Matrix y = beside(mapped(times, [](double t) { return std::sin(t); }), Matrix::Constant(240, 1, NAN));
    for (Index i = first; i < first + 14; ++i) y(i, 1) = 10 * times(i);
    AutoGP gp{{.effort = 0.01}};
    gp.fit(times, y + affine(normals(240, 2, 1), 0.02));
    CHECK_THAT(gp.predict(times).mean(first + 7, 1), WithinAbs(10 * times(first + 7), 0.1));
  }
}

TEST_CASE("the codes of many categories never hold a row's own target") {
  // The categories say nothing, so a model that finds less than the true noise of 0.01 has been given the targets.
  for (const Index count : {50, 100}) {
    const Sample s = smooth_sample(100, 1);
    Matrix x = beside(s.x, s.x);
    for (Index i = 0; i < x.rows(); ++i) x(i, 1) = static_cast<double>(i % count);
    AutoGP gp{{.categorical = {1}, .effort = 0.01}};
    gp.fit(x, s.y);
    std::istringstream file(saved(gp));
    AnyModel again = load_model(file);
    again.fit(x, s.y);
    CHECK(gp.predict(x).aleatoric.mean() > 0.005);
    CHECK(again.predict(x).aleatoric.mean() > 0.005);
  }
}

TEST_CASE("a loaded AutoGP chooses again with the options that it was saved with") {
  const Sample s = untidy(24);
  AutoGP gp{{.task = Task::classification, .categorical = {1}, .effort = 0.01}};
  gp.fit(s.x, signs_of(s.y));
  AutoGP again = loaded(AutoGP{}, saved(gp));
  again.fit(s.x, signs_of(s.y));
  CHECK(saved(again) == saved(gp));
  CHECK_THAT(message_of([&] { gp.fit(s.x, affine(signs_of(s.y), 404)); }), mentions("number them 0, 1, 2"));
}

TEST_CASE("a row cannot be removed by its number once copies have been left out") {
  const Sample s = smooth_sample(10, 2);
  AutoGP gp{{.effort = 0.01}};
  gp.fit(s.x.replicate(2, 1), s.y.replicate(2, 1));
  CHECK_THAT(message_of([&] { gp.remove(3); }), mentions("left out 10"));
  CHECK_THAT(message_of([&] { gp.thin(5); }), mentions("left out 10"));
}

}  // namespace gpstack::test::automatic_verbs
