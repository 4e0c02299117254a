// Reading tables and turning them into matrices.
#include <filesystem>
#include <string>
#include <vector>

#include "gpstack/core/errors.hpp"
#include "support/catch.hpp"
#include "support/dates.hpp"
#include "support/encoding.hpp"
#include "support/text.hpp"

namespace {

using namespace gpstack::examples;
using gpstack::test::mentions;
using gpstack::test::message_of;
using gpstack::test::WithinAbs;
using Columns = std::vector<std::vector<double>>;
using Names = std::vector<std::string>;

Table csv(std::string_view bytes, const TableOptions& options = {}) { return Table::parse(bytes, "t.csv", options); }

Encoded encoded(std::string_view bytes, const EncodingOptions& options = {}) {
  const Table table = csv(bytes);
  return Encoding::choose(table, options).encode(table);
}

std::string refusal(std::string_view bytes, const EncodingOptions& options = {}) {
  return message_of([&] { encoded(bytes, options); });
}

}  // namespace

TEST_CASE("every way of saving a table gives the same numbers", "[csv]") {
  const Names files{"x,y\n1.5,1234.5\n-2,7\n",
                    "x;y\r\n1,5;1.234,5\r\n-2;7\r\n",
                    "x\ty\r1.5\t1,234.5\r-2\t7",
                    "  x     y\n  1.5   1234.5 \n  -2 \t 7\n",
                    "x y\n1,5 1234,5\n-2 7\n",
                    "x|y\r\r\n1.5|1'234.5\r\r\n−2|+7\r\r\n\x1A",
                    "1.5,1234.5\n-2,7\n",
                    "1,5;1 234,5\n-2;7\n",
                    "1,5 1234,5\n-2,0 7,0\n",
                    "\xEF\xBB\xBF\"x, m\",\"y \"\"a\"\"\nb\"\n\"1.5\", \"1,234.50\" \n-2,7e0\n",
                    "x,y\n\"1,5\",\"1234,5\"\n-2,7\n",
                    "My data\n\nx,y\n\n1.5,1234.5\n,\n-2,7\n\n",
                    "My data, second run\nDate,2024-01-05\n\nx,y\n1.5,1234.5\n-2,7\n",
                    "My data;;\n;;\n;x;y\n;1,5;1234,5\n;-2;7\n",
                    "My data\n1.5,1234.5\n-2,7\n",
                    "x,y,\n 1.5 , 1234.5 ,\n-2,7\n",
                    "1.5,1234.5,,\n-2,7,,\n",
                    "sep=;\nx;y\n150%;1.234,50 €\n(2);7 €\n",
                    "# x y\n1.5 1234.5\n# a remark\n-2 7\n",
                    ",x,y\n0,1.5,1234.5\n1,-2,7\n",
                    "x,y\n(m),[kg]\n1.5,1234.5\nx,y\n-2,7\nTotal,1241.5\n\nSource: a survey\n",
                    "```csv\nx,y\n1.5,1234.5\n-2,7\n```\n"};
  for (const std::string& file : files) {
    CAPTURE(file);
    const Encoded data = encoded(file);
    CHECK(data.x == Columns{{1.5, -2}});
    CHECK(data.y == Columns{{1234.5, 7}});
    CHECK(data.skipped.empty());
  }
}

TEST_CASE("a header gives each column a name of its own", "[csv]") {
  CHECK(csv("a,a,\"b\nc\"\n1,2,3\n").names() == Names{"a", "a (2)", "b c"});
  CHECK(csv("a, b\n1, 2\n3, 4\n").names() == Names{"a", "b"});
  CHECK(csv("a, b\n2024-01-05 12:00:00, 2\n").names() == Names{"a", "b"});
  CHECK(csv("town,Jan-24,Feb 2024\nUlm,1,2\n").names() == Names{"town", "Jan-24", "Feb 2024"});
  CHECK(csv("# a,b\n1,2\n").names() == Names{"a", "b"});
  CHECK(csv("0,1,2\n0.5,1.5,2.5\n").rows() == 1);
  CHECK(csv("0,1,2\n1,1.5,2.5\n").rows() == 2);
  CHECK(csv("t,400,410\n1,2,3\n", {.header = true}).names() == Names{"t", "400", "410"});
}

