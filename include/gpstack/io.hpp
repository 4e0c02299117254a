// Model files: NumPy .npz archives, with one array for each parameter. docs/files.md has the format.
#pragma once

#include "gpstack/core/hide_macros.inc"

#include <filesystem>
#include <istream>
#include <ostream>
#include <set>
#include <string>
#include <string_view>
#include <utility>

#include "gpstack/gpstack.hpp"
#include "gpstack/io/encoded.hpp"
#include "gpstack/io/file_info.hpp"
#include "gpstack/io/layered.hpp"
#include "gpstack/io/regression.hpp"
#include "gpstack/text/recipe.hpp"

namespace gpstack {
namespace detail {

/// A model with no data, of the parts that a file names.
template <Precision T>
PlainInference receiver_in(const FileInfo& info) {
  Head head = head_named(info.mean, info.likelihood);
  std::vector<LayerParts> layers;
  layers.reserve(info.kernels.size());
  for (const std::string& kernel : info.kernels) {
    layers.emplace_back(KernelParser<>(kernel).parse(), LayerOptions{}, &kernel != &info.kernels.back());
  }
  if (auto solver = solver_named<T>(info.model)) return regression_of(layers.front().kernel, head, solver);
  LayeredSpec spec(std::move(layers), std::move(head), layer_arithmetic<T>());
  if (info.model == "latent") spec.embedding = Embedding{};
  return Variational(std::move(spec));
}
template <std::same_as<FileInfo> Info>
PlainInference receiver_for(const Info& info) {
  return info.precision == "float" ? receiver_in<float>(info) : receiver_in<double>(info);
}

inline void write_inference(const Encoded& model, const SectionWriter& out) {
  std::visit([&](const auto& inner) { write_inference(inner, out); }, model.inner());
  write_encoding(model.encoding(), out.enter("encoding"));
  write_choice(model.choice(), out.enter("choice"));
}
/// The inner model's types come from the file.
template <std::same_as<Encoded> E>
Encoded read_inference(E receiver, const SectionReader& in) {
  const FileInfo info = read_parts(in);
  if (!info.automatic || info.model == "latent")
    fail<FileError>("the file does not match the model: no AutoGP saved it; open it with load_model");
  PlainInference inner =
      std::visit([&](const auto& blank) -> PlainInference { return read_inference(blank, in); }, receiver_for(info));
  Encoding encoding = read_encoding(in.enter("encoding"), inference_of(inner).inputs());
  Choice choice = read_choice(in.enter("choice"), encoding);
  receiver.adopt(std::move(encoding), std::move(inner), std::move(choice));
  return receiver;
}

inline void write_inference(const AnyInference& model, const SectionWriter& out) {
  std::visit([&](const auto& held) { write_inference(held, out); }, model);
}
template <std::same_as<AnyInference> Any>
AnyInference read_inference(const Any& receiver, const SectionReader& in) {
  return std::visit([&](const auto& held) -> AnyInference { return read_inference(held, in); }, receiver);
}

template <IsModel M>
Archive archive_of(const M& model, const Metadata& metadata) {
  Archive archive;
  write_header(metadata, SectionWriter(archive));
  write_inference(Access::held(model), SectionWriter(archive));
  return archive;
}

/// Runs `read`, and rethrows any error of the library as a `FileError`, with `place` at the end of its message.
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

/// Runs `use` on the archive, and then refuses any array that was not read and is not marked optional. Such an array
/// may have a misspelt name, or be a parameter that the receiving parts lack.
inline void read_whole(const Archive& archive, std::string_view place, FunctionRef<void(const SectionReader&)> use) {
  blame_file(place, [&] {
    std::set<std::string> read;
    const SectionReader in(archive, read);
    read_info(archive, in);
    use(in);
    for (const std::string& name : archive.names()) {
      if (!read.contains(name) && !name.starts_with(optional_prefix))
        in.refuse(name, "is no part of this model; check its name, or leave it out");
    }
  });
}

template <IsModel M>
void load_archive(M& model, const Archive& archive, std::string_view place = {}) {
  auto loaded = Access::held(model);
  read_whole(archive, place, [&](const SectionReader& in) { loaded = read_inference(loaded, in); });
  Access::held(model) = loaded;
}

/// Builds an empty model of the parts that the archive names, and loads the archive into it. It is a template so that
/// only a program that calls it compiles every built-in part.
template <std::same_as<Archive> A>
AnyModel model_in(const A& archive, std::string_view place = {}) {
  const FileInfo info = describe_archive(archive, place);
  const auto blank = [&] {
    try {
      const PlainInference plain = receiver_for(info);
      if (info.automatic) return AnyModel(Encoded(plain));
      return std::visit([](const auto& held) { return AnyModel(held); }, plain);
    } catch (const InputError& error) {
      fail<FileError>("the file's parts are not all built in, so construct its model and call load: ",
                      without_prefix(error.what()), place);
    }
  };
  AnyModel model = blank();
  load_archive(model, archive, place);
  return model;
}

}  // namespace detail

/// Saves all that the model needs to predict and to go on fitting. If this fails or the process dies, a file that was
/// at `path` is still whole.
template <IsModel M>
void save(const M& model, const std::filesystem::path& path, const Metadata& metadata = {}) {
  detail::archive_of(model, metadata).write(path);
}

/// Throws the FileError that `save` would for this path, so that a long fit need not be lost. It writes nothing.
inline void check_save_path(const std::filesystem::path& path) { const detail::AtomicFile trial(path); }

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

/// Opens any file whose parts are built in, in the precision that it was saved in. A fault is a FileError.
template <std::convertible_to<std::filesystem::path> Path>
AnyModel load_model(const Path& path) {
  return detail::model_in(detail::Archive::read(std::filesystem::path(path)), detail::place_of(path));
}

template <std::derived_from<std::istream> Stream>
AnyModel load_model(Stream& in) {
  return detail::model_in(detail::Archive::read(in));
}

/// Says which model a file needs, and gives its metadata. It builds no model.
inline FileInfo describe_file(const std::filesystem::path& path) {
  return detail::describe_archive(detail::Archive::read(path), detail::place_of(path));
}

inline FileInfo describe_file(std::istream& in) { return detail::describe_archive(detail::Archive::read(in), {}); }

}  // namespace gpstack

#include "gpstack/core/restore_macros.inc"
