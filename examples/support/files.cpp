#include "support/files.hpp"

#include <cerrno>
#include <fstream>
#include <random>
#include <system_error>

#include "gpstack/tools.hpp"

namespace gpstack::examples {
namespace {

namespace fs = std::filesystem;
using tools::fail;

std::error_code last_system_error() { return {errno == 0 ? EIO : errno, std::generic_category()}; }

std::error_code write_and_close(std::ofstream& file, std::string_view bytes) {
  file.write(bytes.data(), std::ssize(bytes));
  file.close();
  return file ? std::error_code{} : last_system_error();
}

/// The bytes go to a new file in the same folder, which takes the name only once it is whole.
std::error_code replace_file(fs::path path, std::string_view bytes) {
  std::error_code ignored;
  for (int links = 0; fs::is_symlink(path, ignored); ++links) {
    if (links == 40) return std::make_error_code(std::errc::too_many_symbolic_link_levels);
    path = path.parent_path() / fs::read_symlink(path, ignored);
  }
  const fs::file_status old = fs::status(path, ignored);
  std::random_device random;
  const fs::path temporary = path.parent_path() / tools::text(".gpstack-", random(), '-', random(), ".tmp");
  errno = 0;
  std::ofstream file(temporary, std::ios::binary);
  if (!file) return last_system_error();
  if (fs::exists(old)) fs::permissions(temporary, old.permissions(), ignored);
  std::error_code error = write_and_close(file, bytes);
  if (!error) fs::rename(temporary, path, error);
  if (error) fs::remove(temporary, ignored);
  return error;
}

}  // namespace

std::string read_file(const std::filesystem::path& path) {
  errno = 0;
  std::ifstream file(path, std::ios::binary);
  std::string bytes;
  std::string block(std::size_t{1} << 16U, '\0');
  while (file) {
    file.read(block.data(), std::ssize(block));
    bytes.append(block, 0, static_cast<std::size_t>(file.gcount()));
  }
  if (file.bad() || !file.eof()) fail<FileError>("cannot read ", path.string(), ": ", last_system_error().message());
  return bytes;
}

bool is_stream(const std::filesystem::path& path) {
  std::error_code ignored;
  const fs::path folder = path.parent_path();
  return fs::is_other(path, ignored) || folder == "/dev" || folder == "/dev/fd" || folder == "/proc/self/fd";
}

void write_file(const std::filesystem::path& path, std::string_view bytes) {
  if (is_stream(path)) {
    errno = 0;
    std::ofstream stream(path, std::ios::binary | std::ios::app);
    if (const auto error = write_and_close(stream, bytes))
      fail<FileError>("cannot write ", path.string(), ": ", error.message());
  } else if (const auto error = replace_file(path, bytes)) {
    fail<FileError>("cannot write ", path.string(), ": ", error.message(), "; nothing there was changed");
  }
}

}  // namespace gpstack::examples