TEST_CASE("a single column is not cut at its own commas or spaces", "[csv]") {
  for (const char* file : {"x\n1,5\n2,5\n", "1,5\n2\n", "wind speed\n1\n2\n", "2024-01-05 10:00\n2024-01-06 11:00\n",
                           "sample time\n2024-01-05 10:00\n2024-01-06 11:00\n", "city\nNew York\nParis\n"}) {
    CAPTURE(file);
    CHECK(csv(file).columns() == 1);
    CHECK(csv(file).rows() == 2);
  }
  for (const char* file : {"1.5,20\n2.3,31\n", "x y\n1.5 20\n2.3 31\n", "2024-01-05 10:00:00,5\n", "10:00,5\n"}) {
    CAPTURE(file);
    CHECK(csv(file).columns() == 2);
  }
  CHECK(csv("1,5\n2,5\n").columns() == 2);
  CHECK(csv("1,5\n2,5\n", {.likely_decimal_comma = true}).columns() == 1);
}

TEST_CASE("a faulty file is refused with its line, column and cause", "[csv]") {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"x,y\n1,2\nabc,3\n", R"(t.csv, line 3, column 1 ("x"): "abc" is not a number)"},
      {"x,y\nabc,2\n1,3\n", "line 2, column 1"},
      {"x,y\nabc,def\n1,3\n", "line 2, column 1"},
      {"x,y\n1,2\nabc,3\ndef,4\nghi,5\n", "line 3, column 1"},
      {"c,y\nred,abc\nblue,2\n", "line 2, column 2"},
      {"abc,2\n1,3\n", "line 1, column 1"},
      {"x,y\n1.2.3,2\n", "\"1.2.3\" is not a number"},
      {"x,y\n0x10,2\n1,2\n", "\"0x10\" is not a number"},
      {"x,y\n1,2\n\n2,-inf\n", "line 4, column 2 (\"y\"): \"-inf\" is infinite"},
      {"x,y\n1e999,2\n", "is infinite"},
      {"x,y\n1,2\n3\n4,5\n", "line 3, column 2: the row has 1 cell"},
      {"x,y\n1,2\n1,234.5,6\n4,5\n", "line 3, column 3: the row has 3 cells"},
      {"x,y\n1,2,3\n4,5,6\n", "line 2, column 3"},
      {"x,y\n1,2\n3,\"4\n5,6\n", "line 3, column 2: a quote opens"},
      {"x;y\n1.5;2\n2,5;3\n", "line 3, column 1 (\"x\"): \"2,5\" has a decimal comma"},
      {"x;y\n1,234;2\n", "can be 1234 or 1.234"},
      {"x;y\n1.234;2\n", "can be 1.234 or 1234"},
      {"x,y\n01/02/2024,2\n", "--dates day-first"},
      {"x,y\n2024-01-01,1\n2023-02-29,2\n", "line 3, column 1 (\"x\"): \"2023-02-29\" is not a date"},
      {"x,y\n$1,1\n€2,2\n", "use one currency"},
      {"x,y\n1,a\n2,b\n", "the target holds text"},
      {"x,y\n1,\n,2\n", "no row is left"},
      {"id,y\na,1\nb,2\nc,3\nd,4\ne,5\n", "--inputs"},
      {"x,y\n", "no rows of data"},
      {"\n \n", "is empty"},
      {"PK\x03\x04", "save the sheet as CSV"}};
  for (const auto& [file, words] : cases) {
    CAPTURE(file);
    CHECK_THAT(refusal(file), mentions(words));
  }
  CHECK_THAT(message_of([] { Table::read("no/such.csv"); }), mentions("cannot read no/such.csv"));
  CHECK_THROWS_AS(Table::read("."), gpstack::FileError);
}

TEST_CASE("doubt is settled by the column, the options or the other columns", "[csv]") {
  CHECK(encoded("x;y\n1,234;1\n0,5;2\n").x == Columns{{1.234, 0.5}});
  CHECK(encoded("x;y\n1.234;0,5\n").x == Columns{{1234}});
  CHECK(encoded("x;y\n1,234;1\n", {.conventions = {.decimal = Decimal::point}}).x == Columns{{1234}});
  CHECK(encoded("x;z;y\n1,234;0,5;1\n", {.inputs = {"x"}, .conventions = {.decimal = Decimal::point}}).x ==
        Columns{{1234}});
  CHECK(encoded("a,b,y\n\"0,5\",0.5,1.234\n").y == Columns{{1.234}});
  CHECK(encoded("x,y\n1.234,1\n").x == Columns{{1.234}});
  CHECK(encoded("x,y\n02/01/1970,1\n13/01/1970,2\n").x == Columns{{1, 12}});
  CHECK(encoded("x,y\n02/01/1970,1\n01/13/1970,2\n").x == Columns{{31, 12}});
  CHECK(encoded("x,y\n02/01/1970,1\n", {.conventions = {.dates = DateOrder::month_first}}).x == Columns{{31}});
  CHECK(encoded("x,y\n1e-999,1\n\"12,34,567\",2\n").x == Columns{{0, 1234567}});
}

