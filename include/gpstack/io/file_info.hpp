// What a model file says of itself, which can be read without knowing the model's types.
#pragma once

#include <algorithm>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "gpstack/io/sections.hpp"
#include "gpstack/text/recipe.hpp"

namespace gpstack {

/// The format that `save` writes. `load` reads it and every earlier one.
inline constexpr Index file_format_version = 1;

/// Texts of the user's own, by name, kept beside a model.
using Metadata = std::map<std::string, std::string>;

struct FileInfo {
  Index version{};
  /// "exact", "series", "neighbours", "deep" or "latent".
  std::string model{};
  /// One for each layer, as `parse_kernel` reads them. A model without layers has one.
  std::vector<std::string> kernels{};
  std::string mean{};
  std::string likelihood{};
  /// The number of kernels.
  Index depth{};
  /// "double" or "float": of the model that was saved.
  std::string precision{};
  /// Whether it holds a stopped fit.
  bool checkpoint{};
  Metadata metadata{};
  /// Whether an `AutoGP` chose the model. The kernels then read the encoded columns.
  bool automatic{};
};

namespace detail {

inline constexpr std::string_view metadata_prefix = "metadata.";

inline void write_header(const Metadata& metadata, const SectionWriter& out) {
  out.put("format_version", file_format_version);
  for (const auto& [name, value] : metadata) {
    // The name becomes that of a member of a zip file, which other tools may unpack.
    const auto is_plain = [](char c) { return c >= ' ' && c <= '~' && c != '/' && c != '\\'; };
    if (name.empty() || name.size() > 200 || !std::all_of(name.begin(), name.end(), is_plain)) {
      fail("save: the metadata name ", excerpt(name), " is not valid; use 1 to 200 printable ASCII characters, and no ",
           "slash or backslash");
    }
    out.put(text(metadata_prefix, name), value);
  }
}

inline std::vector<std::string> layer_kernels(const SectionReader& in) {
  std::vector<std::string> kernels{in.string("layers.0.kernel")};
  while (in.has(text("layers.", kernels.size(), ".kernel"))) {
    kernels.push_back(in.string(text("layers.", kernels.size(), ".kernel")));
  }
  return kernels;
}

/// All but the metadata.
inline FileInfo read_parts(const SectionReader& in) {
  if (!in.has("format_version")) {
    fail<FileError>("this is not a gpstack model file: the array 'format_version' is missing; write it with save");
  }
  FileInfo info{.version = in.count("format_version", 1)};
  if (info.version > file_format_version) {
    fail<FileError>("the file is in format version ", info.version, ", which is newer than this release reads (",
                    file_format_version, "); update gpstack");
  }
  info.model = in.string("model");
  const bool is_regression = std::ranges::find(solver_names, info.model) != solver_names.end();
  if (!is_regression && info.model != "deep" && info.model != "latent") {
    in.refuse("model", "holds ", excerpt(info.model), ", but must be exact, series, neighbours, deep or latent");
  }
  info.kernels = is_regression ? std::vector{in.string("kernel")} : layer_kernels(in);
  info.depth = std::ssize(info.kernels);
  info.mean = in.string("mean");
  info.likelihood = in.string("likelihood");
  info.precision = in.has("precision") ? in.string("precision") : "double";
  if (info.precision != "double" && info.precision != "float") {
    in.refuse("precision", "holds ", excerpt(info.precision), ", but must be double or float");
  }
  info.checkpoint = in.has("checkpoint.key");
  info.automatic = in.has("encoding.columns");
  return info;
}

inline FileInfo read_info(const Archive& archive, const SectionReader& in) {
  FileInfo info = read_parts(in);
  for (const std::string& name : archive.names()) {
    if (name.starts_with(metadata_prefix)) info.metadata[name.substr(metadata_prefix.size())] = in.string(name);
  }
  return info;
}

}  // namespace detail
}  // namespace gpstack
