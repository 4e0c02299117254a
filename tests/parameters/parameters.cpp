// Parameters, their rules and coordinates; priors; scales.
#include "gpstack/core/scales.hpp"
#include "gpstack/optimize/coordinates.hpp"
#include "support/numeric.hpp"

namespace gpstack::test::parameters {
using namespace numeric;

struct Part {
  Parameter length{};
  Parameter level{};
  Parameter root{};

  void visit(const Visitor& visitor) {
    visitor("root", root, {.triangular = true, .exclusive = true});
    visitor("length", length, role::length);
    visitor.enter("inner")("level", level);
  }
};

TEST_CASE("a parameter starts from a guess only if it is unset, and forgets only what was not given") {
  Parameter unset = bounded({}, 1, 2);
  Parameter given{3.0, 4.0};
  unset.start_at(5);
  given.start_at(5);
  CHECK(unset(7) == 2);
  CHECK(gap(given.value(), column({3, 4})) == 0);
  given.mutable_value()(0) = 9;
  unset.restart();
  given.restart();
  CHECK_FALSE(unset.is_set());
  CHECK(given(0) == 3);
}

TEST_CASE("a broken rule names the parameter, the entry and the remedy") {
  const auto refusal = [](Part part) { return message_of([&] { detail::ParameterList(part, "part.").check(); }); };
  CHECK(refusal({.length = 1.0, .level = -1.0}).empty());
  CHECK_THAT(refusal({.length = {1.0, -2.0}}), mentions("part.length(1) is -2; it must be above zero"));
  CHECK_THAT(refusal({.level = positive(0.0)}), mentions("part.inner.level is 0"));
  CHECK_THAT(refusal({.level = bounded(1.0, 2, 1)}), mentions("no valid value"));
  CHECK_THAT(refusal({.level = bounded(1.0, std::nan(""), 1)}), mentions("no valid value"));
  CHECK_THAT(refusal({.level = with_prior(1.0, prior::Gamma{})}), mentions("positive()"));
  CHECK_THAT(refusal({.level = with_prior(1.0, prior::Normal{0, 0})}), mentions("above zero"));
  CHECK_THAT(refusal({.root = table({{1, 2}, {0, 1}})}), mentions("root(0, 1)") && mentions("triangular"));
  CHECK_THAT(refusal({.root = table({{1, 0}, {3, 0}})}), mentions("root(1, 1)") && mentions("diagonal"));
}

TEST_CASE("coordinates have no units, and leave out what is fixed or above a diagonal") {
  Part part{.length = {20.0, 5.0}, .level = bounded(7.0, 3, 9), .root = table({{1, 0}, {2, 3}})};
  part.length.measure_in(10);
  part.level.measure_in(table({{2}}), table({{1}}));
  const detail::ParameterList all(part);
  CHECK(all.assign_slots() == 7);
  CHECK(part.root.slot() == all.shared_size());
  const detail::Coordinates coordinates(all);
  CHECK(gap(coordinates.get(), column({1, 2, 3, std::log(2.0), std::log(0.5), 3})) < 1e-15);
  CHECK(gap(coordinates.slopes(Vector::Ones(7)), column({1, 1, 1, 20, 5, 2})) == 0);
  CHECK(coordinates.lower()(5) == 1);
  CHECK(coordinates.upper()(5) == 4);
  coordinates.set(column({1, 2, 3, 0, 1, 100}));
  CHECK(gap(part.length.value(), column({10, 10 * std::numbers::e})) < 1e-14);
  CHECK(part.level() == 9);
  part.length.rules().fixed = true;
  CHECK(detail::Coordinates(all).size() == 4);
}

TEST_CASE("each prior is a density with the textbook's mean") {
  const auto check = [](const auto& prior, double from, double mean) {
    double mass = 0;
    double moment = 0;
    for (int i = 0; i < 6000; ++i) {
      const double x = from + 0.005 * (i + 0.5);
      mass += 0.005 * std::exp(prior.log_density(x));
      moment += 0.005 * x * std::exp(prior.log_density(x));
    }
    CHECK_THAT(mass, WithinRel(1, 1e-6));
    CHECK_THAT(moment, WithinRel(mean, 1e-6));
  };
  check(prior::Normal{1, 2}, -14, 1);
  check(prior::LogNormal{0.2, 0.4}, 0, std::exp(0.28));
  check(prior::Gamma{3.5, 2}, 0, 1.75);
}

TEST_CASE("scales survive offsets, constant columns and missing values") {
  const double nan = std::nan("");
  const Scales scales = Scales::of(table({{1e13, -5, 0, nan}, {1e13 + 2, -5, 0, 4}, {nan, -5, 0, 8}}));
  CHECK(gap(scales.centre, column({1e13 + 1, -5, 0, 6})) == 0);
  CHECK(gap(scales.spread, column({1, 5, 1, 2})) == 0);
  const Scales unit = Scales::standard(1);
  CHECK_FALSE(unit.differs_from(Scales::of(column({0, 3}))));
  CHECK(unit.differs_from(Scales::of(column({-10, 10}))));
  CHECK(unit.differs_from(Scales::of(column({99, 101}))));
}

}  // namespace gpstack::test::parameters
