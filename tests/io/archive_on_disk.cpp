#include <csignal>
#include <filesystem>
#include <iterator>

#include "gpstack/io/archive.hpp"
#include "support/catch.hpp"

#ifndef _WIN32
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>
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
  const rlimit tight{.rlim_cur = 1000, .rlim_max = usual.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &tight);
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

TEST_CASE_METHOD(Folder, "writing an archive keeps the file's owner and group, as far as the writer may") {
  using Ids = std::pair<uid_t, gid_t>;
  const auto ids = [&] {
    struct stat status{};
    REQUIRE(stat(file.c_str(), &status) == 0);
    return Ids{status.st_uid, status.st_gid};
  };
  if (chown(file.c_str(), 1234, 5678) != 0) {
    WARN("skipped: only root can make a file that another user owns");
    return;
  }
  numbered(2).write(file);
  CHECK(ids() == Ids{1234, 5678});

  // Another member of the file's group saves over it, in a folder that gives new files another group.
  REQUIRE(chown(path.c_str(), 0, 9) == 0);
  fs::permissions(path, fs::perms::all | fs::perms::set_gid);
  const gid_t group = getegid();
  REQUIRE((setegid(5678) == 0 && seteuid(4321) == 0));
  const std::string message = message_of([&] { numbered(3).write(file); });
  REQUIRE((seteuid(0) == 0 && setegid(group) == 0));
  CHECK(message.empty());
  CHECK(ids() == Ids{4321, 5678});
}
#endif

}  // namespace gpstack::test::archive_on_disk
