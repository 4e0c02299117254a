// Model files: NumPy .npz archives, with one array for each parameter. docs/files.md has the format.
#pragma once

#include <filesystem>
#include <istream>
#include <memory>
#include <ostream>
#include <set>
#include <string>
#include <string_view>
#include <utility>

#include "gpstack/compiled.hpp"
#include "gpstack/io/deep.hpp"
#include "gpstack/io/exact.hpp"
#include "gpstack/io/file_info.hpp"
#include "gpstack/models/model.hpp"

namespace gpstack {
namespace detail {

template <IsModel M>
Archive archive_of(const M& model, const Metadata& metadata) {
  const auto& state = static_cast<const typename M::State&>(*Access::state(model));
  state.require_ready("save");
  Archive archive;
  write_header(metadata, SectionWriter(archive));
  write_state(state, SectionWriter(archive));
  return archive;
}

/// Runs `read`. Whatever the library finds wrong meanwhile is the file's fault. `place` ends the message.
inline void blame_file(std::string_view place, FunctionRef<void()> read) {
  try {
    read();
  } catch (const FileError& error) {
    fail<FileError>(without_prefix(error.what()), place);
  } catch (const LimitError& error) {
    fail<FileError>("the model in the file is too large: ", without_prefix(error.what()), place);
  } catch (const Error& error) {
    fail<FileError>("the model in the file is not valid: ", without_prefix(error.what()), place);
  }
}

inline std::string place_of(const std::filesystem::path& path) { return text(" (reading '", path.string(), "')"); }

inline FileInfo describe_archive(const Archive& archive, std::string_view place) {
  FileInfo info;
  std::set<std::string> read;
  blame_file(place, [&] { info = read_info(archive, {archive, read}); });
  return info;
}

/// An array that nothing reads is refused: it may be a misspelt name, or a parameter that the receiving parts lack.
inline void read_whole(const Archive& archive, std::string_view place, FunctionRef<void(const SectionReader&)> use) {
  blame_file(place, [&] {
    std::set<std::string> read;
    const SectionReader in(archive, read);
    read_info(archive, in);
    use(in);
    for (const std::string& name : archive.names()) {
      if (!read.contains(name)) in.refuse(name, "is no part of this model; check its name, or leave it out");
    }
  });
}

template <IsModel M>
void load_archive(M& model, const Archive& archive, std::string_view place = {}) {
  const auto& receiver = static_cast<const typename M::State&>(*Access::state(model));
  std::shared_ptr<const ModelState> state;
  read_whole(archive, place, [&](const SectionReader& in) { state = read_state(receiver, in); });
  Access::replace(model, std::move(state));
}

}  // namespace detail

/// Saves all that the model needs to predict and to go on fitting. If this fails or the process dies, a file that was
/// at `path` is still whole.
template <IsModel M>
void save(const M& model, const std::filesystem::path& path, const Metadata& metadata = {}) {
  detail::archive_of(model, metadata).write(path);
}

/// The stream must be binary.
template <IsModel M>
void save(const M& model, std::ostream& out, const Metadata& metadata = {}) {
  detail::archive_of(model, metadata).write(out);
}

/// The file brings shapes, values and rules, and replaces all that the model had. The types come from the model, and
/// must be the file's, but for the precision. A fault is a FileError, and leaves the model as it was.
template <IsModel M>
void load(M& model, const std::filesystem::path& path) {
  detail::load_archive(model, detail::Archive::read(path), detail::place_of(path));
}

/// Reads the stream, which must be binary, to its end.
template <IsModel M>
void load(M& model, std::istream& in) {
  detail::load_archive(model, detail::Archive::read(in));
}

/// Says which model a file needs, and gives its metadata. It builds no model.
inline FileInfo describe_file(const std::filesystem::path& path) {
  return detail::describe_archive(detail::Archive::read(path), detail::place_of(path));
}

inline FileInfo describe_file(std::istream& in) { return detail::describe_archive(detail::Archive::read(in), {}); }

}  // namespace gpstack