TEST_CASE("dates become days and clock times hours", "[csv]") {
  constexpr double day = (54 * 365) + 13 + 31 + 28;  // 2024-02-29: 54 years with 13 leap days, January, 28 days.
  const std::vector<std::pair<const char*, double>> cases{{"2024-02-29", day},
                                                          {"2024/2/29", day},
                                                          {"29.02.2024", day},
                                                          {"2/29/24", day},
                                                          {"29-Feb-24", day},
                                                          {"February 29th, 2024", day},
                                                          {"Thu, 29 Feb 2024", day},
                                                          {"2024-02", day - 28},
                                                          {"Feb 2024", day - 28},
                                                          {"2024-Q1", day - 59},
                                                          {"1969-12-31", -1},
                                                          {"2024-02-29T18:00:00Z", day + 0.75},
                                                          {"2/29/2024 12:00 AM", day},
                                                          {"2/29/2024 6:00:00 PM", day + 0.75},
                                                          {"2024-02-29 07:30+01:30", day + 0.25},
                                                          {"2024-02-29 00:00:43.2", day + 0.0005},
                                                          {"14:30", 14.5}};
  for (const auto& [text, value] : cases) {
    CAPTURE(text);
    CHECK_THAT(parse_cell(text).any_reading(), WithinAbs(value, 1e-9));
  }
  for (const char* text : {"May", "Sun", "1.2.3", "2024-13-01", "2024-02-29 25:00", "12:60"})
    CHECK(parse_cell(text).kind == Kind::text);
}

TEST_CASE("dates with dots have the day first unless something says otherwise", "[csv]") {
  const EncodingOptions month_first{.conventions = {.dates = DateOrder::month_first}};
  CHECK(encoded("x,y\n01.02.1970,1\n").x == Columns{{31}});
  CHECK_THAT(encoded("x,y\n01.02.1970,1\n").notes.at(0), mentions("give --dates month-first"));
  for (const char* file :
       {"x,y\n01.02.1970,1\n", "x,y\n1. 2. 70,1\n", "x,y\n01.02.1970 00:00,1\n", "x,y\n01-02-1970,1\n"}) {
    CAPTURE(file);
    CHECK(encoded(file, month_first).x == Columns{{1}});
  }
  CHECK(encoded("x,y\n01.02.1970,1\n01.13.1970,2\n").x == Columns{{1, 12}});
  CHECK(encoded("a,b,y\n01.02.1970,01.13.1970,1\n").x == Columns{{1}, {12}});
  CHECK(encoded("a,b,y\n01.02.1970,01/13/1970,1\n").x == Columns{{31}, {12}});
  CHECK_THAT(refusal("x,y\n13.01.1970,1\n", month_first), mentions("cannot be read with the month first"));
  const Encoding saved = Encoding::from_text(Encoding::choose(csv("x,y\n01.02.1970,1\n"), month_first).to_text());
  CHECK(saved.encode_inputs(csv("x\n01.03.1970\n")).x == Columns{{2}});
}

TEST_CASE("two-digit years keep a column together", "[csv]") {
  const auto januaries = [](const std::vector<int>& years) {
    Columns days(1);
    for (const int year : years) days[0].push_back(days_since_1970(year, 1, 1));
    return days;
  };
  const std::vector<std::vector<int>> cases{{1967, 1968, 1969, 1970}, {1999, 2000, 2001}, {1970, 2024},
                                            {1950, 1975, 2000, 2020}, {1995, 2005, 2045}, {2067, 2068}};
  for (const auto& years : cases) {
    for (const char* start : {"1/1/", "1-Jan-", "Jan-", "January ", "Jan '", "Q1-"}) {
      std::string file = "x,y\n";
      for (const int year : years) file += start + std::to_string(year).substr(2) + ",1\n";
      CAPTURE(file);
      CHECK(encoded(file).x == januaries(years));
    }
  }
  CHECK(encoded("x,y\n1/1/1930,1\n1/1/31,2\n").x == januaries({1930, 1931}));
  CHECK_THAT(encoded("x,y\nJan-68,1\nJan-69,2\n").notes.at(0), mentions("read as 1968 to 1969"));
  for (const char* text : {"Jan24", "Jan 24th", "Jan 5", "24-Jan", "Q5-24"}) CHECK(parse_cell(text).kind == Kind::text);

  // Another file follows the training file, and a model from an earlier release keeps the years that it learned.
  const Encoding saved = Encoding::from_text(Encoding::choose(csv("x,y\nJan-66,1\nJan-72,2\n")).to_text());
  CHECK(saved.encode_inputs(csv("x\nJan-65\n")).x == januaries({1965}));
  const Encoding released = Encoding::from_text("gpstack-columns 1\n2 1 2 2\n1\n0 1 0 1 x\n1\n1 0 0 1 y\n");
  CHECK(released.encode_inputs(csv("x\n1/1/68\n1/1/69\n")).x == januaries({2068, 1969}));
}

