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

/// Replaces a file by `tools::replace_file`, or writes to a stream. Throws FileError unless every byte was written.
void write_file(const std::filesystem::path& path, std::string_view bytes);

}  // namespace gpstack::examples
