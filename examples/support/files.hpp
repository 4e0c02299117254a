// Whole files, in and out.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace gpstack::examples {

/// The bytes of a file or a pipe. Throws FileError.
std::string read_file(const std::filesystem::path& path);

/// True of a pipe, a device and a name such as /dev/stdout, which can be written to but not replaced.
bool is_stream(const std::filesystem::path& path);

/// Replaces a file all at once, keeping its permissions and any symbolic link to it; a stream is simply written to.
/// Throws FileError unless every byte was written, and the old file is then as it was.
void write_file(const std::filesystem::path& path, std::string_view bytes);

}  // namespace gpstack::examples