TEST_CASE("an accountant's dash is zero beside a currency, and missing without one", "[csv]") {
  for (const char* text : {"$-", "$ -", "$   -", "- €", "-€", "£–", "-\u00A0€"}) {
    CAPTURE(text);
    CHECK(parse_cell(text).any_reading() == 0);
  }
  for (const char* text : {"$", "($)", "-"}) CHECK(parse_cell(text).kind == Kind::text);
  const Encoded data = encoded("x,y\n$5,1\n $-   ,2\n-,3\n");
  CHECK(data.x == Columns{{5, 0}});
  CHECK_THAT(data.notes.at(0), mentions("line 4") && mentions("among amounts of money is read as missing"));
  CHECK(encoded("x,y\n5,1\n-,3\n").notes.size() == 1);
}

TEST_CASE("brackets belong to a name, or else enclose a list", "[csv]") {
  constexpr auto file = "CO2,[CO2],[O2],y\n1,2,3,4\n";
  CHECK(encoded(file, {.targets = {"[CO2]"}}).y == Columns{{2}});
  CHECK(encoded(file, {.targets = {"[CO2],[O2]"}}).y == Columns{{2}, {3}});
  CHECK(encoded(file, {.targets = {"[CO2,y]"}}).y == Columns{{1}, {4}});
  CHECK(encoded(file, {.targets = {"[[O2],y]"}}).y == Columns{{3}, {4}});
}

TEST_CASE("rows with gaps are counted and reported", "[csv]") {
  const Encoded data = encoded("a,c,y\n1,none,2\nNA,red,3\n4,,5\n?,red,6\n7,red,8\n");
  CHECK(data.rows == std::vector<std::size_t>{0, 4});
  CHECK(data.skipped == std::vector<std::size_t>{1, 2, 3});
  CHECK(data.x == Columns{{1, 7}, {1, 0}, {0, 1}});
  CHECK_THAT(data.notes.at(0), mentions("skipped 3 of 5 rows for empty or NA cells (lines 3, 4, 5)"));
  CHECK(encoded("a,b,y\n1,,2\n3,4,5\n", {.inputs = {"a"}}).skipped.empty());
  CHECK_THAT(encoded("Title\nx,y\n1,2\n").notes.at(0), mentions("line 1: \"Title\""));
}

TEST_CASE("targets, inputs and classes are chosen by name or number", "[csv]") {
  constexpr auto file = "a,b,c,d\n1,2,10,cat\n4,5,9.0,ant\n7,8,9,cat\n";
  CHECK(encoded(file, {.targets = {"B", "1"}, .inputs = {"c"}}).y == Columns{{2, 5, 8}, {1, 4, 7}});
  CHECK(encoded(file, {.classes = true}).y == Columns{{1, 0, 1}});
  CHECK(Encoding::choose(csv(file), {.targets = {"c"}, .classes = true}).targets().at(0).categories ==
        Names{"9", "10"});
  CHECK(encoded("n,y\n2,1\n3+,2\n", {.categorical = {"n"}}).x == Columns{{1, 0}, {0, 1}});
  CHECK(encoded("c,y\nNew\u00A0York,1\nNew York,2\n").x == Columns{{1, 1}});
  CHECK_THAT(refusal(file, {.targets = {"e"}}), mentions(R"(from 1 to 4 or one of "a", "b", "c", "d")"));
  CHECK_THAT(refusal(file, {.targets = {"0"}}), mentions("no column \"0\""));
  CHECK_THAT(refusal(file, {.targets = {"a"}, .inputs = {"a"}}), mentions("both a target and an input"));
  CHECK_THAT(refusal("x,y\n1,a\n2,a\n", {.classes = true}), mentions("two or more"));
  CHECK_THAT(refusal("x,y\n1,0\n2,1\n3,abc\n", {.classes = true}), mentions("line 4, column 2"));
}

