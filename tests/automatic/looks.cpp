// What is found in a table before any trial: copies, time, seasons, and the folds.
#include <set>

#include "gpstack/automatic/folds.hpp"
#include "gpstack/automatic/seasons.hpp"
#include "support/numeric.hpp"

namespace gpstack::test::looks {
using namespace numeric;
using detail::Fold;
using detail::stacked;
using detail::Table;

std::vector<Fold> folds_of(const Table& table) { return detail::Splitter(table, table.rows.x, table.time, 0).folds(); }

TEST_CASE("copies of rows count once, and repeats by design all count") {
  const Sample s = smooth_sample(50, 2);
  CHECK(Table({stacked(s.x, rows_from(s.x, 0, 20)), stacked(s.y, rows_from(s.y, 0, 20))}, {}).rows.rows() == 50);

  const Matrix doses = mapped(uniforms(200, 1, 1), [](double u) { return std::floor(5 * u); });
  const Matrix scores = mapped(doses + normals(200, 1, 2), [](double y) { return std::round(y); });
  CHECK(Table({doses, scores}, {}).rows.rows() == 200);
  CHECK(Table({doses, signs_of(affine(doses, 1, -2))}, {.task = Task::classification}).rows.rows() == 200);
}

TEST_CASE("rows with the same inputs are on one side of every fold") {
  const Matrix x = stacked(normals(60, 3, 1), normals(60, 3, 1));
  const Table table({x, normals(120, 1, 2)}, {});
  std::multiset<Index> tested;
  for (const Fold& fold : folds_of(table)) {
    CHECK(fold.train.size() + fold.test.size() == 120);
    for (const Index row : fold.test) CHECK(std::ranges::count(fold.train, (row + 60) % 120) == 0);
    tested.insert(fold.test.begin(), fold.test.end());
  }
  CHECK(tested.size() == 120);
  CHECK(std::set(tested.begin(), tested.end()).size() == 120);
}

TEST_CASE("a series is judged on a tail that follows all its training rows, and on gaps") {
  const Table table({beside(normals(600, 1, 1), grid(600, 0, 599)), normals(600, 1, 2)}, {});
  REQUIRE(table.time == 1);
  const std::vector<Fold> folds = folds_of(table);
  REQUIRE(folds.size() == 5);
  for (Index end = 600; const Fold& fold : folds) {
    CHECK(std::ranges::max(fold.test) == end - 1);
    CHECK(std::ranges::max(fold.train) < end - 50);
    CHECK(fold.tail == 50);
    CHECK(std::ssize(fold.test) > 80);
    end -= 50;
  }
}

TEST_CASE("time may run backwards, by months, or be shared among categories") {
  const Matrix other = normals(60, 1, 1);
  const auto time_in = [&](const Matrix& first, const AutoOptions& options = {}) {
    return Table({beside(first, other), other}, options).time;
  };
  CHECK(time_in(grid(60, 59, 0)) == 0);
  CHECK(time_in(mapped(grid(60, 0, 59), [](double month) { return std::floor(30.44 * month); })) == 0);
  const Matrix shared = mapped(grid(60, 0, 59), [](double row) { return std::floor(row / 3 + 0.01); });
  CHECK(time_in(shared, {.categorical = {1}}) == 0);
  CHECK(!time_in(shared));
  CHECK(!Table({other, other}, {}).is_forecast);
}

TEST_CASE("a map is judged on gaps far wider than the spacing of its rows") {
  const Table table({uniforms(4000, 2, 1), normals(4000, 1, 2)}, {});
  REQUIRE(table.is_map);
  const Fold fold = folds_of(table).front();
  const Matrix train = detail::rows_of(table.rows.x, fold.train);
  double furthest = 0;
  for (const Index row : fold.test) {
    double nearest = HUGE_VAL;
    for (Index i = 0; i < train.rows(); ++i)
      nearest = std::min(nearest, std::hypot(train(i, 0) - table.rows.x(row, 0), train(i, 1) - table.rows.x(row, 1)));
    furthest = std::max(furthest, nearest);
  }
  // A disc with a hundredth of the rows has a radius of 0.056, and the rows are 0.016 apart.
  CHECK(furthest > 0.05);
}

template <class F>
std::vector<detail::Season> seasons_of(const Matrix& times, const F& f) {
  const Matrix y = mapped(times, f) + affine(normals(times.rows(), 1, 3), 0.2);
  return detail::SeasonFinder(detail::sorted_series(view(times), view(y))).find();
}

TEST_CASE("seasons are found beside a trend, and not in noise") {
  constexpr double turn = 2 * std::numbers::pi;
  const auto traffic = [](double hour) {
    const double day = std::sin(turn * hour / 24) + 1.5 * std::sin(turn * hour / 12);
    return 0.002 * hour + day * (std::fmod(hour, 168) < 120 ? 1 : 0.3);
  };
  const auto hourly = seasons_of(grid(1500, 0, 1499), traffic);
  REQUIRE(hourly.size() == 2);
  CHECK(hourly[0].period == 24);
  CHECK(hourly[1].period == 168);

  const auto uneven = seasons_of(affine(uniforms(400, 1, 1), 100), [](double t) { return std::sin(turn * t / 7.3); });
  REQUIRE(uneven.size() == 1);
  CHECK_THAT(uneven[0].period, WithinRel(7.3, 0.01));
  CHECK(!uneven[0].is_whole);

  CHECK(seasons_of(grid(500, 0, 499), [](double t) { return 1e-5 * t * t; }).empty());
}

}  // namespace gpstack::test::looks
