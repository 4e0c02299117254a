// Any bytes are either refused with a FileError, or give a model that predicts, fits and saves without a fault.
//
// Checksums stop nearly all damage to a file's bytes. So an input that is no zip file is read as a list of edits to a
// valid archive, whose checksums are then right. The stored files in tests/io are a corpus of the other kind, and
// also the archives that are edited.
#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <limits>
#include <optional>
#include <sstream>
#include <string>
#include <vector>

#include "gpstack/gpstack.hpp"
#include "gpstack/io.hpp"
#include "gpstack/runtime.hpp"

namespace {

using namespace gpstack;
using detail::Archive;

/// Zeros once it has run out.
struct Input {
  std::string_view rest{};

  std::uint64_t take(int bytes = 1) {
    std::uint64_t value = 0;
    for (; bytes > 0 && !rest.empty(); --bytes, rest.remove_prefix(1)) {
      value = value << 8U | static_cast<unsigned char>(rest.front());
    }
    return value;
  }
  Index below(Index limit) { return static_cast<Index>(take(limit > 256 ? 2 : 1) % detail::to_size(limit)); }
  double number() {
    constexpr double infinity = std::numeric_limits<double>::infinity();
    constexpr std::array special{0.0, 1.0, -1.0, 2.0, 3.0, 0.5, 1e-300, 1e300, 1e99, 1e18, infinity, -infinity};
    const auto choice = detail::to_size(below(16));
    return choice < special.size() ? special[choice] : std::bit_cast<double>(take(8));
  }
};

std::string bytes_of(const Archive& archive) {
  std::ostringstream out;
  archive.write(out);
  return out.str();
}

Archive from_bytes(const std::string& bytes) {
  std::istringstream in(bytes);
  return Archive::read(in);
}

/// Changes the members' bytes, and seals them with new checksums.
Archive resealed(const Archive& archive, detail::FunctionRef<void(std::vector<detail::zip::Member>&)> change) {
  const std::string before = bytes_of(archive);
  std::vector<detail::zip::Member> members = detail::zip::read(before);
  change(members);
  std::string after;
  detail::zip::write(members, [&](std::string_view piece) { after += piece; });
  return from_bytes(after);
}

/// Repeats or drops rows and columns.
Matrix reshaped(const Matrix& old, Index rows, Index cols) {
  Matrix values = Matrix::Ones(rows, cols);
  for (Index i = 0; i < values.size() && old.size() > 0; ++i)
    values(i) = old(i % rows % old.rows(), i / rows % old.cols());
  return values;
}

void edit(Archive& archive, Input& input) {
  const std::vector<std::string> names = archive.names();
  const auto index = detail::to_size(input.below(std::ssize(names)));
  const std::string& name = names[index];
  std::string member;
  switch (input.below(7)) {
    case 0: {
      Matrix values = archive.matrix(name);
      if (values.size() > 0) values(input.below(values.size())) = input.number();
      return archive.put(name, values);
    }
    case 1: {
      const Index rows = input.below(14);
      return archive.put(name, reshaped(archive.matrix(name), rows, input.below(14)));
    }
    case 2:
      return archive.put(name, static_cast<std::int64_t>(input.take(input.below(2) == 0 ? 1 : 8)));
    case 3: {
      constexpr std::array words{"none",     "learned",    "float",   "rbf",      "periodic", "latent", "series",
                                 "exact",    "neighbours", "deep",    "separate", "ep",       "0",      "99999999",
                                 "gaussian", "correlated", "softmax", "poisson",  "linear"};
      return archive.put(name, words[input.take() % words.size()]);
    }
    case 4:
      return archive.put(name, archive.matrix(names[detail::to_size(input.below(std::ssize(names)))]));
    case 5:  // an array, or all whose names start alike
      member = name.substr(0, name.size() - detail::to_size(input.below(std::ssize(name))));
      archive = resealed(archive, [&](auto& all) {
        std::erase_if(all, [&](const detail::zip::Member& each) { return each.name.starts_with(member); });
      });
      return;
    default:
      archive = resealed(archive, [&](auto& all) {
        member = all[index].bytes;
        const auto position = detail::to_size(input.below(std::ssize(member)));
        member[position] = static_cast<char>(input.take());
        all[index].bytes = member;
      });
  }
}

/// Stops a fit of six steps after so many.
FitOptions stopped_after(int steps) {
  return {.steps = 6, .batch = 4, .restarts = 1, .progress = [steps](const Progress&) mutable { return --steps > 0; }};
}

/// It has two inputs, and labels 0 and 1 suit every likelihood.
void fit_briefly(AnyModel& model, Index targets, int steps) {
  const Matrix x{{0, 0}, {1, 1}, {2, 2}, {3, 0}, {4, 1}, {5, 2}};
  const Matrix y = reshaped(Matrix{{0, 1}, {1, 1}, {1, 0}, {0, 0}, {1, 0}, {0, 1}}, 6, targets);
  model.kind() == "latent" ? model.fit(y, stopped_after(steps)) : model.fit(x, y, stopped_after(steps));
}

/// The stored files, and stopped fits with every kind of kernel, which `fit_briefly` resumes.
std::vector<Archive> valid_archives() {
  std::vector<std::filesystem::path> paths;
  const auto tests = std::filesystem::path(__FILE__).parent_path().parent_path();
  for (const auto& entry : std::filesystem::recursive_directory_iterator(tests / "io")) {
    if (entry.path().extension() == ".npz") paths.push_back(entry.path());
  }
  std::ranges::sort(paths);
  std::vector<Archive> archives;
  for (const auto& path : paths) archives.push_back(Archive::read(path));  // NOLINT(performance-*)

  const std::string wide =
      "on([0], periodic * rational_quadratic) * on([1], coregion(rank=1)) + linear + polynomial(degree=2) + white + "
      "spectral_mixture(components=2) + arc_cosine(order=1) + warp(network(widths=[2]), matern32)";
  for (const char* const kind : {"exact", "deep", "latent"}) {
    const bool has_inputs = kind != std::string_view("latent");
    AnyModel model =
        make_model({.model = kind, .kernel = has_inputs ? wide : "rbf", .mean = "linear", .layers = {.inducing = 3}});
    fit_briefly(model, 2, 4);
    archives.push_back(detail::archive_of(model, {{"note", "text"}}));
  }
  return archives;
}

/// Absurd values may overflow, and a model may lack a verb, so any of these may be refused.
void use(AnyModel& model) {
  const auto attempt = [&](const auto& verb) {
    try {
      verb();
    } catch (const Error&) {
      if (!model.is_ready()) std::abort();
    }
  };
  detail::describe_archive(detail::archive_of(model, {}), {});
  const Matrix x = Matrix::Identity(2, model.inputs());
  attempt([&] { model.predict(x); });
  attempt([&] { model.predict(Matrix::Constant(1, model.inputs(), NAN)); });
  attempt([&] { model.sample_f(x, {.count = 1}); });
  attempt([&] {
    Slopes slopes;
    Predictor(model).gradient(x.row(0), slopes);
  });
  attempt([&] { model.add(x, Matrix::Ones(2, model.targets())); });
  attempt([&] { model.remove(0); });
  attempt([&] { fit_briefly(model, model.targets(), 3); });
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  set_memory_limit(64U << 20U);
  static const std::vector<Archive> valid = valid_archives();
  Input input{{reinterpret_cast<const char*>(data), size}};
  const bool is_file = input.rest.starts_with("PK");
  std::optional<AnyModel> model;
  try {
    Archive archive = is_file ? from_bytes(std::string(input.rest)) : valid[input.take() % valid.size()];
    for (int edits = 0; !is_file && edits < 16 && !input.rest.empty() && !archive.names().empty(); ++edits) {
      edit(archive, input);
    }
    model = detail::model_in(archive);
  } catch (const FileError&) {
    return 0;
  }
  use(*model);
  return 0;
}
