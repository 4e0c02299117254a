// The times that follow a column, and the naive forecasts of a series.
#include <cmath>
#include <string>
#include <vector>

#include "support/catch.hpp"
#include "support/encoding.hpp"
#include "support/naive.hpp"
#include "support/timeline.hpp"

namespace {

using Cells = std::vector<std::string>;

Cells cells_after(const Cells& column, std::string_view horizon) {
  using namespace gpstack::examples;
  std::string bytes = "t|y\n";
  for (const std::string& cell : column) bytes += cell + "|1\n";
  const Table table = Table::parse(bytes, "t.csv", {.separator = '|'});
  const Encoding encoding = Encoding::choose(table);
  const Encoded data = encoding.encode(table);
  const Timeline line = Timeline::of(encoding.inputs()[0].kind, data.x[0], table, data.rows, 0);
  return line.write(line.future(Horizon::parse(horizon).value()));
}

}  // namespace

TEST_CASE("future dates are written as the column writes them", "[time]") {
  CHECK(cells_after({"2024-02-27", "2024-02-28"}, "2") == Cells{"2024-02-29", "2024-03-01"});
  CHECK(cells_after({"30.12.2023", "31.12.2023"}, "2") == Cells{"01.01.2024", "02.01.2024"});
  CHECK(cells_after({"9/29/24", "9/30/24"}, "1") == Cells{"10/1/24"});
  CHECK(cells_after({"Nov-23", "Dec-23"}, "1") == Cells{"Jan-24"});
  CHECK(cells_after({"April 2024", "May 2024"}, "1") == Cells{"June 2024"});
  CHECK(cells_after({"2023-Q3", "2023-Q4"}, "2") == Cells{"2024-Q1", "2024-Q2"});
  CHECK(cells_after({"Tue, 30th JAN 2024", "Wed, 31st JAN 2024"}, "2") ==
        Cells{"Thu, 1st FEB 2024", "Fri, 2nd FEB 2024"});
  CHECK(cells_after({"2024-10-10 10:10", "2024-10-10 10:40"}, "1") == Cells{"2024-10-10 11:10"});
  CHECK(cells_after({"1/31/2024 9:00 PM", "1/31/2024 11:00 PM"}, "1") == Cells{"2/1/2024 1:00 AM"});
  CHECK(cells_after({"2024-01-31T22:00:00+01:00", "2024-01-31T23:00:00+01:00"}, "1") ==
        Cells{"2024-02-01T00:00:00+01:00"});
  CHECK(cells_after({"23:00", "23:20"}, "40min") == Cells{"23:40", "24:00"});
  CHECK(cells_after({"0.1", "0.2"}, "2") == Cells{"0.3", "0.4"});
  CHECK(cells_after({"1699999940", "1700000000"}, "1") == Cells{"1700000060"});
  // These cells do not show how the next is written.
  CHECK(cells_after({"01/01/2024 22:00", "01/01/2024 23:00"}, "1") == Cells{"2024-01-02"});
  CHECK(cells_after({"2024-01-05 10:00:00.25", "2024-01-05 10:00:00.50"}, "1") == Cells{"2024-01-05 10:00:00.750"});
}

TEST_CASE("steps follow the calendar, whatever rows are missing or out of order", "[time]") {
  CHECK(cells_after({"2023-12-31", "2023-09-30", "2023-11-30"}, "3") ==
        Cells{"2024-01-31", "2024-02-29", "2024-03-31"});
  CHECK(cells_after({"2022-11-30", "2022-12-30", "2023-01-30"}, "2") == Cells{"2023-02-28", "2023-03-30"});
  CHECK(cells_after({"2022-07-01", "2023-07-01"}, "2") == Cells{"2024-07-01", "2025-07-01"});
  CHECK(cells_after({"2024-01-10", "2024-02-07", "2024-03-06"}, "1") == Cells{"2024-04-03"});
  CHECK(cells_after({"2024-03-01T00:00+01:00", "2024-04-01T00:00+02:00"}, "1") == Cells{"2024-05-01T00:00+02:00"});
  const Cells working_days{"2024-01-01", "2024-01-02", "2024-01-03", "2024-01-04", "2024-01-05",
                           "2024-01-08", "2024-01-09", "2024-01-11", "2024-01-12"};
  CHECK(cells_after(working_days, "2") == Cells{"2024-01-15", "2024-01-16"});
  CHECK(cells_after(working_days, "1 week").size() == 5);
  CHECK(cells_after({"2024-01-30", "2024-01-31"}, "1 month").size() == 29);
  CHECK(cells_after({"2024-01-30", "2024-01-31"}, "36h").size() == 1);
  CHECK(cells_after({"2023-11", "2023-12"}, "365d").size() == 12);
}

TEST_CASE("a horizon is a whole number of steps or a duration", "[time]") {
  using gpstack::examples::Horizon;
  for (const char* bad : {"", "0", "-1", "1.5", "3m", "0.1y", "nan", "inf", "d", "3 fortnights"}) {
    CAPTURE(bad);
    CHECK(!Horizon::parse(bad));
  }
  CHECK(Horizon::parse("1.5 Years").value().months == 18);
  CHECK(Horizon::parse("43200s").value().days == 0.5);
  CHECK_THAT(gpstack::test::message_of([] { cells_after({"1", "1"}, "1"); }),
             gpstack::test::mentions("all at one time"));
  CHECK_THAT(gpstack::test::message_of([] { cells_after({"1", "2"}, "1e30"); }),
             gpstack::test::mentions("give a shorter one"));
}

TEST_CASE("a seasonal-naive forecast repeats the last season, and steps back over a gap", "[time]") {
  // Each season of four steps is 1 above the last.
  const std::vector<double> shape{0, 30, 10, 50};
  std::vector<double> times;
  std::vector<double> values;
  for (std::size_t i = 0; i < 40; ++i) {
    times.push_back(0.5 * static_cast<double>(i));
    values.push_back(i == 37 ? std::nan("") : shape[i % 4] + std::floor(static_cast<double>(i) / 4));
  }
  const gpstack::examples::NaiveForecaster forecaster(times, values);
  CHECK(forecaster.season() == 4);
  const auto forecast = forecaster.forecast({20, 20.5, 22}, 4);
  CHECK((forecast[0].mean == 9 && forecast[0].variance == 1));
  CHECK((forecast[1].mean == 38 && forecast[1].variance == 2));
  CHECK((forecast[2].mean == 9 && forecast[2].variance == 2));
  CHECK(forecaster.forecast({30}, 1)[0].mean == 59);
  CHECK(gpstack::examples::NaiveForecaster(times, times).season() == 1);
}
