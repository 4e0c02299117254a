// Tables in every character encoding and Unicode form.
#include <string>
#include <vector>

#include "support/catch.hpp"
#include "support/encoding.hpp"
#include "unicode/unicode.hpp"

namespace {

using namespace gpstack::examples;
using namespace std::string_literals;
using gpstack::test::mentions;
using gpstack::test::message_of;
using Texts = std::vector<std::string>;

Table decoded_table(std::string_view bytes, const std::string& encoding = {}) {
  return Table::parse(bytes, "t.csv", with_unicode({}, encoding));
}

/// UTF-16 or UTF-32, by the type of the units.
template <class Unit>
std::string wide_bytes(const std::basic_string<Unit>& text, bool big_endian) {
  std::string bytes;
  for (const Unit unit : text) {
    for (std::size_t i = 0; i < sizeof(Unit); ++i)
      bytes += static_cast<char>(unit >> (8 * (big_endian ? sizeof(Unit) - 1 - i : i)));
  }
  return bytes;
}

/// Each word in Windows-1252 and in UTF-8.
std::vector<std::pair<std::string, std::string>> western_words() {
  std::vector<std::pair<std::string, std::string>> words{{"Gr\366\337e", "Größe"}, {"\200", "€"},
                                                         {"dur\351e", "durée"},    {"a\361o", "año"},
                                                         {"a\347\343o", "ação"},   {"\260C", "°C"},
                                                         {"\265g/m\263", "µg/m³"}, {"\311T\311", "ÉTÉ"},
                                                         {"\214uvre", "Œuvre"},    {"\212koda", "Škoda"},
                                                         {"p\344\344", "pää"},     {"\305\304\326", "ÅÄÖ"},
                                                         {"l\222\356le", "l’île"}, {"\376j\363\360", "þjóð"}};
  for (int letter = 0xC0; letter <= 0xFF; ++letter) {
    words.emplace_back("caf"s + static_cast<char>(letter), "caf\xC3"s + static_cast<char>(letter - 0x40));
  }
  return words;
}

}  // namespace

TEST_CASE("short tables in Windows-1252 and UTF-8 keep their accents", "[unicode]") {
  const auto words = western_words();
  for (std::size_t i = 0; i < words.size(); ++i) {
    for (std::size_t j = 0; j < words.size(); ++j) {
      const auto file = [&](const std::string& name, const std::string& cell) {
        const std::string separator(1, ",;\t"[(i + j) % 3]);
        std::string text = "x" + separator + name;
        for (std::size_t rows = j % 4 == 0 ? 30 : 1; rows > 0; --rows) text += "\r\n1" + separator + cell;
        return i % 2 == 0 ? text : text + "\r\n";
      };
      const Table windows = decoded_table(file(words[i].first, words[j].first));
      const Table utf8 = decoded_table(file(words[i].second, words[j].second));
      for (const Table* table : {&windows, &utf8}) {
        REQUIRE(table->names() == Texts{"x", words[i].second});
        REQUIRE(table->cell(0, 1) == words[j].second);
      }
      REQUIRE_THAT(windows.notes().at(0), mentions("t.csv is read as windows-1252"));
      REQUIRE(utf8.notes().empty());
    }
  }
}

