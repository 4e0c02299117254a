#include <csignal>
#include <filesystem>
#include <iterator>

#include "gpstack/io/archive.hpp"
#include "support/catch.hpp"

#ifndef _WIN32
#include <sys/resource.h>
#endif

namespace gpstack::test::archive_on_disk {

namespace fs = std::filesystem;
using detail::Archive;

Archive numbered(int number) {
  Archive archive;
  archive.put("number", number);
  archive.put("bulk", Eigen::MatrixXd::Zero(100, 100));
  return archive;
}

/// A folder that holds one file, with the number 1.
struct Folder {
  Folder() {
    fs::create_directory(path);
    numbered(1).write(file);
  }
  ~Folder() { fs::remove_all(path); }

  auto file_count() const { return std::distance(fs::directory_iterator(path), fs::directory_iterator()); }
  auto number() const { return Archive::read(file).integer("number"); }

  fs::path path = fs::temp_directory_path() / detail::text("gpstack-archive-", detail::os::process_id());
  fs::path file = path / "model.npz";
};

TEST_CASE_METHOD(Folder, "writing an archive replaces the file, and leaves nothing else") {
  numbered(2).write(file);
  CHECK(number() == 2);
  CHECK(file_count() == 1);
}

TEST_CASE_METHOD(Folder, "the old file stays until a write is committed, whatever other writers do") {
  {
    detail::AtomicFile unfinished(file);
    unfinished.write("half a file");
    CHECK(number() == 1);
    numbered(2).write(file);
  }
  CHECK(number() == 2);
  CHECK(file_count() == 1);
}

TEST_CASE_METHOD(Folder, "a path that cannot hold an archive is named in the error") {
  CHECK_THROWS_WITH(numbered(2).write(path / "absent" / "m.npz"), mentions("cannot write") && mentions("absent"));
  CHECK_THROWS_WITH(numbered(2).write(path), mentions("not a regular file"));
  CHECK_THROWS_WITH(Archive::read(path / "absent.npz"), mentions("cannot open") && mentions("absent.npz"));
  CHECK_THROWS_AS(Archive::read(path), FileError);
  fs::resize_file(file, 100);
  CHECK_THROWS_WITH(Archive::read(file), mentions("truncated") && mentions("model.npz"));
  CHECK(file_count() == 1);
}

#ifndef _WIN32
TEST_CASE_METHOD(Folder, "running out of room leaves the old file whole") {
  rlimit usual{};
  REQUIRE(getrlimit(RLIMIT_FSIZE, &usual) == 0);
  const rlimit small{.rlim_cur = 1000, .rlim_max = usual.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &small);
  const std::string message = message_of([&] { numbered(2).write(file); });
  setrlimit(RLIMIT_FSIZE, &usual);
  std::signal(SIGXFSZ, handler);

  CHECK_THAT(message, mentions("cannot write") && mentions("model.npz"));
  CHECK(number() == 1);
  CHECK(file_count() == 1);
}

TEST_CASE_METHOD(Folder, "writing an archive keeps a link, and the file's permissions") {
  const fs::perms owner_only = fs::perms::owner_read | fs::perms::owner_write;
  fs::permissions(file, owner_only);
  fs::create_symlink("model.npz", path / "latest.npz");
  numbered(2).write(path / "latest.npz");
  CHECK(fs::is_symlink(path / "latest.npz"));
  CHECK(number() == 2);
  CHECK(fs::status(file).permissions() == owner_only);
}
#endif

}  // namespace gpstack::test::archive_on_disk
