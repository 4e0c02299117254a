// Replaces a file all at once, so that a crash or a full disk leaves the old one whole.
#pragma once

#include <fcntl.h>
#include <sys/stat.h>
#ifdef _WIN32
#include <io.h>
#include <process.h>
#else
#include <unistd.h>
#endif

#include <algorithm>
#include <cerrno>
#include <cstddef>
#include <filesystem>
#include <string_view>
#include <system_error>
#include <utility>

#include "gpstack/core/errors.hpp"

namespace gpstack::detail {

// What standard C++ lacks: creating a file only if it is new, setting its owner, and waiting until it is on the disk.
namespace os {

#ifdef _WIN32
inline int process_id() { return ::_getpid(); }
inline int create_new(const std::filesystem::path& path) {
  return ::_wopen(path.c_str(), _O_WRONLY | _O_CREAT | _O_EXCL | _O_BINARY | _O_NOINHERIT, _S_IREAD | _S_IWRITE);
}
inline std::ptrdiff_t write_some(int file, const char* bytes, unsigned count) { return ::_write(file, bytes, count); }
inline bool sync_file(int file) { return ::_commit(file) == 0; }
inline bool close_file(int file) { return ::_close(file) == 0; }
inline void sync_folder(const std::filesystem::path& /*folder*/) {}  // Windows has no such call
inline void copy_owner(const std::filesystem::path& /*from*/, int /*file*/) {}
#else
inline int process_id() { return ::getpid(); }
inline int create_new(const std::filesystem::path& path) {
  return ::open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
}
inline std::ptrdiff_t write_some(int file, const char* bytes, unsigned count) { return ::write(file, bytes, count); }
inline bool sync_file(int file) { return ::fsync(file) == 0 || errno == EINVAL; }  // some file systems cannot
inline bool close_file(int file) { return ::close(file) == 0; }
inline void sync_folder(const std::filesystem::path& folder) {
  const int file = ::open(folder.c_str(), O_RDONLY | O_CLOEXEC);
  if (file < 0) return;
  sync_file(file);
  close_file(file);
}
/// Only a privileged process may give a file away, but any member of a group may give it that group.
inline void copy_owner(const std::filesystem::path& from, int file) {
  struct stat old{};
  if (::stat(from.c_str(), &old) != 0) return;
  for (const uid_t owner : {old.st_uid, static_cast<uid_t>(-1)}) {
    if (::fchown(file, owner, old.st_gid) == 0) return;
  }
}
#endif

}  // namespace os

/// Writes to a temporary file beside `path`. commit() renames it to `path`; without that, it is removed.
class AtomicFile {
 public:
  explicit AtomicFile(const std::filesystem::path& path) : target_(path) {
    std::error_code ignored;
    const auto old = std::filesystem::status(path, ignored);
    if (std::filesystem::exists(old) && !std::filesystem::is_regular_file(old)) {
      fail<FileError>("cannot write '", path.string(), "': it is not a regular file; name one, or write to a stream");
    }
    // A link stays a link: it is the file behind it that is replaced.
    for (int links = 0; std::filesystem::is_symlink(target_, ignored); ++links) {
      if (links == 40) give_up(std::make_error_code(std::errc::too_many_symbolic_link_levels));
      target_ = target_.parent_path() / std::filesystem::read_symlink(target_, ignored);
    }
    for (int attempt = 0; file_ < 0; ++attempt) {
      temporary_ = target_.parent_path() / text(".gpstack-", os::process_id(), "-", attempt, ".tmp");
      file_ = os::create_new(temporary_);
      if (file_ < 0 && errno != EEXIST) give_up();
    }
    if (!std::filesystem::exists(old)) return;
    os::copy_owner(target_, file_);  // It comes first, since a change of owner can clear permissions.
    std::filesystem::permissions(temporary_, old.permissions(), ignored);
  }

  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;

  ~AtomicFile() {
    if (file_ >= 0) os::close_file(file_);
    std::error_code ignored;
    if (!temporary_.empty()) std::filesystem::remove(temporary_, ignored);
  }

  void write(std::string_view bytes) {
    while (!bytes.empty()) {
      const auto count = static_cast<unsigned>(std::min<std::size_t>(bytes.size(), 1U << 30));
      const std::ptrdiff_t written = os::write_some(file_, bytes.data(), count);
      if (written < 0 && errno != EINTR) give_up();
      if (written > 0) bytes.remove_prefix(static_cast<std::size_t>(written));
    }
  }

  void commit() {
    if (!os::sync_file(file_) || !os::close_file(std::exchange(file_, -1))) give_up();
    std::error_code error;
    std::filesystem::rename(temporary_, target_, error);
    if (error) give_up(error);
    temporary_.clear();
    os::sync_folder(target_.parent_path() / ".");  // makes the new name last; the file is whole either way
  }

 private:
  [[noreturn]] void give_up(std::error_code error = {errno, std::generic_category()}) const {
    fail<FileError>("cannot write '", target_.string(), "': ", error.message(), "; nothing there was changed");
  }

  std::filesystem::path target_;
  std::filesystem::path temporary_;
  int file_ = -1;
};

/// Creates a file, or replaces one and keeps its owner, its permissions and any symbolic link to it. A failure is a
/// `FileError`, and leaves the old file as it was.
inline void replace_file(const std::filesystem::path& path, std::string_view bytes) {
  AtomicFile file(path);
  file.write(bytes);
  file.commit();
}

}  // namespace gpstack::detail
