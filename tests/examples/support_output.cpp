// The CSV writer, and the plots.
#include <filesystem>
#include <locale>
#include <string>
#include <vector>

#include "support/catch.hpp"
#include "support/files.hpp"
#include "support/matrices.hpp"
#include "support/plot.hpp"
#include "support/text.hpp"
#include "support/writers.hpp"

namespace {

using namespace gpstack::examples;
using gpstack::test::mentions;
using gpstack::test::message_of;

std::string tick_labels(double low, double high, Scale scale) {
  const Ticks ticks = make_ticks(low, high, scale, 6);
  std::string labels;
  for (const Tick& tick : ticks.marks) labels += tick.label + ' ';
  return labels + ticks.offset;
}

std::size_t occurrences(const std::string& text, const std::string& piece) {
  std::size_t count = 0;
  for (std::size_t at = text.find(piece); at != std::string::npos; at = text.find(piece, at + 1)) ++count;
  return count;
}

struct CommaPunctuation : std::numpunct<char> {
 protected:
  [[nodiscard]] char do_decimal_point() const override { return ','; }
};

}  // namespace

TEST_CASE("predictions stay beside their rows, and text never becomes a formula", "[writers]") {
  const Table table = Table::parse("=note,x\n\"@a,\"\"b\",-1\n+c,NA\n-1+2,3\n", "t.csv");
  const Encoded data{.rows = {0, 2}, .skipped = {1}};
  CHECK(predictions_csv(table, data, {{"x", {-0.5, no_value}}, {"class", {1, 0}, {"=1", "b"}}}) ==
        "'=note,x (input),x,class\n\"'@a,\"\"b\",-1,-0.5,b\n'+c,NA,,\n'-1+2,3,,'=1\n");
  CHECK_THAT(message_of([&] { predictions_csv(table, data, {{"mean", {1.0}}}); }), mentions("1 value for 2 rows"));
}

TEST_CASE("rows of empty cells keep their places among the predictions", "[writers]") {
  const auto written = [](const char* file) {
    return predictions_csv(Table::parse(file, "t.csv"), {.rows = {0, 1}}, {{"m", {7, 8}}});
  };
  CHECK(written("a,b\n,\n1,2\n,\n\"\", \n3,4\n,\n\n") == "a,b,m\n,,\n1,2,7\n,,\n,,\n3,4,8\n,,\n");
  CHECK(written("a\n\n1\n\n2\n\"\"\n\n") == "a,m\n,\n1,7\n,\n2,8\n,\n");
  CHECK(written("Title,\n,\na,b\n1,2\n\n3,4\n,\nTotal,6\n") == "a,b,m\n1,2,7\n3,4,8\n");
}

TEST_CASE("no locale changes a number", "[writers]") {
  const std::locale before = std::locale::global(std::locale(std::locale::classic(), new CommaPunctuation));
  const double read = parse_cell("0.25").any_reading();
  const std::string written = predictions_csv(Table::parse("x\n1\n", "t.csv"), {.rows = {0}}, {{"m", {0.25}}});
  std::locale::global(before);
  CHECK(read == 0.25);
  CHECK(written == "x,m\n1,0.25\n");
}

TEST_CASE("Eigen matrices come out, and Eigen expressions go in", "[plot]") {
  const Table table = Table::parse("1,2,3\n4,5,6\n", "t.csv");
  const auto [x, y] = to_matrices(Encoding::choose(table).encode(table));
  const auto values = [](const Series& series) { return std::vector(series.begin(), series.end()); };
  CHECK(values(x.row(1)) == std::vector{4.0, 5.0});
  CHECK(values(x) == std::vector{1.0, 4.0, 2.0, 5.0});
  CHECK(values((y.col(0) - x.col(0)).array() + 1) == std::vector{3.0, 3.0});
  CHECK(values(std::vector{1, 2}) == std::vector{1.0, 2.0});
}