TEST_CASE("a saved encoding applies to further files", "[csv]") {
  const Encoding chosen =
      Encoding::choose(csv("when;y;colour;size\n13/01/1970;1;red;0,5\n14/01/1970;2;blue;1,5\n"), {.targets = {"y"}});
  const std::string saved = chosen.to_text();
  const Encoding encoding = Encoding::from_text(saved);
  CHECK(encoding.inputs() == chosen.inputs());
  CHECK(encoding.targets() == chosen.targets());
  CHECK(encoding.features().at(2).name == "colour=red");
  CHECK(encoding.features().at(2).input == 1);

  const Columns expected{{1}, {0}, {1}, {1.234}};
  for (const char* file :
       {"Size;extra;colour;when\n1,234;?;red;02/01/1970\n", "02/01/1970;red;1,234\n", "02/01/1970;;Red;1,234\n"}) {
    CAPTURE(file);
    CHECK(encoding.encode_inputs(csv(file)).x == expected);
  }
  const auto fault = [&](const char* file) {
    return message_of([&] { static_cast<void>(encoding.encode(csv(file))); });
  };
  CHECK_THAT(fault("when,y,colour,size\n1970-01-01,1,green,1\n"), mentions("line 2, column 3 (\"colour\"): \"green\""));
  CHECK_THAT(fault("when,colour,size\n1970-01-01,red,1\n"), mentions("no column \"y\""));
  CHECK_THAT(fault("when,y,colour,size\n5,1,red,1\n"), mentions("\"5\" is not a date"));
  CHECK_THAT(fault("1970-01-01,1\n"), mentions("cannot be matched by position"));
  for (std::size_t length = 0; length < saved.size(); ++length) {
    CHECK_THROWS_AS(Encoding::from_text(saved.substr(0, length)), gpstack::FileError);
  }
}

TEST_CASE("a column of True and False is 1 and 0 to a model that was fitted to numbers there", "[csv]") {
  const Encoding numbers = Encoding::choose(csv("open,y\n1,5\n0,6\n"));
  const Encoded data = numbers.encode(csv("open,y\nTrue,True\nFALSE,false\n,True\ntrue,False\n"));
  CHECK(data.x == Columns{{1, 0, 1}});
  CHECK(data.y == Columns{{1, 0, 0}});
  CHECK(data.skipped == std::vector<std::size_t>{2});
  // In a training table they are two categories, and among numbers they are a mistake.
  CHECK(encoded("open,y\nTrue,5\nFalse,6\n").x == Columns{{0, 1}, {1, 0}});
  CHECK_THAT(refusal("x,y\n2,5\nTrue,6\n"), mentions("\"True\" is not a number"));
}

TEST_CASE("the training names tell a header from a row of text", "[csv]") {
  const Encoding encoding = Encoding::choose(csv("colour,y\nred,1\nblue,2\n"));
  for (const char* file : {"colour\nred\nblue\n", "red\nblue\n"}) {
    CHECK(encoding.encode_inputs(csv(file, {.likely_names = {"colour", "y"}})).x == Columns{{0, 1}, {1, 0}});
  }
}

TEST_CASE("categories that may be misspellings are pointed out, and kept apart", "[csv]") {
  const std::string usual = "c,y\nred,1\nred,2\nred,3\nblue,4\nblue,5\n";
  const auto notes = [](const std::string& file) { return Encoding::choose(csv(file)).notes(); };
  CHECK(notes(usual).size() == 1);
  CHECK_THAT(notes(usual + "red.,6\n").back(), mentions(R"(line 7, column 1 ("c"): "red." is in no other row)"));
  CHECK_THAT(notes(usual + "Red,6\nRed,7\n").back(),
             mentions("line 7") && mentions(R"("Red" is kept apart from "red")"));
  CHECK(encoded(usual + "Red,6\n").x.size() == 3);
}

TEST_CASE("an encoding that keeps gaps gives codes and NaN, also after it is saved", "[csv]") {
  const Table table = csv("x,c,y\n1,red,1\n,blue,2\n3,NA,3\n4,green,\n");
  const Encoding encoding = Encoding::from_text(Encoding::choose(table, {.keeps_gaps = true}).to_text());
  const Encoded data = encoding.encode(table);
  CHECK(encoding.inputs()[1].categories == Names{"blue", "red"});
  CHECK(data.y == Columns{{1, 2, 3}});
  CHECK((std::isnan(data.x[0][1]) && data.x[1][0] == 1 && data.x[1][1] == 0 && std::isnan(data.x[1][2])));
  const Encoded queries = encoding.encode_inputs(table);
  CHECK(queries.x[1][3] == new_category);
  CHECK_THAT(queries.notes.back(), mentions("line 5, column 2 (\"c\"): \"green\" did not occur"));
  CHECK_THAT(refusal("x,c,y\n1,,1\n2,red,\n", {.keeps_gaps = true}), mentions("empty in every row that has a target"));
}
