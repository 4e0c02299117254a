// With no options, an AutoGP comes near the truth on each kind of table, and its intervals hold.
#include "support/table_kinds.hpp"

#include "gpstack/automatic.hpp"
#include "support/catch.hpp"

namespace gpstack::test::table_kinds {

/// Learning k numbers from n rows costs about k / 2n nats a row, and 0.15 allows for dozens of them. The log density of
/// 60 test rows is itself uncertain by as much.
void check_kind(const std::string& name, const std::string& remedy = {}, double most_shortfall = 0.15) {
  const Kind kind = kind_named(name);
  const Simulated table = kind.simulate(7);
  AutoGP gp(kind.options);
  gp.fit(table.X_train, table.y_train);
  const Scores scores = evaluate(gp, table.X_test, table.y_test);
  CAPTURE(name, gp);
  CHECK(scores.log_likelihood > table.ceiling - most_shortfall);
  CHECK_THAT(gp.description(), mentions(remedy));
  if (kind.options.task == Task::regression) CHECK(scores.coverage > (kind.test_rows < 100 ? 0.85 : 0.9));
}

TEST_CASE("a plain table gets a plain model") {
  check_kind("smooth", ", gaussian");
  check_kind("only noise");
}

TEST_CASE("categories, missing cells and long tails cost little") {
  check_kind("categories");
  check_kind("many categories");
  check_kind("missing cells");
  check_kind("a long-tailed input", "straightened");
}

TEST_CASE("each kind of noise gets its likelihood") {
  check_kind("uneven noise", "heteroscedastic");
  check_kind("prices", "warped_gaussian");
  check_kind("counts", "poisson");
  // Student's t is itself 0.1 nats from this mixture of two normals.
  check_kind("outliers", "student_t", 0.25);
}

TEST_CASE("a season is found, alone or beside another input") {
  check_kind("a week", "season of 7", 0.3);
  check_kind("a week and a covariate", "season of 7", 0.3);
}

TEST_CASE("classes are told apart") {
  check_kind("two classes");
  check_kind("three classes");
}

TEST_CASE("few rows get averaged parameters, and intervals that hold") {
  double coverage = 0;
  for (std::uint64_t seed = 0; seed < 10; ++seed) {
    const Simulated table = kind_named("few rows").simulate(seed);
    AutoGP gp;
    gp.fit(table.X_train, table.y_train);
    coverage += evaluate(gp, table.X_test, table.y_test).coverage / 10;
  }
  CHECK(coverage > 0.9);
}

TEST_CASE("copies of rows do not teach a model that there is no noise") {
  const Simulated table = kind_named("smooth").simulate(1);
  AutoGP gp;
  gp.fit(table.X_train.replicate(3, 1), table.y_train.replicate(3, 1));
  CHECK_THAT(gp.predict(table.X_test).aleatoric.mean(), WithinRel(0.01, 0.25));
}

TEST_CASE("a table too large for the first stages is fitted whole") {
  Kind kind = kind_named("smooth");
  kind.rows = 4000;
  const Simulated table = kind.simulate(1);
  AutoGP gp{{.effort = 0.02}};
  gp.fit(table.X_train, table.y_train);
  CAPTURE(gp);
  CHECK(evaluate(gp, table.X_test, table.y_test).log_likelihood > table.ceiling - 0.05);
  const std::vector<Trial> trials = gp.trials();
  for (const char* const solver : {"neighbours", "deep"})
    CHECK(std::ranges::any_of(trials, [&](const Trial& trial) { return trial.description.starts_with(solver); }));

  // Wherever the fit is stopped, a half-fitted finalist must not replace a good trial.
  for (const Index step : {1, 12, 40, 120}) {
    gp.fit(table.X_train, table.y_train, {.progress = [&](const Progress& now) { return now.step < step; }});
    CAPTURE(step, gp);
    CHECK(evaluate(gp, table.X_test, table.y_test).log_likelihood > table.ceiling - 0.15);
  }
}

}  // namespace gpstack::test::table_kinds