TEST_CASE("ticks are round at every scale", "[plot]") {
  CHECK(tick_labels(-0.11, 0.35, Scale::linear) == "−0.1 0 0.1 0.2 0.3 ");
  CHECK(tick_labels(0, 3e-9, Scale::linear) == "0 1e-9 2e-9 3e-9 ");
  CHECK(tick_labels(1.7e9, 1.7e9 + 10, Scale::linear) == "0 2 4 6 8 10 +1700000000");
  CHECK(tick_labels(0.5, 2000, Scale::log) == "1 10 100 1000 ");
  CHECK(tick_labels(-10, 1100, Scale::time) == "1970 1971 1972 1973 ");
  CHECK(tick_labels(0, 100, Scale::time) == "1970-01 1970-02 1970-03 1970-04 ");
  CHECK(tick_labels(0.4, 1.3, Scale::time) == "12:00 18:00 01-02 06:00 1970-01-01");
}

TEST_CASE("any data give a picture with finite coordinates", "[plot]") {
  const std::vector<std::vector<double>> samples{{},
                                                 {0.0},
                                                 {5, 5},
                                                 {no_value, 1},
                                                 {-1e308, 1e308},
                                                 {-1e299, 1e299},
                                                 {1e-320, 2e-320},
                                                 {1, 1 + 1e-15},
                                                 {1e18, 1e18 + 256},
                                                 {2e4, 2e4 + 1e-7}};
  for (const Scale scale : {Scale::linear, Scale::log, Scale::time}) {
    for (const auto& v : samples) {
      CAPTURE(scale, v);
      Figure figure;
      figure.panel().x_axis({"x", scale}).y_axis({"y", scale});
      figure.panel().line(v, v).scatter(v, v).band(v, v, v).error_bars(v, v, v).diagonal();
      const std::string picture = figure.to_svg();
      CHECK(occurrences(picture, "nan") + occurrences(picture, "inf") == 0);
      CHECK(occurrences(picture, "<text") >= 6);
    }
  }
}

TEST_CASE("a figure escapes text, thins crowds and keeps outliers", "[plot]") {
  std::vector<double> crowd(100'000);
  for (std::size_t i = 0; i < crowd.size(); ++i) crowd[i] = static_cast<double>(i) * 1e-12;
  crowd[54'321] = 1;
  Figure figure({.columns = 2, .title = "<script>&\x01\xFF"});
  figure.panel(0).scatter(crowd, crowd).line(crowd, crowd);
  figure.panel(1).heat_map({0, 1}, {0.0}, {2, 3});
  const std::string picture = figure.to_svg();
  CHECK_THAT(picture, mentions(">&lt;script&gt;&amp; \uFFFD<"));
  CHECK(occurrences(picture, "<circle") == 2);
  CHECK(picture.size() < 20'000);
  CHECK_THAT(picture, mentions(svg::ramp(0)) && mentions(svg::ramp(1)));

  const auto path = std::filesystem::temp_directory_path() / "gpstack_test_figure.svg";
  figure.save(path);
  CHECK(read_file(path) == picture);
  std::filesystem::remove(path);
}

TEST_CASE("mistakes in a plot are named", "[plot]") {
  Figure figure;
  CHECK_THAT(message_of([&] { figure.save("no/such/folder.svg"); }), mentions("cannot write 'no/such/folder.svg'"));
  CHECK_THAT(message_of([&] { figure.panel(1); }), mentions("panel 1 of a figure with 1 panel"));
  CHECK_THAT(message_of([&] { figure.panel().line({1, 2}, {1.0}); }), mentions("x has 2 values but y has 1"));
  CHECK_THAT(message_of([&] { figure.panel().heat_map({2, 1}, {1.0}, {1, 2}); }), mentions("rising order"));
  CHECK_THAT(message_of([&] { figure.panel().scatter_classes({1.0}, {1.0}, {2.0}, {"a"}); }),
             mentions("classes[0] is 2"));
}
