#include "support/files.hpp"

#include <cerrno>
#include <fstream>
#include <system_error>

#include "gpstack/tools.hpp"

namespace gpstack::examples {
namespace {

namespace fs = std::filesystem;
using tools::fail;

std::error_code last_system_error() { return {errno == 0 ? EIO : errno, std::generic_category()}; }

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
  if (!is_stream(path)) {
    tools::replace_file(path, bytes);
    return;
  }
  errno = 0;
  std::ofstream stream(path, std::ios::binary | std::ios::app);
  stream.write(bytes.data(), std::ssize(bytes));
  stream.close();
  if (!stream) fail<FileError>("cannot write ", path.string(), ": ", last_system_error().message());
}

}  // namespace gpstack::examples
