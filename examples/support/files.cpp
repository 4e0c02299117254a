#include "support/files.hpp"

#include <cerrno>
#include <cstdio>
#include <fstream>
#include <memory>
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
  // A stream of libc++ takes an error for the end of the file, and C's does not.
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(path.string().c_str(), "rb"), std::fclose);
  std::string bytes;
  std::string block(std::size_t{1} << 16U, '\0');
  while (file && std::feof(file.get()) == 0 && std::ferror(file.get()) == 0) {
    bytes.append(block, 0, std::fread(block.data(), 1, block.size(), file.get()));
  }
  if (!file || std::ferror(file.get()) != 0) {
    fail<FileError>("cannot read ", path.string(), ": ", last_system_error().message());
  }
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