TEST_CASE("an accent is found however late it comes", "[unicode]") {
  std::string start = "x,y\n";
  while (start.size() < 300'000) start += "1,tea\n";
  CHECK(decoded_table(start).notes().empty());
  for (const char* end : {"2,caf\351", "2,café"}) {
    const Table table = decoded_table(start + end);
    CHECK(table.cell(table.rows() - 1, 1) == "café");
  }
}

TEST_CASE("no character is cut where a long file is divided for ICU", "[unicode]") {
  std::u16string wide = u"\uFEFFx\n";
  std::string narrow = "x\n";
  for (int row = 0; row < 100'000; ++row) {
    wide += u"😀\n";
    narrow += "😀\n";
  }
  for (const std::string& bytes : {narrow, wide_bytes(wide, false), wide_bytes(wide, true)}) {
    const Table table = decoded_table(bytes);
    std::size_t whole = 0;
    for (std::size_t r = 0; r < table.rows(); ++r) whole += table.cell(r, 0) == "😀" ? 1U : 0U;
    CHECK(whole == 100'000);
  }
}

TEST_CASE("UTF-16 is read with or without a mark, and UTF-32 with one", "[unicode]") {
  const std::vector<std::pair<std::u16string, std::string>> names{
      {u"x", "x"},
      {u"Größe", "Größe"},
      {u"温度😀", "温度😀"},
      {u"среднесуточнаятемпература", "среднесуточнаятемпература"}};
  for (const bool big_endian : {false, true}) {
    for (const auto& [wide, name] : names) {
      for (const char16_t* rest : {u",y\n1,2\n", u"\ty\r\n1\t2", u";y\r1;2\r"}) {
        for (const char16_t* mark : {u"", u"\uFEFF"}) {
          const Table table = decoded_table(wide_bytes(mark + wide + rest, big_endian));
          CHECK(table.names() == Texts{name, "y"});
          CHECK(table.cell(0, 1) == "2");
          CHECK_THAT(table.notes().at(0), mentions(big_endian ? "UTF-16BE" : "UTF-16LE"));
        }
      }
    }
    CHECK(decoded_table(wide_bytes(u"x\n1\n"s, big_endian)).names() == Texts{"x"});
    CHECK(decoded_table(wide_bytes(U"\uFEFFé,😀\n1,2\n"s, big_endian)).names() == Texts{"é", "😀"});
  }
  CHECK(decoded_table("\uFEFFé,y\n1,2\n\0\0\0\0"s).names() == Texts{"é", "y"});
}

TEST_CASE("other encodings are read where ICU is sure, or when they are named", "[unicode]") {
  std::string japanese = "x,y\n";
  for (int row = 0; row < 20; ++row) japanese += "1,\x82\xA8\x82\xA2\x82\xB5\x82\xA2\n";
  CHECK(decoded_table(japanese).cell(0, 1) == "おいしい");
  CHECK(decoded_table("\243\363d\237,y\n1,2\n", "windows-1250").names().at(0) == "Łódź");
  CHECK(decoded_table("é,y\n1,2\n", "latin1").names().at(0) == "Ã©");
  CHECK(decoded_table("é,y\n1,2\n", "utf8").notes().empty());
  CHECK_FALSE(is_known_encoding("klingon"));
}

TEST_CASE("bytes that are not text are refused with the cause", "[unicode]") {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"PK\x03\x04\0\0"s, "workbook"},
      {"\x1F\x8B\x08", "gunzip"},
      {"\xFD\x37zXZ", "unxz"},
      {"\x89PNG\r\n\x1A\n\0\0\0\rIHDR\0\0\0\1\0\0\0\1\x08"s, "binary"},
      {"x,y\n1,\0002\n3,4\n"s, "line 2: a zero byte"},
      {"\xFF\xFEx\0\n\0001"s, "line 2: bytes that are not UTF-16LE"},
      {"\uFEFFx,y\n1,\351\n", "line 2: bytes that are not UTF-8"},
      {"", "is empty"}};
  for (const auto& fault : cases) CHECK_THAT(message_of([&] { decoded_table(fault.first); }), mentions(fault.second));
}

TEST_CASE("two Unicode forms of a word are one category and one name", "[unicode]") {
  using Columns = std::vector<std::vector<double>>;
  const std::string joined = "caf\u00E9";
  const std::string apart = "cafe\u0301";
  const Table table = decoded_table(apart + ",y\n" + joined + ",1\n" + apart + ",2\ntea,3\n");
  const Encoding encoding = Encoding::choose(table, {.inputs = {joined}});
  CHECK(encoding.encode(table).x == Columns{{1, 1, 0}, {0, 0, 1}});
  CHECK(table.cell(1, 0) == apart);
  const Table other = Table::parse(joined + "\n" + apart + "\n", "t.csv", with_unicode({.likely_names = {apart}}));
  CHECK(encoding.encode_inputs(other).x == Columns{{1}, {0}});
  CHECK(decoded_table(joined + "," + apart + "\n1,2\n").names().at(1) == apart + " (2)");

  // Earlier releases saved categories as they were spelled, in one form or in both.
  const auto released = [&](const std::string& second) {
    const Encoding saved = Encoding::from_text("gpstack-columns 1\n2 1 2 2\n1\n0 3 2 1 c\n6 " + apart + "\n5 " +
                                               second + "\n1\n1 0 0 1 y\n");
    return saved.encode_inputs(decoded_table("c,y\n" + joined + ",1\n" + apart + ",2\n")).x;
  };
  CHECK(released("water") == Columns{{1, 1}, {0, 0}});
  CHECK(released(joined) == Columns{{0, 1}, {1, 0}});
}
