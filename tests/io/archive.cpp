#include "gpstack/io/archive.hpp"

#include <cstring>
#include <limits>
#include <sstream>

#include "support/catch.hpp"

namespace gpstack::test::archive {

using detail::Archive;
using namespace std::string_literals;

std::string bytes_of(const Archive& archive) {
  std::ostringstream out;
  archive.write(out);
  return out.str();
}

Archive from_bytes(const std::string& bytes) {
  std::istringstream in(bytes);
  return Archive::read(in);
}

/// What reading says. Any error but a FileError fails the test.
std::string refusal(const std::string& bytes) {
  try {
    from_bytes(bytes);
  } catch (const FileError& error) {
    return error.what();
  }
  return {};
}

std::string zip_of(const std::vector<detail::zip::Member>& members) {
  std::string file;
  detail::zip::write(members, [&](std::string_view piece) { file += piece; });
  return file;
}

std::string npy_of(const std::string& dictionary, const std::string& data) {
  return "\x93NUMPY\1\0"s + detail::zip::fields({{dictionary.size(), 2}}) + dictionary + data;
}

/// A file with one array, named a.
std::string file_of(const std::string& type, const std::string& shape, const std::string& data,
                    const std::string& fortran = "False") {
  const std::string dictionary = "{'descr': '" + type + "', 'fortran_order': " + fortran + ", 'shape': " + shape + "}";
  return zip_of({{"a.npy", npy_of(dictionary, data)}});
}

std::string patched(std::string file, std::size_t position, std::uint64_t value, std::size_t width) {
  return file.replace(position, width, detail::zip::fields({{value, width}}));
}

Archive sample() {
  Archive archive;
  archive.put("a", Eigen::MatrixXd{{1, 2, 3}, {4, 5, 6}});
  archive.put("b", "text");
  return archive;
}

/// The bytes of numpy.savez(file, m=numpy.array([[1, 2, 3], [4, 5, -6]], dtype=">i2"), s="\u00e9\u20ac").
std::string written_by_numpy() {
  const std::string hex =
      "504b03042d000000000000002100f9f06d91ffffffffffffffff050014006d2e6e7079010010008c000000000000008c00000000000000"
      "934e554d5059010076007b276465736372273a20273e6932272c2027666f727472616e5f6f72646572273a2046616c73652c2027736861"
      "7065273a2028322c2033292c207d2020202020202020202020202020202020202020202020202020202020202020202020202020202020"
      "20202020202020202020202020202020200a00010002000300040005fffa504b03042d000000000000002100377271e8ffffffffffffff"
      "ff05001400732e6e70790100100088000000000000008800000000000000934e554d5059010076007b276465736372273a20273c553227"
      "2c2027666f727472616e5f6f72646572273a2046616c73652c20277368617065273a2028292c207d202020202020202020202020202020"
      "20202020202020202020202020202020202020202020202020202020202020202020202020202020202020202020200ae9000000ac2000"
      "00504b01022d032d000000000000002100f9f06d918c0000008c0000000500000000000000000000008001000000006d2e6e7079504b01"
      "022d032d000000000000002100377271e888000000880000000500000000000000000000008001c3000000732e6e7079504b0506000000"
      "000200020066000000820100000000";
  std::string bytes;
  for (std::size_t i = 0; i < hex.size(); i += 2) bytes += static_cast<char>(std::stoi(hex.substr(i, 2), nullptr, 16));
  return bytes;
}

TEST_CASE("the checksum is CRC-32") {
  CHECK(detail::checksum("") == 0);
  CHECK(detail::checksum("123456789") == 0xCBF43926);
  CHECK(detail::checksum("The quick brown fox jumps over the lazy dog") == 0x414FA339);
}

TEST_CASE("an archive gives back the bits of its matrices") {
  using Limits = std::numeric_limits<double>;
  const Eigen::MatrixXd odd{{-0.0, Limits::quiet_NaN(), 0.1}, {Limits::denorm_min(), -Limits::infinity(), 1e300}};
  const std::vector<Eigen::MatrixXd> matrices{odd, odd.col(0), odd.row(1), Eigen::MatrixXd::Random(150, 101)};
  for (const Eigen::MatrixXd& matrix : matrices) {
    Archive archive;
    archive.put("layers.0.inducing", matrix);
    const Eigen::MatrixXd back = from_bytes(bytes_of(archive)).matrix("layers.0.inducing");
    REQUIRE(back.rows() == matrix.rows());
    REQUIRE(back.cols() == matrix.cols());
    CHECK(std::memcmp(back.data(), matrix.data(), 8 * static_cast<std::size_t>(matrix.size())) == 0);  // NOLINT
  }
}

TEST_CASE("an archive keeps the shapes of columns and of empty matrices") {
  Archive archive;
  CHECK(from_bytes(bytes_of(archive)).names().empty());
  archive.put("column", Eigen::VectorXd::Ones(3));
  archive.put("empty", Eigen::MatrixXd(0, 4));
  CHECK_THAT(bytes_of(archive), mentions("'shape': (3,)"));
  CHECK(from_bytes(bytes_of(archive)).matrix("empty").cols() == 4);
}

TEST_CASE("an archive gives back any string, valid UTF-8 or not") {
  for (const std::string& value : {""s, "rbf + white"s, "\xC3\xA9\xE2\x82\xAC\xF0\x9F\x98\x80"s, "a\0b"s, "caf\xE9"s,
                                   "\xC0\x80\xED\xB2\x80\xF4\x90\x80\x80\xFF\x80\xE2\x82"s}) {
    Archive archive;
    archive.put("s", value);
    CHECK(from_bytes(bytes_of(archive)).string("s") == value);
  }
  Archive archive;
  archive.put("s", "\xE2\x82\xAC\xF0\x9F\x98\x80");
  CHECK_THAT(bytes_of(archive), mentions("'<U2'") && mentions("\xAC\x20\0\0\0\xF6\1\0"s));
  CHECK_THROWS_AS(archive.put("s", "a\0"s), FileError);
}

TEST_CASE("an archive gives back integers, in a type that they fit") {
  Archive archive;
  archive.put("low", std::numeric_limits<std::int64_t>::min());
  archive.put("seed", std::numeric_limits<std::uint64_t>::max());
  archive.put("small", -3);
  const Archive back = from_bytes(bytes_of(archive));
  CHECK(back.integer("low") == std::numeric_limits<std::int64_t>::min());
  CHECK(back.integer<std::uint64_t>("seed") == std::numeric_limits<std::uint64_t>::max());
  CHECK(back.integer<int>("small") == -3);
  CHECK_THROWS_WITH(back.integer("seed"), mentions("'seed'") && mentions("out of range"));
  CHECK_THROWS_WITH(back.integer<int>("low"), mentions("out of range"));
  CHECK_THROWS_WITH(back.integer<std::uint64_t>("small"), mentions("out of range"));
}

TEST_CASE("the bytes of an archive depend only on what it holds") {
  Archive other;
  other.put("b", 7);
  other.put("b", "text");
  other.put("a", sample().matrix("a"));
  CHECK(bytes_of(other) == bytes_of(sample()));
  CHECK(other.names() == std::vector{"a"s, "b"s});
  CHECK(other.contains("a"));
  CHECK_FALSE(other.contains("c"));
}

TEST_CASE("an archive reads a file from numpy.savez") {
  const Archive archive = from_bytes(written_by_numpy());
  CHECK(archive.matrix("m") == Eigen::MatrixXd{{1, 2, 3}, {4, 5, -6}});
  CHECK(archive.string("s") == "\xC3\xA9\xE2\x82\xAC");
}

TEST_CASE("an archive reads each of NumPy's plain types and orders") {
  const auto number = [](const std::string& type, const std::string& data) {
    return from_bytes(file_of(type, "()", data)).matrix("a")(0, 0);
  };
  CHECK(number(">f8", "\xC0\4\0\0\0\0\0\0"s) == -2.5);
  CHECK(number("<f4", "\0\0\xC0\x3F"s) == 1.5);
  CHECK(number("|i1", "\xFE") == -2);
  CHECK(number("|u1", "\xFE") == 254);
  CHECK(number(">u2", "\1\2") == 258);
  CHECK(number("<i4", "\xFD\xFF\xFF\xFF") == -3);
  CHECK(number("|b1", "\1") == 1);
  CHECK(from_bytes(file_of("|u1", "(2, 3)", "\1\4\2\5\3\6", "True")).matrix("a") == sample().matrix("a"));
  CHECK(from_bytes(file_of("|u1", "(2, 3)", "\1\2\3\4\5\6")).matrix("a") == sample().matrix("a"));
  CHECK(from_bytes(file_of("|S4", "()", "ab\0\0"s)).string("a") == "ab");
  CHECK(from_bytes(file_of(">U2", "(1,)", "\0\0\0a\0\0\0\0"s)).string("a") == "a");
}

TEST_CASE("asking an archive for the wrong thing names the array") {
  CHECK_THROWS_WITH(sample().matrix("c"), mentions("'c' is missing"));
  CHECK_THROWS_WITH(sample().matrix("b"), mentions("'b' holds text"));
  CHECK_THROWS_WITH(sample().string("a"), mentions("'a' must hold one string"));
  CHECK_THROWS_WITH(sample().integer("a"), mentions("'a' must hold one integer"));
  CHECK_THROWS_WITH(from_bytes(file_of("|u1", "(2,)", "ab")).integer("a"), mentions("(2,)"));
  CHECK_THROWS_WITH(from_bytes(file_of("|u1", "(1, 1, 1)", "a")).matrix("a"), mentions("two axes"));
  CHECK_THROWS_WITH(from_bytes(file_of("<U1", "()", "abcd")).string("a"), mentions("not a character"));
}

TEST_CASE("an archive reads a stream that cannot seek, and reports one that has failed") {
  struct Pipe : std::streambuf {
    explicit Pipe(std::string& bytes) { setg(bytes.data(), bytes.data(), bytes.data() + bytes.size()); }
  };
  std::string bytes = bytes_of(sample());
  Pipe pipe(bytes);
  std::iostream stream(&pipe);
  stream.exceptions(std::ios::failbit | std::ios::eofbit);
  CHECK(Archive::read(stream).string("b") == "text");
  stream.exceptions(std::ios::goodbit);
  CHECK_THROWS_WITH(sample().write(stream), mentions("cannot write"));
  CHECK_THROWS_WITH(Archive::read(stream), mentions("cannot read"));
}

TEST_CASE("an archive cut at any byte is called truncated, and a changed byte never changes a value") {
  for (const std::string& file : {bytes_of(sample()), written_by_numpy()}) {
    const std::string contents = bytes_of(from_bytes(file));
    for (std::size_t position = 0; position < file.size(); ++position) {
      CAPTURE(position);
      REQUIRE_THAT(refusal(file.substr(0, position)), mentions("truncated"));
      for (const int flip : {0x01, 0x80, 0xFF}) {
        std::string changed = file;
        changed[position] = static_cast<char>(changed[position] ^ flip);
        if (refusal(changed).empty()) REQUIRE(bytes_of(from_bytes(changed)) == contents);
      }
    }
  }
}

TEST_CASE("a faulty zip file is refused, with the reason") {
  const std::string file = written_by_numpy();
  const std::size_t first = file.find("PK\1\2");
  const std::size_t second = file.rfind("PK\1\2");
  CHECK_THAT(refusal("x,y\n1,2\n"), mentions("not a zip file"));
  CHECK_THAT(refusal(patched(file, first + 8, 1, 2)), mentions("'m.npy' is encrypted"));
  CHECK_THAT(refusal(patched(file, first + 10, 8, 2)), mentions("'m.npy' is compressed"));
  CHECK_THAT(refusal(patched(file, first + 16, 0, 4)), mentions("corrupt") && mentions("CRC"));
  CHECK_THAT(refusal(patched(file, first + 24, 1U << 31, 4)), mentions("inconsistent sizes"));
  CHECK_THAT(refusal(patched(file, second + 42, 10, 4)), mentions("'s.npy' overlaps 'm.npy'"));
  CHECK_THAT(refusal(patched(file, file.size() - 12, 60000, 2)), mentions("60000 members"));
  CHECK_THAT(refusal(file + file), mentions("corrupt"));
  const std::string array = npy_of("{'descr': '|u1', 'fortran_order': False, 'shape': ()}", "a");
  CHECK_THAT(refusal(zip_of({{"a.npy", array}, {"a", array}})), mentions("'a' has a duplicate"));
}

TEST_CASE("a faulty array is refused, with the reason") {
  CHECK_THAT(refusal(file_of("|O", "()", "\x80\4N.")), mentions("'a' holds pickled"));
  for (const char* type : {"<c16", "<f2", "<i3", "<M8[s]", "<U", "f8", ""}) {
    CHECK_THAT(refusal(file_of(type, "()", "")), mentions("unsupported type"));
  }
  CHECK_THAT(refusal(file_of("<f8", "(100000, 100000)", "12345678")), mentions("needs 80000000000"));
  CHECK_THAT(refusal(file_of("<f8", "(4294967296, 4294967296)", "")), mentions("overflows"));
  CHECK_THAT(refusal(file_of("<f8", "(99999999999999999999,)", "")), mentions("overflows"));
  CHECK_THAT(refusal(file_of("<f8", "(-1,)", "")), mentions("shape"));
  CHECK_THAT(refusal(file_of("<f8", "(0, 1000000000000)", "")), mentions("too large"));
  CHECK_THAT(refusal(file_of("<f8", "(), 'shape': ()", "")), mentions("repeats 'shape'"));
  CHECK_THAT(refusal(zip_of({{"a.npy", npy_of("{'descr': [('x', '<f8')]}", "")}})), mentions("records"));
  CHECK_THAT(refusal(zip_of({{"a.npy", npy_of("{'shape': ()}", "")}})), mentions("lacks"));
  CHECK_THAT(refusal(zip_of({{"a.npy", "\x93NUMPY\4\0"s}})), mentions("version 4.0"));
  CHECK_THAT(refusal(zip_of({{"\x1B[2J", "words"}})), mentions("'?[2J' is not in NumPy's format"));

  const std::string dictionary = R"({"shape": (1, 1), "fortran_order": True, "descr": "|u1"})";
  CHECK(refusal(zip_of({{"a.npy", npy_of(dictionary, "a")}})).empty());
  for (std::size_t size = 0; size < dictionary.size(); ++size) {
    CHECK_FALSE(refusal(zip_of({{"a.npy", npy_of(dictionary.substr(0, size), "a")}})).empty());
  }
}

}  // namespace gpstack::test::archive
